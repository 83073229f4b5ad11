//! VOPD: two instructions in one encoding.

use std::cell::LazyCell;

use crate::description::{DualFormat, Encoding};
use crate::encode::{Packed, ScalarReads};
use crate::{Flags, Inst, Isa, IsaError, Operand, Words};

/// Scalar registers and literals that a pair can read.
const CONSTANT_BUS: u8 = 2;

impl Isa {
    /// Two shortened, independent instructions as the X and Y of a VOPD pair, in whichever order is legal.
    pub fn pair(&self, first: &Inst, second: &Inst) -> Option<(Inst, Inst, Words)> {
        let swapped = [first, second].map(|inst| LazyCell::new(move || self.swapped(inst)));
        let version = |which: usize, is_swapped| match is_swapped {
            false => Some([first, second][which]),
            true => swapped[which].as_ref(),
        };
        let has = |which: usize, flag| self.info([first, second][which].opcode).flags.contains(flag);
        for format in 0..self.tables.duals.len() {
            for x_is in (0..2).filter(|&x_is| has(x_is, Flags::DUAL_X) && has(1 - x_is, Flags::DUAL_Y)) {
                for choice in 0..4 {
                    if let Some(x) = version(x_is, choice & 2 != 0)
                        && let Some(y) = version(1 - x_is, choice & 1 != 0)
                        && let Some((packed, _)) = self.pack_dual_as(format, x, y)
                    {
                        return Some((*x, *y, packed.words()?));
                    }
                }
            }
        }
        None
    }

    /// Whether [`Isa::pair`] refuses two results that are both even or both odd.
    pub fn pairs_only_opposite_results(&self) -> bool {
        self.tables.duals.iter().all(|format| format.opposite_results)
    }

    /// Absent if the pair is illegal.
    pub fn dual_encoding(&self, x: &Inst, y: &Inst) -> Option<Words> {
        self.pack_dual(x, y)?.0.words()
    }

    pub fn encode_dual(&self, x: &Inst, y: &Inst, out: &mut Vec<u8>) -> Result<(), IsaError> {
        self.dual_encoding(x, y).map(|words| words.append_to(out)).ok_or_else(|| self.dual_refusal(x, y))
    }

    #[cold]
    pub fn dual_refusal(&self, x: &Inst, y: &Inst) -> IsaError {
        let mut text = String::new();
        self.print_dual(x, y, &mut text);
        IsaError(format!("{} cannot issue '{text}' as a pair", self.processor))
    }

    /// The whole pair with the layout of X, and the layout of Y.
    pub(crate) fn pack_dual(&self, x: &Inst, y: &Inst) -> Option<(Packed, u16)> {
        (0..self.tables.duals.len()).find_map(|format| self.pack_dual_as(format, x, y))
    }

    fn pack_dual_as(&self, format: usize, x: &Inst, y: &Inst) -> Option<(Packed, u16)> {
        if !self.registers_suit(&self.tables.duals[format], x, y) {
            return None;
        }
        let [xs, ys] = &self.planned.halves[format];
        let (mut packed, second) = (self.pack_half(xs, x)?, self.pack_half(ys, y)?);
        packed.bits |= second.bits;
        if second.has_literal() {
            packed.take_literal(second.literal).ok()?;
        }
        let mut reads = ScalarReads::default();
        reads.add(self, x);
        reads.add(self, y);
        reads.fit(&packed, CONSTANT_BUS).then_some((packed, second.layout))
    }

    #[inline(never)]
    fn pack_half(&self, rows: &[(crate::Opcode, Encoding)], inst: &Inst) -> Option<Packed> {
        let encoding = rows[rows.binary_search_by_key(&inst.opcode, |&(opcode, _)| opcode).ok()?].1;
        let mut packed = Packed::default();
        self.pack_as(inst, encoding, &mut packed).ok()?;
        Some(packed).filter(|_| !inst.form.is_dpp() && inst.form != crate::Form::Sdwa)
    }

    fn registers_suit(&self, format: &DualFormat, x: &Inst, y: &Inst) -> bool {
        let ([Operand::Reg(x_result), x_sources @ ..], [Operand::Reg(y_result), y_sources @ ..]) =
            (x.operands(), y.operands())
        else {
            return false;
        };
        if x_result.overlaps(*y_result) || format.opposite_results && x_result.index % 2 == y_result.index % 2 {
            return false;
        }
        // A 64-bit X takes several cycles, and may write before Y has read.
        if x_result.dwords > 1 && y_sources.iter().filter_map(|source| source.reg()).any(|reg| reg.overlaps(*x_result))
        {
            return false;
        }
        let conflicts = x_sources.iter().zip(y_sources).zip(format.bank_masks).any(|(sources, mask)| match sources {
            (Operand::Reg(a), Operand::Reg(b)) if !a.is_scalar() && !b.is_scalar() => {
                let shares_bank = (a.index..a.end()).any(|index| (index ^ b.index) & mask == 0);
                shares_bank && !(format.shares_sources && a == b)
            }
            _ => false,
        });
        !conflicts || x.opcode == y.opcode && format.conflict_free == Some(x.opcode)
    }
}
