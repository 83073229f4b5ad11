//! The view of a value that stands in a block.

use amdgpu_ir::{self as ir, Access, Effect, FloatPredicate, IntPredicate, Op};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyFrozenSet;

use super::block::Block;
use super::edit::{flag_names, parse_flags};
use super::function::Location;
use super::types::Type;
use super::value::Value;
use super::{Outcome, Scope, refuse};

#[pyclass(frozen, extends = Value, module = "amdgpu_cc._core")]
pub struct Instruction;

type This<'a, 'py> = &'a Bound<'py, Instruction>;

fn with<T>(this: This, work: impl FnOnce(&mut Scope, ir::Value) -> Outcome<T>) -> PyResult<T> {
    this.as_super().get().with(this.py(), work)
}

pub fn has_access(op: Op) -> bool {
    use Op::*;
    matches!(op, Load | Store | AtomicRmw | CmpXchg | Fence | MemCopy | MemMove | MemSet)
}

impl Scope<'_> {
    fn expect(&self, inst: ir::Value, is_wanted: impl Fn(Op) -> bool, wanted: &str) -> Outcome<()> {
        let op = self.function[inst].op;
        if is_wanted(op) { Ok(()) } else { refuse(format!("'{}' is no {wanted}", op.name())) }
    }

    fn expect_alloca(&self, inst: ir::Value) -> Outcome<()> {
        self.expect(inst, |op| op == Op::Alloca, "alloca")
    }

    fn access(&self, inst: ir::Value) -> Outcome<Access> {
        self.expect(inst, has_access, "memory access").map(|()| self.function.access(inst))
    }

    fn edge(&self, phi: ir::Value, pred: &Block) -> Outcome<usize> {
        self.expect(phi, |op| op == Op::Phi, "phi")?;
        let index = self.function.pred_index(self.block_of(phi), self.block(pred)?);
        index.map_or_else(|| refuse("the block is no predecessor of the phi's block"), Ok)
    }
}

#[pymethods]
impl Instruction {
    #[getter]
    fn block(this: &Bound<Self>) -> PyResult<Block> {
        with(this, |scope, inst| Ok(scope.wrap_block(scope.block_of(inst))))
    }

    #[getter]
    fn next(this: &Bound<Self>) -> PyResult<Option<Py<PyAny>>> {
        with(this, |scope, inst| scope.function.next(inst).map(|next| scope.wrap(next)).transpose())
    }

    #[getter]
    fn previous(this: &Bound<Self>) -> PyResult<Option<Py<PyAny>>> {
        with(this, |scope, inst| scope.function.previous(inst).map(|previous| scope.wrap(previous)).transpose())
    }

    #[getter]
    fn location(this: &Bound<Self>) -> PyResult<Location> {
        with(this, |scope, inst| Ok(Location(scope.function[inst].loc)))
    }

    #[getter]
    fn flags<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyFrozenSet>> {
        PyFrozenSet::new(this.py(), with(this, |scope, inst| Ok(flag_names(scope.function[inst].flags)))?)
    }

    fn set_flags(this: &Bound<Self>, flags: &Bound<PyAny>) -> PyResult<()> {
        let names = flags.try_iter()?.map(|name| name?.extract()).collect::<PyResult<Vec<PyBackedStr>>>()?;
        with(this, |scope, inst| {
            scope.function[inst].flags = parse_flags(names.iter().map(|name| &**name))?;
            scope.analyses.values_changed();
            Ok(())
        })
    }

    #[getter]
    fn predicate(this: &Bound<Self>) -> PyResult<&'static str> {
        with(this, |scope, inst| {
            scope.expect(inst, |op| matches!(op, Op::ICmp | Op::FCmp), "comparison")?;
            let ir::ValueData { op, imm, .. } = scope.function[inst];
            Ok(if op == Op::ICmp { IntPredicate::from_imm(imm).name() } else { FloatPredicate::from_imm(imm).name() })
        })
    }

    #[getter]
    fn index(this: &Bound<Self>) -> PyResult<u64> {
        with(this, |scope, inst| {
            scope.expect(
                inst,
                |op| matches!(op, Op::ExtractValue | Op::InsertValue | Op::Slice),
                "access to a member",
            )?;
            Ok(scope.function[inst].imm)
        })
    }

    #[getter]
    fn align(this: &Bound<Self>) -> PyResult<u64> {
        with(this, |scope, inst| match scope.function[inst].op {
            Op::Alloca => Ok(scope.function.alloca_layout(inst).1),
            _ => Ok(scope.access(inst)?.align()),
        })
    }

    #[getter]
    fn source_align(this: &Bound<Self>) -> PyResult<u64> {
        with(this, |scope, inst| Ok(1 << scope.access(inst)?.source_align_log2))
    }

    #[getter]
    fn is_plain(this: &Bound<Self>) -> PyResult<bool> {
        with(this, |scope, inst| Ok(scope.access(inst)?.is_plain()))
    }

    #[getter]
    fn has_side_effects(this: &Bound<Self>) -> PyResult<bool> {
        with(this, |scope, inst| Ok(scope.function.has_side_effects(scope.context, inst)))
    }

    #[getter]
    fn is_convergent(this: &Bound<Self>) -> PyResult<bool> {
        with(this, |scope, inst| Ok(scope.function.is_convergent(scope.context, inst)))
    }

    #[getter]
    fn reads_unwritten_memory(this: &Bound<Self>) -> PyResult<bool> {
        with(this, |scope, inst| Ok(scope.reads_unwritten_memory(inst)))
    }

    fn conflicts_with(this: &Bound<Self>, other: &Bound<Self>) -> PyResult<bool> {
        with(this, |scope, inst| {
            let effect = |inst| Effect::of(scope.function, scope.context, inst);
            Ok(effect(inst).conflicts_with(&effect(scope.instruction(other)?)))
        })
    }

    #[getter]
    fn allocated_type(this: &Bound<Self>) -> PyResult<Type> {
        with(this, |scope, inst| {
            scope.expect_alloca(inst)?;
            Ok(Type::export(&scope.context.types, scope.function.alloca_layout(inst).0))
        })
    }

    #[getter]
    fn allocated_size(this: &Bound<Self>) -> PyResult<Option<u64>> {
        with(this, |scope, inst| {
            scope.expect_alloca(inst).map(|()| scope.function.alloca_size(&scope.context.types, inst))
        })
    }

    #[getter]
    fn vgpr_offset(this: &Bound<Self>) -> PyResult<Option<u64>> {
        with(this, |scope, inst| {
            scope.expect_alloca(inst)?;
            Ok((scope.function[inst].imm >> VGPR_PLACE_SHIFT).checked_sub(1).map(|dword| 4 * dword))
        })
    }

    fn set_vgpr_offset(this: &Bound<Self>, offset: Option<u16>) -> PyResult<()> {
        with(this, |scope, inst| {
            scope.expect_alloca(inst)?;
            if offset.is_some_and(|offset| offset % 4 != 0) {
                return refuse("a place in the register file is a multiple of 4 bytes");
            }
            let (imm, place) = (&mut scope.function[inst].imm, offset.map_or(0, |offset| u64::from(offset) / 4 + 1));
            *imm = *imm & ir::low_mask(VGPR_PLACE_SHIFT) | place << VGPR_PLACE_SHIFT;
            Ok(())
        })
    }

    fn incoming(this: &Bound<Self>, predecessor: &Block) -> PyResult<Py<PyAny>> {
        with(this, |scope, phi| scope.wrap(scope.function.arg(phi, scope.edge(phi, predecessor)?)))
    }

    fn set_incoming(this: &Bound<Self>, predecessor: &Block, value: &Value) -> PyResult<()> {
        with(this, |scope, phi| scope.set_operand(phi, scope.edge(phi, predecessor)?, scope.value(value)?, true))
    }

    #[pyo3(signature = (index, value, *, check = true))]
    fn set_operand(this: &Bound<Self>, index: usize, value: &Value, check: bool) -> PyResult<()> {
        with(this, |scope, inst| scope.set_operand(inst, index, scope.value(value)?, check))
    }

    fn set_type(this: &Bound<Self>, r#type: Type) -> PyResult<()> {
        with(this, |scope, inst| {
            scope.function[inst].ty = r#type.import(&mut scope.context.types);
            scope.analyses.values_changed();
            Ok(())
        })
    }

    fn replace(this: &Bound<Self>, new: &Value) -> PyResult<()> {
        with(this, |scope, inst| scope.replace(inst, scope.value(new)?))
    }

    #[pyo3(signature = (*, with_operands = false))]
    fn erase(this: &Bound<Self>, with_operands: bool) -> PyResult<()> {
        with(this, |scope, inst| scope.erase(inst, with_operands))
    }

    fn move_before(this: &Bound<Self>, other: &Bound<Self>) -> PyResult<()> {
        with(this, |scope, inst| {
            let before = scope.instruction(other)?;
            scope.expect(inst, |op| op != Op::Phi && !op.is_terminator(), "instruction that can move")?;
            scope.check_position(scope.function[inst].op, before)?;
            if before != inst {
                scope.function.unlink(inst);
                scope.function.insert_before(before, inst);
                scope.analyses.values_changed();
            }
            Ok(())
        })
    }

    fn copy(this: &Bound<Self>, before: &Bound<Self>, operands: Vec<Bound<Value>>) -> PyResult<Py<PyAny>> {
        with(this, |scope, inst| {
            let ir::ValueData { op, ty, mut imm, flags, .. } = scope.function[inst];
            if has_access(op) {
                // What was proved of the old access's place and pointer need not hold of the copy's.
                imm = Access::from_imm(imm).unmarked().to_imm();
            }
            let copy = scope.create(scope.instruction(before)?, op, ty, &scope.values(&operands)?, imm, flags)?;
            scope.wrap(copy)
        })
    }

    fn split_block(this: &Bound<Self>) -> PyResult<Block> {
        with(this, |scope, inst| scope.split_block(inst).map(|tail| scope.wrap_block(tail)))
    }
}

/// An alloca's `imm` holds its first dword in the register file, plus one, from this bit up.
const VGPR_PLACE_SHIFT: u32 = 40;
