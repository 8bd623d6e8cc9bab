"""The ``evalhub`` command. Modules here import Django and the like inside their commands, so that help is instant."""

import atexit
import gc


def main() -> None:
    # Modules live for ever, and searching them for garbage, as they load and again at exit, is a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from evalhub.cli.app import run

    run()
