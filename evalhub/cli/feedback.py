import typer

imports = typer.Typer()
