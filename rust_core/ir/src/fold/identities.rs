//! Identities of scalar and elementwise operations.

use super::{compare_integers, float, low_mask};
use crate::{Builder, Flags, IntPredicate, Op, Type, Value};

impl Builder<'_> {
    fn element_bits(&self, ty: Type) -> u32 {
        self.context.types.bits(self.context.types.scalar(ty))
    }

    fn is_undef(&self, value: Value) -> bool {
        self.function[value].op == Op::Undef
    }

    pub(super) fn fold_select(&mut self, ty: Type, condition: Value, yes: Value, no: Value) -> Option<Value> {
        let splat = |value| self.function.as_splat(&self.context.types, value);
        match splat(condition) {
            Some(bit) => Some(if bit == 0 { no } else { yes }),
            None if yes == no || self.is_undef(no) => Some(yes),
            None if self.is_undef(yes) || self.is_undef(condition) => Some(no),
            None => (ty == self.ty(condition) && (splat(yes), splat(no)) == (Some(1), Some(0))).then_some(condition),
        }
    }

    /// [`Op::defies_folding`] lists the operands that this and the next look into.
    pub(super) fn fold_cast(&mut self, op: Op, ty: Type, operand: Value) -> Option<Value> {
        use Op::*;
        let inner = self.function[operand];
        match (op, inner.op) {
            (ZExt | SExt | UIToFp | SIToFp, Undef) => Some(self.function.constant(ty, 0)),
            (_, Undef) => Some(self.function.undef(ty)),
            (ZExt, Const) if !self.context.types.is_vector(ty) => Some(self.function.constant(ty, inner.imm)),
            (Trunc, Concat) if ty == Type::I32 => self.fold_slice(ty, operand, 0),
            (Trunc, ZExt | SExt) | (FpTrunc, FpExt) | (AddrSpaceCast, AddrSpaceCast) => {
                let source = self.function.arg(operand, 0);
                let is_lossless = self.element_bits(inner.ty) >= self.element_bits(ty);
                (self.ty(source) == ty && is_lossless).then_some(source)
            }
            (PtrToInt, IntToPtr) | (IntToPtr, PtrToInt) => {
                let source = self.function.arg(operand, 0);
                (self.ty(source) == ty && self.element_bits(inner.ty) == self.element_bits(ty)).then_some(source)
            }
            _ => None,
        }
    }

    pub(super) fn fold_unary(&mut self, op: Op, ty: Type, operand: Value) -> Option<Value> {
        use Op::*;
        match (op, self.function[operand].op) {
            (Freeze, Undef) => Some(self.function.constant(ty, 0)),
            (FNeg, Undef) | (Freeze, Freeze | Const | Global) | (FAbs, FAbs) | (Canonicalize, Canonicalize) => {
                Some(operand)
            }
            (FNeg, FNeg) | (BSwap, BSwap) | (BitReverse, BitReverse) => Some(self.function.arg(operand, 0)),
            (Floor | Ceil | FTrunc | Round | RoundEven, Floor | Ceil | FTrunc | Round | RoundEven) => Some(operand),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn fold_binary(
        &mut self,
        op: Op,
        ty: Type,
        left: Value,
        right: Value,
        imm: u64,
        flags: Flags,
    ) -> Option<Value> {
        use Op::*;
        if !self.function[left].op.is_constant() && !self.function[right].op.is_constant() {
            return match op {
                _ if left != right => None,
                Sub | Xor | USubSat | SSubSat => Some(self.function.constant(ty, 0)),
                And | Or | SMin | SMax | UMin | UMax | CopySign => Some(left),
                ICmp => Some(self.splat(ty, compare_integers(IntPredicate::from_imm(imm), 1, 0, 0).into())),
                _ => None,
            };
        }
        if self.is_undef(left) || self.is_undef(right) {
            return match op {
                Add | Sub | Xor | PtrAdd => Some(self.function.undef(ty)),
                And | Mul => Some(self.function.constant(ty, 0)),
                Or => Some(if self.is_undef(left) { right } else { left }),
                Shl | LShr | AShr => Some(self.function.constant(ty, 0)),
                _ => None,
            };
        }
        if self.function.as_constant(left) == Some(0) && matches!(op, Shl | LShr | AShr | UDiv | SDiv | URem | SRem) {
            return Some(left);
        }
        let constant = self.function.as_splat(&self.context.types, right)?;
        match op {
            FAdd | FSub | FMul | FDiv => {
                let value = float::decode(self.context.types.scalar(ty), constant)?;
                let zero_is_neutral = flags.contains(Flags::NO_SIGNED_ZEROS) || (constant == 0) == (op == FSub);
                if matches!(op, FMul | FDiv) { value == 1.0 } else { value == 0.0 && zero_is_neutral }.then_some(left)
            }
            ICmp => self.fold_comparison(ty, IntPredicate::from_imm(imm), left, constant),
            _ => self.fold_integer_constant(op, ty, left, right, constant),
        }
    }

    fn fold_integer_constant(&mut self, op: Op, ty: Type, left: Value, right: Value, constant: u64) -> Option<Value> {
        use Op::*;
        let width = self.element_bits(ty);
        let is_all_ones = width <= 64 && constant == low_mask(width);
        match (op, constant) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr | PtrAdd | UMax | Ldexp, 0) => Some(left),
            (UAddSat | USubSat | SAddSat | SSubSat, 0) | (Mul | UDiv | SDiv, 1) => Some(left),
            (Mul | And | UMin | UMulHigh | SMulHigh, 0) | (URem | SRem | UMulHigh, 1) => {
                Some(self.function.constant(ty, 0))
            }
            (UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow | UMulOverflow | SMulOverflow, 0) => {
                Some(self.function.constant(ty, 0))
            }
            (And | UMin, _) if is_all_ones => Some(left),
            (Or | UMax, _) if is_all_ones => Some(right),
            (And | Or | Xor, _) if self.function[left].op == op && self.function.arg(left, 1) == right => {
                Some(if op == Xor { self.function.arg(left, 0) } else { left })
            }
            _ => None,
        }
    }

    fn fold_comparison(&mut self, ty: Type, predicate: IntPredicate, left: Value, constant: u64) -> Option<Value> {
        use IntPredicate::*;
        if matches!(predicate, Ult | Uge) && constant == 0 {
            return Some(self.splat(ty, (predicate == Uge).into()));
        }
        // A boolean, or one made an integer, tested for being true.
        let is_extended = matches!(self.function[left].op, Op::ZExt | Op::SExt);
        let boolean = if is_extended { self.function.arg(left, 0) } else { left };
        let tests_truth = match (predicate, constant) {
            (Ne, 0) => true,
            (Eq, 1) => self.function[left].op != Op::SExt,
            _ => false,
        };
        (tests_truth && self.ty(boolean) == ty).then_some(boolean)
    }
}
