"""What makes Rust enter each of the package's passes in Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..targets.intrinsics import INTRINSIC_IDS
from .expressions import is_constant, is_uniform, unless
from .ops import addrspacecast, alloca, extractelement, insertelement, intrinsic, memcpy, ptradd, select
from .patterns import Flag, Node, any_value, variable
from .rule_sets import Rule, freeze_rules
from .types import F32, I32, PRIVATE, Type, pointer, vector


def _copies_through_selects() -> list[Node]:
    selected = select.any()
    offset = ptradd(selected, any_value)
    pointers = (
        selected,
        offset,
        addrspacecast(selected),
        addrspacecast(offset),
        ptradd(addrspacecast(selected), any_value),
    )
    return [memcpy(*sides, any_value) for each in pointers for sides in ((each, any_value), (any_value, each))]


def _raw_buffer_accesses() -> list[Node]:
    """Transfers to LDS are left out, since their instruction offset moves the LDS address too."""
    names = [name for name in INTRINSIC_IDS if name.startswith("amdgcn.raw.") and ".buffer." in name]
    return [intrinsic(name).any() for name in names if not name.endswith(".lds")]


def _uniform_indexes() -> list[Rule[int]]:
    index = variable("index")
    long = variable("long", Type(*(name for count in range(8, 33) for name in vector(count, I32 | F32).names)))
    accesses = extractelement(long, index), insertelement(long, any_value, index)
    return [Rule(access, 0, when=[unless(is_constant(index)), is_uniform(index)]) for access in accesses]


_VGPR_OBJECTS = [alloca(any_value, type=pointer(13)), alloca(any_value, flags=Flag.IN_VGPRS)]

TRIGGERS: dict[str, Sequence[Node | Rule[int]]] = {
    "amdgpu-vgpr-allocate": _VGPR_OBJECTS,
    "amdgpu-vgpr-frame": _VGPR_OBJECTS,
    "amdgpu-vector-idiom": _copies_through_selects(),
    "amdgpu-promote-alloca": [alloca(any_value, type=PRIVATE)],
    "amdgpu-sink-buffer-offsets": _raw_buffer_accesses(),
    "amdgpu-index-registers": _uniform_indexes(),
}


def describe() -> dict[str, Any]:
    return {
        name: freeze_rules(each if isinstance(each, Rule) else Rule(each, 0) for each in patterns)
        for name, patterns in TRIGGERS.items()
    }
