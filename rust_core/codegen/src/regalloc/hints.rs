//! Where bundles would like to start.

use amdgpu_isa::Reg;
use cranelift_entity::EntityRef;

use super::Context;
use super::analysis::Analysis;
use crate::liveness::{NONE, Traits};
use crate::mir::{Function, Operand, VReg, read_behind};

/// The VGPRs that an instruction can name by itself.
pub(super) const BANK: u16 = 256;

#[derive(Clone, Copy)]
pub(super) enum Hint {
    At(i32),
    Beside(VReg, i32),
    Vcc,
    /// It has to be in the first bank of VGPRs, so it is assigned before all others.
    FirstBank,
}

pub(super) struct Hints {
    /// For each root, its first link.
    firsts: Vec<u32>,
    links: Vec<(Hint, u32)>,
    demands: Vec<Demands>,
}

/// What a root's hints say of when it is assigned.
#[derive(Clone, Copy, Default)]
pub(super) struct Demands {
    pub has_place: bool,
    pub is_in_first_bank: bool,
}

impl Hints {
    /// Copies that were not coalesced come first, then what only shortens an encoding.
    pub fn new(function: &Function, analysis: &Analysis, context: &Context) -> Hints {
        let count = function.registers.len();
        let mut hints = Hints {
            firsts: vec![NONE; count],
            links: Vec::with_capacity(64),
            demands: vec![Demands::default(); count],
        };
        let has_banks = context.isa.limits.vgprs > BANK;
        let hinting =
            Traits::MAKES_MASK | Traits::ACCUMULATES | if has_banks { Traits::MATRIX } else { Traits::empty() };
        let root_of = |operand: &Operand| operand.part().map(|part| analysis.bundles.root_of(part.reg));
        // Each goes in front of those that were added before it.
        for (index, block) in function.blocks.iter().enumerate().rev() {
            read_behind(&function.blocks, index);
            let pairs = analysis.listing.nodes_of(index).iter().zip(&block.insts);
            for (node, inst) in pairs.rev().filter(|(node, _)| node.has(hinting)) {
                if node.has(Traits::ACCUMULATES) {
                    hints.bring_together(inst.operands[0], inst.operands[3], analysis);
                } else if node.has(Traits::MATRIX) {
                    let scales = inst.uses().iter().skip(3).filter_map(root_of);
                    scales.for_each(|root| hints.add(root, Hint::FirstBank));
                } else if let Some(root) = inst.defs().last().and_then(root_of) {
                    hints.add(root, Hint::Vcc);
                }
            }
        }
        analysis.ranges.moves.iter().rev().for_each(|it| hints.bring_together(it.to, it.from, analysis));
        hints
    }

    #[inline]
    pub fn of(&self, root: VReg) -> impl Iterator<Item = Hint> {
        let mut link = self.firsts[root.index()];
        std::iter::from_fn(move || {
            let hint;
            (hint, link) = *self.links.get(link as usize)?;
            Some(hint)
        })
    }

    #[inline]
    pub fn demands(&self, root: VReg) -> Demands {
        self.demands[root.index()]
    }

    #[inline]
    fn add(&mut self, root: VReg, hint: Hint) {
        let demands = &mut self.demands[root.index()];
        demands.has_place |= matches!(hint, Hint::At(_));
        demands.is_in_first_bank |= matches!(hint, Hint::FirstBank);
        let next = std::mem::replace(&mut self.firsts[root.index()], self.links.len() as u32);
        self.links.push((hint, next));
    }

    #[inline(never)]
    fn bring_together(&mut self, a: Operand, b: Operand, Analysis { bundles, files, .. }: &Analysis) {
        match (a, b) {
            (Operand::Virtual(a), Operand::Virtual(b)) => {
                let (first, second) = (bundles.of(a), bundles.of(b));
                if first.root != second.root && files[a.reg.index()] == files[b.reg.index()] {
                    let distance = i32::from(second.offset) - i32::from(first.offset);
                    self.add(first.root, Hint::Beside(second.root, distance));
                    self.add(second.root, Hint::Beside(first.root, -distance));
                }
            }
            (Operand::Virtual(part), Operand::Physical(reg)) | (Operand::Physical(reg), Operand::Virtual(part)) => {
                let member = bundles.of(part);
                if files[part.reg.index()] == reg.class.into() && (!reg.is_scalar() || reg.index <= Reg::VCC) {
                    self.add(member.root, Hint::At(i32::from(reg.index) - i32::from(member.offset)));
                }
            }
            _ => {}
        }
    }
}
