//! What is known of each instruction, and of the processor.

use crate::decode::Decoder;
use crate::description::{Description, Encoding};
use crate::parse::Spellings;
use crate::plan::{Plans, ShortDemands};
use crate::{Field, Form, MAX_OPERANDS, Opcode, Reg};
use arrayvec::ArrayVec;
use bitflags::bitflags;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::OnceLock;

/// Decides which constants are inline and whether float modifiers apply.
/// A matrix operand has the type of its elements; plain bits are integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValueType {
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    /// An inline constant of a packed 16-bit type is not a splat: clear `op_sel_hi` to make one.
    PkI16,
    PkF16,
    PkBf16,
    /// Two dwords, but a constant is only the low one: clear `op_sel_hi` to use it twice.
    PkF32,
}

impl ValueType {
    /// The width of a constant operand.
    #[inline]
    pub const fn constant_bits(self) -> u32 {
        match self {
            ValueType::I16 | ValueType::F16 | ValueType::Bf16 => 16,
            ValueType::I64 | ValueType::F64 => 64,
            _ => 32,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        !matches!(self, ValueType::I16 | ValueType::I32 | ValueType::I64 | ValueType::PkI16)
    }
}

/// Flags that are stored as their bits. Descriptions mirror the values.
macro_rules! stored_flags {
    ($($(#[$doc:meta])* $name:ident: $ty:ty { $($body:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name($ty);

        bitflags! { impl $name: $ty { $($body)* } }
    )*};
}

stored_flags! {
    /// What an operand may be, in the full form.
    Kinds: u8 {
        const VGPR = 1;
        const AGPR = 2;
        const SGPR = 4;
        const INLINE = 8;
        const LITERAL = 16;
        const OFF = 32;
        /// A constant held in a field of the instruction word.
        const IMMEDIATE = 64;
    }

    /// Registers that an instruction reads or writes without naming them.
    Implicit: u8 {
        const SCC = 1;
        const VCC = 2;
        const EXEC = 4;
        const M0 = 8;
        const MODE = 16;
    }

    Flags: u32 {
        /// An atomic both loads and stores.
        const LOADS = 1;
        const STORES = 1 << 1;
        const ATOMIC = 1 << 2;
        /// Has an effect that neither its operands nor `LOADS` and `STORES` show.
        const SIDE_EFFECTS = 1 << 3;
        const CROSS_LANE = 1 << 4;
        /// A narrow result leaves the rest of its register as it was.
        const KEEPS_HIGH = 1 << 5;
        /// A 16-bit result clears the high half of its register.
        const ZEROES_HIGH = 1 << 6;
        /// Transfers control, perhaps conditionally. Calls and returns too.
        const BRANCH = 1 << 7;
        /// Never reaches the next instruction.
        const NO_FALLTHROUGH = 1 << 8;
        const CALL = 1 << 9;
        /// A wait, nop or hint, which instruction counts leave out.
        const HINT = 1 << 10;
        /// Moves data between memory and LDS with no register in between.
        const LDS_DMA = 1 << 11;
        /// Its 16-bit operands are register halves, chosen by `op_sel`; e32 reaches only v0 to v127.
        const TRUE16 = 1 << 12;
        /// Sources have `op_sel`, `op_sel_hi`, `neg` and `neg_hi` for the two halves.
        const PACKED = 1 << 13;
        /// Takes at most one scalar source, whatever the processor's limit.
        const NARROW_BUS = 1 << 14;
        const DOT = 1 << 15;
        /// Can be the first, or the second, of a VOPD pair.
        const DUAL_X = 1 << 16;
        const DUAL_Y = 1 << 17;
        /// Reads only the low half of a scalar source, and gives it to both halves.
        const SPLATS_SGPR = 1 << 18;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// An ALU operand, or what a memory instruction loads or stores.
    Data,
    /// The per-lane address, offset or index.
    Address,
    ScalarBase,
    Resource,
    ScalarOffset,
    /// One bit a lane: a carry, condition or comparison. VCC in every form but the full ones.
    LaneMask,
    /// The lane of `v_readlane` and `v_writelane`.
    LaneSelect,
    /// The old value of a destination that is only partly written.
    Old,
    /// Fields of SOPP and SOPK instructions, each with its own syntax.
    Immediate,
    Target,
    WaitCounts,
    HardwareRegister,
    Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OperandInfo {
    /// The most, where `variable`.
    pub dwords: u8,
    pub ty: ValueType,
    pub kinds: Kinds,
    pub role: Role,
    /// On a use: the def (an index into the operands) that must be the same register.
    pub tied: Option<u8>,
    /// On a def: it may overlap no use. A matrix result may still be exactly its accumulator.
    pub early_clobber: bool,
    /// The width follows from other operands or modifiers: see [`Isa::operand_dwords`].
    pub variable: bool,
    /// Must be in the same register file as this earlier operand, where both are vector registers.
    pub same_class_as: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Salu,
    Branch,
    /// Waits, nops, barriers, messages and the like.
    Control,
    Smem,
    Valu,
    Trans,
    /// Double-precision VALU.
    Double,
    /// MFMA, SMFMAC and WMMA.
    Matrix,
    Buffer,
    Flat,
    Global,
    Scratch,
    Lds,
}

impl Unit {
    #[inline]
    pub const fn is_valu(self) -> bool {
        matches!(self, Unit::Valu | Unit::Trans | Unit::Double | Unit::Matrix)
    }

    /// Flat instructions too.
    #[inline]
    pub const fn is_vmem(self) -> bool {
        matches!(self, Unit::Buffer | Unit::Flat | Unit::Global | Unit::Scratch)
    }

    #[inline]
    pub const fn is_memory(self) -> bool {
        self.is_vmem() || matches!(self, Unit::Smem | Unit::Lds)
    }
}

/// The values that `Modifiers::offset` may have: multiples of `step` from `min` to `max`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OffsetRange {
    pub min: i32,
    pub max: i32,
    pub step: u8,
}

impl OffsetRange {
    pub fn contains(self, offset: i64) -> bool {
        (self.min.into()..=self.max.into()).contains(&offset) && offset % i64::from(self.step.max(1)) == 0
    }
}

pub(crate) const NO_ENCODING: u8 = u8::MAX;

#[derive(Clone, Debug)]
#[repr(C)] // What a compile reads comes first, and shares cache lines.
pub struct OpInfo {
    pub defs: u8,
    pub reads: Implicit,
    pub writes: Implicit,
    pub unit: Unit,
    pub flags: Flags,
    /// Estimated cycles until the wave can issue again, and until the result can be used.
    pub issue: u16,
    pub latency: u16,
    /// Defs, then uses.
    pub operands: ArrayVec<OperandInfo, MAX_OPERANDS>,
    /// Its part of `Description::shortcuts`.
    pub(crate) shortcuts: Range<u16>,
    pub(crate) short: ShortDemands,
    /// For each form, where its encodings start.
    pub(crate) first_encodings: [u8; Form::COUNT],
    /// In the order in which they are tried, with a plan in place of each layout.
    pub(crate) encodings: SmallVec<[(Form, Encoding); 4]>,
    /// Computes the same with its first two uses exchanged. The row itself, if it commutes.
    pub swapped: Option<Opcode>,
    /// The uses that take `neg`, and `abs`, in the full form.
    pub neg_mask: u8,
    pub abs_mask: u8,
    /// The [`Field::bit`]s that the full form has.
    pub fields: u64,
    /// Offsets that are safe to choose. [`Isa::encode`] takes all that fit the field.
    pub offsets: OffsetRange,
    /// Bytes that a lane accesses at each of its addresses.
    pub access_bytes: u8,
    /// Of a matrix instruction; a pass is four cycles.
    pub passes: u8,
    /// The same on every processor.
    pub name: String,
    /// This processor's spelling.
    pub mnemonic: String,
}

impl OpInfo {
    #[inline]
    pub fn def_operands(&self) -> &[OperandInfo] {
        &self.operands[..self.defs as usize]
    }

    #[inline]
    pub fn use_operands(&self) -> &[OperandInfo] {
        &self.operands[self.defs as usize..]
    }

    #[inline]
    pub fn accepts(&self, field: Field) -> bool {
        self.fields & field.bit() != 0
    }
}

/// Where `s_waitcnt` keeps a counter: runs of (first bit, width), low part first.
pub type CounterBits = Vec<(u8, u8)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub wave_size: u8,
    /// Numbered registers that an instruction can name.
    pub sgprs: u16,
    pub vgprs: u16,
    pub agprs: u16,
    /// VGPRs and AGPRs come from one file, AGPRs starting at the descriptor's `accum_offset`.
    pub unified_vgprs: bool,
    /// Of VGPR and AGPR tuples. SGPR pairs are even, and wider tuples multiples of four.
    pub vgpr_alignment: u8,
    /// Distinct SGPRs and literals that one VALU instruction can read.
    pub constant_bus: u8,
    pub literal64: bool,
    /// The granule of the descriptor's VGPR count, and that in which they are really allocated.
    pub vgpr_encoding_granule: u16,
    pub vgpr_granule: u16,
    /// In one SIMD, for each lane of this wave size.
    pub vgpr_file: u16,
    /// In one SIMD; zero where SGPRs do not limit occupancy.
    pub sgpr_file: u16,
    pub sgpr_granule: u16,
    /// In one SIMD.
    pub max_waves: u8,
    /// The most that one workgroup can have.
    pub lds_bytes: u32,
    /// Of `s_waitcnt`.
    pub vmcnt: CounterBits,
    pub lgkmcnt: CounterBits,
}

#[derive(Clone, Debug)]
pub struct Isa {
    /// For messages only.
    pub processor: String,
    pub limits: Limits,
    pub(crate) rows: Vec<OpInfo>,
    pub(crate) tables: Description,
    pub(crate) planned: Plans,
    // Indexes that compiling seldom needs.
    pub(crate) decoder: OnceLock<Decoder>,
    pub(crate) spellings: OnceLock<Spellings>,
}

impl Isa {
    /// Looks a canonical name up. Meant for when tables are frozen, not for each instruction.
    pub fn opcode(&self, name: &str) -> Option<Opcode> {
        self.rows.binary_search_by(|row| row.name.as_str().cmp(name)).ok().map(|index| Opcode(index as u16))
    }

    #[inline]
    pub fn info(&self, opcode: Opcode) -> &OpInfo {
        &self.rows[opcode.index()]
    }

    /// Indexed by [`Opcode`].
    pub fn rows(&self) -> &[OpInfo] {
        &self.rows
    }

    /// A feature of `targets/processors.py`. Ask once, and keep the answer.
    pub fn has(&self, feature: &str) -> bool {
        self.tables.features.iter().any(|name| name == feature)
    }

    #[inline]
    pub fn has_form(&self, opcode: Opcode, form: Form) -> bool {
        self.info(opcode).first_encodings[form as usize] != NO_ENCODING
    }

    #[inline]
    pub fn mask_dwords(&self) -> u8 {
        self.limits.wave_size / 32
    }

    #[inline]
    pub fn vcc(&self) -> Reg {
        Reg::sgpr(Reg::VCC, self.mask_dwords())
    }

    #[inline]
    pub fn exec(&self) -> Reg {
        Reg::sgpr(Reg::EXEC, self.mask_dwords())
    }
}
