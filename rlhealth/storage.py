"""Opening and listing, the same for local paths and for URLs."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, cast

from rlhealth.errors import RlhealthError


class Entry(NamedTuple):
    path: str
    name: str
    is_folder: bool


def is_url(path: str) -> bool:
    return "://" in path


def is_private(path: str) -> bool:
    """Whether `path` means something else, or nothing, to another process."""
    return path.startswith(("/dev/fd/", "/dev/stdin", "/proc/self/", "memory://"))


def _remote(url: str) -> tuple[Any, str]:
    try:
        import fsspec
    except ImportError:
        raise RlhealthError(f"reading {url} needs the extra `remote`: pip install fsspec") from None
    try:
        return cast("tuple[Any, str]", fsspec.core.url_to_fs(url))
    except (ImportError, ValueError) as error:  # fsspec names the driver that is missing
        raise RlhealthError(f"cannot read {url}: {error}") from None


def is_folder(path: str) -> bool:
    """Raises OSError where there is nothing at `path`."""
    if not is_url(path):
        return stat.S_ISDIR(os.stat(path).st_mode)
    filesystem, inner = _remote(path)
    return bool(filesystem.info(inner)["type"] == "directory")


def entries(folder: str) -> Iterator[Entry]:
    """Folders and regular files only: opening a named pipe would wait for ever."""
    if is_url(folder):
        filesystem, inner = _remote(folder)
        filesystem.invalidate_cache(inner)
        for item in filesystem.ls(inner, detail=True):
            if item["name"].strip("/") != inner.strip("/"):
                name = item["name"].rstrip("/").rpartition("/")[2]
                yield Entry(f"{folder.rstrip('/')}/{name}", name, item["type"] == "directory")
        return
    for name in os.listdir(folder):
        path = name if folder == "." else os.path.join(folder, name)
        if os.path.isdir(path):
            yield Entry(path, name, True)
        elif os.path.isfile(path) or not os.path.exists(path):  # a broken link is worth an error
            yield Entry(path, name, False)


def identity(path: str) -> str:
    """Equal for two paths that lead to the same place."""
    return path.rstrip("/") if is_url(path) else os.path.realpath(path)


def open_binary(path: str) -> BinaryIO:
    if not is_url(path):
        return open(path, "rb")
    filesystem, inner = _remote(path)
    return cast(BinaryIO, filesystem.open(inner, "rb"))


def describe(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    return (error.strerror or str(error) or type(error).__name__).lower()
