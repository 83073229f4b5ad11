//! Moves instructions down to the blocks that use them, never into or out of a loop.

use amdgpu_ir::{Block, Context, EntityRef, Function, Op, Type, Value};

use crate::loops::LoopForest;

/// How far an instruction's uses may lie below it in the dominator tree for the search to go on.
const MAX_CLIMB: usize = 16;

pub fn sink_instructions(function: &mut Function, context: &Context) {
    if function.blocks().nth(1).is_none() {
        return;
    }
    let LoopForest { dominators, loops } = LoopForest::new(function);
    // The nearest block that dominates all uses so far. Users come first, so it is final when a value is reached.
    let mut needed_in: Vec<Option<Block>> = vec![None; function.value_count()];
    let note_use = |needed_in: &mut [Option<Block>], function: &Function, value: Value, block: Block| {
        let Some(home) = function.block_of(value) else { return };
        let needed = &mut needed_in[value.index()];
        let above = std::iter::successors(Some(block), |&block| dominators.parent(block));
        *needed = match *needed {
            Some(other) if other == home || other == block => return,
            Some(other) => above.take(MAX_CLIMB).find(|&block| dominators.dominates(block, other)).or(Some(home)),
            None => Some(block),
        };
    };
    for &block in dominators.order() {
        for phi in function.phis(block) {
            let edges = function.args(phi).zip(&function[block].preds);
            edges.for_each(|(arg, &pred)| note_use(&mut needed_in, function, arg, pred));
        }
    }
    for &home in dominators.order().iter().rev() {
        let mut cursor = function.last(home);
        while let Some(inst) = cursor.filter(|&inst| function[inst].op != Op::Phi) {
            cursor = function.previous(inst);
            let wanted = needed_in[inst.index()].filter(|&block| block != home && function.is_pure(context, inst));
            let above =
                std::iter::successors(wanted, |&block| dominators.parent(block)).take_while(|&block| block != home);
            let target = above.take(MAX_CLIMB).find(|&block| {
                loops.innermost(block) == loops.innermost(home)
                    && (function[block].preds[..] == [home] || keeps_pressure(function, context, inst))
            });
            if let Some(target) = target {
                function.unlink(inst);
                function.insert_before(function.first_after_phis(target), inst);
            }
            function.args(inst).for_each(|arg| note_use(&mut needed_in, function, arg, target.unwrap_or(home)));
        }
    }
}

/// Whether the operands take no more registers than the result. A condition takes no vector register.
fn keeps_pressure(function: &Function, context: &Context, inst: Value) -> bool {
    let dwords =
        |value: Value| if function[value].ty == Type::I1 { 0 } else { context.types.dwords(function[value].ty) };
    function.args(inst).filter(|&arg| !function[arg].op.is_constant()).map(dwords).sum::<u32>() <= dwords(inst)
}
