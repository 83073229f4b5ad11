//! Intrinsics that are loads, stores or atomics.

use crate::parse::calls::Call;
use crate::parse::operands::Members;
use crate::parse::{Parsed, Parser};
use crate::{Access, Flags, Op, Ordering, RmwOp, Scope, Type, Value};

/// Where the elements of a masked access are.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::parse) enum Addressing {
    InPlace,
    /// Each at a pointer of its own.
    Scattered,
    /// Those that the mask picks, one after another.
    Packed,
}

/// An access that is to happen only if `condition` holds.
pub(in crate::parse) struct Guarded {
    access: Value,
    condition: Value,
    /// A select of the load and the value that it gives otherwise, which becomes a phi.
    merge: Option<Value>,
}

impl Parser<'_> {
    pub(super) fn old_atomic(&mut self, rmw: RmwOp, call: &Call) -> Value {
        let constant = |index: usize| call.args.get(index).and_then(|&arg| self.function.as_constant(arg));
        let ordering = match constant(2) {
            Some(2) | None => Ordering::Monotonic,
            _ => Ordering::SequentiallyConsistent,
        };
        let access = Access {
            rmw,
            ordering,
            scope: Scope::Agent,
            volatile: constant(4) == Some(1),
            no_fine_grained_memory: true,
            ignores_denormal_mode: rmw == RmwOp::FAdd,
            ..Access::aligned(self.module.context.types.store_size(call.ty).next_power_of_two())
        };
        let (pointer, operand, types) = (call.args[0], call.args[1], &mut self.module.context.types);
        if rmw != RmwOp::FAdd || types.scalar(call.ty) != Type::I16 {
            return self.op_with(Op::AtomicRmw, call.ty, &[pointer, operand], access.to_imm(), Flags::empty());
        }
        // Such integers stood for bfloats.
        let bfloats = types.shaped_like(call.ty, Type::BF16);
        let operand = self.op(Op::Bitcast, bfloats, &[operand]);
        let old = self.op_with(Op::AtomicRmw, bfloats, &[pointer, operand], access.to_imm(), Flags::empty());
        self.op(Op::Bitcast, call.ty, &[old])
    }

    /// Lowering moves a short length in whole dwords, but ends the loop for an unknown one byte by byte.
    pub(super) fn transfer_by_element(&mut self, op: Op, call: &mut Call) -> Parsed<Value> {
        if self.pop_constant(call)? > 1 && self.function.as_constant(call.args[2]).is_none_or(|bytes| bytes > 256) {
            return Err(self.unsupported("an atomic transfer of wide elements that may have over 256 bytes"));
        }
        let source_align_log2 = Access::aligned(call.alignment(1)).align_log2;
        let imm = Access { source_align_log2, ..Access::aligned(call.alignment(0)) }.to_imm();
        Ok(self.op_with(op, Type::VOID, &call.args, imm, Flags::empty()))
    }

    /// The address of element `index`, which is taken as unsigned.
    fn element_address(&mut self, pointer: Value, index: Value, element: Type) -> Parsed<Value> {
        let types = &self.module.context.types;
        let space = types.address_space(self.type_of(pointer)).filter(|_| types.bits(element).is_multiple_of(8));
        let (size, space) = (types.store_size(element), space.ok_or_else(|| self.wrong_arguments())?);
        let index = self.resized(index, space.index_type())?;
        let bytes = self.with_number(Op::Mul, index, size)?;
        Ok(self.combine(Op::PtrAdd, pointer, bytes))
    }

    /// A load of an element, or with a value a store.
    fn access_element(&mut self, address: Value, element: Type, stored: Option<Value>, access: Access) -> Value {
        match stored {
            None => self.op_with(Op::Load, element, &[address], access.to_imm(), Flags::empty()),
            Some(value) => self.op_with(Op::Store, Type::VOID, &[address, value], access.to_imm(), Flags::empty()),
        }
    }

    fn loaded_vector(&mut self, op: Op, ty: Type, elements: &[Value]) -> Value {
        if op == Op::Load { self.op(Op::Build, ty, elements) } else { self.function.undef(Type::VOID) }
    }

    pub(super) fn matrix_access(&mut self, op: Op, call: &mut Call) -> Parsed<Value> {
        let (columns, rows, volatile) = (self.pop_constant(call)?, self.pop_constant(call)?, self.pop_constant(call)?);
        let (ty, stored, pointer, stride) = match (op, &call.args[..]) {
            (Op::Load, &[pointer, stride]) => (call.ty, Members::new(), pointer, stride),
            (Op::Store, &[matrix, pointer, stride]) => (self.type_of(matrix), self.elements(matrix)?, pointer, stride),
            _ => return Err(self.wrong_arguments()),
        };
        let shape = self.module.context.types.as_vector(ty);
        let shape = shape.filter(|&(_, count)| rows.checked_mul(columns) == Some(count.into()));
        let (element, count) = shape.ok_or_else(|| self.wrong_arguments())?;
        let (stride, mut loaded) = (self.resized(stride, Type::I64)?, Members::new());
        for place in 0..u64::from(count) {
            let column = self.with_number(Op::Mul, stride, place / rows)?;
            let index = self.with_number(Op::Add, column, place % rows)?;
            let address = self.element_address(pointer, index, element)?;
            let access = Access { volatile: volatile != 0, ..Access::aligned(1) };
            loaded.push(self.access_element(address, element, stored.get(place as usize).copied(), access));
        }
        Ok(self.loaded_vector(op, ty, &loaded))
    }

    /// An access for each element. Before LLVM 22, the alignment is an argument after the pointer.
    pub(super) fn masked(&mut self, op: Op, addressing: Addressing, call: &mut Call) -> Parsed<Value> {
        let pointer_index = usize::from(op == Op::Store);
        let mut align = call.alignment(pointer_index);
        if call.args.len() == 4 {
            align = self.function.as_constant(call.args.remove(pointer_index + 1)).unwrap_or(1).max(1);
        }
        let (pointer, mask, values) = match (op, &call.args[..]) {
            (Op::Load, &[pointer, mask, values]) | (Op::Store, &[values, pointer, mask]) => (pointer, mask, values),
            _ => return Err(self.wrong_arguments()),
        };
        let (conditions, mut values) = (self.elements(mask)?, self.elements(values)?);
        let (types, element, lanes) = (&self.module.context.types, self.type_of(values[0]), values.len() as u32);
        let is_scattered = addressing == Addressing::Scattered;
        if conditions.len() != values.len() || is_scattered != types.is_vector(self.type_of(pointer)) {
            return Err(self.wrong_arguments());
        }
        let placed = Access::aligned(align).at_offset(if is_scattered { 0 } else { types.store_size(element) });
        let mut index = self.scalar(Type::I32, 0);
        for (lane, (value, condition)) in (0..).zip(values.iter_mut().zip(conditions)) {
            let base = self.lane(pointer, lane, lanes)?;
            let address = self.element_address(base, index, element)?;
            let access = self.access_element(address, element, (op == Op::Store).then_some(*value), placed);
            let merge = (op == Op::Load).then(|| self.choose(condition, access, *value));
            *value = merge.unwrap_or(*value);
            self.body.guarded.push(Guarded { access, condition, merge });
            index = match addressing {
                Addressing::InPlace => self.scalar(Type::I32, u64::from(lane) + 1),
                Addressing::Scattered => index,
                Addressing::Packed => self.counted(index, condition)?,
            };
        }
        Ok(self.loaded_vector(op, call.ty, &values))
    }

    /// Puts each masked access in a block of its own. From the last, so that no instruction moves twice.
    pub(in crate::parse) fn guard_accesses(&mut self) {
        let function = &mut self.function;
        for Guarded { access, condition, merge } in self.body.guarded.drain(..).rev() {
            let (Some(head), Some(next)) = (function.block_of(access), function.next(access)) else { continue };
            let (tail, taken) = (function.split_block(next), function.split_block(access));
            let loc = function[access].loc;
            function.terminate(taken, Op::Br, &[], &[tail], loc);
            function.terminate(head, Op::CondBr, &[condition], &[taken, tail], loc);
            if let Some(merge) = merge {
                function[merge].op = Op::Phi;
                function.set_args(merge, &[access, function.arg(merge, 2)]);
            }
        }
    }
}
