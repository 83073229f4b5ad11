//! The functions and variables that are emitted, and how code refers to them.

use amdgpu_ir::{
    self as ir, AddressSpace, EntityRef, Error, Linkage, Module, Op, ParameterFlags, Result, SymbolId, SymbolKind,
};

use crate::finalize::{Binding, Data, Pointer, SymbolRef, Visibility};

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// Absent for a function with no body, and for what has no address in global memory.
    pub reference: Option<SymbolRef>,
    pub is_kernel: bool,
    /// A bit for each parameter that is passed in SGPRs.
    pub scalar_parameters: u128,
    pub is_address_taken: bool,
}

pub(super) struct Symbols(Vec<Entry>);

impl std::ops::Index<SymbolId> for Symbols {
    type Output = Entry;

    fn index(&self, id: SymbolId) -> &Entry {
        &self.0[id.index()]
    }
}

pub(super) fn linkage(symbol: &ir::Symbol) -> (Binding, Visibility) {
    let binding = match symbol.linkage {
        Linkage::External => Binding::Global,
        Linkage::Internal => Binding::Local,
        Linkage::LinkOnce | Linkage::Weak => Binding::Weak,
    };
    let visibility = match symbol.visibility {
        ir::Visibility::Default => Visibility::Default,
        ir::Visibility::Hidden => Visibility::Hidden,
        ir::Visibility::Protected => Visibility::Protected,
    };
    (binding, visibility)
}

pub(super) fn name(module: &Module, id: SymbolId) -> String {
    let name = &module.context.symbols[id].name;
    if name.is_empty() { format!("__unnamed_{}", id.index()) } else { name.clone() }
}

pub(super) fn undefined(context: &ir::Context, id: SymbolId, loc: ir::Loc) -> Error {
    let symbol = &context.symbols[id];
    match symbol.kind {
        SymbolKind::Function(_) => Error::new(loc, ir::undefined_function(&symbol.name)),
        _ => Error::new(loc, format!("the address of '{}' cannot be taken here", symbol.name)),
    }
}

impl Symbols {
    pub fn new(module: &Module) -> Symbols {
        let mut entries = vec![Entry::default(); module.context.symbols.len()];
        let (mut functions, mut variables) = (0.., 0..);
        for (id, symbol) in &module.context.symbols {
            let entry = &mut entries[id.index()];
            match &symbol.kind {
                &SymbolKind::Function(function) if !module.functions[function].is_declaration() => {
                    let function = &module.functions[function];
                    let scalars =
                        (0..128).zip(&function.params).filter(|(_, it)| it.flags.contains(ParameterFlags::IN_REGISTER));
                    entry.reference = functions.next().map(SymbolRef::Function);
                    entry.is_kernel = function.is_kernel();
                    entry.scalar_parameters = scalars.map(|(index, _)| 1 << index).sum();
                    let is_exported =
                        symbol.linkage != Linkage::Internal && symbol.visibility != ir::Visibility::Hidden;
                    entry.is_address_taken |= is_exported || symbol.is_kept;
                }
                SymbolKind::Variable(variable) => {
                    if matches!(
                        symbol.address_space,
                        AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::FLAT
                    ) {
                        entry.reference = variables.next().map(SymbolRef::Data);
                    }
                    for address in variable.initializer.iter().flat_map(|initializer| &initializer.addresses) {
                        entries[address.symbol.index()].is_address_taken = true;
                    }
                }
                _ => {}
            }
        }
        if entries.iter().any(|entry| matches!(entry.reference, Some(SymbolRef::Function(_))) && !entry.is_kernel) {
            module.functions.values().for_each(|function| note_addresses(function, &mut entries));
        }
        Symbols(entries)
    }

    pub fn data(&self, module: &Module) -> Result<Vec<Data>> {
        let mut data = Vec::new();
        for (id, symbol) in &module.context.symbols {
            let (SymbolKind::Variable(variable), Some(_)) = (&symbol.kind, self[id].reference) else { continue };
            let addresses = variable.initializer.iter().flat_map(|initializer| &initializer.addresses);
            let pointers = addresses.map(|address| {
                let target = self[address.symbol]
                    .reference
                    .ok_or_else(|| undefined(&module.context, address.symbol, symbol.loc))?;
                Ok(Pointer { offset: address.offset, target, addend: address.addend })
            });
            let (binding, visibility) = linkage(symbol);
            data.push(Data {
                name: name(module, id),
                binding,
                visibility,
                external: variable.initializer.is_none(),
                constant: variable.is_constant,
                section: None,
                align: variable.align.max(1),
                size: module.context.types.alloc_size(variable.ty),
                bytes: variable.initializer.as_ref().map(|initializer| initializer.bytes.clone()).unwrap_or_default(),
                pointers: pointers.collect::<Result<_>>()?,
            });
        }
        Ok(data)
    }
}

/// Marks the symbols that a function uses other than as callees.
fn note_addresses(function: &ir::Function, entries: &mut [Entry]) {
    let aggregates =
        (0..function.value_count()).map(ir::Value::new).filter(|&value| function[value].op == Op::ConstAggregate);
    for user in function.all_insts().chain(aggregates) {
        let operands = function.args(user).skip((function[user].op == Op::Call).into());
        operands.filter_map(|arg| function.as_global(arg)).for_each(|id| entries[id.index()].is_address_taken = true);
    }
}
