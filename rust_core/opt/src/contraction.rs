//! Writes the `fp-contract` option into the flags of the input, so that what lowering adds is never fused.

use amdgpu_ir::{Flags, Function, Op};

pub fn set_contraction(function: &mut Function, is_allowed: bool) {
    for value in function.insts_among(&[Op::FAdd, Op::FSub, Op::FMul]).collect::<Vec<_>>() {
        function[value].flags.set(Flags::CONTRACT, is_allowed);
    }
}
