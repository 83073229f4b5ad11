"""Register allocation: coalescing, every kind of spill, calls, and the checker that guards them."""

import re

import numpy as np
import pytest
from support import lane_kernel, run_lanes

import amdgpu_cc
from amdgpu_cc.emulator import launch
from amdgpu_cc.errors import KernelFault

CPUS = ["gfx900", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"]
LANES = np.arange(64, dtype=np.uint32) * np.uint32(2654435761)
SMALL_GROUPS = '"amdgpu-flat-work-group-size"="1,64"'


def with_attributes(text, attributes):
    return re.sub(r"(define amdgpu_kernel .*\)) \{", rf"\1 {attributes} {{", text)


def ring(width, uniform=False, prelude="", mix="add i32 {}, {}"):
    """A divergent loop that keeps ``width`` values live and rotates them, so that its copies form a cycle.

    It hands on the rotated values: with the old ones too, twice as many would be live at its end.
    """
    seed = "%first" if uniform else "%a"
    lines = ["%first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %a)", f"%low = lshr i32 {seed}, 29"]
    lines += ["%trips = add i32 %low, 3"]
    lines += [f"%start{i} = xor i32 {seed}, {1000 * i + 77}" for i in range(width)]
    lines += ["br label %loop", "loop:", "%i = phi i32 [0, %entry], [%next, %loop]"]
    following = [f"%x{i}" for i in range(1, width - 1)] + ["%x0", "%mixed"]
    lines += [f"%x{i} = phi i32 [%start{i}, %entry], [{following[i]}, %loop]" for i in range(width)]
    lines += ["%mixed = " + mix.format("%x0", f"%x{width - 1}"), "%next = add i32 %i, 1"]
    lines += ["%more = icmp ult i32 %next, %trips", "br i1 %more, label %loop, label %done", "done:"]
    lines += ["%sum0 = add i32 %mixed, 0"]
    for i, value in enumerate(following):
        lines += [f"%scaled{i} = mul i32 %sum{i}, 31", f"%sum{i + 1} = xor i32 %scaled{i}, {value}"]
    return lane_kernel("\n".join([*lines, f"%r = xor i32 %sum{width}, %a"]), "i32", ["i32"], prelude)


def ring_results(width, uniform=False, mix=lambda a, b: a + b):
    results = []
    for lane in LANES.tolist():
        seed = int(LANES[0]) if uniform else lane
        values = [seed ^ (1000 * i + 77) for i in range(width)]
        for _ in range((seed >> 29) + 3):
            values = [*values[1:-1], values[0], mix(values[0], values[-1]) % 2**32]
        total = values[-1]
        for value in values:
            total = total * 31 ^ value
        results.append(total % 2**32 ^ lane)
    return results


def run_ring(text, cpu, uniform=False, **options):
    """Uniform rings read the first lane of each wave, so they get one wave."""
    lanes = LANES[:32] if uniform else LANES
    results = run_lanes(text, lanes, lanes, cpu=cpu, options=options)
    return results.tolist(), amdgpu_cc.compile(text, cpu, options=options)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("limit", [0, 20, 7])
def test_vector_values_survive_any_limit(cpu, limit):
    results, code = run_ring(ring(30), cpu, **{"max-vgprs": limit})
    assert results == ring_results(30)
    assert code.kernels["k"].vgprs <= (limit or 40)
    assert (code.kernels["k"].vgpr_spills > 0) == (limit > 0 and (cpu, limit) != ("gfx908", 20))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("options", [{}, {"max-sgprs": 16}, {"max-sgprs": 16, "max-vgprs": 8}])
def test_scalars_spill_to_lanes(cpu, options):
    results, code = run_ring(ring(70, uniform=True), cpu, uniform=True, **options)
    assert results == ring_results(70, uniform=True)[:32]
    assert (code.kernels["k"].sgpr_spills > 0) == ("v_writelane" in code.assembly) == bool(options)


@pytest.mark.parametrize(
    ("attribute", "has_scratch"), [("", False), ('"amdgpu-agpr-alloc"="0"', False), ('"amdgpu-agpr-alloc"="0,0"', True)]
)
def test_agprs_take_spills_where_they_are_allowed(attribute, has_scratch):
    results, code = run_ring(with_attributes(ring(300), f"{SMALL_GROUPS} {attribute}"), "gfx942")
    assert results == ring_results(300)
    assert (code.kernels["k"].scratch_bytes > 0) == has_scratch
    assert ("v_accvgpr" in code.assembly) != has_scratch


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1030", "gfx1100"])
def test_spills_past_the_reach_of_an_offset(cpu):
    big = """%big = alloca [3000 x i32], addrspace(5)
      store volatile i32 %a, ptr addrspace(5) %big
      %first ="""
    results, code = run_ring(ring(24).replace("%first =", big), cpu, **{"max-vgprs": 12})
    assert results == ring_results(24)
    assert code.kernels["k"].scratch_bytes > 12000


@pytest.mark.parametrize(("cpu", "limit"), [("gfx942", 0), ("gfx1100", 8)])
def test_values_pass_through_a_thousand_loops(cpu, limit):
    """Only so long a function has its blocks read ahead, its liveness gathered and its segments searched by guess."""
    width, count = 6, 1000
    lines, values, before = ["%trips = lshr i32 %a, 30"], ["%a", *map(str, range(1, width))], "entry"
    for n in range(count):
        following = [*(f"%x{n}.{i}" for i in range(1, width)), f"%mixed{n}"]
        lines += [f"br label %loop{n}", f"loop{n}:", f"%i{n} = phi i32 [0, %{before}], [%next{n}, %loop{n}]"]
        lines += [f"%x{n}.{i} = phi i32 [{values[i]}, %{before}], [{following[i]}, %loop{n}]" for i in range(width)]
        lines += [f"%mixed{n} = add i32 %x{n}.0, %x{n}.3", f"%next{n} = add i32 %i{n}, 1"]
        lines += [f"%more{n} = icmp ult i32 %i{n}, %trips", f"br i1 %more{n}, label %loop{n}, label %done{n}"]
        lines += [f"done{n}:"]
        values, before = following, f"done{n}"
    text = lane_kernel("\n".join([*lines, f"%r = xor i32 {values[0]}, {values[-1]}"]), "i32", ["i32"])
    expected = []
    for lane in LANES.tolist():
        row = [lane, *range(1, width)]
        for _ in range(count * ((lane >> 30) + 1)):
            row = [*row[1:], (row[0] + row[3]) % 2**32]
        expected.append(row[0] ^ row[-1])
    assert run_lanes(text, LANES, LANES, cpu=cpu, options={"max-vgprs": limit}).tolist() == expected


def test_reloads_start_ahead_of_their_uses():
    assembly = amdgpu_cc.compile(with_attributes(ring(300), SMALL_GROUPS), "gfx1100").assembly
    after_loop = assembly.rpartition("s_cbranch")[2]
    assert after_loop.count("scratch_load") > 40
    assert after_loop.count("vmcnt(0)") < 10


def test_a_whole_workgroup_fits():
    text = with_attributes(ring(200), '"amdgpu-flat-work-group-size"="1,1024"')
    assert amdgpu_cc.compile(text, "gfx942").kernels["k"].vgprs <= 128


def test_a_limit_that_an_instruction_cannot_keep_is_exceeded():
    values = np.arange(256, dtype=np.uint32).reshape(64, 4)
    text = lane_kernel("%r = add <4 x i32> %a, %a", "<4 x i32>", ["<4 x i32>"])
    assert (run_lanes(text, values, values, options={"max-vgprs": 2}) == 2 * values).all()


def test_a_limit_is_exceeded_no_further_than_needed():
    results, code = run_ring(ring(30), "gfx942", **{"max-vgprs": 1})
    assert results == ring_results(30)
    assert code.kernels["k"].vgprs <= 8


@pytest.mark.parametrize(
    ("cpu", "ty", "operand", "name", "extra"),
    [
        ("gfx942", "<16 x float>", "<4 x half>", "mfma.f32.32x32x8f16", ", i32 0, i32 0, i32 0"),
        ("gfx908", "<16 x float>", "<4 x half>", "mfma.f32.32x32x8f16", ", i32 0, i32 0, i32 0"),
        ("gfx1100", "<8 x float>", "<16 x half>", "wmma.f32.16x16x16.f16", ""),
    ],
)
def test_an_accumulator_stays_in_place(cpu, ty, operand, name, extra):
    body = f"""%n = call i32 @llvm.amdgcn.workgroup.id.x()
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %sum = phi {ty} [%c, %entry], [%r, %loop]
      %half = call {ty} @llvm.amdgcn.{name}({operand} %a, {operand} %b, {ty} %sum{extra})
      %r = call {ty} @llvm.amdgcn.{name}({operand} %b, {operand} %a, {ty} %half{extra})
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, %n
      br i1 %more, label %loop, label %done
    done:"""
    assembly = amdgpu_cc.compile(lane_kernel(body, ty, [operand, operand, ty]), cpu, verify=True).assembly
    loop = re.search(r"^(\S+):\n((?:(?!^\S+:).)*?)s_cbranch\w+ \1$", assembly, re.M | re.S)[2]
    assert len(re.findall("v_mfma|v_wmma", loop)) == 2
    assert not re.search("mov|accvgpr", loop)


def test_a_value_lasts_round_its_loop_when_only_dead_code_reads_it_afterwards():
    body = """%slot = alloca i32, addrspace(13)
      %step = xor i32 %a, 5
      store i32 %step, ptr addrspace(13) %slot
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %sum = phi i32 [%a, %entry], [%r, %loop]
      %kept = load i32, ptr addrspace(13) %slot
      %product = mul i32 %kept, %sum
      %r = sub i32 %product, %sum
      %next = add i32 %i, 1
      %more = icmp ult i32 %i, %tid
      br i1 %more, label %loop, label %done
    done:
      %unused = load i32, ptr addrspace(13) %slot
      store i32 %unused, ptr addrspace(13) %slot"""
    binary = amdgpu_cc.compile(lane_kernel(body, "i32", ["i32"]), "gfx942", opt_level=0, verify=True).binary
    results = np.zeros_like(LANES)
    launch(binary, "k", grid=(1, 1, 1), block=(64, 1, 1), args=[results, LANES])
    assert results.tolist() == [a * ((a ^ 5) - 1) ** (lane + 1) % 2**32 for lane, a in enumerate(LANES.tolist())]


LEAF = """define internal i32 @mix(i32 %a, i32 %b) noinline {
  %product = mul i32 %a, 3
  %sum = add i32 %product, %b
  ret i32 %sum
}"""
RECURSIVE = """define internal i32 @mix(i32 %a, i32 %b) noinline {
entry:
  %more = icmp ugt i32 %a, 255
  br i1 %more, label %deeper, label %done
deeper:
  %rest = lshr i32 %a, 8
  %inner = call i32 @mix(i32 %rest, i32 %b)
  %product = mul i32 %inner, %a
  br label %done
done:
  %value = phi i32 [%b, %entry], [%product, %deeper]
  %result = xor i32 %value, %a
  ret i32 %result
}"""


def recursive_mix(a, b):
    return (recursive_mix(a >> 8, b) * a % 2**32 if a > 255 else b) ^ a


@pytest.mark.parametrize("cpu", ["gfx900", "gfx942", "gfx1100"])
@pytest.mark.parametrize("options", [{}, {"max-vgprs": 12, "max-sgprs": 16}])
@pytest.mark.parametrize(
    ("callee", "mix"), [(LEAF, lambda a, b: 3 * a + b), (RECURSIVE, recursive_mix)], ids=["leaf", "recursive"]
)
def test_values_survive_calls(cpu, options, callee, mix):
    results, code = run_ring(ring(20, prelude=callee, mix="call i32 @mix(i32 {}, i32 {})"), cpu, **options)
    assert results == ring_results(20, mix=mix)
    if callee == LEAF and not options:
        assert code.kernels["k"].scratch_bytes == 0
        assert code.kernels["k"].vgprs < 40


def test_a_callee_saves_scalars_in_lanes():
    text = ring(4, prelude=RECURSIVE, mix="call i32 @mix(i32 {}, i32 {})")
    callee = amdgpu_cc.compile(text, "gfx942").assembly.partition("mix:")[2].partition("s_setpc")[0]
    saved = re.findall(r"v_writelane_b32 v\d+, (s\d+)", callee)
    assert saved
    assert saved == re.findall(r"v_readlane_b32 (s\d+)", callee)


@pytest.mark.parametrize(("cpu", "uniform"), [("gfx942", False), ("gfx1100", False), ("gfx942", True)])
def test_the_checker_catches_every_seeded_fault_that_matters(cpu, uniform):
    text, lanes, caught = ring(24, uniform), LANES[:32], 0
    for seed in range(1, 121):
        options = {"max-vgprs": 12, "max-sgprs": 16, "seed-allocation-fault": seed}
        try:
            binary = amdgpu_cc.compile(text, cpu, verify=True, options=options).binary
        except amdgpu_cc.CompileError as error:
            assert "register allocation is wrong" in str(error)
            caught += 1
            continue
        results = np.zeros_like(lanes)
        try:
            launch(binary, "k", grid=(1, 1, 1), block=(32, 1, 1), args=[results, lanes])
        except KernelFault as fault:
            pytest.fail(f"seed {seed} got past the checker: {fault}")
        assert results.tolist() == ring_results(24, uniform)[:32], f"seed {seed} got past the checker"
    assert caught >= 70


@pytest.mark.parametrize("bound", ["%same", "%own"])
def test_values_survive_a_deep_nest_that_does_not_name_them(bound):
    """Liveness steps over the inner loops. Each level adds what it kept from before them."""
    depth = 100
    lines = ["%zero = lshr i32 %a, 31", "%own = add i32 %zero, 1"]
    lines += ["%same = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own)", "br label %head0"]
    for level in range(depth):
        before = f"%head{level - 1}" if level else "%entry"
        lines += [f"head{level}:", f"%i{level} = phi i32 [0, {before}], [%next{level}, %latch{level}]"]
        lines += [f"%base{level} = add i32 %a, %i{level}", f"%kept{level} = mul i32 %base{level}, {level + 3}"]
        lines += [f'%held{level} = call i32 asm sideeffect "", "=v,0"(i32 %kept{level})']
        lines += [f"br label %head{level + 1}" if level + 1 < depth else f"br label %latch{level}"]
    for level in reversed(range(depth)):
        inner = f"%sum{level + 1}" if level + 1 < depth else "0"
        lines += [
            f"latch{level}:",
            f"%sum{level} = add i32 {inner}, %held{level}",
            f"%next{level} = add i32 %i{level}, 1",
        ]
        lines += [f"%more{level} = icmp ult i32 %next{level}, {bound}"]
        lines += [f"br i1 %more{level}, label %head{level}, label " + (f"%latch{level - 1}" if level else "%done")]
    text = lane_kernel("\n".join([*lines, "done:", "%r = add i32 %sum0, 0"]), "i32", ["i32"])
    lanes = LANES >> np.uint32(1)
    results = np.zeros_like(lanes)
    # The symbolic checker would take most of a minute on this.
    launch(amdgpu_cc.compile(text, "gfx942").binary, "k", block=64, args=[results, lanes])
    assert results.tolist() == (lanes * np.uint32(sum(range(3, depth + 3)))).tolist()


@pytest.mark.parametrize("cpu", ["gfx900", "gfx942", "gfx1100", "gfx1201"])
def test_far_offsets_from_one_index_are_not_all_kept(cpu):
    """Each row is read twice, a whole pass apart, and is too far from the others for an instruction's offset."""
    rows, stride = 200, 4096
    lines = ["%sum0 = add i32 %a, 0"]
    for turn in range(2 * rows):
        lines += [f"%at{turn} = getelementptr i32, ptr addrspace(1) %a.at, i64 {turn % rows * stride}"]
        lines += [f"%word{turn} = load volatile i32, ptr addrspace(1) %at{turn}"]
        lines += [f"%thrice{turn} = mul i32 %sum{turn}, 3", f"%sum{turn + 1} = xor i32 %thrice{turn}, %word{turn}"]
    text = lane_kernel("\n".join([*lines, f"%r = add i32 %sum{2 * rows}, 0"]), "i32", ["i32"])
    code = amdgpu_cc.compile(text, cpu, verify=True)
    table = np.random.default_rng(1).integers(0, 1 << 32, (rows, stride), np.uint32)
    expected, results = table[0, :64], np.zeros(64, np.uint32)
    for turn in range(2 * rows):
        expected = expected * np.uint32(3) ^ table[turn % rows, :64]
    launch(code.binary, "k", block=64, args=[results, table])
    assert results.tolist() == expected.tolist()
    assert code.kernels["k"].vgprs <= 64


def test_a_chain_of_thousands_of_copies_is_joined_across_its_seams():
    count, lines = 2200, ["br label %join0", "join0:", "%x0 = add i32 %a, 0"]
    for step in range(count):
        lines += [
            f"%odd{step} = trunc i32 %x{step} to i1",
            f"br i1 %odd{step}, label %then{step}, label %join{step + 1}",
        ]
        lines += [f"then{step}:", f"%y{step} = lshr i32 %x{step}, 1", f"%z{step} = xor i32 %y{step}, {step * 7919 | 1}"]
        lines += ['call void asm sideeffect "", ""()', f"br label %join{step + 1}", f"join{step + 1}:"]
        lines += [f"%x{step + 1} = phi i32 [%x{step}, %join{step}], [%z{step}, %then{step}]"]
    code = amdgpu_cc.compile(lane_kernel("\n".join([*lines, f"%r = add i32 %x{count}, 0"]), "i32", ["i32"]), "gfx942")
    expected, results = LANES, np.zeros_like(LANES)
    for step in range(count):
        expected = np.where(expected & 1, expected >> 1 ^ np.uint32(step * 7919 | 1), expected)
    launch(code.binary, "k", block=64, args=[results, LANES])
    assert results.tolist() == expected.tolist()
    assert code.assembly.count("v_mov_b32") < 4
