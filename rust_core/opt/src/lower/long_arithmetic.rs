//! Arithmetic that needs a loop: division past 64 bits, `frem` and `powi`.

use amdgpu_ir::{Builder, Flags, FloatPredicate, Function, IntPredicate, Op, OpKind, Type, Types, Value, ValueList};
use smallvec::smallvec;

use super::flow;

const OVERFLOWS: [Op; 4] = [Op::UAddOverflow, Op::SAddOverflow, Op::USubOverflow, Op::SSubOverflow];

/// All that [`is_needed`] takes if no vector has elements of over 64 bits.
pub const SCALAR_OPS: &[Op] = &[Op::FRem, Op::PowI, Op::UDiv, Op::SDiv, Op::URem, Op::SRem, Op::FShl, Op::FShr];

pub fn is_needed(function: &Function, types: &Types, inst: Value) -> bool {
    use Op::*;
    let op = function[inst].op;
    let is_wide = |value: Value| types.bits(types.scalar(function[value].ty)) > 64;
    match op {
        FRem | PowI => true,
        UDiv | SDiv | URem | SRem | FShl | FShr => is_wide(inst),
        // The rules for these take only scalars.
        _ if op.kind() == OpKind::Generic
            || matches!(op, FpToUI | FpToSI | UIToFp | SIToFp)
            || OVERFLOWS.contains(&op) =>
        {
            types.is_vector(function[inst].ty) && (is_wide(inst) || is_wide(function.arg(inst, 0)))
        }
        _ => false,
    }
}

pub fn expand(b: &mut Builder, inst: Value) {
    let (data, args) = (b.function[inst], b.function.arg_list(inst));
    let ty = b.context.types.scalar(data.ty);
    let scalar = |b: &mut Builder, mut args: ValueList| match data.op {
        Op::FRem => float_remainder(b, args[0], args[1]),
        Op::PowI => integer_power(b, args[0], args[1], data.flags),
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => divide(b, data.op, args[0], args[1]),
        op => {
            let bits = b.context.types.bits(ty);
            if matches!(op, Op::FShl | Op::FShr) && !bits.is_power_of_two() {
                let width = b.int(ty, bits.into());
                args[2] = divide(b, Op::URem, args[2], width);
            }
            b.value(op, ty, &args, data.imm, data.flags)
        }
    };
    let result = match b.context.types.as_vector(data.ty) {
        None => scalar(b, args),
        Some((_, count)) => {
            let each = |index| {
                let args = args.iter().map(|&arg| element(b, arg, index)).collect();
                scalar(b, args)
            };
            let elements: ValueList = (0..count).map(each).collect();
            b.op(Op::Build, data.ty, &elements)
        }
    };
    b.function.replace(inst, result);
}

fn element(b: &mut Builder, value: Value, index: u32) -> Value {
    let Some((ty, _)) = b.context.types.as_vector(b.ty(value)) else { return value };
    let index = b.i32(index);
    b.op(Op::ExtractElement, ty, &[value, index])
}

fn unary(b: &mut Builder, op: Op, value: Value) -> Value {
    b.op(op, b.ty(value), &[value])
}

fn divide(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    let is_quotient = matches!(op, Op::UDiv | Op::SDiv);
    if matches!(op, Op::UDiv | Op::URem) {
        return divide_unsigned(b, x, y)[usize::from(!is_quotient)];
    }
    let [x_magnitude, y_magnitude] = [x, y].map(|value| unary(b, Op::Abs, value));
    let magnitude = divide_unsigned(b, x_magnitude, y_magnitude)[usize::from(!is_quotient)];
    let (signed, zero) = (if is_quotient { b.binary(Op::Xor, x, y) } else { x }, b.int(b.ty(x), 0));
    let (is_negative, negated) = (b.icmp(IntPredicate::Slt, signed, zero), b.binary(Op::Sub, zero, magnitude));
    b.select(is_negative, negated, magnitude)
}

/// The quotient and the remainder, with a round for each bit that the quotient can have.
fn divide_unsigned(b: &mut Builder, x: Value, y: Value) -> ValueList {
    let ty = b.ty(x);
    let [x_zeros, y_zeros] = [x, y].map(|value| {
        let zeros = unary(b, Op::Ctlz, value);
        b.op(Op::Trunc, Type::I32, &[zeros])
    });
    let rounds = b.binary(Op::USubSat, y_zeros, x_zeros);
    let (shift, zero) = (b.op(Op::ZExt, ty, &[rounds]), b.int(ty, 0));
    let divisor = b.binary(Op::Shl, y, shift);
    flow::do_while(b, &[zero, x, divisor, rounds], |b, variables| {
        let &[quotient, remainder, divisor, rounds] = variables else { unreachable!() };
        let (fits, reduced) = (b.icmp(IntPredicate::Uge, remainder, divisor), b.binary(Op::Sub, remainder, divisor));
        let (doubled, bit, none) = (b.binary_constant(Op::Shl, quotient, 1), b.op(Op::ZExt, ty, &[fits]), b.i32(0));
        let next = smallvec![
            b.binary(Op::Or, doubled, bit),
            b.select(fits, reduced, remainder),
            b.binary_constant(Op::LShr, divisor, 1),
            b.binary_constant(Op::Sub, rounds, 1),
        ];
        (next, b.icmp(IntPredicate::Ne, rounds, none))
    })
}

/// Exact. Each round takes off a multiple of the divisor whose factor has few enough digits to be found by one division.
fn float_remainder(b: &mut Builder, x: Value, y: Value) -> Value {
    const INFINITE_OR_NAN: u32 = 0x207;
    const ZERO_OR_NAN: u32 = 0x63;
    let ty = b.ty(x);
    let (digits, nan) = match ty {
        Type::F64 => (50, f64::NAN.to_bits()),
        Type::F32 => (20, f32::NAN.to_bits().into()),
        _ => {
            let [x, y] = [x, y].map(|value| b.op(Op::FpExt, Type::F32, &[value]));
            let remainder = float_remainder(b, x, y);
            return b.op(Op::FpTrunc, ty, &[remainder]);
        }
    };
    let [bad_x, bad_y] = [(x, INFINITE_OR_NAN), (y, ZERO_OR_NAN)].map(|(value, classes)| {
        let classes = b.i32(classes);
        b.op(Op::IsFpClass, Type::I1, &[value, classes])
    });
    let (is_invalid, nan) = (b.binary(Op::Or, bad_x, bad_y), b.function.constant(ty, nan));
    let [magnitude, divisor] = [x, y].map(|value| unary(b, Op::FAbs, value));
    let start = b.select(is_invalid, nan, magnitude);
    let has_work = b.fcmp(FloatPredicate::Oge, start, divisor);
    let remainder = flow::if_then(b, has_work, &[start], |b| {
        flow::do_while(b, &[start], |b, variables| {
            let rest = variables[0];
            let [high, low] = [rest, divisor].map(|value| b.op(Op::FrexpExponent, Type::I32, &[value]));
            let gap = b.binary(Op::Sub, high, low);
            let scale = b.binary_constant(Op::USubSat, gap, digits);
            let scaled = b.op(Op::Ldexp, ty, &[divisor, scale]);
            let ratio = b.binary(Op::FDiv, rest, scaled);
            let factor = unary(b, Op::FTrunc, ratio);
            let negated = unary(b, Op::FNeg, factor);
            let (left, zero) = (b.op(Op::Fma, ty, &[negated, scaled, rest]), b.function.constant(ty, 0));
            let (overshot, restored) = (b.fcmp(FloatPredicate::Olt, left, zero), b.binary(Op::FAdd, left, scaled));
            let next = b.select(overshot, restored, left);
            (smallvec![next], b.fcmp(FloatPredicate::Oge, next, divisor))
        })
    });
    b.binary(Op::CopySign, remainder[0], x)
}

/// By repeated squaring, in line for a constant exponent.
fn integer_power(b: &mut Builder, base: Value, exponent: Value, flags: Flags) -> Value {
    let (ty, unit) = (b.ty(base), b.i32(1));
    let one = b.op(Op::UIToFp, ty, &[unit]);
    let (magnitude, zero) = (unary(b, Op::Abs, exponent), b.int(b.ty(exponent), 0));
    let round = |b: &mut Builder, variables: &[Value]| -> (ValueList, Value) {
        let &[product, power, bits] = variables else { unreachable!() };
        let (is_odd, rest) = (b.op(Op::Trunc, Type::I1, &[bits]), b.binary_constant(Op::LShr, bits, 1));
        let [multiplied, squared] = [product, power].map(|factor| b.value(Op::FMul, ty, &[factor, power], 0, flags));
        (smallvec![b.select(is_odd, multiplied, product), squared, rest], b.icmp(IntPredicate::Ne, rest, zero))
    };
    let mut variables: ValueList = smallvec![one, base, magnitude];
    if b.function.as_constant(magnitude).is_none() {
        variables = flow::do_while(b, &variables, round);
    } else {
        while b.function.as_constant(variables[2]).is_some_and(|bits| bits != 0) {
            variables = round(b, &variables).0;
        }
    }
    let (is_inverse, inverse) =
        (b.icmp(IntPredicate::Slt, exponent, zero), b.value(Op::FDiv, ty, &[one, variables[0]], 0, flags));
    b.select(is_inverse, inverse, variables[0])
}
