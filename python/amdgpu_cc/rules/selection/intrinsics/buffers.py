"""Buffer loads, stores and atomics. Lowering has given them all their ``ptr`` names."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from ....targets.instructions import instructions
from ....targets.processors import Target
from ...expressions import Expr, fact, maximum_of
from ...ops import add, intrinsic, or_
from ...patterns import Flag, Operand, constants, variable, variables
from ...types import B16, B32, B64, F32, F64, I32, I64, LOCAL, V2BF16, V2F16, VOID, Type, bits
from ..machine import OFF, Selection, Source, instruction, join, part, select

resource = variable("resource", bits(128))
index, offset, scalar = variables("index offset scalar", I32)
aux, fixed, extra = constants("aux fixed extra")

_ATOMICS: dict[str, list[tuple[str, Type]]] = {
    "swap": [("swap_b32", B32), ("swap_b64", B64)],
    **{
        name: [(f"{stem}{type.bits}", type) for type in (I32, I64)]
        for name, stem in (
            *((name, f"{name}_u") for name in ("add", "sub", "inc", "dec")),
            *((name, f"{name}_b") for name in ("and", "or", "xor")),
            *((sign + name, f"{name}_{kind}") for sign, kind in ("si", "uu") for name in ("min", "max")),
        )
    },
    **{f"f{name}": [(f"{name}_f32", F32), (f"{name}_f64", F64)] for name in ("min", "max")},
    "fadd": [("add_f32", F32), ("add_f64", F64), ("pk_add_f16", V2F16), ("pk_add_bf16", V2BF16)],
    "cond.sub.u32": [("cond_sub_u32", I32)],
    "sub.clamp.u32": [("csub_u32", I32)],
}


class Address(NamedTuple):
    """The operands of an intrinsic from the index to the scalar offset, and what they are in an instruction."""

    operands: tuple[Operand, ...]
    uses: tuple[Source, ...]
    options: dict[str, Any]
    guards: tuple[Expr, ...] = ()


def cache_policy(target: Target, bits: Expr, *, is_atomic: bool = False) -> dict[str, Any]:
    """The bit that makes an atomic return belongs to its row."""
    known = target.processor.pick(gfx9=0x03, gfx90a=0x13, gfx10=0x07, gfx12=0x1F, gfx125=0x3F)
    return {"cache": bits & (known & ~1 if is_atomic else known), "volatile": bits >> 31}


def _addresses(target: Target, kind: str, *, folds: bool = True) -> Iterator[Address]:
    """A constant moves to the instruction only from a sum that cannot wrap, since the range check sees the parts."""
    if kind == "struct":
        yield Address((index, offset, scalar), (join(index, offset), resource, scalar), {"idxen": 1, "offen": 1})
        return
    in_range = fixed <= instructions(target)["buffer_load_b32"].offsets[1]
    offsets: list[tuple[Operand, Source, dict[str, Any], tuple[Expr, ...]]] = [(offset, offset, {"offen": 1}, ())]
    if folds:
        folded = {"offen": 1, "offset": fixed}
        offsets += [
            (fixed, OFF, {"offset": fixed}, (in_range,)),
            (add(offset, fixed, flags=Flag.NUW), offset, folded, (in_range,)),
            (add(offset, fixed), offset, folded, (in_range, maximum_of(offset) + fixed < 1 << 32)),
            (or_(offset, fixed, flags=Flag.DISJOINT), offset, folded, (in_range,)),
        ]
    scalars: list[tuple[Operand, Source]] = [(scalar, scalar)]
    if target.processor.descends_from("gfx12"):
        scalars.append((0, OFF))
    for (given, address, options, guards), (given_scalar, used_scalar) in itertools.product(offsets, scalars):
        yield Address((given, given_scalar), (address, resource, used_scalar), options, guards)


def _transfers(target: Target, kind: str) -> Iterator[Selection]:
    for address, size in itertools.product(_addresses(target, kind), (8, 16, 32, 64, 96, 128)):
        type = bits(size) if size > 16 else B16 | B32
        value, options = variable("value", type), address.options | cache_policy(target, aux)
        suffix = f"u{size}" if size <= 16 else f"b{size}"
        load, store = (f"{kind}.ptr.buffer.{name}" for name in ("load", "store"))
        if size <= 16:
            load, store = f"internal.{kind}.buffer.load.u{size}", f"internal.{kind}.buffer.store.b{size}"
        loaded = instruction(f"buffer_load_{suffix}")(*address.uses, **options)
        yield select(intrinsic(load)(resource, *address.operands, aux), loaded, type=type, when=address.guards)
        stored = instruction(f"buffer_store_b{size}")(*address.uses, value, **options)
        yield select(intrinsic(store)(value, resource, *address.operands, aux), stored, type=VOID, when=address.guards)


def _atomics(target: Target, kind: str) -> Iterator[Selection]:
    for address in _addresses(target, kind, folds=False):
        options = address.options | cache_policy(target, aux, is_atomic=True)
        for name, rows in (_ATOMICS | {"cmpswap": [("cmpswap_b32", B32), ("cmpswap_b64", B64)]}).items():
            for row, type in rows:
                data = variables("value expected" if name == "cmpswap" else "value", type)
                pattern = intrinsic(f"{kind}.ptr.buffer.atomic.{name}")(*data, resource, *address.operands, aux)
                uses = (*address.uses, join(*data) if len(data) > 1 else data[0])
                yield select(
                    pattern, instruction(f"buffer_atomic_{row}")(*uses, **options), type=type, when=fact("unused")
                )
                returned = instruction(f"buffer_atomic_{row}_rtn")(*uses, **options)
                yield select(pattern, part(returned, 0, type.bits // 32), type=type)


def lds_copy_sizes() -> Iterator[tuple[int, str]]:
    return ((size, f"u{8 * size}" if size < 4 else f"b{8 * size}") for size in (1, 2, 4, 12, 16))


def _to_lds(target: Target, kind: str) -> Iterator[Selection]:
    """The instruction's offset moves the LDS address too, so nothing is folded into it."""
    lds = variable("lds", LOCAL)
    for address, (size, suffix), is_async in itertools.product(
        _addresses(target, kind, folds=False), lds_copy_sizes(), (False, True)
    ):
        name = f"{kind}.ptr.buffer.load.{'async.' * is_async}lds"
        options = address.options | cache_policy(target, aux) | {"offset": extra, "asynchronous": is_async}
        copy = instruction(f"buffer_load_lds_{suffix}")(*address.uses, m0=lds, **options)
        yield select(intrinsic(name)(resource, lds, size, *address.operands, extra, aux), copy, type=VOID)


def _scalar_loads(target: Target) -> Iterator[Selection]:
    load = intrinsic("s.buffer.load")
    in_range = [fixed <= instructions(target)["s_buffer_load_b32"].offsets[1], fixed % 4 == 0]
    policy = {"cache": aux & target.processor.pick(gfx9=0x01, gfx10=0x05, gfx12=0x1F)}
    for size in (32, 64, 96, 128, 256, 512):
        type = bits(size)
        # A processor with no load of three dwords reads four, and the range check makes that safe.
        for rounded in dict.fromkeys((size, 1 << (size - 1).bit_length())):
            row = instruction(f"s_buffer_load_b{rounded}")
            at_constant = part(row(resource, OFF, offset=fixed, **policy), 0, size // 32)
            yield select(load(resource, fixed, aux), at_constant, type=type, when=in_range)
            yield select(load(resource, offset, aux), part(row(resource, offset, **policy), 0, size // 32), type=type)
        divergent = instruction(f"buffer_load_b{size}")(offset, resource, OFF, offen=1, **policy)
        yield select(load(resource, offset, aux), divergent, type=type)


def rules(target: Target) -> Iterator[Selection]:
    for kind, family in itertools.product(("raw", "struct"), (_transfers, _atomics, _to_lds)):
        yield from family(target, kind)
    yield from _scalar_loads(target)
