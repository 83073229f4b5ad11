"""Turns a target's instructions into the plain data that the isa crate reads. What rows share is stored once."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache
from typing import Any, Generic, TypeVar

from ..processors import Target, limits
from . import encodings, immediates, spellings
from .encodings import dual, lanes
from .encodings.layout import FieldBits, Layout, Slot, Syntax
from .model import FIELD_BITS, Instruction, Operand
from .resolve import dual_formats, entries, instructions
from .shortcuts import SHORTCUTS

Data = dict[str, Any]
_Item = TypeVar("_Item", bound=Hashable)


class _Pool(Generic[_Item]):
    def __init__(self) -> None:
        self._indexes: dict[_Item, int] = {}

    def add(self, item: _Item) -> int:
        return self._indexes.setdefault(item, len(self._indexes))

    def data(self, convert: Callable[[_Item], Any]) -> list[Any]:
        return [convert(item) for item in self._indexes]


def _dwords(bits: int) -> tuple[int, ...]:
    return tuple(bits >> first & 0xFFFFFFFF for first in range(0, 128, 32))


def _syntax(syntax: Syntax) -> list[Any]:
    style = {syntax.style: syntax.items} if syntax.items else syntax.style
    return [syntax.name, syntax.field, style, syntax.absent, syntax.required]


def _operand(operand: Operand) -> Data:
    return {name: value for name, value in operand._asdict().items() if name != "signed"}


class _Layouts:
    def __init__(self) -> None:
        self._layouts: _Pool[tuple[Any, ...]] = _Pool()
        self._slots: _Pool[Slot] = _Pool()
        self._fields: _Pool[FieldBits] = _Pool()
        self._syntax: _Pool[Syntax] = _Pool()

    def add(self, layout: Layout) -> int:
        """As the members of ``Layout`` in the isa crate, in their order."""
        return self._layouts.add((
            layout.form, layout.suffix, layout.mnemonic, layout.words,
            _dwords(layout.fixed), _dwords(layout.identifying_bits()), layout.opcode_bit,
            tuple(map(self._slots.add, layout.slots)),
            tuple(map(self._fields.add, layout.fields.values())),
            tuple(map(self._syntax.add, layout.syntax)),
            sum(FIELD_BITS[name] for name in layout.fields),
            tuple(layout.order), layout.signs_in_place, layout.names_halves,
        ))  # fmt: skip

    def data(self) -> Data:
        return {
            "layouts": self._layouts.data(list),
            "slots": self._slots.data(list),
            "fields": self._fields.data(list),
            "syntax": self._syntax.data(_syntax),
        }


def _shape(known: Instruction, operands: _Pool[Operand]) -> tuple[Any, ...]:
    """As the members of ``Shape`` in the isa crate, in their order."""
    return (
        tuple(map(operands.add, known.operands)), known.defs, known.reads, known.writes, known.unit, known.flags,
        known.fields, known.neg_mask, known.abs_mask, known.offsets, known.access_bytes, known.passes,
        known.issue, known.latency,
    )  # fmt: skip


def _duals(target: Target, opcodes: dict[str, int], layouts: _Layouts) -> list[Data]:
    def half(rows: dict[str, tuple[Layout, int]]) -> list[Any]:
        listed = []
        for name, (layout, number) in sorted(rows.items()):
            mnemonic = dual.MNEMONICS.get(name, instructions(target)[name].mnemonic.replace(*dual.PREFIXES, 1))
            listed.append((opcodes[name], (layouts.add(replace(layout, mnemonic=mnemonic)), number)))
        return listed

    return [
        {**rules, "x": half(x), "y": half(y), "conflict_free": opcodes.get(rules["conflict_free"])}
        for x, y, rules in dual_formats(target)
    ]


def describe(target: Target) -> Data:
    """``Description`` in the isa crate."""
    processor, known = target.processor, instructions(target)
    opcodes = {name: opcode for opcode, name in enumerate(known)}
    layouts = _Layouts()
    shapes: _Pool[tuple[Any, ...]] = _Pool()
    operands: _Pool[Operand] = _Pool()
    placed = cache(lambda spec: [(layouts.add(each), each.opcode_base) for each in encodings.family(spec).layouts])
    rows = []
    for name, (spec, number) in entries(target).items():
        own = known[name]
        others = dict.fromkeys(
            alias for alias in spellings.aliases(name, processor) if alias not in (name, own.mnemonic)
        )
        names = " ".join([name, own.mnemonic, *others] if others or own.mnemonic != name else [name])
        codes = [(layout, base + number) for layout, base in placed(spec)]
        rows.append((names, shapes.add(_shape(own, operands)), opcodes.get(own.swapped or ""), codes))
    shortcuts = [
        {
            "from": opcodes[each.source],
            "to": opcodes[each.to],
            "form": each.form,
            "operands": each.operands,
            "constant": each.constant,
        }
        for each in sorted(SHORTCUTS, key=lambda each: each.source)
        if each.source in opcodes and each.to in opcodes
    ]
    return {
        "processor": processor.name,
        "limits": limits(processor, target.wave_size),
        "features": sorted(processor.features),
        "rows": rows,
        "shapes": shapes.data(list),
        "operands": operands.data(_operand),
        "shortcuts": shortcuts,
        "duals": _duals(target, opcodes, layouts),
        **layouts.data(),
        "notations": [make(processor) for make in immediates.NOTATIONS.values()],
        "named_registers": immediates.named_registers(processor),
        "dpp_controls": lanes.dpp_controls(processor),
        "hardware_registers": immediates.hardware_registers(processor),
    }


@cache
def plain_rows(target: Target) -> list[Data]:
    """Each row as the members of ``OpInfo`` in the isa crate, in opcode order."""
    known = instructions(target)
    opcodes = {name: opcode for opcode, name in enumerate(known)}
    return [
        {
            **each._asdict(),
            "operands": [_operand(operand) for operand in each.operands],
            "swapped": opcodes.get(each.swapped or ""),
            "offsets": each.offsets._asdict(),
        }
        for each in known.values()
    ]
