//! What scheduling and allocation ask of every instruction, in one word.

use amdgpu_isa::{Flags, Implicit, OpInfo, Reg, RegClass, Role, Unit};

use crate::mir::{Function, Kind};

/// The bit of `llvm.amdgcn.sched.barrier` that lets all arithmetic cross.
const ARITHMETIC_CROSSES: u32 = 1;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// A copy or a concatenation.
        const COPY = 1;
        const UNDEF = 1 << 1;
        const READS_PHYSICAL = 1 << 2;
        const WRITES_PHYSICAL = 1 << 3;
        /// It touches M0 or a physical register that can be allocated, by name or not.
        const FIXED = 1 << 4;
        const READS_SCC = 1 << 5;
        const WRITES_SCC = 1 << 6;
        /// Something reads the SCC that it writes.
        const FEEDS_SCC = 1 << 7;
        /// Nothing may cross it.
        const BOUNDARY = 1 << 8;
        /// It accesses memory, or keeps accesses from crossing it.
        const MEMORY = 1 << 9;
        /// Its result comes from memory.
        const LOAD = 1 << 10;
        /// The next instruction may have to wait for its result.
        const STALLS = 1 << 11;
        /// It may have [`super::Constraints`], or clobber registers.
        const CONSTRAINED = 1 << 12;
        /// Its last def is a lane mask, which a shorter encoding puts in VCC.
        const MAKES_MASK = 1 << 13;
        /// It has a shorter encoding for when its result replaces its last source.
        const ACCUMULATES = 1 << 14;
        const MATRIX = 1 << 15;
        const DEAD = 1 << 16;
    }
}

/// The traits and estimated cycles of an instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    pub traits: Traits,
    pub issue: u16,
    pub latency: u16,
}

/// The profile of an opcode, before its operands are seen.
#[derive(Clone, Copy, Debug)]
pub struct OpcodeProfile {
    pub profile: Profile,
    pub operands: u8,
}

/// Never allocated: EXEC, M0, SCC and the like.
#[inline]
pub fn is_special(reg: Reg) -> bool {
    reg.class == RegClass::Sgpr && reg.index >= Reg::TTMP0
}

impl Traits {
    /// What naming a physical register adds.
    #[inline]
    pub(super) fn of_physical(reg: Reg, is_def: bool) -> Traits {
        let is_fixed = !is_special(reg) || reg.index == Reg::M0;
        match (is_def, is_fixed) {
            (true, true) => Traits::WRITES_PHYSICAL | Traits::FIXED,
            (true, false) => Traits::WRITES_PHYSICAL | Traits::BOUNDARY,
            (false, true) => Traits::READS_PHYSICAL | Traits::FIXED,
            (false, false) if reg.index == Reg::SCC => Traits::READS_PHYSICAL | Traits::READS_SCC,
            (false, false) => Traits::READS_PHYSICAL,
        }
    }
}

impl OpcodeProfile {
    pub fn new(info: &OpInfo, accumulates: bool) -> OpcodeProfile {
        let (is_memory, is_matrix) = (info.unit.is_memory(), info.unit == Unit::Matrix);
        let is_load = is_memory && info.defs > 0;
        // Memory is often slower than its row says, and starting early costs only registers.
        let latency = if is_load { info.latency + info.latency / 2 } else { info.latency };
        let has_effects = info.flags.contains(Flags::SIDE_EFFECTS) || info.unit == Unit::Control;
        let conditions = [
            (Traits::FIXED, (info.reads | info.writes).intersects(Implicit::VCC | Implicit::M0)),
            (Traits::READS_SCC, info.reads.contains(Implicit::SCC)),
            (Traits::WRITES_SCC, info.writes.contains(Implicit::SCC)),
            (Traits::BOUNDARY, info.writes.intersects(Implicit::EXEC | Implicit::MODE) || has_effects && !is_memory),
            (Traits::MEMORY, is_memory),
            (Traits::LOAD, is_load),
            (Traits::STALLS, latency > info.issue && (info.defs > 0 || !info.writes.is_empty())),
            (Traits::CONSTRAINED, is_matrix || info.operands.iter().any(|it| it.tied.is_some() || it.early_clobber)),
            (Traits::MAKES_MASK, info.def_operands().last().is_some_and(|it| it.role == Role::LaneMask)),
            (Traits::ACCUMULATES, accumulates),
            (Traits::MATRIX, is_matrix),
        ];
        let traits = conditions.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        OpcodeProfile { profile: Profile { traits, issue: info.issue, latency }, operands: info.operands.len() as u8 }
    }
}

impl Profile {
    /// Of anything but a real instruction or a copy.
    pub(super) fn of_pseudo(kind: Kind, function: &Function) -> Profile {
        let clobbering = Traits::WRITES_SCC | Traits::CONSTRAINED;
        let traits = match kind {
            Kind::Undef => return Profile { traits: Traits::UNDEF, issue: 0, latency: 0 },
            Kind::Address { .. } => Traits::WRITES_SCC,
            Kind::Call { .. } => clobbering | Traits::BOUNDARY,
            Kind::Assembly(index) => match &function.assemblies[index as usize] {
                assembly if assembly.has_effects || !assembly.clobbers.is_empty() => clobbering | Traits::BOUNDARY,
                _ => clobbering,
            },
            Kind::Inputs | Kind::Results => Traits::BOUNDARY,
            Kind::ScheduleBarrier(mask) if mask & ARITHMETIC_CROSSES == 0 => Traits::BOUNDARY,
            Kind::Fence { .. }
            | Kind::Barrier
            | Kind::AsyncMark
            | Kind::WaitAsyncMark(_)
            | Kind::ScheduleBarrier(_) => Traits::MEMORY,
            Kind::Real(_) | Kind::Copy | Kind::Concat | Kind::FrameSize => Traits::empty(),
        };
        Profile { traits, issue: 1, latency: 1 }
    }
}
