//! Whether a kernel's descriptor and metadata cover what its code uses.

use amdgpu_emulator::RegisterCounts;
use amdgpu_isa::{Operand, Reg, Role, Unit};
use amdgpu_object::LoadedKernel;
use rustc_hash::FxHashSet;

use crate::Report;
use crate::graph::{Graph, entries};
use crate::step::{AGPRS, Places, Step, VGPRS, overlap, places_of};

/// The kernel's blocks, and those of the functions that it names.
fn reachable<'a>(graph: &'a Graph, kernel: &LoadedKernel, report: &Report) -> Vec<&'a [Step]> {
    let mut blocks: Vec<usize> =
        entries(report.isa, kernel).filter_map(|entry| graph.block_at.get(&entry).copied()).collect();
    let (mut seen, mut next) = (FxHashSet::from_iter(blocks.clone()), 0);
    while let Some(&block) = blocks.get(next) {
        blocks.extend(graph.blocks[block].needs.iter().filter(|&&needed| seen.insert(needed)));
        next += 1;
    }
    blocks.into_iter().map(|block| &graph.steps[graph.blocks[block].steps.clone()]).collect()
}

pub fn check(graph: &Graph, kernel: &LoadedKernel, report: &mut Report) {
    let blocks = reachable(graph, kernel, report);
    registers(&blocks, kernel, report);
    blocks.iter().for_each(|steps| memory(steps, kernel, report));

    let (descriptor, metadata, limits) = (&kernel.descriptor, kernel.metadata, &report.isa.limits);
    let lds = descriptor.group_segment_fixed_size;
    let demands = [
        ("LDS bytes", lds, "the processor", limits.lds_bytes),
        ("LDS bytes", lds, "the metadata", metadata.group_segment_fixed_size),
        ("LDS bytes", metadata.group_segment_fixed_size, "the descriptor", lds),
        ("scratch bytes", descriptor.private_segment_fixed_size, "the metadata", metadata.private_segment_fixed_size),
        ("scratch bytes", metadata.private_segment_fixed_size, "the descriptor", descriptor.private_segment_fixed_size),
        (
            "user SGPRs",
            descriptor.user_sgprs.count() + descriptor.preload_length,
            "the descriptor",
            descriptor.user_sgpr_count,
        ),
    ];
    demands.into_iter().for_each(|demand| require(demand, kernel, report));
    if (metadata.wavefront_size == 32) != descriptor.wave32 {
        report.at_kernel(kernel, "the descriptor and the metadata give different wave sizes");
    }
    if !kernel.entry.is_multiple_of(256) {
        report.at_kernel(kernel, "its entry is not aligned to 256 bytes");
    }
}

fn require((what, needed, giver, given): (&str, u32, &str, u32), kernel: &LoadedKernel, report: &mut Report) {
    if needed > given {
        report.at_kernel(kernel, &format!("it needs {needed} {what}, and {giver} gives {given}"));
    }
}

fn registers(blocks: &[&[Step]], kernel: &LoadedKernel, report: &mut Report) {
    let (limits, metadata) = (&report.isa.limits, kernel.metadata);
    let touches = || blocks.iter().copied().flatten().flat_map(|step| &step.touches);
    let used = |file: Places| {
        let within = touches().filter(|touch| file.contains(&touch.places.start));
        u32::from(within.map(|touch| touch.places.end - file.start).max().unwrap_or(0))
    };
    let (mut sgprs, vgprs, agprs) = (used(0..limits.sgprs), used(VGPRS), used(AGPRS));
    if limits.sgpr_file != 0 {
        // These take the top of the wave's own SGPRs, each below the one before.
        let special = [(Reg::VCC, 2), (Reg::XNACK_MASK, 4), (Reg::FLAT_SCRATCH, 6)];
        sgprs += special.into_iter().rfind(|&(first, _)| used(first..first + 2) != 0).map_or(0, |(_, extra)| extra);
    }
    let given = RegisterCounts::new(report.isa, &kernel.descriptor);
    let demands = [
        ("SGPRs", sgprs, "the descriptor", given.sgprs.into()),
        ("VGPRs", vgprs, "the descriptor", given.vgprs.into()),
        ("AGPRs", agprs, "the descriptor", given.agprs.into()),
        ("SGPRs", sgprs, "the metadata", metadata.sgpr_count),
        ("VGPRs", vgprs, "the metadata", metadata.vgpr_count),
        ("AGPRs", agprs, "the metadata", metadata.agpr_count.unwrap_or(0)),
    ];
    demands.into_iter().for_each(|demand| require(demand, kernel, report));
}

/// Only a launch that knows of dynamic LDS tells the kernel about it; one with no hidden arguments may have any.
fn may_have_dynamic_lds(kernel: &LoadedKernel) -> bool {
    let arguments = &kernel.metadata.args;
    !arguments.iter().any(|argument| argument.is_hidden())
        || arguments.iter().any(|argument| argument.value_kind.contains("dynamic_"))
}

/// Checks the LDS and scratch accesses whose addresses are constants of the same block.
fn memory(steps: &[Step], kernel: &LoadedKernel, report: &mut Report) {
    let (descriptor, mut constants) = (&kernel.descriptor, Vec::<(Reg, u64)>::new());
    for step in steps {
        let (info, operands) = (report.isa.info(step.inst.opcode), step.inst.operands());
        let (space, size) = match info.unit {
            Unit::Scratch if !descriptor.private_segment => {
                return report.at_instruction(step.address, "descriptor", "the descriptor does not enable scratch");
            }
            Unit::Scratch if !descriptor.uses_dynamic_stack => ("scratch", Some(descriptor.private_segment_fixed_size)),
            Unit::Lds
                if !may_have_dynamic_lds(kernel) && !info.name.contains("_2addr") && !info.name.contains("addtid") =>
            {
                ("LDS", Some(descriptor.group_segment_fixed_size))
            }
            _ => ("", None),
        };
        let value = |operand: &Operand| match operand.reg() {
            Some(reg) => constants.iter().find(|(known, _)| *known == reg).map(|&(_, bits)| i64::from(bits as i32)),
            None => Some(0),
        };
        let parts = operands
            .iter()
            .zip(&info.operands)
            .filter(|(_, about)| matches!(about.role, Role::Address | Role::ScalarBase));
        if let Some(size) =
            size.filter(|_| info.access_bytes != 0 && !info.name.contains("permute") && !info.name.contains("swizzle"))
            && let Some(base) = parts.map(|(operand, _)| value(operand)).sum::<Option<i64>>()
            && let end = base + i64::from(step.inst.mods.offset) + i64::from(info.access_bytes)
            && (i64::from(size.next_multiple_of(4)) + 1..1 << 24).contains(&end)
        {
            report.at_instruction(
                step.address,
                "descriptor",
                &format!("it needs {end} bytes of {space}, and the descriptor gives {size}"),
            );
        }
        let changes_lanes = step.touched(true).any(|places| places.contains(&Reg::EXEC));
        constants
            .retain(|&(reg, _)| !changes_lanes && !step.touched(true).any(|places| overlap(places, &places_of(reg))));
        if let ("v_mov_b32" | "s_mov_b32", &[Operand::Reg(reg), source]) = (info.name.as_str(), operands) {
            constants.extend(source.constant().map(|bits| (reg, bits)));
        }
    }
}
