//! Takes out the blocks, jumps and last instructions that do nothing.

use amdgpu_isa::{Flags, Isa, Unit};

use super::{BlockIndex, Exit};
use crate::mir::{Block, Inst, Kind};

fn emits_nothing(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Inputs | Kind::Results | Kind::ScheduleBarrier(_))
}

fn is_empty(block: &Block) -> bool {
    block.insts.iter().all(emits_nothing)
}

/// Whether it only changes registers, which is pointless just before the wave ends.
fn is_pure(inst: &Inst, isa: &Isa) -> bool {
    let Some(opcode) = inst.opcode() else { return emits_nothing(inst) };
    let info = isa.info(opcode);
    (info.unit == Unit::Salu || info.unit.is_valu()) && !info.flags.intersects(Flags::SIDE_EFFECTS | Flags::BRANCH)
}

fn successors(exit: Exit) -> impl Iterator<Item = BlockIndex> {
    match exit {
        Exit::Jump(target) => [Some(target), None],
        Exit::Branch { taken, otherwise, .. } => [Some(taken), Some(otherwise)],
        _ => [None, None],
    }
    .into_iter()
    .flatten()
}

pub(super) fn only_ends(block: &Block) -> bool {
    matches!(block.exit, Exit::EndProgram | Exit::Unreachable) && is_empty(block)
}

/// For each block, the first that does something from there on. A cycle of empty blocks keeps one of them.
fn destinations(blocks: &[Block]) -> Vec<BlockIndex> {
    const UNKNOWN: BlockIndex = BlockIndex::MAX;
    let mut destinations = vec![UNKNOWN; blocks.len()];
    let mut path = Vec::new();
    for mut at in 0..blocks.len() {
        while destinations[at] == UNKNOWN {
            destinations[at] = at as BlockIndex;
            let (true, Exit::Jump(next)) = (is_empty(&blocks[at]), blocks[at].exit) else { break };
            path.push(at);
            at = next as usize;
        }
        let destination = destinations[at];
        path.drain(..).for_each(|passed| destinations[passed] = destination);
    }
    destinations
}

/// Returns the blocks that are still reached, in layout order.
pub(super) fn tidy(blocks: &mut [Block], isa: &Isa) -> Vec<BlockIndex> {
    for index in (0..blocks.len()).rev() {
        let exit = blocks[index].exit;
        if matches!(exit, Exit::Return(_)) || !successors(exit).all(|next| only_ends(&blocks[next as usize])) {
            continue;
        }
        let block = &mut blocks[index];
        while block.insts.pop_if(|inst| is_pure(inst, isa)).is_some() {}
        block.exit = Exit::EndProgram;
    }
    let destinations = destinations(blocks);
    // Jumps to a block that only ends the program all share the last such block.
    let last_end = blocks.iter().rposition(only_ends).map(|index| index as BlockIndex);
    for index in 0..blocks.len() {
        let resolve = |block: BlockIndex| {
            let destination = destinations[block as usize];
            last_end.filter(|_| only_ends(&blocks[destination as usize])).unwrap_or(destination)
        };
        blocks[index].exit = match blocks[index].exit {
            Exit::Jump(target) => Exit::Jump(resolve(target)),
            Exit::Branch { taken, otherwise, .. } if resolve(taken) == resolve(otherwise) => Exit::Jump(resolve(taken)),
            Exit::Branch { condition, taken, otherwise } => {
                Exit::Branch { condition, taken: resolve(taken), otherwise: resolve(otherwise) }
            }
            exit => exit,
        };
    }
    let mut reached = vec![false; blocks.len()];
    let mut stack = vec![0];
    while let Some(block) = stack.pop() {
        if !std::mem::replace(&mut reached[block as usize], true) {
            stack.extend(successors(blocks[block as usize].exit));
        }
    }
    (0..blocks.len() as BlockIndex).filter(|&block| reached[block as usize]).collect()
}
