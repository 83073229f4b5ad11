"""Reads and writes a vector of 4 to 32 dwords at a uniform index with the hardware's register indexing.

Any other run-time index becomes selects in lowering, which cost an instruction or two for each element.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import I32, Builder, Function, Instruction, Match
from ..records import NamedTuple


class Indexing(NamedTuple):
    """Inline assembly and its constraints. The operands are the result, the vector, the index and any new element."""

    read: tuple[str, str]
    write: tuple[str, str]


# Mode 1 indexes the first source, and 8 the destination.
_INDEX_MODE = Indexing(
    ("s_set_gpr_idx_on $2, 1\nv_mov_b32 $0, ${1:first}\ns_set_gpr_idx_off", "=v,v,s,~{m0}"),
    ("s_set_gpr_idx_on $2, 8\nv_mov_b32 ${0:first}, $3\ns_set_gpr_idx_off", "=v,0,s,v,~{m0}"),
)
_RELATIVE_MOVES = Indexing(
    ("v_movrels_b32 $0, ${1:first}", "=v,v,{m0}"), ("v_movreld_b32 ${0:first}, $3", "=v,0,{m0},v")
)


def _gains(access: Instruction) -> bool:
    operands = access.operands
    # A vector that is the same in all lanes may stay in SGPRs.
    is_scalar = operands[0].is_uniform_at(access) and (len(operands) == 2 or operands[1].is_uniform_at(access))
    return not is_scalar and operands[-1].is_uniform_at(access)


def index_registers(function: Function, matches: Sequence[Match]) -> None:
    read, write = function.target.processor.pick(gfx9=_INDEX_MODE, gfx10=_RELATIVE_MOVES)
    accesses = [match.instruction for match in matches if _gains(match.instruction)]
    for access in accesses:
        builder = Builder(access)
        vector, *element, index = access.operands
        # An index out of range only gives poison, so it must not reach other registers. Ranges that follow from flags
        # would not do as proof: a mask or a minimum holds whatever its operand is.
        index, count = builder.resize(index, I32), vector.type.count
        if index.opcode != "and" or (index.operand(1).constant or count) >= count:
            index = builder.binary("umin", index, count - 1)
        function.remark(access, f"indexed {count} registers by a uniform value")
        operands, assembly = (vector, index, *element), write if element else read
        access.replace(function.create(access, "asm", access.type, operands, assembly=assembly))
