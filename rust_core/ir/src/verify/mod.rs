//! Checks that IR is well formed: types, the shape of blocks, and that definitions dominate their uses.

mod typing;

pub use typing::verify_instruction;
pub(crate) use typing::{can_reduce, is_conversion};

use crate::{Block, Context, EntityRef, Error, Function, Module, Op, OpKind, Result, SymbolKind, TypeData, Value};

pub fn verify_module(module: &Module) -> Result<()> {
    module.functions.values().try_for_each(|function| verify_function(&module.context, function))?;
    verify_calls(module)
}

pub fn verify_function(context: &Context, function: &Function) -> Result<()> {
    if function.is_declaration() {
        return Ok(());
    }
    if !function[function.entry()].preds.is_empty() {
        return Err(Error::new(function.loc, "the entry block has a predecessor"));
    }
    verify_edges(function)?;
    for value in function.all_insts() {
        function.args(value).try_for_each(|operand| verify_leaf(context, function, value, operand))?;
    }
    verify_bookkeeping(function)?;
    verify_insts(context, function)
}

/// Checks the counts of uses, and the lists of values by operation.
fn verify_bookkeeping(function: &Function) -> Result<()> {
    let values = || (0..function.value_count()).map(Value::new);
    let mut counts = vec![0; function.value_count()];
    values().flat_map(|user| function.args(user)).for_each(|arg| counts[arg.index()] += 1);
    let is_listed = |op: &Op| op.kind() != OpKind::Leaf && *op != Op::Phi && !op.is_terminator();
    let listed: usize = Op::ALL.iter().filter(|op| is_listed(op)).map(|&op| function.values_with(op).count()).sum();
    if counts != function.use_counts() || listed != values().filter(|&value| is_listed(&function[value].op)).count() {
        return Err(Error::new(function.loc, "a value was edited behind the function's back"));
    }
    Ok(())
}

/// Checks types and dominance. The parser makes sure of all else.
pub(crate) fn verify_insts(context: &Context, function: &Function) -> Result<()> {
    if function.is_declaration() {
        return Ok(());
    }
    let flow = function.control_flow();
    let dominates = |a: Block, b: Block| a == b || flow.dominators.dominates(a, b) || flow.dominators.rank(b).is_none();
    let mut is_passed = vec![false; function.value_count()];
    for block in function.blocks() {
        let mut is_among_phis = true;
        for value in function.insts(block) {
            let is_phi = function[value].op == Op::Phi;
            is_among_phis &= is_phi;
            verify_instruction(context, function, value)?;
            let fail = |message| Err(Error::new(function[value].loc, message));
            if is_phi && !is_among_phis {
                return fail("phis must come first in their block");
            } else if is_phi && (block == function.entry() || function.arg_count(value) != function[block].preds.len())
            {
                return fail("a phi needs one value for each predecessor of its block");
            }
            for (index, operand) in function.args(value).enumerate() {
                let is_available = match function.block_of(operand) {
                    None => true,
                    Some(home) if is_phi => dominates(home, function[block].preds[index]),
                    Some(home) if home == block => is_passed[operand.index()],
                    Some(home) => dominates(home, block),
                };
                if !is_available {
                    let (user, used) = (function[value].op.name(), function[operand].op.name());
                    let message = format!("operand {index} of this '{user}' is a '{used}' that does not dominate it");
                    return Err(Error::new(function[value].loc, message));
                }
            }
            is_passed[value.index()] = true;
        }
    }
    Ok(())
}

fn verify_edges(function: &Function) -> Result<()> {
    let (mut forward, mut backward) = (Vec::new(), Vec::new());
    for block in function.blocks() {
        let fail = |fault: &str| Err(Error::new(function.loc, format!("block {block} {fault}")));
        let Some(last) = function.last(block) else { return fail("is empty") };
        if function.insts(block).any(|value| function[value].op.is_terminator() != (value == last)) {
            return fail("must have a terminator at its end, and only there");
        }
        let successors = match function[last].op {
            Op::Br => 1,
            Op::CondBr => 2,
            Op::Switch => function.arg_count(last),
            _ => 0,
        };
        if function[block].succs.len() != successors {
            return fail("has the wrong number of successors for its terminator");
        }
        forward.extend(function[block].succs.iter().map(|&succ| (block, succ)));
        backward.extend(function[block].preds.iter().map(|&pred| (pred, block)));
    }
    forward.sort_unstable();
    forward.dedup();
    backward.sort_unstable();
    if forward != backward || forward.iter().any(|&(_, succ)| function[succ].is_removed) {
        return Err(Error::new(function.loc, "the predecessors of the blocks do not match their successors"));
    }
    Ok(())
}

/// Checks an operand that stands in no block.
fn verify_leaf(context: &Context, function: &Function, user: Value, operand: Value) -> Result<()> {
    let (types, data) = (&context.types, &function[operand]);
    let fault = match data.op {
        _ if function.block_of(operand).is_some() => return Ok(()),
        Op::Erased => "was erased",
        op if op.kind() != OpKind::Leaf => "stands in no block",
        Op::Const if data.imm.unbounded_shr(types.bits(data.ty)) != 0 => "is a constant with bits past its width",
        Op::Param if function.params.get(data.imm as usize).is_none_or(|param| param.ty != data.ty) => {
            "is not a parameter of the function"
        }
        Op::Global if matches!(context.symbols[crate::SymbolId::new(data.imm as usize)].kind, SymbolKind::Removed) => {
            "is a symbol that was removed"
        }
        Op::ConstAggregate
            if !matches!(types.data(data.ty), TypeData::Int(_))
                && !typing::has_members(types, data.ty, function.args(operand).map(|member| function[member].ty)) =>
        {
            "is a constant with the wrong members"
        }
        _ => return Ok(()),
    };
    Err(Error::new(function[user].loc, format!("an operand of this '{}' {fault}", function[user].op.name())))
}

/// Checks direct calls against their callees.
fn verify_calls(module: &Module) -> Result<()> {
    for caller in module.functions.values() {
        for call in caller.insts_with(Op::Call) {
            call_fault(module, caller, call).map_or(Ok(()), |fault| Err(Error::new(caller[call].loc, fault)))?;
        }
    }
    Ok(())
}

pub(crate) fn call_fault(module: &Module, caller: &Function, call: Value) -> Option<String> {
    let symbol = &module.context.symbols[caller.as_global(caller.arg(call, 0))?];
    let fault = |fault: &str| Some(format!("'@{}' {fault}", symbol.name));
    let SymbolKind::Function(callee) = symbol.kind else { return fault("is not a function") };
    let callee = &module.functions[callee];
    let arguments = caller.args(call).skip(1).map(|argument| caller[argument].ty);
    if callee.is_kernel() {
        fault("is a kernel, which cannot be called")
    } else if callee.result != caller[call].ty || !arguments.eq(callee.params.iter().map(|param| param.ty)) {
        fault(&format!("has type '{}', unlike this call", callee.type_name(&module.context.types)))
    } else {
        None
    }
}

impl Function {
    pub(crate) fn type_name(&self, types: &crate::Types) -> String {
        let params: Vec<String> = self.params.iter().map(|param| types.name(param.ty)).collect();
        format!("{} ({})", types.name(self.result), params.join(", "))
    }
}
