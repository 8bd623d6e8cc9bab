"""The ``evalhub`` command. Modules here import Django and the like inside their commands, so that help is instant."""


def main() -> None:
    from evalhub.cli.app import run

    run()
