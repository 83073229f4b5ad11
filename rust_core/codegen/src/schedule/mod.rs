//! Orders the instructions of each block, before allocation: first for pressure, then for latency.
//!
//! The least pressure that the worst block can have decides how many waves fit. Every block may then spend the
//! registers that cost no wave on starting loads early and on filling stalls.

mod graph;
mod list;
mod memory;

use std::cmp::Reverse;

use amdgpu_ir::{Options, Result};

use crate::Target;
use crate::liveness::remove_dead_code;
use crate::mir::{Function, Inst, Module};
use crate::regalloc::{Allowance, wanted_allowance};
use graph::{Graph, Pressure};
use list::{Order, Scheduler};

/// A function with no more vector pressure than this has nothing to gain from less.
const LOW_PRESSURE: i32 = 6;
/// Aligned tuples leave holes, so allocation needs some registers more than the pressure.
const SCALAR_SLACK: i32 = 12;

pub fn schedule(module: &mut Module, target: &Target, options: &Options) -> Result<()> {
    for function in &mut module.functions {
        remove_dead_code(function, &target.isa);
        schedule_function(function, target, wanted_allowance(function, target, options));
    }
    Ok(())
}

fn schedule_function(function: &mut Function, target: &Target, allowance: Allowance) {
    let graph = Graph::new(function, &target.isa);
    let mut scheduler = Scheduler::new(&graph);
    let regions = graph.regions.iter().enumerate().filter(|(_, region)| !region.nodes.is_empty());
    let mut orders: Vec<(usize, Order)> = regions.map(|(index, region)| (index, scheduler.as_given(region))).collect();
    orders.sort_by_key(|(_, order)| Reverse(order.peak[1]));

    let scalars = allowance.sgprs as i32 - SCALAR_SLACK;
    let cost = |order: &Order| (order.peak[0] - scalars).max(0) + 4 * order.peak[1];
    let mut needed = LOW_PRESSURE;
    for (index, order) in &mut orders {
        if order.peak[1] > needed || order.peak[0] > scalars {
            let lean = scheduler.for_pressure(&graph.regions[*index], scalars);
            if cost(&lean) < cost(order) {
                *order = lean;
            }
        }
        needed = needed.max(order.peak[1]);
    }

    let budget = budget(needed, function, target, allowance);
    for (index, base) in orders.iter().filter(|(_, order)| order.nodes.len() > 1) {
        let (region, mut tried) = (&graph.regions[*index], budget);
        let most = [0, 1].map(|graph| budget[graph].max(base.peak[graph]));
        let fast = (0..3).find_map(|_| {
            let order = scheduler.for_latency(region, base, tried);
            let excess = [0, 1].map(|graph| (order.peak[graph] - most[graph]).max(0));
            tried = [0, 1].map(|graph| tried[graph] - excess[graph] * 3 / 2);
            (excess == [0; 2]).then_some(order)
        });
        permute(&mut function.blocks[*index].insts, fast.as_ref().unwrap_or(base), region.nodes.start);
    }
}

/// The pressure that a function can afford, if it cannot do with fewer than `needed` vector registers.
fn budget(needed: i32, function: &Function, target: &Target, allowance: Allowance) -> Pressure {
    let slack = |registers: i32| 2 + registers / 32;
    let waves = target.registers.waves((needed + slack(needed) / 2) as u32, &function.budget, &target.isa);
    let free = target.registers.allowance_for_waves(waves, &target.isa).min(allowance);
    let vectors = free.vectors as i32;
    let wanted = needed + needed / 2 + 16;
    [free.sgprs as i32 - SCALAR_SLACK, (vectors - slack(vectors)).min(wanted).max(needed.min(vectors))]
}

fn permute(insts: &mut [Inst], order: &Order, first: u32) {
    let mut sources: Vec<usize> = order.nodes.iter().map(|node| (node - first) as usize).collect();
    for start in 0..insts.len() {
        let mut position = start;
        loop {
            let source = std::mem::replace(&mut sources[position], position);
            if source == start || source == position {
                break;
            }
            insts.swap(position, source);
            position = source;
        }
    }
}
