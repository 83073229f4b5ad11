"""Copies between global memory and LDS, and the loads and atomics that only an intrinsic gives."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from ....targets.instructions import instructions
from ....targets.processors import Target
from ...expressions import Expr, is_uniform
from ...ops import intrinsic, ptradd, zext
from ...patterns import Node, any_value, constants, variable, variables
from ...types import CONSTANT, FLAT, GLOBAL, I32, LOCAL, VOID, bits
from ..machine import OFF, M, Selection, Source, instruction, select
from .buffers import cache_policy, lds_copy_sizes
from .direct import direct, of_dwords

lds = variable("lds", LOCAL)
offset, aux = constants("offset aux")
#: A bit for each workgroup of the cluster that gets the data.
receivers = variable("receivers", I32)


def _global_addresses() -> Iterator[tuple[Node, tuple[Source, Source], list[Expr]]]:
    base, index = variable("base", GLOBAL | CONSTANT), variable("index", I32)
    yield ptradd(base, zext(index)), (index, base), [is_uniform(base)]
    yield base, (base, OFF), []


def _copies(target: Target) -> Iterator[Selection]:
    options = cache_policy(target, aux) | {"offset": offset}
    for address, uses, guards in _global_addresses():
        for (size, suffix), is_async in itertools.product(lds_copy_sizes(), (False, True)):
            copy = instruction(f"global_load_lds_{suffix}")(*uses, m0=lds, asynchronous=is_async, **options)
            for name in (
                ("global.load.async.lds", "load.async.to.lds") if is_async else ("global.load.lds", "load.to.lds")
            ):
                yield select(intrinsic(name)(address, lds, size, offset, aux), copy, type=VOID, when=guards)
        for size in (8, 32, 64, 128):
            name = f"cluster.load.async.to.lds.b{size}"
            copy = instruction(name.replace(".", "_"))(*uses, lds, m0=receivers, asynchronous=True, **options)
            yield select(intrinsic(name)(address, lds, offset, aux, receivers), copy, type=VOID, when=guards)
        for size, way in itertools.product((8, 32, 64, 128), ("load.async.to", "store.async.from")):
            name = f"global.{way}.lds.b{size}"
            copy = instruction(name.replace(".", "_"))(*uses, lds, asynchronous=True, **options)
            yield select(intrinsic(name)(address, lds, offset, aux), copy, type=VOID, when=guards)


def _tensors(target: Target) -> Iterator[Selection]:
    first, third, fourth = variables("first third fourth", bits(128))
    second = variable("second", bits(256))
    options = cache_policy(target, aux) | {"asynchronous": True}
    for name in ("tensor.load.to.lds", "tensor.store.from.lds"):
        row = instruction(name.replace(".", "_"))
        short, long = row(first, second, OFF, OFF, **options), row(first, second, third, fourth, **options)
        yield select(intrinsic(f"{name}.d2")(first, second, aux), short, type=VOID)
        # Newer versions of LLVM have a fifth group, which these processors do not read.
        for unread in ((), (any_value,)):
            yield select(intrinsic(name)(first, second, 0, 0, *unread, aux), short, type=VOID)
            yield select(intrinsic(name)(first, second, third, fourth, *unread, aux), long, type=VOID)


def _transposing_loads(target: Target) -> Iterator[Selection]:
    rows = instructions(target)
    for shape, verb in itertools.product(("4.b64", "6.b96", "8.b64", "16.b64", "16.b128"), ("read", "load")):
        element, size = shape.split(".")
        row = f"ds_load_tr{element}_{size}" if verb == "load" else f"ds_load_{size}_tr_b{element}"
        if row in rows:
            load, type = intrinsic(f"ds.{verb}.tr{shape}"), of_dwords(rows[row].operands[0].dwords)
            yield select(
                load(ptradd(lds, offset)), instruction(row)(lds, offset=offset), type=type, when=offset < 1 << 16
            )
            yield select(load(lds), instruction(row)(lds), type=type)
    for shape, (address, uses, guards) in itertools.product((".b64", ".b128", "4.b64", "6.b96"), _global_addresses()):
        row = f"global_load_tr{shape.replace('.', '_')}"
        if row in rows:
            type = of_dwords(rows[row].operands[0].dwords)
            yield select(intrinsic(f"global.load.tr{shape}")(address), instruction(row)(*uses), type=type, when=guards)


def _special_loads(target: Target) -> Iterator[Selection]:
    options, flat = cache_policy(target, aux), variable("flat", FLAT)
    for size in (32, 64, 128):
        loaded = instruction(f"flat_load_monitor_b{size}")(flat, OFF, **options)
        yield select(intrinsic(f"flat.load.monitor.b{size}")(flat, aux), loaded, type=bits(size))
        for address, uses, guards in _global_addresses():
            loaded = instruction(f"global_load_monitor_b{size}")(*uses, **options)
            yield select(intrinsic(f"global.load.monitor.b{size}")(address, aux), loaded, type=bits(size), when=guards)
            loaded = instruction(f"cluster_load_b{size}")(*uses, m0=receivers, **options)
            pattern = intrinsic(f"cluster.load.b{size}")(address, aux, receivers)
            yield select(pattern, loaded, type=bits(size), when=guards)


def _counters(target: Target) -> Iterator[Selection]:
    for name in ("append", "consume"):
        yield select(intrinsic(f"ds.{name}")(lds, any_value), instruction(f"ds_{name}")(m0=lds), type=I32)
    arrival = M.ds_atomic_async_barrier_arrive_b64(lds, asynchronous=True)
    yield select(intrinsic("ds.atomic.async.barrier.arrive.b64")(lds), arrival, type=VOID)
    yield from direct(target, "ds.atomic.barrier.arrive.rtn.b64", "ds_atomic_barrier_arrive_rtn_b64")


def rules(target: Target) -> Iterator[Selection]:
    for family in (_copies, _tensors, _transposing_loads, _special_loads, _counters):
        yield from family(target)
