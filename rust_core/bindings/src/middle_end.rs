//! The passes of the middle end, by name.

use amdgpu_opt as opt;

use crate::passes::NativePass::{self, EachFunction, TryEachFunction, Whole};

pub const PASSES: &[(&str, NativePass)] = &[
    (
        "inline",
        Whole(|unit, job| {
            opt::inline_calls(&mut unit.ir, job.tables.middle_end.inline_size);
            Ok(())
        }),
    ),
    (
        "dead-symbols",
        Whole(|unit, _| {
            opt::remove_dead_symbols(&mut unit.ir);
            Ok(())
        }),
    ),
    (
        "amdgpu-lower-vgpr-pointers",
        Whole(|unit, _| {
            opt::lower_vgpr_pointers(&mut unit.ir);
            Ok(())
        }),
    ),
    (
        "fp-contract",
        EachFunction(|f, _, job| {
            if let Some(mode @ ("fast" | "off")) = job.options.text("fp-contract") {
                opt::set_contraction(f, mode == "fast");
            }
        }),
    ),
    ("sroa", EachFunction(|f, c, _| opt::replace_allocas(f, c))),
    ("infer-address-spaces", EachFunction(|f, c, _| opt::infer_address_spaces(f, c))),
    ("simplify", TryEachFunction(|f, c, job| job.tables.middle_end.simplify(f, c))),
    ("simplify-cfg", TryEachFunction(|f, c, job| job.tables.middle_end.simplify_cfg(f, c))),
    ("unroll", TryEachFunction(|f, c, job| job.tables.middle_end.unroll_loops(f, c))),
    ("hoist", EachFunction(|f, c, job| opt::hoist_invariants(f, c, job.tables.middle_end.hoisted_dwords))),
    ("split-addresses", EachFunction(|f, c, job| opt::split_addresses(f, c, &job.tables.middle_end.offsets))),
    ("number-values", TryEachFunction(|f, c, _| opt::number_values(f, c))),
    ("mark-memory", EachFunction(|f, c, _| opt::mark_memory(f, c))),
    ("merge-accesses", EachFunction(|f, c, _| opt::merge_accesses(f, c))),
    ("clean-up", TryEachFunction(|f, c, job| job.tables.middle_end.clean_up(f, c))),
    ("merge-arguments", EachFunction(|f, c, job| opt::merge_argument_loads(f, c, &job.tables.lowering))),
    ("sink", EachFunction(|f, c, job| opt::sink_instructions(f, c, job.tables.middle_end.delayed_dwords))),
];
