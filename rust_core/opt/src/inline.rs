//! Inlines direct calls, callees first.

use amdgpu_ir::{
    Access, Block, Builder, Context, EntityRef, Flags, Function, FunctionFlags, FunctionId, Linkage, Module, Op,
    ParameterFlags, SymbolKind, Type, Value, ValueList,
};

use crate::mark_memory::ACCESSES;

/// A function grows no further than this, whatever its callees ask for.
const MAX_CALLER_VALUES: usize = 1 << 19;
/// Nor the module by more than that and this many times its own size: calls that double would grow it without end.
const MAX_GROWTH: usize = 32;

#[derive(Clone, Default)]
struct Node {
    callees: Vec<FunctionId>,
    call_sites: usize,
    /// Every cycle of calls has such a function.
    closes_cycle: bool,
    /// Its instructions, once it is final, if it can be inlined.
    size: Option<usize>,
}

/// A callee of over `max_size` instructions is inlined only if it asks for it, or if that leaves no other copy.
pub fn inline_calls(module: &mut Module, max_size: usize) {
    if module.functions.values().filter(|function| !function.is_declaration()).count() < 2 {
        return;
    }
    let mut nodes = vec![Node::default(); module.functions.len()];
    for (id, function) in &module.functions {
        for callee in function.insts_with(Op::Call).filter_map(|call| callee_of(function, &module.context, call)) {
            nodes[id.index()].callees.push(callee);
            nodes[callee.index()].call_sites += 1;
        }
    }
    let mut budget =
        MAX_CALLER_VALUES + MAX_GROWTH * module.functions.values().map(Function::value_count).sum::<usize>();
    for id in callees_first(&mut nodes) {
        if !nodes[id.index()].callees.is_empty() {
            let placeholder = Function::new(module.functions[id].symbol, Vec::new(), Type::VOID);
            let mut caller = std::mem::replace(&mut module.functions[id], placeholder);
            inline_into(&mut caller, module, &nodes, max_size, &mut budget);
            module.functions[id] = caller;
        }
        let node = &mut nodes[id.index()];
        if node.call_sites > 0 && !node.closes_cycle && can_be_inlined(&module.functions[id]) {
            let function = &mut module.functions[id];
            function.remove_unreachable_blocks();
            node.size = Some(function.all_insts().count());
        }
    }
}

fn callee_of(function: &Function, context: &Context, call: Value) -> Option<FunctionId> {
    match context.symbols[function.as_global(function.arg(call, 0))?].kind {
        SymbolKind::Function(id) => Some(id),
        _ => None,
    }
}

fn callees_first(nodes: &mut [Node]) -> Vec<FunctionId> {
    let (mut is_seen, mut is_done) = (vec![false; nodes.len()], vec![false; nodes.len()]);
    let mut order = Vec::with_capacity(nodes.len());
    for root in 0..nodes.len() {
        let mut stack = Vec::from_iter((!std::mem::replace(&mut is_seen[root], true)).then_some((root, 0)));
        while let Some((index, position)) = stack.pop() {
            let Some(callee) = nodes[index].callees.get(position).map(|callee| callee.index()) else {
                is_done[index] = true;
                order.push(FunctionId::new(index));
                continue;
            };
            stack.push((index, position + 1));
            if !std::mem::replace(&mut is_seen[callee], true) {
                stack.push((callee, 0));
            } else if !is_done[callee] {
                nodes[callee].closes_cycle = true;
            }
        }
    }
    order
}

fn can_be_inlined(function: &Function) -> bool {
    let is_static = |alloca| {
        function.block_of(alloca) == Some(function.entry()) && function.as_constant(function.arg(alloca, 0)).is_some()
    };
    !function.is_declaration()
        && !function.attributes.flags.intersects(FunctionFlags::KERNEL | FunctionFlags::NO_INLINE)
        && function.insts_with(Op::Alloca).all(is_static)
}

fn inline_into(caller: &mut Function, module: &mut Module, nodes: &[Node], max_size: usize, budget: &mut usize) {
    // From the last call to the first, so that each instruction moves to a new block once.
    let calls: Vec<Value> = caller.all_insts().filter(|&inst| caller[inst].op == Op::Call).collect();
    for call in calls.into_iter().rev() {
        let Some(id) = callee_of(caller, &module.context, call) else { continue };
        let (callee, node) = (&module.functions[id], &nodes[id.index()]);
        let Some(size) = node.size else { continue };
        let is_only_copy = node.call_sites == 1 && module.context.symbols[callee.symbol].linkage != Linkage::External;
        let is_wanted =
            size <= max_size || is_only_copy || callee.attributes.flags.contains(FunctionFlags::ALWAYS_INLINE);
        let types_agree = caller[call].ty == callee.result
            && caller.args(call).skip(1).map(|arg| caller[arg].ty).eq(callee.params.iter().map(|param| param.ty));
        if is_wanted && types_agree && caller.value_count() + size <= MAX_CALLER_VALUES && size <= *budget {
            *budget -= size;
            let arguments = pass_arguments(caller, &mut module.context, callee, call);
            Copier { caller, callee, arguments, values: vec![None; callee.value_count()] }.inline(call);
        }
    }
}

/// A `byval` parameter points to the callee's own copy.
fn pass_arguments(caller: &mut Function, context: &mut Context, callee: &Function, call: Value) -> Vec<Value> {
    let mut arguments: Vec<Value> = caller.args(call).skip(1).collect();
    for (argument, param) in arguments.iter_mut().zip(&callee.params) {
        let Some(ty) = param.pointee.filter(|_| param.flags.contains(ParameterFlags::BY_VALUE)) else { continue };
        let (size, align) = (context.types.alloc_size(ty), context.types.align(ty).max(param.align));
        let one = caller.constant(Type::I32, 1);
        let copy =
            caller.create(Op::Alloca, Type::PRIVATE_PTR, &[one], Function::alloca_imm(ty, align), caller[call].loc);
        caller.prepend(caller.entry(), copy);
        let mut builder = Builder::before(caller, context, call);
        let size = builder.int(Type::I64, size as i64);
        let access = Access { source_align_log2: param.align.trailing_zeros() as u8, ..Access::aligned(align) };
        builder.inst(Op::MemCopy, Type::VOID, &[copy, *argument, size], access.to_imm(), Flags::empty());
        *argument = builder.cast(Op::AddrSpaceCast, copy, param.ty);
    }
    arguments
}

struct Copier<'a> {
    caller: &'a mut Function,
    callee: &'a Function,
    arguments: Vec<Value>,
    values: Vec<Option<Value>>,
}

impl Copier<'_> {
    fn inline(mut self, call: Value) {
        let callee = self.callee;
        let (head, loc) = (self.caller.block_of(call).expect("the call stands in a block"), self.caller[call].loc);
        let tail = self.caller.split_block(call);
        let mut blocks: Vec<Block> = vec![head; callee.block_count()];
        callee.blocks().skip(1).for_each(|block| blocks[block.index()] = self.caller.add_block());
        for block in callee.blocks() {
            self.copy_block(block, &blocks, tail);
        }
        let mut results = ValueList::new();
        for inst in callee.all_insts() {
            let args: ValueList = callee.args(inst).map(|arg| self.copy_of(arg)).collect();
            match callee[inst].op {
                Op::Ret => results.extend(args),
                _ => self.caller.set_args(self.values[inst.index()].expect("it has been copied"), &args),
            }
        }
        let result = match results[..] {
            [] => self.caller.undef(callee.result),
            [only] => only,
            _ => {
                let phi = self.caller.create(Op::Phi, callee.result, &results, 0, loc);
                self.caller.prepend(tail, phi);
                phi
            }
        };
        self.caller.replace(call, result);
    }

    /// The copies get their operands later, when all values have one.
    fn copy_block(&mut self, block: Block, blocks: &[Block], tail: Block) {
        let (source, copy) = (&self.callee[block], blocks[block.index()]);
        if block != self.callee.entry() {
            self.caller[copy].preds = source.preds.iter().map(|pred| blocks[pred.index()]).collect();
        }
        self.caller[copy].succs = source.succs.iter().map(|succ| blocks[succ.index()]).collect();
        self.caller[copy].unroll_count = source.unroll_count;
        for inst in self.callee.insts(block) {
            let data = self.callee[inst];
            if data.op == Op::Ret {
                self.caller.terminate(copy, Op::Br, &[], &[tail], data.loc);
                continue;
            }
            // Marks hold only within the function that they were made for.
            let is_marked = ACCESSES.contains(&data.op) && Access::from_imm(data.imm).is_marked;
            let imm = if is_marked { Access::from_imm(data.imm).unmarked().to_imm() } else { data.imm };
            let value = self.caller.create(data.op, data.ty, &[], imm, data.loc);
            self.caller[value].flags = data.flags;
            match data.op {
                Op::Alloca => self.caller.prepend(self.caller.entry(), value),
                _ => self.caller.append(copy, value),
            }
            self.values[inst.index()] = Some(value);
        }
    }

    /// Constants nest no deeper than types, which the parser limits.
    fn copy_of(&mut self, value: Value) -> Value {
        if let Some(copy) = self.values[value.index()] {
            return copy;
        }
        let callee = self.callee;
        let data = callee[value];
        let copy = match (data.op, callee.as_global(value)) {
            (_, Some(symbol)) => self.caller.global(data.ty, symbol),
            (Op::Param, _) => self.arguments[data.imm as usize],
            (Op::Const, _) => self.caller.constant(data.ty, data.imm),
            (Op::Undef, _) => self.caller.undef(data.ty),
            _ => {
                let members: ValueList = callee.args(value).map(|member| self.copy_of(member)).collect();
                self.caller.create(data.op, data.ty, &members, data.imm, data.loc)
            }
        };
        self.values[value.index()] = Some(copy);
        copy
    }
}
