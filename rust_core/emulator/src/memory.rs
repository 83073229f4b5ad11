//! The address space: buffers and the loaded image far apart, so that a stray access hits nothing.

use std::ops::Range;

/// What memory and registers hold before they are written: a NaN in each float format, and no valid address.
pub const POISON: u32 = 0x7ffb_ffad;

const REGION_SHIFT: u32 = 36;
/// A region starts just below a multiple of 4 GiB, so that an address computed without its carry misses.
const REGION_START: u64 = (1 << 32) - 256;

pub fn fill_with_poison(bytes: &mut [u8]) {
    let (words, rest) = bytes.as_chunks_mut();
    words.fill(POISON.to_le_bytes());
    rest.fill(POISON as u8);
}

struct Region<'a> {
    name: String,
    base: u64,
    bytes: &'a mut [u8],
    writable: Vec<Range<usize>>,
}

#[derive(Default)]
pub struct Memory<'a> {
    regions: Vec<Region<'a>>,
}

impl<'a> Memory<'a> {
    /// Where the region with this index lies, given its alignment.
    pub fn base(index: usize, align: u64) -> u64 {
        ((index as u64 + 1) << REGION_SHIFT) + (REGION_START & !(align - 1))
    }

    pub fn add(&mut self, name: String, align: u64, bytes: &'a mut [u8], writable: Vec<Range<usize>>) {
        self.regions.push(Region { name, base: Self::base(self.regions.len(), align), bytes, writable });
    }

    fn index(address: u64) -> usize {
        ((address >> REGION_SHIFT) as usize).wrapping_sub(1)
    }

    #[inline]
    pub fn bytes(&mut self, address: u64, size: usize, write: bool) -> Option<&mut [u8]> {
        let region = self.regions.get_mut(Self::index(address))?;
        let start = address.checked_sub(region.base)? as usize;
        let allowed = !write || region.writable.iter().any(|range| range.start <= start && start + size <= range.end);
        region.bytes.get_mut(start..start + size).filter(|_| allowed)
    }

    /// Why `bytes` refused an access.
    #[cold]
    pub fn explain(&self, address: u64, size: usize, write: bool) -> String {
        let access = format!("{} of {size} bytes at {address:#x}", if write { "write" } else { "read" });
        let Some(region) = self.regions.get(Self::index(address)) else {
            return format!("out-of-bounds {access}, which is in no buffer");
        };
        let (offset, length) = (address.wrapping_sub(region.base) as i64, region.bytes.len() as i64);
        if offset >= 0 && offset + size as i64 <= length {
            return format!("{access}, in read-only memory of {}", region.name);
        }
        format!("out-of-bounds {access}: offset {offset} of {}, which has {length} bytes", region.name)
    }
}
