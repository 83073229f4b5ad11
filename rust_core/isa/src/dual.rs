//! VOPD: two instructions in one encoding.

use crate::description::{DualFormat, Encoding};
use crate::encode::{Packed, ScalarReads};
use crate::layout::Layout;
use crate::{Flags, Inst, Isa, IsaError, Operand};

/// Scalar registers and literals that a pair can read.
const CONSTANT_BUS: u8 = 2;

impl Isa {
    /// Two shortened, independent instructions as the X and Y of a VOPD pair, in whichever order is legal.
    pub fn pair(&self, first: &Inst, second: &Inst) -> Option<(Inst, Inst)> {
        let spellings = |inst: &Inst| [Some(*inst), self.swapped(inst)].into_iter().flatten();
        let has = |inst: &Inst, flag| self.info(inst.opcode).flags.contains(flag);
        self.tables.duals.iter().find_map(|format| {
            let orders = [(first, second), (second, first)].into_iter();
            orders
                .filter(|(x, y)| has(x, Flags::DUAL_X) && has(y, Flags::DUAL_Y))
                .flat_map(|(x, y)| spellings(x).flat_map(move |x| spellings(y).map(move |y| (x, y))))
                .find(|(x, y)| self.pack_dual_as(format, x, y).is_some())
        })
    }

    /// Zero if the pair is illegal.
    pub fn size_dual(&self, x: &Inst, y: &Inst) -> u32 {
        self.pack_dual(x, y).map_or(0, |(packed, _)| packed.size())
    }

    pub fn encode_dual(&self, x: &Inst, y: &Inst, out: &mut Vec<u8>) -> Result<(), IsaError> {
        self.pack_dual(x, y).map(|(packed, _)| packed.append_to(out)).ok_or_else(|| {
            let mut text = String::new();
            self.print_dual(x, y, &mut text);
            IsaError(format!("{} cannot issue '{text}' as a pair", self.processor))
        })
    }

    /// The whole pair with the layout of X, and the layout of Y.
    pub(crate) fn pack_dual(&self, x: &Inst, y: &Inst) -> Option<(Packed<'_>, &Layout)> {
        self.tables.duals.iter().find_map(|format| self.pack_dual_as(format, x, y))
    }

    fn pack_dual_as(&self, format: &DualFormat, x: &Inst, y: &Inst) -> Option<(Packed<'_>, &Layout)> {
        if !self.registers_suit(format, x, y) {
            return None;
        }
        let (mut packed, second) = (self.pack_half(&format.x, x)?, self.pack_half(&format.y, y)?);
        packed.bits |= second.bits;
        if let Some(literal) = second.literal {
            packed.take_literal(literal).ok()?;
        }
        let mut reads = ScalarReads::default();
        reads.add(self, x);
        reads.add(self, y);
        reads.fit(&packed, CONSTANT_BUS).then_some((packed, second.layout))
    }

    fn pack_half(&self, rows: &[(crate::Opcode, Encoding)], inst: &Inst) -> Option<Packed<'_>> {
        let (layout, number) = rows[rows.binary_search_by_key(&inst.opcode, |&(opcode, _)| opcode).ok()?].1;
        self.pack_as(inst, self.layout(layout), number)
            .ok()
            .filter(|_| !inst.form.is_dpp() && inst.form != crate::Form::Sdwa)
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
