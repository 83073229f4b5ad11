"""Operations on 8 and 16 bits against numpy: every value of one operand, and for 8 bits every pair."""

import re

import ml_dtypes
import numpy as np
import pytest
from support.bit_patterns import bits_of

import amdgpu_cc
from amdgpu_cc.emulator import launch

EVERY = np.arange(1 << 16, dtype=np.uint16)
FLOATS = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}
#: One of each way to do 16-bit arithmetic and to round to bfloat.
CPUS = "gfx900", "gfx950", "gfx1100", "gfx1250"


def wrong_operations(cpu, ty, a, b, operations):
    """Each operation is a result type, text that makes %r from %a and %b, its results, and where they are defined."""
    lines = []
    for place, (result, text, _, _) in enumerate(operations):
        text += f"\n%t.to = getelementptr [{len(a)} x i64], ptr addrspace(1) %to, i32 {place}"
        text += f"\nstore {result} %r, ptr addrspace(1) %t.to, align 8"
        lines.append(re.sub(r"%(r\b|t(?!o\b))", rf"%op{place}.\1", text.replace("T", ty)))
    text = f"""define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
      %lane = call i32 @llvm.amdgcn.workitem.id.x()
      %group = call i32 @llvm.amdgcn.workgroup.id.x()
      %first = shl i32 %group, 8
      %item = add i32 %first, %lane
      %to = getelementptr i64, ptr addrspace(1) %out, i32 %item
      %a.at = getelementptr [2 x {ty}], ptr addrspace(1) %in, i32 %item, i32 0
      %b.at = getelementptr [2 x {ty}], ptr addrspace(1) %in, i32 %item, i32 1
      %a = load {ty}, ptr addrspace(1) %a.at
      %b = load {ty}, ptr addrspace(1) %b.at
      {chr(10).join(lines)}
      ret void
    }}"""
    results, binary = np.zeros((len(operations), len(a)), np.uint64), amdgpu_cc.compile(text, cpu, verify=True).binary
    launch(binary, "k", grid=len(a) // 256, block=256, args=[results, np.stack([a, b], axis=1)])
    found = []
    for (result, text, wanted, defined), got in zip(operations, results, strict=True):
        unsigned = f"u{max(bits_of(result) // 8, 1)}"
        got, is_nan = got.astype(unsigned), False
        if result in FLOATS:
            is_nan = np.isnan(wanted) & np.isnan(got.view(FLOATS[result]))
            wanted = wanted.astype(FLOATS[result]).view(unsigned)
        for at in np.flatnonzero((got != wanted.astype(unsigned)) & defined & np.logical_not(is_nan))[:1]:
            found.append(f"{text} of {a[at]:#x}, {b[at]:#x}: {got[at]:#x}, not {wanted[at]:#x}")
    return found


def integer_operations(bits, a, b):
    a, b, ty, half = a.astype(np.int64), b.astype(np.int64), f"i{bits}", 1 << bits - 1
    x, y, count, each_bit = (a ^ half) - half, (b ^ half) - half, b % bits, a[:, None] >> np.arange(bits) & 1
    quotient, shifted = np.sign(x * y) * (abs(x) // abs(y)), f"%t = and T %b, {bits - 1}\n%r = "
    divides = (y != 0) & ((x != -half) | (y != -1))
    for name, wanted in {"add": a + b, "sub": a - b, "mul": a * b, "and": a & b, "or": a | b, "xor": a ^ b}.items():
        yield ty, f"%r = {name} T %a, %b", wanted, True
    for name, wanted in {"udiv": a // b, "urem": a % b, "sdiv": quotient, "srem": x - quotient * y}.items():
        yield ty, f"%r = {name} T %a, %b", wanted, divides if name[0] == "s" else b != 0
    for name, wanted in {"shl": a << count, "lshr": a >> count, "ashr": x >> count}.items():
        yield ty, f"{shifted}{name} T %a, %t", wanted, True
    for sign, p, q, least in ("u", a, b, 0), ("s", x, y, -half):
        most = least + 2 * half - 1
        calls = {"min": np.minimum(p, q), "max": np.maximum(p, q), "add.sat": p + q, "sub.sat": p - q}
        for name, wanted in calls.items():
            yield ty, f"%r = call T @llvm.{sign}{name}(T %a, T %b)", wanted.clip(least, most), True
        yield ty, f"{shifted}call T @llvm.{sign}shl.sat(T %a, T %t)", (p << count).clip(least, most), True
        yield "i1", f"%r = icmp {sign}lt T %a, %b", p < q, True
        for name, exact in {"add": p + q, "sub": p - q, "mul": p * q}.items():
            text = (
                f"%t = call {{T, i1}} @llvm.{sign}{name}.with.overflow(T %a, T %b)\n%r = extractvalue {{T, i1}} %t, 1"
            )
            yield "i1", text, exact != exact.clip(least, most), True
        for result in FLOATS:
            yield result, f"%r = {sign}itofp T %a to {result}", p.astype(np.float64), True
        for divisor in 3, 7, 100:
            yield ty, f"%r = {sign}div T %a, {divisor}", np.sign(p) * (abs(p) // divisor), True
    for call, wanted in {
        "fshl(T %a, T %b, T %b)": (a << bits | b) << count >> bits,
        "fshr(T %a, T %b, T %b)": (a << bits | b) >> count,
        "abs(T %a, i1 false)": abs(x),
        "ctpop(T %a)": each_bit.sum(1),
        "ctlz(T %a, i1 false)": (each_bit[:, ::-1].cumsum(1) == 0).sum(1),
        "cttz(T %a, i1 false)": (each_bit.cumsum(1) == 0).sum(1),
        "bitreverse(T %a)": each_bit @ (half >> np.arange(bits)),
    }.items():
        yield ty, f"%r = call T @llvm.{call}", wanted, True


def partners(cpu, edges):
    """Second operands for every 16-bit value, which differ by processor: half at random, and half edges."""
    random = np.random.default_rng(CPUS.index(cpu))
    return np.where(random.random(len(EVERY)) < 0.5, random.permutation(EVERY), random.choice(edges, len(EVERY)))


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("bits", [8, 16])
def test_integers(bits, cpu):
    edges = np.array([0, 1, 2, 3, 255, 256, 0x7FFF, 0x8000, 0x8001, 0xFFFE, 0xFFFF], np.uint16)
    a, b = EVERY.view(np.uint8).reshape(-1, 2).T if bits == 8 else (EVERY, partners(cpu, edges))
    assert wrong_operations(cpu, f"i{bits}", a, b, list(integer_operations(bits, a, b))) == []


def float_operations(ty, a, b):
    """A double has more than twice the digits, so rounding through it is exact."""
    x, y = (each.view(FLOATS[ty]).astype(np.float64) for each in (a, b))
    for name, wanted in {"fadd": x + y, "fsub": x - y, "fmul": x * y, "fdiv": x / y, "frem": np.fmod(x, y)}.items():
        yield ty, f"%r = {name} T %a, %b", wanted, True
    yield ty, "%r = fdiv T 1.0, %a", 1 / x, True
    for name in "sqrt", "fabs", "floor", "ceil", "trunc", "rint":
        yield ty, f"%r = call T @llvm.{name}(T %a)", getattr(np, name)(x), True
    yield ty, "%r = call T @llvm.round(T %a)", np.copysign(np.floor(abs(x) + 0.5), x), True
    for name, pick in {
        "minimum": np.minimum,
        "maximum": np.maximum,
        "minimumnum": np.fmin,
        "maximumnum": np.fmax,
    }.items():
        yield ty, f"%r = call T @llvm.{name}(T %a, T %b)", pick(x, y), (x != 0) | (y != 0)
    yield "i1", "%r = fcmp olt T %a, %b", x < y, True
    yield "i1", "%r = fcmp une T %a, %b", x != y, True
    for wider in "float", "double":
        yield wider, f"%r = fpext T %a to {wider}", x, True
    for bits in 8, 16, 32:
        for sign, least in ("u", 0), ("s", -(1 << bits - 1)):
            whole = np.nan_to_num(np.trunc(x)).clip(least, least + (1 << bits) - 1).astype(np.int64)
            yield f"i{bits}", f"%r = fpto{sign}i T %a to i{bits}", whole, whole == np.trunc(x)
            yield f"i{bits}", f"%r = call i{bits} @llvm.fpto{sign}i.sat(T %a)", whole, True


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("ty", ["half", "bfloat"])
def test_floats(ty, cpu):
    about = ml_dtypes.finfo(FLOATS[ty])
    edges = np.array([0, 1, 3, np.inf, np.nan, about.max, about.tiny, about.smallest_subnormal], FLOATS[ty])
    b = partners(cpu, np.concatenate([edges, -edges]).view(np.uint16))
    assert wrong_operations(cpu, ty, EVERY, b, list(float_operations(ty, EVERY, b))) == []


def around_every_tie(dtype):
    """Each value of the type as a float, and the floats at and beside the point halfway to the next."""
    size = np.dtype(dtype).itemsize
    exact = np.arange(1 << 8 * size).astype(f"u{size}").view(dtype).astype(np.float32)
    gaps = np.diff(exact, append=np.float32(0))
    ties = (exact + np.where(np.isfinite(gaps), gaps, np.roll(gaps, 1)) / 2).view(np.uint32)
    return np.concatenate([exact.view(np.uint32), ties - 1, ties, ties + 1])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("ty", ["half", "bfloat"])
def test_rounding_to_16_bits(ty, cpu):
    a = around_every_tie(FLOATS[ty])
    pair = f"""%t1 = insertelement <2 x T> zeroinitializer, T %a, i32 1
      %t2 = insertelement <2 x T> %t1, T %b, i32 0
      %t3 = fptrunc <2 x T> %t2 to <2 x {ty}>
      %t4 = bitcast <2 x {ty}> %t3 to i32
      %t5 = call <2 x {ty}> asm "", "=v,0"(i32 %t4)
      %r = extractelement <2 x {ty}> %t5, i32 1"""
    texts = f"%r = fptrunc T %a to {ty}", pair
    assert wrong_operations(cpu, "float", a, a[::-1], [(ty, text, a.view(np.float32), True) for text in texts]) == []


@pytest.mark.parametrize("cpu", ["gfx942", "gfx950", "gfx1201", "gfx1250"])
@pytest.mark.parametrize(("name", "standard", "older"), [("fp8", "e4m3fn", "e4m3fnuz"), ("bf8", "e5m2", "e5m2fnuz")])
def test_8_bit_floats(name, standard, older, cpu):
    dtype = getattr(ml_dtypes, f"float8_{older if cpu == 'gfx942' else standard}")
    a = around_every_tie(dtype)
    b = (np.arange(len(a)) % 256 * 0x0101_0101 ^ 0x7F80_0100).astype(np.uint32)
    narrow, operations = a.view(np.float32).astype(dtype), []
    for byte in range(4):
        text = f"%r = call float @llvm.amdgcn.cvt.f32.{name}(T %b, i32 {byte})"
        operations += [("float", text, b.view(dtype)[byte::4].astype(np.float32), True)]
    for high in 0, 1:
        text = f"""%t1 = bitcast T %a to float
          %t2 = call T @llvm.amdgcn.cvt.pk.{name}.f32(float 0.0, float %t1, T %b, i1 {high})
          %t3 = lshr T %t2, {8 + 16 * high}
          %r = trunc T %t3 to i8"""
        operations += [("i8", text, narrow.view(np.uint8), np.isfinite(narrow))]
    assert wrong_operations(cpu, "i32", a, b, operations) == []
