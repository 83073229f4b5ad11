//! List scheduling of one block, from its end to its start.
//!
//! In that direction a load always lowers the pressure, so waiting loads are there to fall back on when registers run
//! out.

use std::collections::VecDeque;
use std::ops::Range;

use amdgpu_isa::Isa;

use super::graph::{Graph, GraphBuilder, Vertex};
use super::pressure::{Gauge, Packed, Pressure, highest};
use super::ready::{REACH, Ready};
use crate::liveness::{Listing, Node, Traits};
use crate::mir::Function;

/// How many ready instructions are weighed at each step, for pressure and for latency.
const PRESSURE_CHOICES: usize = 24;
const LATENCY_CHOICES: usize = 10;

/// A way to lower the pressure. None is best for all code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tactic {
    /// Always adds as little as it can, and finishes one expression before it starts the next.
    Cheapest,
    /// Keeps the order, but moves defs down to their uses.
    Sinking,
    /// Advances all chains in step. It suits a tile of products that is given one sum after another.
    Levels,
}

/// How good an order of a block is.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub peak: Pressure,
    /// The vector pressure at the fuller end of the block.
    pub floor: i32,
    /// Estimates: the whole, and what is spent waiting for loads that more registers would have let start earlier.
    pub cycles: u32,
    pub forced_stalls: u32,
}

/// A position in an order: the node there, and the pressure after it.
#[derive(Clone, Copy, Default)]
struct Slot {
    node: u32,
    /// Once the node is ready, the clock from which placing it makes nothing stall.
    timely: u32,
    pressure: Packed,
}

pub(super) struct Scheduler<'a> {
    listing: &'a Listing,
    nodes: &'a [Node],
    builder: GraphBuilder<'a>,
    /// For each block.
    has_graph: Vec<bool>,
    gauge: Gauge<'a>,
    ready: Ready,
    /// The order that latency scheduling follows, and the nodes of the last that was made. A block's slots have the
    /// indexes of its nodes.
    base: Vec<Slot>,
    pub trial: Vec<u32>,
    /// After each node of the last trial for pressure, from the end of its block.
    pressures: Vec<Packed>,
    /// The slot of `trial` that was filled last.
    filled: usize,
    /// Cycles from the end of the block.
    clock: u32,
    forced_stalls: u32,
}

impl<'a> Scheduler<'a> {
    pub fn new(function: &'a Function, listing: &'a Listing, isa: &'a Isa) -> Self {
        let count = listing.nodes.len();
        Scheduler {
            listing,
            nodes: &listing.nodes,
            builder: GraphBuilder::new(function, listing, isa),
            has_graph: vec![false; listing.blocks.len()],
            gauge: Gauge::new(listing),
            ready: Ready::new(count),
            base: vec![Slot::default(); count],
            trial: vec![0; count],
            pressures: Vec::new(),
            filled: 0,
            clock: 0,
            forced_stalls: 0,
        }
    }

    /// Makes the given order the base. Its cycles leave out stalls.
    pub fn as_given(&mut self, block: usize) -> Outcome {
        let (range, mut cycles) = (self.listing.blocks[block].nodes.clone(), 0);
        self.gauge.start(block);
        for ((id, node), slot) in range.clone().zip(&self.nodes[range.clone()]).zip(&mut self.base[range]).rev() {
            *slot = Slot { node: id as u32, timely: 0, pressure: self.gauge.now };
            self.gauge.pass(node);
            cycles += u32::from(node.profile.issue);
        }
        Outcome { cycles, forced_stalls: 0, ..self.outcome() }
    }

    /// Makes the last trial for pressure, which was of these slots, their base.
    pub fn adopt_trial(&mut self, slots: Range<usize>) {
        for (position, &pressure) in slots.rev().zip(&self.pressures) {
            self.base[position] = Slot { node: self.trial[position], timely: 0, pressure };
        }
    }

    pub fn restore_base(&mut self, slots: Range<usize>) {
        self.trial[slots.clone()].iter_mut().zip(&self.base[slots]).for_each(|(node, slot)| *node = slot.node);
    }

    fn start(&mut self, block: usize) -> Range<usize> {
        if !std::mem::replace(&mut self.has_graph[block], true) {
            self.builder.add_block(block);
        }
        let range = self.listing.blocks[block].nodes.clone();
        self.gauge.start(block);
        (self.filled, self.clock, self.forced_stalls) = (range.end, 0, 0);
        for (position, slot) in (range.start as u32..).zip(&self.base[range.clone()]) {
            let (node, vertex) =
                (&self.nodes[slot.node as usize], &mut self.builder.graph.vertices[slot.node as usize]);
            let is_awaited = node.has(Traits::LOAD) && self.gauge.has_live_result(node);
            let due = if is_awaited { node.profile.latency.into() } else { 0 };
            (vertex.waiting, vertex.due, vertex.position) = (vertex.successors, due, position);
        }
        range
    }

    fn outcome(&self) -> Outcome {
        Outcome {
            peak: self.gauge.peak(),
            floor: self.gauge.at_ends(),
            cycles: self.clock,
            forced_stalls: self.forced_stalls,
        }
    }

    /// Places a node, and hands over each from `floor` on that it was the last to wait for.
    #[inline(always)]
    fn place(&mut self, id: u32, floor: usize, mut release: impl FnMut(u32, &Node, &Vertex, &mut [Slot])) {
        let (nodes, Graph { vertices, edges, .. }) = (self.nodes, &mut self.builder.graph);
        let (vertices, base) = (&mut vertices[..nodes.len()], &mut self.base[..]);
        let (node, Vertex { due, edges: (first, end), .. }) = (&nodes[id as usize], vertices[id as usize]);
        self.filled -= 1;
        self.trial[self.filled] = id;
        self.gauge.pass(node);
        self.clock = due.max(self.clock + u32::from(node.profile.issue));
        // A copy will be gone, and its readers will wait for what it copies.
        let reading = if node.profile.issue == 0 { due } else { self.clock };
        for edge in &edges[first as usize..end as usize] {
            let (vertex, from) = (&mut vertices[edge.earlier() as usize], &nodes[edge.earlier() as usize]);
            vertex.due = vertex.due.max((reading + u32::from(from.profile.latency)) * u32::from(edge.is_data()));
            vertex.waiting -= 1;
            if (vertex.waiting == 0) & (edge.earlier() as usize >= floor) {
                release(edge.earlier(), from, vertex, base);
            }
        }
    }

    /// Finds the last run of unplaced nodes that can be reordered, and hands over those that wait for nothing, last
    /// first. A pinned node is a run of its own. Returns where it starts.
    #[inline(always)]
    fn open_run(&mut self, first: usize, mut release: impl FnMut(u32, &Node, &Vertex, &mut [Slot])) -> usize {
        let (vertices, mut start) = (&self.builder.graph.vertices, self.filled);
        loop {
            start -= 1;
            if vertices[start].waiting == 0 {
                release(start as u32, &self.nodes[start], &vertices[start], &mut self.base);
            }
            if start == first || vertices[start].is_pinned | vertices[start - 1].is_pinned {
                return start;
            }
        }
    }

    /// What placing a node next adds to the pressure. Scalars count for little while there is room for them.
    fn cost(&self, id: u32, scalar_budget: i32) -> i32 {
        let [scalars, vectors] = self.gauge.change(&self.nodes[id as usize]);
        16 * vectors + if self.gauge.now.get()[0] >= scalar_budget { 16 * scalars } else { scalars }
    }

    pub fn for_pressure(&mut self, block: usize, tactic: Tactic, scalar_budget: i32) -> Outcome {
        let (first, mut kept) = (self.start(block).start, std::mem::take(&mut self.ready));
        let (mut fresh, mut queue) = (Vec::with_capacity(64), VecDeque::new());
        self.pressures.clear();
        while self.filled > first {
            let floor = self.open_run(first, |id, _, _, _| fresh.push(id));
            // What reads nothing, such as a barrier, costs nothing and holds up much.
            fresh.reverse();
            let barriers: Vec<u32> =
                fresh.extract_if(.., |id| self.listing.reads(&self.nodes[*id as usize]).is_empty()).collect();
            fresh.extend(barriers);
            while self.filled > floor {
                let id = match tactic {
                    Tactic::Cheapest => self.cheapest(&mut fresh, scalar_budget),
                    Tactic::Sinking => {
                        let keep = |id| kept.add(self.builder.graph.vertices[id as usize].position as usize);
                        self.first_free(&mut fresh, scalar_budget, keep).unwrap_or_else(|| {
                            let last = kept.last().expect("some node of the run is ready");
                            self.base[kept.take(last)].node
                        })
                    }
                    Tactic::Levels => {
                        // Stores keep their order, and would start the chains one after another.
                        let store = (0..fresh.len())
                            .rev()
                            .take(PRESSURE_CHOICES)
                            .find(|&index| self.listing.writes(&self.nodes[fresh[index] as usize]).is_empty());
                        let free = match store {
                            Some(index) => Some(fresh.remove(index)),
                            None => self.first_free(&mut fresh, scalar_budget, |id| queue.push_back(id)),
                        };
                        free.or_else(|| queue.pop_front()).expect("some node of the run is ready")
                    }
                };
                let old = fresh.len();
                self.pressures.push(self.gauge.now);
                self.place(id, floor, |id, _, _, _| fresh.push(id));
                fresh[old..].sort_unstable();
            }
        }
        self.ready = kept;
        self.outcome()
    }

    /// Of the last few to become ready, takes what costs least, and of equals the last.
    fn cheapest(&self, ready: &mut Vec<u32>, scalar_budget: i32) -> u32 {
        let mut best = (i32::MAX, 0);
        for index in (ready.len().saturating_sub(PRESSURE_CHOICES)..ready.len()).rev() {
            let cost = self.cost(ready[index], scalar_budget);
            best = if cost < best.0 { (cost, index) } else { best };
            if cost <= 0 {
                break;
            }
        }
        ready.remove(best.1)
    }

    /// Takes from `fresh` until one costs nothing, and hands over those that do.
    #[inline]
    fn first_free(&self, fresh: &mut Vec<u32>, scalar_budget: i32, mut keep: impl FnMut(u32)) -> Option<u32> {
        loop {
            match fresh.pop()? {
                id if self.cost(id, scalar_budget) <= 0 => return Some(id),
                id => keep(id),
            }
        }
    }

    /// Follows `base`, but moves loads up and fills stalls while the pressure stays within `budget`.
    pub fn for_latency(&mut self, block: usize, budget: Pressure) -> Outcome {
        let (first, mut ready) = (self.start(block).start, std::mem::take(&mut self.ready));
        let release = |ready: &mut Ready, node: &Node, vertex: &Vertex, base: &mut [Slot]| {
            let position = vertex.position as usize;
            base[position].timely = vertex.due.saturating_sub(node.profile.issue.into());
            if node.has(Traits::LOAD) { ready.add_load(position, vertex.due) } else { ready.add(position) }
        };
        while self.filled > first {
            let floor = self.open_run(first, |_, node, vertex, base| release(&mut ready, node, vertex, base));
            while let Some(position) = self.choose(&mut ready, budget) {
                self.place(self.base[position].node, floor, |_, node, vertex, base| {
                    release(&mut ready, node, vertex, base)
                });
            }
        }
        self.ready = ready;
        self.outcome()
    }

    #[inline]
    fn stall(&self, position: usize) -> u32 {
        self.base[position].timely.saturating_sub(self.clock)
    }

    fn change(&self, position: usize) -> Pressure {
        self.gauge.change(&self.nodes[self.base[position].node as usize])
    }

    /// For each graph, whether placing a node takes it over the budget, with `coming` more dwords live.
    #[inline]
    fn exceeds(&self, position: usize, coming: Pressure, budget: Pressure) -> [bool; 2] {
        let room = [0, 1].map(|graph| budget[graph] - self.gauge.now.get()[graph] - coming[graph]);
        if self.listing.reads(&self.nodes[self.base[position].node as usize]).len() as i32 <= room[0].min(room[1]) {
            return [false; 2];
        }
        let change = self.change(position);
        [0, 1].map(|graph| change[graph] > room[graph].max(0))
    }

    #[inline(always)]
    fn choose(&mut self, ready: &mut Ready, budget: Pressure) -> Option<usize> {
        let load = ready.first_load();
        let Some(head) = ready.last().filter(|_| load.is_none_or(|load| self.stall(load) > 0)) else {
            return load.map(|load| ready.take_load(load));
        };
        if let Some(load) = load
            && let [scalars, vectors] = self.exceeds(head, [0; 2], budget)
            && (scalars || vectors)
        {
            let relieves = |load| self.change(load)[usize::from(vectors)] < 0;
            if let Some(load) = ready.first_load_that(PRESSURE_CHOICES, relieves).or((load > head).then_some(load)) {
                self.forced_stalls += self.stall(load);
                return Some(ready.take_load(load));
            }
        }
        let stall = self.stall(head);
        let best = if stall > 0 && ready.has_choice() { self.fill_stall(ready, head, stall, budget) } else { head };
        Some(ready.take(best))
    }

    /// What stalls least, of `head` and those a little before it that fit the budget.
    fn fill_stall(&self, ready: &Ready, head: usize, stall: u32, budget: Pressure) -> usize {
        let (mut best, at_head) = ((stall, head), self.base[head].pressure.get());
        let (mut coming, mut scanned, mut position) = (at_head, head, head);
        for _ in 1..LATENCY_CHOICES {
            let Some(next) = ready.before(position).filter(|next| head - next <= REACH) else { break };
            position = next;
            let stall = self.stall(position);
            if stall < best.0 {
                // What it makes live stays so over all that it is moved across.
                coming = self.base[position..scanned].iter().fold(coming, |peak, it| highest(peak, it.pressure.get()));
                scanned = position;
                if self.exceeds(position, [coming[0] - at_head[0], coming[1] - at_head[1]], budget) == [false; 2] {
                    best = (stall, position);
                    if stall == 0 {
                        break;
                    }
                }
            }
        }
        best.1
    }
}
