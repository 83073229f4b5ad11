//! Operands: names and constants. A constant expression becomes instructions.

use smallvec::SmallVec;

use super::cursor::unescape;
use super::{Parsed, Parser};
use crate::{Flags, Op, Type, TypeData, Value};

pub(super) type Members = SmallVec<[Value; 16]>;

impl Parser<'_> {
    #[inline(always)]
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub(super) fn type_name(&self, ty: Type) -> String {
        self.module.context.types.name(ty)
    }

    /// A type and a value of it.
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Parsed<Value> {
        let ty = self.value_type()?;
        self.operand(ty)
    }

    /// A comma, a type and a value of it.
    #[inline]
    pub(super) fn next_operand(&mut self) -> Parsed<Value> {
        self.text.expect(b',')?;
        self.typed_operand()
    }

    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Parsed<Value> {
        if self.text.peek() == b'%' { self.local(ty) } else { self.constant(ty) }
    }

    /// The bits of a literal of a scalar type of at most 64 bits, if one stands here.
    #[inline(always)]
    pub(super) fn scalar_literal(&mut self, ty: Type) -> Parsed<Option<u64>> {
        match *self.module.context.types.data(ty) {
            TypeData::Int(bits @ ..=64) => Ok(self.text.small_integer(bits)),
            TypeData::Half | TypeData::BFloat | TypeData::Float | TypeData::Double => self.text.float(ty),
            _ => Ok(None),
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Parsed<Value> {
        match self.scalar_literal(ty)? {
            Some(bits) => Ok(self.scalar(ty, bits)),
            None => self.nested(|parser| parser.compound_constant(ty)),
        }
    }

    #[inline(always)]
    pub(super) fn scalar(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    fn compound_constant(&mut self, ty: Type) -> Parsed<Value> {
        let start = self.text;
        let types = &self.module.context.types;
        let (is_pointer, is_vector) = (types.is_pointer(ty), types.is_vector(ty));
        let is_compound = is_vector || types.is_aggregate(ty);
        match self.text.ahead() {
            [b'@', _] if is_pointer => return self.symbol_address(ty),
            [b'<' | b'[' | b'{', _] if is_compound => return self.listed_constant(ty),
            b"c\"" => return self.string_constant(ty),
            _ => {}
        }
        if let TypeData::Int(bits) = *types.data(ty)
            && let Some(words) = self.text.integer(bits)
        {
            let words: Members = words.iter().map(|&word| self.scalar(Type::I64, word)).collect();
            return Ok(self.aggregate(ty, &words));
        }
        let value = match self.text.word() {
            b"poison" | b"undef" => self.function.undef(ty),
            b"zeroinitializer" => self.function.constant(ty, 0),
            b"null" if is_pointer => self.function.constant(ty, 0),
            b"none" if is_compound => self.function.constant(ty, 0),
            b"true" if ty == Type::I1 => self.function.constant(ty, 1),
            b"false" if ty == Type::I1 => self.function.constant(ty, 0),
            b"splat" if is_vector => self.splat(ty)?,
            b"dso_local_equivalent" | b"no_cfi" => self.constant(ty)?,
            b"blockaddress" => return Err(start.error("'blockaddress' is not supported")),
            opcode => match self.constant_expression(opcode)? {
                Some(value) => value,
                None => return Err(start.expected(&format!("a value of type '{}'", self.type_name(ty)))),
            },
        };
        if self.type_of(value) != ty {
            let (found, wanted) = (self.type_name(self.type_of(value)), self.type_name(ty));
            return Err(start.error(format!("this constant has type '{found}', not '{wanted}'")));
        }
        Ok(value)
    }

    fn splat(&mut self, ty: Type) -> Parsed<Value> {
        self.text.expect(b'(')?;
        let element = self.member_type(ty, 0)?;
        let element = self.constant(element)?;
        self.text.expect(b')')?;
        let elements = Members::from_elem(element, self.module.context.types.member_count(ty) as usize);
        self.check_value_count()?;
        Ok(self.aggregate(ty, &elements))
    }

    fn string_constant(&mut self, ty: Type) -> Parsed<Value> {
        let bytes: Members = self.byte_string(ty)?.iter().map(|&byte| self.scalar(Type::I8, byte.into())).collect();
        Ok(self.aggregate(ty, &bytes))
    }

    /// `c"..."`.
    pub(super) fn byte_string(&mut self, ty: Type) -> Parsed<Vec<u8>> {
        let start = self.text;
        self.text.at += 1;
        let bytes = unescape(self.text.string()?);
        if *self.module.context.types.data(ty) != TypeData::Array(Type::I8, bytes.len() as u64) {
            let wanted = self.type_name(ty);
            return Err(start.error(format!("this string has type '[{} x i8]', not '{wanted}'", bytes.len())));
        }
        Ok(bytes.into_owned())
    }

    /// Reads the type of a member of a constant, which must be what `whole` says.
    #[inline(always)]
    fn member_type(&mut self, whole: Type, index: u64) -> Parsed<Type> {
        let start = self.text;
        let ty = self.ty()?;
        match self.module.context.types.member(whole, index) {
            Some((member, _)) if member == ty => Ok(ty),
            _ => Err(start.error(format!("this is not member {index} of '{}'", self.type_name(whole)))),
        }
    }

    /// Reads the members of a vector, array or struct, by calling `read` with the type and index of each.
    #[inline(always)]
    pub(super) fn each_member(
        &mut self,
        ty: Type,
        mut read: impl FnMut(&mut Self, Type, u64) -> Parsed<()>,
    ) -> Parsed<()> {
        let start = self.text;
        let (opening, closing, is_packed) = match self.module.context.types.data(ty) {
            TypeData::Vector(..) => (b'<', b'>', false),
            TypeData::Struct { packed, .. } => (b'{', b'}', *packed),
            _ => (b'[', b']', false),
        };
        if is_packed {
            self.text.expect(b'<')?;
        }
        self.text.expect(opening)?;
        let mut count = 0;
        while self.text.has_item(closing, count == 0)? {
            let member = self.member_type(ty, count)?;
            read(self, member, count)?;
            count += 1;
        }
        if count != self.module.context.types.member_count(ty) {
            return Err(start.error(format!("{count} members are too few for '{}'", self.type_name(ty))));
        }
        if is_packed { self.text.expect(b'>') } else { Ok(()) }
    }

    fn listed_constant(&mut self, ty: Type) -> Parsed<Value> {
        let mut members = Members::new();
        self.each_member(ty, |parser, member, _| {
            members.push(parser.constant(member)?);
            Ok(())
        })?;
        Ok(self.aggregate(ty, &members))
    }

    /// A vector, array or struct of these members: a constant if they all are.
    pub(super) fn aggregate(&mut self, ty: Type, members: &[Value]) -> Value {
        if members.is_empty() {
            self.function.constant(ty, 0)
        } else if members.iter().all(|&member| self.function[member].op.is_constant()) {
            self.function.constant_aggregate(&self.module.context.types, ty, members)
        } else {
            self.op(Op::Build, ty, members)
        }
    }

    /// `opcode flags (operands)`, if this is the opcode of one.
    pub(super) fn constant_expression(&mut self, opcode: &[u8]) -> Parsed<Option<Value>> {
        let op = match std::str::from_utf8(opcode).unwrap_or_default() {
            "getelementptr" => Some(Op::PtrAdd),
            "ptrtoaddr" => Some(Op::PtrToInt),
            name => Op::from_name(name),
        };
        use crate::OpKind::{Binary, Cast};
        let is_expression = |op: &Op| {
            matches!(op.kind(), Binary | Cast)
                || matches!(op, Op::PtrAdd | Op::ICmp | Op::FCmp | Op::Select | Op::FNeg)
                || matches!(op, Op::ExtractElement | Op::InsertElement | Op::Shuffle)
        };
        let Some(op) = op.filter(is_expression) else { return Ok(None) };
        let flags = self.flags();
        let predicate = self.predicate(op)?;
        if self.text.eat_word("inrange") {
            self.text.skip_brackets()?;
        }
        self.text.expect(b'(')?;
        let value = if op == Op::PtrAdd {
            self.element_pointer(flags)?
        } else if op.kind() == Cast {
            self.cast(op, flags)?
        } else {
            let mut operands = Members::from_elem(self.typed_operand()?, 1);
            while self.text.peek() == b',' {
                operands.push(self.next_operand()?);
            }
            self.typed_by_operands(op, &operands, predicate, flags)
        };
        self.text.expect(b')')?;
        Ok(Some(value))
    }

    /// Emits an operation whose type follows from its operands. The verifier refuses operands that do not fit.
    #[inline]
    pub(super) fn typed_by_operands(&mut self, op: Op, operands: &[Value], imm: u64, flags: Flags) -> Value {
        let ty = self.result_type(op, operands);
        self.op_with(op, ty, operands, imm, flags)
    }

    #[inline]
    pub(super) fn result_type(&mut self, op: Op, operands: &[Value]) -> Type {
        let (first, last) = (self.type_of(operands[0]), self.type_of(operands[operands.len() - 1]));
        let types = &mut self.module.context.types;
        match op {
            Op::ICmp | Op::FCmp => types.shaped_like(first, Type::I1),
            Op::Select => last,
            Op::ExtractElement => types.scalar(first),
            Op::Shuffle if types.is_vector(first) => types.shaped_like(last, types.scalar(first)),
            _ => first,
        }
    }
}
