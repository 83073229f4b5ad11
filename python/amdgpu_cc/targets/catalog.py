"""Sets of one target's instructions, and templates of them, for the descriptions of finalisation."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from .instructions import Flags, Instruction, instructions
from .processors import Target

Opcodes = frozenset[int]
#: Plain data, as the Rust side reads it.
Data = dict[str, Any]

OFF = "off"


class Argument(NamedTuple):
    """An operand that is filled in when the template is used."""

    position: int


class Sgpr(NamedTuple):
    first: int
    dwords: int = 1


class Vgpr(NamedTuple):
    first: int
    dwords: int = 1


Operand = int | str | Argument | Sgpr | Vgpr


def _operand(operand: Operand) -> Any:
    if isinstance(operand, Argument):
        return {"argument": operand.position}
    if isinstance(operand, Sgpr | Vgpr):
        return {type(operand).__name__.lower(): list(operand)}
    return operand if operand == OFF else {"const": operand}


class Catalog:
    """The rows of a target, in opcode order."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.processor = target.processor
        self.rows = list(instructions(target).values())
        self._opcodes = {row.name: opcode for opcode, row in enumerate(self.rows)}
        self.valu = self.unit("valu", "trans", "double", "matrix")
        self.vmem = self.unit("buffer", "flat", "global", "scratch")
        self.trans = self.unit("trans") | self.named("v_(rcp|rsq|sqrt)_f64|v_s_.*")
        self.lds = self.unit("lds")

    def where(self, test: Callable[[Instruction], object]) -> Opcodes:
        return frozenset(opcode for opcode, row in enumerate(self.rows) if test(row))

    def unit(self, *units: str) -> Opcodes:
        return self.where(lambda row: row.unit in units)

    def flagged(self, flags: Flags) -> Opcodes:
        """Those with any of the flags."""
        return self.where(lambda row: int(row.flags) & int(flags))

    def named(self, pattern: str) -> Opcodes:
        """Those whose whole name matches."""
        matches = re.compile(pattern).fullmatch
        return self.where(lambda row: matches(row.name))

    def has(self, name: str) -> bool:
        return name in self._opcodes

    def template(self, name: str, *operands: Operand, cache: int = 0) -> Data:
        """Operands that are left out at the end are off."""
        opcode = self._opcodes[name]
        absent = [OFF] * (len(self.rows[opcode].operands) - len(operands))
        return {"opcode": opcode, "operands": [_operand(operand) for operand in (*operands, *absent)], "cache": cache}

    def optional(self, name: str, *operands: Operand) -> Data | None:
        return self.template(name, *operands) if self.has(name) else None

    def step(self, name: str, *operands: Operand, cache: int = 0) -> Data:
        return {"inst": self.template(name, *operands, cache=cache)}


class Classes:
    """Properties of instructions. Those that agree in all of them share a class, which keeps Rust's tables small."""

    def __init__(self, catalog: Catalog) -> None:
        self._properties: list[Data] = [{} for _ in catalog.rows]

    def set(self, opcodes: Opcodes, **properties: Any) -> None:
        for opcode in opcodes:
            self._properties[opcode].update(properties)

    def number(self, distinct: Collection[Opcodes]) -> tuple[list[int], list[Data]]:
        """Each opcode's class, and the classes. No class lies partly in one of the ``distinct`` sets."""
        numbers: dict[object, int] = {}
        class_of: list[int] = []
        # The first class is for what is no instruction.
        classes: list[Data] = [{}]
        for opcode, properties in enumerate(self._properties):
            key = repr(sorted(properties.items())), tuple(opcode in opcodes for opcodes in distinct)
            if key not in numbers:
                numbers[key] = len(classes)
                classes.append(properties)
            class_of.append(numbers[key])
        return class_of, classes
