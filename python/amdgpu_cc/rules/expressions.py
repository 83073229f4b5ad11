"""Integer expressions over what a pattern matched: guards, and computed constants.

They are written with Python's operators, and the matcher evaluates them on 128 bits. A comparison gives 0 or 1.
Join conditions with ``both``, ``either`` and ``unless``, since Python's ``and``, ``or`` and ``not`` cannot be recorded.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

from .types import RuleError

if TYPE_CHECKING:
    from .patterns import Leaf, Node


def _operator(name: str, *, swapped: bool = False) -> Callable[[Expr, Expr | int], Expr]:
    def method(self: Expr, other: Expr | int) -> Expr:
        if not isinstance(other, Expr | int):
            return NotImplemented
        return Expr("binary", name, *((other, self) if swapped else (self, other)))

    return method


class Expr:
    def __init__(self, kind: str, name: str, *operands: Any) -> None:
        self.kind, self.name, self.operands = kind, name, operands

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __floordiv__, __rfloordiv__ = _operator("div"), _operator("div", swapped=True)
    __mod__, __rmod__ = _operator("rem"), _operator("rem", swapped=True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", swapped=True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", swapped=True)
    __and__, __rand__ = _operator("and"), _operator("and", swapped=True)
    __or__, __ror__ = _operator("or"), _operator("or", swapped=True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", swapped=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", swapped=True)
    __le__, __ge__ = _operator("le"), _operator("le", swapped=True)

    def __eq__(self, other: Expr | int) -> Expr:  # type: ignore[override]
        return Expr("binary", "eq", self, other)

    def __ne__(self, other: Expr | int) -> Expr:  # type: ignore[override]
        return Expr("binary", "ne", self, other)

    def __hash__(self) -> int:
        return id(self)

    def __neg__(self) -> Expr:
        return 0 - self

    def __invert__(self) -> Expr:
        return self ^ -1

    def __abs__(self) -> Expr:
        return choose(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise RuleError("an expression has no value until it is matched; use both, either, unless or choose")

    def bit_length(self) -> Expr:
        return Expr("unary", "bit_length", self)

    def bit_count(self) -> Expr:
        return Expr("unary", "bit_count", self)

    def trailing_zeros(self) -> Expr:
        return Expr("unary", "trailing_zeros", self)

    def between(self, low: Expr | int, high: Expr | int) -> Expr:
        """Both ends count."""
        return both(self >= low, self <= high)


def freeze_expr(expr: Expr | int, index: Callable[[Leaf | None], int]) -> dict[str, Any]:
    """As the rewrite crate's ``Expr`` reads it. ``index`` numbers the pattern's nodes; None is the root."""
    if isinstance(expr, int):
        if -(1 << 63) <= expr < 1 << 64:
            return {"int" if expr < 1 << 63 else "unsigned": int(expr)}
        return freeze_expr(Expr("binary", "shl", expr >> 64, 64) | expr % (1 << 64), index)
    if expr.kind in ("query", "named"):
        return {expr.kind: [expr.name, index(expr.operands[0])]}
    operands = [freeze_expr(operand, index) for operand in expr.operands]
    if expr.kind == "choose":
        return {"choose": operands}
    return {expr.kind: [expr.name, operands[0] if expr.kind == "unary" else operands]}


def both(*conditions: Expr) -> Expr:
    return reduce(lambda left, right: Expr("binary", "both", left, right), conditions)


def either(*conditions: Expr) -> Expr:
    return reduce(lambda left, right: Expr("binary", "either", left, right), conditions)


def unless(condition: Expr) -> Expr:
    return condition == 0


def choose(condition: Expr, if_true: Expr | int, if_false: Expr | int) -> Expr:
    return Expr("choose", "", condition, if_true, if_false)


def is_power_of_two(value: Expr) -> Expr:
    return value.bit_count() == 1


def _query(name: str) -> Callable[..., Expr]:
    def query(value: Leaf | None = None) -> Expr:
        return Expr("query", name, value)

    return query


# Each takes a part of the pattern, and without one asks about the root.
imm_of, signed, width, flags_of = map(_query, ("imm", "signed", "width", "flags"))
is_constant, is_uniform, has_one_use = map(_query, ("is_constant", "is_uniform", "has_one_use"))
known_zeros, maximum_of, sign_bits = map(_query, ("known_zeros", "maximum", "sign_bits"))


def is_divergent(value: Leaf | None = None) -> Expr:
    return unless(is_uniform(value))


def fits_unsigned(value: Leaf, bits: int) -> Expr:
    return maximum_of(value) < 1 << bits


def fits_signed(value: Leaf, bits: int) -> Expr:
    return sign_bits(value) > width(value) - bits


def has_flags(flags: int, value: Node | None = None) -> Expr:
    return flags_of(value) & int(flags) == int(flags)


def fact(name: str, value: Leaf | None = None) -> Expr:
    """Something that the pass which runs the rules knows, such as an option or the function's float mode."""
    return Expr("named", name, value)


uniform, divergent = is_uniform(), is_divergent()
