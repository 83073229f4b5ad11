"""Intrinsics that are other operations under another name, or that the target answers."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from ...targets.intrinsics import BFLOAT_FUNCTIONS, BUFFER_ATOMICS, expand_names
from ...targets.processors import Target
from .. import ops
from ..expressions import either, fact, width
from ..ops import intrinsic, zext
from ..patterns import Node, any_value, constants, literal, variable, variables
from ..rewrites import Rewrite, refuse, rewrite
from ..types import BF16, F16, F32, F64, I1, I16, I32, I64, VOID, bits
from .common import RSQ, high, low, pair, widened

_BALLOT = intrinsic("ballot")
#: LLVM's number of the first integer predicate.
_FIRST_INT_PREDICATE = 32
#: Four bits each of a workgroup's place, from the lowest.
_CLUSTER_FIELDS = "{,max.}id.{x,y,z} max.flat.id"


def _narrow_buffers() -> Iterator[Rewrite]:
    """Once types are legal, nothing would tell these from accesses of a dword."""
    message = "a buffer access must have 1, 2, 4, 8, 12 or 16 bytes"
    for kind, operands in (("raw", variables("resource offset scalar aux")), ("struct", variables("r index o s aux"))):
        load, store = intrinsic(f"{kind}.ptr.buffer.load"), intrinsic(f"{kind}.ptr.buffer.store")
        for size in (8, 16):
            root, value = load(*operands, type=bits(size)), variable("value", bits(size))
            yield rewrite(root, intrinsic(f"internal.{kind}.buffer.load.u{size}")(*operands, like=root))
            root = store(value, *operands)
            yield rewrite(root, intrinsic(f"internal.{kind}.buffer.store.b{size}")(value, *operands, like=root))
            if kind == "raw":
                resource, offset, _, aux = operands
                root = intrinsic("s.buffer.load")(resource, offset, aux, type=bits(size))
                yield rewrite(root, load(resource, offset, 0, aux, like=root))
        value = variable("value")
        for root, size_in_bits in ((load(*operands), width()), (store(value, *operands), width(value))):
            yield refuse(root, message, when=either(size_in_bits % 32 != 0, size_in_bits > 128))


def _descriptor_forms() -> Iterator[Rewrite]:
    """A descriptor is four dwords whatever its type, so one family of names serves both."""
    counts = {"load": 4, "store": 5, "load.lds": 7, "load.async.lds": 7, "atomic.cmpswap": 6}
    counts |= {f"atomic.{name}": 5 for name in BUFFER_ATOMICS.split()}
    for kind, index in (("raw", 0), ("struct", 1)):
        for name, count in counts.items():
            operands = [variable(f"x{place}") for place in range(count + index)]
            root = intrinsic(f"{kind}.buffer.{name}")(*operands)
            yield rewrite(root, intrinsic(f"{kind}.ptr.buffer.{name}")(*operands, like=root))
        # An atomic load is one that stays where it is, as a volatile one does.
        *operands, aux = (variable(f"x{place}") for place in range(4 + index))
        for form in (kind, f"{kind}.ptr"):
            root = intrinsic(f"{form}.atomic.buffer.load")(*operands, aux)
            yield rewrite(root, intrinsic(f"{kind}.ptr.buffer.load")(*operands, aux | 1 << 31, like=root))


def _votes() -> Iterator[Rewrite]:
    a, b = variables("a b")
    (predicate,) = constants("predicate")
    root = intrinsic("icmp")(a, b, predicate)
    test = ops.any_icmp(a, b, imm=predicate - _FIRST_INT_PREDICATE)
    yield rewrite(root, _BALLOT(test, like=root), when=(predicate - _FIRST_INT_PREDICATE).between(0, 9))
    root = intrinsic("fcmp")(a, b, predicate)
    yield rewrite(root, _BALLOT(ops.any_fcmp(a, b, imm=predicate + 0), like=root), when=predicate < 16)


def _other_widths() -> Iterator[Rewrite]:
    """Of instructions that take and give dwords."""
    (x, y), wide = variables("x y", I32), variable("wide", I64)
    for kind in "iu":
        lower, upper = (intrinsic(f"{name}.{kind}24")(x, y, type=I32) for name in ("mul", "mulhi"))
        yield rewrite(intrinsic(f"mul.{kind}24")(x, y), pair(lower, upper), type=I64)
    first, count = widened(x & 63), widened(y & 63)
    for name, shift in (("ubfe", ops.lshr), ("sbfe", ops.ashr)):
        spare = 64 - count
        field = ops.select(ops.icmp("eq", count, 0), 0, shift(shift(wide, first) << spare, spare))
        yield rewrite(intrinsic(name)(wide, x, y), field, type=I64)
    brain = variable("brain", BF16)
    for name in BFLOAT_FUNCTIONS:
        yield rewrite(intrinsic(name)(brain), intrinsic(f"internal.bf16.{name}")(brain, type=BF16), type=BF16)


def early_rules(target: Target) -> Iterator[Rewrite]:
    yield from _other_widths()
    yield from _descriptor_forms()
    yield from _narrow_buffers()
    yield from _votes()
    x, n = variables("x n")
    yield rewrite(intrinsic("arithmetic.fence")(x), x)
    yield rewrite(intrinsic("ldexp")(x, n), ops.ldexp(x, n))
    root = intrinsic("frexp.exp")(x, type=I16)
    yield rewrite(root, ops.frexp_exponent(x, like=root))
    controls = variables("control rows banks bound")
    yield rewrite(intrinsic("mov.dpp")(x, *controls), intrinsic("update.dpp")(x, x, *controls, like=x))
    yield rewrite(intrinsic("convert.to.fp16")(x), ops.bitcast(ops.fptrunc(x, type=F16), type=I16))
    root = intrinsic("convert.from.fp16")(stored := variable("stored", I16), type=F32 | F64)
    yield rewrite(root, ops.fpext(ops.bitcast(stored, type=F16), like=root))


def _masks(target: Target) -> Iterator[Rewrite]:
    condition, name = variable("condition", I1), variable("name")
    if target.wave_size == 32:
        yield rewrite(_BALLOT(condition), zext(_BALLOT(condition, type=I32), type=I64), type=I64)
        yield rewrite(
            intrinsic("inverse.ballot")(mask := variable("mask", I64)), intrinsic("inverse.ballot")(low(mask), type=I1)
        )
    else:
        yield rewrite(_BALLOT(condition), low(_BALLOT(condition, type=I64)), type=I32)
    active = _BALLOT(literal(1, I1), type=I64)
    for read in (intrinsic("read_register"), intrinsic("read_volatile_register")):
        yield rewrite(read(name), active, type=I64, when=fact("names:exec", name))
        for register, half in (("exec", low), ("exec_lo", low), ("exec_hi", high)):
            yield rewrite(read(name), half(active), type=I32, when=fact(f"names:{register}", name))
        yield refuse(read(name), "'llvm.read_register' supports only exec, exec_lo and exec_hi")
    for write in ("write_register", "write_volatile_register"):
        yield refuse(intrinsic(write).any(), f"'llvm.{write}' is not supported: use inline assembly")


def _rare_arithmetic() -> Iterator[Rewrite]:
    x, y, n = variables("x y n", I32)
    yield rewrite(intrinsic("alignbit")(x, y, n), ops.fshr(x, y, n))
    for type, greatest in ((F16, 65504.0), (F32, float.fromhex("0x1.fffffep127")), (F64, sys.float_info.max)):
        value = variable("value", type)
        yield rewrite(intrinsic("rsq.clamp")(value), ops.maxnum(ops.minnum(RSQ(value), greatest), -greatest))


def _clusters(target: Target) -> Iterator[Rewrite]:
    """Where there are none, each workgroup is one."""
    if not target.processor.descends_from("gfx125"):
        for name in expand_names("cluster.workgroup.{,max.}{id.x,id.y,id.z,flat.id}"):
            yield rewrite(intrinsic(name)(), 0, type=I32)
        return
    place = intrinsic("internal.cluster.place")(type=I32)
    for index, name in enumerate(expand_names(_CLUSTER_FIELDS)):
        yield rewrite(intrinsic(f"cluster.workgroup.{name}")(), place >> 4 * index & 15, type=I32)
    for axis in "xyz":
        workgroup = intrinsic(f"internal.workgroup.id.{axis}")(
            intrinsic(f"cluster.id.{axis}")(type=I32), place, type=I32
        )
        yield rewrite(intrinsic(f"workgroup.id.{axis}")(), workgroup, type=I32, when=fact("in_clusters"))


def rules(target: Target) -> Iterator[Rewrite]:
    for family in (_masks(target), _rare_arithmetic(), _clusters(target)):
        yield from family
    yield rewrite(intrinsic("wavefrontsize")(), target.wave_size, type=I32)
    # Hints, which change no result.
    for name in expand_names(
        "sched.group.barrier iglp.opt {global,flat}.prefetch s.{,buffer.}prefetch.data s.prefetch.inst"
    ):
        yield rewrite(intrinsic(name).any(VOID), [])
    if target.wave_size == 32:
        yield rewrite(intrinsic("mbcnt.hi")(any_value, count := variable("count", I32)), count)
        yield rewrite(intrinsic("permlane64")(count), count)
    for name in ("returnaddress", "frameaddress"):
        yield rewrite(intrinsic(name)(any_value), 0)
    for kind in ("raw", "struct"):
        for size in (8, 16):
            loaded: Node = intrinsic(f"internal.{kind}.buffer.load.u{size}").any(I32)
            yield rewrite(loaded & (1 << size) - 1, loaded)
