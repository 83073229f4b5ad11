//! What lowering knows of a processor. `amdgpu_cc.targets.lowering` describes it.

use amdgpu_ir::{AddressSpace, Function, IntrinsicId, Op, RmwOp, Type, Types, Value};
use amdgpu_rewrite::{Replacement, RuleSet, TypeName, TypeSet};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct LoweringTarget {
    /// For values of any type.
    pub(super) early_rules: RuleSet<Replacement>,
    /// For values of legal types.
    pub(super) rules: RuleSet<Replacement>,
    pub(crate) intrinsics: KnownIntrinsics,
    /// For each intrinsic, a bit for each operand whose dwords it moves between lanes.
    lane_operands: Vec<u32>,
    wave_reductions: Vec<(IntrinsicId, Op)>,
    /// Operations, each with the element types that it takes in pairs.
    packed: Vec<(Op, TypeSet)>,
    /// For each address space, its accesses from the widest on.
    accesses: Vec<Vec<AccessSize>>,
    pub(super) atomics: Vec<NativeAtomic>,
    /// The intrinsics that only a kernel can answer, with their types.
    pub(super) kernel_inputs: Vec<(IntrinsicId, TypeName)>,
    /// Those of them that take two of the SGPRs in front of preloaded arguments.
    pub(super) user_sgpr_inputs: Vec<IntrinsicId>,
    /// The SGPRs that those inputs and preloaded arguments share.
    pub(super) preload_sgprs: u32,
    pub(super) lds_bytes: u32,
    pub(super) wave_size: u32,
}

/// The intrinsics that the walks make or look for.
#[derive(Debug, Deserialize)]
pub(crate) struct KnownIntrinsics {
    pub perm: IntrinsicId,
    pub round_bfloat: IntrinsicId,
    pub read_first_lane: IntrinsicId,
    pub read_lane: IntrinsicId,
    pub ballot: IntrinsicId,
    pub is_private: IntrinsicId,
    pub kernarg_pointer: IntrinsicId,
    pub hidden_arguments_pointer: IntrinsicId,
    pub dispatch_pointer: IntrinsicId,
    pub stack_save: IntrinsicId,
    pub stack_restore: IntrinsicId,
    pub static_lds_size: IntrinsicId,
}

#[derive(Debug, Deserialize)]
struct AccessSize {
    bytes: u64,
    align: u64,
    /// Only the scalar unit has it.
    is_scalar: bool,
}

/// Atomic instructions that the processor has.
#[derive(Debug, Deserialize)]
pub(super) struct NativeAtomic {
    pub operations: Vec<RmwOp>,
    pub types: TypeSet,
    pub spaces: Vec<AddressSpace>,
    /// All of one of these lists must hold.
    pub when: Vec<Vec<AtomicCondition>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum AtomicCondition {
    BelowSystemScope,
    NoFineGrainedMemory,
    NoRemoteMemory,
    MayFlushDenormals,
}

impl LoweringTarget {
    #[inline]
    pub(super) fn lane_operands(&self, intrinsic: u64) -> u32 {
        self.lane_operands.get(intrinsic as usize).copied().unwrap_or(0)
    }

    /// The operation of a well-formed `wave.reduce` intrinsic.
    pub(super) fn wave_reduction(&self, function: &Function, types: &Types, inst: Value) -> Option<Op> {
        let &(_, op) = self.wave_reductions.iter().find(|(id, _)| function.intrinsic(inst) == Some(*id))?;
        let (ty, takes_floats) = (function[inst].ty, matches!(op, Op::FAdd | Op::FSub | Op::MinNum | Op::MaxNum));
        let is_right_type = if takes_floats { types.is_float(ty) } else { types.is_int(ty) };
        (is_right_type && function[function.args(inst).next()?].ty == ty).then_some(op)
    }

    pub(super) fn has_packed(&self, types: &Types, op: Op, element: Type) -> bool {
        self.packed.iter().any(|(packed, elements)| *packed == op && elements.contains(types, element))
    }

    /// The most of `bytes` that one instruction takes.
    #[inline]
    pub(super) fn widest_access(
        &self,
        space: AddressSpace,
        align: u64,
        bytes: u64,
        may_be_scalar: bool,
    ) -> Option<u64> {
        let fits =
            |size: &&AccessSize| size.bytes <= bytes && size.align <= align && (may_be_scalar || !size.is_scalar);
        Some(self.accesses.get(usize::from(space.0))?.iter().find(fits)?.bytes)
    }
}
