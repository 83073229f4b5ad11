//! Where an encoding keeps each operand and modifier, and how assembly spells them.

use crate::{Field, Form, Kinds};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// Source fields that are neither a register nor an inline constant.
pub(crate) const LITERAL64: u16 = 254;
pub(crate) const LITERAL: u16 = 255;
pub(crate) const FIRST_VECTOR: u16 = 256;
/// The VGPRs that a field can name. Above them, a register is encoded by its place in its bank.
pub(crate) const BANK: u16 = 256;
/// Where a 32-bit encoding says that the high half of a VGPR is meant.
pub(crate) const HIGH_HALF: u16 = 128;

pub(crate) fn extract(bits: u128, first: u8, width: u8) -> u32 {
    ((bits >> first) as u64 & ((1 << width) - 1)) as u32
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Coding {
    /// Scalar registers and constants, and from 256 on vector registers.
    Source,
    /// The low eight bits of a source, with `flag` set if it is scalar.
    SplitSource,
    /// The number of a vector register.
    Vector,
    /// Half that number, with `flag` set if it is even.
    PairedVector,
    Immediate,
    /// Always the literal that follows the instruction.
    Literal,
    // The rest take no bits.
    Vcc,
    Tied,
    Absent,
    Zero,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub coding: Coding,
    pub first: u8,
    pub width: u8,
    pub kinds: Kinds,
    /// Low bits of the register number that are left out.
    pub shift: u8,
    /// Unless the coding has another use for it, the bit that is set when the operand is not `Off`.
    pub flag: Option<u8>,
    /// The bit that is set for an AGPR.
    pub accumulator: Option<u8>,
    /// The field's value for `Off`.
    pub off: u16,
    /// `Off` is spelled `off`, not as the source that has its code.
    pub spells_off: bool,
    /// The bit of `op_sel` that chooses this operand's half, and whether the register number holds it.
    pub half: Option<u8>,
    pub packs_half: bool,
    /// A 32-bit literal is sign-extended.
    pub signed: bool,
    /// Of an immediate that has named parts: an index into `Description::notations`.
    pub notation: Option<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FieldBits {
    pub field: Field,
    /// (First bit of the value, first bit in the instruction, width.)
    pub runs: SmallVec<[(u8, u8, u8); 4]>,
    pub signed: bool,
    /// Bits of the value that mean nothing here.
    pub ignored: u32,
}

impl FieldBits {
    /// Bits that the instruction does not hold come from `default`.
    pub fn read(&self, bits: u128, default: i32) -> i32 {
        let mut value = default as u32;
        let mut end = 0;
        for &(from, first, width) in &self.runs {
            value = value & !(extract(u128::MAX, 0, width) << from) | extract(bits, first, width) << from;
            end = from + width;
        }
        if self.signed { (value << (32 - end)) as i32 >> (32 - end) } else { value as i32 }
    }

    pub fn write(&self, mut bits: u128, value: i32) -> u128 {
        for &(from, first, width) in &self.runs {
            let ones = extract(u128::MAX, 0, width);
            bits = bits & !(u128::from(ones) << first) | u128::from(value as u32 >> from & ones) << first;
        }
        bits
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Style {
    /// (Text, value, mask): the first whose value the field has under its mask is printed.
    Choice(Vec<(String, i32, i32)>),
    Decimal,
    Hexadecimal,
    /// Bits of the field, as in `op_sel:[0,1,0]`.
    List(Vec<u8>),
    DppControl,
    DppLanes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ModifierSyntax {
    pub name: String,
    pub field: Field,
    pub style: Style,
    /// The field's value when the text leaves the modifier out.
    pub absent: i32,
    /// Always printed, and the text must have it.
    pub required: bool,
}

/// When the halves of registers are written `.l` and `.h`, as assemblers want for that instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NamesHalves {
    Never,
    IfAnyIsHigh,
    Always,
}

/// Stands in [`Layout::order`] for the offset, where that is written like an operand.
pub(crate) const OFFSET_OPERAND: u8 = u8::MAX;

/// One encoding, shared by the rows that differ only in their opcode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub form: Form,
    /// Such as `_e32`.
    pub suffix: String,
    /// Replaces the row's.
    pub mnemonic: Option<String>,
    /// Without a literal.
    pub words: u8,
    /// Little-endian dwords: the instruction with no operands, and which of its bits identify it.
    pub fixed: [u32; 4],
    pub mask: [u32; 4],
    pub opcode_bit: u8,
    /// Indexes into the pools of the description.
    pub slots: SmallVec<[u16; 8]>,
    pub fields: SmallVec<[u16; 12]>,
    pub syntax: SmallVec<[u16; 12]>,
    /// The [`Field::bit`]s that it can hold.
    pub accepted: u64,
    /// The operands that assembly shows, in its order.
    pub order: SmallVec<[u8; 8]>,
    /// The uses whose `neg` and `abs` are written on the operand itself.
    pub signs_in_place: u8,
    pub names_halves: NamesHalves,
}

fn join(dwords: [u32; 4]) -> u128 {
    dwords.iter().rev().fold(0, |bits, &dword| bits << 32 | u128::from(dword))
}

impl Layout {
    pub fn pattern(&self, number: u16) -> u128 {
        join(self.fixed) | u128::from(number) << self.opcode_bit
    }

    pub fn identifying_bits(&self) -> u128 {
        join(self.mask)
    }
}

/// A named part of an immediate, such as `vmcnt(0)`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    pub name: String,
    /// Runs of (first bit, width), low part first.
    pub runs: Vec<(u8, u8)>,
    pub values: Vec<(String, u32)>,
    /// It takes any number of its values, which are bits.
    pub is_set: bool,
}

impl Part {
    pub fn read(&self, immediate: u32) -> u32 {
        self.runs
            .iter()
            .rev()
            .fold(0, |value, &(first, width)| value << width | extract(immediate.into(), first, width))
    }

    /// `None` if the value does not fit.
    pub fn write(&self, mut immediate: u32, mut value: u32) -> Option<u32> {
        for &(first, width) in &self.runs {
            let ones = (1 << width) - 1;
            immediate = immediate & !(ones << first) | (value & ones) << first;
            value >>= width;
        }
        (value == 0).then_some(immediate)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Notation {
    pub separator: String,
    /// The immediate when no part is given.
    pub absent: u32,
    pub parts: Vec<Part>,
}
