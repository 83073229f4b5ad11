"""A sample of the sweep over LLVM's language, and the page that says what is supported."""

import re
import runpy

import numpy as np
import pytest
from support import ROOT, lane_kernel, run_lanes
from sweep.families import FAMILIES, verdicts

import amdgpu_cc

_RARE = "fix|clmul|fptrunc.round|splice|compress|expandload|reduce.*i128"
_NEWER = r"wmma\.f32\.16x16x32\.f16|swmmac\.f32\.16x16x64\.f16|mov\.dpp i32|(mul\.[iu]24) i64|rsq\.clamp float|exp2 bf"


@pytest.mark.parametrize(
    ("family", "cpu", "features", "uniform", "only", "every"),
    [
        ("constructs", "gfx942", "", False, "", 1),
        ("constructs", "gfx1201", "", False, "assembly|old atomics", 1),
        ("atomics", "gfx1201", "", False, "usub_sat i32", 1),
        ("values", "gfx1201", "", True, "", 53),
        ("values", "gfx900", "", False, _RARE, 9),
        ("atomics", "gfx1030", "+wavefrontsize64", False, "", 37),
        ("amdgcn", "gfx1250", "", False, _NEWER, 1),
        ("amdgcn", "gfx1100", "", False, "tied", 1),
    ],
)
def test_we_agree_with_llvm(family, cpu, features, uniform, only, every):
    cases = [case for case in FAMILIES[family](cpu, features) if re.search(only, case.name)][::every]
    found = list(verdicts(family, cases, cpu, features, uniform))
    assert [f"{case.name}: {detail}" for case, word, detail in found if word not in ("agreed", "unjudged")] == []
    assert sum(word == "agreed" for _, word, _ in found) > 0.8 * len(cases)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("i32 @llvm.amdgcn.strict.wwm.i32(i32 %tid)", "strict.wwm.i32': whole-wave"),
        ("i32 @llvm.amdgcn.raw.buffer.load.format.i32(<4 x i32> poison, i32 0, i32 0, i32 0)", "buffers with formats"),
        ("i32 @llvm.amdgcn.s.get.named.barrier.state(ptr addrspace(3) null)", "named barriers"),
        ("i32 @llvm.amdgcn.prng.b32(i32 %tid)", "gfx942 has no instruction for 'llvm.amdgcn.prng.b32'"),
        ("i32 @llvm.smul.fix.i32(i32 %tid, i32 %tid, i32 32)", "not the arguments"),
        ("i512 @llvm.clmul(i512 3, i512 5)", "more than 256 bits"),
    ],
)
def test_refusals_name_their_cause(call, cause):
    with pytest.raises(amdgpu_cc.CompileError, match=cause):
        amdgpu_cc.compile(lane_kernel(f"%r = call {call}", "i32"), "gfx942")


@pytest.mark.parametrize("mode", ["upward", "downward", "towardzero"])
@pytest.mark.parametrize(("ty", "dtype"), [("float", np.float32), ("half", np.float16)])
def test_a_double_is_truncated_in_a_direction(mode, ty, dtype):
    exact = np.array([0.1, -0.1, 1.0, 1e-300, -1e-300, 1e300, -1e300, np.inf, -0.0, 2049.0, 1 - 2.0**-40])
    is_up = (exact < 0) if mode == "towardzero" else np.full(len(exact), mode == "upward")
    with np.errstate(over="ignore"):
        nearest = exact.astype(dtype)
        moved = np.nextafter(nearest, np.where(is_up, np.inf, -np.inf).astype(dtype))
    wanted = np.where(np.where(is_up, nearest < exact, nearest > exact), moved, nearest)
    text = lane_kernel(f'%r = call {ty} @llvm.fptrunc.round(double %a, metadata !"round.{mode}")', ty, ["double"])
    assert run_lanes(text, wanted, exact).tobytes() == wanted.tobytes()


def test_booleans_are_compressed():
    body = """%bits = trunc i32 %tid to i6
    %all = bitcast i6 %bits to <6 x i1>
    %values = call <3 x i1> @llvm.vector.extract(<6 x i1> %all, i64 0)
    %mask = call <3 x i1> @llvm.vector.extract(<6 x i1> %all, i64 3)
    %kept = call <3 x i1> @llvm.experimental.vector.compress(<3 x i1> %values, <3 x i1> %mask, <3 x i1> zeroinitializer)
    %r = zext <3 x i1> %kept to <3 x i8>"""
    wanted = np.zeros((64, 4), np.uint8)
    for lane, row in enumerate(wanted):
        kept = [lane >> place & 1 for place in range(3) if lane >> 3 + place & 1]
        row[: len(kept)] = kept
    np.testing.assert_array_equal(run_lanes(lane_kernel(body, "<3 x i8>"), wanted), wanted)


def test_formats_and_clusters_reach_the_metadata():
    body = "%r = call i32 @llvm.amdgcn.workgroup.id.x()"
    text = lane_kernel(body, "i32", prelude='!llvm.printf.fmts = !{!0}\n!0 = !{!"0:0:12ab,x is %d\\0A"}')
    code = amdgpu_cc.compile(text.replace(") {", ') "amdgpu-cluster-dims"="2,1,1" {'), "gfx1250", verify=True)
    assert b"amdhsa.printf\x91\xb10:0:12ab,x is %d\n" in code.binary
    assert b".cluster_dims\x93\x02\x01\x01" in code.binary


@pytest.mark.parametrize("formats", ["", '!llvm.printf.fmts = !{!0}\n!0 = !{!"1:1:4:%d"}'])
def test_a_module_with_formats_asks_for_a_buffer(formats):
    body = """%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
    %at = getelementptr i8, ptr addrspace(4) %hidden, i64 72
    %r = load i64, ptr addrspace(4) %at"""
    arguments = amdgpu_cc.compile(lane_kernel(body, "i64", prelude=formats), "gfx942").kernels["k"].arguments
    assert [it.offset for it in arguments if it.kind == "hidden_printf_buffer"] == [8 + 72] * bool(formats)


def test_the_tables_in_the_manual_are_current():
    tool = runpy.run_path(str(ROOT / "tools/supported_ir.py"))
    written = tool["PAGE"].read_text("utf-8").partition(tool["MARK"])[2]
    assert written == tool["generated"](), "run tools/supported_ir.py"
