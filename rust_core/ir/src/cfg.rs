//! Edits of the control-flow graph that keep predecessors, successors and phis in step.

use crate::{Block, Function, Loc, Op, Type, Value, ValueList};

impl Function {
    /// Ends a block that has no terminator. The caller adds an operand to each phi of a successor.
    pub fn terminate(&mut self, block: Block, op: Op, args: &[Value], succs: &[Block], loc: Loc) -> Value {
        let terminator = self.create(op, Type::VOID, args, 0, loc);
        self.append(block, terminator);
        self[block].succs = succs.into();
        for &succ in succs {
            // This block's edges are added together, so a repeated one is the last.
            if self[succ].preds.last() != Some(&block) {
                self[succ].preds.push(block);
            }
        }
        terminator
    }

    /// Replaces a terminator by one whose successors are among the old one's.
    pub fn narrow_terminator(&mut self, block: Block, op: Op, args: &[Value], succs: &[Block]) {
        let terminator = self.terminator(block);
        self[terminator].op = op;
        self.set_args(terminator, args);
        for succ in std::mem::replace(&mut self[block].succs, succs.into()) {
            if !succs.contains(&succ) {
                self.remove_pred(succ, block);
            }
        }
    }

    #[inline]
    pub fn pred_index(&self, block: Block, pred: Block) -> Option<usize> {
        self[block].preds.iter().position(|&other| other == pred)
    }

    /// A phi's operand for an edge.
    pub fn incoming(&self, phi: Value, pred: Block) -> Value {
        let block = self.block_of(phi).expect("the phi stands in a block");
        self.arg(phi, self.pred_index(block, pred).expect("the edge exists"))
    }

    /// Takes `pred` out of a block's predecessors and phis. Its own successors are the caller's to change.
    pub fn remove_pred(&mut self, block: Block, pred: Block) {
        let Some(index) = self.pred_index(block, pred) else { return };
        self[block].preds.swap_remove(index);
        for phi in self.phis(block).collect::<ValueList>() {
            self.swap_remove_arg(phi, index);
        }
    }

    /// Sends the edges `from -> old` to `new`. If that is a new predecessor, the caller adds an operand to each phi.
    pub fn redirect_edge(&mut self, from: Block, old: Block, new: Block) {
        self.remove_pred(old, from);
        self.rename_succ(from, old, new);
        if !self[new].preds.contains(&from) {
            self[new].preds.push(from);
        }
    }

    fn rename_succ(&mut self, block: Block, old: Block, new: Block) {
        self[block].succs.iter_mut().filter(|succ| **succ == old).for_each(|succ| *succ = new);
    }

    fn rename_pred(&mut self, block: Block, old: Block, new: Block) {
        if let Some(index) = self.pred_index(block, old) {
            self[block].preds[index] = new;
        }
    }

    /// Gives `to` the instructions from `first` on, and the successors, of `from`.
    fn move_tail(&mut self, from: Block, first: Option<Value>, to: Block) {
        let mut cursor = first;
        while let Some(value) = cursor {
            cursor = self.next(value);
            self.unlink(value);
            self.append(to, value);
        }
        let succs = std::mem::take(&mut self[from].succs);
        for &succ in &succs {
            self.rename_pred(succ, from, to);
        }
        self[to].succs = succs;
        self[to].unroll_count = self[from].unroll_count.take();
    }

    /// Moves `first` and all after it to a new block, and leaves the old block for the caller to terminate.
    pub fn split_block(&mut self, first: Value) -> Block {
        let (head, tail) = (self.block_of(first).expect("the instruction stands in a block"), self.add_block());
        self.move_tail(head, Some(first), tail);
        tail
    }

    /// Joins a block to its only predecessor, whose only successor it is.
    pub fn merge_into_pred(&mut self, block: Block) {
        let pred = self[block].preds[0];
        for phi in self.phis(block).collect::<ValueList>() {
            self.replace(phi, self.arg(phi, 0));
        }
        self.erase(self.terminator(pred));
        self.move_tail(block, self.first(block), pred);
        self[block].preds.clear();
        self[block].is_removed = true;
    }

    /// Puts a new, empty block on the edges `from -> to`.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let middle = self.add_block();
        let branch = self.create(Op::Br, Type::VOID, &[], 0, self[self.terminator(from)].loc);
        self.append(middle, branch);
        self[middle].preds.push(from);
        self[middle].succs.push(to);
        self.rename_succ(from, to, middle);
        self.rename_pred(to, from, middle);
        middle
    }

    /// Makes the predecessors that `chosen` picks reach `block` through one new block, with phis where they differ.
    pub fn gather_preds(&mut self, block: Block, chosen: impl Fn(Block) -> bool) -> Block {
        let (gather, preds) = (self.add_block(), std::mem::take(&mut self[block].preds));
        let picked: Vec<bool> = preds.iter().map(|&pred| chosen(pred)).collect();
        for phi in self.phis(block).collect::<ValueList>() {
            let operands = |wanted: bool| -> ValueList {
                self.args(phi).zip(&picked).filter(|&(_, &is)| is == wanted).map(|(arg, _)| arg).collect()
            };
            let (moved, mut kept) = (operands(true), operands(false));
            if moved.iter().all(|&arg| arg == moved[0]) {
                kept.push(moved[0]);
            } else {
                let inner = self.create(Op::Phi, self[phi].ty, &moved, 0, self[phi].loc);
                self.append(gather, inner);
                kept.push(inner);
            }
            self.set_args(phi, &kept);
        }
        for (pred, is_picked) in preds.into_iter().zip(picked) {
            self[if is_picked { gather } else { block }].preds.push(pred);
            if is_picked {
                self.rename_succ(pred, block, gather);
            }
        }
        self.terminate(gather, Op::Br, &[], &[block], self[self.terminator(block)].loc);
        gather
    }

    /// Removes a block that cannot be reached. Uses of its values become undefined.
    pub fn remove_block(&mut self, block: Block) {
        for succ in std::mem::take(&mut self[block].succs) {
            self.remove_pred(succ, block);
        }
        while let Some(value) = self.last(block) {
            let undefined = self.undef(self[value].ty);
            self.replace(value, undefined);
        }
        self[block].preds.clear();
        self[block].is_removed = true;
    }

    /// Returns whether there were any.
    pub fn remove_unreachable_blocks(&mut self) -> bool {
        let flow = self.control_flow();
        if flow.dominators.order().len() == self.blocks().count() {
            return false;
        }
        let unreached: Vec<Block> = self.blocks().filter(|&block| flow.dominators.rank(block).is_none()).collect();
        unreached.iter().for_each(|&block| self.remove_block(block));
        true
    }
}
