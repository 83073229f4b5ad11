"""Turns a row into its operands and its layouts, with a module for each kind of encoding."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from ..notation import Spec
from . import matrix, memory, packed, scalar, vector
from .layout import Family

_BUILDERS: dict[str, Callable[[Spec], Family]] = {
    **dict.fromkeys(("sop1", "sop2", "sopc", "sopk", "sopp"), scalar.alu),
    **dict.fromkeys(("vop1", "vop2", "vopc", "vop3"), vector.alu),
    **dict.fromkeys(("flat", "global", "scratch"), memory.flat),
    "smem": scalar.memory,
    "vop3p": packed.alu,
    "mfma": matrix.mfma,
    "wmma": matrix.wmma,
    "buffer": memory.buffer,
    "ds": memory.lds,
    "tensor": memory.tensor,
}


@cache
def family(spec: Spec) -> Family:
    return _BUILDERS[spec.encoding](spec)
