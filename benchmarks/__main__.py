"""Runs the suites, and prints each figure beside its target. Exits with 1 if one is missed."""

import argparse
import importlib
import json
import pkgutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from backslice.record.toolchain import build_tool

from benchmarks import suites
from benchmarks.harness import Bench, Figure
from benchmarks.meters import adopt_orphans


def main() -> int:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(known)}")
    parser.add_argument("--scale", type=float, default=1, help="1 is about 3 billion instructions")
    parser.add_argument("--repeat", type=int, default=3, help="runs of which the fastest counts")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(known):
        parser.error(f"there is no suite {min(unknown)}: choose from {', '.join(known)}")
    if not options.scale > 0 or options.repeat < 1:
        parser.error("--scale and --repeat must be positive")

    adopt_orphans()
    print(f"Valgrind {build_tool().valgrind_version}, scale {options.scale:g}")
    figures: list[Figure] = []
    with tempfile.TemporaryDirectory(prefix="backslice-bench-") as scratch:
        bench = Bench(Path(scratch), options.scale, options.repeat)
        for name in options.suites or known:
            print(f"\n{name}", flush=True)
            for figure in importlib.import_module(f"{suites.__name__}.{name}").run(bench):
                print(f"  {figure}", flush=True)
                figures.append(figure)
    if options.json:
        options.json.write_text(json.dumps([asdict(figure) for figure in figures], indent=2))
    if options.scale < 1:
        print("\nThe targets are set for scale 1: below it, start-up weighs more.")
    return int(any(figure.missed for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
