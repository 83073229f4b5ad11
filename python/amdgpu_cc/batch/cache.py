"""Results of earlier compiles, one file each.

Entries appear whole and carry a checksum, so any number of batches can share a cache with no lock. A ledger of the
sizes written spares a batch from listing a large cache to learn that it fits.
"""

from __future__ import annotations

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from .. import digests
from ..files import read_bytes
from ..records import NamedTuple
from . import BatchError
from .storage import whole_file

DEFAULT_LIMIT = 2 << 30
#: A full cache is cut to this share of its limit, so that the next batches need not list it again.
_KEPT_SHARE = 0.9
#: Few folders, since making one costs as much as compiling a small kernel.
_SHARD_DIGITS = 1
_LEDGER = "amdgpu-cc-sizes"
_CHECKSUM, _LENGTHS, _SIZE = struct.Struct("<I"), struct.Struct("<II"), struct.Struct("<Q")


class Entry(NamedTuple):
    """One input, compiled. Nothing in it depends on the name of the file."""

    binary: bytes
    #: As `results.encode_figures` gives them.
    figures: bytes
    #: One a line.
    warnings: bytes


def _checksum(key: str, body: bytes) -> bytes:
    return _CHECKSUM.pack(zlib.crc32(body, zlib.crc32(key.encode())))


class Cache(NamedTuple):
    folder: str
    #: In bytes.
    limit: int = DEFAULT_LIMIT

    def _path(self, key: str) -> str:
        return f"{self.folder}{os.sep}{key[:_SHARD_DIGITS]}{os.sep}{key}"

    def get(self, key: str) -> Entry | None:
        """A damaged entry is a miss, and the next `put` replaces it."""
        path = self._path(key)
        try:
            stored = read_bytes(path)
        except OSError:
            return None
        body = stored[_CHECKSUM.size :]
        if len(body) < _LENGTHS.size or not stored.startswith(_checksum(key, body)):
            return None
        with suppress(OSError):
            os.utime(path)
        binary, figures = _LENGTHS.unpack_from(body)
        middle = _LENGTHS.size + binary
        return Entry(body[_LENGTHS.size : middle], body[middle : middle + figures], body[middle + figures :])

    def put(self, key: str, entry: Entry) -> int:
        """Gives the number of bytes written."""
        body = b"".join((_LENGTHS.pack(len(entry.binary), len(entry.figures)), *entry))
        try:
            with whole_file(self._path(key)) as file:
                size = file.write(_checksum(key, body) + body)
        except BatchError as error:
            raise BatchError(f"{error}; move the cache with --cache-dir, or pass --no-cache") from error
        # Only `trim` starts a ledger, since only it knows what is there already.
        with suppress(OSError):
            ledger = os.open(f"{self.folder}{os.sep}{_LEDGER}", os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
            try:
                os.write(ledger, _SIZE.pack(size))
            finally:
                os.close(ledger)
        return size

    def trim(self) -> None:
        """If the entries do not fit, removes those that were used longest ago. It touches no file of anyone else's."""
        ledger = os.path.join(self.folder, _LEDGER)
        with suppress(OSError, struct.error):
            sizes = read_bytes(ledger)
            if sizes and sum(size for (size,) in _SIZE.iter_unpack(sizes)) <= self.limit:
                return
        # What other batches add from here on is in the new ledger.
        with suppress(OSError), open(ledger, "wb"):
            pass
        entries = sorted(self._entries(), reverse=True)
        total = sum(size for _, size, _ in entries)
        wanted = self.limit * _KEPT_SHARE if total > self.limit else total
        while total > wanted:
            _, size, key = entries.pop()
            total -= size
            with suppress(OSError):
                os.unlink(self._path(key))
        with suppress(OSError), open(ledger, "ab") as file:
            file.write(_SIZE.pack(total))

    def _entries(self) -> Iterator[tuple[int, int, str]]:
        """The time of last use, the size and the key of each."""
        for shard in range(16**_SHARD_DIGITS):
            prefix = f"{shard:0{_SHARD_DIGITS}x}"
            with suppress(OSError), os.scandir(os.path.join(self.folder, prefix)) as files:
                for file in files:
                    if len(file.name) == digests.DIGITS and file.name.startswith(prefix):
                        with suppress(OSError):
                            status = file.stat()
                            yield status.st_mtime_ns, status.st_size, file.name
