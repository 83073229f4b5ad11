"""Random chains of inserts, extracts, shuffles, bitcasts and choices, against a model of their bits."""

import random

import pytest
from support.bit_patterns import bits_of, evaluate, mismatches

ELEMENTS = ("i1", "i4", "i8", "i12", "i16", "half", "bfloat", "i24", "i32", "float", "i48", "i64", "double", "i96")


def split(value, count, bits):
    return [(value >> bits * index) % (1 << bits) for index in range(count)]


def pack(elements, bits):
    return sum(element << bits * index for index, element in enumerate(elements))


def chain(rng, total):
    """Lines that make ``%r`` from the integers ``%a`` and ``%b`` and the index ``%c``, and the steps that they take."""
    lines, steps, ty, name = [], [], f"i{total}", "%a"
    for number in range(rng.randint(2, 6)):
        element = rng.choice([it for it in ELEMENTS if total % bits_of(it) == 0])
        bits, count, t = bits_of(element), total // bits_of(element), f"%t{number}"
        vector = f"<{count} x {element}>"
        lines += [f"{t}.x = bitcast {ty} {name} to {vector}", f"{t}.y = bitcast i{total} %b to {vector}"]
        kind, i, j = rng.choice(("shuffle", "move", "dynamic", "select", "constant")), *rng.choices(range(count), k=2)
        mask = rng.choices(range(2 * count), k=count)
        if kind == "shuffle":
            picks = ", ".join(f"i32 {it}" for it in mask)
            lines.append(f"{t} = shufflevector {vector} {t}.x, {vector} {t}.y, <{count} x i32> <{picks}>")
        elif kind == "select":
            lines += [f"{t}.c = trunc i32 %c to i1", f"{t} = select i1 {t}.c, {vector} {t}.x, {vector} {t}.y"]
        elif kind == "constant":
            lines.append(f"{t}.e = bitcast i{bits} {j % 2} to {element}")
            lines.append(f"{t} = insertelement {vector} {t}.x, {element} {t}.e, i32 {i}")
        else:
            lines += [f"{t}.i = urem i32 %c, {count}", f"{t}.j = sub i32 {count - 1}, {t}.i"]
            source, place = (f"{t}.i", f"{t}.j") if kind == "dynamic" else (j, i)
            lines.append(f"{t}.e = extractelement {vector} {t}.y, i32 {source}")
            lines.append(f"{t} = insertelement {vector} {t}.x, {element} {t}.e, i32 {place}")
        steps.append((kind, count, bits, i, j, mask))
        ty, name = vector, t
    return "\n".join([*lines, f"%r = bitcast {ty} {name} to i{total}"]), steps


def follow(steps, a, b, c):
    for kind, count, bits, i, j, mask in steps:
        x, y = split(a, count, bits), split(b, count, bits)
        if kind == "shuffle":
            x = [(x + y)[it] for it in mask]
        elif kind == "select":
            x = x if c & 1 else y
        elif kind == "dynamic":
            x[count - 1 - c % count] = y[c % count]
        else:
            x[i] = j % 2 if kind == "constant" else y[j]
        a = pack(x, bits)
    return a


@pytest.mark.parametrize(
    ("cpu", "opt_level", "uniform"), [("gfx942", 3, False), ("gfx1100", 0, False), ("gfx1201", 3, True)]
)
@pytest.mark.parametrize("total", [16, 24, 32, 48, 64, 96, 128])
def test_moves(total, cpu, opt_level, uniform):
    rng = random.Random(total + opt_level + uniform)
    chains = [chain(rng, total) for _ in range(12)]
    rows = [(rng.getrandbits(total), rng.getrandbits(total), rng.getrandbits(16)) for _ in range(16)]
    operations = [(f"i{total}", text) for text, _ in chains]
    results = evaluate([f"i{total}", f"i{total}", "i32"], operations, rows, cpu, uniform, opt_level=opt_level)
    references = [lambda *row, steps=steps: follow(steps, *row) for _, steps in chains]
    assert not mismatches(operations, results, rows, references)


@pytest.mark.parametrize("opt_level", [0, 3])
def test_aggregates_and_vectors_cross_phis(opt_level):
    ty = "{i8, [2 x <3 x i16>], i1, i128}"
    loop = f"""br label %t.head
        t.head:
        %t.x = insertvalue {ty} zeroinitializer, <3 x i16> %a, 1, 1
        br label %t.loop
        t.loop:
        %t.all = phi {ty} [%t.x, %t.head], [%t.next, %t.loop]
        %t.n = extractvalue {ty} %t.all, 0
        %t.v = extractvalue {ty} %t.all, 1, 1
        %t.w = shufflevector <3 x i16> %t.v, <3 x i16> poison, <3 x i32> <i32 1, i32 2, i32 0>
        %t.m = add i8 %t.n, 1
        %t.some = insertvalue {ty} %t.all, i8 %t.m, 0
        %t.next = insertvalue {ty} %t.some, <3 x i16> %t.w, 1, 1
        %t.more = icmp ult i8 %t.m, %b
        br i1 %t.more, label %t.loop, label %t.done
        t.done:
        %r = extractvalue {ty} %t.next, 1, 1"""
    operations = [("<3 x i16>", loop.replace("        t.", "op0.t."))]
    rows = [(0x3333_2222_1111, turns) for turns in range(1, 9)]
    results = evaluate(["<3 x i16>", "i8"], operations, rows, opt_level=opt_level)
    assert not mismatches(operations, results, rows, [lambda a, b: (a | a << 48) >> 16 * (b % 3)])


def test_reductions():
    rng = random.Random(0)
    rows = [(rng.getrandbits(40),) for _ in range(64)]
    meanings = {"add": sum, "umin": min, "umax": max}
    operations = [("i8", f"%r = call i8 @llvm.vector.reduce.{name}(<5 x i8> %a)") for name in meanings]
    references = [lambda a, f=f: f(split(a, 5, 8)) for f in meanings.values()]
    assert not mismatches(operations, evaluate(["<5 x i8>"], operations, rows), rows, references)
