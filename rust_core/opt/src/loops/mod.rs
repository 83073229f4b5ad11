//! Passes over loops, and the form that they share.

mod hoist;
mod rotate;
mod unroll;

use std::sync::Arc;

use amdgpu_ir::{ControlFlow, Function};
pub use hoist::hoist_invariants;
pub use rotate::rotate_loops;
pub use unroll::{UnrollLimits, unroll_loops};

/// Gives each loop one way in, from a block that leads nowhere else. What is known of values is kept.
pub(crate) fn with_preheaders(function: &mut Function) -> Arc<ControlFlow> {
    let (flow, is_numbered, known) = (function.control_flow(), function.is_numbered(), function.take_known_bits());
    for id in flow.loops.iter() {
        let (header, latches) = (flow.loops[id].header, &flow.loops[id].latches);
        let entries = function[header].preds.len() - latches.len();
        if entries > 1 {
            function.gather_preds(header, |pred| !latches.contains(&pred));
        } else if function[flow.preheader(function, id)].succs.len() > 1 {
            function.split_edge(flow.preheader(function, id), header);
        }
    }
    function.keep_known_bits(known);
    function.set_numbered(is_numbered);
    function.control_flow()
}

pub(crate) fn has_loops(function: &Function) -> bool {
    !function.control_flow().loops.is_empty()
}
