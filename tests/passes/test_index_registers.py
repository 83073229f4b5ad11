import pytest
from support.optimization_kernels import Kernel, pack

PASS = "amdgpu-index-registers"
VECTOR = "%v = load <16 x i32>, ptr addrspace(1) %row, align 4\n"
SWAP = """%other = xor i32 {0}, 5
%e = extractelement <16 x i32> %v, i32 %other
%w = insertelement <16 x i32> %v, i32 %e, i32 {0}
store <16 x i32> %w, ptr addrspace(1) %dst, align 4
"""
KEEP_OLD = (
    "%rest = getelementptr i8, ptr addrspace(1) %dst, i32 64\nstore <16 x i32> %v, ptr addrspace(1) %rest, align 4"
)


def swapped(x, index):
    return pack(*x[:index], x[index ^ 5], *x[index + 1 :])


@pytest.mark.parametrize(
    ("cpu", "instruction"), [("gfx942", "s_set_gpr_idx_on"), ("gfx1100", "v_movreld_b32"), ("gfx1250", "v_movreld_b32")]
)
@pytest.mark.parametrize("index", [0, 9, 15])
def test_uniform_index_uses_register_indexing(index, cpu, instruction):
    body = VECTOR + SWAP.format("%u") + KEEP_OLD
    kernel = Kernel(body, lambda lane, x: swapped(x, index) + pack(*x), "indexed 16 registers", index)
    on, off = kernel.run_on_and_off(PASS, cpu)
    assert instruction in on.assembly and instruction not in off.assembly


def test_divergent_index_uses_selects():
    body = VECTOR + "%i = and i32 %tid, 15\n" + SWAP.format("%i")
    Kernel(body, lambda lane, x: swapped(x, lane & 15), None).run_on_and_off(PASS, "gfx1100")


@pytest.mark.parametrize("cpu", ["gfx942", "gfx1100"])
def test_index_out_of_range_harms_no_other_register(cpu):
    body = """%w = insertelement <16 x i32> %v, i32 0, i32 %u
%fits = icmp ult i32 %u, 16
%safe = select i1 %fits, <16 x i32> %w, <16 x i32> %v
store <16 x i32> %safe, ptr addrspace(1) %dst, align 4"""
    for index in (16, 20, -3):
        Kernel(VECTOR + body, lambda lane, x: pack(*x), None, index).run(cpu)
