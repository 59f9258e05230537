"""Whole scans: from paths to a report."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from rlhealth import readers, regression, storage
from rlhealth.assembly.merging import merge
from rlhealth.assembly.routing import Trials
from rlhealth.config import Config
from rlhealth.discovery import Group, LogFile, discover, log_file, swept_in
from rlhealth.errors import RlhealthError
from rlhealth.pipeline import Outcome, Read, read_group, scan_group
from rlhealth.record import Log, Run
from rlhealth.report import Report, ScanError
from rlhealth.sweeps import splits

_NO_RUN = f"no run found here; looked for {readers.LOOKED_FOR}"

# Gives one outcome for each group, in their order.
Executor = Callable[[Sequence[Group], Config], Iterable[Outcome]]


def one_by_one(groups: Sequence[Group], config: Config) -> Iterator[Outcome]:
    return (scan_group(group, config) for group in groups)


def find_groups(
    paths: Sequence[str], config: Config, read: Read = readers.read_log
) -> tuple[list[Group], list[ScanError]]:
    """Discovery, with each sweep's own output shared out among its trials."""
    groups, errors = discover(paths, config.excludes)
    by_path = {group.path: group for group in groups if group.certain}
    for sweep in [group for group in groups if group.above]:
        output = [file for file in sweep.files if file.reader == "console"]
        sweep.files = [file for file in sweep.files if file.reader != "console"]
        trials = Trials(sweep.above)
        for file in output:
            runs, unread = read_group(Group(file.path, [file]), config, read)
            errors += unread
            for crash in (crash for run in runs for crash in run.crashes):
                blamed = [
                    by_path[path] for path in sorted(trials.named_by(crash)) if path in by_path
                ]
                for trial in blamed:  # whatever the sweep did next, it was the end of the trial
                    trial.crashes.append(replace(crash, ended_training=True))
                if not blamed and crash.ended_training:
                    sweep.crashes.append(crash)
    return groups, errors


def scan_paths(
    paths: Sequence[str],
    config: Config,
    execute: Executor = one_by_one,
    baseline: Sequence[str] = (),
) -> Report:
    groups, errors = find_groups(paths, config)
    report = collect(paths, execute(groups, config), errors)
    return (
        regression.against(report, scan_paths(baseline, config, execute), config)
        if baseline
        else report
    )


def collect(paths: Sequence[str], outcomes: Iterable[Outcome], errors: list[ScanError]) -> Report:
    outcomes = list(outcomes)
    runs = tuple(run for outcome in outcomes for run in outcome.runs)
    errors = errors + [error for outcome in outcomes for error in outcome.errors]
    errors += nothing_found(paths, [*(run.path for run in runs), *(error.path for error in errors)])
    return Report(runs, tuple(errors), splits(runs))


def nothing_found(paths: Sequence[str], found: Sequence[str]) -> list[ScanError]:
    """A path that gives nothing is an error even beside good ones: its run may never have begun."""
    places = [storage.identity(path) + "/" for path in found]
    unchosen = swept_in(paths)
    wanted = [
        (path, storage.identity(path).rstrip("/") + "/") for path in paths if path not in unchosen
    ]
    return [
        ScanError(path, _NO_RUN)
        for path, inside in wanted
        if not any(place.startswith(inside) or inside.startswith(place) for place in places)
    ]


def read_text(text: str, path: str = "-") -> Log:
    stream = io.BytesIO(text.encode(errors="replace"))
    return readers.read_stream(stream, path, "console")


def run_of_text(text: str) -> Run:
    return merge("-", [read_text(text)], ())


def explain_paths(
    paths: Sequence[str], config: Config, run: str | None = None, read: Read = readers.read_log
) -> Report:
    """Each paste is a run of its own, unless all are joined to the logs under `run`."""
    files = [log_file(path) for path in paths]
    groups = (
        [Group(file.path, [file], named=True) for file in files]
        if run is None
        else [_joined(files, run, config)]
    )
    outcomes = [scan_group(group, config, read) for group in groups]
    return Report(
        tuple(report for outcome in outcomes for report in outcome.runs),
        tuple(error for outcome in outcomes for error in outcome.errors),
        pasted=True,
    )


def _joined(pastes: list[LogFile], folder: str, config: Config) -> Group:
    groups, errors = discover([folder], config.excludes)
    for error in errors:
        raise RlhealthError(f"{error.path}: {error.message}")
    groups = [group for group in groups if group.certain] or groups
    if not groups:
        raise RlhealthError(f"{folder}: {_NO_RUN}")
    if len(groups) > 1:
        raise RlhealthError(
            f"{folder} holds {len(groups)} runs; name one, such as {groups[0].path}"
        )
    (group,) = groups
    pasted = {storage.identity(file.path) for file in pastes}
    own = [file for file in group.files if storage.identity(file.path) not in pasted]
    return replace(group, files=own + [replace(file, certain=True) for file in pastes])
