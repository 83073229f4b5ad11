//! Simplifications that follow from known bits and ranges.

use amdgpu_ir::{Builder, Context, Flags, Function, IntPredicate, KnownBits, Op, Type, Value, tabulated};

use super::Stage;

/// Whether [`simplify`] has anything to try for an operation.
#[inline]
pub fn may_simplify(op: Op) -> bool {
    use Op::*;
    tabulated!(op, |op| {
        matches!(op, And | Or | LShr | AShr | UDiv | URem | SDiv | SRem | UMin | UMax | SMin | SMax | Abs | ICmp)
            || matches!(op, UMulHigh | SExt | SIToFp | Slice)
    })
}

/// A simpler value for an instruction. If there is none, the instruction may still get flags.
#[inline]
pub fn simplify(
    function: &mut Function,
    context: &mut Context,
    known: &mut KnownBits,
    inst: Value,
    stage: Stage,
) -> Option<Value> {
    let op = function[inst].op;
    let is_tracked = |ty| {
        matches!(ty, Type::I32 | Type::I64)
            || ty != Type::I1 && context.types.is_int(ty) && context.types.bits(ty) <= 64
    };
    if !is_tracked(function[function.arg(inst, 0)].ty)
        || op == Op::Slice && !is_tracked(function[inst].ty)
        || stage == Stage::Legal && matches!(op, Op::SExt | Op::SIToFp)
    {
        return None;
    }
    use_ranges(function, context, known, inst)
}

fn use_ranges(function: &mut Function, context: &mut Context, known: &mut KnownBits, inst: Value) -> Option<Value> {
    use Op::*;
    let (op, ty) = (function[inst].op, function[inst].ty);
    let [left, right, _] = function.short_args(inst)?;
    let (a, b) = (known.of(function, context, left), known.of(function, context, right));
    let holds = |predicate| a.compare(predicate, b) == Some(true);
    match op {
        ICmp => {
            let outcome = a.compare(IntPredicate::from_imm(function[inst].imm), b)?;
            return Some(function.constant(ty, outcome.into()));
        }
        And if a.possible() & !b.ones == 0 => return Some(left),
        And if b.possible() & !a.ones == 0 => return Some(right),
        Or if b.possible() & !a.ones == 0 => return Some(left),
        Or if a.possible() & !b.ones == 0 => return Some(right),
        Or if a.possible() & b.possible() == 0 => function[inst].flags |= Flags::DISJOINT,
        URem if holds(IntPredicate::Ult) => return Some(left),
        Abs if a.is_non_negative() => return Some(left),
        UMin | UMax | SMin | SMax => {
            let is_signed = matches!(op, SMin | SMax);
            let predicate = if is_signed { IntPredicate::Sle } else { IntPredicate::Ule };
            if holds(predicate) || holds(predicate.swapped()) {
                return Some(if holds(predicate) == matches!(op, UMin | SMin) { left } else { right });
            }
        }
        _ => {}
    }
    let unsigned = match op {
        _ if !a.is_non_negative() => None,
        SExt => Some((ZExt, Flags::NON_NEGATIVE)),
        SIToFp if a.width > 32 => Some((UIToFp, function[inst].flags)),
        AShr => Some((LShr, function[inst].flags)),
        SDiv | SRem if b.is_non_negative() => Some((if op == SDiv { UDiv } else { URem }, function[inst].flags)),
        _ => None,
    };
    if let Some((op, flags)) = unsigned {
        let args = function.arg_list(inst);
        return Some(Builder::before(function, context, inst).inst(op, ty, &args, 0, flags));
    }
    let bits = known.of(function, context, inst).as_constant()?;
    Some(function.constant(ty, bits))
}
