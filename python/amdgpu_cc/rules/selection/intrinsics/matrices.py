"""MFMA and WMMA, dense, sparse and scaled."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

from ....targets.instructions import instructions
from ....targets.intrinsics import INTRINSIC_IDS, MFMA, SPARSE_MFMA, expand_names
from ....targets.processors import Target
from ...expressions import Expr, both, width
from ...ops import intrinsic
from ...patterns import Constant, Node, constants, variable, variables
from ...types import B32, B64, VECTOR
from ..machine import Selection, Source, instruction, part, select
from .direct import Modifiers, direct, of_dwords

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


def _addend(change: Expr, negated: Expr | int = 0) -> dict[str, Any]:
    """Bit 0 negates the addend, and bit 1 takes its magnitude."""
    return {"neg": (change & 1) << 2 | negated, "neg_hi": (change & 2) << 1}


def _wmma_signatures(name: str, is_newest: bool) -> dict[str, Modifiers | None]:
    """The orders of operands that an intrinsic has had."""
    if name.startswith("swmmac"):
        return {"k0k132k": lambda p, q, clamp: {"neg": p | q << 1, "clamp": clamp}} if ".iu" in name else {"0132": None}
    if ".iu" in name:
        return {
            "k0k12k": lambda p, q, clamp: {"neg": p | q << 1, "clamp": clamp},
            "k0k12kk": lambda p, q, r, s: {"neg": p | q << 1, "reuse": r | s << 1},
            "k0k12kkk": lambda p, q, r, s, clamp: {"neg": p | q << 1, "reuse": r | s << 1, "clamp": clamp},
        }
    if not is_newest:
        return {"012": None} if name.startswith("wmma.f32") else {"012k": lambda high: {"op_sel": high << 2}}
    return {
        "01k2": _addend,
        "01k2kk": lambda change, r, s: _addend(change) | {"reuse": r | s << 1},
        "k0k1k2kk": lambda p, q, change, r, s: _addend(change, p | q << 1) | {"reuse": r | s << 1},
    }


def _wmma(target: Target) -> Iterator[Selection]:
    for full_name in INTRINSIC_IDS:
        name = full_name.removeprefix("amdgcn.")
        if name.startswith(("wmma.", "swmmac.")) and not re.search("scale|f8f6f4|tied", name):
            for order, modifiers in _wmma_signatures(name, target.processor.descends_from("gfx125")).items():
                yield from direct(target, name, "v_" + name.replace(".", "_"), order, modifiers)


def _scaled_wmma() -> Iterator[Selection]:
    a, b = variables("a b", VECTOR)
    c = variable("c", of_dwords(8))
    a_format, b_format, change, a_reuse, b_reuse = constants("a_format b_format change a_reuse b_reuse")
    a_row, b_row, a_kind, b_kind = constants("a_row b_row a_kind b_kind")
    for factors, guards in _by_formats(a, b, (a_format, b_format), 16):
        operands, options = (
            (a_format, a, b_format, b, change, c),
            _addend(change) | {"cbsz": a_format, "blgp": b_format},
        )
        plain = instruction("v_wmma_f32_16x16x128_f8f6f4")(*factors, c, **options)
        yield select(intrinsic("wmma.f32.16x16x128.f8f6f4")(*operands), plain, type=c.type, when=guards)
        options |= {
            "scale_sel": a_row | b_row << 2,
            "scale_format": a_kind | b_kind << 2,
            "reuse": a_reuse | b_reuse << 1,
        }
        for word, type in (("scale", B32), ("scale16", B64)):
            a_scale, b_scale = variables("a_scale b_scale", type)
            scales = (a_row, a_kind, a_scale, b_row, b_kind, b_scale, a_reuse, b_reuse)
            result = instruction(f"v_wmma_{word}_f32_16x16x128_f8f6f4")(*factors, c, a_scale, b_scale, **options)
            yield select(
                intrinsic(f"wmma.{word}.f32.16x16x128.f8f6f4")(*operands, *scales), result, type=c.type, when=guards
            )


def rules(target: Target) -> Iterator[Selection]:
    for family in (_mfma(target), _scaled_mfma(), _wmma(target), _scaled_wmma()):
        yield from family
