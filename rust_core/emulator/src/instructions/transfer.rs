//! Moves each lane's data between its registers and an address, whichever kind of instruction gave the address.

use amdgpu_isa::{Flags, Unit};

use super::atomic::Atomic;
use super::operand::{Destination, Resolved, Rest, Value};
use crate::address_space::Address;
use crate::arithmetic::format::sign_extend;
use crate::memory::fill_with_poison;
use crate::processor::COUNTER_CAPACITY;
use crate::scoreboard::{Counter, Event};
use crate::wave::{Outcome, Shared, Wave, fault};

/// The widest access of one lane, in bytes.
const WIDEST: usize = 16;

/// An address, and how many of the bytes there are within the buffer's range.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub address: Address,
    pub in_range: usize,
}

impl From<Address> for Target {
    fn from(address: Address) -> Self {
        Self { address, in_range: usize::MAX }
    }
}

/// The size and sign that a name's suffix gives: `u8`, `i16`, `b96`.
pub fn element(name: &str) -> Option<(usize, bool)> {
    let sized = |part: &str| {
        part.strip_prefix(['b', 'u', 'i'])?.parse::<usize>().ok().map(|bits| (bits / 8, part.starts_with('i')))
    };
    name.split('_').rev().find_map(sized)
}

#[derive(Clone, Copy)]
pub enum Direction {
    /// A load into half of a register has a destination of its own.
    Load {
        signed: bool,
        half: Option<Destination>,
    },
    Store {
        shift: u32,
    },
    Atomic(Atomic),
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub direction: Direction,
    pub bytes: usize,
    pub result: Value,
    pub data: Value,
    /// The second operand of an atomic.
    pub other: Value,
}

impl Transfer {
    /// `name` has no prefix: `load_d16_hi_u8`, `store_b64`, or an atomic's `add_u32`.
    pub fn new(inst: &Resolved, name: &str, data: Value) -> Option<Self> {
        let shift = if name.contains("d16_hi") { 16 } else { 0 };
        let (direction, bytes) = if name.starts_with("load_") {
            let (bytes, signed) = (inst.info.access_bytes.into(), element(name)?.1);
            let rest = if inst.traits.d16_keeps_other_half { Rest::Kept } else { Rest::Undefined };
            let half = name.contains("d16").then(|| Destination::new(inst.def(0), shift, 16, rest));
            (Direction::Load { signed, half }, bytes)
        } else if name.starts_with("store_") {
            (Direction::Store { shift }, element(name)?.0)
        } else {
            let atomic = Atomic::named(name)?;
            (Direction::Atomic(atomic), atomic.bytes())
        };
        Some(Self { direction, bytes, result: inst.def(0), data, other: data.skip(bytes as u8 / 4) })
            .filter(|_| bytes <= WIDEST)
    }

    /// What the lane loads, extended to whole dwords.
    #[inline]
    pub fn load(&self, target: Target, lane: usize, wave: &mut Wave, shared: &mut Shared) -> Outcome<u128> {
        let (mut loaded, size) = ([0; WIDEST], self.bytes.min(target.in_range));
        let copy = |bytes: &mut [u8]| match bytes.first_chunk::<4>() {
            Some(dword) if size == 4 => loaded[..4].copy_from_slice(dword),
            _ => loaded[..size].copy_from_slice(bytes),
        };
        target.address.with_bytes((size, false), Some(lane), wave, shared, copy)?;
        let loaded = u128::from_le_bytes(loaded);
        Ok(match self.direction {
            Direction::Load { signed: true, .. } => (sign_extend(loaded as u64, 8 * self.bytes as u32) as u32).into(),
            _ => loaded,
        })
    }

    #[inline]
    pub fn set_result(&self, wave: &mut Wave, lane: usize, value: u128) {
        if let Direction::Load { half: Some(half), .. } = self.direction {
            return half.write_lane(wave, lane, value as u64);
        }
        let dwords = u16::from(self.result.dwords).min(self.bytes.div_ceil(4) as u16);
        (0..dwords)
            .for_each(|dword| wave.row_mut(self.result.register() + dword)[lane] = (value >> (32 * dword)) as u32);
    }

    #[inline]
    pub fn run(&self, target: Target, lane: usize, wave: &mut Wave, shared: &mut Shared) -> Outcome {
        let size = self.bytes.min(target.in_range);
        let value = match self.direction {
            Direction::Load { .. } => self.load(target, lane, wave, shared)?,
            Direction::Store { shift } => {
                let dwords =
                    (0..size.div_ceil(4)).map(|dword| u128::from(self.data.dword(wave, dword, lane)) << (32 * dword));
                return store(target, dwords.sum::<u128>() >> shift, size, lane, wave, shared);
            }
            Direction::Atomic(_) if size < self.bytes => 0,
            Direction::Atomic(atomic) => {
                if !target.address.low_bits().is_multiple_of(size) {
                    return Err(fault(Some(lane), format!("the address of an atomic is not a multiple of {size}")));
                }
                let old = self.load(target, lane, wave, shared)?;
                let [data, other] = [self.data, self.other].map(|value| value.field(wave, lane, 0, 8 * size as u32));
                store(target, atomic.apply(old as u64, data, other).into(), size, lane, wave, shared)?;
                old
            }
        };
        self.set_result(wave, lane, value);
        Ok(())
    }

    /// Loads the whole wave, then transposes each `group` of lanes as a tile of elements of `bits`.
    pub fn transposed(
        &self,
        addresses: &dyn Fn(&Wave, usize) -> Address,
        tile: Tile,
        wave: &mut Wave,
        shared: &mut Shared,
    ) -> Outcome {
        let rows = (0..wave.lanes).map(|lane| self.load(addresses(wave, lane).into(), lane, wave, shared));
        let rows = rows.collect::<Outcome<Vec<_>>>()?;
        let count = 8 * self.bytes / tile.bits;
        for lane in 0..wave.lanes {
            let (first, column) = (lane - lane % tile.lanes, lane % tile.lanes);
            let element = |index: usize| {
                let from = rows
                    [first + (tile.lanes / count * (index / tile.run) + column / count) * tile.run + index % tile.run];
                (from >> (column % count * tile.bits) & ((1 << tile.bits) - 1)) << (index * tile.bits)
            };
            self.set_result(wave, lane, (0..count).map(element).sum());
        }
        Ok(())
    }
}

#[inline]
pub fn store(target: Target, value: u128, size: usize, lane: usize, wave: &mut Wave, shared: &mut Shared) -> Outcome {
    target
        .address
        .with_bytes((size, true), Some(lane), wave, shared, |bytes| bytes.copy_from_slice(&value.to_le_bytes()[..size]))
}

/// The lanes that a transposing load exchanges elements among, and the elements' width.
#[derive(Debug, Clone, Copy)]
pub struct Tile {
    lanes: usize,
    bits: usize,
    /// How many neighbouring elements of a result come from neighbouring lanes.
    run: usize,
}

impl Tile {
    pub fn of(name: &str, wave_size: u8) -> Option<Self> {
        let (lanes, bits) = match (name.split_once("load_")?.1, wave_size) {
            ("b64_tr_b16" | "tr16_b64", 64) => (16, 16),
            ("b64_tr_b8" | "tr8_b64", 64) => (16, 8),
            ("b96_tr_b6" | "tr6_b96", 64) => (16, 6),
            ("b64_tr_b4" | "tr4_b64", 64) => (16, 4),
            ("tr16_b128" | "tr_b128", 32) => (8, 16),
            ("tr8_b64", 32) => return Some(Self { lanes: 16, bits: 8, run: 4 }),
            _ => return None,
        };
        Some(Self { lanes, bits, run: 1 })
    }
}

/// Sends bytes towards LDS. They are poison until the event that carries them has been waited for.
pub fn send_to_lds(
    address: u32,
    bytes: &[u8],
    lane: Option<usize>,
    event: &mut Event,
    wave: &mut Wave,
    shared: &mut Shared,
) -> Outcome {
    Address::lds(address).with_bytes((bytes.len(), true), lane, wave, shared, |old| {
        fill_with_poison(old);
        event.to_lds.extend((address..).zip(bytes.iter().copied()));
    })
}

/// What an instruction adds to the wave's counters.
#[derive(Clone)]
pub struct Counted {
    counters: Vec<(Counter, usize)>,
    pub event: Event,
}

impl Counted {
    pub fn new(inst: &Resolved) -> Self {
        let (info, traits) = (inst.info, inst.traits);
        let returns = !inst.defs().is_empty() || info.flags.contains(Flags::LDS_DMA) || inst.name == "global_inv";
        let vector = (if returns || !traits.store_counter { Counter::Load } else { Counter::Store }, COUNTER_CAPACITY);
        let lds = (Counter::Lds, traits.lds_counter_capacity);
        let counters = match info.unit {
            _ if inst.name.starts_with("tensor_") => vec![(Counter::Tensor, COUNTER_CAPACITY)],
            _ if inst.name.contains("_async_") => vec![(Counter::Async, COUNTER_CAPACITY)],
            Unit::Smem => vec![(Counter::Scalar, usize::MAX)],
            Unit::Lds => vec![lds],
            Unit::Flat => vec![vector, lds],
            _ => vec![vector],
        };
        let ordered = info.unit != Unit::Smem && (info.unit != Unit::Flat || traits.flat_in_order);
        let half = inst.name.contains("d16").then(|| inst.name.contains("d16_hi"));
        Self {
            counters,
            event: Event { result: inst.def(0).span(), half, ordered, latency: info.latency, to_lds: Vec::new() },
        }
    }

    /// The counter of the earlier loads whose registers this instruction can safely load into again.
    pub fn ordered_behind(inst: &Resolved) -> Option<Counter> {
        match inst.info.unit {
            Unit::Lds => Some(Counter::Lds),
            Unit::Buffer | Unit::Global | Unit::Scratch if !inst.traits.split_counters => Some(Counter::Load),
            _ => None,
        }
    }

    pub fn start(&self, wave: &mut Wave, shared: &mut Shared) {
        for &(counter, capacity) in &self.counters {
            wave.scoreboard.start(counter, self.event.clone(), capacity, &mut shared.lds);
        }
    }

    pub fn start_with(&self, event: Event, wave: &mut Wave, shared: &mut Shared) {
        let (counter, capacity) = self.counters[0];
        wave.scoreboard.start(counter, event, capacity, &mut shared.lds);
    }
}
