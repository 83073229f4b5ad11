//! From legal IR to machine code.

mod control_flow;
pub mod finalize;
mod line_table;
pub mod liveness;
pub mod mir;
pub mod private_objects;
pub mod regalloc;
pub mod schedule;
pub mod select;

use std::sync::Arc;

pub use line_table::line_table;

/// All that the back end knows of a processor.
#[derive(Clone)]
pub struct Target {
    pub isa: Arc<amdgpu_isa::Isa>,
    pub finalize: Arc<finalize::FinalizeTarget>,
    pub selection: select::SelectionTarget,
    pub registers: regalloc::RegisterTarget,
}
