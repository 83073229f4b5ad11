//! The passes that turn any IR into the legal IR of `docs/legal-ir.md`.

mod atomics;
mod call_graph;
mod calls;
mod expand;
mod flow;
mod kernel_arguments;
mod lds;
mod long_arithmetic;
mod memory_intrinsics;
mod stack;
mod switches;
mod target;
mod tuples;
mod types;
mod waterfall;
mod wave;

use amdgpu_ir::{Builder, Context, Function, Op, Result, Value};
pub use calls::lower_calls;
pub use expand::{expand_before_types, expand_operations};
pub use kernel_arguments::lower_kernel_arguments;
pub use lds::lay_out_lds;
pub use target::LoweringTarget;
pub use tuples::join_phis;
pub use types::legalize_types;
pub use waterfall::make_operands_uniform;

/// Expands what needs new blocks: switches, memory intrinsics, atomics that the processor lacks, and long arithmetic.
pub fn expand_to_control_flow(function: &mut Function, context: &mut Context, target: &LoweringTarget) -> Result<()> {
    use Op::*;
    stack::track_lanes(function, context, target);
    let is_candidate = |&inst: &Value| match function[inst].op {
        Switch | MemCopy | MemMove | MemSet | AtomicRmw | CmpXchg => true,
        Alloca => function.as_constant(function.arg(inst, 0)).is_none(),
        Intrinsic => target.wave_reduction(function, &context.types, inst).is_some(),
        _ => long_arithmetic::is_needed(function, &context.types, inst),
    };
    const SUSPECTS: &[Op] = &[Switch, MemCopy, MemMove, MemSet, AtomicRmw, CmpXchg, Alloca, Intrinsic];
    let has_candidate = |&op: &Op| function.values_with(op).any(|inst| is_candidate(&inst));
    if !context.types.has_wide_elements() && !SUSPECTS.iter().chain(long_arithmetic::SCALAR_OPS).any(has_candidate) {
        return Ok(());
    }
    let candidates: Vec<Value> = function.all_insts().filter(is_candidate).collect();
    // Backwards, each split of a block moves only the instructions up to the split before it.
    for &inst in candidates.iter().rev() {
        let b = &mut Builder::before(function, context, inst);
        match b.function[inst].op {
            Switch => switches::expand(b, inst),
            MemCopy | MemMove | MemSet => memory_intrinsics::expand(b, inst),
            AtomicRmw | CmpXchg => atomics::expand(b, inst, target)?,
            Alloca => stack::size_alloca(b, inst, target),
            Intrinsic => {
                let op = target.wave_reduction(b.function, &b.context.types, inst).expect("it is a candidate");
                let total = wave::reduce(b, op, b.function.arg(inst, 0), target);
                b.function.replace(inst, total);
            }
            _ => long_arithmetic::expand(b, inst),
        }
    }
    Ok(())
}
