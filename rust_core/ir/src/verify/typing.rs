//! The types that each operation takes and gives.

use crate::{
    Context, EntityRef, Error, FloatPredicate, Function, IntPredicate, IntrinsicId, Op, Ordering, Result, RmwOp, Type,
    Types, Value, ValueData,
};

/// Checks the types and the number of an instruction's operands.
#[inline]
pub fn verify_instruction(context: &Context, function: &Function, value: Value) -> Result<()> {
    let data = &function[value];
    let types = function.args(value).map(|operand| function[operand].ty);
    let (mut few, many): (_, Vec<Type>);
    let operands = if types.len() <= 4 {
        few = [Type::I1; 4];
        let count = types.len();
        few.iter_mut().zip(types).for_each(|(slot, ty)| *slot = ty);
        &few[..count]
    } else {
        many = types.collect();
        &many
    };
    if operands.contains(&Type::VOID) || !Typing(&context.types).allows(function, value, operands) {
        return Err(ill_typed(&context.types, data, operands));
    }
    match data.op {
        Op::Intrinsic | Op::Shuffle | Op::Switch | Op::IsFpClass | Op::InlineAsm => {
            constant_fault(context, function, value).map_or(Ok(()), |fault| Err(Error::new(data.loc, fault)))
        }
        _ => Ok(()),
    }
}

#[cold]
fn ill_typed(types: &Types, data: &ValueData, operands: &[Type]) -> Error {
    let mut names: Vec<String> = operands.iter().take(8).map(|&ty| types.name(ty)).collect();
    names.extend((operands.len() > 8).then(|| "...".into()));
    let (op, operands, result) = (data.op.name(), names.join(", "), types.name(data.ty));
    let message = match data.op {
        Op::Ret => format!("'ret' of ({operands}) does not match the function's result"),
        Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::Fence => {
            format!("'{op}' cannot take ({operands}) and give '{result}' with this ordering")
        }
        _ => format!("'{op}' cannot take ({operands}) and give '{result}'"),
    };
    Error::new(data.loc, message)
}

/// What is wrong with the operands that must be constants, if anything.
fn constant_fault(context: &Context, function: &Function, value: Value) -> Option<String> {
    let (types, data) = (&context.types, &function[value]);
    let is_constant = |index: usize| function[function.arg(value, index)].op == Op::Const;
    match data.op {
        Op::Intrinsic if data.imm >= context.intrinsics.iter().len() as u64 => {
            Some("there is no such intrinsic".into())
        }
        Op::Intrinsic => {
            let info = &context.intrinsics[IntrinsicId::new(data.imm as usize)];
            let wanted =
                (0..function.arg_count(value).min(32)).filter(|index| info.constant_operands >> index & 1 != 0);
            let index = { wanted }.find(|&index| !is_constant(index))?;
            Some(format!("argument {} of 'llvm.{}' must be a constant", index + 1, info.name))
        }
        Op::InlineAsm => (data.imm >= context.asms.len() as u64).then(|| "there is no such inline assembly".into()),
        Op::IsFpClass => (!is_constant(1)).then(|| "the classes of 'llvm.is.fpclass' must be a constant".into()),
        Op::Shuffle => {
            let (mask, end) = (function.arg(value, 2), 2 * types.member_count(function[function.arg(value, 0)].ty));
            let is_in_range = |value: Value| match function[value] {
                ValueData { op: Op::Const, imm, .. } => imm & 0xffff_ffff < end && imm >> 32 < end,
                ValueData { op, .. } => op == Op::Undef,
            };
            let is_listed = function[mask].op == Op::ConstAggregate;
            let is_good = if is_listed { function.args(mask).all(is_in_range) } else { is_in_range(mask) };
            (!is_good).then(|| format!("the mask of 'shufflevector' must be constants below {end}"))
        }
        _ => {
            let mut cases: Vec<Value> = function.args(value).skip(1).collect();
            if !cases.iter().all(|&case| matches!(function[case].op, Op::Const | Op::ConstAggregate)) {
                return Some("the cases of 'switch' must be constants".into());
            }
            cases.sort_unstable();
            cases.windows(2).any(|pair| pair[0] == pair[1]).then(|| "'switch' has the same case twice".into())
        }
    }
}

pub(super) fn has_members(types: &Types, ty: Type, members: impl ExactSizeIterator<Item = Type>) -> bool {
    (types.is_vector(ty) || types.is_aggregate(ty))
        && members.len() as u64 == types.member_count(ty)
        && members.zip(0..).all(|(member, index)| types.member(ty, index).is_some_and(|(wanted, _)| wanted == member))
}

fn reduces_floats(op: Op) -> bool {
    matches!(op, Op::FAdd | Op::FMul | Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum)
}

pub(crate) fn can_reduce(op: Op) -> bool {
    use Op::*;
    reduces_floats(op) || matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)
}

pub(crate) fn is_conversion(types: &Types, op: Op, from: Type, to: Type) -> bool {
    Typing(types).allows_conversion(op, from, to)
}

#[derive(Clone, Copy)]
struct Typing<'a>(&'a Types);

impl Typing<'_> {
    /// An integer, or a vector of them.
    #[inline]
    fn ints(self, ty: Type) -> bool {
        ty == Type::I32 || self.0.is_int(self.0.scalar(ty))
    }

    #[inline]
    fn floats(self, ty: Type) -> bool {
        ty == Type::F32 || self.0.is_float(self.0.scalar(ty))
    }

    fn pointers(self, ty: Type) -> bool {
        self.0.is_pointer(self.0.scalar(ty))
    }

    /// Both are scalars, or vectors of one length.
    fn same_shape(self, a: Type, b: Type) -> bool {
        self.0.as_vector(a).map(|(_, count)| count) == self.0.as_vector(b).map(|(_, count)| count)
    }

    fn is_mask_for(self, mask: Type, ty: Type) -> bool {
        self.0.scalar(mask) == Type::I1 && self.same_shape(mask, ty)
    }

    fn width(self, ty: Type) -> u32 {
        self.0.bits(self.0.scalar(ty))
    }

    fn is_plain(self, ty: Type) -> bool {
        ty != Type::VOID && !self.0.is_aggregate(ty)
    }

    fn is_dwords(self, ty: Type) -> bool {
        self.is_plain(ty) && self.0.bits(ty).is_multiple_of(32)
    }

    #[inline]
    fn allows(self, function: &Function, value: Value, operands: &[Type]) -> bool {
        use Op::*;
        let (types, ValueData { op, ty, imm, .. }) = (self.0, function[value]);
        let uniform = |count: usize| operands.len() == count && operands.iter().all(|&operand| operand == ty);
        match (op, operands) {
            (Shl | LShr | AShr, [Type::I64, Type::I32]) => ty == Type::I64,
            (Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor, _)
            | (SMin | SMax | UMin | UMax | UAddSat | SAddSat | USubSat | SSubSat | UShlSat | SShlSat, _)
            | (UMulHigh | SMulHigh, _) => uniform(2) && self.ints(ty),
            (Abs | Ctlz | Cttz | Ctpop | BitReverse, _) => uniform(1) && self.ints(ty),
            (BSwap, _) => uniform(1) && self.ints(ty) && self.width(ty).is_multiple_of(16),
            (FShl | FShr, _) => uniform(3) && self.ints(ty),
            (FAdd | FSub | FMul | FDiv | FRem | CopySign | Pow, _)
            | (MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum, _) => uniform(2) && self.floats(ty),
            (FNeg | FAbs | Sqrt | Floor | Ceil | Round | FTrunc | RoundEven | Canonicalize | FrexpMantissa, _)
            | (Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Sin | Cos, _) => uniform(1) && self.floats(ty),
            (Fma | FMulAdd, _) => uniform(3) && self.floats(ty),
            (Freeze | LaneCopy, _) => uniform(1),
            (Phi, _) => uniform(operands.len()) && ty != Type::VOID,
            (PowI, &[a, n]) => a == ty && self.floats(ty) && types.is_int(n),
            (Ldexp, &[a, n]) => a == ty && self.floats(ty) && self.ints(n) && self.same_shape(n, ty),
            (UCmp | SCmp, &[a, b]) => {
                a == b && self.ints(a) && self.ints(ty) && self.width(ty) > 1 && self.same_shape(a, ty)
            }
            (UAddOverflow | SAddOverflow | USubOverflow | SSubOverflow | UMulOverflow | SMulOverflow, &[a, b]) => {
                a == b && self.ints(a) && self.is_mask_for(ty, a)
            }
            (ICmp, &[a, b]) => {
                a == b
                    && (self.ints(a) || self.pointers(a))
                    && self.is_mask_for(ty, a)
                    && imm < IntPredicate::ALL.len() as u64
            }
            (FCmp, &[a, b]) => {
                a == b && self.floats(a) && self.is_mask_for(ty, a) && imm < FloatPredicate::ALL.len() as u64
            }
            (IsFpClass, &[a, Type::I32]) => self.floats(a) && self.is_mask_for(ty, a),
            (Select, &[condition, a, b]) => {
                a == ty && b == ty && (condition == Type::I1 || self.is_mask_for(condition, ty))
            }
            (PtrAdd, &[pointer, offset]) => {
                pointer == ty && types.address_space(ty).is_some_and(|space| space.index_type() == offset)
            }
            (PtrMask, &[pointer, mask]) => {
                pointer == ty && self.pointers(ty) && self.ints(mask) && self.same_shape(mask, ty)
            }
            (ExtractElement, &[vector, index]) => {
                types.is_vector(vector) && types.scalar(vector) == ty && types.is_int(index)
            }
            (InsertElement, &[vector, element, index]) => {
                vector == ty && types.is_vector(ty) && types.scalar(ty) == element && types.is_int(index)
            }
            (Shuffle, &[a, b, mask]) => {
                let keeps_elements = a == b && types.is_vector(a) && types.scalar(a) == types.scalar(ty);
                keeps_elements && types.is_vector(mask) && types.scalar(mask) == Type::I32 && self.same_shape(mask, ty)
            }
            (ExtractValue, &[whole]) => self.is_member(whole, imm, ty),
            (InsertValue, &[whole, member]) => whole == ty && self.is_member(whole, imm, member),
            (Build, _) => has_members(types, ty, operands.iter().copied()),
            (Concat, [_, ..]) => {
                let bits: u64 = operands.iter().map(|&part| u64::from(types.bits(part))).sum();
                self.is_dwords(ty) && operands.iter().all(|&part| self.is_dwords(part)) && bits == types.bits(ty).into()
            }
            (Slice, &[whole]) => {
                let end = imm.saturating_add(types.dwords(ty).into());
                self.is_plain(whole) && self.is_plain(ty) && end <= types.dwords(whole).into()
            }
            (Reinterpret, &[from]) => {
                self.is_plain(from) && self.is_plain(ty) && types.dwords(from) == types.dwords(ty)
            }
            (Reduce, [start @ .., vector]) => Op::ALL.get(imm as usize).is_some_and(|&op| {
                let has_start = matches!(op, FAdd | FMul);
                let fits = if reduces_floats(op) { self.floats(ty) } else { self.ints(ty) };
                can_reduce(op)
                    && fits
                    && types.as_vector(*vector).is_some_and(|(element, _)| element == ty)
                    && *start == [ty][..has_start.into()]
            }),
            (Alloca, &[count]) => {
                types.is_int(count) && matches!(types.address_space(ty).map(|space| space.0), Some(0 | 5 | 13))
            }
            (Load | Store | AtomicRmw | CmpXchg | Fence, _) => self.allows_access(function, value, operands),
            (MemCopy | MemMove, &[to, from, length]) => {
                ty == Type::VOID && types.is_pointer(to) && types.is_pointer(from) && types.is_int(length)
            }
            (MemSet, &[to, Type::I8, length]) => ty == Type::VOID && types.is_pointer(to) && types.is_int(length),
            (Call, [callee, ..]) => types.is_pointer(*callee),
            (Intrinsic | InlineAsm, _) => true,
            (Assume | CondBr, [Type::I1]) | (Br | Unreachable, []) => ty == Type::VOID,
            (Switch, [tested, cases @ ..]) => types.is_int(*tested) && cases.iter().all(|case| case == tested),
            (Ret, []) => function.result == Type::VOID,
            (Ret, &[result]) => function.result == result,
            (_, &[from]) => self.allows_conversion(op, from, ty),
            _ => false,
        }
    }

    fn is_member(self, whole: Type, index: u64, ty: Type) -> bool {
        self.0.is_aggregate(whole) && self.0.member(whole, index).is_some_and(|(member, _)| member == ty)
    }

    fn allows_conversion(self, op: Op, from: Type, to: Type) -> bool {
        use Op::*;
        let fits = match op {
            Bitcast => return self.is_plain(from) && self.is_plain(to) && self.0.bits(from) == self.0.bits(to),
            Trunc => self.ints(from) && self.ints(to) && self.width(from) > self.width(to),
            ZExt | SExt => self.ints(from) && self.ints(to) && self.width(from) < self.width(to),
            FpTrunc => self.floats(from) && self.floats(to) && self.width(from) > self.width(to),
            FpExt => self.floats(from) && self.floats(to) && self.width(from) < self.width(to),
            FpToUI | FpToSI | FpToUISat | FpToSISat | FrexpExponent => self.floats(from) && self.ints(to),
            UIToFp | SIToFp => self.ints(from) && self.floats(to),
            PtrToInt => self.pointers(from) && self.ints(to),
            IntToPtr => self.ints(from) && self.pointers(to),
            AddrSpaceCast => self.pointers(from) && self.pointers(to),
            _ => false,
        };
        fits && self.same_shape(from, to)
    }

    fn allows_access(self, function: &Function, value: Value, operands: &[Type]) -> bool {
        use Ordering::*;
        let (types, ValueData { op, ty, .. }, access) = (self.0, function[value], function.access(value));
        let accessed = match (op, operands, access.ordering) {
            (Op::Fence, [], Acquire | Release | AcquireRelease | SequentiallyConsistent) => return ty == Type::VOID,
            (Op::Load, [_], NotAtomic | Unordered | Monotonic | Acquire | SequentiallyConsistent) => ty,
            (Op::Store, &[_, stored], NotAtomic | Unordered | Monotonic | Release | SequentiallyConsistent) => {
                if ty == Type::VOID { stored } else { Type::VOID }
            }
            (Op::AtomicRmw | Op::CmpXchg, _, NotAtomic | Unordered) => return false,
            (Op::AtomicRmw, &[_, operand], _) if operand == ty && self.can_update(access.rmw, ty) => ty,
            (Op::CmpXchg, &[_, old, new], _)
                if old == ty && new == ty && (types.is_int(ty) || types.is_pointer(ty)) =>
            {
                ty
            }
            _ => return false,
        };
        let can_be_atomic =
            || self.is_plain(accessed) && types.bits(accessed) >= 8 && types.bits(accessed).is_power_of_two();
        accessed != Type::VOID && types.is_pointer(operands[0]) && (access.ordering == NotAtomic || can_be_atomic())
    }

    fn can_update(self, rmw: RmwOp, ty: Type) -> bool {
        match rmw {
            RmwOp::Xchg => true,
            RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin | RmwOp::FMaximum | RmwOp::FMinimum => {
                self.floats(ty)
            }
            _ => self.0.is_int(ty),
        }
    }
}
