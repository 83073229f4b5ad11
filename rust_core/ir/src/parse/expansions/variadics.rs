//! Functions with a variable number of arguments.
//!
//! As clang expects, a `va_list` is a flat pointer to the arguments, each at a multiple of four bytes. The caller puts
//! them in its frame, and passes that pointer as one more parameter.

use crate::parse::calls::Call;
use crate::parse::{Parsed, Parser};
use crate::{Access, AddressSpace, Flags, Op, Type, Value};

/// The name of that parameter.
pub const VARIABLE_ARGUMENTS: &str = "...";
const SLOT_ALIGN: u64 = 4;

impl Parser<'_> {
    fn slot_bytes(&self, ty: Type) -> u64 {
        self.module.context.types.alloc_size(ty).next_multiple_of(SLOT_ALIGN)
    }

    fn access_slot(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.op_with(op, ty, operands, Access::aligned(SLOT_ALIGN).to_imm(), Flags::empty())
    }

    /// Replaces the arguments from `first` on by a pointer to them.
    pub(in crate::parse) fn gather_arguments(&mut self, call: &mut Call, first: usize) -> Parsed<()> {
        let rest = call.args.get(first..).ok_or_else(|| self.fail("this call has too few arguments"))?.to_vec();
        let bytes: u64 = rest.iter().map(|&arg| self.slot_bytes(self.type_of(arg))).sum();
        let bytes = self.scalar(Type::I64, bytes.max(SLOT_ALIGN));
        self.body.is_hoisting = true;
        let start = self.stack_slot(Type::I8, bytes, SLOT_ALIGN, AddressSpace::FLAT)?;
        self.body.is_hoisting = false;
        let mut slot = start;
        for arg in rest {
            self.access_slot(Op::Store, Type::VOID, &[slot, arg]);
            slot = self.next_slot(slot, self.type_of(arg));
        }
        call.args.truncate(first);
        call.args.push(start);
        Ok(())
    }

    fn next_slot(&mut self, slot: Value, ty: Type) -> Value {
        let bytes = self.scalar(Type::I64, self.slot_bytes(ty));
        self.combine(Op::PtrAdd, slot, bytes)
    }

    pub(super) fn start_arguments(&mut self, list: Value) -> Parsed<Value> {
        let params = &self.function.params;
        if params.last().and_then(|last| last.name.as_deref()) != Some(VARIABLE_ARGUMENTS) {
            return Err(self.fail("'llvm.va_start' is only for a function with a variable number of arguments"));
        }
        let start = self.function.param(params.len() - 1);
        Ok(self.access_slot(Op::Store, Type::VOID, &[list, start]))
    }

    pub(super) fn copy_arguments(&mut self, to: Value, from: Value) -> Value {
        let slot = self.access_slot(Op::Load, Type::FLAT_PTR, &[from]);
        self.access_slot(Op::Store, Type::VOID, &[to, slot])
    }

    /// What follows `va_arg`.
    #[cold]
    pub(in crate::parse) fn next_argument(&mut self) -> Parsed<Value> {
        let list = self.typed_operand()?;
        self.text.expect(b',')?;
        let ty = self.value_type()?;
        let slot = self.access_slot(Op::Load, Type::FLAT_PTR, &[list]);
        let next = self.next_slot(slot, ty);
        self.access_slot(Op::Store, Type::VOID, &[list, next]);
        Ok(self.access_slot(Op::Load, ty, &[slot]))
    }
}
