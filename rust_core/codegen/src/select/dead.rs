//! Removes the instructions whose work a larger pattern took over.

use amdgpu_ir::EntityRef;
use amdgpu_isa::{Flags, Implicit, Isa};

use super::foresight::Opcodes;
use crate::control_flow::{Body, Test};
use crate::finalize::Ordering;
use crate::mir::{Condition, Function, Inst, Kind, Operand, read_behind};

/// `variables` are the registers with several defs, which are kept. Any other is defined before its uses.
/// Returns the opcodes that are left.
pub(super) fn remove_dead(bodies: &mut [Body], function: &Function, isa: &Isa, variables: &[Operand]) -> Opcodes {
    let mut is_used = vec![false; function.registers.len()];
    let mark = |is_used: &mut [bool], operands: &[Operand]| {
        operands.iter().filter_map(|operand| operand.part()).for_each(|part| is_used[part.reg.index()] = true);
    };
    mark(&mut is_used, variables);
    let (mut is_kept, mut opcodes) = (Vec::new(), Opcodes::default());
    for index in (0..bodies.len()).rev() {
        read_behind(bodies, index);
        let body = &mut bodies[index];
        if let Test::Lanes { mask, .. } = body.test {
            mark(&mut is_used, &[mask]);
        }
        let mut needs_scc = matches!(body.test, Test::Wave(Condition::Scc0 | Condition::Scc1));
        is_kept.clear();
        for inst in body.insts.iter().rev() {
            let info = inst.opcode().map(|opcode| isa.info(opcode));
            let writes_scc = info.is_some_and(|info| info.writes.contains(Implicit::SCC));
            let is_wanted = |def: &Operand| def.part().map_or(def.is_register(), |part| is_used[part.reg.index()]);
            let keep = inst.defs().iter().any(is_wanted) || writes_scc && needs_scc || has_effects(inst, function, isa);
            if keep {
                opcodes.add(inst.opcode().unwrap_or_default());
                mark(&mut is_used, inst.uses());
                needs_scc = needs_scc && !writes_scc || info.is_some_and(|info| info.reads.contains(Implicit::SCC));
            }
            is_kept.push(keep);
        }
        if is_kept.contains(&false) {
            body.insts.retain(|_| is_kept.pop() == Some(true));
        }
    }
    opcodes
}

fn has_effects(inst: &Inst, function: &Function, isa: &Isa) -> bool {
    match inst.kind {
        Kind::Copy | Kind::Concat | Kind::Undef | Kind::Address { .. } | Kind::FrameSize => false,
        Kind::Real(opcode) => {
            let (info, access) = (isa.info(opcode), inst.memory.expand().map(|id| function.memory[id].access));
            info.flags.intersects(Flags::STORES | Flags::SIDE_EFFECTS | Flags::HINT | Flags::BRANCH | Flags::LDS_DMA)
                || !(info.writes - Implicit::SCC).is_empty()
                || info.defs == 0 && info.writes.is_empty()
                || access.is_some_and(|access| access.volatile || access.ordering != Ordering::None)
        }
        _ => true,
    }
}
