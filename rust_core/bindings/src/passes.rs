//! The native passes, by the names that `pipeline.py` gives them.

use std::ops::Range;

use amdgpu_codegen::private_objects::assign_private_objects;
use amdgpu_ir::{Context, EntityRef, Function, FunctionId, Result};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use crate::back_end;
use crate::module::Unit;
use crate::plan::{Job, Step};

#[derive(Clone, Copy)]
pub enum NativePass {
    Whole(fn(&mut Unit, Job) -> Result<()>),
    /// These run on each function that has a body, and look at no other.
    EachFunction(fn(&mut Function, &mut Context, Job)),
    TryEachFunction(fn(&mut Function, &mut Context, Job) -> Result<()>),
}

impl NativePass {
    /// `functions` says which, by their numbers, unless the pass takes the module whole.
    pub fn run(self, unit: &mut Unit, functions: Range<usize>, job: Job) -> Result<()> {
        for id in functions.map(FunctionId::new) {
            let (function, context) = (&mut unit.ir.functions[id], &mut unit.ir.context);
            match self {
                NativePass::Whole(_) => break,
                _ if function.is_declaration() => {}
                NativePass::EachFunction(pass) => pass(function, context, job),
                NativePass::TryEachFunction(pass) => pass(function, context, job)?,
            }
        }
        if let NativePass::Whole(pass) = self { pass(unit, job) } else { Ok(()) }
    }
}

#[rustfmt::skip]
const NATIVE_PASSES: &[(&str, NativePass)] = &[
    // Machine code.
    ("select", NativePass::Whole(back_end::select)),
    ("amdgpu-private-object-vgprs", NativePass::Whole(|unit, _| unit.machine().map(assign_private_objects))),
    ("schedule", NativePass::Whole(back_end::schedule)),
    ("allocate-registers", NativePass::Whole(back_end::allocate_registers)),
    ("finalize", NativePass::Whole(back_end::finalize)),
];

#[pyfunction]
pub fn native_step(name: &str) -> PyResult<Step> {
    let &(_, run) = (NATIVE_PASSES
        .iter()
        .chain(crate::middle_end::PASSES)
        .chain(crate::lowering::PASSES)
        .find(|(known, _)| *known == name))
    .ok_or_else(|| PyKeyError::new_err(format!("no native pass is called '{name}'")))?;
    Ok(Step::native(name, run))
}
