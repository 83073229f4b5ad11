"""All that a pass in Python needs: views of the IR, the builder and the decorator. See docs/pass-api.md."""

from ._core import Block, Function, Instruction, Location, Loop, Type, Value
from .builder import BF16, F16, F32, F64, I1, I8, I16, I32, I64, VOID, Builder
from .errors import EditError, PassError, StaleHandleError
from .passes.triggered import Match, triggered_pass

__all__ = [
    "BF16", "F16", "F32", "F64", "I1", "I8", "I16", "I32", "I64", "VOID",
    "Block", "Builder", "EditError", "Function", "Instruction", "Location", "Loop", "Match", "PassError",
    "StaleHandleError", "Type", "Value", "triggered_pass",
]  # fmt: skip
