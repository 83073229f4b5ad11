"""VOP1, VOP2, VOPC and VOP3, with their DPP and SDWA forms."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Flags, Implicit, Kinds, Operand
from ..notation import Spec
from . import lanes
from .layout import ABSENT, LITERAL, TIED, VCC, Family, Layout, Slot, Syntax, null_code, ones, source, vector

#: The fixed bits of each 32-bit encoding, and the first bit of its opcode.
_SHORT = {"vop1": (0x7E000000, 9), "vop2": (0, 25), "vopc": (0x7C000000, 17)}
SOURCE_BITS = (32, 41, 50)
_DESTINATION = 3
_OUTPUT_MODIFIERS = [("mul:2", 1, 3), ("mul:4", 2, 3), ("div:2", 3, 3), ("", 0, 3), ("mul:1", 0, 3), ("div:1", 0, 3)]


class VectorRow:
    """The operands of a vector ALU row, and what follows from them."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.processor = processor = spec.processor
        self.has_full = not spec.has("short_only") and not processor.descends_from(spec.value("short_only_since"))
        self.defs, uses = spec.operands(Kinds.VGPR, Kinds.VGPR | Kinds.SGPR | Kinds.INLINE | Kinds.LITERAL)
        #: As the 32-bit encoding takes the first one.
        self.short_uses = uses
        if not self.has_full:
            second = [index for index, use in enumerate(uses) if use.kinds != Kinds.LITERAL and use.tied is None][1:]
            uses = [use._replace(kinds=Kinds.VGPR) if index in second else use for index, use in enumerate(uses)]
        elif not processor.has("vop3_literal"):
            uses = [use._replace(kinds=use.kinds & ~Kinds.LITERAL) for use in uses]
        self.uses = uses
        if spec.has("early_clobber") or (spec.has("overlap_bug") and processor.has("mad_u64_overlap_bug")):
            self.defs[0] = self.defs[0]._replace(early_clobber=True)
        if spec.has("writes_exec") and processor.descends_from("gfx10"):
            self.defs[0] = self.defs[0]._replace(kinds=Kinds.OFF)
        #: The uses that have a source field of their own.
        self.sources = [use for use in uses if use.tied is None]
        self.data = [operand for operand in (*self.defs, *uses) if operand.role != "lane_mask"]
        self.is_wide = any(operand.dwords > 1 for operand in self.data)
        self.has_halves = any(operand.is_half and Kinds.VGPR in operand.kinds for operand in self.data)
        self.is_true16 = self.has_halves and processor.has("true16") and spec.encoding != "vop3p"
        self.result = self.defs[0] if self.defs and self.defs[0].role != "lane_mask" else None

    def signed(self) -> list[int]:
        """The uses that take ``neg`` and ``abs``."""
        if self.spec.has("no_signs"):
            return []
        takes = (use.role == "data" and (use.is_float or self.spec.has("signs")) for use in self.sources)
        return [position for position, does in enumerate(takes) if does and self.sources[position].dwords <= 2]

    def clamps(self) -> bool:
        if self.spec.has("clamp") or self.processor.descends_from(self.spec.value("clamp")):
            return True
        return (
            any(operand.is_float for operand in self.data)
            and not self.spec.has("no_clamp")
            and not self.spec.has("plain")
        )

    def scales(self) -> bool:
        """Whether it has an output modifier."""
        is_scalable = self.result is not None and self.result.ty in ("f16", "bf16", "f32", "f64")
        is_refused = self.spec.has("plain") or self.has_old_op_sel()
        return is_scalable and self.clamps() and not is_refused

    def has_old_op_sel(self) -> bool:
        """Before true16, only 16-bit instructions with no 32-bit encoding choose halves."""
        is_eligible = self.has_halves and self.spec.encoding == "vop3" and not self.spec.has("legacy")
        return is_eligible and not self.is_true16

    def half(self, operand: Operand, bit: int) -> int | None:
        return bit if self.is_true16 and operand.is_half else None

    def names_halves(self) -> str:
        """For gfx12, LLVM's assembler takes halves only with ``+real-true16``, so they are avoided."""
        if not self.is_true16:
            return "never"
        if self.spec.has("only_halves") or not self.processor.descends_from("gfx12"):
            return "always"
        return "if_any_is_high" if self.spec.encoding in _SHORT or self.spec.has("named_halves") else "never"

    def family(self, layouts: list[Layout]) -> Family:
        spec, flags = self.spec, Flags.TRUE16 if self.is_true16 else Flags(0)
        if self.result is not None and self.result.is_half and self.result.kinds == Kinds.VGPR:
            if self.processor.descends_from("gfx10") or (spec.encoding != "vop1" and spec.encoding != "vop2"):
                flags |= Flags(0) if spec.has("legacy") else Flags.KEEPS_HIGH
            elif not spec.has("unsure_high"):
                flags |= Flags.ZEROES_HIGH
        is_double = any(operand.ty == "f64" for operand in self.data)
        unit = "double" if is_double else "trans" if spec.has("trans") else "valu"
        reads = Implicit(0) if spec.has("ignores_exec") else Implicit.EXEC
        if any(operand.is_float for operand in self.data):
            reads |= Implicit.MODE
        return Family(self.defs, self.uses, unit, layouts, reads, flags=flags)

    def full_dpp(self, full: Layout) -> Iterator[Layout]:
        if not self.processor.descends_from("gfx11") or not self.takes_dpp():
            return
        second = len(self.defs) + 1
        for layout in lanes.with_dpp(self.processor, full, len(self.defs), (), self.is_wide):
            if len(self.sources) > 1 and (self.spec.encoding == "vop3p" or not self.processor.descends_from("gfx115")):
                layout.slots[second] = layout.slots[second]._replace(kinds=Kinds.VGPR)
            yield layout

    def takes_dpp(self) -> bool:
        is_refused = self.spec.has("no_dpp") or self.spec.has("cross_lane") or not self.sources
        # LLVM's assembler has no comparisons with DPP before gfx11.
        is_refused |= self.spec.encoding == "vopc" and not self.processor.descends_from("gfx11")
        is_usual = all(Kinds.VGPR in operand.kinds for operand in self.data)
        if self.is_wide:
            is_usual &= self.processor.has("dpp64") and self.spec.encoding in ("vop1", "vop2")
            is_usual &= not self.spec.has("trans")
        return is_usual and not is_refused


def alu(spec: Spec) -> Family:
    row = VectorRow(spec)
    layouts = []
    short = _short(row) if spec.encoding in _SHORT else None
    if short is not None:
        layouts.append(short)
    if row.has_full:
        full = _full(row)
        layouts += [full]
    if short is not None and row.takes_dpp():
        layouts += lanes.with_dpp(spec.processor, short, len(row.defs), row.signed(), row.is_wide)
    if row.has_full:
        layouts += row.full_dpp(full)
    if short is not None and spec.processor.has("sdwa"):
        layouts += _sdwa(row, short)
    return row.family(layouts)


def short_slots(row: VectorRow, result: Slot, first_source: int, second_source: int) -> list[Slot]:
    """The operands of a 32-bit encoding, or of half a VOPD pair."""

    def halved(slot: Slot, operand: Operand, bit: int) -> Slot:
        half = row.half(operand, bit)
        return slot._replace(half=half, packs_half=half is not None)

    slots = []
    for position, operand in enumerate(row.defs):
        if operand.role == "lane_mask":
            slots.append(ABSENT if operand.kinds == Kinds.OFF else VCC)
        elif position == 1:
            slots.append(halved(source(row.processor, operand, first_source), operand, 0))
        else:
            slots.append(halved(result, operand, _DESTINATION))
    for position, use in enumerate(row.short_uses):
        if use.tied is not None or use.role == "lane_mask" or use.kinds == Kinds.LITERAL:
            slots.append(TIED if use.tied is not None else VCC if use.role == "lane_mask" else LITERAL)
        elif position == 0:
            slots.append(halved(source(row.processor, use, first_source), use, position))
        else:
            slots.append(halved(vector(use, second_source), use, position))
    return slots


def _result(row: VectorRow, first: int) -> Slot:
    if not row.defs or Kinds.SGPR not in row.defs[0].kinds:
        return vector(row.defs[0], first) if row.defs else ABSENT
    return source(row.processor, row.defs[0], first, 7)


def _short(row: VectorRow) -> Layout:
    form, suffix = ("short", "_e32") if row.has_full else ("full", "")
    layout = Layout(1, *_SHORT[row.spec.encoding], form, suffix, names_halves=row.names_halves())
    return layout.place(short_slots(row, _result(row, 17), 0, 9))


def source_slots(row: VectorRow, layout: Layout) -> list[Slot]:
    """Of a 64-bit encoding. What the fields that it has no use for hold does not matter."""
    for first in SOURCE_BITS[len(row.sources) :]:
        layout.ignored |= ones(first, 9)
    return [
        TIED
        if use.tied is not None
        else source(row.processor, use, SOURCE_BITS[position], half=row.half(use, position))
        for position, use in enumerate(row.uses)
    ]


def _full(row: VectorRow) -> Layout:
    spec, processor = row.spec, row.processor
    layout = Layout(2, processor.pick(gfx9=0xD0000000, gfx10=0xD4000000), 16, names_halves=row.names_halves())
    if spec.encoding in _SHORT:
        layout.suffix = "_e64"
        layout.opcode_base = {"vopc": 0, "vop2": 0x100, "vop1": processor.pick(gfx9=0x140, gfx10=0x180)}[spec.encoding]
    results = [_result(row, 0)._replace(half=row.half(row.defs[0], _DESTINATION))] if row.defs else []
    if row.defs and row.defs[0].kinds == Kinds.OFF:
        results = [ABSENT]
        layout.fixed |= 126  # EXEC
    has_carry = len(row.defs) == 2 and row.defs[1].role == "lane_mask"
    if len(row.defs) == 2:
        results.append(source(processor, row.defs[1], 8, 7) if has_carry else source(processor, row.defs[1], 32))
    layout.place([*results, *source_slots(row, layout)])

    signed = row.signed()
    layout.hold_each("neg", 61, signed)
    layout.hold_each("abs", 8, () if has_carry else signed)
    layout.signs_in_place = sum(1 << position for position in signed)
    _add_selections(row, layout)
    if row.clamps():
        layout.flag("clamp", 15)
    if row.scales():
        layout.hold("omod", 59, 2)
        layout.choice("omod", _OUTPUT_MODIFIERS)
    return layout


def _add_selections(row: VectorRow, layout: Layout) -> None:
    """``op_sel``, and what takes its bits or those of the signs."""
    spec = row.spec
    if spec.has("bitop3"):
        for start, first, width in ((0, 61, 3), (3, 8, 3), (6, 59, 2)):
            layout.hold("bitop3", first, width, start=start)
        layout.syntax.append(Syntax("bitop3", "bitop3", "hexadecimal"))
    if spec.has("scale_sel"):
        layout.number("scale_sel", 11, 4)
    elif spec.has("lane_flags"):
        layout.flag("op_sel", 12, "bound_ctrl:1", start=1)
        layout.flag("op_sel", 11, "fi:1")
    elif spec.value("byte_sel") and row.processor.descends_from("gfx12"):
        bits = (12, 11) if spec.value("byte_sel") == "source" else (13, 14)
        for start, bit in enumerate(bits):
            layout.hold("byte_sel", bit, start=start)
        layout.syntax.append(Syntax("byte_sel", "byte_sel", "decimal"))
    elif spec.value("op_sel"):
        listed = [int(digit) for digit in spec.value("op_sel")]
        layout.hold_each("op_sel", 11, listed)
        layout.bit_list("op_sel", listed)
    elif row.is_true16 or row.has_old_op_sel():
        halves = [position for position, use in enumerate(row.sources) if use.is_half]
        layout.hold_each("op_sel", 11, [*halves, *([_DESTINATION] if row.result and row.result.is_half else [])])
        # An accumulator is listed too, and is the half that the result is.
        listed = [_DESTINATION if use.tied is not None else position for position, use in enumerate(row.uses)]
        if all(use.role != "lane_mask" for use in row.uses):
            layout.bit_list("op_sel", [*listed[:3], _DESTINATION])


def _sdwa(row: VectorRow, short: Layout) -> Iterator[Layout]:
    spec, processor = row.spec, row.processor
    is_refused = spec.has("no_sdwa") or not row.has_full or len(row.sources) < len(row.uses) or not row.sources
    if is_refused or spec.has("cross_lane") or (row.is_wide and not spec.has("source_only_sdwa")):
        return
    floats = [position in row.signed() for position, use in enumerate(row.sources) if use.role == "data"]

    def extended() -> Layout:
        return lanes.with_sdwa(short, len(row.defs), floats, null_code(processor))

    layouts = [extended()]
    if spec.encoding == "vopc" and short.slots[0] == VCC:
        layouts.append(extended())
        layouts[1].fixed |= 1 << 47
        layouts[1].slots[0] = source(processor, row.defs[0], 40, 7)
    for layout in layouts:
        has_result = spec.encoding != "vopc" and not spec.has("source_only_sdwa")
        if spec.has("source_only_sdwa"):
            lanes.keep_whole_result(layout)
            del layout.fields["sext"]
        if has_result:
            layout.flag("clamp", 45)
        if has_result and row.result is not None and row.result.ty in ("f16", "f32"):
            layout.hold("omod", 46, 2)
            layout.choice("omod", _OUTPUT_MODIFIERS)
        lanes.add_selectors(layout, len(floats), has_result=has_result)
        yield layout
