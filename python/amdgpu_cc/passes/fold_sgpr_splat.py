"""Leaves out the upper half of a splat in SGPRs that only packed 64-bit instructions read."""

from __future__ import annotations

from collections.abc import Sequence

from ..machine import MachineFunction, MachineInstruction, Operand, Register
from .optimizations import PACKED_64

_DWORDS, _READ_DWORDS = 4, 2


def fold_sgpr_splat(function: MachineFunction, instructions: Sequence[MachineInstruction]) -> None:
    seen = set()
    for instruction in instructions:
        for use in instruction.uses:
            if isinstance(use, Register) and use.bank == "sgpr" and use.dwords == _DWORDS and use not in seen:
                seen.add(use)
                function.remark(instruction, _fold(use) or "the upper half of a splat in SGPRs is left undefined")


def _fold(splat: Register) -> str | None:
    """Why not, if it cannot."""
    [definition, *others] = splat.definitions
    if others or definition.opcode != "concat" or splat != splat.whole:
        return "the SGPRs stay as they are: they are not a register sequence of their own"
    dwords = [dword for piece in definition.uses for dword in _dwords(piece)]
    if dwords[:_READ_DWORDS] != dwords[_READ_DWORDS:]:
        return "the SGPRs stay as they are: they are not a splat"
    for user in splat.users:
        if user.opcode not in PACKED_64 or any(use != splat for use in user.uses if splat.overlaps(use)):
            return f"the splat stays whole: {user.opcode} reads its upper half"
    definition.change(uses=[*dwords[:_READ_DWORDS], *[None] * (_DWORDS - _READ_DWORDS)])
    return None


def _dwords(piece: Operand) -> list[Operand]:
    return [piece.part(dword) for dword in range(piece.dwords)] if isinstance(piece, Register) else [piece]
