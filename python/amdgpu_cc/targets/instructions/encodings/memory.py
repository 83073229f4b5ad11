"""FLAT, GLOBAL, SCRATCH, MUBUF and DS. A signature has only the data; the encoding adds the addresses."""

from __future__ import annotations

from collections.abc import Sequence

from ..model import Implicit, Kinds, OffsetRange, Operand
from ..notation import Spec
from . import policy
from .layout import ABSENT, OFF, TIED, Family, Layout, Slot, null_code, source, vector

_SEGMENTS = {"flat": 0, "scratch": 1, "global": 2}
_NO_BASE = 0x7F


def _data(spec: Spec) -> tuple[list[Operand], list[Operand]]:
    """Where AGPRs can hold data, one bit chooses the register file of all of it."""
    is_unified = spec.processor.has("unified_vgprs")
    kinds = Kinds.VGPR | Kinds.AGPR if is_unified else Kinds.VGPR
    return spec.operands(kinds, kinds)


def _family(
    spec: Spec, defs: list[Operand], uses: list[Operand], layouts: Sequence[Layout], offsets: OffsetRange
) -> Family:
    either = [index for index, operand in enumerate((*defs, *uses)) if Kinds.AGPR in operand.kinds]
    for index in either[1:]:
        uses[index - len(defs)] = uses[index - len(defs)]._replace(same_class_as=either[0])
    unit = "lds" if spec.encoding == "ds" else spec.encoding
    return Family(defs, uses, unit, layouts, reads=Implicit.EXEC, offsets=offsets)


def _held(operand: Operand, first: int, accumulator: int) -> Slot:
    if operand.tied is not None:
        return TIED
    return vector(operand, first, accumulator=accumulator if Kinds.AGPR in operand.kinds else None)


def _address_modes(spec: Spec, address: Operand, base: Operand) -> list[tuple[int, Slot, Slot]]:
    """Each way to give an address: fixed bits, and the places of its vector and scalar parts."""
    processor = spec.processor
    address_bit, base_bit = processor.pick(gfx9=(32, 48), gfx12=(64, 0))
    no_base = null_code(processor) if processor.has("null_register") else _NO_BASE
    in_vgpr = ABSENT if address.kinds == Kinds.OFF else vector(address, address_bit)
    in_sgpr = source(processor, base, base_bit, 7, off=no_base, spells_off=True)
    if spec.encoding == "flat":
        plain = ((no_base if processor.has("null_register") else 0) << base_bit, in_vgpr, ABSENT)
        return [plain] if base.kinds == Kinds.OFF else [plain, (0, in_vgpr, in_sgpr._replace(kinds=Kinds.SGPR))]
    if spec.encoding == "global":
        return [(0, in_vgpr, in_sgpr)]
    if processor.has("scratch_both_addresses"):
        enable = processor.pick(gfx9=13, gfx11=55, gfx12=49)
        return [(0, in_vgpr._replace(kinds=address.kinds, flag=enable, spells_off=True), in_sgpr)]
    neither = [(_NO_BASE << base_bit, OFF, OFF)] if processor.has("scratch_no_address") else []
    return [*neither, (no_base << base_bit, in_vgpr, OFF), (0, OFF, in_sgpr._replace(kinds=Kinds.SGPR))]


def _flat_start(spec: Spec) -> Layout:
    segment = _SEGMENTS[spec.encoding]
    if spec.processor.descends_from("gfx12"):
        return Layout(3, 0xEC000000 | segment << 24, 14)
    return Layout(2, 0xDC000000 | segment << spec.processor.pick(gfx9=14, gfx11=16), 18)


def _add_flat_cache(layout: Layout, spec: Spec) -> None:
    processor = spec.processor
    if processor.descends_from("gfx12"):
        policy.add_hints(layout, spec, hint=52, scope=50, non_volatile=7)
    elif processor.descends_from("gfx11"):
        policy.add_bits(layout, spec, glc=14, slc=15, dlc=13)
    else:
        policy.add_bits(layout, spec, glc=16, slc=17, dlc=processor.pick(gfx10=12), scc=processor.pick(gfx90a=25))


def flat(spec: Spec) -> Family:
    processor, segment = spec.processor, spec.encoding
    defs, data = _data(spec)
    if spec.has("no_address"):
        layout = _flat_start(spec)
        layout.fixed |= null_code(processor)
        _add_flat_cache(layout, spec)
        return _family(spec, [], [], [layout], OffsetRange())

    has_base = segment != "flat" or processor.descends_from("gfx125")
    base_kinds = Kinds.SGPR | Kinds.OFF if has_base else Kinds.OFF
    if segment == "scratch":
        address = Operand(1, "i32", Kinds.VGPR | Kinds.OFF, "address")
        base = Operand(1, "i32", base_kinds, "scalar_base")
    else:
        address = Operand(2, "i64", Kinds.VGPR, "address", variable=has_base)
        base = Operand(2, "i64", base_kinds, "scalar_base")
    if spec.has("by_lane"):
        address = Operand(1, "i32", Kinds.OFF, "address")
    offset_bit, width = processor.pick(gfx9=(0, 13), gfx10=(0, 12), gfx11=(0, 13), gfx12=(72, 24))
    is_signed = segment != "flat" or processor.descends_from("gfx12")
    result_bit, data_bit = processor.pick(gfx9=(56, 40), gfx12=(32, 55))

    layouts = []
    for fixed, in_vgpr, in_sgpr in _address_modes(spec, address, base):
        layout = _flat_start(spec)
        layout.fixed |= fixed
        results = [_held(result, result_bit, 55) for result in defs]
        # The LDS address of an asynchronous load is where a result would be.
        stored = [_held(operand, result_bit if spec.has("to_lds") else data_bit, 55) for operand in data]
        layout.place([*results, in_vgpr, in_sgpr, *stored])
        if stored and stored[0] != TIED:
            position = 0 if spec.has("to_lds") else len(defs) + (in_vgpr != ABSENT)
            layout.order.insert(position, layout.order.pop())
        layout.number("offset", offset_bit, width - (not is_signed), signed=is_signed)
        if processor.descends_from("gfx125"):
            layout.flag("scale_offset", 48)
        _add_flat_cache(layout, spec)
        if spec.has("lds_dma") and not processor.descends_from("gfx942") and not processor.descends_from("gfx12"):
            layout.fixed |= 1 << 13
            layout.keyword("lds")
        layouts.append(layout)
    # Several processors mishandle a negative offset into scratch.
    least = -(1 << width - 1) if segment == "global" else 0
    return _family(spec, defs, [address, base, *data], layouts, OffsetRange(least, (1 << width - 1) - 1))


def _add_buffer_cache(layout: Layout, spec: Spec) -> None:
    processor = spec.processor
    if processor.descends_from("gfx12"):
        policy.add_hints(layout, spec, hint=52, scope=50, non_volatile=7)
    else:
        slc, dlc = processor.pick(gfx9=17, gfx10=54, gfx11=12), processor.pick(gfx10=15, gfx11=13)
        policy.add_bits(layout, spec, glc=14, slc=slc, dlc=dlc, scc=processor.pick(gfx90a=15))


def buffer(spec: Spec) -> Family:
    processor = spec.processor
    is_new = processor.descends_from("gfx12")
    layout = Layout(3, 0xC4000000 | 1 << 55, 14) if is_new else Layout(2, 0xE0000000, 18)
    defs, data = _data(spec)
    if spec.has("no_address"):
        if processor.descends_from("gfx942"):
            _add_buffer_cache(layout, spec)
        elif processor.descends_from("gfx90a"):
            # Compilers set these two cache bits, though they mean nothing before gfx942.
            layout.ignored = 3 << 14
        return _family(spec, [], [], [layout], OffsetRange())

    address = Operand(2, "i32", Kinds.VGPR | Kinds.OFF, "address", variable=True)
    resource = Operand(4, "i32", Kinds.SGPR, "resource")
    offset = Operand(1, "i32", Kinds.SGPR | Kinds.OFF | (0 if is_new else Kinds.INLINE), "scalar_offset")
    if is_new:
        data_bit, address_bit = 32, 64
        scalars = [source(processor, resource, 41, 7), source(processor, offset, 0, 7)]
    else:
        data_bit, address_bit = 40, 32
        scalars = [source(processor, resource, 48, 5, shift=2), source(processor, offset, 56, 8)]
    in_vgpr = vector(address, address_bit, kinds=address.kinds, spells_off=True)
    results, stored = ([_held(operand, data_bit, 55) for operand in group] for group in (defs, data))
    layout.place([*results, in_vgpr, *scalars, *stored])
    if stored and not defs:
        layout.order.insert(0, layout.order.pop())

    offen = processor.pick(gfx9=12, gfx11=54, gfx12=62)
    layout.flag("idxen", offen + 1)
    layout.flag("offen", offen)
    offset_bit, width = processor.pick(gfx9=(0, 12), gfx12=(72, 23))
    layout.number("offset", offset_bit, width)
    _add_buffer_cache(layout, spec)
    if spec.has("lds_dma"):
        layout.fixed |= 1 << 16
        layout.keyword("lds")
    return _family(spec, defs, [address, resource, offset, *data], [layout], OffsetRange(0, (1 << width) - 1))


def lds(spec: Spec) -> Family:
    processor = spec.processor
    layout = Layout(2, 0xD8000000, processor.pick(gfx9=17, gfx10=18))
    defs, data = _data(spec)
    addresses = [] if spec.has("no_address") else [Operand(1, "i32", Kinds.VGPR, "address")]
    if spec.has("swizzle"):
        # What is permuted sits in the address field, which has no bit for AGPRs.
        defs, addresses = [defs[0]._replace(kinds=Kinds.VGPR)], [addresses[0]._replace(role="data")]
    # A compare-and-store has the new value first in every operand list, though older encodings have it second.
    is_reversed = spec.has("compares") and not processor.descends_from("gfx11")
    stored = [
        _held(operand, first, 25) for operand, first in zip(data, (48, 40) if is_reversed else (40, 48), strict=False)
    ]
    layout.place([*(_held(result, 56, 25) for result in defs), *(vector(x, 32) for x in addresses), *stored])
    if is_reversed:
        layout.order[-2:] = reversed(layout.order[-2:])
    if spec.has("two_addresses"):
        layout.number("offset", 0, 8, "offset0")
        layout.number("offset1", 8, 8)
    elif not spec.has("hint"):
        layout.number("offset", 0, 16)
    return _family(spec, defs, [*addresses, *data], [layout], OffsetRange(0, layout.mask_of("offset")))


def tensor(spec: Spec) -> Family:
    """Four groups of SGPRs describe the copy. One of up to two dimensions needs only the first two."""
    processor, null = spec.processor, null_code(spec.processor)
    kinds = (Kinds.SGPR, Kinds.SGPR, Kinds.SGPR | Kinds.OFF, Kinds.SGPR | Kinds.OFF)
    groups = [Operand(dwords, "i32", kind, "resource") for dwords, kind in zip((4, 8, 4, 4), kinds, strict=True)]
    layouts = []
    for count in (2, 4):
        layout = Layout(3, 0xD0000001 | null << 56, 14)
        slots = [source(processor, group, 64 + 8 * index, 8) for index, group in enumerate(groups)]
        for slot in slots[count:]:
            layout.fixed |= null << slot.first
        layout.place([*slots[:count], *[ABSENT] * (4 - count)])
        policy.add_hints(layout, spec, hint=52, scope=50, non_volatile=7)
        layouts.append(layout)
    return Family([], groups, "global", layouts)
