//! Figures and assembly of the kernels in anyone's linked code object.

use std::collections::BTreeSet;

use amdgpu_isa::{Decoded, Flags, Inst, Isa, Role, Unit};
use amdgpu_object::{CodeObject, ObjectError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::CompileError;
use crate::tables::Tables;

const MIX: [&str; 8] = ["valu", "matrix", "salu", "branch", "vmem", "smem", "lds", "other"];
const OTHER: usize = MIX.len() - 1;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(code_object_settings, module)?)?;
    module.add_function(wrap_pyfunction!(survey, module)?)?;
    module.add_function(wrap_pyfunction!(disassemble_kernel, module)?)
}

fn unreadable(error: ObjectError) -> PyErr {
    CompileError::new_err((error.0,))
}

fn mix_index(unit: Unit) -> usize {
    match unit {
        Unit::Valu | Unit::Trans | Unit::Double => 0,
        Unit::Matrix => 1,
        Unit::Salu => 2,
        Unit::Branch => 3,
        Unit::Buffer | Unit::Flat | Unit::Global | Unit::Scratch => 4,
        Unit::Smem => 5,
        Unit::Lds => 6,
        Unit::Control => OTHER,
    }
}

/// A kernel's own code, without its callees.
fn code_of<'a>(object: &CodeObject<'a>, kernel: &str) -> Result<&'a [u8], ObjectError> {
    let loaded = object.kernel(kernel)?;
    let symbol = object.symbols.iter().find(|symbol| symbol.is_function && symbol.address == loaded.entry);
    let code = symbol.and_then(|symbol| object.bytes_at(symbol.address, symbol.size));
    code.ok_or_else(|| ObjectError(format!("the code of kernel '{kernel}' is missing")))
}

/// Each instruction with its offset. `None` stands for a dword that starts no instruction that we know.
fn decode<'a>(code: &'a [u8], isa: &'a Isa) -> impl Iterator<Item = (usize, Option<Decoded>)> + 'a {
    let mut next = 0;
    std::iter::from_fn(move || {
        let rest = code.get(next..).filter(|rest| rest.len() >= 4)?;
        let (offset, decoded) = (next, isa.decode(rest).ok());
        next += decoded.map_or(4, |decoded| decoded.size as usize);
        Some((offset, decoded))
    })
}

/// The ELF flags, then the first kernel's wave size and whether it runs on one compute unit.
#[pyfunction]
fn code_object_settings(binary: &[u8]) -> PyResult<(u32, Option<(u32, bool)>)> {
    let object = CodeObject::parse(binary).map_err(unreadable)?;
    let first = object.metadata.kernels.first();
    Ok((object.flags, first.map(|kernel| (kernel.wavefront_size, kernel.workgroup_processor_mode != Some(1)))))
}

#[pyfunction]
fn survey<'py>(py: Python<'py>, binary: &[u8], tables: &Tables) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let object = CodeObject::parse(binary).map_err(unreadable)?;
    let mut rows = Vec::new();
    for kernel in &object.metadata.kernels {
        let code = code_of(&object, &kernel.name).map_err(unreadable)?;
        let (mut mix, mut hints) = ([0; MIX.len()], 0);
        for (_, decoded) in decode(code, &tables.isa) {
            match decoded.map(|decoded| tables.isa.info(decoded.inst.opcode)) {
                Some(info) if info.flags.contains(Flags::HINT) => hints += 1,
                info => mix[info.map_or(OTHER, |info| mix_index(info.unit))] += 1,
            }
        }
        let (occupancy, limit) = tables.codegen.finalize.occupancy(kernel, &tables.isa.limits);
        let row = PyDict::new(py);
        row.set_item("kernel", &kernel.name)?;
        row.set_item("occupancy_limit", limit.name())?;
        let figures = [
            ("sgprs", kernel.sgpr_count),
            ("vgprs", kernel.vgpr_count),
            ("agprs", kernel.agpr_count.unwrap_or(0)),
            ("sgpr_spills", kernel.sgpr_spill_count),
            ("vgpr_spills", kernel.vgpr_spill_count),
            ("scratch_bytes", kernel.private_segment_fixed_size),
            ("lds_bytes", kernel.group_segment_fixed_size),
            ("occupancy", occupancy),
            ("code_bytes", code.len() as u32),
            ("instructions", mix.iter().sum()),
            ("hints", hints),
        ];
        figures.into_iter().chain(MIX.into_iter().zip(mix)).try_for_each(|(name, value)| row.set_item(name, value))?;
        rows.push(row);
    }
    Ok(rows)
}

/// The offset that an instruction at `end - 4` branches to.
fn branch_target(inst: &Inst, end: usize, isa: &Isa) -> Option<usize> {
    let index = isa.info(inst.opcode).operands.iter().position(|operand| operand.role == Role::Target)?;
    end.checked_add_signed(4 * isize::from(inst.operands()[index].constant()? as i16))
}

/// One kernel's instructions, for reading.
#[pyfunction]
fn disassemble_kernel(binary: &[u8], kernel: &str, tables: &Tables) -> PyResult<String> {
    let (object, isa) = (CodeObject::parse(binary).map_err(unreadable)?, &*tables.isa);
    let code = code_of(&object, kernel).map_err(unreadable)?;
    let target = |offset: usize, it: Option<Decoded>| branch_target(&it?.inst, offset + it?.size as usize, isa);
    let labels: BTreeSet<_> = decode(code, isa).filter_map(|(offset, decoded)| target(offset, decoded)).collect();
    let labels = Vec::from_iter(labels);
    let label = |offset: usize| labels.binary_search(&offset).ok().map(|number| format!("L{number}"));
    let mut text = String::new();
    for (offset, decoded) in decode(code, isa) {
        text.extend(label(offset).map(|name| name + ":\n"));
        text.push_str("  ");
        match decoded {
            Some(Decoded { inst, dual: Some(second), .. }) => isa.print_dual(&inst, &second, &mut text),
            Some(Decoded { inst, .. }) => {
                isa.print(&inst, target(offset, decoded).and_then(label).as_deref(), &mut text)
            }
            None => text += &format!("; unknown: {:02x?}", &code[offset..][..4]),
        }
        text.push('\n');
    }
    Ok(text)
}
