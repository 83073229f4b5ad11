"""The optimisations that are passes in Python, with their options. docs/optimizations/ has a page for each."""

from .base import NativePass
from .triggered import BuiltInPass, MachinePass

MAX_BYTES = "amdgpu-vector-idiom-max-bytes"
LIMIT = "amdgpu-promote-alloca-to-vector-limit"
MAX_REGS = "amdgpu-promote-alloca-to-vector-max-regs"
VGPR_RATIO = "amdgpu-promote-alloca-to-vector-vgpr-ratio"
ASSUME_NO_WRAP = "amdgpu-assume-buffer-offsets-no-wrap"
PACKED_64 = (
    *(f"v_pk_{name}_f64" for name in ("add", "mul", "fma", "min", "max")),
    *(f"v_pk_{name}_u64" for name in ("add_nc", "sub_nc", "lshl_add")),
)

VGPR_ALLOCATE = BuiltInPass("amdgpu-vgpr-allocate", "vgpr_objects.vgpr_allocate", level=0)
VGPR_FRAME = BuiltInPass("amdgpu-vgpr-frame", "vgpr_objects.vgpr_frame", level=0)
LOWER_VGPR_POINTERS = NativePass("amdgpu-lower-vgpr-pointers", required=True)
VECTOR_IDIOM = BuiltInPass("amdgpu-vector-idiom", "vector_idiom.vector_idiom", options={MAX_BYTES: 32})
PROMOTE_ALLOCA = BuiltInPass(
    "amdgpu-promote-alloca", "promote_alloca.promote_alloca", options={LIMIT: 0, MAX_REGS: 32, VGPR_RATIO: 4}
)
INDEX_REGISTERS = BuiltInPass("amdgpu-index-registers", "index_registers.index_registers", last_operand_varies=True)
SINK_BUFFER_OFFSETS = BuiltInPass(
    "amdgpu-sink-buffer-offsets", "sink_buffer_offsets.sink_buffer_offsets", options={ASSUME_NO_WRAP: False}
)
FOLD_SGPR_SPLAT = MachinePass("amdgpu-fold-sgpr-splat", "fold_sgpr_splat.fold_sgpr_splat", on=PACKED_64)
