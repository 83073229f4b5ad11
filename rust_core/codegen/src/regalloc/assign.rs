//! Gives each bundle of one file its registers: the widest first, each at the lowest place that is free.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use amdgpu_isa::{Reg, RegClass};
use cranelift_entity::EntityRef;

use super::Context;
use super::analysis::Analysis;
use super::bundles::Bundle;
use super::hints::{BANK, Hint, Hints};
use super::occupancy::{Mask, Occupancy};
use super::target::{File, waves_with_vgprs};
use crate::liveness::{NONE, Point, Segment};
use crate::mir::{Function, abi};

const UNASSIGNED: u32 = u32::MAX;
/// A lane mask that lives no longer than this is worth keeping in VCC.
const SHORT_LIFE: Point = 24;
/// A bundle that runs through a long function has thousands, nearly all beside bundles that have no place yet.
const MOST_HINTS: usize = 64;
/// With more bundles, the other orders miss the cache at every step, and are tried only to avoid spills.
const HUGE: usize = 1 << 16;

/// The registers of one class that a function names.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    /// Enough for the largest file, and for what is found not to fit after it.
    words: [u64; 18],
}

impl Usage {
    pub fn contains(&self, index: u32) -> bool {
        self.words.get(index as usize / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    pub fn insert(&mut self, index: u32) {
        self.words[index as usize / 64] |= 1 << (index % 64);
    }

    /// One past the highest that is below `limit`.
    pub fn end_below(&self, limit: u32) -> u32 {
        let below = |word: u32| self.words[word as usize] & u64::MAX >> (64 * word + 64).saturating_sub(limit);
        (0..limit.div_ceil(64)).rev().find_map(|word| Some(64 * word + below(word).checked_ilog2()? + 1)).unwrap_or(0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    WidestThenFirst,
    WidestThenLongest,
    LargestArea,
    First,
}

pub(super) struct Assigner<'a> {
    function: &'a Function,
    analysis: &'a Analysis<'a>,
    context: &'a Context<'a>,
    hints: Hints,
    /// For each bundle, by its root. One that is never live stays at zero.
    pub starts: Vec<u32>,
}

/// Dwords of a bundle that are live at the same points.
struct Run<'a> {
    first: u32,
    count: u32,
    segments: &'a [Segment],
}

/// Bundles of one dword with no fixed place to wish for, in a list for each point at which some start.
struct Singles {
    first: Vec<u32>,
    next: Vec<u32>,
}

impl<'a> Assigner<'a> {
    pub fn new(function: &'a Function, analysis: &'a Analysis, context: &'a Context) -> Self {
        let hints = Hints::new(function, analysis, context);
        Assigner { function, analysis, context, hints, starts: vec![0; function.registers.len()] }
    }

    /// Tries other orders while the result is past `limit`, or costs a wave that the pressure would allow. On failure,
    /// gives how many registers it needs.
    pub fn assign_registers(&mut self, class: RegClass, limit: u32) -> Result<Usage, u32> {
        let (analysis, limits) = (self.analysis, &self.context.isa.limits);
        let fixed = || analysis.ranges.fixed.iter().filter(|it| it.reg.class == class);
        let measure = || {
            let roots = analysis.bundles.in_file(class.into()).iter().map(|it| it.root);
            let peak = analysis.pressure(class, roots).into_iter().fold(0, i32::max) as u32;
            // Physical operands count in the pressure, and may lie past the limit.
            let needed = peak.saturating_sub(fixed().filter(|it| u32::from(it.reg.index) >= limit).count() as u32);
            if needed > limit { Err(needed) } else { Ok(peak) }
        };
        // SGPRs cost no wave, so their pressure matters only if they do not fit.
        let pressure = if class == RegClass::Sgpr { limit } else { measure()? };
        let is_huge = analysis.bundles.in_file(class.into()).len() > HUGE;
        let mut best: Option<(u32, Usage, Vec<u32>)> = None;
        for order in [Order::WidestThenFirst, Order::WidestThenLongest, Order::LargestArea, Order::First] {
            let is_small = || pressure <= 96 && best.is_none() && fixed().all(|it| it.reg.end() <= 128);
            let (assigned, usage) = match class == RegClass::Sgpr || is_small() {
                true => self.assign_in_order::<2>(class, pressure, limit, order),
                false if limits.vgprs <= BANK => self.assign_in_order::<4>(class, pressure, limit, order),
                false => self.assign_in_order::<16>(class, pressure, limit, order),
            };
            let keeps_waves = || waves_with_vgprs(assigned, limits) >= waves_with_vgprs(pressure, limits);
            if assigned <= limit && (class != RegClass::Vgpr || keeps_waves() || is_huge) {
                return Ok(usage);
            }
            if class == RegClass::Sgpr && best.is_none() {
                measure()?;
            }
            if best.as_ref().is_none_or(|best| assigned < best.0) {
                best = Some((assigned, usage, self.starts.clone()));
            }
        }
        let (assigned, usage);
        (assigned, usage, self.starts) = best.expect("some order was tried");
        if assigned <= limit { Ok(usage) } else { Err(assigned) }
    }

    /// The low half of each is an index of the file's bundles. Those that go to `singles` are left out.
    #[inline(never)]
    fn sorted(&mut self, file: File, order: Order, mut singles: Option<&mut Singles>) -> Vec<u64> {
        let bundles = self.analysis.bundles.in_file(file);
        let mut keys = Vec::with_capacity(bundles.len());
        for (index, &Bundle { root, start, end, dwords }) in bundles.iter().enumerate().rev() {
            self.starts[root.index()] = UNASSIGNED;
            let demands = self.hints.demands(root);
            let (is_free, is_low) = (!demands.has_place, demands.is_in_first_bank);
            if let Some(singles) = singles.as_deref_mut().filter(|_| is_free & !is_low & (dwords == 1)) {
                singles.next[index] = std::mem::replace(&mut singles.first[start as usize], index as u32);
                continue;
            }
            let (narrowness, points) = (63 - u32::from(dwords).min(63), |count: u32| count.min(0xff_ffff));
            let key = match order {
                Order::WidestThenFirst => u32::from(is_free) << 30 | narrowness << 24 | points(start),
                Order::WidestThenLongest => narrowness << 24 | points(end - start) ^ 0xff_ffff,
                Order::LargestArea => {
                    let mut rest = u32::MAX >> 1;
                    self.analysis.for_each_segment(root, |it| rest = rest.saturating_sub(it.end - it.start));
                    rest
                }
                Order::First => points(start) << 6 | narrowness,
            };
            keys.push(u64::from(u32::from(!is_low) << 31 | key) << 32 | index as u64);
        }
        keys.reverse();
        keys.sort_unstable();
        keys
    }

    /// Also gives one past the highest register that a bundle got, which is past the limit if they did not fit.
    #[inline(never)]
    fn assign_in_order<const N: usize>(
        &mut self,
        class: RegClass,
        roof: u32,
        limit: u32,
        order: Order,
    ) -> (u32, Usage) {
        let (analysis, limits) = (self.analysis, &self.context.isa.limits);
        let mut occupancy = Occupancy::<N>::new(analysis.ranges.end + 1);
        let (mut used, mut reserved) = (Mask::<N>::EMPTY, Mask::<N>::EMPTY);
        for (is_named, list) in [(true, &analysis.ranges.fixed), (false, &analysis.clobbered)] {
            for fixed in list.iter().filter(|it| it.reg.class == class) {
                let registers = Mask::span(fixed.reg.index.into(), fixed.reg.dwords.into());
                occupancy.take(fixed.start, fixed.end, registers);
                used |= if is_named { registers } else { Mask::EMPTY };
            }
        }
        if class == RegClass::Sgpr && (self.function.kernel.is_none() || !analysis.ranges.calls.is_empty()) {
            reserved = Mask::span(abi::STACK_POINTER.index.into(), 1);
        }
        let named = if class == RegClass::Sgpr { limits.sgprs.into() } else { 64 * N as u32 };
        let usable = Mask::span(0, named).without(reserved);
        let (mut assigned, mut homeless, mut runs) = (0, 0, Vec::with_capacity(32));
        let (bundles, points) = (analysis.bundles.in_file(class.into()), analysis.ranges.end as usize + 2);
        let mut singles = (order == Order::WidestThenFirst)
            .then(|| Singles { first: vec![NONE; points], next: vec![NONE; bundles.len()] });
        let keys = self.sorted(class.into(), order, singles.as_mut());
        let mut place = |starts: &mut [u32], bundle: Bundle, blocked: Mask<N>| {
            let (width, alignment) = (u32::from(bundle.dwords), File::from(class).alignment(bundle.dwords, limits));
            let Some(lowest) = blocked.first_free(alignment).filter(|lowest| lowest + width <= named) else {
                homeless += width;
                return None;
            };
            // A hint is not worth a register more than the function needs anyway.
            let roof = assigned.max(roof).max(lowest + width).min(named);
            let granted = |hint: Hint| {
                let start = match hint {
                    Hint::At(start) => start,
                    Hint::Beside(other, offset) => i32::try_from(starts[other.index()]).ok()? + offset,
                    Hint::Vcc if bundle.end - bundle.start <= SHORT_LIFE => Reg::VCC.into(),
                    Hint::Vcc | Hint::FirstBank => return None,
                };
                let start = u32::try_from(start).ok().filter(|start| start & (alignment - 1) == 0)?;
                let is_vcc = class == RegClass::Sgpr && start == u32::from(Reg::VCC) && width <= 2;
                ((is_vcc || start + width <= roof) && !blocked.contains(start)).then_some(start)
            };
            let start = self.hints.of(bundle.root).take(MOST_HINTS).find_map(granted).unwrap_or(lowest);
            starts[bundle.root.index()] = start;
            assigned = assigned.max(if start < named { start + width } else { 0 });
            Some(start)
        };
        let taken_during = |occupancy: &Occupancy<N>, segments| {
            let mut taken = reserved;
            for_each_stretch(segments, |start, end| taken |= occupancy.taken(start, end, usable));
            taken
        };
        for key in keys {
            let (bundle, mut blocked) = (bundles[key as u32 as usize], Mask::EMPTY);
            find_runs(analysis, bundle, &mut runs);
            for run in &runs {
                blocked |= taken_during(&occupancy, run.segments).starts_that_meet(run.first, run.count);
            }
            let Some(start) = place(&mut self.starts, bundle, blocked) else { continue };
            for run in &runs {
                let registers = Mask::span(start + run.first, run.count);
                for_each_stretch(run.segments, |start, end| occupancy.take(start, end, registers));
                used |= registers;
            }
        }
        // Singles come in the order of their starts, so one with no hole is in the way only until its end is reached.
        if let Some(Singles { first, next }) = singles {
            let (mut active, mut ending) = (Mask::EMPTY, vec![Mask::EMPTY; points]);
            for (point, mut index) in first.into_iter().enumerate() {
                active = active.without(ending[point]);
                while let Some(&bundle) = bundles.get(index as usize) {
                    index = next[index as usize];
                    let segments = analysis.ranges.segments.of(analysis.lanes(bundle.root).start);
                    let blocked = active | taken_during(&occupancy, segments);
                    let Some(start) = place(&mut self.starts, bundle, blocked) else { continue };
                    let register = Mask::span(start, 1);
                    used |= register;
                    if segments.len() == 1 {
                        active |= register;
                        ending[bundle.end as usize] |= register;
                    } else {
                        for_each_stretch(segments, |start, end| occupancy.take(start, end, register));
                    }
                }
            }
        }
        let mut usage = Usage::default();
        usage.words[..N].copy_from_slice((used | reserved).words());
        (if homeless > 0 { assigned.max(limit) + homeless } else { assigned }, usage)
    }

    /// Lanes and scratch have no limit and no alignment. Returns how many dwords are needed.
    #[inline(never)]
    pub fn assign_slots(&mut self, file: File) -> u32 {
        let mut free_from: Vec<Point> = Vec::new();
        let mut returning: BinaryHeap<Reverse<(Point, usize)>> = BinaryHeap::new();
        let mut free = BTreeSet::new();
        for key in self.sorted(file, Order::First, None) {
            let Bundle { root, start, end, dwords } = self.analysis.bundles.in_file(file)[key as u32 as usize];
            while let Some(&Reverse((_, slot))) = returning.peek().filter(|it| it.0 < (start, 0)) {
                returning.pop();
                free.insert(slot);
            }
            let width = usize::from(dwords);
            let fits = |&first: &usize| free_from[first..].iter().take(width).all(|&from| from < start);
            let first = free.iter().copied().take(64).find(fits).unwrap_or(free_from.len());
            free_from.resize(free_from.len().max(first + width), 0);
            free_from[first..first + width].fill(end);
            for slot in first..first + width {
                free.remove(&slot);
                returning.push(Reverse((end, slot)));
            }
            self.starts[root.index()] = first as u32;
        }
        free_from.len() as u32
    }
}

#[inline]
fn find_runs<'a>(analysis: &'a Analysis, bundle: Bundle, runs: &mut Vec<Run<'a>>) {
    let is_same = |a: &[Segment], b: &[Segment]| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a.start, a.end) == (b.start, b.end))
    };
    runs.clear();
    for (first, cell) in (0..).zip(analysis.lanes(bundle.root)) {
        let segments = analysis.ranges.segments.of(cell);
        match runs.last_mut() {
            Some(run) if is_same(run.segments, segments) => run.count += 1,
            _ => runs.push(Run { first, count: 1, segments }),
        }
    }
}

/// Visits the segments, with those that touch joined.
#[inline(always)]
fn for_each_stretch(segments: &[Segment], mut visit: impl FnMut(Point, Point)) {
    let mut start = Point::MAX;
    for (index, segment) in segments.iter().enumerate() {
        start = start.min(segment.start);
        if segments.get(index + 1).is_none_or(|next| next.start != segment.end) {
            visit(std::mem::replace(&mut start, Point::MAX), segment.end);
        }
    }
}
