"""One workload: generate it, check what rlhealth finds, and time both sides."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import ACCUMULATOR, Peer
from benchmarks.timing import BenchmarkError, Command, Measure, alternate, measure
from benchmarks.workloads import Workload, generate


class Result(NamedTuple):
    workload: Workload
    megabytes: float  # of its files
    ours: Measure
    peers: dict[Peer, Measure]


class Growth(NamedTuple):
    workload: Workload
    small: Measure
    large: Measure


def compare(
    workload: Workload, scratch: Path, scale: float, repeats: int, accumulator: bool
) -> Result:
    folder = scratch / "logs"
    with _prepared(workload, folder, scale) as ours:
        peers = [peer for peer in workload.targets if peer is not ACCUMULATOR]
        commands = [peer.command(folder) for peer in peers]
        alternate(commands, 1, scratch)  # caches their bytecode
        mine, *theirs = alternate([ours, *commands], repeats, scratch)
        measures = dict(zip(peers, theirs, strict=True))
        if accumulator and ACCUMULATOR in workload.targets:
            measure(ACCUMULATOR.command(scratch / "nothing"), scratch)
            measures[ACCUMULATOR] = measure(ACCUMULATOR.command(folder), scratch)
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return Result(workload, size / 1e6, mine, measures)


def grow(workload: Workload, scratch: Path, scale: float, repeats: int) -> Growth:
    with (
        _prepared(workload, scratch / "small", scale) as small,
        _prepared(workload, scratch / "large", 10 * scale) as large,
    ):
        return Growth(workload, *alternate([small, large], repeats, scratch))


@contextmanager
def _prepared(workload: Workload, folder: Path, scale: float) -> Iterator[Command]:
    """Our command, run once already: that checks its answer and caches its bytecode."""
    step = generate(workload, folder, scale)
    arguments = [sys.executable, "-m", "rlhealth", *(a.format(folder) for a in workload.arguments)]
    if workload.rule:
        report = folder.with_suffix(".json")
        measure(Command([*arguments, "--report", f"json={report}"], 1), folder.parent)
        check(report.read_text(encoding="utf-8"), workload.rule, step)
    else:
        measure(Command(arguments), folder.parent)
    yield Command(arguments, 1 if workload.rule else 0)
    shutil.rmtree(folder)


def check(report: str, rule: str, step: int | None) -> None:
    """Speed counts only if every file was read and the one fault was found, in one run."""
    parsed = json.loads(report)
    findings = [finding for run in parsed["runs"] for finding in run["findings"]]
    steps = [finding["step"] for finding in findings if finding["rule"] == rule]
    if parsed["errors"] or steps != [step]:
        raise BenchmarkError(
            f"expected {rule} at step {step}; found it at {steps}, with errors {parsed['errors']}"
        )
