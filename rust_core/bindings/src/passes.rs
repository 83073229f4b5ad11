//! The native passes, by the names that `pipeline.py` gives them.

use amdgpu_codegen::private_objects::assign_private_objects;
use amdgpu_ir::Result;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;

use crate::back_end;
use crate::module::Unit;
use crate::plan::{Job, Step};

pub type NativePass = fn(&mut Unit, Job) -> Result<()>;

#[rustfmt::skip]
const NATIVE_PASSES: &[(&str, NativePass)] = &[
    // Machine code.
    ("select", back_end::select),
    ("amdgpu-private-object-vgprs", |unit, _| unit.machine().map(assign_private_objects)),
    ("schedule", back_end::schedule),
    ("allocate-registers", back_end::allocate_registers),
    ("finalize", back_end::finalize),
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
