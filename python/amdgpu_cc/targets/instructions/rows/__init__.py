"""The instruction tables. Importing a module adds its rows."""

from ..notation import ROWS
from . import compares, conversions, lds, matrix, memory, packed, program, scalar, vector

__all__ = ["ROWS", "compares", "conversions", "lds", "matrix", "memory", "packed", "program", "scalar", "vector"]
