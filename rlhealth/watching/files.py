"""Files that are being written: each is read when it has changed, from where it was left."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass

from rlhealth import readers, storage
from rlhealth.record import Log

SETTLE_SECONDS = 1.0  # far longer than a writer takes to rewrite a file or finish a row


@dataclass(slots=True)
class _File:
    changed: float
    stamp: object = None
    log: Log | None = None
    error: Exception | None = None
    version: int = 0
    doubted_since: float | None = None


class Files:
    """Gives the pipeline one version of each file for the whole of a poll."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._earlier: dict[str, _File] = {}
        self._now = 0.0
        self._polls = 0

    def begin_poll(self, now: float) -> None:
        self._earlier, self._files = self._files, {}
        self._now = now
        self._polls += 1

    @property
    def in_doubt(self) -> bool:
        return any(file.doubted_since is not None for file in self._files.values())

    def read(self, path: str) -> Log:
        file = self._current(path)
        if file.error is not None:
            raise file.error.with_traceback(None)
        assert file.log is not None
        return file.log

    def version(self, path: str) -> int:
        return self._current(path).version

    def changed(self, path: str) -> float:
        """When the file last changed, on the clock of the polls."""
        return self._current(path).changed

    def _current(self, path: str) -> _File:
        if path not in self._files:
            self._files[path] = self._earlier.get(path) or _File(self._now)
            self._refresh(path, self._files[path])
        return self._files[path]

    def _refresh(self, path: str, file: _File) -> None:
        stamp, log, error = None, None, None
        try:
            status = None if storage.is_url(path) else os.stat(path)
            stamp = _stamp(path, status)
            if stamp == file.stamp:
                return
            if status and self._polls == 1:  # later on, our own clock beats a file server's
                file.changed -= max(0.0, time.time() - status.st_mtime)
            log = readers.read_log(path, file.log)
        except Exception as failure:  # the pipeline reports it, as it would in a scan
            error = failure
        if file.log is not None and (log is None or _is_worse(log, file.log)):
            # It may have been caught in the middle of a rewrite.
            file.doubted_since = self._now if file.doubted_since is None else file.doubted_since
            if self._now - file.doubted_since < SETTLE_SECONDS:
                return
        file.stamp = None if isinstance(error, OSError) else stamp  # worth another try
        file.log, file.error, file.doubted_since = log, error, None
        file.changed = self._now if file.version else file.changed
        file.version += 1


def _stamp(path: str, status: os.stat_result | None) -> object:
    if status is not None:
        return status.st_ino, status.st_size, status.st_mtime_ns
    with storage.open_binary(path) as stream:
        return stream.seek(0, os.SEEK_END)


def _is_worse(new: Log, old: Log) -> bool:
    def points(log: Log) -> int:
        return sum(len(series.values) for series in log.series)

    def damage(log: Log) -> set[str]:
        return {fact.detail for fact in log.facts if fact.kind == "damaged"}

    return points(new) < points(old) or bool(damage(new) - damage(old))
