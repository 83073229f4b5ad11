"""What the passes that keep an ``alloca`` in registers share: finding its accesses, and cutting values into dwords."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ..ir import I32, Builder, Instruction, Type, Value
from ..records import NamedTuple

#: The function attribute that holds the bytes of all objects in the register file.
FRAME_SIZE = "amdgpu-vgpr-frame-size"
MEMORY_INTRINSICS = ("memcpy", "memmove", "memset")
DERIVATIONS = ("ptradd", "addrspacecast", "bitcast", "freeze", "select", "phi")


class Uses(NamedTuple):
    #: The objects and the pointers made from them, each after one that it is made from. Each has its ``sources``.
    pointers: dict[Instruction, list[Value]]
    #: Every other instruction that takes one of those pointers.
    users: dict[Instruction, None]
    #: Each source that is none of those pointers, after the pointer that it goes into.
    strangers: list[tuple[Instruction, Value]]


def find_uses(*objects: Instruction) -> Uses:
    return Uses(*objects[0].function.pointer_uses(objects))


def sources(pointer: Instruction) -> list[Value]:
    """The pointers that a derived pointer is made from."""
    opcode, operands = pointer.opcode, pointer.operands
    return (
        []
        if opcode == "alloca"
        else operands
        if opcode == "phi"
        else operands[1:]
        if opcode == "select"
        else operands[:1]
    )


def why_not_plain(user: Instruction) -> str:
    """For a user that is no plain load or store of the object."""
    opcode = user.opcode
    if opcode in ("atomicrmw", "cmpxchg") or (opcode in ("load", "store") and not user.is_plain):
        return "a volatile or atomic access"
    return f"its address escapes to {'a call' if opcode == 'call' else repr(user.intrinsic or opcode)}"


def access_obstacle(user: Instruction, uses: Uses) -> str | None:
    opcode = user.opcode
    is_access = opcode == "load" or (opcode == "store" and user.operand(1) not in uses.pointers)
    return None if is_access and user.is_plain else why_not_plain(user)


def accessed_type(access: Instruction) -> Type:
    return access.type if access.opcode == "load" else access.operand(1).type


def erase_pointers(uses: Uses) -> None:
    """Erases the object and the pointers into it, which may form cycles, once nothing else uses them."""
    for pointer in reversed(uses.pointers):
        pointer.replace(pointer.function.poison(pointer.type))


def _has_parts(type: Type, offset: int) -> bool:
    if type.is_vector:
        return (offset % 4 != 0 or type.bits % 32 != 0) and type.scalar.bits % 8 == 0
    return type.is_aggregate


def parts(type: Type, offset: int) -> list[tuple[Type, int]]:
    """Cuts a value at a byte offset into scalars, and vectors that fill dwords. Gives each with its offset."""
    if not type.count or not _has_parts(type, offset):
        return [] if type.is_aggregate else [(type, offset)]
    members = map(type.member, range(type.count))
    return [part for member, start in members for part in parts(member, offset + start)]


def load_parts(builder: Builder, type: Type, offset: int, load: Callable[[Type, int], Value]) -> Value:
    if not _has_parts(type, offset):
        return load(type, offset)
    members = map(type.member, range(type.count))
    return builder.build(type, [load_parts(builder, member, offset + start, load) for member, start in members])


def split_parts(builder: Builder, value: Value, offset: int) -> Iterator[tuple[Value, int]]:
    type = value.type
    if not _has_parts(type, offset):
        yield value, offset
        return
    for index in range(type.count):
        yield from split_parts(builder, builder.extract(value, index), offset + type.member(index)[1])


def _without_pointers(type: Type) -> Type:
    return type.with_scalar(Type.integer(type.scalar.bits)) if type.scalar.is_pointer else type


def to_bits(builder: Builder, value: Value, bits: Type) -> Value:
    """A scalar or a vector as integers of the same size."""
    return builder.cast("bitcast", builder.cast("ptrtoint", value, _without_pointers(value.type)), bits)


def from_bits(builder: Builder, bits: Value, type: Type) -> Value:
    return builder.cast("inttoptr", builder.cast("bitcast", bits, _without_pointers(type)), type)


def dword_tuple(count: int) -> Type:
    return I32 if count == 1 else Type.vector(I32, count)


def to_dwords(builder: Builder, value: Value) -> list[Value]:
    count = value.type.bits // 32
    whole = to_bits(builder, value, dword_tuple(count))
    return [whole] if count == 1 else [builder.extract(whole, index) for index in range(count)]


def from_dwords(builder: Builder, dwords: Sequence[Value], type: Type) -> Value:
    whole = dwords[0] if len(dwords) == 1 else builder.build(dword_tuple(len(dwords)), dwords)
    return from_bits(builder, whole, type)
