//! The views of blocks and loops.

use amdgpu_ir::{self as ir, EntityRef, Op};
use pyo3::prelude::*;

use super::function::Function;
use super::value::Value;
use super::{Fault, Outcome, Scope, with_function};

#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct Block {
    #[pyo3(get)]
    function: Py<Function>,
    id: ir::Block,
}

/// A natural loop, as it stood when it was asked for.
#[pyclass(frozen, get_all, module = "amdgpu_cc._core")]
pub struct Loop {
    header: Py<Block>,
    blocks: Py<PyAny>,
    latches: Py<PyAny>,
    depth: u32,
}

impl Scope<'_> {
    pub fn wrap_block(&self, id: ir::Block) -> Block {
        Block { function: self.owner.clone_ref(self.py), id }
    }

    pub fn wrap_blocks(&self, ids: &[ir::Block]) -> Vec<Block> {
        ids.iter().map(|&id| self.wrap_block(id)).collect()
    }

    pub fn wrap_loop(&mut self, id: ir::Loop) -> Outcome<Loop> {
        let data = &self.function.control_flow().loops[id];
        let (header, blocks, latches, depth) = (data.header, data.blocks.to_vec(), data.latches.clone(), data.depth);
        let list = |ids: &[ir::Block]| self.wrap_blocks(ids).into_pyobject(self.py).map(Bound::unbind);
        let header = Py::new(self.py, self.wrap_block(header))?;
        Ok(Loop { header, blocks: list(&blocks)?, latches: list(&latches)?, depth })
    }

    pub fn block(&self, view: &Block) -> Outcome<ir::Block> {
        self.check_owner(&view.function)?;
        self.function.first(view.id).map(|_| view.id).ok_or(Fault::Stale("the block has been removed"))
    }
}

impl Block {
    fn with<T>(&self, py: Python, work: impl FnOnce(&mut Scope, ir::Block) -> Outcome<T>) -> PyResult<T> {
        with_function(py, &self.function, |scope| {
            let id = scope.block(self)?;
            work(scope, id)
        })
    }
}

#[pymethods]
impl Block {
    #[getter]
    fn instructions(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        self.with(py, |scope, id| scope.wrap_all(&mut scope.function.insts(id)))
    }

    #[getter]
    fn phis(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        self.with(py, |scope, id| scope.wrap_all(&mut scope.function.phis(id)))
    }

    #[getter]
    fn first(&self, py: Python) -> PyResult<Py<PyAny>> {
        self.with(py, |scope, id| scope.wrap(scope.function.first_after_phis(id)))
    }

    #[getter]
    fn terminator(&self, py: Python) -> PyResult<Py<PyAny>> {
        self.with(py, |scope, id| scope.wrap(scope.function.terminator(id)))
    }

    #[getter]
    fn predecessors(&self, py: Python) -> PyResult<Vec<Block>> {
        self.with(py, |scope, id| Ok(scope.wrap_blocks(&scope.function[id].preds)))
    }

    #[getter]
    fn successors(&self, py: Python) -> PyResult<Vec<Block>> {
        self.with(py, |scope, id| Ok(scope.wrap_blocks(&scope.function[id].succs)))
    }

    #[getter]
    fn dominator(&self, py: Python) -> PyResult<Option<Block>> {
        self.with(py, |scope, id| {
            Ok(scope.function.control_flow().dominators.parent(id).map(|parent| scope.wrap_block(parent)))
        })
    }

    fn dominates(&self, py: Python, other: &Block) -> PyResult<bool> {
        self.with(py, |scope, id| {
            scope.block(other).map(|other| scope.function.control_flow().dominators.dominates(id, other))
        })
    }

    #[getter]
    fn r#loop(&self, py: Python) -> PyResult<Option<Loop>> {
        self.with(py, |scope, id| {
            scope.function.control_flow().loops.innermost(id).map(|id| scope.wrap_loop(id)).transpose()
        })
    }

    #[getter]
    fn loop_depth(&self, py: Python) -> PyResult<u32> {
        self.with(py, |scope, id| Ok(scope.function.control_flow().loops.depth(id)))
    }

    fn jump(&self, py: Python, target: &Block) -> PyResult<()> {
        self.with(py, |scope, id| scope.set_terminator(id, Op::Br, &[], &[scope.block(target)?]))
    }

    fn branch(&self, py: Python, condition: &Value, if_true: &Block, if_false: &Block) -> PyResult<()> {
        self.with(py, |scope, id| {
            let succs = [scope.block(if_true)?, scope.block(if_false)?];
            scope.set_terminator(id, Op::CondBr, &[scope.value(condition)?], &succs)
        })
    }

    fn __eq__(&self, other: &Block) -> bool {
        self.id == other.id && self.function.get() == other.function.get()
    }

    fn __hash__(&self) -> usize {
        self.id.index()
    }

    fn __repr__(&self) -> String {
        format!("<Block {}>", self.id)
    }
}
