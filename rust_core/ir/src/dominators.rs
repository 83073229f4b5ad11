//! The dominator tree, by Cooper, Harvey and Kennedy's iteration over reverse postorder.
//!
//! One round is enough for a reducible graph, and the tree that it gives shows whether the graph is one.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// Tables are indexed by a block's rank in reverse postorder.
pub struct Dominators {
    order: Vec<Block>,
    rank: Vec<u32>,
    parent: Vec<u32>,
    /// Where each subtree starts in a preorder walk of the tree, and its size.
    subtree: Vec<(u32, u32)>,
    preorder: Vec<Block>,
    pub(crate) has_cycles: bool,
}

/// The reachable blocks in reverse postorder, first successors first.
pub(crate) fn search_depth_first(function: &Function) -> Vec<Block> {
    let mut order = Vec::with_capacity(function.block_count());
    let mut is_seen = vec![false; function.block_count()];
    let mut stack = Vec::with_capacity(function.block_count());
    stack.push((function.entry(), function[function.entry()].succs.len()));
    is_seen[0] = true;
    while let Some((block, remaining)) = stack.last_mut() {
        if *remaining == 0 {
            order.push(*block);
            stack.pop();
            continue;
        }
        *remaining -= 1;
        let succ = function[*block].succs[*remaining];
        if !std::mem::replace(&mut is_seen[succ.index()], true) {
            stack.push((succ, function[succ].succs.len()));
        }
    }
    order.reverse();
    order
}

impl Dominators {
    pub fn new(function: &Function) -> Dominators {
        if function.block_count() == 1 {
            let (order, preorder) = (vec![function.entry()], vec![function.entry()]);
            return Dominators {
                order,
                preorder,
                rank: vec![0],
                parent: vec![0],
                subtree: vec![(0, 1)],
                has_cycles: false,
            };
        }
        let order = function.reverse_postorder();
        let mut rank = vec![UNREACHED; function.block_count()];
        for (index, block) in order.iter().enumerate() {
            rank[block.index()] = index as u32;
        }
        let parent = vec![UNREACHED; order.len()];
        let mut tree =
            Dominators { parent, subtree: Vec::new(), preorder: order.clone(), order, rank, has_cycles: false };
        tree.parent[0] = 0;
        let mut retreating = Vec::new();
        tree.find_parents(function, |from, to| retreating.push((from, to)));
        tree.number_subtrees();
        tree.has_cycles = !retreating.is_empty();
        if !retreating.iter().all(|&(from, to)| tree.dominates(to, from)) {
            while tree.find_parents(function, |_, _| {}) {}
            tree.number_subtrees();
        }
        tree
    }

    /// One round, which leaves out the edges from blocks that have no parent yet. Returns whether the tree changed.
    fn find_parents(&mut self, function: &Function, mut left_out: impl FnMut(Block, Block)) -> bool {
        let (mut preds, mut changed) = (SmallVec::<[u32; 8]>::new(), false);
        for index in 1..self.order.len() {
            preds.clear();
            for &pred in &function[self.order[index]].preds {
                match self.rank[pred.index()] {
                    UNREACHED => {}
                    rank if self.parent[rank as usize] == UNREACHED => left_out(pred, self.order[index]),
                    rank => preds.push(rank),
                }
            }
            if preds.len() > 2 {
                // Latest first: a long chain of blocks that all exit to this one is then climbed once.
                preds.sort_unstable_by(|a, b| b.cmp(a));
            }
            let parent = preds.iter().copied().reduce(|a, b| self.meet(a, b)).unwrap_or(UNREACHED);
            changed |= std::mem::replace(&mut self.parent[index], parent) != parent;
        }
        changed
    }

    fn meet(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            if a > b { a = self.parent[a as usize] } else { b = self.parent[b as usize] }
        }
        a
    }

    fn number_subtrees(&mut self) {
        let count = self.order.len();
        self.subtree = vec![(0, 1); count];
        for index in (1..count).rev() {
            self.subtree[self.parent[index] as usize].1 += self.subtree[index].1;
        }
        let mut next_free = vec![1; count];
        for index in 1..count {
            let parent = self.parent[index] as usize;
            self.subtree[index].0 = next_free[parent];
            self.preorder[next_free[parent] as usize] = self.order[index];
            next_free[index] = next_free[parent] + 1;
            next_free[parent] += self.subtree[index].1;
        }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The reachable blocks in a preorder walk of the tree, with siblings in reverse postorder.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// A block's place in reverse postorder, if it is reachable.
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.rank.get(block.index()).filter(|&&rank| rank != UNREACHED).map(|&rank| rank as usize)
    }

    /// The immediate dominator.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.rank(block).filter(|&rank| rank != 0).map(|rank| self.order[self.parent[rank] as usize])
    }

    /// A reachable block dominates itself. An unreachable one neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (Some(a), Some(b)) = (self.rank(a), self.rank(b)) else { return false };
        let (start, size) = self.subtree[a];
        self.subtree[b].0.wrapping_sub(start) < size
    }

    /// The nearest block that dominates two reachable blocks.
    pub fn common(&self, a: Block, b: Block) -> Block {
        self.order[self.meet(self.rank[a.index()], self.rank[b.index()]) as usize]
    }
}
