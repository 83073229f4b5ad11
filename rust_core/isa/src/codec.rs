//! Signatures of the encoder, decoder, printer and parser.
#![allow(unused_variables)]

use crate::{Decoded, Inst, Isa, Statement, ValueType};

/// Says what is wrong, and with which instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct IsaError(pub String);

impl Isa {
    /// Whether a literal can give `bits`: a 64-bit operand may have only 32 of its own.
    pub fn is_literal_constant(&self, bits: u64, ty: ValueType) -> bool {
        unimplemented!()
    }

    /// The width that operand `index` must have, given the other operands and the modifiers.
    pub fn operand_dwords(&self, inst: &Inst, index: usize) -> u8 {
        unimplemented!()
    }

    /// Takes the shortest encoding that does the same: e32, sources swapped, `fmac`, `fmaak`, `s_movk`...
    pub fn shorten(&self, inst: &mut Inst) {}

    /// In bytes, with its literal.
    pub fn size(&self, inst: &Inst) -> u32 {
        unimplemented!()
    }

    /// Appends the instruction, or nothing if it is illegal.
    pub fn encode(&self, inst: &Inst, out: &mut Vec<u8>) -> Result<(), IsaError> {
        unimplemented!()
    }

    /// Whether `encode` would take it.
    pub fn is_legal(&self, inst: &Inst) -> bool {
        unimplemented!()
    }

    /// Two shortened, independent instructions as the X and Y of a VOPD pair, in whichever order is legal.
    pub fn pair(&self, first: &Inst, second: &Inst) -> Option<(Inst, Inst)> {
        None
    }

    pub fn size_dual(&self, x: &Inst, y: &Inst) -> u32 {
        unimplemented!()
    }

    pub fn encode_dual(&self, x: &Inst, y: &Inst, out: &mut Vec<u8>) -> Result<(), IsaError> {
        unimplemented!()
    }

    /// The instruction at the start of `bytes`. Literals come back as `Operand::Literal`.
    pub fn decode(&self, bytes: &[u8]) -> Result<Decoded, IsaError> {
        unimplemented!()
    }

    /// Appends LLVM's syntax, with no newline. `symbol` stands for a branch target or an `Operand::Literal`.
    pub fn print(&self, inst: &Inst, symbol: Option<&str>, out: &mut String) {
        unimplemented!()
    }

    pub fn print_dual(&self, x: &Inst, y: &Inst, out: &mut String) {
        unimplemented!()
    }

    /// Parses lines of assembly. Every instruction that comes back is legal.
    pub fn parse(&self, text: &str) -> Result<Vec<Statement>, IsaError> {
        unimplemented!()
    }
}
