//! Operations, their flags and their predicates.

use serde::{Deserialize, Serialize};

/// How an operation is written in LLVM's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpKind {
    /// An operand that stands in no block.
    Leaf,
    Binary,
    Cast,
    /// A call of `llvm.NAME`.
    Generic,
    /// An instruction with a syntax of its own.
    Special,
    /// No counterpart in LLVM: written as a call of `amdgpu_cc.NAME`.
    Internal,
    Terminator,
}

macro_rules! ops {
    ($($kind:ident { $($(#[$doc:meta])* $op:ident = $name:literal,)* })*) => {
        /// Arithmetic applies to each element of a vector. `imm` is [`crate::ValueData::imm`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum Op { $($($(#[$doc])* #[serde(rename = $name)] $op,)*)* }

        impl Op {
            pub const ALL: &[Op] = &[$($(Op::$op,)*)*];

            pub fn name(self) -> &'static str {
                match self { $($(Op::$op => $name,)*)* }
            }

            pub fn from_name(name: &str) -> Option<Op> {
                match name { $($($name => Some(Op::$op),)*)* _ => None }
            }

            #[inline]
            pub const fn kind(self) -> OpKind {
                const KINDS: &[OpKind; Op::COUNT] = &[$($({ let _ = Op::$op; OpKind::$kind },)*)*];
                KINDS[self as usize]
            }
        }
    };
}

ops! {
    Leaf {
        /// `imm` is the bits, zero-extended. That covers every scalar and vector of at most 64 bits (element 0 lowest),
        /// wider integers below 2^64, and the zero of any type.
        Const = "const",
        /// Any other constant. Operands are its members, or a wide integer's `i64` words from the lowest.
        ConstAggregate = "const_aggregate",
        /// `undef` or `poison`.
        Undef = "undef",
        /// The address of symbol `imm`.
        Global = "global",
        /// Parameter number `imm`.
        Param = "param",
        /// Replaced by value `imm`. Reads of operands never return one.
        Forward = "forward",
        Erased = "erased",
    }
    Binary {
        Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
        FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
    }
    Cast {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
        FpToUI = "fptoui", FpToSI = "fptosi", UIToFp = "uitofp", SIToFp = "sitofp",
        PtrToInt = "ptrtoint", IntToPtr = "inttoptr", Bitcast = "bitcast", AddrSpaceCast = "addrspacecast",
    }
    Generic {
        SMin = "smin", SMax = "smax", UMin = "umin", UMax = "umax",
        /// One operand, as for `Ctlz` and `Cttz`: LLVM's second one is [`Flags::EDGE_IS_POISON`].
        Abs = "abs",
        Ctlz = "ctlz", Cttz = "cttz", Ctpop = "ctpop", BitReverse = "bitreverse", BSwap = "bswap",
        UAddSat = "uadd.sat", SAddSat = "sadd.sat", USubSat = "usub.sat", SSubSat = "ssub.sat",
        UShlSat = "ushl.sat", SShlSat = "sshl.sat", FShl = "fshl", FShr = "fshr", UCmp = "ucmp", SCmp = "scmp",
        FAbs = "fabs", CopySign = "copysign", Fma = "fma", FMulAdd = "fmuladd", Sqrt = "sqrt",
        MinNum = "minnum", MaxNum = "maxnum", Minimum = "minimum", Maximum = "maximum",
        MinimumNum = "minimumnum", MaximumNum = "maximumnum",
        Floor = "floor", Ceil = "ceil", Round = "round",
        /// `llvm.trunc`, whose name the cast has.
        FTrunc = "ftrunc",
        /// Also `rint` and `nearbyint`.
        RoundEven = "roundeven",
        Exp = "exp", Exp2 = "exp2", Exp10 = "exp10", Log = "log", Log2 = "log2", Log10 = "log10",
        Sin = "sin", Cos = "cos", Pow = "pow", PowI = "powi", Ldexp = "ldexp", Canonicalize = "canonicalize",
        /// The value and a constant `i32` mask of classes.
        IsFpClass = "is.fpclass",
        FpToUISat = "fptoui.sat", FpToSISat = "fptosi.sat", PtrMask = "ptrmask",
        /// Destination, source (a byte for `MemSet`) and length. `imm` is an [`crate::Access`].
        MemCopy = "memcpy", MemMove = "memmove", MemSet = "memset",
        Assume = "assume",
    }
    Special {
        FNeg = "fneg",
        /// `imm` is an [`IntPredicate`].
        ICmp = "icmp",
        /// `imm` is a [`FloatPredicate`].
        FCmp = "fcmp",
        Select = "select", Freeze = "freeze",
        /// Operand `i` comes from the block's predecessor `i`.
        Phi = "phi",
        ExtractElement = "extractelement", InsertElement = "insertelement",
        /// Two vectors and a constant `<N x i32>` mask.
        Shuffle = "shufflevector",
        /// `imm` is the index of the member, one level down.
        ExtractValue = "extractvalue", InsertValue = "insertvalue",
        /// The operand is a count of elements; see [`crate::Function::alloca_layout`].
        Alloca = "alloca",
        /// A pointer and a byte offset as wide as the address space's index: every `getelementptr`.
        PtrAdd = "ptradd",
        /// Operand 0 of a memory access is the pointer, and `imm` is an [`crate::Access`].
        Load = "load",
        /// The pointer, then the value.
        Store = "store",
        AtomicRmw = "atomicrmw",
        /// Pointer, expected and new value. Gives the old value alone; success is a comparison with it.
        CmpXchg = "cmpxchg",
        Fence = "fence",
        /// The callee, then the arguments.
        Call = "call",
        /// `imm` is an [`crate::IntrinsicId`]. A metadata string operand is an `i32` index into the context's strings.
        Intrinsic = "intrinsic",
        /// `imm` is an [`crate::AsmId`].
        InlineAsm = "asm",
    }
    Internal {
        /// The `i1` half of `llvm.*.with.overflow`; the other half is the plain operation.
        UAddOverflow = "uadd.overflow", SAddOverflow = "sadd.overflow", USubOverflow = "usub.overflow",
        SSubOverflow = "ssub.overflow", UMulOverflow = "umul.overflow", SMulOverflow = "smul.overflow",
        UMulHigh = "umul.high", SMulHigh = "smul.high",
        /// The two halves of `llvm.frexp`.
        FrexpMantissa = "frexp.mantissa", FrexpExponent = "frexp.exponent",
        /// `llvm.vector.reduce.*`: `imm` is the [`Op`]. `FAdd` and `FMul` have a start value before the vector.
        Reduce = "reduce",
        /// A vector, array or struct from its members.
        Build = "build",
        /// The operands' dwords end to end. Each operand fills whole dwords.
        Concat = "concat",
        /// As many dwords of the operand as the result has, from dword `imm`.
        Slice = "slice",
        /// The same register under another type, such as `half` as `i32`. Bits that the operand lacks are undefined.
        Reinterpret = "reinterpret",
        /// Its operand, held for each lane: how a value leaves a loop that lanes leave at different times.
        LaneCopy = "lane.copy",
    }
    Terminator {
        Br = "br",
        /// To successor 0 if the operand is true, else to successor 1.
        CondBr = "condbr",
        /// To successor `i` if operand 0 equals the constant operand `i`, else to successor 0.
        Switch = "switch",
        Ret = "ret", Unreachable = "unreachable",
    }
}

/// Looks a property up in a table made from its definition: one load, where a `match` would take several branches.
#[macro_export]
macro_rules! tabulated {
    ($op:expr, |$each:ident| $definition:expr) => {{
        const TABLE: &[bool; $crate::Op::COUNT] = &{
            let (mut table, mut index) = ([false; $crate::Op::COUNT], 0);
            while index < $crate::Op::COUNT {
                let $each = $crate::Op::ALL[index];
                table[index] = $definition;
                index += 1;
            }
            table
        };
        TABLE[$op as usize]
    }};
}

impl Op {
    pub const COUNT: usize = Op::ALL.len();

    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Br | Op::CondBr | Op::Switch | Op::Ret | Op::Unreachable)
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self, Op::Const | Op::ConstAggregate | Op::Undef | Op::Global)
    }

    /// Whether an instruction may ever be dropped for having no use.
    #[inline]
    pub(crate) fn needs_a_use(self) -> bool {
        tabulated!(self, |op| !matches!(op.kind(), OpKind::Terminator) && !matches!(op, Op::Store | Op::Fence))
    }

    /// Whether operands 0 and 1 may change places.
    #[inline]
    pub fn commutes(self) -> bool {
        use Op::*;
        tabulated!(self, |op| {
            matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | UMulHigh | SMulHigh)
                || matches!(op, UAddSat | SAddSat | UAddOverflow | SAddOverflow | UMulOverflow | SMulOverflow)
                || matches!(op, FAdd | FMul | Fma | FMulAdd)
                || matches!(op, MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum)
        })
    }

    /// Whether the result depends on the operands alone, so that it may be merged, moved or dropped.
    /// Division counts: it cannot trap on this hardware.
    #[inline]
    pub fn is_arithmetic(self) -> bool {
        use Op::*;
        tabulated!(self, |op| {
            !matches!(op.kind(), OpKind::Leaf | OpKind::Terminator)
                && !matches!(op, MemCopy | MemMove | MemSet | Load | Store | AtomicRmw | CmpXchg | Fence | Alloca)
                && !matches!(op, Assume | Phi | Call | Intrinsic | InlineAsm | LaneCopy)
        })
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Flags: u16 {
        const NUW = 1 << 0;
        /// Also `nusw` on `PtrAdd`.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NON_NEGATIVE = 1 << 4;
        const IN_BOUNDS = 1 << 5;
        /// Zero for `Ctlz` and `Cttz`, or the least integer for `Abs`, gives poison.
        const EDGE_IS_POISON = 1 << 6;
        const NO_NANS = 1 << 7;
        const NO_INFS = 1 << 8;
        const NO_SIGNED_ZEROS = 1 << 9;
        const RECIPROCAL = 1 << 10;
        const CONTRACT = 1 << 11;
        const APPROXIMATE = 1 << 12;
        const REASSOCIATE = 1 << 13;
        /// `!fpmath` allows a division an error of 2.5 ULP, or a square root one of 2.
        const RELAXED_ACCURACY = 1 << 14;
        /// An alloca annotated `amdgpu_vgpr`.
        const IN_VGPRS = 1 << 15;
        const FAST = 0x7f << 7;
    }
}

macro_rules! predicates {
    ($type:ident { $($predicate:ident = $name:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $type { $(#[serde(rename = $name)] $predicate,)* }

        impl $type {
            pub const ALL: &[$type] = &[$($type::$predicate,)*];

            #[inline]
            pub fn from_imm(imm: u64) -> $type {
                Self::ALL[imm as usize]
            }

            pub fn name(self) -> &'static str {
                match self { $($type::$predicate => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<$type> {
                match name { $($name => Some($type::$predicate),)* _ => None }
            }
        }
    };
}

predicates!(IntPredicate {
    Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
    Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
});

// The number of each is a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered.
predicates!(FloatPredicate {
    False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
    Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
});

impl IntPredicate {
    pub fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The predicate that gives the same result with the operands exchanged.
    pub fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    pub fn is_signed(self) -> bool {
        self as u8 >= IntPredicate::Sgt as u8
    }
}

impl FloatPredicate {
    pub fn inverse(self) -> FloatPredicate {
        FloatPredicate::from_imm(self as u64 ^ 15)
    }

    /// The predicate that gives the same result with the operands exchanged.
    pub fn swapped(self) -> FloatPredicate {
        let outcomes = self as u64;
        FloatPredicate::from_imm(outcomes & 9 | (outcomes & 2) << 1 | (outcomes & 4) >> 1)
    }
}
