//! Drops instructions whose results nothing reads. The work is in proportion to what is dead.

use amdgpu_isa::{Flags, Implicit, Isa, Unit};

use super::listing::CellFacts;
use super::{Cells, Listing, Traits};
use crate::finalize::Access;
use crate::mir::{Function, Inst, Kind};

/// A cell with several defs counts as needed.
fn is_unread(facts: &CellFacts) -> bool {
    (facts.reads == 0) & (facts.defs == 1)
}

/// Without `isa`, only copies are dropped.
pub(super) fn remove_dead(listing: &mut Listing, function: &mut Function, isa: Option<&Isa>) {
    let (mut work, mut has_dead) = (Vec::new(), false);
    for cell in 0..listing.facts.len() {
        if is_unread(&listing.facts[cell]) {
            let mut next = Some(cell as u32);
            while let Some(cell) = next {
                has_dead |= drop_def(cell, listing, function, isa, &mut work);
                next = work.pop();
            }
        }
    }
    if has_dead {
        sweep(listing, function);
    }
}

/// Whether the whole instruction that defines an unread cell has died. Adds the cells that are now unread to `work`.
fn drop_def(cell: u32, listing: &mut Listing, function: &Function, isa: Option<&Isa>, work: &mut Vec<u32>) -> bool {
    let CellFacts { def, block, .. } = listing.facts[cell as usize];
    let (node, listed) = (listing.nodes[def as usize], &listing.blocks[block as usize]);
    let inst = &function.blocks[block as usize].insts[def as usize - listed.nodes.start];
    let is_dead = listing.writes(&node).iter().all(|&cell| is_unread(&listing.facts[cell as usize]))
        && !node.has(Traits::WRITES_PHYSICAL | Traits::FEEDS_SCC)
        && is_pure(inst, function, isa);
    let released = if is_dead {
        for index in 0..listing.writes(&node).len() {
            let cell = listing.writes(&node)[index];
            listing.facts[cell as usize].defs = 0;
        }
        listing.nodes[def as usize].profile.traits |= Traits::DEAD;
        listing.blocks[block as usize].traits |= Traits::DEAD;
        node.read_range()
    } else if node.has(Traits::COPY) {
        let read = node.read_range().start + (cell - listing.writes(&node)[0]) as usize;
        read..read + 1
    } else {
        0..0
    };
    for read in &mut listing.mentions[released] {
        let cell = std::mem::replace(read, Cells::NOTHING);
        let facts = &mut listing.facts[cell as usize];
        if (1..u16::MAX).contains(&facts.reads) {
            facts.reads -= 1;
            work.extend(is_unread(facts).then_some(cell));
        }
    }
    is_dead
}

fn sweep(listing: &mut Listing, function: &mut Function) {
    for (listed, block) in listing.blocks.iter_mut().zip(&mut function.blocks) {
        if listed.traits.contains(Traits::DEAD) {
            let (mut next, mut end) = (listed.nodes.start, listed.nodes.start);
            block.insts.retain(|_| {
                let node = listing.nodes[next];
                listing.nodes[end] = node;
                next += 1;
                end += usize::from(!node.has(Traits::DEAD));
                !node.has(Traits::DEAD)
            });
            listed.nodes.end = end;
        }
    }
}

fn is_pure(inst: &Inst, function: &Function, isa: Option<&Isa>) -> bool {
    match (inst.kind, isa) {
        (Kind::Copy | Kind::Concat | Kind::Undef, _) => true,
        (Kind::Address { .. } | Kind::FrameSize, Some(_)) => true,
        (Kind::Real(opcode), Some(isa)) => {
            let info = isa.info(opcode);
            let effects = Flags::STORES | Flags::ATOMIC | Flags::SIDE_EFFECTS | Flags::BRANCH | Flags::LDS_DMA;
            let is_plain = || inst.memory.expand().is_some_and(|id| function.memory[id].access == Access::default());
            (info.writes - Implicit::SCC).is_empty()
                && info.unit != Unit::Control
                && !info.flags.intersects(effects)
                && (!info.flags.contains(Flags::LOADS) || is_plain())
        }
        _ => false,
    }
}
