"""Short names for the runs of one scan."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

_HEAD = 4  # characters kept of a beginning that all names share


def split_folder(paths: Sequence[str]) -> tuple[str, list[str]]:
    """The folder that holds all of `paths`, and their names in it. The folder itself is "."."""
    shared = _shared_start([path.rstrip("/") + "/" for path in paths])
    folder = shared[: max(shared.rfind("/"), shared.rfind("\\")) + 1]
    if len(set(paths)) < 2 or not folder.strip("/"):
        return "", list(paths)
    return folder[:-1], [path[len(folder) :] or "." for path in paths]


def shortened(names: Sequence[str], width: int) -> list[str]:
    """`names` cut to `width`, all at the same place. One that would be ambiguous stays whole."""
    long = {name for name in names if len(name) > width}
    best: dict[str, str] = {}
    for cuts in _ways_to_cut(sorted(long), width):
        uses = Counter([*cuts.values(), *set(names) - long])
        distinct = {name: cut for name, cut in cuts.items() if uses[cut] == 1}
        best = max(best, distinct, key=len)
        if len(best) == len(long):
            break
    return [best.get(name, name) for name in names]


def _ways_to_cut(names: list[str], width: int) -> Iterator[dict[str, str]]:
    # Trial names share a beginning and end in a date: what tells them apart lies between.
    start = len(re.sub(r"[^\W_]*\Z", "", _shared_start(names))) if len(names) > 1 else 0
    if start > 2 * _HEAD:
        room = width - _HEAD - 1
        rests = {name: name[min(start, len(name) - room) :] for name in names}
        yield {
            name: f"{name[:_HEAD]}…{rest if len(rest) <= room else rest[: room - 1] + '…'}"
            for name, rest in rests.items()
        }
    for head in sorted(range(1, width), key=lambda head: abs(head - width // 2)):
        yield {name: f"{name[:head]}…{name[len(name) - (width - head - 1) :]}" for name in names}


def _shared_start(texts: list[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    differing = (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differing, len(first))]
