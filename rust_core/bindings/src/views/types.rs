//! Types as Python sees them. They belong to no module, so a pass can keep them in constants.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use amdgpu_ir::{self as ir, AddressSpace, TypeData, Types};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;

/// Every type that Python has seen.
static KNOWN: LazyLock<Mutex<Types>> = LazyLock::new(Mutex::default);
/// Python has one object for each, so that they compare by identity. No Python code runs under this lock.
static VIEWS: Mutex<Vec<Option<Py<TypeView>>>> = Mutex::new(Vec::new());

const MAX_INTEGER_BITS: u32 = 1024;
const MAX_ELEMENTS: u32 = 4096;
const MAX_NESTING: usize = 32;

fn known() -> MutexGuard<'static, Types> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The parser and [`Type::array`] limit how deeply types nest.
fn translate(from: &Types, to: &mut Types, ty: ir::Type) -> ir::Type {
    if ty.is_common() {
        return ty;
    }
    let data = match from.data(ty) {
        &TypeData::Vector(element, count) => {
            let element = translate(from, to, element);
            return to.vector(element, count);
        }
        &TypeData::Array(element, count) => TypeData::Array(translate(from, to, element), count),
        TypeData::Struct { fields, packed } => TypeData::Struct {
            fields: fields.iter().map(|&field| translate(from, to, field)).collect(),
            packed: *packed,
        },
        scalar => scalar.clone(),
    };
    to.intern(data)
}

#[derive(Clone, Copy)]
pub struct Type(ir::Type);

/// Python reads these fields as it does its own slots, with no call.
#[pyclass(frozen, name = "Type", module = "amdgpu_cc._core")]
pub struct TypeView {
    ty: Type,
    #[pyo3(get)]
    bits: Py<PyAny>,
    #[pyo3(get)]
    size: Py<PyAny>,
    #[pyo3(get)]
    align: Py<PyAny>,
    #[pyo3(get)]
    count: Py<PyAny>,
    #[pyo3(get)]
    address_space: Py<PyAny>,
    #[pyo3(get)]
    is_integer: Py<PyAny>,
    #[pyo3(get)]
    is_float: Py<PyAny>,
    #[pyo3(get)]
    is_pointer: Py<PyAny>,
    #[pyo3(get)]
    is_vector: Py<PyAny>,
    #[pyo3(get)]
    is_aggregate: Py<PyAny>,
}

impl TypeView {
    fn new(py: Python, ty: Type) -> PyResult<TypeView> {
        let (types, id) = (known(), ty.0);
        Ok(TypeView {
            ty,
            bits: types.bits(id).into_py_any(py)?,
            size: types.store_size(id).into_py_any(py)?,
            align: types.align(id).into_py_any(py)?,
            count: types.member_count(id).into_py_any(py)?,
            address_space: types.address_space(id).map(|space| space.0).into_py_any(py)?,
            is_integer: types.is_int(id).into_py_any(py)?,
            is_float: types.is_float(id).into_py_any(py)?,
            is_pointer: types.is_pointer(id).into_py_any(py)?,
            is_vector: types.is_vector(id).into_py_any(py)?,
            is_aggregate: types.is_aggregate(id).into_py_any(py)?,
        })
    }
}

impl<'py> IntoPyObject<'py> for Type {
    type Target = TypeView;
    type Output = Bound<'py, TypeView>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let (views, index) = (|| VIEWS.lock().unwrap_or_else(PoisonError::into_inner), self.0.0 as usize);
        if let Some(Some(view)) = views().get(index) {
            return Ok(view.bind(py).clone());
        }
        let (view, mut views) = (Py::new(py, TypeView::new(py, self)?)?, views());
        if views.len() <= index {
            views.resize_with(index + 1, || None);
        }
        Ok(views[index].get_or_insert_with(|| view.clone_ref(py)).bind(py).clone())
    }
}

impl FromPyObject<'_, '_> for Type {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Type> {
        Ok(object.cast::<TypeView>()?.get().ty)
    }
}

impl Type {
    pub fn export(types: &Types, ty: ir::Type) -> Type {
        Type(if ty.is_common() { ty } else { translate(types, &mut known(), ty) })
    }

    pub fn import(self, types: &mut Types) -> ir::Type {
        if self.0.is_common() { self.0 } else { translate(&known(), types, self.0) }
    }

    fn checked(is_valid: bool, data: TypeData, rule: impl FnOnce() -> String) -> PyResult<Type> {
        if is_valid { Ok(Type(known().intern(data))) } else { Err(PyValueError::new_err(rule())) }
    }

    fn name(self) -> String {
        known().name(self.0)
    }

    fn can_be_member(self) -> bool {
        self.0 != ir::Type::VOID && self.name().matches(['[', '{']).count() < MAX_NESTING
    }
}

#[pymethods]
impl TypeView {
    #[staticmethod]
    fn void() -> Type {
        Type(ir::Type::VOID)
    }

    #[staticmethod]
    fn integer(bits: u32) -> PyResult<Type> {
        let rule = || format!("an integer has 1 to {MAX_INTEGER_BITS} bits, not {bits}");
        Type::checked((1..=MAX_INTEGER_BITS).contains(&bits), TypeData::Int(bits), rule)
    }

    #[staticmethod]
    fn floating(name: &str) -> PyResult<Type> {
        let floats = [ir::Type::F16, ir::Type::BF16, ir::Type::F32, ir::Type::F64].map(Type);
        (floats.into_iter().find(|ty| ty.name() == name))
            .ok_or_else(|| PyValueError::new_err(format!("'{name}' is not half, bfloat, float or double")))
    }

    #[staticmethod]
    #[pyo3(signature = (address_space = 0))]
    fn pointer(address_space: u8) -> Type {
        Type(known().pointer(AddressSpace(address_space)))
    }

    #[staticmethod]
    fn vector(element: Type, count: u32) -> PyResult<Type> {
        let is_scalar = !matches!(
            known().data(element.0),
            TypeData::Void | TypeData::Vector(..) | TypeData::Array(..) | TypeData::Struct { .. }
        );
        let rule = || format!("a vector has 1 to {MAX_ELEMENTS} integers, floats or pointers");
        Type::checked(is_scalar && (1..=MAX_ELEMENTS).contains(&count), TypeData::Vector(element.0, count), rule)
    }

    #[staticmethod]
    fn array(element: Type, count: u32) -> PyResult<Type> {
        let rule = || format!("an array's element cannot be void, or hold {MAX_NESTING} aggregates");
        Type::checked(element.can_be_member(), TypeData::Array(element.0, count.into()), rule)
    }

    #[staticmethod]
    fn structure(fields: Vec<Type>) -> PyResult<Type> {
        let data = TypeData::Struct { fields: fields.iter().map(|field| field.0).collect(), packed: false };
        let rule = || format!("a struct's field cannot be void, or hold {MAX_NESTING} aggregates");
        Type::checked(fields.iter().all(|field| field.can_be_member()), data, rule)
    }

    #[getter]
    fn scalar(&self) -> Type {
        Type(known().scalar(self.ty.0))
    }

    #[getter]
    fn index_type(&self) -> PyResult<Type> {
        let scalar = self.scalar().0;
        let space = known().address_space(scalar).ok_or_else(|| PyValueError::new_err("the type is no pointer"))?;
        self.with_scalar(Type(space.index_type()))
    }

    fn member(&self, index: u64) -> PyResult<(Type, u64)> {
        let member = known().member(self.ty.0, index).map(|(ty, offset)| (Type(ty), offset));
        member.ok_or_else(|| PyIndexError::new_err(format!("{} has no member {index}", self.ty.name())))
    }

    fn with_scalar(&self, scalar: Type) -> PyResult<Type> {
        let shape = known().as_vector(self.ty.0);
        shape.map_or(Ok(scalar), |(_, count)| TypeView::vector(scalar, count))
    }

    fn __str__(&self) -> String {
        self.ty.name()
    }

    fn __repr__(&self) -> String {
        format!("<Type {}>", self.__str__())
    }
}
