"""The functions that `import rlhealth` offers."""

from __future__ import annotations

import os

from rlhealth import readers, scanning
from rlhealth.config import load_config
from rlhealth.errors import RlhealthError
from rlhealth.pipeline import read_group
from rlhealth.record import Log, Run
from rlhealth.report import Report

PathLike = str | os.PathLike[str]


def scan(
    *paths: PathLike, baseline: PathLike | None = None, config: PathLike | None = None
) -> Report:
    """Judges every run under `paths`. Files that cannot be read are in `Report.errors`."""
    old = [] if baseline is None else [os.fspath(baseline)]
    return scanning.scan_paths(
        [os.fspath(path) for path in paths], load_config(config), baseline=old
    )


def explain(text: str, *, run: PathLike | None = None, config: PathLike | None = None) -> Report:
    """Judges a traceback or a console log, together with the logs under `run` if given."""

    def read(path: str) -> Log:
        return scanning.read_text(text) if path == "-" else readers.read_log(path)

    folder = None if run is None else os.fspath(run)
    return scanning.explain_paths(["-"], load_config(config), folder, read)


def read_runs(*paths: PathLike, config: PathLike | None = None) -> list[Run]:
    """Reads every run under `paths`. Raises RlhealthError rather than leave a file out."""
    loaded = load_config(config)
    groups, errors = scanning.find_groups([os.fspath(path) for path in paths], loaded)
    runs = []
    for group in groups:
        found, unread = read_group(group, loaded)
        runs += found
        errors += unread
    if errors:
        raise RlhealthError("\n".join(f"{error.path}: {error.message}" for error in errors))
    return runs
