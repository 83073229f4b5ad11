//! How each value is used, found in one walk from the last instruction to the first.

use amdgpu_ir::{Context, EntityRef, Function, Op, Value};

use crate::control_flow::Plan;

pub(super) struct Uses {
    /// Dead instructions do not count.
    counts: Vec<u32>,
    /// It is used other than as the address of a memory access.
    is_data: Vec<bool>,
}

impl Uses {
    pub fn new(function: &Function, context: &Context, plan: &Plan) -> Uses {
        let mut uses = Uses { counts: vec![0; function.value_count()], is_data: vec![false; function.value_count()] };
        // Only phis use what comes later.
        for phi in plan.steps.iter().flat_map(|step| function.phis(step.block)) {
            uses.note(function, phi, false);
        }
        for step in plan.steps.iter().rev() {
            for user in function.insts_reversed(step.block).take_while(|&user| function[user].op != Op::Phi) {
                if uses.count(user) > 0 || function.has_side_effects(context, user) {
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
