//! Live ranges: for each cell, where it is live and which value it holds there.

use amdgpu_isa::{Implicit, Isa, Reg, RegClass};
use smallvec::SmallVec;

use super::{BlockLiveness, Cells, Constraints, copied_pieces, graph_of, is_copy};
use crate::finalize::{Condition, Exit};
use crate::mir::{Function, Inst, Kind, Operand};

/// The gap after an instruction, or at the start of a block. Neighbouring copies that do not depend on each other
/// share a point, and happen at once.
pub type Point = u32;

/// A value that is made at point `start` and last read by the instruction at point `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: Point,
    pub end: Point,
    /// Segments with the same value hold the same bits where they overlap, so they can share a register.
    pub value: u32,
}

/// In order, and apart from each other.
pub type Segments = SmallVec<[Segment; 2]>;

/// A physical register that is taken from `start` to before `end`.
#[derive(Clone, Copy, Debug)]
pub struct Fixed {
    pub reg: Reg,
    pub start: Point,
    pub end: Point,
}

/// Dwords that are copied, all of them defined and needed.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// That of the copy, or of the instruction whose tied use is moved into place.
    pub point: Point,
    pub to: Operand,
    pub from: Operand,
    pub loop_depth: u8,
    /// Nothing has to move, but it is best if both are one register.
    pub is_wish: bool,
    is_copy: bool,
}

impl Move {
    /// It brings a use to the register of a def, just before their instruction.
    pub fn is_tie(&self) -> bool {
        !self.is_copy
    }
}

#[derive(Clone, Debug)]
pub struct Ranges {
    pub cells: Cells,
    /// For each cell.
    pub segments: Vec<Segments>,
    pub fixed: Vec<Fixed>,
    /// In order.
    pub moves: Vec<Move>,
    /// Of every instruction, in layout order.
    pub points: Vec<Point>,
    /// Each with the function that it calls, if that is known.
    pub calls: Vec<(Point, Option<u32>)>,
    /// One past the last point.
    pub end: Point,
    /// For each cell.
    pub may_be_undefined: Vec<bool>,
    def_counts: Vec<u8>,
}

const UNDEFINED: u32 = u32::MAX;
/// Scalar registers from here on are never allocated.
const FIRST_SPECIAL: u16 = Reg::TTMP0;

#[derive(Clone, Copy)]
struct CellState {
    /// Below the number of cells, it is the value of that cell's only def. Others hold for one segment only.
    value: u32,
    written_at: Point,
}

struct Builder<'a> {
    function: &'a Function,
    isa: &'a Isa,
    ranges: Ranges,
    states: Vec<CellState>,
    /// For each class and physical register, one more than the index of its last range in `fixed`.
    last_fixed: [Vec<u32>; 3],
    next_value: u32,
    point: Point,
    loop_depth: u8,
}

impl Ranges {
    pub fn new(function: &Function, isa: &Isa) -> Ranges {
        let cells = Cells::new(function);
        let mut liveness = BlockLiveness::new(function, &cells);
        let count = cells.count();
        let insts = function.blocks.iter().map(|block| block.insts.len()).sum();
        let ranges = Ranges {
            cells,
            segments: std::iter::repeat_with(Segments::new).take(count).collect(),
            fixed: Vec::new(),
            moves: Vec::with_capacity(insts / 2),
            points: Vec::with_capacity(insts),
            calls: Vec::new(),
            end: 0,
            may_be_undefined: liveness.def_counts.iter().map(|&count| count == 0).collect(),
            def_counts: std::mem::take(&mut liveness.def_counts),
        };
        let states = vec![CellState { value: UNDEFINED, written_at: 0 }; count];
        let last_fixed = Default::default();
        let mut builder =
            Builder { function, isa, ranges, states, last_fixed, next_value: count as u32, point: 0, loop_depth: 0 };
        for index in 0..function.blocks.len() {
            builder.add_block(index, &liveness);
        }
        builder.finish()
    }

    /// Whether the operand is a register that several instructions write, as one that stands for a phi.
    pub fn has_many_defs(&self, operand: Operand) -> bool {
        self.cells.of(operand).next().is_some_and(|cell| self.def_counts[cell] > 1)
    }

    fn is_live(&self, cell: usize, point: Point) -> bool {
        let segments = &self.segments[cell];
        segments.get(segments.partition_point(|it| it.end <= point)).is_some_and(|it| it.start <= point)
    }
}

impl Builder<'_> {
    fn add_block(&mut self, index: usize, liveness: &BlockLiveness) {
        let block = &self.function.blocks[index];
        self.loop_depth = block.loop_depth;
        for &cell in liveness.opened.of(index) {
            self.open(cell as usize);
        }
        let mut is_in_copies = false;
        for inst in &block.insts {
            let can_share = inst.kind == Kind::Undef || is_copy(inst) && !is_special(inst.operands[0]);
            if !(can_share && is_in_copies && !self.names_what_was_just_written(inst)) {
                self.point += 1;
            }
            is_in_copies = can_share;
            self.ranges.points.push(self.point);
            match inst.kind {
                Kind::Copy | Kind::Concat => self.add_copy(inst),
                Kind::Undef => inst.defs().iter().for_each(|&def| self.forget(def)),
                _ => self.add_instruction(inst),
            }
        }
        self.point += 1;
        if let Exit::Branch { condition: Condition::Vccz | Condition::Vccnz, .. } = block.exit {
            self.read(Operand::Physical(self.isa.vcc()), self.point);
        }
        for &cell in liveness.closed.of(index) {
            self.extend(cell as usize, self.point);
        }
    }

    fn open(&mut self, cell: usize) {
        if self.ranges.def_counts[cell] > 1 {
            self.states[cell].value = self.new_value(cell);
        }
        let (value, start) = (self.states[cell].value, self.point);
        let goes_on = self.ranges.segments[cell].last().is_some_and(|last| last.end == start && last.value == value);
        if value != UNDEFINED && !goes_on {
            self.ranges.segments[cell].push(Segment { start, end: start, value });
        }
    }

    #[inline]
    fn new_value(&mut self, cell: usize) -> u32 {
        if self.ranges.def_counts[cell] == 1 {
            return cell as u32;
        }
        self.next_value += 1;
        self.next_value
    }

    #[inline]
    fn extend(&mut self, cell: usize, end: Point) {
        if self.states[cell].value != UNDEFINED
            && let Some(last) = self.ranges.segments[cell].last_mut()
        {
            last.end = last.end.max(end);
        }
    }

    #[inline]
    fn define(&mut self, cell: usize, value: u32, end: Point) {
        let (start, segments) = (self.point, &mut self.ranges.segments[cell]);
        self.states[cell] = CellState { value, written_at: start };
        if let Some(last) = segments.last_mut() {
            last.end = last.end.min(start);
        }
        if value == UNDEFINED {
            self.ranges.may_be_undefined[cell] = true;
        } else {
            segments.push(Segment { start, end, value });
        }
    }

    fn forget(&mut self, def: Operand) {
        self.ranges.cells.of(def).for_each(|cell| self.define(cell, UNDEFINED, 0));
    }

    #[inline]
    fn read(&mut self, operand: Operand, end: Point) {
        match operand {
            Operand::Virtual(part) => self.ranges.cells.of_part(part).for_each(|cell| self.extend(cell, end)),
            Operand::Physical(reg) if !is_special(operand) => self.read_physical(reg, end),
            _ => {}
        }
    }

    fn last_fixed(&self, reg: Reg, index: u16) -> Option<usize> {
        (*self.last_fixed[reg.class as usize].get(usize::from(index))? as usize).checked_sub(1)
    }

    fn read_physical(&mut self, reg: Reg, end: Point) {
        for index in reg.index..reg.end() {
            match self.last_fixed(reg, index) {
                Some(last) => self.ranges.fixed[last].end = self.ranges.fixed[last].end.max(end),
                None => self.write_physical(Reg::new(reg.class, index, 1), 0, end),
            }
        }
    }

    fn write_physical(&mut self, reg: Reg, start: Point, end: Point) {
        if is_special(Operand::Physical(reg)) {
            return;
        }
        let last_fixed = &mut self.last_fixed[reg.class as usize];
        last_fixed.resize(last_fixed.len().max(reg.end().into()), 0);
        for index in reg.index..reg.end() {
            self.ranges.fixed.push(Fixed { reg: Reg::new(reg.class, index, 1), start, end });
            last_fixed[usize::from(index)] = self.ranges.fixed.len() as u32;
        }
    }

    fn names_what_was_just_written(&self, inst: &Inst) -> bool {
        inst.operands.iter().any(|&operand| match operand {
            Operand::Physical(reg) => (reg.index..reg.end()).any(|index| {
                self.last_fixed(reg, index).is_some_and(|last| self.ranges.fixed[last].start == self.point)
            }),
            _ => self.ranges.cells.of(operand).any(|cell| self.states[cell].written_at == self.point),
        })
    }

    fn add_move(&mut self, to: Operand, from: Operand, is_wish: bool, is_copy: bool) {
        if from != Operand::Off {
            self.ranges.moves.push(Move { point: self.point, to, from, loop_depth: self.loop_depth, is_wish, is_copy });
        }
    }

    /// What a dword of `from` holds, if a cell of `to` would hold the same.
    #[inline]
    fn value_copied(&self, to: Operand, from: Operand, dword: usize) -> Option<u32> {
        let Operand::Virtual(part) = from else { return (from == Operand::Off).then_some(UNDEFINED) };
        let value = self.states[self.ranges.cells.of_part(part).start + dword].value;
        let graph = |operand| self.function.class_of(operand).map(graph_of);
        (value == UNDEFINED || graph(to) == graph(from)).then_some(value)
    }

    fn add_copy(&mut self, inst: &Inst) {
        let mut values: SmallVec<[Option<u32>; 16]> = SmallVec::new();
        for (to, from) in copied_pieces(inst) {
            self.read(from, self.point);
            self.add_move(to, from, false, true);
            values.extend((0..to.dwords().into()).map(|dword| self.value_copied(to, from, dword)));
        }
        if let Operand::Physical(reg) = inst.operands[0] {
            self.write_physical(reg, self.point, self.point + 1);
        }
        let count = self.states.len() as u32;
        for (cell, value) in self.ranges.cells.of(inst.operands[0]).zip(values) {
            let value =
                value.filter(|&value| value < count || value == UNDEFINED).unwrap_or_else(|| self.new_value(cell));
            self.define(cell, value, self.point);
        }
    }

    fn add_instruction(&mut self, inst: &Inst) {
        let point = self.point;
        let constraints = Constraints::of(inst, self.function, self.isa);
        let is_tied = |index: u8| constraints.ties.iter().any(|&(tied, _)| tied == index);
        for (index, &operand) in (inst.def_count..).zip(inst.uses()) {
            let outlasts = constraints.clobbers_early && !is_tied(index) && constraints.accumulator != Some(index);
            self.read(operand, point + Point::from(outlasts));
            if constraints.clobbers_early && !is_tied(index) {
                self.hold_undefined(operand);
            }
        }
        for &(tied, def) in &constraints.ties {
            self.tie(inst.operands[usize::from(def)], inst.operands[usize::from(tied)], false);
        }
        if let Some(accumulator) = constraints.accumulator {
            self.tie(inst.operands[0], inst.operands[usize::from(accumulator)], true);
        }
        match inst.kind {
            Kind::Real(opcode) => {
                let info = self.isa.info(opcode);
                if info.reads.contains(Implicit::VCC) {
                    self.read_physical(self.isa.vcc(), point);
                }
                if info.writes.contains(Implicit::VCC) {
                    self.write_physical(self.isa.vcc(), point, point + 1);
                }
            }
            Kind::Assembly(index) => {
                for &reg in &self.function.assemblies[index as usize].clobbers {
                    self.write_physical(reg, point - 1, point + 1);
                }
            }
            Kind::Call { callee } => {
                self.ranges.calls.push((point, callee));
                // The stack pointer is moved back by as much after the call.
                self.read(inst.uses()[1], point + 1);
            }
            _ => {}
        }
        for &def in inst.defs() {
            if let Operand::Physical(reg) = def {
                self.write_physical(reg, point, point + 1);
            }
            for cell in self.ranges.cells.of(def) {
                let value = self.new_value(cell);
                self.define(cell, value, point + 1);
            }
        }
    }

    /// Keeps the results of this instruction even out of the undefined dwords of a use.
    fn hold_undefined(&mut self, operand: Operand) {
        for cell in self.ranges.cells.of(operand).filter(|&cell| self.states[cell].value == UNDEFINED) {
            let segments = &mut self.ranges.segments[cell];
            let start = segments.last().map_or(0, |last| last.end).max(self.point - 1);
            self.next_value += 1;
            segments.push(Segment { start, end: self.point + 1, value: self.next_value });
        }
    }

    /// Gives `def` the value of `tied` in the gap before the instruction: they can then be one register or apart.
    fn tie(&mut self, def: Operand, tied: Operand, is_wish: bool) {
        if def == tied || !def.is_register() {
            return;
        }
        let (start, end) = (self.point - 1, self.point);
        self.add_move(def, tied, is_wish, false);
        if let Operand::Physical(reg) = def {
            self.write_physical(reg, start, end);
        }
        for (dword, cell) in self.ranges.cells.of(def).enumerate() {
            self.next_value += 1;
            let value = self.value_copied(def, tied, dword).unwrap_or(self.next_value);
            let is_free = self.ranges.segments[cell].last().is_none_or(|last| last.end <= start);
            if value != UNDEFINED && is_free {
                self.ranges.segments[cell].push(Segment { start, end, value });
            }
        }
    }

    /// Drops the dwords of copies that are undefined or never read.
    fn finish(self) -> Ranges {
        let mut ranges = self.ranges;
        ranges.end = self.point;
        for segments in &mut ranges.segments {
            if segments.iter().any(|segment| segment.start >= segment.end) {
                segments.retain(|segment| segment.start < segment.end);
            }
        }
        let mut needed = Vec::with_capacity(ranges.moves.len());
        for whole in &ranges.moves {
            let Some(part) = whole.to.part() else {
                needed.push(*whole);
                continue;
            };
            let (cell, point) = (ranges.cells.of_part(part).start, whole.point - Point::from(!whole.is_copy));
            let mut first = 0;
            for dword in 0..=part.dwords {
                if dword == part.dwords || !ranges.is_live(cell + usize::from(dword), point) {
                    if dword > first {
                        let (to, from) = (whole.to.slice(first, dword - first), whole.from.slice(first, dword - first));
                        needed.push(Move { to, from, ..*whole });
                    }
                    first = dword.saturating_add(1);
                }
            }
        }
        ranges.moves = needed;
        ranges
    }
}

#[inline]
fn is_special(operand: Operand) -> bool {
    matches!(operand, Operand::Physical(reg) if reg.class == RegClass::Sgpr && reg.index >= FIRST_SPECIAL)
}
