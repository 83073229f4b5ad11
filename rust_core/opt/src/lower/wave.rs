//! Reductions over the active lanes of a wave.

use amdgpu_ir::{Builder, Flags, IntPredicate, Op, Type, Value};
use smallvec::smallvec;

use super::{LoweringTarget, flow};

/// Takes in one lane a round. For an idempotent operation, only the lanes that would change the result take a round.
pub fn reduce(b: &mut Builder, op: Op, value: Value, target: &LoweringTarget) -> Value {
    let (ty, mask_type, known) = (b.ty(value), b.context.types.int(target.wave_size), &target.intrinsics);
    let skips = matches!(op, Op::And | Op::Or | Op::UMin | Op::UMax | Op::SMin | Op::SMax);
    let (all, none) = (b.int(Type::I1, 1), b.int(mask_type, 0));
    let active = b.intrinsic(known.ballot, mask_type, &[all]);
    let zero = b.function.constant(ty, 0);
    let start = match op {
        Op::Add | Op::Sub | Op::Xor | Op::FSub => zero,
        Op::FAdd => b.op(Op::FNeg, ty, &[zero]),
        _ => b.intrinsic(known.read_first_lane, ty, &[value]),
    };
    flow::do_while(b, &[start, active], |b, variables| {
        let index = b.value(Op::Cttz, mask_type, &[variables[1]], 0, Flags::EDGE_IS_POISON);
        let index = b.cast(Op::Trunc, index, Type::I32);
        let term = b.intrinsic(known.read_lane, ty, &[value, index]);
        let total = b.binary(op, variables[0], term);
        let pending = if skips {
            let with_own = b.binary(op, total, value);
            let changes = b.icmp(IntPredicate::Ne, with_own, total);
            b.intrinsic(known.ballot, mask_type, &[changes])
        } else {
            let below = b.binary_constant(Op::Sub, variables[1], 1);
            b.binary(Op::And, variables[1], below)
        };
        (smallvec![total, pending], b.icmp(IntPredicate::Ne, pending, none))
    })[0]
}
