//! Orders the instructions of each block, before allocation: first for pressure, then for latency.
//!
//! The least pressure that the worst block can have decides how many waves fit. Every block may then spend the
//! registers that cost no wave on starting loads early and on filling stalls.

mod graph;
mod list;
mod memory;
mod pressure;
mod ready;

use std::ops::Range;

use amdgpu_ir::Options;

use crate::Target;
use crate::liveness::{Listing, Node, Traits};
use crate::mir::{Function, Inst, Module};
use crate::regalloc::{Allowance, asked_allowance, loop_weight};
use list::{Outcome, Scheduler, Tactic};
use pressure::{Pressure, highest};

/// Aligned tuples leave holes, so allocation needs some registers more than the pressure.
const SCALAR_SLACK: i32 = 12;
/// Waves are given up for speed only down to this many, and only if the others make up for them with this to spare.
const FEWEST_WAVES: u32 = 3;
const GAIN: f32 = 0.85;

/// Returns the listing of each function, which allocation can use if nothing changes the function before.
pub fn schedule(module: &mut Module, target: &Target, options: &Options) -> Vec<Listing> {
    let (isa, asked) = (&target.isa, asked_allowance(options));
    let schedule_function = |function: &mut Function| {
        let mut listing = Listing::new(function, target.registers.profiles(isa), Some(isa));
        let allowance = target.registers.wanted_allowance(&function.budget, isa).min(asked);
        let (plans, mut order) = choose_order(function, &listing, target, allowance);
        for Plan { block, slots, .. } in plans {
            let (insts, nodes) = (&mut function.blocks[block].insts, &mut listing.nodes[slots.clone()]);
            permute(insts, nodes, &mut order[slots.clone()], slots.start as u32);
        }
        listing
    };
    module.functions.iter_mut().map(schedule_function).collect()
}

/// A block that is long enough to be reordered.
struct Plan {
    block: usize,
    slots: Range<usize>,
    /// Of its order with the least pressure, and of the order chosen.
    lean: Outcome,
    chosen: Outcome,
}

fn vector_slack(registers: i32) -> i32 {
    2 + registers / 32
}

fn choose_order(
    function: &Function,
    listing: &Listing,
    target: &Target,
    allowance: Allowance,
) -> (Vec<Plan>, Vec<u32>) {
    let mut scheduler = Scheduler::new(function, listing, &target.isa);
    let mut plans = Vec::with_capacity(listing.blocks.len());
    for (block, listed) in listing.blocks.iter().enumerate().filter(|(_, listed)| listed.nodes.len() > 2) {
        let lean = scheduler.as_given(block);
        plans.push(Plan { block, slots: listed.nodes.clone(), lean, chosen: lean });
    }
    let free_for = |waves: u32| target.registers.allowance_for_waves(waves, &target.isa).min(allowance);
    // With no more than three quarters of what costs no wave, there is nothing to gain from less.
    let low = free_for(target.registers.waves(1, &function.budget, &target.isa)).vectors as i32 * 3 / 4;
    let needed = lower_pressure(&mut scheduler, &mut plans, [allowance.sgprs as i32 - SCALAR_SLACK, low]);

    let budget_for = |waves: u32| -> Pressure {
        let (free, vectors) = (free_for(waves), free_for(waves).vectors as i32);
        let useful = (vectors - vector_slack(vectors)).min(2 * needed.max(12) + 48);
        [free.sgprs as i32 - SCALAR_SLACK, useful.max(needed.min(vectors))]
    };
    let waves = target.registers.waves((needed + vector_slack(needed) / 2) as u32, &function.budget, &target.isa);
    let budget = budget_for(waves);
    for plan in &mut plans {
        if listing.blocks[plan.block].traits.contains(Traits::STALLS) {
            plan.chosen = hide_latency(&mut scheduler, plan, budget);
        } else {
            scheduler.restore_base(plan.slots.clone());
        }
    }

    let weight = |plan: &Plan| loop_weight(function.blocks[plan.block].loop_depth);
    let total = |cycles: fn(Outcome) -> u32| plans.iter().map(|it| weight(it) * cycles(it.chosen) as f32).sum::<f32>();
    let forced = total(|it| it.forced_stalls);
    if forced > 0.0
        && let Some(fewer) = (FEWEST_WAVES..waves).rev().find(|&fewer| budget_for(fewer)[1] > budget[1])
        && let mut cycles = total(|it| it.cycles)
        && let worthwhile = cycles * GAIN * fewer as f32 / waves as f32
        && cycles - forced < worthwhile
    {
        let order = scheduler.trial.clone();
        for plan in plans.iter().filter(|plan| plan.chosen.forced_stalls > 0) {
            let faster = hide_latency(&mut scheduler, plan, budget_for(fewer));
            cycles += weight(plan) * (faster.cycles as f32 - plan.chosen.cycles as f32);
        }
        if cycles >= worthwhile {
            return (plans, order);
        }
    }
    (plans, scheduler.trial)
}

/// Reorders the blocks that decide how many vector registers the function needs, and returns that number. Pressure
/// up to `harmless` is left alone.
fn lower_pressure(scheduler: &mut Scheduler, plans: &mut [Plan], harmless: Pressure) -> i32 {
    let ([scalars, vectors], mut needed, mut worst_first) = (harmless, 0, Vec::new());
    for (index, plan) in plans.iter().enumerate() {
        match plan.lean.peak {
            peak if peak[0] > scalars || peak[1] > vectors => {
                worst_first.push(u64::from(!peak[1] as u32) << 32 | index as u64)
            }
            peak => needed = needed.max(peak[1]),
        }
    }
    worst_first.sort_unstable();
    let cost = |outcome: &Outcome| (outcome.peak[0] - scalars).max(0) + 4 * outcome.peak[1];
    for key in worst_first {
        let plan = &mut plans[key as u32 as usize];
        // What is live at its ends stays so in any order.
        let floor = plan.lean.floor;
        for (tactic, worthwhile) in
            [(Tactic::Sinking, floor + 2), (Tactic::Cheapest, floor + 2), (Tactic::Levels, 2 * floor + 32)]
        {
            if plan.lean.peak[1] <= needed.max(vectors).max(worthwhile) && plan.lean.peak[0] <= scalars {
                break;
            }
            let lean = scheduler.for_pressure(plan.block, tactic, scalars);
            if cost(&lean) < cost(&plan.lean) {
                plan.lean = lean;
                scheduler.adopt_trial(plan.slots.clone());
            }
        }
        needed = needed.max(plan.lean.peak[1]);
    }
    needed
}

/// Ends with no more pressure than the plan has or `budget` allows.
fn hide_latency(scheduler: &mut Scheduler, plan: &Plan, budget: Pressure) -> Outcome {
    let most = highest(budget, plan.lean.peak);
    let (mut tried, mut outcome) = (budget, plan.lean);
    for _ in 0..3 {
        outcome = scheduler.for_latency(plan.block, tried);
        let excess = [0, 1].map(|graph| (outcome.peak[graph] - most[graph]).max(0));
        if excess == [0; 2] {
            return outcome;
        }
        tried = [0, 1].map(|graph| tried[graph] - excess[graph] * 3 / 2);
    }
    scheduler.restore_base(plan.slots.clone());
    Outcome { peak: plan.lean.peak, ..outcome }
}

/// `first` is the first node of the block.
fn permute(insts: &mut [Inst], nodes: &mut [Node], order: &mut [u32], first: u32) {
    for start in 0..insts.len() {
        let mut position = start;
        loop {
            let source = (std::mem::replace(&mut order[position], first + position as u32) - first) as usize;
            if source == start || source == position {
                break;
            }
            let [here, there] = insts.get_disjoint_mut([position, source]).expect("they differ");
            std::mem::swap(here, there);
            nodes.swap(position, source);
            position = source;
        }
    }
}
