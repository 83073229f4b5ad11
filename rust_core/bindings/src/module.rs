//! A module on its way through the pipeline.

use std::time::Instant;

use amdgpu_codegen::finalize::Output;
use amdgpu_codegen::mir;
use amdgpu_ir::{self as ir, Result, Severity};
use pyo3::prelude::*;

use crate::errors::{compile_error, guarded};
use crate::plan::{Flow, Plan};
use crate::tables::Intrinsics;

/// A module in each form that it has reached.
pub struct Unit {
    pub ir: ir::Module,
    /// From selection until finalisation.
    pub machine: Option<mir::Module>,
    pub output: Option<Output>,
    /// The linked code object.
    pub binary: Option<Vec<u8>>,
}

#[pyclass(module = "amdgpu_cc._core")]
pub struct Module {
    pub unit: Unit,
    /// Each step that ran, with its seconds.
    #[pyo3(get)]
    timings: Vec<(String, f64)>,
}

impl Module {
    fn run_steps(&mut self, plan: &Plan, start: usize, timed: bool) -> Result<Option<usize>> {
        for (index, step) in plan.steps.iter().enumerate().skip(start) {
            let began = timed.then(Instant::now);
            let flow = guarded(&step.name, || (step.action)(&mut self.unit, plan.job()))?;
            self.timings.extend(began.map(|began| (step.name.clone(), began.elapsed().as_secs_f64())));
            if flow == Flow::EnterPython {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

#[pymethods]
impl Module {
    #[new]
    fn new(intrinsics: &Intrinsics) -> Module {
        Module {
            unit: Unit { ir: ir::Module::new(intrinsics.table.clone()), machine: None, output: None, binary: None },
            timings: Vec::new(),
        }
    }

    /// Runs the steps from `start` on. Stops early, with its index, after one that wants Python.
    #[pyo3(signature = (plan, start = 0, timed = false))]
    fn run(&mut self, py: Python, plan: &Plan, start: usize, timed: bool) -> PyResult<Option<usize>> {
        py.detach(|| self.run_steps(plan, start, timed))
            .map_err(|error| compile_error(error, &self.unit.ir.context.sources))
    }

    fn binary(&self) -> Option<&[u8]> {
        self.unit.binary.as_deref()
    }

    /// Each as its severity, pass, message, file, line and column.
    fn diagnostics(&self) -> Vec<(&str, &str, &str, String, u32, u32)> {
        let context = &self.unit.ir.context;
        (context.diagnostics.iter())
            .map(|diagnostic| {
                let severity = if diagnostic.severity == Severity::Warning { "warning" } else { "remark" };
                let place = context.sources.place(diagnostic.loc).unwrap_or_default();
                (severity, &*diagnostic.pass, &*diagnostic.message, place.file, place.line, place.column)
            })
            .collect()
    }
}
