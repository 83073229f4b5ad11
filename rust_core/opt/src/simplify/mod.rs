//! One walk down the dominator tree that folds, applies the algebraic rules, numbers values and forwards loads.
//!
//! A later walk tries folds and rules only where an instruction or an operand has changed since.

mod memory;
mod ranges;
mod table;

use amdgpu_ir::{
    Block, Builder, Context, Dominators, EntityRef, Error, Function, Induction, KnownBits, Op, Result, Type, Value,
    ValueData, swap_constant_to_right,
};
use amdgpu_rewrite::{Facts, Outline, Replacement, RuleSet};
use memory::Memory;
use table::ValueTable;

use crate::dead_code::{remove_dead_code, remove_unused};

/// How many rewrites a function may take for each of its values.
const REWRITES_PER_VALUE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Early,
    /// The function is legal IR, and stays so.
    Legal,
}

#[derive(Clone, Copy, Default)]
pub struct Rules<'a> {
    /// Those that an earlier walk has tried too. A walk without them leaves what has changed for the next.
    pub folds: Option<&'a RuleSet<Replacement>>,
    /// Tried on every instruction.
    pub new: Option<&'a RuleSet<Replacement>>,
}

pub fn simplify(function: &mut Function, context: &mut Context, rules: Rules, stage: Stage) -> Result<()> {
    [rules.folds, rules.new].into_iter().flatten().for_each(|rules| rules.prefetch_index(function));
    function.remove_unreachable_blocks();
    remove_unused(function, context);
    let (flow, first_new) = (function.control_flow(), function.value_count());
    let accesses = if stage == Stage::Early { function.insts_among(&[Op::Load, Op::Store]).count() } else { 0 };
    let mut simplifier = Simplifier {
        table: ValueTable::with_capacity(function.value_count()),
        rewrites_left: REWRITES_PER_VALUE * (function.value_count() + 16),
        bits: function.take_known_bits(),
        memory: Memory::with_capacity(accesses),
        conditions: Vec::new(),
        has_removed: false,
        function,
        context,
        dominators: &flow.dominators,
        rules,
        stage,
    };
    for &block in flow.dominators.preorder() {
        simplifier.visit_block(block)?;
    }
    if flow.has_cycles() {
        simplifier.revisit_phis();
    }
    let Simplifier { mut bits, has_removed, .. } = simplifier;
    // What was found out about a counter before its step and its test were simplified may fall short.
    let is_ahead = |phi: Value| bits.has_seen(phi) && has_new_counting(function, context, phi, first_new);
    if has_removed && flow.loops.iter().flat_map(|id| function.phis(flow.loops[id].header)).any(is_ahead) {
        bits.clear();
    }
    if rules.folds.is_some() && flow.has_cycles() {
        remove_dead_code(function, context);
    } else if has_removed {
        remove_unused(function, context);
    }
    if rules.folds.is_some() {
        function.settle();
    }
    function.keep_known_bits(bits);
    function.set_numbered(stage == Stage::Early);
    Ok(())
}

/// Merges equal values and forwards loads, if anything since the last walk may have given cause.
pub fn number_values(function: &mut Function, context: &mut Context) -> Result<()> {
    if !function.is_numbered() {
        return simplify(function, context, Rules::default(), Stage::Early);
    }
    remove_unused(function, context);
    Ok(())
}

fn has_new_counting(function: &Function, context: &Context, phi: Value, first_new: usize) -> bool {
    let test = Induction::of(function, &context.types, phi).and_then(|counter| counter.test(function));
    let condition = test.map(|test| function.arg(function.terminator(test.block), 0));
    function.args(phi).chain(condition).any(|value| value.index() >= first_new)
}

/// Without a function if a replacement is being built.
struct Knowledge<'a> {
    bits: &'a mut KnownBits,
    function: Option<&'a Function>,
}

impl Facts for Knowledge<'_> {
    fn has_one_use(&mut self, value: Value) -> bool {
        self.function.is_some_and(|function| function.use_count(value) <= 1)
    }

    fn known_zeros(&mut self, function: &Function, context: &Context, value: Value) -> u64 {
        self.bits.of(function, context, value).zeros
    }

    fn sign_bits(&mut self, function: &Function, context: &Context, value: Value) -> u32 {
        self.bits.of(function, context, value).sign_bits()
    }
}

/// Where an instruction may stand for an equal one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Block,
    /// In all the blocks that its own dominates.
    Below,
}

/// What is worth trying on an instruction. They are found together, so that most instructions take one branch.
#[derive(Clone, Copy, Default)]
struct Chances {
    operands: bool,
    ranges: bool,
    new_rules: bool,
    folds: bool,
}

impl Chances {
    #[inline]
    fn any(self) -> bool {
        self.operands | self.ranges | self.new_rules | self.folds
    }
}

struct Simplifier<'a> {
    function: &'a mut Function,
    context: &'a mut Context,
    dominators: &'a Dominators,
    rules: Rules<'a>,
    stage: Stage,
    table: ValueTable,
    bits: KnownBits,
    memory: Memory,
    /// The conditions of the nearest branches that lead here, each with the block where it starts to hold.
    conditions: Vec<(Block, Value, bool)>,
    rewrites_left: usize,
    /// Whether any value has lost a use.
    has_removed: bool,
}

impl Simplifier<'_> {
    fn visit_block(&mut self, block: Block) -> Result<()> {
        if self.stage == Stage::Early {
            self.memory.enter(self.function, self.dominators, block);
        }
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
        let (mut done, mut next) = (None, self.function.first(block));
        while let Some(inst) = next {
            if self.visit(block, inst)? {
                self.has_removed = true;
            } else {
                done = Some(inst);
                if self.rules.folds.is_some() {
                    self.function.settle_inst(inst);
                }
            }
            next = done.map_or(self.function.first(block), |done| self.function.next(done));
        }
        Ok(())
    }

    /// Returns whether the instruction has gone.
    #[inline]
    fn visit(&mut self, block: Block, inst: Value) -> Result<bool> {
        let (newest, has_changed) = self.function.refresh(inst);
        let op = self.function[inst].op;
        let chances = self.chances(inst, has_changed);
        if chances.any() && self.improve(inst, chances)? {
            return Ok(true);
        }
        let is_pure = self.function.is_pure(self.context, inst);
        let equal = match op {
            _ if is_pure => self.number(block, inst, newest, Reach::Below),
            Op::Phi => self.only_operand(block, inst).or_else(|| self.number(block, inst, newest, Reach::Block)),
            // Within a block the same lanes are active.
            Op::Intrinsic if self.only_crosses_lanes(inst) => self.number(block, inst, newest, Reach::Block),
            Op::CondBr => {
                self.simplify_branch(block, inst);
                None
            }
            _ if self.stage == Stage::Early => self.visit_memory(block, inst),
            Op::Load if self.function.access(inst).is_plain() && self.function.access(inst).invariant => {
                self.number(block, inst, newest, Reach::Below)
            }
            _ => None,
        };
        Ok(equal.inspect(|&equal| self.function.replace(inst, equal)).is_some())
    }

    fn only_crosses_lanes(&self, inst: Value) -> bool {
        let info = self.function.intrinsic(inst).map(|id| &self.context.intrinsics[id]);
        info.is_some_and(|info| !(info.reads_memory || info.writes_memory || info.side_effects))
    }

    fn visit_memory(&mut self, block: Block, inst: Value) -> Option<Value> {
        let (op, dominators) = (self.function[inst].op, self.dominators);
        let is_plain = matches!(op, Op::Load | Op::Store) && self.function.access(inst).is_plain();
        match op {
            Op::Load if is_plain => memory::read_constant(self.function, self.context, inst)
                .or_else(|| self.memory.load(self.function, self.context, dominators, inst)),
            Op::Store if is_plain => {
                let overwritten = self.memory.store(self.function, self.context, block, inst)?;
                self.function.erase(overwritten);
                self.has_removed = true;
                None
            }
            _ => {
                self.memory.pass(self.function, self.context, block, inst);
                None
            }
        }
    }

    #[inline]
    fn chances(&self, inst: Value, has_changed: bool) -> Chances {
        let (function, data) = (&*self.function, &self.function[inst]);
        let args = function.short_arg_data(inst);
        let outline = Outline::new(data, args);
        let may_match = |rules: Option<&RuleSet<Replacement>>| rules.is_some_and(|rules| rules.may_match(outline));
        let new_rules = may_match(self.rules.new);
        if !has_changed {
            return Chances { new_rules, ..Chances::default() };
        }
        let defies = |[left, right, _]: [&ValueData; 3]| data.op.defies_folding(left, right, data.arg_count() == 1);
        let operands = data.op.is_arithmetic() & !args.is_some_and(defies);
        Chances { operands, ranges: ranges::may_simplify(data.op), new_rules, folds: may_match(self.rules.folds) }
    }

    /// Returns whether the instruction has gone.
    #[inline(never)]
    fn improve(&mut self, inst: Value, chances: Chances) -> Result<bool> {
        let mut simpler = if chances.operands { self.fold_operands(inst) } else { None };
        if chances.ranges && simpler.is_none() {
            simpler = ranges::simplify(self.function, self.context, &mut self.bits, inst, self.stage);
        }
        if let Some(simpler) = simpler {
            self.function.replace(inst, simpler);
            return Ok(true);
        }
        for (has_chance, rules) in [(chances.new_rules, self.rules.new), (chances.folds, self.rules.folds)] {
            if let Some(rules) = rules.filter(|_| has_chance)
                && self.apply_rule(rules, inst)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn fold_operands(&mut self, inst: Value) -> Option<Value> {
        let (op, mut args) = (self.function[inst].op, self.function.arg_list(inst));
        if let Some(imm) = swap_constant_to_right(self.function, op, &args, self.function[inst].imm) {
            args.swap(0, 1);
            self.function.set_args(inst, &args);
            self.function[inst].imm = imm;
        }
        if op == Op::Select {
            args[0] = self.decided(args[0]);
        }
        let ValueData { ty, imm, flags, .. } = self.function[inst];
        Builder::before(self.function, self.context, inst).try_folds(op, ty, &args, imm, flags)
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
        if condition != self.function.arg(branch, 0) {
            self.function.set_arg(branch, 0, condition);
            self.has_removed = true;
        }
    }

    fn apply_rule(&mut self, rules: &RuleSet<Replacement>, inst: Value) -> Result<bool> {
        let mut facts = Knowledge { bits: &mut self.bits, function: Some(self.function) };
        let Some(found) = rules.find(self.function, self.context, inst, &mut facts) else { return Ok(false) };
        let data = self.function[inst];
        self.rewrites_left = (self.rewrites_left.checked_sub(1))
            .ok_or_else(|| Error::new(data.loc, format!("folds keep rewriting '{}' without end", data.op.name())))?;
        found.apply(self.function, self.context, &mut Knowledge { bits: &mut self.bits, function: None })?;
        Ok(true)
    }

    /// An equal instruction that reaches this one. It keeps only the flags that both have.
    #[inline(always)]
    fn number(&mut self, block: Block, inst: Value, newest_operand: Value, reach: Reach) -> Option<Value> {
        if self.table.insert_if_alone(inst, newest_operand) {
            return None;
        }
        self.find_equal(block, inst, newest_operand, reach)
    }

    fn find_equal(&mut self, block: Block, inst: Value, newest_operand: Value, reach: Reach) -> Option<Value> {
        let (function, dominators) = (&*self.function, self.dominators);
        let reaches = |home| home == block || reach == Reach::Below && dominators.dominates(home, block);
        let is_available = |other| function.block_of(other).is_some_and(reaches);
        let equal = self.table.find_or_insert(function, inst, newest_operand, is_available)?;
        let flags = self.function[inst].flags;
        if !flags.contains(self.function[equal].flags) {
            self.function[equal].flags &= flags;
            self.bits.flags_dropped(self.function, self.context, equal);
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
                    self.has_removed = true;
                }
            }
        }
    }
}
