//! The passes that make legal IR, by name.

use amdgpu_opt::lower;

use crate::passes::NativePass::{self, EachFunction, TryEachFunction, Whole};

pub const PASSES: &[(&str, NativePass)] = &[
    ("lay-out-lds", Whole(|unit, job| lower::lay_out_lds(&mut unit.ir, &job.tables.lowering))),
    ("lower-calls", Whole(|unit, job| lower::lower_calls(&mut unit.ir, &job.tables.lowering))),
    ("lower-kernel-arguments", TryEachFunction(|f, c, job| lower::lower_kernel_arguments(f, c, &job.tables.lowering))),
    ("expand-to-control-flow", TryEachFunction(|f, c, job| lower::expand_to_control_flow(f, c, &job.tables.lowering))),
    (
        "legalize-types",
        TryEachFunction(|f, c, job| {
            lower::expand_before_types(f, c, &job.tables.lowering)?;
            lower::legalize_types(f, c, &job.tables.lowering)
        }),
    ),
    ("expand-operations", TryEachFunction(|f, c, job| lower::expand_operations(f, c, &job.tables.lowering))),
    ("join-phis", EachFunction(|f, c, _| lower::join_phis(f, c))),
    ("waterfall", EachFunction(|f, c, job| lower::make_operands_uniform(f, c, &job.tables.lowering))),
];
