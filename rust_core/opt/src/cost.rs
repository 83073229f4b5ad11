//! Rough costs of IR instructions, in machine instructions.

use amdgpu_ir::{Context, Function, Op, Value};

pub fn instruction_cost(function: &Function, context: &Context, inst: Value) -> u32 {
    use Op::*;
    let (data, types) = (&function[inst], &context.types);
    let by_constant = || function[function.arg(inst, 1)].op.is_constant();
    let each = match data.op {
        Phi | Bitcast | Trunc | PtrToInt | IntToPtr | Freeze | FNeg | FAbs | Assume | Br | Alloca => return 0,
        Build | Concat | Slice | Reinterpret | ExtractValue | InsertValue | Shuffle => return 0,
        ExtractElement | PtrAdd if by_constant() => return 0,
        InsertElement if function[function.arg(inst, 2)].op.is_constant() => return 0,
        Load | Store | Intrinsic | CondBr => return 1,
        ExtractElement | Call | MemCopy | MemMove | MemSet | Reduce => return 16,
        UDiv | SDiv | URem | SRem if by_constant() => 4,
        UDiv | SDiv | URem | SRem | FRem | Pow | PowI => 24,
        FDiv | Sqrt | Exp | Exp10 | Log | Log10 => 10,
        Exp2 | Log2 | Sin | Cos | Round => 4,
        _ => 1,
    };
    each * types.dwords(data.ty).clamp(1, 1 << 16)
}

/// The cost of an instruction that may run where the program would not have run it.
pub fn speculation_cost(function: &Function, context: &Context, inst: Value) -> Option<u32> {
    function.is_pure(context, inst).then(|| instruction_cost(function, context, inst))
}
