//! List scheduling of one block, from its end to its start.
//!
//! In that direction a load always lowers the pressure, so waiting loads are there to fall back on when registers run
//! out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{Graph, Pressure, Region};

/// How many ready instructions are weighed at each step, for pressure and for latency.
const PRESSURE_CHOICES: usize = 24;
const LATENCY_CHOICES: usize = 10;
/// How far from its place an instruction may move down to fill a stall.
const REACH: usize = 384;

/// The instructions of a block, with the pressure after each.
#[derive(Clone, Default)]
pub(super) struct Order {
    pub nodes: Vec<u32>,
    pub pressures: Vec<Pressure>,
    pub peak: Pressure,
    /// Estimates: the whole, and what is spent waiting for loads that more registers would have let start earlier.
    pub cycles: u32,
    pub forced_stalls: u32,
}

#[derive(Clone, Copy, Default)]
struct NodeState {
    /// Successors that are not placed yet.
    waiting: u32,
    /// The clock from which it can be placed without making one of them stall.
    due: u32,
    /// In the order that is being improved.
    position: u32,
}

pub(super) struct Scheduler<'a> {
    graph: &'a Graph,
    is_live: Vec<bool>,
    states: Vec<NodeState>,
    pressure: Pressure,
    /// Cycles from the end of the block.
    clock: u32,
    /// It grows backwards.
    order: Order,
}

fn highest(a: Pressure, b: Pressure) -> Pressure {
    [a[0].max(b[0]), a[1].max(b[1])]
}

impl<'a> Scheduler<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let (is_live, states) = (vec![false; graph.values.len()], vec![NodeState::default(); graph.nodes.len()]);
        Scheduler { graph, is_live, states, pressure: [0; 2], clock: 0, order: Order::default() }
    }

    fn start(&mut self, region: &Region) {
        for value in region.values.clone().map(|value| value as usize) {
            self.is_live[value] = self.graph.values[value].is_live_out;
        }
        let count = region.nodes.len();
        self.order = Order {
            nodes: Vec::with_capacity(count),
            pressures: Vec::with_capacity(count),
            peak: region.exit_pressure,
            ..Order::default()
        };
        (self.pressure, self.clock) = (region.exit_pressure, 0);
    }

    fn start_reordering(&mut self, region: &Region) {
        self.start(region);
        for node in region.nodes.clone() {
            let it = &self.graph.nodes[node as usize];
            let is_awaited = it.is_load && self.is_live[self.graph.writes(node)].contains(&true);
            let due = if is_awaited { it.latency.into() } else { 0 };
            self.states[node as usize] = NodeState { waiting: it.successors, due, position: 0 };
        }
    }

    fn finish(&mut self) -> Order {
        let mut order = std::mem::take(&mut self.order);
        order.cycles = self.clock;
        order.nodes.reverse();
        order.pressures.reverse();
        order
    }

    /// How the pressure changes if the node is placed next.
    #[inline]
    fn change(&self, node: u32) -> Pressure {
        let mut change = [0; 2];
        for value in self.graph.writes(node) {
            change[usize::from(self.graph.values[value].graph & 1)] -= i32::from(self.is_live[value]);
        }
        for value in self.graph.reads(node).iter().map(|&value| value as usize) {
            change[usize::from(self.graph.values[value].graph & 1)] += i32::from(!self.is_live[value]);
        }
        change
    }

    #[inline]
    fn record(&mut self, node: u32) {
        self.order.nodes.push(node);
        self.order.pressures.push(self.pressure);
        for value in self.graph.writes(node) {
            self.pressure[usize::from(self.graph.values[value].graph & 1)] -= i32::from(self.is_live[value]);
        }
        for value in self.graph.reads(node).iter().map(|&value| value as usize) {
            let was_live = std::mem::replace(&mut self.is_live[value], true);
            self.pressure[usize::from(self.graph.values[value].graph & 1)] += i32::from(!was_live);
        }
        self.order.peak = highest(self.order.peak, self.pressure);
    }

    /// Places a node, and hands over each from `floor` on that it was the last to wait for.
    #[inline]
    fn place(&mut self, node: u32, floor: u32, mut release: impl FnMut(u32, NodeState)) {
        self.record(node);
        let (it, due) = (&self.graph.nodes[node as usize], self.states[node as usize].due);
        self.clock = due.max(self.clock + u32::from(it.issue));
        // A copy will be gone, and its readers will wait for what it copies.
        let reading = if it.issue == 0 { due } else { self.clock };
        for edge in self.graph.edges(node) {
            let state = &mut self.states[edge.from as usize];
            if edge.is_data {
                state.due = state.due.max(reading + u32::from(self.graph.nodes[edge.from as usize].latency));
            }
            state.waiting -= 1;
            if state.waiting == 0 && edge.from >= floor {
                release(edge.from, *state);
            }
        }
    }

    /// The runs of nodes that can be reordered, last first. A pinned node is a run of its own.
    fn runs(&self, region: &Region) -> impl Iterator<Item = std::ops::Range<u32>> + use<'a> {
        let (nodes, first, mut end) = (&self.graph.nodes, region.nodes.start, region.nodes.end);
        std::iter::from_fn(move || {
            let free = (first..end).rev().take_while(|&node| !nodes[node as usize].is_pinned).count() as u32;
            let run = end.checked_sub(free.max(1)).filter(|&start| start >= first)?..end;
            end = run.start;
            Some(run)
        })
    }

    pub fn as_given(&mut self, region: &Region) -> Order {
        self.start(region);
        region.nodes.clone().rev().for_each(|node| self.record(node));
        self.finish()
    }

    /// Takes what adds least to the pressure, and of equals what became ready last, which finishes one expression
    /// before it starts the next.
    pub fn for_pressure(&mut self, region: &Region, scalar_budget: i32) -> Order {
        self.start_reordering(region);
        let mut ready: Vec<u32> = Vec::new();
        for run in self.runs(region) {
            ready.extend(run.clone().filter(|&node| self.states[node as usize].waiting == 0));
            while !ready.is_empty() {
                let scalar_weight = if self.pressure[0] >= scalar_budget { 16 } else { 1 };
                let mut best = (i32::MAX, 0);
                for (index, &node) in ready.iter().enumerate().rev().take(PRESSURE_CHOICES) {
                    let [scalars, vectors] = self.change(node);
                    let cost = scalar_weight * scalars + 16 * vectors;
                    if cost < best.0 {
                        best = (cost, index);
                    }
                    if cost <= 0 {
                        break;
                    }
                }
                let (node, old) = (ready.remove(best.1), ready.len());
                self.place(node, run.start, |node, _| ready.push(node));
                ready[old..].sort_unstable();
            }
        }
        self.finish()
    }

    /// Follows `base`, but moves loads up and fills stalls while the pressure stays within `budget`.
    pub fn for_latency(&mut self, region: &Region, base: &Order, budget: Pressure) -> Order {
        self.start_reordering(region);
        (0..).zip(&base.nodes).for_each(|(position, &node)| self.states[node as usize].position = position);
        let (graph, mut ready) = (self.graph, Ready::new(base.nodes.len()));
        for run in self.runs(region) {
            for node in run.clone().filter(|&node| self.states[node as usize].waiting == 0) {
                ready.add(node, self.states[node as usize], graph);
            }
            while let Some(node) = self.choose(&mut ready, base, budget) {
                self.place(node, run.start, |node, state| ready.add(node, state, graph));
            }
        }
        self.finish()
    }

    #[inline]
    fn stall(&self, node: u32) -> u32 {
        self.states[node as usize].due.saturating_sub(self.clock + u32::from(self.graph.nodes[node as usize].issue))
    }

    fn choose(&mut self, ready: &mut Ready, base: &Order, budget: Pressure) -> Option<u32> {
        let load = ready.loads.peek().map(|&(_, _, node)| node);
        let Some(head) = ready.last().filter(|_| load.is_none_or(|load| self.stall(load) > 0)) else {
            return ready.loads.pop().map(|(_, _, node)| node);
        };
        let excess = |change: Pressure, coming: Pressure| {
            [0, 1]
                .map(|graph| change[graph] > 0 && self.pressure[graph] + change[graph] + coming[graph] > budget[graph])
        };
        if let Some(load) = load {
            let [scalars, vectors] = excess(self.change(base.nodes[head]), [0; 2]);
            if scalars || vectors {
                let relieves = |&(_, _, load): &(_, _, u32)| self.change(load)[usize::from(vectors)] < 0;
                let load =
                    ready.loads.iter().take(PRESSURE_CHOICES).copied().filter(relieves).max().map_or(load, |it| it.2);
                let is_blocking = self.states[load as usize].position as usize > head;
                if is_blocking || self.change(load)[usize::from(vectors)] < 0 {
                    self.order.forced_stalls += self.stall(load);
                    return Some(ready.take_load(load));
                }
            }
        }
        let mut best = (self.stall(base.nodes[head]), head);
        let (mut coming, mut scanned, mut position) = (base.pressures[head], head, head);
        for _ in 1..LATENCY_CHOICES {
            let Some(next) = ready.before(position).filter(|next| best.0 > 0 && head - next <= REACH) else { break };
            position = next;
            let (node, stall) = (base.nodes[position], self.stall(base.nodes[position]));
            if stall < best.0 {
                // What it makes live stays so over all that it is moved across.
                coming = base.pressures[position..scanned].iter().fold(coming, |peak, &it| highest(peak, it));
                scanned = position;
                if excess(self.change(node), [0, 1].map(|graph| coming[graph] - base.pressures[head][graph]))
                    == [false; 2]
                {
                    best = (stall, position);
                }
            }
        }
        ready.remove(best.1);
        Some(base.nodes[best.1])
    }
}

/// The nodes whose successors are all placed.
struct Ready {
    /// A bit for each position in the base order.
    words: Vec<u64>,
    /// No word from here on has a bit set.
    end: usize,
    count: usize,
    /// The one that is due first is on top, and of equals the last.
    loads: BinaryHeap<(Reverse<u32>, u32, u32)>,
}

impl Ready {
    fn new(count: usize) -> Ready {
        Ready { words: vec![0; count.div_ceil(64)], end: 0, count: 0, loads: BinaryHeap::new() }
    }

    #[inline]
    fn add(&mut self, node: u32, NodeState { due, position, .. }: NodeState, graph: &Graph) {
        if graph.nodes[node as usize].is_load {
            return self.loads.push((Reverse(due), position, node));
        }
        self.words[position as usize / 64] |= 1 << (position % 64);
        self.end = self.end.max(position as usize / 64 + 1);
        self.count += 1;
    }

    #[inline]
    fn remove(&mut self, position: usize) {
        self.words[position / 64] &= !(1 << (position % 64));
        self.count -= 1;
    }

    fn take_load(&mut self, node: u32) -> u32 {
        match self.loads.peek() {
            Some(top) if top.2 == node => drop(self.loads.pop()),
            _ => self.loads.retain(|it| it.2 != node),
        }
        node
    }

    #[inline]
    fn last(&mut self) -> Option<usize> {
        self.end = if self.count == 0 { 0 } else { self.words[..self.end].iter().rposition(|&word| word != 0)? + 1 };
        Some(64 * self.end.checked_sub(1)? + self.words[self.end - 1].ilog2() as usize)
    }

    /// Looks no further than [`REACH`].
    #[inline]
    fn before(&self, position: usize) -> Option<usize> {
        let (index, below) = (position / 64, self.words[position / 64] & ((1 << (position % 64)) - 1));
        let earlier = (index.saturating_sub(REACH / 64)..index).rev().map(|index| (index, self.words[index]));
        let (index, word) = std::iter::once((index, below)).chain(earlier).find(|&(_, word)| word != 0)?;
        Some(64 * index + word.ilog2() as usize)
    }
}
