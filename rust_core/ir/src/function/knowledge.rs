//! What a function carries from one pass to the next, so that it is found out once. Edits drop what they may falsify.

use std::sync::{Arc, OnceLock};

use super::{Marks, Value};
use crate::{Block, Dominators, Function, KnownBits, Loop, Loops};

pub struct ControlFlow {
    pub dominators: Dominators,
    pub loops: Loops,
}

impl ControlFlow {
    pub fn has_cycles(&self) -> bool {
        !self.loops.is_empty() || !self.loops.is_reducible
    }

    /// The first way into a loop.
    pub fn preheader(&self, function: &Function, id: Loop) -> Block {
        let data = &self.loops[id];
        *function[data.header].preds.iter().find(|pred| !data.latches.contains(pred)).expect("a loop has a way in")
    }
}

#[derive(Clone, Default)]
pub(super) struct Knowledge {
    control_flow: OnceLock<Arc<ControlFlow>>,
    bits: KnownBits,
    are_bits_current: bool,
    /// How many values there were when they were numbered, or zero if anything has been edited since.
    numbered: u32,
    /// How many values there were when the function was last settled.
    settled: u32,
}

impl Knowledge {
    #[inline]
    pub fn values_changed(&mut self) {
        (self.are_bits_current, self.numbered) = (false, 0);
    }

    #[inline]
    pub fn edges_changed(&mut self) {
        self.values_changed();
        self.control_flow.take();
    }
}

impl Function {
    /// Computed once for as long as no edge changes.
    pub fn control_flow(&self) -> Arc<ControlFlow> {
        let analyse = || {
            let dominators = Dominators::new(self);
            Arc::new(ControlFlow { loops: Loops::new(self, &dominators), dominators })
        };
        self.knowledge.control_flow.get_or_init(analyse).clone()
    }

    /// The reachable blocks, each before its successors but for back edges, and first successors first.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        match self.knowledge.control_flow.get() {
            Some(known) => known.dominators.order().to_vec(),
            None => crate::dominators::search_depth_first(self),
        }
    }

    /// What the last pass knew, if nothing has been edited since, and otherwise an empty cache.
    pub fn take_known_bits(&mut self) -> KnownBits {
        let mut bits = std::mem::take(&mut self.knowledge.bits);
        if !self.knowledge.are_bits_current {
            bits.clear();
        }
        bits
    }

    /// For a pass that has changed the meaning of no value.
    pub fn keep_known_bits(&mut self, bits: KnownBits) {
        (self.knowledge.bits, self.knowledge.are_bits_current) = (bits, true);
    }

    /// Runs a pass that changes the meaning of no value.
    pub fn with_known_bits<T>(&mut self, pass: impl FnOnce(&mut Function, &mut KnownBits) -> T) -> T {
        let mut bits = self.take_known_bits();
        let result = pass(self, &mut bits);
        self.keep_known_bits(bits);
        result
    }

    /// Whether numbering the values again would find nothing that cannot wait for the last walk.
    pub fn is_numbered(&self) -> bool {
        self.knowledge.numbered as usize == self.value_count()
    }

    pub fn set_numbered(&mut self, is_numbered: bool) {
        self.knowledge.numbered = if is_numbered { self.value_count() as u32 } else { 0 };
    }

    /// Makes every instruction count as changed, and forgets the known bits.
    pub fn unsettle(&mut self) {
        self.knowledge.settled = 0;
        self.knowledge.values_changed();
    }

    /// Says that the values made so far are simplified, but for those edited since their [`Self::settle_inst`].
    pub fn settle(&mut self) {
        self.knowledge.settled = self.value_count() as u32;
    }

    #[inline]
    pub fn settle_inst(&mut self, inst: Value) {
        self.values[inst].marks.remove(Marks::EDITED);
    }

    #[inline]
    pub(crate) fn is_edited(&self, inst: Value) -> bool {
        self[inst].marks.contains(Marks::EDITED)
    }

    /// Points an instruction's operands past replaced values. Returns the newest operand, or else any value, and whether
    /// the instruction or an operand has been made or changed since the function was settled.
    #[inline]
    pub fn refresh(&mut self, inst: Value) -> (Value, bool) {
        let newest = self.straighten_args(inst);
        (newest, self.is_edited(inst) | (newest.0.max(inst.0) >= self.knowledge.settled))
    }
}
