//! The passes that make legal IR, by name.

use amdgpu_opt::{each_function, lower, try_each_function};

use crate::passes::NativePass;

pub const PASSES: &[(&str, NativePass)] = &[
    ("lay-out-lds", |unit, job| lower::lay_out_lds(&mut unit.ir, &job.tables.lowering)),
    ("lower-calls", |unit, job| lower::lower_calls(&mut unit.ir, &job.tables.lowering)),
    ("lower-kernel-arguments", |unit, job| {
        try_each_function(&mut unit.ir, |f, c| lower::lower_kernel_arguments(f, c, &job.tables.lowering))
    }),
    ("expand-to-control-flow", |unit, job| {
        try_each_function(&mut unit.ir, |f, c| lower::expand_to_control_flow(f, c, &job.tables.lowering))
    }),
    ("legalize-types", |unit, job| {
        try_each_function(&mut unit.ir, |f, c| {
            lower::expand_before_types(f, c, &job.tables.lowering)?;
            lower::legalize_types(f, c, &job.tables.lowering)
        })
    }),
    ("expand-operations", |unit, job| {
        try_each_function(&mut unit.ir, |f, c| lower::expand_operations(f, c, &job.tables.lowering))
    }),
    ("join-phis", |unit, _| each_function(&mut unit.ir, lower::join_phis)),
    ("waterfall", |unit, job| {
        each_function(&mut unit.ir, |f, c| lower::make_operands_uniform(f, c, &job.tables.lowering))
    }),
];
