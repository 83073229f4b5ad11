//! Chooses the bundles that leave a register file, so that its pressure stays under a target.
//!
//! One sweep goes over the points. Where too much is live, it evicts what is not needed for longest and is cheapest
//! to bring back.

use std::collections::BinaryHeap;

use amdgpu_isa::{Kinds, Reg, RegClass};
use cranelift_entity::EntityRef;

use super::Context;
use super::analysis::Analysis;
use super::target::File;
use crate::liveness::{Lists, Point, Traits, accepted_kinds};
use crate::mir::{Function, Kind, Operand, VReg};

/// References this close together usually share one reload.
const NEAR: Point = 12;
/// The bits of scores that differ by about one per cent.
const NEARLY_EQUAL: u32 = 1 << 17;

/// An operand of an instruction, at the point where it has to be in a register.
#[derive(Clone, Copy)]
struct Reference {
    root: VReg,
    point: Point,
    dwords: u8,
    loop_depth: u8,
    /// The files that it can be in. Empty for a copy, which can take any.
    kinds: Kinds,
    is_def: bool,
}

pub(super) struct Evictor<'a> {
    analysis: &'a Analysis<'a>,
    by_point: Lists<Reference>,
    by_root: Lists<Reference>,
    /// For each register that is only ever a constant, which can be made again instead of being kept.
    pub constants: Vec<Option<u64>>,
    /// For each bundle, whether it holds anything else.
    varies: Vec<bool>,
}

/// The file that an operand is in when its instruction runs, if its value is kept in `home`.
pub(super) fn file_for_operand(kinds: Kinds, home: File) -> File {
    [home, File::Sgpr, File::Vgpr, File::Agpr]
        .into_iter()
        .find(|&file| kinds.intersects(file.kind()))
        .unwrap_or(File::Vgpr)
}

impl Reference {
    /// How many registers of `file` it borrows, if its bundle is kept in `home`.
    fn borrows(&self, file: File, home: File) -> i32 {
        let is_borrowed = !self.kinds.is_empty() && home != file && file_for_operand(self.kinds, home) == file;
        if is_borrowed { self.dwords.into() } else { 0 }
    }
}

impl<'a> Evictor<'a> {
    pub fn new(function: &Function, analysis: &'a Analysis, context: &Context) -> Self {
        let (bundles, count) = (&analysis.bundles, function.registers.len());
        let (mut references, mut constants) = (Vec::with_capacity(3 * analysis.listing.nodes.len()), vec![None; count]);
        analysis.for_each_instruction(function, |point, loop_depth, node, inst| {
            if let (Kind::Copy, &[to @ Operand::Virtual(part), Operand::Const(bits)]) = (inst.kind, &inst.operands[..])
                && part.dwords == function.registers[part.reg].dwords
                && !analysis.listing.is_variable(to)
            {
                constants[part.reg.index()] = Some(bits);
            }
            if node.has(Traits::COPY | Traits::UNDEF) {
                return;
            }
            for (index, part) in inst.operands.iter().enumerate().filter_map(|(index, it)| Some((index, it.part()?))) {
                let kinds = accepted_kinds(inst, index, function.registers[part.reg].class, context.isa);
                let is_def = index < inst.def_count.into();
                let (root, point) = (bundles.root_of(part.reg), point - Point::from(!is_def));
                references.push(Reference { root, point, dwords: part.dwords, loop_depth, kinds, is_def });
            }
        });
        for it in &analysis.ranges.moves {
            let [to, from] = [it.to, it.from].map(|operand| operand.part().map(|part| bundles.of(part)));
            for (member, is_def) in [(to, true), (from, false)].into_iter().filter(|_| to != from && !it.is_tie()) {
                let (point, dwords, loop_depth, kinds) = (it.point, it.to.dwords(), it.loop_depth, Kinds::empty());
                references.extend(member.map(|it| Reference {
                    root: it.root,
                    point,
                    dwords,
                    loop_depth,
                    kinds,
                    is_def,
                }));
            }
        }
        let mut varies = vec![false; count];
        function
            .registers
            .keys()
            .for_each(|reg| varies[bundles.root_of(reg).index()] |= constants[reg.index()].is_none());
        let by_point = Lists::new(analysis.ranges.end as usize + 2, &references, |it| it.point as usize);
        let by_root = Lists::new(count, by_point.all(), |it| it.root.index());
        Evictor { analysis, by_point, by_root, constants, varies }
    }

    /// Where each bundle is best kept while there is room, by its root.
    pub fn first_homes(&self) -> Vec<File> {
        let mut homes = self.analysis.files.clone();
        for root in self.analysis.bundles.roots() {
            let only = |kinds: Kinds| -> f32 {
                let references = self.by_root.of(root.index()).iter().filter(|it| it.kinds == kinds);
                references.map(|it| loop_weight(it.loop_depth) * f32::from(it.dwords)).sum()
            };
            if homes[root.index()] != File::Sgpr {
                homes[root.index()] = if only(Kinds::AGPR) > only(Kinds::VGPR) { File::Agpr } else { File::Vgpr };
            }
        }
        homes
    }

    /// Of physical operands, and of the registers below `target` that calls clobber.
    fn fixed_pressure(&self, class: RegClass, target: i32) -> Vec<i32> {
        let mut pressure = self.analysis.pressure(class, std::iter::empty());
        self.analysis.ranges.calls.iter().for_each(|&(point, _)| pressure[point as usize] = 0);
        for it in self.analysis.clobbered.iter().filter(|it| it.reg.class == class) {
            let is_numbered = !it.reg.is_scalar() || it.reg.index < Reg::VCC;
            let below =
                if is_numbered { (i32::from(it.reg.end()).min(target) - i32::from(it.reg.index)).max(0) } else { 0 };
            pressure[it.start as usize] = (pressure[it.start as usize] + below).min(target);
        }
        pressure
    }

    /// At each point, with the registers that operands borrow.
    pub fn pressure(&self, homes: &[File], class: RegClass, target: i32) -> Vec<i32> {
        let file = File::from(class);
        let residents = self.analysis.bundles.roots().filter(|root| homes[root.index()] == file);
        let mut pressure = self.analysis.pressure(class, residents);
        if !self.analysis.ranges.calls.is_empty() {
            let (named, fixed) =
                (self.analysis.pressure(class, std::iter::empty()), self.fixed_pressure(class, target));
            (0..pressure.len()).for_each(|point| pressure[point] += fixed[point] - named[point]);
        }
        for it in self.by_point.all() {
            pressure[it.point as usize] += it.borrows(file, homes[it.root.index()]);
        }
        pressure
    }

    /// About how many lanes the scalars that are kept there need.
    pub fn lanes(&self, homes: &[File]) -> u32 {
        let is_stored = |root: &VReg| homes[root.index()] == File::Lane && self.varies[root.index()];
        let stored = self.analysis.bundles.in_file(File::Sgpr).iter().map(|it| it.root).filter(is_stored);
        let named = self.analysis.pressure(RegClass::Sgpr, std::iter::empty());
        let all = self.analysis.pressure(RegClass::Sgpr, stored);
        all.into_iter().zip(named).map(|(all, named)| all - named).fold(0, i32::max) as u32
    }

    fn borrowed(&self, point: usize, homes: &[File], file: File) -> i32 {
        self.by_point.of(point).iter().map(|it| it.borrows(file, homes[it.root.index()])).sum()
    }

    /// Estimates the moves that it takes to keep a bundle in `home`.
    fn cost(&self, root: VReg, file: File, home: File) -> f32 {
        let (mut cost, mut previous) = (0.0, None);
        let is_constant = !self.varies[root.index()];
        for it in self.by_root.of(root.index()) {
            let is_free = if it.kinds.is_empty() { home == File::Agpr } else { it.borrows(file, home) == 0 };
            let shares = !it.is_def && previous.is_some_and(|previous| it.point - previous <= NEAR);
            if !(is_free || is_constant && it.is_def) {
                cost += loop_weight(it.loop_depth) * f32::from(it.dwords) * if shares { 0.25 } else { 1.0 };
            }
            previous = Some(it.point);
        }
        0.01 + if is_constant && home != File::Agpr { cost / 4.0 } else { cost }
    }

    /// Moves bundles from the file of `class` to `refuge`.
    pub fn evict(&self, homes: &mut [File], class: RegClass, target: i32, refuge: File) {
        let (file, analysis) = (File::from(class), self.analysis);
        let fixed = self.fixed_pressure(class, target);
        let mut events = Vec::new();
        for root in analysis.bundles.roots().filter(|root| homes[root.index()] == file) {
            analysis.for_each_segment(root, |it| events.extend([(it.start, root, 1), (it.end, root, -1)]));
        }
        let events = Lists::new(fixed.len(), &events, |it| it.0 as usize);
        let mut states = vec![State::default(); homes.len()];
        // A score only falls until its bundle is next referenced or changes its size. So only those that have `changed`
        // are scored again, and one in `candidates` when it comes to the top.
        let (mut changed, mut candidates, mut total) = (Vec::new(), BinaryHeap::new(), 0);
        for (point, fixed) in fixed.into_iter().enumerate() {
            let referenced = self.by_point.of(point.saturating_sub(1)).iter().chain(self.by_point.of(point));
            let touched = events.of(point).iter().map(|it| (it.1, it.2)).chain(referenced.map(|it| (it.root, 0)));
            touched.filter(|(root, _)| homes[root.index()] == file).for_each(|(root, change)| {
                let state = &mut states[root.index()];
                state.live += change;
                total += change;
                if !std::mem::replace(&mut state.has_changed, true) {
                    changed.push(root);
                }
            });
            let mut excess = fixed + total + self.borrowed(point, homes, file) - target;
            if excess <= 0 {
                continue;
            }
            for root in changed.drain(..) {
                let state = &mut states[root.index()];
                state.has_changed = false;
                candidates.extend(self.score(root, state, point as Point, file, refuge).map(|it| (it.0, root)));
            }
            while excess > 0
                && let Some((old, root)) = candidates.pop()
            {
                let state = &mut states[root.index()];
                if old != state.score || homes[root.index()] != file {
                    continue;
                }
                let Some((score, freed)) = self.score(root, state, point as Point, file, refuge) else { continue };
                if candidates.peek().is_some_and(|next| next.0 > score + NEARLY_EQUAL) {
                    candidates.push((score, root));
                    continue;
                }
                homes[root.index()] = refuge;
                total -= state.live;
                excess -= freed;
            }
        }
    }

    /// How good a victim the bundle is at this point, and how many registers it would free.
    fn score(&self, root: VReg, state: &mut State, point: Point, file: File, refuge: File) -> Option<(u32, i32)> {
        let references = self.by_root.of(root.index());
        state.passed += references[state.passed..].iter().take_while(|it| it.point < point).count();
        let coming = &references[state.passed..];
        let borrowed: i32 = coming.iter().take_while(|it| it.point == point).map(|it| it.borrows(file, refuge)).sum();
        let freed = Some(state.live - borrowed).filter(|&freed| freed > 0)?;
        if state.cost == 0.0 {
            state.cost = self.cost(root, file, refuge);
        }
        let distance = coming.first().map_or(4 * NEAR + self.analysis.ranges.end / 4, |next| next.point - point);
        // Positive floats are ordered as their bits are.
        state.score = (freed as f32 * ((distance + NEAR) as f32).sqrt() / state.cost).to_bits();
        Some((state.score, freed))
    }
}

#[derive(Clone, Copy, Default)]
struct State {
    /// How many of its dwords are live.
    live: i32,
    /// How many of its references the sweep has passed.
    passed: usize,
    /// Zero until it is needed.
    cost: f32,
    score: u32,
    has_changed: bool,
}

/// How often code this deep in loops is taken to run.
pub(crate) fn loop_weight(loop_depth: u8) -> f32 {
    (1u32 << (3 * loop_depth.min(8))) as f32
}
