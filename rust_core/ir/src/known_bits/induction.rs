//! Loop counters: phis that go up or down by a constant.

use crate::{Block, Function, IntPredicate, Op, Types, Value};

/// How many blocks above the back edge are searched for the test that ends the loop.
const MAX_BLOCKS: usize = 4;

/// `phi(start, add(phi, step))`.
#[derive(Clone, Copy, Debug)]
pub struct Induction {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
    pub step: i64,
    pub latch: Block,
}

/// The back edge is taken only if `tested predicate bound` holds.
#[derive(Clone, Copy, Debug)]
pub struct LoopTest {
    /// The phi, or its next value.
    pub tested: Value,
    pub predicate: IntPredicate,
    pub bound: Value,
    /// The block that ends in the test.
    pub block: Block,
}

impl Induction {
    pub fn of(function: &Function, types: &Types, phi: Value) -> Option<Induction> {
        if function[phi].op != Op::Phi || function.arg_count(phi) != 2 || !types.is_int(function[phi].ty) {
            return None;
        }
        (0..2).find_map(|index| {
            let next = function.arg(phi, index);
            if function[next].op != Op::Add || function.arg(next, 0) != phi {
                return None;
            }
            let step = function.as_signed_constant(types, function.arg(next, 1)).filter(|&step| step != 0)?;
            let latch = function[function.block_of(phi)?].preds[index];
            Some(Induction { phi, start: function.arg(phi, 1 - index), next, step, latch })
        })
    }

    pub fn test(&self, function: &Function) -> Option<LoopTest> {
        let header = function.block_of(self.phi)?;
        let (mut block, mut successor) = (self.latch, header);
        for _ in 0..MAX_BLOCKS {
            if let Some(test) = self.test_on_edge(function, block, successor) {
                return Some(test);
            }
            match function[block].preds[..] {
                [pred] if block != header => (block, successor) = (pred, block),
                _ => break,
            }
        }
        None
    }

    fn test_on_edge(&self, function: &Function, block: Block, successor: Block) -> Option<LoopTest> {
        let (branch, succs) = (function.last(block)?, &function[block].succs);
        if function[branch].op != Op::CondBr || succs[0] == succs[1] {
            return None;
        }
        let condition = function.arg(branch, 0);
        if function[condition].op != Op::ICmp {
            return None;
        }
        let predicate = IntPredicate::from_imm(function[condition].imm);
        let predicate = if succs[0] == successor { predicate } else { predicate.inverse() };
        let (left, right) = (function.arg(condition, 0), function.arg(condition, 1));
        [(left, predicate, right), (right, predicate.swapped(), left)]
            .into_iter()
            .find(|&(tested, ..)| tested == self.phi || tested == self.next)
            .map(|(tested, predicate, bound)| LoopTest { tested, predicate, bound, block })
    }
}
