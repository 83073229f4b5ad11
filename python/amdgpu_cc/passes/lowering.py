"""The native passes that make legal IR. docs/legal-ir.md says what that is."""

from .base import NativePass

LAY_OUT_LDS = NativePass("lay-out-lds", required=True)
CALLS = NativePass("lower-calls", required=True)
KERNEL_ARGUMENTS = NativePass("lower-kernel-arguments", required=True)
CONTROL_FLOW = NativePass("expand-to-control-flow", required=True)
TYPES = NativePass("legalize-types", required=True)
EXPAND = NativePass("expand-operations", required=True)
JOIN_PHIS = NativePass("join-phis")
WATERFALL = NativePass("waterfall", required=True)
