"""The notation for the right-hand side of a selection rule: trees of machine instructions.

``M.v_add_f32(a, b, clamp=1)`` is an instruction, with its uses in the order of its row and its modifiers as keywords.
It stands for its first def, and ``inst[1]`` for its second. A rule is left out on a processor that lacks one of its
instructions. Selection moves operands to the registers that a row takes, and folds negations into modifiers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..expressions import Expr
from ..patterns import Node
from ..rule_sets import Rule
from ..types import ANY, Type


@dataclass(frozen=True, eq=False)
class Machine:
    """An instruction, or one of the actions of the codegen crate's ``Action``."""

    name: str
    uses: tuple[Source, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, index: int) -> Def:
        return Def(self, index)


@dataclass(frozen=True, eq=False)
class Def:
    of: Machine
    index: int


@dataclass(frozen=True, eq=False)
class Part:
    of: Source
    first: int
    dwords: int


@dataclass(frozen=True)
class Special:
    """A scalar register by its number, or with none the absent operand. No dwords means as wide as a lane mask."""

    number: int | None = None
    dwords: int = 0


@dataclass(frozen=True)
class Argument:
    """An operand of a role."""

    index: int


#: A part of the pattern, a constant's bits, or any of the classes above.
Source: TypeAlias = Node | Expr | int | Machine | Def | Part | Special | Argument
#: A tuple gives the members of a struct. A list is emitted in order, and its last entry is the result.
Result: TypeAlias = Source | tuple[Source, ...] | list[Source]

#: Also an undefined dword, in ``join`` or as a destination's old value.
OFF = Special()
VCC, M0, EXEC = Special(106), Special(124, 1), Special(126)


class _Instructions:
    def __getattr__(self, name: str) -> Callable[..., Machine]:
        """A name that ends in ``_mask`` takes ``_b32`` or ``_b64`` by the wave size.

        Keywords that are not modifiers: ``form`` ("sdwa", "full_dpp"...); ``test``, a uniform condition of the pattern
        for SCC; ``m0`` and ``vcc``, what goes there; ``dwords``, the width of a variable def, else that of the root;
        ``volatile`` and ``asynchronous``. A DPP form may have one more use: the destination's old value.
        """
        return lambda *uses, **options: Machine(name, uses, options)


M = _Instructions()


def instruction(name: str) -> Callable[..., Machine]:
    """``M.name``, for names that are computed."""
    return M.__getattr__(name)


def join(*pieces: Source) -> Machine:
    """The pieces end to end. A literal is one dword."""
    return Machine("concat", pieces)


def part(tuple_: Source, first: int, dwords: int = 1) -> Part:
    return Part(tuple_, first, dwords)


def low(pair: Source) -> Part:
    return Part(pair, 0, 1)


def high(pair: Source) -> Part:
    return Part(pair, 1, 1)


def to_sgprs(value: Source) -> Machine:
    """The first active lane, at no cost if the value is in SGPRs already."""
    return Machine("move", (value,), {"class": "sgpr"})


def to_vgprs(value: Source) -> Machine:
    return Machine("move", (value,), {"class": "vgpr"})


def pseudo(action: str, *constant: Expr | int) -> Machine:
    """``barrier``, ``async_mark``, and with a constant ``wait_async_mark`` or ``schedule_barrier``."""
    return Machine(action, constant)


@dataclass(frozen=True)
class Selection:
    """A rule, before it is known whether a processor has its instructions."""

    pattern: Node
    result: Result
    type: Type
    when: Expr | Iterable[Expr]
    priority: int
    is_test: bool = False

    def rule(self, priority: int = 0) -> Rule[Result]:
        return Rule(self.pattern, self.result, type=self.type, when=self.when, priority=self.priority + priority)


def select(
    pattern: Node, result: Result, *, type: Type = ANY, when: Expr | Iterable[Expr] = (), priority: int = 0
) -> Selection:
    """A rule made only of scalar instructions applies to uniform values, and there it wins.

    Guards may ask ``fact(name, part)`` for ``in_vgprs``, ``exact_mask`` (no bit is set for an inactive lane),
    ``canonical`` (made by float arithmetic), ``denormals_32`` and ``denormals_16_64``. Of rules with the same pattern
    and guards, the first that the processor can have is kept.
    """
    return Selection(pattern, result, type, when, priority)


def test(pattern: Node, result: Result, *, when: Expr | Iterable[Expr] = ()) -> Selection:
    """Scalar instructions that leave a uniform condition in SCC."""
    return Selection(pattern, result, ANY, when, 0, is_test=True)
