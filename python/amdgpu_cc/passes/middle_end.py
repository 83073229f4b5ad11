"""The native passes of the middle end. docs/middle-end.md says what each does."""

from .base import NativePass

INLINE = NativePass("inline")
DEAD_SYMBOLS = NativePass("dead-symbols", required=True)
FP_CONTRACT = NativePass("fp-contract")
SROA = NativePass("sroa")
INFER_ADDRESS_SPACES = NativePass("infer-address-spaces", required=True)
SIMPLIFY = NativePass("simplify")
SIMPLIFY_CFG = NativePass("simplify-cfg")
UNROLL = NativePass("unroll", level=2)
HOIST = NativePass("hoist")
SPLIT_ADDRESSES = NativePass("split-addresses")
NUMBER_VALUES = NativePass("number-values")
MARK_MEMORY = NativePass("mark-memory")
MERGE_ACCESSES = NativePass("merge-accesses")
CLEAN_UP = NativePass("clean-up")
MERGE_ARGUMENTS = NativePass("merge-arguments")
SINK = NativePass("sink")
