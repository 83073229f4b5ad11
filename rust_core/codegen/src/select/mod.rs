//! Instruction selection: from legal IR to machine IR.
//!
//! Arithmetic and intrinsics go by the target's rules, largest pattern first. Memory accesses, calls and inline
//! assembly are selected here, from the target's tables. A uniform value stays on the scalar unit if its operands are
//! there and a scalar rule exists; any other is in VGPRs, but for booleans, which are lane masks in SGPRs.

mod address;
mod assembly;
mod calls;
mod dead;
mod draft;
mod fit;
mod foresight;
mod frame;
mod kernel;
mod memory;
mod operands;
mod pair;
mod recipe;
mod selector;
mod symbols;
mod target;
mod uses;

use amdgpu_ir::{Module, Result, SymbolId, SymbolKind};

use crate::control_flow::{Plan, assemble, prepare};
use crate::{Target, mir};
use selector::Selector;
use symbols::Symbols;
pub use target::SelectionTarget;

/// With more, a function has left the cache when its turn comes.
const CACHED_FUNCTIONS: usize = 32;

/// The IR is changed on the way, and keeps its meaning.
pub fn select_module(module: &mut Module, target: &Target) -> Result<mir::Module> {
    let symbols = Symbols::new(module);
    let mut functions = Vec::new();
    for id in module.context.symbols.keys() {
        if symbols[id].reference.is_some() {
            functions.extend(select_function(module, id, target, &symbols)?);
        }
    }
    let version = module.context.code_object_version.unwrap_or(0) as u8;
    let printf = module.context.printf_formats.clone();
    Ok(mir::Module { functions, data: symbols.data(module)?, version, printf, ..mir::Module::default() })
}

fn select_function(
    module: &mut Module,
    id: SymbolId,
    target: &Target,
    symbols: &Symbols,
) -> Result<Option<mir::Function>> {
    let SymbolKind::Function(function) = module.context.symbols[id].kind else { return Ok(None) };
    if module.functions.len() > CACHED_FUNCTIONS {
        module.functions[function].prefetch();
    }
    target.selection.rules.prefetch_index(&module.functions[function]);
    let shape = prepare(&mut module.functions[function], &mut module.context);
    let known_bits = module.functions[function].take_known_bits();
    let (function, context) = (&module.functions[function], &module.context);
    let (binding, visibility) = symbols::linkage(&context.symbols[id]);
    let mut machine = mir::Function {
        name: symbols::name(module, id),
        binding,
        visibility,
        loc: function.loc,
        is_address_taken: symbols[id].is_address_taken && !function.is_kernel(),
        budget: kernel::budget(function),
        ..mir::Function::default()
    };
    let plan = Plan::new(function, &shape);
    target.selection.rules.prefetch_filters(function);
    let mut selector = Selector::new((function, context), target, symbols, (&shape, &plan), known_bits, &mut machine);
    let inputs = selector.receive_inputs(&target.finalize)?;
    selector.open_frame();
    selector.select_blocks()?;
    let Selector { mut bodies, mut variables, unresolved, .. } = selector;
    if let Some((symbol, loc)) = unresolved {
        return Err(symbols::undefined(context, symbol, loc));
    }
    variables.extend_from_slice(&machine.file);
    dead::remove_dead(&mut bodies, &machine, &target.isa, &variables).prefetch_rows(target);
    machine.kernel = function.is_kernel().then(|| Box::new(kernel::describe(function, inputs)));
    assemble(&mut machine, &target.isa, &target.selection.masks, &plan, bodies);
    Ok(Some(machine))
}
