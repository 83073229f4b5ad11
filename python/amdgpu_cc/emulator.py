"""Runs a kernel of any AMD GPU code object on the CPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core, tables
from .errors import CodeObjectError, KernelFault, LaunchError
from .launches import Launch, checked_count, extent

__all__ = ["CodeObjectError", "Counts", "KernelFault", "LaunchError", "launch"]

STEP_LIMIT = 200_000_000
DYNAMIC_STACK = 8192


class Counts(NamedTuple):
    #: Executed by all waves, less waits, nops and hints.
    instructions: int
    #: An estimate: each wave alone, with fixed issue costs and latencies, summed.
    cycles: int


def launch(
    binary: bytes,
    kernel: str,
    *,
    grid: int | Sequence[int] = 1,
    block: int | Sequence[int] = 1,
    cluster: int | Sequence[int] = 1,
    args: Sequence[Any] = (),
    dynamic_lds: int = 0,
    dynamic_stack: int = DYNAMIC_STACK,
    step_limit: int = STEP_LIMIT,
) -> Counts:
    """Runs ``grid`` workgroups of ``block`` work-items, and changes the arrays among ``args`` in place.

    An argument is a numpy array, a numpy scalar, ``bytes``, or ``None`` for a null pointer. After an error the arrays
    are as they were. ``step_limit`` counts the instructions of one workgroup, and ``dynamic_stack`` is for each lane.
    ``cluster`` groups the workgroups of the grid, on processors that can.
    """
    given = Launch(binary, kernel, grid, block, args, dynamic_lds)
    request = {
        "kernel": kernel,
        "grid": given.grid,
        "block": given.block,
        "cluster": extent("cluster", cluster),
        "arguments": given.arguments,
        "buffers": [buffer.send() for buffer in given.buffers],
        "dynamic_lds": given.dynamic_lds,
        "dynamic_stack": checked_count("dynamic_stack", dynamic_stack),
        "step_limit": checked_count("step_limit", step_limit, bits=64),
    }
    instructions, cycles, contents = _core.launch(tables.instructions(given.kernel.target), given.binary, request)
    for buffer, final in zip(given.buffers, contents, strict=True):
        buffer.receive(final)
    return Counts(instructions, cycles)
