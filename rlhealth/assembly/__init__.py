"""From the logs of a group of files to runs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlhealth.assembly.merging import merge
from rlhealth.assembly.separation import says_something, separate
from rlhealth.discovery import Group, LogFile
from rlhealth.frameworks import recognise
from rlhealth.frameworks.meanings import Overrides, meaning_of
from rlhealth.record import Log, Run

# How rlhealth's text, Markdown and JSON begin. They quote the crashes of an earlier scan.
_OWN_REPORT = re.compile(
    r"\S+ (unhealthy|suspect|healthy|unknown)  "
    r"|[\d,]+ runs.*\n\S+ [\d,]+ (unhealthy|suspect|healthy|unknown)"
    r'|## rlhealth: |\{\n"schema_version": \d+,\n"runs"'
)


def assemble(group: Group, logs: Sequence[tuple[LogFile, Log]], overrides: Overrides) -> list[Run]:
    """Files with no training signal, no crash and no known name make no run."""
    certain = [_renamed(file, log) for file, log in logs if file.certain]
    loose = [_renamed(file, log) for file, log in logs if not file.certain]
    if not group.named:
        loose = [log for log in loose if not _is_own_report(log)]
    if not group.named and any(log.facts for log in loose):
        framework = recognise(series.name for _, log in logs for series in log.series)
        loose = [
            replace(log, facts=[]) if _is_other_data(log, framework, overrides) else log
            for log in loose
        ]
    with np.errstate(all="ignore"):  # a log may hold any number, even as its step or time
        runs = [
            merge(path, part, overrides)
            for path, part in separate(group.path, certain, loose, overrides)
        ]
    if group.above:  # a sweep's table of results has a row for each trial, and so no steps
        runs = [
            run for run in runs if run.crashes or any(s.axis != "rows" for s in run.series.values())
        ]
    if group.named or (certain and len(runs) == 1):
        return runs
    known = {log.path for log in certain}
    return [run for run in runs if known & set(run.files) or says_something(run, overrides)]


def _is_own_report(log: Log) -> bool:
    return bool(_OWN_REPORT.match("\n".join(notice.text for notice in log.notices[:3])))


def _is_other_data(log: Log, framework: str | None, overrides: Overrides) -> bool:
    """The flaws of a table with no signal in it, such as a data set, are not the run's."""
    if log.format not in ("csv", "json"):
        return False
    return not any(meaning_of(series.name, framework, overrides) for series in log.series)


def _renamed(file: LogFile, log: Log) -> Log:
    if not (file.prefix or file.suffix):
        return log
    names = {
        series.name: series.name + file.suffix
        if series.name.lower().startswith(("eval", "test"))
        else file.prefix + series.name + file.suffix
        for series in log.series
    }
    return replace(log, series=[replace(series, name=names[series.name]) for series in log.series])
