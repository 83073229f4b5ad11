//! Native IR passes.

mod address_spaces;
mod addresses;
mod contraction;
mod cost;
mod dead_code;
mod inline;
mod loops;
pub mod lower;
mod mark_memory;
mod merge_accesses;
mod merge_arguments;
mod middle_end;
mod simplify;
mod simplify_cfg;
mod sink;
mod sroa;
mod vgpr_pointers;

pub use address_spaces::infer_address_spaces;
pub use addresses::{OffsetLimits, split_addresses};
pub use contraction::set_contraction;
pub use dead_code::{remove_dead_code, remove_dead_symbols};
pub use inline::inline_calls;
pub use loops::{UnrollLimits, hoist_invariants, rotate_loops, unroll_loops};
pub use mark_memory::{Clobbers, is_never_written, mark_memory, renew_marks};
pub use merge_accesses::merge_accesses;
pub use merge_arguments::merge_argument_loads;
pub use middle_end::MiddleEnd;
pub use simplify::{Rules, Stage, number_values, simplify};
pub use simplify_cfg::simplify_cfg;
pub use sink::sink_instructions;
pub use sroa::{promote, replace_allocas};
pub use vgpr_pointers::lower_vgpr_pointers;
