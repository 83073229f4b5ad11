//! Keeps a poison value from spoiling the bits around it.

use amdgpu_ir::{Flags, Function, Op, Types, Value};
use rustc_hash::FxHashSet;

/// Known bits trust flags such as `nuw`, and masks are dropped on their word. The real bits of a poison value matter
/// once it is frozen or shares a dword with others, so the arithmetic that leads there loses its flags.
pub(super) fn forget_promises(function: &mut Function, types: &Types) {
    let is_narrow = |ty| !types.is_aggregate(ty) && types.bits(types.scalar(ty)) < 32;
    let mut work: Vec<Value> = function.insts_with(Op::Freeze).collect();
    for inst in function.insts_among(&[Op::Build, Op::InsertElement]) {
        work.extend(function.args(inst).filter(|&arg| is_narrow(function[arg].ty)));
    }
    let promises = Flags::NSW | Flags::NUW | Flags::NON_NEGATIVE | Flags::DISJOINT;
    let mut seen = FxHashSet::default();
    while let Some(value) = work.pop() {
        let data = function[value];
        // Nothing is known of the bits of a computed float, so the search ends there.
        let is_opaque = matches!(data.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FpTrunc);
        if (data.op.is_arithmetic() || matches!(data.op, Op::Phi | Op::Intrinsic)) && !is_opaque && seen.insert(value) {
            if data.flags.intersects(promises) && types.is_int(types.scalar(data.ty)) {
                function[value].flags.remove(promises);
            }
            work.extend(function.args(value));
        }
    }
}
