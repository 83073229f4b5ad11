"""The notation of the instruction tables, which ``docs/adding-a-processor.md`` explains.

::

    row("v_add_f32", "f32 = f32 f32", "commutes", gfx9=vop2(0x01), gfx10=vop2(0x03))

A row has a name, a signature, traits, and an opcode for each instruction set that changes it.
``None`` takes it away.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..processors import Processor, Target
from .model import Kinds, Operand


class Code(NamedTuple):
    encoding: str
    number: int


class Row(NamedTuple):
    name: str
    signature: str
    traits: str
    codes: Mapping[str, Code | None]


ROWS: list[Row] = []


def row(name: str, signature: str, traits: str = "", **codes: Code | None) -> None:
    ROWS.append(Row(name, signature, traits, codes))


def _encoding(name: str) -> Callable[[int], Code]:
    return lambda number: Code(name, number)


sop1, sop2, sopc, sopk, sopp, smem = map(_encoding, ("sop1", "sop2", "sopc", "sopk", "sopp", "smem"))
vop1, vop2, vopc, vop3, vop3p = map(_encoding, ("vop1", "vop2", "vopc", "vop3", "vop3p"))
ds, mfma, wmma, tensor = map(_encoding, ("ds", "mfma", "wmma", "tensor"))

#: The type of each word of a signature, and its width in dwords.
_TYPES = {
    **{name: (name, 1) for name in ("i16", "i32", "f16", "bf16", "f32", "pk_i16", "pk_f16", "pk_bf16")},
    **{name: (name, 2) for name in ("i64", "f64", "pk_f32")},
    "s64": ("i64", 2),
}
#: Words that name a role: its name in the isa crate, and how it is held.
_ROLES = {
    "lane": ("lane_select", "c"),
    "imm": ("immediate", "i"),
    "target": ("target", "i"),
    "counts": ("wait_counts", "i"),
    "hwreg": ("hardware_register", "i"),
    "message": ("message", "i"),
}
_KINDS = {
    "v": Kinds.VGPR,
    "a": Kinds.AGPR,
    "s": Kinds.SGPR,
    "c": Kinds.SGPR | Kinds.INLINE,
    "r": Kinds.VGPR | Kinds.SGPR | Kinds.INLINE,
    "u": Kinds.SGPR | Kinds.INLINE | Kinds.LITERAL,
    "w": Kinds.VGPR | Kinds.SGPR,
    "n": Kinds.VGPR | Kinds.INLINE,
    "k": Kinds.LITERAL,
    "i": Kinds.IMMEDIATE,
    "-": Kinds.OFF,
}


class Spec(NamedTuple):
    """A row on one target, less what tells it from the rest of its family."""

    target: Target
    encoding: str
    signature: str
    traits: str

    @property
    def processor(self) -> Processor:
        return self.target.processor

    def has(self, trait: str) -> bool:
        return trait in self.traits.split()

    def value(self, trait: str) -> str:
        """Of a trait such as ``bytes:4``; empty if the row lacks it."""
        values = (word.partition(":") for word in self.traits.split())
        return next((value for name, _, value in values if name == trait), "")

    def with_null(self, kinds: Kinds) -> Kinds:
        return kinds | Kinds.OFF if Kinds.SGPR in kinds and self.processor.has("null_register") else kinds

    def operands(self, def_kinds: Kinds, use_kinds: Kinds) -> tuple[list[Operand], list[Operand]]:
        """The defs and the uses. They are of the given kinds unless the signature says otherwise."""
        results, _, sources = self.signature.rpartition("=")
        defs = [self._operand(word, def_kinds) for word in results.split()]
        uses: list[Operand] = []
        for word in sources.split():
            if word in ("acc", "old"):
                index = sum(use.tied is not None for use in uses)
                role = "old" if word == "old" else "data"
                uses.append(defs[index]._replace(tied=index, role=role, early_clobber=False))
            else:
                uses.append(self._operand(word, use_kinds))
        return defs, uses

    def _operand(self, word: str, kinds: Kinds) -> Operand:
        held, _, word = word.rpartition(":")
        word, _, dwords = word.partition("*")
        if word == "mask":
            width = self.target.wave_size // 32
            return Operand(width, f"i{32 * width}", self.with_null(_KINDS[held or "s"]), "lane_mask")
        role, usual = _ROLES.get(word, ("data", ""))
        ty, width = _TYPES[word] if role == "data" else _TYPES["i32"]
        kinds = self.with_null(_KINDS[held or usual] if held or usual else kinds)
        return Operand(int(dwords or width), ty, kinds, role, signed=word == "s64")
