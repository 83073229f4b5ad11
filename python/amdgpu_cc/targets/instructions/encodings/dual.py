"""VOPD and VOPD3. Each half of a pair is an ordinary row in a layout of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...processors import Target
from ..model import Kinds
from ..notation import Spec
from .layout import TIED, Layout, Slot, Syntax, ones, source, vector
from .vector import VectorRow, short_slots

_BOTH = {
    "v_fmac_f32": 0, "v_fmaak_f32": 1, "v_fmamk_f32": 2, "v_mul_f32": 3, "v_add_f32": 4, "v_sub_f32": 5,
    "v_subrev_f32": 6, "v_mul_dx9_zero_f32": 7, "v_mov_b32": 8, "v_cndmask_b32": 9, "v_max_f32": 10, "v_min_f32": 11,
    "v_dot2acc_f32_f16": 12, "v_dot2_f32_f16": 12, "v_dot2_f32_bf16": 13,
}  # fmt: skip
_INTEGERS = {"v_add_nc_u32": 16, "v_lshlrev_b32": 17}
_NEWER_INTEGERS = {**_INTEGERS, "v_sub_nc_u32": 20, "v_lshrrev_b32": 21, "v_ashrrev_i32": 22}
_EXTREMES = {"v_max_i32": 23, "v_min_i32": 24}
_WIDE_BOTH = (
    {name: number for name, number in _BOTH.items() if number not in (1, 2)} | _NEWER_INTEGERS | {"v_fma_f32": 19}
)
_DOUBLES = {"v_fma_f64": 32, "v_add_f64": 33, "v_mul_f64": 34, "v_max_f64": 35, "v_min_f64": 36}
#: Where a half is not named after its row.
MNEMONICS = {
    "v_dot2_f32_f16": "v_dual_dot2acc_f32_f16",
    "v_dot2_f32_bf16": "v_dual_dot2acc_f32_bf16",
    "v_bitop3_b32": "v_dual_bitop2_b32",
}
#: How a name starts, alone and in a pair.
PREFIXES = ("v_", "v_dual_")


class DualFormat(NamedTuple):
    #: The rows that each half can be: their layouts and opcodes.
    x: dict[str, tuple[Layout, int]]
    y: dict[str, tuple[Layout, int]]
    #: The other members of ``DualFormat`` in the isa crate.
    rules: dict[str, Any]


def _narrow(spec: Spec, is_y: bool) -> Layout:
    row = VectorRow(spec)
    layout = Layout(2, 0xC8000000, 17 if is_y else 22, "short" if row.has_full and spec.encoding != "vop3p" else "full")
    result = Slot("paired_vector", 49, 7, Kinds.VGPR, flag=56) if is_y else vector(row.defs[0], 56)
    slots = short_slots(row, result, 32 * is_y, 32 * is_y + 9)
    if spec.has("dot"):
        slots[3] = TIED
    layout.ignored = ones(0, 26) & ~ones(layout.opcode_bit, 4 + is_y) | ones(32, 32)
    # The condition is not written.
    return layout.place(slots, [index for index, slot in enumerate(slots) if slot.coding not in ("tied", "vcc")])


def _wide(spec: Spec, is_y: bool) -> Layout:
    row = VectorRow(spec)
    layout = Layout(3, 0xCF000000, 12 if is_y else 18)
    first, second, third, result, negations = (32, 72, 80, 88, 44) if is_y else (0, 48, 56, 64, 41)
    uses = row.uses
    slots = [vector(row.defs[0], result), source(spec.processor, uses[0], first, kinds=uses[0].kinds & ~Kinds.LITERAL)]
    slots += [vector(use, second) for use in uses[1:2]]
    if spec.has("bitop3"):
        slots.append(Slot("zero"))
        layout.hold("bitop3", third, 8)
        layout.syntax.append(Syntax("bitop3", "bitop3", "hexadecimal"))
    elif len(uses) == 3:
        is_tied = uses[2].tied is not None or spec.has("dot")
        is_mask = uses[2].role == "lane_mask"
        slots.append(
            TIED if is_tied else source(spec.processor, uses[2], third, 7) if is_mask else vector(uses[2], third)
        )
    negated = [] if spec.has("dot") else row.signed()
    layout.hold_each("neg", negations, negated)
    layout.signs_in_place = sum(1 << position for position in negated)
    layout.ignored = ones(0, 24) & ~ones(layout.opcode_bit, 6) | ones(32, 64)
    return layout.place(slots, [index for index, slot in enumerate(slots) if slot.coding not in ("tied", "zero")])


def formats(target: Target, specs: Mapping[str, Spec]) -> Iterator[DualFormat]:
    """The shortest first."""
    processor = target.processor
    if not processor.has("dual_issue") or target.wave_size != 32:
        return
    has_wide = processor.descends_from("gfx125")
    extra = _NEWER_INTEGERS | _EXTREMES if has_wide else _INTEGERS | {"v_and_b32": 18}
    halves = [(_narrow, _BOTH, _BOTH | extra)]
    if has_wide:
        halves.append((_wide, _WIDE_BOTH | _DOUBLES, _WIDE_BOTH | _EXTREMES | {"v_bitop3_b32": 18}))
    for build, *numbers in halves:
        x, y = (
            {name: (build(specs[name], bool(is_y)), number) for name, number in half.items() if name in specs}
            for is_y, half in enumerate(numbers)
        )
        rules = {
            "prefixes": PREFIXES,
            "opposite_results": build is _narrow,
            "bank_masks": [3, 3, 1 if build is _narrow else 3],
            "shares_sources": has_wide,
            "conflict_free": "v_mov_b32" if processor.descends_from("gfx12") else None,
        }
        yield DualFormat(x, y, rules)
