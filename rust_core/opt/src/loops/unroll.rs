//! Unrolls innermost loops that run a constant number of times.
//!
//! Copies go in front of the original body, which stays last: the code after the loop needs no change.

use amdgpu_ir::{
    Block, Builder, Context, ControlFlow, EntityRef, Function, Induction, IntPredicate, Loop, Op, Type, Value,
    ValueList, compare_integers, low_mask, sign_extend,
};
use serde::Deserialize;

use super::{has_loops, with_preheaders};
use crate::cost::instruction_cost;

/// Sizes of unrolled loops, in estimated machine instructions.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct UnrollLimits {
    pub full: u64,
    /// For a loop whose counter indexes an alloca, which may then live in registers.
    pub full_with_alloca: u64,
    /// For a loop whose metadata asks for it.
    pub requested: u64,
    /// The body of a loop that stays one.
    pub partial: u64,
    pub max_factor: u64,
}

/// Returns whether any loop was unrolled, which may leave another one innermost.
pub fn unroll_loops(function: &mut Function, context: &mut Context, limits: &UnrollLimits) -> bool {
    if !has_loops(function) || !has_counted_loop(function, context) {
        return false;
    }
    let flow = with_preheaders(function);
    let mut is_outer = vec![false; flow.loops.len()];
    flow.loops.iter().filter_map(|id| flow.loops[id].parent).for_each(|parent| is_outer[parent.index()] = true);
    let mut has_changed = false;
    let mut copies = Vec::new();
    for id in flow.loops.iter().filter(|id| !is_outer[id.index()]) {
        let Some((count, factor)) = plan(function, context, &flow, id, limits) else { continue };
        let data = &flow.loops[id];
        let (header, latch, entry) = (data.header, data.latches[0], flow.preheader(function, id));
        copies.resize(function.value_count(), None);
        let mut body = Body { function, context, blocks: &data.blocks, header, latch, entry, copies: &mut copies };
        if factor == count {
            (1..count).for_each(|_| body.peel());
            let exit = *function[latch].succs.iter().find(|&&succ| succ != header).expect("the latch exits");
            function.narrow_terminator(latch, Op::Br, &[], &[exit]);
            function[latch].unroll_count = None;
        } else {
            (0..count % factor).for_each(|_| body.peel());
            body.repeat(factor);
        }
        has_changed = true;
    }
    has_changed
}

fn has_counted_loop(function: &Function, context: &Context) -> bool {
    let loops = &function.control_flow().loops;
    loops.iter().flat_map(|id| function.phis(loops[id].header)).any(|phi| trip_count(function, context, phi).is_some())
}

/// How often the header runs, if this phi decides it at the latch.
fn trip_count(function: &Function, context: &Context, phi: Value) -> Option<u64> {
    let induction = Induction::of(function, &context.types, phi)?;
    let test = induction.test(function).filter(|test| test.block == induction.latch)?;
    let (start, bound) = (function.as_constant(induction.start)?, function.as_constant(test.bound)?);
    let (width, step) = (context.types.bits(function[phi].ty), i128::from(induction.step));
    let first = if test.tested == phi { start } else { start.wrapping_add(induction.step as u64) & low_mask(width) };
    if !compare_integers(test.predicate, width, first, bound) {
        return Some(1);
    }
    let is_signed = test.predicate.is_signed() || test.predicate == IntPredicate::Ne;
    let number = |bits: u64| if is_signed { i128::from(sign_extend(bits, width)) } else { bits.into() };
    let steps = (number(bound) - number(first)) / step;
    // The test fails at the bound or a step past it, provided that the counter gets there without wrapping.
    let ends_after = |&steps: &i128| {
        let last = number(first) + steps * step;
        let bits = last as u64 & low_mask(width);
        steps > 0 && number(bits) == last && !compare_integers(test.predicate, width, bits, bound)
    };
    let steps =
        if test.predicate == IntPredicate::Eq { Some(1) } else { [steps, steps + 1].into_iter().find(ends_after) };
    u64::try_from(steps? + 1).ok()
}

/// The trip count, and how many bodies to put in a row.
fn plan(
    function: &Function,
    context: &Context,
    flow: &ControlFlow,
    id: Loop,
    limits: &UnrollLimits,
) -> Option<(u64, u64)> {
    let data = &flow.loops[id];
    let [latch] = data.latches[..] else { return None };
    let count = function.phis(data.header).find_map(|phi| trip_count(function, context, phi))?;
    let mut exits = flow.loops.exits(function, id);
    if exits.next()?.0 != latch || exits.next().is_some() || !flow.loops.is_reducible {
        return None;
    }
    let insts = || data.blocks.iter().flat_map(|&block| function.insts(block));
    let cost: u64 = insts()
        .filter(|&inst| !is_index_arithmetic(function, inst))
        .map(|inst| u64::from(instruction_cost(function, context, inst)))
        .sum();
    // The test and the branch go away. Free instructions still take time to compile.
    let size = cost.saturating_sub(2).max(insts().count() as u64 / 4).max(1);
    let indexes_alloca = |inst: Value| {
        function[inst].op == Op::PtrAdd
            && function[inst].ty == Type::PRIVATE_PTR
            && function.block_of(function.arg(inst, 1)).is_some_and(|block| flow.loops.contains(id, block))
    };
    let full_limit = match function[latch].unroll_count {
        Some(1) => 0,
        Some(requested) if u64::from(requested) >= count => limits.requested,
        _ if insts().any(indexes_alloca) => limits.full_with_alloca,
        _ => limits.full,
    };
    // Inline assembly may define labels.
    if count > 1 && insts().any(|inst| matches!(function[inst].op, Op::InlineAsm | Op::Alloca)) {
        return None;
    }
    if count == 1 || count.saturating_mul(size) <= full_limit {
        return Some((count, count));
    }
    let most = match function[latch].unroll_count {
        Some(requested) if requested != u32::MAX => u64::from(requested).min(limits.requested / size),
        _ if data.blocks.len() == 1 => (limits.partial / size).min(limits.max_factor),
        _ => 1,
    };
    let most = most.min(count / 2);
    // The iterations that are left over are copied too, so few of them are worth a smaller factor.
    let factor = (2.max(most / 2)..=most).rev().min_by_key(|factor| count % factor)?;
    Some((count, factor))
}

/// What copies of a body mostly share, or turn into offsets.
fn is_index_arithmetic(function: &Function, inst: Value) -> bool {
    match function[inst].op {
        Op::PtrAdd => true,
        Op::SExt | Op::ZExt => function[inst].ty == Type::I64,
        Op::Add | Op::Shl => function[function.arg(inst, 1)].op == Op::Const,
        _ => false,
    }
}

struct Body<'a> {
    function: &'a mut Function,
    context: &'a mut Context,
    blocks: &'a [Block],
    header: Block,
    latch: Block,
    /// The predecessor of the header that is not the latch.
    entry: Block,
    /// The latest copy of each value of the loop.
    copies: &'a mut [Option<Value>],
}

impl Body<'_> {
    fn copy_of(&self, value: Value) -> Value {
        let is_inside = self.function.block_of(value).is_some_and(|block| self.blocks.contains(&block));
        self.copies.get(value.index()).copied().flatten().filter(|_| is_inside).unwrap_or(value)
    }

    /// Runs one iteration on the way in.
    fn peel(&mut self) {
        let phis: Vec<Value> = self.function.phis(self.header).collect();
        phis.iter().for_each(|&phi| self.copies[phi.index()] = Some(self.function.incoming(phi, self.entry)));
        let first = self.function.split_edge(self.entry, self.header);
        let jump = self.function.terminator(first);
        self.function.unlink(jump);
        let mut blocks = vec![first];
        blocks.extend(self.blocks[1..].iter().map(|_| self.function.add_block()));
        let originals = self.blocks;
        let copy_of_block =
            |block: &Block| blocks[originals.iter().position(|other| other == block).expect("it is in the loop")];
        for (&block, &copy) in originals.iter().zip(&blocks) {
            if block != self.header {
                self.function[copy].preds = self.function[block].preds.iter().map(copy_of_block).collect();
            }
            self.function[copy].succs = match block == self.latch {
                true => [self.header][..].into(),
                false => self.function[block].succs.iter().map(copy_of_block).collect(),
            };
            self.copy_instructions(block, copy);
        }
        self.entry = copy_of_block(&self.latch);
        self.function.append(self.entry, jump);
        let index = self.function.pred_index(self.header, first).expect("the edge was split");
        self.function[self.header].preds[index] = self.entry;
        for phi in phis {
            self.function.set_arg(phi, index, self.copy_of(self.function.incoming(phi, self.latch)));
        }
    }

    fn copy_instructions(&mut self, block: Block, copy: Block) {
        let mut cursor =
            if block == self.header { Some(self.function.first_after_phis(block)) } else { self.function.first(block) };
        while let Some(inst) = cursor.filter(|&inst| block != self.latch || !self.function[inst].op.is_terminator()) {
            cursor = self.function.next(inst);
            let data = self.function[inst];
            let args: ValueList = self.function.args(inst).map(|arg| self.copy_of(arg)).collect();
            let mut builder = Builder::at_end(self.function, self.context, copy, data.loc);
            self.copies[inst.index()] = Some(builder.value(data.op, data.ty, &args, data.imm, data.flags));
        }
    }

    /// Puts `factor` bodies in a row, behind a new header.
    fn repeat(&mut self, factor: u64) {
        let (function, header) = (&mut *self.function, self.header);
        let top = function.split_edge(self.entry, header);
        let index = function.pred_index(header, top).expect("the edge was split");
        for phi in function.phis(header).collect::<ValueList>() {
            let operands = [function.arg(phi, index), function.incoming(phi, self.latch)];
            let outer = function.create(Op::Phi, function[phi].ty, &operands, 0, function[phi].loc);
            function.prepend(top, outer);
            function.set_arg(phi, index, outer);
        }
        self.entry = top;
        (1..factor).for_each(|_| self.peel());
        self.function.redirect_edge(self.latch, header, top);
        self.function[self.latch].unroll_count = Some(1);
    }
}
