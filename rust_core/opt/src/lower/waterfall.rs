//! Makes uniform the operands that the hardware takes from SGPRs.
//!
//! A memory access or a call with a divergent one runs in a waterfall loop: once for each different value, with the
//! lanes that have it. Other intrinsics ask for a uniform operand, and get the first lane's.

use amdgpu_ir::{Builder, Context, Function, IntPredicate, Op, Type, Uniformity, Value, ValueList};
use smallvec::SmallVec;

use super::{LoweringTarget, flow};

/// A bit for each operand that must be scalar.
fn scalar_operands(function: &Function, context: &Context, inst: Value) -> u32 {
    function.intrinsic(inst).map_or(1, |id| context.intrinsics[id].scalar_operands)
}

pub fn make_operands_uniform(function: &mut Function, context: &mut Context, target: &LoweringTarget) {
    let variable_operands = |inst: Value| {
        let mask = scalar_operands(function, context, inst);
        let operands = function.args(inst).take(32 - mask.leading_zeros() as usize).enumerate();
        operands
            .filter(|&(index, arg)| mask >> index & 1 != 0 && !function[arg].op.is_constant())
            .collect::<SmallVec<[_; 4]>>()
    };
    let has_scalar_operands = |inst: Value| scalar_operands(function, context, inst) != 0;
    if !function.has_made(Op::Call) && !function.values_with(Op::Intrinsic).any(has_scalar_operands) {
        return;
    }
    let flow = function.control_flow();
    let mut checked = SmallVec::<[Value; 8]>::new();
    let mut is_doubtful = |&(_, arg): &(usize, Value)| {
        let is_new = !checked.iter().rev().take(8).any(|&other| other == arg);
        checked.extend(is_new.then_some(arg));
        is_new && !function.is_plainly_uniform(context, &flow.loops, arg)
    };
    let mut candidates = function.insts_among(&[Op::Intrinsic, Op::Call]);
    if !candidates.any(|inst| variable_operands(inst).iter().any(&mut is_doubtful)) {
        return;
    }
    drop(candidates);
    let (dominators, uniformity) = (&flow.dominators, Uniformity::of(function, context));
    let mut work = Vec::new();
    for &block in dominators.order() {
        for inst in function.insts(block).filter(|&inst| matches!(function[inst].op, Op::Intrinsic | Op::Call)) {
            let mut operands = variable_operands(inst);
            operands.retain(|&mut (_, arg)| !uniformity.is_uniform_at(function, arg, block));
            if !operands.is_empty() {
                work.push((inst, operands.into_iter().map(|(index, _)| index).collect::<SmallVec<[usize; 4]>>()));
            }
        }
    }
    for (inst, operands) in work.into_iter().rev() {
        make_uniform(&mut Builder::before(function, context, inst), inst, &operands, target);
    }
}

fn make_uniform(b: &mut Builder, inst: Value, operands: &[usize], target: &LoweringTarget) {
    let info = b.function.intrinsic(inst).map(|id| &b.context.intrinsics[id]);
    let is_hint = info.is_some_and(|info| info.convergent || info.side_effects && !info.reads_memory);
    let (data, mut args) = (b.function[inst], b.function.arg_list(inst));
    // Where a copy to LDS goes is the same for a whole wave by definition.
    let (declared, varying): (SmallVec<[usize; 4]>, SmallVec<[usize; 4]>) =
        operands.iter().copied().partition(|&index| is_hint || b.ty(args[index]) == Type::LOCAL_PTR);
    for index in declared {
        args[index] = first_lane(b, args[index], target).0;
    }
    if varying.is_empty() {
        return b.function.set_args(inst, &args);
    }
    let unset: ValueList = (data.ty != Type::VOID).then(|| b.function.undef(data.ty)).into_iter().collect();
    let results = flow::do_while(b, &[], |b, _| {
        let mut is_served = b.int(Type::I1, 1);
        for index in varying {
            let (uniform, dwords) = first_lane(b, args[index], target);
            args[index] = uniform;
            for [own, first] in dwords {
                let is_equal = b.icmp(IntPredicate::Eq, own, first);
                is_served = b.binary(Op::And, is_served, is_equal);
            }
        }
        let results = flow::if_then(b, is_served, &unset, |b| {
            ValueList::from_slice(&[b.inst(data.op, data.ty, &args, data.imm, data.flags)])
        });
        (results, b.binary_constant(Op::Xor, is_served, 1))
    });
    match results.first() {
        Some(&result) => b.function.replace(inst, result),
        None => b.function.erase(inst),
    }
}

/// The first lane's value, and each dword that is no constant with the first lane's.
fn first_lane(b: &mut Builder, value: Value, target: &LoweringTarget) -> (Value, Vec<[Value; 2]>) {
    let (ty, mut parts, mut pairs) = (b.ty(value), ValueList::new(), Vec::new());
    for index in 0..b.context.types.dwords(ty) {
        let mut dword = b.slice(value, index, Type::I32);
        if !b.function[dword].op.is_constant() {
            pairs.push([dword, b.intrinsic(target.intrinsics.read_first_lane, Type::I32, &[dword])]);
            dword = pairs[pairs.len() - 1][1];
        }
        parts.push(dword);
    }
    (b.op(Op::Concat, ty, &parts), pairs)
}
