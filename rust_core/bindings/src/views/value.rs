//! The view of any value: a constant, a parameter or an instruction.

use amdgpu_ir::{self as ir, EntityRef, Op, OpKind};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

use super::function::Function;
use super::instruction::Instruction;
use super::types::Type;
use super::{Fault, Outcome, Scope, refuse, with_function};

#[pyclass(frozen, subclass, module = "amdgpu_cc._core")]
pub struct Value {
    #[pyo3(get)]
    pub function: Py<Function>,
    id: ir::Value,
}

impl Scope<'_> {
    /// An `Instruction` if the value is one.
    pub fn wrap(&self, id: ir::Value) -> Outcome<Py<PyAny>> {
        let value = PyClassInitializer::from(Value { function: self.owner.clone_ref(self.py), id });
        Ok(match self.function.block_of(id) {
            Some(_) => Py::new(self.py, value.add_subclass(Instruction))?.into_any(),
            None => Py::new(self.py, value)?.into_any(),
        })
    }

    pub fn wrap_all(&self, ids: &mut dyn Iterator<Item = ir::Value>) -> Outcome<Vec<Py<PyAny>>> {
        ids.map(|id| self.wrap(id)).collect()
    }

    pub fn check_owner(&self, owner: &Py<Function>) -> Outcome<()> {
        match (owner.get(), self.owner.get()) {
            (theirs, ours) if theirs == ours => Ok(()),
            (theirs, ours) if theirs.module.is(&ours.module) && theirs.generation == ours.generation => {
                refuse("the handle belongs to another function")
            }
            _ => Err(Fault::Stale("it belongs to another module, or was made before the current pass")),
        }
    }

    pub fn value(&self, view: &Value) -> Outcome<ir::Value> {
        self.check_owner(&view.function)?;
        match self.function[view.id].op {
            Op::Forward => Err(Fault::Stale("the instruction has been replaced")),
            Op::Erased => Err(Fault::Stale("the instruction has been erased")),
            _ => Ok(view.id),
        }
    }

    pub fn values(&self, views: &[Bound<Value>]) -> Outcome<ir::ValueList> {
        views.iter().map(|view| self.value(view.get())).collect()
    }

    pub fn instruction(&self, view: &Bound<Instruction>) -> Outcome<ir::Value> {
        self.value(view.as_super().get())
    }

    pub fn block_of(&self, inst: ir::Value) -> ir::Block {
        self.function.block_of(inst).expect("a live instruction stands in a block")
    }
}

impl Value {
    pub(super) fn with<T>(&self, py: Python, work: impl FnOnce(&mut Scope, ir::Value) -> Outcome<T>) -> PyResult<T> {
        with_function(py, &self.function, |scope| {
            let id = scope.value(self)?;
            work(scope, id)
        })
    }
}

#[pymethods]
impl Value {
    #[getter]
    fn opcode(&self, py: Python) -> PyResult<&'static Py<PyString>> {
        static NAMES: PyOnceLock<Vec<Py<PyString>>> = PyOnceLock::new();
        let names =
            NAMES.get_or_init(py, || Op::ALL.iter().map(|op| PyString::intern(py, op.name()).unbind()).collect());
        self.with(py, |scope, id| Ok(&names[scope.function[id].op as usize]))
    }

    #[getter]
    fn r#type(&self, py: Python) -> PyResult<Type> {
        self.with(py, |scope, id| Ok(Type::export(&scope.context.types, scope.function[id].ty)))
    }

    #[getter]
    fn operands(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        self.with(py, |scope, id| scope.wrap_all(&mut scope.function.args(id)))
    }

    fn operand(&self, py: Python, index: usize) -> PyResult<Py<PyAny>> {
        self.with(py, |scope, id| scope.wrap(scope.operand(id, index)?))
    }

    #[getter]
    fn users(&self, py: Python) -> PyResult<Vec<Py<PyAny>>> {
        self.with(py, |scope, id| {
            let users = scope.users(id);
            scope.wrap_all(&mut users.into_iter())
        })
    }

    #[getter]
    fn use_count(&self, py: Python) -> PyResult<u32> {
        self.with(py, |scope, id| Ok(scope.function.use_count(id)))
    }

    #[getter]
    fn constant(&self, py: Python) -> PyResult<Option<u64>> {
        self.with(py, |scope, id| Ok(scope.function.as_constant(id)))
    }

    #[getter]
    fn signed_constant(&self, py: Python) -> PyResult<Option<i64>> {
        self.with(py, |scope, id| Ok(scope.function.as_signed_constant(&scope.context.types, id)))
    }

    #[getter]
    fn intrinsic(&self, py: Python) -> PyResult<Option<String>> {
        self.with(py, |scope, id| Ok(scope.function.intrinsic(id).map(|id| scope.context.intrinsics[id].name.clone())))
    }

    #[getter]
    fn name(&self, py: Python) -> PyResult<Option<String>> {
        self.with(py, |scope, id| {
            Ok(match scope.function[id].op {
                Op::Param => scope.function.params[scope.function[id].imm as usize].name.clone(),
                _ => scope.function.as_global(id).map(|symbol| scope.context.symbols[symbol].name.clone()),
            })
        })
    }

    #[getter]
    fn is_valid(&self, py: Python) -> bool {
        self.with(py, |_, _| Ok(())).is_ok()
    }

    #[getter]
    fn is_uniform(&self, py: Python) -> PyResult<bool> {
        self.with(py, |scope, id| Ok(scope.is_uniform(id, None)))
    }

    fn is_uniform_at(&self, py: Python, user: &Bound<Instruction>) -> PyResult<bool> {
        self.with(py, |scope, id| Ok(scope.is_uniform(id, Some(scope.block_of(scope.instruction(user)?)))))
    }

    #[getter]
    fn known_bits(&self, py: Python) -> PyResult<(u64, u64)> {
        self.with(py, |scope, id| scope.known(id).map(|known| (known.zeros, known.ones)))
    }

    #[getter]
    fn unsigned_range(&self, py: Python) -> PyResult<(u64, u64)> {
        self.with(py, |scope, id| scope.known(id).map(|known| (known.unsigned_min(), known.unsigned_max())))
    }

    #[getter]
    fn signed_range(&self, py: Python) -> PyResult<(i64, i64)> {
        self.with(py, |scope, id| scope.known(id).map(|known| (known.min, known.max)))
    }

    #[getter]
    fn dereferenceable(&self, py: Python) -> PyResult<(u64, u64)> {
        self.with(py, |scope, id| Ok(scope.dereferenceable(id)))
    }

    #[pyo3(signature = (other, size = None, other_size = None))]
    fn may_alias(&self, py: Python, other: &Value, size: Option<u64>, other_size: Option<u64>) -> PyResult<bool> {
        self.with(py, |scope, id| {
            let behind = |pointer: ir::Value, size: Option<u64>| {
                if !scope.context.types.is_pointer(scope.function[pointer].ty) {
                    return refuse("only pointers can alias");
                }
                let size = size.unwrap_or(ir::Location::UNBOUNDED);
                // Constant memory overlaps no write, but two pointers into it may still be the same.
                Ok(ir::Location {
                    is_invariant: false,
                    ..ir::Location::behind(scope.function, scope.context, pointer, size)
                })
            };
            Ok(behind(id, size)?.may_overlap(&behind(scope.value(other)?, other_size)?))
        })
    }

    fn dominates(&self, py: Python, other: &Bound<Instruction>) -> PyResult<bool> {
        self.with(py, |scope, id| Ok(scope.dominates(id, scope.instruction(other)?)))
    }

    fn replace_uses(&self, py: Python, new: &Value) -> PyResult<()> {
        self.with(py, |scope, old| {
            let new = scope.value(new)?;
            scope.check_same_type(old, new)?;
            for user in scope.users(old).into_iter().filter(|&user| user != new) {
                for (index, operand) in scope.function.arg_list(user).into_iter().enumerate() {
                    if operand == old {
                        scope.set_operand(user, index, new, true)?;
                    }
                }
            }
            Ok(())
        })
    }

    fn __eq__(&self, other: &Value) -> bool {
        self.id == other.id && self.function.get() == other.function.get()
    }

    fn __hash__(&self) -> usize {
        self.id.index()
    }

    fn __repr__(&self, py: Python) -> String {
        let text = self.with(py, |scope, id| {
            let (function, data) = (&*scope.function, scope.function[id]);
            Ok(match data.op.kind() {
                OpKind::Leaf => format!("{} {} {}", scope.context.types.name(data.ty), data.op.name(), data.imm),
                _ => ir::print_instruction(scope.context, function, id).trim().into(),
            })
        });
        format!("<{}>", text.as_deref().unwrap_or("stale value"))
    }
}
