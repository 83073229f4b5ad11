//! Scalar, flat, global, scratch and buffer memory instructions.

use amdgpu_isa::{Flags, Reg, Role, Unit};

use super::buffer::Buffer;
use super::operand::Resolved;
use super::transfer::{self, Counted, Target, Tile, Transfer, send_to_lds};
use super::{Action, action, in_registers};
use crate::address_space::Address;
use crate::arithmetic::format::sign_extend;
use crate::memory::POISON;
use crate::wave::{MAX_LANES, Outcome, Wave, fault, lanes_of};

type Targets = [Target; MAX_LANES];
/// Finds the targets of the active lanes.
type Addressing = Box<dyn Fn(&Wave, &mut Targets) -> Outcome>;

fn no_targets() -> Targets {
    [Address::Nowhere.into(); MAX_LANES]
}

pub fn bind(inst: &Resolved) -> Option<Action> {
    let counted = Counted::new(inst);
    if ["global_inv", "global_wb", "global_wbinv", "buffer_wbl2"].contains(&inst.name) {
        return action(move |wave, shared| {
            counted.start(wave, shared);
            Ok(())
        });
    }
    // There are no caches to write back or invalidate.
    if ["inv", "s_dcache", "s_atc_probe"].iter().any(|part| inst.name.contains(part)) {
        return in_registers(|_| {});
    }
    if inst.info.unit == Unit::Smem {
        return scalar_load(inst, counted);
    }
    let name = inst.name.split_once('_')?.1.replace("_rtn", "");
    if name.contains("format") || name.contains("block") {
        return None;
    }
    let transfer = Transfer::new(inst, name.strip_prefix("atomic_").unwrap_or(&name), inst.use_with(Role::Data))?;
    let addressing = match inst.info.unit {
        Unit::Buffer => buffer_addressing(inst, transfer.bytes),
        _ => flat_addressing(inst, transfer.bytes),
    };
    if inst.info.flags.contains(Flags::LDS_DMA) {
        return lds_copy(inst, transfer, addressing, counted);
    }
    let tile = if name.contains("load_tr") { Some(Tile::of(&name, inst.isa.limits.wave_size)?) } else { None };
    action(move |wave, shared| {
        let mut targets = no_targets();
        addressing(wave, &mut targets)?;
        match tile {
            Some(tile) if wave.exec() != 0 => {
                transfer.transposed(&|_, lane| targets[lane].address, tile, wave, shared)?
            }
            _ => lanes_of(wave.exec()).try_for_each(|lane| transfer.run(targets[lane], lane, wave, shared))?,
        }
        counted.start(wave, shared);
        Ok(())
    })
}

fn flat_addressing(inst: &Resolved, bytes: usize) -> Addressing {
    let (vector, scalar, offset) = (inst.source(0), inst.source(1), inst.mods.offset);
    let (vector, scalar) = if inst.name.contains("addtid") {
        (super::Value::OFF, inst.use_with(Role::ScalarBase))
    } else {
        (vector, scalar)
    };
    let (unit, traits, by_lane) = (inst.info.unit, *inst.traits, inst.name.contains("addtid"));
    let scale = if inst.mods.scale_offset { bytes as i64 } else { 1 };
    let signed = if unit == Unit::Scratch { traits.signed_scratch_offsets } else { traits.global_scratch_addressing };
    let extend = move |dword: u32| if signed { i64::from(dword as i32) } else { i64::from(dword) };
    Box::new(move |wave, targets| {
        let base = scalar.qword(wave, 0);
        for lane in lanes_of(wave.exec()) {
            let lane_offset = if by_lane { 4 * lane as i64 } else { extend(vector.dword(wave, 0, lane)) * scale };
            let pointer =
                if scalar.is_off() { vector.qword(wave, lane) } else { base.wrapping_add_signed(lane_offset) };
            let address = match unit {
                Unit::Scratch => {
                    Address::Private { lane: lane as u8, offset: extend(base as u32) + lane_offset + i64::from(offset) }
                }
                Unit::Global => Address::Global(pointer.wrapping_add_signed(offset.into())),
                _ if traits.global_scratch_addressing => {
                    Address::flat_with_lane(pointer.wrapping_add_signed(offset.into()), wave)
                }
                _ => Address::flat(pointer, offset, lane),
            };
            if !traits.architected_flat_scratch && matches!(address, Address::Private { .. }) {
                let register = if traits.store_counter { wave.flat_scratch } else { wave.pair(Reg::FLAT_SCRATCH) };
                if register != wave.scratch_address {
                    return Err(fault(Some(lane), "FLAT_SCRATCH does not hold the wave's scratch address".into()));
                }
            }
            targets[lane] = address.into();
        }
        Ok(())
    })
}

fn buffer_addressing(inst: &Resolved, bytes: usize) -> Addressing {
    let [vector, resource, scalar] = [0, 1, 2].map(|index| inst.source(index));
    let (mods, layout) = (inst.mods, inst.traits.buffer_layout);
    Box::new(move |wave, targets| {
        let buffer = Buffer::read(resource, wave, layout, mods.idxen());
        for lane in lanes_of(wave.exec()) {
            let index = if mods.idxen() { vector.dword(wave, 0, lane) } else { 0 };
            let offset = if mods.offen() { vector.dword(wave, mods.idxen().into(), lane) } else { 0 };
            let parts = [index, offset.wrapping_add_signed(mods.offset), scalar.dword(wave, 0, 0)];
            targets[lane] = buffer.target(parts.map(u64::from), bytes, lane, wave);
        }
        Ok(())
    })
}

/// Copies between memory and LDS, at an address from M0 or, for asynchronous copies, from a VGPR.
fn lds_copy(inst: &Resolved, transfer: Transfer, addressing: Addressing, counted: Counted) -> Option<Action> {
    let (is_async, stores, offset) = (inst.name.contains("_async_"), inst.name.contains("store"), inst.mods.offset);
    let (own_address, size) = (inst.source(2), if is_async { transfer.bytes } else { transfer.bytes.max(4) });
    action(move |wave, shared| {
        let (mut targets, mut event) = (no_targets(), counted.event.clone());
        addressing(wave, &mut targets)?;
        for lane in lanes_of(wave.exec()) {
            let address = match is_async {
                true => own_address.dword(wave, 0, lane),
                false => (wave.scalar(Reg::M0) & 0x3_ffff) + (lane * size.next_power_of_two()) as u32,
            };
            let address = address.wrapping_add_signed(offset);
            if let Address::Nowhere = Address::lds(address) {
                continue;
            }
            if stores {
                let value = transfer.load(Address::lds(address).into(), lane, wave, shared)?;
                transfer::store(targets[lane], value, size, lane, wave, shared)?;
            } else {
                let value = transfer.load(targets[lane], lane, wave, shared)?;
                send_to_lds(address, &value.to_le_bytes()[..size], Some(lane), &mut event, wave, shared)?;
            }
        }
        counted.start_with(event, wave, shared);
        Ok(())
    })
}

fn scalar_load(inst: &Resolved, counted: Counted) -> Option<Action> {
    let from_buffer = inst.name.starts_with("s_buffer_load_");
    let (bytes, signed) = transfer::element(inst.name).filter(|_| from_buffer || inst.name.starts_with("s_load_"))?;
    let (result, base, scalar, mods, layout) =
        (inst.def(0), inst.source(0), inst.source(1), inst.mods, inst.traits.buffer_layout);
    let (size, scale) = (bytes.min(4), if mods.scale_offset { bytes as u64 } else { 1 });
    action(move |wave, shared| {
        let offset = (u64::from(scalar.dword(wave, 0, 0)) * scale).wrapping_add_signed(mods.offset.into());
        let buffer = from_buffer.then(|| Buffer::read(base, wave, layout, false));
        let (start, room) = buffer
            .map_or((base.qword(wave, 0), u64::MAX), |buffer| (buffer.base, buffer.size().saturating_sub(offset)));
        // The hardware ignores the low bits.
        let start = start.wrapping_add(offset) & !(size as u64 - 1);
        for at in (0..bytes as u64).step_by(4) {
            let mut dword = if at < room { POISON.to_le_bytes() } else { [0; 4] };
            if at < room {
                // Compilers widen an aligned load past the end of its object, where it cannot reach another page.
                let widened = at != 0 && !(start + at).is_multiple_of(bytes.next_power_of_two() as u64);
                let readable =
                    (1..=size).rev().find(|&size| shared.memory.bytes(start.wrapping_add(at), size, false).is_some());
                if !widened || readable.is_some() {
                    let size = readable.unwrap_or(size);
                    Address::Global(start.wrapping_add(at))
                        .with_bytes((size, false), None, wave, shared, |bytes| dword[..size].copy_from_slice(bytes))?;
                }
            }
            let value = u64::from(u32::from_le_bytes(dword) << (32 - 8 * size) >> (32 - 8 * size));
            let value = if signed { sign_extend(value, 8 * size as u32) as u32 } else { value as u32 };
            wave.set_scalar(result.register() + at as u16 / 4, value);
        }
        counted.start(wave, shared);
        Ok(())
    })
}
