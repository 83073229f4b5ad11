"""Files that get their name only once they are whole, so that even a killed batch leaves no partial one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from . import BatchError


@contextmanager
def whole_file(path: str) -> Iterator[BinaryIO]:
    """Opens a file for writing, and makes its folder if need be. A failure to write is a `BatchError`."""
    folder = os.path.dirname(path) or "."
    staged = os.path.join(folder, f".amdgpu-cc-{os.urandom(8).hex()}")
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
        nameless = _open_nameless(folder)
        with open(staged, "xb") if nameless is None else open(nameless, "wb") as file:
            yield file
            if nameless is not None:
                file.flush()
                if _link(nameless, path) or not _link(nameless, staged):
                    return
        os.replace(staged, path)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(staged)
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            raise BatchError(f"cannot write {path}: {error.strerror}") from error
        raise


def _open_nameless(folder: str) -> int | None:
    """Only Linux has such files, and not on every file system."""
    with suppress(AttributeError, OSError):
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _link(descriptor: int, path: str) -> bool:
    """Gives a nameless file a name, unless that is taken."""
    with suppress(FileExistsError):
        # Any folder's descriptor makes Python use the call that can follow the link.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor, follow_symlinks=True)
        return True
    return False


def write_if_changed(path: str, data: bytes) -> None:
    """Leaving an equal file alone is quicker, and keeps its time for build tools."""
    with suppress(OSError), open(path, "rb", buffering=0) as old:
        if old.read(len(data) + 1) == data:
            return
    with whole_file(path) as file:
        file.write(data)
