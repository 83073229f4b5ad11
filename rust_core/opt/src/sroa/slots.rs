//! Cuts an alloca into slots, and reads and writes any range of its bytes through them.

use amdgpu_ir::{Access, Builder, Op, Type, Types, Value, ValueList};

use super::ssa::Variables;

/// A range of bytes that is accessed, with the type of a load or a store.
#[derive(Clone, Copy)]
pub struct Range {
    pub start: u64,
    pub end: u64,
    pub ty: Option<Type>,
}

/// The bytes of one variable.
#[derive(Clone, Copy)]
pub struct Slot {
    pub start: u64,
    pub end: u64,
    pub ty: Type,
    pub variable: usize,
}

/// Cuts at the ends of every access, but not inside a dword that a load or a store spans: there, shifts cost less.
pub fn cut_into_slots(ranges: &mut [Range], types: &mut Types, variables: &mut Variables) -> Vec<Slot> {
    ranges.sort_by_key(|range| (range.start, range.end));
    let mut cuts: Vec<u64> = ranges.iter().flat_map(|range| [range.start, range.end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut slots = Vec::new();
    let (mut next, mut typed_reach, mut reach, mut start) = (0, 0, 0, cuts.first().copied().unwrap_or(0));
    for end in cuts.into_iter().skip(1) {
        let mut exact = None;
        while let Some(range) = ranges.get(next).filter(|range| range.start < end) {
            reach = reach.max(range.end);
            typed_reach = typed_reach.max(range.ty.map_or(0, |_| range.end));
            if (range.start, range.end) == (start, end) && exact.is_none_or(|ty| types.is_int(ty)) {
                exact =
                    range.ty.filter(|&ty| exact.is_none() || u64::from(types.bits(ty)) == 8 * (end - start)).or(exact);
            }
            next += 1;
        }
        if typed_reach > end && end % 4 != 0 {
            continue;
        }
        // A type with padding bits would lose what a wider access puts there.
        let exact = exact.filter(|&ty| u64::from(types.bits(ty)) == 8 * (end - start) || reach == end);
        while start < end.min(reach) {
            let size = match exact {
                Some(_) => end - start,
                None => 1 << (end - start).min(4 - start % 4).ilog2(),
            };
            let ty = exact.unwrap_or_else(|| types.int(8 * size as u32));
            slots.push(Slot { start, end: start + size, ty, variable: variables.add(ty) });
            start += size;
        }
        start = end;
    }
    slots
}

/// Builds accesses of the slots of one alloca.
pub struct SlotBuilder<'a> {
    pub builder: Builder<'a>,
    pub variables: &'a mut Variables,
    pub slots: &'a [Slot],
    pub alloca: Value,
}

pub fn overlapping(slots: &[Slot], start: u64, end: u64) -> &[Slot] {
    &slots[slots.partition_point(|slot| slot.end <= start)..slots.partition_point(|slot| slot.start < end)]
}

impl SlotBuilder<'_> {
    fn load(&mut self, slot: Slot) -> Value {
        let load = self.builder.load(slot.ty, self.alloca, Access::aligned(1));
        self.variables.assign(load, slot.variable);
        load
    }

    fn store(&mut self, slot: Slot, value: Value) {
        let value = self.convert(value, slot.ty);
        let store = self.builder.store(self.alloca, value, Access::aligned(1));
        self.variables.assign(store, slot.variable);
    }

    /// The members of a value that is better accessed piece by piece, with their offsets.
    fn members(&self, ty: Type, start: u64) -> Option<Vec<(Type, u64)>> {
        let types = &self.builder.context.types;
        let has_whole_bytes = types.as_vector(ty).is_some_and(|(element, _)| types.bits(element).is_multiple_of(8));
        let is_cut = || overlapping(self.slots, start, start + types.store_size(ty)).len() > 1;
        (types.is_aggregate(ty) || has_whole_bytes && is_cut()).then(|| {
            let members = (0..types.member_count(ty)).filter_map(|index| types.member(ty, index));
            members.map(|(member, offset)| (member, start + offset)).collect()
        })
    }

    /// It recurses as deep as types nest, which the parser limits.
    pub fn read(&mut self, start: u64, ty: Type) -> Value {
        let end = start + self.builder.context.types.store_size(ty);
        if start == end {
            return self.builder.function.undef(ty);
        }
        if let Some(members) = self.members(ty, start) {
            let members: ValueList = members.into_iter().map(|(member, start)| self.read(start, member)).collect();
            return self.builder.op(Op::Build, ty, &members);
        }
        let integer = self.integer_of(end - start);
        let mut bits = self.builder.function.constant(integer, 0);
        for &slot in overlapping(self.slots, start, end) {
            let value = self.load(slot);
            if (slot.start, slot.end) == (start, end) {
                return self.convert(value, ty);
            }
            let piece = self.moved(value, slot.start, start, integer);
            bits = self.builder.binary(Op::Or, piece, bits);
        }
        self.convert(bits, ty)
    }

    pub fn write(&mut self, start: u64, value: Value) {
        let ty = self.builder.ty(value);
        let end = start + self.builder.context.types.store_size(ty);
        if let Some(members) = self.members(ty, start) {
            for (index, (member, start)) in (0..).zip(members) {
                let member = if self.builder.context.types.is_vector(ty) {
                    let index = self.builder.i32(index);
                    self.builder.op(Op::ExtractElement, member, &[value, index])
                } else {
                    self.builder.value(Op::ExtractValue, member, &[value], index.into(), <_>::default())
                };
                self.write(start, member);
            }
            return;
        }
        for &slot in overlapping(self.slots, start, end) {
            if (slot.start, slot.end) == (start, end) {
                return self.store(slot, value);
            }
            let integer = self.integer_of(slot.end - slot.start);
            // Where the new bytes join old ones, poison in either must not reach the other.
            let is_partial = slot.start < start || end < slot.end;
            let piece = if is_partial { self.builder.op(Op::Freeze, ty, &[value]) } else { value };
            let mut bits = self.moved(piece, start, slot.start, integer);
            if is_partial {
                let (old, written) = (self.load(slot), self.integer_of(end - start));
                let old = self.convert(old, integer);
                let old = self.builder.op(Op::Freeze, integer, &[old]);
                let ones = self.builder.function.constant(Type::I1, 1);
                let (all, written) =
                    (self.builder.cast(Op::SExt, ones, integer), self.builder.cast(Op::SExt, ones, written));
                let written = self.moved(written, start, slot.start, integer);
                let kept = self.builder.binary(Op::Xor, written, all);
                let old = self.builder.binary(Op::And, old, kept);
                bits = self.builder.binary(Op::Or, old, bits);
            }
            self.store(slot, bits);
        }
    }

    /// A value of any type whose every byte is `byte`.
    pub fn filled(&mut self, byte: Value, ty: Type) -> Value {
        if self.builder.function.as_constant(byte) == Some(0) {
            return self.builder.function.constant(ty, 0);
        }
        let size = self.builder.context.types.store_size(ty);
        let bytes = self.builder.context.types.vector(Type::I8, size as u32);
        let bytes = self.builder.op(Op::Build, bytes, &vec![byte; size as usize]);
        self.convert(bytes, ty)
    }

    fn integer_of(&mut self, bytes: u64) -> Type {
        self.builder.context.types.int(8 * bytes as u32)
    }

    /// The bytes of a value that lies at `from`, as an integer that lies at `to`. The rest are zero.
    fn moved(&mut self, value: Value, from: u64, to: u64, integer: Type) -> Value {
        let own = self.integer_of(self.builder.context.types.store_size(self.builder.ty(value)));
        let bits = self.convert(value, own);
        let bits = self.builder.binary_constant(Op::LShr, bits, 8 * to.saturating_sub(from) as i64);
        let bits = self.builder.resize(Op::ZExt, bits, integer);
        self.builder.binary_constant(Op::Shl, bits, 8 * from.saturating_sub(to) as i64)
    }

    /// What a load of `ty` reads after a store of a value of the same size.
    fn convert(&mut self, value: Value, ty: Type) -> Value {
        let builder = &mut self.builder;
        let source = builder.ty(value);
        let is_global = |ty| matches!(ty, Type::FLAT_PTR | Type::GLOBAL_PTR | Type::CONSTANT_PTR);
        if source == ty || is_global(source) && is_global(ty) {
            return builder.cast(Op::AddrSpaceCast, value, ty);
        }
        let types = &mut builder.context.types;
        let [source_integers, integers] = [source, ty].map(|ty| match types.scalar(ty) {
            pointer if types.is_pointer(pointer) => {
                let integer = types.int(types.bits(pointer));
                types.shaped_like(ty, integer)
            }
            _ => ty,
        });
        let [source_bits, bits] = [source, ty].map(|ty| types.int(types.bits(ty)));
        let mut value = builder.cast(Op::PtrToInt, value, source_integers);
        if source_bits != bits {
            value = builder.cast(Op::Bitcast, value, source_bits);
            value = builder.resize(Op::ZExt, value, bits);
        }
        let value = builder.cast(Op::Bitcast, value, integers);
        builder.cast(Op::IntToPtr, value, ty)
    }
}
