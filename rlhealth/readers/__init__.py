"""One module per format, each with `read(stream, path, previous) -> Log`. None knows a rule."""

from __future__ import annotations

import importlib
import io
import os
import re
from typing import BinaryIO, NamedTuple

from rlhealth import storage
from rlhealth.record import Log


class Kind(NamedTuple):
    names: str
    reader: str
    certain: bool = False  # the name alone says that a training wrote it


# The first match wins.
_KINDS = (
    Kind(r".*tfevents(?!.*\.(profile-empty|sagemaker-\w+|gz|zip|tar|lock|crc)$).*", "events", True),
    Kind(r".*monitor\.csv|progress\.(csv|txt)|metrics\.csv", "table", True),
    Kind(r"(result|progress)\.json|(metrics|scores)\.jsonl", "json_lines", True),
    Kind(r"trainer_state\.json", "trainer_state", True),
    Kind(r"evaluations\.npz", "evaluations", True),
    Kind(r"(params|config|cfg|variant)\.json|hparams\d+\.txt", "settings"),
    Kind(r"(config|configuration|hparams|args)\.ya?ml", "settings"),
    Kind(r".*\.[ct]sv|scores\.txt", "table"),
    Kind(r".*\.(jsonl|ndjson)|(.*[._-])?(log|history|metrics)\.json", "json_lines"),
    Kind(r".*\.(log(\.\d+)?|txt|out|err|[oe]\d+)|(.*\.)?std(out|err)", "console"),
)
_BY_SUFFIX = {".json": "json_lines", ".npz": "evaluations"}

LOOKED_FOR = (
    "TensorBoard event files (*tfevents*), progress.csv, *monitor.csv, progress.txt, result.json, "
    "trainer_state.json, evaluations.npz, and other CSV, JSON-lines or console logs "
    "(*.csv, *.jsonl, *.log, *.txt, *.out) that hold a return, a loss or a traceback"
)


def kind_of(path: str) -> Kind | None:
    name = os.path.basename(path).lower()
    return next((kind for kind in _KINDS if re.fullmatch(kind.names, name)), None)


def reader_for(path: str) -> str:
    """A file that the user names is read whatever it is called, as text if nothing else fits."""
    kind = kind_of(path)
    return kind.reader if kind else _BY_SUFFIX.get(os.path.splitext(path)[1].lower(), "console")


def read_stream(stream: BinaryIO, path: str, reader: str, previous: Log | None = None) -> Log:
    log: Log = importlib.import_module(f"{__name__}.{reader}").read(stream, path, previous)
    return log


def read_log(path: str, previous: Log | None = None) -> Log:
    """Raises OSError or UnreadableLog. Given the file's `previous` Log, it reads on from there."""
    with storage.open_binary(path) as stream:
        if stream.seekable():
            return read_stream(stream, path, reader_for(path), previous)
        return read_pipe(stream, path)


def read_pipe(pipe: BinaryIO, path: str) -> Log:
    """Readers seek and a pipe cannot, so it is copied first; to disk, since it may be huge."""
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(pipe, copy)
        copy.seek(0)
        return read_stream(copy, path, reader_for(path))


def first_tags(path: str) -> list[str]:
    """The names at the head of an event file."""
    with storage.open_binary(path) as stream:
        head = io.BytesIO(stream.read(4096))
    return [series.name for series in read_stream(head, path, "events").series]
