//! Types as Python sees them. They belong to no module, so a pass can keep them in constants.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use amdgpu_ir::{self as ir, AddressSpace, TypeData, Types};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;

/// Every type that Python has seen.
static KNOWN: LazyLock<Mutex<Types>> = LazyLock::new(Mutex::default);
/// The types that every table starts with, under the same numbers.
static COMMON: LazyLock<usize> = LazyLock::new(|| Types::default().count());

const MAX_INTEGER_BITS: u32 = 1024;
const MAX_ELEMENTS: u32 = 4096;
const MAX_NESTING: usize = 32;

fn known() -> MutexGuard<'static, Types> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The parser and [`Type::array`] limit how deeply types nest.
fn translate(from: &Types, to: &mut Types, ty: ir::Type) -> ir::Type {
    let data = match from.data(ty) {
        &TypeData::Vector(element, count) => TypeData::Vector(translate(from, to, element), count),
        &TypeData::Array(element, count) => TypeData::Array(translate(from, to, element), count),
        TypeData::Struct { fields, packed } => TypeData::Struct {
            fields: fields.iter().map(|&field| translate(from, to, field)).collect(),
            packed: *packed,
        },
        scalar => scalar.clone(),
    };
    to.intern(data)
}

#[pyclass(frozen, eq, hash, module = "amdgpu_cc._core")]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(ir::Type);

impl Type {
    pub fn export(types: &Types, ty: ir::Type) -> Type {
        Type(if (ty.0 as usize) < *COMMON { ty } else { translate(types, &mut known(), ty) })
    }

    pub fn import(self, types: &mut Types) -> ir::Type {
        if (self.0.0 as usize) < *COMMON { self.0 } else { translate(&known(), types, self.0) }
    }

    fn checked(is_valid: bool, data: TypeData, rule: impl FnOnce() -> String) -> PyResult<Type> {
        if is_valid { Ok(Type(known().intern(data))) } else { Err(PyValueError::new_err(rule())) }
    }

    fn can_be_member(self) -> bool {
        self.0 != ir::Type::VOID && self.__str__().matches(['[', '{']).count() < MAX_NESTING
    }
}

#[pymethods]
impl Type {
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
        (floats.into_iter().find(|ty| ty.__str__() == name))
            .ok_or_else(|| PyValueError::new_err(format!("'{name}' is not half, bfloat, float or double")))
    }

    #[staticmethod]
    #[pyo3(signature = (address_space = 0))]
    fn pointer(address_space: u8) -> Type {
        Type(known().pointer(AddressSpace(address_space)))
    }

    #[staticmethod]
    fn vector(element: Type, count: u32) -> PyResult<Type> {
        let is_scalar = element.is_integer() || element.is_float() || element.is_pointer();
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
    fn bits(&self) -> u32 {
        known().bits(self.0)
    }

    #[getter]
    fn size(&self) -> u64 {
        known().store_size(self.0)
    }

    #[getter]
    fn align(&self) -> u64 {
        known().align(self.0)
    }

    #[getter]
    fn count(&self) -> u64 {
        known().member_count(self.0)
    }

    #[getter]
    fn scalar(&self) -> Type {
        Type(known().scalar(self.0))
    }

    #[getter]
    fn address_space(&self) -> Option<u8> {
        known().address_space(self.0).map(|space| space.0)
    }

    #[getter]
    fn index_type(&self) -> PyResult<Type> {
        let space = self.scalar().address_space().ok_or_else(|| PyValueError::new_err("the type is no pointer"))?;
        self.with_scalar(Type(AddressSpace(space).index_type()))
    }

    #[getter]
    fn is_integer(&self) -> bool {
        known().is_int(self.0)
    }

    #[getter]
    fn is_float(&self) -> bool {
        known().is_float(self.0)
    }

    #[getter]
    fn is_pointer(&self) -> bool {
        known().is_pointer(self.0)
    }

    #[getter]
    fn is_vector(&self) -> bool {
        known().is_vector(self.0)
    }

    #[getter]
    fn is_aggregate(&self) -> bool {
        known().is_aggregate(self.0)
    }

    fn member(&self, index: u64) -> PyResult<(Type, u64)> {
        let member = known().member(self.0, index).map(|(ty, offset)| (Type(ty), offset));
        member.ok_or_else(|| PyIndexError::new_err(format!("{} has no member {index}", self.__str__())))
    }

    fn with_scalar(&self, scalar: Type) -> PyResult<Type> {
        if self.is_vector() { Type::vector(scalar, self.count() as u32) } else { Ok(scalar) }
    }

    fn __str__(&self) -> String {
        known().name(self.0)
    }

    fn __repr__(&self) -> String {
        format!("<Type {}>", self.__str__())
    }
}
