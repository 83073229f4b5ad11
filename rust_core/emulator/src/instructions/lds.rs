//! DS instructions: LDS accesses, and the permutes that use its crossbar.

use amdgpu_isa::{Reg, Role};

use super::operand::{Resolved, Value};
use super::transfer::{Counted, Tile, Transfer};
use super::{Action, action};
use crate::address_space::Address;
use crate::wave::{MAX_LANES, Row, Wave, lanes_of};

pub fn bind(inst: &Resolved) -> Option<Action> {
    let name = inst.name.strip_prefix("ds_").filter(|_| !inst.mods.gds())?.replace("_rtn", "");
    let run = match name.as_str() {
        "nop" => action(|_, _| Ok(())),
        "permute_b32" | "bpermute_b32" | "bpermute_fi_b32" | "swizzle_b32" => permute(inst, &name),
        "append" | "consume" => append(inst),
        _ => access(inst, &name),
    }?;
    let counted = Counted::new(inst);
    action(move |wave, shared| {
        run(wave, shared)?;
        counted.start(wave, shared);
        Ok(())
    })
}

fn access(inst: &Resolved, name: &str) -> Option<Action> {
    let by_lane = name.contains("addtid");
    let base = if by_lane { Value::OFF } else { inst.source(0) };
    let data = inst.use_with(Role::Data);
    let single = name.replace("_2addr", "").replace("_stride64", "");
    let first = Transfer { other: inst.source(2), ..Transfer::new(inst, &single, data)? };
    let address = move |wave: &Wave, lane: usize, offset: u32| {
        let base = if by_lane { (wave.scalar(Reg::M0) & 0xffff) + 4 * lane as u32 } else { base.dword(wave, 0, lane) };
        Address::lds(base.wrapping_add(offset))
    };
    let offset = inst.mods.offset as u32;
    if name.contains("_tr") {
        let tile = Tile::of(name, inst.isa.limits.wave_size)?;
        return action(move |wave, shared| {
            first.transposed(&|wave, lane| address(wave, lane, offset), tile, wave, shared)
        });
    }
    if !name.contains("_2addr") {
        return action(move |wave, shared| {
            lanes_of(wave.exec()).try_for_each(|lane| first.run(address(wave, lane, offset).into(), lane, wave, shared))
        });
    }
    let second = Transfer { data: first.other, result: first.result.skip(first.bytes as u8 / 4), ..first };
    let unit = first.bytes as u32 * if name.contains("stride64") { 64 } else { 1 };
    let offsets = [offset * unit, u32::from(inst.mods.offset1) * unit];
    action(move |wave, shared| {
        lanes_of(wave.exec()).try_for_each(|lane| {
            let [low, high] = offsets.map(|offset| address(wave, lane, offset).into());
            first.run(low, lane, wave, shared)?;
            second.run(high, lane, wave, shared)
        })
    })
}

fn swizzle_source(pattern: usize, lane: usize) -> usize {
    let (low, mask) = (lane & 31, pattern & 31);
    let within = match pattern {
        0xe000.. => (low.reverse_bits() >> (usize::BITS - 5) >> mask.count_ones()) | low & mask,
        0xc000.. => {
            let amount = pattern >> 5 & 31;
            low & mask | (low + if pattern & 0x400 == 0 { amount } else { 32 - amount }) & !mask
        }
        0x8000.. => low & !3 | pattern >> (2 * (low & 3)) & 3,
        _ => (low & mask | pattern >> 5) ^ pattern >> 10,
    };
    lane & 32 | within & 31
}

fn permute(inst: &Resolved, name: &str) -> Option<Action> {
    let (result, selector, offset) = (inst.def(0).register(), inst.source(0), inst.mods.offset as u32);
    let (swizzles, pushes, fetches_inactive) = (name == "swizzle_b32", name == "permute_b32", name.contains("_fi_"));
    let data = if swizzles { selector } else { inst.source(1) };
    let reach = if inst.traits.whole_wave_permute { usize::from(inst.isa.limits.wave_size) } else { 32 };
    action(move |wave, _| {
        let (exec, mut values): (u64, Row) = (wave.exec(), [0; MAX_LANES]);
        for lane in lanes_of(exec) {
            let other = match swizzles {
                true => swizzle_source(offset as usize, lane),
                false => lane - lane % reach + selector.dword(wave, 0, lane).wrapping_add(offset) as usize / 4 % reach,
            };
            if pushes {
                values[other] = data.dword(wave, 0, lane);
            } else if fetches_inactive || exec >> other & 1 != 0 {
                values[lane] = data.dword(wave, 0, other);
            }
        }
        wave.write_row(result, &values, exec);
        Ok(())
    })
}

/// Moves a counter by the number of active lanes, and gives each its old value.
fn append(inst: &Resolved) -> Option<Action> {
    let (result, offset, sign) =
        (inst.def(0).register(), inst.mods.offset as u32, if inst.name == "ds_append" { 1 } else { -1 });
    action(move |wave, shared| {
        let (exec, mut old) = (wave.exec(), 0);
        Address::lds((wave.scalar(Reg::M0) & 0xffff) + offset).with_bytes((4, true), None, wave, shared, |bytes| {
            old = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
            bytes.copy_from_slice(&old.wrapping_add_signed(sign * exec.count_ones() as i32).to_le_bytes());
        })?;
        wave.write_row(result, &[old; MAX_LANES], exec);
        Ok(())
    })
}
