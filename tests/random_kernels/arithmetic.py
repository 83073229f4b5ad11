"""The meaning and the text of pure operations.

A value is an array of Python integers, one row a work-item and one column an element, that hold its bits.
An operation's `run` notes what went beyond a promise (such as nsw) or needed a guard, and `write` then makes
every promise that held and leaves out every guard that was not needed.
"""

import math
import operator
from fractions import Fraction
from typing import NamedTuple

import ml_dtypes
import numpy as np

from .program import I1, I32

FLOATS = {("f", 16): np.float16, ("f", 32): np.float32, ("f", 64): np.float64, ("bf", 16): ml_dtypes.bfloat16}


class Operation(NamedTuple):
    #: (machine, expression, *values) -> value
    run: object
    #: (writer, expression, *operands) -> operand
    write: object


OPERATIONS = {}


def signed(value, ty):
    sign = 1 << (ty.bits - 1)
    return (value ^ sign) - sign


def truth(condition):
    return condition.astype(np.uint8).astype(object)


def real(value, ty):
    return value.astype(f"u{ty.bits // 8}").view(FLOATS[ty[:2]]).astype(np.float64)


def rounded(value, ty):
    return value.astype(FLOATS[ty[:2]]).view(f"u{ty.bits // 8}").astype(object)


def each(function, *values):
    return np.frompyfunc(function, len(values), 1)(*values)


def instruction(name, flags=()):
    def write(w, e, *operands):
        return w.value(f"{name}{w.promises(e, flags)} {e.type} {', '.join(operands)}")

    return write


def intrinsic(name, *extra):
    def write(w, e, *operands):
        arguments = [f"{e.type} {operand}" for operand in operands]
        return w.call(f"{name}.{e.type.suffix}", e.type, *arguments, *extra)

    return write


def wrapping(name, function):
    def run(m, e, a, b):
        exact = function(a, b)
        result = exact & e.type.mask
        m.promise(e, "nuw", lambda: exact != result)
        m.promise(e, "nsw", lambda: function(signed(a, e.type), signed(b, e.type)) != signed(result, e.type))
        return result

    OPERATIONS[name] = Operation(run, instruction(name, ("nuw", "nsw")))


def shift(name, function, flags):
    def run(m, e, a, b):
        m.note(e, "guard", b >= e.type.bits)
        b = b % e.type.bits
        result = function(a, b, e.type) & e.type.mask
        m.promise(e, "exact", lambda: (result << b) & e.type.mask != a)
        m.promise(e, "nuw", lambda: result >> b != a)
        m.promise(e, "nsw", lambda: signed(result, e.type) >> b != signed(a, e.type))
        return result

    def write(w, e, a, b):
        bits = e.type.bits
        if w.needs(e, "guard"):
            guard, limit = ("urem", bits) if bits & (bits - 1) else ("and", bits - 1)
            b = w.value(f"{guard} {e.type} {b}, {w.constant(e.type, limit)}")
        return instruction(name, flags)(w, e, a, b)

    OPERATIONS[name] = Operation(run, write)


def division(name):
    is_signed = name[0] == "s"

    def run(m, e, a, b):
        if is_signed:
            a, b = signed(a, e.type), signed(b, e.type)
        # Once there is a guard it replaces -1 in every lane, which must change nothing where it was not needed.
        m.note(e, "guard", (b == 0) | (b == -1))
        b = np.where((b == 0) | (b == -1), 1, b)
        quotient = abs(a) // abs(b) * np.where((a < 0) != (b < 0), -1, 1)
        m.promise(e, "exact", lambda: quotient * b != a)
        return (quotient if name.endswith("div") else a - quotient * b) & e.type.mask

    def write(w, e, a, b):
        if w.needs(e, "guard"):
            one = w.constant(e.type, 1)
            moved = w.value(f"add {e.type} {b}, {one}") if is_signed else b
            bad = w.value(f"icmp ule {e.type} {moved}, {w.constant(e.type, int(is_signed))}")
            b = w.select(e.type.of(I1), bad, e.type, one, b)
        return instruction(name, ("exact",) * name.endswith("div"))(w, e, a, b)

    OPERATIONS[name] = Operation(run, write)


def integer(name, function, write=None):
    OPERATIONS[name] = Operation(
        lambda m, e, *values: function(e.type, *values) & e.type.mask, write or intrinsic(name)
    )


def clamp(value, ty, is_signed):
    low = -(1 << (ty.bits - 1)) if is_signed else 0
    return np.minimum(np.maximum(value, np.array(low, object)), np.array(low + ty.mask, object))


def run_or(m, e, a, b):
    m.promise(e, "disjoint", lambda: a & b != 0)
    return a | b


wrapping("add", operator.add)
wrapping("sub", operator.sub)
wrapping("mul", operator.mul)
shift("shl", lambda a, b, _: a << b, ("nuw", "nsw"))
shift("lshr", lambda a, b, _: a >> b, ("exact",))
shift("ashr", lambda a, b, ty: signed(a, ty) >> b, ("exact",))
for _name in "udiv", "urem", "sdiv", "srem":
    division(_name)
OPERATIONS["or"] = Operation(run_or, instruction("or", ("disjoint",)))
integer("and", lambda _, a, b: a & b, instruction("and"))
integer("xor", lambda _, a, b: a ^ b, instruction("xor"))
integer("umin", lambda _, a, b: np.minimum(a, b))
integer("umax", lambda _, a, b: np.maximum(a, b))
integer("smin", lambda ty, a, b: np.minimum(signed(a, ty), signed(b, ty)))
integer("smax", lambda ty, a, b: np.maximum(signed(a, ty), signed(b, ty)))
integer("uadd.sat", lambda ty, a, b: clamp(a + b, ty, False))
integer("usub.sat", lambda ty, a, b: clamp(a - b, ty, False))
integer("sadd.sat", lambda ty, a, b: clamp(signed(a, ty) + signed(b, ty), ty, True))
integer("ssub.sat", lambda ty, a, b: clamp(signed(a, ty) - signed(b, ty), ty, True))
integer("fshl", lambda ty, a, b, c: (a << ty.bits | b) << c % ty.bits >> ty.bits)
integer("fshr", lambda ty, a, b, c: (a << ty.bits | b) >> c % ty.bits)
integer("abs", lambda ty, a: abs(signed(a, ty)), intrinsic("abs", "i1 false"))
integer("ctpop", lambda _, a: each(int.bit_count, a))
integer("ctlz", lambda ty, a: ty.bits - each(int.bit_length, a), intrinsic("ctlz", "i1 false"))
integer("cttz", lambda ty, a: each(int.bit_count, (a - 1) & ~a & ty.mask), intrinsic("cttz", "i1 false"))
integer("bitreverse", lambda ty, a: each(lambda x: int(f"{x:0{ty.bits}b}"[::-1], 2), a))
integer("bswap", lambda ty, a: each(lambda x: int.from_bytes(x.to_bytes(ty.bits // 8, "big"), "little"), a))


def run_overflow(m, e, a, b):
    ty, function = e.operands[0].type, getattr(operator, e.detail[1:])
    exact = function(signed(a, ty), signed(b, ty)) if e.detail[0] == "s" else function(a, b)
    return truth(clamp(exact, ty, e.detail[0] == "s") != exact)


def write_overflow(w, e, a, b):
    ty = e.operands[0].type
    pair = f"{{ {ty}, {e.type} }}"
    both = w.call(f"{e.detail}.with.overflow.{ty.suffix}", pair, f"{ty} {a}", f"{ty} {b}")
    return w.value(f"extractvalue {pair} {both}, 1")


OPERATIONS["overflow"] = Operation(run_overflow, write_overflow)


def floating(name, function, write=None):
    def run(m, e, *values):
        values = [real(value, e.type) for value in values]
        result = function(*values, e.type) if name == "fma" else function(*values)
        m.promise(e, "nnan", lambda: np.isnan([*values, result]).any(axis=0))
        return rounded(result, e.type)

    OPERATIONS[name] = Operation(run, write or intrinsic(name))


def fused(a, b, c, ty):
    def exact(a, b, c):
        if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
            return a * b + c
        total = Fraction(a) * Fraction(b) + Fraction(c) if math.isfinite(c) else c
        try:
            return float(total)
        except OverflowError:
            return math.inf if total > 0 else -math.inf

    if ty.bits == 64:
        return each(exact, a, b, c).astype(np.float64)
    # The product is exact. Rounding the sum to odd lets the one rounding to the type be right.
    product, total = a * b, a * b + c
    error = (product - (total - (total - product))) + (c - (total - product))
    inexact = (error != 0) & np.isfinite(total) & (total.view(np.uint64) & 1 == 0)
    return np.where(inexact, np.nextafter(total, np.copysign(np.inf, error)), total)


def least(a, b):
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def least_number(a, b):
    return np.where(np.isnan(a), b, np.where(np.isnan(b), a, least(a, b)))


def of_quiet_operands(name):
    """Adding zero takes away the signalling NaNs and negative zeros on which the result is not fixed."""
    return lambda w, e, *operands: intrinsic(name)(
        w, e, *(w.value(f"fadd {e.type} {x}, zeroinitializer") for x in operands)
    )


for _name, _function in ("fadd", np.add), ("fsub", np.subtract), ("fmul", np.multiply), ("fdiv", np.divide):
    floating(_name, _function, instruction(_name, ("nnan",)))
for _name, _function in (
    ("fabs", np.abs),
    ("floor", np.floor),
    ("ceil", np.ceil),
    ("trunc", np.trunc),
    ("sqrt", np.sqrt),
    ("rint", np.rint),
    ("roundeven", np.rint),
    ("fma", fused),
):
    floating(_name, _function)
floating("fneg", np.negative, instruction("fneg"))
floating("round", lambda a: np.copysign(np.trunc(a) + np.copysign(abs(a - np.trunc(a)) >= 0.5, a), a))
floating("minimum", least)
floating("maximum", lambda a, b: -least(-a, -b))
floating("minimumnum", least_number)
floating("maximumnum", lambda a, b: -least_number(-a, -b))
floating("minnum", lambda a, b: least_number(a + 0.0, b + 0.0), of_quiet_operands("minnum"))
floating("maxnum", lambda a, b: -least_number(-(a + 0.0), -(b + 0.0)), of_quiet_operands("maxnum"))


def observed(m, e, value, ty):
    """The bits of a NaN are not fixed, so wherever bits can be seen it is replaced with zero."""
    if not ty.is_float:
        return value
    m.note(e, "nan", is_nan := np.isnan(real(value, ty)))
    return np.where(is_nan, 0, value)


def write_observed(w, e, operand, ty):
    if not w.needs(e, "nan"):
        return operand
    return w.select(ty.of(I1), w.value(f"fcmp uno {ty} {operand}, {operand}"), ty, "zeroinitializer", operand)


OPERATIONS["copysign"] = Operation(
    lambda m, e, a, b: a & e.type.mask >> 1 | observed(m, e, b, e.type) & ~(e.type.mask >> 1),
    lambda w, e, a, b: intrinsic("copysign")(w, e, a, write_observed(w, e, b, e.type)),
)
OPERATIONS["ldexp"] = Operation(
    lambda m, e, a, b: rounded(np.ldexp(real(a, e.type), signed(b, I32).astype(np.int32)), e.type),
    lambda w, e, a, b: w.call(
        f"ldexp.{e.type.suffix}.{e.type.of(I32).suffix}", e.type, f"{e.type} {a}", f"{e.type.of(I32)} {b}"
    ),
)

INTEGER_TESTS = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]
FLOAT_TESTS = [f"{order}{test}" for order in "ou" for test in ["eq", "ne", "lt", "le", "gt", "ge"]] + ["ord", "uno"]


def run_compare(m, e, a, b):
    ty, test = e.operands[0].type, e.detail
    if ty.is_float:
        a, b = real(a, ty), real(b, ty)
        ordered = test == "ord" or (test != "uno" and getattr(operator, test[1:])(a, b))
        return truth(np.where(np.isnan(a) | np.isnan(b), test[0] == "u", ordered))
    if test[0] == "s":
        a, b = signed(a, ty), signed(b, ty)
    return truth(getattr(operator, test[-2:])(a, b))


def run_class(m, e, a):
    ty = e.operands[0].type
    size = abs(value := real(a, ty))
    rank = (size > 0).astype(int) + (size >= float(ml_dtypes.finfo(FLOATS[ty[:2]]).tiny)) + np.isinf(size)
    return truth(e.detail >> np.where(np.isnan(value), 0, np.where(np.signbit(value), 5 - rank, 6 + rank)) & 1)


OPERATIONS["compare"] = Operation(
    run_compare,
    lambda w, e, a, b: w.value(
        f"{'f' if e.operands[0].type.is_float else 'i'}cmp {e.detail} {e.operands[0].type} {a}, {b}"
    ),
)
OPERATIONS["class"] = Operation(
    run_class,
    lambda w, e, a: w.call(
        f"is.fpclass.{e.operands[0].type.suffix}", e.type, f"{e.operands[0].type} {a}", f"i32 {e.detail}"
    ),
)
OPERATIONS["select"] = Operation(
    lambda m, e, c, a, b: np.where(c != 0, a, b), lambda w, e, c, a, b: w.select(e.operands[0].type, c, e.type, a, b)
)


def write_member(w, e, condition, a, b, filler):
    """A select of structs, in which each value lies in an array after a field of another type."""
    other = e.operands[3].type
    ty = f"{{ {other}, [2 x {e.type}] }}"
    start = w.value(f"insertvalue {ty} zeroinitializer, {other} {filler}, 0")
    a, b = (w.value(f"insertvalue {ty} {start}, {e.type} {value}, 1, 1") for value in (a, b))
    return w.value(f"extractvalue {ty} {w.select(I1, condition, ty, a, b)}, 1, 1")


OPERATIONS["member"] = Operation(lambda m, e, c, a, b, _: np.where(c != 0, a, b), write_member)


def to_odd(value):
    """The nearest float, but with an odd last bit if it is inexact."""
    excess = max(abs(value).bit_length() - 53, 0)
    kept = abs(value) >> excess
    return math.copysign(math.ldexp(kept | (kept << excess != abs(value)), excess), value)


def run_convert(m, e, a):
    source, result, is_signed = e.operands[0].type, e.type, e.detail
    if source.is_float and result.is_float:
        return rounded(real(a, source), result)
    if source.is_float:
        value = real(a, source)
        whole = each(int, np.nan_to_num(value))
        m.note(e, "guard", (clamp(whole, result, is_signed) != whole) | np.isnan(value))
        return clamp(whole, result, is_signed) & result.mask
    value = signed(a, source) if is_signed else a
    if result.is_float:
        return rounded(each(float if result.bits == 64 else to_odd, value).astype(np.float64), result)
    m.promise(e, "nneg", lambda: a >> (source.bits - 1) != 0)
    m.promise(e, "nuw", lambda: a > result.mask)
    m.promise(e, "nsw", lambda: signed(a & result.mask, result) != signed(a, source))
    return value & result.mask


def write_convert(w, e, a):
    source, result, sign = e.operands[0].type, e.type, "us"[e.detail]
    if source.is_float != result.is_float:
        name = f"fpto{sign}i" if source.is_float else f"{sign}itofp"
        if w.needs(e, "guard"):
            return w.call(f"{name}.sat.{result.suffix}.{source.suffix}", result, f"{source} {a}")
    elif source.is_float:
        name = "fpext" if source.bits < result.bits else "fptrunc"
    elif source.bits > result.bits:
        name = f"trunc{w.promises(e, ('nuw', 'nsw'))}"
    else:
        name = "sext" if e.detail else f"zext{w.promises(e, ('nneg',))}"
    return w.value(f"{name} {source} {a} to {result}")


def regroup(value, source, result):
    """The same bits in elements of another width."""
    whole = sum(value[:, [index]] << index * source.bits for index in range(source.width))
    return np.hstack([whole >> index * result.bits & result.mask for index in range(result.width)])


OPERATIONS["convert"] = Operation(run_convert, write_convert)
OPERATIONS["bitcast"] = Operation(
    lambda m, e, a: regroup(observed(m, e, a, e.operands[0].type), e.operands[0].type, e.type),
    lambda w, e, a: w.value(f"bitcast {e.operands[0].type} {write_observed(w, e, a, e.operands[0].type)} to {e.type}"),
)


def bounded(m, e, index, count):
    index = index.astype(np.int64)
    m.note(e, "bound", index >= count)
    return index % count


def write_bounded(w, e, index, count):
    if not w.needs(e, "bound"):
        return index
    return w.value(f"urem i32 {index}, {count}" if count & (count - 1) else f"and i32 {index}, {count - 1}")


def write_extract(w, e, vector, index):
    ty = e.operands[0].type
    return w.value(f"extractelement {ty} {vector}, i32 {write_bounded(w, e, index, ty.count)}")


def write_insert(w, e, vector, value, index):
    return w.value(
        f"insertelement {e.type} {vector}, {e.type.element} {value}, i32 {write_bounded(w, e, index, e.type.count)}"
    )


def write_shuffle(w, e, a, b):
    ty = e.operands[0].type
    return w.value(f"shufflevector {ty} {a}, {ty} {b}, {e.type.of(I32)} {w.constant(e.type.of(I32), e.detail)}")


def write_build(w, e, *elements):
    vector = "poison"
    for index, element in enumerate(elements):
        vector = w.value(f"insertelement {e.type} {vector}, {e.type.element} {element}, i32 {index}")
    return vector


def write_splat(w, e, element):
    return w.value(
        f"shufflevector {e.type} {write_build(w, e, element)}, {e.type} poison, {e.type.of(I32)} zeroinitializer"
    )


def run_reduce(m, e, vector):
    total = vector[:, :1]
    for index in range(1, vector.shape[1]):
        total = OPERATIONS[e.detail].run(m, e, total, vector[:, [index]])
    return total


OPERATIONS["extract"] = Operation(
    lambda m, e, v, i: np.take_along_axis(v, bounded(m, e, i, v.shape[1]), 1), write_extract
)
OPERATIONS["insert"] = Operation(
    lambda m, e, v, x, i: np.where(bounded(m, e, i, e.type.count) == np.arange(e.type.count), x, v), write_insert
)
OPERATIONS["shuffle"] = Operation(lambda m, e, a, b: np.hstack([a, b])[:, e.detail], write_shuffle)
OPERATIONS["reduce"] = Operation(
    run_reduce,
    lambda w, e, v: w.call(
        f"vector.reduce.{e.detail}.{e.operands[0].type.suffix}", e.type, f"{e.operands[0].type} {v}"
    ),
)
OPERATIONS["build"] = Operation(lambda m, e, *elements: np.hstack(elements), write_build)
OPERATIONS["splat"] = Operation(lambda m, e, element: element.repeat(e.type.count, 1), write_splat)
OPERATIONS["freeze"] = Operation(lambda m, e, a: a, instruction("freeze"))
OPERATIONS["constant"] = Operation(lambda m, e: m.splat(e.type, e.detail), lambda w, e: w.constant(e.type, e.detail))
OPERATIONS["variable"] = Operation(lambda m, e: m.variables[e.detail], lambda w, e: w.read(e.detail))
