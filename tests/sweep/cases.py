"""A case of the sweep: its kernel, its operands and how its results are compared."""

import re
from functools import cache
from typing import NamedTuple

import ml_dtypes
import numpy as np

LANES, SLOT = 64, 256
FLOATS = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}
_POINTER_BITS = {"3": 32, "5": 32, "6": 32, "8": 128}
_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 255.0, np.inf, -np.inf, np.nan, 2.0**-20, 2.0**-130, 65504.0, 2.0**31]


class Case(NamedTuple):
    """``text`` makes ``%r`` from ``%a``, ``%b``... It may use ``%global``, ``%lds`` and ``%private``, which point at
    32 bytes of the lane's own, and ``%memory``, where all of ``%global`` starts. What it leaves there is compared."""

    name: str
    result: str
    operands: tuple
    text: str
    #: Floats are "any", "plain" (between -100 and 100) or "positive". Integers are "small" with the last two.
    values: str = "any"
    #: The error allowed, in units of the float type's epsilon. With any, zeros of both signs are equal.
    tolerance: float = 0
    #: The type of what the text leaves in memory.
    stored: str = "i8"
    prelude: str = ""
    attributes: str = ""
    #: Other text that means the same, for what LLVM cannot compile.
    meaning: str = ""
    #: If not, it need only compile.
    is_steady: bool = True


def split(ty):
    count, element = re.fullmatch(r"(?:<(\d+) x )?(.+?)>?", ty).groups()
    return int(count or 1), element


def shaped(ty, element):
    return f"<{split(ty)[0]} x {element}>" if ty.startswith("<") else element


def element_bits(ty):
    element = split(ty)[1]
    if element.startswith("ptr"):
        return _POINTER_BITS.get(element[-2], 64)
    return 8 * np.dtype(FLOATS[element]).itemsize if element in FLOATS else int(element[1:])


def bits(ty):
    return split(ty)[0] * element_bits(ty)


def splat(ty, number):
    return f"splat ({split(ty)[1]} {number})" if ty.startswith("<") else str(number)


def kernel(case, name, uniform, text=None):
    """A uniform kernel gives all lanes of a workgroup the same operands."""
    text = text or case.text
    lines = [
        "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
        "%group = call i32 @llvm.amdgcn.workgroup.id.x()",
        f"%first = mul i32 %group, {LANES}",
        "%item = add i32 %first, %lane",
        f"%to = getelementptr [{SLOT} x i8], ptr addrspace(1) %out, i32 %item",
        "%global = getelementptr [32 x i8], ptr addrspace(1) %memory, i32 %item",
    ]
    for place, (operand, ty) in enumerate(zip("abcdefgh", case.operands, strict=False)):
        index = "%group" if uniform else "%item"
        lines.append(
            f"%{operand}.at = getelementptr [8 x [{SLOT} x i8]], ptr addrspace(1) %in, i32 {index}, i32 {place}"
        )
        lines.append(f"%{operand} = load {ty}, ptr addrspace(1) %{operand}.at, align 16")
    before, after = [], []
    for space, pointer, make in (
        (3, "%lds", "getelementptr [32 x i8], ptr addrspace(3) @lds, i32 %lane"),
        (5, "%private", "alloca [32 x i8], align 32, addrspace(5)"),
    ):
        if re.search(pointer + r"\b", text):
            meet = 'fence syncscope("workgroup") seq_cst\ncall void @llvm.amdgcn.s.barrier()\n' * (space == 3)
            before.append(f"{pointer} = {make}\n{pointer}.old = load <8 x i32>, ptr addrspace(1) %global")
            before.append(f"store volatile <8 x i32> {pointer}.old, ptr addrspace({space}) {pointer}\n{meet}")
            after.append(f"{meet}{pointer}.new = load volatile <8 x i32>, ptr addrspace({space}) {pointer}")
            after.append(f"store <8 x i32> {pointer}.new, ptr addrspace(1) %global")
    if case.result != "void":
        after.append(f"store {case.result} %r, ptr addrspace(1) %to, align 16")
    parameters = "ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %memory"
    body = "\n".join([*lines, *before, text, *after])
    return f"define amdgpu_kernel void @{name}({parameters}) {case.attributes} {{\nentry:\n{body}\nret void\n}}\n"


def module(kernels, prelude=""):
    lds = f"@lds = internal addrspace(3) global [{32 * LANES} x i8] poison, align 256"
    return "\n".join(['target triple = "amdgcn-amd-amdhsa"', lds, prelude, *kernels])


@cache
def _column(ty, values, rows, seed):
    random, (count, element), width = np.random.default_rng(seed), split(ty), element_bits(ty)
    if element in FLOATS:
        numbers = random.uniform(0.01 if values == "positive" else -100, 100, (rows, count))
        if values == "any":
            numbers *= 2.0 ** random.integers(-12, 12, numbers.shape)
            numbers = np.where(random.random(numbers.shape) < 0.3, random.choice(_EDGES, numbers.shape), numbers)
        with np.errstate(over="ignore"):
            return numbers.astype(FLOATS[element]).view(np.uint8)
    top = 1 << width - 1

    def number():
        if values != "any":
            return int(random.integers(0, 8))
        if random.random() < 0.3:
            return [0, 1, 2, -1, top, top - 1, top + 1][random.integers(7)]
        return int.from_bytes(random.bytes(width // 8 + 1), "little", signed=True) >> int(random.integers(width))

    packed = (sum(number() % (2 * top) << width * place for place in range(count)) for _ in range(rows))
    return np.array([list(it.to_bytes(-(-count * width // 8), "little")) for it in packed], np.uint8)


def arguments(case, groups):
    rows = groups * LANES
    operands = np.zeros((rows, 8, SLOT), np.uint8)
    for place, ty in enumerate(case.operands):
        column = _column(ty, case.values, rows, place)
        operands[:, place, : column.shape[1]] = column
    stored = f"<{256 // element_bits(case.stored)} x {split(case.stored)[1]}>"
    return [np.zeros((rows, SLOT), np.uint8), operands, _column(stored, case.values, rows, 9).copy()]


def difference(ty, tolerance, got, wanted):
    """The first row of bytes in which values of this type differ. All NaNs are equal."""
    size, element = bits(ty), split(ty)[1]
    got, wanted = (np.ascontiguousarray(it[:, : -(-size // 8)]) for it in (got, wanted))
    if element in FLOATS:
        with np.errstate(invalid="ignore"):
            got, wanted = (it.view(FLOATS[element]).astype(np.float64) for it in (got, wanted))
            limits = ml_dtypes.finfo(FLOATS[element])
            allowed = tolerance * float(limits.eps)
            same = np.isclose(got, wanted, allowed, tolerance * float(limits.smallest_normal), equal_nan=True)
        if not tolerance:
            same &= np.isnan(got) | (np.signbit(got) == np.signbit(wanted))
    else:
        for it in (got, wanted):
            it[:, -1] &= 255 >> -size % 8
        same = got == wanted
    wrong = np.flatnonzero(~same.all(axis=1))
    return f"row {wrong[0]} has {got[wrong[0]].tolist()}, not {wanted[wrong[0]].tolist()}" if len(wrong) else None
