"""What makes Rust enter each of the package's passes in Python."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..targets.intrinsics import INTRINSIC_IDS
from .expressions import Expr, either, is_constant, is_uniform, maximum_of, unless, width
from .ops import add, addrspacecast, alloca, extractelement, insertelement, intrinsic, memcpy, or_, ptradd, select, shl
from .patterns import Flag, Node, any_value, constants, variable, variables
from .rule_sets import Rule, freeze_rules
from .types import F32, I32, PRIVATE, pointer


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


def _offsets_to_sink() -> Iterator[tuple[Node, list[Expr]]]:
    """An ``add``, and any sum with a uniform side, gets a remark. Nearly all of Triton's offsets are shifted sums
    that may wrap, so a shifted one must show here that it is worth a look."""
    left, right, whole = variables("left right whole")
    number, count = constants("number count")
    has_uniform_side = either(is_uniform(left), is_uniform(right))
    fits = (maximum_of(left) + maximum_of(right)) << count < 1 << 32
    for offset, guards in (
        (add(left, right, commutes=False), [has_uniform_side]),
        (or_(left, right, commutes=False), [has_uniform_side]),
        (shl(or_(left, number), count), []),
        (shl(or_(left, right, one_use=True, commutes=False), count), [has_uniform_side]),
        (shl(add(left, right, flags=Flag.NUW, commutes=False), count), [has_uniform_side]),
        (shl(add(left, right, commutes=False), count), [has_uniform_side, fits]),
    ):
        yield offset, guards
        yield select(any_value, offset, any_value), guards
        if offset.op != "shl":
            yield select(any_value, any_value, offset), guards
    yield add(left, right), []
    yield whole, [is_uniform(whole)]


def _raw_buffer_accesses() -> Iterator[Node | Rule[int]]:
    """Transfers to LDS are left out, since their instruction offset moves the LDS address too."""
    for form in ("raw", "raw.ptr"):
        for offset, guards in _offsets_to_sink():
            address = any_value, offset, any_value, any_value
            yield Rule(intrinsic(f"{form}.buffer.load")(*address), 0, when=guards)
            yield Rule(intrinsic(f"{form}.buffer.store")(any_value, *address), 0, when=guards)
    for name in INTRINSIC_IDS:
        if name.startswith("amdgcn.raw.") and ".atomic." in name:
            yield intrinsic(name).any()


def _uniform_indexes() -> list[Rule[int]]:
    whole, index = variables("whole index")
    guards = [unless(is_constant(index)), width(whole).between(4 * 32, 32 * 32), is_uniform(index)]
    accesses = extractelement(whole, index, type=I32 | F32), insertelement(whole, variable("dword", I32 | F32), index)
    return [Rule(access, 0, when=guards) for access in accesses]


_VGPR_OBJECTS = [alloca(any_value, type=pointer(13)), alloca(any_value, flags=Flag.IN_VGPRS)]

TRIGGERS: dict[str, Sequence[Node | Rule[int]]] = {
    "amdgpu-vgpr-allocate": _VGPR_OBJECTS,
    "amdgpu-vgpr-frame": _VGPR_OBJECTS,
    "amdgpu-vector-idiom": _copies_through_selects(),
    "amdgpu-promote-alloca": [alloca(any_value, type=PRIVATE)],
    "amdgpu-sink-buffer-offsets": list(_raw_buffer_accesses()),
    "amdgpu-index-registers": _uniform_indexes(),
}


def describe() -> dict[str, Any]:
    return {
        name: freeze_rules(each if isinstance(each, Rule) else Rule(each, 0) for each in patterns)
        for name, patterns in TRIGGERS.items()
    }
