"""Wall time and peak memory of whole processes. Unix only."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple


class BenchmarkError(Exception):
    """A process did not do the work that it was timed for."""


class Command(NamedTuple):
    arguments: Sequence[str]
    exit_code: int = 0
    until: bytes = b""  # a server is timed until it logs this


class Measure(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory; of a pool, that of its largest process


def measure(command: Command, scratch: Path) -> Measure:
    """A child's peak memory is never below its parent's, so call this from a small process."""
    # Installed code may come without bytecode, in a folder that cannot be written.
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        with subprocess.Popen(
            command.arguments,
            cwd=scratch,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.PIPE if command.until else output,
        ) as process:
            assert process.stdin is not None
            logged = any(command.until in line for line in process.stderr or ())
            served = time.perf_counter()
            process.stdin.close()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = (served if logged else time.perf_counter()) - start
            process.returncode = os.waitstatus_to_exitcode(status)
        if not (logged if command.until else process.returncode == command.exit_code):
            output.seek(0)
            raise BenchmarkError(
                f"{' '.join(command.arguments)} ended with exit code {process.returncode}\n"
                + output.read()[-2000:].decode(errors="replace")
            )
    return Measure(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def alternate(commands: Sequence[Command], repeats: int, scratch: Path) -> list[Measure]:
    """Medians. Taking turns spreads any drift of the machine over all the commands."""
    rounds = [[measure(command, scratch) for command in commands] for _ in range(repeats)]
    return [
        Measure(median(run.seconds for run in runs), max(run.megabytes for run in runs))
        for runs in zip(*rounds, strict=True)
    ]
