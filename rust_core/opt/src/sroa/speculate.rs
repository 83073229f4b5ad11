//! Turns a load through a choice of pointers into a choice of loads, as `std::min` on references needs.

use amdgpu_ir::{Builder, Context, Function, Op, Value, ValueList};

const MAX_CHOICES: usize = 8;
/// How far a load may stand from its phi.
const MAX_DISTANCE: usize = 16;

/// Acts if all the pointers may be read and one is into an alloca. Returns whether it did.
pub fn load_through_merge(function: &mut Function, context: &mut Context, load: Value) -> bool {
    let (merge, ty, access) = (function.arg(load, 0), function[load].ty, function.access(load));
    let op = function[merge].op;
    if !access.is_plain() || !matches!(op, Op::Phi | Op::Select) || function.arg_count(merge) > MAX_CHOICES {
        return false;
    }
    let mut operands = function.arg_list(merge);
    let pointers = &mut operands[usize::from(op == Op::Select)..];
    let size = context.types.store_size(ty);
    let is_local = |&pointer: &Value| {
        function.underlying_pointer(context, pointer).is_some_and(|base| function[base].op == Op::Alloca)
    };
    if !pointers.iter().any(is_local)
        || !pointers.iter().all(|&pointer| function.is_dereferenceable(context, pointer, size))
    {
        return false;
    }
    let block = function.block_of(load).expect("the load stands in a block");
    let anchors: ValueList = if op == Op::Select {
        ValueList::from_elem(load, 2)
    } else {
        let earlier = std::iter::successors(function.previous(load), |&inst| function.previous(inst));
        let mut harmless = earlier.take(MAX_DISTANCE).take_while(|&inst| !function.has_side_effects(context, inst));
        if !harmless.any(|inst| inst == merge) {
            return false;
        }
        function[block].preds.iter().map(|&pred| function.terminator(pred)).collect()
    };
    for (pointer, anchor) in pointers.iter_mut().zip(anchors) {
        *pointer = Builder::before(function, context, anchor).load(ty, *pointer, access);
    }
    let choice = function.create(op, ty, &operands, 0, function[load].loc);
    function.insert_before(if op == Op::Phi { merge } else { load }, choice);
    function.replace(load, choice);
    true
}
