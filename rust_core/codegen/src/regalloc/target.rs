//! What allocation knows of a processor: the result of `amdgpu_cc.targets.registers.describe`.

use std::sync::OnceLock;

use amdgpu_isa::{Isa, Kinds, Limits, Opcode, RegClass};
use serde::Deserialize;

use crate::liveness::OpcodeProfile;
use crate::mir::Budget;

#[derive(Clone, Debug, Deserialize)]
pub struct RegisterTarget {
    pub(crate) roles: Roles,
    /// How many SIMDs share the waves of one workgroup.
    pub(crate) simds: u32,
    /// What the workgroups on those SIMDs share.
    pub(crate) shared_lds_bytes: u32,
    /// SGPRs that a wave owns beside the numbered ones.
    pub(crate) extra_sgprs: u32,
    /// Whether a scratch access can have an offset and no address register.
    pub(crate) has_bare_scratch_offset: bool,
    /// Instructions with a shorter encoding for when their result replaces their last source.
    accumulating: Vec<Opcode>,
    #[serde(skip)]
    profiles: OnceLock<Vec<OpcodeProfile>>,
}

/// The instructions that allocation makes.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Roles {
    /// Of one dword and of two.
    pub scalar_moves: [Opcode; 2],
    pub vector_move: Opcode,
    pub vector_pair_move: Option<Opcode>,
    pub swap: Opcode,
    pub read_agpr: Option<Opcode>,
    pub write_agpr: Option<Opcode>,
    pub move_agpr: Option<Opcode>,
    pub read_lane: Opcode,
    pub write_lane: Opcode,
    /// Of one to four dwords.
    pub scratch_loads: [Opcode; 4],
    pub scratch_stores: [Opcode; 4],
    pub add: Opcode,
    pub subtract: Opcode,
    /// Keep SCC in an SGPR, and bring it back.
    pub select: Opcode,
    pub compare_unequal: Opcode,
}

/// Where a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum File {
    Sgpr,
    Vgpr,
    Agpr,
    /// Lanes of VGPRs that are set aside for scalars.
    Lane,
    Scratch,
}

impl From<RegClass> for File {
    #[inline]
    fn from(class: RegClass) -> File {
        match class {
            RegClass::Sgpr => File::Sgpr,
            RegClass::Vgpr => File::Vgpr,
            RegClass::Agpr => File::Agpr,
        }
    }
}

pub(crate) const CLASSES: [RegClass; 3] = [RegClass::Sgpr, RegClass::Vgpr, RegClass::Agpr];

impl File {
    #[inline]
    pub fn class(self) -> Option<RegClass> {
        CLASSES.get(self as usize).copied()
    }

    /// What an operand has to accept to be here.
    pub fn kind(self) -> Kinds {
        match self {
            File::Sgpr => Kinds::SGPR,
            File::Vgpr => Kinds::VGPR,
            File::Agpr => Kinds::AGPR,
            File::Lane | File::Scratch => Kinds::empty(),
        }
    }

    /// What the first register of a tuple must be a multiple of.
    #[inline]
    pub fn alignment(self, dwords: u8, limits: &Limits) -> u32 {
        match (self, dwords) {
            (_, 0 | 1) | (File::Lane | File::Scratch, _) => 1,
            (File::Sgpr, 2) => 2,
            (File::Sgpr, _) => 4,
            _ => limits.vgpr_alignment.into(),
        }
    }
}

/// How many registers a function may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Allowance {
    pub sgprs: u32,
    /// VGPRs and AGPRs together where they share a file, and else of each.
    pub vectors: u32,
    pub agprs: u32,
}

impl Allowance {
    pub fn min(self, other: Allowance) -> Allowance {
        Allowance {
            sgprs: self.sgprs.min(other.sgprs),
            vectors: self.vectors.min(other.vectors),
            agprs: self.agprs.min(other.agprs),
        }
    }
}

/// The most that lets this many waves share a SIMD.
pub(crate) fn registers_for_waves(waves: u32, file: u16, granule: u16) -> u32 {
    u32::from(file) / waves.max(1) / u32::from(granule) * u32::from(granule)
}

/// How many waves fit in a SIMD if each has this many vector registers.
pub(crate) fn waves_with_vgprs(vgprs: u32, limits: &Limits) -> u32 {
    let owned = vgprs.max(1).next_multiple_of(limits.vgpr_granule.into());
    (u32::from(limits.vgpr_file) / owned).min(limits.max_waves.into())
}

impl RegisterTarget {
    /// For each opcode.
    pub(crate) fn profiles(&self, isa: &Isa) -> &[OpcodeProfile] {
        let accumulates = |index| self.accumulating.iter().any(|opcode| opcode.index() == index);
        let rows = isa.rows().iter().enumerate();
        self.profiles.get_or_init(|| rows.map(|(index, info)| OpcodeProfile::new(info, accumulates(index))).collect())
    }

    pub(crate) fn allowance_for_waves(&self, waves: u32, isa: &Isa) -> Allowance {
        let limits = &isa.limits;
        let waves = waves.clamp(1, limits.max_waves.into());
        let sgprs = match limits.sgpr_file {
            0 => u32::MAX,
            file => registers_for_waves(waves, file, limits.sgpr_granule) - self.extra_sgprs,
        };
        let named = limits.vgprs + if limits.unified_vgprs { limits.agprs } else { 0 };
        let vectors = registers_for_waves(waves, limits.vgpr_file, limits.vgpr_granule).min(named.into());
        Allowance { sgprs: sgprs.min(limits.sgprs.into()), vectors, agprs: limits.agprs.into() }
    }

    /// How many waves a SIMD can run of a function with this many vector registers.
    pub(crate) fn waves(&self, vgprs: u32, budget: &Budget, isa: &Isa) -> u32 {
        let group = budget.max_workgroup_size.div_ceil(isa.limits.wave_size.into()).max(1);
        let by_lds = self.shared_lds_bytes.checked_div(budget.lds_bytes).map(|it| (it * group).div_ceil(self.simds));
        let bounds = [by_lds, Some(budget.max_waves)].into_iter().flatten().filter(|&waves| waves > 0);
        bounds.fold(waves_with_vgprs(vgprs, &isa.limits), u32::min)
    }

    /// With more, a workgroup could not start.
    pub(crate) fn hard_allowance(&self, budget: &Budget, isa: &Isa) -> Allowance {
        let waves = budget.max_workgroup_size.div_ceil(isa.limits.wave_size.into());
        self.allowance_for_waves(waves.div_ceil(self.simds), isa)
    }

    /// What attributes ask for. It is exceeded only if some instruction cannot do with less.
    pub(crate) fn wanted_allowance(&self, budget: &Budget, isa: &Isa) -> Allowance {
        let asked = |count: u32| if count == 0 { u32::MAX } else { count };
        let files = 1 + u32::from(isa.limits.unified_vgprs);
        let attributes = Allowance {
            sgprs: asked(budget.sgprs).saturating_sub(self.extra_sgprs),
            vectors: asked(budget.vgprs).saturating_mul(files),
            // A minimum alone is what the function needs, and does not forbid spills to AGPRs.
            agprs: budget.agprs.and_then(|(_, most)| most).unwrap_or(u32::MAX),
        };
        self.hard_allowance(budget, isa).min(self.allowance_for_waves(budget.min_waves, isa)).min(attributes)
    }
}
