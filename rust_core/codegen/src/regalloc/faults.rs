//! Damages allocated code on purpose, to show that the checker notices. It runs only together with the checker.

use crate::mir::{Function, Operand};

/// Makes one fault, which `seed` picks: a move is lost, a move comes too late, or an operand is off by a tuple.
pub(super) fn seed(function: &mut Function, is_new: &mut [Vec<bool>], seed: u64) {
    let random = (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) as usize;
    let damages_move = !seed.is_multiple_of(3);
    let places = is_new.iter().enumerate().flat_map(|(block, flags)| (0..flags.len()).map(move |inst| (block, inst)));
    let places: Vec<_> = places.filter(|&(block, inst)| is_new[block][inst] || !damages_move).collect();
    let Some(&(block, inst)) = places.get(random % places.len().max(1)) else { return };
    let (insts, is_new) = (&mut function.blocks[block].insts, &mut is_new[block]);
    match seed % 3 {
        0 => {
            let numbered = insts[inst].operands.iter_mut().filter_map(|operand| match operand {
                Operand::Physical(reg) if !reg.is_scalar() || reg.end() < 96 => Some(reg),
                _ => None,
            });
            if let Some(reg) = numbered.take(1 + (random >> 20) % 3).last() {
                reg.index ^= u16::from(reg.dwords).next_power_of_two();
            }
        }
        1 => {
            insts.remove(inst);
            is_new.remove(inst);
        }
        _ => {
            let next = (inst + 1).min(insts.len() - 1);
            insts.swap(inst, next);
            is_new.swap(inst, next);
        }
    }
}
