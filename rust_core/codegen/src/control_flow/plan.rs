//! Decides where the wave goes after each block, and where each guard finds its lanes. Blocks are named by position.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use amdgpu_ir::{Block, ControlFlow, Function};
use smallvec::SmallVec;

use super::Shape;

/// The lanes that run a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    /// Those that are active when the wave arrives: the block has no guard.
    Active,
    /// Those that ran its anchor, all of which come here.
    OfAnchor,
    /// Those that its anchor, its only predecessor, sends here.
    OfEdge,
    /// Those that its predecessors have gathered in a mask, which is cleared at its anchor.
    Gathered,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub block: Block,
    pub lanes: Lanes,
    /// Of a guarded block: its dominator, or the preheader of the loops around that which the block is not in.
    /// The wave passes the anchor once each time before it comes to the guard.
    pub anchor: u32,
    /// Where the wave goes if no lane waits at the guard.
    pub skip: Option<u32>,
    pub is_divergent: bool,
    pub succs: SmallVec<[u32; 2]>,
    /// For each successor, where the wave goes: there, or to an earlier block where lanes wait.
    pub routes: SmallVec<[u32; 2]>,
    /// For each successor, which of its predecessors this block is.
    pub edges: [u32; 2],
    pub loop_depth: u8,
}

pub(crate) struct Plan {
    pub steps: Vec<Step>,
}

/// The blocks ahead at which lanes may wait.
struct Deferred {
    ahead: BinaryHeap<Reverse<u32>>,
    is_guarded: Vec<bool>,
}

impl Deferred {
    fn add(&mut self, position: u32) {
        if !std::mem::replace(&mut self.is_guarded[position as usize], true) {
            self.ahead.push(Reverse(position));
        }
    }

    fn nearest(&self) -> Option<u32> {
        self.ahead.peek().map(|entry| entry.0)
    }
}

impl Plan {
    pub fn new(function: &Function, shape: &Shape) -> Plan {
        let (loops, uniformity) = (&shape.flow.loops, &shape.uniformity);
        let order = uniformity.order();
        let mut deferred = Deferred { ahead: BinaryHeap::new(), is_guarded: vec![false; order.blocks.len()] };
        // Blocks and their furthest successors, less those that a later block outreaches.
        let mut reaches: Vec<(u32, u32)> = Vec::with_capacity(8);
        let mut steps: Vec<Step> = Vec::with_capacity(order.blocks.len());
        for (position, &block) in (0..).zip(&order.blocks) {
            let (mut lanes, mut anchor) = (Lanes::Active, 0);
            if deferred.nearest() == Some(position) {
                deferred.ahead.pop();
                anchor = anchor_of(shape, block);
                let furthest = reaches[reaches.partition_point(|&(from, _)| from < anchor)].1;
                let from = &steps[anchor as usize];
                lanes = match function[block].preds[..] {
                    _ if furthest <= position => Lanes::OfAnchor,
                    [only] if only == from.block && from.is_divergent => Lanes::OfEdge,
                    _ => Lanes::Gathered,
                };
            }
            let skip = deferred.nearest();
            if let Some(id) = loops.headed_by(block).filter(|&id| uniformity.is_divergent_loop(id)) {
                loops.exits(function, id).for_each(|(_, to)| deferred.add(order.position(to)));
            }
            let is_divergent = uniformity.has_divergent_branch(block);
            let mut succs = SmallVec::<[u32; 2]>::new();
            function[block].succs.iter().for_each(|&succ| succs.push(order.position(succ)));
            for &succ in succs.iter().filter(|&&succ| succ > position) {
                if is_divergent || deferred.nearest().is_some_and(|nearest| nearest < succ) {
                    deferred.add(succ);
                }
            }
            let mut routes = SmallVec::from_slice(&succs);
            routes.iter_mut().for_each(|route: &mut u32| *route = deferred.nearest().unwrap_or(*route).min(*route));
            let reach = succs.iter().copied().max().unwrap_or(position);
            while reaches.pop_if(|entry| entry.1 <= reach).is_some() {}
            reaches.push((position, reach));
            let loop_depth = loops.depth(block).min(u8::MAX.into()) as u8;
            steps.push(Step { block, lanes, anchor, skip, is_divergent, succs, routes, edges: [0; 2], loop_depth });
        }
        for (position, &block) in (0..).zip(&order.blocks) {
            for (edge, &pred) in (0..).zip(&function[block].preds) {
                let from = &mut steps[order.position(pred) as usize];
                from.edges[usize::from(from.succs[0] != position)] = edge;
            }
        }
        Plan { steps }
    }

    /// Whether lanes may come to it at different times, so that its phis must be kept for each lane.
    pub fn is_guarded(&self, position: u32) -> bool {
        self.steps[position as usize].lanes != Lanes::Active
    }
}

fn anchor_of(Shape { flow, uniformity }: &Shape, block: Block) -> u32 {
    let ControlFlow { dominators, loops } = &**flow;
    let dominator = dominators.parent(block).expect("the entry has no guard");
    let left = loops.enclosing(dominator).take_while(|&id| !loops.contains(id, block)).last();
    let preheader = left.and_then(|id| dominators.parent(loops[id].header));
    uniformity.order().position(preheader.unwrap_or(dominator))
}
