"""Reads files with few system calls, and writes them whole or not at all."""

from __future__ import annotations

import os
import sys

_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_FIRST_READ = 1 << 16


def read_bytes(path: str | os.PathLike[str], most: int = sys.maxsize) -> bytes:
    """A small file takes half as long as through ``open``, whose ``read(most)`` would also allocate ``most`` bytes."""
    descriptor, parts, size = os.open(path, _READ), [], _FIRST_READ
    try:
        while part := os.read(descriptor, min(size, most)):
            parts.append(part)
            most -= len(part)
            size *= 4 if len(part) == size else 1
    finally:
        os.close(descriptor)
    return b"".join(parts)


def temporary_beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".amdgpu-cc-{os.urandom(8).hex()}")


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """A reader sees the old contents or the new, and a failure leaves the old."""
    target = os.path.realpath(path)
    temporary = temporary_beside(target)
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        os.replace(temporary, target)
    except BaseException:
        if os.path.exists(temporary):
            os.unlink(temporary)
        raise
