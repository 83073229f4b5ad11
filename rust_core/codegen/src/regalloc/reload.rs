//! Puts copies round the instructions that cannot take an operand from where it is kept.
//!
//! Spills and reloads are such copies. A value stays in the register that it borrowed until its next use in the
//! block, if there is room all the way there. A reload from scratch starts as early as there is room for it.

use amdgpu_ir::Loc;
use amdgpu_isa::RegClass;
use cranelift_entity::EntityRef;

use super::Context;
use super::analysis::Analysis;
use super::evict::file_for_operand;
use super::target::File;
use crate::liveness::{Constraints, Node, Point, Traits, accepted_kinds, copied_pieces, is_copy};
use crate::mir::{Block, Function, Inst, Kind, Operand, Part, Register, read_ahead};

/// Bounds the search for room.
const LONGEST_STAY: Point = 512;
/// How far ahead of its use a reload may start.
const LONGEST_LEAD: Point = 128;

/// A longer block gets room to treble, since growing would copy it through memory.
const LONG_BLOCK: usize = 1024;

/// The borrowed register that holds what a dword of a bundle holds.
#[derive(Clone, Copy)]
struct Loan {
    dword: Part,
    /// The first point at which it is not counted in the pressure.
    until: Point,
    block: usize,
}

pub(super) struct Reloader<'a> {
    pub function: &'a Function,
    pub analysis: &'a Analysis<'a>,
    pub context: &'a Context<'a>,
    /// For each bundle, by its root.
    pub homes: &'a [File],
    pub constants: &'a [Option<u64>],
    /// For each class, how many more registers each point has room for.
    pub room: [Vec<i32>; 3],
}

struct Output {
    function: Function,
    files: Vec<File>,
    loans: Vec<Option<Loan>>,
    insts: Vec<Inst>,
    /// For each cell, the point of its last def so far.
    written_at: Vec<Point>,
    /// For each point of the block so far, its first instruction in `insts`.
    positions: Vec<u32>,
    /// No reload goes ahead of this point.
    earliest: Point,
    /// Reloads, each with the position in `insts` that it goes in front of.
    early: Vec<(u32, Inst)>,
}

impl Output {
    fn take_block(&mut self) -> Vec<Inst> {
        let (mut unmoved, mut insts) = (self.insts.len(), std::mem::take(&mut self.insts));
        self.early.sort_by_key(|it| it.0);
        insts.extend(self.early.iter().map(|it| Inst::new(Kind::Undef, &[], &[], it.1.loc)));
        // From the end, so that each instruction moves once, into room that is free.
        for (before, (position, reload)) in self.early.drain(..).enumerate().rev() {
            (position as usize..unmoved).rev().for_each(|index| insts.swap(index, index + before + 1));
            unmoved = position as usize;
            insts[unmoved + before] = reload;
        }
        insts
    }
}

impl Reloader<'_> {
    /// The new function, and the file of each of its registers.
    pub fn run(mut self) -> (Function, Vec<File>) {
        let old = self.function;
        let function = Function {
            name: old.name.clone(),
            blocks: Vec::with_capacity(old.blocks.len()),
            registers: old.registers.clone(),
            memory: old.memory.clone(),
            assemblies: old.assemblies.clone(),
            kernel: old.kernel.clone(),
            file: Vec::new(),
            ..*old
        };
        let files = old.registers.keys().map(|reg| self.homes[self.analysis.bundles.root_of(reg).index()]).collect();
        let Analysis { listing, ranges, .. } = self.analysis;
        let mut out = Output {
            function,
            files,
            loans: vec![None; listing.cells.count()],
            insts: Vec::new(),
            written_at: vec![0; listing.cells.count()],
            positions: vec![0; ranges.end as usize + 1],
            earliest: 0,
            early: Vec::new(),
        };
        out.function.registers.reserve(old.registers.len());
        let (mut points, mut previous) = (ranges.points.iter(), 0);
        for (index, block) in old.blocks.iter().enumerate() {
            read_ahead(&old.blocks, index);
            out.insts.reserve(block.insts.len() * if block.insts.len() > LONG_BLOCK { 12 } else { 5 } / 4);
            out.earliest = points.clone().next().copied().unwrap_or(0);
            for ((node, inst), &point) in listing.nodes_of(index).iter().zip(&block.insts).zip(&mut points) {
                if std::mem::replace(&mut previous, point) != point {
                    out.positions[point as usize] = out.insts.len() as u32;
                }
                match node.has(Traits::COPY | Traits::UNDEF) {
                    true => self.rewrite_copy(inst, point, &mut out),
                    false => self.rewrite_instruction(node, inst, point, &mut out),
                }
                listing.writes(node).iter().for_each(|&cell| out.written_at[cell as usize] = point);
                if node.has(Traits::BOUNDARY) && !matches!(inst.kind, Kind::ScheduleBarrier(_)) {
                    out.earliest = point + 1;
                }
            }
            let insts = out.take_block();
            out.function.blocks.push(Block { insts, lane_succs: block.lane_succs.clone(), ..*block });
        }
        (out.function, out.files)
    }

    /// The cells of the bundle that a part lies in.
    fn lanes(&self, part: Part) -> std::ops::Range<usize> {
        let member = self.analysis.bundles.of(part);
        self.analysis.listing.cells.of_part(Part { reg: member.root, first: member.offset, dwords: part.dwords })
    }

    /// What to copy for the value of a part, which is its constant if it has left its file.
    fn source(&self, part: Part, out: &Output) -> Operand {
        let has_left = out.files[part.reg.index()] != self.analysis.files[part.reg.index()];
        match self.constants[part.reg.index()] {
            Some(bits) if has_left => Operand::Const(bits).slice(part.first, part.dwords),
            _ => Operand::Virtual(part),
        }
    }

    /// A register of `file` that still holds the part, and can go on doing so until the instruction at `point`.
    fn renew_loan(
        &mut self,
        part: Part,
        file: File,
        point: Point,
        is_counted: bool,
        out: &mut Output,
    ) -> Option<Operand> {
        let (block, lanes) = (out.function.blocks.len(), self.lanes(part));
        let first = out.loans[lanes.start]?.dword;
        let (mut since, room) = (point, &mut self.room[file.class()? as usize]);
        for (dword, loan) in (first.first..).zip(&out.loans[lanes.clone()]) {
            let loan = loan.filter(|it| it.block == block && it.dword == Part { first: dword, ..first })?;
            since = since.min(loan.until);
        }
        let is_aligned = u32::from(first.first).is_multiple_of(file.alignment(part.dwords, &self.context.isa.limits));
        let end = point - Point::from(is_counted);
        let stay = &mut room[since.min(end) as usize..end as usize];
        let dwords = i32::from(part.dwords);
        if out.files[first.reg.index()] != file || !is_aligned || point - since > LONGEST_STAY {
            return None;
        }
        if stay.iter().rev().any(|&room| room < dwords) {
            return None;
        }
        for loan in out.loans[lanes].iter_mut().flatten() {
            room[loan.until.min(end) as usize..end as usize].iter_mut().for_each(|room| *room -= 1);
            loan.until = point;
        }
        Some(Operand::Virtual(Part { dwords: part.dwords, ..first }))
    }

    fn borrow(&self, part: Part, file: File, until: Point, out: &mut Output) -> Operand {
        let class = file.class().unwrap_or(RegClass::Vgpr);
        let reg = out.function.registers.push(Register { class, dwords: part.dwords });
        out.files.push(file);
        let block = out.function.blocks.len();
        let (ranges, cells) = (&self.analysis.ranges, &self.analysis.listing.cells);
        for ((first, loan), cell) in (0..).zip(&mut out.loans[self.lanes(part)]).zip(cells.of_part(part)) {
            // Where a cell is undefined, its place in the bundle may be another's.
            *loan = (!ranges.may_be_undefined[cell]).then_some(Loan {
                dword: Part { reg, first, dwords: 1 },
                until,
                block,
            });
        }
        Operand::Virtual(Part { reg, first: 0, dwords: part.dwords })
    }

    /// Fills a borrowed register for the instruction at `point`.
    fn reload(&mut self, borrowed: Operand, part: Part, file: File, point: Point, loc: Loc, out: &mut Output) {
        let source = self.source(part, out);
        let (copy, mut start) = (Inst::copy(borrowed, source, loc), point);
        if source.is_register() && out.files[part.reg.index()] == File::Scratch {
            let written = out.written_at[self.analysis.listing.cells.of_part(part)].iter().fold(0, |a, &b| a.max(b));
            let earliest = out.earliest.max(written + 1).max(point.saturating_sub(LONGEST_LEAD));
            let (room, dwords) = (&mut self.room[file as usize], i32::from(part.dwords));
            while start > earliest && room[start as usize - 2] >= dwords {
                start -= 1;
                room[start as usize - 1] -= dwords;
            }
        }
        if start < point { out.early.push((out.positions[start as usize], copy)) } else { out.insts.push(copy) }
    }

    fn rewrite_copy(&mut self, inst: &Inst, point: Point, out: &mut Output) {
        let mut copy = Inst::new(inst.kind, inst.defs(), &[], inst.loc);
        if !is_copy(inst) {
            inst.defs().iter().filter_map(|def| def.part()).for_each(|part| out.loans[self.lanes(part)].fill(None));
            return out.insts.push(copy);
        }
        let bundles = &self.analysis.bundles;
        let stays = |&(to, from): &(Operand, Operand)| {
            to.part().zip(from.part()).is_some_and(|(a, b)| bundles.of(a) == bundles.of(b))
        };
        for piece @ (_, from) in copied_pieces(inst) {
            let Some(part) = from.part().filter(|_| !stays(&piece)) else {
                copy.operands.push(from);
                continue;
            };
            let declared = File::from(self.function.registers[part.reg].class);
            match self.source(part, out) {
                constant @ Operand::Const(_) if inst.kind == Kind::Concat => {
                    copy.operands.extend((0..part.dwords).map(|dword| constant.slice(dword, 1)));
                }
                Operand::Virtual(_) if out.files[part.reg.index()].class().is_none() => {
                    copy.operands.push(self.renew_loan(part, declared, point, false, out).unwrap_or(from));
                }
                source => copy.operands.push(source),
            }
        }
        for (to, _) in copied_pieces(inst).filter(|piece| !stays(piece)) {
            to.part().into_iter().for_each(|part| out.loans[self.lanes(part)].fill(None));
        }
        out.insts.push(copy);
    }

    fn rewrite_instruction(&mut self, node: &Node, inst: &Inst, point: Point, out: &mut Output) {
        let isa = self.context.isa;
        let is_undisturbed = |operand: &Operand| {
            operand.part().is_none_or(|part| {
                let (home, declared) = (out.files[part.reg.index()], self.analysis.files[part.reg.index()]);
                home == declared && home != File::Agpr
            })
        };
        // Only a matrix instruction or assembly can demand AGPRs.
        if !node.has(Traits::CONSTRAINED) && inst.operands.iter().all(is_undisturbed) {
            inst.defs().iter().filter_map(|def| def.part()).for_each(|part| out.loans[self.lanes(part)].fill(None));
            return out.insts.push(inst.clone());
        }
        let mut files: smallvec::SmallVec<[Option<File>; 8]> = smallvec::SmallVec::new();
        for (index, operand) in inst.operands.iter().enumerate() {
            let leader = inst.opcode().and_then(|opcode| isa.info(opcode).operands.get(index)?.same_class_as);
            let followed = leader.and_then(|leader| files[usize::from(leader)]).filter(|&file| file != File::Sgpr);
            files.push(operand.part().map(|part| {
                let kinds = accepted_kinds(inst, index, self.function.registers[part.reg].class, isa);
                file_for_operand(kinds, followed.unwrap_or(out.files[part.reg.index()]))
            }));
        }
        for (tied, def) in Constraints::of(inst, self.function, isa).ties {
            let (tied, def) = (usize::from(tied), usize::from(def));
            if files[tied].is_some_and(|file| file != File::Sgpr) && files[def].is_some() {
                files[tied] = files[def];
            }
        }
        let misplaced = |index: usize, out: &Output| {
            inst.operands[index].part().zip(files[index]).filter(|&(part, file)| out.files[part.reg.index()] != file)
        };
        let mut new = inst.clone();
        for index in inst.def_count.into()..inst.operands.len() {
            let Some((part, file)) = misplaced(index, out) else { continue };
            new.operands[index] = self.renew_loan(part, file, point, true, out).unwrap_or_else(|| {
                let borrowed = self.borrow(part, file, point, out);
                self.reload(borrowed, part, file, point, inst.loc, out);
                borrowed
            });
        }
        let position = out.insts.len();
        out.insts.push(new);
        for (index, &def) in inst.defs().iter().enumerate() {
            if let Some((part, file)) = misplaced(index, out) {
                let borrowed = self.borrow(part, file, point + 1, out);
                out.insts[position].operands[index] = borrowed;
                out.insts.push(Inst::copy(def, borrowed, inst.loc));
            } else if let Some(part) = def.part() {
                out.loans[self.lanes(part)].fill(None);
            }
        }
    }
}
