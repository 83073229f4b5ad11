//! Makes what is left of address space 13 private memory.
//!
//! The address of an object that stays in registers never escapes, and its accesses are frame loads and stores by now.
//! So any pointer still in that address space, in whichever function, points to scratch.

use amdgpu_ir::{AddressSpace, EntityRef, Function, Module, Op, SymbolKind, Type, TypeData, Types, Value};

pub fn lower_vgpr_pointers(module: &mut Module) {
    let types = &mut module.context.types;
    if !(0..types.count() as u32).any(|index| types.address_space(Type(index)) == Some(AddressSpace::VGPR)) {
        return;
    }
    let lowered = lower_types(types);
    let lower = |ty: Type| lowered[ty.0 as usize];
    module.functions.values_mut().for_each(|function| lower_function(function, &lower));
    for symbol in module.context.symbols.values_mut() {
        if let SymbolKind::Variable(variable) = &mut symbol.kind {
            variable.ty = lower(variable.ty);
        }
    }
}

/// A type's members are older than it is.
fn lower_types(types: &mut Types) -> Vec<Type> {
    let mut lowered: Vec<Type> = Vec::new();
    for index in 0..types.count() as u32 {
        let lower = |ty: &Type| lowered[ty.0 as usize];
        let data = match types.data(Type(index)) {
            TypeData::Pointer(AddressSpace::VGPR) => TypeData::Pointer(AddressSpace::PRIVATE),
            TypeData::Vector(element, count) => TypeData::Vector(lower(element), *count),
            TypeData::Array(element, count) => TypeData::Array(lower(element), *count),
            TypeData::Struct { fields, packed } => {
                TypeData::Struct { fields: fields.iter().map(lower).collect(), packed: *packed }
            }
            other => other.clone(),
        };
        lowered.push(types.intern(data));
    }
    lowered
}

fn lower_function(function: &mut Function, lower: &dyn Fn(Type) -> Type) {
    function.result = lower(function.result);
    for param in &mut function.params {
        (param.ty, param.pointee) = (lower(param.ty), param.pointee.map(lower));
    }
    for value in (0..function.value_count()).map(Value::new) {
        let (data, ty) = (function[value], lower(function[value].ty));
        let leaf = match data.op {
            Op::Alloca => {
                let (element, align) = function.alloca_layout(value);
                (function[value].ty, function[value].imm) = (ty, Function::alloca_imm(lower(element), align));
                continue;
            }
            _ if ty == data.ty => continue,
            Op::Const => function.constant(ty, data.imm),
            Op::Undef => function.undef(ty),
            Op::Param => function.param(data.imm as usize),
            _ => {
                function[value].ty = ty;
                continue;
            }
        };
        function.replace(value, leaf);
    }
    for cast in function.insts_with(Op::AddrSpaceCast).collect::<Vec<_>>() {
        let source = function.arg(cast, 0);
        if function[source].ty == function[cast].ty {
            function.replace(cast, source);
        }
    }
}
