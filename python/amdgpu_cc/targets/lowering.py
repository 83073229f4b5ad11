"""What lowering needs to know of a processor: its packed operations, its accesses and its atomics."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..rules import expansions, freeze_rewrites
from .instructions import instructions
from .intrinsics import INTRINSIC_IDS, expand_names
from .processors import Processor, Target

_FLAT, _GLOBAL, _LOCAL, _CONSTANT, _PRIVATE = 0, 1, 3, 4, 5

#: The intrinsics that move data of any type between lanes, with the operands that are such data.
_LANE_OPERANDS = {
    "readlane readfirstlane permlane64 mov.dpp8 wave.shuffle": (0,),
    "update.dpp permlane{,x}16": (0, 1),
    "writelane": (0, 2),
}

_KERNEL_INPUTS = {
    "{dispatch,queue,kernarg.segment,implicitarg}.ptr": "p4",
    "dispatch.id": "i64",
    "{workgroup,cluster}.id.{x,y,z} groupstaticsize workitem.id.{x,y,z}": "i32",
}

_KNOWN_INTRINSICS = {
    "perm": "amdgcn.perm",
    "round_bfloat": "internal.round.bf16",
    "read_first_lane": "amdgcn.readfirstlane",
    "read_lane": "amdgcn.readlane",
    "ballot": "amdgcn.ballot",
    "is_private": "amdgcn.is.private",
    "kernarg_pointer": "amdgcn.kernarg.segment.ptr",
    "hidden_arguments_pointer": "amdgcn.implicitarg.ptr",
    "dispatch_pointer": "amdgcn.dispatch.ptr",
    "stack_save": "stacksave",
    "stack_restore": "stackrestore",
    "static_lds_size": "amdgcn.groupstaticsize",
}

#: Each ``wave.reduce`` intrinsic, with the operation that takes in one more lane.
_WAVE_REDUCTIONS = {name: name for name in ("add", "sub", "and", "or", "xor", "umin", "umax", "fadd", "fsub")} | {
    "min": "smin",
    "max": "smax",
    "fmin": "minnum",
    "fmax": "maxnum",
}


def _ids(names: str) -> list[int]:
    return [INTRINSIC_IDS[f"amdgcn.{name}"] for name in expand_names(names)]


def _lane_operands() -> list[int]:
    masks = [0] * len(INTRINSIC_IDS)
    for names, operands in _LANE_OPERANDS.items():
        for index in _ids(names):
            masks[index] = sum(1 << operand for operand in operands)
    return masks


def _packed(target: Target) -> list[tuple[str, list[str]]]:
    """Each operation with the element types for which the processor has its packed instruction."""
    stems = {"fadd": "add", "fsub": "add", "fmul": "mul", "fma": "fma", "fmuladd": "fma", "canonicalize": "max"}
    stems |= {"minnum": "min", "maxnum": "max", "minimum": "minimum", "maximum": "maximum", "fneg": "add"}
    rows = instructions(target)
    floats = {
        op: [it for it in ("f16", "bf16", "f32", "f64") if f"v_pk_{stem}_{it}" in rows] for op, stem in stems.items()
    }
    floats["fabs"] = ["f16"]
    packed = {op: ["i16"] for op in ["add", "sub", "mul", "shl", "lshr", "ashr", "smin", "smax", "umin", "umax"]}
    packed |= {f"{sign}{op}.sat": ["i16"] for sign in "us" for op in ("add", "sub")}
    for op in ("add", "sub") if "v_pk_add_nc_u64" in rows else ():
        packed[op].append("i64")
    return [(op, types) for op, types in (floats | packed).items() if types]


def _accesses() -> list[list[dict[str, Any]]]:
    """The runtime lets vector memory be unaligned. LDS takes any alignment too, but is slow at it past a dword."""

    def sizes(*bytes_and_align: tuple[int, int], is_scalar: bool = False) -> list[dict[str, Any]]:
        return [{"bytes": size, "align": align, "is_scalar": is_scalar} for size, align in bytes_and_align]

    small = sizes((4, 1), (2, 1), (1, 1))
    vector = sizes((16, 1), (12, 1), (8, 1)) + small
    scalar = sizes((64, 4), (32, 4), is_scalar=True) + vector
    by_space = {_FLAT: vector, _GLOBAL: scalar, _CONSTANT: scalar, _PRIVATE: vector}
    by_space[_LOCAL] = sizes((16, 16), (12, 16), (8, 8)) + small
    return [by_space.get(space, []) for space in range(_PRIVATE + 1)]


def _atomics(target: Target) -> Iterator[dict[str, Any]]:
    """Over PCIe, memory has only exchange, addition and compare-and-swap, so other atomics must know where they go."""
    processor, rows = target.processor, instructions(target)
    always: list[list[str]] = [[]]
    coarse = [["no_fine_grained_memory"]]
    local = [*coarse, ["no_remote_memory"]]
    anywhere = processor.pick(
        gfx942=[*local, ["below_system_scope"]], gfx12=[*local, ["below_system_scope"]], gfx125=always
    )
    integers = ["sub", "and", "or", "xor", "min", "max", "umin", "umax", "uinc_wrap", "udec_wrap"]
    kinds: list[tuple[list[str], list[str], str, list[list[str]]]] = [
        (["xchg"], ["b32", "b64"], "add_u32", always),
        (["add"], ["i32", "i64"], "add_u32", always),
        (integers, ["i32", "i64"], "add_u32", anywhere or local),
        (["usub_cond"], ["i32"], "cond_sub_u32", anywhere or local),
        (["usub_sat"], ["i32"], "csub_u32", anywhere or local),
        (["fadd"], ["f64"], "add_f64", anywhere or coarse),
        (["fadd"], ["v2f16"], "pk_add_f16", anywhere or coarse),
        (["fadd"], ["v2bf16"], "pk_add_bf16", anywhere or coarse),
        *((["fmin", "fmax"], [type], f"min_{type}", anywhere or coarse) for type in ("f32", "f64")),
        (["fadd"], ["f32"], "add_f32", anywhere or _float_addition(processor)),
    ]
    for operations, types, stem, when in kinds:
        operation, _, suffix = stem.rpartition("_")
        names = {
            _FLAT: f"flat_atomic_{stem}_rtn",
            _GLOBAL: f"global_atomic_{stem}_rtn",
            _LOCAL: f"ds_{operation.replace('csub', 'sub_clamp')}_rtn_{suffix}",
        }
        for space, name in names.items():
            if name in rows:
                yield {
                    "operations": operations,
                    "types": types,
                    "spaces": [space],
                    "when": always if space == _LOCAL else when,
                }


def _float_addition(processor: Processor) -> list[list[str]]:
    """Before gfx11 it flushes denormals, whatever the mode."""
    return [["no_fine_grained_memory", *(() if processor.descends_from("gfx11") else ("may_flush_denormals",))]]


def _preload_sgprs(processor: Processor) -> int:
    if not processor.has("kernarg_preload"):
        return 0
    return int(processor.pick(gfx9=16, gfx125=32)) - (0 if processor.has("architected_flat_scratch") else 2)


def describe(target: Target) -> dict[str, Any]:
    """The opt crate's ``LoweringTarget``."""
    return {
        "early_rules": freeze_rewrites(expansions.early_rules(target)),
        "rules": freeze_rewrites(expansions.rules(target)),
        "intrinsics": {role: INTRINSIC_IDS[name] for role, name in _KNOWN_INTRINSICS.items()},
        "lane_operands": _lane_operands(),
        "wave_reductions": [(*_ids(f"wave.reduce.{name}"), op) for name, op in _WAVE_REDUCTIONS.items()],
        "packed": _packed(target),
        "accesses": _accesses(),
        "atomics": list(_atomics(target)),
        "kernel_inputs": [(index, type) for names, type in _KERNEL_INPUTS.items() for index in _ids(names)],
        "user_sgpr_inputs": _ids("dispatch.ptr queue.ptr dispatch.id"),
        "preload_sgprs": _preload_sgprs(target.processor),
        "lds_bytes": target.processor.lds_bytes,
        "wave_size": target.wave_size,
    }
