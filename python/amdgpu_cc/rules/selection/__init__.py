"""Instruction selection: the rules by topic, and the instructions that selection emits of its own accord."""

from __future__ import annotations

from typing import Any

from ...targets.intrinsics import INTRINSIC_IDS
from ...targets.processors import Target
from . import conditions, floats, integers, intrinsics, wide
from .machine import Argument, M
from .memory import memory_table
from .recipes import Catalogue, freeze_role, freeze_selections

#: Each has ``rules(target)``.
TOPICS = (integers, wide, conditions, floats, intrinsics)

_MASK_ROLES = {
    "and": "s_and_mask",
    "and_not": "s_and_not1_mask",
    "or": "s_or_mask",
    "save_and": "s_and_saveexec_mask",
    "save_and_not": "s_and_not0_saveexec_mask",
}

#: The intrinsics that selection answers itself.
_INPUTS: dict[str, Any] = {
    "amdgcn.dispatch.ptr": "dispatch_ptr",
    "amdgcn.queue.ptr": "queue_ptr",
    "amdgcn.kernarg.segment.ptr": "kernarg_segment_ptr",
    "amdgcn.dispatch.id": "dispatch_id",
    **{
        f"amdgcn.{kind}.id.{axis}": {f"{kind}_id": index}
        for kind in ("workgroup", "workitem")
        for index, axis in enumerate("xyz")
    },
    # What the hardware gives a kernel is the ID of its cluster, and a workgroup on its own is one.
    **{f"amdgcn.cluster.id.{axis}": {"workgroup_id": index} for index, axis in enumerate("xyz")},
    "stacksave": "stack_save",
    "stackrestore": "stack_restore",
    "internal.frame.load": "file_load",
    "internal.frame.store": "file_store",
}


def _roles(catalogue: Catalogue) -> dict[str, Any]:
    a, b, c, d = map(Argument, range(4))
    return {
        "read_first_lane": catalogue.opcode("v_readfirstlane_b32"),
        "select_mask": catalogue.opcode("s_cselect_mask"),
        "add": [
            [freeze_role(catalogue, M.s_add_i32(a, b)), freeze_role(catalogue, *wide.scalar_sum(a, b))],
            [freeze_role(catalogue, M.v_add_nc_u32(a, b)), freeze_role(catalogue, *wide.vector_sum(a, b))],
        ],
        "extract_bits": [freeze_role(catalogue, M.s_bfe_u32(a, d)), freeze_role(catalogue, M.v_bfe_u32(a, b, c))],
        "and": freeze_role(catalogue, M.s_and_b32(a, b)),
    }


def describe(target: Target) -> dict[str, Any]:
    """The codegen crate's ``SelectionTarget``."""
    catalogue, processor = Catalogue(target), target.processor
    selections = [selection for topic in TOPICS for selection in topic.rules(target)]
    return {
        "rules": freeze_selections(catalogue, (it for it in selections if not it.is_test)),
        "tests": freeze_selections(catalogue, (it for it in selections if it.is_test)),
        "masks": {role: catalogue.opcode(name) for role, name in _MASK_ROLES.items()},
        "roles": _roles(catalogue),
        "memory": memory_table(catalogue),
        "inputs": [[INTRINSIC_IDS[name], input] for name, input in _INPUTS.items()],
        "has_scalar_float": processor.has("scalar_float"),
        "has_absolute_scratch": processor.has("scratch_no_address"),
        "has_signed_index": processor.has("signed_lane_offsets"),
        "has_signed_scratch": processor.descends_from("gfx12"),
    }
