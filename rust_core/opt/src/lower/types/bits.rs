//! Takes scalars out of registers, and puts bits together in them.

use amdgpu_ir::{Flags, IntPredicate, Op, Type, Value, ValueList, low_mask};
use smallvec::SmallVec;

use super::{Lanes, Leaf, Legalizer};

/// The selector byte with which `amdgcn.perm` gives zero.
const ZERO_BYTE: u8 = 0x0c;

/// The bits of a legal value from an offset on. A lane of at most 32 bits lies in one dword, and a wider one starts one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lane {
    pub source: Value,
    pub offset: u32,
}

impl Lane {
    pub fn of(source: Value) -> Lane {
        Lane { source, offset: 0 }
    }

    pub fn after(self, bits: u32) -> Lane {
        Lane { offset: self.offset + bits, ..self }
    }

    fn dword(self) -> (Value, u32) {
        (self.source, self.offset / 32)
    }
}

/// Some bits of a longer row. Rows are sorted, and their gaps are undefined.
#[derive(Clone, Copy)]
pub struct Piece {
    pub lane: Lane,
    pub start: u32,
    pub bits: u32,
}

pub type Row = SmallVec<[Piece; 16]>;

pub fn row(lanes: &[Lane], layout: &[Leaf]) -> Row {
    lanes.iter().zip(layout).map(|(&lane, leaf)| Piece { lane, start: leaf.start, bits: leaf.bits }).collect()
}

/// What one dword is made of: runs of bits that each come from one dword, and constant bits.
#[derive(Default)]
struct Recipe {
    runs: SmallVec<[Piece; 4]>,
    constant: u32,
    constant_mask: u32,
}

impl Legalizer<'_> {
    #[inline]
    pub(super) fn is_undefined(&self, lane: Lane) -> bool {
        self.b.function[lane.source].op == Op::Undef
    }

    pub(super) fn row_of(&mut self, value: Value) -> Row {
        let (span, layout) = (self.span(value), self.layout(self.b.ty(value)));
        row(&self.pool[span], &layout)
    }

    /// Whole dwords of a legal value, as `ty`.
    fn dwords_of(&mut self, source: Value, first: u32, ty: Type) -> Value {
        let source = match self.b.ty(source) {
            same if same == ty && first == 0 => return source,
            Type::F16 => self.b.op(Op::Reinterpret, Type::I32, &[source]),
            Type::I1 => self.b.op(Op::ZExt, Type::I32, &[source]),
            Type::I64 if first == 0 && ty == Type::I32 => return self.b.op(Op::Trunc, ty, &[source]),
            _ => source,
        };
        self.b.slice(source, first, ty)
    }

    /// A lane in its carrier.
    #[inline]
    pub(super) fn element(&mut self, lane: Lane, leaf: Leaf) -> Value {
        if lane.offset == 0 && self.b.ty(lane.source) == leaf.carrier {
            return lane.source;
        }
        if self.is_undefined(lane) {
            return self.b.function.undef(leaf.carrier);
        }
        if leaf.bits > 32 || self.bits(leaf.carrier) == 32 && lane.offset.is_multiple_of(32) {
            return self.dwords_of(lane.source, lane.offset / 32, leaf.carrier);
        }
        let (word, shift) = (self.dwords_of(lane.source, lane.offset / 32, Type::I32), lane.offset % 32);
        if leaf.carrier == Type::I1 {
            let (bit, zero) = (self.b.binary_constant(Op::And, word, 1 << shift), self.b.i32(0));
            return self.b.icmp(IntPredicate::Ne, bit, zero);
        }
        let shifted = self.b.binary_constant(Op::LShr, word, shift.into());
        self.b.cast(if leaf.carrier == Type::F16 { Op::Reinterpret } else { Op::ZExt }, shifted, leaf.carrier)
    }

    /// The lanes of a type whose bits, as in memory, are this row.
    pub(super) fn split_row(&mut self, row: &[Piece], ty: Type) -> Lanes {
        let mut lanes = Lanes::new();
        if let [Piece { lane, start: 0, bits }] = *row
            && let Some((element, count)) = self.b.context.types.as_vector(ty)
            && let stride @ (8 | 16 | 32 | 64) = self.bits(element)
            && lane.offset == 0
            && bits >= count * stride
        {
            (0..count).for_each(|index| lanes.push(lane.after(index * stride)));
            return lanes;
        }
        let layout = self.layout(ty);
        layout.iter().for_each(|leaf| lanes.push(self.gather(row, leaf.start, leaf.bits)));
        lanes
    }

    /// The lanes of a type that lies in one legal value.
    pub(super) fn split_register(&mut self, register: Value, ty: Type) -> Lanes {
        self.split_row(&[Piece { lane: Lane::of(register), start: 0, bits: self.bits(ty) }], ty)
    }

    /// A bitcast.
    pub(super) fn regroup(&mut self, value: Value, ty: Type) -> Lanes {
        let row = self.row_of(value);
        self.split_row(&row, ty)
    }

    /// At most 64 bits of a row as one lane. It builds nothing if they lie side by side somewhere.
    pub(super) fn gather(&mut self, row: &[Piece], start: u32, bits: u32) -> Lane {
        // Most rows have one piece, or pieces of one size.
        let guess = row.first().and_then(|first| start.checked_div(first.bits)).unwrap_or(0) as usize;
        let is_right = row.get(guess).is_some_and(|piece| start.wrapping_sub(piece.start) < piece.bits);
        let row = &row[if is_right { guess } else { row.partition_point(|piece| piece.start + piece.bits <= start) }..];
        if let Some(piece) =
            row.first().filter(|piece| piece.start <= start && start + bits <= piece.start + piece.bits)
        {
            let lane = piece.lane.after(start - piece.start);
            if lane.offset.is_multiple_of(32) || lane.offset % 32 + bits <= 32 {
                return lane;
            }
        }
        if bits > 32 {
            let halves = [self.gather(row, start, 32), self.gather(row, start + 32, bits - 32)];
            if halves[1] == halves[0].after(32) {
                return halves[0];
            }
            let words = halves.map(|lane| self.element(lane, Leaf::dword(0)));
            return Lane::of(self.b.op(Op::Concat, Type::I64, &words));
        }
        let recipe = self.recipe(row, start, bits);
        match *recipe.runs {
            [] if recipe.constant_mask == 0 => self.undefined,
            [] => Lane::of(self.b.i32(recipe.constant)),
            [run] if recipe.constant_mask == 0 && self.lies_in_place(run, bits) => {
                Lane { offset: run.lane.offset - run.start, ..run.lane }
            }
            [low, high] if [low, high].iter().all(|run| self.is_real_half(run)) && high.start == 16 => {
                Lane::of(self.b.op(Op::Build, Type::V2F16, &[low.lane.source, high.lane.source]))
            }
            [_, _, ..] if recipe.is_in_bytes() => Lane::of(self.permute(&recipe)),
            _ => Lane::of(self.shift_together(&recipe, bits)),
        }
    }

    /// Whether the bits around a run in its source can stand for the undefined ones around it here.
    fn lies_in_place(&self, run: Piece, bits: u32) -> bool {
        let shift = (run.lane.offset % 32).checked_sub(run.start);
        self.b.ty(run.lane.source) != Type::I1 && shift.is_some_and(|shift| shift + bits <= 32)
    }

    fn is_real_half(&self, run: &Piece) -> bool {
        self.b.ty(run.lane.source) == Type::F16 && run.bits == 16
    }

    fn recipe(&self, row: &[Piece], start: u32, bits: u32) -> Recipe {
        let mut recipe = Recipe::default();
        for piece in row.iter().take_while(|piece| piece.start < start + bits) {
            let (mut from, to) = (piece.start.max(start), (piece.start + piece.bits).min(start + bits));
            while from < to {
                let lane = piece.lane.after(from - piece.start);
                let count = (to - from).min(32 - lane.offset % 32);
                let run = Piece { lane: self.trace(lane, count), start: from - start, bits: count };
                from += count;
                let data = &self.b.function[run.lane.source];
                if data.op == Op::Const {
                    let (value, mask) = (data.imm.checked_shr(run.lane.offset).unwrap_or(0), low_mask(count));
                    recipe.constant |= ((value & mask) << run.start) as u32;
                    recipe.constant_mask |= (mask << run.start) as u32;
                } else if data.op != Op::Undef {
                    recipe.add(run, data.ty != Type::I1);
                }
            }
        }
        recipe
    }

    /// Where bits came from before they were taken out of a larger value.
    fn trace(&self, mut lane: Lane, bits: u32) -> Lane {
        let function = &*self.b.function;
        for _ in 0..4 {
            let data = &function[lane.source];
            let skipped = match data.op {
                Op::Reinterpret if lane.offset + bits <= 16 => 0,
                Op::Bitcast => 0,
                Op::Trunc if data.ty == Type::I32 => 0,
                Op::Slice => 32 * data.imm as u32,
                Op::LShr if data.ty == Type::I32 => match function.as_constant(function.arg(lane.source, 1)) {
                    Some(count @ (8 | 16 | 24)) if count as u32 + lane.offset + bits <= 32 => count as u32,
                    _ => break,
                },
                _ => break,
            };
            lane = Lane { source: function.arg(lane.source, 0), offset: lane.offset + skipped };
        }
        lane
    }

    /// Picks bytes from two dwords at a time.
    fn permute(&mut self, recipe: &Recipe) -> Value {
        // Each word, with the byte of it that each byte of the result takes.
        let mut words: SmallVec<[(_, [Option<u8>; 4]); 4]> = SmallVec::new();
        for run in &recipe.runs {
            let index = words.iter().position(|word| word.0 == run.lane.dword()).unwrap_or_else(|| {
                words.push((run.lane.dword(), [None; 4]));
                words.len() - 1
            });
            for byte in 0..run.bits / 8 {
                words[index].1[(run.start / 8 + byte) as usize] = Some((run.lane.offset % 32 / 8 + byte) as u8);
            }
        }
        loop {
            let (low, high) = (words.remove(0), (!words.is_empty()).then(|| words.remove(0)));
            let picks: [Option<u8>; 4] = std::array::from_fn(|byte| low.1[byte].or_else(|| Some(high?.1[byte]? + 4)));
            let selector = self.b.i32(u32::from_le_bytes(picks.map(|pick| pick.unwrap_or(ZERO_BYTE))));
            let low_word = self.dwords_of(low.0.0, low.0.1, Type::I32);
            let high_word = high.map_or(low_word, |high| self.dwords_of(high.0.0, high.0.1, Type::I32));
            let merged = self.b.intrinsic(self.target.intrinsics.perm, Type::I32, &[high_word, low_word, selector]);
            if words.is_empty() {
                return self.b.binary_constant(Op::Or, merged, recipe.constant.into());
            }
            words.push(((merged, 0), std::array::from_fn(|byte| picks[byte].map(|_| byte as u8))));
        }
    }

    fn shift_together(&mut self, recipe: &Recipe, bits: u32) -> Value {
        let mut result = self.b.i32(recipe.constant);
        for run in &recipe.runs {
            let placed = if self.b.ty(run.lane.source) == Type::I1 {
                let (set, clear) = (self.b.i32(1 << run.start), self.b.i32(0));
                self.b.select(run.lane.source, set, clear)
            } else {
                let word = self.dwords_of(run.lane.source, run.lane.offset / 32, Type::I32);
                let (from, to) = (run.lane.offset % 32, run.start);
                let moved =
                    self.b.binary_constant(if to > from { Op::Shl } else { Op::LShr }, word, to.abs_diff(from).into());
                let is_clean = (from == 0 || to == 0) && (to + run.bits == bits || from + run.bits == 32);
                let mask = if is_clean { u64::MAX } else { low_mask(run.bits) << to };
                self.b.binary_constant(Op::And, moved, mask as i64)
            };
            result = self.b.value(Op::Or, Type::I32, &[placed, result], 0, Flags::DISJOINT);
        }
        result
    }

    /// The dwords of a row from bit `start` on, as one value of a legal type. Only `bits` of them matter.
    pub(super) fn assemble(&mut self, row: &[Piece], start: u32, bits: u32, ty: Type) -> Value {
        if self.bits(ty) <= 32 {
            let lane = self.gather(row, start, bits);
            return self.element(lane, Leaf { carrier: ty, bits, start });
        }
        let mut runs: SmallVec<[(Lane, u32); 16]> = SmallVec::new();
        for offset in (0..bits).step_by(32) {
            let lane = self.gather(row, start + offset, (bits - offset).min(32));
            match runs.last_mut() {
                Some((first, dwords)) if first.after(32 * *dwords) == lane && lane.offset.is_multiple_of(32) => {
                    *dwords += 1
                }
                _ => runs.push((lane, 1)),
            }
        }
        let mut parts = ValueList::new();
        for &(lane, dwords) in &runs {
            let is_all = lane.offset == 0 && self.bits(self.b.ty(lane.source)) == 32 * dwords;
            parts.push(if is_all {
                lane.source
            } else if dwords == 1 {
                self.element(lane, Leaf::dword(0))
            } else {
                let part = if runs.len() == 1 { ty } else { self.b.context.types.dword_tuple(dwords) };
                self.dwords_of(lane.source, lane.offset / 32, part)
            });
        }
        self.b.op(Op::Concat, ty, &parts)
    }
}

impl Recipe {
    fn add(&mut self, run: Piece, may_merge: bool) {
        if let Some(last) = self.runs.last_mut()
            && may_merge
            && last.lane.after(run.start - last.start) == run.lane
            && last.lane.dword() == run.lane.dword()
            && self.constant_mask >> last.start == 0
        {
            last.bits = run.start + run.bits - last.start;
        } else {
            self.runs.push(run);
        }
    }

    fn is_in_bytes(&self) -> bool {
        self.runs.iter().all(|run| (run.start | run.bits | run.lane.offset) % 8 == 0)
    }
}
