//! Moves what a loop computes again and again in front of it.

use amdgpu_ir::{Block, Context, Effect, EntityRef, Function, Location, Loop, Op, Value};

use super::{LoopForest, may_have_loops};
use crate::cost::instruction_cost;

/// A loop with more writes keeps its loads.
const MAX_WRITES: usize = 32;

/// Adds at most `max_dwords` to the values that are live all through a loop.
pub fn hoist_invariants(function: &mut Function, context: &Context, max_dwords: u32) {
    if !may_have_loops(function) {
        return;
    }
    let forest = LoopForest::with_preheaders(function);
    let mut hoister = Hoister {
        uses: function.use_counts(),
        is_lazy: vec![false; function.value_count()],
        is_charged: vec![false; function.value_count()],
        function,
        context,
        forest: &forest,
        max_dwords,
    };
    // What leaves an inner loop lands in a block of the next one, and may go on from there.
    let mut own_blocks = vec![Vec::new(); forest.loops.len()];
    for &block in forest.dominators.order() {
        forest.loops.innermost(block).into_iter().for_each(|id| own_blocks[id.index()].push(block));
    }
    forest.loops.iter().for_each(|id| hoister.hoist_from(id, &own_blocks[id.index()]));
}

struct Hoister<'a> {
    function: &'a mut Function,
    context: &'a Context,
    forest: &'a LoopForest,
    max_dwords: u32,
    /// Uses that have not been hoisted.
    uses: Vec<u32>,
    /// Invariant but free, so it only moves with a user.
    is_lazy: Vec<bool>,
    is_charged: Vec<bool>,
}

impl Hoister<'_> {
    fn is_inside(&self, id: Loop, value: Value) -> bool {
        self.function.block_of(value).is_some_and(|block| self.forest.loops.contains(id, block))
    }

    fn hoist_from(&mut self, id: Loop, blocks: &[Block]) {
        let anchor = self.function.terminator(self.forest.preheader(self.function, id));
        let (mut live_dwords, mut writes, mut hoisted) = (0, None, Vec::new());
        for &block in blocks {
            let always_runs =
                self.forest.loops[id].latches.iter().all(|&latch| self.forest.dominators.dominates(block, latch));
            let mut cursor = self.function.first(block);
            while let Some(inst) = cursor {
                cursor = self.function.next(inst);
                self.is_lazy[inst.index()] = false;
                let is_pure = self.function.is_pure(self.context, inst);
                let is_invariant = |arg: Value| {
                    !self.is_inside(id, arg)
                        || self.is_lazy[arg.index()]
                            && self.forest.loops.innermost(self.function.block_of(arg).expect("it is inside"))
                                == Some(id)
                };
                if !(is_pure || self.function[inst].op == Op::Load) || !self.function.args(inst).all(is_invariant) {
                    continue;
                }
                let cost = instruction_cost(self.function, self.context, inst);
                if is_pure && (cost == 0 || self.is_address_mode(inst)) {
                    self.is_lazy[inst.index()] = true;
                    continue;
                }
                let is_wanted =
                    if is_pure { always_runs || cost <= 2 } else { self.can_load_early(id, inst, &mut writes) };
                let dwords = self.context.types.dwords(self.function[inst].ty);
                let frees_operand =
                    self.function.args(inst).any(|arg| self.is_charged[arg.index()] && self.uses[arg.index()] == 1);
                if is_wanted && (live_dwords + dwords <= self.max_dwords || frees_operand) {
                    live_dwords = self.move_with_operands(id, inst, anchor, live_dwords + dwords, &mut hoisted);
                    self.is_charged[inst.index()] = true;
                }
            }
        }
        for inst in hoisted {
            self.is_charged[inst.index()] = false;
            self.function.args(inst).for_each(|arg| self.uses[arg.index()] += 1);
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
                self.uses[arg.index()] -= 1;
                if self.uses[arg.index()] == 0 && std::mem::take(&mut self.is_charged[arg.index()]) {
                    live_dwords -= self.context.types.dwords(self.function[arg].ty);
                }
            }
        }
        live_dwords
    }

    /// `writes` caches the loop's writes, or `None` inside if there are too many.
    fn can_load_early(&self, id: Loop, load: Value, writes: &mut Option<Option<Vec<Effect>>>) -> bool {
        let (function, context, forest) = (&*self.function, self.context, self.forest);
        let (Some(block), Some(location)) = (function.block_of(load), Location::of(function, context, load)) else {
            return false;
        };
        let data = &forest.loops[id];
        if !function.access(load).is_plain() || data.blocks.len() > 4 * MAX_WRITES {
            return false;
        }
        let dominates = |other: Block| forest.dominators.dominates(block, other);
        let must_run =
            data.latches.iter().copied().chain(forest.loops.exits(function, id).map(|exit| exit.0)).all(dominates);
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
