"""The report for a terminal."""

from __future__ import annotations

from rlhealth.report import Report
from rlhealth.reports import Style
from rlhealth.reports.safety import plain


def render(report: Report, style: Style) -> str:
    lines = []
    for run in report.runs:
        lines.append(f"{run.verdict}  {run.path}")
        for finding in run.findings:
            lines.append(f"  {finding.severity} {finding.rule}: {finding.message}")
            lines += [f"    fix: {fix}" for fix in finding.fixes]
        lines += [f"  note: {note}" for note in run.notes]
    lines += [split.message for split in report.splits]
    lines += [f"error: {error.path}: {error.message}" for error in report.errors]
    return plain("\n".join(lines)) + "\n"
