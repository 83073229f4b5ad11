"""An ordered list of passes, and the ways to change one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..errors import CompileError
from .base import Pass


class Pipeline:
    """Passes in order. It never changes: each method gives a new one.

    A pass may stand several times. A name means its first place, and ``name#2`` its second.
    """

    def __init__(self, passes: Iterable[Pass]) -> None:
        self._passes = tuple(passes)
        self._hash = hash(self._passes)
        for each in self._passes:
            if not isinstance(each, Pass):
                raise CompileError(f"a pipeline holds passes, not {each!r}")

    def __iter__(self) -> Iterator[Pass]:
        return iter(self._passes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self._passes == other._passes

    def __hash__(self) -> int:
        return self._hash

    def __len__(self) -> int:
        return len(self._passes)

    def __repr__(self) -> str:
        return f"<Pipeline {','.join(each.name for each in self)}>"

    def __getitem__(self, name: str) -> Pass:
        return self._passes[self.index(name)]

    def index(self, name: str) -> int:
        bare, _, ordinal = name.partition("#")
        places = [index for index, each in enumerate(self) if each.name == bare]
        if not places:
            known = ", ".join(dict.fromkeys(each.name for each in self))
            raise CompileError(f"unknown pass '{bare}'; the passes are {known}")
        ordinal = ordinal or "1"
        if not ordinal.isdecimal() or not 1 <= int(ordinal) <= len(places):
            raise CompileError(f"there is no '{name}': the pipeline has {len(places)} of '{bare}'")
        return places[int(ordinal) - 1]

    def insert_before(self, name: str, *passes: Pass) -> Pipeline:
        index = self.index(name)
        return self._splice(index, index, passes)

    def insert_after(self, name: str, *passes: Pass) -> Pipeline:
        index = self.index(name) + 1
        return self._splice(index, index, passes)

    def replace(self, name: str, *passes: Pass) -> Pipeline:
        index = self.index(name)
        return self._splice(index, index + 1, passes)

    def until(self, name: str) -> Pipeline:
        """The passes up to and including this one."""
        return Pipeline(self._passes[: self.index(name) + 1])

    def without(self, *names: str) -> Pipeline:
        """Drops these passes, wherever they stand unless a name has a ``#``."""
        dropped = set()
        for name in names:
            if self[name].required:
                raise CompileError(f"the pass '{name}' is required and cannot be disabled")
            dropped.add(self.index(name))
        return Pipeline(each for index, each in enumerate(self) if index not in dropped and each.name not in names)

    def _splice(self, start: int, end: int, passes: Iterable[Pass]) -> Pipeline:
        return Pipeline((*self._passes[:start], *passes, *self._passes[end:]))
