"""A kernel as a tree of statements on typed variables. Any expression may stand for any other of its type."""

from dataclasses import dataclass, field
from functools import cache, lru_cache
from hashlib import blake2b
from typing import NamedTuple

FLAT, GLOBAL, LDS, CONSTANT, PRIVATE = 0, 1, 3, 4, 5
#: The bytes that each work-item owns in each address space. Every pointer points to such a region.
REGION = 64
#: Private regions besides the first. The last is an array, which is indexed mostly by whole elements.
OBJECTS = ("left", "right", "array")
INPUT_BYTES = 2048
COUNTERS = ("add", "and", "or", "xor", "max", "min", "umax", "umin", "sub")


class Type(NamedTuple):
    #: "i", "f", "bf" or "p". A pointer's `bits` is its address space.
    kind: str
    bits: int
    #: Zero for a scalar.
    count: int = 0

    def __str__(self):
        return _spelling(self)

    @property
    def suffix(self):
        return f"{f'v{self.count}' if self.count else ''}{self.kind}{self.bits}"

    @property
    def width(self):
        return self.count or 1

    @property
    def mask(self):
        return (1 << self.bits) - 1

    @property
    def size(self):
        return self.bits * self.width // 8

    @property
    def is_float(self):
        return self.kind in ("f", "bf")

    @property
    def element(self):
        return Type(self.kind, self.bits)

    def of(self, element):
        """A type of this shape."""
        return Type(element.kind, element.bits, self.count)

    @property
    def as_integer(self):
        return self._replace(kind="i")


@cache
def _spelling(ty):
    name = {
        "i": f"i{ty.bits}",
        "f": {16: "half", 32: "float"}.get(ty.bits, "double"),
        "bf": "bfloat",
        "p": f"ptr addrspace({ty.bits})" if ty.bits else "ptr",
    }[ty.kind]
    return f"<{ty.count} x {name}>" if ty.count else name


I1, I8, I16, I32, I64 = (Type("i", bits) for bits in (1, 8, 16, 32, 64))
F16, F32, F64, BF16 = Type("f", 16), Type("f", 32), Type("f", 64), Type("bf", 16)


def pointer(space):
    return Type("p", space)


@dataclass(eq=False, slots=True)
class Variable:
    name: str
    type: Type
    #: Assigned only uniform values, though perhaps under divergent control.
    uniform: bool = False


@dataclass(eq=False, slots=True)
class Expression:
    operation: str
    type: Type
    operands: list = field(default_factory=list)
    detail: object = None


@dataclass(eq=False, slots=True)
class Statement:
    """One of these, with its expressions, its bodies and its detail:

    assign   a value; the variable, or None to drop the value
    if       a condition; then and else
    switch   a selector; cases, the default last; each case's value and whether it falls through
    loop     a count; the body; the counter, and whether the test comes first
    leave    a condition; "break" or "continue" with the loop's counter, or "return"
    tangle   a condition for each block; the blocks; the fuel, and the block that each may jump to
    """

    kind: str
    expressions: list
    bodies: list = field(default_factory=list)
    detail: object = None


@dataclass(eq=False, slots=True)
class Function:
    name: str
    parameters: list
    #: The other variables, which start as zero.
    variables: list
    #: A callee's result is its first variable.
    body: list
    attributes: str = ""


@dataclass(eq=False, slots=True)
class Kernel:
    function: Function
    seed: int
    block: int
    grid: int
    #: Bytes of results for each work-item.
    result_bytes: int
    #: As an unoptimised front end would leave them.
    variables_in_memory: bool
    #: Then, in address space 13.
    variables_in_vgprs: bool
    has_wave_operations: bool
    array_element: Type


def coin(kernel, expression, purpose, chance=0.5):
    """The same for an expression however the rest of the kernel is reduced."""
    return _draw(kernel.seed, expression.operation, expression.type, purpose) < chance


@lru_cache(4096)
def _draw(seed, operation, ty, purpose):
    return blake2b(f"{seed} {operation} {ty} {purpose}".encode(), digest_size=1).digest()[0] / 256


def expressions_in(expressions):
    for expression in expressions:
        yield expression
        yield from expressions_in(expression.operands)


def statements_in(body):
    for statement in body:
        yield statement
        for inner in statement.bodies:
            yield from statements_in(inner)


def assigned_in(statement):
    """In a fixed order."""
    found = (
        each.detail if each.kind == "assign" else each.detail[0]
        for each in statements_in([statement])
        if each.kind in ("assign", "loop", "tangle")
    )
    return list(dict.fromkeys(variable for variable in found if variable))
