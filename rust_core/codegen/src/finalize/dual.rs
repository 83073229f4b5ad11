//! Pairs nearby independent vector instructions, so that they issue at once.

use amdgpu_isa::{Flags, Inst, Unit, Words};
use smallvec::SmallVec;

use super::banks::BANK_SIZE;
use super::code::{Action, Code, Machine, Node, NodeId};
use super::footprint::{FIRST_VGPR, tag};

/// How many instructions a partner may be away.
const WINDOW: usize = 12;

impl Code {
    /// Makes `kept` the pair of `x` and `y`, which are the instructions of the two nodes in some order.
    pub fn fuse(&mut self, kept: NodeId, other: NodeId, x: &Inst, y: &Inst, encoding: Option<Words>) {
        let partner = &mut self.nodes[other as usize];
        partner.inst = *y;
        let (footprint, traits) = (partner.footprint, partner.traits);
        let node = &mut self.nodes[kept as usize];
        footprint.touches().iter().for_each(|&touch| node.footprint.push(touch));
        (node.inst, node.action, node.encoding) = (*x, Action::Dual(other), encoding);
        node.traits |= traits;
    }
}

fn can_pair(node: &Node) -> bool {
    // Both halves of a pair share the selection of VGPR banks, so only the first bank is used.
    let in_first_bank = || node.footprint.touches().iter().all(|touch| touch.span.end <= FIRST_VGPR + BANK_SIZE);
    node.action == Action::Plain && node.flags.intersects(Flags::DUAL_X | Flags::DUAL_Y) && in_first_bank()
}

/// Whether vector instructions may move across it, as far as their registers allow.
fn is_passable(node: &Node) -> bool {
    (node.unit.is_valu() || node.unit == Unit::Salu)
        && node.unit != Unit::Matrix
        && node.action != Action::Verbatim
        && node.footprint.written & tag::EXEC == 0
        && !node.flags.intersects(Flags::SIDE_EFFECTS | Flags::BRANCH)
}

fn commute(one: &Node, other: &Node) -> bool {
    !one.footprint.follows(&other.footprint) && !other.footprint.follows(&one.footprint)
}

/// The position where a pair with `first` in it would issue, the position that it leaves empty, and its halves.
fn find_partner(
    code: &Code,
    machine: Machine,
    first: u32,
    later: impl Iterator<Item = u32>,
) -> Option<(u32, u32, (Inst, Inst, Words))> {
    let early = code.at(first);
    let mut between: SmallVec<[&Node; WINDOW]> = SmallVec::new();
    for second in later.take(WINDOW) {
        let late = code.at(second);
        if can_pair(late)
            && machine.isa.may_pair(&early.inst, &late.inst)
            && !late.footprint.follows(&early.footprint)
            && let Some(halves) = machine.isa.pair(&early.inst, &late.inst)
        {
            if between.iter().all(|passed| commute(passed, late)) {
                return Some((first, second, halves));
            }
            if between.iter().all(|passed| commute(passed, early)) {
                return Some((second, first, halves));
            }
        }
        if !is_passable(late) {
            break;
        }
        between.push(late);
    }
    None
}

pub(super) fn pair(code: &mut Code, machine: Machine) {
    let mut absorbed = vec![false; code.order.len()];
    for run in 0..code.runs.len() {
        let positions = code.positions(run);
        for first in positions.clone() {
            if absorbed[first as usize] || !can_pair(code.at(first)) {
                continue;
            }
            let later = (first + 1..positions.end).filter(|&position| !absorbed[position as usize]);
            if let Some((kept, other, (x, y, encoding))) = find_partner(code, machine, first, later) {
                absorbed[other as usize] = true;
                code.fuse(code.order[kept as usize], code.order[other as usize], &x, &y, Some(encoding));
            }
        }
    }
    code.retain(|position, _| !absorbed[position as usize]);
}
