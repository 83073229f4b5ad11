//! Integers: fixed-point arithmetic, and operations that take a step for each bit.

use crate::parse::calls::Call;
use crate::parse::{Parsed, Parser};
use crate::{IntPredicate, Op, Value, limits};

impl Parser<'_> {
    /// Exact in twice the width, and then rounded towards negative infinity.
    pub(super) fn fixed_point(
        &mut self,
        divides: bool,
        is_signed: bool,
        saturates: bool,
        call: &mut Call,
    ) -> Parsed<Value> {
        let (scale, bits) = (self.pop_constant(call)?, u64::from(self.integer_bits(call.ty)?));
        let is_mistyped = call.args.iter().any(|&arg| self.type_of(arg) != call.ty);
        if is_mistyped || scale > bits - u64::from(is_signed) || 2 * bits > limits::INTEGER_BITS {
            return Err(self.wrong_arguments());
        }
        let wide = self.integers_like(call.ty, 2 * bits as u32);
        let (extend, shift) = if is_signed { (Op::SExt, Op::AShr) } else { (Op::ZExt, Op::LShr) };
        let [left, right] = [0, 1].map(|index| self.op(extend, wide, &[call.args[index]]));
        let mut result = if divides {
            let scaled = self.with_number(Op::Shl, left, scale)?;
            if is_signed { self.floor_of_quotient(scaled, right)? } else { self.combine(Op::UDiv, scaled, right) }
        } else {
            let product = self.combine(Op::Mul, left, right);
            self.with_number(shift, product, scale)?
        };
        if saturates {
            let one = self.number(wide, 1)?;
            let limit = self.with_number(Op::Shl, one, bits - u64::from(is_signed))?;
            let greatest = self.combine(Op::Sub, limit, one);
            result = self.combine(if is_signed { Op::SMin } else { Op::UMin }, result, greatest);
            if is_signed {
                let zero = self.number(wide, 0)?;
                let least = self.combine(Op::Sub, zero, limit);
                result = self.combine(Op::SMax, result, least);
            }
        }
        self.resized(result, call.ty)
    }

    fn floor_of_quotient(&mut self, dividend: Value, divisor: Value) -> Parsed<Value> {
        let [quotient, remainder, signs] = [Op::SDiv, Op::SRem, Op::Xor].map(|op| self.combine(op, dividend, divisor));
        let is_inexact = self.compare_with(IntPredicate::Ne, remainder, 0)?;
        let is_negative = self.compare_with(IntPredicate::Slt, signs, 0)?;
        let (is_above, lower) =
            (self.combine(Op::And, is_inexact, is_negative), self.with_number(Op::Sub, quotient, 1)?);
        Ok(self.choose(is_above, lower, quotient))
    }

    /// Zero or one.
    fn bit(&mut self, value: Value, place: u64) -> Parsed<Value> {
        let shifted = self.with_number(Op::LShr, value, place)?;
        self.with_number(Op::And, shifted, 1)
    }

    pub(super) fn carryless_product(&mut self, left: Value, right: Value) -> Parsed<Value> {
        let mut total = self.number(self.type_of(left), 0)?;
        for place in 0..self.few(self.integer_bits(self.type_of(left))? as usize)? {
            let (shifted, bit) = (self.with_number(Op::Shl, left, place)?, self.bit(right, place)?);
            let is_set = self.compare_with(IntPredicate::Ne, bit, 0)?;
            let sum = self.combine(Op::Xor, total, shifted);
            total = self.choose(is_set, sum, total);
        }
        Ok(total)
    }

    /// Moves the bits that the mask picks to the low end if it `extracts`, and otherwise the other way.
    pub(super) fn pack_bits(&mut self, extracts: bool, value: Value, mask: Value) -> Parsed<Value> {
        let zero = self.number(self.type_of(value), 0)?;
        let (mut total, mut packed_place) = (zero, zero);
        for place in 0..self.few(self.integer_bits(self.type_of(value))? as usize)? {
            let (is_picked, place) = (self.bit(mask, place)?, self.number(self.type_of(value), place)?);
            let (from, to) = if extracts { (place, packed_place) } else { (packed_place, place) };
            let lowered = self.combine(Op::LShr, value, from);
            let bit = self.combine(Op::And, lowered, is_picked);
            let raised = self.combine(Op::Shl, bit, to);
            (total, packed_place) =
                (self.combine(Op::Or, total, raised), self.combine(Op::Add, packed_place, is_picked));
        }
        Ok(total)
    }
}
