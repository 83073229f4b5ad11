//! The frozen tables of a target. `amdgpu_cc.tables` makes and stores each section, as JSON.

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use amdgpu_ir::IntrinsicTable;
use amdgpu_isa::Isa;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde::de::DeserializeOwned;

pub fn bad_section(name: &str, cause: impl std::fmt::Display) -> PyErr {
    PyValueError::new_err(format!("the description of the {name} is wrong: {cause}"))
}

pub fn thaw<T: DeserializeOwned>(name: &str, frozen: &[u8]) -> PyResult<T> {
    serde_json::from_slice(frozen).map_err(|cause| bad_section(name, cause))
}

/// The instruction set of one processor at one wave size: all that the emulator needs.
#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct Instructions {
    pub isa: Arc<Isa>,
}

#[pymethods]
impl Instructions {
    #[new]
    fn new(frozen: &[u8]) -> PyResult<Self> {
        Ok(Self { isa: Arc::new(thaw("instructions", frozen)?) })
    }
}

/// The intrinsics, which are the same for all processors: all that the parser needs.
#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct Intrinsics {
    pub table: Arc<IntrinsicTable>,
}

#[pymethods]
impl Intrinsics {
    #[new]
    fn new(frozen: &[u8]) -> PyResult<Self> {
        Ok(Self { table: Arc::new(IntrinsicTable::new(thaw("intrinsics", frozen)?)) })
    }
}

/// All that passes know of a target.
#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct Tables {
    pub isa: Arc<Isa>,
    pub intrinsics: Arc<IntrinsicTable>,
    pub codegen: amdgpu_codegen::Target,
    pub middle_end: amdgpu_opt::MiddleEnd,
    pub lowering: amdgpu_opt::lower::LoweringTarget,
}

#[pymethods]
impl Tables {
    #[new]
    fn new(
        instructions: &Instructions,
        intrinsics: &Intrinsics,
        sections: HashMap<String, PyBackedBytes>,
    ) -> PyResult<Self> {
        let (isa, intrinsics) = (instructions.isa.clone(), intrinsics.table.clone());
        let codegen = amdgpu_codegen::Target {
            isa: isa.clone(),
            finalize: Arc::new(thaw("finalize", &sections["finalize"])?),
            selection: thaw("selection", &sections["selection"])?,
            registers: thaw("registers", &sections["registers"])?,
        };
        Ok(Self {
            isa,
            intrinsics,
            codegen,
            lowering: thaw("lowering", &sections["lowering"])?,
            middle_end: thaw("middle end", &sections["middle_end"])?,
        })
    }
}

/// The user's cache folder. Asking here spares a fresh process the import of a Python library.
#[pyfunction]
pub fn cache_folder() -> Option<OsString> {
    dirs::cache_dir().map(|folder| folder.join("amdgpu_cc").into())
}

/// Sixteen hexadecimal digits that change when any of the parts does.
#[pyfunction]
pub fn digest(parts: Vec<PyBackedBytes>) -> String {
    let mut hasher = DefaultHasher::new();
    parts.iter().for_each(|part| part[..].hash(&mut hasher));
    format!("{:016x}", hasher.finish())
}
