"""Reads and writes a vector of 4 to 32 dwords at a uniform index with the hardware's register indexing.

Any other run-time index becomes selects in lowering, which cost an instruction or two for each element.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..ir import I32, Builder, Function, Instruction, Match


class Indexing(NamedTuple):
    """Inline assembly, whose operands are the result, the vector, the index and, for a write, the element."""

    read: str
    write: str
    index_constraint: str
    clobbers: str


# Mode 1 indexes the first source, and 8 the destination.
_INDEX_MODE = Indexing(
    "s_set_gpr_idx_on $2, 1\nv_mov_b32 $0, ${1:first}\ns_set_gpr_idx_off",
    "s_set_gpr_idx_on $2, 8\nv_mov_b32 ${0:first}, $3\ns_set_gpr_idx_off",
    "s",
    ",~{m0}",
)
_RELATIVE_MOVES = Indexing("v_movrels_b32 $0, ${1:first}", "v_movreld_b32 ${0:first}, $3", "{m0}", "")


def _gains(access: Instruction) -> bool:
    vector, *element, index = access.operands
    # A vector that is the same in all lanes may stay in SGPRs.
    is_scalar = vector.is_uniform_at(access) and (not element or element[0].is_uniform_at(access))
    return not is_scalar and index.is_uniform_at(access)


def index_registers(function: Function, matches: Sequence[Match]) -> None:
    indexing = function.target.processor.pick(gfx9=_INDEX_MODE, gfx10=_RELATIVE_MOVES)
    accesses = [match.instruction for match in matches if _gains(match.instruction)]
    for access in accesses:
        builder = Builder(access)
        vector, *element, index = access.operands
        # An index out of range only gives poison, so it must not reach other registers. Ranges that follow from flags
        # would not do as proof: a mask or a minimum holds whatever its operand is.
        index, last = builder.resize(index, I32), vector.type.count - 1
        if index.opcode != "and" or (index.operand(1).constant or last + 1) > last:
            index = builder.binary("umin", index, last)
        template, constraints = (indexing.write, "=v,0,{},v") if element else (indexing.read, "=v,v,{}")
        constraints = constraints.format(indexing.index_constraint) + indexing.clobbers
        function.remark(access, f"indexed {vector.type.count} registers by a uniform value")
        access.replace(builder.assembly(template, constraints, access.type, vector, index, *element))
