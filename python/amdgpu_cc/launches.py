"""The arguments of a launch, checked and laid out, for the emulator and for a GPU alike."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .code_object import read_kernels
from .errors import LaunchError

#: A value's bytes, a buffer's number with an offset into it, or a null pointer.
Argument = bytes | tuple[int, int] | None

_POINTER_BYTES = 8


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


class Launch:
    def __init__(
        self,
        binary: bytes,
        kernel: str,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        args: Sequence[Any],
        dynamic_lds: int,
    ) -> None:
        self.binary = bytes(binary)
        kernels = read_kernels(self.binary)
        if kernel not in kernels:
            raise LaunchError(f"no kernel named '{kernel}'; the code object has: {', '.join(kernels)}")
        self.kernel = kernels[kernel]
        self.grid, self.block = extent("grid", grid), extent("block", block)
        self.dynamic_lds = checked_count("dynamic_lds", dynamic_lds)
        self.arguments = [_argument(index, value) for index, value in enumerate(args)]
        self.buffers: list[_Buffer] = []
        arrays = sorted((value.ctypes.data, index) for index, value in enumerate(args) if isinstance(value, np.ndarray))
        for address, index in arrays:
            if not self.buffers or address >= self.buffers[-1].end:
                self.buffers.append(_Buffer(f"argument {index}", address))
            self.arguments[index] = len(self.buffers) - 1, self.buffers[-1].add(args[index])

    def check_arguments(self) -> None:
        """A GPU's runtime reads as many bytes as the kernel declares, whatever it is given."""
        declared = self.kernel.arguments
        if len(self.arguments) != len(declared):
            raise LaunchError(f"the kernel takes {len(declared)} arguments, not {len(self.arguments)}")
        for index, (argument, (_, size)) in enumerate(zip(self.arguments, declared, strict=True)):
            given = len(argument) if isinstance(argument, bytes) else _POINTER_BYTES
            if given != size:
                raise LaunchError(f"argument {index} takes {size} bytes, not {given}")


def _argument(index: int, value: object) -> Argument:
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


def checked_count(name: str, value: int, bits: int = 32) -> int:
    if not 0 <= operator.index(value) < 1 << bits:
        raise LaunchError(f"{name} must be from 0 to 2^{bits} - 1, not {value}")
    return value


def extent(name: str, sizes: int | Sequence[int]) -> list[int]:
    axes = [checked_count(name, size) for size in np.atleast_1d(np.array(sizes, object))]
    if not 1 <= len(axes) <= 3:
        raise LaunchError(f"{name} must have one to three sizes, not {len(axes)}")
    return [*axes, 1, 1][:3]
