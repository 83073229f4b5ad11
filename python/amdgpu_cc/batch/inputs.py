"""Finds the files that folders, globs and lists name, one at a time and in a fixed order."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce

from ..records import NamedTuple
from ..targets.processors import PROCESSORS
from . import BatchError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO

_SUFFIXES = (".ll", ".bc")


class Input(NamedTuple):
    path: str
    #: Its place below the folder that holds all inputs, with forward slashes.
    name: str

    @property
    def stem(self) -> str:
        """The name less its suffix, unless another input could then have the same."""
        stem, suffix = os.path.splitext(self.name)
        is_clear = suffix == ".ll" or (suffix == ".bc" and not os.path.exists(self.path.removesuffix(".bc") + ".ll"))
        return stem if is_clear else self.name

    @property
    def folder_processor(self) -> str | None:
        """The nearest folder above it that has a processor's name."""
        return _processor_above(os.path.dirname(self.path))


@lru_cache(maxsize=64)
def _processor_above(folder: str) -> str | None:
    return next((part for part in reversed(os.path.abspath(folder).split(os.sep)) if part in PROCESSORS), None)


def walk(folder: str, suffixes: tuple[str, ...] = ("",)) -> Iterator[str]:
    """The files below a folder, in sorted order."""

    def refuse(error: OSError) -> None:
        raise BatchError(f"cannot read {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders.sort()
        prefix = os.path.join(parent, "")
        yield from (prefix + name for name in sorted(files) if name.endswith(suffixes))


def _is_pattern(argument: str) -> bool:
    return glob.has_magic(argument) and not os.path.exists(argument)


class Inputs:
    """An argument is a file, a folder, a glob, or ``@`` and a file or ``-`` that lists such, one a line."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        #: Lists that came through a pipe, which can be read only once.
        self._spooled: dict[str, IO[str]] = {}
        self._count = sum(1 for _ in self._paths())
        if not self._count:
            raise BatchError(f"no {' or '.join(_SUFFIXES)} files in {', '.join(arguments)}")
        self._root = reduce(lambda root, base: os.path.commonpath([root, base]), map(self._base, self._listed()))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Input]:
        start = len(os.path.join(self._root, ""))
        return (Input(path, os.path.abspath(path)[start:].replace(os.sep, "/")) for path in self._paths())

    def _listed(self) -> Iterator[str]:
        for argument in self._arguments:
            if not argument.startswith("@") or os.path.exists(argument):
                yield argument
                continue
            try:
                yield from filter(None, map(str.strip, self._lines(argument[1:])))
            except OSError as error:
                raise BatchError(f"cannot read the list {argument[1:]}: {error.strerror}") from error

    def _lines(self, path: str) -> Iterator[str]:
        if path not in self._spooled:
            with open(0 if path == "-" else path, encoding="utf-8-sig", errors="surrogateescape") as lines:
                if path != "-" and os.path.isfile(path):
                    yield from lines
                    return
                from tempfile import TemporaryFile

                spool = TemporaryFile("w+", encoding="utf-8", errors="surrogateescape")  # noqa: SIM115 (kept open)
                spool.writelines(lines)
                self._spooled[path] = spool
        self._spooled[path].seek(0)
        yield from iter(self._spooled[path].readline, "")

    @staticmethod
    def _base(argument: str) -> str:
        """The folder that all of an argument's files are below."""
        base = argument if os.path.isdir(argument) else os.path.dirname(os.path.normpath(argument))
        while _is_pattern(base):
            base = os.path.dirname(base)
        return os.path.abspath(base)

    def _paths(self) -> Iterator[str]:
        for argument in self._listed():
            if not _is_pattern(argument):
                matches = [argument]
            else:
                found = sorted(glob.glob(argument, recursive=True))
                # With **, the files below a folder are matches themselves.
                walks = "**" not in argument
                matches = [path for path in found if (walks if os.path.isdir(path) else path.endswith(_SUFFIXES))]
            for path in matches:
                if os.path.isdir(path):
                    yield from walk(path, _SUFFIXES)
                else:
                    yield path
