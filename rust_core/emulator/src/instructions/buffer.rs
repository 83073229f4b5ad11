//! Buffer descriptors: addressing and range checks.

use super::operand::Value;
use super::transfer::Target;
use crate::address_space::Address;
use crate::arithmetic::format::low_bits;
use crate::processor::BufferLayout;
use crate::wave::Wave;

#[derive(Debug, Clone, Copy)]
enum Check {
    None,
    /// The index against the number of records, and with `within_record` the offset against the stride.
    Index {
        within_record: bool,
    },
    /// The offset and the scalar one against the size. The gfx9 manuals leave the scalar one out, but AMD's emulator,
    /// which follows measurements on gfx950, does not.
    Offset,
    /// The whole offset against the size.
    Total {
        within_record: bool,
    },
    Everything,
}

pub struct Buffer {
    pub base: u64,
    stride: u64,
    records: u64,
    /// The size of an element, and how many indexes are interleaved.
    swizzle: Option<(u64, u64)>,
    adds_lane: bool,
    check: Check,
}

impl Buffer {
    pub fn read(resource: Value, wave: &Wave, layout: BufferLayout, indexed: bool) -> Self {
        let field = |first, bits| resource.field(wave, 0, first, bits);
        if layout == BufferLayout::Wide {
            let stride = field(108, 14) * [1, 4, 8, 32][field(122, 2) as usize];
            let swizzle = (field(124, 1) != 0).then_some((16, 32));
            let check =
                if swizzle.is_some() { Check::None } else { Check::Total { within_record: field(125, 1) != 0 } };
            return Self { base: field(0, 57), stride, records: field(57, 45), swizzle, adds_lane: false, check };
        }
        let (stride, records, adds_lane) = (field(48, 14), field(64, 32), field(119, 1) != 0);
        let swizzled = if layout == BufferLayout::Gcn { field(63, 1) } else { field(62, 2) };
        let swizzle = (swizzled != 0).then_some((if swizzled == 3 { 16 } else { 4 }, 8 << field(117, 2)));
        let check = match (layout, field(124, 2)) {
            (BufferLayout::Gcn, _) if adds_lane && !indexed => Check::None,
            (BufferLayout::Gcn, _) if indexed && stride != 0 => Check::Index { within_record: false },
            (BufferLayout::Gcn, _) => Check::Offset,
            (_, select @ (0 | 1)) => Check::Index { within_record: select == 0 },
            (_, 2) if records == 0 => Check::Everything,
            (_, 2) => Check::None,
            _ if swizzle.is_some() && stride != 0 => Check::Index { within_record: true },
            _ => Check::Offset,
        };
        Self { base: field(0, 48), stride, records, swizzle, adds_lane, check }
    }

    /// The bytes that a scalar load can reach.
    pub fn size(&self) -> u64 {
        if let Check::Total { .. } = self.check { self.records } else { self.records * self.stride.max(1) }
    }

    /// Each dword of an access of `bytes` is in or out of range as a whole.
    pub fn target(&self, [index, offset, scalar]: [u64; 3], bytes: usize, lane: usize, wave: &Wave) -> Target {
        let index = index + if self.adds_lane { lane as u64 } else { 0 };
        let in_record = |applies: bool, offset| if applies { self.stride.saturating_sub(offset) } else { u64::MAX };
        let room = match self.check {
            Check::None => u64::MAX,
            Check::Index { within_record } if index < self.records => in_record(within_record, offset),
            Check::Index { .. } | Check::Everything => 0,
            Check::Offset => self.records.saturating_sub(offset + scalar),
            Check::Total { within_record } => self
                .records
                .saturating_sub(index * self.stride + offset + scalar)
                .min(in_record(within_record, offset + scalar)),
        };
        let in_range = room.min(bytes as u64) as usize / bytes.min(4) * bytes.min(4);
        let distance = match self.swizzle {
            Some((element, group)) => {
                let row = (index / group * self.stride + offset / element * element) * group;
                (row + index % group * element + offset % element + scalar) & low_bits(32)
            }
            None => index * self.stride + offset + scalar,
        };
        Target {
            address: if in_range == 0 { Address::Nowhere } else { Address::backed(self.base + distance, wave) },
            in_range,
        }
    }
}
