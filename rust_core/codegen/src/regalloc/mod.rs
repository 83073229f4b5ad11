//! Register allocation. `docs/register-allocation.md` has the whole picture.
//!
//! Afterwards every register is physical, and no `Copy`, `Concat`, `Undef` or `FrameSize` is left.

mod analysis;
mod assign;
mod bundles;
mod calls;
mod check;
mod evict;
mod faults;
mod fit;
mod frame;
mod hints;
mod moves;
mod occupancy;
mod reload;
mod rewrite;
mod target;

use amdgpu_ir::{Error, Options, Result};
use amdgpu_isa::{Isa, RegClass};

use crate::Target;
use crate::liveness::{Listing, OpcodeProfile};
use crate::mir::{Function, Module, Operand};
use calls::CallGraph;
pub(crate) use evict::loop_weight;
use fit::{Fit, Subject};
use frame::VOLATILE;
use moves::Mover;
pub(crate) use target::Allowance;
pub use target::RegisterTarget;

/// What callers need to know of a function that has been allocated.
#[derive(Clone, Copy, Debug)]
struct Summary {
    /// For each class, how many registers from the first on it may change.
    clobbers: [u32; 3],
    /// Its frame and those of its deepest known chain of calls.
    stack_bytes: u32,
    has_dynamic_stack: bool,
}

struct Context<'a> {
    isa: &'a Isa,
    target: &'a RegisterTarget,
    profiles: &'a [OpcodeProfile],
    summaries: Vec<Option<Summary>>,
    /// Functions that call each other have to agree on where AGPRs start in the file that they share with VGPRs.
    halves_vector_file: bool,
    verifies: bool,
    /// Not zero where the checker itself is being tested.
    fault: u64,
}

impl Context<'_> {
    fn summary_of(&self, callee: Option<u32>) -> Option<Summary> {
        self.summaries[callee? as usize]
    }

    fn volatile_registers(&self) -> [u32; 3] {
        [VOLATILE, VOLATILE, self.isa.limits.agprs.into()]
    }

    fn clobbers_of(&self, callee: Option<u32>) -> [u32; 3] {
        self.summary_of(callee).map_or(self.volatile_registers(), |summary| summary.clobbers)
    }
}

/// What options ask every function to keep to.
pub(crate) fn asked_allowance(options: &Options) -> Allowance {
    let option =
        |name| options.number(name).filter(|&count| count > 0).map_or(u32::MAX, |count| count.min(1 << 16) as u32);
    Allowance { sgprs: option("max-sgprs"), vectors: option("max-vgprs"), agprs: u32::MAX }
}

/// `listings` is what scheduling returned, if nothing has changed the module since, and else empty.
pub fn allocate_registers(module: &mut Module, listings: &[Listing], target: &Target, options: &Options) -> Result<()> {
    let (isa, registers, asked) = (&*target.isa, &target.registers, asked_allowance(options));
    let functions = module.functions.iter();
    let has_callees = functions.clone().any(|it| it.kernel.is_none());
    let mut context = Context {
        isa,
        target: registers,
        profiles: registers.profiles(isa),
        summaries: vec![None; module.functions.len()],
        halves_vector_file: has_callees && functions.clone().any(names_agprs),
        verifies: options.verify,
        fault: if options.verify { options.number("seed-allocation-fault").unwrap_or(0) as u64 } else { 0 },
    };
    let limits_of = |function: &Function| {
        [registers.wanted_allowance(&function.budget, isa).min(asked), registers.hard_allowance(&function.budget, isa)]
    };
    let mut allowances: Vec<_> = functions.map(limits_of).collect();
    let graph = has_callees.then(|| CallGraph::new(module));
    graph.iter().for_each(|graph| graph.share(module, &mut allowances));
    for turn in 0..module.functions.len() {
        let index = graph.as_ref().map_or(turn, |graph| graph.order[turn] as usize);
        let preserves = graph.as_ref().is_some_and(|graph| graph.follows_convention[index]);
        let function = &mut module.functions[index];
        if !function.blocks.is_empty() {
            let summary = allocate(function, listings.get(index), allowances[index], preserves, &context)?;
            context.summaries[index] = Some(summary);
        }
    }
    Ok(())
}

fn names_agprs(function: &Function) -> bool {
    let operands = function.blocks.iter().flat_map(|block| &block.insts).flat_map(|inst| &inst.operands);
    let clobbers = function.assemblies.iter().flat_map(|it| &it.clobbers).map(|&reg| Operand::Physical(reg));
    !function.assemblies.is_empty()
        && operands.copied().chain(clobbers).any(|operand| function.class_of(operand) == Some(RegClass::Agpr))
}

fn allocate(
    function: &mut Function,
    listing: Option<&Listing>,
    [wanted, hard]: [Allowance; 2],
    preserves: bool,
    context: &Context,
) -> Result<Summary> {
    let is_kernel = function.kernel.is_some();
    if !is_kernel {
        frame::track_return_address(function);
    }
    let original = context.verifies.then(|| function.clone());
    let made;
    let listing = match listing {
        Some(listing) if is_kernel => listing,
        _ => {
            made = Listing::new(function, context.profiles, None);
            &made
        }
    };
    // Those that it has to save are kept in lanes.
    let saved_sgprs = if preserves { u32::from(context.isa.limits.sgprs) - VOLATILE } else { 0 };
    let fitted = fit::fit_within(Subject { function, listing, saved_sgprs }, wanted, hard, context);
    let Fit { spilled, analysis, assignment, vgpr_limit } = fitted.map_err(|class| {
        let (count, what, purpose) = match class {
            RegClass::Sgpr => (hard.sgprs, "scalar", "one instruction"),
            _ => (hard.vectors, "vector", "one instruction or for its spilled scalars"),
        };
        let name = &function.name;
        let message = format!("'{name}' needs more {what} registers than the {count} that it can have, for {purpose}");
        Error::new(function.loc, message)
    })?;
    if let Some(spilled) = spilled {
        *function = spilled;
    }

    let (mut callees, mut deepest, mut has_dynamic_stack) = ([0; 3], 0, function.has_dynamic_allocas);
    for &(_, callee) in &analysis.ranges.calls {
        callees = std::array::from_fn(|class| context.clobbers_of(callee)[class].max(callees[class]));
        let summary = context.summary_of(callee);
        deepest = deepest.max(summary.map_or(0, |it| it.stack_bytes));
        has_dynamic_stack |= summary.is_none_or(|it| it.has_dynamic_stack);
    }
    let slots_start = function.frame_bytes.next_multiple_of(4);
    let mut mover = Mover::new(context, assignment.usage, vgpr_limit, slots_start, is_kernel);
    mover.provide_lanes(assignment.lanes, callees[1]);
    let mut is_new = rewrite::rewrite(function, &analysis, &assignment.starts, &mut mover, context.verifies);
    if let Some(original) = &original {
        if context.fault != 0 {
            faults::seed(function, &mut is_new, context.fault);
        }
        check::Checker::new(original, function, &is_new, &mover.lane_vgprs, context).run()?;
    }
    frame::lay_out(
        function,
        &mut mover,
        [assignment.lanes, assignment.slots],
        Summary { clobbers: callees, stack_bytes: deepest, has_dynamic_stack },
        preserves,
    );

    let stack_bytes = function.frame_bytes.saturating_add(deepest);
    if let Some(kernel) = &mut function.kernel {
        (kernel.sgpr_spills, kernel.vgpr_spills) = (assignment.lanes, assignment.slots);
        (kernel.scratch_bytes, kernel.dynamic_stack) = (stack_bytes, has_dynamic_stack);
    }
    let limits = &context.isa.limits;
    let named = [limits.sgprs, limits.vgprs, limits.agprs];
    let changed = |class: usize| mover.usage[class].end_below(named[class].into()).max(callees[class]);
    let clobbers = if preserves || is_kernel { context.volatile_registers() } else { std::array::from_fn(changed) };
    Ok(Summary { clobbers, stack_bytes, has_dynamic_stack })
}
