//! Turns parallel copies between any two files into instructions.

use amdgpu_ir::Loc;
use amdgpu_isa::{Kinds, Opcode, Reg, RegClass, ValueType, is_inline_constant};
use smallvec::SmallVec;

use super::Context;
use super::assign::Usage;
use super::target::File;
use crate::mir::{Inst, Kind, Operand, abi};

/// A dword of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Place {
    pub file: File,
    pub index: u32,
}

impl Place {
    pub fn of(reg: Reg) -> Place {
        Place { file: reg.class.into(), index: reg.index.into() }
    }

    pub fn plus(self, dwords: u32) -> Place {
        Place { index: self.index + dwords, ..self }
    }

    pub fn operand(self, dwords: u32) -> Operand {
        let class = self.file.class().expect("an operand is in a register");
        Operand::Physical(Reg::new(class, self.index as u16, dwords as u8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    At(Place),
    /// One dword, or two once moves are joined.
    Const(u64),
}

#[derive(Clone, Copy)]
struct Pending {
    to: Place,
    from: Source,
    /// How many pending moves read `to`.
    readers: u32,
    is_done: bool,
}

/// Appends moves to a block.
pub(super) struct Mover<'a> {
    pub context: &'a Context<'a>,
    pub insts: Vec<Inst>,
    pub loc: Loc,
    pub usage: [Usage; 3],
    /// The VGPRs whose lanes hold scalars.
    pub lane_vgprs: Vec<u32>,
    /// How many VGPRs the function may name.
    vgpr_limit: u32,
    /// The offset of the first scratch slot in the frame.
    pub slots_start: u32,
    pub is_kernel: bool,
    /// SGPRs and VGPRs that nothing else uses, taken as they are needed.
    pub spares: [SmallVec<[u32; 4]>; 2],
    pending: Vec<Pending>,
}

/// Spares have a job each, so that none is needed twice at once.
#[derive(Clone, Copy)]
pub(super) enum Spare {
    /// Carries a value that cannot move in one step, or holds a scratch address.
    Transit,
    /// Holds a value while a cycle of moves is undone, or SCC while an address is made.
    Hold,
}

impl<'a> Mover<'a> {
    pub fn new(context: &'a Context, usage: [Usage; 3], vgpr_limit: u32, slots_start: u32, is_kernel: bool) -> Self {
        let (insts, lane_vgprs, spares, pending) = Default::default();
        Mover { context, insts, loc: Loc::NONE, usage, lane_vgprs, vgpr_limit, slots_start, is_kernel, spares, pending }
    }

    /// The lowest register from `first` on that the function does not name, which it then does.
    fn take_unused(&mut self, class: RegClass, first: u32) -> u32 {
        let usage = &mut self.usage[class as usize];
        let index = (first..).find(|&index| !usage.contains(index)).expect("the set is finite");
        usage.insert(index);
        index
    }

    /// Sets VGPRs aside until this many scalars fit in their lanes: past the first `clobbered`, if there is room there.
    pub fn provide_lanes(&mut self, lanes: u32, clobbered: u32) {
        for _ in self.lane_vgprs.len() as u32..lanes.div_ceil(self.context.isa.limits.wave_size.into()) {
            let has_room = (clobbered..self.vgpr_limit).any(|index| !self.usage[1].contains(index));
            let index = self.take_unused(RegClass::Vgpr, if has_room { clobbered } else { 0 });
            self.lane_vgprs.push(index);
        }
    }

    pub fn spare(&mut self, class: RegClass, job: Spare) -> Place {
        while self.spares[class as usize].len() <= job as usize {
            let index = self.take_unused(class, 0);
            self.spares[class as usize].push(index);
        }
        Place { file: class.into(), index: self.spares[class as usize][job as usize] }
    }

    pub fn emit(&mut self, opcode: Opcode, operands: &[Operand]) {
        let (defs, uses) = operands.split_at(self.context.isa.info(opcode).defs.into());
        self.insts.push(Inst::new(Kind::Real(opcode), defs, uses, self.loc));
    }

    /// Adds to the parallel copy that [`Mover::flush`] emits.
    #[inline]
    pub fn add(&mut self, to: Place, from: Source) {
        if from != Source::At(to) {
            self.pending.push(Pending { to, from, readers: 0, is_done: false });
        }
    }

    #[inline]
    pub fn flush(&mut self) {
        match self.pending[..] {
            [] => {}
            [Pending { to, from, .. }] => self.transfer(to, from, 1),
            // The halves of a pair, as most copies of lane masks are.
            [first, _] => match self.joinable(&self.pending) {
                (2, from) => self.transfer(first.to, from, 2),
                _ => self.flush_many(),
            },
            _ => self.flush_many(),
        }
        self.pending.clear();
    }

    #[inline(never)]
    fn flush_many(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        // Vector moves may read scalars, but not the other way round, so they go first.
        pending.sort_by_key(|it| (matches!(it.to.file, File::Sgpr | File::Lane), it.to));
        // Copies of one value may have been given one register.
        pending.dedup_by_key(|it| it.to);
        let vectors = pending.partition_point(|it| !matches!(it.to.file, File::Sgpr | File::Lane));
        let (vectors, scalars) = pending.split_at_mut(vectors);
        self.resolve(vectors, RegClass::Vgpr);
        self.resolve(scalars, RegClass::Sgpr);
        self.pending = pending;
    }

    fn resolve(&mut self, moves: &mut [Pending], class: RegClass) {
        let writer = |moves: &[Pending], source: Source| match source {
            Source::At(place) => moves.binary_search_by_key(&place, |it| it.to).ok(),
            Source::Const(_) => None,
        };
        for index in 0..moves.len() {
            if let Some(writer) = writer(moves, moves[index].from) {
                moves[writer].readers += 1;
            }
        }
        let mut ready: SmallVec<[usize; 16]> = (0..moves.len()).rev().filter(|&it| moves[it].readers == 0).collect();
        let mut unseen = 0..moves.len();
        loop {
            while let Some(first) = ready.pop() {
                if moves[first].is_done {
                    continue;
                }
                let (count, from) = self.joinable(&moves[first..]);
                self.transfer(moves[first].to, from, count);
                for index in (first..first + count as usize).rev() {
                    moves[index].is_done = true;
                    if let Some(writer) = writer(moves, moves[index].from).filter(|&it| moves[it].readers > 0) {
                        moves[writer].readers -= 1;
                        ready.extend((moves[writer].readers == 0).then_some(writer));
                    }
                }
            }
            // Only cycles are left.
            let Some(first) = unseen.find(|&index| !moves[index].is_done) else { return };
            let mut cycle: SmallVec<[usize; 8]> = SmallVec::from_slice(&[first]);
            while let Some(next) = writer(moves, moves[cycle[cycle.len() - 1]].from).filter(|&next| next != first) {
                cycle.push(next);
            }
            if cycle.iter().all(|&index| moves[index].to.file == File::Vgpr) {
                for pair in cycle.windows(2) {
                    let [a, b] = [pair[0], pair[1]].map(|index| moves[index].to.operand(1));
                    self.emit(self.context.target.roles.swap, &[a, b, a, b]);
                }
                cycle.iter().for_each(|&index| moves[index].is_done = true);
            } else {
                let held = self.spare(class, Spare::Hold);
                self.transfer(held, Source::At(moves[first].to), 1);
                moves[cycle[cycle.len() - 1]].from = Source::At(held);
                moves[first].readers = 0;
                ready.push(first);
            }
        }
    }

    /// How many moves from the first on one instruction can make, and their source.
    fn joinable(&self, moves: &[Pending]) -> (u32, Source) {
        let (isa, Pending { to, from, .. }) = (self.context.isa, moves[0]);
        let follows = |(dword, it): &(u32, &Pending)| {
            let is_next = match (from, it.from) {
                (Source::At(first), Source::At(next)) => next == first.plus(*dword),
                (first, next) => matches!((first, next), (Source::Const(_), Source::Const(_))),
            };
            is_next && it.to == to.plus(*dword) && it.readers == 0 && !it.is_done
        };
        let run = (0..4).zip(moves).take_while(follows).count() as u32;
        let is_aligned = |place: Place| place.index.is_multiple_of(place.file.alignment(2, &isa.limits));
        let has_pairs =
            to.file == File::Sgpr || to.file == File::Vgpr && self.context.target.roles.vector_pair_move.is_some();
        match (from, moves.get(1).map(|it| it.from)) {
            _ if run < 2 || !is_aligned(to) => (1, from),
            (Source::At(place), _) if is_aligned(place) => match (to.file, place.file) {
                (File::Scratch, file) | (file, File::Scratch) if self.reaches_scratch(file) => (run, from),
                (_, File::Sgpr | File::Vgpr) if has_pairs => (2, from),
                _ => (1, from),
            },
            (Source::Const(low), Some(Source::Const(high))) if has_pairs => {
                let bits = high << 32 | low;
                let is_short = to.file == File::Sgpr && bits < 1 << 31;
                if is_short || is_inline_constant(bits, ValueType::I64) { (2, Source::Const(bits)) } else { (1, from) }
            }
            _ => (1, from),
        }
    }

    fn reaches_scratch(&self, file: File) -> bool {
        file == File::Vgpr || file == File::Agpr && self.context.isa.limits.unified_vgprs
    }

    /// Whether the first source of an instruction can be this.
    fn takes(&self, opcode: Opcode, from: Source) -> bool {
        let kinds = self.context.isa.info(opcode).use_operands()[0].kinds;
        kinds.contains(match from {
            Source::Const(bits) if is_inline_constant(bits, ValueType::I32) => Kinds::INLINE,
            Source::Const(_) => Kinds::LITERAL,
            Source::At(Place { file: File::Sgpr, .. }) => Kinds::SGPR,
            Source::At(Place { file: File::Vgpr, .. }) => Kinds::VGPR,
            Source::At(Place { file: File::Agpr, .. }) => Kinds::AGPR,
            Source::At(_) => return false,
        })
    }

    fn lane(&self, place: Place) -> [Operand; 2] {
        let lanes = u32::from(self.context.isa.limits.wave_size);
        let vgpr = Reg::vgpr(self.lane_vgprs[(place.index / lanes) as usize] as u16, 1);
        [Operand::Physical(vgpr), Operand::Const((place.index % lanes).into())]
    }

    /// Several dwords only as [`Mover::joinable`] allows.
    pub fn transfer(&mut self, to: Place, from: Source, dwords: u32) {
        let roles = &self.context.target.roles;
        let source = || match from {
            Source::At(place) => place.operand(dwords),
            Source::Const(bits) => Operand::Const(bits),
        };
        let place = if let Source::At(place) = from { Some(place) } else { None };
        let direct = match (to.file, place) {
            (File::Sgpr, Some(place @ Place { file: File::Lane, .. })) => {
                let [vgpr, lane] = self.lane(place);
                return self.emit(roles.read_lane, &[to.operand(1), vgpr, lane]);
            }
            (File::Lane, _) if self.takes(roles.write_lane, from) => {
                let [vgpr, lane] = self.lane(to);
                return self.emit(roles.write_lane, &[vgpr, source(), lane, vgpr]);
            }
            (file, Some(Place { file: File::Scratch, index })) if self.reaches_scratch(file) => {
                return self.access_scratch(to, dwords, self.slots_start + 4 * index, false);
            }
            (File::Scratch, Some(place)) if self.reaches_scratch(place.file) => {
                return self.access_scratch(place, dwords, self.slots_start + 4 * to.index, true);
            }
            (File::Sgpr, _) => Some(roles.scalar_moves[dwords as usize - 1]),
            (File::Vgpr, Some(Place { file: File::Lane, .. })) | (File::Lane | File::Scratch, _) => None,
            (File::Vgpr, Some(Place { file: File::Agpr, .. })) => roles.read_agpr,
            (File::Vgpr, _) => roles.vector_pair_move.filter(|_| dwords == 2).or(Some(roles.vector_move)),
            (File::Agpr, _) => {
                [roles.write_agpr, roles.move_agpr].into_iter().flatten().find(|&it| self.takes(it, from))
            }
        };
        if let Some(opcode) = direct {
            return self.emit(opcode, &[to.operand(dwords), source()]);
        }
        let is_scalar = to.file == File::Lane || place.is_some_and(|place| place.file == File::Lane);
        let transit = self.spare(if is_scalar { RegClass::Sgpr } else { RegClass::Vgpr }, Spare::Transit);
        self.transfer(transit, from, 1);
        self.transfer(to, Source::At(transit), 1);
    }

    /// Loads or stores registers at an offset in the frame, and leaves SCC alone.
    pub fn access_scratch(&mut self, data: Place, dwords: u32, offset: u32, stores: bool) {
        let target = self.context.target;
        let roles = &target.roles;
        let opcode = if stores { roles.scratch_stores } else { roles.scratch_loads }[dwords as usize - 1];
        let reach = self.context.isa.info(opcode).offsets.max as u32 + 1;
        let (near, far) = (offset % reach, Operand::Const((offset - offset % reach).into()));
        let stack_pointer = Operand::Physical(abi::STACK_POINTER);
        let base = match (self.is_kernel, offset < reach) {
            (true, true) if target.has_bare_scratch_offset => Operand::Off,
            (false, true) => stack_pointer,
            (is_kernel, _) => {
                let base = self.spare(RegClass::Sgpr, Spare::Transit).operand(1);
                if is_kernel {
                    self.emit(roles.scalar_moves[0], &[base, far]);
                } else {
                    let held = self.spare(RegClass::Sgpr, Spare::Hold).operand(1);
                    self.emit(roles.select, &[held, Operand::Const(1), Operand::Const(0)]);
                    self.emit(roles.add, &[base, stack_pointer, far]);
                    self.emit(roles.compare_unequal, &[held, Operand::Const(0)]);
                }
                base
            }
        };
        let data = data.operand(dwords);
        self.emit(opcode, &if stores { [Operand::Off, base, data] } else { [data, Operand::Off, base] });
        self.insts.last_mut().expect("just emitted").mods.offset = near as i32;
    }
}
