"""A constructor for each operation of the IR. The ir crate's ``Op`` says what each means."""

from __future__ import annotations

from typing import Any

from ..targets.intrinsics import INTRINSIC_IDS
from .patterns import FLOAT_PREDICATES, INT_PREDICATES, Node, Operand, Operation
from .types import RuleError


def _family(signature: str, names: str, *, commutes: bool = False) -> list[Operation]:
    return [Operation(name, signature, commutes=commutes) for name in names.split()]


add, mul, and_, or_, xor = _family("II>I", "add mul and or xor", commutes=True)
smin, smax, umin, umax = _family("II>I", "smin smax umin umax", commutes=True)
umul_high, smul_high, uadd_sat, sadd_sat = _family("II>I", "umul.high smul.high uadd.sat sadd.sat", commutes=True)
sub, udiv, sdiv, urem, srem = _family("II>I", "sub udiv sdiv urem srem")
usub_sat, ssub_sat, ushl_sat, sshl_sat = _family("II>I", "usub.sat ssub.sat ushl.sat sshl.sat")
# In legal IR the count of an i64 shift is an i32. A literal count takes the type of the shifted value.
shl, lshr, ashr = _family("I*>I", "shl lshr ashr")
fshl, fshr = _family("III>I", "fshl fshr")
abs_, ctlz, cttz, ctpop, bitreverse, bswap = _family("I>I", "abs ctlz cttz ctpop bitreverse bswap")
ucmp, scmp = _family("II>*", "ucmp scmp")
uadd_overflow, sadd_overflow, umul_overflow, smul_overflow = _family(
    "II>b", "uadd.overflow sadd.overflow umul.overflow smul.overflow", commutes=True
)
usub_overflow, ssub_overflow = _family("II>b", "usub.overflow ssub.overflow")

fadd, fmul, minnum, maxnum = _family("FF>F", "fadd fmul minnum maxnum", commutes=True)
minimum, maximum, minimumnum, maximumnum = _family("FF>F", "minimum maximum minimumnum maximumnum", commutes=True)
fsub, fdiv, frem, copysign, pow_ = _family("FF>F", "fsub fdiv frem copysign pow")
fma, fmuladd = _family("FFF>F", "fma fmuladd", commutes=True)
fneg, fabs, sqrt, canonicalize, frexp_mantissa = _family("F>F", "fneg fabs sqrt canonicalize frexp.mantissa")
floor, ceil, round_, ftrunc, roundeven = _family("F>F", "floor ceil round ftrunc roundeven")
exp, exp2, exp10, log, log2, log10, sin, cos = _family("F>F", "exp exp2 exp10 log log2 log10 sin cos")
ldexp, powi = _family("FI>F", "ldexp powi")
is_fpclass = Operation("is.fpclass", "FI>b")

trunc, zext, sext = _family("I>*", "trunc zext sext")
uitofp, sitofp = _family("I>F", "uitofp sitofp")
fptrunc, fpext = _family("F>*", "fptrunc fpext")
fptoui, fptosi, fptoui_sat, fptosi_sat, frexp_exponent = _family(
    "F>I", "fptoui fptosi fptoui.sat fptosi.sat frexp.exponent"
)
ptrtoint, inttoptr, bitcast, addrspacecast = _family("*>*", "ptrtoint inttoptr bitcast addrspacecast")
reinterpret, slice_, extractvalue, load, alloca = _family("*>*", "reinterpret slice extractvalue load alloca")
ptradd, ptrmask = _family("TI>T", "ptradd ptrmask")

select = Operation("select", "bTT>T")
freeze, lane_copy = _family("T>T", "freeze lane.copy")
extractelement, insertelement, shufflevector, insertvalue = _family(
    "", "extractelement insertelement shufflevector insertvalue"
)
build, concat, reduce, phi, call, asm = _family("", "build concat reduce phi call asm")
store, atomicrmw, cmpxchg, fence = _family("", "store atomicrmw cmpxchg fence")
memcpy, memmove, memset, assume = _family("", "memcpy memmove memset assume")

any_icmp, any_fcmp = Operation("icmp", "TT>b"), Operation("fcmp", "FF>b")


def icmp(predicate: str, left: Operand, right: Operand, **options: Any) -> Node:
    """As a pattern, it also matches the mirrored comparison, unless both operands are plain variables."""
    operation = Operation("icmp", "TT>b", commutes=True, name=f"icmp.{predicate}", imm=INT_PREDICATES.index(predicate))
    return operation(left, right, **options)


def fcmp(predicate: str, left: Operand, right: Operand, **options: Any) -> Node:
    imm = FLOAT_PREDICATES.index(predicate)
    return Operation("fcmp", "FF>b", commutes=True, name=f"fcmp.{predicate}", imm=imm)(left, right, **options)


def intrinsic(name: str, signature: str = "", *, commutes: bool = False) -> Operation:
    """``name`` is as in ``targets.intrinsics``; ``amdgcn.`` may be left out."""
    full_name = name if name in INTRINSIC_IDS else f"amdgcn.{name}"
    if full_name not in INTRINSIC_IDS:
        raise RuleError(f"unknown intrinsic '{name}'")
    return Operation("intrinsic", signature, commutes=commutes, name=full_name, imm=INTRINSIC_IDS[full_name])
