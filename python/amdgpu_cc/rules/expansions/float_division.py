"""Division and square root: correctly rounded, unless flags or ``!fpmath`` allow less."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from ..expressions import either, fact, has_flags
from ..ops import (
    extractvalue,
    fabs,
    fcmp,
    fdiv,
    fma,
    fmul,
    fpext,
    fptrunc,
    frexp_exponent,
    frexp_mantissa,
    intrinsic,
    is_fpclass,
    ldexp,
    select,
    sqrt,
)
from ..patterns import Flag, Node, literal, variable, variables
from ..rewrites import Rewrite, rewrite
from ..types import F16, F32, F64, I1, I32, Type, struct
from .common import FLUSHES_DENORMALS, RCP, RSQ, SQRT, bits_of, float_of, pick

_FIX_UP = intrinsic("div.fixup", "FFF>F")
_ZERO_OR_INFINITY = 0x260
_IS_RELAXED = has_flags(Flag.RELAXED_ACCURACY)


def _refined(reciprocal: Node, y: Node) -> Node:
    """A Newton step, which doubles the digits that are right."""
    return fma(fma(-y, reciprocal, 1.0), reciprocal, reciprocal)


def _corrected(quotient: Node, x: Node, y: Node, reciprocal: Node) -> Node:
    return fma(fma(-y, quotient, x), reciprocal, quotient)


def _in_wider_type(x: Node, y: Node, wider: Type) -> Node:
    """Twice the digits and two more make rounding twice harmless, and no step meets a denormal."""
    dividend, divisor = fpext(x, type=wider), fpext(y, type=wider)
    reciprocal = RCP(divisor) if wider == F32 else _refined(RCP(divisor), divisor)
    return _FIX_UP(fptrunc(_corrected(dividend * reciprocal, dividend, divisor, reciprocal), type=x.type), y, x)


def _scaled_quotient(x: Node, y: Node) -> Node:
    """The sequence that the hardware's division helpers are made for."""
    type = x.type
    scaled_y, scaled_x = (intrinsic("div.scale")(x, y, literal(which, I1), type=struct(type, I1)) for which in (0, 1))
    divisor, dividend = (extractvalue(scaled, imm=0, type=type) for scaled in (scaled_y, scaled_x))
    reciprocal = _refined(RCP(divisor), divisor)
    if type == F64:
        reciprocal = _refined(reciprocal, divisor)
    quotient = dividend * reciprocal
    if type == F32:
        quotient = _corrected(quotient, dividend, divisor, reciprocal)
    was_scaled = extractvalue(scaled_x, imm=1, type=I1)
    rounded = intrinsic("div.fmas")(fma(-divisor, quotient, dividend), reciprocal, quotient, was_scaled, type=type)
    return _FIX_UP(rounded, y, x)


def _approximate_division(type: Type) -> Iterator[Rewrite]:
    x, y = variables("x y", type)
    for divisor, reciprocal in ((SQRT(y), RSQ(y)), (y, RCP(y))):
        yield rewrite(fdiv(1.0, divisor, flags=Flag.APPROXIMATE), reciprocal)
        yield rewrite(root := fdiv(x, divisor, flags=Flag.APPROXIMATE), fmul(x, reciprocal, flags_of=root))
    yield rewrite(fdiv(-1.0, y, flags=Flag.APPROXIMATE), RCP(-y))


def _division() -> Iterator[Rewrite]:
    yield from _approximate_division(F16)
    yield from _approximate_division(F32)
    x, y = variables("x y", F16)
    yield rewrite(fdiv(x, y), _in_wider_type(x, y, F32))

    x, y = variables("x y", F32)
    yield rewrite(fdiv(1.0, y), RCP(y), when=[_IS_RELAXED, FLUSHES_DENORMALS])
    yield rewrite(fdiv(1.0, y), ldexp(RCP(frexp_mantissa(y)), -frexp_exponent(y, type=I32)), when=_IS_RELAXED)
    # The reciprocal of a huge divisor would be flushed.
    scale = pick(fcmp("ogt", fabs(y), 2.0**96), 2.0**-32, 1.0)
    yield rewrite(intrinsic("fdiv.fast")(x, y), scale * (x * RCP(y * scale)))
    yield rewrite(fdiv(x, y), scale * (x * RCP(y * scale)), when=[_IS_RELAXED, FLUSHES_DENORMALS])
    exponent = frexp_exponent(x, type=I32) - frexp_exponent(y, type=I32)
    yield rewrite(fdiv(x, y), ldexp(frexp_mantissa(x) * RCP(frexp_mantissa(y)), exponent), when=_IS_RELAXED)
    # The division helpers need denormals between their steps.
    yield rewrite(fdiv(x, y), _in_wider_type(x, y, F64), when=fact("keeps_denormals") == 0)
    yield rewrite(fdiv(x, y), _scaled_quotient(x, y))

    x, y = variables("x y", F64)
    reciprocal = _refined(_refined(RCP(y), y), y)
    yield rewrite(fdiv(x, y, flags=Flag.APPROXIMATE), _FIX_UP(_corrected(x * reciprocal, x, y, reciprocal), y, x))
    yield rewrite(fdiv(x, y), _scaled_quotient(x, y))


def _float_root() -> Iterator[Rewrite]:
    x = variable("x", F32)
    yield rewrite(sqrt(x), SQRT(x), when=either(has_flags(Flag.APPROXIMATE), _IS_RELAXED & FLUSHES_DENORMALS))
    is_tiny = fcmp("olt", x, 2.0**-64)
    scaled = ldexp(x, pick(is_tiny, 64, 0))
    root = SQRT(scaled)
    unscale = pick(is_tiny, 2.0**-32, 1.0)
    yield rewrite(sqrt(x), root * unscale, when=_IS_RELAXED)
    # The right root is this one or a neighbour: x lies between its products with the two. Beside zero and infinity
    # a neighbour is a NaN or makes one, and the tests fail.
    below, above = float_of(bits_of(root) - 1), float_of(bits_of(root) + 1)
    best = select(fcmp("ole", fma(-below, root, scaled), 0.0), below, root)
    best = select(fcmp("ogt", fma(-above, root, scaled), 0.0), above, best)
    yield rewrite(sqrt(x), best * unscale)


def _double_root() -> Iterator[Rewrite]:
    """Goldschmidt's iteration on the root and half its reciprocal, then two corrections by the exact residual."""
    x = variable("x", F64)
    is_tiny = fcmp("olt", x, 2.0**-767)
    scaled = ldexp(x, pick(is_tiny, 256, 0))
    estimate = RSQ(scaled)
    root, half = scaled * estimate, estimate * 0.5
    error = fma(-half, root, 0.5)
    root, half = fma(root, error, root), fma(half, error, half)
    for _ in range(2):
        root = fma(fma(-root, root, scaled), half, root)
    yield rewrite(sqrt(x), select(is_fpclass(x, _ZERO_OR_INFINITY), x, ldexp(root, pick(is_tiny, -128, 0))))


def rules(target: Target) -> Iterator[Rewrite]:
    half = variable("half", F16)
    yield rewrite(sqrt(half), SQRT(half))
    for family in (_division, _float_root, _double_root):
        yield from family()
