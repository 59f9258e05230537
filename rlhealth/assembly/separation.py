"""Telling apart runs that lie side by side in one folder, such as `seed1.csv` and `seed2.csv`."""

from __future__ import annotations

import os
import re
from dataclasses import replace

import numpy as np

from rlhealth.assembly.comparing import close, contradict
from rlhealth.assembly.merging import merge
from rlhealth.frameworks import common
from rlhealth.frameworks.meanings import Overrides, meaning_of
from rlhealth.record import Log, Run, Series

_TENSORBOARD_EXPORT = re.compile(r"run[-_](?P<run>.*?)[-_,]tag[-_](?P<tag>.+)")
_WANDB_COLUMN = re.compile(r"(?P<run>.+) - (?P<metric>.+?)(?P<band>__MIN|__MAX)?")
_STREAM_WORDS = re.compile(
    r"([._-]|^)((std)?(out|err)|errors?|output|console|logs?|txt)(?=[._-]|$)"
)
# A file that starts later than this share of another one continues it.
_SAME_START = 0.1


def says_something(run: Run, overrides: Overrides) -> bool:
    return bool(run.crashes or _vital(run, overrides))


def _vital(run: Run, overrides: Overrides) -> dict[str, Series]:
    meanings = {name: meaning_of(name, run.framework, overrides) for name in run.series}
    signals = common().signal
    return {name: run.series[name] for name, m in meanings.items() if m and signals[m.signal].vital}


def separate(
    path: str, certain: list[Log], loose: list[Log], overrides: Overrides
) -> list[tuple[str, list[Log]]]:
    """Each run's path and logs."""
    settings = [log for log in loose if log.format == "settings"]
    exported: dict[str, list[Log]] = {}
    others = []
    for log in (log for log in loose if log.format != "settings"):
        parts = _exported_runs(log)
        for name, part in parts.items():
            exported.setdefault(name, []).append(part)
        others += [] if parts else [log]
    apart = [(os.path.join(path, name), logs) for name, logs in exported.items()]
    if len(apart) == 1:
        apart, certain = [], certain + apart[0][1]
    if len(others) > 1:
        apart += [(logs[0].path, logs) for logs in _rivals(others, bool(certain), overrides)]
    taken = {log.path for _, logs in apart for log in logs}
    rest = certain + [log for log in others if log.path not in taken]
    # Event files are never overwritten, so of all files they best tell which training is meant.
    witnesses = [log for log in certain if log.format == "events" and log.series] or certain
    known = {log.path for log in witnesses}
    strangers = [
        log for log in rest if log.path not in known and _is_stranger(log, witnesses, overrides)
    ]
    if strangers:
        jobs = {_stem(log) for log in strangers if log.format == "console"}
        strangers += [
            log
            for log in rest
            if log.format == "console" and not log.series and _stem(log) in jobs - {""}
        ]
        apart += separate(strangers[0].path, strangers[:1], strangers[1:], overrides)
        rest = [log for log in rest if not any(log is stranger for stranger in strangers)]
    runs = [(path, rest), *apart] if rest or not apart else apart
    return [(name, logs + settings) for name, logs in runs]


def _is_stranger(log: Log, witnesses: list[Log], overrides: Overrides) -> bool:
    """Another training left it, as a console log or a table that the next one did not replace."""
    ends = {s.name: float(s.values[-1]) for w in witnesses for s in w.series if len(s.values)}
    alike = [
        close(ends[series.name], float(series.values[-1]))
        for series in log.series
        if series.name in ends and len(series.values)
    ]
    if all(alike) or log.format == "monitor":  # the usual case, which so costs nothing
        return False
    ours, theirs = (_vital(merge("", logs, overrides), overrides) for logs in ([log], witnesses))
    differ = [contradict(ours[name], theirs[name]) for name in ours.keys() & theirs.keys()]
    return any(differ) and 2 * sum(differ) >= len(differ)


def _exported_runs(log: Log) -> dict[str, Log]:
    """TensorBoard's downloads name the run in the file's name, and W&B's charts in each column."""
    stem = os.path.splitext(os.path.basename(log.path))[0]
    if found := _TENSORBOARD_EXPORT.fullmatch(stem):
        series = [replace(s, name=found["tag"]) if s.name == stem else s for s in log.series]
        return {found["run"]: replace(log, series=series)}
    if log.format != "csv":
        return {}
    columns = [(_WANDB_COLUMN.fullmatch(series.name), series) for series in log.series]
    if not any(found and found["band"] for found, _ in columns):
        return {}
    shared = [series for found, series in columns if not found]
    runs: dict[str, Log] = {}
    for found, column in columns:
        if found and not found["band"]:
            part = runs.setdefault(found["run"], replace(log, series=list(shared)))
            part.series.append(replace(column, name=found["metric"]))
    return runs


def _rivals(logs: list[Log], beside_a_run: bool, overrides: Overrides) -> list[list[Log]]:
    """The logs that each stand for a run of their own, with their companions."""
    metrics = {log.path: _vital(merge(log.path, [log], overrides), overrides) for log in logs}
    runs: list[list[Log]] = []
    for log in (log for log in logs if metrics[log.path]):
        for run in runs:
            if all(_compatible(log, other, metrics) for other in run):
                run.append(log)
                break
        else:
            runs.append([log])
    if len(runs) == 1 or (beside_a_run and not runs):
        return []
    by_stem = {_stem(log): run for run in runs for log in run}
    for log in (log for log in logs if not metrics[log.path] and log.format == "console"):
        if _stem(log) in by_stem:
            by_stem[_stem(log)].append(log)
        elif log.crashes and not beside_a_run:
            runs.append(by_stem.setdefault(_stem(log), [log]))
    return runs if len(runs) > 1 else []


def _stem(log: Log) -> str:
    """The same for `job.out` and `job.err`."""
    return _STREAM_WORDS.sub("", os.path.basename(log.path).lower())


def _compatible(left: Log, right: Log, metrics: dict[str, dict[str, Series]]) -> bool:
    ours, theirs = metrics[left.path], metrics[right.path]
    shared = ours.keys() & theirs.keys()
    if left.format != right.format:
        return True
    if not shared:
        return left.format != "console" or _stem(left) == _stem(right)
    return not any(_compete(ours[name], theirs[name]) for name in shared)


def _compete(left: Series, right: Series) -> bool:
    """Over the same steps, and not two copies of one output."""
    common_length = min(len(left.values), len(right.values))
    if np.array_equal(left.values[:common_length], right.values[:common_length], equal_nan=True):
        # Two seeds may both be stuck at one value; two copies of a console log are the usual case.
        return not left.source.endswith((".log", ".txt", ".out"))
    span = max(left.steps[-1] - left.steps[0], right.steps[-1] - right.steps[0])
    return bool(abs(left.steps[0] - right.steps[0]) <= _SAME_START * span)
