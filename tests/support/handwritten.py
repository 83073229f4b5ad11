"""Makes code objects from assembly with LLVM's tools, so that tests of the emulator and checker need no compiler."""

import tempfile
from pathlib import Path

from amdgpu_cc.targets.processors import find_processor

from . import llvm

_SOURCE = """
.text
.globl kernel
.p2align 8
.type kernel,@function
kernel:
{body}
s_endpgm
.Lend:
.size kernel, .Lend - kernel
{functions}
.rodata
.p2align 6
.amdhsa_kernel kernel
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_next_free_vgpr {vgprs}
.amdhsa_next_free_sgpr 32
.amdhsa_float_denorm_mode_32 3
.amdhsa_group_segment_fixed_size {lds}
.amdhsa_private_segment_fixed_size {scratch}
{directives}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- {{.name: kernel, .symbol: kernel.kd, .kernarg_segment_size: 24, .kernarg_segment_align: 8, .sgpr_count: 38,
   .group_segment_fixed_size: {lds}, .private_segment_fixed_size: {scratch}, .wavefront_size: {wave_size},
   .vgpr_count: {vgprs}, .agpr_count: {vgprs}, .max_flat_workgroup_size: 1024,
   .args: [{arguments}{{.offset: 16, .size: 4, .value_kind: hidden_block_count_x}}]}}
.end_amdgpu_metadata
"""


def assemble(body, cpu="gfx942", *, wave_size=None, vgprs=64, lds=0, scratch=0, pointers=1, functions=""):
    """A kernel named `kernel`, whose arguments are at s[0:1]. Semicolons part its instructions."""
    processor = find_processor(cpu.partition(":")[0])
    wave_size = wave_size or processor.wave_sizes[0]
    directives = [f".amdhsa_accum_offset {min(vgprs, 32)}"] * processor.has("unified_vgprs")
    directives += [".amdhsa_enable_private_segment 1"] * bool(scratch)
    source = _SOURCE.format(
        body=body.replace(";", "\n"), functions=functions.replace(";", "\n"), vgprs=vgprs, lds=lds, scratch=scratch,
        wave_size=wave_size, directives="\n".join(directives),
        arguments="".join(f"{{.offset: {8 * n}, .size: 8, .value_kind: global_buffer}}, " for n in range(pointers)),
    )  # fmt: skip
    with tempfile.TemporaryDirectory() as folder:
        return llvm.link(llvm.assemble(source, cpu, f"+wavefrontsize{wave_size}"), Path(folder))
