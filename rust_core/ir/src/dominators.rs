//! The dominator tree, by Cooper, Harvey and Kennedy's iteration over reverse postorder.

use cranelift_entity::EntityRef;

use crate::{Block, Function};

const UNREACHED: u32 = u32::MAX;

/// Tables are indexed by a block's rank in reverse postorder.
pub struct Dominators {
    order: Vec<Block>,
    rank: Vec<u32>,
    parent: Vec<u32>,
    /// Where each subtree starts in a preorder walk of the tree, and its size.
    subtree: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(function: &Function) -> Dominators {
        let order = function.reverse_postorder();
        let mut rank = vec![UNREACHED; function.block_count()];
        for (index, block) in order.iter().enumerate() {
            rank[block.index()] = index as u32;
        }
        let mut tree = Dominators { parent: vec![UNREACHED; order.len()], subtree: Vec::new(), order, rank };
        tree.parent[0] = 0;
        tree.find_parents(function);
        tree.number_subtrees();
        tree
    }

    fn find_parents(&mut self, function: &Function) {
        let mut preds = Vec::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 1..self.order.len() {
                preds.clear();
                preds.extend(function[self.order[index]].preds.iter().map(|pred| self.rank[pred.index()]));
                preds.retain(|&pred| pred != UNREACHED && self.parent[pred as usize] != UNREACHED);
                // Latest first: a long chain of blocks that all exit to this one is then climbed once.
                preds.sort_unstable_by(|a, b| b.cmp(a));
                let parent = preds.iter().copied().reduce(|a, b| self.meet(a, b)).unwrap_or(UNREACHED);
                changed |= std::mem::replace(&mut self.parent[index], parent) != parent;
            }
        }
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
            next_free[index] = next_free[parent] + 1;
            next_free[parent] += self.subtree[index].1;
        }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The reachable blocks in a preorder walk of the tree, with siblings in reverse postorder.
    pub fn preorder(&self) -> Vec<Block> {
        let mut blocks = self.order.clone();
        for (&block, &(position, _)) in self.order.iter().zip(&self.subtree) {
            blocks[position as usize] = block;
        }
        blocks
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
