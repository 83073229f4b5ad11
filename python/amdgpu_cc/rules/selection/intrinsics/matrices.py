"""MFMA and WMMA, dense, sparse and scaled."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ....targets.instructions import instructions
from ....targets.intrinsics import INTRINSIC_IDS, MFMA, SPARSE_MFMA, expand_names
from ....targets.processors import Target
from ...expressions import Expr, both, width
from ...ops import intrinsic
from ...patterns import Constant, Node, Operand, constants, variable, variables
from ...types import B32, B64, VECTOR, Type
from ..machine import M, Selection, Source, instruction, join, part, select, to_vgprs
from .direct import Modifiers, clamped, direct, of_dwords

_MFMA_NAME = re.compile(r"(\w+)\.(\w+)\.(\d+x\d+x\d+)\.?(.+?)(\.1k)?")


def _mfma_row(target: Target, name: str) -> str:
    """Rows also name the number of blocks, which tells the two generations of ``bfloat`` apart."""
    found = _MFMA_NAME.fullmatch(name)
    assert found is not None
    kind, result, shape, factors, is_second = found.groups()
    rows = [f"v_{kind}_{result}_{shape}{blocks}_{factors.replace('.', '_')}" for blocks in ("", "_2b", "_4b", "_16b")]
    if (shape, factors) == ("32x32x4", "bf16"):
        return rows[1 if is_second else 0]
    return next((row for row in rows if row in instructions(target)), "")


def _mfma(target: Target) -> Iterator[Selection]:
    for name in expand_names(MFMA):
        row = _mfma_row(target, name)
        yield from direct(
            target, name, row, "012kkk", lambda cbsz, abid, blgp: {"cbsz": cbsz, "abid": abid, "blgp": blgp}
        )
    for name in expand_names(SPARSE_MFMA):
        yield from direct(
            target, name, _mfma_row(target, name), "0132kk", lambda cbsz, abid: {"cbsz": cbsz, "abid": abid}
        )


def _by_formats(
    a: Node, b: Node, formats: tuple[Constant, ...], dwords: int
) -> Iterator[tuple[list[Source], list[Expr]]]:
    """The dwords that factors of 8, 6 and 4 bits fill, with the guards on their formats."""
    sizes = ((0, 1, dwords), (2, 3, dwords * 3 // 4), (4, 4, dwords // 2))
    for choice in itertools.product(sizes, repeat=2):
        each = list(zip((a, b), formats, choice, strict=True))
        guards = [both(format.between(first, last), width(it) >= 32 * size) for it, format, (first, last, size) in each]
        yield [part(it, 0, size) for it, _, (_, _, size) in each], guards


def _scaled_mfma() -> Iterator[Selection]:
    a, b = variables("a b", VECTOR)
    a_scale, b_scale = variables("a_scale b_scale", B32)
    a_format, b_format, a_byte, b_byte = constants("a_format b_format a_byte b_byte")
    for shape, dwords in (("16x16x128", 4), ("32x32x64", 16)):
        c, scaled = variable("c", of_dwords(dwords)), intrinsic(f"mfma.scale.f32.{shape}.f8f6f4")
        for factors, guards in _by_formats(a, b, (a_format, b_format), 8):
            formats = {"cbsz": a_format, "blgp": b_format}
            plain = instruction(f"v_mfma_f32_{shape}_f8f6f4")(*factors, c, **formats)
            yield select(scaled(a, b, c, a_format, b_format, a_byte, 0, b_byte, 0), plain, type=c.type, when=guards)
            pattern = scaled(a, b, c, a_format, b_format, a_byte, a_scale, b_byte, b_scale)
            row = instruction(f"v_mfma_scale_f32_{shape}_f8f6f4")
            result = row(*factors, c, a_scale, b_scale, scale_sel=a_byte & 3 | b_byte << 2, **formats)
            yield select(pattern, result, type=c.type, when=guards)


def _addend(change: Expr) -> dict[str, Any]:
    """Bit 0 negates the addend, and bit 1 takes its magnitude."""
    return {"neg": (change & 1) << 2, "neg_hi": (change & 2) << 1}


def _signs(name: str, a: Expr, b: Expr, change: Expr | int = 0) -> dict[str, Any]:
    """Factors of 16 bits have a sign for their even items and one for their odd ones."""
    factors = a | b << 1
    return {"neg": factors | (change & 1) << 2, "neg_hi": factors * name.endswith("16") | (change & 2) << 1}


def _reuse(a: Expr, b: Expr) -> dict[str, Any]:
    return {"reuse": a | b << 1}


def _wmma_signatures(name: str, is_newest: bool) -> dict[str, Modifiers | None]:
    """The orders of operands that an intrinsic has had."""
    if name.startswith("swmmac") and not is_newest:
        return {"k0k132k": lambda p, q, clamp: _signs(name, p, q) | clamped(clamp)} if ".iu" in name else {"0132": None}
    if name.startswith("swmmac"):
        return {
            "0132kk": _reuse,
            "k0k132kk": lambda p, q, r, s: _signs(name, p, q) | _reuse(r, s),
            "k0k132kkk": lambda p, q, r, s, clamp: _signs(name, p, q) | _reuse(r, s) | clamped(clamp),
        }
    if ".iu" in name:
        return {
            "k0k12k": lambda p, q, clamp: _signs(name, p, q) | clamped(clamp),
            "k0k12kk": lambda p, q, r, s: _signs(name, p, q) | _reuse(r, s),
            "k0k12kkk": lambda p, q, r, s, clamp: _signs(name, p, q) | _reuse(r, s) | clamped(clamp),
        }
    if not is_newest:
        return {"012": None} if name.startswith("wmma.f32") else {"012k": lambda high: {"op_sel": high << 2}}
    return {
        "01k2": _addend,
        "01k2kk": lambda change, r, s: _addend(change) | _reuse(r, s),
        "k0k1k2kk": lambda p, q, change, r, s: _signs(name, p, q, change) | _reuse(r, s),
    }


def _tied_wmma(target: Target) -> Iterator[Selection]:
    """The result is one half of each dword, and these keep the addend's other half."""
    dwords = 256 // target.wave_size
    (a, b), c = variables("a b", of_dwords(8)), variable("c", of_dwords(dwords))
    for element, (is_high, selector) in itertools.product(("f16", "bf16"), enumerate((0x03020504, 0x07060100))):
        product = instruction(f"v_wmma_{element}_16x16x16_{element}")(a, b, c, op_sel=is_high << 2)
        merged = (M.v_perm_b32(part(product, dword), part(c, dword), selector) for dword in range(dwords))
        yield select(intrinsic(f"wmma.{element}.16x16x16.{element}.tied")(a, b, c, is_high), join(*merged), type=c.type)


def _wmma(target: Target) -> Iterator[Selection]:
    for full_name in INTRINSIC_IDS:
        name = full_name.removeprefix("amdgcn.")
        if name.startswith(("wmma.", "swmmac.")) and not re.search("scale|f8f6f4|tied", name):
            for order, modifiers in _wmma_signatures(name, target.processor.descends_from("gfx125")).items():
                yield from direct(target, name, "v_" + name.replace(".", "_"), order, modifiers)


def _scales(name: str, type: Type) -> list[tuple[Operand, Source]]:
    """Of a scalar operand, only the lowest byte is read. The constant zero stands for no scaling."""
    scales = variable(name, type)
    return [(0, 0), (scales, to_vgprs(scales))]


def _with_scales(
    shape: str, operands: Sequence[Operand], uses: Sequence[Source], options: dict[str, Any], guards: list[Expr]
) -> Iterator[Selection]:
    a_row, b_row, a_kind, b_kind, a_reuse, b_reuse = constants("a_row b_row a_kind b_kind a_reuse b_reuse")
    options = options | {"scale_sel": a_row | b_row << 2, "scale_format": a_kind | b_kind << 2}
    for word, type in (("scale", B32), ("scale16", B64)):
        row = instruction(f"v_wmma_{word}_f32_{shape.replace('.', '_')}")
        for (a_scale, a_use), (b_scale, b_use) in itertools.product(_scales("a_scale", type), _scales("b_scale", type)):
            scales = (a_row, a_kind, a_scale, b_row, b_kind, b_scale, a_reuse, b_reuse)
            result = row(*uses, a_use, b_use, **options, **_reuse(a_reuse, b_reuse))
            yield select(intrinsic(f"wmma.{word}.f32.{shape}")(*operands, *scales), result, type=VECTOR, when=guards)


def _scaled_wmma() -> Iterator[Selection]:
    (a, b), c = variables("a b", VECTOR), variable("c", of_dwords(8))
    a_format, b_format, change = constants("a_format b_format change")
    operands, options = (a_format, a, b_format, b, change, c), _addend(change) | {"cbsz": a_format, "blgp": b_format}
    for factors, guards in _by_formats(a, b, (a_format, b_format), 16):
        plain = instruction("v_wmma_f32_16x16x128_f8f6f4")(*factors, c, **options)
        yield select(intrinsic("wmma.f32.16x16x128.f8f6f4")(*operands), plain, type=c.type, when=guards)
        yield from _with_scales("16x16x128.f8f6f4", operands, (*factors, c), options, [*guards, width() == 256])
    (a, c), b = variables("a c", of_dwords(16)), variable("b", of_dwords(8))
    yield from _with_scales("32x16x128.f4", (a, b, change, c), (a, b, c), _addend(change), [width() == 512])


def rules(target: Target) -> Iterator[Selection]:
    for family in (_mfma(target), _scaled_mfma(), _wmma(target), _scaled_wmma()):
        yield from family
    if target.processor.pick(gfx11=True, gfx12=False):
        yield from _tied_wmma(target)
