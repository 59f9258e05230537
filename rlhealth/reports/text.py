"""The report for a terminal: one run in full, or a summary of many and each root cause once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from rich.cells import cell_len

from rlhealth.report import Report, RunReport
from rlhealth.reports import Style, digest, names
from rlhealth.reports.digest import Group
from rlhealth.reports.safety import one_line
from rlhealth.reports.sparkline import sparkline
from rlhealth.reports.terminal import INKS, Span, Terminal, padded, prose
from rlhealth.reports.text_run import (
    INDENT,
    badge,
    write_brief,
    write_chain,
    write_evidence,
    write_run,
)
from rlhealth.wording import counted

_ALL_LISTED = 40  # up to this many runs, each has a line and each root cause is explained
_ROWS, _CAUSES, _ERRORS = 24, 4, 5  # shown of a larger scan
_BARS, _LAST_COLUMN = 10, 26


def render(report: Report, style: Style) -> str:
    out = Terminal(style)
    if len(report.runs) > 1:
        _write_many(out, report)
        return out.text()
    if report.runs:
        write_run(out, report.runs[0])
    elif not report.errors:
        out.line((digest.NO_RUNS, "bold"))
    _write_scan(out, report)
    return out.text()


def _write_scan(out: Terminal, report: Report) -> None:
    """What belongs to no single run."""
    out.gap()
    out.items("Pattern", [split.message for split in report.splits])
    if comparison := report.comparison:
        out.field("Baseline", prose(comparison.message, "bold" if comparison.regressed else ""))
    out.gap()
    errors = report.errors if out.verbose else report.errors[:_ERRORS]
    for error in errors:
        out.line(("✗ error", "bold red"), ("  ", ""), (error.path, "bold"))
        out.wrap(prose(error.message), INDENT)
    if rest := len(report.errors) - len(errors):
        out.wrap([(f"… and {counted(rest, 'more error')}; --verbose lists them.", "dim")], [])


def _write_many(out: Terminal, report: Report) -> None:
    runs = report.runs
    groups = digest.groups(runs)
    folder, below = names.split_folder([one_line(digest.title(run)) for run in runs])
    out.line((counted(len(runs), "run"), "bold"), (folder and " in ", ""), (folder, "bold"))
    counts = [
        (f"{digest.MARKS[verdict]} {count:,} {verdict}   ", INKS[verdict])
        for verdict, count in digest.tally(runs).items()
    ]
    out.wrap(counts, INDENT)
    _write_scan(out, report)

    everything = out.verbose or len(runs) <= _ALL_LISTED
    limit = len(runs) if everything else _rows_each(groups)
    steps = max(len(_step(run)) for group in groups for run in group.runs[:limit])
    short = names.shortened(below, max(out.width - steps - _LAST_COLUMN - 6, 16))
    name_of = {run.path: name for run, name in zip(runs, short, strict=True)}
    _write_table(out, groups, name_of, limit, steps)

    if out.verbose:
        for run in (run for group in groups for run in group.runs):
            _write_rule(out)
            write_run(out, run)
        return
    flagged = [group for group in groups if group.rule]
    for group in flagged if everything else flagged[:_CAUSES]:
        _write_cause(out, group, name_of[group.runs[0].path])
    out.gap()
    _write_context(out, runs)
    out.gap()
    out.wrap([("--verbose shows every run in full; so does scanning one run alone.", "dim")], [])


def _rows_each(groups: list[Group]) -> int:
    """The most rows that any group may have, for the table to fit a screen."""
    sizes = [len(group.runs) for group in groups]
    fitting = (n for n in range(_ROWS, 0, -1) if sum(min(size, n) for size in sizes) <= _ROWS)
    return next(fitting, 1)


def _write_table(
    out: Terminal, groups: list[Group], name_of: dict[str, str], limit: int, steps: int
) -> None:
    width = max(cell_len(name_of[run.path]) for group in groups for run in group.runs[:limit])
    previous = None
    for group in groups:
        if group.verdict != previous:
            out.gap()
        previous = group.verdict
        size = counted(len(group.runs), "run") if len(group.runs) > 1 else ""
        if len(group.runs) > limit:
            size += f", {limit} shown"
        rule = f"  {group.rule}" if group.rule else ""
        out.line(badge(group.runs[0]), (rule, "bold"), (f"  {size}", "dim"))
        for run in group.runs[:limit]:
            name: Span = (f"  {padded(name_of[run.path], width)}  ", "")
            room = max(out.width - width - 4, _LAST_COLUMN)
            if run.verdict == "unknown":
                out.line(name, (digest.clipped(one_line(digest.why_unknown(run)), room), "dim"))
            else:
                step: Span = (f"{_step(run):<{steps}}  ", "dim")
                out.line(name, step, *_outcome(run, room - steps - 2))


def _step(run: RunReport) -> str:
    root = digest.root_cause(run)
    return digest.onset(root) if root else digest.length(run)


def _outcome(run: RunReport, room: int) -> list[Span]:
    """The other findings of a flagged run; the return of a healthy one."""
    root = digest.root_cause(run)
    rules = list(dict.fromkeys(f.rule for f in run.findings if not root or f.rule != root.rule))
    spans: list[Span] = []
    if root is None and (progress := digest.progress(run)):
        spark = sparkline(run.returns, _BARS, allow_log=False)
        bars = padded(spark.bars if spark else "", _BARS + 1)
        spans = [(bars if len(bars + progress) <= room else "", "green"), (progress + "  ", "")]
        room -= sum(len(text) for text, _ in spans)
    if rules:
        texts = [
            f"+ {', '.join(rules[:n])}" + (f", +{len(rules) - n}" if n < len(rules) else "")
            for n in range(len(rules), 0, -1)
        ]
        texts.append(f"+ {len(rules)} more")
        spans.append((next((text for text in texts if len(text) <= room), ""), "dim"))
    return spans


def _write_cause(out: Terminal, group: Group, name: str) -> None:
    """A root cause, by the example of the first run that has it."""
    run = group.runs[0]
    story = digest.main_stories(run)[0]
    where = f"in {name}" if len(group.runs) == 1 else f"in {len(group.runs):,} runs, such as {name}"
    out.gap()
    out.wrap([(story.root.rule, f"bold {INKS[group.verdict]}"), (f"  {where}", "dim")], [], INDENT)
    write_chain(out, story)
    out.wrap(prose(story.root.message), INDENT)
    write_evidence(out, run, story.root, limit=1)
    out.items("Fix", story.root.fixes[:1])


def _write_rule(out: Terminal) -> None:
    out.gap()
    out.line(("─" * out.width, "dim"))


def _write_context(out: Terminal, runs: tuple[RunReport, ...]) -> None:
    gaps = _by_frequency(digest.unchecked(run, name_rules=False) for run in runs)
    notes = _by_frequency(run.notes for run in runs if run.verdict != "unknown")
    hints = _by_frequency(digest.hints(run) for run in runs)
    for label, phrases in (("Unchecked", gaps), ("Note", notes), ("Hint", hints)):
        if phrases:
            write_brief(out, label, phrases)
    if ignored := digest.ignored(runs):
        out.field("Ignored", [(ignored, "")])


def _by_frequency(phrases_by_run: Iterable[Iterable[str]]) -> list[str]:
    counts = Counter(phrase for phrases in phrases_by_run for phrase in phrases)
    return [f"in {counted(n, 'run')}, {text.rstrip('.')}" for text, n in counts.most_common()]
