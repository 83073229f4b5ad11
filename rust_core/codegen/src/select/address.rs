//! Splits a pointer into the registers and the offset of a memory instruction.

use amdgpu_ir::{EntityRef, Flags, Op, Type, Value};
use amdgpu_isa::{OffsetRange, RegClass};

use super::selector::Selector;
use super::target::Family;
use crate::mir::Operand;

/// How many additions of constants are taken off one pointer.
const MAX_STEPS: usize = 8;
/// More sums of one index than this take too many registers to keep.
const MANY_SUMS: u32 = 24;

/// An absent register is `Off`.
#[derive(Clone, Copy, Default)]
pub(super) struct Address {
    pub vector: Operand,
    pub scalar: Operand,
    /// Of a scalar load.
    pub scalar_offset: Operand,
    pub offset: i64,
    /// `vector` counts in units of the access's size.
    pub is_scaled: bool,
}

/// The part of an offset that an instruction can hold. Neighbours agree on the rest, and share its addition.
fn held_part(offset: i64, range: OffsetRange) -> i64 {
    if range.contains(offset) {
        return offset;
    }
    let window = 1i64 << (i64::from(range.max) + i64::from(range.step.max(1))).ilog2();
    let low = offset.rem_euclid(window);
    low - low % i64::from(range.step.max(1))
}

impl Selector<'_> {
    /// `value` as another value plus a constant.
    fn constant_term(&self, value: Value) -> Option<(Value, i64)> {
        let (function, data) = (self.function, &self.function[value]);
        match data.op {
            Op::IntToPtr | Op::PtrToInt => return Some((function.arg(value, 0), 0)),
            Op::PtrAdd | Op::Add => {}
            Op::Or if data.flags.contains(Flags::DISJOINT) => {}
            _ => return None,
        }
        let (left, right) = (function.arg(value, 0), function.arg(value, 1));
        let constant = |term: Value| match (function[term].op, self.operands[term.index()]) {
            (Op::Alloca, Operand::Const(offset)) => Some(offset as i64),
            _ => function.as_signed_constant(&self.context.types, term),
        };
        let commuted = || Some((right, constant(left).filter(|_| self.dwords(value) == 1)?));
        constant(right).map(|offset| (left, offset)).or_else(commuted)
    }

    /// Takes off as many constants as it can. `may_split` sees each sum and what is left of it, and says whether the
    /// hardware may be given that.
    fn strip(
        &mut self,
        pointer: Value,
        mut may_split: impl FnMut(&mut Self, Value, Value, i64) -> bool,
    ) -> (Value, i64) {
        let (mut best, mut value, mut total) = ((pointer, 0), pointer, 0i64);
        for _ in 0..MAX_STEPS {
            let Some((rest, offset)) = self.constant_term(value) else { break };
            total = total.wrapping_add(offset);
            if may_split(self, value, rest, total) {
                best = (rest, total);
            }
            value = rest;
        }
        best
    }

    fn is_non_negative(&mut self, value: Value) -> bool {
        self.knowledge.known_bits.of(self.function, self.context, value).is_non_negative()
    }

    fn trailing_zeros(&mut self, value: Value) -> u32 {
        self.knowledge.known_bits.of(self.function, self.context, value).trailing_zeros()
    }

    /// A 64-bit address as a uniform base and a 32-bit index, and whether that counts in `unit`s.
    fn base_and_index(&mut self, pointer: Value, is_signed: bool, unit: Option<u32>) -> Option<(Value, Operand, bool)> {
        let function = self.function;
        if !matches!(function[pointer].op, Op::PtrAdd | Op::Add) {
            return None;
        }
        let (base, index) = (function.arg(pointer, 0), function.arg(pointer, 1));
        if !self.shape.uniformity.is_uniform(base) || function[index].ty != Type::I64 {
            return None;
        }
        let is_unit = |count: u64| unit.is_some_and(|unit| unit.is_power_of_two() && count == u64::from(unit.ilog2()));
        let is_multiple =
            function[index].op == Op::Shl && function.as_constant(function.arg(index, 1)).is_some_and(is_unit);
        let units = (is_signed && is_multiple).then(|| function.arg(index, 0));
        let found = units.into_iter().chain([index]).find(|&value| {
            let known = self.knowledge.known_bits.of(function, self.context, value);
            if is_signed { known.signed_bits() <= 32 } else { known.unsigned_bits() <= 32 }
        })?;
        Some((base, self.low_dword(found), found != index))
    }

    /// One of many constants added to an index is added again near each use, so that the sums are not all live at once.
    fn low_dword(&mut self, index: Value) -> Operand {
        let (function, uses) = (self.function, &self.knowledge.uses);
        if function[index].op == Op::ZExt
            && let sum = function.arg(index, 0)
            && (function[sum].op, function[sum].ty) == (Op::Add, Type::I32)
            && uses.count(function.arg(sum, 0)) > MANY_SUMS
            && uses.count(sum) == 1
            && self.knowledge.is_in_vgprs(function.arg(sum, 0))
            && function.block_of(sum) == Some(self.knowledge.block)
            && let Some(constant) = function.as_constant(function.arg(sum, 1))
        {
            let shared = self.operand(function.arg(sum, 0));
            return self.add_constant(shared, constant as i64, 1);
        }
        let whole = self.operand(index);
        self.slice(whole, 0, 1)
    }

    /// `span` is how far past the pointer the last instruction of the access starts, and `bytes` is its size.
    pub fn address(&mut self, family: Family, pointer: Value, range: OffsetRange, span: i64, bytes: u32) -> Address {
        let range = OffsetRange { max: range.max - span as i32, ..range };
        match family {
            Family::Scalar | Family::Global => {
                self.global_address(family, pointer, range, (span == 0).then_some(bytes))
            }
            Family::Flat => {
                // The register alone decides which memory is meant, so it must point into the same object.
                let mut is_inside = true;
                let (base, offset) = self.strip(pointer, |this, sum, _, total| {
                    is_inside &= this.function[sum].flags.contains(Flags::IN_BOUNDS);
                    is_inside && range.contains(total)
                });
                Address { vector: self.operand(base), offset, ..Address::default() }
            }
            Family::Lds => {
                let (base, offset) = self.strip(pointer, |_, _, _, total| (0..1 << 24).contains(&total));
                let (vector, offset) = self.with_offset(base, offset, range);
                Address { vector, offset, ..Address::default() }
            }
            Family::Scratch => self.scratch_address(pointer, range),
        }
    }

    /// A 32-bit base, with what the instruction cannot hold of the offset added to it.
    fn with_offset(&mut self, base: Value, offset: i64, range: OffsetRange) -> (Operand, i64) {
        let (base, offset) = match self.operand(base) {
            Operand::Const(address) => (Operand::Const(0), offset + address as i64),
            Operand::Off => (Operand::Const(0), offset),
            register => (register, offset),
        };
        let held = held_part(offset, range);
        (self.add_constant(base, offset - held, 1), held)
    }

    fn scratch_address(&mut self, pointer: Value, range: OffsetRange) -> Address {
        let mut is_inside = true;
        let (base, offset) = self.strip(pointer, |this, sum, rest, total| {
            let function = this.function;
            // An index that stays inside an alloca is not negative, and nor is a pointer into one.
            is_inside &= function[sum].op == Op::PtrAdd
                && function[sum].flags.contains(Flags::IN_BOUNDS)
                && (function.arg(sum, 0) == rest || function[function.arg(sum, 0)].op == Op::Alloca);
            let is_frame = function[rest].op == Op::Alloca;
            is_frame || total >= 0 && (is_inside || this.target.has_signed_scratch || this.is_non_negative(rest))
        });
        let in_frame = self.frame.offset_of(base).map(|start| (self.frame_base(), offset + i64::from(start)));
        let (base, offset) = match in_frame {
            Some((frame @ Operand::Physical(_), offset)) if range.contains(offset) => (frame, offset),
            _ => self.with_offset(base, offset, range),
        };
        match base {
            Operand::Const(0) if self.target.has_absolute_scratch => Address { offset, ..Address::default() },
            _ if self.is_vector(base) => Address { vector: base, offset, ..Address::default() },
            _ => Address { scalar: self.in_class(base, RegClass::Sgpr, 1), offset, ..Address::default() },
        }
    }

    fn global_address(&mut self, family: Family, pointer: Value, range: OffsetRange, unit: Option<u32>) -> Address {
        let is_scalar = family == Family::Scalar;
        // A scalar load ignores the low bits of each part of its address, not of their sum.
        let grain = if is_scalar { i64::from(unit.map_or(4, |bytes| bytes.min(4))) } else { 1 };
        let (mut base, mut offset) = self.strip(pointer, |_, _, _, total| total % grain == 0);
        let is_vector = self.knowledge.is_in_vgprs(base);
        let is_shared = self.knowledge.uses.count(base) > 1;
        let is_signed = self.target.has_signed_index && !is_scalar;
        let (mut index, mut is_scaled) = (None, false);
        if (is_vector || !is_shared || is_scalar)
            && let Some((start, register, scales)) = self.base_and_index(base, is_signed, unit)
            && register.is_register()
            && (grain == 1 || self.trailing_zeros(self.function.arg(base, 1)) >= grain.ilog2())
            && (is_scalar || !self.knowledge.is_in_vgprs(start) || is_shared)
        {
            let (start, further) =
                self.strip(start, |_, _, _, total| total % grain == 0 && range.contains(offset.wrapping_add(total)));
            (base, offset, index, is_scaled) = (start, offset.wrapping_add(further), Some(register), scales);
        }
        let held =
            held_part(offset, if is_scalar && index.is_some() { OffsetRange { min: 0, ..range } } else { range });
        let (mut rest, mut base) = (offset.wrapping_sub(held), self.operand(base));
        let mut address = Address { offset: held, is_scaled, ..Address::default() };
        if !is_scalar && index.is_none() && is_vector {
            address.vector = self.add_constant(base, rest, 2);
            return address;
        }
        if index.is_none() && (0..1 << (32 - u32::from(is_signed))).contains(&rest) && (rest != 0 || !is_scalar) {
            index = Some(Operand::Const(std::mem::take(&mut rest) as u64));
        }
        base = self.in_class(base, RegClass::Sgpr, 2);
        address.scalar = self.add_constant(base, rest, 2);
        match index {
            Some(index) if is_scalar => address.scalar_offset = self.in_class(index, RegClass::Sgpr, 1),
            _ if is_scalar => {}
            _ => address.vector = index.unwrap_or(Operand::Const(0)),
        }
        address
    }
}
