//! Integer vector instructions whose results can have more than 64 bits.

use super::operand::{Resolved, Value};
use super::{Action, in_registers};
use crate::arithmetic::differences;
use crate::arithmetic::format::low_bits;
use crate::wave::lanes_of;

/// From the sources, and the width of the second in bits.
type Function = fn([u128; 3], u32) -> u128;

fn look_up<const BITS: u32>([high, low, indexes]: [u128; 3], low_width: u32) -> u128 {
    let entry = |index: u32| (high << low_width | low) >> (BITS * index) & u128::from(low_bits(BITS));
    (0..16).map(|at| entry((indexes >> (4 * at)) as u32 & 15) << (BITS * at)).sum()
}

fn sliding_differences([bytes, reference, sums]: [u128; 3], _: u32) -> u128 {
    let sum = |at: u32| differences((bytes >> (8 * at)) as i128, reference as i128, 8, true) as u32;
    (0..4).map(|at| u128::from(sum(at).wrapping_add((sums >> (32 * at)) as u32)) << (32 * at)).sum()
}

pub fn bind(inst: &Resolved) -> Option<Action> {
    let function: Function = match inst.name {
        "v_perm_pk16_b4_u4" => look_up::<4>,
        "v_perm_pk16_b6_u4" => look_up::<6>,
        "v_perm_pk16_b8_u4" => look_up::<8>,
        "v_mqsad_u32_u8" if !inst.mods.clamp() => sliding_differences,
        _ => return None,
    };
    let (result, sources) = (inst.def(0), [0, 1, 2].map(|index| inst.source(index)));
    let second_width = 32 * u32::from(inst.info.use_operands()[1].dwords);
    in_registers(move |wave| {
        for lane in lanes_of(wave.exec()) {
            let whole = |value: Value| (0..4).map(|at| u128::from(value.dword(wave, at, lane)) << (32 * at)).sum();
            let value = function(sources.map(whole), second_width);
            for at in 0..u16::from(result.dwords) {
                wave.row_mut(result.register() + at)[lane] = (value >> (32 * at)) as u32;
            }
        }
    })
}
