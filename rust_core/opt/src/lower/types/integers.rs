//! Integers narrower than their carrier, and changes of width.

use amdgpu_ir::{Flags, IntPredicate, Op, Result, Type, Value, ValueList, low_mask};

use super::{Legalizer, Operation, Scalar};

impl Legalizer<'_> {
    /// The low `bits` of an `i32` or `i64`, with zeros or for `SExt` their sign above them.
    pub(super) fn extend_in_place(&mut self, extension: Op, word: Value, bits: u32) -> Value {
        let spare = self.bits(self.b.ty(word)) - bits;
        if spare == 0 || self.is_extended_by_load(extension, word, bits) {
            word
        } else if extension == Op::SExt {
            let raised = self.b.binary_constant(Op::Shl, word, spare.into());
            self.b.binary_constant(Op::AShr, raised, spare.into())
        } else {
            self.b.binary_constant(Op::And, word, low_mask(bits) as i64)
        }
    }

    fn is_extended_by_load(&self, extension: Op, word: Value, bits: u32) -> bool {
        self.b.function[word].op == Op::Load && {
            let access = self.b.function.access(word);
            8 * u32::from(access.narrow_bytes) == bits && access.sign_extends == (extension == Op::SExt)
        }
    }

    /// An integer of at most 64 bits as an `i32` or `i64`. With no extension, the upper bits stay undefined.
    pub(super) fn extended(&mut self, extension: Option<Op>, scalar: &Scalar) -> Value {
        match extension {
            _ if scalar.ty == Type::I1 => self.b.op(extension.unwrap_or(Op::ZExt), Type::I32, &[scalar.words[0]]),
            Some(extension) => self.extend_in_place(extension, scalar.words[0], self.bits(scalar.ty)),
            None => scalar.words[0],
        }
    }

    /// Any cast between integers and pointers.
    pub(super) fn convert_integer(&mut self, op: Op, source: &Scalar, ty: Type) -> Scalar {
        let (from, to) = (self.bits(source.ty), self.bits(ty));
        let extension = if op == Op::SExt { op } else { Op::ZExt };
        let mut words = source.words.clone();
        if self.b.context.types.is_pointer(self.b.ty(words[0])) {
            let integer = self.b.context.types.int(from);
            words[0] = self.b.op(Op::PtrToInt, integer, &[words[0]]);
        }
        let last = words.len() - 1;
        if to > from && from > 1 {
            words[last] = self.extend_in_place(extension, words[last], from - 64 * last as u32);
        }
        let is_pointer = to <= 64 && self.b.context.types.is_pointer(ty);
        let carrier = if is_pointer { self.b.context.types.int(to) } else { self.carrier(ty) };
        words[0] = self.b.resize(extension, words[0], carrier);
        let count = to.div_ceil(64) as usize;
        if count > words.len() {
            let sign = extension == Op::SExt;
            let filler =
                if sign { self.b.binary_constant(Op::AShr, words[last], 63) } else { self.b.int(Type::I64, 0) };
            words.resize(count, filler);
        }
        words.truncate(count);
        if is_pointer {
            words[0] = self.b.op(Op::IntToPtr, ty, &[words[0]]);
        }
        Scalar { ty, words }
    }

    /// An `i32` or `i64` in the carrier of `ty`, which it fits or is cut to.
    pub(super) fn in_carrier(&mut self, word: Value, ty: Type) -> Value {
        self.b.resize(Op::SExt, word, self.carrier(ty))
    }

    pub(super) fn operate_on_integers(&mut self, operation: Operation, ty: Type, operands: &[Scalar]) -> Result<Value> {
        use Op::*;
        let (op, source) = (operation.op, operands[0].ty);
        let (bits, words): (u32, ValueList) =
            (self.bits(source), operands.iter().map(|operand| operand.words[0]).collect());
        if source == Type::I1 {
            match op {
                And | Or | Xor => return Ok(self.emit(operation, ty, &words)),
                Add | Sub => return Ok(self.b.op(Xor, ty, &words)),
                Mul | UMin | SMax => return Ok(self.b.op(And, ty, &words)),
                UMax | SMin => return Ok(self.b.op(Or, ty, &words)),
                ICmp if operation.imm <= IntPredicate::Ne as u64 => {
                    let differs = self.b.op(Xor, ty, &words);
                    return Ok(self.b.binary_constant(Xor, differs, (operation.imm == IntPredicate::Eq as u64).into()));
                }
                _ => {}
            }
        } else if self.is_whole(source) && self.is_whole(ty) {
            return Ok(self.emit(operation, ty, &words));
        }
        let carrier = if bits <= 32 { Type::I32 } else { Type::I64 };
        let spare = i64::from(self.bits(carrier) - bits);
        let operation = operation.without_integer_flags();
        let (zero, sign) = (Some(ZExt), Some(SExt));
        // A shift count needs no mask if the bits that the hardware reads are all defined.
        let count = zero.filter(|_| bits < 5);
        let extensions = match op {
            Add | Sub | Mul | And | Or | Xor | Cttz | BitReverse | BSwap => [None, None],
            UAddSat | SAddSat | SSubSat | UAddOverflow | SAddOverflow | SSubOverflow => [None, None],
            Shl | UShlSat | SShlSat => [None, count],
            LShr => [zero, count],
            AShr => [sign, count],
            UMulOverflow | UMulHigh => [None, zero],
            SMulOverflow | SMulHigh => [None, sign],
            ICmp if IntPredicate::from_imm(operation.imm).is_signed() => [sign, sign],
            ICmp | UDiv | URem | UMin | UMax | USubSat | USubOverflow | UCmp | Ctpop | Ctlz => [zero, zero],
            SDiv | SRem | SMin | SMax | SCmp | Abs => [sign, sign],
            FShl | FShr => [None, zero],
            _ => return Err(self.unsupported(op, source)),
        };
        let mut args: ValueList =
            operands.iter().zip(extensions).map(|(operand, extension)| self.extended(extension, operand)).collect();
        // What saturates or overflows does so at the top of the carrier.
        let raised = match op {
            UAddSat | SAddSat | SSubSat | UAddOverflow | SAddOverflow | SSubOverflow => 2,
            UShlSat | SShlSat | UMulOverflow | SMulOverflow | UMulHigh | SMulHigh => 1,
            _ => 0,
        };
        for arg in &mut args[..raised] {
            *arg = self.b.binary_constant(Shl, *arg, spare);
        }
        let result = match op {
            ICmp | UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow | UMulOverflow | SMulOverflow => {
                return Ok(self.emit(operation, ty, &args));
            }
            UAddSat | SAddSat | SSubSat | UShlSat | SShlSat | BitReverse | BSwap => {
                let result = self.emit(operation, carrier, &args);
                self.b.binary_constant(LShr, result, spare)
            }
            Ctlz => {
                let zeros = self.emit(operation, carrier, &args);
                self.b.binary_constant(Sub, zeros, spare)
            }
            Cttz => {
                let stopped = self.b.binary_constant(Or, args[0], 1 << bits);
                self.b.value(Cttz, carrier, &[stopped], 0, Flags::EDGE_IS_POISON)
            }
            FShl | FShr => {
                let count = self.extended(zero, &operands[2]);
                self.funnel_shift(op, args[0], args[1], count, bits)
            }
            _ => self.emit(operation, carrier, &args),
        };
        Ok(self.in_carrier(result, ty))
    }

    /// `low` and `count` are zero-extended.
    fn funnel_shift(&mut self, op: Op, high: Value, low: Value, count: Value, bits: u32) -> Value {
        let (count, width) =
            (self.b.binary_constant(Op::URem, count, bits.into()), self.b.int(self.b.ty(low), bits.into()));
        let rest = self.b.binary(Op::Sub, width, count);
        let (left, right) = if op == Op::FShl { (count, rest) } else { (rest, count) };
        let (high, low) = (self.b.binary(Op::Shl, high, left), self.b.binary(Op::LShr, low, right));
        self.b.binary(Op::Or, high, low)
    }
}
