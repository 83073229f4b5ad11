"""Conversions between integers and floats, and between floats. Each rounds once."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import choose, fits_signed, fits_unsigned, width
from ..ops import (
    ashr,
    ctlz,
    fabs,
    fcmp,
    fma,
    fpext,
    fptosi,
    fptoui,
    fptrunc,
    ftrunc,
    icmp,
    intrinsic,
    ldexp,
    select,
    sext,
    sitofp,
    trunc,
    uitofp,
    umin,
    zext,
)
from ..patterns import Flag, Node, constants, literal, variable, variables
from ..rewrites import Rewrite, rewrite
from ..types import BF16, F16, F32, F64, I32, I64, INT
from .common import PERM, bits_of, float_of, high, low, pair

half, single, double = variable("half", F16), variable("single", F32), variable("double", F64)
dword, wide = variable("dword", I32), variable("wide", I64)

_ROUND_TO_BFLOAT = intrinsic("internal.round.bf16")


def _rounded_to_odd(value: Node) -> Node:
    """A float that rounds to any narrower type as the double would: if inexact, its last bit is set."""
    nearest = fptrunc(value, type=F32)
    back, bits = fpext(nearest, type=F64), bits_of(nearest)
    towards_zero = bits - zext(fcmp("olt", fabs(value), fabs(back)), type=I32)
    return float_of(towards_zero | zext(fcmp("one", value, back), type=I32))


def _between_floats(target: Target) -> Iterator[Rewrite]:
    yield rewrite(fpext(half), fpext(fpext(half, type=F32), type=F64), type=F64)
    yield rewrite(fptrunc(double), fptrunc(_rounded_to_odd(double), type=F16), type=F16)
    yield rewrite(_ROUND_TO_BFLOAT(double), _ROUND_TO_BFLOAT(_rounded_to_odd(double), type=I32))
    if target.processor.pick(gfx950=True, gfx125=True):
        first, second = variables("first second", F32)
        packed = PERM(_ROUND_TO_BFLOAT(second), _ROUND_TO_BFLOAT(first), 0x05040100)
        yield rewrite(packed, intrinsic("internal.round.pk.bf16")(first, second, type=I32))
    else:
        bits = bits_of(single)
        rounded = (bits >> 16 & 1) + bits + 0x7FFF
        yield rewrite(_ROUND_TO_BFLOAT(single), select(fcmp("uno", single, single), bits | 0x400000, rounded) >> 16)
    # A permutation can pick the high half itself.
    a, b = variables("a b", I32)
    (selector,) = constants("selector", I32)
    for pattern, first_byte in ((PERM(a, b >> 16, selector), 0), (PERM(a >> 16, b, selector), 4)):
        picks = [(selector >> 8 * byte & 255) - first_byte for byte in range(4)]
        moved = sum((it.between(0, 1) * 2 << 8 * byte for byte, it in enumerate(picks)), selector)
        is_plain = [selector & 0x08080808 & ~(selector << 1) == 0, *(it.between(2, 3) == 0 for it in picks)]
        yield rewrite(pattern, PERM(a, b, moved), when=is_plain)


def _to_floats() -> Iterator[Rewrite]:
    for convert, fits in ((uitofp, fits_unsigned), (sitofp, fits_signed)):
        root = convert(wide)
        yield rewrite(root, convert(low(wide), like=root), when=fits(wide, 32))
        # Integers that a float cannot hold are beyond the greatest half.
        for integer in (dword, wide):
            yield rewrite(convert(integer), fptrunc(convert(integer, type=F32), type=F16), type=F16)
        upper = convert(high(wide), type=F64)
        yield rewrite(convert(wide), fma(upper, 2.0**32, uitofp(low(wide), type=F64)), type=F64)
    # The top 32 bits are converted, with the last one set if any below them is.
    zeros = umin(ctlz(high(wide), flags=Flag.EDGE_IS_POISON), 32)
    raised = ops.shl(wide, zeros)
    yield rewrite(uitofp(wide), ldexp(uitofp(high(raised) | umin(low(raised), 1), type=F32), 32 - zeros), type=F32)
    yield rewrite(sitofp(wide), ops.copysign(uitofp(ops.abs_(wide), type=F32), float_of(high(wide))), type=F32)


def _to_integers() -> Iterator[Rewrite]:
    """The 32-bit instructions saturate, and give zero for a NaN."""
    for convert, saturating, extend in ((fptoui, ops.fptoui_sat, zext), (fptosi, ops.fptosi_sat, sext)):
        yield rewrite(convert(half), convert(fpext(half, type=F32), type=I32), type=I32)
        yield rewrite(convert(half), extend(convert(half, type=I32), type=I64), type=I64)
        root = saturating(half)
        yield rewrite(root, saturating(fpext(half, type=F32), like=root))
        for value in (single, double):
            yield rewrite(saturating(value), convert(value, type=I32), type=I32)
    for value, convert in ((single, fptoui), (double, fptoui), (double, fptosi)):
        whole = ftrunc(value)
        upper = ops.floor(whole * 2.0**-32)
        lower = fptoui(fma(upper, -(2.0**32), whole), type=I32)
        yield rewrite(convert(value), pair(lower, convert(upper, type=I32)), type=I64)
    sign = sext(ashr(bits_of(single), 31), type=I64)
    yield rewrite(fptosi(single), (fptoui(fabs(single), type=I64) ^ sign) - sign, type=I64)
    for value in (single, double):
        result = select(fcmp("oge", value, 2.0**64), -1, fptoui(value, type=I64))
        yield rewrite(ops.fptoui_sat(value), select(fcmp("ogt", value, 0.0), result, 0), type=I64)
        result = select(fcmp("oge", value, 2.0**63), (1 << 63) - 1, fptosi(value, type=I64))
        result = select(fcmp("ole", value, -(2.0**63)), -(1 << 63), result)
        yield rewrite(ops.fptosi_sat(value), select(fcmp("ord", value, value), result, 0), type=I64)


def rules(target: Target) -> Iterator[Rewrite]:
    for family in (_between_floats(target), _to_floats(), _to_integers()):
        yield from family


def early_rules(target: Target) -> Iterator[Rewrite]:
    """For integers of more than 64 bits."""
    integer = variable("integer", INT)
    bits, is_wide = width(integer), width(integer) > 64
    zeros = ctlz(integer)
    raised = integer << zeros
    for type, top, exact in ((F64, I64, F64), (F32, I64, F32), (F16, I32, F64), (BF16, I32, F64)):
        digits = trunc(raised >> (bits - top.bits), type=top) | zext(icmp("ne", raised << top.bits, 0), type=top)
        result = ldexp(uitofp(digits, type=exact), ops.sub(bits - top.bits, trunc(zeros, type=I32)))
        yield rewrite(uitofp(integer), result if type == exact else fptrunc(result, type=type), type=type, when=is_wide)
        magnitude = uitofp(ops.abs_(integer), type=type)
        yield rewrite(sitofp(integer), select(icmp("slt", integer, 0), -magnitude, magnitude), type=type, when=is_wide)

    narrow = variable("narrow", F16 | BF16 | F32)
    for convert in (fptoui, fptosi):
        root = convert(narrow, type=INT)
        yield rewrite(root, convert(fpext(narrow, type=F64), like=root), when=width() > 64)
    root = fptoui(double, type=INT)
    shift = ops.smax(ops.frexp_exponent(double, type=I32) - 64, 0)
    digits = fptoui(ldexp(double, -shift), type=I64)
    yield rewrite(root, zext(digits, like=root) << zext(shift, like=root), when=width() > 64)
    root = fptosi(double, type=INT)
    magnitude = fptoui(fabs(double), like=root)
    yield rewrite(root, select(fcmp("olt", double, 0.0), ops.sub(0, magnitude), magnitude), when=width() > 64)

    for saturating, convert, is_signed in ((ops.fptoui_sat, fptoui, 0), (ops.fptosi_sat, fptosi, 1)):
        root = saturating(narrow, type=INT)
        yield rewrite(root, saturating(fpext(narrow, type=F64), like=root), when=width() > 64)
        root = saturating(double, type=INT)
        limit = literal(choose(width() > 1024, 1024, width() - is_signed) + 1023 << 52, F64)
        greatest = literal(-1, like=root) >> is_signed
        result = select(fcmp("oge", double, limit), greatest, convert(double, like=root))
        result = select(fcmp("ole", double, -limit if is_signed else 0.0), ~greatest, result)
        yield rewrite(root, select(fcmp("ord", double, double), result, 0), when=width() > 64)
