"""Times rlhealth beside other readers of the same files, and prints Markdown tables."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import running, tables
from benchmarks.timing import BenchmarkError
from benchmarks.workloads import WORKLOADS


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="WORKLOAD", help=f"default: all of {', '.join(WORKLOADS)}")
    add("--repeats", type=int, default=5, help="timed runs of each command (default: 5)")
    add("--scale", type=float, default=1, help="a factor on every size (default: 1)")
    add("--growth", action="store_true", help="also time rlhealth at ten times each size")
    add("--no-accumulator", action="store_true", help="leave out EventAccumulator, which is slow")
    options = parser.parse_args()
    for name in set(options.names) - WORKLOADS.keys():
        parser.error(f"no workload is named {name}; there are {', '.join(WORKLOADS)}")
    if options.repeats < 1 or options.scale <= 0:
        parser.error("--repeats and --scale must be positive")
    return options


def main() -> None:
    options = _options()
    scale, repeats = options.scale, options.repeats
    results, growths = [], []
    with tempfile.TemporaryDirectory(prefix="rlhealth-benchmark-") as folder:
        scratch = Path(folder)
        for name in options.names or WORKLOADS:
            print(f"timing {name}", file=sys.stderr)
            workload, accumulator = WORKLOADS[name], not options.no_accumulator
            results.append(running.compare(workload, scratch, scale, repeats, accumulator))
            if options.growth and workload.grows:
                growths.append(running.grow(workload, scratch, scale, repeats))
    print(f"{tables.hardware()}. Medians of {repeats}, at scale {scale:g}.\n")
    print(*tables.speeds(results), sep="\n")
    if growths:
        print("", *tables.growths(growths), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
