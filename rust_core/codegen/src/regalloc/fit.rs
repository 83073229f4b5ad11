//! Fits one function into its registers, evicting more each round until the rest can be assigned.

use std::borrow::Cow;

use amdgpu_isa::RegClass;

use super::Context;
use super::analysis::Analysis;
use super::assign::{Assigner, Usage};
use super::evict::Evictor;
use super::reload::Reloader;
use super::target::{Allowance, CLASSES, File};
use crate::liveness::Listing;
use crate::mir::Function;

/// What moves may need beside the registers that are assigned: see [`super::moves::Spare`].
const SPARES: u32 = 2;
/// One VGPR in this many is kept free, for reloads from scratch to start early in.
const RESERVE_SHARE: i32 = 48;

#[derive(Clone, Copy)]
pub(super) struct Subject<'f, 'a> {
    pub function: &'f Function,
    pub listing: &'a Listing,
    /// The most lanes that its frame may need beside those for spills.
    pub saved_sgprs: u32,
}

pub(super) struct Fit<'a> {
    /// The function with its spills and reloads, if it needs any.
    pub spilled: Option<Function>,
    pub analysis: Analysis<'a>,
    pub assignment: Assignment,
    /// How many VGPRs it may name.
    pub vgpr_limit: u32,
}

pub(super) struct Assignment {
    /// For each bundle, by its root.
    pub starts: Vec<u32>,
    pub usage: [Usage; 3],
    pub lanes: u32,
    pub slots: u32,
}

/// Goes past `wanted`, a step at a time, only if some instruction cannot do with less. On failure, gives the class
/// that has too few registers.
pub(super) fn fit_within<'a>(
    subject: Subject<'_, 'a>,
    mut wanted: Allowance,
    hard: Allowance,
    context: &Context,
) -> Result<Fit<'a>, RegClass> {
    let more = |count: u32| count.saturating_add(2 + count / 4);
    loop {
        let class = match fit(subject, wanted, context) {
            Ok(fitted) => return Ok(fitted),
            Err(class) => class,
        };
        let relaxed = hard.min(match class {
            RegClass::Sgpr => Allowance { sgprs: more(wanted.sgprs), ..wanted },
            _ => Allowance { vectors: more(wanted.vectors), agprs: hard.agprs, ..wanted },
        });
        if std::mem::replace(&mut wanted, relaxed) == relaxed {
            return Err(class);
        }
    }
}

fn fit<'a>(subject: Subject<'_, 'a>, allowance: Allowance, context: &Context) -> Result<Fit<'a>, RegClass> {
    let (Subject { function, listing, saved_sgprs }, limits) = (subject, &context.isa.limits);
    let files: Vec<File> = function.registers.values().map(|register| register.class.into()).collect();
    let may_need_agprs = files.contains(&File::Agpr) || limits.agprs > 0 && !limits.unified_vgprs;
    let analysis = Analysis::new(function, Cow::Borrowed(listing), files, context);
    // The stack pointer has its place among them.
    let sgprs = allowance.sgprs.saturating_sub(SPARES + 1);
    if !may_need_agprs {
        let [vgpr_limit, _] = split(allowance, 0, context);
        if let Ok(assignment) = assign(function, &analysis, [sgprs, vgpr_limit, 0], saved_sgprs, context) {
            return Ok(Fit { spilled: None, analysis, assignment, vgpr_limit });
        }
    }
    spill(subject, &analysis, allowance, sgprs, context)
}

#[inline(never)]
fn spill(
    Subject { function, saved_sgprs, .. }: Subject,
    analysis: &Analysis,
    allowance: Allowance,
    sgprs: u32,
    context: &Context,
) -> Result<Fit<'static>, RegClass> {
    let evictor = Evictor::new(function, analysis, context);
    let first_homes = evictor.first_homes();
    let demanded = evictor.pressure(&first_homes, RegClass::Agpr, 0).into_iter().max().unwrap_or(0);
    let [vgpr_limit, agprs] = split(allowance, demanded as u32, context);
    let mut margins = [0; 3];
    let mut lane_vgprs = 0;
    loop {
        let mut homes = first_homes.clone();
        let (mut counts, mut room) = ([sgprs, vgpr_limit, agprs], [const { Vec::new() }; 3]);
        let mut targets = [0; 3];
        for (class, refuge) in CLASSES.into_iter().zip([File::Lane, File::Agpr, File::Scratch]) {
            let index = class as usize;
            targets[index] = counts[index] as i32 - margins[index];
            let peak = evictor.pressure(&homes, class, targets[index].max(0)).into_iter().fold(0, i32::max);
            if class == RegClass::Vgpr {
                let lanes = evictor.lanes(&homes) + saved_sgprs;
                lane_vgprs = lanes.div_ceil(context.isa.limits.wave_size.into()).max(lane_vgprs);
                targets[index] -= lane_vgprs as i32;
                if demanded > 0 || margins[index] > 0 || peak > targets[index] {
                    counts[index] = counts[index].saturating_sub(SPARES);
                    targets[index] -= SPARES as i32;
                }
            }
            let (target, refuge) =
                (targets[index].max(0), if agprs == 0 && index == 1 { File::Scratch } else { refuge });
            if peak > target {
                let reserve = if refuge == File::Scratch && index == 1 {
                    (target / RESERVE_SHARE).min((peak - target) / 2)
                } else {
                    0
                };
                evictor.evict(&mut homes, class, target - reserve, refuge);
            }
        }
        for (class, target) in CLASSES.into_iter().zip(targets) {
            room[class as usize] = evictor.pressure(&homes, class, target.max(0));
            room[class as usize].iter_mut().for_each(|it| *it = target - *it);
        }
        let reloader = Reloader { function, analysis, context, homes: &homes, constants: &evictor.constants, room };
        let (mut spilled, files) = reloader.run();
        let listing = Listing::new(&mut spilled, context.profiles, None);
        let analysis = Analysis::new(&spilled, Cow::Owned(listing), files, context);
        match assign(&spilled, &analysis, counts, saved_sgprs, context) {
            Ok(assignment) => return Ok(Fit { spilled: Some(spilled), analysis, assignment, vgpr_limit }),
            Err(Shortage { lane_vgprs: needed, .. }) if needed > lane_vgprs => lane_vgprs = needed,
            Err(Shortage { class, .. }) if targets[class as usize] <= 0 => return Err(class),
            Err(Shortage { class, count, .. }) => {
                let margin = &mut margins[class as usize];
                *margin += *margin / 2 + (count as i32 / 2).clamp(1, 8);
            }
        }
    }
}

/// How many VGPRs and AGPRs there are, if instructions need `demanded` AGPRs.
fn split(allowance: Allowance, demanded: u32, context: &Context) -> [u32; 2] {
    let limits = &context.isa.limits;
    let (total, named) = (allowance.vectors, u32::from(limits.vgprs));
    if !limits.unified_vgprs {
        return [total, total.min(allowance.agprs.max(demanded)).min(limits.agprs.into())];
    }
    let least = if context.halves_vector_file { total / 2 } else { demanded.next_multiple_of(4).min(total / 2) };
    let vgprs = if least > 0 { (total - least) / 4 * 4 } else { total }.min(named);
    [vgprs, (total - vgprs).min(allowance.agprs.max(least))]
}

struct Shortage {
    class: RegClass,
    count: u32,
    lane_vgprs: u32,
}

fn assign(
    function: &Function,
    analysis: &Analysis,
    mut counts: [u32; 3],
    saved_sgprs: u32,
    context: &Context,
) -> Result<Assignment, Shortage> {
    let mut assigner = Assigner::new(function, analysis, context);
    let is_used = |file| !analysis.bundles.in_file(file).is_empty();
    let [lanes, slots] =
        [File::Lane, File::Scratch].map(|file| if is_used(file) { assigner.assign_slots(file) } else { 0 });
    let lane_vgprs = (lanes + saved_sgprs).div_ceil(context.isa.limits.wave_size.into());
    let vgprs = counts[1].checked_sub(lane_vgprs);
    counts[1] = vgprs.ok_or(Shortage { class: RegClass::Vgpr, count: 1, lane_vgprs })?;
    let mut usage: [Usage; 3] = Default::default();
    for (class, limit) in CLASSES.into_iter().zip(counts) {
        if is_used(class.into()) || analysis.ranges.fixed.iter().any(|fixed| fixed.reg.class == class) {
            let shortage = |needed| Shortage { class, count: needed - limit, lane_vgprs };
            usage[class as usize] = assigner.assign_registers(class, limit).map_err(shortage)?;
        }
    }
    Ok(Assignment { starts: assigner.starts, usage, lanes, slots })
}
