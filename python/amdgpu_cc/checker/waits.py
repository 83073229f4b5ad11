"""What the counters of outstanding memory instructions protect."""

from __future__ import annotations

from collections.abc import Iterator

from ..targets.processors import Target
from .notation import (
    ANY,
    LDS,
    SCALAR,
    SMEM,
    VALU,
    VECTOR,
    VMEM,
    Bits,
    Clock,
    Danger,
    Kind,
    Kinds,
    Rule,
    drained,
    named,
    reads,
    units,
    writes,
)

_ALL = f"{VECTOR} {SCALAR}"
_FLAT, _NOT_FLAT = units("flat"), units("buffer global scratch").without("*_async_* *prefetch* tensor_*")
_STORES = VMEM.where(not_touching=writes(VECTOR)).without("*prefetch* tensor_* global_inv global_wb* *_async_*")
_VMEM_CAPACITY = 63
_COUNT: Bits = [(0, 6)]
_ALU_COUNTERS: dict[str, Bits] = {
    "sa_sdst": [(0, 1)],
    "va_vcc": [(1, 1)],
    "vm_vsrc": [(2, 3)],
    "va_sdst": [(9, 3)],
    "va_vdst": [(12, 4)],
}


def instructions(target: Target) -> dict[str, dict[str, Bits]]:
    """Each wait instruction, with its counters."""
    processor = target.processor
    if processor.has("split_counters"):
        waits = {f"s_wait_{name}": {name: _COUNT} for name in ("loadcnt", "dscnt", "kmcnt", "xcnt", "storecnt")}
        waits["s_wait_loadcnt_dscnt"] = {"loadcnt": [(8, 6)], "dscnt": _COUNT}
        waits["s_wait_storecnt_dscnt"] = {"storecnt": [(8, 6)], "dscnt": _COUNT}
    else:
        waits = {f"s_waitcnt_{name}": {name: _COUNT} for name in ("vmcnt", "lgkmcnt")}
        waits["s_waitcnt"] = {
            "vmcnt": processor.pick(gfx9=[(0, 4), (14, 2)], gfx11=[(10, 6)]),
            "lgkmcnt": processor.pick(gfx9=[(8, 4)], gfx10=[(8, 6)], gfx11=[(4, 6)]),
        }
    waits |= dict.fromkeys(["s_waitcnt_depctr", "s_wait_alu"], _ALU_COUNTERS)
    return waits | {"s_wait_idle": {counter: [] for counters in waits.values() for counter in counters}}


def _result(target: Target, name: str, first: Kinds, clock: Clock, overwriters: Kinds = ANY) -> Rule:
    # Before the counters were split, a load into half of a register could disturb all but a store of the other half.
    is_split, has_halves = target.processor.has("split_counters"), target.processor.descends_from("gfx11")
    dangers = [
        Danger(ANY.without("*_store_*"), reads(_ALL, halves=is_split)),
        Danger(named("*_store_*"), reads(_ALL, halves=has_halves)),
        Danger(overwriters, writes(_ALL, halves=is_split)),
    ]
    return Rule(name, f"a wait for {clock.counter}", first, writes(_ALL, halves=has_halves), dangers, [clock])


def _loads(target: Target) -> list[Kind]:
    """What the counter of vector loads counts in order."""
    if not target.processor.has("store_counter"):
        return [_NOT_FLAT.without("*inv* *wb*")]
    to_registers = VMEM.where(touching=writes(VECTOR))
    return [to_registers, named("global_inv global_load_lds_* buffer_load_lds_*")]


def rules(target: Target) -> Iterator[Rule]:
    processor = target.processor
    split, flat_in_order = processor.has("split_counters"), processor.has("store_counter")
    vector, lds, scalar = ("loadcnt", "dscnt", "kmcnt") if split else ("vmcnt", "lgkmcnt", "lgkmcnt")
    alu = "valu trans double matrix salu branch control smem"

    load_clock = Clock(_loads(target), _VMEM_CAPACITY, vector)
    lds_clock = Clock([LDS, _FLAT] if flat_in_order else LDS, processor.pick(gfx9=15, gfx10=63), lds)
    # Where loads write their registers in order, one may overwrite another's.
    overwriters = ANY if split else units(f"{alu} lds flat")
    yield _result(target, "vector-load", _NOT_FLAT, load_clock, overwriters)
    yield _result(target, "vector-load", _FLAT, load_clock if flat_in_order else drained(vector), overwriters)
    overwriters = units(f"{alu} buffer flat global scratch")
    yield _result(target, "lds-load", LDS, lds_clock, overwriters)
    yield _result(target, "lds-load", _FLAT, lds_clock if flat_in_order else drained(lds), overwriters)
    yield _result(target, "scalar-load", [SMEM, named("s_sendmsg_rtn_* s_get_barrier_state")], drained(scalar))
    if processor.descends_from("gfx125"):
        yield from _replay(target)
    if split:
        yield from _expert_mode(load_clock, lds_clock)


def _replay(target: Target) -> Iterator[Rule]:
    """Until its address is translated, a memory instruction may run again, and so its sources must stay."""
    implies_wait = named(
        "s_*branch* s_setpc* s_swappc* s_add_pc* s_call* s_barrier* s_sendmsg* s_*etreg* s_set_vgpr_msb s_trap"
    )
    overwrites = Danger(units("valu trans double matrix salu lds"), writes(_ALL))
    remedy, translated = "a wait for xcnt", Clock(VMEM, _VMEM_CAPACITY, "xcnt")
    clocks = [translated, Clock([SMEM, implies_wait])]
    loaded = Clock(_loads(target), _VMEM_CAPACITY, "loadcnt")
    # Addresses are translated in order, so a later load may overwrite them.
    stored = [Clock(_STORES, _VMEM_CAPACITY, "storecnt"), loaded._replace(by_later=True)]
    for first, finished in (VMEM.where(touching=writes(VECTOR)), [loaded]), (_STORES, stored):
        yield Rule("replay", remedy, first, reads(_ALL), [overwrites], clocks + finished, in_order=True)
    clocks = [drained("xcnt"), drained("kmcnt"), Clock([VMEM, implies_wait])]
    yield Rule("replay", remedy, SMEM, reads(_ALL), [overwrites, Danger(SMEM, writes(_ALL))], clocks)


def _expert_mode(load_clock: Clock, lds_clock: Clock) -> Iterator[Rule]:
    """With the interlocks off, memory instructions neither wait for vector results nor hold their sources."""
    dangers = [Danger([VMEM, LDS], reads(VECTOR)), Danger([VMEM, LDS], writes(VECTOR))]
    # A count shows nothing of a pipeline that others overtake. As in LLVM, matrix instructions count as plain ones,
    # and anything has finished once the counter's capacity has followed it.
    for pipeline in units("valu matrix"), units("trans"), units("double"):
        clocks = [Clock(pipeline, 15, "va_vdst"), Clock(VALU, 15)]
        yield Rule("vector-result", "va_vdst", pipeline, writes(VECTOR), dangers, clocks, expert_only=True)
        yield Rule("vector-source", "va_vdst", pipeline, reads(VECTOR), dangers[1:], clocks, expert_only=True)
    overwrites = [Danger([VALU, VMEM, LDS], writes(VECTOR))]
    memory = VMEM.without("*prefetch*")
    # Sources are read in order, so a store has read its own once a later load has finished.
    stored = [load_clock._replace(by_later=True), Clock(_STORES, _VMEM_CAPACITY, "storecnt")]
    for first, path, finished in (
        (memory.where(touching=writes(VECTOR)), memory, [load_clock]),
        (_STORES, memory, stored),
        (memory.where(names=("*_async_*",)), memory, stored[:1]),
        (LDS, LDS, [lds_clock]),
    ):
        clocks = [Clock(path, 7, "vm_vsrc"), *finished]
        yield Rule("memory-source", "vm_vsrc", first, reads(VECTOR), overwrites, clocks, expert_only=True)
