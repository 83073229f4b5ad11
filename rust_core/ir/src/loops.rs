//! Natural loops. A cycle with several entries is none; `is_reducible` tells whether there is such a cycle.

use std::ops::Range;
use std::sync::Arc;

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
    pub blocks: LoopBlocks,
    /// The first and the last place that an edge from inside leads to.
    reach: (u32, u32),
}

/// A loop's blocks, those of inner loops too. The header is first, and only back edges go backward.
#[derive(Default)]
pub struct LoopBlocks {
    /// Of all loops, so that a deep nest does not hold each block many times.
    all: Arc<[Block]>,
    span: Range<u32>,
}

impl std::ops::Deref for LoopBlocks {
    type Target = [Block];

    #[inline]
    fn deref(&self) -> &[Block] {
        &self.all[self.span.start as usize..self.span.end as usize]
    }
}

impl<'a> IntoIterator for &'a LoopBlocks {
    type Item = &'a Block;
    type IntoIter = std::slice::Iter<'a, Block>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: Vec<PackedOption<Loop>>,
    /// Where each block of a loop stands in [`LoopBlocks::all`].
    places: Vec<u32>,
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
        let mut forest =
            Loops { loops: PrimaryMap::new(), innermost: Vec::new(), places: Vec::new(), is_reducible: true };
        if !dominators.has_cycles {
            return forest;
        }
        let mut outermost = Vec::new();
        for (rank, &header) in dominators.order().iter().enumerate().rev() {
            let mut latches = SmallVec::new();
            for &pred in &function[header].preds {
                if dominators.rank(pred) < Some(rank) {
                    continue;
                } else if dominators.dominates(header, pred) {
                    latches.push(pred);
                } else {
                    forest.is_reducible = false;
                }
            }
            if !latches.is_empty() {
                let id = forest.loops.push(LoopData {
                    header,
                    latches,
                    parent: None,
                    depth: 1,
                    blocks: <_>::default(),
                    reach: (u32::MAX, 0),
                });
                outermost.push(id);
                forest.claim_blocks(function, dominators, id, &mut outermost);
            }
        }
        if !forest.is_empty() {
            forest.list_blocks(dominators);
            forest.find_reaches(function, dominators);
        }
        forest
    }

    /// Walks back from the latches, stepping over inner loops, which are found first. `outermost` leads from each loop
    /// towards the outermost one found around it.
    fn claim_blocks(&mut self, function: &Function, dominators: &Dominators, id: Loop, outermost: &mut [Loop]) {
        let header = self[id].header;
        self.innermost.resize(function.block_count(), None.into());
        self.innermost[header.index()] = id.into();
        let mut work: SmallVec<[Block; 16]> = self[id].latches[..].into();
        while let Some(mut entry) = work.pop() {
            if let Some(mut inner) = self.innermost(entry) {
                while outermost[inner.index()] != inner {
                    inner = std::mem::replace(&mut outermost[inner.index()], id);
                }
                if inner == id {
                    continue;
                }
                (self.loops[inner].parent, outermost[inner.index()], entry) = (Some(id), id, self[inner].header);
            } else {
                self.innermost[entry.index()] = id.into();
            }
            work.extend(function[entry].preds.iter().copied().filter(|&pred| dominators.rank(pred).is_some()));
        }
    }

    /// In reverse postorder, but with all of a loop at the place of its header.
    fn list_blocks(&mut self, dominators: &Dominators) {
        let mut sizes = vec![0; self.len()];
        self.innermost.iter().filter_map(|id| id.expand()).for_each(|id| sizes[id.index()] += 1);
        for (id, data) in &self.loops {
            data.parent.into_iter().for_each(|parent| sizes[parent.index()] += sizes[id.index()]);
        }
        self.places = vec![u32::MAX; self.innermost.len()];
        let (mut all, mut total) = (dominators.order().to_vec(), 0);
        for &block in dominators.order() {
            let Some(id) = self.innermost(block) else { continue };
            if self[id].header == block {
                let parent = self[id].parent;
                let end = parent.map_or(&mut total, |parent| &mut self.loops[parent].blocks.span.end);
                let start = std::mem::replace(end, *end + sizes[id.index()]);
                self.loops[id].blocks.span = start..start;
                self.loops[id].depth = parent.map_or(1, |parent| self[parent].depth + 1);
            }
            let end = &mut self.loops[id].blocks.span.end;
            (self.places[block.index()], all[*end as usize]) = (*end, block);
            *end += 1;
        }
        let all: Arc<[Block]> = all.into();
        self.loops.values_mut().for_each(|data| data.blocks.all = all.clone());
    }

    fn find_reaches(&mut self, function: &Function, dominators: &Dominators) {
        let widen =
            |reach: &mut (u32, u32), (first, last): (u32, u32)| *reach = (reach.0.min(first), reach.1.max(last));
        for &block in dominators.order() {
            let Some(id) = self.innermost(block) else { continue };
            for place in function[block].succs.iter().map(|succ| self.places[succ.index()]) {
                widen(&mut self.loops[id].reach, (place, place));
            }
        }
        for id in self.iter() {
            let LoopData { parent, reach, .. } = self[id];
            parent.into_iter().for_each(|parent| widen(&mut self.loops[parent].reach, reach));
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

    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.places.get(block.index()).is_some_and(|place| self[id].blocks.span.contains(place))
    }

    /// The loop whose header this is.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    /// A loop's blocks in order, but for those of the inner loops that are `skipped`.
    fn blocks_around(&self, id: Loop, skipped: impl Fn(&Loop) -> bool) -> impl Iterator<Item = Block> {
        let LoopBlocks { all, span } = &self[id].blocks;
        let step = move |&place: &u32| {
            let mut next = place + 1;
            while next < span.end
                && let Some(inner) = self.headed_by(all[next as usize]).filter(&skipped)
            {
                next = self[inner].blocks.span.end;
            }
            (next < span.end).then_some(next)
        };
        std::iter::successors(Some(span.start), step).map(|place| all[place as usize])
    }

    /// A loop's blocks that lie in no inner loop, in reverse postorder.
    pub fn own_blocks(&self, id: Loop) -> impl Iterator<Item = Block> {
        self.blocks_around(id, |_| true)
    }

    /// The edges that leave a loop. Inner loops that have none are stepped over, so a deep nest takes linear time.
    pub fn exits<'a>(&'a self, function: &'a Function, id: Loop) -> impl Iterator<Item = (Block, Block)> + 'a {
        let span = &self[id].blocks.span;
        let stays = move |inner: &Loop| span.contains(&self[*inner].reach.0) && span.contains(&self[*inner].reach.1);
        let blocks = self.blocks_around(id, stays);
        let edges = blocks.flat_map(|block| function[block].succs.iter().map(move |&to| (block, to)));
        edges.filter(move |&(_, to)| !self.contains(id, to))
    }
}
