//! Dynamic allocas. A wave has one stack pointer, which can go down only when all lanes restore it together.

use amdgpu_ir::{Access, Builder, Context, Flags, Function, Op, Type, Value};

use super::{LoweringTarget, wave};

/// Of what each alloca takes.
const GRANULE: u64 = 16;

fn bytes_of(b: &mut Builder, alloca: Value) -> Value {
    let (element, _) = b.function.alloca_layout(alloca);
    let count = b.resize(Op::ZExt, b.function.arg(alloca, 0), Type::I32);
    b.binary_constant(Op::Mul, count, b.context.types.alloc_size(element) as i64)
}

/// Each lane gets as many bytes as the one that asks for most.
pub fn size_alloca(b: &mut Builder, alloca: Value, target: &LoweringTarget) {
    let (bytes, (_, align)) = (bytes_of(b, alloca), b.function.alloca_layout(alloca));
    let most = wave::reduce(b, Op::UMax, bytes, target);
    b.function.set_arg(alloca, 0, most);
    b.function[alloca].imm = Function::alloca_imm(Type::I8, align);
}

/// Where lanes may part between a save and its restore, each lane counts the bytes that it holds. An alloca starts
/// where those end, and the wave's stack grows only by what is then missing. Otherwise a loop could overflow it.
pub fn track_lanes(function: &mut Function, context: &mut Context, target: &LoweringTarget) {
    let known = &target.intrinsics;
    if !function.has_made(Op::Alloca) {
        return;
    }
    let is_static = |&alloca: &Value| {
        function.block_of(alloca) == Some(function.entry()) && function.as_constant(function.arg(alloca, 0)).is_some()
    };
    if function.insts_with(Op::Alloca).all(|alloca| is_static(&alloca)) {
        return;
    }
    let calls_of =
        |id| function.insts_with(Op::Intrinsic).filter(|&inst| function.intrinsic(inst) == Some(id)).collect();
    let [saves, restores]: [Vec<Value>; 2] = [known.stack_save, known.stack_restore].map(calls_of);
    let is_pointer = |value: Value| matches!(function[value].ty, Type::PRIVATE_PTR | Type::FLAT_PTR);
    let is_malformed = !saves.iter().all(|&save| is_pointer(save))
        || !restores.iter().all(|&restore| function.args(restore).next().is_some_and(is_pointer));
    let is_beside_save = |&restore: &Value| {
        let saved = function.arg(restore, 0);
        function.intrinsic(saved) == Some(known.stack_save) && function.block_of(saved) == function.block_of(restore)
    };
    if is_malformed || restores.iter().all(is_beside_save) {
        return;
    }
    let (fixed, dynamic): (Vec<Value>, Vec<Value>) = function.insts_with(Op::Alloca).partition(is_static);

    let first = function.first_after_phis(function.entry());
    let b = &mut Builder::before(function, context, first);
    let (zero, one) = (b.i32(0), b.i32(1));
    let held = b.inst(Op::Alloca, Type::PRIVATE_PTR, &[one], Function::alloca_imm(Type::I32, 4), Flags::empty());
    b.store(held, zero, Access::aligned(4));
    // They must stay in the entry when that is split.
    for alloca in fixed {
        function.unlink(alloca);
        function.insert_before(held, alloca);
    }

    // A saved pointer becomes the lane's count. The wave's own goes only to the restores that name the save.
    let mut paired = Vec::new();
    for restore in restores {
        let b = &mut Builder::before(function, context, restore);
        let saved = b.function.arg(restore, 0);
        let bytes = b.op(Op::PtrToInt, Type::I32, &[saved]);
        b.store(held, bytes, Access::aligned(4));
        if b.function.intrinsic(saved) == Some(known.stack_save) {
            paired.push((saved, restore));
        } else {
            b.function.erase(restore);
        }
    }
    paired.sort_unstable();
    for save in saves {
        let b = &mut Builder::before(function, context, save);
        let (of_wave, bytes) =
            (b.intrinsic(known.stack_save, b.ty(save), &[]), b.load(Type::I32, held, Access::aligned(4)));
        let own = paired[paired.partition_point(|pair| pair.0 < save)..].iter().take_while(|pair| pair.0 == save);
        own.for_each(|&(_, restore)| b.function.set_arg(restore, 0, of_wave));
        let of_lane = b.op(Op::IntToPtr, b.ty(save), &[bytes]);
        b.function.replace(save, of_lane);
    }
    for &alloca in dynamic.iter().rev() {
        place_above(&mut Builder::before(function, context, alloca), alloca, held, target);
    }
}

/// Puts an alloca above the bytes that any active lane holds.
fn place_above(b: &mut Builder, alloca: Value, held: Value, target: &LoweringTarget) {
    let (bytes, align) = (bytes_of(b, alloca), b.function.alloca_layout(alloca).1.max(GRANULE));
    let padded = b.binary_constant(Op::Add, bytes, align as i64 - 1);
    let size = b.binary_constant(Op::And, padded, -(GRANULE as i64));
    let own = b.load(Type::I32, held, Access::aligned(4));
    let start = wave::reduce(b, Op::UMax, own, target);
    let end = b.binary(Op::Add, start, size);
    b.store(held, end, Access::aligned(4));

    let of_wave = b.intrinsic(target.intrinsics.stack_save, Type::PRIVATE_PTR, &[]);
    let of_wave = b.op(Op::PtrToInt, Type::I32, &[of_wave]);
    let missing = b.binary(Op::USubSat, end, of_wave);
    let top =
        b.inst(Op::Alloca, Type::PRIVATE_PTR, &[missing], Function::alloca_imm(Type::I8, GRANULE), Flags::empty());
    let top = b.op(Op::PtrToInt, Type::I32, &[top]);
    let bottom = b.binary(Op::Sub, top, of_wave);
    let unaligned = b.binary(Op::Add, bottom, start);
    let raised = b.binary_constant(Op::Add, unaligned, (align - GRANULE) as i64);
    let address = b.binary_constant(Op::And, raised, -(align as i64));
    let pointer = b.op(Op::IntToPtr, b.ty(alloca), &[address]);
    b.function.replace(alloca, pointer);
}
