"""Building blocks that several topics share."""

from __future__ import annotations

from ..expressions import fact
from ..ops import bitcast, concat, intrinsic, select, slice_, trunc, zext
from ..patterns import Leaf, Node, Operand
from ..types import F32, I32, I64, Type

# The instructions behind these are accurate to about 1 ULP, and for ``float`` they take denormals as zero.
RCP, RSQ, SQRT, EXP2, LOG2, SIN, COS, FRACT = (
    intrinsic(name, "F>F") for name in ("rcp", "rsq", "sqrt", "exp2", "log", "sin", "cos", "fract")
)
PERM = intrinsic("perm", "III>I")

FLUSHES_DENORMALS = fact("flushes_denormals")


def low(wide: Operand) -> Node:
    return trunc(wide, type=I32)


def high(wide: Operand) -> Node:
    return slice_(wide, imm=1, type=I32)


def pair(low: Operand, high: Operand, type: Type = I64) -> Node:
    return concat(low, high, type=type)


def widened(dword: Operand) -> Node:
    return zext(dword, type=I64)


def bits_of(value: Operand) -> Node:
    return bitcast(value, type=I32)


def float_of(bits: Operand) -> Node:
    return bitcast(bits, type=F32)


def pick(condition: Leaf, if_true: int | float, if_false: int | float) -> Node:
    """One of two ``i32`` or ``float`` constants."""
    return select(condition, if_true, if_false, type=F32 if isinstance(if_true, float) else I32)
