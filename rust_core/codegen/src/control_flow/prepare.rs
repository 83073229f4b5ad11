//! Brings a function to the shape that linearisation needs.
//!
//! Afterwards it is reducible, and every block can reach its only return. Each loop has a preheader and one latch of
//! its own. No phi has one operand, and whatever leaves a divergent loop does so through a `LaneCopy`.

use std::sync::Arc;

use amdgpu_ir::{
    Block, Builder, Context, ControlFlow, Dominators, EntityRef, Flags, Function, IntPredicate, Loops, Op,
    SecondaryMap, Type, Uniformity, Value, ValueList,
};

use super::irreducible::make_reducible;

/// The analyses of a prepared function.
pub(crate) struct Shape {
    pub flow: Arc<ControlFlow>,
    pub uniformity: Uniformity,
}

pub(crate) fn prepare(function: &mut Function, context: &mut Context) -> Shape {
    drop_needless_conditions(function);
    let exit = unify_exits(function);
    let analyse = |function: &Function| {
        let dominators = Dominators::new(function);
        Arc::new(ControlFlow { loops: Loops::new(function, &dominators), dominators })
    };
    let mut flow = function.control_flow();
    if !flow.loops.is_reducible {
        make_reducible(function, context);
        flow = analyse(function);
    }
    if normalise_loops(function, &flow.loops, exit) {
        flow = analyse(function);
    }
    for &block in flow.dominators.order() {
        while let Some(phi) =
            function.first(block).filter(|&it| function[it].op == Op::Phi && function.arg_count(it) == 1)
        {
            function.replace(phi, function.arg(phi, 0));
        }
    }
    let mut uniformity = Uniformity::new(function, context, &flow.dominators, &flow.loops);
    if uniformity.has_divergent_loops() {
        copy_out_of_divergent_loops(function, context, &mut uniformity);
    }
    Shape { flow, uniformity }
}

fn drop_needless_conditions(function: &mut Function) {
    for block in function.blocks().collect::<Vec<_>>() {
        let &[if_true, if_false] = function[block].succs.as_slice() else { continue };
        let condition = function.arg(function.terminator(block), 0);
        if if_true == if_false || matches!(function[condition].op, Op::Const | Op::Undef) {
            let target = if function[condition].imm == 0 { if_false } else { if_true };
            function.narrow_terminator(block, Op::Br, &[], &[target]);
        }
    }
    if function.block_count() > 1 {
        function.remove_unreachable_blocks();
    }
}

/// Returns the one block that returns. `unreachable` goes there too, as other lanes may still have work to do.
fn unify_exits(function: &mut Function) -> Block {
    let exits: Vec<Block> = function.blocks().filter(|&block| function[block].succs.is_empty()).collect();
    if let [only] = exits[..]
        && (function.block_count() == 1 || function.first(only) == function.last(only))
    {
        return only;
    }
    let exit = function.add_block();
    let returns = exits.iter().map(|&block| function.terminator(block));
    let shape = returns.map(|ret| function.arg_list(ret)).max_by_key(|results| results.len()).unwrap_or_default();
    let phis: ValueList =
        shape.iter().map(|&it| function.create(Op::Phi, function[it].ty, &[], 0, function.loc)).collect();
    let mut results = vec![Vec::new(); phis.len()];
    for block in exits {
        let old = function.terminator(block);
        for (index, &phi) in phis.iter().enumerate() {
            let result = function.args(old).nth(index);
            results[index].push(result.unwrap_or_else(|| function.undef(function[phi].ty)));
        }
        function.erase(old);
        function.terminate(block, Op::Br, &[], &[exit], function[old].loc);
    }
    for (&phi, results) in phis.iter().zip(&results) {
        function.set_args(phi, results);
        function.append(exit, phi);
    }
    function.terminate(exit, Op::Ret, &phis, &[], function.loc);
    exit
}

/// Returns whether it changed anything.
fn normalise_loops(function: &mut Function, loops: &Loops, exit: Block) -> bool {
    let count = function.block_count();
    let is_endless: Vec<bool> = loops.iter().map(|id| loops.exits(function, id).next().is_none()).collect();
    for id in loops.iter() {
        let (header, latches) = (loops[id].header, &loops[id].latches);
        let mut entries = function[header].preds.iter().filter(|&&pred| !loops.contains(id, pred));
        let has_preheader =
            entries.next().is_some_and(|&pred| function[pred].succs.len() == 1) && entries.next().is_none();
        if !has_preheader {
            function.gather_preds(header, |pred| !loops.contains(id, pred));
        }
        if latches.len() == 1 && loops.innermost(latches[0]) == Some(id) && !is_endless[id.index()] {
            continue;
        }
        let latch = function.gather_preds(header, |pred| loops.contains(id, pred));
        if is_endless[id.index()] {
            add_exit_never_taken(function, latch, exit);
        }
    }
    function.block_count() != count
}

/// Keeps the return last in the order, behind every block where lanes may wait.
fn add_exit_never_taken(function: &mut Function, latch: Block, exit: Block) {
    let (branch, always) = (function.terminator(latch), function.constant(Type::I1, 1));
    function[branch].op = Op::CondBr;
    function.set_args(branch, &[always]);
    function[latch].succs.push(exit);
    function[exit].preds.push(latch);
    for phi in function.phis(exit).collect::<ValueList>() {
        let undefined = function.undef(function[phi].ty);
        function.push_arg(phi, undefined);
    }
    // The new edge passes by whatever defined the results.
    let ret = function.terminator(exit);
    for (index, result) in function.arg_list(ret).into_iter().enumerate() {
        if function.block_of(result).is_some_and(|block| block != exit) {
            let mut args = vec![result; function[exit].preds.len() - 1];
            args.push(function.undef(function[result].ty));
            let phi = function.create(Op::Phi, function[result].ty, &args, 0, function.loc);
            function.prepend(exit, phi);
            function.set_arg(ret, index, phi);
        }
    }
}

/// A scalar register, or a bit of a lane mask, is overwritten by the iterations that run after a lane has left.
fn copy_out_of_divergent_loops(function: &mut Function, context: &mut Context, uniformity: &mut Uniformity) {
    for member in function.insts_with(Op::ExtractValue).collect::<Vec<_>>() {
        let whole = function.arg(member, 0);
        if function.block_of(member).is_some_and(|block| uniformity.leaves_divergent_loop(function, whole, block)) {
            function.unlink(member);
            function.insert_after(whole, member);
        }
    }
    let mut copies: Vec<Option<Value>> = vec![None; function.value_count()];
    let mut last_phis = SecondaryMap::<Block, Option<Value>>::new();
    for user in function.all_insts().collect::<Vec<_>>() {
        let block = function.block_of(user).expect("the instruction stands in a block");
        for index in 0..function.arg_count(user) {
            let (value, is_phi) = (function.arg(user, index), function[user].op == Op::Phi);
            let place = if is_phi { function[block].preds[index] } else { block };
            if !uniformity.leaves_divergent_loop(function, value, place) {
                continue;
            }
            let mut copy = *copies[value.index()].get_or_insert_with(|| {
                let home = function.block_of(value).filter(|_| function[value].op == Op::Phi);
                let last_phi = home
                    .map(|home| *last_phis[home].get_or_insert_with(|| function.phis(home).last().unwrap_or(value)));
                lane_copy(function, context, uniformity, value, last_phi.unwrap_or(value))
            });
            if function[value].ty == Type::I1 {
                let anchor = if is_phi { function.terminator(place) } else { user };
                let mut builder = Builder::before(function, context, anchor);
                let zero = builder.i32(0);
                copy = builder.inst(Op::ICmp, Type::I1, &[copy, zero], IntPredicate::Ne as u64, Flags::empty());
                uniformity.record(copy, false);
            }
            function.set_arg(user, index, copy);
        }
    }
}

fn lane_copy(
    function: &mut Function,
    context: &mut Context,
    uniformity: &mut Uniformity,
    value: Value,
    after: Value,
) -> Value {
    let anchor = function.next(after).expect("a terminator follows");
    let mut builder = Builder::before(function, context, anchor);
    let mut source = value;
    if builder.ty(value) == Type::I1 {
        source = builder.inst(Op::ZExt, Type::I32, &[value], 0, Flags::empty());
        uniformity.record(source, false);
    }
    let copy = builder.inst(Op::LaneCopy, builder.ty(source), &[source], 0, Flags::empty());
    uniformity.record(copy, false);
    copy
}
