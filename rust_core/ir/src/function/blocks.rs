//! The order of instructions in blocks.

use smallvec::SmallVec;

use super::{Block, Marks};
use crate::{BlockData, Function, Op, Value};

impl Function {
    /// The first block. It has no predecessors.
    #[inline]
    pub fn entry(&self) -> Block {
        Block(0)
    }

    pub fn add_block(&mut self) -> Block {
        self.knowledge.edges_changed();
        self.blocks.push(BlockData::default())
    }

    /// The size of a table indexed by block.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The blocks that have not been removed, in the order of their creation.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.blocks.iter().filter(|(_, data)| !data.is_removed).map(|(block, _)| block)
    }

    /// The block that an instruction stands in. A leaf has none.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self[value].block.expand()
    }

    #[inline]
    pub fn first(&self, block: Block) -> Option<Value> {
        self[block].first.expand()
    }

    #[inline]
    pub fn last(&self, block: Block) -> Option<Value> {
        self[block].last.expand()
    }

    #[inline]
    pub fn next(&self, value: Value) -> Option<Value> {
        self[value].next.expand()
    }

    #[inline]
    pub fn previous(&self, value: Value) -> Option<Value> {
        self[value].previous.expand()
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.last(block).expect("a block ends in a terminator")
    }

    pub fn first_after_phis(&self, block: Block) -> Value {
        self.insts(block).find(|&value| self[value].op != Op::Phi).expect("a block ends in a terminator")
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self.first(block), |&value| self.next(value))
    }

    #[inline]
    pub fn insts_reversed(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self.last(block), |&value| self.previous(value))
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        self.insts(block).take_while(|&value| self[value].op == Op::Phi)
    }

    pub fn all_insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// Every instruction with this operation, in the order of their creation. Much quicker than a walk of the blocks.
    pub fn insts_with(&self, op: Op) -> impl Iterator<Item = Value> + '_ {
        let mut found = SmallVec::<[Value; 16]>::new();
        if op == Op::Phi {
            found.extend(self.blocks().flat_map(|block| self.phis(block)));
        } else if op.is_terminator() {
            found.extend(self.blocks().filter_map(|block| self.last(block)).filter(|&last| self[last].op == op));
        } else {
            found.extend(self.values_with(op).filter(|&value| self[value].block.is_some()));
            found.reverse();
            return found.into_iter();
        }
        found.sort_unstable();
        found.into_iter()
    }

    /// Every instruction with one of these operations, in no particular order. They may not be phis or branches.
    #[inline]
    pub fn insts_among<'a>(&'a self, ops: &'a [Op]) -> impl Iterator<Item = Value> + 'a {
        ops.iter().flat_map(|&op| self.values_with(op)).filter(|&value| self[value].block.is_some())
    }

    /// What `!llvm.loop` asks for is no part of the graph.
    pub(crate) fn set_unroll_count(&mut self, block: Block, count: Option<u32>) {
        self.blocks[block].unroll_count = count;
    }

    #[inline]
    fn link(&mut self, value: Value, block: Block, previous: Option<Value>, next: Option<Value>) {
        debug_assert!(self[value].block.is_none());
        let data = &mut self.values[value];
        data.marks |= Marks::EDITED;
        (data.block, data.previous, data.next) = (block.into(), previous.into(), next.into());
        self.join(block, previous, Some(value));
        self.join(block, Some(value), next);
    }

    #[inline]
    fn join(&mut self, block: Block, previous: Option<Value>, next: Option<Value>) {
        match previous {
            Some(previous) => self.values[previous].next = next.into(),
            None => self.blocks[block].first = next.into(),
        }
        match next {
            Some(next) => self.values[next].previous = previous.into(),
            None => self.blocks[block].last = previous.into(),
        }
    }

    #[inline]
    pub fn append(&mut self, block: Block, value: Value) {
        let previous = std::mem::replace(&mut self.blocks[block].last, value.into());
        let data = &mut self.values[value];
        debug_assert!(data.block.is_none());
        (data.block, data.previous, data.next) = (block.into(), previous, None.into());
        data.marks |= Marks::EDITED;
        *previous.expand().map_or(&mut self.blocks[block].first, |previous| &mut self.values[previous].next) =
            value.into();
    }

    pub fn prepend(&mut self, block: Block, value: Value) {
        self.link(value, block, None, self.first(block));
    }

    #[inline]
    pub fn insert_before(&mut self, anchor: Value, value: Value) {
        let block = self.block_of(anchor).expect("the anchor stands in a block");
        let previous = std::mem::replace(&mut self.values[anchor].previous, value.into());
        let data = &mut self.values[value];
        debug_assert!(data.block.is_none());
        (data.block, data.previous, data.next) = (block.into(), previous, anchor.into());
        data.marks |= Marks::EDITED;
        match previous.expand() {
            Some(previous) => self.values[previous].next = value.into(),
            None => self.blocks[block].first = value.into(),
        }
    }

    pub fn insert_after(&mut self, anchor: Value, value: Value) {
        let block = self.block_of(anchor).expect("the anchor stands in a block");
        self.link(value, block, Some(anchor), self.next(anchor));
    }

    /// Takes an instruction out of its block, to be inserted elsewhere. Read its `next` before, not after.
    #[inline]
    pub fn unlink(&mut self, value: Value) {
        if let Some(block) = self.values[value].block.take() {
            self.join(block, self.previous(value), self.next(value));
        }
    }
}
