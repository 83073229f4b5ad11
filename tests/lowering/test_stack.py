"""Dynamic allocas in loops that lanes leave, or free in, at different times."""

import numpy as np
import pytest
from support import lane_kernel, run_lanes

#: Uses a frame of its own, with all lanes on where it saves registers.
_CALLEE = """
define void @scribble() noinline {
  %frame = alloca [64 x i32], addrspace(5)
  call void @llvm.memset.p5.i32(ptr addrspace(5) %frame, i8 -1, i32 256, i1 true)
  ret void
}"""
#: How a saved pointer gets to its restore.
_ROUTES = {
    "named": "%saved = call ptr addrspace(5) @llvm.stacksave.p5()",
    "in memory": """%fresh = call ptr addrspace(5) @llvm.stacksave.p5()
      store volatile ptr addrspace(5) %fresh, ptr addrspace(5) %cell
      %saved = load volatile ptr addrspace(5), ptr addrspace(5) %cell""",
}
_ENDINGS = {
    "leaves early": """br i1 %is_last, label %done, label %again
    again:
      call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
      br label %loop""",
    "frees in either arm": """%is_odd = trunc i32 %mark to i1
      br i1 %is_odd, label %odd, label %even
    odd:
      store volatile i32 1, ptr addrspace(5) %cell
      br i1 %is_last, label %done, label %odd.frees
    odd.frees:
      call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
      br label %again
    even:
      br i1 %is_last, label %done, label %even.frees
    even.frees:
      call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
      call void @scribble()
      br label %again
    again:
      br label %loop""",
}


@pytest.mark.parametrize(("cpu", "opt_level"), [("gfx942", 3), ("gfx900", 0), ("gfx1201", 3)])
@pytest.mark.parametrize(("count", "align"), [("%n", 4), ("%n", 64), ("100", 4)])
@pytest.mark.parametrize("route", _ROUTES)
@pytest.mark.parametrize("ending", _ENDINGS)
def test_a_loop_uses_the_space_that_it_frees(ending, route, count, align, cpu, opt_level):
    """Without that, 100 rounds would overflow the stack. A lane's last alloca is still its own after the loop."""
    body = f"""
      %n = add i32 %tid, 100
      %outer = alloca i32, i32 %n, addrspace(5)
      %cell = alloca ptr addrspace(5), addrspace(5)
      store volatile i32 1000, ptr addrspace(5) %outer
      %rounds = mul i32 %tid, 33
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %again]
      {_ROUTES[route]}
      %array = alloca i32, i32 {count}, align {align}, addrspace(5)
      %end = getelementptr i32, ptr addrspace(5) %array, i32 99
      %mark = add i32 %i, %tid
      store volatile i32 %mark, ptr addrspace(5) %array
      store volatile i32 %mark, ptr addrspace(5) %end
      call void @scribble()
      %next = add i32 %i, 1
      %is_last = icmp eq i32 %i, %rounds
      {_ENDINGS[ending]}
    done:
      %later = alloca i8, i32 %n, addrspace(5)
      call void @llvm.memset.p5.i32(ptr addrspace(5) %later, i8 -1, i32 %n, i1 true)
      call void @scribble()
      %x = load volatile i32, ptr addrspace(5) %array
      %y = load volatile i32, ptr addrspace(5) %end
      %z = load volatile i32, ptr addrspace(5) %outer
      %address = ptrtoint ptr addrspace(5) %array to i32
      %misaligned = and i32 %address, {align - 1}
      %xy = add i32 %x, %y
      %xyz = add i32 %xy, %z
      %r = add i32 %xyz, %misaligned"""
    text = lane_kernel(body, "i32", prelude=_CALLEE)
    results = run_lanes(text, np.zeros(4, np.int32), cpu=cpu, opt_level=opt_level)
    assert results.tolist() == [1000 + 2 * 34 * lane for lane in range(4)]
