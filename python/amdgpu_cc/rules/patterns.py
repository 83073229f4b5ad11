"""Trees of operations, which serve as patterns and as replacements."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import TypeAlias

from .expressions import Expr
from .types import ANY, Type


class Flag(enum.IntFlag):
    """The ir crate's ``Flags``."""

    NUW = enum.auto()
    NSW = enum.auto()
    EXACT = enum.auto()
    DISJOINT = enum.auto()
    NON_NEGATIVE = enum.auto()
    IN_BOUNDS = enum.auto()
    EDGE_IS_POISON = enum.auto()
    NO_NANS = enum.auto()
    NO_INFS = enum.auto()
    NO_SIGNED_ZEROS = enum.auto()
    RECIPROCAL = enum.auto()
    CONTRACT = enum.auto()
    APPROXIMATE = enum.auto()
    REASSOCIATE = enum.auto()
    RELAXED_ACCURACY = enum.auto()
    IN_VGPRS = enum.auto()


INT_PREDICATES = ("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"),
)


def _operator(on_ints: str, on_floats: str = "", *, swapped: bool = False) -> Callable[[Node, Operand], Node]:
    def method(self: Node, other: Operand) -> Node:
        is_float = isinstance(other, float) or self.type.is_float or (isinstance(other, Node) and other.type.is_float)
        operation = OPERATIONS[on_floats if is_float and on_floats else on_ints]
        return operation(other, self) if swapped else operation(self, other)

    return method


class Node:
    """An operation on operands, or with no ``op`` a variable.

    Python's operators build nodes too: float operations if an operand's type says so, and ``>>`` is ``lshr``.
    """

    def __init__(
        self,
        op: str | None,
        args: tuple[Operand, ...] | None = None,
        type: Type = ANY,
        *,
        name: str = "",
        imm: Expr | int | None = None,
        flags: int = 0,
        flags_of: Node | None = None,
        like: Leaf | None = None,
        one_use: bool = False,
        commutes: bool = False,
        signature: str = "",
    ) -> None:
        self.op, self.args, self.type, self.name, self.imm = op, args, type, name or op or "_", imm
        self.flags, self.flags_of, self.like = int(flags), flags_of, like
        self.one_use, self.commutes, self.signature = one_use, commutes, signature

    __add__, __radd__ = _operator("add", "fadd"), _operator("add", "fadd", swapped=True)
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", swapped=True)
    __mul__, __rmul__ = _operator("mul", "fmul"), _operator("mul", "fmul", swapped=True)
    __and__, __rand__ = _operator("and"), _operator("and", swapped=True)
    __or__, __ror__ = _operator("or"), _operator("or", swapped=True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", swapped=True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", swapped=True)
    __rshift__, __rrshift__ = _operator("lshr"), _operator("lshr", swapped=True)

    def __neg__(self) -> Node:
        return OPERATIONS["fneg"](self) if self.type.is_float else 0 - self

    def __invert__(self) -> Node:
        return self ^ -1

    def __repr__(self) -> str:
        return self.name if self.args is None else f"{self.name}({', '.join(map(repr, self.args))})"


class Constant(Expr):
    """Matches any constant, and stands for its bits, zero-extended, in expressions."""

    def __init__(self, name: str, type: Type = ANY) -> None:
        super().__init__("query", "imm", self)
        self.label, self.type = name, type

    def __repr__(self) -> str:
        return self.label


#: What a rule can refer to in its pattern.
Leaf: TypeAlias = Node | Constant
Operand: TypeAlias = Node | Expr | int | float

OPERATIONS: dict[str, Operation] = {}


class Operation:
    """Builds nodes. In a signature such as ``bTT>T``, a capital stands for one type wherever it occurs: ``T`` is any,
    ``I`` has integers and ``F`` floats. ``b`` is a condition, and ``*`` is free. No signature allows any operands.
    """

    def __init__(
        self, op: str, signature: str = "", *, commutes: bool = False, name: str = "", imm: int | None = None
    ) -> None:
        self.op, self.signature, self.commutes, self.name, self.imm = op, signature, commutes, name or op, imm
        OPERATIONS.setdefault(op, self)

    def __call__(
        self,
        *args: Operand,
        type: Type = ANY,
        imm: Expr | int | None = None,
        flags: int = 0,
        flags_of: Node | None = None,
        like: Leaf | None = None,
        one_use: bool = False,
        commutes: bool | None = None,
    ) -> Node:
        """``flags`` are required in a pattern and set in a replacement, which may also take the flags of a matched
        instruction (``flags_of``) and the type of a matched value (``like``)."""
        if type == ANY and self.signature[-1:].isupper():
            linked = (arg for arg, kind in zip(args, self.signature, strict=False) if kind == self.signature[-1])
            type = next((arg.type for arg in linked if isinstance(arg, Node | Constant) and arg.type != ANY), ANY)
        return Node(
            self.op,
            args,
            type,
            name=self.name,
            imm=self.imm if imm is None else imm,
            flags=flags,
            flags_of=flags_of,
            like=like,
            one_use=one_use,
            commutes=self.commutes if commutes is None else commutes,
            signature=self.signature,
        )

    def any(self, type: Type = ANY) -> Node:
        """A pattern for this operation with any operands."""
        return Node(self.op, None, type, name=self.name, imm=self.imm)


def variable(name: str, type: Type = ANY) -> Node:
    return Node(None, None, type, name=name)


def variables(names: str, type: Type = ANY) -> tuple[Node, ...]:
    return tuple(variable(name, type) for name in names.split())


def constants(names: str, type: Type = ANY) -> tuple[Constant, ...]:
    return tuple(Constant(name, type) for name in names.split())


def literal(value: Expr | int | float, type: Type = ANY, *, like: Leaf | None = None) -> Node:
    """A constant with its type said. An int gives the bits, whatever the type."""
    imm = type.encode(value) if isinstance(value, float) else value
    return Node("const", None, type, name=repr(value), imm=imm, like=like)


def undef(type: Type = ANY, *, like: Leaf | None = None) -> Node:
    return Node("undef", None, type, like=like)


class _AnyValue(Node):
    """Each occurrence matches on its own."""


any_value: Node = _AnyValue(None)
