//! How a kernel starts: its inputs, entry code and descriptor, and the resources that it declares.

use amdgpu_isa::{Inst, Limits, Operand, Reg};
use amdgpu_object::KernelDescriptor;
use serde::Deserialize;

use super::code::Machine;
use super::target::{FinalizeTarget, Template};
use super::{BitField, InputRegisters, Inputs, Kernel, KernelMetadata, UserSgprs};

/// Instruction prefetch is counted in these.
const PREFETCH_BYTES: u32 = 128;
const SGPR_ENCODING_GRANULE: u32 = 8;
pub(super) const DESCRIPTOR_SUFFIX: &str = ".kd";

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Abi {
    /// Such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    pub target_id: String,
    pub elf_flags: u32,
    pub default_version: u8,
    /// The `.amdhsa_` directives that an assembler refuses for this processor.
    pub absent_directives: Vec<String>,
    /// The text section ends with this word: up to this alignment, then this many more.
    pub padding: Option<(u32, u32, u32)>,
    max_user_sgprs: u32,
    /// Wrong values arrive unless user and system SGPRs are at least this many.
    min_initial_sgprs: u32,
    can_preload: bool,
    /// Older firmware does not preload, and enters at code that loads the arguments instead.
    preload_fallback: Option<Template>,
    packed_workitem_id: bool,
    /// Where the workgroup IDs are, as (SGPR, shift, bits), if they are not system SGPRs.
    fixed_workgroup_id: Option<[(u16, u8, u8); 3]>,
    /// Points scratch instructions at the wave's memory, where the hardware does not.
    /// It takes the two halves of `flat_scratch_init` and the wave's offset.
    scratch_setup: Vec<Template>,
    entry: Vec<Template>,
    /// The SGPRs that a wave owns above the numbered ones: always, with VCC, and with scratch.
    extra_sgprs: [u32; 3],
    has_ieee_mode: bool,
    /// Absent on processors that have no such mode.
    wgp_mode: Option<bool>,
    ordered_memory: bool,
    max_prefetch: u32,
    /// The SIMDs that share `shared_lds_bytes` of LDS, and how many workgroups with barriers they can hold.
    simds: u32,
    shared_lds_bytes: u32,
    max_workgroups: u32,
    /// For each lane.
    max_scratch_bytes: u32,
}

/// One past the highest register of each file that some code names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Usage {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub vcc: bool,
}

impl Usage {
    /// Says whether that was more.
    pub fn include(&mut self, other: Usage) -> bool {
        let before = *self;
        self.sgprs = self.sgprs.max(other.sgprs);
        self.vgprs = self.vgprs.max(other.vgprs);
        self.agprs = self.agprs.max(other.agprs);
        self.vcc |= other.vcc;
        *self != before
    }
}

/// What keeps more waves from running at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OccupancyLimit {
    Hardware,
    Vgprs,
    Sgprs,
    Lds,
    WorkgroupSize,
}

impl OccupancyLimit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hardware => "hardware",
            Self::Vgprs => "vgprs",
            Self::Sgprs => "sgprs",
            Self::Lds => "lds",
            Self::WorkgroupSize => "workgroup size",
        }
    }
}

/// The figures of one finished kernel that its metadata lacks.
#[derive(Clone, Debug)]
pub struct KernelReport {
    /// Waves in one SIMD.
    pub occupancy: u32,
    pub limited_by: OccupancyLimit,
    /// In bytes, without its callees.
    pub code_size: u32,
}

/// The SGPRs that are set when a wave starts.
struct InitialSgprs {
    registers: InputRegisters,
    user: UserSgprs,
    user_count: u32,
    scratch_init: Option<Reg>,
    /// The first after the workgroup IDs, which is the wave's scratch offset if it needs one.
    end: u16,
}

fn uses_scratch(kernel: &Kernel) -> bool {
    kernel.scratch_bytes > 0 || kernel.dynamic_stack
}

impl FinalizeTarget {
    fn initial_sgprs(&self, inputs: &Inputs) -> InitialSgprs {
        let abi = &self.abi;
        let preloads = abi.can_preload && inputs.preload_dwords > 0;
        let user = UserSgprs {
            dispatch_ptr: inputs.dispatch_ptr,
            queue_ptr: inputs.queue_ptr,
            kernarg_segment_ptr: inputs.kernarg_segment_ptr || preloads,
            dispatch_id: inputs.dispatch_id,
            flat_scratch_init: !abi.scratch_setup.is_empty(),
            ..UserSgprs::default()
        };
        let mut end = 0;
        let mut take = |enabled: bool, dwords: u32| {
            end += if enabled { dwords as u16 } else { 0 };
            enabled.then(|| Reg::sgpr(end - dwords as u16, dwords as u8))
        };
        let [_, dispatch_ptr, queue_ptr, kernarg_segment_ptr, dispatch_id, scratch_init, _] =
            user.fields().map(|(_, enabled, dwords)| take(enabled, dwords));
        let granted = if preloads { inputs.preload_dwords.min(abi.max_user_sgprs - user.count()) } else { 0 };
        let preloaded = take(granted > 0, granted);
        let ids = inputs.workgroup_id.iter().filter(|&&enabled| enabled).count() as u32;
        let user_count = (user.count() + granted).max(abi.min_initial_sgprs.saturating_sub(ids));
        take(true, user_count - user.count() - granted);
        let workgroup_id = [0, 1, 2].map(|axis| match abi.fixed_workgroup_id.map(|places| places[axis]) {
            Some((index, shift, bits)) => {
                inputs.workgroup_id[axis].then_some(BitField { reg: Reg::sgpr(index, 1), shift, bits })
            }
            None => take(inputs.workgroup_id[axis], 1).map(|reg| BitField { reg, shift: 0, bits: 32 }),
        });
        let last_axis = last_workitem_axis(inputs);
        let workitem_id = [0, 1, 2].map(|axis| {
            let (index, shift) = if abi.packed_workitem_id { (0, 10 * axis) } else { (axis, 0) };
            let bits = if abi.packed_workitem_id && (axis < last_axis || axis > 0) { 10 } else { 32 };
            inputs.workitem_id[usize::from(axis)].then_some(BitField { reg: Reg::vgpr(index.into(), 1), shift, bits })
        });
        let registers = InputRegisters {
            dispatch_ptr,
            queue_ptr,
            kernarg_segment_ptr,
            dispatch_id,
            preloaded,
            workgroup_id,
            workitem_id,
        };
        InitialSgprs { registers, user, user_count, scratch_init, end }
    }

    /// Where a kernel's inputs arrive.
    pub fn inputs(&self, inputs: &Inputs) -> InputRegisters {
        self.initial_sgprs(inputs).registers
    }

    /// What runs before the kernel's first block.
    pub(super) fn entry_code(&self, kernel: &Kernel, mut emit: impl FnMut(Inst)) {
        self.abi.entry.iter().for_each(|template| emit(template.fill(&[])));
        if uses_scratch(kernel)
            && let InitialSgprs { scratch_init: Some(init), end, .. } = self.initial_sgprs(&kernel.inputs)
        {
            let arguments = [init.part(0, 1), init.part(1, 1), Reg::sgpr(end, 1)].map(Operand::Reg);
            self.abi.scratch_setup.iter().for_each(|template| emit(template.fill(&arguments)));
        }
    }
}

pub(super) fn descriptor_name(kernel: &str) -> String {
    let mut name = String::with_capacity(kernel.len() + DESCRIPTOR_SUFFIX.len());
    name.push_str(kernel);
    name + DESCRIPTOR_SUFFIX
}

fn last_workitem_axis(inputs: &Inputs) -> u8 {
    inputs.workitem_id.iter().rposition(|&enabled| enabled).unwrap_or(0) as u8
}

/// The entry for firmware that does not preload: it loads the arguments, and jumps to where other firmware enters.
pub(super) fn preload_fallback(kernel: &Kernel, machine: &Machine) -> Vec<Inst> {
    let (roles, inputs) = (&machine.target.roles, machine.target.inputs(&kernel.inputs));
    let (Some(wait), Some(all), Some(base)) =
        (&machine.target.abi.preload_fallback, inputs.preloaded, inputs.kernarg_segment_ptr)
    else {
        return Vec::new();
    };
    let mut insts = Vec::new();
    let mut next = all.index;
    while let Some((dwords, load)) = roles
        .scalar_loads
        .iter()
        .find(|&&(dwords, _)| next + u16::from(dwords) <= all.end() && next.is_multiple_of(dwords.min(4).into()))
    {
        let mut inst = load.fill(&[Reg::sgpr(next, *dwords).into(), base.into()]);
        inst.mods.offset = 4 * i32::from(next - all.index);
        insts.push(inst);
        next += u16::from(*dwords);
    }
    insts.push(wait.fill(&[]));
    let mut jump = roles.jump.fill(&[]);
    let bytes: u32 =
        insts.iter().chain([&jump]).filter_map(|inst| machine.isa.encoding(inst)).map(|words| words.size()).sum();
    jump.operands_mut()[0] = Operand::Const((KernelDescriptor::PRELOAD_ENTRY - u64::from(bytes)) / 4);
    insts.push(jump);
    insts
}

/// A descriptor, with the register counts that an assembler derives its fields from.
#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub descriptor: KernelDescriptor,
    pub vgprs: u32,
    pub numbered_sgprs: u32,
    pub vcc: bool,
    pub flat_scratch: bool,
    pub prefetch: u32,
}

impl FinalizeTarget {
    /// How many waves of anyone's kernel fit in one SIMD, and why no more.
    pub fn occupancy(&self, metadata: &KernelMetadata, limits: &Limits) -> (u32, OccupancyLimit) {
        let abi = &self.abi;
        let most = u32::from(limits.max_waves);
        let fitting = |file: u16, used: u32, granule: u16| match file {
            0 => most,
            _ => u32::from(file) / used.max(1).next_multiple_of(granule.into()),
        };
        let group_waves = metadata.max_flat_workgroup_size.max(1).div_ceil(limits.wave_size.into());
        let with_groups = |groups: u32| (groups.min(most * abi.simds).max(1) * group_waves).div_ceil(abi.simds);
        let groups = (most * abi.simds / group_waves).min(if group_waves > 1 { abi.max_workgroups } else { u32::MAX });
        let bounds = [
            (most, OccupancyLimit::Hardware),
            (with_groups(groups), OccupancyLimit::WorkgroupSize),
            (fitting(limits.vgpr_file, metadata.vgpr_count, limits.vgpr_granule), OccupancyLimit::Vgprs),
            (fitting(limits.sgpr_file, metadata.sgpr_count, limits.sgpr_granule), OccupancyLimit::Sgprs),
            (with_groups(abi.shared_lds_bytes / metadata.group_segment_fixed_size.max(1)), OccupancyLimit::Lds),
        ];
        bounds.into_iter().min_by_key(|bound| bound.0).unwrap_or(bounds[0])
    }
}

/// Completes the kernel's metadata too. `usage` covers the kernel and what it calls.
pub(super) fn declare(
    name: &str,
    kernel: &mut Kernel,
    mut usage: Usage,
    code_size: u32,
    machine: &Machine,
) -> Result<(Declaration, KernelReport), String> {
    let (abi, limits) = (&machine.target.abi, &machine.isa.limits);
    for (what, bytes, most) in [
        ("LDS", kernel.lds_bytes, limits.lds_bytes),
        ("scratch for each lane", kernel.scratch_bytes, abi.max_scratch_bytes),
    ] {
        if bytes > most {
            return Err(format!("the kernel needs {bytes} bytes of {what}, and {} has {most}", machine.isa.processor));
        }
    }
    let initial = machine.target.initial_sgprs(&kernel.inputs);
    let workitem_id = last_workitem_axis(&kernel.inputs);
    let flat_scratch = uses_scratch(kernel) && initial.scratch_init.is_some();
    usage.include(Usage {
        sgprs: kernel.sgprs.max(u32::from(initial.end) + u32::from(flat_scratch)),
        vgprs: kernel.vgprs.max(if abi.packed_workitem_id { 1 } else { u32::from(workitem_id) + 1 }),
        agprs: kernel.agprs,
        vcc: false,
    });
    let [always, with_vcc, with_scratch] = abi.extra_sgprs;
    let sgprs = usage.sgprs
        + if flat_scratch {
            with_scratch
        } else if usage.vcc {
            with_vcc
        } else {
            always
        };
    let accum_offset = usage.vgprs.next_multiple_of(4);
    let vgprs = match usage.agprs {
        agprs if agprs > 0 && limits.unified_vgprs => accum_offset + agprs,
        agprs => usage.vgprs.max(agprs),
    };
    let prefetch = code_size.div_ceil(PREFETCH_BYTES).min(abi.max_prefetch);
    let mut float_mode = kernel.float_mode;
    float_mode.ieee &= abi.has_ieee_mode;
    float_mode.dx10_clamp &= abi.has_ieee_mode;
    let descriptor = KernelDescriptor {
        group_segment_fixed_size: kernel.lds_bytes,
        private_segment_fixed_size: kernel.scratch_bytes,
        kernarg_size: kernel.metadata.kernarg_segment_size,
        entry_offset: 0,
        rsrc3: if limits.unified_vgprs { accum_offset / 4 - 1 } else { prefetch << 4 },
        vgpr_blocks: vgprs.div_ceil(limits.vgpr_encoding_granule.into()) - 1,
        sgpr_blocks: if limits.sgpr_file == 0 { 0 } else { sgprs.max(1).div_ceil(SGPR_ENCODING_GRANULE) - 1 },
        float_mode,
        wgp_mode: abi.wgp_mode == Some(true),
        mem_ordered: abi.ordered_memory,
        forward_progress: abi.ordered_memory,
        private_segment: uses_scratch(kernel),
        user_sgpr_count: initial.user_count,
        workgroup_id: kernel.inputs.workgroup_id,
        workgroup_info: false,
        workitem_id,
        user_sgprs: initial.user,
        wave32: limits.wave_size == 32,
        uses_dynamic_stack: kernel.dynamic_stack,
        preload_length: initial.registers.preloaded.map_or(0, |reg| reg.dwords.into()),
        preload_offset: 0,
    };
    let metadata = &mut kernel.metadata;
    (metadata.name, metadata.symbol) = (name.into(), descriptor_name(name));
    (metadata.sgpr_count, metadata.vgpr_count) = (sgprs, vgprs);
    metadata.agpr_count = (limits.agprs > 0).then_some(usage.agprs);
    (metadata.sgpr_spill_count, metadata.vgpr_spill_count) = (kernel.sgpr_spills, kernel.vgpr_spills);
    (metadata.group_segment_fixed_size, metadata.private_segment_fixed_size) = (kernel.lds_bytes, kernel.scratch_bytes);
    metadata.uses_dynamic_stack = kernel.dynamic_stack;
    metadata.kernarg_segment_align = metadata.kernarg_segment_align.max(4);
    metadata.wavefront_size = limits.wave_size.into();
    metadata.workgroup_processor_mode = abi.wgp_mode.map(u32::from);
    let (occupancy, limited_by) = machine.target.occupancy(metadata, limits);
    let declaration =
        Declaration { descriptor, vgprs, numbered_sgprs: usage.sgprs, vcc: usage.vcc, flat_scratch, prefetch };
    Ok((declaration, KernelReport { occupancy, limited_by, code_size }))
}
