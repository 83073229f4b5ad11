"""Float operations that are a few instructions."""

from __future__ import annotations

from collections.abc import Iterator
from math import nan

from ...targets.processors import Target
from .. import ops
from ..ops import canonicalize, copysign, fabs, fcmp, fma, fpext, ftrunc, intrinsic, maxnum, minnum, reinterpret, select
from ..patterns import Flag, Node, literal, variables
from ..rewrites import Rewrite, rewrite
from ..types import F16, F32, F64, I1, I32, I64, V2BF16, V2F16, V2F32, V2F64, Type
from .common import bits_of, float_of, high, pair


def _copy_sign(type: Type) -> Iterator[Rewrite]:
    x, y = variables("x y", type)

    def merged(magnitude: Node, sign: Node, bit: int) -> Node:
        return magnitude & (1 << bit) - 1 | sign & -(1 << bit)

    if type == F16:
        yield rewrite(
            copysign(x, y), reinterpret(merged(reinterpret(x, type=I32), reinterpret(y, type=I32), 15), type=F16)
        )
    elif type == F32:
        yield rewrite(copysign(x, y), float_of(merged(bits_of(x), bits_of(y), 31)))
    else:
        yield rewrite(copysign(x, y), pair(ops.slice_(x, imm=0, type=I32), merged(high(x), high(y), 31), F64))


def _extremes(target: Target, type: Type) -> Iterator[Rewrite]:
    x, y = variables("x y", type)
    processor = target.processor
    for bare, propagating, quiet in ((minnum, ops.minimum, ops.minimumnum), (maxnum, ops.maximum, ops.maximumnum)):
        # In IEEE mode the instructions answer a signalling NaN with a NaN.
        operands = (canonicalize(x), canonicalize(y)) if processor.has("ieee_mode") else (x, y)
        yield rewrite(quiet(x, y, flags=Flag.NO_NANS), bare(x, y))
        yield rewrite(quiet(x, y), bare(*operands))
        if not processor.descends_from("gfx12"):
            yield rewrite(propagating(x, y, flags=Flag.NO_NANS), bare(x, y))
            yield rewrite(propagating(x, y), select(fcmp("ord", x, y), bare(x, y), nan))


def _scalars(target: Target, type: Type) -> Iterator[Rewrite]:
    x, y = variables("x y", type)
    yield from _copy_sign(type)
    yield from _extremes(target, type)
    whole = ftrunc(x)
    step = select(fcmp("oge", fabs(x - whole), 0.5), 1.0, 0.0, type=type)
    yield rewrite(ops.round_(x), whole + copysign(step, x))
    yield rewrite(ops.frexp_mantissa(x), intrinsic("frexp.mant", "F>F")(x))
    source = fpext(x, type=F32) if type == F16 else x
    exponent = intrinsic("frexp.exp")(source, type=I32)
    yield rewrite(ops.frexp_exponent(x), exponent, type=I32)
    yield rewrite(ops.frexp_exponent(x), ops.sext(exponent, type=I64), type=I64)
    for predicate in ("false", "true"):
        yield rewrite(fcmp(predicate, x, y), literal(int(predicate == "true"), I1))


def rules(target: Target) -> Iterator[Rewrite]:
    for type in (F16, F32, F64):
        yield from _scalars(target, type)
    a, b, c = variables("a b c", F16 | F32 | F64 | V2F16 | V2BF16 | V2F32 | V2F64)
    yield rewrite(root := ops.fmuladd(a, b, c), fma(a, b, c, flags_of=root))
