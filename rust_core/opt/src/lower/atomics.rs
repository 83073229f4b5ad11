//! Expands the atomics that the processor lacks, or has only for some memory, into compare-and-swap loops.

use amdgpu_ir::{Access, AddressSpace, Builder, Error, Flags, IntPredicate, Op, Result, RmwOp, Scope, Type, Value};
use smallvec::smallvec;

use super::target::AtomicCondition;
use super::{LoweringTarget, expand, flow};

#[derive(Clone, Copy)]
struct Atomic {
    pointer: Value,
    /// Present for `cmpxchg`.
    expected: Option<Value>,
    operand: Value,
    access: Access,
}

/// Where a value lies in the word that a compare-and-swap takes.
struct Field {
    pointer: Value,
    word: Type,
    /// In bits; absent if the value is the whole word.
    shift: Option<Value>,
}

pub fn expand(b: &mut Builder, inst: Value, target: &LoweringTarget) -> Result<()> {
    let (args, access, ty) = (b.function.arg_list(inst), b.function.access(inst), b.ty(inst));
    let atomic = Atomic {
        pointer: args[0],
        expected: (args.len() == 3).then(|| args[1]),
        operand: args[args.len() - 1],
        access,
    };
    let (space, bits) = (atomic.space(b), b.context.types.bits(ty));
    let result = if space == AddressSpace::PRIVATE {
        atomic.alone(b)
    } else if !matches!(bits, 8 | 16 | 32 | 64) || access.align() < u64::from(bits / 8) {
        let (name, align) = (b.context.types.name(ty), access.align());
        return Err(Error::new(
            b.loc,
            format!("an atomic operation on {name} with an alignment of {align} is not supported"),
        ));
    } else if space == AddressSpace::FLAT && bits == 64 && !access.not_private {
        // The flat instructions have no 64-bit atomics on scratch.
        let is_private = b.intrinsic(target.intrinsics.is_private, Type::I1, &[atomic.pointer]);
        flow::if_else(b, is_private, |b, is_private| {
            smallvec![if is_private { atomic.alone(b) } else { atomic.among_others(b, target) }]
        })[0]
    } else if atomic.is_native(b, target) {
        return Ok(());
    } else {
        atomic.among_others(b, target)
    };
    b.function.replace(inst, result);
    Ok(())
}

impl Atomic {
    fn space(&self, b: &Builder) -> AddressSpace {
        b.context.types.address_space(b.ty(self.pointer)).expect("an atomic has a pointer")
    }

    fn is_native(&self, b: &Builder, target: &LoweringTarget) -> bool {
        let (ty, access, space) = (b.ty(self.operand), self.access, self.space(b));
        if self.expected.is_some() {
            return b.context.types.bits(ty) >= 32;
        }
        let holds = |condition: &AtomicCondition| match condition {
            AtomicCondition::BelowSystemScope => access.scope != Scope::System,
            AtomicCondition::NoFineGrainedMemory => access.no_fine_grained_memory,
            AtomicCondition::NoRemoteMemory => access.no_remote_memory,
            AtomicCondition::MayFlushDenormals => access.ignores_denormal_mode || expand::flushes_denormals(b.function),
        };
        target.atomics.iter().any(|native| {
            native.operations.contains(&access.rmw)
                && native.spaces.contains(&space)
                && native.types.contains(&b.context.types, ty)
                && native.when.iter().any(|conditions| conditions.iter().all(holds))
        })
    }

    fn emit(&self, b: &mut Builder) -> Value {
        let (ty, imm) = (b.ty(self.operand), self.access.to_imm());
        match self.expected {
            Some(expected) => b.inst(Op::CmpXchg, ty, &[self.pointer, expected, self.operand], imm, Flags::empty()),
            None => b.inst(Op::AtomicRmw, ty, &[self.pointer, self.operand], imm, Flags::empty()),
        }
    }

    /// On memory that no other work-item sees.
    fn alone(&self, b: &mut Builder) -> Value {
        let access = Access { volatile: self.access.volatile, ..Access::aligned(self.access.align()) };
        let old = b.load(b.ty(self.operand), self.pointer, access);
        let new = self.updated(b, old);
        b.store(self.pointer, new, access);
        old
    }

    fn among_others(&self, b: &mut Builder, target: &LoweringTarget) -> Value {
        if self.is_native(b, target) {
            return self.emit(b);
        }
        let (ty, rmw) = (b.ty(self.operand), self.access.rmw);
        if self.expected.is_none() && matches!(rmw, RmwOp::Sub | RmwOp::FSub) {
            let zero = b.function.constant(ty, 0);
            let (rmw, operand) = match rmw {
                RmwOp::Sub => (RmwOp::Add, b.binary(Op::Sub, zero, self.operand)),
                _ => (RmwOp::FAdd, b.op(Op::FNeg, ty, &[self.operand])),
            };
            return Atomic { operand, access: Access { rmw, ..self.access }, ..*self }.among_others(b, target);
        }
        let field = self.field(b);
        let access = Access { align_log2: self.access.align_log2.max(2), ..self.access };
        let whole = Atomic { pointer: field.pointer, access, ..*self };
        let old =
            if field.shift.is_some() && self.expected.is_none() && matches!(rmw, RmwOp::And | RmwOp::Or | RmwOp::Xor) {
                let neutral = b.int(field.word, if rmw == RmwOp::And { -1 } else { 0 });
                Atomic { operand: field.insert(b, neutral, self.operand), ..whole }.among_others(b, target)
            } else {
                let guess = b.load(field.word, field.pointer, Access::aligned(access.align()));
                flow::do_while(b, &[guess], |b, words| {
                    let old = field.extract(b, words[0], ty);
                    let new = self.updated(b, old);
                    let swap = Atomic { expected: Some(words[0]), operand: field.insert(b, words[0], new), ..whole };
                    let seen = swap.emit(b);
                    (smallvec![seen], b.icmp(IntPredicate::Ne, seen, words[0]))
                })[0]
            };
        field.extract(b, old, ty)
    }

    fn field(&self, b: &mut Builder) -> Field {
        let bits = b.context.types.bits(b.ty(self.operand));
        let (pointer, word) = (self.pointer, b.context.types.int(bits.max(32)));
        if bits >= 32 || self.access.align() >= 4 {
            return Field { pointer, word, shift: (bits < 32).then(|| b.i32(0)) };
        }
        let index_type = self.space(b).index_type();
        let (address, mask) = (b.op(Op::PtrToInt, Type::I32, &[pointer]), b.int(index_type, -4));
        let byte = b.binary_constant(Op::And, address, 3);
        Field {
            pointer: b.op(Op::PtrMask, b.ty(pointer), &[pointer, mask]),
            word,
            shift: Some(b.binary_constant(Op::Shl, byte, 3)),
        }
    }

    /// What the operation stores over `old`.
    fn updated(&self, b: &mut Builder, old: Value) -> Value {
        use IntPredicate::*;
        let operand = self.operand;
        if let Some(expected) = self.expected {
            let is_expected = b.icmp(Eq, old, expected);
            return b.select(is_expected, operand, old);
        }
        let op = match self.access.rmw {
            RmwOp::Xchg => return operand,
            RmwOp::Nand => {
                let both = b.binary(Op::And, old, operand);
                return b.binary_constant(Op::Xor, both, -1);
            }
            RmwOp::UIncWrap => {
                let (wraps, zero) = (b.icmp(Uge, old, operand), b.int(b.ty(old), 0));
                let next = b.binary_constant(Op::Add, old, 1);
                return b.select(wraps, zero, next);
            }
            RmwOp::UDecWrap => {
                let next = b.binary_constant(Op::Sub, old, 1);
                return b.binary(Op::UMin, next, operand);
            }
            RmwOp::USubCond => {
                let (fits, difference) = (b.icmp(Uge, old, operand), b.binary(Op::Sub, old, operand));
                return b.select(fits, difference, old);
            }
            RmwOp::Add => Op::Add,
            RmwOp::Sub => Op::Sub,
            RmwOp::And => Op::And,
            RmwOp::Or => Op::Or,
            RmwOp::Xor => Op::Xor,
            RmwOp::Max => Op::SMax,
            RmwOp::Min => Op::SMin,
            RmwOp::UMax => Op::UMax,
            RmwOp::UMin => Op::UMin,
            RmwOp::USubSat => Op::USubSat,
            RmwOp::FAdd => Op::FAdd,
            RmwOp::FSub => Op::FSub,
            RmwOp::FMax => Op::MaxNum,
            RmwOp::FMin => Op::MinNum,
            RmwOp::FMaximum => Op::Maximum,
            RmwOp::FMinimum => Op::Minimum,
        };
        b.binary(op, old, operand)
    }
}

impl Field {
    fn extract(&self, b: &mut Builder, word: Value, ty: Type) -> Value {
        let shifted = self.shift.map_or(word, |shift| b.binary(Op::LShr, word, shift));
        let integer = b.context.types.int(b.context.types.bits(ty));
        let bits = b.cast(Op::Trunc, shifted, integer);
        b.cast(if b.context.types.is_pointer(ty) { Op::IntToPtr } else { Op::Bitcast }, bits, ty)
    }

    fn insert(&self, b: &mut Builder, word: Value, value: Value) -> Value {
        let (ty, width) = (b.ty(value), b.context.types.bits(b.ty(value)));
        let integer = b.context.types.int(width);
        let bits = b.cast(if b.context.types.is_pointer(ty) { Op::PtrToInt } else { Op::Bitcast }, value, integer);
        let Some(shift) = self.shift else { return bits };
        let (ones, widened) = (b.i32((1 << width) - 1), b.op(Op::ZExt, self.word, &[bits]));
        let (mask, placed) = (b.binary(Op::Shl, ones, shift), b.binary(Op::Shl, widened, shift));
        let others = b.binary_constant(Op::Xor, mask, -1);
        let kept = b.binary(Op::And, word, others);
        b.binary(Op::Or, kept, placed)
    }
}
