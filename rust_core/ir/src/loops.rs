//! Natural loops. A cycle with several entries is none; `is_reducible` tells whether there is such a cycle.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use smallvec::SmallVec;

use crate::{Block, Dominators, Function};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

pub struct LoopData {
    pub header: Block,
    pub latches: SmallVec<[Block; 2]>,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Those of inner loops too, in reverse postorder: the header is first.
    pub blocks: Vec<Block>,
}

pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    pub is_reducible: bool,
}

impl std::ops::Index<Loop> for Loops {
    type Output = LoopData;

    #[inline]
    fn index(&self, id: Loop) -> &LoopData {
        &self.loops[id]
    }
}

impl Loops {
    pub fn new(function: &Function, dominators: &Dominators) -> Loops {
        let innermost = vec![None.into(); function.block_count()];
        let mut forest = Loops { loops: PrimaryMap::new(), innermost, is_reducible: true };
        for (rank, &header) in dominators.order().iter().enumerate().rev() {
            let mut latches = SmallVec::new();
            for &pred in &function[header].preds {
                if dominators.dominates(header, pred) {
                    latches.push(pred);
                } else if dominators.rank(pred) >= Some(rank) {
                    forest.is_reducible = false;
                }
            }
            if !latches.is_empty() {
                let id = forest.loops.push(LoopData { header, latches, parent: None, depth: 1, blocks: Vec::new() });
                forest.claim_blocks(function, dominators, id);
            }
        }
        for id in forest.loops.keys().rev() {
            forest.loops[id].depth = forest[id].parent.map_or(1, |parent| forest[parent].depth + 1);
        }
        for &block in dominators.order() {
            let mut enclosing = forest.innermost(block);
            while let Some(id) = enclosing {
                forest.loops[id].blocks.push(block);
                enclosing = forest[id].parent;
            }
        }
        forest
    }

    /// Walks back from the latches, stepping over inner loops, which are found first.
    fn claim_blocks(&mut self, function: &Function, dominators: &Dominators, id: Loop) {
        let header = self[id].header;
        self.innermost[header.index()] = id.into();
        let mut work = self[id].latches.to_vec();
        while let Some(block) = work.pop() {
            let entry = match self.enclosing(block).last() {
                Some(outermost) if outermost == id => continue,
                Some(inner) => {
                    self.loops[inner].parent = Some(id);
                    self[inner].header
                }
                None => {
                    self.innermost[block.index()] = id.into();
                    block
                }
            };
            work.extend(function[entry].preds.iter().filter(|&&pred| dominators.rank(pred).is_some()));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    pub fn len(&self) -> usize {
        self.loops.len()
    }

    /// Inner loops come before those around them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        self.loops.keys()
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block.index()).and_then(|id| id.expand())
    }

    /// The loops around a block, from the innermost.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.innermost(block), |&id| self[id].parent)
    }

    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self[id].depth)
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.enclosing(block).find(|&other| self[other].depth <= self[id].depth) == Some(id)
    }

    /// The loop whose header this is.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    /// The edges that leave a loop.
    pub fn exits<'a>(&'a self, function: &'a Function, id: Loop) -> impl Iterator<Item = (Block, Block)> + 'a {
        let edges = self[id].blocks.iter().flat_map(|&block| function[block].succs.iter().map(move |&to| (block, to)));
        edges.filter(move |&(_, to)| !self.contains(id, to))
    }
}
