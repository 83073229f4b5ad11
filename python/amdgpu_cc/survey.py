"""Reads figures from a code object itself, so that ours and other compilers' are measured alike."""

from __future__ import annotations

from functools import cache

from . import _core
from .errors import CompileError
from .tables import tables
from .targets.processors import Target, TargetError, processor_of_elf_flags, settings_of_elf_flags

# The ELF header's e_type and e_machine: a shared object for AMDGPU.
_LINKED_FOR_AMDGPU = b"\x03\x00\xe0\x00"


def is_code_object(header: bytes) -> bool:
    return header.startswith(b"\x7fELF") and header[16:20] == _LINKED_FOR_AMDGPU


def _target(binary: bytes) -> Target:
    return _target_of(*_core.code_object_settings(binary))


@cache
def _target_of(flags: int, settings: tuple[int, bool] | None) -> Target:
    """The very target that the code was compiled for, so that a batch loads no second set of tables."""
    try:
        processor = processor_of_elf_flags(flags)
    except TargetError as error:
        raise CompileError(str(error)) from None
    wave_size, cumode = settings or (processor.wave_sizes[0], False)
    if wave_size not in processor.wave_sizes:
        raise CompileError(f"the code object is for wave{wave_size}, which {processor.name} does not run")
    return Target(processor, wave_size, *settings_of_elf_flags(processor, flags), cumode or not processor.has("cumode"))


def survey(binary: bytes) -> list[dict[str, int | str]]:
    """For each kernel: its name, its processor and `batch.results.FIGURES`."""
    target = _target(binary)
    return [{"cpu": target.processor.name, **row} for row in _core.survey(binary, tables(target))]


def disassemble(binary: bytes, kernel: str) -> str:
    return _core.disassemble_kernel(binary, kernel, tables(_target(binary)))
