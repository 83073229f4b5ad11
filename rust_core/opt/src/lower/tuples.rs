//! Joins the phis of a tuple's dwords into one phi, so that an accumulator or a prefetched tile stays in place.

use amdgpu_ir::{Block, Builder, Context, Flags, Function, Op, Position, Value, ValueList};

pub fn join_phis(function: &mut Function, context: &mut Context) {
    let starts_with_phi = |concat| function[behind_bitcast(function, function.arg(concat, 0))].op == Op::Phi;
    if !function.has_made(Op::Phi) || !function.values_with(Op::Concat).any(starts_with_phi) {
        return;
    }
    function.with_known_bits(|function, _| join_all(function, context));
}

fn join_all(function: &mut Function, context: &mut Context) {
    // Each `concat`, and whether it is worth joining whatever comes in.
    let mut pending: Vec<(Value, bool)> = function.insts_with(Op::Concat).map(|concat| (concat, false)).collect();
    for inst in function.insts_with(Op::Intrinsic).filter(|&inst| function.is_convergent(context, inst)) {
        let is_accumulator = |&arg: &Value| function[arg].op == Op::Concat && function[arg].ty == function[inst].ty;
        pending.extend(function.args(inst).filter(is_accumulator).map(|concat| (concat, true)));
    }
    while let Some((concat, is_wanted)) = pending.pop() {
        if function[concat].op != Op::Concat {
            continue;
        }
        let b = &mut Builder::before(function, context, concat);
        let (ty, parts) = (b.ty(concat), b.function.arg_list(concat));
        if let Some(whole) = b.fold(Op::Concat, ty, &parts, 0, Flags::empty()) {
            b.function.replace(concat, whole);
        } else if let Some((block, phis)) = phis_of_one_block(b.function, &parts) {
            let incoming: Vec<ValueList> = (0..b.function.arg_count(phis[0]))
                .map(|edge| phis.iter().map(|&phi| b.function.arg(phi, edge)).collect())
                .collect();
            if is_wanted || incoming.iter().any(|parts| are_slices_of_one(b.function, parts)) {
                let joined = join(b, block, concat, &phis, &incoming);
                pending.extend(b.function.args(joined).map(|concat| (concat, true)));
            }
        }
    }
}

fn behind_bitcast(function: &Function, value: Value) -> Value {
    if function[value].op == Op::Bitcast { function.arg(value, 0) } else { value }
}

fn phis_of_one_block(function: &Function, parts: &[Value]) -> Option<(Block, ValueList)> {
    let phis: ValueList = parts.iter().map(|&part| behind_bitcast(function, part)).collect();
    let block = function.block_of(phis[0])?;
    let is_fresh = |(index, &phi): (usize, &Value)| {
        function[phi].op == Op::Phi && function.block_of(phi) == Some(block) && !phis[..index].contains(&phi)
    };
    (phis.len() > 1 && phis.iter().enumerate().all(is_fresh)).then_some((block, phis))
}

fn are_slices_of_one(function: &Function, parts: &[Value]) -> bool {
    let slice = |&part: &Value| {
        let part = behind_bitcast(function, part);
        matches!(function[part].op, Op::Slice | Op::Trunc).then(|| (function.arg(part, 0), function[part].imm))
    };
    parts.windows(2).all(|pair| slice(&pair[0]).zip(slice(&pair[1])).is_some_and(|(a, b)| a.0 == b.0 && a.1 < b.1))
}

fn join(b: &mut Builder, block: Block, concat: Value, phis: &[Value], incoming: &[ValueList]) -> Value {
    let ty = b.ty(concat);
    let joined = b.function.create(Op::Phi, ty, &[], 0, b.function[phis[0]].loc);
    b.function.insert_before(phis[0], joined);
    b.position = Position::Before(b.function.first_after_phis(block));
    let mut first = 0;
    for &phi in phis {
        let part = b.slice(joined, first, b.ty(phi));
        first += b.context.types.dwords(b.ty(phi));
        b.function.replace(phi, part);
    }
    b.function.replace(concat, joined);
    for (edge, parts) in incoming.iter().enumerate() {
        let parts: ValueList = parts.iter().map(|&part| b.function.resolve(part)).collect();
        b.position = Position::Before(b.function.terminator(b.function[block].preds[edge]));
        let whole = b.op(Op::Concat, ty, &parts);
        b.function.push_arg(joined, whole);
    }
    joined
}
