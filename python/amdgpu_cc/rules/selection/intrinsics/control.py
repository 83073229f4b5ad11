"""Barriers, waits, hints, traps, clocks and hardware registers."""

from __future__ import annotations

from collections.abc import Iterator

from ....targets.intrinsics import expand_names, hardware_register
from ....targets.processors import Target
from ...expressions import signed
from ...ops import intrinsic
from ...patterns import any_value, constants, variable
from ...types import I1, I32, I64, VOID
from ..machine import M0, M, Result, Selection, Special, high, instruction, join, pseudo, select
from .direct import direct

(k,) = constants("k")
x = variable("x", I32)

_WITH_IMMEDIATE = (
    "s.{sleep,setprio,nop,sethalt,incperflevel,decperflevel,ttracedata.imm,waitcnt,barrier.wait} "
    "s.{monitor.sleep,setprio.inc.wg} "
    "s.wait.{load,store,ds,km,exp,sample,bvh,async,tensor}cnt"
)
_SHARED_BASE, _PRIVATE_BASE, _FLAT_SCRATCH_BASE = Special(235, 2), Special(237, 2), Special(230, 2)
_TTMP6, _TTMP8 = Special(114, 1), Special(116, 1)
_CLUSTER_NUMBER, _INDEX_IN_CLUSTER = hardware_register(28, 4, 6), hardware_register(28, 4, 21)
#: In the mask of ``sched.barrier``: any instruction that touches no memory.
_ARITHMETIC_MAY_CROSS = 1
_MESSAGE_REAL_TIME = 131


def _ordering() -> Iterator[Selection]:
    yield select(intrinsic("s.barrier")(), pseudo("barrier"))
    yield select(intrinsic("wave.barrier")(), pseudo("schedule_barrier", _ARITHMETIC_MAY_CROSS))
    yield select(intrinsic("sched.barrier")(k), pseudo("schedule_barrier", k))
    yield select(intrinsic("asyncmark")(), pseudo("async_mark"))
    yield select(intrinsic("wait.asyncmark")(k), pseudo("wait_async_mark", k))
    yield select(intrinsic("s.barrier.signal")(k), M.s_barrier_signal(k))
    yield select(intrinsic("s.cluster.barrier")(), [M.s_barrier_signal(-3), M.s_barrier_wait(0xFFFD)])
    # Outside a workgroup of several waves the signal does nothing, and leaves SCC as it is.
    is_first: Result = [M.s_cmp_eq_u32(0, 0), M.s_barrier_signal_isfirst(k), M.s_cselect_mask(-1, 0)]
    yield select(intrinsic("s.barrier.signal.isfirst")(k), is_first, type=I1)
    yield select(
        intrinsic("s.get.barrier.state")(k), M.s_get_barrier_state(k), type=I32, when=signed(k).between(-16, 64)
    )
    yield select(intrinsic("s.get.barrier.state")(x), M.s_get_barrier_state(M0, m0=x), type=I32)


def _clocks(target: Target) -> Iterator[Selection]:
    cycles, steady = intrinsic("readcyclecounter")(), intrinsic("readsteadycounter")()
    yield select(cycles, M.s_get_shader_cycles_u64(), type=I64)
    if target.processor.descends_from("gfx12"):
        # If the high half moved on between its two reads, the low half was zero at some time between them.
        before, lower, after = (M.s_getreg_b32(hardware_register(number)) for number in (30, 29, 30))
        steady_low = M.s_cselect_b32(lower, 0)
        yield select(cycles, [before, lower, after, M.s_cmp_eq_u32(before, after), join(steady_low, after)], type=I64)
    elif target.processor.descends_from("gfx10"):
        yield select(cycles, join(M.s_getreg_b32(hardware_register(29, 20)), 0), type=I64)
    yield select(cycles, M.s_memtime(), type=I64)
    yield select(steady, M.s_memrealtime(), type=I64)
    yield select(steady, M.s_sendmsg_rtn_b64(_MESSAGE_REAL_TIME), type=I64)


def _clusters() -> Iterator[Selection]:
    # In a launch without clusters, ttmp6 is not initialised.
    fields: Result = [M.s_cmp_eq_u32(M.s_getreg_b32(_CLUSTER_NUMBER), 0), M.s_cselect_b32(0, _TTMP6)]
    yield select(intrinsic("internal.cluster.place")(), fields, type=I32)
    yield select(intrinsic("cluster.workgroup.flat.id")(), M.s_getreg_b32(_INDEX_IN_CLUSTER), type=I32)
    place = variable("place", I32)
    for index, axis in enumerate("xyz"):
        within, last = (M.s_bfe_u32(place, 4 * field | 4 << 16) for field in (index, index + 3))
        workgroup = M.s_add_i32(M.s_mul_i32(x, last), M.s_add_i32(x, within))
        yield select(intrinsic(f"internal.workgroup.id.{axis}")(x, place), workgroup, type=I32)


def _registers(target: Target) -> Iterator[Selection]:
    # Read as 32 bits, the aperture registers give zero.
    yield select(intrinsic("internal.shared.aperture")(), high(M.s_mov_b64(_SHARED_BASE)), type=I32)
    yield select(intrinsic("internal.private.aperture")(), high(M.s_mov_b64(_PRIVATE_BASE)), type=I32)
    yield select(intrinsic("internal.flat.scratch.base")(), M.s_mov_b64(_FLAT_SCRATCH_BASE), type=I64)
    if target.processor.has("architected_sgprs"):
        yield select(intrinsic("wave.id")(), M.s_bfe_u32(_TTMP8, 25 | 5 << 16), type=I32)
    if target.processor.descends_from("gfx125"):
        yield from _clusters()
    yield select(intrinsic("s.getpc")(), M.s_getpc_b64(), type=I64)
    yield select(intrinsic("s.getreg")(k), M.s_getreg_b32(k & 0xFFFF), type=I32)
    (value,) = constants("value", I32)
    yield select(intrinsic("s.setreg")(k, value), M.s_setreg_imm32_b32(value, k & 0xFFFF))
    yield select(intrinsic("s.setreg")(k, x), M.s_setreg_b32(x, k & 0xFFFF))


def rules(target: Target) -> Iterator[Selection]:
    for family in (_ordering(), _clocks(target), _registers(target)):
        yield from family
    for name in expand_names(_WITH_IMMEDIATE):
        yield select(intrinsic(name)(k), instruction(name.replace(".", "_"))(k & 0xFFFF), type=VOID)
    for name in expand_names("s.{memtime,memrealtime,sleep.var} s.dcache.{inv,wb}{,.vol} buffer.wbinvl1{,.vol}"):
        yield from direct(target, name, name.replace(".", "_"))
    for name in ("sendmsg", "sendmsghalt"):
        yield select(intrinsic(f"s.{name}")(k, x), instruction(f"s_{name}")(k & 0xFFFF, m0=x))
    for type in (I32, I64):
        yield select(intrinsic("s.sendmsg.rtn")(k), instruction(f"s_sendmsg_rtn_b{type.bits}")(k & 0xFF), type=type)
    yield select(intrinsic("s.ttracedata")(x), M.s_ttracedata(m0=x))
    yield select(intrinsic("trap")(), M.s_trap(2))
    yield select(intrinsic("ubsantrap")(any_value), M.s_trap(2))
    yield select(intrinsic("debugtrap")(), M.s_trap(3))
    yield select(intrinsic("endpgm")(), M.s_endpgm())
