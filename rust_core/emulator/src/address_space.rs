//! Where a lane's address leads: global memory, LDS or private memory.

use std::ops::Range;

use crate::arithmetic::format::low_bits;
use crate::wave::{Outcome, Shared, Wave, fault};

pub const SHARED_APERTURE: u64 = 1 << 60;
pub const PRIVATE_APERTURE: u64 = 1 << 61;
/// Private memory's backing store starts here, where adding a wave's offset carries into the high dword.
pub const SCRATCH_BASE: u64 = 0x7f00_ff00_0000;
/// From one wave's backing store to the next.
pub const SCRATCH_STRIDE: u64 = 1 << 25;
/// Hardware drops any LDS access that is out of range. Programs mask lanes off with these addresses on purpose.
const MASKED_LDS: Range<u32> = 0x7ff0_0000..0x8010_0000;

#[derive(Debug, Clone, Copy)]
pub enum Address {
    Global(u64),
    Lds(u32),
    Private {
        lane: u8,
        offset: i64,
    },
    /// Reads as zero, and ignores writes.
    Nowhere,
}

impl Address {
    pub fn lds(address: u32) -> Self {
        if MASKED_LDS.contains(&address) { Self::Nowhere } else { Self::Lds(address) }
    }

    /// A flat address. The aperture is that of `base`, whatever the instruction's `offset`.
    pub fn flat(base: u64, offset: i32, lane: usize) -> Self {
        match base & !low_bits(32) {
            SHARED_APERTURE => Self::lds((base as u32).wrapping_add_signed(offset)),
            PRIVATE_APERTURE => Self::Private { lane: lane as u8, offset: i64::from(base as u32) + i64::from(offset) },
            _ => Self::Global(base.wrapping_add_signed(offset.into())),
        }
    }

    /// A flat address where those of private memory hold the wave's base and the lane.
    pub fn flat_with_lane(address: u64, wave: &Wave) -> Self {
        if address >> 58 != PRIVATE_APERTURE >> 58 {
            return Self::flat(address, 0, 0);
        }
        let offset = (address & low_bits(52)) as i64 - (flat_scratch_base(wave) & low_bits(52)) as i64;
        Self::Private { lane: (address >> 52 & 31) as u8, offset }
    }

    /// A buffer address, which may be in the wave's backing store. There the lanes' dwords are interleaved.
    pub fn backed(address: u64, wave: &Wave) -> Self {
        match address.wrapping_sub(wave.scratch_address) {
            within @ 0..SCRATCH_STRIDE => {
                let (dword, lanes) = (within / 4, wave.lanes as u64);
                Self::Private { lane: (dword % lanes) as u8, offset: (dword / lanes * 4 + within % 4) as i64 }
            }
            _ => Self::Global(address),
        }
    }

    pub fn low_bits(self) -> usize {
        match self {
            Self::Global(address) => address as usize,
            Self::Lds(address) => address as usize,
            Self::Private { offset, .. } => offset as usize,
            Self::Nowhere => 0,
        }
    }

    /// Hands the bytes at this address to `access`, which `Nowhere` does not call. `lane` is for the error.
    #[inline]
    pub fn with_bytes(
        self,
        (size, write): (usize, bool),
        lane: Option<usize>,
        wave: &mut Wave,
        shared: &mut Shared,
        access: impl FnOnce(&mut [u8]),
    ) -> Outcome {
        let bytes = match self {
            Self::Global(address) => shared.memory.bytes(address, size, write),
            Self::Lds(address) => shared.lds.get_mut(address as usize..address as usize + size),
            Self::Private { lane, offset } => {
                let each = wave.scratch.len() / wave.lanes;
                let own = &mut wave.scratch[usize::from(lane) * each..][..each];
                usize::try_from(offset).ok().and_then(|offset| own.get_mut(offset..offset + size))
            }
            Self::Nowhere => return Ok(()),
        };
        match bytes {
            Some(bytes) => access(bytes),
            None => return Err(fault(lane, self.explain(size, write, wave, shared))),
        }
        Ok(())
    }

    #[cold]
    fn explain(self, size: usize, write: bool, wave: &Wave, shared: &Shared) -> String {
        let (space, offset, length) = match self {
            Self::Global(address) => return shared.memory.explain(address, size, write),
            Self::Private { offset, .. } => ("private memory", offset, wave.scratch.len() / wave.lanes),
            _ => ("LDS", self.low_bits() as i64, shared.lds.len()),
        };
        let access = if write { "write" } else { "read" };
        format!("out-of-bounds {access} of {size} bytes: offset {offset} of {space}, which has {length} bytes")
    }
}

/// The flat address of lane 0's private memory.
pub fn flat_scratch_base(wave: &Wave) -> u64 {
    PRIVATE_APERTURE | wave.scratch_address >> 7 << 2
}
