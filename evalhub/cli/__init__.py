"""The ``evalhub`` command. Modules here import Django and the like inside their commands, so that help is instant."""

import atexit
import gc


def main() -> None:
    # Modules are never freed, and garbage collection during loading and exit would take a fifth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from evalhub.cli.app import run

    run()
