//! Instructions that take each operand in one register or tuple: intrinsics, calls, inline assembly and atomics.

use amdgpu_ir::{Op, Result, Type, TypeData, Value, ValueList};

use super::bits::Piece;
use super::{Lane, Lanes, Legalizer, Operation, Scalar};

impl Legalizer<'_> {
    /// A value as its [`Self::register_type`].
    fn register(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value);
        if self.is_whole(ty) {
            return value;
        }
        if let Some(register) = self.dissolved[value].register.expand() {
            return register;
        }
        let (row, register_type, bits) = (self.row_of(value), self.register_type(ty), self.bits(ty));
        let register = self.at_definition(value, |this| this.assemble(&row, 0, bits, register_type));
        // A constant is put together where it is used.
        self.dissolved[value].register = (!self.b.function[value].op.is_constant()).then_some(register).into();
        register
    }

    /// A value in the registers of its [`Self::part_layout`].
    pub(super) fn parts(&mut self, value: Value) -> ValueList {
        if self.is_packed(self.b.ty(value)) { self.dwords(value) } else { self.elements(value) }
    }

    /// Each leaf of a value in its carrier.
    pub(super) fn elements(&mut self, value: Value) -> ValueList {
        let (span, layout) = (self.span(value), self.layout(self.b.ty(value)));
        span.zip(layout.iter()).map(|(index, &leaf)| self.element(self.pool[index], leaf)).collect()
    }

    fn dwords(&mut self, value: Value) -> ValueList {
        let (row, bits) = (self.row_of(value), self.bits(self.b.ty(value)));
        let dword = |this: &mut Self, start: u32| this.assemble(&row, start, (bits - start).min(32), Type::I32);
        self.at_definition(value, |this| (0..bits).step_by(32).map(|start| dword(this, start)).collect())
    }

    pub(super) fn lanes_of_parts(&mut self, ty: Type, parts: &[Value]) -> Lanes {
        if self.is_packed(ty) { self.lanes_of_dwords(ty, parts) } else { parts.iter().copied().map(Lane::of).collect() }
    }

    fn lanes_of_dwords(&mut self, ty: Type, dwords: &[Value]) -> Lanes {
        let row: Vec<Piece> = (0..)
            .zip(dwords)
            .map(|(index, &dword)| Piece { lane: Lane::of(dword), start: 32 * index, bits: 32 })
            .collect();
        self.split_row(&row, ty)
    }

    /// An operation that treats all bits alike. `shared` comes before the parts of `operands`.
    pub(super) fn by_parts(&mut self, operation: Operation, ty: Type, shared: &[Value], operands: &[Value]) -> Lanes {
        let parts: Vec<ValueList> = operands.iter().map(|&operand| self.parts(operand)).collect();
        let operation = operation.without_integer_flags();
        let results: ValueList = (0..parts[0].len())
            .map(|index| {
                let args: ValueList = shared.iter().copied().chain(parts.iter().map(|parts| parts[index])).collect();
                self.emit(operation, self.b.ty(parts[0][index]), &args)
            })
            .collect();
        self.lanes_of_parts(ty, &results)
    }

    /// An intrinsic that moves data between lanes, once for each dword.
    pub(super) fn move_lanes(&mut self, operation: Operation, ty: Type, args: &[Value]) -> Lanes {
        let data_operands = self.target.lane_operands(operation.imm);
        let count = self.b.context.types.dwords(ty) as usize;
        let mut operands: Vec<ValueList> = Vec::new();
        for (index, &arg) in args.iter().enumerate() {
            let is_data = index < 32 && data_operands >> index & 1 != 0 && self.b.ty(arg) == ty;
            operands.push(if is_data { self.dwords(arg) } else { ValueList::from_elem(self.register(arg), count) });
        }
        let results: ValueList = (0..count)
            .map(|index| {
                let args: ValueList = operands.iter().map(|dwords| dwords[index]).collect();
                self.emit(operation, Type::I32, &args)
            })
            .collect();
        self.lanes_of_dwords(ty, &results)
    }

    /// The type in which a function takes or returns a value.
    fn passed_type(&mut self, ty: Type) -> Type {
        if ty == Type::I1 { Type::I32 } else { self.register_type(ty) }
    }

    pub(super) fn on_registers(&mut self, inst: Value, args: &[Value]) {
        let data = self.b.function[inst];
        let is_passed = matches!(data.op, Op::Call | Op::Ret);
        let mut registers = ValueList::new();
        for &arg in args {
            // The template may print a constant, so it keeps its sign.
            let is_narrow = data.op == Op::InlineAsm && matches!(self.b.ty(arg), Type::I8 | Type::I16);
            let register = match self.b.function.as_signed_constant(&self.b.context.types, arg).filter(|_| is_narrow) {
                Some(number) => self.b.int(Type::I32, number),
                None => self.register(arg),
            };
            let is_condition = is_passed && self.b.ty(arg) == Type::I1;
            registers.push(if is_condition { self.b.op(Op::ZExt, Type::I32, &[arg]) } else { register });
        }
        let operation = Operation { op: data.op, imm: data.imm, flags: data.flags };
        if let (TypeData::Struct { fields, .. }, false) = (self.b.context.types.data(data.ty).clone(), is_passed) {
            let types: Vec<Type> = fields.iter().map(|&field| self.register_type(field)).collect();
            let ty = self.b.context.types.structure(&types);
            let (results, mut lanes) = (self.emit(operation, ty, &registers), Lanes::new());
            for (index, (&field, &ty)) in (0..).zip(fields.iter().zip(&types)) {
                let result = self.b.inst(Op::ExtractValue, ty, &[results], index, Default::default());
                lanes.extend(self.split_register(result, field));
            }
            return self.define(inst, &lanes);
        }
        let ty = if is_passed { self.passed_type(data.ty) } else { self.register_type(data.ty) };
        if ty == data.ty && self.is_whole(ty) {
            return self.b.function.set_args(inst, &registers);
        }
        let result = self.emit(operation, ty, &registers);
        let lanes = self.split_register(result, data.ty);
        self.dissolved[inst].register = result.into();
        self.define(inst, &lanes);
    }

    pub(super) fn legalize_signature(&mut self) -> Result<()> {
        self.check_size(self.b.function.result)?;
        self.b.function.result = self.passed_type(self.b.function.result);
        for index in 0..self.b.function.params.len() {
            let ty = self.b.function.params[index].ty;
            if self.is_whole(ty) && ty != Type::I1 {
                continue;
            }
            self.check_size(ty)?;
            // Erasing it first makes the new parameter another value, even if its type is the same.
            let old = self.b.function.param(index);
            self.b.function.erase(old);
            self.b.function.params[index].ty = self.passed_type(ty);
            let new = self.b.function.param(index);
            let lanes = self.split_register(new, ty);
            self.dissolved[old].register = new.into();
            self.define(old, &lanes);
        }
        Ok(())
    }

    /// An integer as an `i32`, for counting elements.
    pub(super) fn index(&mut self, value: Value) -> Value {
        let scalar = self.scalar(value);
        self.convert_integer(Op::ZExt, &scalar, Type::I32).words[0]
    }

    pub(super) fn scalar(&mut self, value: Value) -> Scalar {
        Scalar { ty: self.b.ty(value), words: self.elements(value).into_iter().collect() }
    }
}
