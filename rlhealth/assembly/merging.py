"""The logs of one run, merged into its record."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rlhealth import frameworks
from rlhealth.assembly import launches, restarts
from rlhealth.assembly.clocks import clock_events, clock_rows
from rlhealth.frameworks import common, recognise
from rlhealth.frameworks.meanings import Overrides, meaning_of, without_prefix
from rlhealth.frameworks.names import split_label
from rlhealth.record import Crash, Format, Log, Run, Series

# Of two equally long copies of a metric, the later one here loses less.
_FIDELITY: tuple[Format, ...] = ("console", "events", "npz", "monitor", "csv", "json")
# Workers flush a report or two after the trainer has died; more than that is training going on.
_REPORTS_THAT_PROVE_LIFE = 3
# A file that a resumed run overwrote begins about where the old copy ends, if both count alike.
_WIDEST_SEAM = 1.25


def merge(path: str, logs: list[Log], overrides: Overrides) -> Run:
    framework = recognise(series.name for log in logs for series in log.series)
    run = Run(path, framework, [log.path for log in logs])
    crashes = []
    if frameworks.framework(framework).csv_drops_late_metrics and any(
        log.format == "json" and log.series for log in logs
    ):
        # A lesser copy, whose columns even shift when a trial resumes.
        logs = [log for log in logs if not log.path.endswith("progress.csv")]
    rows = {
        log.path: clock_rows(log.series, framework)
        for log in logs
        if log.format not in ("events", "monitor")
    }
    best: dict[str, Series] = {}
    for format in _FIDELITY:
        files = [rows.get(log.path, log.series) for log in logs if log.format == format]
        for series in _timelines(files, format, run):
            name = without_prefix(series.name, framework)
            best[name] = _fuller(best[name], series, run) if name in best else series
    for series in best.values():
        meaning = meaning_of(series.name, framework, overrides)
        axis = meaning and series.axis != "rows" and meaning.traits.axis
        run.series[series.name] = replace(series, axis=axis) if axis else series
    for log in sorted(logs, key=lambda log: log.format == "settings"):
        if log.format != "monitor":  # its header holds the time it was opened, not a setting
            run.hyperparameters |= log.hyperparameters
        run.facts += log.facts
        alive = _last_line_of_life(rows.get(log.path, []), framework, overrides)
        crashes += [
            replace(c, ended_training=False) if c.last_line < alive else c for c in log.crashes
        ]
        run.notices += [
            replace(n, outlived=True) if n.last_line < alive else n for n in log.notices
        ]
    if crashes and _finished(run, overrides):
        crashes = [replace(crash, ended_training=False) for crash in crashes]
    run.crashes = fold(crashes)
    return run


def _fuller(rough: Series, exact: Series, run: Run) -> Series:
    """Of two copies of a metric: both if one continues the other, else the one that tells more."""
    shorter, longer = sorted((rough, exact), key=lambda series: len(series.values))
    comparable = rough.axis == exact.axis != "rows"
    for first, second in ((rough, exact), (exact, rough)):
        end = int(first.steps[-1])
        if comparable and end < second.steps[0] <= _WIDEST_SEAM * end:
            return restarts.join([first, second])[0]
    if math.isfinite(shorter.values[-1]) or not math.isfinite(longer.values[-1]):
        return longer
    meaning = meaning_of(shorter.name, run.framework)
    by_design = meaning and common().signal[meaning.signal].per_episode  # a mean of no episodes
    redone = run.restarts and comparable and longer.steps[-1] > shorter.steps[-1]
    return longer if by_design or redone else shorter


def _timelines(files: list[list[Series]], format: Format, run: Run) -> list[Series]:
    if format == "monitor":
        sides: dict[bool, list[list[Series]]] = {}
        for file in filter(None, files):
            sides.setdefault(file[0].name.startswith("eval/"), []).append(file)
        return [series for side in sides.values() for series in launches.monitor_timelines(side)]
    parts: dict[str, list[Series]] = {}
    for series in (series for file in files for series in file if len(series.values)):
        parts.setdefault(series.name, []).append(series)
    joined = []
    for same_name in parts.values():
        if format != "events" and len(same_name) > 1:  # only event files are named in time order
            same_name.sort(key=lambda series: (series.steps[0], len(series.steps)))
        meaning = meaning_of(same_name[0].name, run.framework) if len(same_name) > 1 else None
        seeds = meaning and meaning.signal == "return" and launches.are_seeds(same_name)
        for pieces in [[one] for one in launches.labelled(same_name)] if seeds else [same_name]:
            series, count = restarts.join(pieces)
            if count and meaning_of(series.name, run.framework):
                run.restarts = max(run.restarts, count)
            joined.append(series)
    return clock_events(joined, run.framework) if format == "events" and joined else joined


def _last_line_of_life(printed: list[Series], framework: str | None, overrides: Overrides) -> int:
    """Training still advanced after anything that a console log holds before this line."""
    line = 0
    for series in printed:
        # Under a label it may be another trial that went on.
        if series.lines is None or split_label(series.name)[0]:
            continue
        meaning = meaning_of(series.name, framework, overrides)
        if meaning and common().signal[meaning.signal].vital:
            advanced = series.lines[np.diff(series.steps, prepend=-1) != 0]
            if len(advanced) >= _REPORTS_THAT_PROVE_LIFE:
                line = max(line, int(advanced[-_REPORTS_THAT_PROVE_LIFE]))
    return line


def _finished(run: Run, overrides: Overrides) -> bool:
    meanings = ((meaning_of(name, run.framework, overrides), s) for name, s in run.series.items())
    return any(m and m.signal == "finished" and s.values[-1] == 1 for m, s in meanings)


def fold(crashes: Iterable[Crash]) -> list[Crash]:
    """One crash printed into two files, as Tune's `error.txt` and the console, is one."""
    folded: dict[tuple[str, str], Crash] = {}
    for crash in crashes:
        headline = re.sub(r"\d+", "0", crash.message.partition("\n")[0])[:200]
        key = (crash.exception.rpartition(".")[2], headline)
        seen = folded.setdefault(key, crash)
        if seen.source == crash.source and seen is not crash:  # the reader told them apart
            folded[key[0], f"{headline}\n{crash.line}"] = crash
        elif seen is not crash:
            fuller = max(seen, crash, key=lambda one: len(one.frames))
            folded[key] = replace(
                fuller, ended_training=seen.ended_training and crash.ended_training
            )
    return list(folded.values())
