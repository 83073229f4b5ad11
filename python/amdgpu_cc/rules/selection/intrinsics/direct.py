"""Rules for intrinsics that are one instruction, with the operands' sizes taken from its row."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ....targets.instructions import instructions
from ....targets.processors import Target
from ...expressions import Expr
from ...ops import intrinsic
from ...patterns import Constant, Node, variable
from ...types import B16, B32, VOID, Type, bits
from ..machine import Selection, instruction, select

Modifiers = Callable[..., dict[str, Any]]


def of_dwords(dwords: int) -> Type:
    return B16 | B32 if dwords == 1 else bits(32 * dwords)


def direct(
    target: Target,
    name: str,
    row_name: str,
    order: str = "",
    modifiers: Modifiers | None = None,
    type: Type | None = None,
) -> Iterator[Selection]:
    """``order`` has a character for each operand of the intrinsic: the number of the use that it is, or ``k`` for a
    constant. ``modifiers`` takes the constants. With no order, the operands are the uses."""
    row = instructions(target).get(row_name)
    if row is None:
        return
    sizes = [operand.dwords for operand in row.operands]
    uses = [variable(f"x{index}", of_dwords(dwords)) for index, dwords in enumerate(sizes[row.defs :])]
    order = order or "".join(map(str, range(len(uses))))
    operands: list[Node | Constant] = [Constant("k") if place == "k" else uses[int(place)] for place in order]
    options = modifiers(*(it for it in operands if isinstance(it, Expr))) if modifiers else {}
    inst = instruction(row_name)(*(use for use in uses if any(use is it for it in operands)), **options)
    yield select(intrinsic(name)(*operands), inst, type=type or (of_dwords(sizes[0]) if row.defs else VOID))


def clamped(clamp: Expr) -> dict[str, Any]:
    return {"clamp": clamp}
