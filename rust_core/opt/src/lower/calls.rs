//! Fits functions and calls to the calling convention.
//!
//! What only a kernel is told, such as the workgroup's ID, becomes extra parameters of the functions that need it.
//! All functions whose address is taken get the same ones. What does not fit in registers goes through the caller's frame.

use amdgpu_ir::{
    Access, Builder, Context, Divergence, EntityRef, Error, Flags, Function, FunctionId, IntrinsicId, Linkage, Module,
    Op, Parameter, ParameterFlags, Position, Result, SecondaryMap, Type, Types, Value, ValueList,
};

use super::LoweringTarget;
use super::call_graph::CallGraph;

/// For arguments, and again for results.
const MAX_DWORDS: u32 = 32;

#[derive(Clone, Copy)]
struct Input {
    intrinsic: IntrinsicId,
    ty: Type,
    is_uniform: bool,
}

/// What a callee takes beside its own arguments.
struct Convention {
    inputs: Vec<Input>,
    /// A caller that goes through a pointer knows nothing of `inreg`.
    uses_sgprs: bool,
}

/// How one signature is passed.
struct Passing {
    /// How many of the first arguments are in registers.
    in_registers: usize,
    /// A struct of the other arguments, and last the result if that is in memory too.
    record: Option<Type>,
    result_in_memory: bool,
}

impl Convention {
    fn passing(&self, types: &mut Types, arguments: &[Type], result: Type) -> Passing {
        let in_vgprs = self.inputs.iter().filter(|input| !(input.is_uniform && self.uses_sgprs));
        let room = MAX_DWORDS - in_vgprs.map(|input| types.dwords(input.ty)).sum::<u32>();
        let fitting = |room: u32| {
            let totals = arguments.iter().scan(0, |total: &mut u32, &ty| {
                *total = total.saturating_add(types.dwords(ty).max(1));
                Some(*total)
            });
            totals.take_while(|&total| total <= room).count()
        };
        let result_in_memory = types.dwords(result) > MAX_DWORDS;
        if fitting(room) == arguments.len() && !result_in_memory {
            return Passing { in_registers: arguments.len(), record: None, result_in_memory };
        }
        let in_registers = fitting(room - 1);
        let fields: Vec<Type> =
            arguments[in_registers..].iter().copied().chain(result_in_memory.then_some(result)).collect();
        Passing { in_registers, record: Some(types.structure(&fields)), result_in_memory }
    }
}

/// Nothing is linked later, so a weak function that is only declared has the null address.
fn resolve_absent_functions(module: &mut Module) {
    let is_absent = |it: &&Function| it.is_declaration() && module.context.symbols[it.symbol].linkage == Linkage::Weak;
    if !module.functions.values().any(|function| is_absent(&function)) {
        return;
    }
    let absent: Vec<_> = module.functions.values().filter(is_absent).map(|function| function.symbol).collect();
    for function in module.functions.values_mut() {
        for value in (0..function.value_count()).map(Value::new) {
            if function[value].op == Op::Global && function.as_global(value).is_some_and(|it| absent.contains(&it)) {
                let null = function.constant(function[value].ty, 0);
                function.replace(value, null);
            }
        }
    }
}

pub fn lower_calls(module: &mut Module, target: &LoweringTarget) -> Result<()> {
    resolve_absent_functions(module);
    let is_trivial = |function: &Function| {
        function.is_declaration() || function.is_kernel() && function.values_with(Op::Call).next().is_none()
    };
    if module.functions.values().all(is_trivial) {
        return Ok(());
    }
    let graph = CallGraph::new(module);
    let context = &mut module.context;
    let inputs: Vec<Input> = (target.kernel_inputs.iter())
        .map(|(id, ty)| Input {
            intrinsic: *id,
            ty: ty.intern(&mut context.types),
            is_uniform: context.intrinsics[*id].divergence == Divergence::Uniform,
        })
        .collect();
    let (needs, shared_needs) = needed_inputs(module, &graph, &inputs)?;
    let convention = |callee: Option<FunctionId>| {
        let direct = callee.filter(|callee| graph.address_taken.binary_search(callee).is_err());
        let mask = direct.map_or(shared_needs, |callee| needs[callee]);
        let inputs = (0..).zip(&inputs).filter(|(bit, _)| mask >> bit & 1 != 0).map(|(_, &input)| input).collect();
        Convention { inputs, uses_sgprs: direct.is_some() }
    };
    for (id, function) in module.functions.iter_mut().filter(|(_, function)| !function.is_declaration()) {
        for &(call, callee) in &graph.calls[id] {
            lower_call(&mut Builder::before(function, &mut module.context, call), call, &convention(callee));
        }
        if !function.is_kernel() {
            lower_signature(function, &mut module.context, &convention(Some(id)), target);
        }
    }
    Ok(())
}

/// A bit for each input that a function or its callees read, and those of all functions whose address is taken.
fn needed_inputs(module: &Module, graph: &CallGraph, inputs: &[Input]) -> Result<(SecondaryMap<FunctionId, u32>, u32)> {
    let mut callers: SecondaryMap<FunctionId, Vec<FunctionId>> = SecondaryMap::new();
    let (mut indirect_callers, mut pending) = (Vec::new(), Vec::new());
    for (id, function) in &module.functions {
        let bit = |inst| inputs.iter().position(|input| function.intrinsic(inst) == Some(input.intrinsic));
        pending.push((id, function.insts_with(Op::Intrinsic).filter_map(bit).fold(0, |mask, bit| mask | 1 << bit)));
        for &(call, callee) in &graph.calls[id] {
            let Some(callee) = callee else {
                indirect_callers.push(id);
                continue;
            };
            let called = &module.functions[callee];
            if called.is_declaration() {
                let name = &module.context.symbols[called.symbol].name;
                return Err(Error::new(function[call].loc, amdgpu_ir::undefined_function(name)));
            }
            callers[callee].push(id);
        }
    }
    let (mut needs, mut shared) = (SecondaryMap::<FunctionId, u32>::new(), 0);
    while let Some((id, mask)) = pending.pop() {
        if mask & !needs[id] == 0 || module.functions[id].is_kernel() {
            continue;
        }
        needs[id] |= mask;
        pending.extend(callers[id].iter().map(|&caller| (caller, mask)));
        if mask & !shared != 0 && graph.address_taken.binary_search(&id).is_ok() {
            shared |= mask;
            pending.extend(indirect_callers.iter().chain(&graph.address_taken).map(|&other| (other, mask)));
        }
    }
    Ok((needs, shared))
}

fn add_alloca(b: &mut Builder, ty: Type, align: u64) -> Value {
    let one = b.i32(1);
    let alloca = b.function.create(Op::Alloca, Type::PRIVATE_PTR, &[one], Function::alloca_imm(ty, align), b.loc);
    b.function.prepend(b.function.entry(), alloca);
    alloca
}

/// The type of a record's field, its address and its access.
fn field(b: &mut Builder, record: Type, pointer: Value, index: usize) -> (Type, Value, Access) {
    let (ty, offset) = b.context.types.member(record, index as u64).expect("the record has the field");
    (ty, b.offset_pointer(pointer, offset as i64, Flags::IN_BOUNDS | Flags::NUW), Access::aligned(4).at_offset(offset))
}

fn lower_call(b: &mut Builder, call: Value, convention: &Convention) {
    let mut args = b.function.arg_list(call);
    let types: Vec<Type> = args[1..].iter().map(|&arg| b.ty(arg)).collect();
    let passing = convention.passing(&mut b.context.types, &types, b.function[call].ty);
    let spilled: ValueList = args.drain(1 + passing.in_registers..).collect();
    let frame = passing.record.map(|record| (record, add_alloca(b, record, 4)));
    if let Some((record, pointer)) = frame {
        for (index, &arg) in spilled.iter().enumerate() {
            let (_, address, access) = field(b, record, pointer, index);
            b.store(address, arg, access);
        }
        args.push(pointer);
    }
    args.extend(convention.inputs.iter().map(|input| b.intrinsic(input.intrinsic, input.ty, &[])));
    match frame.filter(|_| passing.result_in_memory) {
        None => b.function.set_args(call, &args),
        Some((record, pointer)) => {
            b.inst(Op::Call, Type::VOID, &args, b.function[call].imm, Flags::empty());
            let (ty, address, access) = field(b, record, pointer, spilled.len());
            let result = b.load(ty, address, access);
            b.function.replace(call, result);
        }
    }
}

fn lower_signature(function: &mut Function, context: &mut Context, convention: &Convention, target: &LoweringTarget) {
    let types: Vec<Type> = function.params.iter().map(|param| param.ty).collect();
    let passing = convention.passing(&mut context.types, &types, function.result);
    let reads: Vec<Value> = function.insts_with(Op::Intrinsic).collect();
    let (declared, old) = take_parameters(function);
    let first = function.first_after_phis(function.entry());
    let b = &mut Builder::before(function, context, first);
    let mut values: Vec<Value> =
        types[..passing.in_registers].iter().map(|&ty| add_parameter(b.function, ty, false)).collect();
    let frame = passing.record.map(|record| (record, add_parameter(b.function, Type::PRIVATE_PTR, false)));
    if let Some((record, pointer)) = frame {
        for index in 0..types.len() - passing.in_registers {
            let (ty, address, access) = field(b, record, pointer, index);
            values.push(b.load(ty, address, access));
        }
    }
    for ((old, value), param) in old.into_iter().zip(values).zip(declared) {
        let value = copy_if_by_value(b, value, &param);
        b.function.replace(old, value);
    }
    let mut answers = Vec::new();
    for input in &convention.inputs {
        let mut value = add_parameter(b.function, input.ty, input.is_uniform && convention.uses_sgprs);
        if input.is_uniform && !convention.uses_sgprs {
            value = b.intrinsic(target.intrinsics.read_first_lane, input.ty, &[value]);
        }
        answers.push((input, value));
    }
    for read in reads {
        let is_asked = |input: &Input| b.function.intrinsic(read) == Some(input.intrinsic) && b.ty(read) == input.ty;
        if let Some(&(_, value)) = answers.iter().find(|(input, _)| is_asked(input)) {
            b.function.replace(read, value);
        }
    }
    if let Some((record, pointer)) = frame.filter(|_| passing.result_in_memory) {
        b.function.result = Type::VOID;
        for ret in b.function.insts_with(Op::Ret).collect::<ValueList>() {
            b.position = Position::Before(ret);
            let (_, address, access) = field(b, record, pointer, types.len() - passing.in_registers);
            b.store(address, b.function.arg(ret, 0), access);
            b.function.set_args(ret, &[]);
        }
    }
}

/// Leaves a function with no parameters, and gives the old ones with their values, which the caller replaces.
pub(super) fn take_parameters(function: &mut Function) -> (Vec<Parameter>, Vec<Value>) {
    let values: Vec<Value> = (0..function.params.len()).map(|index| function.param(index)).collect();
    values.iter().for_each(|&value| function.erase(value));
    (std::mem::take(&mut function.params), values)
}

pub(super) fn add_parameter(function: &mut Function, ty: Type, in_sgprs: bool) -> Value {
    let flags = if in_sgprs { ParameterFlags::IN_REGISTER } else { ParameterFlags::empty() };
    function.params.push(Parameter { flags, ..Parameter::new(ty) });
    function.param(function.params.len() - 1)
}

/// The callee makes the copy, since a call through a pointer does not say that one is due.
fn copy_if_by_value(b: &mut Builder, pointer: Value, param: &Parameter) -> Value {
    // Also if it is `readonly`: the original may be written through another pointer.
    let Some(pointee) = param.pointee.filter(|_| param.flags.contains(ParameterFlags::BY_VALUE)) else {
        return pointer;
    };
    let align = param.align.max(b.context.types.align(pointee));
    let (copy, length) = (add_alloca(b, pointee, align), b.int(Type::I64, b.context.types.alloc_size(pointee) as i64));
    let access = Access { source_align_log2: param.align.trailing_zeros() as u8, ..Access::aligned(align) };
    b.inst(Op::MemCopy, Type::VOID, &[copy, pointer, length], access.to_imm(), Flags::empty());
    b.cast(Op::AddrSpaceCast, copy, param.ty)
}
