import shutil
import subprocess
from pathlib import Path

import pytest
from support.optimization_kernels import Kernel, condition, filled, pack, scratch_and_lds, written_out

import amdgpu_cc

PASS = "amdgpu-vgpr-allocate"
KEPT = "in vector registers, at byte"
VGPR = "ptr addrspace(13)"


def using(body, model, says, dwords=4, prelude=""):
    text = filled("a", dwords, space=13) + condition("c", 15) + body + written_out("a", dwords, space=13)
    return Kernel(text, lambda lane, x: pack(*model(x)), says, prelude=prelude)


def with_dword(index):
    return lambda x: [x[14] if i == index(x) else x[i] for i in range(4)]


def fibonacci(x):
    older, old = x[:2]
    for _ in range(x[15] % 8 + 1):
        older, old = old, older + old
    return older, old


LOOP = f"""%trips = and i32 %x15, 7
br label %loop
loop:
%i = phi i32 [ 0, %entry ], [ %next, %loop ]
%older = load i32, {VGPR} %a.0
%old = load i32, {VGPR} %a.1
%new = add i32 %older, %old
store i32 %old, {VGPR} %a.0
store i32 %new, {VGPR} %a.1
%next = add i32 %i, 1
%again = icmp ult i32 %i, %trips
br i1 %again, label %loop, label %done
done:"""


def guarded(code):
    return f"br i1 %c, label %some, label %all\nsome:\n{code}\nbr label %all\nall:\n"


def moved(type, source, target):
    return f"%w = load {type}, {VGPR} %a.{source}, align 4\nstore {type} %w, {VGPR} %a.{target}, align 4"


IN_REGISTERS = {
    "divergent write": using(
        guarded(f"store i32 %x14, {VGPR} %a.2"), with_dword(lambda x: 2 if x[15] & 1 else -1), KEPT
    ),
    "divergent loop": using(LOOP, fibonacci, KEPT, 2),
    "overlapping wide accesses": using(moved("<3 x float>", 0, 1), lambda x: [x[0], *x[:3]], KEPT),
    "pointer": using(moved("ptr addrspace(1)", 1, 2), lambda x: [*x[:2], *x[1:3]], KEPT),
    "1024 bits in a wider file": Kernel(
        filled("a", 40, space=13) + moved("<32 x i32>", 7, 0) + written_out("a", 32, space=13),
        lambda lane, x: pack(*(x * 3)[7:39]),
        KEPT,
    ),
}

SETTER = f"define void @set({VGPR} %p, i32 %v) noinline {{\nstore i32 %v, {VGPR} %p\nret void\n}}"
IN_SCRATCH = {
    "dynamic index": using(
        f"%k = and i32 %x15, 3\n%p = getelementptr i32, {VGPR} %a, i32 %k\nstore i32 %x14, {VGPR} %p",
        with_dword(lambda x: x[15] & 3),
        "(dynamic index)",
    ),
    "sub-dword": using(f"store i16 0, {VGPR} %a.3", lambda x: [*x[:3], x[3] >> 16 << 16], "(sub-dword access)"),
    "volatile": using(f"store volatile i32 %x14, {VGPR} %a.1", with_dword(lambda x: 1), "volatile"),
    "out of bounds": using(
        f"""%never = icmp ne i32 %u, 0
br i1 %never, label %some, label %all
some:
store i64 0, {VGPR} %a.3, align 4
br label %all
all:""",
        lambda x: x[:4],
        "(access outside the object)",
    )._replace(verify=False),
    "select": using(
        f"%p = select i1 %c, {VGPR} %a.1, {VGPR} %a.3\nstore i32 %x14, {VGPR} %p",
        with_dword(lambda x: 1 if x[15] & 1 else 3),
        "escapes to a select",
    ),
    "phi": using(
        guarded("") + f"%p = phi {VGPR} [ %a.1, %some ], [ %a.3, %entry ]\nstore i32 %x14, {VGPR} %p",
        with_dword(lambda x: 1 if x[15] & 1 else 3),
        "escapes to a phi",
    ),
    "memory intrinsic": using(
        f"call void @llvm.memset.p13.i32({VGPR} %a.2, i8 0, i32 8, i1 false)", lambda x: x[:2], "escapes to 'memset'"
    ),
    "call": using(f"call void @set({VGPR} %a.1, i32 %x14)", with_dword(lambda x: 1), "a call", prelude=SETTER),
}


def warnings(code):
    return [each.message for each in code.diagnostics if each.severity == "warning"]


@pytest.mark.parametrize(("cpu", "opt_level"), [("gfx942", 0), ("gfx942", 3), ("gfx1201", 0), ("gfx1201", 3)])
@pytest.mark.parametrize("name", IN_REGISTERS)
def test_object_stays_in_registers(name, cpu, opt_level):
    on, _ = IN_REGISTERS[name].run_on_and_off(PASS, cpu, opt_level=opt_level)
    assert (scratch_and_lds(on), warnings(on)) == (0, [])


@pytest.mark.parametrize("opt_level", [0, 3])
@pytest.mark.parametrize("name", IN_SCRATCH)
def test_object_falls_back_with_a_warning(name, opt_level):
    on, _ = IN_SCRATCH[name].run_on_and_off(PASS, "gfx942", opt_level=opt_level)
    (warning,) = warnings(on)
    assert warning.startswith("'amdgpu_vgpr' object could not be kept in vector registers (")
    assert warning.endswith("); using scratch memory instead")


def test_other_processors_use_scratch():
    IN_REGISTERS["divergent loop"]._replace(says="(not supported on this target)").run_on_and_off(PASS, "gfx1100")


def test_object_that_is_never_read_costs_nothing():
    empty = Kernel("", lambda lane, x: b"", None)
    assert empty._replace(body=filled("a", 16, space=13)).run("gfx942").binary == empty.run("gfx942").binary


def test_parts_that_never_meet_share_registers():
    step = "store i32 %v{0}, {1} %p{0}\n%r{0} = load i32, {1} %p{0}\n%v{2} = mul i32 %r{0}, %r{0}\n"
    body = "%a = alloca [64 x i32], addrspace(13)\n%v0 = or i32 %x0, 1\n" + "".join(
        f"%p{i} = getelementptr i32, {VGPR} %a, i32 {i}\n" + step.format(i, VGPR, i + 1) for i in range(64)
    )
    kernel = Kernel(body + "store i32 %v64, ptr addrspace(1) %dst", lambda lane, x: pack(1), KEPT)
    assert kernel.run("gfx942").kernels["k"].vgprs < 12


def from_hip(source, level):
    include = Path(amdgpu_cc.__file__).parent / "include"
    command = "clang-22 -x hip --cuda-device-only --offload-arch=gfx942 -nogpulib -nogpuinc -S -emit-llvm -o - -"
    text = "#include <amdgpu_vgpr.h>\n" + source
    done = subprocess.run([*command.split(), level, f"-I{include}"], input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


needs_clang = pytest.mark.skipif(not shutil.which("clang-22"), reason="clang-22 is not installed")
PAIR = "AMDGPU_VGPR int pair[2]; pair[0] = p[0]; pair[1] = p[1]; p[2] = pair[0] * pair[1];"


@needs_clang
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_header_works_through_clang(level):
    code = amdgpu_cc.compile(from_hip(f"__attribute__((global)) void k(int *p) {{ {PAIR} }}", level), opt_level=0)
    assert not warnings(code)
    assert any("kept 8 bytes" in each.message for each in code.diagnostics)


@needs_clang
@pytest.mark.parametrize(
    ("source", "place"),
    [
        (f"__attribute__((device, used)) void f(int *p) {{ {PAIR} }}", "no kernel"),
        ("AMDGPU_VGPR __attribute__((device)) int everywhere;", "global"),
    ],
)
def test_annotation_outside_a_kernel_is_an_error(source, place):
    with pytest.raises(amdgpu_cc.CompileError, match=f"amdgpu_vgpr.*{place}"):
        amdgpu_cc.compile(from_hip(source, "-O1"), cpu="gfx942")
