//! Creates instructions at a position.

use cranelift_entity::EntityRef;

use crate::{
    Access, Block, Context, Flags, FloatPredicate, Function, IntPredicate, IntrinsicId, Loc, Op, Type, Value,
    ValueList, swap_constant_to_right,
};

#[derive(Clone, Copy, Debug)]
pub enum Position {
    Before(Value),
    /// At the end of a block that has no terminator yet.
    End(Block),
}

pub struct Builder<'a> {
    pub function: &'a mut Function,
    pub context: &'a mut Context,
    pub position: Position,
    pub loc: Loc,
}

impl<'a> Builder<'a> {
    /// Builds in front of an instruction, with its location.
    #[inline]
    pub fn before(function: &'a mut Function, context: &'a mut Context, anchor: Value) -> Builder<'a> {
        Builder { loc: function[anchor].loc, function, context, position: Position::Before(anchor) }
    }

    pub fn at_end(function: &'a mut Function, context: &'a mut Context, block: Block, loc: Loc) -> Builder<'a> {
        Builder { function, context, position: Position::End(block), loc }
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// Creates exactly this instruction.
    #[inline]
    pub fn inst(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags) -> Value {
        let value = self.function.create_with(op, ty, args, imm, flags, self.loc);
        match self.position {
            Position::Before(anchor) => self.function.insert_before(anchor, value),
            Position::End(block) => self.function.append(block, value),
        }
        value
    }

    /// A value that equals this operation, folded if it can be. The methods below all come through here.
    #[inline]
    pub fn value(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags) -> Value {
        if let Some(imm) = swap_constant_to_right(self.function, op, args, imm) {
            let mut swapped = ValueList::from_slice(args);
            swapped.swap(0, 1);
            return self.fold(op, ty, &swapped, imm, flags).unwrap_or_else(|| self.inst(op, ty, &swapped, imm, flags));
        }
        self.fold(op, ty, args, imm, flags).unwrap_or_else(|| self.inst(op, ty, args, imm, flags))
    }

    pub fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.value(op, ty, args, 0, Flags::empty())
    }

    /// An integer of at most 64 bits, cut to its width.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        let unused = 64u32.saturating_sub(self.context.types.bits(ty));
        self.function.constant(ty, value as u64 & u64::MAX >> unused)
    }

    pub fn i32(&mut self, value: u32) -> Value {
        self.function.constant(Type::I32, value.into())
    }

    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.op(op, self.ty(left), &[left, right])
    }

    pub fn binary_constant(&mut self, op: Op, left: Value, right: i64) -> Value {
        let right = self.int(self.ty(left), right);
        self.binary(op, left, right)
    }

    /// The value itself if it has the type already.
    pub fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.op(op, ty, &[value]) }
    }

    /// Truncates an integer, or widens it with `extension`.
    pub fn resize(&mut self, extension: Op, value: Value, ty: Type) -> Value {
        let narrows = self.context.types.bits(ty) < self.context.types.bits(self.ty(value));
        self.cast(if narrows { Op::Trunc } else { extension }, value, ty)
    }

    fn compare(&mut self, op: Op, predicate: u64, left: Value, right: Value) -> Value {
        let ty = self.context.types.shaped_like(self.function[left].ty, Type::I1);
        self.value(op, ty, &[left, right], predicate, Flags::empty())
    }

    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.compare(Op::ICmp, predicate as u64, left, right)
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.compare(Op::FCmp, predicate as u64, left, right)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    /// A pointer `offset` bytes further on.
    pub fn offset_pointer(&mut self, pointer: Value, offset: i64, flags: Flags) -> Value {
        if offset == 0 {
            return pointer;
        }
        let space = self.context.types.address_space(self.ty(pointer)).expect("the value is a pointer");
        let offset = self.int(space.index_type(), offset);
        self.value(Op::PtrAdd, self.ty(pointer), &[pointer, offset], 0, flags)
    }

    pub fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        self.inst(Op::Load, ty, &[pointer], access.to_imm(), Flags::empty())
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: Access) -> Value {
        self.inst(Op::Store, Type::VOID, &[pointer, value], access.to_imm(), Flags::empty())
    }

    pub fn slice(&mut self, tuple: Value, first_dword: u32, ty: Type) -> Value {
        self.value(Op::Slice, ty, &[tuple], first_dword.into(), Flags::empty())
    }

    pub fn intrinsic(&mut self, id: IntrinsicId, ty: Type, args: &[Value]) -> Value {
        self.value(Op::Intrinsic, ty, args, id.index() as u64, Flags::empty())
    }
}
