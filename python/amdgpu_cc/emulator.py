"""Runs a kernel of any AMD GPU code object on the CPU."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, tables
from .code_object import read_kernels
from .errors import CodeObjectError, KernelFault, LaunchError

__all__ = ["CodeObjectError", "Counts", "KernelFault", "LaunchError", "launch"]

STEP_LIMIT = 200_000_000
DYNAMIC_STACK = 8192


class Counts(NamedTuple):
    #: Executed by all waves, less waits, nops and hints.
    instructions: int
    #: An estimate: each wave alone, with fixed issue costs and latencies, summed.
    cycles: int


class _Buffer:
    """Arrays that overlap in the host's memory, and so must in the device's."""

    def __init__(self, name: str, start: int) -> None:
        self.name, self.start, self.end = name, start, start
        self.views: list[tuple[int, NDArray[np.uint8]]] = []

    def add(self, array: NDArray[Any]) -> int:
        """Gives the array's offset."""
        offset = array.ctypes.data - self.start
        self.views.append((offset, array.ravel("K").view(np.uint8)))
        self.end = max(self.end, array.ctypes.data + array.nbytes)
        return offset

    def send(self) -> tuple[str, bytes, bool]:
        whole = np.empty(self.end - self.start, np.uint8)
        for offset, view in self.views:
            whole[offset : offset + view.size] = view
        return self.name, whole.tobytes(), any(view.flags.writeable for _, view in self.views)

    def receive(self, contents: bytes) -> None:
        for offset, view in self.views:
            if view.flags.writeable:
                view[:] = np.frombuffer(contents, np.uint8, view.size, offset)


def launch(
    binary: bytes,
    kernel: str,
    *,
    grid: int | Sequence[int] = 1,
    block: int | Sequence[int] = 1,
    args: Sequence[Any] = (),
    dynamic_lds: int = 0,
    dynamic_stack: int = DYNAMIC_STACK,
    step_limit: int = STEP_LIMIT,
) -> Counts:
    """Runs ``grid`` workgroups of ``block`` work-items, and changes the arrays among ``args`` in place.

    An argument is a numpy array, a numpy scalar, ``bytes``, or ``None`` for a null pointer. After an error the arrays
    are as they were. ``step_limit`` counts the instructions of one workgroup, and ``dynamic_stack`` is for each lane.
    """
    binary = bytes(binary)
    kernels = read_kernels(binary)
    if kernel not in kernels:
        raise LaunchError(f"no kernel named '{kernel}'; the code object has: {', '.join(kernels)}")
    arguments = [_argument(index, value) for index, value in enumerate(args)]
    buffers: list[_Buffer] = []
    arrays = sorted((value.ctypes.data, index) for index, value in enumerate(args) if isinstance(value, np.ndarray))
    for address, index in arrays:
        if not buffers or address >= buffers[-1].end:
            buffers.append(_Buffer(f"argument {index}", address))
        arguments[index] = len(buffers) - 1, buffers[-1].add(args[index])
    request = {
        "kernel": kernel,
        "grid": _extent("grid", grid),
        "block": _extent("block", block),
        "arguments": arguments,
        "buffers": [buffer.send() for buffer in buffers],
        "dynamic_lds": _count("dynamic_lds", dynamic_lds),
        "dynamic_stack": _count("dynamic_stack", dynamic_stack),
        "step_limit": _count("step_limit", step_limit, bits=64),
    }
    instructions, cycles, contents = _core.launch(tables.instructions(kernels[kernel].target), binary, request)
    for buffer, final in zip(buffers, contents, strict=True):
        buffer.receive(final)
    return Counts(instructions, cycles)


def _argument(index: int, value: object) -> object:
    if isinstance(value, np.ndarray):
        if not value.flags.forc or value.dtype.hasobject:
            raise LaunchError(f"argument {index} is not a contiguous array of numbers")
        return None
    if isinstance(value, np.generic):
        return value.tobytes()
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if value is not None:
        raise LaunchError(
            f"argument {index} has the type {type(value).__name__}; "
            "give a numpy array, a numpy scalar such as numpy.int32(7), bytes or None"
        )
    return None


def _count(name: str, value: int, bits: int = 32) -> int:
    if not 0 <= operator.index(value) < 1 << bits:
        raise LaunchError(f"{name} must be from 0 to 2^{bits} - 1, not {value}")
    return value


def _extent(name: str, sizes: int | Sequence[int]) -> list[int]:
    axes = [_count(name, size) for size in np.atleast_1d(np.array(sizes, object))]
    if not 1 <= len(axes) <= 3:
        raise LaunchError(f"{name} must have one to three sizes, not {len(axes)}")
    return [*axes, 1, 1][:3]
