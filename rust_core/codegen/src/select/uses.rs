//! How each value is used, found in one walk from the last instruction to the first.

use amdgpu_ir::{Context, EntityRef, Function, Op, Value};

use crate::control_flow::Plan;

pub(super) struct Uses {
    /// Dead instructions do not count.
    counts: Vec<u32>,
    /// It is used other than as the address of a memory access.
    is_data: Vec<bool>,
    /// For each position in the plan, about how many machine instructions it will have.
    pub block_sizes: Vec<u32>,
}

impl Uses {
    pub fn new(function: &Function, context: &Context, plan: &Plan) -> Uses {
        let count = function.value_count();
        let mut uses =
            Uses { counts: vec![0; count], is_data: vec![false; count], block_sizes: vec![0; plan.steps.len()] };
        // Only phis use what comes later.
        for (position, step) in plan.steps.iter().enumerate() {
            for phi in function.phis(step.block) {
                uses.note(function, phi, false);
                uses.block_sizes[position] += 2;
            }
        }
        for (position, step) in plan.steps.iter().enumerate().rev() {
            for user in function.insts_reversed(step.block).take_while(|&user| function[user].op != Op::Phi) {
                if uses.count(user) > 0 || function.has_side_effects(context, user) {
                    uses.block_sizes[position] += 1;
                    let is_access = matches!(function[user].op, Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg);
                    uses.note(function, user, is_access || uses.is_only_an_offset(function, user));
                }
            }
        }
        uses
    }

    #[inline]
    fn note(&mut self, function: &Function, user: Value, starts_with_address: bool) {
        for (index, arg) in function.args(user).enumerate() {
            self.counts[arg.index()] += 1;
            self.is_data[arg.index()] |= index != 0 || !starts_with_address;
        }
    }

    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.counts[value.index()]
    }

    /// A pointer plus a constant that only memory accesses use. They nearly always hold the constant themselves.
    #[inline]
    pub fn is_only_an_offset(&self, function: &Function, value: Value) -> bool {
        function[value].op == Op::PtrAdd
            && !self.is_data[value.index()]
            && function[function.arg(value, 1)].op == Op::Const
    }
}
