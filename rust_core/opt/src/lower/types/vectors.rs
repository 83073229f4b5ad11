//! Operations on vectors and aggregates.

use amdgpu_ir::{Flags, IntPredicate, Op, Result, Type, Value, ValueList};
use smallvec::{SmallVec, smallvec};

use super::{Lane, Lanes, Legalizer, Operation, Scalar};

/// Above this many lanes, an insert looks whether it may change its operand's lanes instead of copying them.
const CHEAP_TO_COPY: usize = 64;

impl Legalizer<'_> {
    pub(super) fn extract(&mut self, whole: Value, index: u64) -> Lanes {
        let (first, ty) = (self.span(whole).start, self.b.ty(whole));
        match self.member_lanes(ty, index) {
            Some(lanes) => Lanes::from_slice(&self.pool[first..][lanes]),
            None => smallvec![self.undefined; self.layout(self.b.context.types.scalar(ty)).len()],
        }
    }

    pub(super) fn insert(&mut self, inst: Value, whole: Value, member: Value, index: u64) {
        let (mut span, new) = (self.span(whole), self.lanes(member));
        if span.len() <= CHEAP_TO_COPY
            || self.b.function.block_of(whole).is_none()
            || self.b.function.use_count(whole) != 1
        {
            self.pool.extend_from_within(span.clone());
            span = self.pool.len() - span.len()..self.pool.len();
        }
        if let Some(lanes) = self.member_lanes(self.b.ty(whole), index) {
            self.pool[span.start..][lanes].copy_from_slice(&new);
        }
        self.dissolved[inst].lanes = (span.start as u32, span.end as u32);
        self.obsolete.push(inst);
    }

    pub(super) fn shuffle(&mut self, ty: Type, left: Value, right: Value, mask: Value) -> Lanes {
        let (left, right) = (self.span(left), self.span(right));
        let stride = self.bits(self.b.context.types.scalar(ty)).div_ceil(64) as usize;
        let mut lanes = Lanes::with_capacity(stride * self.b.context.types.member_count(ty) as usize);
        for index in 0..self.b.context.types.member_count(ty) {
            let picked = self.b.mask_element(mask, index).map(|picked| picked as usize * stride);
            match picked.and_then(|picked| left.clone().chain(right.clone()).nth(picked)) {
                Some(first) if stride == 1 => lanes.push(self.pool[first]),
                Some(first) => lanes.extend_from_slice(&self.pool[first..first + stride]),
                None => lanes.resize(lanes.len() + stride, self.undefined),
            }
        }
        lanes
    }

    /// A tree of selects, with a level for each bit of the index. Packed elements are picked by dword and then shifted.
    pub(super) fn extract_dynamic(&mut self, vector: Value, index: Value) -> Lanes {
        let (ty, index) = (self.b.ty(vector), self.index(index));
        let element = self.b.context.types.scalar(ty);
        let (stride, bits) = (self.layout(element).len(), self.bits(element));
        let per_part = if self.is_packed(ty) { 32 / bits } else { 1 };
        let (mut parts, mut bit) = (self.parts(vector), i64::from(per_part));
        while parts.len() > stride {
            let (masked, zero) = (self.b.binary_constant(Op::And, index, bit), self.b.i32(0));
            let is_even = self.b.icmp(IntPredicate::Eq, masked, zero);
            let mut picked = ValueList::new();
            for pair in parts.chunks(2 * stride) {
                for (word, &even) in pair[..stride].iter().enumerate() {
                    picked.push(pair.get(stride + word).map_or(even, |&odd| self.b.select(is_even, even, odd)));
                }
            }
            (parts, bit) = (picked, 2 * bit);
        }
        if per_part > 1 {
            let within = self.b.binary_constant(Op::And, index, (per_part - 1).into());
            let shift = self.b.binary_constant(Op::Shl, within, bits.ilog2().into());
            parts[0] = self.b.binary(Op::LShr, parts[0], shift);
        }
        parts.into_iter().map(Lane::of).collect()
    }

    pub(super) fn insert_dynamic(&mut self, vector: Value, member: Value, index: Value) -> Lanes {
        let (old, new, index) = (self.elements(vector), self.elements(member), self.index(index));
        let mut lanes = Lanes::new();
        for (position, words) in (0..).zip(old.chunks(new.len())) {
            let position = self.b.i32(position);
            let is_here = self.b.icmp(IntPredicate::Eq, index, position);
            lanes.extend(new.iter().zip(words).map(|(&new, &old)| Lane::of(self.b.select(is_here, new, old))));
        }
        lanes
    }

    /// Element `index` of a vector, or a scalar itself. `first` is where its lanes start.
    fn scalar_at(&mut self, ty: Type, first: usize, index: u32) -> Scalar {
        let element = self.b.context.types.scalar(ty);
        let index = if element == ty { 0 } else { index as usize };
        if self.bits(element) <= 64 {
            return Scalar::new(element, self.element(self.pool[first + index], self.whole_leaf(element)));
        }
        let layout = self.layout(element);
        let words = (first + index * layout.len()..).zip(layout.iter());
        Scalar { ty: element, words: words.map(|(lane, &leaf)| self.element(self.pool[lane], leaf)).collect() }
    }

    /// Arithmetic, on pairs of elements where the processor can.
    pub(super) fn elementwise(&mut self, operation: Operation, ty: Type, args: &[Value]) -> Result<Lanes> {
        let (element, count) = self.b.context.types.as_vector(ty).unwrap_or((ty, 1));
        let has_pairs = count > 1
            && self.target.has_packed(&self.b.context.types, operation.op, element)
            && args.iter().all(|&arg| self.b.ty(arg) == ty);
        let mut lanes = if has_pairs { self.on_pairs(operation, element, count / 2, args) } else { Lanes::new() };
        if lanes.len() == count as usize && has_pairs {
            return Ok(lanes);
        }
        let firsts: SmallVec<[usize; 3]> = args.iter().map(|&arg| self.span(arg).start).collect();
        for index in lanes.len() as u32..count {
            let mut operands = SmallVec::<[Scalar; 3]>::new();
            for (&arg, &first) in args.iter().zip(&firsts) {
                operands.push(self.scalar_at(self.b.ty(arg), first, index));
            }
            self.operate(operation, element, &operands)?.words.iter().for_each(|&word| lanes.push(Lane::of(word)));
        }
        Ok(lanes)
    }

    fn on_pairs(&mut self, operation: Operation, element: Type, pairs: u32, args: &[Value]) -> Lanes {
        let (pair, bits) = (self.b.context.types.vector(element, 2), self.bits(element));
        let mut operands: SmallVec<[ValueList; 3]> = SmallVec::new();
        for &arg in args {
            let row = self.row_of(arg);
            let assemble = |this: &mut Self| {
                (0..pairs).map(|index| this.assemble(&row, 2 * bits * index, 2 * bits, pair)).collect()
            };
            operands.push(self.at_definition(arg, assemble));
        }
        let mut lanes = Lanes::new();
        for index in 0..pairs as usize {
            let args: ValueList = operands.iter().map(|pairs| pairs[index]).collect();
            let result = Lane::of(self.emit(operation.without_integer_flags(), pair, &args));
            lanes.extend([result, result.after(bits)]);
        }
        lanes
    }

    /// In order for floats that may not be reassociated, and otherwise as a tree.
    pub(super) fn reduce(&mut self, reduction: Operation, ty: Type, args: &[Value]) -> Result<Lanes> {
        let operation = Operation { flags: reduction.flags, ..Operation::plain(Op::ALL[reduction.imm as usize]) };
        let mut terms = std::collections::VecDeque::new();
        for &arg in args {
            let (arg_type, first) = (self.b.ty(arg), self.span(arg).start);
            let count = self.b.context.types.member_count(arg_type).max(1) as u32;
            terms.extend((0..count).map(|index| self.scalar_at(arg_type, first, index)));
        }
        let is_ordered = args.len() > 1 && !operation.flags.contains(Flags::REASSOCIATE);
        while terms.len() > 1 {
            let operands: SmallVec<[Scalar; 2]> = terms.drain(..2).collect();
            let result = self.operate(operation, ty, &operands)?;
            if is_ordered { terms.push_front(result) } else { terms.push_back(result) }
        }
        Ok(terms[0].words.iter().copied().map(Lane::of).collect())
    }
}
