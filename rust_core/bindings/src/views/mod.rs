//! Python's views of the IR. A view is a handle: each use checks that what it names still exists.

mod analyses;
mod block;
mod edit;
mod function;
mod instruction;
mod machine;
mod machine_checks;
mod pointers;
mod trigger;
mod types;
mod value;

use std::collections::BTreeMap;

use amdgpu_ir::{self as ir, Context, EntityRef, FunctionId};
use pyo3::prelude::*;

use crate::errors::guarded;
use crate::module::Module;
use analyses::Analyses;
pub use function::{Function, functions, leave_pass};

pyo3::import_exception!(amdgpu_cc.errors, EditError);
pyo3::import_exception!(amdgpu_cc.errors, StaleHandleError);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<block::Block>()?;
    module.add_class::<block::Loop>()?;
    module.add_class::<function::Function>()?;
    module.add_class::<function::Location>()?;
    module.add_class::<instruction::Instruction>()?;
    module.add_class::<machine::MachineCode>()?;
    module.add_function(wrap_pyfunction!(machine::machine_trigger, module)?)?;
    module.add_function(wrap_pyfunction!(machine::take_machine_matches, module)?)?;
    module.add_class::<trigger::Triggers>()?;
    module.add_class::<types::TypeView>()?;
    module.add_class::<value::Value>()?;
    module.add_function(wrap_pyfunction!(function::enter_pass, module)?)?;
    module.add_function(wrap_pyfunction!(function::leave_pass, module)?)?;
    module.add_function(wrap_pyfunction!(trigger::take_matches, module)?)
}

/// What the views of one module share.
#[derive(Default)]
pub struct State {
    /// Views of an earlier generation are stale.
    generation: u64,
    /// The name and the `PassContext` of the pass that is running.
    pass: Option<(String, Py<PyAny>)>,
    analyses: Vec<Analyses>,
    matches: Vec<trigger::Found>,
    /// These two are by the index of a machine function.
    numberings: BTreeMap<usize, machine::Numbering>,
    machine_matches: Vec<(usize, Vec<u32>)>,
}

impl State {
    /// Call this before anything but a view changes the module.
    fn invalidate(&mut self) {
        self.generation += 1;
        self.analyses.clear();
        self.numberings.clear();
    }

    /// A copy of the module has no views, but must verify the same edits.
    pub fn for_copy(&self) -> State {
        State { analyses: self.analyses.iter().map(Analyses::for_copy).collect(), ..State::default() }
    }

    /// Whether a view has changed the function since it was last verified.
    fn is_edited(&self, id: FunctionId) -> bool {
        self.analyses.get(id.index()).is_some_and(|analyses| analyses.is_edited)
    }
}

enum Fault {
    Stale(&'static str),
    Edit(String),
    Python(PyErr),
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Fault {
        Fault::Python(error)
    }
}

impl From<ir::Error> for Fault {
    fn from(error: ir::Error) -> Fault {
        Fault::Edit(error.message)
    }
}

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> PyErr {
        match fault {
            Fault::Stale(cause) => StaleHandleError::new_err(format!("stale handle: {cause}")),
            Fault::Edit(message) => EditError::new_err(message),
            Fault::Python(error) => error,
        }
    }
}

type Outcome<T> = Result<T, Fault>;

fn refuse<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Fault::Edit(message.into()))
}

/// Lends the module to `work` if views of this generation still hold.
fn with_module<T>(
    py: Python,
    module: &Py<Module>,
    generation: u64,
    work: impl FnOnce(&mut Module) -> Outcome<T>,
) -> PyResult<T> {
    let mut module = module.try_borrow_mut(py)?;
    if module.unit.views.generation != generation {
        return Err(Fault::Stale("it was made before the current pass").into());
    }
    Ok(guarded("a view of the IR", || Ok(work(&mut module))).map_err(Fault::from)??)
}

/// One function, borrowed for the length of a call from Python.
struct Scope<'a> {
    py: Python<'a>,
    owner: &'a Py<Function>,
    function: &'a mut ir::Function,
    context: &'a mut Context,
    analyses: &'a mut Analyses,
    pass: Option<&'a (String, Py<PyAny>)>,
}

fn with_function<T>(py: Python, owner: &Py<Function>, work: impl FnOnce(&mut Scope) -> Outcome<T>) -> PyResult<T> {
    let &Function { ref module, generation, id } = owner.get();
    with_module(py, module, generation, |module| {
        let (ir, state) = (&mut module.unit.ir, &mut module.unit.views);
        if state.analyses.len() != ir.functions.len() {
            state.analyses.resize_with(ir.functions.len(), Analyses::default);
        }
        let (function, analyses) = (&mut ir.functions[id], &mut state.analyses[id.index()]);
        work(&mut Scope { py, owner, function, context: &mut ir.context, analyses, pass: state.pass.as_ref() })
    })
}
