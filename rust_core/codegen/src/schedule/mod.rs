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
use crate::regalloc::{Allowance, loop_weight, wanted_allowance};
use graph::{Graph, Pressure, Region};
use list::{Order, Scheduler};

/// A function with no more vector pressure than this has nothing to gain from less.
const LOW_PRESSURE: i32 = 12;
/// Aligned tuples leave holes, so allocation needs some registers more than the pressure.
const SCALAR_SLACK: i32 = 12;
/// Waves are given up for speed only down to this many, and only if the others make up for them with this to spare.
const FEWEST_WAVES: u32 = 3;
const GAIN: f32 = 0.85;

pub fn schedule(module: &mut Module, target: &Target, options: &Options) -> Result<()> {
    for function in &mut module.functions {
        remove_dead_code(function, &target.isa);
        schedule_function(function, target, wanted_allowance(function, target, options));
    }
    Ok(())
}

/// A block and an order of its instructions.
struct Plan<'a> {
    block: usize,
    region: &'a Region,
    order: Order,
}

fn vector_slack(registers: i32) -> i32 {
    2 + registers / 32
}

fn schedule_function(function: &mut Function, target: &Target, allowance: Allowance) {
    let graph = Graph::new(function, &target.isa);
    let mut scheduler = Scheduler::new(&graph);
    let (plans, needed) = lower_pressure(&mut scheduler, &graph, allowance.sgprs as i32 - SCALAR_SLACK);

    let budget_for = |waves: u32| -> Pressure {
        let free = target.registers.allowance_for_waves(waves, &target.isa).min(allowance);
        let vectors = free.vectors as i32;
        let useful = (vectors - vector_slack(vectors)).min(2 * needed + 48);
        [free.sgprs as i32 - SCALAR_SLACK, useful.max(needed.min(vectors))]
    };
    let waves = target.registers.waves((needed + vector_slack(needed) / 2) as u32, &function.budget, &target.isa);
    let budget = budget_for(waves);
    let mut orders: Vec<Order> = plans.iter().map(|plan| hide_latency(&mut scheduler, plan, budget)).collect();

    if let Some(fewer) = (FEWEST_WAVES..waves).rev().find(|&fewer| budget_for(fewer)[1] > budget[1]) {
        let total = |orders: &[Order], cycles: fn(&Order) -> u32| -> f32 {
            let weights = plans.iter().map(|plan| loop_weight(function.blocks[plan.block].loop_depth));
            weights.zip(orders).map(|(weight, order)| weight * cycles(order) as f32).sum()
        };
        let worthwhile = total(&orders, |it| it.cycles) * GAIN * fewer as f32 / waves as f32;
        if total(&orders, |it| it.cycles.saturating_sub(it.forced_stalls)) < worthwhile {
            let again = |(plan, old): (&Plan, &Order)| match old.forced_stalls {
                0 => old.clone(),
                _ => hide_latency(&mut scheduler, plan, budget_for(fewer)),
            };
            let faster: Vec<Order> = plans.iter().zip(&orders).map(again).collect();
            if total(&faster, |it| it.cycles) < worthwhile {
                orders = faster;
            }
        }
    }
    for (plan, order) in plans.iter().zip(&orders) {
        permute(&mut function.blocks[plan.block].insts, order, plan.region.nodes.start);
    }
}

/// Reorders the blocks that decide how many vector registers the function needs, and returns that number too.
fn lower_pressure<'a>(scheduler: &mut Scheduler, graph: &'a Graph, scalars: i32) -> (Vec<Plan<'a>>, i32) {
    let regions = graph.regions.iter().enumerate().filter(|(_, region)| region.nodes.len() > 2);
    let mut plans: Vec<_> =
        regions.map(|(block, region)| Plan { block, region, order: scheduler.as_given(region) }).collect();
    plans.sort_by_key(|plan| Reverse(plan.order.peak[1]));
    let cost = |order: &Order| (order.peak[0] - scalars).max(0) + 4 * order.peak[1];
    let mut needed = LOW_PRESSURE;
    for plan in &mut plans {
        if plan.order.peak[1] > needed || plan.order.peak[0] > scalars {
            let lean = scheduler.for_pressure(plan.region, scalars);
            if cost(&lean) < cost(&plan.order) {
                plan.order = lean;
            }
        }
        needed = needed.max(plan.order.peak[1]);
    }
    (plans, needed)
}

/// Ends with no more pressure than the plan has or `budget` allows.
fn hide_latency(scheduler: &mut Scheduler, plan: &Plan, budget: Pressure) -> Order {
    let most = [0, 1].map(|graph| budget[graph].max(plan.order.peak[graph]));
    let (mut tried, mut order) = (budget, Order::default());
    for _ in 0..3 {
        order = scheduler.for_latency(plan.region, &plan.order, tried);
        let excess = [0, 1].map(|graph| (order.peak[graph] - most[graph]).max(0));
        if excess == [0; 2] {
            return order;
        }
        tried = [0, 1].map(|graph| tried[graph] - excess[graph] * 3 / 2);
    }
    Order { cycles: order.cycles, forced_stalls: order.forced_stalls, ..plan.order.clone() }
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
