"""The instructions of each target: their operands, properties and encodings.

``rows`` has the tables, and ``encodings`` the layouts of the bits. ``describe`` joins them for the isa crate.
"""

from .freeze import describe, plain_rows
from .model import Flags, Implicit, Instruction, Kinds, Operand
from .resolve import instructions

__all__ = ["Flags", "Implicit", "Instruction", "Kinds", "Operand", "describe", "instructions", "plain_rows"]
