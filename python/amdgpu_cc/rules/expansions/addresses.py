"""Casts between address spaces, and buffer descriptors."""

from __future__ import annotations

from collections.abc import Iterator

from ...targets.processors import Target
from .. import ops
from ..expressions import maximum_of
from ..ops import addrspacecast, concat, icmp, intrinsic, inttoptr, ptrtoint, select
from ..patterns import Node, any_value, variable, variables
from ..rewrites import Rewrite, refuse, rewrite
from ..types import B32, B64, CONSTANT, FLAT, GLOBAL, I32, I64, LOCAL, PRIVATE, RESOURCE, pointer
from .common import high, low, pair, widened

#: The null pointer of LDS and scratch, where zero is an address like any other.
_NULL = 0xFFFFFFFF
_WIDE, _SHORT_CONSTANT = FLAT | GLOBAL | CONSTANT, pointer(6)
_CAST_NON_NULL = intrinsic("addrspacecast.nonnull")


def _casts(target: Target) -> Iterator[Rewrite]:
    wide, short, flat = variable("wide", _WIDE), variable("short", _SHORT_CONSTANT), variable("flat", FLAT)
    root = addrspacecast(wide, type=_WIDE)
    yield rewrite(root, inttoptr(ptrtoint(wide, type=I64), like=root))
    yield rewrite(addrspacecast(wide), ops.slice_(wide, imm=0, type=_SHORT_CONSTANT), type=_SHORT_CONSTANT)
    root = addrspacecast(short, type=_WIDE)
    yield rewrite(root, concat(short, 0, like=root))
    address = ptrtoint(flat, type=I64)
    for space, name in ((LOCAL, "shared"), (PRIVATE, "private")):
        segment = variable("segment", space)
        offset = ptrtoint(segment, type=I32)
        aperture = intrinsic(f"internal.{name}.aperture")(type=I32)
        widen, narrow, is_inside = pair(offset, aperture), low(address), icmp("eq", high(address), aperture)
        if space == PRIVATE and target.processor.has("global_scratch_addressing"):
            base = intrinsic("internal.flat.scratch.base")(type=I64)
            lane = intrinsic("mbcnt.lo", "II>I")(-1, 0, type=I32)
            widen, narrow = pair(offset, lane << 20) + base, low(address) - low(base)
            is_inside = icmp("ult", high(address) ^ high(base), 1 << 26)
        yield rewrite(intrinsic(f"is.{name}")(flat), is_inside)
        yield rewrite(_CAST_NON_NULL(segment), inttoptr(widen, type=FLAT), type=FLAT)
        yield rewrite(_CAST_NON_NULL(flat), inttoptr(narrow, type=space), type=space)
        yield rewrite(addrspacecast(segment), inttoptr(widen, type=FLAT), type=FLAT, when=maximum_of(segment) < _NULL)
        yield rewrite(
            addrspacecast(segment), inttoptr(select(icmp("ne", offset, _NULL), widen, 0), type=FLAT), type=FLAT
        )
        yield rewrite(
            addrspacecast(flat), inttoptr(select(icmp("ne", address, 0), narrow, _NULL), type=space), type=space
        )
    yield refuse(addrspacecast(any_value), "there is no cast between these address spaces")


def _descriptors(target: Target) -> Iterator[Rewrite]:
    base = variable("base", B64)
    stride, flags = variables("stride flags", I32)
    lower, upper = ops.slice_(base, imm=0, type=I32), high(base)
    for size in (variable("size", I32), variable("size", I64)):
        wide_size: Node = size if size.type == I64 else widened(size)
        words: tuple[Node, ...] = (lower, upper & 0xFFFF | stride << 16, low(wide_size), flags)
        if target.processor.has("wide_buffer_descriptor"):
            last = high(wide_size) >> 7 & 0x3F | (stride & 0xFFFF) << 12 | flags << 28
            words = (lower, upper & 0x1FFFFFF | low(wide_size) << 25, low(wide_size >> 7), last)
        pattern = intrinsic("make.buffer.rsrc")(base, stride, size, flags)
        yield rewrite(pattern, concat(*words, type=RESOURCE), type=RESOURCE)


def rules(target: Target) -> Iterator[Rewrite]:
    yield from _casts(target)
    yield from _descriptors(target)
    for size, integer in ((B32, I32), (B64, I64)):
        address, mask = variable("address", size), variable("mask", integer)
        yield rewrite(ops.ptrmask(address, mask), inttoptr(ptrtoint(address, type=integer) & mask, like=address))
