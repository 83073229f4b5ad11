"""The whole pipeline, in order."""

from __future__ import annotations

from .passes import NativePass, Pass, lowering
from .passes import middle_end as middle
from .passes import optimizations as amdgpu
from .passes.device_library import DEVICE_LIBRARY_CONTROLS
from .passes.sequence import Pipeline

#: From any IR to better IR.
MIDDLE_END: list[Pass] = [
    DEVICE_LIBRARY_CONTROLS,
    middle.INLINE,
    middle.DEAD_SYMBOLS,
    amdgpu.VGPR_ALLOCATE,
    amdgpu.VGPR_FRAME,
    amdgpu.LOWER_VGPR_POINTERS,
    amdgpu.VECTOR_IDIOM,
    middle.FP_CONTRACT,
    middle.SROA,
    middle.INFER_ADDRESS_SPACES,
    middle.SIMPLIFY,
    middle.SIMPLIFY_CFG,
    middle.UNROLL,
    amdgpu.PROMOTE_ALLOCA,
    middle.HOIST,
    middle.SPLIT_ADDRESSES,
    middle.NUMBER_VALUES,
    middle.MARK_MEMORY,
    middle.MERGE_ACCESSES,
    amdgpu.INDEX_REGISTERS,
    amdgpu.SINK_BUFFER_OFFSETS,
]

#: To the legal IR that selection takes.
LOWERING: list[Pass] = [
    lowering.LAY_OUT_LDS,
    lowering.CALLS,
    lowering.KERNEL_ARGUMENTS,
    lowering.CONTROL_FLOW,
    lowering.TYPES,
    lowering.EXPAND,
    middle.MERGE_ARGUMENTS,
    middle.CLEAN_UP,
    lowering.JOIN_PHIS,
    middle.HOIST,
    middle.SINK,
    lowering.WATERFALL,
]

#: From legal IR to a code object.
BACK_END: list[Pass] = [
    NativePass("select", required=True),
    NativePass("amdgpu-private-object-vgprs", required=True),
    amdgpu.FOLD_SGPR_SPLAT,
    NativePass("schedule"),
    NativePass(
        "allocate-registers", required=True, options={"max-sgprs": 0, "max-vgprs": 0, "seed-allocation-fault": 0}
    ),
    NativePass("finalize", required=True),
]

DEFAULT = Pipeline([*MIDDLE_END, *LOWERING, *BACK_END])
