"""Prints the table of docs/performance.md. It needs Linux, and talks to loopback only."""

import argparse
from importlib import import_module

from benchmarks.harness import HEAD, forget_the_outside

# Each is a module here, whose rows() yields its part of the table.
PARTS = [
    "large_run",
    "judging",
    "workers",
    "intake",
    "rating",
    "proxy",
    "feedback_load",
    "triage",
    "startup",
    "reading",
    "growth",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    forget_the_outside()
    print(HEAD)
    missed = 0
    for part in parts:
        for row in import_module(f"benchmarks.{part}").rows():
            print(row, flush=True)
            missed += not row.met
    return min(missed, 1)


if __name__ == "__main__":
    raise SystemExit(main())
