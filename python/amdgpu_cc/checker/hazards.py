"""Dependencies that the hardware does not track, other than those of matrix instructions."""

from __future__ import annotations

from collections.abc import Iterator

from ..targets.processors import Target
from .notation import (
    ANY,
    LDS,
    NOT_TRANS,
    PLAIN_VALU,
    SALU,
    SCALAR,
    SMEM,
    TRANS,
    VALU,
    VECTOR,
    VMEM,
    Clock,
    Danger,
    Kind,
    Rule,
    drained,
    named,
    reads,
    sources,
    touches,
    units,
    wait_states,
    writes,
)

_DPP = Kind(forms=("dpp", "dpp8", "full_dpp", "full_dpp8"))
_SETREG = named("s_setreg*")


def has_wave64_hazards(target: Target) -> bool:
    return bool(target.processor.pick(gfx11=True, gfx12=False)) and target.wave_size == 64


def rules(target: Target) -> Iterator[Rule]:
    processor = target.processor
    if not processor.descends_from("gfx10"):
        yield from _gcn(target)
        if processor.has("xnack") and target.xnack is not False:
            yield from _clauses()
    if processor.descends_from("gfx942"):
        yield from _forwarding()
    if processor.descends_from("gfx950"):
        swaps = named("v_permlane*")
        yield wait_states("permlane", 4, VALU, writes("exec"), Danger(swaps))
        yield wait_states("permlane", 2, VALU, writes(VECTOR), Danger(swaps, touches(VECTOR)))
    if processor.descends_from("gfx11"):
        between = [Clock(VALU.without("v_nop"))]
        yield Rule("permlane", "a vector instruction", named("v_cmpx*"), None, [Danger(named("v_permlane*"))], between)
    if processor.pick(gfx11=True, gfx125=False):
        yield wait_states("release-vgprs", 1, VMEM, None, Danger(named("s_sendmsg")))
    if processor.pick(gfx11=True, gfx115=False):
        clocks = [Clock(VALU, 6), Clock(TRANS, 2), Clock([VMEM, LDS]), drained("va_vdst")]
        use = Danger(VALU, reads(VECTOR, halves=True))
        yield Rule("trans-use", "va_vdst(0)", TRANS, writes(VECTOR, halves=True), [use], clocks)
    if has_wave64_hazards(target):
        yield from _mask_write()
    if processor.pick(gfx12=True, gfx125=False):
        yield from _sgpr_read()
    if processor.descends_from("gfx125"):
        yield from _coexecution()


def _gcn(target: Target) -> Iterator[Rule]:
    """The manuals' table of required wait states."""
    yield wait_states("setreg", 2, _SETREG, writes("hardware"), Danger(ANY, touches("hardware")))
    lane_select = reads(SCALAR, roles=("lane_select",), implicit=False)
    yield wait_states("lane-select", 4, VALU, writes(SCALAR), Danger(VALU, lane_select))
    yield wait_states("div-fmas", 4, VALU, writes("vcc"), Danger(named("v_div_fmas*")))
    yield wait_states("sgpr-to-memory", 5, VALU, writes(SCALAR), Danger(VMEM, sources(SCALAR)))
    yield wait_states("dpp", 2, VALU, writes(VECTOR), Danger(_DPP, reads(VECTOR)))
    yield wait_states("dpp", 5, VALU, writes("exec"), Danger(_DPP))
    reads_m0 = [named("s_sendmsg* s_ttracedata s_movrel* ds_*addtid*"), VMEM.where(touching=reads("m0"))]
    yield wait_states("m0", 1, SALU, writes("m0"), Danger(reads_m0))
    wide_store = VMEM.where(not_touching=reads(SCALAR, roles=("scalar_offset",), implicit=False))
    data = reads(VECTOR, roles=("data",), min_dwords=3)
    states = target.processor.pick(gfx9=1, gfx942=2)
    yield wait_states("store-data", states, wide_store, data, Danger(VALU, writes(VECTOR)))


def _clauses() -> Iterator[Rule]:
    """A page fault replays a whole run of memory instructions, so none may overwrite a source of the run."""
    files = f"{VECTOR} {SCALAR}"
    remedy, alu = "an instruction that ends the clause", "valu trans double matrix salu branch control lds"
    for memory, other in (SMEM, "buffer flat global scratch"), (VMEM, "smem"):
        load, ends = memory.where(touching=writes(files)), [Clock(units(f"{alu} {other}"))]
        # No manual says how far back a run of vector accesses reaches. LLVM looks at five.
        ends += [Clock(VMEM, 5)]
        destructive = memory.where(overwrites_source=True)
        yield Rule("clause", remedy, load, reads(files), [Danger(load, writes(files)), Danger(destructive)], ends)
        # A store is replayed too, once a load has joined its run.
        store, after_a_load = memory.where(names=("*store*",)), Danger(load, writes(files), once_moved=len(ends))
        yield Rule("clause", remedy, store, reads(files), [after_a_load], [*ends, Clock(load, 5)])
        # So a load that overwrites a source of a store must be the last of the run.
        stored = Rule("stored", "", store, reads(files), [], [*ends, Clock(VMEM, 4)])
        yield stored
        yield Rule("clause", remedy, load, writes(files), [Danger(memory)], [*ends, Clock(memory)], after=stored)
        yield Rule("clause", remedy, destructive, None, [Danger(memory)], ends)
        yield Rule("clause", remedy, load, None, [Danger(memory.where(names=("*store*", "*atomic*")))], ends)


def _forwarding() -> Iterator[Rule]:
    lane_access = named("v_readlane_b32 v_readfirstlane_b32 v_writelane_b32")
    read = Danger(VALU, sources(SCALAR)), Danger(VALU, reads("vcc"))
    yield wait_states("sgpr-forwarding", 2, VALU, writes(SCALAR), *read)
    yield wait_states("exec-to-lane", 4, VALU, writes("exec"), Danger(lane_access))
    yield wait_states("readlane", 1, VALU, writes(VECTOR), Danger(lane_access, sources(VECTOR, 0)))
    yield wait_states("trans-use", 1, TRANS, writes(VECTOR), Danger(NOT_TRANS, reads(VECTOR)))
    moves_result = [
        PLAIN_VALU.where(fields=(("dst_sel", 0, 5),)),
        PLAIN_VALU.where(fields=(("op_sel", 8, 15),)),
        named("v_cvt_sr_fp8_f32 v_cvt_sr_bf8_f32").where(fields=(("op_sel", 4, 7),)),
        named("v_cvt_sr_fp8_f32 v_cvt_sr_bf8_f32").where(fields=(("byte_sel", 1, 3),)),
    ]
    yield wait_states("partial-result", 1, moves_result, writes(VECTOR), Danger(VALU, touches(VECTOR)))


def _mask_write() -> Iterator[Rule]:
    """The second half of a wave64 reads its lane mask late."""
    mask = reads("sgpr vcc", roles=("lane_mask",))
    next_read = [VALU.where(touching=touches("sgpr vcc m0")), VALU.where(has_literal=True)]
    was_mask = Rule("mask", "", VALU, mask, [], [Clock(next_read), drained("sa_sdst")])
    read = [Danger([SALU, VALU], reads("sgpr vcc"))]
    for writer, written, counter in (SALU, "sgpr vcc", "sa_sdst"), (VALU, "sgpr", "va_sdst"), (VALU, "vcc", "va_vcc"):
        yield Rule("mask-write", f"{counter}(0)", writer, writes(written), read, [drained(counter)], after=was_mask)
    # Last, so that an instruction's own read does not count.
    yield was_mask


def _sgpr_read() -> Iterator[Rule]:
    """Once a vector instruction has read an SGPR pair, each later write of it must be waited for."""
    files = "sgpr vcc"
    was_read = Rule("read", "", VALU, reads(files, pairs=True), [], [])
    yield was_read
    memory = [SMEM, units("buffer")]
    for writer, written, counter, readers, also_ends in (
        (SALU.without("s_swappc* s_call*"), "sgpr", "sa_sdst", [SALU, VALU], []),
        (SALU, "vcc", "sa_sdst", [SALU, VALU], []),
        (VALU, "sgpr", "va_sdst", [VALU], [SALU.where(touching=reads("sgpr ttmp"))]),
        (VALU, "vcc", "va_vcc", [VALU], [SALU.where(touching=reads("vcc"))]),
    ):
        dangers, clocks = [Danger(readers, reads(files))], [drained(counter), Clock(memory + also_ends)]
        yield Rule("sgpr-read", f"{counter}(0)", writer, writes(written), dangers, clocks, was_read, written == "vcc")


def _coexecution() -> Iterator[Rule]:
    remedy, clocks = "a vector instruction or v_nop", [Clock(VALU)]
    files = f"{VECTOR} sgpr"
    yield Rule("trans-use", remedy, TRANS, writes(files), [Danger(NOT_TRANS, reads(files))], clocks)
    yield Rule("trans-source", remedy, TRANS, reads(VECTOR), [Danger(NOT_TRANS, writes(VECTOR))], clocks)
