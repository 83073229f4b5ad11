//! Live ranges: for each cell, where it is live and which value it holds there.

use amdgpu_isa::{Implicit, Isa, Reg};

use super::segments::UNDEFINED;
use super::traits::is_special;
use super::{Cells, Constraints, Listing, Live, Node, Point, Segment, Segments, Traits, copied_pieces};
use crate::finalize::{Condition, Exit};
use crate::mir::{Function, Inst, Kind, Operand, read_ahead};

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
    pub segments: Segments,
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
}

/// A value below the number of cells is that of the cell's only def. Others hold for one segment only.
struct Builder<'a> {
    function: &'a Function,
    listing: &'a Listing,
    isa: &'a Isa,
    ranges: Ranges,
    /// For each physical register, one more than the index of its last range in `fixed`.
    last_fixed: Vec<[u32; 3]>,
    /// What the dwords of the current copy get.
    values: Vec<u32>,
    next_value: u32,
    point: Point,
    loop_depth: u8,
}

impl Ranges {
    pub fn new(function: &Function, listing: &Listing, isa: &Isa) -> Ranges {
        let (cells, insts) = (listing.cells.count(), listing.nodes.len());
        let ranges = Ranges {
            segments: Segments::new(cells),
            fixed: Vec::with_capacity(32),
            moves: Vec::with_capacity(listing.nodes.iter().filter(|node| node.has(Traits::COPY)).count() + insts / 4),
            points: Vec::with_capacity(insts),
            calls: Vec::new(),
            end: 0,
            may_be_undefined: listing.facts.iter().map(|it| it.defs == 0).collect(),
        };
        let (last_fixed, values, next_value) = (Vec::with_capacity(128), Vec::with_capacity(32), cells as u32);
        let mut builder =
            Builder { function, listing, isa, ranges, last_fixed, values, next_value, point: 0, loop_depth: 0 };
        (0..function.blocks.len()).for_each(|index| builder.add_block(index));
        builder.finish()
    }
}

impl Builder<'_> {
    fn add_block(&mut self, index: usize) {
        let (block, listing) = (&self.function.blocks[index], self.listing);
        read_ahead(&self.function.blocks, index);
        self.loop_depth = block.loop_depth;
        listing.liveness.for_each(index, Live::Opened, |cell| self.open(cell));
        let mut is_in_copies = false;
        for (node, inst) in listing.nodes_of(index).iter().zip(&block.insts) {
            let is_movement = node.has(Traits::COPY | Traits::UNDEF);
            let can_share =
                is_movement && !matches!(inst.operands.first(), Some(&Operand::Physical(it)) if is_special(it));
            if !(can_share && is_in_copies && !self.names_what_was_just_written(node, inst)) {
                self.point += 1;
            }
            is_in_copies = can_share;
            let point = self.point;
            self.ranges.points.push(point);
            listing.reads(node).iter().for_each(|&cell| self.ranges.segments.current(cell as usize).end = point);
            if is_movement {
                self.add_copy(node, inst);
                continue;
            }
            if node.has(Traits::CONSTRAINED | Traits::FIXED) {
                self.constrain(node, inst);
            }
            for &cell in listing.writes(node) {
                let value = self.new_value(cell as usize);
                self.ranges.segments.begin(cell as usize, Segment { start: point, end: point + 1, value });
            }
        }
        self.point += 1;
        if let Exit::Branch { condition: Condition::Vccz | Condition::Vccnz, .. } = block.exit {
            self.read_physical(self.isa.vcc(), self.point);
        }
        listing.liveness.for_each(index, Live::Closed, |cell| self.ranges.segments.current(cell).end = self.point);
    }

    #[inline]
    fn open(&mut self, cell: usize) {
        let (old, start) = (*self.ranges.segments.current(cell), self.point);
        let value = if self.listing.has_many_defs(cell) { self.new_value(cell) } else { old.value };
        if old.end != start || old.value != value {
            self.ranges.segments.begin(cell, Segment { start, end: start, value });
        }
    }

    #[inline]
    fn new_value(&mut self, cell: usize) -> u32 {
        let has_many_defs = self.listing.has_many_defs(cell);
        self.next_value += u32::from(has_many_defs);
        if has_many_defs { self.next_value } else { cell as u32 }
    }

    fn last_fixed(&self, reg: Reg, index: u16) -> Option<usize> {
        (self.last_fixed.get(usize::from(index))?[reg.class as usize] as usize).checked_sub(1)
    }

    #[inline(never)]
    fn read_physical(&mut self, reg: Reg, end: Point) {
        for index in (reg.index..reg.end()).filter(|_| !is_special(reg)) {
            match self.last_fixed(reg, index) {
                Some(last) => self.ranges.fixed[last].end = self.ranges.fixed[last].end.max(end),
                None => self.write_physical(Reg::new(reg.class, index, 1), 0, end),
            }
        }
    }

    #[inline(never)]
    fn write_physical(&mut self, reg: Reg, start: Point, end: Point) {
        if is_special(reg) {
            return;
        }
        self.last_fixed.resize(self.last_fixed.len().max(reg.end().into()), [0; 3]);
        for index in reg.index..reg.end() {
            self.ranges.fixed.push(Fixed { reg: Reg::new(reg.class, index, 1), start, end });
            self.last_fixed[usize::from(index)][reg.class as usize] = self.ranges.fixed.len() as u32;
        }
    }

    fn names_what_was_just_written(&mut self, node: &Node, inst: &Inst) -> bool {
        let mut is_named = false;
        for cells in [self.listing.reads(node), self.listing.writes(node)] {
            cells.iter().for_each(|&cell| is_named |= self.ranges.segments.current(cell as usize).start == self.point);
        }
        let is_new =
            |reg, index| self.last_fixed(reg, index).is_some_and(|it| self.ranges.fixed[it].start == self.point);
        is_named
            || node.has(Traits::FIXED)
                && inst.operands.iter().any(|&operand| {
                    matches!(operand, Operand::Physical(reg) if (reg.index..reg.end()).any(|index| is_new(reg, index)))
                })
    }

    #[inline]
    fn add_move(&mut self, to: Operand, from: Operand, is_wish: bool, is_copy: bool) {
        if !matches!(from, Operand::Off) {
            self.ranges.moves.push(Move { point: self.point, to, from, loop_depth: self.loop_depth, is_wish, is_copy });
        }
    }

    /// What one cell holds, if another would hold the same after a copy.
    #[inline]
    fn value_copied(&mut self, to: usize, from: usize) -> Option<u32> {
        let (value, facts) = (self.ranges.segments.current(from).value, &self.listing.facts);
        let is_alike = value == UNDEFINED || facts[to].is_vector == facts[from].is_vector;
        (is_alike && from != Cells::OUTSIDE as usize).then_some(value)
    }

    fn add_copy(&mut self, node: &Node, inst: &Inst) {
        let (point, listing) = (self.point, self.listing);
        let writes = listing.writes(node);
        self.values.clear();
        if node.has(Traits::UNDEF) {
            self.values.resize(writes.len(), UNDEFINED);
        } else {
            for (to, from) in copied_pieces(inst) {
                if let Operand::Physical(reg) = from {
                    self.read_physical(reg, point);
                }
                self.add_move(to, from, false, true);
            }
            if let Operand::Physical(reg) = inst.operands[0] {
                self.write_physical(reg, point, point + 1);
            }
            for (to, from) in listing.copied_cells(node) {
                let lasts = |&value: &u32| value < listing.facts.len() as u32 || value == UNDEFINED;
                let copied = self.value_copied(to, from).filter(lasts);
                let value = copied.unwrap_or_else(|| self.new_value(to));
                self.values.push(value);
            }
        }
        for (&cell, &value) in writes.iter().zip(&self.values) {
            self.ranges.may_be_undefined[cell as usize] |= value == UNDEFINED;
            self.ranges.segments.begin(cell as usize, Segment { start: point, end: point, value });
        }
    }

    /// Does all for an instruction but to read and write its cells.
    #[inline(never)]
    fn constrain(&mut self, node: &Node, inst: &Inst) {
        let point = self.point;
        let constraints = match node.has(Traits::CONSTRAINED) {
            true => Constraints::of(inst, self.function, self.isa),
            false => Constraints::default(),
        };
        for (index, &operand) in (inst.def_count..).zip(inst.uses()) {
            let is_exposed = constraints.clobbers_early && !constraints.ties.iter().any(|&(tied, _)| tied == index);
            let end = point + Point::from(is_exposed && constraints.accumulator != Some(index));
            if is_exposed || matches!(operand, Operand::Physical(_)) {
                self.hold(operand, end);
            }
        }
        for &(tied, def) in &constraints.ties {
            self.tie(inst.operands[usize::from(def)], inst.operands[usize::from(tied)], false);
        }
        if let Some(accumulator) = constraints.accumulator {
            self.tie(inst.operands[0], inst.operands[usize::from(accumulator)], true);
        }
        match inst.kind {
            Kind::Real(opcode) if node.has(Traits::FIXED) => {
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
                self.hold(inst.uses()[1], point + 1);
            }
            _ => {}
        }
        for &def in inst.defs() {
            if let Operand::Physical(reg) = def {
                self.write_physical(reg, point, point + 1);
            }
        }
    }

    /// Keeps a use until `end`, and the results of this instruction even out of its undefined dwords.
    fn hold(&mut self, operand: Operand, end: Point) {
        if let Operand::Physical(reg) = operand {
            self.read_physical(reg, end);
        }
        for cell in self.listing.cells.of(operand) {
            let current = self.ranges.segments.current(cell);
            current.end = current.end.max(end);
            if current.value == UNDEFINED {
                self.next_value += 1;
                let held = Segment { start: self.point - 1, end: self.point + 1, value: self.next_value };
                self.ranges.segments.push(cell, held);
            }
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
        let mut sources = self.listing.cells.of(tied);
        let otherwise = if tied == Operand::Off { Cells::NOTHING } else { Cells::OUTSIDE };
        for cell in self.listing.cells.of(def) {
            self.next_value += 1;
            let value =
                self.value_copied(cell, sources.next().unwrap_or(otherwise as usize)).unwrap_or(self.next_value);
            let current = self.ranges.segments.current(cell);
            if value != UNDEFINED && (current.end <= start || current.value == UNDEFINED) {
                self.ranges.segments.begin(cell, Segment { start, end, value });
            }
        }
    }

    /// Drops the dwords of copies that are undefined or never read.
    fn finish(self) -> Ranges {
        let mut ranges = self.ranges;
        ranges.end = self.point;
        ranges.segments.finish();
        let (segments, cells) = (&ranges.segments, &self.listing.cells);
        let point_of = |it: &Move| it.point - Point::from(!it.is_copy);
        let is_whole = |it: &Move| cells.of(it.to).all(|cell| segments.is_live(cell, point_of(it)));
        let Some(first_broken) = ranges.moves.iter().position(|it| !is_whole(it)) else { return ranges };
        for whole in ranges.moves.split_off(first_broken) {
            let (mut first, dwords) = (0, whole.to.dwords());
            let mut keep = |first: u8, end: u8| match end - first {
                0 => {}
                count if count == dwords => ranges.moves.push(whole),
                count => ranges.moves.push(Move {
                    to: whole.to.slice(first, count),
                    from: whole.from.slice(first, count),
                    ..whole
                }),
            };
            for (cell, dword) in cells.of(whole.to).zip(0..) {
                if !segments.is_live(cell, point_of(&whole)) {
                    keep(first, dword);
                    first = dword + 1;
                }
            }
            keep(first, dwords);
        }
        ranges
    }
}
