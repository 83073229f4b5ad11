"""Every instruction and generic intrinsic that computes a value, over scalars and vectors."""

import itertools
import re

from .cases import FLOATS, Case, bits, element_bits, shaped, splat, split

INTEGERS = [
    *("i1", "i5", "i8", "i16", "i24", "i32", "i33", "i64", "i96", "i128", "<1 x i32>", "<3 x i1>", "<4 x i4>"),
    *("<3 x i8>", "<2 x i16>", "<3 x i16>", "<3 x i32>", "<2 x i64>", "<2 x i128>"),
]
REALS = [*FLOATS, "<1 x float>", "<3 x half>", "<2 x bfloat>", "<3 x bfloat>", "<3 x float>", "<2 x double>"]
POINTERS = ["ptr", "ptr addrspace(3)", "<2 x ptr addrspace(1)>", "<3 x ptr addrspace(5)>", "ptr addrspace(6)"]
_ROUNDING, _EXCEPTIONS = 'metadata !"round.tonearest"', 'metadata !"fpexcept.strict"'


def call(name, result, *operands, more="", **settings):
    listed = [f"{ty} %{operand}" for ty, operand in zip(operands, "abcdefgh", strict=False)] + [more] * bool(more)
    text = f"%r = call {result} @llvm.{name}({', '.join(listed)})"
    return Case(f"{name} {result} < {' '.join(operands)} {more}", result, operands, text, **settings)


def _members(name, results, operands, **settings):
    whole = "{ " + ", ".join(results) + " }"
    for place, result in enumerate(results):
        case = call(name, whole, *operands, **settings)
        text = case.text.replace("%r", "%t") + f"\n%r = extractvalue {whole} %t, {place}"
        yield case._replace(name=f"{case.name} .{place}", result=result, text=text)


def _then(case, operation):
    """With one more operation on the result, which it calls ``%r.first``."""
    text, meaning = (
        it and re.sub(r"%r =", "%r.first =", it) + f"\n%r = {operation}" for it in (case.text, case.meaning)
    )
    return case._replace(text=text, meaning=meaning)


def _integers(ty):
    width, mask = element_bits(ty), shaped(ty, "i1")
    for op in ("add", "sub", "mul", "and", "or", "xor"):
        yield Case(f"{op} {ty}", ty, (ty, ty), f"%r = {op} {ty} %a, %b")
    count = f"%n = urem {ty} %b, {splat(ty, width)}\n" if width > 1 else f"%n = xor {ty} %b, %b\n"
    for op in ("shl", "lshr", "ashr"):
        yield Case(f"{op} {ty}", ty, (ty, ty), f"{count}%r = {op} {ty} %a, %n")
    for name in ("ushl.sat", "sshl.sat"):
        yield Case(f"{name} {ty}", ty, (ty, ty), f"{count}%r = call {ty} @llvm.{name}({ty} %a, {ty} %n)")
    divisor = f"%e = add {ty} %b, {splat(ty, 1)}\n%z = icmp ult {ty} %e, {splat(ty, 2)}\n"
    divisor += f"%n = select {mask} %z, {ty} {splat(ty, 3)}, {ty} %b\n"
    for op in ("udiv", "sdiv", "urem", "srem") * (width > 1):
        yield Case(f"{op} {ty}", ty, (ty, ty), f"{divisor}%r = {op} {ty} %a, %n")
        yield Case(f"{op} {ty} by 7", ty, (ty,), f"%r = {op} {ty} %a, {splat(ty, 7)}")
    for predicate in ("eq", "ult", "sge"):
        yield Case(f"icmp {predicate} {ty}", mask, (ty, ty), f"%r = icmp {predicate} {ty} %a, %b")
    for name in ("smin", "smax", "umin", "umax", "uadd.sat", "sadd.sat", "usub.sat", "ssub.sat", "clmul"):
        yield call(name, ty, ty, ty)
    for name in ("abs", "ctlz", "cttz"):
        yield call(name, ty, ty, more="i1 false")
    for name in ("ctpop", "bitreverse", *["bswap"] * (width % 16 == 0)):
        yield call(name, ty, ty)
    for name in ("fshl", "fshr"):
        yield call(name, ty, ty, ty, ty)
    for name in ("ucmp", "scmp"):
        yield call(name, shaped(ty, "i8"), ty, ty)
    for sign, op in itertools.product("us", ("add", "sub", "mul")):
        yield from _members(f"{sign}{op}.with.overflow", (ty, mask), (ty, ty))
    for sign in "us" * (1 < width <= 64):
        scale = f"i32 {width // 2}"
        yield call(f"{sign}mul.fix", ty, ty, ty, more=scale, values="plain" if width > 6 else "any")
        yield call(f"{sign}mul.fix.sat", ty, ty, ty, more=scale)
        text = f"{divisor}%r = call {ty} @llvm.{sign}div.fix.sat({ty} %a, {ty} %n, {scale})"
        if width <= 32:
            yield Case(f"{sign}div.fix.sat {ty}", ty, (ty, ty), text)
        if 6 < width <= 32:
            yield Case(f"{sign}div.fix {ty}", ty, (ty, ty), text.replace(".sat", ""), values="plain")
    for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax") * ty.startswith("<"):
        yield call(f"vector.reduce.{name}", split(ty)[1], ty)
    for other in (shaped(ty, f"i{size}") for size in (1, 7, 32, 40, 128) if size != width):
        for op in ("trunc",) if element_bits(other) < width else ("zext", "sext"):
            yield Case(f"{op} {ty} to {other}", other, (ty,), f"%r = {op} {ty} %a to {other}")
    for real in (shaped(ty, it) for it in FLOATS):
        for op in ("uitofp", "sitofp"):
            yield Case(f"{op} {ty} to {real}", real, (ty,), f"%r = {op} {ty} %a to {real}")
        for op, values in (("fptoui", "positive"), ("fptosi", "plain")):
            if width >= 8:
                yield Case(f"{op} {real} to {ty}", ty, (real,), f"%r = {op} {real} %a to {ty}", values)
            if width <= 64:
                yield call(f"{op}.sat", ty, real)


def _in_float(case, ty):
    """With the meaning of the same operation on floats, for the types that LLVM has it only in a library."""
    wide, operands = shaped(ty, "float"), "abc"[: len(case.operands)]
    if split(ty)[1] not in ("half", "bfloat") or case.result != ty or set(case.operands) != {ty}:
        return case
    text = case.text.replace(ty, wide).replace("%r", "%r.wide")
    for name in operands:
        text = f"%{name}.wide = fpext {ty} %{name} to {wide}\n" + text.replace(f"%{name}", f"%{name}.wide")
    return case._replace(meaning=f"{text}\n%r = fptrunc {wide} %r.wide to {ty}")


def _reals(ty):
    mask, dwords, element = shaped(ty, "i1"), shaped(ty, "i32"), split(ty)[1]
    for op in ("fadd", "fsub", "fmul", "fdiv"):
        yield Case(f"{op} {ty}", ty, (ty, ty), f"%r = {op} {ty} %a, %b", tolerance=op == "fdiv")
        yield Case(f"{op} fast {ty}", ty, (ty, ty), f"%r = {op} fast {ty} %a, %b", "positive", 4)
    yield _in_float(Case(f"frem {ty}", ty, (ty, ty), f"%r = frem {ty} %a, %b", "plain"), ty)
    yield Case(f"fneg {ty}", ty, (ty,), f"%r = fneg {ty} %a")
    for predicate in ("false", "oeq", "one", "ord", "ueq", "ult", "uno"):
        yield Case(f"fcmp {predicate} {ty}", mask, (ty, ty), f"%r = fcmp {predicate} {ty} %a, %b")
    for name in ("fabs", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven", "canonicalize", "sqrt"):
        yield _in_float(call(name, ty, ty, tolerance=name == "sqrt"), ty)
    yield call("arithmetic.fence", ty, ty)._replace(meaning=f"%r = freeze {ty} %a")
    for name in ("minnum", "maxnum", "minimumnum", "maximumnum", "minimum", "maximum", "copysign"):
        yield call(name, ty, ty, ty, tolerance=name.endswith("num") / 4)
    yield call("fma", ty, ty, ty, ty, tolerance=element == "bfloat")
    yield call("fmuladd", ty, ty, ty, ty, values="positive", tolerance=2)
    if element != "double":
        for name in ("exp", "exp2", "exp10", "log", "log2", "log10"):
            yield _in_float(call(name, ty, ty, tolerance=4), ty)
        # Their error is absolute.
        both = _members("sincos", (ty, ty), (ty,), values="plain", tolerance=4)
        for name, member in zip(("sin", "cos"), both, strict=True):
            alone = _in_float(call(name, ty, ty, values="plain", tolerance=4), ty)
            for case in (alone, member._replace(meaning=alone.meaning or alone.text)):
                yield _then(case, f"fadd {ty} %r.first, {splat(ty, 2.0)}")
    yield call("ldexp", ty, ty, dwords)
    for exponent, cast in ((shaped(ty, "i16"), "sext"), (shaped(ty, "i64"), "trunc")):
        meaning = f"%n = {cast} {exponent} %b to {dwords}\n%r = call {ty} @llvm.ldexp({ty} %a, {dwords} %n)"
        yield call("ldexp", ty, ty, exponent, values="plain", meaning=meaning)
    yield call("powi", ty, ty, more="i32 -3", values="positive", tolerance=8)
    yield call("powi", ty, ty, "i32", values="positive", tolerance=200)
    yield from _members("frexp", (ty, dwords), (ty,), values="plain")
    whole = f"%r = call {ty} @llvm.trunc({ty} %a)"
    fraction, rest = _members("modf", (ty, ty), (ty,), values="plain", meaning=whole)
    yield from (rest, fraction._replace(meaning=_then(rest, f"fsub {ty} %a, %r.first").meaning, tolerance=0.25))
    for classes in (3, 0x1F8, 0x2A4):
        yield call("is.fpclass", mask, ty, more=f"i32 {classes}")
    for name, size in itertools.product(("lrint", "lround"), (32, 64)):
        yield call(name, shaped(ty, f"i{size}"), ty, values="plain")
    for other in (shaped(ty, it) for it in FLOATS if element_bits(it) != element_bits(ty)):
        op = "fpext" if element_bits(other) > element_bits(ty) else "fptrunc"
        yield Case(f"{op} {ty} to {other}", other, (ty,), f"%r = {op} {ty} %a to {other}")
        # For other types, LLVM is no judge: test_sweep.py has them.
        is_near = (element, split(other)[1]) == ("float", "half")
        for mode in ("tonearest", "towardzero", "upward", "downward") * is_near:
            yield call("fptrunc.round", other, ty, more=f'metadata !"round.{mode}"')
    if ty.startswith("<"):
        for name in ("fmin", "fmax", "fminimum", "fmaximum"):
            yield call(f"vector.reduce.{name}", element, ty, tolerance=0.25)
        for name in ("fadd", "fmul"):
            yield call(f"vector.reduce.{name}", element, element, ty)
    for name, count in (("fadd", 2), ("fmul", 2), ("fma", 3)):
        strict = {"more": f"{_ROUNDING}, {_EXCEPTIONS}", "attributes": "strictfp"}
        yield call(f"experimental.constrained.{name}", ty, *[ty] * count, **strict)


def _moves(ty):
    """What takes any type."""
    (count, element), mask = split(ty), shaped(ty, "i1")
    yield Case(f"select {ty}", ty, (ty, ty, "i1"), f"%r = select i1 %c, {ty} %a, {ty} %b")
    yield Case(f"freeze {ty}", ty, (ty,), f"%r = freeze {ty} %a")
    branches = "br i1 %c, label %then, label %join\nthen:\nstore i8 1, ptr addrspace(1) %global\nbr label %join\njoin:"
    yield Case(f"phi {ty}", ty, (ty, ty, "i1"), f"{branches}\n%r = phi {ty} [%a, %entry], [%b, %then]")
    prelude = f"define internal {ty} @second({ty} %x, {ty} %y) noinline {{\nret {ty} %y\n}}"
    yield Case(f"call {ty}", ty, (ty, ty), f"%r = call {ty} @second({ty} %a, {ty} %b)", prelude=prelude)
    for space, pointer in ((1, "%global"), (3, "%lds"), (5, "%private")) * (bits(ty) <= 128):
        text = f"%p = getelementptr i8, ptr addrspace({space}) {pointer}, i32 1\n"
        text += f"store volatile {ty} %a, ptr addrspace({space}) %p, align 1\n"
        text += f"%r = load volatile {ty}, ptr addrspace({space}) %p, align 1\n"
        text += f"store i128 0, ptr addrspace({space}) %p, align 1" * (bits(ty) % 8 != 0)
        yield Case(f"unaligned {ty} in {space}", ty, (ty,), text)
    if not element.startswith("ptr"):
        for other in dict.fromkeys((f"i{bits(ty)}", f"<{bits(ty)} x i1>"[: 20 * (bits(ty) <= 64)] or ty)):
            text = f"%t = bitcast {ty} %a to {other}\n%u = add {other} %t, %b\n%r = bitcast {other} %u to {ty}"
            if other != ty:
                yield Case(f"bitcast {ty} to {other}", ty, (ty, other), text)
    if not ty.startswith("<"):
        return
    yield Case(f"select each {ty}", ty, (ty, ty, mask), f"%r = select {mask} %c, {ty} %a, {ty} %b")
    index = f"%n = urem i8 %b, {count}\n"
    yield Case(f"extractelement {ty}", element, (ty, "i8"), f"{index}%r = extractelement {ty} %a, i8 %n")
    text = f"{index}%r = insertelement {ty} %a, {element} %c, i8 %n"
    yield Case(f"insertelement {ty}", ty, (ty, "i8", element), text)
    order = ", ".join(f"i32 {(7 * place + 1) % (2 * count)}" for place in range(5))
    text = f"%r = shufflevector {ty} %a, {ty} %b, <5 x i32> <{order}>"
    yield Case(f"shufflevector {ty}", f"<5 x {element}>", (ty, ty), text)
    yield call("vector.reverse", ty, ty)
    for side in ("left", "right") * (count > 1):
        yield call(f"vector.splice.{side}", ty, ty, ty, more="i32 1")
    if element_bits(ty) % 8 == 0 and bits(ty) <= 256:
        yield call("experimental.vector.compress", ty, ty, mask, ty)
        memory = "ptr addrspace(1) %global"
        yield Case(
            f"masked.load {ty}", ty, (ty, mask), f"%r = call {ty} @llvm.masked.load({memory}, {mask} %b, {ty} %a)"
        )
        text = f"call void @llvm.masked.store({ty} %a, {memory}, {mask} %b)"
        yield Case(f"masked.store {ty}", "void", (ty, mask), text)
        flat = f"%p = addrspacecast {memory} to ptr\n"
        text = f"{flat}%r = call {ty} @llvm.masked.expandload(ptr %p, {mask} %b, {ty} %a)"
        yield Case(f"masked.expandload {ty}", ty, (ty, mask), text)
        text = f"{flat}call void @llvm.masked.compressstore({ty} %a, ptr %p, {mask} %b)"
        yield Case(f"masked.compressstore {ty}", "void", (ty, mask), text)


def _pointers(ty):
    index = shaped(ty, f"i{element_bits(ty)}")
    for integer in (shaped(ty, it) for it in ("i8", "i32", "i64", "i128")):
        yield Case(f"ptrtoint {ty} to {integer}", integer, (ty,), f"%r = ptrtoint {ty} %a to {integer}")
        yield Case(f"inttoptr {integer} to {ty}", ty, (integer,), f"%r = inttoptr {integer} %a to {ty}")
        text = f"%r = getelementptr {{ i8, [3 x i16] }}, {ty} %a, {integer} %b, i32 1, i16 -2"
        yield Case(f"getelementptr {ty} by {integer}", ty, (ty, integer), text)
    yield Case(f"ptrtoaddr {ty}", index, (ty,), f"%r = ptrtoaddr {ty} %a to {index}")
    for predicate in ("ne", "ugt", "slt"):
        yield Case(f"icmp {predicate} {ty}", shaped(ty, "i1"), (ty, ty), f"%r = icmp {predicate} {ty} %a, %b")
    yield call("ptrmask", ty, ty, index)
    if "addrspace" in ty:
        flat = shaped(ty, "ptr")
        text = f"%t = addrspacecast {ty} %a to {flat}\n%u = getelementptr i8, {flat} %t, i32 %b\n"
        yield Case(f"addrspacecast {ty}", ty, (ty, "i32"), f"{text}%r = addrspacecast {flat} %u to {ty}", "plain")


def cases(cpu, features):
    families = ((_integers, INTEGERS), (_reals, REALS), (_pointers, POINTERS), (_moves, INTEGERS + REALS + POINTERS))
    found = [case for family, types in families for ty in types for case in family(ty)]
    return sorted(found, key=lambda case: case.prelude)
