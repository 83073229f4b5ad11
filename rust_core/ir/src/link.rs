//! Joins the symbols of several inputs by name, and aliases to what they name.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    EntityRef, Error, Function, Linkage, Module, Op, Parameter, Result, Symbol, SymbolId, SymbolKind, Type, Value,
};

/// Which of two symbols of one name stays: the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declared,
    Replaceable,
    Strong,
}

fn strength(module: &Module, id: SymbolId) -> Strength {
    let symbol = &module.context.symbols[id];
    match &symbol.kind {
        &SymbolKind::Function(function) if module.functions[function].is_declaration() => Strength::Declared,
        SymbolKind::Variable(variable) if variable.initializer.is_none() => Strength::Declared,
        _ if symbol.linkage == Linkage::External => Strength::Strong,
        _ => Strength::Replaceable,
    }
}

/// Links the symbols from `first_new` on with those before them.
pub(crate) fn link(module: &mut Module, first_new: usize) -> Result<()> {
    let symbols = &module.context.symbols;
    let live = symbols.keys().filter(|&id| !matches!(symbols[id].kind, SymbolKind::Removed));
    let (internal, shared): (Vec<_>, Vec<_>) = live.partition(|&id| symbols[id].linkage == Linkage::Internal);
    let mut by_name = FxHashMap::default();
    let mut merges = Vec::new();
    for id in shared {
        let Some(old) = by_name.insert(&symbols[id].name, id).filter(|_| id.index() >= first_new) else { continue };
        let fail = |fault: &str| Err(Error::new(symbols[id].loc, format!("'@{}' {fault}", symbols[id].name)));
        let kind = |id: SymbolId| (std::mem::discriminant(&symbols[id].kind), symbols[id].address_space);
        if kind(old) != kind(id) {
            return fail("is another kind of symbol, or in another address space, in an earlier input");
        }
        merges.push(match (strength(module, old), strength(module, id)) {
            (Strength::Strong, Strength::Strong) => return fail("is defined in an earlier input too"),
            (earlier, later) if later > earlier => (old, id),
            _ => (id, old),
        });
    }
    let mut names: FxHashSet<String> = by_name.into_keys().cloned().collect();
    for id in internal {
        let name = &mut module.context.symbols[id].name;
        while !names.insert(name.clone()) {
            *name = format!("{name}.{}", id.index());
        }
    }
    redirect(module, &merges)
}

/// Refuses a call that does not fit its callee. In a function that is not exported, and may well be unused, it becomes
/// a call of a function that is not defined: an error only if it remains.
pub(crate) fn check_calls(module: &mut Module) -> Result<()> {
    for id in module.functions.keys() {
        if !module.functions[id].has_made(Op::Call) {
            continue;
        }
        for call in module.functions[id].insts_with(Op::Call).collect::<Vec<_>>() {
            let (caller, context) = (&module.functions[id], &module.context);
            let Some(fault) = crate::verify::call_fault(module, caller, call) else { continue };
            let exported = context.symbols[caller.symbol].linkage == Linkage::External;
            let Some(named) = caller.as_global(caller.arg(call, 0)).filter(|_| !exported) else {
                return Err(Error::new(caller[call].loc, fault));
            };
            let params = caller.args(call).skip(1).map(|argument| Parameter::new(caller[argument].ty)).collect();
            let missing = Function::new(context.symbols.next_key(), params, caller[call].ty);
            let (named, ty) = (&context.symbols[named], missing.type_name(&context.types));
            let (name, kind) =
                (format!("{} of type {ty}", named.name), SymbolKind::Function(module.functions.next_key()));
            let symbol = Symbol { name, kind, linkage: Linkage::External, is_kept: false, ..*named };
            let symbol = module.context.symbols.push(symbol);
            module.functions.push(missing);
            let address = module.functions[id].global(Type::FLAT_PTR, symbol);
            module.functions[id].set_arg(call, 0, address);
        }
    }
    Ok(())
}

/// Removes the first symbol of each pair, and makes its uses those of the second.
pub(crate) fn redirect(module: &mut Module, merges: &[(SymbolId, SymbolId)]) -> Result<()> {
    if merges.is_empty() {
        return Ok(());
    }
    let mut successors: FxHashMap<SymbolId, SymbolId> = merges.iter().copied().collect();
    for &(old, _) in merges {
        let chain = std::iter::successors(Some(old), |symbol| successors.get(symbol).copied());
        let new = chain.take(crate::limits::NESTING as usize).last().filter(|new| !successors.contains_key(new));
        let symbols = &mut module.context.symbols;
        let new = new.ok_or_else(|| Error::new(symbols[old].loc, "this alias never reaches a definition"))?;
        successors.insert(old, new);
        symbols[new].is_kept |= symbols[old].is_kept;
        if let SymbolKind::Function(function) = std::mem::replace(&mut symbols[old].kind, SymbolKind::Removed) {
            module.functions[function].clear_body();
        }
    }
    for function in module.functions.values_mut() {
        for value in (0..function.value_count()).map(Value::new) {
            if function[value].op == Op::Global
                && let Some(&new) = successors.get(&SymbolId::new(function[value].imm as usize))
            {
                let address = function.global(function[value].ty, new);
                function.replace(value, address);
            }
        }
    }
    for symbol in module.context.symbols.values_mut() {
        if let SymbolKind::Variable(variable) = &mut symbol.kind {
            for address in variable.initializer.iter_mut().flat_map(|initializer| &mut initializer.addresses) {
                address.symbol = *successors.get(&address.symbol).unwrap_or(&address.symbol);
            }
        }
    }
    Ok(())
}
