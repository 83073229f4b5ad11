"""VOP3P: packed arithmetic, dot products, mixed precision and accumulator moves."""

from __future__ import annotations

from collections.abc import Iterable

from ...processors import Processor
from ..model import Flags, Kinds
from ..notation import Spec
from .layout import Family, Layout, ones, vector
from .vector import SOURCE_BITS, VectorRow, source_slots

#: Where ``op_sel_hi`` has the bit of each source.
HIGH_SELECTORS = (59, 60, 14)


def start(processor: Processor) -> Layout:
    return Layout(2, processor.pick(gfx9=0xD3800000, gfx10=0xCC000000), 16)


def set_high_selectors(layout: Layout, sources: Iterable[int]) -> None:
    """Those that an instruction has no use for are set."""
    for position in sources:
        layout.fixed |= 1 << HIGH_SELECTORS[position]
        layout.ignored |= 1 << HIGH_SELECTORS[position]


def add_negations(layout: Layout, low: Iterable[int], high: Iterable[int], sources: int = 3) -> None:
    for name, text, first, positions in (("neg", "neg_lo", 61, list(low)), ("neg_hi", "neg_hi", 8, list(high))):
        if positions:
            layout.hold_each(name, first, positions)
            layout.bit_list(name, range(sources), text)


def alu(spec: Spec) -> Family:
    row = VectorRow(spec)
    if spec.has("sgpr_since_gfx90a") and not spec.processor.descends_from("gfx90a"):
        row.uses[0] = row.uses[0]._replace(kinds=row.uses[0].kinds & ~Kinds.SGPR)
    layout = start(spec.processor)
    layout.place([vector(row.defs[0], 0), *source_slots(row, layout)])
    sources = range(len(row.sources))
    if spec.has("splats_sgpr") and len(sources) == 2:
        # The assemblers that know these instructions put the constant zero in a source field with no use.
        layout.fixed |= 128 << SOURCE_BITS[2]
    is_mix = spec.has("mix")
    has_halves = is_mix or (spec.has("packed") and not spec.has("splats_sgpr"))
    if spec.has("dot") and row.sources[0].ty.startswith("pk_"):
        has_halves = not spec.processor.descends_from("gfx942")
    if has_halves:
        layout.hold_each("op_sel", 11, sources)
        layout.bit_list("op_sel", sources)
        for position in sources:
            layout.hold("op_sel_hi", HIGH_SELECTORS[position], start=position, ignored=7 & ~ones(0, len(sources)))
        layout.bit_list("op_sel_hi", sources, absent=0 if is_mix else 7)
    set_high_selectors(layout, range(len(sources) if has_halves else 0, 3))

    floats = [position for position in sources if row.sources[position].is_float]
    if is_mix:
        layout.hold_each("neg", 61, sources)
        layout.hold_each("abs", 8, sources)
        layout.signs_in_place = 7
    elif spec.has("signs"):
        add_negations(layout, (0, 1), ())
    else:
        add_negations(layout, floats, floats, len(sources))
    if not spec.has("plain"):
        layout.flag("clamp", 15)
    has_dpp = is_mix or (spec.has("dot") and row.defs[0].is_float)
    family = row.family([layout, *(row.full_dpp(layout) if has_dpp else ())])
    is_splatting = row.defs[0].ty == "pk_f32" and spec.processor.descends_from("gfx12")
    return family._replace(flags=family.flags | Flags.SPLATS_SGPR) if is_splatting else family
