//! Simplifies control flow: constant branches, chains of blocks, empty blocks, and short arms that become selects.
//!
//! Nothing here copies a block or threads a jump, so lanes meet where the input says they do.

use amdgpu_ir::{Block, Builder, Context, EntityRef, Function, Op, Type, Value, ValueList};

use crate::cost::speculation_cost;

/// A block with more predecessors is left as it is: each edit of it takes time in their number.
const MAX_PREDS: usize = 64;
const MAX_SWEEPS: usize = 8;

/// Runs instructions that cost at most `budget` in all lanes, if that removes a branch. Returns whether anything changed.
pub fn simplify_cfg(function: &mut Function, context: &mut Context, budget: u32) -> bool {
    let mut has_changed = false;
    for _ in 0..if function.block_count() > 1 { MAX_SWEEPS } else { 0 } {
        let mut order = function.reverse_postorder();
        let mut is_folded = false;
        order.iter().for_each(|&block| is_folded |= fold_terminator(function, block));
        if is_folded || order.len() != function.blocks().count() {
            has_changed = true;
            function.remove_unreachable_blocks();
            order = function.reverse_postorder();
        }
        let mut ranks = vec![0; function.block_count()];
        order.iter().enumerate().for_each(|(rank, block)| ranks[block.index()] = rank);
        let mut sweep = Sweep { function, context, budget, ranks, has_changed: false };
        order.iter().for_each(|&block| sweep.absorb_successors(block));
        // Inner branches go first, so that an arm is as short as it gets when its turn comes.
        order.iter().rev().for_each(|&block| sweep.flatten(block));
        order.iter().for_each(|&block| sweep.bypass_if_empty(block));
        if !sweep.has_changed {
            break;
        }
        has_changed = true;
    }
    has_changed
}

fn fold_terminator(function: &mut Function, block: Block) -> bool {
    let terminator = function.terminator(block);
    let op = function[terminator].op;
    if !matches!(op, Op::CondBr | Op::Switch) {
        return false;
    }
    let (key, succs) = (function.arg(terminator, 0), &function[block].succs);
    let is_dead_end = |succ: Block| function.first(succ).is_some_and(|first| function[first].op == Op::Unreachable);
    let taken = match function[key].op {
        Op::Const if op == Op::CondBr => usize::from(function[key].imm == 0),
        Op::Const => function.args(terminator).skip(1).position(|case| case == key).map_or(0, |index| index + 1),
        Op::Undef => succs.len() - 1,
        _ if succs.iter().all(|&succ| succ == succs[0]) => 0,
        _ if op == Op::CondBr && is_dead_end(succs[1]) => 0,
        _ if op == Op::CondBr && is_dead_end(succs[0]) => 1,
        _ => return false,
    };
    let taken = succs[taken];
    function.narrow_terminator(block, Op::Br, &[], &[taken]);
    true
}

struct Sweep<'a> {
    function: &'a mut Function,
    context: &'a mut Context,
    budget: u32,
    /// Places in reverse postorder, as of the sweep's start.
    ranks: Vec<usize>,
    has_changed: bool,
}

impl Sweep<'_> {
    fn absorb_successors(&mut self, block: Block) {
        while let [succ] = self.function[block].succs[..]
            && succ != block
            && self.function[succ].preds.len() == 1
        {
            self.function.merge_into_pred(succ);
            self.has_changed = true;
        }
    }

    /// What it costs to run a block that only `head` leads to on all of `head`'s paths, if that is allowed.
    fn arm_cost(&self, head: Block, arm: Block) -> Option<u32> {
        if self.function[arm].preds[..] != [head] || self.function[arm].unroll_count.is_some() {
            return None;
        }
        let mut body = self.function.insts(arm).take_while(|&inst| !self.function[inst].op.is_terminator());
        let mut count = 0;
        body.try_fold(0, |total, inst| {
            count += 1;
            let total = total + speculation_cost(self.function, self.context, inst)?;
            (total <= self.budget && count <= 4 * self.budget).then_some(total)
        })
    }

    /// What the selects cost that stand for the phis of `join` when two of its edges become one.
    fn merge_cost(&self, join: Block, first: Block, second: Block) -> Option<u32> {
        let function = &*self.function;
        if function[join].preds.len() > MAX_PREDS {
            return None;
        }
        let differs = |&phi: &Value| function.incoming(phi, first) != function.incoming(phi, second);
        // A phi costs a move on one of its edges anyway.
        let dwords: u32 = function
            .phis(join)
            .filter(differs)
            .map(|phi| self.context.types.dwords(function[phi].ty).min(1 << 16))
            .sum();
        Some(dwords / 2)
    }

    fn is_affordable(&self, costs: &[Option<u32>]) -> bool {
        costs.iter().copied().sum::<Option<u32>>().is_some_and(|total| total <= self.budget)
    }

    fn flatten(&mut self, head: Block) {
        let Some(branch) = self.function.last(head).filter(|&last| self.function[last].op == Op::CondBr) else {
            return;
        };
        let condition = self.function.arg(branch, 0);
        let [yes, no] = [0, 1].map(|index| self.function[head].succs[index]);
        if yes == no {
            return;
        }
        if let ([join], [other]) = (&self.function[yes].succs[..], &self.function[no].succs[..])
            && let join = *join
            && join == *other
            && self.is_affordable(&[self.arm_cost(head, yes), self.arm_cost(head, no)])
            && self.is_affordable(&[self.arm_cost(head, yes), self.arm_cost(head, no), self.merge_cost(join, yes, no)])
        {
            self.speculate(head, yes);
            self.speculate(head, no);
            self.merge_edges(head, join, condition, [yes, no], yes);
            self.function.narrow_terminator(head, Op::Br, &[], &[yes]);
            self.function.remove_block(no);
            return self.absorb_arm(head, yes);
        }
        for (arm, join, edges) in [(yes, no, [yes, head]), (no, yes, [head, no])] {
            let succs = &self.function[arm].succs;
            let is_branch = self.function[self.function.terminator(arm)].op != Op::Switch;
            if is_branch
                && succs.iter().filter(|&&succ| succ == join).count() == 1
                && let Some(cost) = self.arm_cost(head, arm)
                && self.is_affordable(&[Some(cost), self.merge_cost(join, arm, head)])
            {
                self.speculate(head, arm);
                self.merge_edges(head, join, condition, edges, arm);
                self.join_conditions(arm, join, condition, arm == yes);
                self.function.narrow_terminator(head, Op::Br, &[], &[arm]);
                return self.absorb_arm(head, arm);
            }
        }
    }

    /// The join is left for the next sweep: taking it now would move a chain of blocks once for each link.
    fn absorb_arm(&mut self, head: Block, arm: Block) {
        let unroll_count = self.function[head].unroll_count;
        self.function.merge_into_pred(arm);
        self.function[head].unroll_count = unroll_count;
        self.has_changed = true;
        if let [join] = self.function[head].succs[..]
            && self.function.insts(join).nth(4 * self.budget as usize).is_none()
        {
            self.absorb_successors(head);
        }
    }

    fn speculate(&mut self, head: Block, arm: Block) {
        let branch = self.function.terminator(head);
        while let Some(inst) = self.function.first(arm).filter(|&inst| !self.function[inst].op.is_terminator()) {
            self.function.unlink(inst);
            self.function.insert_before(branch, inst);
        }
    }

    /// Makes the edge `kept -> join` carry what either of two edges did, chosen by the condition.
    fn merge_edges(&mut self, head: Block, join: Block, condition: Value, [yes, no]: [Block; 2], kept: Block) {
        let index = self.function.pred_index(join, kept).expect("the edge exists");
        for phi in self.function.phis(join).collect::<ValueList>() {
            let (if_true, if_false) = (self.function.incoming(phi, yes), self.function.incoming(phi, no));
            let branch = self.function.terminator(head);
            let choice = Builder::before(self.function, self.context, branch).select(condition, if_true, if_false);
            self.function.set_arg(phi, index, choice);
        }
    }

    /// Makes an arm's branch go to `join` also where the head's would have.
    fn join_conditions(&mut self, arm: Block, join: Block, condition: Value, arm_is_taken: bool) {
        let branch = self.function.terminator(arm);
        if self.function[branch].op == Op::CondBr {
            let inner = self.function.arg(branch, 0);
            let to_join = self.function.constant(Type::I1, (self.function[arm].succs[0] == join).into());
            let (if_true, if_false) = if arm_is_taken { (inner, to_join) } else { (to_join, inner) };
            let joined = Builder::before(self.function, self.context, branch).select(condition, if_true, if_false);
            self.function.set_arg(branch, 0, joined);
        }
    }

    /// Sends the predecessors of a block that only jumps forward straight on.
    fn bypass_if_empty(&mut self, block: Block) {
        let function = &mut *self.function;
        let [succ] = function[block].succs[..] else { return };
        let rank = |block: Block| self.ranks[block.index()];
        let is_plain_edge = |&pred: &Block| function[pred].succs.len() <= 2 && !function[pred].succs.contains(&succ);
        if block == function.entry()
            || function.first(block).is_none_or(|first| function[first].op != Op::Br)
            || function[block].preds.len().max(function[succ].preds.len()) > MAX_PREDS
            || function[succ].preds.iter().any(|&pred| rank(pred) >= rank(succ)) && function[block].preds.len() > 1
            || !function[block].preds.iter().all(is_plain_edge)
        {
            return;
        }
        for pred in function[block].preds.clone() {
            for phi in function.phis(succ).collect::<ValueList>() {
                function.push_arg(phi, function.incoming(phi, block));
            }
            function.redirect_edge(pred, block, succ);
            function[pred].unroll_count = function[pred].unroll_count.or(function[block].unroll_count);
        }
        function.remove_block(block);
        self.has_changed = true;
    }
}
