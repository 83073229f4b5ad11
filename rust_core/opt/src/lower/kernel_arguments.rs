//! Lays a kernel's arguments out, and turns its parameters into loads or preloaded dwords.

use amdgpu_ir::{
    Access, AddressSpace, Builder, Context, Error, Flags, Function, KernelArgument, Op, Parameter, ParameterFlags,
    Result, Type, Types, Value, ValueData, ValueList,
};

use super::LoweringTarget;
use super::calls::{add_parameter, take_parameters};

/// The runtime aligns the arguments at least so.
const SEGMENT_ALIGN: u64 = 16;
/// As far as the offset of a scalar load reaches on every processor.
const MAX_SEGMENT_BYTES: u64 = 1 << 20;
const HIDDEN_BYTES: u64 = 256;
/// Only for a module with formats.
const PRINTF_BUFFER: &str = "hidden_printf_buffer";

/// The hidden arguments of code object versions 5 and 6: kind, offset, size, and the attribute that rules it out.
const HIDDEN_ARGUMENTS: &[(&str, u32, u32, &str)] = &[
    ("hidden_block_count_x", 0, 4, ""),
    ("hidden_block_count_y", 4, 4, ""),
    ("hidden_block_count_z", 8, 4, ""),
    ("hidden_group_size_x", 12, 2, ""),
    ("hidden_group_size_y", 14, 2, ""),
    ("hidden_group_size_z", 16, 2, ""),
    ("hidden_remainder_x", 18, 2, ""),
    ("hidden_remainder_y", 20, 2, ""),
    ("hidden_remainder_z", 22, 2, ""),
    ("hidden_global_offset_x", 40, 8, ""),
    ("hidden_global_offset_y", 48, 8, ""),
    ("hidden_global_offset_z", 56, 8, ""),
    ("hidden_grid_dims", 64, 2, ""),
    (PRINTF_BUFFER, 72, 8, ""),
    ("hidden_hostcall_buffer", 80, 8, "amdgpu-no-hostcall-ptr"),
    ("hidden_multigrid_sync_arg", 88, 8, "amdgpu-no-multigrid-sync-arg"),
    ("hidden_heap_v1", 96, 8, "amdgpu-no-heap-ptr"),
    ("hidden_default_queue", 104, 8, "amdgpu-no-default-queue"),
    ("hidden_completion_action", 112, 8, "amdgpu-no-completion-action"),
    ("hidden_dynamic_lds_size", 120, 4, ""),
    ("hidden_queue_ptr", 200, 8, "amdgpu-no-queue-ptr"),
];

pub fn lower_kernel_arguments(function: &mut Function, context: &mut Context, target: &LoweringTarget) -> Result<()> {
    if !function.is_kernel() {
        return Ok(());
    }
    function.with_known_bits(|function, _| lower(function, context, target))
}

fn lower(function: &mut Function, context: &mut Context, target: &LoweringTarget) -> Result<()> {
    let casts = global_casts(function);
    let (mut params, old) = take_parameters(function);
    let end = lay_out(function, &context.types, &mut params)?;
    let (mut reads, mut inputs) = (ValueList::new(), 0u32);
    for read in function.values_with(Op::Intrinsic).filter(|&read| function.block_of(read).is_some()) {
        let id = function.intrinsic(read).expect("it is an intrinsic");
        inputs |= target.user_sgpr_inputs.iter().position(|&input| input == id).map_or(0, |index| 1 << index);
        if id == target.intrinsics.static_lds_size || id == target.intrinsics.hidden_arguments_pointer {
            reads.push(read);
        }
    }
    let room = target.preload_sgprs.saturating_sub(2 + 2 * inputs.count_ones());

    let first = function.first_after_phis(function.entry());
    let b = &mut Builder::before(function, context, first);
    let segment = b.intrinsic(target.intrinsics.kernarg_pointer, Type::CONSTANT_PTR, &[]);
    let mut is_preloading = true;
    for (index, (param, old)) in params.iter().zip(old).enumerate() {
        let KernelArgument { offset, size, .. } = b.function.layout.arguments[index];
        is_preloading &= can_preload(&b.context.types, param) && offset + size <= 4 * room;
        let ty = if casts[index].is_some() { Type::GLOBAL_PTR } else { param.ty };
        let value = if is_preloading {
            preload(b, ty, offset, size)
        } else {
            let address = b.offset_pointer(segment, offset.into(), Flags::IN_BOUNDS | Flags::NUW);
            let access = Access {
                invariant: true,
                unclobbered: true,
                ..Access::aligned(SEGMENT_ALIGN).at_offset(offset.into())
            };
            match by_reference(param) {
                Some(_) => b.cast(Op::AddrSpaceCast, address, param.ty),
                None => b.load(ty, address, access),
            }
        };
        b.function.replace(old, value);
    }

    let mut hidden = None;
    for &read in reads.iter().rev() {
        let id = b.function.intrinsic(read);
        if id == Some(target.intrinsics.static_lds_size) {
            let size = b.int(b.ty(read), b.function.layout.lds_bytes.into());
            b.function.replace(read, size);
        } else if id == Some(target.intrinsics.hidden_arguments_pointer) && b.ty(read) == Type::CONSTANT_PTR {
            let pointer = *hidden.get_or_insert_with(|| add_hidden_arguments(b, segment, end.next_multiple_of(8)));
            b.function.replace(read, pointer);
        }
    }
    casts.into_iter().flatten().for_each(|cast| function.replace(cast, function.arg(cast, 0)));
    Ok(())
}

/// For each flat parameter, the cast to a global pointer that is its only use. It is read as that type at once.
fn global_casts(function: &Function) -> Vec<Option<Value>> {
    let mut casts = vec![None; function.params.len()];
    for cast in function.values_with(Op::AddrSpaceCast).filter(|&cast| function[cast].ty == Type::GLOBAL_PTR) {
        let source = function.arg(cast, 0);
        let ValueData { op, ty, imm, .. } = function[source];
        if (op, ty, function.use_count(source)) == (Op::Param, Type::FLAT_PTR, 1)
            && by_reference(&function.params[imm as usize]).is_none()
        {
            casts[imm as usize] = Some(cast);
        }
    }
    casts
}

fn by_reference(param: &Parameter) -> Option<Type> {
    param.pointee.filter(|_| param.flags.contains(ParameterFlags::BY_REFERENCE))
}

/// Records the explicit arguments, and returns where they end.
fn lay_out(function: &mut Function, types: &Types, params: &mut [Parameter]) -> Result<u32> {
    let (mut end, mut segment_align) = (0u64, 4);
    function.layout.arguments.reserve(params.len());
    for param in params {
        let ty = by_reference(param).unwrap_or(param.ty);
        let align = if by_reference(param).is_some() && param.align > 1 { param.align } else { types.align(ty) };
        let (offset, size) = (end.next_multiple_of(align), types.alloc_size(ty));
        (end, segment_align) = (offset.saturating_add(size), segment_align.max(align));
        if end.max(align) > MAX_SEGMENT_BYTES - HIDDEN_BYTES {
            return Err(Error::new(
                function.loc,
                format!("a kernel's arguments must fit in {MAX_SEGMENT_BYTES} bytes"),
            ));
        }
        function.layout.arguments.push(describe(types, param, offset as u32, size as u32));
    }
    function.layout.kernarg_bytes = end.next_multiple_of(4) as u32;
    function.layout.kernarg_align = segment_align as u32;
    Ok(end as u32)
}

/// Takes the parameter's name.
fn describe(types: &Types, param: &mut Parameter, offset: u32, size: u32) -> KernelArgument {
    let name = param.name.take();
    let space = types.address_space(param.ty).filter(|_| by_reference(param).is_none());
    let (value_kind, address_space) = match space {
        Some(AddressSpace::LOCAL) => ("dynamic_shared_pointer", Some("local")),
        Some(AddressSpace::FLAT) => ("global_buffer", Some("generic")),
        Some(AddressSpace::GLOBAL) => ("global_buffer", Some("global")),
        Some(AddressSpace::CONSTANT) => ("global_buffer", Some("constant")),
        _ => ("by_value", None),
    };
    let is_sole = |access| value_kind == "global_buffer" && param.flags.contains(ParameterFlags::NO_ALIAS | access);
    let accesses = [(ParameterFlags::READ_ONLY, "read_only"), (ParameterFlags::WRITE_ONLY, "write_only")];
    KernelArgument {
        name,
        offset,
        size,
        value_kind,
        address_space,
        actual_access: accesses.into_iter().find(|&(flag, _)| is_sole(flag)).map(|(_, word)| word),
        pointee_align: (space == Some(AddressSpace::LOCAL)).then_some(param.align as u32),
    }
}

fn add_hidden_arguments(b: &mut Builder, segment: Value, start: u32) -> Value {
    let (function, prints) = (&mut *b.function, !b.context.printf_formats.is_empty());
    let is_vetoed = |veto: &str| !veto.is_empty() && function.attributes.get(veto).is_some();
    let wanted =
        HIDDEN_ARGUMENTS.iter().filter(|(kind, .., veto)| !is_vetoed(veto) && (prints || *kind != PRINTF_BUFFER));
    function.layout.arguments.reserve(HIDDEN_ARGUMENTS.len());
    function.layout.arguments.extend(wanted.map(|&(value_kind, offset, size, _)| KernelArgument {
        offset: start + offset,
        size,
        value_kind,
        ..KernelArgument::default()
    }));
    function.layout.kernarg_bytes = start + HIDDEN_BYTES as u32;
    function.layout.kernarg_align = function.layout.kernarg_align.max(8);
    b.offset_pointer(segment, start.into(), Flags::IN_BOUNDS | Flags::NUW)
}

fn can_preload(types: &Types, param: &Parameter) -> bool {
    let bits = types.bits(param.ty);
    let is_plain = by_reference(param).is_none() && !types.is_aggregate(param.ty);
    let is_small = bits < 32 && !types.is_pointer(types.scalar(param.ty));
    param.flags.contains(ParameterFlags::IN_REGISTER) && is_plain && (is_small || bits.is_multiple_of(32))
}

/// Adds parameters up to the end of an argument, and gives its value.
fn preload(b: &mut Builder, ty: Type, offset: u32, size: u32) -> Value {
    let bits = b.context.types.bits(ty);
    let is_own = matches!(bits, 32 | 64) && !b.context.types.is_vector(ty);
    let (first, end) = (offset / 4, (offset + size).div_ceil(4));
    for _ in b.function.layout.preloaded_dwords..if is_own { first } else { end } {
        add_parameter(b.function, Type::I32, true);
    }
    b.function.layout.preloaded_dwords = end;
    if is_own {
        return add_parameter(b.function, ty, true);
    }
    let start = b.function.params.len() - (end - first) as usize;
    let dwords: ValueList = (start..start + bits.div_ceil(32) as usize).map(|index| b.function.param(index)).collect();
    if bits >= 32 {
        return b.op(Op::Concat, ty, &dwords);
    }
    let (shifted, integer) =
        (b.binary_constant(Op::LShr, dwords[0], (offset % 4 * 8).into()), b.context.types.int(bits));
    let cut = b.op(Op::Trunc, integer, &[shifted]);
    b.cast(Op::Bitcast, cut, ty)
}
