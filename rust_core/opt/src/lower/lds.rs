//! Gives each LDS variable a constant address.
//!
//! A variable that a called function names has one address in all kernels, so those come first. Each kernel's own
//! follow the last of them that it can reach, and dynamic LDS follows those.

use std::cmp::Reverse;

use amdgpu_ir::{
    AddressSpace, Builder, Context, EntityRef, Error, FunctionId, Module, Op, Result, SymbolId, SymbolKind, Type,
};

use super::LoweringTarget;
use super::call_graph::CallGraph;

#[derive(Clone, Copy)]
struct Variable {
    symbol: SymbolId,
    /// Zero for dynamic LDS.
    size: u64,
    align: u64,
}

fn lds_variable(context: &Context, symbol: SymbolId) -> Option<Variable> {
    let data = &context.symbols[symbol];
    let SymbolKind::Variable(variable) = &data.kind else { return None };
    let (size, align) = (context.types.alloc_size(variable.ty), variable.align.max(1));
    // More alignment allows wider accesses, and costs nothing for a size that is a multiple of it.
    let align = if size == 0 { align } else { align.max(1 << size.trailing_zeros().min(4)) };
    (data.address_space == AddressSpace::LOCAL).then_some(Variable { symbol, size, align })
}

/// Lays variables out from `start` on, and returns where they end.
fn place(variables: &mut Vec<Variable>, start: u64, addresses: &mut [u64]) -> u64 {
    variables.sort_by_key(|variable| (Reverse(variable.align), variable.symbol));
    variables.dedup_by_key(|variable| variable.symbol);
    variables.iter().filter(|variable| variable.size != 0).fold(start, |end, variable| {
        addresses[variable.symbol.index()] = end.div_ceil(variable.align).saturating_mul(variable.align);
        addresses[variable.symbol.index()].saturating_add(variable.size)
    })
}

pub fn lay_out_lds(module: &mut Module, target: &LoweringTarget) -> Result<()> {
    let is_local = |symbol: SymbolId| module.context.symbols[symbol].address_space == AddressSpace::LOCAL;
    if !module.context.symbols.keys().any(is_local) {
        return Ok(());
    }
    check_initializers(&module.context)?;
    let graph = CallGraph::new(module);
    let add_named = |context: &Context, id: FunctionId, variables: &mut Vec<Variable>| {
        let named = graph.variables[id].iter().filter_map(|&(_, symbol)| lds_variable(context, symbol));
        named.for_each(|variable| variables.push(variable));
    };
    let (mut variables, count) = (Vec::new(), module.context.symbols.len());
    for (id, _) in module.functions.iter().filter(|(_, function)| !function.is_kernel()) {
        add_named(&module.context, id, &mut variables);
    }
    let (mut addresses, mut is_common) = (vec![0; count], vec![false; count]);
    variables.iter().for_each(|variable| is_common[variable.symbol.index()] = true);
    place(&mut variables, 0, &mut addresses);
    for (id, function) in &mut module.functions {
        let context = &mut module.context;
        if function.is_kernel() {
            variables.clear();
            graph.reachable_from(id).into_iter().for_each(|id| add_named(context, id, &mut variables));
            let (mut start, mut dynamic_align) = (0, 1);
            variables.retain(|&Variable { symbol, size, align }| {
                dynamic_align = dynamic_align.max(if size == 0 { align } else { 1 });
                if is_common[symbol.index()] {
                    start = start.max(addresses[symbol.index()].saturating_add(size));
                }
                !is_common[symbol.index()]
            });
            let bytes =
                place(&mut variables, start, &mut addresses).div_ceil(dynamic_align).saturating_mul(dynamic_align);
            if bytes > target.lds_bytes.into() {
                let (name, limit) = (&context.symbols[function.symbol].name, target.lds_bytes);
                let message = format!("the kernel '{name}' needs {bytes} bytes of LDS, and the processor has {limit}");
                return Err(Error::new(function.loc, message));
            }
            function.layout.lds_bytes = bytes as u32;
        }
        for &(leaf, symbol) in &graph.variables[id] {
            let address = match lds_variable(context, symbol) {
                None => continue,
                Some(Variable { size: 1.., .. }) => {
                    function.constant(Type::LOCAL_PTR, addresses[symbol.index()] & 0xffff_ffff)
                }
                _ if function.is_kernel() => function.constant(Type::LOCAL_PTR, function.layout.lds_bytes.into()),
                _ => {
                    let first = function.first_after_phis(function.entry());
                    let mut b = Builder::before(function, context, first);
                    let size = b.intrinsic(target.intrinsics.static_lds_size, Type::I32, &[]);
                    b.op(Op::IntToPtr, Type::LOCAL_PTR, &[size])
                }
            };
            function.replace(leaf, address);
        }
    }
    for symbol in module.context.symbols.values_mut() {
        if symbol.address_space == AddressSpace::LOCAL && matches!(symbol.kind, SymbolKind::Variable(_)) {
            symbol.kind = SymbolKind::Removed;
        }
    }
    Ok(())
}

fn check_initializers(context: &Context) -> Result<()> {
    for symbol in context.symbols.values() {
        let SymbolKind::Variable(amdgpu_ir::Variable { initializer: Some(initializer), .. }) = &symbol.kind else {
            continue;
        };
        if symbol.address_space == AddressSpace::LOCAL && !initializer.is_undefined {
            return Err(Error::new(
                symbol.loc,
                format!("the LDS variable '{}' cannot have an initializer", symbol.name),
            ));
        }
        if initializer
            .addresses
            .iter()
            .any(|address| context.symbols[address.symbol].address_space == AddressSpace::LOCAL)
        {
            return Err(Error::new(
                symbol.loc,
                format!("the initializer of '{}' cannot hold an LDS address", symbol.name),
            ));
        }
    }
    Ok(())
}
