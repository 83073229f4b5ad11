//! Drops instructions whose results nothing reads.

use amdgpu_isa::{Flags, Implicit, Isa, Reg, Unit};

use super::{Cells, copied_pieces, is_copy};
use crate::finalize::{Access, Condition, Exit};
use crate::mir::{Function, Inst, Kind, Operand};

pub fn remove_dead_code(function: &mut Function, isa: &Isa) {
    remove(function, Some(isa));
}

pub fn remove_dead_copies(function: &mut Function) {
    remove(function, None);
}

/// One walk from the end is enough: a cell with one def has all its uses after it, and other cells count as needed.
fn remove(function: &mut Function, isa: Option<&Isa>) {
    let cells = Cells::new(function);
    let (mut is_defined, mut is_needed) = (vec![false; cells.count()], vec![false; cells.count()]);
    for &def in function.blocks.iter().flat_map(|block| &block.insts).flat_map(Inst::defs) {
        for cell in cells.of(def) {
            is_needed[cell] = std::mem::replace(&mut is_defined[cell], true);
        }
    }
    let mut dead = Vec::new();
    for index in (0..function.blocks.len()).rev() {
        let block = &function.blocks[index];
        let mut needs_scc = matches!(block.exit, Exit::Branch { condition: Condition::Scc0 | Condition::Scc1, .. });
        for (position, inst) in block.insts.iter().enumerate().rev() {
            let is_unread = |&def: &Operand| match def {
                Operand::Virtual(part) => !is_needed[cells.of_part(part)].contains(&true),
                other => other == Operand::Off,
            };
            if inst.defs().iter().all(is_unread) && is_pure(inst, function, isa, needs_scc) {
                dead.push(position);
                continue;
            }
            if let (Some(isa), Kind::Real(opcode)) = (isa, inst.kind) {
                let info = isa.info(opcode);
                needs_scc = info.reads.contains(Implicit::SCC) || needs_scc && !info.writes.contains(Implicit::SCC);
            }
            needs_scc |= inst.uses().contains(&Operand::Physical(Reg::sgpr(Reg::SCC, 1)));
            if is_copy(inst) && inst.operands[0].part().is_some() {
                for (to, from) in copied_pieces(inst) {
                    cells.of(to).zip(cells.of(from)).for_each(|(to, from)| is_needed[from] |= is_needed[to]);
                }
            } else {
                inst.uses().iter().for_each(|&operand| is_needed[cells.of(operand)].fill(true));
            }
        }
        if !dead.is_empty() {
            let mut position = 0..;
            function.blocks[index].insts.retain(|_| {
                let here = position.next();
                dead.pop_if(|&mut next| Some(next) == here).is_none()
            });
        }
    }
}

fn is_pure(inst: &Inst, function: &Function, isa: Option<&Isa>, needs_scc: bool) -> bool {
    match (inst.kind, isa) {
        (Kind::Copy | Kind::Concat | Kind::Undef, _) => true,
        (Kind::Address { .. } | Kind::FrameSize, Some(_)) => true,
        (Kind::Real(opcode), Some(isa)) => {
            let info = isa.info(opcode);
            let effects = Flags::STORES | Flags::ATOMIC | Flags::SIDE_EFFECTS | Flags::BRANCH | Flags::LDS_DMA;
            let is_plain = || inst.memory.expand().is_some_and(|id| function.memory[id].access == Access::default());
            let only_defines =
                if info.writes == Implicit::SCC { !needs_scc } else { info.writes.is_empty() && info.defs > 0 };
            only_defines
                && info.unit != Unit::Control
                && !info.flags.intersects(effects)
                && (!info.flags.contains(Flags::LOADS) || is_plain())
        }
        _ => false,
    }
}
