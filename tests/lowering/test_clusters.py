"""Workgroup IDs on the processors that can launch workgroups in clusters."""

import numpy as np
import pytest
from support.llvm import link, run_tool

import amdgpu_cc
from amdgpu_cc.emulator import KernelFault, LaunchError, launch

GRID = (4, 6, 2)
_READS = [
    *(f"{kind}.{axis}" for kind in ("workgroup.id", "cluster.id", "cluster.workgroup.id") for axis in "xyz"),
    *(f"cluster.workgroup.{name}" for name in ("max.id.x", "max.id.y", "max.id.z", "flat.id", "max.flat.id")),
]


def recorder(dims="", is_called=False):
    """Each workgroup writes a row of what it is told, in the order in which workgroups run."""
    reads = "\n".join(
        f"""  %v{index} = call i32 @llvm.amdgcn.{name}()
  %p{index} = getelementptr [{len(_READS)} x i32], ptr addrspace(1) %rows, i32 %turn, i32 {index}
  store i32 %v{index}, ptr addrspace(1) %p{index}"""
        for index, name in enumerate(_READS)
    )
    attribute = f'"amdgpu-cluster-dims"="{dims}"' if dims else ""
    return f"""
define internal void @record(ptr addrspace(1) %rows, i32 %turn) {"noinline" if is_called else "alwaysinline"} {{
{reads}
  ret void
}}
define amdgpu_kernel void @k(ptr addrspace(1) %rows, ptr addrspace(1) %turns) {attribute} {{
  %turn = atomicrmw add ptr addrspace(1) %turns, i32 1 monotonic
  call void @record(ptr addrspace(1) %rows, i32 %turn)
  ret void
}}"""


def recorded(binary, cluster):
    rows = np.zeros((np.prod(GRID), len(_READS)), np.int32)
    launch(binary, "k", grid=GRID, cluster=cluster, args=[rows, np.zeros(1, np.int32)])
    return rows.tolist()


def expected(cluster):
    size, rows = np.array(cluster), []
    for backwards in np.ndindex(GRID[::-1]):
        workgroup = np.array(backwards[::-1])
        within = workgroup % size
        flat = np.ravel_multi_index(within, cluster, order="F")
        rows.append([*workgroup, *workgroup // size, *within, *size - 1, flat, size.prod() - 1])
    return rows


@pytest.mark.parametrize("is_called", [False, True])
@pytest.mark.parametrize(
    ("dims", "cluster"),
    [
        ("", (1, 1, 1)),
        ("", (2, 3, 2)),
        ("", (4, 1, 1)),
        ("1024,1024,1024", (1, 6, 2)),
        ("2,3,1", (2, 3, 1)),
        ("1,1,1", (1, 1, 1)),
        ("0,0,0", (1, 1, 1)),
    ],
)
def test_a_workgroup_knows_where_it_is(dims, cluster, is_called):
    binary = amdgpu_cc.compile(recorder(dims, is_called), "gfx1250", verify=True).binary
    assert recorded(binary, cluster) == expected(cluster)


def test_the_emulator_forms_the_clusters_that_llvm_expects(tmp_path):
    built = run_tool("llc", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-filetype=obj", input=recorder().encode())
    assert recorded(link(built, tmp_path), (2, 3, 2)) == expected((2, 3, 2))


@pytest.mark.parametrize(
    ("cpu", "dims", "cluster", "message"),
    [
        ("gfx1201", "", 2, "gfx1201 has no clusters"),
        ("gfx1250", "", (4, 6), "1 to 16 workgroups"),
        ("gfx1250", "", 0, "1 to 16 workgroups"),
        ("gfx1250", "", 3, "not made of whole clusters"),
        ("gfx1250", "2,1,1", 4, r"requires a cluster of \[2, 1, 1\]"),
    ],
)
def test_a_cluster_must_fit_the_launch(cpu, dims, cluster, message):
    with pytest.raises(LaunchError, match=message):
        recorded(amdgpu_cc.compile(recorder(dims), cpu).binary, cluster)


def test_the_emulator_does_not_pass_over_the_barrier_of_a_cluster():
    text = "define amdgpu_kernel void @k() {\n  call void @llvm.amdgcn.s.cluster.barrier()\n  ret void\n}"
    binary = amdgpu_cc.compile(text, "gfx1250").binary
    launch(binary, "k", grid=2)
    with pytest.raises(KernelFault, match="cannot meet"):
        launch(binary, "k", grid=2, cluster=2)
