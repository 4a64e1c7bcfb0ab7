"""Runs the suites that are named, or all of them. Exits with 1 if a target is missed."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from common import Bench

SUITES = ("events", "samples", "interpreters", "jit_switches",
          "stacks", "switches", "hooks", "hooking",
          "summaries", "frames",
          "unprivileged", "recorder", "viewer", "growth",
          "predict", "predict_speed", "wine",
          "home", "live", "answers", "file_io", "memory", "locks", "gpu", "instructions")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="shorter runs")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    arguments = parser.parse_args()
    for name in set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {name}")

    with tempfile.TemporaryDirectory(prefix="tickscope-bench-") as folder:
        bench = Bench(Path(folder), arguments.quick)
        for name in arguments.suites or SUITES:
            importlib.import_module(name).run(bench)
    print(f"\n{bench.missed} targets missed, {bench.inconclusive} inconclusive")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
