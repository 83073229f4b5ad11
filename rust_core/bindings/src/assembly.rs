//! Assembles and disassembles plain instructions, with no labels and no code object around them.

use amdgpu_isa::{Decoded, Isa, IsaError, Statement};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::tables::Instructions;

fn refused(error: IsaError) -> PyErr {
    PyValueError::new_err(error.0)
}

fn encode(isa: &Isa, statement: Statement, out: &mut Vec<u8>) -> Result<(), IsaError> {
    match statement {
        Statement::Inst(inst) => isa.encode(&inst, out),
        Statement::Dual(x, y) => isa.encode_dual(&x, &y, out),
        Statement::Label(label) | Statement::Branch(_, label) => {
            Err(IsaError(format!("the label '{label}' needs a function around it")))
        }
    }
}

/// With `compact`, each instruction takes its shortest encoding, and neighbours pair up where they can.
/// That ignores whether they depend on each other.
#[pyfunction]
#[pyo3(signature = (instructions, text, compact=false))]
pub fn assemble(instructions: &Instructions, text: &str, compact: bool) -> PyResult<Vec<u8>> {
    let isa = &instructions.isa;
    let mut statements: Vec<Statement> = Vec::new();
    for mut statement in isa.parse(text).map_err(refused)? {
        if let (Statement::Inst(inst), true) = (&mut statement, compact) {
            isa.shorten(inst);
            if let Some(Statement::Inst(previous)) = statements.last()
                && let Some((x, y, _)) = isa.pair(previous, inst)
            {
                statements.pop();
                statement = Statement::Dual(x, y);
            }
        }
        statements.push(statement);
    }
    let mut code = Vec::new();
    statements.into_iter().try_for_each(|statement| encode(isa, statement, &mut code)).map_err(refused)?;
    Ok(code)
}

/// The size and the text of each instruction.
#[pyfunction]
pub fn disassemble(instructions: &Instructions, mut code: &[u8]) -> PyResult<Vec<(u32, String)>> {
    let isa = &instructions.isa;
    let mut lines = Vec::new();
    while !code.is_empty() {
        let Decoded { inst, dual, size } = isa.decode(code).map_err(refused)?;
        let mut text = String::new();
        match dual {
            Some(second) => isa.print_dual(&inst, &second, &mut text),
            None => isa.print(&inst, None, &mut text),
        }
        lines.push((size, text));
        code = &code[size as usize..];
    }
    Ok(lines)
}
