//! Recovers the instruction of any node, for what is done too seldom to keep a copy of each.

use amdgpu_isa::{Inst, Isa};

use super::code::{Action, Code, Node, Source};
use super::lower::allocated;
use crate::mir;

pub(super) struct Originals<'a> {
    code: &'a Code,
    isa: &'a Isa,
    selected: Vec<&'a mir::Inst>,
}

impl<'a> Originals<'a> {
    pub fn new(code: &'a Code, isa: &'a Isa) -> Self {
        Self { code, isa, selected: code.blocks.iter().flat_map(|block| &block.insts).collect() }
    }

    /// Of a pair, the first half.
    pub fn inst(&self, node: &Node) -> Inst {
        match node.source {
            Source::Kept | Source::Field => self.code.unselected(node),
            Source::Selected => {
                let (item, mut inst) = (self.selected[node.number as usize], Inst::default());
                item.opcode().and_then(|opcode| allocated(item, opcode, self.isa, &mut inst)).expect("it was laid out");
                self.isa.shorten(&mut inst);
                inst
            }
        }
    }

    /// The second half of a pair.
    pub fn partner(&self, node: &Node) -> Option<Inst> {
        let Action::Dual(partner) = node.action else { return None };
        Some(self.inst(&self.code.nodes[partner as usize]))
    }
}
