//! A pipeline made ready for one target and one set of options.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use amdgpu_ir::{Op, OptionValue, Options, Result};
use pyo3::prelude::*;

use crate::module::Unit;
use crate::passes::NativePass;
use crate::tables::Tables;

/// What a pass may read beside the unit that it changes.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub tables: &'a Tables,
    pub options: &'a Options,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// Return to Python, which calls the pass's `enter` and goes on with the next step.
    EnterPython,
}

type Closure = dyn Fn(&mut Unit, Job) -> Result<Flow> + Send + Sync;

#[derive(Clone)]
enum Action {
    Native(NativePass),
    Closure(Arc<Closure>),
}

/// What a pass does with the GIL released: all its work, or the scan for its trigger.
#[pyclass(frozen, module = "amdgpu_cc._core")]
#[derive(Clone)]
pub struct Step {
    #[pyo3(get)]
    pub name: String,
    action: Action,
    /// It has nothing to do in IR that has none of these, unless there are none.
    roots: [Option<Op>; 4],
}

impl Step {
    pub fn new(name: &str, action: impl Fn(&mut Unit, Job) -> Result<Flow> + Send + Sync + 'static) -> Step {
        Step { name: name.into(), action: Action::Closure(Arc::new(action)), roots: [None; 4] }
    }

    pub fn native(name: &str, pass: NativePass) -> Step {
        Step { name: name.into(), action: Action::Native(pass), roots: [None; 4] }
    }

    /// For a step that looks only at these operations. Most functions lack them, and then no table of its is touched.
    pub fn only_with(mut self, ops: &[Op]) -> Step {
        if ops.len() <= self.roots.len() && !ops.iter().any(|&op| op == Op::Phi || op.is_terminator()) {
            self.roots = std::array::from_fn(|index| ops.get(index).copied());
        }
        self
    }

    fn is_idle(&self, unit: &Unit) -> bool {
        let is_made = |&op: &Op| unit.ir.functions.values().any(|function| function.has_made(op));
        self.roots[0].is_some() && unit.is_ir() && !self.roots.iter().flatten().any(is_made)
    }

    pub fn takes_functions_apart(&self) -> bool {
        matches!(self.action, Action::Native(NativePass::EachFunction(_) | NativePass::TryEachFunction(_)))
    }

    /// `functions` counts only for a step that takes them apart.
    pub fn run(&self, unit: &mut Unit, functions: Range<usize>, job: Job) -> Result<Flow> {
        match &self.action {
            Action::Native(pass) => pass.run(unit, functions, job).map(|()| Flow::Continue),
            Action::Closure(_) if self.is_idle(unit) => Ok(Flow::Continue),
            Action::Closure(closure) => closure(unit, job),
        }
    }
}

#[pymethods]
impl Step {
    /// A step that always enters Python.
    #[staticmethod]
    fn pause(name: &str) -> Step {
        Step::new(name, |_, _| Ok(Flow::EnterPython))
    }
}

#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct Plan {
    pub tables: Py<Tables>,
    pub steps: Vec<Step>,
    pub options: Options,
}

impl Plan {
    pub fn job(&self) -> Job<'_> {
        Job { tables: self.tables.get(), options: &self.options }
    }
}

#[pymethods]
impl Plan {
    #[new]
    fn new(
        tables: Py<Tables>,
        steps: Vec<Step>,
        opt_level: u8,
        verify: bool,
        debug_lines: bool,
        options: HashMap<String, Bound<PyAny>>,
    ) -> PyResult<Plan> {
        let convert = |(name, value): (String, Bound<PyAny>)| {
            let flag = value.extract().map(OptionValue::Flag);
            let number = flag.or_else(|_| value.extract().map(OptionValue::Number));
            Ok((name, number.or_else(|_| value.extract().map(OptionValue::Text))?))
        };
        let named = options.into_iter().map(convert).collect::<PyResult<_>>()?;
        Ok(Plan { tables, steps, options: Options { opt_level, verify, debug_lines, named } })
    }
}
