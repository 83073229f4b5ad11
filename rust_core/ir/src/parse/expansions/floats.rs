//! Floats: rounding in a stated direction or in the mode of the moment, and `modf`.

use crate::parse::calls::Call;
use crate::parse::{Parsed, Parser, decode};
use crate::{Flags, FloatPredicate, InlineAsm, IntPredicate, Op, Type, Value};

impl Parser<'_> {
    pub(super) fn modf(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        let (whole, zero) = (self.op(Op::FTrunc, ty, &[value]), self.function.constant(ty, 0));
        let difference = self.op(Op::FSub, ty, &[value, whole]);
        // An infinity has no fraction, though the difference is a NaN.
        let is_whole = self.compare_floats(FloatPredicate::Oeq, value, whole);
        let magnitude = self.op(Op::Select, ty, &[is_whole, zero, difference]);
        let fraction = self.op(Op::CopySign, ty, &[magnitude, value]);
        self.pair(fraction, whole)
    }

    fn compare_floats(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.typed_by_operands(Op::FCmp, &[left, right], predicate as u64, Flags::empty())
    }

    /// The strings among the arguments.
    fn words(&self, call: &Call) -> Parsed<Vec<String>> {
        call.nodes.iter().map(|&(_, at)| Ok(decode(self.text.moved_to(at + 1).string()?))).collect()
    }

    /// The nearest float, or its neighbour if that lies on the wrong side.
    pub(super) fn directed_truncation(&mut self, value: Value, call: &Call) -> Parsed<Value> {
        let (ty, wide, types) = (call.ty, self.type_of(value), &self.module.context.types);
        if !types.is_float(types.scalar(ty)) {
            return Err(self.wrong_arguments());
        }
        let integers = self.integers_like(ty, types.bits(types.scalar(ty)));
        let nearest = self.op(Op::FpTrunc, ty, &[value]);
        let (back, bits) = (self.op(Op::FpExt, wide, &[nearest]), self.op(Op::Bitcast, integers, &[nearest]));
        let is_above = self.compare_floats(FloatPredicate::Ogt, back, value);
        let is_below = self.compare_floats(FloatPredicate::Olt, back, value);
        let is_negative = self.compare_with(IntPredicate::Slt, bits, 0)?;
        let (away, towards_zero) = (self.with_number(Op::Add, bits, 1)?, self.with_number(Op::Sub, bits, 1)?);
        let (is_wrong, neighbour) = match self.words(call)?.concat().as_str() {
            "round.tonearest" => return Ok(nearest),
            "round.towardzero" => (self.choose(is_negative, is_below, is_above), towards_zero),
            "round.upward" => (is_below, self.choose(is_negative, towards_zero, away)),
            "round.downward" => (is_above, self.choose(is_negative, away, towards_zero)),
            mode => return Err(self.unsupported(format!("the rounding mode '{mode}'"))),
        };
        let bits = self.choose(is_wrong, neighbour, bits);
        Ok(self.op(Op::Bitcast, ty, &[bits]))
    }

    /// An operation with a rounding mode stays in its place among the changes of mode, and is not folded or fused.
    /// Only those that are one instruction are sure to round as another mode says.
    pub(super) fn constrained(&mut self, op: Op, ty: Type, call: &mut Call) -> Parsed<Value> {
        let words = self.words(call)?;
        let predicate = words.iter().find_map(|word| FloatPredicate::from_name(word));
        call.args.truncate(call.args.len() - call.nodes.len());
        if (op == Op::FCmp) != predicate.is_some() || !op.is_arithmetic() || call.args.is_empty() {
            return Err(self.wrong_arguments());
        }
        let Some(mode) = words.iter().find(|word| word.starts_with("round.")) else {
            return Ok(self.op_with(op, ty, &call.args, predicate.map_or(0, |it| it as u64), call.flags));
        };
        let is_one_instruction = matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma)
            && self.module.context.types.scalar(ty) != Type::BF16;
        let is_directed = matches!(mode.as_str(), "round.upward" | "round.downward" | "round.towardzero");
        if !(matches!(mode.as_str(), "round.dynamic" | "round.tonearest") || is_directed && is_one_instruction) {
            return Err(self.unsupported(format!("the rounding mode '{mode}' of this operation")));
        }
        call.args[0] = self.pinned(call.args[0]);
        let result = self.op_with(op, ty, &call.args, 0, call.flags);
        Ok(self.pinned(result))
    }

    /// The same value, from empty inline assembly with side effects.
    fn pinned(&mut self, value: Value) -> Value {
        let (ty, types) = (self.type_of(value), &self.module.context.types);
        if types.scalar(ty) == Type::I1 || types.dwords(ty) > 32 {
            return value;
        }
        self.assembly(
            InlineAsm { template: String::new(), constraints: "=v,0".into(), side_effects: true },
            ty,
            &[value],
        )
    }
}
