//! VOPD: two instructions in one encoding.

use crate::description::{DualFormat, Encoding};
use crate::encode::{Packed, ScalarReads};
use crate::layout::Layout;
use crate::{Flags, Inst, Isa, IsaError, Operand, Words};

/// Scalar registers and literals that a pair can read.
const CONSTANT_BUS: u8 = 2;

impl Isa {
    /// Two shortened, independent instructions as the X and Y of a VOPD pair, in whichever order is legal.
    pub fn pair(&self, first: &Inst, second: &Inst) -> Option<(Inst, Inst, Words)> {
        let swapped = (self.swapped(first), self.swapped(second));
        let (first, second) = ([Some(first), swapped.0.as_ref()], [Some(second), swapped.1.as_ref()]);
        let has = |inst: Option<&Inst>, flag| inst.is_some_and(|inst| self.info(inst.opcode).flags.contains(flag));
        for format in &self.tables.duals {
            for (xs, ys) in [(first, second), (second, first)] {
                if !has(xs[0], Flags::DUAL_X) || !has(ys[0], Flags::DUAL_Y) {
                    continue;
                }
                for choice in 0..4 {
                    if let (Some(x), Some(y)) = (xs[choice / 2], ys[choice % 2])
                        && let Some((packed, _)) = self.pack_dual_as(format, x, y)
                    {
                        return Some((*x, *y, packed.words()));
                    }
                }
            }
        }
        None
    }

    /// A quick test that rules out many of the pairs that [`Isa::pair`] would.
    #[inline]
    pub fn may_pair(&self, first: &Inst, second: &Inst) -> bool {
        let parity = |inst: &Inst| inst.operands().first().and_then(|result| result.reg()).map(|reg| reg.index % 2);
        parity(first) != parity(second) || self.tables.duals.iter().any(|format| !format.opposite_results)
    }

    /// Absent if the pair is illegal.
    pub fn dual_encoding(&self, x: &Inst, y: &Inst) -> Option<Words> {
        self.pack_dual(x, y).map(|(packed, _)| packed.words())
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
