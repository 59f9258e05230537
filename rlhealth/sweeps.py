"""Which hyperparameter separates the flagged trials of a sweep from the healthy ones."""

from __future__ import annotations

from collections.abc import Sequence

from rlhealth.report import RunReport, Split


def splits(runs: Sequence[RunReport]) -> tuple[Split, ...]:
    return ()
