"""Writes files whole or not at all."""

from __future__ import annotations

import os


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """A reader sees the old contents or the new, and a failure leaves the old."""
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".amdgpu-cc-{os.urandom(8).hex()}")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        os.replace(temporary, target)
    except BaseException:
        if os.path.exists(temporary):
            os.unlink(temporary)
        raise
