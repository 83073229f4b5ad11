"""SOP1, SOP2, SOPC, SOPK, SOPP and SMEM."""

from __future__ import annotations

from ..immediates import NOTATIONS
from ..model import Implicit, Kinds, OffsetRange, Operand
from ..notation import Spec
from . import policy
from .layout import ABSENT, LITERAL, OFFSET_OPERAND, TIED, Family, Layout, Slot, Syntax, null_code, ones, source

#: The fixed bits, the first bit of the opcode, and (first bit, width) of each source.
_FORMATS: dict[str, tuple[int, int, list[tuple[int, int]]]] = {
    "sop1": (0xBE800000, 8, [(0, 8)]),
    "sop2": (0x80000000, 23, [(0, 8), (8, 8)]),
    "sopc": (0xBF000000, 16, [(0, 8), (8, 8)]),
    "sopk": (0xB0000000, 23, [(16, 7)]),
    "sopp": (0xBF800000, 16, []),
}


def alu(spec: Spec) -> Family:
    processor = spec.processor
    defs, uses = spec.operands(Kinds.SGPR, Kinds.SGPR | Kinds.INLINE | Kinds.LITERAL)
    fixed, opcode_bit, places = _FORMATS[spec.encoding]
    free = iter(places)

    def slot(use: Operand) -> Slot:
        if use.tied is not None:
            return TIED
        if use.kinds == Kinds.LITERAL:
            return LITERAL
        if use.kinds == Kinds.IMMEDIATE:
            name = spec.value("parts")
            notation = list(NOTATIONS).index(name) if name else None
            first, width = (0, 16) if spec.encoding in ("sopk", "sopp") else next(free)
            return Slot("immediate", first, width, use.kinds, notation=notation)
        return source(processor, use, *next(free))

    slots = [*(source(processor, result, 16, 7) for result in defs), *map(slot, uses)]
    layout = Layout(1, fixed, opcode_bit).place(slots, (1, 0) if spec.has("reversed") else None)
    if spec.encoding == "sop1" and not uses:
        layout.ignored = ones(0, 8)
    unit = "branch" if spec.has("branch") else "control" if spec.encoding == "sopp" or spec.has("control") else "salu"
    is_float = any(operand.is_float for operand in (*defs, *uses))
    return Family(defs, uses, unit, [layout], reads=Implicit.MODE if is_float else Implicit(0))


def memory(spec: Spec) -> Family:
    """The signature has the data; the ``base`` trait has the width of the address or the resource."""
    processor = spec.processor
    defs, extra = spec.operands(Kinds.SGPR, Kinds.SGPR)
    defs = [result._replace(kinds=Kinds.SGPR) for result in defs]
    data = [source(processor, result, 6, 7) for result in defs]
    start = processor.pick(gfx9=(0xC0000000, 18), gfx10=(0xF4000000, 18), gfx12=(0xF4000000, 13))
    if not spec.value("base"):
        return Family(defs, [], "smem", [Layout(2, *start).place(data)])

    is_buffer = spec.value("base") == "4"
    base = Operand(4, "i32", Kinds.SGPR, "resource") if is_buffer else Operand(2, "i64", Kinds.SGPR, "scalar_base")
    offset = Operand(1, "i32", Kinds.SGPR | Kinds.OFF, "scalar_offset")
    counts = [Slot("immediate", 6, 5, Kinds.IMMEDIATE) for _ in extra]
    width = processor.pick(gfx9=21, gfx12=24)
    has_null = processor.has("null_register")

    def layout(fixed: int, scalar_offset: Slot, *, holds_offset: bool = True) -> Layout:
        made = Layout(2, start[0] | fixed, start[1])
        made.place([*data, source(processor, base, 0, 6, shift=1), scalar_offset, *counts])
        if holds_offset:
            made.hold("offset", 32, width - is_buffer, signed=not is_buffer)
            if scalar_offset == ABSENT or counts:
                made.order.insert(len(data) + 1, OFFSET_OPERAND)
            else:
                made.syntax.append(Syntax("offset", "offset", "hexadecimal"))
        if processor.descends_from("gfx125") and defs and not is_buffer:
            made.flag("scale_offset", 56)
        if processor.descends_from("gfx12") and defs:
            policy.add_hints(made, spec, hint=23, scope=21, non_volatile=20, hint_width=2)
        elif defs:
            policy.add_bits(made, spec, glc=processor.pick(gfx9=16, gfx11=14), dlc=processor.pick(gfx10=14, gfx11=13))
        return made

    if counts:
        layouts = [layout(0, source(processor, offset, 57, 7))]
    elif has_null:
        layouts = [layout(null_code(processor) << 57, ABSENT), layout(0, source(processor, offset, 57, 7))]
    else:
        immediate, both = 1 << 17, 1 << 14
        layouts = [
            layout(immediate, ABSENT),
            layout(0, source(processor, offset, 32, 7, kinds=Kinds.SGPR), holds_offset=False),
            layout(immediate | both, source(processor, offset, 57, 7, kinds=Kinds.SGPR)),
        ]
    step = min(int(spec.value("bytes") or 4), 4)
    return Family(defs, [base, offset, *extra], "smem", layouts, offsets=OffsetRange(0, (1 << width - 1) - step, step))
