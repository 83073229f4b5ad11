"""Layouts: where an encoding keeps each operand and modifier, and how assembly spells them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...processors import Processor
from ..model import FIELDS, Flags, Implicit, Kinds, OffsetRange, Operand

#: Stands in ``Layout.order`` for the offset, where that is written like an operand.
OFFSET_OPERAND = 255


def ones(first: int, width: int) -> int:
    return ((1 << width) - 1) << first


def null_code(processor: Processor) -> int:
    """Where there is no null register, that of the constant zero."""
    return int(processor.pick(gfx9=128, gfx10=125, gfx11=124))


class Slot(NamedTuple):
    """The place of an operand. ``Slot`` in the isa crate explains the members."""

    coding: str
    first: int = 0
    width: int = 0
    kinds: Kinds = Kinds(0)
    shift: int = 0
    flag: int | None = None
    accumulator: int | None = None
    off: int = 0
    spells_off: bool = False
    half: int | None = None
    packs_half: bool = False
    signed: bool = False
    notation: int | None = None


TIED = Slot("tied")
VCC = Slot("vcc")
ABSENT = Slot("absent")
#: Takes no bits, but is written ``off``.
OFF = Slot("absent", spells_off=True)
LITERAL = Slot("literal", kinds=Kinds.LITERAL)


def source(processor: Processor, operand: Operand, first: int, width: int = 9, **more: Any) -> Slot:
    slot = Slot("source", first, width, operand.kinds, off=null_code(processor), signed=operand.signed)
    return slot._replace(**more)


def vector(operand: Operand, first: int, **more: Any) -> Slot:
    return Slot("vector", first, 8, operand.kinds & (Kinds.VGPR | Kinds.AGPR))._replace(**more)


class FieldBits(NamedTuple):
    field: str
    #: (First bit of the value, first bit in the instruction, width.)
    runs: tuple[tuple[int, int, int], ...]
    signed: bool = False
    ignored: int = 0


class Syntax(NamedTuple):
    name: str
    field: str
    style: str
    items: tuple[Any, ...] = ()
    absent: int = 0
    required: bool = False


@dataclass
class Layout:
    """Bits that nothing claims must be zero."""

    words: int
    fixed: int
    opcode_bit: int
    form: str = "full"
    suffix: str = ""
    #: Added to the row's opcode.
    opcode_base: int = 0
    mnemonic: str | None = None
    slots: list[Slot] = field(default_factory=list)
    order: list[int] = field(default_factory=list)
    fields: dict[str, FieldBits] = field(default_factory=dict)
    syntax: list[Syntax] = field(default_factory=list)
    #: Bits that the decoder does not look at.
    ignored: int = 0
    signs_in_place: int = 0
    names_halves: str = "never"

    def copy(self) -> Layout:
        return replace(self, slots=[*self.slots], order=[*self.order], fields={**self.fields}, syntax=[*self.syntax])

    def place(self, slots: Iterable[Slot], order: Iterable[int] | None = None) -> Layout:
        """Unless an order is given, assembly shows all operands but the tied and absent ones."""
        self.slots = list(slots)
        shown = (index for index, slot in enumerate(self.slots) if slot not in (TIED, ABSENT))
        self.order = list(shown if order is None else order)
        return self

    def hold(self, name: str, first: int, width: int = 1, *, start: int = 0, **more: Any) -> None:
        """Keeps bits of a modifier, from bit ``start`` of its value."""
        known = self.fields.get(name, FieldBits(name, ()))
        self.fields[name] = known._replace(runs=(*known.runs, (start, first, width)), **more)
        self.fixed |= (FIELDS[name] >> start & ones(0, width)) << first

    def hold_each(self, name: str, first: int, positions: Iterable[int]) -> None:
        """Keeps those bits of a mask, each that far above ``first``."""
        for position in positions:
            self.hold(name, first + position, start=position)

    def flag(self, name: str, bit: int, text: str = "", *, start: int = 0) -> None:
        self.hold(name, bit, start=start)
        self.choice(name, [(text or name, 1 << start, 1 << start)])

    def number(self, name: str, first: int, width: int, text: str = "", *, signed: bool = False) -> None:
        self.hold(name, first, width, signed=signed)
        self.syntax.append(Syntax(text or name, name, "decimal"))

    def choice(
        self, name: str, choices: Iterable[tuple[str, int, int]], absent: int = 0, required: bool = False
    ) -> None:
        self.syntax.append(Syntax("", name, "choice", tuple(choices), absent, required))

    def enumerate(self, name: str, text: str, values: Sequence[str], *, start: int = 0) -> None:
        """Such as ``scope:SCOPE_SE``. The first value is not printed."""
        mask = ones(start, (len(values) - 1).bit_length())
        named = ((f"{text}:{value}", index << start, mask) for index, value in enumerate(values) if value)
        self.choice(name, [("", 0, mask), *named])

    def keyword(self, text: str) -> None:
        """A word that tells this row from another with the same mnemonic."""
        self.choice("cache", [(text, 0, 0)], required=True)

    def bit_list(self, name: str, bits: Iterable[int], text: str = "", absent: int = 0) -> None:
        self.syntax.append(Syntax(text or name, name, "list", tuple(bits), absent))

    def mask_of(self, name: str) -> int:
        """The bits of the modifier's value that it holds."""
        return sum(ones(start, width) for start, _, width in self.fields[name].runs) if name in self.fields else 0

    def identifying_bits(self) -> int:
        claimed = self.ignored
        for slot in self.slots:
            claimed |= ones(slot.first, slot.width) | sum(1 << bit for bit in (slot.flag, slot.accumulator) if bit)
        for held in self.fields.values():
            claimed |= sum(ones(first, width) for _, first, width in held.runs)
        return ones(0, 32 * self.words) & ~claimed


class Family(NamedTuple):
    """All that the rows with one signature and the same traits share on a target."""

    defs: Sequence[Operand]
    uses: Sequence[Operand]
    unit: str
    #: Of each form, the most general one last.
    layouts: Sequence[Layout]
    reads: Implicit = Implicit(0)
    writes: Implicit = Implicit(0)
    flags: Flags = Flags(0)
    offsets: OffsetRange = OffsetRange()
    passes: int = 0
