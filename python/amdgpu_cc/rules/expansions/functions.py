"""Exponentials, logarithms and trigonometry, from the hardware's base-2 and whole-turn instructions."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import has_flags
from ..ops import exp2, fabs, fcmp, fma, fpext, fptrunc, ldexp, log2, select
from ..patterns import Flag, Node, variables
from ..rewrites import Rewrite, rewrite
from ..types import F16, F32, I32
from .common import COS, EXP2, FLUSHES_DENORMALS, FRACT, LOG2, SIN, pick

x, y = variables("x y", F32)
h, g = variables("h g", F16)

_IS_APPROXIMATE = has_flags(Flag.APPROXIMATE)
_BASES = ((ops.exp, ops.log, math.e), (ops.exp10, ops.log10, 10.0))


def _in_two_floats(value: float) -> tuple[float, float]:
    """A float just below a positive value, and the positive rest."""
    bits = F32.encode(value)
    head = max(it for it in struct.unpack("<2f", struct.pack("<2I", bits, bits - 1)) if it <= value)
    return head, value - head


def _exponentials() -> Iterator[Rewrite]:
    yield rewrite(exp2(h), EXP2(h))
    yield rewrite(exp2(x), EXP2(x), when=FLUSHES_DENORMALS)
    # A square reaches the denormals, which the instruction does not give.
    root = EXP2(x * 0.5)
    yield rewrite(exp2(x), root * root, when=_IS_APPROXIMATE)
    is_tiny = fcmp("olt", x, -126.0)
    yield rewrite(exp2(x), EXP2(x + pick(is_tiny, 64.0, 0.0)) * pick(is_tiny, 2.0**-64, 1.0))
    for power, _, base in _BASES:
        factor = math.log2(base)
        yield rewrite(power(h), fptrunc(EXP2(fpext(h, type=F32) * factor), type=F16))
        yield rewrite(power(x), EXP2(x * factor), when=[_IS_APPROXIMATE, FLUSHES_DENORMALS])
        root = EXP2(x * (factor / 2))
        yield rewrite(power(x), root * root, when=_IS_APPROXIMATE)
        # The product is kept to twice a float's digits, since its whole part takes some of them.
        head, tail = _in_two_floats(factor)
        whole = ops.roundeven(x * head)
        fraction = fma(x, tail, fma(x, head, -whole))
        result = ldexp(EXP2(fraction), ops.fptosi(whole, type=I32))
        result = select(fcmp("olt", x, -160 / factor), 0.0, result)
        yield rewrite(power(x), select(fcmp("ogt", x, 130 / factor), math.inf, result))


def _logarithms() -> Iterator[Rewrite]:
    yield rewrite(log2(h), LOG2(h))
    yield rewrite(log2(x), LOG2(x), when=FLUSHES_DENORMALS)
    is_tiny = fcmp("olt", x, 2.0**-126)
    yield rewrite(log2(x), LOG2(ldexp(x, pick(is_tiny, 32, 0))) - pick(is_tiny, 32.0, 0.0))
    for _, logarithm, base in _BASES:
        factor = math.log(2, base)
        yield rewrite(logarithm(h), fptrunc(LOG2(fpext(h, type=F32)) * factor, type=F16))
        yield rewrite(logarithm(x), log2(x) * factor, when=_IS_APPROXIMATE)
        head, tail = _in_two_floats(factor)
        binary = log2(x)
        yield rewrite(logarithm(x), fma(binary, head, binary * tail))


def _powers() -> Iterator[Rewrite]:
    """As accurate as the exponent's product with the logarithm allows. The special cases are C's."""
    magnitude = select(fcmp("oeq", fabs(x), 1.0) | fcmp("oeq", y, 0.0), 1.0, exp2(y * log2(fabs(x))))
    magnitude = select(fcmp("oeq", x, -1.0) & fcmp("uno", y, y), y, magnitude)
    is_whole = fcmp("oeq", ops.ftrunc(y), y)
    half = y * 0.5
    signed = select(is_whole & fcmp("one", ops.ftrunc(half), half), ops.copysign(magnitude, x), magnitude)
    is_complex = ops.is_fpclass(x, 0x18) & ~is_whole
    yield rewrite(ops.pow_(x, y), select(is_complex, math.nan, signed))
    yield rewrite(ops.pow_(h, g), fptrunc(ops.pow_(fpext(h, type=F32), fpext(g, type=F32)), type=F16))


def _trigonometry(target: Target) -> Iterator[Rewrite]:
    """The error is absolute, and grows with the angle."""
    turns: Node = x * (0.5 / math.pi)
    if not target.processor.descends_from("gfx10"):
        turns = FRACT(turns)
    tangent = ops.intrinsic("tan", "F>F")
    for function, result in ((ops.sin, SIN(turns)), (ops.cos, COS(turns)), (tangent, ops.fdiv(SIN(turns), COS(turns)))):
        yield rewrite(function(x), result)
        yield rewrite(function(h), fptrunc(function(fpext(h, type=F32)), type=F16))


def rules(target: Target) -> Iterator[Rewrite]:
    for family in (_exponentials(), _logarithms(), _powers(), _trigonometry(target)):
        yield from family
