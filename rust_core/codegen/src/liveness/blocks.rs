//! Which cells are live at the edges of blocks.
//!
//! Cells are solved 64 at a time, each group over only the blocks where one of them is live. The result lists what
//! changes from one block to the next in the layout, so a cell that is live through many blocks costs nothing there.

use std::collections::BinaryHeap;

use super::{Cells, Lists, graph_of};
use crate::mir::Function;

const NONE: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct BlockLiveness {
    /// For each cell: none, one, or two for any more.
    pub def_counts: Vec<u8>,
    /// The cells that are live into each block, less those that pass unwritten out of the block before it.
    pub opened: Lists<u32>,
    /// The cells that are live out of each block, less those that pass unwritten into the block after it.
    pub closed: Lists<u32>,
    /// The cells that each block names and that are live out of it.
    pub kept: Lists<u32>,
    /// How many scalar and vector cells are live into each block.
    pub entry_pressure: Vec<[u32; 2]>,
}

#[derive(Clone, Copy)]
struct Mention {
    block: u32,
    cell: u32,
    is_def: bool,
}

#[derive(Clone, Copy, Default)]
struct Masks {
    named: u64,
    written: u64,
    live_in: u64,
    live_out: u64,
    is_queued: bool,
}

#[derive(Default)]
struct Changes {
    opened: Vec<(u32, u32)>,
    closed: Vec<(u32, u32)>,
    kept: Vec<(u32, u32)>,
}

impl BlockLiveness {
    pub fn new(function: &Function, cells: &Cells) -> BlockLiveness {
        let blocks = function.blocks.len();
        let mut result = BlockLiveness {
            def_counts: vec![0; cells.count()],
            entry_pressure: vec![[0; 2]; blocks],
            ..BlockLiveness::default()
        };
        let mentions = result.find_mentions(function, cells);
        let mut changes = Changes::default();
        let mut numbers = vec![NONE; if blocks > 1 { cells.count() } else { 0 }];
        for (graph, mentions) in mentions.iter().enumerate() {
            let mut crossing = Vec::new();
            for mention in mentions.iter().filter(|it| !it.is_def && result.def_counts[it.cell as usize] > 0) {
                if numbers[mention.cell as usize] == NONE {
                    numbers[mention.cell as usize] = crossing.len() as u32;
                    crossing.push(mention.cell);
                }
            }
            if crossing.is_empty() {
                continue;
            }
            let by_group = |mention: &Mention| {
                let number = Some(numbers[mention.cell as usize]).filter(|&number| number != NONE)?;
                Some((number / 64, Mention { cell: number % 64, ..*mention }))
            };
            let by_group =
                Lists::new(crossing.len().div_ceil(64), &mentions.iter().filter_map(by_group).collect::<Vec<_>>());
            let mut solver = Solver::new(function, graph);
            for (group, members) in crossing.chunks(64).enumerate() {
                solver.solve(by_group.of(group));
                solver.report(members, &mut changes, &mut result);
            }
        }
        result.opened = Lists::new(blocks, &changes.opened);
        result.closed = Lists::new(blocks, &changes.closed);
        result.kept = Lists::new(blocks, &changes.kept);
        result
    }

    /// For each graph, the defs of cells and their uses that no def in the block precedes.
    fn find_mentions(&mut self, function: &Function, cells: &Cells) -> [Vec<Mention>; 2] {
        let has_edges = function.blocks.len() > 1;
        let mut mentions = [Vec::new(), Vec::new()];
        let mut last_block = vec![NONE; if has_edges { cells.count() } else { 0 }];
        for (block, insts) in (0..).zip(function.blocks.iter().map(|block| &block.insts)) {
            for inst in insts {
                let mut mention = |operands: &[_], is_def: bool| {
                    for part in operands.iter().copied().filter_map(crate::mir::Operand::part) {
                        for cell in cells.of_part(part) {
                            if std::mem::replace(&mut last_block[cell], block) != block || is_def {
                                let graph = graph_of(function.registers[part.reg].class);
                                mentions[graph].push(Mention { block, cell: cell as u32, is_def });
                            }
                        }
                    }
                };
                if has_edges {
                    mention(inst.uses(), false);
                    mention(inst.defs(), true);
                }
                for &def in inst.defs() {
                    self.def_counts[cells.of(def)].iter_mut().for_each(|count| *count = 1 + u8::from(*count > 0));
                }
            }
        }
        mentions
    }
}

/// Solves one group after another on one graph.
struct Solver {
    graph: usize,
    predecessors: Lists<u32>,
    /// The blocks of this graph before and after each one in the layout.
    neighbours: Vec<[u32; 2]>,
    masks: Vec<Masks>,
    touched: Vec<u32>,
    queue: BinaryHeap<u32>,
}

impl Solver {
    fn new(function: &Function, graph: usize) -> Solver {
        let blocks = function.blocks.len();
        let (mut edges, mut neighbours, mut previous) = (Vec::with_capacity(2 * blocks), vec![[NONE; 2]; blocks], NONE);
        for (index, block) in (0..).zip(&function.blocks).filter(|(_, block)| graph == 0 || block.has_lanes) {
            let successors = if graph == 0 { block.wave_succs() } else { block.lane_succs.clone() };
            edges.extend(successors.into_iter().map(|successor| (successor, index)));
            neighbours[index as usize][0] = previous;
            if previous != NONE {
                neighbours[previous as usize][1] = index;
            }
            previous = index;
        }
        let (predecessors, masks) = (Lists::new(blocks, &edges), vec![Masks::default(); blocks]);
        Solver { graph, predecessors, neighbours, masks, touched: Vec::new(), queue: BinaryHeap::new() }
    }

    fn solve(&mut self, mentions: &[Mention]) {
        for &Mention { block, cell: bit, is_def } in mentions {
            let masks = &mut self.masks[block as usize];
            if masks.named == 0 {
                self.touched.push(block);
            }
            masks.named |= 1 << bit;
            *if is_def { &mut masks.written } else { &mut masks.live_in } |= 1 << bit;
            if !is_def && !std::mem::replace(&mut masks.is_queued, true) {
                self.queue.push(block);
            }
        }
        while let Some(block) = self.queue.pop() {
            self.masks[block as usize].is_queued = false;
            let live = self.masks[block as usize].live_in;
            for &predecessor in self.predecessors.of(block as usize) {
                let masks = &mut self.masks[predecessor as usize];
                if masks.named | masks.live_out == 0 {
                    self.touched.push(predecessor);
                }
                masks.live_out |= live;
                let added = live & !masks.written & !masks.live_in;
                masks.live_in |= added;
                if added != 0 && !std::mem::replace(&mut masks.is_queued, true) {
                    self.queue.push(predecessor);
                }
            }
        }
    }

    fn report(&mut self, members: &[u32], changes: &mut Changes, result: &mut BlockLiveness) {
        let cells_in = |mut mask: u64| {
            std::iter::from_fn(move || {
                let cell = members.get(mask.trailing_zeros() as usize)?;
                mask &= mask - 1;
                Some(*cell)
            })
        };
        let passing = |from: u32, to: u32| match (self.masks.get(from as usize), self.masks.get(to as usize)) {
            (Some(from), Some(to)) => from.live_out & !from.written & to.live_in,
            _ => 0,
        };
        for &block in &self.touched {
            let (masks, [before, after]) = (self.masks[block as usize], self.neighbours[block as usize]);
            changes.opened.extend(cells_in(masks.live_in & !passing(before, block)).map(|cell| (block, cell)));
            changes.closed.extend(cells_in(masks.live_out & !passing(block, after)).map(|cell| (block, cell)));
            changes.kept.extend(cells_in(masks.live_out & masks.named).map(|cell| (block, cell)));
            result.entry_pressure[block as usize][self.graph] += masks.live_in.count_ones();
        }
        // A def that some path misses does not settle what its cell holds.
        cells_in(self.masks[0].live_in).for_each(|cell| result.def_counts[cell as usize] = 2);
        self.touched.drain(..).for_each(|block| self.masks[block as usize] = Masks::default());
    }
}
