//! The passes of the middle end, by name.

use amdgpu_opt::{self as opt, each_function, try_each_function};

use crate::passes::NativePass;

pub const PASSES: &[(&str, NativePass)] = &[
    ("inline", |unit, job| {
        opt::inline_calls(&mut unit.ir, job.tables.middle_end.inline_size);
        Ok(())
    }),
    ("dead-symbols", |unit, _| {
        opt::remove_dead_symbols(&mut unit.ir);
        Ok(())
    }),
    ("amdgpu-lower-vgpr-pointers", |unit, _| {
        opt::lower_vgpr_pointers(&mut unit.ir);
        Ok(())
    }),
    ("fp-contract", |unit, job| match job.options.text("fp-contract") {
        Some(mode @ ("fast" | "off")) => each_function(&mut unit.ir, |f, _| opt::set_contraction(f, mode == "fast")),
        _ => Ok(()),
    }),
    ("sroa", |unit, _| each_function(&mut unit.ir, opt::replace_allocas)),
    ("infer-address-spaces", |unit, _| each_function(&mut unit.ir, opt::infer_address_spaces)),
    ("simplify", |unit, job| try_each_function(&mut unit.ir, |f, c| job.tables.middle_end.simplify(f, c))),
    ("simplify-cfg", |unit, job| try_each_function(&mut unit.ir, |f, c| job.tables.middle_end.simplify_cfg(f, c))),
    ("unroll", |unit, job| try_each_function(&mut unit.ir, |f, c| job.tables.middle_end.unroll_loops(f, c))),
    ("hoist", |unit, job| {
        each_function(&mut unit.ir, |f, c| opt::hoist_invariants(f, c, job.tables.middle_end.hoisted_dwords))
    }),
    ("split-addresses", |unit, job| {
        each_function(&mut unit.ir, |f, c| opt::split_addresses(f, c, &job.tables.middle_end.offsets))
    }),
    ("number-values", |unit, _| try_each_function(&mut unit.ir, opt::number_values)),
    ("mark-memory", |unit, _| each_function(&mut unit.ir, |f, c| opt::mark_memory(f, c))),
    ("merge-accesses", |unit, _| each_function(&mut unit.ir, opt::merge_accesses)),
    ("clean-up", |unit, job| try_each_function(&mut unit.ir, |f, c| job.tables.middle_end.clean_up(f, c))),
    ("merge-arguments", |unit, job| {
        each_function(&mut unit.ir, |f, c| opt::merge_argument_loads(f, c, &job.tables.lowering))
    }),
    ("sink", |unit, job| {
        each_function(&mut unit.ir, |f, c| opt::sink_instructions(f, c, job.tables.middle_end.delayed_dwords))
    }),
];
