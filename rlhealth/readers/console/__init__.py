"""Reads console logs and pasted text: tracebacks, printed metrics and the remaining lines."""

from __future__ import annotations

import codecs
import copy
from dataclasses import dataclass, field
from typing import BinaryIO

from rlhealth.readers import resuming
from rlhealth.readers.console.transcript import Transcript
from rlhealth.readers.decoding import text_blocks
from rlhealth.record import Log

_SAMPLE = 512  # bytes


@dataclass(slots=True)
class _Position:
    transcript: Transcript = field(default_factory=Transcript)
    offset: int = 0
    sample: bytes = b""


def read(stream: BinaryIO, path: str, previous: Log | None = None) -> Log:
    """All that the text holds. Given the log of an earlier read, it reads only what was added."""
    position = previous.resume if previous else None
    if not isinstance(position, _Position) or not _can_resume(stream, position):
        position = _Position()
    stream.seek(position.offset)
    position.sample = b""  # a read that fails half-way leaves nothing to resume from
    for block in text_blocks(stream):
        position.transcript.feed(block)
    position.offset = stream.tell()
    position.sample = resuming.sample(stream, position.offset, _SAMPLE)
    # Finishing closes what more text could still extend, so it is done to a copy.
    log = copy.deepcopy(position.transcript).finish(path)
    log.resume = position
    return log


def _can_resume(stream: BinaryIO, position: _Position) -> bool:
    """Not if the file was rewritten, is UTF-16, or may have stopped inside a character."""
    sample = position.sample
    return (
        bool(sample)
        and sample[-1:].isascii()
        and not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        and sample == resuming.sample(stream, position.offset, _SAMPLE)
    )
