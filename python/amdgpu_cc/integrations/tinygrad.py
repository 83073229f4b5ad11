"""A compiler for tinygrad's AMD LLVM renderer that needs neither LLVM nor ROCm."""

from __future__ import annotations

from typing import Any

from tinygrad import device
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

from .. import compile
from ..digests import digest
from ..errors import CompileError
from ..settings import Settings
from ..survey import disassemble, survey

# What tinygrad gives LLVM.
_SETTINGS = Settings(features="+cumode")


class Compiler(device.Compiler):
    """Takes the renderer's text as it is, and gives a linked code object."""

    def __init__(self, arch: str) -> None:
        self.arch = arch
        super().__init__(f"compile_amdgpu_cc_{digest(arch.encode(), _SETTINGS.fingerprint().encode())[:16]}")

    def compile(self, src: str) -> bytes:
        try:
            return compile(src, cpu=self.arch, **_SETTINGS.keywords()).binary
        except CompileError as error:
            raise device.CompileError(str(error)) from error

    def disassemble(self, lib: bytes) -> None:
        for row in survey(lib):
            print(disassemble(lib, str(row["kernel"])))


def _renderer(target: Any) -> AMDLLVMRenderer:
    enable()
    return AMDLLVMRenderer(target)


def enable() -> None:
    """Makes ``DEV=AMD:LLVM`` compile through amdgpu_cc. Call it before the device is first used."""
    # The renderer looks its compiler up by this name when it is made, also in the processes that it is sent to.
    setattr(compiler_llvm, "AMDLLVMCompiler", Compiler)  # noqa: B010
    setattr(AMDLLVMRenderer, "__reduce__", lambda self: (_renderer, (self.target,)))  # noqa: B010
