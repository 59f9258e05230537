"""A sweep's own output: each crash in it goes to the trial that it names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rlhealth.record import Crash

_FAILURE = re.compile(r"error|fail|crash|died|exception|did not complete", re.IGNORECASE)
# A status table lists every trial, whichever one the traceback below it is about.
_TABLE_ROW = re.compile(r"\s*[|│]")
_WORD = re.compile(r"[\w=-]+(?:[.,][\w=-]+)*")


class Trials:
    """Finds trials by their folder's name, or by a start of it that no other trial shares."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._by_name: dict[str, set[str]] = {}
        for path in paths:
            for folder in re.split(r"[/\\]", path):
                ends = [found.start() for found in re.finditer(r"(?<=\d)_", folder)]
                for name in {folder, *(folder[:end] for end in ends)}:
                    # A bare number or word in a message names nothing.
                    if not (name.isdigit() or name.isalpha()):
                        self._by_name.setdefault(name, set()).add(path)

    def named_by(self, crash: Crash) -> set[str]:
        lines = [*crash.before, f"{crash.exception}: {crash.message}"]
        blaming = [line for line in lines if _FAILURE.search(line) and not _TABLE_ROW.match(line)]
        owners = (
            self._by_name.get(word, set()) for line in blaming for word in _WORD.findall(line)
        )
        return {path for paths in owners if len(paths) == 1 for path in paths}
