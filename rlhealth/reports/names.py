"""Short names for the runs of one scan."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from rlhealth.reports.digest import clipped

_DATE = re.compile(r"(?<=.)_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d\Z")
_ALIKE = 10  # names that begin with this many equal characters are trials of one sweep


def split_folder(paths: Sequence[str]) -> tuple[str, list[str]]:
    """The folder that holds all of `paths`, and their names in it. The folder itself is "."."""
    shared = _shared_start([path.rstrip("/") + "/" for path in paths])
    folder = shared[: max(shared.rfind("/"), shared.rfind("\\")) + 1]
    if len(set(paths)) < 2 or not folder.strip("/"):
        return "", list(paths)
    return folder[:-1], [path[len(folder) :] or "." for path in paths]


def shortened(names: Sequence[str], width: int) -> list[str]:
    """`names` cut to `width`, each so that it fits no other name, or else left whole."""
    long = sorted({name for name in names if len(name) > width})
    taken = set(names)
    short: dict[str, str] = {}
    for cuts in _ways_to_cut(long, width):
        uses = Counter(cuts.values())
        for name, cut in cuts.items():
            if uses[cut] == 1 and name not in short and cut not in taken:
                short[name] = cut
                taken.add(cut)
        if len(short) == len(long):
            break
    return [short.get(name, name) for name in names]


def _ways_to_cut(names: list[str], width: int) -> Iterator[dict[str, str]]:
    # Trial names share a beginning and end in a date: what tells them apart lies between.
    cuts = {}
    for _, members in groupby(names, key=lambda name: name[:_ALIKE]):
        trials = list(members)
        shared = re.sub(r"[^\W_]*\Z", "", _shared_start(trials))
        if len(trials) > 1 and (word := re.match(r"[^\W_]{0,6}.(?=....)", shared)):
            room = width - word.end() - 1
            for name in trials:
                rest = _DATE.sub("…", name[min(len(shared), len(name) - room) :])
                cuts[name] = f"{word[0]}…{clipped(rest, room)}"
    yield cuts
    for head in sorted(range(1, width), key=lambda head: abs(head - width // 2)):
        yield {name: f"{name[:head]}…{name[len(name) - (width - head - 1) :]}" for name in names}


def _shared_start(texts: list[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    differing = (i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differing, len(first))]
