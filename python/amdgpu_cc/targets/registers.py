"""What register allocation needs of a target: the instructions that move values, and what limits registers."""

from __future__ import annotations

from typing import Any

from . import instructions
from .processors import Target

#: The members of ``Roles`` in the allocator. One that a processor lacks is None.
ROLES: dict[str, str | list[str]] = {
    "scalar_moves": ["s_mov_b32", "s_mov_b64"],
    "vector_move": "v_mov_b32",
    "vector_pair_move": "v_mov_b64",
    "swap": "v_swap_b32",
    "read_agpr": "v_accvgpr_read_b32",
    "write_agpr": "v_accvgpr_write_b32",
    "move_agpr": "v_accvgpr_mov_b32",
    "read_lane": "v_readlane_b32",
    "write_lane": "v_writelane_b32",
    "scratch_loads": [f"scratch_load_b{bits}" for bits in (32, 64, 96, 128)],
    "scratch_stores": [f"scratch_store_b{bits}" for bits in (32, 64, 96, 128)],
    "add": "s_add_u32",
    "subtract": "s_sub_u32",
    "select": "s_cselect_b32",
    "compare_unequal": "s_cmp_lg_u32",
}

#: Each has a shorter form, such as ``v_fmac_f32``, whose result replaces its last source.
ACCUMULATING = ("v_fma_f32", "v_fma_f64", "v_fma_f16", "v_dot2_f32_f16")


def describe(target: Target) -> dict[str, Any]:
    opcodes = {row["name"]: opcode for opcode, row in enumerate(instructions.plain_rows(target))}
    return {
        "roles": {
            role: opcodes.get(names) if isinstance(names, str) else [opcodes[name] for name in names]
            for role, names in ROLES.items()
        },
        "simds": target.processor.pick(gfx9=4, gfx10=2 if target.cumode else 4, gfx125=4),
        "shared_lds_bytes": target.processor.lds_bytes * (1 if target.cumode else 2),
        "extra_sgprs": target.processor.pick(gfx9=6, gfx10=2),
        "has_bare_scratch_offset": target.processor.has("scratch_no_address"),
        "accumulating": [opcodes[name] for name in ACCUMULATING if name in opcodes],
    }
