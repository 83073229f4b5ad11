//! Keeps a poison value from spoiling the bits around it.

use amdgpu_ir::{EntityRef, Flags, Function, Op, Types};

/// Known bits trust flags such as `nuw`, and masks are dropped on their word. The real bits of a poison value matter
/// once it is frozen or shares a dword with others, so the arithmetic that leads there loses its flags.
pub(super) fn forget_promises(function: &mut Function, types: &Types) {
    let is_narrow = |ty| !types.is_aggregate(ty) && types.bits(types.scalar(ty)) < 32;
    let mut work = Vec::new();
    for inst in function.insts_among(&[Op::Freeze, Op::Build, Op::InsertElement]) {
        for arg in function.args(inst) {
            if function[inst].op == Op::Freeze || is_narrow(function[arg].ty) {
                work.push(arg);
            }
        }
    }
    let promises = Flags::NSW | Flags::NUW | Flags::NON_NEGATIVE | Flags::DISJOINT;
    let mut is_seen = vec![false; if work.is_empty() { 0 } else { function.value_count() }];
    while let Some(value) = work.pop() {
        let data = function[value];
        // Nothing is known of the bits of a computed float, so the search ends there.
        let is_opaque = matches!(data.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FpTrunc);
        if (data.op.is_arithmetic() || matches!(data.op, Op::Phi | Op::Intrinsic))
            && !is_opaque
            && !std::mem::replace(&mut is_seen[value.index()], true)
        {
            if data.flags.intersects(promises) && types.is_int(types.scalar(data.ty)) {
                function[value].flags.remove(promises);
            }
            function.args(value).for_each(|arg| work.push(arg));
        }
    }
}
