//! Moves what a loop computes again and again in front of it.

use amdgpu_ir::{Block, Context, ControlFlow, Effect, EntityRef, Function, Location, Loop, Op, Value};

use super::{has_loops, with_preheaders};
use crate::cost::instruction_cost;

/// A loop with more writes keeps its loads.
const MAX_WRITES: usize = 32;

/// Adds at most `max_dwords` to the values that are live all through a loop.
pub fn hoist_invariants(function: &mut Function, context: &Context, max_dwords: u32) {
    if !has_loops(function) {
        return;
    }
    let flow = with_preheaders(function);
    let mut hoister = Hoister {
        hoisted_uses: vec![0; function.value_count()],
        lazy_in: vec![0; function.value_count()],
        is_charged: vec![false; function.value_count()],
        function,
        context,
        flow: &flow,
        max_dwords,
    };
    // What leaves an inner loop lands in a block of the next one, and may go on from there.
    flow.loops.iter().for_each(|id| hoister.hoist_from(id));
}

struct Hoister<'a> {
    function: &'a mut Function,
    context: &'a Context,
    flow: &'a ControlFlow,
    max_dwords: u32,
    /// Uses that have left the current loop.
    hoisted_uses: Vec<u32>,
    /// One more than the loop in which a value is invariant but free, so that it only moves with a user.
    lazy_in: Vec<u32>,
    is_charged: Vec<bool>,
}

impl Hoister<'_> {
    fn uses_left(&self, value: Value) -> u32 {
        self.function.use_count(value) - self.hoisted_uses[value.index()]
    }

    #[inline]
    fn is_inside(&self, id: Loop, value: Value) -> bool {
        self.function.block_of(value).is_some_and(|block| self.flow.loops.contains(id, block))
    }

    fn hoist_from(&mut self, id: Loop) {
        let anchor = self.function.terminator(self.flow.preheader(self.function, id));
        let (mut live_dwords, mut writes, mut hoisted) = (0, None, Vec::new());
        for block in self.flow.loops.own_blocks(id) {
            let always_runs =
                self.flow.loops[id].latches.iter().all(|&latch| self.flow.dominators.dominates(block, latch));
            let mut cursor = self.function.first(block);
            while let Some(inst) = cursor {
                cursor = self.function.next(inst);
                let varies = |arg: Value| self.is_inside(id, arg) & (self.lazy_in[arg.index()] != id.as_u32() + 1);
                if self.function.any_arg(inst, varies) {
                    continue;
                }
                let is_pure = self.function.is_pure(self.context, inst);
                if !is_pure && self.function[inst].op != Op::Load {
                    continue;
                }
                let cost = instruction_cost(self.function, self.context, inst);
                if is_pure && (cost == 0 || self.is_address_mode(inst)) {
                    self.lazy_in[inst.index()] = id.as_u32() + 1;
                    continue;
                }
                let is_wanted =
                    if is_pure { always_runs || cost <= 2 } else { self.can_load_early(id, inst, &mut writes) };
                let dwords = self.context.types.dwords(self.function[inst].ty);
                let frees_operand =
                    self.function.args(inst).any(|arg| self.is_charged[arg.index()] && self.uses_left(arg) == 1);
                if is_wanted && (live_dwords + dwords <= self.max_dwords || frees_operand) {
                    live_dwords = self.move_with_operands(id, inst, anchor, live_dwords + dwords, &mut hoisted);
                    self.is_charged[inst.index()] = true;
                    // It may now stand next to an equal load.
                    self.function.set_numbered(is_pure && self.function.is_numbered());
                }
            }
        }
        for inst in hoisted {
            self.is_charged[inst.index()] = false;
            self.function.args(inst).for_each(|arg| self.hoisted_uses[arg.index()] = 0);
        }
    }

    /// A 32-bit offset from a pointer, which an access may take for nothing.
    fn is_address_mode(&self, inst: Value) -> bool {
        let function = &*self.function;
        function[inst].op == Op::ZExt && function[function.arg(inst, 0)].ty == amdgpu_ir::Type::I32
    }

    /// Returns what is left of `live_dwords` once hoisted operands that the loop no longer uses are taken off.
    fn move_with_operands(
        &mut self,
        id: Loop,
        root: Value,
        anchor: Value,
        mut live_dwords: u32,
        hoisted: &mut Vec<Value>,
    ) -> u32 {
        let mut stack = vec![root];
        while let Some(&inst) = stack.last() {
            if let Some(arg) = self.function.args(inst).find(|&arg| self.is_inside(id, arg)) {
                stack.push(arg);
                continue;
            }
            stack.pop();
            self.function.unlink(inst);
            self.function.insert_before(anchor, inst);
            hoisted.push(inst);
            for arg in self.function.args(inst) {
                self.hoisted_uses[arg.index()] += 1;
                if self.uses_left(arg) == 0 && std::mem::take(&mut self.is_charged[arg.index()]) {
                    live_dwords -= self.context.types.dwords(self.function[arg].ty);
                }
            }
        }
        live_dwords
    }

    /// `writes` caches the loop's writes, or `None` inside if there are too many.
    fn can_load_early(&self, id: Loop, load: Value, writes: &mut Option<Option<Vec<Effect>>>) -> bool {
        let (function, context, flow) = (&*self.function, self.context, self.flow);
        let (Some(block), Some(location)) = (function.block_of(load), Location::of(function, context, load)) else {
            return false;
        };
        let data = &flow.loops[id];
        if !function.access(load).is_plain() || data.blocks.len() > 4 * MAX_WRITES {
            return false;
        }
        let dominates = |other: Block| flow.dominators.dominates(block, other);
        // A call need not return. It keeps any load that is not invariant in place by what it may write.
        let calls = |&block: &Block| function.insts(block).any(|inst| function[inst].op == Op::Call);
        let must_run =
            data.latches.iter().copied().chain(flow.loops.exits(function, id).map(|exit| exit.0)).all(dominates)
                && !(location.is_invariant && function.has_made(Op::Call) && data.blocks.iter().any(calls));
        if !must_run && !function.is_dereferenceable(context, function.arg(load, 0), location.size) {
            return false;
        }
        let writes = writes.get_or_insert_with(|| {
            let insts = data.blocks.iter().flat_map(|&block| function.insts(block));
            let effects = insts.map(|inst| Effect::of(function, context, inst));
            let writes: Vec<Effect> = effects
                .filter(|effect| matches!(effect, Effect::Writes(_) | Effect::Barrier))
                .take(MAX_WRITES + 1)
                .collect();
            (writes.len() <= MAX_WRITES).then_some(writes)
        });
        location.is_invariant
            || writes.as_ref().is_some_and(|writes| !writes.iter().any(|write| write.may_write(&location)))
    }
}
