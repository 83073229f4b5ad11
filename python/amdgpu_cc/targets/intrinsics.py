"""The intrinsics that are not operations of the IR, and what passes may assume about each.

The table is the same for all processors. Whether a processor has an intrinsic is up to its rules.
Names have no ``llvm.`` and no type suffix. Those under ``internal.`` come only from our own lowering.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

INTRINSICS: list[dict[str, Any]] = []

PURE: dict[str, Any] = {}
UNIFORM = {"divergence": "uniform"}
DIVERGENT = {"divergence": "divergent"}
CONVERGENT = {"convergent": True}
READS = {"reads_memory": True}
WRITES = {"writes_memory": True}
ORDERED = {"side_effects": True}
CROSS_LANE = CONVERGENT | DIVERGENT
VOTE = CONVERGENT | UNIFORM
ATOMIC = READS | WRITES | DIVERGENT
BARRIER = CONVERGENT | ORDERED
COPIES = READS | WRITES
CACHED = {"has_cache_operand": True}


def expand_names(names: str) -> Iterator[str]:
    """Words, with alternatives in braces as in a shell."""
    for word in names.split():
        pieces = [piece.split(",") for piece in re.split(r"[{}]", word)]
        yield from map("".join, itertools.product(*pieces))


def hardware_register(number: int, bits: int = 32, first: int = 0) -> int:
    """A field, as ``s.getreg`` and ``s.setreg`` name it."""
    return number | first << 6 | bits - 1 << 11


def _define(
    names: str,
    traits: dict[str, Any],
    constant: tuple[int, ...] = (),
    scalar: tuple[int, ...] = (),
    prefix: str = "amdgcn.",
) -> None:
    """``constant`` lists the operands that must be constants, and ``scalar`` those that must be in SGPRs."""
    masks = {"constant_operands": sum(1 << i for i in constant), "scalar_operands": sum(1 << i for i in scalar)}
    INTRINSICS.extend({"name": prefix + name, **traits, **masks} for name in expand_names(names))


# What a kernel is launched with.
_define("workitem.id.{x,y,z} mbcnt.{lo,hi}", DIVERGENT)
_define("workgroup.id.{x,y,z} {dispatch,queue,kernarg.segment,implicitarg}.ptr dispatch.id", UNIFORM)
_define("wavefrontsize wave.id groupstaticsize lds.kernel.id", UNIFORM)
_define("cluster.id.{x,y,z} cluster.workgroup.{,max.}{id.x,id.y,id.z,flat.id}", UNIFORM)
_define("is.{shared,private} addrspacecast.nonnull make.buffer.rsrc", PURE)

# Arithmetic.
_define("rcp rsq rsq.clamp sqrt exp2 log sin cos tanh fract frexp.{mant,exp} ldexp class trig.preop", PURE)
_define("fmed3 fmul.legacy fma.legacy fmad.ftz fdiv.fast div.{fmas,fixup} cube{id,ma,sc,tc}", PURE)
_define("div.scale", PURE, constant=(2,))
_define("perm align{bit,byte} lerp {u,s}bfe sffbh mul{,hi}.{i,u}24 sad.{u8,hi.u8,u16} msad.u8 prng.b32", PURE)
_define("{,m}qsad.pk.u16.u8 mqsad.u32.u8 ashr.pk.{i,u}8.i32 sat.pk4.{i4.i8,u4.u8} perm.pk16.b{4,6,8}.u4", PURE)
_define("bitop3 fdot2 fdot2.f32.bf16 fdot2c.f32.bf16 {s,u}dot{2,4,8}", PURE, constant=(3,))
_define("add.{min,max}.{i,u}32 pk.add.{min,max}.{i,u}16", PURE, constant=(3,))
_define("sudot{4,8}", PURE, constant=(0, 2, 5))
_define("fdot2.{f16.f16,bf16.bf16} dot4.f32.{fp8,bf8}.{fp8,bf8}", PURE)
_define("s.{bitreplicate,quadmask,wqm}", VOTE, scalar=(0,))

# Conversions.
_define("cvt.pkrtz cvt.pk{,norm}.{i,u}16 cvt.pk.u8.f32 cvt.off.f32.i4 cvt.pk.{fp8,bf8}.f16 cvt.pk.f16.{fp8,bf8}", PURE)
_define("cvt.sr.pk.{f16,bf16}.f32", PURE)
_define("cvt.{f32,f16,pk.f32}.{fp8,bf8} cvt.f32.fp8.e5m3", PURE, constant=(1,))
_define("cvt.{pk,sr}.{fp8.f32,bf8.f32,fp8.f32.e5m3} cvt.sr.{f16,bf16}.f32 cvt.sr.{fp8,bf8}.f16", PURE, constant=(3,))
_define("cvt.scalef32.f32.{fp8,bf8} cvt.scalef32.pk.{f32,f16,bf16}.{fp8,bf8,fp4}", PURE, constant=(2,))
_define("cvt.scalef32.pk.{fp8,bf8,fp4}.{f16,bf16}", PURE, constant=(3,))
_define("cvt.scalef32.f16.{fp8,bf8}", PURE, constant=(3, 4))
_define("cvt.scalef32.pk.{fp8,bf8,fp4}.f32 cvt.scalef32.sr.{fp8,bf8,pk.fp4}.{f32,f16,bf16}", PURE, constant=(4,))
_define("cvt.scalef32.{,sr.}pk8.{fp8,bf8,fp4}.{f32,f16,bf16} cvt.scalef32.2xpk16.{fp6,bf6}.f32", PURE)
_define("cvt.scalef32.{,sr.}pk{16,32}.{fp6,bf6}.{f32,f16,bf16} cvt.scalef32.pk32.{f32,f16,bf16}.{fp6,bf6}", PURE)
_define("cvt.scale.pk8.{f32,f16,bf16}.{fp8,bf8,fp4} cvt.scale.pk16.{f32,f16,bf16}.{fp6,bf6}", PURE, constant=(2,))

# Across lanes.
_define("ballot readfirstlane", VOTE)
_define("icmp fcmp", VOTE, constant=(2,))
_define("readlane", VOTE, scalar=(1,))
_define("writelane", CROSS_LANE, scalar=(0, 1))
_define("inverse.ballot", CROSS_LANE, scalar=(0,))
_define("wave.reduce.{add,sub,and,or,xor,min,max,umin,umax,fadd,fsub,fmin,fmax}", VOTE, constant=(1,))
_define("ds.{permute,bpermute,bpermute.fi.b32} permlane64 wave.shuffle permlane.idx.gen", CROSS_LANE)
_define("permlane.{bcast,up,down,xor}", CROSS_LANE, scalar=(1, 2))
_define("ds.swizzle mov.dpp8", CROSS_LANE, constant=(1,))
_define("mov.dpp", CROSS_LANE, constant=(1, 2, 3, 4))
_define("update.dpp", CROSS_LANE, constant=(2, 3, 4, 5))
_define("permlane{,x}16", CROSS_LANE, constant=(4, 5), scalar=(2, 3))
_define("permlane{,x}16.var", CROSS_LANE, constant=(3, 4))
_define("permlane{16,32}.swap", CROSS_LANE, constant=(2, 3))

# Matrices.
MFMA = (
    "mfma.f32.{32x32x1,16x16x1,4x4x1,32x32x2,16x16x4}f32 mfma.f64.{16x16x4,4x4x4}f64 "
    "mfma.f32.{32x32x4,16x16x4,4x4x4,32x32x8,16x16x16}{f16,bf16.1k} "
    "mfma.i32.{32x32x4,16x16x4,4x4x4,32x32x8,16x16x16}i8 "
    "mfma.f32.{32x32x2,16x16x2,4x4x2,32x32x4,16x16x8}bf16 mfma.f32.{16x16x8,32x32x4}.xf32 "
    "mfma.f32.{16x16x32,32x32x16}.{f16,bf16,fp8.fp8,fp8.bf8,bf8.fp8,bf8.bf8} "
    "mfma.i32.{16x16x32,32x32x16,16x16x64,32x32x32}.i8"
)
SPARSE_MFMA = (
    "smfmac.f32.{16x16x32,32x32x16,16x16x64,32x32x32}.{f16,bf16} smfmac.i32.{16x16x64,32x32x32,16x16x128,32x32x64}.i8 "
    "smfmac.f32.{16x16x64,32x32x32,16x16x128,32x32x64}.{fp8,bf8}.{fp8,bf8}"
)
_define(MFMA, CROSS_LANE, constant=(3, 4, 5))
_define(SPARSE_MFMA, CROSS_LANE, constant=(4, 5))
_define("mfma.scale.f32.{16x16x128,32x32x64}.f8f6f4", CROSS_LANE, constant=(3, 4, 5, 7))
# The constant operands of these differ between versions of LLVM.
_define("wmma.{f32,f16}.16x16x{16,32}.f16 wmma.{f32,bf16}.16x16x{16,32}.bf16 wmma.bf16f32.16x16x32.bf16", CROSS_LANE)
_define("wmma.{f16.16x16x16.f16,bf16.16x16x16.bf16}.tied wmma.f32.16x16x4.f32", CROSS_LANE)
_define("wmma.i32.16x16x{16.iu8,16.iu4,32.iu4,64.iu8}", CROSS_LANE)
_define("wmma.{f32.16x16x16,f32.16x16x64,f32.16x16x128,f16.16x16x64,f16.16x16x128}.{fp8,bf8}.{fp8,bf8}", CROSS_LANE)
_define("wmma.{,scale.,scale16.}f32.{16x16x128.f8f6f4,32x16x128.f4}", CROSS_LANE)
_define("swmmac.{f32,f16}.16x16x32.f16 swmmac.{f32,bf16}.16x16x32.bf16", CROSS_LANE)
_define("swmmac.i32.16x16x{32.iu8,32.iu4,64.iu4,128.iu8} swmmac.f32.16x16x32.{fp8,bf8}.{fp8,bf8}", CROSS_LANE)
_define("swmmac.{f32,f16}.16x16x64.f16 swmmac.{f32,bf16,bf16f32}.16x16x64.bf16", CROSS_LANE)
_define("swmmac.{f32,f16}.16x16x128.{fp8,bf8}.{fp8,bf8}", CROSS_LANE)

# Buffers. After its data, an access has the descriptor, an index if it is structured, two offsets and cache bits.
BUFFER_ATOMICS = "swap add sub smin umin smax umax and or xor inc dec fadd fmin fmax cond.sub.u32 sub.clamp.u32"
for _kind, _index in (("raw", 0), ("struct", 1)):
    for _names, _traits, _data in (
        ("buffer.load", READS, 0),
        ("atomic.buffer.load", READS | ORDERED, 0),
        ("buffer.store", WRITES, 1),
        ("buffer.atomic.{" + BUFFER_ATOMICS.replace(" ", ",") + "}", ATOMIC, 1),
        ("buffer.atomic.cmpswap", ATOMIC, 2),
    ):
        _last = _data + _index + 3
        _define(f"{_kind}.{{,ptr.}}{_names}", _traits | CACHED, constant=(_last,), scalar=(_data, _last - 1))
    _define(
        f"{_kind}.{{,ptr.}}buffer.load.{{,async.}}lds",
        COPIES,
        constant=(2, 5 + _index, 6 + _index),
        scalar=(0, 1, 4 + _index),
    )
    # Accesses of less than a dword, whose data is an i32.
    _define(
        f"{_kind}.buffer.load.{{u8,u16}}",
        READS | CACHED,
        constant=(3 + _index,),
        scalar=(0, 2 + _index),
        prefix="internal.",
    )
    _define(
        f"{_kind}.buffer.store.{{b8,b16}}",
        WRITES | CACHED,
        constant=(4 + _index,),
        scalar=(1, 3 + _index),
        prefix="internal.",
    )
_define("s.buffer.load", PURE, constant=(2,), scalar=(0,))

# Other memory.
_define("{global.load,global.load.async,load.to,load.async.to}.lds", COPIES, constant=(2, 3, 4), scalar=(1,))
_define("global.{load.async.to,store.async.from}.lds.b{8,32,64,128}", COPIES, constant=(2, 3))
_define("tensor.{load.to,store.from}.lds", COPIES | CONVERGENT, scalar=(0, 1, 2, 3))
_define("tensor.{load.to,store.from}.lds.d2", COPIES | CONVERGENT, scalar=(0, 1))
_define("ds.read.tr{4.b64,6.b96,8.b64,16.b64} ds.load.tr{4.b64,6.b96,8.b64,16.b128}", READS | CROSS_LANE)
_define("global.load.tr{.b64,.b128,4.b64,6.b96}", READS | CROSS_LANE)
_define("cluster.load.b{32,64,128}", READS | CROSS_LANE, constant=(1,), scalar=(2,))
_define("cluster.load.async.to.lds.b{8,32,64,128}", COPIES | CONVERGENT, constant=(2, 3), scalar=(4,))
_define("{global,flat}.load.monitor.b{32,64,128}", READS | ORDERED | DIVERGENT, constant=(1,))
_define("ds.{append,consume}", ATOMIC | CONVERGENT, scalar=(0,))
_define("ds.atomic.{async.barrier.arrive,barrier.arrive.rtn}.b64", ATOMIC | BARRIER)
_define("{global,flat}.prefetch s.{,buffer.}prefetch.data s.prefetch.inst", ORDERED)
_define("buffer.wbinvl1{,.vol} s.dcache.{inv,wb}{,.vol}", COPIES | ORDERED)

# Barriers, waits, hints and the wave's state.
_define("s.barrier wave.barrier s.cluster.barrier", BARRIER)
_define("s.barrier.{signal,wait} sched.barrier iglp.opt", BARRIER, constant=(0,))
_define("s.barrier.signal.isfirst s.get.barrier.state", BARRIER | UNIFORM, scalar=(0,))
_define("sched.group.barrier", BARRIER, constant=(0, 1, 2))
_define("asyncmark endpgm", ORDERED)
_define("wait.asyncmark s.waitcnt s.wait.{load,store,ds,km,exp,sample,bvh,async,tensor}cnt", ORDERED, constant=(0,))
_define("s.{sleep,setprio,nop,sethalt,incperflevel,decperflevel,ttracedata.imm}", ORDERED, constant=(0,))
_define("s.{monitor.sleep,setprio.inc.wg}", ORDERED, constant=(0,))
_define("s.{sendmsg,sendmsghalt,setreg}", ORDERED, constant=(0,), scalar=(1,))
_define("s.{getreg,sendmsg.rtn}", ORDERED | UNIFORM, constant=(0,))
_define("s.{memtime,memrealtime}", ORDERED | UNIFORM)
_define("s.getpc", UNIFORM)
_define("s.{sleep.var,ttracedata}", ORDERED, scalar=(0,))

# LLVM's own.
_define("trap debugtrap ubsantrap stackrestore set.{rounding,fpenv} write_{,volatile_}register", ORDERED, prefix="")
_define("stacksave read{cycle,steady}counter get.{rounding,fpmode,fpenv} flt.rounds", ORDERED | UNIFORM, prefix="")
_define("read_register read_volatile_register", ORDERED | VOTE, prefix="")
_define("arithmetic.fence returnaddress frameaddress", PURE, prefix="")
_define("convert.{to,from}.fp16 tan", PURE, prefix="")

# A float rounded to a bfloat in the low half of an i32, and two of them rounded and packed.
_define("round.bf16 round.pk.bf16", PURE, prefix="internal.")
# The instruction of this name for a bfloat, which is in the low half of an i32.
BFLOAT_FUNCTIONS = ("rcp", "rsq", "sqrt", "exp2", "log", "sin", "cos", "tanh")
_define(" ".join(BFLOAT_FUNCTIONS), PURE, prefix="internal.bf16.")
# The high half of the flat address at which LDS or scratch starts, and the flat address of this lane's scratch.
_define("{shared,private}.aperture flat.scratch.base", UNIFORM, prefix="internal.")
# Where a workgroup is in its cluster and how large that is, in fields that are all zero outside one.
_define("cluster.place", UNIFORM, prefix="internal.")
# The ID of a workgroup, from that of its cluster and its place.
_define("workgroup.id.{x,y,z}", PURE, prefix="internal.")
# A dword of the function's register file, at a constant index. A store has the value first.
_define("frame.load", ORDERED | DIVERGENT, constant=(0,), prefix="internal.")
_define("frame.store", ORDERED, constant=(1,), prefix="internal.")

INTRINSIC_IDS = {info["name"]: index for index, info in enumerate(INTRINSICS)}


def describe() -> list[dict[str, Any]]:
    """The ir crate's ``IntrinsicInfo`` of each, in the order of their numbers."""
    return INTRINSICS
