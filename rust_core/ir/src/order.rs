//! An order of blocks in which loops and dominated regions are contiguous, and only back edges go backward.

use cranelift_entity::EntityRef;

use crate::{Block, Dominators, Function, Loop, Loops};

/// Of a reducible function.
pub struct CompactOrder {
    pub blocks: Vec<Block>,
    positions: Vec<u32>,
}

impl CompactOrder {
    pub fn new(function: &Function, dominators: &Dominators, loops: &Loops) -> CompactOrder {
        // A preorder walk of the dominator tree, in which what a loop leads to hangs last from its header.
        let reachable = dominators.order();
        if function.block_count() == 1 {
            return CompactOrder { blocks: reachable.to_vec(), positions: vec![0] };
        }
        let parent = |block: Block| {
            let dominator = dominators.parent(block).expect("only the entry has no dominator");
            let left = loops.enclosing(dominator).take_while(|&id| !loops.contains(id, block)).last();
            left.map_or((dominator, false), |id| (loops[id].header, true))
        };
        let parents: Vec<(Block, bool)> = reachable[1..].iter().map(|&block| parent(block)).collect();
        // For each block, its own size with the children in its loops, and the size of those after them.
        let mut sizes = vec![[1, 0]; function.block_count()];
        for (block, &(parent, follows_loop)) in reachable[1..].iter().zip(&parents).rev() {
            sizes[parent.index()][usize::from(follows_loop)] += sizes[block.index()].iter().sum::<u32>();
        }
        let mut order = CompactOrder { blocks: reachable.to_vec(), positions: vec![u32::MAX; function.block_count()] };
        let mut next_free = vec![[1, sizes[0][0]]; function.block_count()];
        order.positions[0] = 0;
        for (&block, &(parent, follows_loop)) in reachable[1..].iter().zip(&parents) {
            let [inside, after] = sizes[block.index()];
            let free = &mut next_free[parent.index()][usize::from(follows_loop)];
            let position = std::mem::replace(free, *free + inside + after);
            next_free[block.index()] = [position + 1, position + inside];
            order.positions[block.index()] = position;
            order.blocks[position as usize] = block;
        }
        order
    }

    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block.index()]
    }

    /// The positions of a loop's blocks.
    pub fn span(&self, loops: &Loops, id: Loop) -> std::ops::Range<u32> {
        let start = self.position(loops[id].header);
        start..start + loops[id].blocks.len() as u32
    }
}
