"""What makes Rust enter each of the package's passes in Python."""

from __future__ import annotations

from typing import Any

from ..targets.intrinsics import INTRINSIC_IDS
from .ops import addrspacecast, alloca, intrinsic, memcpy, ptradd, select
from .patterns import Flag, Node, any_value
from .rule_sets import Rule, freeze_rules
from .types import PRIVATE, pointer


def _copies_through_selects() -> list[Node]:
    selected = select.any()
    offset = ptradd(selected, any_value)
    pointers = (selected, offset, addrspacecast(selected), addrspacecast(offset), ptradd(addrspacecast(selected), any_value))
    return [memcpy(*sides, any_value) for each in pointers for sides in ((each, any_value), (any_value, each))]


def _raw_buffer_accesses() -> list[Node]:
    """Transfers to LDS are left out, since their instruction offset moves the LDS address too."""
    names = [name for name in INTRINSIC_IDS if name.startswith("amdgcn.raw.") and ".buffer." in name]
    return [intrinsic(name).any() for name in names if not name.endswith(".lds")]


_VGPR_OBJECTS = [alloca(any_value, type=pointer(13)), alloca(any_value, flags=Flag.IN_VGPRS)]

TRIGGERS: dict[str, list[Node]] = {
    "amdgpu-vgpr-allocate": _VGPR_OBJECTS,
    "amdgpu-vgpr-frame": _VGPR_OBJECTS,
    "amdgpu-vector-idiom": _copies_through_selects(),
    "amdgpu-promote-alloca": [alloca(any_value, type=PRIVATE)],
    "amdgpu-sink-buffer-offsets": _raw_buffer_accesses(),
}


def describe() -> dict[str, Any]:
    return {
        name: freeze_rules(Rule(pattern, number) for number, pattern in enumerate(patterns))
        for name, patterns in TRIGGERS.items()
    }
