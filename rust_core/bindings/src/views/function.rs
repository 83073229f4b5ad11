//! The view of a function, and the start and the end of a pass in Python.

use std::sync::Arc;

use amdgpu_ir::{
    self as ir, Access, Diagnostic, EntityRef, FloatPredicate, FunctionId, IntPredicate, Loc, Op, Severity, TypeData,
};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyString, PyTuple};

use super::block::{Block, Loop};
use super::edit::{parse_flags, parse_opcode};
use super::instruction::Instruction;
use super::pointers::PointerUses;
use super::types::Type;
use super::value::Value;
use super::{Outcome, Scope, refuse, with_function};
use crate::errors::{compile_error, guarded};
use crate::module::Module;

#[pyclass(frozen, module = "amdgpu_cc._core")]
pub struct Function {
    pub(super) module: Py<Module>,
    pub(super) generation: u64,
    pub(super) id: FunctionId,
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        (self.id, self.generation) == (other.id, other.generation) && self.module.is(&other.module)
    }
}

/// A place in the input, which outlives the instruction that it is taken from.
#[pyclass(frozen, module = "amdgpu_cc._core")]
#[derive(Clone, Copy)]
pub struct Location(pub Loc);

enum Subject<'py> {
    Instruction(Bound<'py, Instruction>),
    Location(Location),
}

impl<'py> FromPyObject<'_, 'py> for Subject<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match (object.cast::<Location>(), object.cast::<Instruction>()) {
            (Ok(location), _) => Ok(Subject::Location(*location.get())),
            (_, Ok(instruction)) => Ok(Subject::Instruction(instruction.to_owned())),
            _ => Err(PyTypeError::new_err("expected an Instruction or a Location")),
        }
    }
}

/// An integer gives the bits and a float the value, of each element of a constant.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Number> {
        if let Ok(float) = object.cast::<PyFloat>() {
            return Ok(Number::Float(float.value()));
        }
        // The stable ABI reads a wider integer in several steps.
        object.extract::<i64>().map(i128::from).or_else(|_| object.extract()).map(Number::Integer)
    }
}

pub fn view(module: &Bound<Module>, id: FunctionId) -> PyResult<Py<Function>> {
    let generation = module.try_borrow()?.unit.views.generation;
    Py::new(module.py(), Function { module: module.clone().unbind(), generation, id })
}

pub fn functions(module: &Bound<Module>) -> PyResult<Vec<Py<Function>>> {
    let borrowed = module.try_borrow()?;
    let defined = borrowed.unit.ir.functions.iter().filter(|(_, function)| !function.is_declaration());
    defined.map(|(id, _)| view(module, id)).collect()
}

#[pyfunction]
pub fn enter_pass(module: &mut Module, name: String, context: Py<PyAny>) {
    module.unit.views.pass = Some((name, context));
}

/// Verifies what views have changed, unless a pass of this package did, and makes them stale.
#[pyfunction]
pub fn leave_pass(module: &mut Module, is_built_in: bool) -> PyResult<()> {
    super::machine::verify_viewed(&module.unit)
        .map_err(|error| compile_error(error, &module.unit.ir.context.sources))?;
    let (ir, state) = (&mut module.unit.ir, &mut module.unit.views);
    let edited: Vec<FunctionId> = ir.functions.keys().filter(|&id| !is_built_in && state.is_edited(id)).collect();
    let verify = |id| {
        ir.functions[id].remove_unreachable_blocks();
        ir::verify_function(&ir.context, &ir.functions[id])?;
        amdgpu_opt::renew_marks(&mut ir.functions[id], &ir.context);
        Ok(())
    };
    guarded("the verifier", || edited.into_iter().try_for_each(verify))
        .map_err(|error| compile_error(error, &ir.context.sources))?;
    state.invalidate();
    state.pass = None;
    Ok(())
}

/// What an instruction has beside its operands. Each operation reads its own.
#[derive(Default)]
pub struct Details<'a> {
    pub predicate: Option<&'a str>,
    pub intrinsic: Option<&'a str>,
    pub align: Option<u64>,
    pub source_align: Option<u64>,
    pub index: Option<u32>,
    pub allocates: Option<Type>,
    /// The template and the constraints.
    pub assembly: Option<(String, String)>,
}

impl Scope<'_> {
    pub fn immediate(&mut self, op: Op, details: Details) -> Outcome<u64> {
        let needs =
            |what: &str, imm: Option<u64>| imm.map_or_else(|| refuse(format!("'{}' needs {what}", op.name())), Ok);
        let alignment = |align: Option<u64>| {
            needs(
                "an alignment that is a power of two",
                align.filter(|align| align.is_power_of_two() && *align <= 1 << 32),
            )
        };
        let predicate = details.predicate.unwrap_or_default();
        match op {
            Op::ICmp => needs("a predicate such as 'ult'", IntPredicate::from_name(predicate).map(|it| it as u64)),
            Op::FCmp => needs("a predicate such as 'olt'", FloatPredicate::from_name(predicate).map(|it| it as u64)),
            Op::ExtractValue | Op::InsertValue | Op::Slice => needs("an index", details.index.map(u64::from)),
            Op::Intrinsic => {
                let name = details.intrinsic.unwrap_or_default();
                let id = self.context.intrinsics.find(name).map(|id| id.index() as u64);
                id.map_or_else(|| refuse(format!("unknown intrinsic '{name}'")), Ok)
            }
            Op::Alloca => {
                let align = alignment(details.align)?;
                let element = details.allocates.map(|ty| ty.import(&mut self.context.types));
                needs("a type to allocate", element.map(|element| ir::Function::alloca_imm(element, align)))
            }
            Op::InlineAsm => {
                let add = |(template, constraints)| {
                    self.context.asms.push(ir::InlineAsm { template, constraints, side_effects: false })
                };
                needs("a template and constraints", details.assembly.map(add).map(|id| id.index() as u64))
            }
            Op::Load | Op::Store | Op::MemSet => Ok(Access::aligned(alignment(details.align)?).to_imm()),
            Op::MemCopy | Op::MemMove => {
                let source_align_log2 = alignment(details.source_align)?.trailing_zeros() as u8;
                Ok(Access { source_align_log2, ..Access::aligned(alignment(details.align)?) }.to_imm())
            }
            Op::AtomicRmw | Op::CmpXchg | Op::Fence | Op::Reduce => {
                refuse(format!("'{}' can only be made as a copy of another", op.name()))
            }
            _ => Ok(0),
        }
    }

    pub fn constant(&mut self, ty: ir::Type, number: Number) -> Outcome<ir::Value> {
        let (integer, float) = match number {
            Number::Integer(integer) => (integer, None),
            Number::Float(float) => (0, Some(float)),
        };
        let types = &self.context.types;
        let (scalar, name) = (types.scalar(ty), || types.name(ty));
        let width = types.bits(scalar);
        let bits = match (float, types.data(scalar)) {
            (Some(number), TypeData::Half) => half::f16::from_f64(number).to_bits().into(),
            (Some(number), TypeData::BFloat) => half::bf16::from_f64(number).to_bits().into(),
            (Some(number), TypeData::Float) => (number as f32).to_bits().into(),
            (Some(number), TypeData::Double) => number.to_bits(),
            (Some(number), _) => return refuse(format!("{number} is no {}", name())),
            (None, _) if integer == 0 && width > 0 => return Ok(self.function.constant(ty, 0)),
            (None, TypeData::Int(_) | TypeData::Pointer(_)) => {
                let least = if width <= 64 { -1 << (width - 1) } else { 0 };
                if !(least..1 << width.min(64)).contains(&integer) {
                    return refuse(format!("{integer} does not fit a constant {}", name()));
                }
                integer as u64 & ir::low_mask(width.min(64))
            }
            (None, _) if types.is_float(scalar) => return self.constant(ty, Number::Float(integer as f64)),
            _ => return refuse(format!("{integer} is no {}", name())),
        };
        let element = self.function.constant(scalar, bits);
        Ok(match types.as_vector(ty) {
            Some((_, count)) => self.function.constant_aggregate(types, ty, &vec![element; count as usize]),
            None => element,
        })
    }

    fn place(&self, subject: Subject) -> Outcome<Loc> {
        Ok(match subject {
            Subject::Instruction(inst) => self.function[self.instruction(&inst)?].loc,
            Subject::Location(location) => location.0,
        })
    }

    fn report(&mut self, severity: Severity, subject: Subject, message: String) -> Outcome<()> {
        let loc = self.place(subject)?;
        let pass = self.pass.map(|(name, _)| name.clone()).unwrap_or_default();
        self.context.diagnostics.push(Diagnostic { severity, pass, loc, message });
        Ok(())
    }
}

impl Function {
    fn with<T>(this: &Bound<Self>, work: impl FnOnce(&mut Scope) -> Outcome<T>) -> PyResult<T> {
        with_function(this.py(), this.as_unbound(), work)
    }

    fn pass_context<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Function::with(this, |scope| match scope.pass {
            Some((_, context)) => Ok(context.bind(this.py()).clone()),
            None => refuse("a function has a target and options only while a pass runs"),
        })
    }
}

#[pymethods]
impl Function {
    #[getter]
    fn name(this: &Bound<Self>) -> PyResult<String> {
        Function::with(this, |scope| Ok(scope.context.symbols[scope.function.symbol].name.clone()))
    }

    #[getter]
    fn is_kernel(this: &Bound<Self>) -> PyResult<bool> {
        Function::with(this, |scope| Ok(scope.function.is_kernel()))
    }

    #[getter]
    fn max_workgroup_size(this: &Bound<Self>) -> PyResult<u32> {
        Function::with(this, |scope| Ok(scope.function.attributes.max_workgroup_size()))
    }

    #[getter]
    fn parameters(this: &Bound<Self>) -> PyResult<Vec<Py<PyAny>>> {
        Function::with(this, |scope| {
            let before = scope.function.value_count();
            let params: Vec<_> = (0..scope.function.params.len()).map(|index| scope.function.param(index)).collect();
            if scope.function.value_count() != before {
                scope.analyses.values_changed();
            }
            scope.wrap_all(&mut params.into_iter())
        })
    }

    #[getter]
    fn entry(this: &Bound<Self>) -> PyResult<Block> {
        Function::with(this, |scope| Ok(scope.wrap_block(scope.function.entry())))
    }

    #[getter]
    fn blocks(this: &Bound<Self>) -> PyResult<Vec<Block>> {
        Function::with(this, |scope| Ok(scope.wrap_blocks(&scope.function.reverse_postorder())))
    }

    #[getter]
    fn instructions(this: &Bound<Self>) -> PyResult<Vec<Py<PyAny>>> {
        Function::with(this, |scope| {
            let blocks = scope.function.reverse_postorder();
            scope.wrap_all(&mut blocks.into_iter().flat_map(|block| scope.function.insts(block)))
        })
    }

    #[getter]
    fn loops(this: &Bound<Self>) -> PyResult<Vec<Loop>> {
        Function::with(this, |scope| scope.function.control_flow().loops.iter().map(|id| scope.wrap_loop(id)).collect())
    }

    #[getter]
    fn target<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        Function::pass_context(this)?.getattr(intern!(this.py(), "target"))
    }

    fn option<'py>(this: &Bound<'py, Self>, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        Function::pass_context(this)?.getattr(intern!(this.py(), "options"))?.get_item(name)
    }

    fn attribute(this: &Bound<Self>, key: &str) -> PyResult<Option<String>> {
        Function::with(this, |scope| Ok(scope.function.attributes.get(key).map(String::from)))
    }

    fn set_attribute(this: &Bound<Self>, key: String, value: String) -> PyResult<()> {
        Function::with(this, |scope| {
            let strings = Arc::make_mut(&mut scope.function.attributes.strings);
            strings.remove(&key);
            strings.push(&key, &value);
            scope.function.unsettle();
            scope.analyses.values_changed();
            Ok(())
        })
    }

    fn constant(this: &Bound<Self>, r#type: Type, value: Number) -> PyResult<Py<PyAny>> {
        Function::with(this, |scope| {
            let ty = r#type.import(&mut scope.context.types);
            scope.constant(ty, value).and_then(|constant| scope.wrap(constant))
        })
    }

    fn poison(this: &Bound<Self>, r#type: Type) -> PyResult<Py<PyAny>> {
        Function::with(this, |scope| {
            let poison = scope.function.undef(r#type.import(&mut scope.context.types));
            scope.wrap(poison)
        })
    }

    #[pyo3(signature = (
        before, opcode, r#type, operands, flags = "", *,
        predicate = None, intrinsic = None, align = None, source_align = None, index = None, allocates = None,
        assembly = None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn create(
        this: &Bound<Self>,
        before: &Bound<Instruction>,
        opcode: &str,
        r#type: Type,
        operands: Vec<Bound<Value>>,
        flags: &str,
        predicate: Option<&str>,
        intrinsic: Option<&str>,
        align: Option<u64>,
        source_align: Option<u64>,
        index: Option<u32>,
        allocates: Option<Type>,
        assembly: Option<(String, String)>,
    ) -> PyResult<Py<PyAny>> {
        Function::with(this, |scope| {
            let op = parse_opcode(opcode)?;
            let imm = scope
                .immediate(op, Details { predicate, intrinsic, align, source_align, index, allocates, assembly })?;
            let (ty, flags) = (r#type.import(&mut scope.context.types), parse_flags(flags.split_whitespace())?);
            let inst = scope.create(scope.instruction(before)?, op, ty, &scope.values(&operands)?, imm, flags)?;
            scope.wrap(inst)
        })
    }

    fn pointer_uses<'py>(this: &Bound<'py, Self>, objects: &Bound<'py, PyTuple>) -> PyResult<PointerUses<'py>> {
        let found = Function::with(this, |scope| scope.pointer_uses(objects))?;
        found.into_python(this.py())
    }

    fn add_block(this: &Bound<Self>) -> PyResult<Block> {
        Function::with(this, |scope| {
            let block = scope.add_block();
            Ok(scope.wrap_block(block))
        })
    }

    fn promote(this: &Bound<Self>, allocas: Vec<Bound<Value>>) -> PyResult<()> {
        Function::with(this, |scope| scope.promote(&scope.values(&allocas)?))
    }

    fn remark(this: &Bound<Self>, about: Subject, message: String) -> PyResult<()> {
        Function::with(this, |scope| scope.report(Severity::Remark, about, message))
    }

    fn warn(this: &Bound<Self>, about: Subject, message: String) -> PyResult<()> {
        Function::with(this, |scope| scope.report(Severity::Warning, about, message))
    }

    /// A `CompileError` with the subject's place, for the pass to raise.
    fn error(this: &Bound<Self>, about: Subject, message: String) -> PyResult<Py<PyAny>> {
        let error = Function::with(this, |scope| {
            Ok(compile_error(ir::Error::new(scope.place(about)?, message), &scope.context.sources))
        })?;
        Ok(error.into_value(this.py()).into_any())
    }

    fn __eq__(&self, other: &Function) -> bool {
        self == other
    }

    fn __hash__(&self) -> usize {
        self.id.index()
    }

    fn __str__(this: &Bound<Self>) -> PyResult<String> {
        Function::with(this, |scope| Ok(ir::print_function(scope.context, scope.function)))
    }

    fn __repr__(this: &Bound<Self>) -> String {
        format!("<Function {}>", Function::name(this).as_deref().unwrap_or("(stale)"))
    }
}
