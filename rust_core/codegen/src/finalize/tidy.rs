//! Takes out the blocks, jumps and last instructions that do nothing.

use amdgpu_isa::{Flags, Isa, Unit};

use super::{BlockIndex, Exit};
use crate::mir::{Block, Inst, Kind};

fn emits_nothing(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Inputs | Kind::Results | Kind::ScheduleBarrier(_))
}

/// Whether it only changes registers, which is pointless just before the wave ends.
fn is_pure(inst: &Inst, isa: &Isa) -> bool {
    let Some(opcode) = inst.opcode() else { return emits_nothing(inst) };
    let info = isa.info(opcode);
    (info.unit == Unit::Salu || info.unit.is_valu()) && !info.flags.intersects(Flags::SIDE_EFFECTS | Flags::BRANCH)
}

/// What layout needs of a block, close together.
#[derive(Clone, Copy, Default)]
pub(super) struct Outline {
    pub exit: Exit,
    /// How many instructions it has.
    pub length: u32,
    /// The first block that does something from here on. A cycle of empty blocks keeps one of them.
    destination: BlockIndex,
    is_empty: bool,
    pub only_ends: bool,
    pub is_reached: bool,
}

const UNKNOWN: BlockIndex = BlockIndex::MAX;

impl Outline {
    fn new(block: &Block, exit: Exit) -> Self {
        let (length, is_empty) = (block.insts.len() as u32, block.insts.iter().all(emits_nothing));
        let only_ends = is_empty && matches!(exit, Exit::EndProgram | Exit::Unreachable);
        Self { exit, length, destination: UNKNOWN, is_empty, only_ends, is_reached: false }
    }

    fn passes_to(&self) -> Option<usize> {
        if let (true, Exit::Jump(next)) = (self.is_empty, self.exit) { Some(next as usize) } else { None }
    }
}

fn find_destination(outlines: &mut [Outline], start: usize) {
    let (mut at, mut passed) = (start, 0);
    while outlines[at].destination == UNKNOWN {
        outlines[at].destination = at as BlockIndex;
        let Some(next) = outlines[at].passes_to() else { break };
        (at, passed) = (next, passed + 1);
    }
    let destination = outlines[at].destination;
    at = start;
    for _ in 0..passed {
        outlines[at].destination = destination;
        at = outlines[at].passes_to().unwrap_or(at);
    }
}

pub(super) fn tidy(blocks: &mut [Block], isa: &Isa) -> Vec<Outline> {
    let mut outlines: Vec<Outline> = blocks.iter().map(|block| Outline::new(block, block.exit)).collect();
    // Jumps to a block that only ends the program all share the last such block.
    let mut last_end = UNKNOWN;
    for (index, block) in blocks.iter_mut().enumerate().rev() {
        let ends = |next: BlockIndex| outlines[next as usize].only_ends;
        let is_last = match outlines[index].exit {
            Exit::Jump(next) => ends(next),
            Exit::Branch { taken, otherwise, .. } => ends(taken) && ends(otherwise),
            Exit::Return(_) => false,
            Exit::EndProgram | Exit::Unreachable => true,
        };
        if is_last {
            while block.insts.pop_if(|inst| is_pure(inst, isa)).is_some() {}
            outlines[index] = Outline::new(block, Exit::EndProgram);
            if outlines[index].only_ends && last_end == UNKNOWN {
                last_end = index as BlockIndex;
            }
        }
    }
    for index in 0..outlines.len() {
        find_destination(&mut outlines, index);
    }
    let mut stack = Vec::with_capacity(8);
    stack.push(0);
    while let Some(block) = stack.pop() {
        let block = block as usize;
        if std::mem::replace(&mut outlines[block].is_reached, true) {
            continue;
        }
        let mut reach = |next: BlockIndex| {
            let destination = outlines[next as usize].destination;
            let next = if outlines[destination as usize].only_ends { last_end } else { destination };
            stack.push(next);
            next
        };
        outlines[block].exit = match outlines[block].exit {
            Exit::Jump(target) => Exit::Jump(reach(target)),
            Exit::Branch { condition, taken, otherwise } => match (reach(taken), reach(otherwise)) {
                (taken, otherwise) if taken == otherwise => Exit::Jump(taken),
                (taken, otherwise) => Exit::Branch { condition, taken, otherwise },
            },
            exit => exit,
        };
    }
    outlines
}
