"""What is known of an instruction on one target. These mirror the types of the isa crate."""

from __future__ import annotations

from enum import IntFlag, auto
from typing import NamedTuple


class Kinds(IntFlag):
    """What an operand may be."""

    VGPR = auto()
    AGPR = auto()
    SGPR = auto()
    INLINE = auto()
    LITERAL = auto()
    OFF = auto()
    IMMEDIATE = auto()


class Implicit(IntFlag):
    SCC = auto()
    VCC = auto()
    EXEC = auto()
    M0 = auto()
    MODE = auto()


class Flags(IntFlag):
    """In lower case, each is also a trait that a row can have."""

    LOADS = auto()
    STORES = auto()
    ATOMIC = auto()
    SIDE_EFFECTS = auto()
    CROSS_LANE = auto()
    KEEPS_HIGH = auto()
    ZEROES_HIGH = auto()
    BRANCH = auto()
    NO_FALLTHROUGH = auto()
    CALL = auto()
    HINT = auto()
    LDS_DMA = auto()
    TRUE16 = auto()
    PACKED = auto()
    NARROW_BUS = auto()
    DOT = auto()
    DUAL_X = auto()
    DUAL_Y = auto()
    SPLATS_SGPR = auto()


#: The members of ``Modifiers`` in order, with their defaults.
FIELDS = {
    "offset": 0, "offset1": 0, "cache": 0, "scale_offset": 0,
    "neg": 0, "abs": 0, "neg_hi": 0, "op_sel": 0, "op_sel_hi": 7,
    "offen": 0, "idxen": 0, "gds": 0, "format": 0, "clamp": 0, "omod": 0,
    "dpp_ctrl": 0, "row_mask": 15, "bank_mask": 15, "bound_ctrl": 0, "fetch_inactive": 0,
    "dst_sel": 6, "src0_sel": 6, "src1_sel": 6, "dst_unused": 0, "sext": 0,
    "cbsz": 0, "abid": 0, "blgp": 0, "bitop3": 0, "byte_sel": 0, "scale_sel": 0, "scale_format": 0, "reuse": 0,
}  # fmt: skip
FIELD_BITS = {name: 1 << position for position, name in enumerate(FIELDS)}


class Operand(NamedTuple):
    dwords: int
    ty: str
    kinds: Kinds
    role: str = "data"
    #: On a use: the def that must be the same register.
    tied: int | None = None
    early_clobber: bool = False
    #: The width follows from other operands or modifiers, and ``dwords`` is the most.
    variable: bool = False
    same_class_as: int | None = None
    #: A 32-bit literal is sign-extended to it.
    signed: bool = False

    @property
    def is_float(self) -> bool:
        return "f" in self.ty

    @property
    def is_half(self) -> bool:
        return self.ty in ("i16", "f16", "bf16") and self.dwords == 1


class OffsetRange(NamedTuple):
    min: int = 0
    max: int = 0
    step: int = 1


class Instruction(NamedTuple):
    #: The same on every processor.
    name: str
    mnemonic: str
    #: Defs, then uses.
    operands: tuple[Operand, ...]
    defs: int
    reads: Implicit
    writes: Implicit
    unit: str
    flags: Flags
    #: The instruction that computes the same with its first two uses exchanged.
    swapped: str | None
    #: The modifiers of the full form, as a mask of ``FIELD_BITS``, and the uses that take ``neg`` and ``abs``.
    fields: int
    neg_mask: int
    abs_mask: int
    #: The offsets that are safe to choose.
    offsets: OffsetRange
    access_bytes: int
    passes: int
    #: Estimated cycles until the wave can issue again, and until the result can be used.
    issue: int
    latency: int
    forms: frozenset[str]

    @property
    def uses(self) -> tuple[Operand, ...]:
        return self.operands[self.defs :]

    def accepts(self, field: str) -> bool:
        return bool(self.fields & FIELD_BITS[field])
