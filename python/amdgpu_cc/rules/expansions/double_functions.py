"""Exponentials and logarithms of doubles, for which there is no instruction: a reduction and a series."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal

from ...targets.processors import Target
from .. import ops
from ..ops import fcmp, fma, ldexp, select
from ..patterns import Node, Operand, variable
from ..rewrites import Rewrite, refuse, rewrite
from ..types import F64, I32
from .common import pick

x = variable("x", F64)

#: Each base, as its natural logarithm.
_BASES = (
    (ops.exp, ops.log, Decimal(1)),
    (ops.exp2, ops.log2, Decimal(2).ln()),
    (ops.exp10, ops.log10, Decimal(10).ln()),
)


def _in_two_doubles(value: Decimal) -> tuple[float, float]:
    return float(value), float(value - Decimal(float(value)))


def _series(term: Node, coefficients: Sequence[float]) -> Node:
    """From the constant coefficient on."""
    total: Operand = coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total = fma(term, total, coefficient)
    return fma(term, total, coefficients[0])


def _power(base: Decimal) -> Node:
    head, tail = _in_two_doubles(Decimal(2).ln() / base)
    whole = ops.roundeven(x * (1 / head))
    rest = fma(whole, -tail, fma(whole, -head, x)) * float(base)
    result = ldexp(_series(rest, [1 / math.factorial(n) for n in range(14)]), ops.fptosi(whole, type=I32))
    return select(fcmp("ogt", x, 1100 * head), math.inf, select(fcmp("olt", x, -1100 * head), 0.0, result))


def _logarithm(base: Decimal) -> Node:
    """With the mantissa 1 + f near one, and s = f / (2 + f), its logarithm is 2 artanh s = f - s (f - r)."""
    mantissa = ops.frexp_mantissa(x)
    doubled = pick(fcmp("olt", mantissa, math.sqrt(0.5)), 1, 0)
    exponent = ops.sitofp(ops.frexp_exponent(x, type=I32) - doubled, type=F64)
    f = ldexp(mantissa, doubled) - 1.0
    s = ops.fdiv(f, f + 2.0)
    square = s * s
    natural = fma(-s, fma(-square, _series(square, [2 / n for n in range(3, 23, 2)]), f), f)
    head, tail = _in_two_doubles(Decimal(2).ln() / base)
    result = fma(exponent, head, fma(natural, float(1 / base), exponent * tail))
    result = select(fcmp("oeq", x, math.inf), x, select(fcmp("olt", x, 0.0), math.nan, result))
    return select(fcmp("oeq", x, 0.0), -math.inf, result)


def rules(target: Target) -> Iterator[Rewrite]:
    for power, logarithm, base in _BASES:
        yield rewrite(power(x), _power(base))
        yield rewrite(logarithm(x), _logarithm(base))
    for function in (ops.sin, ops.cos, ops.pow_):
        message = f"'llvm.{function.name}' is not supported for double: link a device library's function instead"
        yield refuse(function.any(F64), message)
