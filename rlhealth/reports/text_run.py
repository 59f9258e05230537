"""One run in the terminal, told as a story from root cause to crash."""

from __future__ import annotations

from rlhealth.report import Evidence, Finding, RunReport
from rlhealth.reports import digest
from rlhealth.reports.digest import Story
from rlhealth.reports.safety import visible
from rlhealth.reports.sparkline import NOT_FINITE, Sparkline, sparkline
from rlhealth.reports.terminal import INKS, Span, Terminal, prose
from rlhealth.wording import counted

INDENT: list[Span] = [("  ", "")]
_EVIDENCE, _QUOTED_LINES, _QUOTED_CHARACTERS = 3, 4, 280  # unless verbose


def write_run(out: Terminal, run: RunReport) -> None:
    out.line(badge(run), ("  ", ""), (digest.title(run), "bold"))
    facts = " · ".join(filter(None, (run.framework, digest.length(run))))
    if facts:
        out.wrap([(facts, "dim")], INDENT)
    if run.verdict == "unknown":
        out.wrap([("Not judged: nothing here shows whether the run is sound.", "")], INDENT)

    main = digest.main_stories(run)
    others = [story for story in digest.stories(run) if story not in main]
    for story in main:
        write_chain(out, story)
    for story in main + others:
        role = "Also" if main and story in others else "Root cause" if story.consequences else ""
        write_finding(out, run, story.root, role, full=out.verbose or story in main)
        for previous, finding in zip(story.findings, story.consequences, strict=False):
            cause = story.cause_of(finding)
            role = "Led to" if cause is previous else f"{cause.rule} also led to"
            write_finding(out, run, finding, role, full=out.verbose)
    out.gap()
    _write_context(out, run)
    if not out.verbose and len(run.findings) > len(main) > 0:
        out.gap()
        out.wrap([("--verbose explains every finding in full.", "dim")], [])


def badge(run: RunReport) -> Span:
    return f"{digest.MARKS[run.verdict]} {run.verdict}", f"bold {INKS[run.verdict]}"


def write_chain(out: Terminal, story: Story) -> None:
    if story.consequences:
        chain = story.chain()
        spans = [(story.root.rule, "bold")]
        spans += [span for link in chain[1:] for span in ((" → ", "dim"), (link.rule, ""))]
        if aside := len(story.findings) - len(chain):
            spans.append((f" (+{aside})", "dim"))
        out.wrap(spans, INDENT)


def write_finding(out: Terminal, run: RunReport, finding: Finding, role: str, full: bool) -> None:
    out.gap()
    ink = INKS[finding.severity]
    heading = [(f"{role}: " if role else "", "bold" if full else "dim")]
    heading.append((finding.rule, f"bold {ink}" if full else ink))
    heading.append(("  " + " · ".join(digest.particulars(finding)), "dim"))
    out.wrap(heading, [], INDENT)
    out.wrap(prose(finding.message, "bold" if full else ""), INDENT)
    if not full:
        write_evidence(out, run, finding, limit=1, chart=False)
        if finding.severity != "info" and finding.caused_by is None:
            out.items("Fix", finding.fixes[:1])
        return
    out.gap()
    write_evidence(out, run, finding, limit=None if out.verbose else _EVIDENCE)
    out.gap()
    if finding.why:
        out.field("Why", prose(finding.why))
    out.items("Causes" if len(finding.causes) > 1 else "Cause", finding.causes, numbered=True)
    if finding.check:
        out.field("Check", prose(finding.check))
    out.items("Fix", finding.fixes)
    for index, link in enumerate(finding.links):
        out.line(out.label("" if index else "See"), (link, "dim"))


def write_evidence(
    out: Terminal, run: RunReport, finding: Finding, limit: int | None, chart: bool = True
) -> None:
    """At most `limit` metrics and as many pieces of the log, then the user's frame."""
    metrics = [evidence for evidence in finding.evidence if evidence.metric is not None]
    for index, evidence in enumerate(metrics[:limit]):
        spans = [(evidence.metric or "", "cyan"), (" " + digest.reading(evidence, finding), "")]
        if out.verbose or evidence.line is not None:
            spans.append((f" ({digest.source(evidence, run)})", "dim"))
        out.field("" if index else "Metric", spans)
        if chart and index == 0:
            _write_chart(out, finding)
    quotes = [evidence for evidence in finding.evidence if evidence.text]
    # The last piece is the exception itself; those before it lead up to it.
    for index, evidence in enumerate(quotes[-limit:] if limit else quotes):
        _write_quote(out, run, evidence, "" if index else "Log")
    if frame := finding.user_frame:
        out.field("Your code", [(digest.place(frame), "")])
        if frame.code:
            _write_lines(out, [frame.code])


def _write_chart(out: Terminal, finding: Finding) -> None:
    spark = sparkline(finding.curve, min(out.room // 2, 48), finding.step)
    if spark is None:
        return
    out.field("", [*_bars(spark, INKS[finding.severity]), ("  " + spark.legend, "dim")])
    if spark.onset is not None:
        out.line(out.label(), (" " * spark.onset + f"↑ {digest.onset(finding)}", "dim"))


def _bars(spark: Sparkline, ink: str) -> list[Span]:
    onset = len(spark.bars) if spark.onset is None else spark.onset
    return [
        (bar, "bold red" if bar == NOT_FINITE else ink if column >= onset else "blue")
        for column, bar in enumerate(spark.bars)
    ]


def _write_quote(out: Terminal, run: RunReport, evidence: Evidence, label: str) -> None:
    out.field(label, [(digest.source(evidence, run), "dim")])
    lines = [line for line in visible(evidence.text or "").split("\n") if line.strip()]
    if not out.verbose:
        if (rest := len(lines) - _QUOTED_LINES) > 1:
            lines = [*lines[:_QUOTED_LINES], f"… {rest:,} more lines"]
        lines = [digest.clipped(line, _QUOTED_CHARACTERS) for line in lines]
    _write_lines(out, lines)


def _write_lines(out: Terminal, lines: list[str]) -> None:
    gutter = [out.label(), ("│ ", "dim")]
    for line in lines:
        out.wrap([(line, "")], gutter, gutter)


def _write_context(out: Terminal, run: RunReport) -> None:
    """What was seen, what was not, and how the run was read."""
    if progress := digest.progress(run):
        spark = sparkline(run.returns, min(out.room // 2, 48), allow_log=False)
        ink = "green" if run.verdict == "healthy" else "blue"
        out.field("Return", [(spark.bars + "  " if spark else "", ink), (progress, "")])
    if run.signals and (out.verbose or run.verdict in ("healthy", "unknown")):
        label = "Seen" if run.verdict == "unknown" else "Checked"
        out.field(label, [(", ".join(run.signals), "")])
    if out.verbose:
        out.items("Unchecked", digest.unchecked(run, name_rules=True))
    elif run.unchecked:
        rules = counted(len({item.rule for item in run.unchecked}), "rule")
        write_brief(out, "Unchecked", digest.unchecked(run, name_rules=False), f"{rules}: ")
    if ignored := digest.ignored([run]):
        out.field("Ignored", [(ignored, "")])
    out.items("Note", run.notes)
    out.items("Hint", digest.hints(run))


def write_brief(out: Terminal, label: str, phrases: list[str], opening: str = "") -> None:
    """As many of `phrases` as fit in two lines."""
    texts = (opening + digest.listed(phrases, n, "; ") for n in range(min(len(phrases), 6), 0, -1))
    shortest = opening + digest.listed(phrases, 1)
    fitting = next((text for text in texts if len(text) <= 2 * out.room - 24), shortest)
    out.field(label, prose(fitting, "dim"))
