//! What Python tells the middle end of a target, and the passes that repeat others.

use amdgpu_ir::{Context, Function, Result};
use amdgpu_rewrite::{Replacement, RuleSet};
use serde::Deserialize;

use crate::{
    OffsetLimits, Rules, Stage, UnrollLimits, replace_allocas, rotate_loops, simplify, simplify_cfg, unroll_loops,
};

/// How deep a nest of loops is unrolled.
const MAX_UNROLL_ROUNDS: usize = 6;

#[derive(Debug, Deserialize)]
pub struct MiddleEnd {
    pub folds: RuleSet<Replacement>,
    /// Those of `folds` that keep legal IR legal.
    pub legal_folds: RuleSet<Replacement>,
    pub contractions: RuleSet<Replacement>,
    pub offsets: OffsetLimits,
    pub unroll: UnrollLimits,
    /// For a function whose loops all test at the bottom: an optimiser has chosen their size.
    pub unroll_again: UnrollLimits,
    pub inline_size: usize,
    pub speculation_cost: u32,
    pub hoisted_dwords: u32,
    pub delayed_dwords: u32,
}

impl MiddleEnd {
    pub fn simplify(&self, function: &mut Function, context: &mut Context) -> Result<()> {
        function.unsettle();
        self.simplify_changes(function, context)
    }

    fn simplify_changes(&self, function: &mut Function, context: &mut Context) -> Result<()> {
        simplify(function, context, Rules { folds: Some(&self.folds), new: None }, Stage::Early)
    }

    pub fn clean_up(&self, function: &mut Function, context: &mut Context) -> Result<()> {
        let rules = Rules { folds: Some(&self.legal_folds), new: Some(&self.contractions) };
        simplify(function, context, rules, Stage::Legal)
    }

    /// Simplifies control flow, and then what that has brought together.
    pub fn simplify_cfg(&self, function: &mut Function, context: &mut Context) -> Result<()> {
        if simplify_cfg(function, context, self.speculation_cost) {
            self.simplify_changes(function, context)?;
            simplify_cfg(function, context, self.speculation_cost);
        }
        Ok(())
    }

    /// Rotates loops, unrolls them from the inside out, and frees the allocas whose indices have become constants.
    pub fn unroll_loops(&self, function: &mut Function, context: &mut Context) -> Result<()> {
        let is_unoptimised = rotate_loops(function, context);
        if is_unoptimised {
            simplify_cfg(function, context, 0);
            self.simplify(function, context)?;
            self.simplify_cfg(function, context)?;
        }
        let limits = if is_unoptimised { &self.unroll } else { &self.unroll_again };
        for _ in 0..MAX_UNROLL_ROUNDS {
            if !unroll_loops(function, context, limits) {
                break;
            }
            simplify_cfg(function, context, 0);
            replace_allocas(function, context);
            self.simplify(function, context)?;
            self.simplify_cfg(function, context)?;
        }
        Ok(())
    }
}
