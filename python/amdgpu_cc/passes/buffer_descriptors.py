"""What can be proved about a buffer descriptor, in the layout of each processor."""

from __future__ import annotations

from ..ir import I16, I32, I64, Type, Value
from ..records import NamedTuple
from ..targets.processors import Processor

_WORDS = Type.vector(I32, 4)
_FIELD_TYPES = [I16, I64, I32], [I16, I32, I32]
_MAX_STEPS = 8
_ADD_LANE_ID = 1 << 23
_WIDE_STRIDE = 0x3FFF << 12


class Bits(NamedTuple):
    zeros: int = 0
    ones: int = 0

    def field(self, first: int, count: int) -> Bits:
        mask = (1 << count) - 1
        return Bits(self.zeros >> first & mask, self.ones >> first & mask)


class Descriptor(NamedTuple):
    """Each field says what is proved."""

    is_swizzled: bool
    #: Moving an addend between the offsets leaves the range check as it is.
    checks_all_offsets_alike: bool
    #: The bits of the size in bytes, if the only check is that an access ends within it.
    size: Bits | None
    size_bits: int
    base: Value | None
    #: A descriptor with no format, or of another type, reads as empty. Scalar loads ignore that.
    is_bound: bool

    @property
    def max_size(self) -> int | None:
        return None if self.size is None else ~self.size.zeros & (1 << self.size_bits) - 1


def _word(vector: Value, index: int) -> Bits:
    for _ in range(_MAX_STEPS):
        opcode, operands = vector.opcode, vector.operands
        if vector.constant == 0:
            return Bits(0xFFFFFFFF, 0)
        if opcode in ("bitcast", "inttoptr", "ptrtoint"):
            vector = operands[0]
        elif vector.type != _WORDS:
            break
        elif opcode in ("build", "const_aggregate"):
            return Bits(*operands[index].known_bits)
        elif opcode != "insertelement" or operands[2].constant is None:
            break
        elif operands[2].constant == index:
            return Bits(*operands[1].known_bits)
        else:
            vector = operands[0]
    return Bits()


def _fields(resource: Value, is_wide: bool) -> tuple[Value | None, Bits, Bits, Bits]:
    """The base, the 16 bits that hold the stride, the size and the last word."""
    if resource.intrinsic == "amdgcn.make.buffer.rsrc":
        if [operand.type for operand in resource.operands[1:]] not in _FIELD_TYPES:
            return None, Bits(), Bits(), Bits()  # Lowering refuses it.
        base, *others = resource.operands
        stride, size, flags = (Bits(*operand.known_bits) for operand in others)
        return base, stride, size, flags
    flags = _word(resource, 3)
    if is_wide:
        return None, Bits(0xFFFF if flags.zeros & _WIDE_STRIDE == _WIDE_STRIDE else 0), Bits(), flags
    return None, _word(resource, 1).field(16, 16), _word(resource, 2), flags


def describe(resource: Value, processor: Processor) -> Descriptor:
    is_wide = processor.has("wide_buffer_descriptor")
    base, stride, size, flags = _fields(resource, is_wide)
    is_plain = stride.zeros == 0xFFFF
    if is_wide:
        # Every mode checks the sum of all three offsets. The flags fill the top four bits of the last word.
        mode = flags.field(0, 4) if base is not None else flags.field(28, 4)
        is_plain = is_plain and mode.zeros & 3 == 3
        return Descriptor(bool(mode.ones & 1), True, size if is_plain else None, 45, base, mode.zeros >> 2 == 3)
    is_swizzled = bool(stride.ones & processor.pick(gfx9=0x8000, gfx11=0xC000) or flags.ones & _ADD_LANE_ID)
    is_plain = is_plain and bool(flags.zeros & _ADD_LANE_ID)
    is_bound = flags.field(*processor.pick(gfx9=(15, 4), gfx10=(12, 7), gfx11=(12, 6))).ones != 0
    if processor.generation < 10:
        return Descriptor(is_swizzled, True, size if is_plain else None, 32, base, is_bound)
    # OOB_SELECT 0 leaves soffset out of the check. 1 and 2 check no offset, and 3 checks their sum.
    mode = flags.field(28, 2)
    return Descriptor(is_swizzled, mode.ones != 0, size if is_plain and mode.ones == 3 else None, 32, base, is_bound)
