"""Output formats: one module each, from a report to text. None of them judges a run."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module

from rlhealth import wording
from rlhealth.errors import RlhealthError
from rlhealth.report import FailOn, Report

FORMATS = ("text", "json", "junit", "github", "markdown", "html")


@dataclass(frozen=True, slots=True)
class Style:
    fail_on: FailOn = "error"
    allow_unknown: bool = False
    width: int = 80
    color: bool = False
    verbose: bool = False  # show every run and finding in full


def render(report: Report, format: str, style: Style) -> str:
    """The report in one of `FORMATS`, ending in a newline."""
    if format not in FORMATS:
        raise RlhealthError(wording.unknown("format", format, FORMATS))
    rendered: str = import_module(f"{__name__}.{format}").render(report, style)
    return rendered
