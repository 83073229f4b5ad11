//! Passes over loops, and the form that they share.

mod hoist;
mod rotate;
mod unroll;

use amdgpu_ir::{Block, Dominators, Function, Loop, Loops};
pub use hoist::hoist_invariants;
pub use rotate::rotate_loops;
pub use unroll::{UnrollLimits, unroll_loops};

pub(crate) struct LoopForest {
    pub dominators: Dominators,
    pub loops: Loops,
}

impl LoopForest {
    pub fn new(function: &Function) -> LoopForest {
        let dominators = Dominators::new(function);
        LoopForest { loops: Loops::new(function, &dominators), dominators }
    }

    /// Gives each loop one way in, from a block that leads nowhere else.
    pub fn with_preheaders(function: &mut Function) -> LoopForest {
        let forest = LoopForest::new(function);
        let block_count = function.block_count();
        for id in forest.loops.iter() {
            let (header, latches) = (forest.loops[id].header, &forest.loops[id].latches);
            let entries = function[header].preds.len() - latches.len();
            if entries > 1 {
                function.gather_preds(header, |pred| !latches.contains(&pred));
            } else if function[forest.preheader(function, id)].succs.len() > 1 {
                function.split_edge(forest.preheader(function, id), header);
            }
        }
        if function.block_count() == block_count { forest } else { LoopForest::new(function) }
    }

    pub fn preheader(&self, function: &Function, id: Loop) -> Block {
        let data = &self.loops[id];
        *function[data.header].preds.iter().find(|pred| !data.latches.contains(pred)).expect("a loop has a way in")
    }
}

/// A quick test that is true if there is any cycle.
pub(crate) fn may_have_loops(function: &Function) -> bool {
    function.blocks().any(|block| function[block].succs.iter().any(|&succ| succ <= block))
}
