"""Integer division and remainder. A quotient and a remainder of the same operands share all but their last steps."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import Expr, either, fits_signed, fits_unsigned, is_power_of_two, maximum_of, signed
from ..ops import ashr, fma, fptoui, icmp, sdiv, select, sext, srem, udiv, uitofp, umul_high, urem, zext
from ..patterns import Constant, Flag, Node, variable, variables
from ..rewrites import Rewrite, rewrite
from ..types import F32, F64, I32, I64, Type
from .common import RCP, low, widened

#: Below 2**21, a dividend plus a half is further from every multiple of the divisor than float rounding can move it.
_EXACT_IN_FLOAT = 20


def _by_unsigned_constant(x: Node, d: Constant, bits: int) -> Iterator[Rewrite]:
    """Multiplies by the reciprocal, rounded up. That is exact if its error times the dividend stays below one."""
    yield rewrite(udiv(x, d), 0, when=d == 0)
    yield rewrite(udiv(x, d), 0, when=maximum_of(x) < d)
    yield rewrite(udiv(x, d), x >> d.trailing_zeros(), when=is_power_of_two(d))
    yield rewrite(urem(x, d), x & (d - 1), when=is_power_of_two(d))
    yield rewrite(udiv(x, d), zext(icmp("uge", x, d), type=x.type), when=maximum_of(x) < 2 * d)

    def scaled(shift: Expr | int) -> tuple[Expr, Expr]:
        factor = (1 << shift) // d + 1
        return factor, (factor * d - (1 << shift)) * maximum_of(x) < 1 << shift

    log = d.bit_length() - 1
    if bits == 32:
        # One full-rate multiplication of 24-bit numbers, if the product fits.
        shift = maximum_of(x).bit_length() + log + 1
        factor, _ = scaled(shift)
        yield rewrite(udiv(x, d), x * factor >> shift, when=[shift < 32, factor * maximum_of(x) < 1 << 32])
    for extra in (0, log):
        factor, is_exact = scaled(bits + extra)
        yield rewrite(udiv(x, d), umul_high(x, factor) >> extra, when=is_exact)
    yield rewrite(udiv(x, d), udiv(x >> d.trailing_zeros(), d >> d.trailing_zeros()), when=d & 1 == 0)
    # The factor needs one more bit, which stands for adding the dividend.
    part = umul_high(x, ((2 << log) - d << bits) // d + 1)
    yield rewrite(udiv(x, d), ((x - part >> 1) + part) >> log)
    yield rewrite(urem(x, d), x - udiv(x, d) * d)


def _by_signed_constant(x: Node, d: Constant, bits: int) -> Iterator[Rewrite]:
    value, sign = signed(d), ashr(x, bits - 1)
    yield rewrite(sdiv(x, d), 0, when=d == 0)
    yield rewrite(sdiv(x, d), zext(icmp("eq", x, d), type=x.type), when=d == 1 << bits - 1)
    yield rewrite(sdiv(x, d), -sdiv(x, -value), when=value < 0)
    yield rewrite(sdiv(x, d), x, when=d == 1)
    log = d.trailing_zeros()
    yield rewrite(sdiv(x, d, flags=Flag.EXACT), ashr(x, log), when=is_power_of_two(d))
    yield rewrite(sdiv(x, d), ashr(x + (x >> bits - 1), 1), when=d == 2)
    yield rewrite(sdiv(x, d), ashr(x + (sign >> (bits - log)), log), when=is_power_of_two(d))
    yield rewrite(srem(x, d), x - (sdiv(x, d) << log), when=[is_power_of_two(d), value > 0])
    log = d.bit_length() - 1
    for extra in (0, log - 1):
        factor = (1 << bits + extra) // d + 1
        is_exact = factor * d - (1 << bits + extra) <= 2 << extra
        yield rewrite(sdiv(x, d), ashr(ops.smul_high(x, factor), extra) - sign, when=is_exact)
    yield rewrite(sdiv(x, d), ashr(ops.smul_high(x, (1 << bits + log) // d + 1) + x, log) - sign)
    yield rewrite(srem(x, d), x - sdiv(x, d) * d)


def _through_unsigned(x: Node, y: Node, bits: int) -> Iterator[Rewrite]:
    x_sign = ashr(x, bits - 1)
    sign = x_sign ^ ashr(y, bits - 1)
    magnitudes = ops.abs_(x), ops.abs_(y)
    yield rewrite(sdiv(x, y), (udiv(*magnitudes) ^ sign) - sign)
    yield rewrite(srem(x, y), (urem(*magnitudes) ^ x_sign) - x_sign)


def _dwords() -> Iterator[Rewrite]:
    x, y = variables("x y", I32)
    reciprocal = RCP(uitofp(y, type=F32))
    small = fptoui((uitofp(x, type=F32) + 0.5) * reciprocal, type=I32)
    yield rewrite(udiv(x, y), small, when=fits_unsigned(x, _EXACT_IN_FLOAT))
    yield rewrite(urem(x, y), x - udiv(x, y) * y, when=fits_unsigned(x, _EXACT_IN_FLOAT))
    dividend = ops.sitofp(x, type=F32)
    small = ops.fptosi((dividend + ops.copysign(0.5, dividend)) * RCP(ops.sitofp(y, type=F32)), type=I32)
    yield rewrite(sdiv(x, y), small, when=fits_signed(x, _EXACT_IN_FLOAT))
    yield rewrite(srem(x, y), x - sdiv(x, y) * y, when=fits_signed(x, _EXACT_IN_FLOAT))

    # An estimate of 2**32 / y from below, and a Newton step, leave the quotient at most two short
    # (Rodeheffer, "Software Integer Division").
    estimate = fptoui(reciprocal * (2.0**32 - 512), type=I32)
    quotient = umul_high(x, estimate + umul_high(estimate, -y * estimate))
    remainder = x - quotient * y
    for _ in range(2):
        quotient = quotient + zext(icmp("uge", remainder, y), type=I32)
        remainder = ops.umin(remainder, remainder - y)
    yield rewrite(udiv(x, y), quotient)
    yield rewrite(urem(x, y), remainder)


def _pairs() -> Iterator[Rewrite]:
    """A reciprocal that is a little too small gives the top 32 bits or more of the quotient, and then the rest."""
    x, y = variables("x y", I64)
    divisor = uitofp(y, type=F64)
    rough = RCP(divisor)
    reciprocal = fma(rough, fma(-divisor, rough, 1 - 2.0**-48), rough)
    first = fptoui(uitofp(x, type=F64) * reciprocal, type=I64)
    rest = x - first * y
    second = fptoui(uitofp(rest, type=F64) * reciprocal, type=I32)
    remainder = rest - widened(second) * y
    is_short = icmp("uge", remainder, y)
    yield rewrite(udiv(x, y), first + widened(second + zext(is_short, type=I32)))
    yield rewrite(urem(x, y), select(is_short, remainder - y, remainder))


def _narrowing() -> Iterator[Rewrite]:
    x, y = variables("x y", I64)
    for operation in (udiv, urem):
        is_small = [fits_unsigned(x, 32), fits_unsigned(y, 32)]
        yield rewrite(operation(x, y), widened(operation(low(x), low(y))), when=is_small, priority=1)
    for operation in (sdiv, srem):
        is_small = [fits_signed(x, 32), fits_signed(y, 32)]
        # The least i32 divided by -1 fits only in 64 bits.
        cannot_overflow = either(fits_signed(x, 31), fits_unsigned(y, 31))
        narrow = sext(operation(low(x), low(y)), type=I64)
        yield rewrite(operation(x, y), narrow, when=[*is_small, cannot_overflow], priority=1)


def _of_type(type: Type) -> Iterator[Rewrite]:
    x, y = variables("x y", type)
    is_positive = [fits_unsigned(x, type.bits - 1), fits_unsigned(y, type.bits - 1)]
    yield rewrite(sdiv(x, y), udiv(x, y), when=is_positive, priority=2)
    yield rewrite(srem(x, y), urem(x, y), when=is_positive, priority=2)
    n = variable("n")
    yield rewrite(udiv(x, ops.shl(1, n)), ops.lshr(x, n))
    yield rewrite(urem(x, power := ops.shl(1, n)), x & ops.sub(power, 1))
    yield from _by_unsigned_constant(x, Constant("d", type), type.bits)
    yield from _by_signed_constant(x, Constant("d", type), type.bits)
    yield from _through_unsigned(x, y, type.bits)


def rules(target: Target) -> Iterator[Rewrite]:
    for family in (_narrowing(), _dwords(), _pairs(), _of_type(I32), _of_type(I64)):
        yield from family
