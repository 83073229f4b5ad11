"""Small kernels for the optimisations, each with a model in Python of what one lane computes.

A lane reads its row of 16 input dwords as %x0 to %x15, and writes to the 128 bytes at %dst. %u is a uniform argument.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import amdgpu_cc
from amdgpu_cc.emulator import launch

LANES, ROW_BYTES, OUTPUT_BYTES = 64, 64, 128
INPUT = np.random.default_rng(7).integers(0, 1 << 32, (LANES, ROW_BYTES // 4), dtype=np.uint32)


class Kernel(NamedTuple):
    body: str
    #: From the lane's number and its input dwords to the first bytes of its output.
    model: Callable[[int, list[int]], bytes]
    #: Part of a message that the pass gives, or None if it says nothing.
    says: str | None
    u: int = 0
    prelude: str = ""
    #: The checker refuses an access past the end of scratch, even one that never runs.
    verify: bool = True

    @property
    def text(self):
        row = "\n".join(
            f"%at{i} = getelementptr inbounds i32, ptr addrspace(1) %row, i32 {i}\n"
            f"%x{i} = load i32, ptr addrspace(1) %at{i}"
            for i in range(16)
            if f"%x{i}" in self.body
        )
        return f"""
target triple = "amdgcn-amd-amdhsa"
{self.prelude}
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias readonly %in, i32 %u,
                             ptr addrspace(1) %null) "amdgpu-flat-work-group-size"="1,{LANES}" {{
entry:
%tid = call i32 @llvm.amdgcn.workitem.id.x()
%row = getelementptr inbounds [{ROW_BYTES} x i8], ptr addrspace(1) %in, i32 %tid
%dst = getelementptr inbounds [{OUTPUT_BYTES} x i8], ptr addrspace(1) %out, i32 %tid
{row}
{self.body}
ret void
}}
"""

    def run(self, cpu, **settings):
        """Compiles and launches it, and checks each lane against the model."""
        code = amdgpu_cc.compile(self.text, cpu=cpu, verify=self.verify, **settings)
        output = np.zeros((LANES, OUTPUT_BYTES), np.uint8)
        arguments = [output, INPUT.copy(), np.uint32(self.u % (1 << 32)), None]
        launch(code.binary, "k", grid=(1, 1, 1), block=(LANES, 1, 1), args=arguments)
        for lane, row in enumerate(INPUT.tolist()):
            expected = bytes(self.model(lane, row)).ljust(OUTPUT_BYTES, b"\0")
            assert output[lane].tobytes().hex(" ", 4) == expected.hex(" ", 4), f"lane {lane}"
        return code

    def run_on_and_off(self, name, cpu, disable=(), **settings):
        """Also checks what the pass says. Gives the code with it and without it."""
        on = self.run(cpu, disable=disable, **settings)
        said = [each.message for each in on.diagnostics if each.pass_name == name]
        assert any(self.says in message for message in said) if self.says else not said, said
        return on, self.run(cpu, disable=[name, *disable], **settings)


def pack(*dwords):
    return b"".join((dword % (1 << 32)).to_bytes(4, "little") for dword in dwords)


def filled(name, dwords, first=0, space=5, type=None, align=16):
    """An alloca that holds the input dwords from ``first`` on."""
    lines = [f"%{name} = alloca {type or f'[{dwords} x i32]'}, align {align}, addrspace({space})"]
    for i in range(dwords):
        lines.append(f"%{name}.{i} = getelementptr inbounds i32, ptr addrspace({space}) %{name}, i32 {i}")
        lines.append(f"store i32 %x{(first + i) % 16}, ptr addrspace({space}) %{name}.{i}, align {min(align, 4)}")
    return "\n".join(lines) + "\n"


def written_out(name, dwords, first=0, space=5):
    """Copies an alloca made by ``filled`` to the output, from dword ``first`` on."""
    return "".join(
        f"""
%{name}.v{i} = load i32, ptr addrspace({space}) %{name}.{i}, align 1
%{name}.to{i} = getelementptr inbounds i32, ptr addrspace(1) %dst, i32 {first + i}
store i32 %{name}.v{i}, ptr addrspace(1) %{name}.to{i}"""
        for i in range(dwords)
    )


def condition(name, dword):
    """True in the lanes where that input dword is odd."""
    return f"%{name} = trunc i32 %x{dword} to i1\n"


def scratch_and_lds(code):
    kernel = code.kernels["k"]
    return kernel.scratch_bytes + kernel.lds_bytes
