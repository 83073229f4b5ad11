//! `bfloat`, and float operations with an integer of an illegal width.

use amdgpu_ir::{Op, Type, Value, ValueList, low_mask};

use super::{Legalizer, Operation, Scalar};

const BFLOAT_SIGN: i64 = 0x8000;

impl Legalizer<'_> {
    pub(super) fn operate_on_floats(&mut self, operation: Operation, ty: Type, operands: &[Scalar]) -> Value {
        use Op::*;
        let (op, first) = (operation.op, &operands[0]);
        if first.ty == Type::BF16 && matches!(op, FNeg | FAbs | CopySign) {
            return self.change_bfloat_sign(op, operands);
        }
        let args: ValueList = operands.iter().map(|operand| self.float_operand(op, operand)).collect();
        match op {
            FpExt if self.b.ty(args[0]) == ty => args[0],
            FpToUI | FpToSI | FpToUISat | FpToSISat | FrexpExponent => self.float_to_integer(operation, ty, args[0]),
            _ if ty != Type::BF16 => self.emit(operation, ty, &args),
            FpTrunc => self.round_to_bfloat(args[0]),
            UIToFp | SIToFp => {
                let exact = self.convert_without_rounding_twice(op, args[0], self.bits(first.ty));
                self.round_to_bfloat(exact)
            }
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | Floor | Ceil | FTrunc | Round
            | RoundEven | Canonicalize | FrexpMantissa | FRem => {
                let exact = self.emit(operation, Type::F32, &args);
                let bits = self.b.op(Bitcast, Type::I32, &[exact]);
                self.b.binary_constant(LShr, bits, 16)
            }
            _ => {
                let result = self.emit(operation, Type::F32, &args);
                self.round_to_bfloat(result)
            }
        }
    }

    fn float_operand(&mut self, op: Op, operand: &Scalar) -> Value {
        match op {
            _ if operand.ty == Type::BF16 => {
                let bits = self.b.binary_constant(Op::Shl, operand.words[0], 16);
                self.b.op(Op::Bitcast, Type::F32, &[bits])
            }
            _ if self.b.context.types.is_float(operand.ty) => operand.words[0],
            Op::UIToFp => self.extended(Some(Op::ZExt), operand),
            Op::Ldexp if self.bits(operand.ty) > 32 => {
                let exponent = self.extended(Some(Op::SExt), operand);
                let clamped = self.clamp_signed(exponent, 32);
                self.b.op(Op::Trunc, Type::I32, &[clamped])
            }
            _ => self.extended(Some(Op::SExt), operand),
        }
    }

    fn change_bfloat_sign(&mut self, op: Op, operands: &[Scalar]) -> Value {
        let bits = operands[0].words[0];
        if op == Op::FNeg {
            return self.b.binary_constant(Op::Xor, bits, BFLOAT_SIGN);
        }
        let magnitude = self.b.binary_constant(Op::And, bits, BFLOAT_SIGN - 1);
        let Some(other) = operands.get(1) else { return magnitude };
        let sign = self.b.binary_constant(Op::And, other.words[0], !(BFLOAT_SIGN - 1));
        self.b.binary(Op::Or, magnitude, sign)
    }

    fn round_to_bfloat(&mut self, value: Value) -> Value {
        self.b.intrinsic(self.target.intrinsics.round_bfloat, Type::I32, &[value])
    }

    /// A float that rounds to the same `bfloat` as an integer of this many bits does.
    fn convert_without_rounding_twice(&mut self, op: Op, mut integer: Value, bits: u32) -> Value {
        if bits > 53 {
            // Far from zero, the low bits only count as one sticky bit, which leaves no more than a double holds.
            let low = self.b.binary_constant(Op::And, integer, 0x7ff);
            let carry = self.b.binary_constant(Op::Add, low, 0x7ff);
            let sticky = self.b.binary(Op::Or, integer, carry);
            let shortened = self.b.binary_constant(Op::And, sticky, !0x7ff);
            let shifted = self.b.binary_constant(Op::Add, integer, if op == Op::SIToFp { 1 << 32 } else { 0 });
            let limit = self.b.int(Type::I64, 1 << 33);
            let is_small = self.b.icmp(amdgpu_ir::IntPredicate::Ult, shifted, limit);
            integer = self.b.select(is_small, integer, shortened);
        }
        self.b.op(op, if bits <= 24 { Type::F32 } else { Type::F64 }, &[integer])
    }

    fn float_to_integer(&mut self, operation: Operation, ty: Type, value: Value) -> Value {
        let bits = self.bits(ty);
        let word = self.emit(operation, if bits <= 32 { Type::I32 } else { Type::I64 }, &[value]);
        let word = match operation.op {
            Op::FpToUISat if !matches!(bits, 32 | 64) => self.b.binary_constant(Op::UMin, word, low_mask(bits) as i64),
            Op::FpToSISat if !matches!(bits, 32 | 64) => self.clamp_signed(word, bits),
            _ => word,
        };
        self.in_carrier(word, ty)
    }

    fn clamp_signed(&mut self, word: Value, bits: u32) -> Value {
        let raised = self.b.binary_constant(Op::SMax, word, -1 << (bits - 1));
        self.b.binary_constant(Op::SMin, raised, (1 << (bits - 1)) - 1)
    }
}
