import typer

commands = typer.Typer(help="Sample results for people to rate, and see whether they agree.", no_args_is_help=True)
imports = typer.Typer()
