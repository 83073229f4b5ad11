//! One machine instruction on physical registers.
//!
//! Operands are defs, then uses, in one order on every processor and in every form:
//!
//! | Family | Defs | Uses |
//! | --- | --- | --- |
//! | ALU | result, carry or compare mask | sources as the manuals number them, carry or condition mask |
//! | `v_cmpx` | mask (`Off` where only EXEC is written) | a, b |
//! | `v_fmaak`, `v_fmamk` | result | a, b, c of `a * b + c` |
//! | SOPP, SOPK | result | register, 16-bit field as a `Const` (a branch: signed dwords from the next instruction) |
//! | SMEM | data | base or resource, soffset or `Off` |
//! | flat, global, scratch | data | vaddr or `Off`, saddr or `Off`, data |
//! | buffer | data | vaddr or `Off`, resource, soffset, data |
//! | DS | data | address, data0, data1 |
//!
//! An instruction that keeps or accumulates its destination has one more use, tied to it, at the end.
//! A returning buffer atomic ties its data instead.

use crate::Modifiers;
use serde::{Deserialize, Serialize};

/// A row of one [`Isa`](crate::Isa). Dense, and meaningless in another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Opcode(pub u16);

impl Opcode {
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegClass {
    /// Numbered SGPRs, and above them the special scalar registers of [`Reg`].
    Sgpr,
    Vgpr,
    Agpr,
}

/// Consecutive dwords of one register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg {
    pub class: RegClass,
    pub dwords: u8,
    pub index: u16,
}

impl Reg {
    // Special registers have these indexes on every processor, whatever their encoding.
    /// Only where `Limits::sgprs` ends below it; likewise `XNACK_MASK`.
    pub const FLAT_SCRATCH: u16 = 102;
    pub const XNACK_MASK: u16 = 104;
    pub const VCC: u16 = 106;
    pub const TTMP0: u16 = 108;
    pub const M0: u16 = 124;
    pub const EXEC: u16 = 126;
    // Read-only sources.
    pub const FLAT_SCRATCH_BASE: u16 = 230;
    pub const SHARED_BASE: u16 = 235;
    pub const SHARED_LIMIT: u16 = 236;
    pub const PRIVATE_BASE: u16 = 237;
    pub const PRIVATE_LIMIT: u16 = 238;
    pub const VCCZ: u16 = 251;
    pub const EXECZ: u16 = 252;
    pub const SCC: u16 = 253;

    #[inline]
    pub const fn new(class: RegClass, index: u16, dwords: u8) -> Reg {
        Reg { class, index, dwords }
    }

    #[inline]
    pub const fn sgpr(index: u16, dwords: u8) -> Reg {
        Reg::new(RegClass::Sgpr, index, dwords)
    }

    #[inline]
    pub const fn vgpr(index: u16, dwords: u8) -> Reg {
        Reg::new(RegClass::Vgpr, index, dwords)
    }

    #[inline]
    pub const fn agpr(index: u16, dwords: u8) -> Reg {
        Reg::new(RegClass::Agpr, index, dwords)
    }

    /// One past the last dword.
    #[inline]
    pub const fn end(self) -> u16 {
        self.index + self.dwords as u16
    }

    #[inline]
    pub const fn part(self, first: u8, dwords: u8) -> Reg {
        Reg::new(self.class, self.index + first as u16, dwords)
    }

    #[inline]
    pub fn is_scalar(self) -> bool {
        self.class == RegClass::Sgpr
    }

    #[inline]
    pub fn overlaps(self, other: Reg) -> bool {
        self.class == other.class && self.index < other.end() && other.index < self.end()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    /// `off` or `null`: reads as zero, and discards what is written.
    #[default]
    Off,
    Reg(Reg),
    /// The bits that the instruction sees, before op_sel, at [`ValueType::constant_bits`](crate::ValueType).
    /// Higher bits are ignored. Encoded inline where it can be, else as a literal.
    Const(u64),
    /// The same, but always a literal, so that it can be patched later. It is the instruction's last dword.
    Literal(u64),
}

impl Operand {
    #[inline]
    pub const fn reg(self) -> Option<Reg> {
        if let Operand::Reg(reg) = self { Some(reg) } else { None }
    }

    #[inline]
    pub const fn constant(self) -> Option<u64> {
        if let Operand::Const(bits) | Operand::Literal(bits) = self { Some(bits) } else { None }
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

/// Which encoding of a row is meant. The operand list is the same in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// The most general one, which every row has: e64 where there is a choice.
    #[default]
    Full,
    /// e32, where masks are VCC.
    Short,
    /// e32 with DPP16.
    Dpp,
    /// e32 with DPP8.
    Dpp8,
    FullDpp,
    FullDpp8,
    Sdwa,
}

impl Form {
    pub(crate) const COUNT: usize = Form::Sdwa as usize + 1;

    #[inline]
    pub const fn is_dpp(self) -> bool {
        matches!(self, Form::Dpp | Form::Dpp8 | Form::FullDpp | Form::FullDpp8)
    }
}

pub const MAX_OPERANDS: usize = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inst {
    pub opcode: Opcode,
    pub form: Form,
    len: u8,
    pub mods: Modifiers,
    operands: [Operand; MAX_OPERANDS],
}

impl Inst {
    /// The full form with no modifiers.
    #[inline]
    pub fn new(opcode: Opcode, operands: &[Operand]) -> Inst {
        let mut inst = Inst { opcode, len: operands.len() as u8, ..Inst::default() };
        inst.operands_mut().copy_from_slice(operands);
        inst
    }

    #[inline]
    pub fn with_mods(self, mods: Modifiers) -> Inst {
        Inst { mods, ..self }
    }

    #[inline]
    pub fn with_form(self, form: Form) -> Inst {
        Inst { form, ..self }
    }

    #[inline]
    pub fn push(&mut self, operand: Operand) {
        self.operands[self.len as usize] = operand;
        self.len += 1;
    }

    /// Gives an instruction that has no operands this many, all `Off`.
    #[inline]
    pub fn make_room(&mut self, count: usize) -> &mut [Operand] {
        self.len = count as u8;
        &mut self.operands[..count]
    }

    /// Defs, then uses; [`OpInfo::defs`](crate::OpInfo) says where they part.
    #[inline]
    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.len as usize]
    }

    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Operand] {
        &mut self.operands[..self.len as usize]
    }
}

/// What issues at once: an instruction, or a VOPD pair of ordinary rows. A pair reads before it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub inst: Inst,
    pub dual: Option<Inst>,
    /// In bytes.
    pub size: u32,
}

/// A piece of assembly text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    Inst(Inst),
    Dual(Inst, Inst),
    Label(String),
    /// Its [`Role::Target`](crate::Role) operand is zero until the label is placed.
    Branch(Inst, String),
}
