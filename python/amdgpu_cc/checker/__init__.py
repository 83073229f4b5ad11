"""Checks any code object over all its paths: waits, hazards, and that descriptors cover what the code uses.

The rules here are written apart from the tables that the compiler inserts waits and nops by, and must stay so.
"""

from __future__ import annotations

import json
from functools import cache
from typing import NamedTuple

from .. import _core, tables
from ..code_object import read_kernels
from ..targets.processors import Target
from . import hazards, matrix, waits
from .notation import freeze


class Finding(NamedTuple):
    #: Of the instruction or the descriptor, in the code object.
    address: int
    rule: str
    message: str

    def __str__(self) -> str:
        return f"{self.message} [{self.rule}]"


def check(binary: bytes) -> list[Finding]:
    """What is wrong with the code object, in the order of addresses."""
    binary, by_target = bytes(binary), dict[Target, list[str]]()
    for name, kernel in read_kernels(binary).items():
        by_target.setdefault(kernel.target, []).append(name)
    return sorted(
        Finding(*finding)
        for target, names in by_target.items()
        for finding in _checker(target).check(tables.instructions(target), binary, names)
    )


@cache
def _checker(target: Target) -> _core.Checker:
    rules = [*waits.rules(target), *hazards.rules(target), *matrix.rules(target.processor)]
    description = freeze(rules, waits.instructions(target))
    description["partial_forwarding"] = hazards.has_wave64_hazards(target)
    return _core.Checker(json.dumps(description).encode())
