//! Gives each bundle of one file its registers: the widest first, each at the lowest place that is free.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use amdgpu_isa::{Reg, RegClass, Role, Unit};
use cranelift_entity::EntityRef;

use super::Context;
use super::analysis::Analysis;
use super::occupancy::{Mask, Occupancy};
use super::target::{File, waves_with_vgprs};
use crate::liveness::{Lists, Point, Segment, Segments};
use crate::mir::{Function, Kind, Operand, VReg, abi};

pub(super) const UNASSIGNED: u32 = u32::MAX;
/// The VGPRs that an instruction can name by itself.
const BANK: u16 = 256;
/// A lane mask that lives no longer than this is worth keeping in VCC.
const SHORT_LIFE: Point = 24;

/// The registers of one class that a function names.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    words: Vec<u64>,
    /// One past the highest that a bundle got. It is past the limit if they did not fit.
    pub assigned: u32,
}

impl Usage {
    pub const NONE: Usage = Usage { words: Vec::new(), assigned: 0 };

    pub fn contains(&self, index: u32) -> bool {
        self.words.get(index as usize / 64).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    pub fn insert(&mut self, index: u32) {
        self.words.resize(self.words.len().max(index as usize / 64 + 1), 0);
        self.words[index as usize / 64] |= 1 << (index % 64);
    }

    /// One past the highest that is below `limit`.
    pub fn end_below(&self, limit: u32) -> u32 {
        (0..limit).rev().find(|&index| self.contains(index)).map_or(0, |index| index + 1)
    }
}

/// Where a bundle would like to start.
#[derive(Clone, Copy)]
enum Hint {
    At(i32),
    Beside(VReg, i32),
    Vcc,
    /// It has to be in the first bank of VGPRs, so it is assigned before all others.
    FirstBank,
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
    analysis: &'a Analysis,
    context: &'a Context<'a>,
    hints: Lists<Hint>,
    /// For each bundle, by its root.
    pub starts: Vec<u32>,
}

impl<'a> Assigner<'a> {
    pub fn new(function: &'a Function, analysis: &'a Analysis, context: &'a Context) -> Self {
        let hints = Lists::new(function.registers.len(), &find_hints(function, analysis, context));
        Assigner { function, analysis, context, hints, starts: vec![UNASSIGNED; function.registers.len()] }
    }

    /// Tries other orders while the result is past `limit`, or costs a wave that `pressure` would allow.
    pub fn assign_registers(&mut self, class: RegClass, pressure: u32, limit: u32) -> Usage {
        let limits = &self.context.isa.limits;
        let is_good = |assigned: u32| {
            let keeps_waves = || waves_with_vgprs(assigned, limits) >= waves_with_vgprs(pressure, limits);
            assigned <= limit && (class != RegClass::Vgpr || keeps_waves())
        };
        let mut best: Option<(Usage, Vec<u32>)> = None;
        for order in [Order::WidestThenFirst, Order::WidestThenLongest, Order::LargestArea, Order::First] {
            let usage = match (class, limit) {
                (RegClass::Sgpr, _) => self.assign_in_order::<2>(class, pressure, limit, order),
                _ if pressure <= 32 && limit > 64 && best.is_none() && self.fits_one_word(class) => {
                    self.assign_in_order::<1>(class, pressure, limit, order)
                }
                _ if limits.vgprs <= BANK => self.assign_in_order::<4>(class, pressure, limit, order),
                _ => self.assign_in_order::<16>(class, pressure, limit, order),
            };
            if is_good(usage.assigned) {
                return usage;
            }
            if best.as_ref().is_none_or(|(best, _)| usage.assigned < best.assigned) {
                best = Some((usage, self.starts.clone()));
            }
        }
        let usage;
        (usage, self.starts) = best.expect("some order was tried");
        usage
    }

    fn fits_one_word(&self, class: RegClass) -> bool {
        let mut fixed = self.analysis.ranges.fixed.iter().chain(&self.analysis.clobbered);
        fixed.all(|it| it.reg.class != class || it.reg.end() <= 32)
    }

    fn sorted(&mut self, file: File, order: Order) -> Vec<(u64, VReg)> {
        let analysis = self.analysis;
        let mut roots = Vec::with_capacity(self.starts.len());
        for root in analysis.roots_in(file) {
            let Some((start, end)) = analysis.hull(root) else {
                self.starts[root.index()] = 0;
                continue;
            };
            self.starts[root.index()] = UNASSIGNED;
            let width = self.function.registers[root].dwords;
            let is_free = !self.hints.of(root.index()).iter().any(|hint| matches!(hint, Hint::At(_)));
            let area = || analysis.segments(root).map(|it| u64::from(it.end - it.start)).sum::<u64>();
            let key = match order {
                Order::WidestThenFirst => u64::from(is_free) << 40 | u64::from(!width) << 32 | u64::from(start),
                Order::WidestThenLongest => u64::from(!width) << 32 | u64::from(!(end - start)),
                Order::LargestArea => !area(),
                Order::First => u64::from(start) << 8 | u64::from(!width),
            };
            let is_low = self.hints.of(root.index()).iter().any(|hint| matches!(hint, Hint::FirstBank));
            roots.push((key & u64::MAX >> 1 | u64::from(!is_low) << 63, root));
        }
        roots.sort_unstable();
        roots
    }

    fn assign_in_order<const N: usize>(&mut self, class: RegClass, pressure: u32, limit: u32, order: Order) -> Usage {
        let (analysis, limits) = (self.analysis, &self.context.isa.limits);
        let roots = self.sorted(class.into(), order);
        let mut occupancy = Occupancy::<N>::new(analysis.ranges.end + 1);
        let (mut used, mut reserved) = (Mask::<N>::EMPTY, Mask::<N>::EMPTY);
        for (index, fixed) in analysis.ranges.fixed.iter().chain(&analysis.clobbered).enumerate() {
            if fixed.reg.class == class {
                let registers = Mask::span(fixed.reg.index.into(), fixed.reg.dwords.into());
                occupancy.take(fixed.start, fixed.end, registers);
                if index < analysis.ranges.fixed.len() {
                    used |= registers;
                }
            }
        }
        if class == RegClass::Sgpr && (self.function.kernel.is_none() || !analysis.ranges.calls.is_empty()) {
            reserved = Mask::span(abi::STACK_POINTER.index.into(), 1);
        }
        let unnamed = if class == RegClass::Sgpr { Mask::span(limits.sgprs.into(), 128) } else { Mask::EMPTY };
        let (mut assigned, mut homeless) = (0, 0);
        for (_, root) in roots {
            let lanes = analysis.lanes(root);
            let width = lanes.len() as u32;
            let (mut blocked, mut outside) = (Mask::EMPTY, unnamed);
            for_equal_lanes(lanes, |first, count, segments| {
                let taken = joined(segments).fold(reserved, |taken, (start, end)| taken | occupancy.taken(start, end));
                (first..first + count).for_each(|lane| blocked |= if lane == 0 { taken } else { taken.lowered(lane) });
            });
            if width > 1 {
                outside = unnamed.lowered(width - 1);
            }
            let alignment = File::from(class).alignment(width as u8, limits);
            let Some(lowest) = (blocked | outside).first_free(alignment) else {
                homeless += width;
                continue;
            };
            // A hint is not worth a register more than the function needs anyway.
            let roof = if class == RegClass::Sgpr { limit } else { assigned.max(pressure).max(lowest + width) };
            let granted = |&hint: &Hint| {
                let start = match hint {
                    Hint::At(start) => start,
                    Hint::Beside(other, offset) => i32::try_from(self.starts[other.index()]).ok()? + offset,
                    Hint::Vcc => Reg::VCC.into(),
                    Hint::FirstBank => return None,
                };
                let start = u32::try_from(start).ok().filter(|start| start.is_multiple_of(alignment))?;
                let is_vcc = class == RegClass::Sgpr && start == u32::from(Reg::VCC) && width <= 2;
                ((is_vcc || start + width <= roof) && !blocked.contains(start)).then_some(start)
            };
            let start = self.hints.of(root.index()).iter().find_map(granted).unwrap_or(lowest);
            for_equal_lanes(lanes, |first, count, segments| {
                let registers = Mask::span(start + first, count);
                joined(segments).for_each(|(start, end)| occupancy.take(start, end, registers));
            });
            used |= Mask::span(start, width);
            self.starts[root.index()] = start;
            if !unnamed.contains(start) {
                assigned = assigned.max(start + width);
            }
        }
        let assigned = if homeless > 0 { assigned.max(limit) + homeless } else { assigned };
        Usage { words: (used | reserved).words().to_vec(), assigned }
    }

    /// Lanes and scratch have no limit and no alignment. Returns how many dwords are needed.
    pub fn assign_slots(&mut self, file: File) -> u32 {
        let mut free_from: Vec<Point> = Vec::new();
        let mut returning: BinaryHeap<Reverse<(Point, usize)>> = BinaryHeap::new();
        let mut free = BTreeSet::new();
        for (_, root) in self.sorted(file, Order::First) {
            let (start, end) = self.analysis.hull(root).expect("only live bundles are sorted");
            while let Some(&Reverse((_, slot))) = returning.peek().filter(|it| it.0 < (start, 0)) {
                returning.pop();
                free.insert(slot);
            }
            let width = usize::from(self.function.registers[root].dwords);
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
        let widths = self.analysis.roots_in(file).map(|root| self.function.registers[root].dwords.into());
        widths.fold(free_from.len() as u32, u32::max)
    }
}

/// Visits each run of dwords that are live at the same points, as its first, its length and its segments.
#[inline]
fn for_equal_lanes(lanes: &[Segments], mut visit: impl FnMut(u32, u32, &[Segment])) {
    let mut first = 0;
    for run in
        lanes.chunk_by(|a, b| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a.start, a.end) == (b.start, b.end)))
    {
        visit(first, run.len() as u32, &run[0]);
        first += run.len() as u32;
    }
}

#[inline]
fn joined(segments: &[Segment]) -> impl Iterator<Item = (Point, Point)> {
    segments.chunk_by(|a, b| a.end == b.start).map(|run| (run[0].start, run[run.len() - 1].end))
}

/// Copies that were not coalesced come first, then what only shortens an encoding.
fn find_hints(function: &Function, analysis: &Analysis, context: &Context) -> Vec<(u32, Hint)> {
    let mut hints = Vec::new();
    let add = |hints: &mut Vec<_>, operand: Operand, other: Operand| {
        let Some(part) = operand.part() else { return };
        let (member, file) = (analysis.bundles.of(part), analysis.files[part.reg.index()]);
        let hint = match other {
            Operand::Physical(reg) if file == reg.class.into() && (!reg.is_scalar() || reg.index <= Reg::VCC) => {
                Hint::At(i32::from(reg.index) - i32::from(member.offset))
            }
            Operand::Virtual(other) if file == analysis.files[other.reg.index()] => {
                let other = analysis.bundles.of(other);
                if other.root == member.root {
                    return;
                }
                Hint::Beside(other.root, i32::from(other.offset) - i32::from(member.offset))
            }
            _ => return,
        };
        hints.push((member.root.index() as u32, hint));
    };
    for it in &analysis.ranges.moves {
        add(&mut hints, it.to, it.from);
        add(&mut hints, it.from, it.to);
    }
    for inst in function.blocks.iter().flat_map(|block| &block.insts) {
        let Kind::Real(opcode) = inst.kind else { continue };
        let info = context.isa.info(opcode);
        for (def, _) in inst.defs().iter().zip(&info.operands).filter(|(_, info)| info.role == Role::LaneMask) {
            let Some(root) = def.part().map(|part| analysis.bundles.root_of(part.reg)) else { continue };
            if analysis.hull(root).is_some_and(|(start, end)| end - start <= SHORT_LIFE) {
                hints.push((root.index() as u32, Hint::Vcc));
            }
        }
        if info.unit == Unit::Matrix && context.isa.limits.vgprs > BANK {
            let scales = inst.uses().iter().skip(3).filter_map(|it| it.part());
            hints.extend(scales.map(|part| (analysis.bundles.root_of(part.reg).index() as u32, Hint::FirstBank)));
        }
        if context.target.accumulating.contains(&opcode) {
            add(&mut hints, inst.operands[0], inst.operands[3]);
            add(&mut hints, inst.operands[3], inst.operands[0]);
        }
    }
    hints
}
