//! Gives each LDS variable a constant address.
//!
//! A variable that a called function names has one address in all kernels, so those come first. Each kernel's own
//! follow the last of them that it can reach, and dynamic LDS follows those.

use std::cmp::Reverse;

use amdgpu_ir::{
    AddressSpace, Builder, Context, Error, FunctionId, Module, Op, Result, SecondaryMap, SymbolId, SymbolKind, Type,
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
fn place(mut variables: Vec<Variable>, start: u64, addresses: &mut SecondaryMap<SymbolId, u64>) -> u64 {
    variables.sort_by_key(|variable| (Reverse(variable.align), variable.symbol));
    variables.dedup_by_key(|variable| variable.symbol);
    variables.iter().filter(|variable| variable.size != 0).fold(start, |end, variable| {
        addresses[variable.symbol] = end.div_ceil(variable.align).saturating_mul(variable.align);
        addresses[variable.symbol].saturating_add(variable.size)
    })
}

pub fn lay_out_lds(module: &mut Module, target: &LoweringTarget) -> Result<()> {
    let all: Vec<Variable> =
        module.context.symbols.keys().filter_map(|symbol| lds_variable(&module.context, symbol)).collect();
    if all.is_empty() {
        return Ok(());
    }
    check_initializers(&module.context)?;
    let graph = CallGraph::new(module);
    let named_by = |context: &Context, id: FunctionId| -> Vec<Variable> {
        graph.variables[id].iter().filter_map(|&(_, symbol)| lds_variable(context, symbol)).collect()
    };
    let called = module.functions.iter().filter(|(_, function)| !function.is_kernel());
    let common: Vec<Variable> = called.flat_map(|(id, _)| named_by(&module.context, id)).collect();
    let (mut addresses, mut is_common) = (SecondaryMap::new(), SecondaryMap::<SymbolId, bool>::new());
    common.iter().for_each(|variable| is_common[variable.symbol] = true);
    place(common, 0, &mut addresses);
    for (id, function) in &mut module.functions {
        let context = &mut module.context;
        if function.is_kernel() {
            let reached: Vec<Variable> =
                graph.reachable_from(id).into_iter().flat_map(|id| named_by(context, id)).collect();
            let dynamic_align = reached.iter().filter(|it| it.size == 0).map(|it| it.align).max().unwrap_or(1);
            let (common, own): (Vec<Variable>, _) =
                reached.into_iter().partition(|variable| is_common[variable.symbol]);
            let start = common.iter().map(|variable| addresses[variable.symbol].saturating_add(variable.size)).max();
            let bytes =
                place(own, start.unwrap_or(0), &mut addresses).div_ceil(dynamic_align).saturating_mul(dynamic_align);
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
                Some(Variable { size: 1.., .. }) => function.constant(Type::LOCAL_PTR, addresses[symbol] & 0xffff_ffff),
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
    all.iter().for_each(|variable| module.context.symbols[variable.symbol].kind = SymbolKind::Removed);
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
