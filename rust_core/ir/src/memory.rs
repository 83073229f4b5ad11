//! Address spaces, and what a memory access says beside its operands.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AddressSpace(pub u8);

impl AddressSpace {
    pub const FLAT: AddressSpace = AddressSpace(0);
    pub const GLOBAL: AddressSpace = AddressSpace(1);
    pub const REGION: AddressSpace = AddressSpace(2);
    pub const LOCAL: AddressSpace = AddressSpace(3);
    pub const CONSTANT: AddressSpace = AddressSpace(4);
    pub const PRIVATE: AddressSpace = AddressSpace(5);
    pub const CONSTANT_32BIT: AddressSpace = AddressSpace(6);
    pub const BUFFER_FAT: AddressSpace = AddressSpace(7);
    pub const BUFFER_RESOURCE: AddressSpace = AddressSpace(8);
    pub const BUFFER_STRIDED: AddressSpace = AddressSpace(9);
    pub const VGPR: AddressSpace = AddressSpace(13);

    #[inline]
    pub fn pointer_bits(self) -> u32 {
        match self {
            Self::REGION | Self::LOCAL | Self::PRIVATE | Self::CONSTANT_32BIT | Self::VGPR => 32,
            Self::BUFFER_FAT => 160,
            Self::BUFFER_RESOURCE => 128,
            Self::BUFFER_STRIDED => 192,
            _ => 64,
        }
    }

    /// The type of a `PtrAdd`'s offset.
    #[inline]
    pub fn index_type(self) -> crate::Type {
        if matches!(self.pointer_bits(), 64 | 128) { crate::Type::I64 } else { crate::Type::I32 }
    }
}

macro_rules! named_enum {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $type { $(#[serde(rename = $name)] $variant,)* }

        impl $type {
            pub const ALL: &[$type] = &[$($type::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $($type::$variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<$type> {
                match name { $($name => Some($type::$variant),)* _ => None }
            }
        }
    };
}

named_enum!(Ordering {
    NotAtomic = "not_atomic", Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire",
    Release = "release", AcquireRelease = "acq_rel", SequentiallyConsistent = "seq_cst",
});

named_enum!(
    /// From the narrowest to the widest.
    Scope {
        SingleThread = "singlethread", Wavefront = "wavefront", Workgroup = "workgroup", Cluster = "cluster",
        Agent = "agent", System = "system",
    }
);

named_enum!(RmwOp {
    Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
    Max = "max", Min = "min", UMax = "umax", UMin = "umin", FAdd = "fadd", FSub = "fsub", FMax = "fmax",
    FMin = "fmin", FMaximum = "fmaximum", FMinimum = "fminimum", UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap",
    USubCond = "usub_cond", USubSat = "usub_sat",
});

/// A value that fits a few bits of an [`Access`].
trait Field: Copy {
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! enum_fields {
    ($($type:ident)*) => {$(
        impl Field for $type {
            #[inline]
            fn to_bits(self) -> u64 { self as u64 }
            /// It cannot panic, so a field that is not read costs nothing.
            #[inline]
            fn from_bits(bits: u64) -> $type { $type::ALL[(bits as usize).min($type::ALL.len() - 1)] }
        }
    )*};
}
enum_fields!(Ordering Scope RmwOp);

impl Field for bool {
    #[inline]
    fn to_bits(self) -> u64 {
        self.into()
    }
    #[inline]
    fn from_bits(bits: u64) -> bool {
        bits != 0
    }
}

impl Field for u8 {
    #[inline]
    fn to_bits(self) -> u64 {
        self.into()
    }
    #[inline]
    fn from_bits(bits: u64) -> u8 {
        bits as u8
    }
}

macro_rules! access {
    ($($(#[$doc:meta])* $field:ident: $type:ty = $start:literal..$end:literal,)*) => {
        /// The `imm` of a load, store, atomic, fence or memory intrinsic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Access { $($(#[$doc])* pub $field: $type,)* }

        impl Access {
            #[inline]
            pub fn to_imm(self) -> u64 {
                0 $(| self.$field.to_bits() << $start)*
            }

            /// An `imm` with some fields changed. The others are never unpacked.
            #[inline(always)]
            pub fn edited(imm: u64, edit: impl FnOnce(&mut Access)) -> u64 {
                let (old, mut new) = (Access::from_imm(imm), Access::from_imm(imm));
                edit(&mut new);
                imm $(^ (old.$field.to_bits() ^ new.$field.to_bits()) << $start)*
            }

            #[inline(always)]
            pub fn from_imm(imm: u64) -> Access {
                Access { $($field: <$type>::from_bits(imm >> $start & ((1 << ($end - $start)) - 1)),)* }
            }
        }
    };
}

access! {
    align_log2: u8 = 0..6,
    /// Of the source of a copy.
    source_align_log2: u8 = 6..12,
    /// For `cmpxchg`, the two orderings merged.
    ordering: Ordering = 12..15,
    scope: Scope = 15..18,
    /// A `-one-as` scope: it orders only the address space that it accesses.
    one_address_space: bool = 18..19,
    rmw: RmwOp = 19..24,
    volatile: bool = 24..25,
    nontemporal: bool = 25..26,
    /// Nothing writes this memory between the kernel's start and this load: it may be a scalar load.
    unclobbered: bool = 26..27,
    /// Nothing writes this memory while the kernel runs.
    invariant: bool = 27..28,
    /// In legal IR, the 1 or 2 bytes that an `i32` load or store touches; otherwise 0.
    narrow_bytes: u8 = 28..30,
    /// A narrow load extends the sign, not zeros.
    sign_extends: bool = 30..31,
    /// A fence that `!mmra` keeps from ordering LDS.
    skips_local: bool = 31..32,
    /// A fence that `!mmra` keeps from ordering global memory.
    skips_global: bool = 32..33,
    no_fine_grained_memory: bool = 33..34,
    no_remote_memory: bool = 34..35,
    ignores_denormal_mode: bool = 35..36,
    /// `!noalias.addrspace` rules out private memory.
    not_private: bool = 36..37,
    /// `invariant` was concluded from the function's code, and not promised by the input.
    is_found_invariant: bool = 46..47,
    /// Whether `object` is set.
    is_marked: bool = 47..48,
    /// The allocation that is accessed: 0 if unknown. Accesses with two different other tags do not overlap.
    object: u8 = 48..56,
}

impl Access {
    /// A plain access at a multiple of `align` bytes.
    #[inline]
    pub fn aligned(align: u64) -> Access {
        Access { align_log2: align.trailing_zeros().min(32) as u8, scope: Scope::System, ..Access::from_imm(0) }
    }

    pub fn align(self) -> u64 {
        1 << self.align_log2
    }

    /// The same access, `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Access {
        Access { align_log2: self.align_log2.min(offset.trailing_zeros() as u8), ..self }
    }

    /// Without what was concluded from the code around it.
    pub fn unmarked(self) -> Access {
        let invariant = self.invariant && !self.is_found_invariant;
        let unclobbered = self.unclobbered && invariant;
        Access { invariant, is_found_invariant: false, unclobbered, is_marked: false, object: 0, ..self }
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }
}
