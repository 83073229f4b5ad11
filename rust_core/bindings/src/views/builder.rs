//! The part of Python's `Builder` that passes call for every element of an array.

use amdgpu_ir::{self as ir, Flags, Op};
use pyo3::exceptions::{PyIndexError, PyOverflowError};
use pyo3::prelude::*;

use super::edit::{parse_flags, parse_opcode};
use super::function::{Details, Function, Number};
use super::instruction::Instruction;
use super::types::Type;
use super::value::Value;
use super::{Outcome, Scope, with_function};

#[pyclass(subclass, module = "amdgpu_cc._core")]
pub struct Builder {
    #[pyo3(get, set)]
    before: Py<Instruction>,
    #[pyo3(get, set)]
    function: Py<Function>,
}

enum Operand<'py> {
    Value(Bound<'py, Value>),
    Number(Number),
}

impl<'py> FromPyObject<'_, 'py> for Operand<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.cast::<Value>() {
            Ok(value) => Ok(Operand::Value(value.to_owned())),
            Err(_) => object.extract().map(Operand::Number),
        }
    }
}

/// Where instructions are made.
struct Site<'s, 'a> {
    scope: &'s mut Scope<'a>,
    before: &'s Bound<'s, Instruction>,
}

impl Site<'_, '_> {
    fn import(&mut self, ty: Type) -> ir::Type {
        ty.import(&mut self.scope.context.types)
    }

    fn typed(&self, view: &Value) -> Outcome<(ir::Value, ir::Type)> {
        self.scope.value(view).map(|value| (value, self.scope.function[value].ty))
    }

    /// A number becomes a constant of this type.
    fn operand(&mut self, operand: Operand, ty: ir::Type) -> Outcome<ir::Value> {
        match operand {
            Operand::Value(view) => self.scope.value(view.get()),
            Operand::Number(number) => self.scope.constant(ty, number),
        }
    }

    fn member_index(&self, whole: ir::Type, index: &Operand) -> Outcome<Option<u32>> {
        match *index {
            Operand::Number(Number::Integer(index)) if self.scope.context.types.is_aggregate(whole) => {
                let too_far = |_| PyOverflowError::new_err(format!("{index} is no index of a member"));
                Ok(Some(u32::try_from(index).map_err(too_far)?))
            }
            _ => Ok(None),
        }
    }

    fn aligned(&self, align: Option<u64>, ty: ir::Type) -> Details<'static> {
        let align = align.filter(|&align| align != 0).or_else(|| Some(self.scope.context.types.align(ty)));
        Details { align, ..Details::default() }
    }

    fn create(
        &mut self,
        op: Op,
        ty: ir::Type,
        args: &[ir::Value],
        details: Details,
        flags: &str,
    ) -> Outcome<ir::Value> {
        let imm = self.scope.immediate(op, details)?;
        let flags = if flags.is_empty() { Flags::empty() } else { parse_flags(flags.split_whitespace())? };
        self.scope.create(self.scope.instruction(self.before)?, op, ty, args, imm, flags)
    }

    fn plain(&mut self, op: Op, ty: ir::Type, args: &[ir::Value]) -> Outcome<ir::Value> {
        self.create(op, ty, args, Details::default(), "")
    }

    fn binary(&mut self, op: Op, left: &Value, right: Operand, flags: &str) -> Outcome<ir::Value> {
        let (left, ty) = self.typed(left)?;
        let right = self.operand(right, ty)?;
        self.create(op, ty, &[left, right], Details::default(), flags)
    }

    fn shift(&mut self, op: Op, left: &Value, right: Operand, flags: &str) -> Outcome<ir::Value> {
        match right {
            Operand::Number(Number::Integer(0)) => self.scope.value(left),
            _ => self.binary(op, left, right, flags),
        }
    }
}

impl Builder {
    fn make(&self, py: Python, work: impl FnOnce(&mut Site) -> Outcome<ir::Value>) -> PyResult<Py<PyAny>> {
        let mut work = Some(work);
        self.make_by(py, &mut |site| work.take().expect("it is called once")(site))
    }

    /// All methods share this code, which is in no cache when a pass starts.
    #[inline(never)]
    fn make_by(&self, py: Python, work: &mut dyn FnMut(&mut Site) -> Outcome<ir::Value>) -> PyResult<Py<PyAny>> {
        with_function(py, &self.function, |scope| {
            let value = work(&mut Site { scope, before: self.before.bind(py) })?;
            scope.wrap(value)
        })
    }
}

#[pymethods]
impl Builder {
    #[new]
    fn new(before: Bound<Instruction>) -> Builder {
        Builder { function: before.as_super().get().function.clone_ref(before.py()), before: before.unbind() }
    }

    #[pyo3(signature = (opcode, r#type, *operands, flags = ""))]
    fn op(
        &self,
        py: Python,
        opcode: &str,
        r#type: Type,
        operands: Vec<Bound<Value>>,
        flags: &str,
    ) -> PyResult<Py<PyAny>> {
        self.make(py, |site| {
            let (op, ty) = (parse_opcode(opcode)?, site.import(r#type));
            site.create(op, ty, &site.scope.values(&operands)?, Details::default(), flags)
        })
    }

    #[pyo3(signature = (opcode, left, right, flags = ""))]
    fn binary(&self, py: Python, opcode: &str, left: &Value, right: Operand, flags: &str) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.binary(parse_opcode(opcode)?, left, right, flags))
    }

    #[pyo3(signature = (left, right, flags = ""))]
    fn add(&self, py: Python, left: &Value, right: Operand, flags: &str) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.binary(Op::Add, left, right, flags))
    }

    #[pyo3(signature = (left, right, flags = ""))]
    fn sub(&self, py: Python, left: &Value, right: Operand, flags: &str) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.binary(Op::Sub, left, right, flags))
    }

    #[pyo3(signature = (left, right, flags = ""))]
    fn mul(&self, py: Python, left: &Value, right: Operand, flags: &str) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.binary(Op::Mul, left, right, flags))
    }

    #[pyo3(signature = (left, right, flags = ""))]
    fn or_(&self, py: Python, left: &Value, right: Operand, flags: &str) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.binary(Op::Or, left, right, flags))
    }

    fn and_(&self, py: Python, left: &Value, right: Operand) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.binary(Op::And, left, right, ""))
    }

    fn xor(&self, py: Python, left: &Value, right: Operand) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.binary(Op::Xor, left, right, ""))
    }

    #[pyo3(signature = (left, right, flags = ""))]
    fn shl(&self, py: Python, left: &Value, right: Operand, flags: &str) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.shift(Op::Shl, left, right, flags))
    }

    #[pyo3(signature = (left, right, flags = ""))]
    fn lshr(&self, py: Python, left: &Value, right: Operand, flags: &str) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.shift(Op::LShr, left, right, flags))
    }

    fn select(&self, py: Python, condition: &Value, if_true: &Value, if_false: Operand) -> PyResult<Py<PyAny>> {
        self.make(py, |site| {
            let (if_true, ty) = site.typed(if_true)?;
            let operands = [site.scope.value(condition)?, if_true, site.operand(if_false, ty)?];
            site.plain(Op::Select, ty, &operands)
        })
    }

    fn freeze(&self, py: Python, value: &Value) -> PyResult<Py<PyAny>> {
        self.make(py, |site| site.typed(value).and_then(|(value, ty)| site.plain(Op::Freeze, ty, &[value])))
    }

    /// The value itself if it has the type already.
    fn cast(&self, py: Python, opcode: &str, value: &Value, r#type: Type) -> PyResult<Py<PyAny>> {
        self.make(py, |site| {
            let ((value, from), to) = (site.typed(value)?, site.import(r#type));
            if from == to { Ok(value) } else { site.plain(parse_opcode(opcode)?, to, &[value]) }
        })
    }

    /// Truncates or extends an integer.
    #[pyo3(signature = (value, r#type, *, signed = false))]
    fn resize(&self, py: Python, value: &Value, r#type: Type, signed: bool) -> PyResult<Py<PyAny>> {
        self.make(py, |site| {
            let ((value, from), to) = (site.typed(value)?, site.import(r#type));
            let (types, extension) = (&site.scope.context.types, if signed { Op::SExt } else { Op::ZExt });
            let op = if types.bits(to) < types.bits(from) { Op::Trunc } else { extension };
            if from == to { Ok(value) } else { site.plain(op, to, &[value]) }
        })
    }

    /// An element of a vector, or a member of an array or a struct.
    fn extract(&self, py: Python, whole: &Value, index: Operand) -> PyResult<Py<PyAny>> {
        self.make(py, |site| {
            let (whole, ty) = site.typed(whole)?;
            let Some(index) = site.member_index(ty, &index)? else {
                let operands = [whole, site.operand(index, ir::Type::I32)?];
                return site.plain(Op::ExtractElement, site.scope.context.types.scalar(ty), &operands);
            };
            let types = &site.scope.context.types;
            let lacks = || PyIndexError::new_err(format!("{} has no member {index}", types.name(ty)));
            let (member, _) = types.member(ty, index.into()).ok_or_else(lacks)?;
            site.create(Op::ExtractValue, member, &[whole], Details { index: Some(index), ..Details::default() }, "")
        })
    }

    fn insert(&self, py: Python, whole: &Value, part: &Value, index: Operand) -> PyResult<Py<PyAny>> {
        self.make(py, |site| {
            let ((whole, ty), part) = (site.typed(whole)?, site.scope.value(part)?);
            if let index @ Some(_) = site.member_index(ty, &index)? {
                return site.create(Op::InsertValue, ty, &[whole, part], Details { index, ..Details::default() }, "");
            }
            let operands = [whole, part, site.operand(index, ir::Type::I32)?];
            site.plain(Op::InsertElement, ty, &operands)
        })
    }

    #[pyo3(signature = (r#type, pointer, align = None))]
    fn load(&self, py: Python, r#type: Type, pointer: &Value, align: Option<u64>) -> PyResult<Py<PyAny>> {
        self.make(py, |site| {
            let ty = site.import(r#type);
            site.create(Op::Load, ty, &[site.scope.value(pointer)?], site.aligned(align, ty), "")
        })
    }

    #[pyo3(signature = (pointer, value, align = None))]
    fn store(&self, py: Python, pointer: &Value, value: &Value, align: Option<u64>) -> PyResult<Py<PyAny>> {
        self.make(py, |site| {
            let (value, ty) = site.typed(value)?;
            site.create(Op::Store, ir::Type::VOID, &[site.scope.value(pointer)?, value], site.aligned(align, ty), "")
        })
    }
}
