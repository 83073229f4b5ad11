//! What `imm` holds, and what an instruction may do.

use cranelift_entity::EntityRef;

use crate::{Access, AsmId, Context, Function, IntrinsicId, Op, SymbolId, Type, Types, Value};

impl Function {
    #[inline(always)]
    pub fn access(&self, value: Value) -> Access {
        Access::from_imm(self[value].imm)
    }

    #[inline]
    pub fn intrinsic(&self, value: Value) -> Option<IntrinsicId> {
        (self[value].op == Op::Intrinsic).then(|| IntrinsicId::new(self[value].imm as usize))
    }

    #[inline]
    pub fn as_global(&self, value: Value) -> Option<SymbolId> {
        (self[value].op == Op::Global).then(|| SymbolId::new(self[value].imm as usize))
    }

    pub fn alloca_imm(element: Type, align: u64) -> u64 {
        u64::from(element.0) << 8 | u64::from(align.trailing_zeros())
    }

    /// An alloca's element type and alignment.
    pub fn alloca_layout(&self, alloca: Value) -> (Type, u64) {
        let imm = self[alloca].imm;
        (Type((imm >> 8) as u32), 1 << (imm & 63))
    }

    /// An alloca's bytes, if its count is a constant.
    pub fn alloca_size(&self, types: &Types, alloca: Value) -> Option<u64> {
        Some(types.alloc_size(self.alloca_layout(alloca).0).saturating_mul(self.as_constant(self.arg(alloca, 0))?))
    }

    /// Whether an instruction must stay even if nothing uses its result.
    #[inline]
    pub fn has_side_effects(&self, context: &Context, value: Value) -> bool {
        let imm = self[value].imm as usize;
        match self[value].op {
            Op::Store | Op::AtomicRmw | Op::CmpXchg | Op::Fence | Op::Call => true,
            Op::MemCopy | Op::MemMove | Op::MemSet | Op::Assume => true,
            Op::Load => !self.access(value).is_plain(),
            Op::Intrinsic => {
                let info = &context.intrinsics[IntrinsicId::new(imm)];
                info.writes_memory || info.side_effects || self.is_volatile_intrinsic(info, value)
            }
            Op::InlineAsm => {
                let asm = &context.asms[AsmId::new(imm)];
                asm.side_effects || self[value].ty == Type::VOID || asm.constraints.contains("~{memory}")
            }
            op => op.is_terminator(),
        }
    }

    pub fn is_volatile_intrinsic(&self, info: &crate::IntrinsicInfo, value: Value) -> bool {
        let cache_bits = self.args(value).next_back().filter(|_| info.has_cache_operand);
        cache_bits.and_then(|bits| self.as_constant(bits)).is_some_and(|bits| bits >> 31 != 0)
    }

    /// Whether an instruction depends on which lanes are active.
    #[inline]
    pub fn is_convergent(&self, context: &Context, value: Value) -> bool {
        match self[value].op {
            Op::Call | Op::InlineAsm => true,
            _ => self.intrinsic(value).is_some_and(|id| context.intrinsics[id].convergent),
        }
    }

    /// Whether the result depends on the operands alone, so that it may be merged, moved or dropped.
    #[inline]
    pub fn is_pure(&self, context: &Context, value: Value) -> bool {
        self[value].op.is_arithmetic()
            || self.intrinsic(value).is_some_and(|id| {
                let info = &context.intrinsics[id];
                !(info.convergent || info.reads_memory || info.writes_memory || info.side_effects)
            })
    }
}
