"""What a linked code object says about its kernels, whoever compiled it."""

from __future__ import annotations

from typing import NamedTuple

from . import _core
from .errors import CodeObjectError
from .targets.processors import Target, TargetError, processor_of_elf_flags, settings_of_elf_flags


class LoadedKernel(NamedTuple):
    target: Target
    #: The kind and the size of each explicit argument.
    arguments: list[tuple[str, int]]


def read_kernels(binary: bytes) -> dict[str, LoadedKernel]:
    flags, kernels = _core.summarise_code_object(binary)
    try:
        processor = processor_of_elf_flags(flags)
    except TargetError as error:
        raise CodeObjectError(str(error)) from None
    xnack, _ = settings_of_elf_flags(processor, flags)
    for name, wave_size, _ in kernels:
        if wave_size not in processor.wave_sizes:
            raise CodeObjectError(f"kernel '{name}' is for wave{wave_size}, which {processor.name} does not run")
    return {name: LoadedKernel(Target(processor, size, xnack), arguments) for name, size, arguments in kernels}
