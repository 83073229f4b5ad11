//! Removes instructions, functions and variables that nothing needs.

use amdgpu_ir::{Context, EntityRef, Function, Linkage, Module, Op, SymbolId, SymbolKind, Value};

/// Removes the instructions that have no use and no effect, and then those that only they used.
pub fn remove_unused(function: &mut Function, context: &Context) {
    // Newest first, most operands are still to come.
    let (mut count, mut passed) = (function.value_count(), Vec::new());
    while let Some(inst) = passed.pop().or_else(|| function.last_unused(count).inspect(|next| count = next.index())) {
        if (function.use_count(inst) == 0) & function.block_of(inst).is_some()
            && (function[inst].op.is_arithmetic() || !function.has_side_effects(context, inst))
        {
            let is_passed = |arg: Value| (arg.index() > count) & function.block_of(arg).is_some();
            if function.any_arg(inst, is_passed) {
                function.args(inst).filter(|&arg| is_passed(arg)).for_each(|arg| passed.push(arg));
            }
            function.erase(inst);
        }
    }
}

/// Keeps what an instruction with side effects depends on, so dead cycles of phis go too.
pub fn remove_dead_code(function: &mut Function, context: &Context) {
    if !function.control_flow().has_cycles() {
        return remove_unused(function, context);
    }
    let mut is_live = vec![false; function.value_count()];
    let (mut work, mut doubtful) = (Vec::new(), Vec::with_capacity(32));
    // Backwards, most users are seen before their operands, and each value is visited once.
    for block in function.blocks().rev() {
        for inst in function.insts_reversed(block) {
            if is_live[inst.index()] | (function[inst].op == Op::Store) | function[inst].op.is_terminator()
                || function.has_side_effects(context, inst)
            {
                is_live[inst.index()] = true;
                function.visit_args(inst, |arg| is_live[arg.index()] = true);
            } else {
                doubtful.push(inst);
            }
        }
    }
    work.extend(doubtful.iter().filter(|inst| is_live[inst.index()]));
    while let Some(inst) = work.pop() {
        for arg in function.args(inst) {
            if !std::mem::replace(&mut is_live[arg.index()], true) {
                work.push(arg);
            }
        }
    }
    doubtful.into_iter().filter(|inst: &Value| !is_live[inst.index()]).for_each(|inst| function.erase(inst));
}

/// Removes internal and link-once symbols, and declarations, that no kernel or other visible symbol leads to.
pub fn remove_dead_symbols(module: &mut Module) {
    let symbols = &module.context.symbols;
    let is_root = |id: &SymbolId| {
        let symbol = &symbols[*id];
        let is_visible = matches!(symbol.linkage, Linkage::External | Linkage::Weak) || symbol.is_kept;
        match &symbol.kind {
            &SymbolKind::Function(id) => {
                let function = &module.functions[id];
                !function.is_declaration() && (is_visible || function.is_kernel())
            }
            SymbolKind::Variable(variable) => is_visible && variable.initializer.is_some(),
            SymbolKind::Removed => true,
        }
    };
    if symbols.keys().all(|id| is_root(&id)) {
        return;
    }
    let mut work: Vec<SymbolId> = symbols.keys().filter(is_root).collect();
    let mut is_live = vec![false; symbols.len()];
    while let Some(id) = work.pop() {
        if std::mem::replace(&mut is_live[id.index()], true) {
            continue;
        }
        match &symbols[id].kind {
            &SymbolKind::Function(id) => push_used_symbols(&module.functions[id], &mut work),
            SymbolKind::Variable(variable) => {
                work.extend(variable.initializer.iter().flat_map(|data| &data.addresses).map(|address| address.symbol));
            }
            SymbolKind::Removed => {}
        }
    }
    for (_, symbol) in module.context.symbols.iter_mut().filter(|(id, _)| !is_live[id.index()]) {
        if let SymbolKind::Function(id) = std::mem::replace(&mut symbol.kind, SymbolKind::Removed) {
            module.functions[id].clear_body();
        }
    }
}

fn push_used_symbols(function: &Function, symbols: &mut Vec<SymbolId>) {
    let used = function.values_with(Op::Global).filter(|&global| function.use_count(global) != 0);
    symbols.extend(used.filter_map(|global| function.as_global(global)));
}
