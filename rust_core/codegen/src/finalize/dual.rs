//! Pairs nearby independent vector instructions, so that they issue at once.

use amdgpu_isa::{Inst, Words};

use super::banks::BANK_SIZE;
use super::code::{Action, Code, Machine, Node, NodeId};
use super::footprint::{FIRST_VGPR, tag};
use super::opcodes::Concerns;

/// How many instructions a partner may be away.
const WINDOW: usize = 12;
/// Stands in the order for a node that has joined an earlier one.
const ABSORBED: NodeId = NodeId::MAX;

impl Code {
    /// Makes `kept` the pair of `x` and `y`, which are the instructions of the two nodes in some order.
    pub fn fuse(&mut self, kept: NodeId, other: NodeId, x: &Inst, y: &Inst, encoding: Option<Words>) {
        *self.kept_mut(kept) = *x;
        *self.kept_mut(other) = *y;
        let Node { footprint, traits, .. } = self.nodes[other as usize];
        let node = &mut self.nodes[kept as usize];
        node.footprint = self.touches.join(node.footprint, footprint);
        (node.opcode, node.action, node.encoding) = (x.opcode, Action::Dual(other), encoding);
        node.traits |= traits;
        node.concerns.remove(Concerns::PAIRS);
        self.census.traits |= 1 << node.traits;
    }
}

/// Whether vector instructions may move across it, as far as their registers allow.
fn is_passable(node: &Node) -> bool {
    node.has(Concerns::PASSABLE) & !matches!(node.action, Action::Verbatim) & !node.footprint.writes_any(tag::EXEC)
}

struct Partner {
    /// Its place among the later nodes.
    index: usize,
    /// The pair issues in its place, and not in that of the first.
    stays: bool,
    halves: (Inst, Inst, Words),
}

fn find_partner(code: &Code, machine: &Machine, early: &Node, later: &[NodeId]) -> Option<Partner> {
    let follows = |later: &Node, earlier: &Node| code.touches.follows(&later.footprint, &earlier.footprint);
    let parity = |node: &Node| code.touches(node).first().map(|result| result.span.start % 2);
    let barred_parity = parity(early).filter(|_| machine.isa.pairs_only_opposite_results());
    // Both halves of a pair share the selection of VGPR banks, so only the first bank is used.
    let in_first_bank = |node: &Node| code.touches(node).iter().all(|touch| touch.span.end <= FIRST_VGPR + BANK_SIZE);
    let nodes = |end: usize| {
        let ids = later[..end].iter().enumerate().filter(|(_, id)| **id != ABSORBED);
        ids.map(|(index, &id)| (index, &code.nodes[id as usize]))
    };
    for (index, late) in nodes(later.len()).take(WINDOW) {
        if late.has(Concerns::PAIRS) && parity(late) != barred_parity && !follows(late, early) {
            let can_cross = |moved| nodes(index).all(|(_, passed)| !follows(passed, moved) && !follows(moved, passed));
            if let Some(mover) = [late, early].into_iter().position(can_cross)
                && in_first_bank(early)
                && in_first_bank(late)
                && let Some(halves) = machine.isa.pair(code.kept(early), code.kept(late))
            {
                return Some(Partner { index, stays: mover == 1, halves });
            }
        }
        if !is_passable(late) {
            break;
        }
    }
    None
}

pub(super) fn pair(code: &mut Code, machine: &Machine) {
    let (mut start, mut length) = (0, 0);
    for run in 0..code.runs.len() {
        let end = code.runs[run].end as usize;
        for position in start..end {
            let id = code.order[position];
            let Some(node) = code.nodes.get(id as usize) else { continue };
            if node.has(Concerns::PAIRS)
                && let Some(partner) = &find_partner(code, machine, node, &code.order[position + 1..end])
            {
                let (place, (x, y, encoding)) = (position + 1 + partner.index, &partner.halves);
                if partner.stays {
                    code.fuse(code.order[place], id, x, y, Some(*encoding));
                    continue;
                }
                let other = std::mem::replace(&mut code.order[place], ABSORBED);
                code.fuse(id, other, x, y, Some(*encoding));
            }
            code.order[length] = id;
            length += 1;
        }
        (start, code.runs[run].end) = (end, length as u32);
    }
    code.order.truncate(length);
}
