//! The tensor data mover, which copies a tile of up to five dimensions between memory and LDS.

use super::operand::Resolved;
use super::transfer::{Counted, send_to_lds};
use super::{Action, action};
use crate::address_space::Address;
use crate::wave::fault;

pub fn bind(inst: &Resolved) -> Option<Action> {
    let (groups, loads, counted) =
        ([0, 1, 2, 3].map(|index| inst.source(index)), inst.name.contains("load"), Counted::new(inst));
    action(move |wave, shared| {
        let field = |group: usize, first, bits| groups[group].field(wave, 0, first, bits);
        if field(0, 31, 1) != 0 || field(1, 18, 2) != 0 {
            return Err(fault(
                None,
                "the emulator does not implement gathering, iterating or signalling tensor copies".into(),
            ));
        }
        let (mut lds, base, size) = (field(0, 32, 32) as u32, field(0, 64, 57), 1usize << field(1, 16, 2));
        let tile = [field(1, 112, 16), field(1, 128, 16), field(1, 144, 16), field(2, 112, 16), field(3, 80, 16)];
        let extent = [field(1, 48, 32), field(1, 80, 32), field(2, 0, 32), field(2, 32, 32), field(3, 48, 32)];
        let strides = [1, field(1, 160, 48), field(1, 208, 48), field(2, 64, 48), field(3, 0, 48)];
        let padding = (loads && field(1, 20, 1) != 0).then(|| (8 << field(1, 22, 3), 4 * (field(1, 25, 7) as u32 + 1)));
        let is_null = field(0, 0, 2) == 0 || tile[0] == 0;
        let elements =
            if is_null { 0 } else { tile.iter().fold(1u64, |count, &length| count.saturating_mul(length.max(1))) };
        if elements > shared.lds.len() as u64 {
            return Err(fault(None, format!("a tile of {elements} elements does not fit in LDS")));
        }
        let mut event = counted.event.clone();
        for element in 0..elements {
            let (mut rest, mut distance, mut inside) = (element, 0u64, true);
            for axis in (0..tile.len()).filter(|&axis| tile[axis] != 0) {
                inside &= rest % tile[axis] < extent[axis];
                distance = distance.wrapping_add(rest % tile[axis] * strides[axis]);
                rest /= tile[axis];
            }
            let memory = if inside {
                Address::Global(base.wrapping_add(distance.wrapping_mul(size as u64)))
            } else {
                Address::Nowhere
            };
            let value = &mut [0; 8][..size];
            let from = if loads { memory } else { Address::lds(lds) };
            from.with_bytes((size, false), None, wave, shared, |bytes| value.copy_from_slice(bytes))?;
            match loads {
                true => send_to_lds(lds, value, None, &mut event, wave, shared)?,
                false => memory.with_bytes((size, true), None, wave, shared, |bytes| bytes.copy_from_slice(value))?,
            }
            let pad = padding.filter(|(interval, _)| ((element + 1) * size as u64).is_multiple_of(*interval));
            lds = lds.wrapping_add(size as u32 + pad.map_or(0, |(_, amount)| amount));
        }
        counted.start_with(event, wave, shared);
        Ok(())
    })
}
