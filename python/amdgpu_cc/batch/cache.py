"""Results of earlier compiles, one file each.

Entries appear whole and carry a checksum, so any number of batches can share a cache with no lock.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from .storage import whole_file

DEFAULT_LIMIT = 2 << 30
_KEY_DIGITS = 40
_SHARD_DIGITS = 2


class Entry(NamedTuple):
    """One input, compiled."""

    binary: bytes
    #: One for each kernel, less the names of the files.
    rows: list[dict[str, Any]]


def make_key(*parts: bytes) -> str:
    digest = sha256()
    for part in parts:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return digest.hexdigest()[:_KEY_DIGITS]


class Cache(NamedTuple):
    folder: str
    #: In bytes.
    limit: int = DEFAULT_LIMIT

    def _path(self, key: str) -> str:
        return os.path.join(self.folder, key[:_SHARD_DIGITS], key)

    def get(self, key: str) -> Entry | None:
        """A damaged entry is a miss, and the next `put` replaces it."""
        path = self._path(key)
        try:
            with open(path, "rb", buffering=0) as file:
                seal, _, body = file.read().partition(b"\n")
        except OSError:
            return None
        if seal != make_key(key.encode(), body).encode():
            return None
        with suppress(OSError):
            os.utime(path)
        rows, _, binary = body.partition(b"\n")
        return Entry(binary, json.loads(rows))

    def put(self, key: str, entry: Entry) -> int:
        """Gives the number of bytes written."""
        body = json.dumps(entry.rows).encode() + b"\n" + entry.binary
        with whole_file(self._path(key)) as file:
            return file.write(make_key(key.encode(), body).encode() + b"\n" + body)

    def trim(self) -> None:
        """Removes the entries that were used longest ago, until the rest fit. It touches no other file."""
        entries = []
        for shard in range(16**_SHARD_DIGITS):
            prefix = f"{shard:0{_SHARD_DIGITS}x}"
            with suppress(OSError), os.scandir(os.path.join(self.folder, prefix)) as files:
                for file in files:
                    if len(file.name) == _KEY_DIGITS and file.name.startswith(prefix):
                        with suppress(OSError):
                            status = file.stat()
                            entries.append((status.st_mtime_ns, status.st_size, file.name))
        excess = sum(size for _, size, _ in entries) - self.limit
        for _, size, key in sorted(entries) if excess > 0 else ():
            with suppress(OSError):
                os.unlink(self._path(key))
            excess -= size
            if excess <= 0:
                break
