"""Files that get their name only once they are whole, so that even a killed batch leaves no partial one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from ..files import read_bytes, temporary_beside
from . import BatchError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO


@contextmanager
def whole_file(path: str) -> Iterator[BinaryIO]:
    """Opens a file for writing, and makes its folder if need be. A failure to write is a `BatchError`."""
    staged = None
    try:
        try:
            file, staged = _create(path)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            file, staged = _create(path)
        with file:
            yield file
            if staged is None:
                file.flush()
                with suppress(FileExistsError):
                    return _link(file.fileno(), path)
                _link(file.fileno(), staged := temporary_beside(path))
        os.replace(staged, path)
    except BaseException as error:
        if staged is not None:
            with suppress(OSError):
                os.unlink(staged)
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            raise BatchError(f"cannot write {path}: {error.strerror}") from error
        raise


def _create(path: str) -> tuple[BinaryIO, str | None]:
    """A file with no name where Linux and the file system have those, or else one with a hidden name."""
    if _can_link():
        with suppress(OSError):
            nameless = os.open(os.path.dirname(path) or ".", os.O_TMPFILE | os.O_WRONLY, 0o666)
            return open(nameless, "wb", buffering=1 << 14), None
    staged = temporary_beside(path)
    return open(staged, "xb"), staged


@cache
def _can_link() -> bool:
    return hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd")


def _link(descriptor: int, path: str) -> None:
    # Any folder's descriptor makes Python use the call that can follow the link.
    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor, follow_symlinks=True)


def write_if_changed(path: str, data: bytes) -> None:
    """Leaving an equal file alone is quicker, and keeps its time for build tools."""
    with suppress(OSError):
        if read_bytes(path, len(data) + 1) == data:
            return
    with whole_file(path) as file:
        file.write(data)
