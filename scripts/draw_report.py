"""Draws docs/report.svg, the README's picture, from a real scan of a sample run."""

from __future__ import annotations

import io
import os
import re
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

import rlhealth
from rlhealth.reports import Style, render

ROOT = Path(__file__).parent.parent
RUN = "sample_logs/nan-loss"
WIDTH = 88


def picture() -> str:
    report = render(rlhealth.scan(RUN), "text", Style(width=WIDTH, color=True))
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(Text.from_ansi(report.rstrip()))
    svg = console.export_svg(title=f"rlhealth scan {RUN}", theme=MONOKAI, unique_id="report")
    # An image cannot load web fonts, so it names the monospace fonts that machines have.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code,", "Menlo, Consolas, DejaVu Sans Mono,")


if __name__ == "__main__":
    os.chdir(ROOT)
    (ROOT / "docs" / "report.svg").write_text(picture(), "utf-8")
