"""Names in assembly: special registers, hardware registers, and the parts of immediates."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..processors import Processor, limits

_Data = dict[str, Any]
_Runs = Iterable[tuple[int, int]]


def _part(name: str, runs: _Runs, values: Mapping[str, int] | None = None, *, is_set: bool = False) -> _Data:
    return {"name": name, "runs": list(runs), "values": list((values or {}).items()), "is_set": is_set}


def _counters(counters: Mapping[str, _Runs]) -> _Data:
    """One that is not named is at its greatest value, which waits for nothing."""
    absent = sum(((1 << width) - 1) << first for runs in counters.values() for first, width in runs)
    return {"separator": " ", "absent": absent, "parts": [_part(name, runs) for name, runs in counters.items()]}


def _wait_counts(processor: Processor) -> _Data:
    bits = limits(processor, processor.wave_sizes[0])
    return _counters({name: bits[name] for name in ("vmcnt", "expcnt", "lgkmcnt")})


def _dependency_counts(_: Processor) -> _Data:
    counters = {
        "hold_cnt": (7, 1), "sa_sdst": (0, 1), "va_vdst": (12, 4), "va_sdst": (9, 3), "va_ssrc": (8, 1),
        "va_vcc": (1, 1), "vm_vsrc": (2, 3),
    }  # fmt: skip
    return _counters({f"depctr_{name}": [run] for name, run in counters.items()})


def _delays(_: Processor) -> _Data:
    def numbered(name: str, count: int) -> list[str]:
        return [f"{name}_{number}" for number in range(1, count + 1)]

    causes = [
        "NO_DEP",
        *numbered("VALU_DEP", 4),
        *numbered("TRANS32_DEP", 3),
        "FMA_ACCUM_CYCLE_1",
        *numbered("SALU_CYCLE", 3),
    ]
    parts = (
        ("instid0", 0, 4, causes),
        ("instskip", 4, 3, ["SAME", "NEXT", *numbered("SKIP", 4)]),
        ("instid1", 7, 4, causes),
    )
    return {
        "separator": " | ",
        "absent": 0,
        "parts": [
            _part(name, [(first, width)], {text: value for value, text in enumerate(values)})
            for name, first, width, values in parts
        ],
    }


def _messages(processor: Processor) -> _Data:
    messages = {"INTERRUPT": 1}
    if processor.descends_from("gfx11"):
        messages |= {"DEALLOC_VGPRS": 3, "RTN_GET_DOORBELL": 128, "RTN_GET_REALTIME": 131}
    else:
        messages |= {"GET_DOORBELL": 10}
    values = {f"MSG_{name}": value for name, value in messages.items()}
    return {"separator": "", "absent": 0, "parts": [_part("sendmsg", [(0, 8)], values)]}


def _indexed_operands(_: Processor) -> _Data:
    operands = {"SRC0": 1, "SRC1": 2, "SRC2": 4, "DST": 8}
    return {"separator": "", "absent": 0, "parts": [_part("gpr_idx", [(0, 4)], operands, is_set=True)]}


#: The values of the ``parts`` trait.
NOTATIONS: dict[str, Callable[[Processor], _Data]] = {
    "waitcnt": _wait_counts,
    "depctr": _dependency_counts,
    "delay": _delays,
    "message": _messages,
    "indexed": _indexed_operands,
}


def named_registers(processor: Processor) -> list[tuple[str, int, int, int]]:
    """Each one's name, its index in the isa crate, its width and its code in a source field."""
    pairs = {"vcc": 106, "exec": 126}
    if not processor.descends_from("gfx10"):
        pairs |= {"flat_scratch": 102, "xnack_mask": 104}
    named = [("m0", 124, 1, processor.pick(gfx9=124, gfx11=125))]
    for name, index in pairs.items():
        named += [(name, index, 2, index), (f"{name}_lo", index, 1, index), (f"{name}_hi", index + 1, 1, index + 1)]
    sources = {"shared_base": 235, "shared_limit": 236, "private_base": 237, "private_limit": 238, "scc": 253}
    if not processor.descends_from("gfx11"):
        sources |= {"vccz": 251, "execz": 252}
    if processor.has("global_scratch_addressing"):
        sources |= {"flat_scratch_base_lo": 230, "flat_scratch_base_hi": 231}
    return named + [(f"src_{name}", index, dwords, index) for name, index in sources.items() for dwords in (1, 2)]


def hardware_registers(processor: Processor) -> list[tuple[str, int]]:
    """The first name of each is printed."""
    registers = {"MODE": 1, "STATUS": 2, "GPR_ALLOC": 5, "LDS_ALLOC": 6, "IB_STS": 7}
    if processor.descends_from("gfx10"):
        registers |= {"HW_ID1": 23, "HW_ID2": 24}
    registers |= processor.pick(
        gfx9={"TRAPSTS": 3, "HW_ID": 4, "SH_MEM_BASES": 15},
        gfx942={"TRAPSTS": 3, "HW_ID": 4, "SH_MEM_BASES": 15, "XCC_ID": 20},
        gfx10={"TRAPSTS": 3, "SH_MEM_BASES": 15, "FLAT_SCR_LO": 20, "FLAT_SCR_HI": 21, "SHADER_CYCLES": 29},
        gfx12={"SHADER_CYCLES_LO": 29, "SHADER_CYCLES_HI": 30, "WAVE_MODE": 1, "WAVE_STATUS": 2, "WAVE_HW_ID1": 23},
    )
    if processor.descends_from("gfx12"):
        registers |= {"WAVE_SCHED_MODE": 26}
    if processor.descends_from("gfx125"):
        registers |= {"IB_STS2": 28}
    return [(f"HW_REG_{name}", number) for name, number in registers.items()]
