//! Which cells are live at the edges of blocks.
//!
//! Cells are solved 64 at a time, each group over only the blocks where one of them is live. The result lists what
//! changes from one block to the next in the layout, so a cell that is live through many blocks costs nothing there.

use std::iter::successors;

use super::listing::CellFacts;
use super::{Lists, NONE, closed_loops};
use crate::finalize::Exit;
use crate::mir::Function;

/// The cells that may be live from one block into another, in groups of one graph, and where they are mentioned.
#[derive(Default)]
pub(super) struct Crossings {
    groups: Vec<Group>,
    /// For each graph, the number of its next cell. A multiple of 64 means that it needs a new group.
    next: [u32; 2],
    mentions: Vec<Mention>,
}

#[derive(Clone, Debug)]
struct Group {
    cells: [u32; 64],
    count: u8,
    is_vector: bool,
    last_mention: u32,
}

#[derive(Clone, Copy)]
struct Mention {
    block: u32,
    previous: u32,
    bit: u8,
    is_def: bool,
}

impl Crossings {
    pub fn for_blocks(count: usize) -> Crossings {
        Crossings { mentions: Vec::with_capacity(12 * count.saturating_sub(1)), ..Crossings::default() }
    }

    /// Returns its number.
    #[inline]
    pub fn add_cell(&mut self, cell: u32, is_vector: bool) -> u32 {
        let next = &mut self.next[usize::from(is_vector)];
        if next.is_multiple_of(64) {
            *next = 64 * self.groups.len() as u32;
            self.groups.push(Group { cells: [0; 64], count: 0, is_vector, last_mention: NONE });
            self.mentions.reserve(192);
        }
        let group = &mut self.groups[*next as usize / 64];
        group.cells[*next as usize % 64] = cell;
        group.count += 1;
        *next += 1;
        *next - 1
    }

    #[inline]
    pub fn add_mention(&mut self, number: u32, block: u32, is_def: bool) {
        let last = &mut self.groups[number as usize / 64].last_mention;
        let previous = std::mem::replace(last, self.mentions.len() as u32);
        self.mentions.push(Mention { block, previous, bit: (number % 64) as u8, is_def });
    }
}

/// Some of the cells that are live at an edge of a block.
#[derive(Clone, Copy)]
pub enum Live {
    /// Those live into it, less those that pass unwritten out of the block before it.
    Opened,
    /// Those live out of it, less those that pass unwritten through the block after it.
    Closed,
    /// Those live out of it that it names.
    Kept,
}

/// What one group does in one block.
#[derive(Clone, Copy, Debug)]
struct Record {
    /// For each kind of [`Live`].
    masks: [u64; 3],
    group: u32,
    block: u32,
    previous: u32,
}

/// With more records than this, following their links from group to group would miss the cache.
const SCATTERED_RECORDS: usize = 4096;

#[derive(Clone, Copy, Debug)]
struct Summary {
    last_record: u32,
    exit_pressure: [u32; 2],
}

#[derive(Clone, Debug, Default)]
pub struct BlockLiveness {
    groups: Vec<Group>,
    records: Vec<Record>,
    blocks: Vec<Summary>,
}

impl BlockLiveness {
    pub(super) fn new(function: &Function, crossings: Crossings, facts: &mut [CellFacts]) -> BlockLiveness {
        let Crossings { groups, mentions, .. } = crossings;
        let blocks = vec![Summary { last_record: NONE, exit_pressure: [0; 2] }; function.blocks.len()];
        let mut result = BlockLiveness { groups, records: Vec::new(), blocks };
        if result.groups.is_empty() {
            return result;
        }
        result.records.reserve(2 * function.blocks.len());
        let mut solver = Solver::new(function);
        for index in 0..result.groups.len() {
            let group = &result.groups[index];
            let cells = &group.cells[..group.count.into()];
            let matters = |cell: u32| (facts[cell as usize].defs > 0) & (facts[cell as usize].reads > 0);
            let wanted = cells.iter().rev().fold(0, |mask, &cell| mask << 1 | u64::from(matters(cell)));
            solver.solve(group, &mentions, wanted);
            // A def that some path misses does not settle what its cell holds.
            for_each_bit(solver.blocks[0].masks.live_in, |bit| facts[cells[bit] as usize].defs = 2);
            solver.report(index, &mut result);
        }
        if result.records.len() > SCATTERED_RECORDS {
            result.gather_records();
        }
        let mut unseen = [0; 2];
        for ((summary, block), more) in result.blocks.iter_mut().zip(&function.blocks).zip(solver.unseen) {
            unseen = [unseen[0] + more[0], unseen[1] + more[1]];
            summary.exit_pressure[0] += unseen[0] as u32;
            summary.exit_pressure[1] += if block.has_lanes { unseen[1] as u32 } else { 0 };
        }
        result
    }

    /// Puts the records of each block side by side.
    #[inline(never)]
    fn gather_records(&mut self) {
        self.records = Lists::new(self.blocks.len(), &self.records, |record| record.block as usize).items;
        self.blocks.iter_mut().for_each(|summary| summary.last_record = NONE);
        for (index, record) in (0..).zip(&mut self.records) {
            record.previous = std::mem::replace(&mut self.blocks[record.block as usize].last_record, index);
        }
    }

    #[inline]
    pub fn for_each(&self, block: usize, which: Live, mut visit: impl FnMut(usize)) {
        let mut link = self.blocks[block].last_record;
        while let Some(record) = self.records.get(link as usize) {
            let cells = &self.groups[record.group as usize].cells;
            for_each_bit(record.masks[which as usize], |bit| visit(cells[bit % 64] as usize));
            link = record.previous;
        }
    }

    /// How many scalar and vector cells are live out of a block.
    #[inline]
    pub fn exit_pressure(&self, block: usize) -> [u32; 2] {
        self.blocks[block].exit_pressure
    }
}

#[inline]
fn for_each_bit(mut mask: u64, mut visit: impl FnMut(usize)) {
    while mask != 0 {
        visit(mask.trailing_zeros() as usize);
        mask &= mask - 1;
    }
}

#[derive(Clone, Copy, Default)]
struct Masks {
    named: u64,
    written: u64,
    live_in: u64,
    live_out: u64,
}

#[derive(Clone, Copy)]
struct BlockState {
    masks: Masks,
    /// For each graph: the last edge into the block, and the blocks before and after it in the layout.
    last_edge: [u32; 2],
    neighbours: [[u32; 2]; 2],
}

/// Solves one group after another.
struct Solver {
    blocks: Vec<BlockState>,
    /// Links of lists: a predecessor, and the next link.
    edges: Vec<(u32, u32)>,
    touched: Vec<u32>,
    /// A bit for each block whose predecessors have not seen all that is live into it.
    queued: Vec<u64>,
    /// For each graph, from [`closed_loops::find`]. Empty in a short function.
    closed_headers: [Vec<u32>; 2],
    /// The blocks that name the group, in order, and the latches of the loops that it has stepped over.
    naming: Vec<u32>,
    skipped: Vec<u32>,
    /// For each block and graph, how many more cells pass unseen through it than through the block before.
    unseen: Vec<[i32; 2]>,
}

impl Solver {
    fn new(function: &Function) -> Solver {
        let count = function.blocks.len();
        let empty = BlockState { masks: Masks::default(), last_edge: [NONE; 2], neighbours: [[NONE; 2]; 2] };
        let (mut blocks, mut edges, mut previous) = (vec![empty; count], Vec::with_capacity(4 * count), NONE);
        for (index, block) in (0u32..).zip(&function.blocks) {
            let mut add = |graph: usize, successor: u32| {
                let last = &mut blocks[successor as usize].last_edge[graph];
                edges.push((index, std::mem::replace(last, edges.len() as u32)));
            };
            match block.exit {
                Exit::Jump(target) => add(0, target),
                Exit::Branch { taken, otherwise, .. } => [taken, otherwise].into_iter().for_each(|it| add(0, it)),
                Exit::Return(_) | Exit::EndProgram | Exit::Unreachable => {}
            }
            block.lane_succs.iter().for_each(|&successor| add(1, successor));
            blocks[index as usize].neighbours[0] = [index.wrapping_sub(1), index + 1];
            if block.has_lanes {
                blocks[index as usize].neighbours[1][0] = previous;
                if let Some(before) = blocks.get_mut(previous as usize) {
                    before.neighbours[1][1] = index;
                }
                previous = index;
            }
        }
        let is_long = count > closed_loops::LEAST_BLOCKS && function.blocks.iter().any(|block| block.loop_depth > 0);
        let closed_headers = [0, 1].map(|graph| {
            let into = |(to, block): (u32, &BlockState)| {
                let links = successors(edges.get(block.last_edge[graph] as usize), |edge| edges.get(edge.1 as usize));
                links.map(move |edge| (edge.0, to))
            };
            if is_long { closed_loops::find(count, (0..).zip(&blocks).flat_map(into)) } else { Vec::new() }
        });
        let (touched, queued) = (Vec::with_capacity(count), vec![0; count.div_ceil(64)]);
        let unseen = vec![[0; 2]; if is_long { count } else { 0 }];
        Solver { blocks, edges, touched, queued, closed_headers, naming: Vec::new(), skipped: Vec::new(), unseen }
    }

    fn solve(&mut self, group: &Group, mentions: &[Mention], wanted: u64) {
        let (mut link, mut words) = (group.last_mention, 0);
        while let Some(&Mention { block, previous, bit, is_def }) = mentions.get(link as usize) {
            let (masks, bit) = (&mut self.blocks[block as usize].masks, 1 << bit);
            if masks.named == 0 {
                self.touched.push(block);
            }
            masks.named |= bit;
            masks.written |= if is_def { bit } else { 0 };
            masks.live_in |= if is_def { 0 } else { bit & wanted };
            self.queued[block as usize / 64] |= u64::from(!is_def) << (block % 64);
            (link, words) = (previous, words.max(block as usize / 64 + 1));
        }
        if !self.unseen.is_empty() {
            self.naming.clone_from(&self.touched);
            self.naming.sort_unstable();
        }
        // Each sweep goes from the end to the start, and leaves for the next what comes round a loop.
        while words > 0 {
            for word in (0..std::mem::take(&mut words)).rev() {
                let mut ahead = u64::MAX;
                while let Some(bit) = (self.queued[word] & ahead).checked_ilog2() {
                    self.queued[word] &= !(1 << bit);
                    ahead = (1 << bit) - 1;
                    words = words.max(self.propagate(64 * word + bit as usize, group.is_vector.into()));
                }
            }
        }
    }

    /// Returns how many words of the queue the next sweep has to cover.
    #[inline]
    fn propagate(&mut self, block: usize, graph: usize) -> usize {
        if let Some(&header) = self.closed_headers[graph].get(block)
            && header != NONE
            && self.step_over(header, block as u32)
        {
            return 0;
        }
        let (live, mut link, mut words) = (self.blocks[block].masks.live_in, self.blocks[block].last_edge[graph], 0);
        while let Some(&(predecessor, next)) = self.edges.get(link as usize).filter(|_| live != 0) {
            let masks = &mut self.blocks[predecessor as usize].masks;
            if masks.named | masks.live_out == 0 {
                self.touched.push(predecessor);
            }
            let (added, word) = (live & !masks.written & !masks.live_in, predecessor as usize / 64);
            masks.live_out |= live;
            masks.live_in |= added;
            self.queued[word] |= u64::from(added != 0) << (predecessor % 64);
            if predecessor as usize >= block && added != 0 {
                words = words.max(word + 1);
            }
            link = next;
        }
        words
    }

    /// Carries what is live from a closed loop's latch to its header, unless the loop names the group.
    fn step_over(&mut self, header: u32, latch: u32) -> bool {
        if self.naming.get(self.naming.partition_point(|&block| block < header)).is_some_and(|&block| block <= latch) {
            return false;
        }
        let live = self.blocks[latch as usize].masks.live_in;
        let masks = &mut self.blocks[header as usize].masks;
        if masks.live_out == 0 {
            self.touched.push(header);
            self.skipped.push(latch);
        }
        (masks.live_in, masks.live_out) = (live, live);
        self.queued[header as usize / 64] |= 1 << (header % 64);
        true
    }

    /// Gives the blocks just inside the skipped loops the masks that `masks` makes of their latch's.
    fn line_skipped_loops(&mut self, graph: usize, masks: fn(Masks) -> Masks) {
        for &latch in &self.skipped {
            let (header, end) =
                (&self.blocks[self.closed_headers[graph][latch as usize] as usize], self.blocks[latch as usize]);
            for inner in [header.neighbours[graph][1], end.neighbours[graph][0]] {
                self.blocks[inner as usize].masks = masks(end.masks);
            }
        }
    }

    fn report(&mut self, group: usize, result: &mut BlockLiveness) {
        let graph = usize::from(result.groups[group].is_vector);
        self.line_skipped_loops(graph, |masks| masks);
        for &latch in &self.skipped {
            let cells = self.blocks[latch as usize].masks.live_out.count_ones() as i32;
            self.unseen[self.closed_headers[graph][latch as usize] as usize + 1][graph] += cells;
            self.unseen[latch as usize][graph] -= cells;
        }
        let masks_of = |block: u32| self.blocks.get(block as usize).map_or(Masks::default(), |it| it.masks);
        let passing = |from: Masks, to: Masks| from.live_out & !from.written & to.live_in;
        // The read that makes a cell live into a block may have been dead, so only a later close surely ends its range.
        let passing_through = |from: Masks, to: Masks| passing(from, to) & to.live_out & !to.written;
        for &block in &self.touched {
            let (own, [before, after]) = (masks_of(block), self.blocks[block as usize].neighbours[graph].map(masks_of));
            let masks = [
                own.live_in & !passing(before, own),
                own.live_out & !passing_through(own, after),
                own.live_out & own.named,
            ];
            let summary = &mut result.blocks[block as usize];
            summary.exit_pressure[graph] += own.live_out.count_ones();
            if masks[0] | masks[1] | masks[2] != 0 {
                let previous = std::mem::replace(&mut summary.last_record, result.records.len() as u32);
                result.records.push(Record { masks, group: group as u32, block, previous });
            }
        }
        self.line_skipped_loops(graph, |_| Masks::default());
        self.skipped.clear();
        self.touched.drain(..).for_each(|block| self.blocks[block as usize].masks = Masks::default());
    }
}
