"""Views of machine IR, for passes in Python that run between selection and allocation. See docs/pass-api.md."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from . import _core
from .errors import EditError
from .passes.base import PassContext
from .passes.triggered import machine_pass

__all__ = [
    "Interval", "MachineBlock", "MachineFunction", "MachineInstruction", "Operand", "Physical", "Register", "Slot",
    "machine_pass",
]  # fmt: skip


class Slot(NamedTuple):
    """The place just before an instruction, or at the end of a block. Slots are ordered as the code is laid out."""

    block: int
    position: int


class Interval(NamedTuple):
    """A dword is live at the slots of one block from ``start`` to ``end``, both included."""

    start: Slot
    end: Slot


class Physical(NamedTuple):
    """A fixed register, such as EXEC."""

    bank: str
    number: int
    dwords: int


class Register(NamedTuple):
    """Consecutive dwords of a virtual register."""

    function: MachineFunction
    number: int
    first: int
    dwords: int

    @property
    def bank(self) -> str:
        """``sgpr``, ``vgpr`` or ``agpr``."""
        return self.function.code.register(self.number)[0]

    @property
    def whole(self) -> Register:
        return self._replace(first=0, dwords=self.function.code.register(self.number)[1])

    def part(self, first: int, dwords: int = 1) -> Register:
        return self._replace(first=self.first + first, dwords=dwords)

    def overlaps(self, other: Operand) -> bool:
        return (
            isinstance(other, Register)
            and other.number == self.number
            and -other.dwords < other.first - self.first < self.dwords
        )

    def _mentions(self) -> Iterator[MachineInstruction]:
        return (MachineInstruction(self.function, number) for number in self.function.code.mentions(self.number))

    @property
    def definitions(self) -> list[MachineInstruction]:
        """Most registers have one. One that stands for a phi has a copy on each edge."""
        return [each for each in self._mentions() if any(map(self.overlaps, each.defs))]

    @property
    def users(self) -> list[MachineInstruction]:
        return [each for each in self._mentions() if any(map(self.overlaps, each.uses))]

    @property
    def live_intervals(self) -> list[list[Interval]]:
        """For each dword, in order. Scalar registers live along wave edges, and vector ones along lane edges."""
        return [self.part(dword)._intervals() for dword in range(self.dwords)]

    def is_live_at(self, slot: Slot) -> bool:
        return any(start <= slot <= end for dword in self.live_intervals for start, end in dword)

    def _intervals(self) -> list[Interval]:
        written: dict[int, list[int]] = {}
        for definition in self.definitions:
            block, position = definition.slot
            written.setdefault(block, []).append(position + 1)
        blocks, is_scalar = self.function.blocks, self.bank == "sgpr"
        ends: dict[Slot, Slot] = {}
        pending = [user.slot for user in self.users]
        while pending:
            end = pending.pop()
            first = max((position for position in written.get(end.block, ()) if position <= end.position), default=0)
            start = Slot(end.block, first)
            if first == 0 and start not in ends:
                here = blocks[end.block]
                pending += (each.end for each in (here.wave_predecessors if is_scalar else here.lane_predecessors))
            ends[start] = max(end, ends.get(start, end))
        return [Interval(*pair) for pair in sorted(ends.items())]

    def __repr__(self) -> str:
        return f"%{self.number}[{self.first}:{self.first + self.dwords - 1}]"


#: A number is a constant's bits. None is ``off``, and in a copy or a concatenation an undefined dword.
Operand: TypeAlias = Register | Physical | int | None


class MachineInstruction(NamedTuple):
    function: MachineFunction
    number: int

    @property
    def opcode(self) -> str:
        """A row of the instruction tables, or a pseudo-instruction such as ``copy``, ``concat`` or ``undef``."""
        return self.function.code.instruction(self.number)[0]

    @property
    def defs(self) -> list[Operand]:
        _, count, operands, _ = self.function.code.instruction(self.number)
        return [self.function._operand(*operand) for operand in operands[:count]]

    @property
    def uses(self) -> list[Operand]:
        _, count, operands, _ = self.function.code.instruction(self.number)
        return [self.function._operand(*operand) for operand in operands[count:]]

    @property
    def modifiers(self) -> dict[str, int]:
        """Those that are not at their default."""
        return self.function.code.instruction(self.number)[3]

    @property
    def slot(self) -> Slot:
        return Slot(*self.function.code.place(self.number))

    @property
    def block(self) -> MachineBlock:
        return self.function.blocks[self.slot.block]

    def change(
        self,
        opcode: str | None = None,
        *,
        defs: Sequence[Operand] | None = None,
        uses: Sequence[Operand] | None = None,
        **modifiers: int,
    ) -> None:
        """Whatever is not given stays."""
        defs, uses = self.defs if defs is None else defs, self.uses if uses is None else uses
        plain = self.function._plain(opcode or self.opcode, defs, uses, self.modifiers | modifiers)
        self.function.code.change(self.number, plain)

    def insert(
        self, opcode: str, defs: Sequence[Operand], uses: Sequence[Operand], *, after: bool = False, **modifiers: int
    ) -> MachineInstruction:
        """Puts a new instruction before this one, or after it."""
        plain = self.function._plain(opcode, defs, uses, modifiers)
        return MachineInstruction(self.function, self.function.code.insert(self.number, after, plain))

    def erase(self) -> None:
        self.function.code.erase(self.number)


class MachineBlock:
    def __init__(self, function: MachineFunction, index: int) -> None:
        self.function, self.index, self.loop_depth = function, index, 0
        self.lane_successors: list[MachineBlock] = []
        self.lane_predecessors: list[MachineBlock] = []
        self.wave_successors: list[MachineBlock] = []
        self.wave_predecessors: list[MachineBlock] = []

    @property
    def instructions(self) -> list[MachineInstruction]:
        return [MachineInstruction(self.function, number) for number in self.function.code.instructions(self.index)]

    @property
    def end(self) -> Slot:
        return Slot(self.index, len(self.function.code.instructions(self.index)))


class MachineFunction:
    def __init__(self, code: _core.MachineCode, context: PassContext) -> None:
        self.code, self.target, self._options = code, context.target, context.options

    @property
    def name(self) -> str:
        return self.code.name()

    @cached_property
    def blocks(self) -> list[MachineBlock]:
        """In the order of their layout."""
        described = self.code.blocks()
        blocks = [MachineBlock(self, index) for index in range(len(described))]
        for block, (lanes, waves, depth) in zip(blocks, described, strict=True):
            block.loop_depth = depth
            for index in lanes:
                block.lane_successors.append(blocks[index])
                blocks[index].lane_predecessors.append(block)
            for index in waves:
                block.wave_successors.append(blocks[index])
                blocks[index].wave_predecessors.append(block)
        return blocks

    def option(self, name: str) -> Any:
        return self._options[name]

    def add_register(self, bank: str, dwords: int = 1) -> Register:
        return Register(self, self.code.add_register(bank, dwords), 0, dwords)

    def remark(self, about: MachineInstruction, message: str) -> None:
        self.code.report(about.number, False, message)

    def warn(self, about: MachineInstruction, message: str) -> None:
        self.code.report(about.number, True, message)

    def __str__(self) -> str:
        return self.code.text()

    def _operand(self, kind: str, number: int, first: int, dwords: int) -> Operand:
        if kind == "virtual":
            return Register(self, number, first, dwords)
        return None if kind == "off" else number if kind == "constant" else Physical(kind, number, dwords)

    def _plain_operand(self, operand: Operand) -> tuple[str, int, int, int]:
        if isinstance(operand, Register):
            if operand.function is not self:
                raise EditError("the register belongs to another function, or to another pass")
            return "virtual", operand.number, operand.first, operand.dwords
        if isinstance(operand, Physical):
            return operand.bank, operand.number, 0, operand.dwords
        return ("off", 0, 0, 1) if operand is None else ("constant", operand % (1 << 64), 0, 1)

    def _plain(
        self, opcode: str, defs: Sequence[Operand], uses: Sequence[Operand], modifiers: Mapping[str, int]
    ) -> tuple[str, int, list[tuple[str, int, int, int]], dict[str, int]]:
        return opcode, len(defs), [self._plain_operand(operand) for operand in (*defs, *uses)], dict(modifiers)
