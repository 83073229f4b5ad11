//! Constant folding and cheap identities, applied to everything that a [`Builder`] builds.
//!
//! A fold gives a constant or a value that exists. The few that build something build only a cast, a `slice` or the
//! same operation on the same types, so they keep legal IR legal. Where LLVM leaves a result undefined and legal IR
//! defines it (a shift count past the width, `ctlz` of zero), the folds follow legal IR.

mod aggregates;
mod float;
mod identities;
mod integer;
mod registers;

pub use integer::{compare_integers, evaluate_integer, low_mask, sign_extend};

use crate::{
    Builder, Flags, FloatPredicate, Function, IntPredicate, Op, OpKind, Type, Types, Value, ValueData, ValueList,
    tabulated,
};

impl Op {
    /// A quick test for most of the arithmetic that has no fold. A lone operand is `second` too.
    #[inline]
    pub fn defies_folding(self, first: &ValueData, second: &ValueData, is_unary: bool) -> bool {
        use Op::*;
        let op = self;
        let is_elementwise = tabulated!(op, |op| {
            !matches!(op, ExtractElement | InsertElement | Shuffle | ExtractValue | InsertValue | Build)
                && !matches!(op, Concat | Slice | Bitcast | Reinterpret | Select)
        });
        // What `fold_cast` and `fold_unary` look into.
        let may_cancel = tabulated!(first.op, |op| {
            matches!(op, Concat | ZExt | SExt | FpExt | AddrSpaceCast | IntToPtr | PtrToInt | Freeze | FNeg | FAbs)
                || matches!(op, Canonicalize | BSwap | BitReverse | Floor | Ceil | FTrunc | Round | RoundEven)
        });
        let may_repeat = (first.op == op) & matches!(op, And | Or | Xor);
        let is_idle = second.is_ordinary_constant() & !may_repeat;
        let is_plain_pair = !std::ptr::eq(first, second) & (is_idle | !second.op.is_constant());
        is_elementwise & !first.op.is_constant() & (is_plain_pair | is_unary & !may_cancel)
    }
}

impl Function {
    /// The bits of a scalar constant, or of every element of a vector that has one value. At most 64 bits wide.
    #[inline]
    pub fn as_splat(&self, types: &Types, value: Value) -> Option<u64> {
        let data = &self[value];
        match data.op {
            Op::Const => match types.as_vector(data.ty) {
                _ if data.imm == 0 => Some(0),
                None => (types.bits(data.ty) <= 64).then_some(data.imm),
                Some((element, count)) => {
                    let width = types.bits(element);
                    let first = data.imm & low_mask(width);
                    (1..count).all(|index| data.imm >> (index * width) & low_mask(width) == first).then_some(first)
                }
            },
            Op::ConstAggregate if types.as_vector(data.ty).is_some_and(|(element, _)| types.bits(element) <= 64) => {
                let first = self.arg(value, 0);
                self.as_constant(first).filter(|_| self.args(value).all(|member| member == first))
            }
            _ => None,
        }
    }
}

/// Puts a constant operand second where the order is free. Returns the `imm` that goes with the new order.
#[inline]
pub fn swap_constant_to_right(function: &Function, op: Op, args: &[Value], imm: u64) -> Option<u64> {
    if args.len() < 2 || !function[args[0]].op.is_constant() || function[args[1]].op.is_constant() {
        return None;
    }
    match op {
        Op::ICmp => Some(IntPredicate::from_imm(imm).swapped() as u64),
        Op::FCmp => Some(FloatPredicate::from_imm(imm).swapped() as u64),
        _ => op.commutes().then_some(imm),
    }
}

impl Builder<'_> {
    /// A simpler value that equals this operation, whose constant operand stands second if it may.
    #[inline]
    pub fn fold(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags) -> Option<Value> {
        let is_unary = args.len() == 1;
        let operand = |index: usize| &self.function[args[index]];
        let is_final = !args.is_empty() && op.defies_folding(operand(0), operand(usize::from(!is_unary)), is_unary);
        if is_final { None } else { self.try_folds(op, ty, args, imm, flags) }
    }

    /// [`Self::fold`] without its first test.
    pub fn try_folds(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags) -> Option<Value> {
        use Op::*;
        match op {
            ExtractElement | InsertElement | Shuffle | ExtractValue | InsertValue | Build => {
                self.fold_aggregate(op, ty, args, imm)
            }
            Concat => self.fold_concat(ty, args),
            Slice => self.fold_slice(ty, args[0], imm as u32),
            Bitcast => self.fold_bitcast(ty, args[0]),
            Reinterpret => self.fold_reinterpret(ty, args[0]),
            Select => self.fold_select(ty, args[0], args[1], args[2]),
            _ if !op.is_arithmetic() || op == Reduce => None,
            _ => {
                if args.iter().all(|&arg| matches!(self.function[arg].op, Const | ConstAggregate))
                    && let Some(constant) = self.evaluate(op, ty, args, imm, flags)
                {
                    return Some(constant);
                }
                match *args {
                    [operand] if op.kind() == OpKind::Cast => self.fold_cast(op, ty, operand),
                    [operand] => self.fold_unary(op, ty, operand),
                    [left, right] => self.fold_binary(op, ty, left, right, imm, flags),
                    _ => None,
                }
            }
        }
    }

    /// A scalar, or a vector with these bits in every element. The element is at most 64 bits wide, unless it is zero.
    pub fn splat(&mut self, ty: Type, bits: u64) -> Value {
        let types = &self.context.types;
        let bits = bits & low_mask(types.bits(types.scalar(ty)));
        match types.as_vector(ty) {
            Some((element, count)) if bits != 0 => {
                let member = self.function.constant(element, bits);
                self.function.constant_aggregate(types, ty, &vec![member; count as usize])
            }
            _ => self.function.constant(ty, bits),
        }
    }

    fn evaluate(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags) -> Option<Value> {
        let Some((element, count)) = self.context.types.as_vector(ty) else {
            return self.evaluate_scalar(op, ty, args, imm, flags);
        };
        let mut members = ValueList::new();
        for index in 0..u64::from(count) {
            let types = &self.context.types;
            let operands: ValueList =
                args.iter().map(|&arg| self.function.constant_member(types, arg, index).unwrap_or(arg)).collect();
            members.push(self.evaluate_scalar(op, element, &operands, imm, flags)?);
        }
        Some(self.function.constant_aggregate(&self.context.types, ty, &members))
    }

    fn evaluate_scalar(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags) -> Option<Value> {
        let types = &self.context.types;
        let mut operands = [0; 3];
        for (bits, &arg) in operands.iter_mut().zip(args) {
            *bits = self.function.as_constant(arg)?;
        }
        let source = self.ty(*args.first()?);
        let (from, to) = (types.bits(source), types.bits(ty));
        if from > 64 || to > 64 {
            return None;
        }
        let bits = match op {
            _ if types.is_float(source) || types.is_float(ty) => {
                float::evaluate(op, (source, from), (ty, to), operands, imm)?
            }
            Op::ICmp => compare_integers(IntPredicate::from_imm(imm), from, operands[0], operands[1]).into(),
            _ => evaluate_integer(op, from, operands, flags)?,
        };
        Some(self.function.constant(ty, bits & low_mask(to)))
    }
}
