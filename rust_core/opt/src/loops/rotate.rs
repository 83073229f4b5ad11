//! Moves the test of a loop from its top to its bottom, with a copy in front of the loop.

use amdgpu_ir::{Block, Builder, Context, ControlFlow, Function, Loop, Op, Users, Value, ValueList};
use rustc_hash::FxHashMap;

use super::{has_loops, with_preheaders};

/// The most instructions, beside phis, that are copied.
const MAX_HEADER_SIZE: usize = 16;

/// Returns whether any loop was rotated.
pub fn rotate_loops(function: &mut Function, context: &mut Context) -> bool {
    if !has_loops(function) {
        return false;
    }
    let flow = function.control_flow();
    let headers: Vec<Block> = flow
        .loops
        .iter()
        .rev()
        .filter(|&id| tests_at_top(function, context, &flow, id))
        .map(|id| flow.loops[id].header)
        .collect();
    if headers.is_empty() {
        return false;
    }
    for &header in &headers {
        for succ in function[header].succs.clone() {
            if function[succ].preds.len() > 1 || function.phis(succ).next().is_some() {
                function.split_edge(header, succ);
            }
        }
    }
    let (flow, users) = (with_preheaders(function), Users::new(function));
    // Outer and earlier loops go first, so that no value of a later header gains a user.
    for header in headers {
        if let Some(id) = flow.loops.headed_by(header) {
            rotate(function, context, &flow, &users, id);
        }
    }
    true
}

fn tests_at_top(function: &Function, context: &Context, flow: &ControlFlow, id: Loop) -> bool {
    let data = &flow.loops[id];
    let exits = |block: Block| function[block].succs.iter().any(|&succ| !flow.loops.contains(id, succ));
    let can_be_copied = |inst: Value| {
        function.is_pure(context, inst)
            || function[inst].op == Op::CondBr
            || function[inst].op == Op::Load && function.access(inst).is_plain()
    };
    let body = || function.insts(data.header).filter(|&inst| function[inst].op != Op::Phi);
    matches!(data.latches[..], [latch] if !exits(latch))
        && exits(data.header)
        && body().nth(MAX_HEADER_SIZE).is_none()
        && body().all(can_be_copied)
}

fn rotate(function: &mut Function, context: &mut Context, flow: &ControlFlow, users: &Users, id: Loop) {
    let (header, preheader) = (flow.loops[id].header, flow.preheader(function, id));
    let sides = [0, 1].map(|index| function[header].succs[index]);
    // Each use outside the header, as the value, the user, the operand and the successor that leads there.
    let mut uses = Vec::new();
    for value in function.insts(header) {
        let mut previous = None;
        for &user in users.of(value).iter().filter(|&&user| previous.replace(user) != Some(user)) {
            let Some(block) = function.block_of(user) else { continue };
            for (index, _) in function.args(user).enumerate().filter(|&(_, arg)| arg == value) {
                let place = if function[user].op == Op::Phi { function[block].preds[index] } else { block };
                match sides.into_iter().find(|&side| flow.dominators.dominates(side, place)) {
                    Some(side) => uses.push((value, user, index, side)),
                    None if place == header => {}
                    None => return,
                }
            }
        }
    }
    let mut copies: FxHashMap<Value, Value> =
        function.phis(header).map(|phi| (phi, function.incoming(phi, preheader))).collect();
    let (jump, branch) = (function.terminator(preheader), function.terminator(header));
    for inst in
        function.insts(header).filter(|&inst| function[inst].op != Op::Phi && inst != branch).collect::<Vec<_>>()
    {
        let data = function[inst];
        let args: ValueList = function.args(inst).map(|arg| *copies.get(&arg).unwrap_or(&arg)).collect();
        let mut builder = Builder { loc: data.loc, ..Builder::before(function, context, jump) };
        copies.insert(inst, builder.value(data.op, data.ty, &args, data.imm, data.flags));
    }
    let condition = function.arg(branch, 0);
    function.erase(jump);
    function.remove_pred(header, preheader);
    function.terminate(
        preheader,
        Op::CondBr,
        &[*copies.get(&condition).unwrap_or(&condition)],
        &sides,
        function[branch].loc,
    );
    function[header].unroll_count = function[flow.loops[id].latches[0]].unroll_count.take();
    let mut joined = Joined { copies, values: FxHashMap::default() };
    for (value, user, index, side) in uses {
        let phi = joined.value_in(function, value, side);
        // A phi of the header has lost an operand.
        let is_header_phi = function[user].op == Op::Phi && function.block_of(user) == Some(header);
        function.set_arg(user, if is_header_phi { 0 } else { index }, phi);
    }
}

/// The header's values in its successors, which its copy leads to as well.
struct Joined {
    copies: FxHashMap<Value, Value>,
    values: FxHashMap<(Value, Block), Value>,
}

impl Joined {
    /// The next value of a counter is computed anew: a phi for it would be a second counter.
    fn value_in(&mut self, function: &mut Function, value: Value, side: Block) -> Value {
        if let Some(&known) = self.values.get(&(value, side)) {
            return known;
        }
        let data = function[value];
        let is_counter = |phi: Value| function[phi].op == Op::Phi && function.block_of(phi) == function.block_of(value);
        let is_step = matches!(data.op, Op::Add | Op::PtrAdd)
            && is_counter(function.arg(value, 0))
            && !self.copies.contains_key(&function.arg(value, 1));
        let joined = if is_step {
            let operands = [self.value_in(function, function.arg(value, 0), side), function.arg(value, 1)];
            let step = function.create(data.op, data.ty, &operands, 0, data.loc);
            function[step].flags = data.flags;
            function.insert_before(function.first_after_phis(side), step);
            step
        } else {
            let phi = function.create(Op::Phi, data.ty, &[value, self.copies[&value]], 0, data.loc);
            function.prepend(side, phi);
            phi
        };
        self.values.insert((value, side), joined);
        joined
    }
}
