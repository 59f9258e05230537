"""Reads the scalars of a whole block at once, parsing one record of each layout."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlhealth.readers.events.framing import WALL_TIME_KEY, Block
from rlhealth.readers.events.layouts import Layout, layout_of
from rlhealth.readers.events.unaligned import gather
from rlhealth.record import Floats, Integers

Words = NDArray[np.uint64]

_STEP_KEY = 0x10
_LARGEST_BODY = 1 << 16
_ROW_UNIT = 32  # bodies are compared in rows of a multiple of this many bytes
_ROUNDS = 4  # of guessing masks; the few bodies that outlast them are called irregular
_HASH_BITS = 16
_EACH_BYTE = 0x0101010101010101

# The runs of a sweep share their tags. Only short bodies are remembered, to bound the memory.
_SHORT_BODY = 512
_remembered_layout = lru_cache(maxsize=1 << 13)(layout_of)


class Points(NamedTuple):
    """Scalars in file order. Each has the index of its record, and that of its tag in `names`."""

    names: list[str]
    tags: Integers
    records: Integers
    values: Floats


class Scalars(NamedTuple):
    points: Points
    steps: Integers  # of each record
    times: Floats
    irregular: Integers  # the records that were not read; their steps and times mean nothing


def read_scalars(block: Block) -> Scalars:
    count = len(block.starts)
    if block.lengths.min() > _LARGEST_BODY:
        nothing = np.empty(0, np.int64)
        points = Points([], nothing, nothing, np.empty(0))
        return Scalars(points, np.zeros(count, np.int64), np.zeros(count), np.arange(count))
    data = block.data + bytes(_ROW_UNIT)  # rows and steps are fetched past their ends
    times = gather(data, "<f8", block.starts + 1)
    steps, step_sizes = _steps(data, block.starts + 9)
    bodies = block.starts + 9 + step_sizes
    sizes = block.starts + block.lengths - bodies
    timed = np.frombuffer(data, np.uint8).take(block.starts) == WALL_TIME_KEY
    usual = timed & (step_sizes != 1) & (sizes > 0) & (sizes <= _LARGEST_BODY)
    layouts, kinds = _match(data, bodies, sizes, np.flatnonzero(usual))
    return Scalars(_points(data, bodies, layouts, kinds), steps, times, np.flatnonzero(kinds == 0))


def _steps(data: bytes, places: Integers) -> tuple[Integers, Integers]:
    """The step at each place and the size of its field: 0 if omitted, 1 if negative or vast."""
    present = np.frombuffer(data, np.uint8).take(places) == _STEP_KEY
    words = gather(data, "<u8", places + 1)
    last_bytes = ~words & np.uint64(0x80 * _EACH_BYTE)  # a varint ends at a clear top bit
    used = (last_bytes ^ (last_bytes - 1)) * (present & (last_bytes != 0))
    words &= used
    # Close the gaps between the groups of seven bits: in pairs, then fours, then all eight.
    words = (words & 0x007F007F007F007F) | (words & 0x7F007F007F007F00) >> 1
    words = (words & 0x00003FFF00003FFF) | (words & 0x3FFF00003FFF0000) >> 2
    words = (words & 0x000000000FFFFFFF) | (words & 0x0FFFFFFF00000000) >> 4
    widths = (used & _EACH_BYTE) * _EACH_BYTE >> 56  # the top byte sums all eight
    return words.view(np.int64), widths.view(np.int64) + present


def _match(
    data: bytes, bodies: Integers, sizes: Integers, pending: Integers
) -> tuple[list[Layout], Integers]:
    """The layouts in a block, and the index of each record's layout. Index 0 stands for none.

    Bodies of one size mostly keep their numbers in the same places, so one of them lends its
    mask to all. Those it does not suit try again with the mask of another.
    """
    layouts = [Layout((), b"")]
    kinds = np.zeros(len(bodies), np.int64)
    for _ in range(_ROUNDS):
        if not len(pending):
            break
        pending_sizes = sizes.take(pending)
        sample_of_size = np.full(pending_sizes.max() + 1, -1)
        sample_of_size[pending_sizes] = pending
        masks: dict[int, list[bytes]] = {}  # by the width of the rows
        width_of_size = np.zeros(len(sample_of_size), np.int32)
        samples = sample_of_size[sample_of_size >= 0]
        for start, size in zip(bodies[samples].tolist(), sizes[samples].tolist(), strict=True):
            if layout := layout_of(data[start : start + size]):
                width = width_of_size[size] = size + -size % _ROW_UNIT
                masks.setdefault(width, []).append(layout.mask)
        widths = width_of_size.take(pending_sizes)
        for width, lent in masks.items():
            group = pending[widths == width]
            kinds[group] = _match_rows(data, bodies[group], sizes[group], lent, layouts)
        unsettled = kinds == 0
        unsettled[samples[width_of_size[sizes[samples]] == 0]] = False
        pending = pending[unsettled.take(pending)]
    return layouts, kinds


def _match_rows(
    data: bytes,
    bodies: Integers,
    sizes: Integers,
    masks: list[bytes],
    layouts: list[Layout],
) -> Integers:
    """Adds to `layouts` those that `masks` bring out, and gives the index of each body's, or 0."""
    width = len(masks[0]) + -len(masks[0]) % _ROW_UNIT
    table = bytearray(width * _ROW_UNIT)
    for mask in masks:
        start = len(mask) % _ROW_UNIT * width
        table[start : start + len(mask)] = mask
    rows = gather(data, f"V{width}", bodies).view(np.uint64).reshape(len(bodies), -1)
    rows &= np.frombuffer(table, np.uint64).reshape(_ROW_UNIT, -1).take(sizes % _ROW_UNIT, axis=0)
    models = _equal_rows(rows)
    kinds = np.zeros(len(rows), np.int64)
    distinct = np.flatnonzero(models == np.arange(len(rows)))
    parse = _remembered_layout if width <= _SHORT_BODY else layout_of
    mask_of_size = {len(mask): mask for mask in masks}
    blanked = rows[distinct].view(f"V{width}").ravel().tolist()
    for row, size, body in zip(distinct.tolist(), sizes[distinct].tolist(), blanked, strict=True):
        layout = parse(body[:size])
        if layout and layout.mask == mask_of_size[size]:
            kinds[row] = len(layouts)
            layouts.append(layout)
    return np.where(sizes.take(models) == sizes, kinds.take(models), 0)


def _equal_rows(rows: Words) -> Integers:
    """For each row, the index of an equal one. Equal rows nearly always get the same index."""
    hashes = (rows @ _multipliers(rows.shape[1]) >> 64 - _HASH_BITS).view(np.int64)
    indices = np.arange(len(rows))
    row_of_hash = np.empty(1 << _HASH_BITS, np.int64)
    row_of_hash[hashes] = indices
    models = row_of_hash.take(hashes)
    different = rows != rows.take(models, axis=0)
    if different.any():
        clashes = np.flatnonzero(different.any(axis=1))
        whole = rows[clashes].view(f"V{rows[0].nbytes}").ravel()
        _, first, inverse = np.unique(whole, return_index=True, return_inverse=True)
        models[clashes] = clashes[first][inverse]
    return models


@lru_cache(maxsize=64)
def _multipliers(count: int) -> Words:
    return np.full(count, 0x9E3779B97F4A7C15, np.uint64).cumprod()


def _points(data: bytes, bodies: Integers, layouts: list[Layout], kinds: Integers) -> Points:
    slots = [slot for layout in layouts for slot in layout.slots]
    names: dict[str, int] = {}
    tags = np.array([names.setdefault(slot.tag, len(names)) for slot in slots], np.int64)
    slot_counts = np.array([len(layout.slots) for layout in layouts])
    counts = slot_counts.take(kinds)
    records = np.repeat(np.arange(len(kinds)), counts)
    # A record's points end where its layout's slots end, so they differ by a constant.
    shifts = slot_counts.cumsum().take(kinds) - counts.cumsum()
    chosen = np.arange(len(records)) + shifts.take(records)
    places = bodies.take(records) + np.array([slot.offset for slot in slots], np.int64).take(chosen)
    values = np.empty(len(records))
    for dtype in (dtypes := {slot.dtype for slot in slots}):
        typed = np.array([slot.dtype == dtype for slot in slots])
        which = typed.take(chosen) if len(dtypes) > 1 else slice(None)
        values[which] = gather(data, dtype, places[which])
    return Points(list(names), tags.take(chosen), records, values)
