//! Writes the `fp-contract` option into the flags of the input, so that what lowering adds is never fused.

use amdgpu_ir::{EntityRef, Flags, Function, Op, Value};

pub fn set_contraction(function: &mut Function, is_allowed: bool) {
    for value in (0..function.value_count()).map(Value::new) {
        if matches!(function[value].op, Op::FAdd | Op::FSub | Op::FMul) {
            function[value].flags.set(Flags::CONTRACT, is_allowed);
        }
    }
}
