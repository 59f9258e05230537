"""Large TensorBoard logs of healthy-looking runs, each with one NaN hidden half-way in a loss.

Every generator takes a folder and a scale (1 is the full size) and returns the NaN's step.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import google_crc32c
import numpy as np
from numpy.typing import NDArray

NAN_TAG = "train/value_loss"
STEPS_PER_ROW = 64

# A tag's level at the start, its level at the end, and its noise as a share of the level.
_SB3_CURVES = {
    "rollout/ep_len_mean": (20.0, 480.0, 0.02),
    "rollout/ep_rew_mean": (20.0, 480.0, 0.02),
    "time/fps": (1500.0, 1500.0, 0.02),
    "train/approx_kl": (0.01, 0.006, 0.2),
    "train/clip_fraction": (0.12, 0.06, 0.2),
    "train/entropy_loss": (-0.68, -0.4, 0.02),
    "train/explained_variance": (0.3, 0.9, 0.02),
    "train/loss": (25.0, 4.0, 0.2),
    "train/policy_gradient_loss": (-0.015, -0.004, 0.2),
    NAN_TAG: (50.0, 8.0, 0.2),
}
_CHUNK_VALUES = 200_000
_BLANK = b"\xff\xff\xff\xff"  # where a value goes; no tag or key holds these bytes
_SCALARS_METADATA = b"\x4a\x0b\x0a\x09\x0a\x07scalars"

Octets = NDArray[np.uint8]


def few_tags(folder: Path, scale: float = 1) -> int:
    """One run of 2 million events and 10 tags."""
    return _write_run(folder, 200_000 * scale)


def many_tags(folder: Path, scale: float = 1) -> int:
    """One run of 1.8 million events and 300 tags."""
    return _write_run(folder, 6_000 * scale, tags=300)


def tensor_scalars(folder: Path, scale: float = 1) -> int:
    """One run of a million scalars, written as TensorFlow 2 writes them."""
    return _write_run(folder, 100_000 * scale, tensors=True)


def grouped_values(folder: Path, scale: float = 1) -> int:
    """One run of 2 million values, 10 to an event."""
    return _write_run(folder, 200_000 * scale, grouped=True)


def many_runs(folder: Path, scale: float = 1) -> int:
    """200 runs of 10,000 events. The scale sets their number, and the middle one has the NaN."""
    count = max(round(200 * scale), 1)
    steps = [
        _write_run(folder / f"PPO_{run + 1}", 1_000, seed=run, with_nan=run == count // 2)
        for run in range(count)
    ]
    return steps[count // 2]


WORKLOADS: dict[str, Callable[[Path, float], int]] = {
    generate.__name__: generate
    for generate in (few_tags, many_tags, tensor_scalars, grouped_values, many_runs)
}


def _write_run(
    folder: Path,
    size: float,
    *,
    tags: int = 10,
    tensors: bool = False,
    grouped: bool = False,
    seed: int = 0,
    with_nan: bool = True,
) -> int:
    """A row is one value of every tag, all at one step."""
    rows = max(round(size), 3)
    curves = _SB3_CURVES | {
        f"diagnostics/{('actor', 'critic', 'encoder')[n % 3]}/layer_{n // 3}/weight_rms": (
            1,
            2,
            0.1,
        )
        for n in range(tags - len(_SB3_CURVES))
    }
    first, last, noise = np.array(list(curves.values())).T
    fields = list(map(partial(_value, tensor=tensors), curves))
    bodies = [_sized(0x2A, summary) for summary in ([b"".join(fields)] if grouped else fields)]
    steps = STEPS_PER_ROW * np.arange(1, rows + 1)
    # Within a chunk all steps take the same number of bytes.
    widenings = np.searchsorted(steps, 128 ** np.arange(1, 8)).tolist()
    cuts = sorted({*range(0, rows, _CHUNK_VALUES // tags), *widenings, rows})
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "events.out.tfevents.1700000000.benchmark").open("wb") as file:
        version = struct.pack("<Bd", 0x09, 1.7e9) + _sized(0x1A, b"brain.Event:2")
        file.write(_framed(_repeated(version, 1)).tobytes())
        for start, end in pairwise(cuts):
            learned = 1 - np.exp(-4 * np.arange(start, end)[:, None] / rows)
            jitter = 1 + noise * random.uniform(-1, 1, (end - start, tags))
            values = ((first + (last - first) * learned) * jitter).astype("<f4")
            if with_nan and start <= rows // 2 < end:
                values[rows // 2 - start, list(curves).index(NAN_TAG)] = np.nan
            file.write(_rows(steps[start:end], values, bodies).tobytes())
    return int(steps[rows // 2])


def _rows(steps: NDArray[np.int64], values: NDArray[np.float32], bodies: list[bytes]) -> Octets:
    count = len(steps)
    times = (1.7e9 + steps / 1500).astype("<f8").view(np.uint8).reshape(count, 8)
    varints = steps[:, None] >> np.arange(0, int(steps[0]).bit_length(), 7) & 0x7F
    varints[:, :-1] |= 0x80
    head = [_repeated(b"\x09", count), times, _repeated(b"\x10", count), varints.astype(np.uint8)]
    columns = iter(values.view(np.uint8).reshape(count, -1, 4).swapaxes(0, 1))
    records = []
    for body in bodies:
        opening, *constants = (_repeated(part, count) for part in body.split(_BLANK))
        rest = [part for constant in constants for part in (next(columns), constant)]
        records.append(_framed(np.hstack([*head, opening, *rest])))
    return np.hstack(records)


def _value(tag: str, tensor: bool) -> bytes:
    if tensor:  # float32, an empty shape, and the number as `tensor_content`
        number = _sized(0x42, b"\x08\x01\x12\x00" + _sized(0x22, _BLANK)) + _SCALARS_METADATA
    else:
        number = b"\x15" + _BLANK
    return _sized(0x0A, _sized(0x0A, tag.encode()) + number)


def _sized(key: int, content: bytes) -> bytes:
    high, low = divmod(len(content), 128)
    return bytes([key, low | 0x80, high] if high else [key, low]) + content


def _repeated(constant: bytes, count: int) -> Octets:
    return np.broadcast_to(np.frombuffer(constant, np.uint8), (count, len(constant)))


def _framed(payloads: Octets) -> Octets:
    count, size = payloads.shape
    length = _repeated(struct.pack("<Q", size), 1)
    header = np.hstack([length, _checksums(length)]).tobytes()
    return np.hstack([_repeated(header, count), payloads, _checksums(payloads)])


def _checksums(rows: Octets) -> Octets:
    strings = np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel().tolist()
    crcs = np.fromiter(map(google_crc32c.value, strings), np.uint32)
    masked = (crcs >> 15 | crcs << 17) + np.uint32(0xA282EAD8)
    return masked.astype("<u4").view(np.uint8).reshape(-1, 4)
