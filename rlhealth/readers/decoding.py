"""Bytes to text: UTF-8, or UTF-16 where a byte order mark says so."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any, BinaryIO, TextIO

import webencodings

_BLOCK = 1 << 18


def text_of(stream: BinaryIO) -> TextIO:
    """Decodes as it is read, leaves line ends as they are, and never closes `stream`."""
    return io.TextIOWrapper(io.BufferedReader(_Utf8(stream)), encoding="utf-8", newline="")


def text_blocks(stream: BinaryIO) -> Iterator[str]:
    """The same text in large pieces, which end anywhere."""
    blocks: Iterator[str]
    blocks, _ = webencodings.iter_decode(iter(lambda: stream.read(_BLOCK), b""), "utf-8")
    return blocks


class _Utf8(io.RawIOBase):
    def __init__(self, stream: BinaryIO) -> None:
        self._blocks = text_blocks(stream)
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._block.readinto(buffer):
            return size
        self._block = io.BytesIO(next(self._blocks, "").encode())
        return self._block.readinto(buffer)
