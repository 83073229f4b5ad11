//! Moves instructions down to the blocks that use them, never into or out of a loop.

use amdgpu_ir::{Block, Context, ControlFlow, EntityRef, Function, Op, Type, Value};

/// How far an instruction's uses may lie below it in the dominator tree for the search to go on.
const MAX_CLIMB: usize = 16;

/// What uses a guarded load may keep up to `max_dwords` more registers alive on its way to a block, so that the loads
/// in between need not wait for it.
pub fn sink_instructions(function: &mut Function, context: &Context, max_dwords: u32) {
    if function.blocks().nth(1).is_none() {
        return;
    }
    let ControlFlow { dominators, loops } = &*function.control_flow();
    // How many uses so far lie outside a value's block, and the nearest block that dominates them. Users come first, so
    // this is final when a value is reached.
    let mut needs = vec![(0, function.entry()); function.value_count()];
    let mut delayed = vec![0; function.block_count()];
    let note_use = |needs: &mut [(u32, Block)], function: &Function, value: Value, block: Block| {
        let Some(home) = function.block_of(value).filter(|&home| home != block) else { return };
        let (count, needed) = &mut needs[value.index()];
        *count += 1;
        if *count == 1 {
            *needed = block;
        } else if *needed != home && *needed != block {
            let mut above = std::iter::successors(Some(block), |&block| dominators.parent(block)).take(MAX_CLIMB);
            *needed = above.find(|&block| dominators.dominates(block, *needed)).unwrap_or(home);
        }
    };
    for &block in dominators.order() {
        for phi in function.phis(block) {
            let edges = function.args(phi).zip(&function[block].preds);
            edges.for_each(|(arg, &pred)| note_use(&mut needs, function, arg, pred));
        }
    }
    for &home in dominators.order().iter().rev() {
        let mut cursor = function.last(home);
        while let Some(inst) = cursor.filter(|&inst| function[inst].op != Op::Phi) {
            cursor = function.previous(inst);
            let (count, wanted) = needs[inst.index()];
            let may_move = (count == function.use_count(inst)) & (count != 0) && function.is_pure(context, inst);
            let mut place = home;
            if may_move {
                let growth = pressure_growth(function, context, inst);
                let above = std::iter::successors(Some(wanted), |&block| dominators.parent(block));
                let target = above.take_while(|&block| block != home).take(MAX_CLIMB).find(|&block| {
                    let hides_latency =
                        || delayed[block.index()] + growth <= max_dwords && waits_for_memory(function, inst);
                    loops.innermost(block) == loops.innermost(home)
                        && (function[block].preds[..] == [home] || growth == 0 || hides_latency())
                });
                if let Some(target) = target {
                    delayed[target.index()] += growth;
                    function.unlink(inst);
                    function.insert_before(function.first_after_phis(target), inst);
                    place = target;
                }
            }
            let is_elsewhere = |arg: Value| function.block_of(arg).unwrap_or(place) != place;
            if place != function.entry() && function.any_arg(inst, is_elsewhere) {
                for arg in function.args(inst) {
                    note_use(&mut needs, function, arg, place);
                }
            }
        }
    }
}

/// How many more registers the operands take than the result. A condition takes no vector register.
fn pressure_growth(function: &Function, context: &Context, inst: Value) -> u32 {
    let dwords =
        |value: Value| if function[value].ty == Type::I1 { 0 } else { context.types.dwords(function[value].ty) };
    function
        .args(inst)
        .filter(|&arg| !function[arg].op.is_constant())
        .map(dwords)
        .sum::<u32>()
        .saturating_sub(dwords(inst))
}

/// Whether an operand comes straight from a guarded load, or is a little way from one.
fn waits_for_memory(function: &Function, inst: Value) -> bool {
    let is_loaded = |value: Value| {
        let whole = if function[value].op == Op::Slice { function.arg(value, 0) } else { value };
        function[whole].op == Op::Load
    };
    let is_guarded = |value: Value| function[value].op == Op::Phi && function.args(value).take(2).any(is_loaded);
    function
        .args(inst)
        .any(|arg| is_guarded(arg) || function[arg].op.is_arithmetic() && function.args(arg).any(is_guarded))
}
