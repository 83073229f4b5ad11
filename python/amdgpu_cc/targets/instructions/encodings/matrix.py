"""MFMA, SMFMAC, WMMA and SWMMAC. A scaled one is a prefix that holds the scales, then the plain instruction."""

from __future__ import annotations

from collections.abc import Sequence

from ..model import Implicit, Kinds, Operand
from ..notation import Spec
from . import packed
from .layout import TIED, Family, Layout, Slot, ones, source, vector
from .vector import SOURCE_BITS

_EITHER = Kinds.VGPR | Kinds.AGPR
_FORMATS = [f"MATRIX_FMT_{name}" for name in ("FP8", "BF8", "FP6", "BF6", "FP4")]
_SCALE_FORMATS = [f"MATRIX_SCALE_FMT_{name}" for name in ("E8", "E5M3", "E4M3")]
_SCALE_ROWS = ("MATRIX_SCALE_ROW0", "MATRIX_SCALE_ROW1")
#: A bit that no modifier has, for a list entry that is always zero.
_NEVER = 7
_PREFIX_BITS = 64


def _operands(spec: Spec, result: Kinds, factors: Kinds) -> tuple[Operand, list[Operand]]:
    (product,), uses = spec.operands(result, factors)
    for index in (0, 1):
        uses[index] = uses[index]._replace(variable=spec.has("formats"))
    return product, uses


def _layout(spec: Spec) -> tuple[Layout, int]:
    """With the first bit of the instruction proper."""
    layout = packed.start(spec.processor)
    if not spec.value("prefix"):
        return layout, 0
    prefix = layout.fixed | int(spec.value("prefix"), 16) << layout.opcode_bit
    # Assemblers differ in what they put in the prefix's third source.
    ignored = ones(SOURCE_BITS[2], 9)
    return Layout(4, prefix | layout.fixed << _PREFIX_BITS, _PREFIX_BITS + 16, ignored=ignored), _PREFIX_BITS


def _slots(spec: Spec, product: Operand, uses: Sequence[Operand], at: int) -> list[Slot]:
    places = [*(at + first for first in SOURCE_BITS), *SOURCE_BITS]
    sources = (
        source(spec.processor, use, first) if use.tied is None else TIED
        for use, first in zip(uses, places, strict=False)
    )
    return [vector(product, at), *sources]


def mfma(spec: Spec) -> Family:
    processor = spec.processor
    is_unified = processor.has("unified_vgprs")
    product, uses = _operands(spec, _EITHER if is_unified else Kinds.AGPR, _EITHER)
    product = product._replace(early_clobber=product.dwords > 4)
    if not spec.has("sparse"):
        # gfx908 misreads an inline constant here.
        uses[2] = uses[2]._replace(kinds=product.kinds | (Kinds.INLINE if is_unified else 0), same_class_as=0)
    layout, at = _layout(spec)
    slots = _slots(spec, product, uses, at)
    result_bit = at + 15 if is_unified else None
    for index, bit in enumerate((result_bit, at + 59, at + 60, None if spec.has("sparse") else result_bit)):
        slots[index] = slots[index]._replace(accumulator=bit)
    layout.place(slots)
    # The hardware takes a constant as a scale, but LLVM 22's assembler does not.
    uses[3:] = [use._replace(kinds=use.kinds & ~Kinds.INLINE) for use in uses[3:]]

    if at:
        layout.fixed |= 1 << at + 11
        for start, bit in enumerate((11, 59, 12, 60)):
            layout.hold("scale_sel", bit, start=start)
        layout.bit_list("scale_sel", (0, 2, _NEVER), "op_sel")
        layout.bit_list("scale_sel", (1, 3, _NEVER), "op_sel_hi")
    layout.number("cbsz", at + 8, 3)
    if not spec.has("formats"):
        layout.number("abid", at + 11, 4)
    if product.ty == "f64" and processor.descends_from("gfx942"):
        layout.hold("blgp", at + 61, 3)
        layout.bit_list("blgp", range(3), "neg")
    elif not spec.has("sparse"):
        layout.number("blgp", at + 61, 3)
    return _family(spec, product, uses, layout)


def wmma(spec: Spec) -> Family:
    processor = spec.processor
    product, uses = _operands(spec, Kinds.VGPR, Kinds.VGPR)
    product = product._replace(early_clobber=True)
    is_sparse = spec.has("sparse")
    if not is_sparse:
        uses[2] = uses[2]._replace(kinds=Kinds.VGPR | Kinds.INLINE)
    layout, at = _layout(spec)
    layout.place(_slots(spec, product, uses, at))
    has_reuse = processor.descends_from("gfx125") and bool(at or (not spec.has("formats") and not spec.has("no_reuse")))

    if spec.has("formats"):
        layout.hold("cbsz", at + 11, 3)
        layout.enumerate("cbsz", "matrix_a_fmt", _FORMATS)
        layout.hold("blgp", at + 59, 2)
        layout.hold("blgp", at + 14, start=2)
        layout.enumerate("blgp", "matrix_b_fmt", _FORMATS)
    else:
        unused = sum(1 << bit for bit in packed.HIGH_SELECTORS[: 2 if has_reuse and not at else 3]) << at
        layout.fixed |= unused
        layout.ignored |= unused
    if at:
        layout.fixed |= 256 << SOURCE_BITS[2]
        for name, start, bit in (("a", 0, 11), ("b", 2, 59)):
            layout.hold("scale_sel", bit, start=start)
            layout.enumerate("scale_sel", f"matrix_{name}_scale", _SCALE_ROWS, start=start)
        for name, start, bit in (("a", 0, 61), ("b", 2, 8)):
            layout.hold("scale_format", bit, 2, start=start)
            layout.enumerate("scale_format", f"matrix_{name}_scale_fmt", _SCALE_FORMATS, start=start)
    if is_sparse:
        layout.number("abid", 11, 2, "index_key")
    if has_reuse:
        layout.flag("reuse", 13, "matrix_a_reuse")
        layout.flag("reuse", 14, "matrix_b_reuse", start=1)
    if not processor.descends_from("gfx12") and product.ty in ("f16", "bf16"):
        layout.hold("op_sel", 13, start=2)
        layout.bit_list("op_sel", range(3))

    addend = [2] if product.is_float and not is_sparse else []
    negated = [0, 1] if uses[0].is_float else []
    for name, text, first, positions in (
        ("neg", "neg_lo", 61, [*(negated if product.is_float else (0, 1)), *addend]),
        ("neg_hi", "neg_hi", 8, [*(negated if uses[0].ty != "f32" else ()), *addend]),
    ):
        if positions:
            layout.hold_each(name, at + first, positions)
            layout.bit_list(name, range(3), text)
    if not product.is_float:
        layout.flag("clamp", at + 15)
    return _family(spec, product, uses, layout)


def _family(spec: Spec, product: Operand, uses: list[Operand], layout: Layout) -> Family:
    return Family([product], uses, "matrix", [layout], Implicit.EXEC | Implicit.MODE, passes=int(spec.value("passes")))
