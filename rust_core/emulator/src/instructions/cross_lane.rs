//! Vector instructions that look beyond one lane or one register: DPP, permutes, lane reads and indexed moves.

use amdgpu_isa::{Form, Reg};

use super::operand::{Resolved, Value};
use super::{Action, action, in_registers, scalar, vector};
use crate::arithmetic::format::low_bits;
use crate::wave::{MAX_LANES, Row, Wave, fault};

/// Where each lane takes its first source from.
pub struct Dpp {
    from: [Option<u8>; MAX_LANES],
    /// The lanes that the row and bank masks leave on.
    enabled: u64,
    /// A lane with no source reads zero, where it would otherwise be off.
    reads_zero: bool,
    fetches_inactive: bool,
}

/// The outer `None` is a control that does not exist.
fn dpp16_source(control: usize, lane: usize) -> Option<Option<usize>> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    Some(match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x111..=0x11f => column.checked_sub(amount).map(|column| row | column),
        0x121..=0x12f => Some(row | (column + 16 - amount) & 15),
        0x130 => (lane < 63).then_some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..0x160 => Some(row | amount),
        0x160..0x170 => Some(lane ^ amount),
        _ => return None,
    })
}

impl Dpp {
    pub fn new(inst: &Resolved) -> Option<Self> {
        let (mods, control) = (&inst.mods, inst.mods.dpp_ctrl() as usize);
        let by_eight = matches!(inst.inst.form, Form::Dpp8 | Form::FullDpp8);
        let mut dpp = Self {
            from: [None; MAX_LANES],
            enabled: 0,
            reads_zero: by_eight || mods.bound_ctrl(),
            fetches_inactive: mods.fetch_inactive(),
        };
        let lanes = usize::from(inst.isa.limits.wave_size);
        for lane in 0..lanes {
            let from =
                if by_eight { Some(lane & !7 | control >> (3 * (lane & 7)) & 7) } else { dpp16_source(control, lane)? };
            dpp.from[lane] = from.filter(|&from| from < lanes).map(|from| from as u8);
            dpp.enabled |= u64::from(mods.row_mask() >> (lane / 16) & mods.bank_mask() >> (lane / 4 % 4) & 1) << lane;
        }
        Some(dpp)
    }

    fn source(&self, lane: usize, exec: u64) -> Option<usize> {
        self.from[lane].filter(|from| self.fetches_inactive || exec >> from & 1 != 0).map(usize::from)
    }

    /// The lanes that write a result.
    pub fn active(&self, exec: u64) -> u64 {
        let has_source = |lane: &usize| self.reads_zero || self.source(*lane, exec).is_some();
        exec & self.enabled & (0..MAX_LANES).filter(has_source).fold(0, |mask, lane| mask | 1 << lane)
    }

    pub fn shuffle(&self, column: &mut [u64], exec: u64) {
        let mut old = [0; MAX_LANES];
        old[..column.len()].copy_from_slice(column);
        for (lane, value) in column.iter_mut().enumerate() {
            *value = self.source(lane, exec).map_or(0, |from| old[from]);
        }
    }
}

pub fn bind(inst: &Resolved) -> Option<Action> {
    let (result, [a, b, c]) = (inst.def(0).register(), [0, 1, 2].map(|index| inst.source(index)));
    let lane_of = move |wave: &Wave| b.dword(wave, 0, 0) as usize % wave.lanes;
    let pair_selector = move |wave: &Wave, lane: usize| {
        let selectors = u64::from(b.dword(wave, 0, 0)) | u64::from(c.dword(wave, 0, 0)) << 32;
        (selectors >> (4 * (lane & 15))) as usize & 15
    };
    let own_selector = move |wave: &Wave, lane: usize| b.dword(wave, 0, lane) as usize & 15;
    match inst.name {
        "v_readlane_b32" => in_registers(move |wave| wave.set_scalar(result, a.dword(wave, 0, lane_of(wave)))),
        "v_readfirstlane_b32" => in_registers(move |wave| {
            wave.set_scalar(result, a.dword(wave, 0, wave.exec().trailing_zeros() as usize % MAX_LANES));
        }),
        "v_writelane_b32" => in_registers(move |wave| {
            let (lane, value) = (lane_of(wave), a.dword(wave, 0, 0));
            wave.row_mut(result)[lane] = value;
        }),
        "v_mbcnt_lo_u32_b32" | "v_mbcnt_hi_u32_b32" => {
            let shift = if inst.name.contains("_hi_") { 32 } else { 0 };
            in_registers(move |wave| {
                let below =
                    |lane: usize| (a.dword(wave, 0, lane) & (low_bits(lane as u32) >> shift) as u32).count_ones();
                let counts: Row = std::array::from_fn(|lane| below(lane).wrapping_add(b.dword(wave, 0, lane)));
                wave.write_row(result, &counts, wave.exec());
            })
        }
        "v_permlane16_b32" => permute(inst, Box::new(move |wave, lane| lane & !15 | pair_selector(wave, lane))),
        "v_permlanex16_b32" => permute(inst, Box::new(move |wave, lane| (lane & !15 ^ 16) | pair_selector(wave, lane))),
        "v_permlane16_var_b32" => permute(inst, Box::new(move |wave, lane| lane & !15 | own_selector(wave, lane))),
        "v_permlanex16_var_b32" => {
            permute(inst, Box::new(move |wave, lane| (lane & !15 ^ 16) | own_selector(wave, lane)))
        }
        "v_permlane_bcast_b32" => within_groups(inst, |_, chosen, width| chosen % width),
        "v_permlane_up_b32" => within_groups(inst, |lane, distance, _| lane.wrapping_sub(distance)),
        "v_permlane_down_b32" => within_groups(inst, |lane, distance, _| lane + distance),
        "v_permlane_xor_b32" => within_groups(inst, |lane, mask, _| lane ^ mask),
        "v_permlane_idx_gen_b32" => in_registers(move |wave| {
            let low = b.dword(wave, 0, 0).wrapping_sub(1);
            let addresses: Row = std::array::from_fn(|lane| (lane as u32 & !low | a.dword(wave, 0, lane) & low) << 2);
            wave.write_row(result, &addresses, wave.exec());
        }),
        "v_permlane64_b32" => in_registers(move |wave| {
            let swapped: Row = std::array::from_fn(|lane| a.dword(wave, 0, lane ^ 32));
            wave.write_row(result, &swapped, if wave.lanes == MAX_LANES { wave.exec() } else { 0 });
        }),
        "v_permlane16_swap_b32" => swap_rows(inst, 16),
        "v_permlane32_swap_b32" => swap_rows(inst, 32),
        "v_swap_b32" | "v_swap_b16" => swap(inst),
        name if name.starts_with("v_movrel") || name == "v_swaprel_b32" => relative_move(inst),
        _ => None,
    }
}

type LaneChoice = Box<dyn Fn(&Wave, usize) -> usize>;

fn permute(inst: &Resolved, choose: LaneChoice) -> Option<Action> {
    let (result, source) = (inst.def(0).register(), inst.source(0));
    let (fetches_inactive, reads_zero) = (inst.mods.op_sel & 1 != 0, inst.mods.op_sel & 2 != 0);
    in_registers(move |wave| {
        let exec = wave.exec();
        let values: Row = std::array::from_fn(|lane| match choose(wave, lane) {
            from if fetches_inactive || exec >> from & 1 != 0 => source.dword(wave, 0, from),
            _ if reads_zero => 0,
            _ => wave.row(result)[lane],
        });
        wave.write_row(result, &values, exec);
    })
}

/// `choose` takes a lane's place in its group, the second source and the group's width. Outside, a lane keeps its own.
fn within_groups(inst: &Resolved, choose: fn(usize, usize, usize) -> usize) -> Option<Action> {
    let (result, [data, amount, width]) = (inst.def(0).register(), [0, 1, 2].map(|index| inst.source(index)));
    in_registers(move |wave| {
        let (amount, width) =
            (amount.dword(wave, 0, 0) as usize, (width.dword(wave, 0, 0) as usize).clamp(1, wave.lanes));
        let values: Row = std::array::from_fn(|lane| match choose(lane % width, amount, width) {
            place if place < width => data.dword(wave, 0, (lane - lane % width + place) % MAX_LANES),
            _ => data.dword(wave, 0, lane),
        });
        wave.write_row(result, &values, wave.exec());
    })
}

/// The two registers that a swap both reads and writes.
fn swapped_registers(inst: &Resolved) -> (u16, u16) {
    let second = if inst.defs().len() > 1 { inst.def(1) } else { inst.source(0) };
    (inst.def(0).register(), second.register())
}

/// Exchanges the odd groups of `width` lanes in the first register with the even groups in the second.
fn swap_rows(inst: &Resolved, width: usize) -> Option<Action> {
    let (first, second) = swapped_registers(inst);
    in_registers(move |wave| {
        let (a, b, exec) = (*wave.row(first), *wave.row(second), wave.exec());
        let odd = (0..MAX_LANES).filter(|lane| lane & width != 0).fold(0, |mask, lane| mask | 1 << lane);
        wave.write_row(first, &std::array::from_fn(|lane| b[lane ^ width]), exec & odd);
        wave.write_row(second, &std::array::from_fn(|lane| a[lane ^ width]), exec & !odd);
    })
}

fn swap(inst: &Resolved) -> Option<Action> {
    let bits = if inst.name.ends_with("16") { 16 } else { 32 };
    let first = vector::destination(inst, bits);
    let shift = if bits == 16 { 16 * u32::from(inst.mods.op_sel & 1) } else { 0 };
    let second = super::operand::Destination { register: swapped_registers(inst).1, shift, ..first };
    in_registers(move |wave| {
        let [a, b] = [first, second].map(|half| wave.row(half.register).map(|dword| u64::from(dword >> half.shift)));
        first.write(wave, &b, wave.exec());
        second.write(wave, &a, wave.exec());
    })
}

fn relative_move(inst: &Resolved) -> Option<Action> {
    let (result, source, offsets) = (inst.def(0), inst.source(0), scalar::relative_offsets(inst.name));
    let swaps = inst.name == "v_swaprel_b32";
    action(move |wave, _| {
        let ([from, to], count, exec) = (offsets(wave.scalar(Reg::M0)), wave.vectors.len(), wave.exec());
        if exec == 0 {
            return Ok(());
        }
        let moved = |value: Value, by| {
            value
                .moved(by, count)
                .ok_or_else(|| fault(None, format!("M0 indexes past the {count} VGPRs that are declared")))
        };
        let (source, result) = (moved(source, from)?, moved(result, to)?);
        let (new, old) = (source.row(wave, 0), result.row(wave, 0));
        wave.write_row(result.register(), &new, exec);
        if swaps {
            wave.write_row(source.register(), &old, exec);
        }
        Ok(())
    })
}
