//! Defines the variables that steer a device library.

use std::collections::HashMap;

use amdgpu_ir::{Initializer, Linkage, SymbolKind};
use pyo3::prelude::*;

use crate::plan::{Flow, Step};

/// Gives each of these variables its value, if it is only declared. The module's own code object version, if it has
/// one, is the value of `version_variable`.
#[pyfunction]
pub fn controls_step(name: &str, values: HashMap<String, u64>, version_variable: String) -> Step {
    Step::new(name, move |unit, _| {
        let context = &mut unit.ir.context;
        for symbol in context.symbols.values_mut() {
            if let SymbolKind::Variable(variable) = &mut symbol.kind
                && variable.initializer.is_none()
                && let Some(&value) = values.get(&symbol.name)
            {
                let version = context.code_object_version.filter(|_| symbol.name == version_variable);
                let mut bytes = version.map_or(value, |version| u64::from(version) * 100).to_le_bytes().to_vec();
                bytes.truncate(context.types.store_size(variable.ty) as usize);
                variable.initializer = Some(Initializer { bytes, ..Initializer::default() });
                (variable.is_constant, symbol.linkage) = (true, Linkage::Internal);
            }
        }
        Ok(Flow::Continue)
    })
}
