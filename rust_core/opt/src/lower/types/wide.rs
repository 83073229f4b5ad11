//! Integers of more than 64 bits, as `i64` words. Rules have turned the rarer operations into these.

use amdgpu_ir::{Flags, IntPredicate, Op, Result, Type, Value};
use smallvec::SmallVec;

use super::{Legalizer, Operation, Scalar};

type Words = SmallVec<[Value; 2]>;

/// The work of a multiplication grows with the square of the width.
const MAX_MULTIPLIED_BITS: u32 = 4096;

impl Legalizer<'_> {
    pub(super) fn operate_wide(&mut self, operation: Operation, ty: Type, operands: &[Scalar]) -> Result<Scalar> {
        use Op::*;
        let (op, a) = (operation.op, &operands[0]);
        let bits = self.bits(a.ty);
        let spare = bits.next_multiple_of(64) - bits;
        let words = match op {
            And | Or | Xor => a.words.iter().zip(&operands[1].words).map(|(&a, &b)| self.b.binary(op, a, b)).collect(),
            Add | Sub => self.add_words(op, &a.words, &operands[1].words),
            Mul if bits <= MAX_MULTIPLIED_BITS => self.multiply_words(&a.words, &operands[1].words),
            UMulOverflow | SMulOverflow if bits <= MAX_MULTIPLIED_BITS => {
                return Ok(Scalar::new(ty, self.product_overflows(op, a, &operands[1])));
            }
            Shl | LShr | AShr => {
                let words = if op == Shl { a.words.clone() } else { self.clean_words(op == AShr, a) };
                let count = self.b.op(Trunc, Type::I32, &[operands[1].words[0]]);
                self.shift_words(op, words, count)
            }
            ICmp => {
                return Ok(Scalar::new(ty, self.compare_words(IntPredicate::from_imm(operation.imm), a, &operands[1])));
            }
            Ctpop | Ctlz | Cttz => {
                let count = self.count_bits(op, a);
                return Ok(self.convert_integer(ZExt, &Scalar::new(Type::I32, count), ty));
            }
            BSwap | BitReverse => {
                let reversed = a.words.iter().rev().map(|&word| self.b.op(op, Type::I64, &[word])).collect();
                let count = self.b.i32(spare);
                self.shift_words(LShr, reversed, count)
            }
            _ => return Err(self.unsupported(op, if bits > 64 { a.ty } else { ty })),
        };
        Ok(Scalar { ty, words })
    }

    /// The words with the top one extended.
    fn clean_words(&mut self, is_signed: bool, scalar: &Scalar) -> Words {
        let (mut words, last) = (scalar.words.clone(), scalar.words.len() - 1);
        let extension = if is_signed { Op::SExt } else { Op::ZExt };
        words[last] = self.extend_in_place(extension, words[last], self.bits(scalar.ty) - 64 * last as u32);
        words
    }

    fn add_words(&mut self, op: Op, left: &[Value], right: &[Value]) -> Words {
        let overflow = if op == Op::Add { Op::UAddOverflow } else { Op::USubOverflow };
        let mut carry = self.b.int(Type::I1, 0);
        let mut words = Words::new();
        for (&a, &b) in left.iter().zip(right) {
            let (partial, incoming) = (self.b.binary(op, a, b), self.b.op(Op::ZExt, Type::I64, &[carry]));
            words.push(self.b.binary(op, partial, incoming));
            if words.len() < left.len() {
                carry = self.b.op(overflow, Type::I1, &[a, b]);
                if words.len() > 1 {
                    let second = self.b.op(overflow, Type::I1, &[partial, incoming]);
                    carry = self.b.binary(Op::Or, carry, second);
                }
            }
        }
        words
    }

    fn multiply_words(&mut self, left: &[Value], right: &[Value]) -> Words {
        let mut sum = Words::from_elem(self.b.int(Type::I64, 0), left.len());
        for (row, &factor) in right.iter().enumerate() {
            if self.b.function.as_constant(factor) == Some(0) {
                continue;
            }
            for (op, first) in [(Op::Mul, row), (Op::UMulHigh, row + 1)] {
                let terms: Words =
                    left[..left.len() - first].iter().map(|&word| self.b.binary(op, word, factor)).collect();
                let added =
                    if (op, row) == (Op::Mul, 0) { terms } else { self.add_words(Op::Add, &sum[first..], &terms) };
                sum[first..].copy_from_slice(&added);
            }
        }
        sum
    }

    fn product_overflows(&mut self, op: Op, left: &Scalar, right: &Scalar) -> Value {
        let extension = if op == Op::SMulOverflow { Op::SExt } else { Op::ZExt };
        let double = self.b.context.types.int(2 * self.bits(left.ty));
        let [a, b] = [left, right].map(|operand| self.convert_integer(extension, operand, double));
        let product = Scalar { ty: double, words: self.multiply_words(&a.words, &b.words) };
        let kept = self.convert_integer(Op::Trunc, &product, left.ty);
        let restored = self.convert_integer(extension, &kept, double);
        self.compare_words(IntPredicate::Ne, &product, &restored)
    }

    /// Moves whole words by each bit of the count from the seventh on, and then bits between neighbours.
    fn shift_words(&mut self, op: Op, mut words: Words, count: Value) -> Words {
        let zero = self.b.int(Type::I64, 0);
        let filler = if op == Op::AShr { self.b.binary_constant(Op::AShr, words[words.len() - 1], 63) } else { zero };
        // From here on, words move towards the front.
        if op == Op::Shl {
            words.reverse();
        }
        let mut distance = 1;
        while distance < words.len() {
            let (bit, none) = (self.b.binary_constant(Op::And, count, 64 * distance as i64), self.b.i32(0));
            let stays = self.b.icmp(IntPredicate::Eq, bit, none);
            for index in 0..words.len() {
                words[index] =
                    self.b.select(stays, words[index], words.get(index + distance).copied().unwrap_or(filler));
            }
            distance *= 2;
        }
        let within = self.b.binary_constant(Op::And, count, 63);
        let within = self.b.op(Op::ZExt, Type::I64, &[within]);
        for index in 0..words.len() {
            words[index] = match words.get(index + 1) {
                Some(&next) if op == Op::Shl => self.b.op(Op::FShl, Type::I64, &[words[index], next, within]),
                Some(&next) => self.b.op(Op::FShr, Type::I64, &[next, words[index], within]),
                None => self.b.binary(op, words[index], within),
            };
        }
        if op == Op::Shl {
            words.reverse();
        }
        words
    }

    fn compare_words(&mut self, predicate: IntPredicate, left: &Scalar, right: &Scalar) -> Value {
        use IntPredicate::*;
        let [left, right] = [left, right].map(|operand| self.clean_words(predicate.is_signed(), operand));
        let unsigned = if predicate.is_signed() { IntPredicate::from_imm(predicate as u64 - 4) } else { predicate };
        let mut result = self.b.icmp(unsigned, left[0], right[0]);
        for (index, (&a, &b)) in left.iter().zip(&right).enumerate().skip(1) {
            let here = self.b.icmp(if index + 1 == left.len() { predicate } else { unsigned }, a, b);
            result = match predicate {
                Eq => self.b.binary(Op::And, result, here),
                Ne => self.b.binary(Op::Or, result, here),
                _ => {
                    let is_tied = self.b.icmp(Eq, a, b);
                    self.b.select(is_tied, result, here)
                }
            };
        }
        result
    }

    /// As an `i32`.
    fn count_bits(&mut self, op: Op, scalar: &Scalar) -> Value {
        let (mut words, bits) = (self.clean_words(false, scalar), self.bits(scalar.ty));
        let padded = bits.next_multiple_of(64);
        if op == Op::Ctlz {
            words.reverse();
        }
        let mut total = self.b.i32(if op == Op::Ctpop {
            0
        } else if op == Op::Ctlz {
            padded
        } else {
            bits
        });
        for (index, &word) in words.iter().enumerate().rev() {
            let flags = if op == Op::Ctpop { Flags::empty() } else { Flags::EDGE_IS_POISON };
            let count = self.b.value(op, Type::I64, &[word], 0, flags);
            let count = self.b.op(Op::Trunc, Type::I32, &[count]);
            total = if op == Op::Ctpop {
                self.b.binary(Op::Add, total, count)
            } else {
                let (zero, found) =
                    (self.b.int(Type::I64, 0), self.b.binary_constant(Op::Add, count, 64 * index as i64));
                let is_empty = self.b.icmp(IntPredicate::Eq, word, zero);
                self.b.select(is_empty, total, found)
            };
        }
        self.b.binary_constant(Op::Sub, total, if op == Op::Ctlz { (padded - bits).into() } else { 0 })
    }
}
