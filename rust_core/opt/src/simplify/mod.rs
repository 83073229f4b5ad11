//! One walk down the dominator tree that folds, applies the algebraic rules, numbers values and forwards loads.

mod memory;
mod ranges;
mod table;

use amdgpu_ir::{
    Block, Builder, Context, Dominators, EntityRef, Error, Function, KnownBits, Op, Result, Type, Value,
    swap_constant_to_right,
};
use amdgpu_rewrite::{Facts, Replacement, RuleSet};
use memory::Memory;
use table::ValueTable;

use crate::remove_dead_code;

/// How many rewrites a function may take for each of its values.
const REWRITES_PER_VALUE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Early,
    /// The function is legal IR, and stays so.
    Legal,
}

pub fn simplify(
    function: &mut Function,
    context: &mut Context,
    rules: &RuleSet<Replacement>,
    stage: Stage,
) -> Result<()> {
    let mut dominators = Dominators::new(function);
    if dominators.order().len() != function.blocks().count() {
        function.remove_unreachable_blocks();
        dominators = Dominators::new(function);
    }
    let uses = function.use_counts();
    let mut simplifier = Simplifier {
        table: ValueTable::with_capacity(uses.iter().filter(|&&count| count != 0).count()),
        rewrites_left: REWRITES_PER_VALUE * (uses.len() + 16),
        knowledge: Knowledge { bits: KnownBits::new(), counted: uses.len(), uses },
        memory: Memory::default(),
        conditions: Vec::new(),
        function,
        context,
        dominators: &dominators,
        rules,
        stage,
    };
    for block in dominators.preorder() {
        simplifier.visit_block(block)?;
    }
    simplifier.revisit_phis();
    remove_dead_code(function, context);
    Ok(())
}

struct Knowledge {
    bits: KnownBits,
    /// An estimate, which only decides whether a rewrite pays.
    uses: Vec<u32>,
    /// The operands of values below this index are in `uses`.
    counted: usize,
}

impl Knowledge {
    fn count_new_values(&mut self, function: &Function) {
        self.uses.resize(function.value_count(), 0);
        for value in (self.counted..function.value_count()).map(Value::new) {
            function.args(value).for_each(|arg| self.uses[arg.index()] += 1);
        }
        self.counted = function.value_count();
    }
}

impl Facts for Knowledge {
    fn has_one_use(&mut self, value: Value) -> bool {
        self.uses.get(value.index()).is_none_or(|&count| count <= 1)
    }

    fn known_zeros(&mut self, function: &Function, context: &Context, value: Value) -> u64 {
        self.bits.of(function, context, value).zeros
    }

    fn sign_bits(&mut self, function: &Function, context: &Context, value: Value) -> u32 {
        self.bits.of(function, context, value).sign_bits()
    }
}

struct Simplifier<'a> {
    function: &'a mut Function,
    context: &'a mut Context,
    dominators: &'a Dominators,
    rules: &'a RuleSet<Replacement>,
    stage: Stage,
    table: ValueTable,
    knowledge: Knowledge,
    memory: Memory,
    /// The conditions of the nearest branches that lead here, each with the block where it starts to hold.
    conditions: Vec<(Block, Value, bool)>,
    rewrites_left: usize,
}

impl Simplifier<'_> {
    fn visit_block(&mut self, block: Block) -> Result<()> {
        self.memory.enter(self.function, self.dominators, block);
        while self.conditions.pop_if(|entry| !self.dominators.dominates(entry.0, block)).is_some() {}
        if let [pred] = self.function[block].preds[..]
            && let branch = self.function.terminator(pred)
            && self.function[branch].op == Op::CondBr
            && let [yes, no] = self.function[pred].succs[..]
            && yes != no
        {
            self.conditions.push((block, self.function.arg(branch, 0), yes == block));
        }
        // What a rewrite builds stands where the old instruction stood, and is visited next.
        let mut done = None;
        while let Some(inst) = done.map_or(self.function.first(block), |done| self.function.next(done)) {
            if !self.visit(block, inst)? {
                done = Some(inst);
            }
        }
        Ok(())
    }

    /// Returns whether the instruction has gone.
    fn visit(&mut self, block: Block, inst: Value) -> Result<bool> {
        let op = self.function[inst].op;
        let simpler = match op {
            Op::Phi => self.only_operand(block, inst).or_else(|| self.number(inst, |other| other == block)),
            Op::CondBr => {
                self.simplify_branch(block, inst);
                None
            }
            _ if op.is_arithmetic() => self.fold(inst),
            _ => None,
        };
        if let Some(simpler) = simpler {
            self.replace(inst, simpler);
            return Ok(true);
        }
        if self.rules.has_rules_for(self.function[inst].op, self.function[inst].imm) && self.apply_rule(inst)? {
            return Ok(true);
        }
        let dominators = self.dominators;
        let equal = match op {
            _ if self.function.is_pure(self.context, inst) => {
                self.number(inst, |other| dominators.dominates(other, block))
            }
            // Within a block the same lanes are active.
            Op::Intrinsic if self.only_crosses_lanes(inst) => self.number(inst, |other| other == block),
            Op::Phi => None,
            _ => self.visit_memory(block, inst),
        };
        Ok(equal.inspect(|&equal| self.replace(inst, equal)).is_some())
    }

    fn only_crosses_lanes(&self, inst: Value) -> bool {
        let info = self.function.intrinsic(inst).map(|id| &self.context.intrinsics[id]);
        info.is_some_and(|info| !(info.reads_memory || info.writes_memory || info.side_effects))
    }

    fn visit_memory(&mut self, block: Block, inst: Value) -> Option<Value> {
        let (op, dominators) = (self.function[inst].op, self.dominators);
        let is_plain = matches!(op, Op::Load | Op::Store) && self.function.access(inst).is_plain();
        match op {
            Op::Load if is_plain && self.stage == Stage::Legal => {
                let is_invariant = self.function.access(inst).invariant;
                is_invariant.then(|| self.number(inst, |other| dominators.dominates(other, block)))?
            }
            _ if self.stage == Stage::Legal => None,
            Op::Load if is_plain => memory::read_constant(self.function, self.context, inst)
                .or_else(|| self.memory.load(self.function, self.context, dominators, inst)),
            Op::Store if is_plain => {
                let overwritten = self.memory.store(self.function, self.context, block, inst)?;
                self.function.erase(overwritten);
                None
            }
            _ => {
                self.memory.pass(self.function, self.context, block, inst);
                None
            }
        }
    }

    fn fold(&mut self, inst: Value) -> Option<Value> {
        let (op, mut args) = (self.function[inst].op, self.function.arg_list(inst));
        if let Some(imm) = swap_constant_to_right(self.function, op, &args, self.function[inst].imm) {
            args.swap(0, 1);
            self.function.set_args(inst, &args);
            self.function[inst].imm = imm;
        }
        if op == Op::Select {
            args[0] = self.decided(args[0]);
        }
        let data = self.function[inst];
        let folded = Builder::before(self.function, self.context, inst).fold(op, data.ty, &args, data.imm, data.flags);
        folded.or_else(|| ranges::simplify(self.function, self.context, &mut self.knowledge.bits, inst, self.stage))
    }

    /// A constant, if a nearby branch on this condition leads here.
    fn decided(&mut self, condition: Value) -> Value {
        let entry = self.conditions.iter().rev().take(8).find(|entry| entry.1 == condition);
        entry.map_or(condition, |entry| self.function.constant(Type::I1, entry.2.into()))
    }

    fn simplify_branch(&mut self, block: Block, branch: Value) {
        let mut condition = self.function.arg(branch, 0);
        if self.function[condition].op == Op::Xor
            && self.function.as_constant(self.function.arg(condition, 1)) == Some(1)
        {
            condition = self.function.arg(condition, 0);
            self.function[block].succs.swap(0, 1);
        }
        let condition = if self.stage == Stage::Early { self.decided(condition) } else { condition };
        self.function.set_arg(branch, 0, condition);
    }

    fn apply_rule(&mut self, inst: Value) -> Result<bool> {
        let Some(found) = self.rules.find(self.function, self.context, inst, &mut self.knowledge) else {
            return Ok(false);
        };
        let data = self.function[inst];
        self.rewrites_left = (self.rewrites_left.checked_sub(1))
            .ok_or_else(|| Error::new(data.loc, format!("folds keep rewriting '{}' without end", data.op.name())))?;
        self.release_operands(inst);
        found.apply(self.function, self.context, &mut self.knowledge)?;
        self.move_uses(inst);
        Ok(true)
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.release_operands(old);
        self.function.replace(old, new);
        self.move_uses(old);
    }

    fn release_operands(&mut self, inst: Value) {
        self.knowledge.count_new_values(self.function);
        for arg in self.function.args(inst) {
            let count = &mut self.knowledge.uses[arg.index()];
            *count = count.saturating_sub(1);
        }
    }

    fn move_uses(&mut self, old: Value) {
        self.knowledge.count_new_values(self.function);
        let uses = &mut self.knowledge.uses;
        uses[self.function.resolve(old).index()] += std::mem::take(&mut uses[old.index()]);
    }

    /// An equal instruction in a block that `is_available`. It keeps only the flags that both have.
    fn number(&mut self, inst: Value, is_available: impl Fn(Block) -> bool) -> Option<Value> {
        let function = &*self.function;
        let equal =
            self.table.find_or_insert(function, inst, |other| function.block_of(other).is_some_and(&is_available))?;
        let flags = self.function[inst].flags;
        if !flags.contains(self.function[equal].flags) {
            self.function[equal].flags &= flags;
            self.knowledge.bits.flags_dropped(self.function, self.context, equal);
        }
        Some(equal)
    }

    /// The one value, beside itself and undefined ones, that a phi can have.
    fn only_operand(&mut self, block: Block, phi: Value) -> Option<Value> {
        let function = &*self.function;
        let mut defined = function.args(phi).filter(|&arg| arg != phi && function[arg].op != Op::Undef);
        let Some(first) = defined.next() else {
            drop(defined);
            return Some(self.function.undef(self.function[phi].ty));
        };
        let is_available = |home| home != block && self.dominators.dominates(home, block);
        (defined.all(|arg| arg == first) && function.block_of(first).is_none_or(is_available)).then_some(first)
    }

    /// What comes round a back edge is only simplified after its phi has been seen. Inner loops go first.
    fn revisit_phis(&mut self) {
        for &block in self.dominators.order().iter().rev() {
            let mut cursor = self.function.first(block);
            while let Some(phi) = cursor.filter(|&inst| self.function[inst].op == Op::Phi) {
                cursor = self.function.next(phi);
                if let Some(only) = self.only_operand(block, phi) {
                    self.function.replace(phi, only);
                }
            }
        }
    }
}
