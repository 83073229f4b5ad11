"""Types, and sets of types, as rules name them."""

from __future__ import annotations

import re
from struct import pack

_NAME = re.compile(r"(?:v(\d+))?(i|f|bf|p)(\d+)")
_POINTER_BITS = {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192, 13: 32}


class RuleError(ValueError):
    """A rule that is ill-typed, or that another rule keeps from ever matching."""


def _bits(name: str) -> int | None:
    if found := _NAME.fullmatch(name):
        count, kind, number = found.groups()
        return int(count or 1) * (_POINTER_BITS.get(int(number), 64) if kind == "p" else int(number))
    return int(name[1:]) if re.fullmatch(r"b\d+", name) else None


def _includes(general: str, name: str) -> bool:
    if general == name:
        return True
    if not _NAME.fullmatch(name):
        return False
    kind = {"v": "vector", "i": "int", "p": "pointer"}.get(name[0])
    return general in (kind, f"b{_bits(name)}")


class Type:
    """One type, or with ``|`` a set of them. With no names it is any type."""

    __slots__ = ("names",)

    def __init__(self, *names: str) -> None:
        self.names = names

    def __or__(self, other: Type) -> Type:
        return Type(*dict.fromkeys(self.names + other.names))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self.names == other.names

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return " | ".join(self.names) or "any type"

    @property
    def is_one(self) -> bool:
        return len(self.names) == 1 and (
            self.names[0].startswith(("void", "{")) or bool(_NAME.fullmatch(self.names[0]))
        )

    @property
    def name(self) -> str:
        if len(self.names) != 1:
            raise RuleError(f"one type is needed, not {self}")
        return self.names[0]

    @property
    def bits(self) -> int:
        sizes = {_bits(name) for name in self.names}
        if len(sizes) != 1 or (size := sizes.pop()) is None:
            raise RuleError(f"the size of {self} is not known")
        return size

    @property
    def is_float(self) -> bool:
        """Whether all of its types are floats or vectors of floats."""
        return bool(self.names) and all(re.search(r"f\d+$", name) for name in self.names)

    @property
    def is_int(self) -> bool:
        return bool(self.names) and all(re.search(r"i\d+$|^int$", name) for name in self.names)

    def includes(self, other: Type) -> bool:
        if not self.names:
            return True
        return bool(other.names) and all(any(_includes(mine, name) for mine in self.names) for name in other.names)

    def meet(self, other: Type) -> Type | None:
        """The types in both, or None."""
        if self.includes(other):
            return other
        if other.includes(self):
            return self
        shared = [name for one, two in ((self, other), (other, self)) for name in one.names if two.includes(Type(name))]
        return Type(*dict.fromkeys(shared)) if shared else None

    def encode(self, number: float) -> int:
        """The bits of a float of this type, or of a vector with it in each element."""
        found = _NAME.fullmatch(self.name) if self.is_one and self.is_float else None
        if found is None or self.bits > 64:
            raise RuleError(f"the literal {number} needs one float type of at most 64 bits, not {self}")
        count, width = int(found[1] or 1), int(found[3])
        if found[2] == "bf":
            bits = F32.encode(number) >> 16
        else:
            bits = int.from_bytes(pack({16: "<e", 32: "<f", 64: "<d"}[width], number), "little")
        return sum(bits << (width * index) for index in range(count))


def int_type(bits: int) -> Type:
    return Type(f"i{bits}")


def vector(count: int, element: Type) -> Type:
    return Type(*(f"v{count}{name}" for name in element.names))


def struct(*fields: Type) -> Type:
    return Type("{" + ",".join(field.name for field in fields) + "}")


def pointer(*spaces: int) -> Type:
    return Type(*(f"p{space}" for space in spaces))


def bits(*sizes: int) -> Type:
    """Any scalar, pointer or vector of one of these sizes."""
    return Type(*(f"b{size}" for size in sizes))


ANY, VOID = Type(), Type("void")
I1, I8, I16, I32, I64, I128 = map(int_type, (1, 8, 16, 32, 64, 128))
F16, BF16, F32, F64 = map(Type, ("f16", "bf16", "f32", "f64"))
V2I16, V2F16, V2BF16, V2I32, V2F32, V2I64, V2F64 = (vector(2, each) for each in (I16, F16, BF16, I32, F32, I64, F64))
V4I32 = vector(4, I32)
FLAT, GLOBAL, LOCAL, CONSTANT, PRIVATE, RESOURCE = map(pointer, (0, 1, 3, 4, 5, 8))
B16, B32, B64 = bits(16), bits(32), bits(64)
INT, POINTER, VECTOR, STRUCT = map(Type, ("int", "pointer", "vector", "struct"))
FLOAT = F16 | BF16 | F32 | F64
