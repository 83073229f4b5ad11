//! A short cut for the usual statements, spaced as LLVM prints them. It reads them in a third of the instructions, and
//! checks them as it goes, so that the verifier need not.
//!
//! At anything else it gives up, and the general parser takes the statement: so errors, and the rest
//! of the grammar, are only there.

mod calls;
mod flow;
mod globals;
mod line;
mod operands;
mod parameters;

use self::line::Line;
use super::cursor::Name;
use super::keywords::Keyword;
use super::{Parsed, Parser};
use crate::{Access, Flags, Op, Ordering, Scope, Type, Value, verify};

/// All that stands between an opcode and its first operand.
struct Head {
    flags: Flags,
    predicate: Keyword,
    ty: Type,
}

/// All that stands before an opcode.
#[derive(Clone, Copy)]
enum Destination<'a> {
    Absent,
    Slot(usize),
    Named(Name<'a>),
}

impl<'a> Line<'a> {
    #[inline(always)]
    fn destination(&mut self) -> Option<Destination<'a>> {
        if !self.has(b"%") {
            return Some(Destination::Absent);
        }
        let destination = match self.numbered_name() {
            Some(slot) => Destination::Slot(slot),
            None => Destination::Named(self.name()?),
        };
        self.eat(b" = ").map(|()| destination)
    }
}

impl<'a> Parser<'a> {
    /// Reads any statement, and returns whether it ends the block.
    #[inline]
    pub(super) fn usual_statement(&mut self) -> Parsed<bool> {
        let (start, first_new) = (self.text, self.function.value_count());
        let mut line = Line::new(&start);
        self.loc = start.loc();
        let Some(destination) = line.destination() else { return self.statement() };
        let (opcode_at, keyword) = (line.at, line.keyword());
        let opcode_length = line.at - opcode_at;
        if opcode_length == 0 || line.peek() != b' ' || !line.is_within() {
            return self.statement();
        }
        let name = || match destination {
            Destination::Absent => Ok(None),
            Destination::Slot(_) => { start }.name().map(Some),
            Destination::Named(name) => Ok(Some(name)),
        };
        let is_named = !matches!(destination, Destination::Absent);
        let Some(value) = self.try_instruction(&mut line, keyword, is_named) else {
            self.text.at += opcode_at;
            let value = self.instruction(keyword, opcode_length)?;
            return self.finish_statement(name()?, value, first_new);
        };
        match destination {
            Destination::Absent => {}
            Destination::Slot(slot) if self.define_slot(slot, value) => {}
            _ => self.define(name()?, value)?,
        }
        self.text.at += line.at;
        if line.is_at_end() & (line.peek() == b'\n') {
            self.text.at += 3;
        } else {
            self.text.advance(0);
            self.attachments(value, first_new)?;
        }
        Ok(matches!(keyword, Keyword::Instruction(Op::Br | Op::Ret)))
    }

    #[inline(always)]
    fn try_instruction(&mut self, line: &mut Line<'a>, keyword: Keyword, is_named: bool) -> Option<Value> {
        let op = match keyword {
            Keyword::Binary(op) | Keyword::Cast(op) | Keyword::Instruction(op) => op,
            _ => line.eat(b" call").filter(|()| matches!(keyword, Keyword::TailMarker)).map(|()| Op::Call)?,
        };
        match op {
            Op::Call => return self.usual_call(line, is_named),
            Op::Br | Op::Ret if !is_named => return self.usual_terminator(line, op),
            Op::Fence if !is_named => return self.usual_fence(line),
            _ if is_named == (op == Op::Store) => return None,
            _ => {}
        }
        let head = self.usual_head(line, op == Op::PtrAdd)?;
        if matches!(op, Op::ICmp | Op::FCmp) == matches!(head.predicate, Keyword::Other) {
            return None;
        }
        match (keyword, op) {
            (Keyword::Binary(_), _) => self.usual_binary(line, op, &head),
            (Keyword::Cast(_), _) => self.usual_cast(line, op, &head),
            (_, Op::PtrAdd) => self.usual_element_pointer(line, &head),
            (_, Op::Load | Op::Store) => self.usual_access(line, op, &head),
            (_, Op::Phi) => self.usual_phi(line, &head),
            _ => self.usual_listed(line, op, &head),
        }
    }

    /// Emits an instruction whose operands dominate it or have been noted. The verifier reports one that is ill-typed.
    fn emit_checked(&mut self, op: Op, ty: Type, args: &[Value], imm: u64, flags: Flags, is_well_typed: bool) -> Value {
        let value = self.emit(op, ty, args, imm, flags);
        if !is_well_typed {
            self.is_in_doubt |= verify::verify_instruction(&self.module.context, &self.function, value).is_err();
        }
        value
    }

    #[inline(always)]
    fn usual_head(&mut self, line: &mut Line, may_be_array: bool) -> Option<Head> {
        let (mut flags, mut predicate) = (Flags::empty(), Keyword::Other);
        while line.is_within() {
            line.eat(b" ")?;
            let keyword = match line.peek() {
                b'[' if may_be_array => Keyword::Type(self.usual_bracketed_type(line)?),
                _ => self.usual_type_or_keyword(line)?,
            };
            match (keyword, predicate) {
                (Keyword::Type(ty), _) if ty != Type::VOID => return Some(Head { flags, predicate, ty }),
                (Keyword::Flag(flag), Keyword::Other) => flags |= flag,
                (Keyword::Predicate(..), Keyword::Other) => predicate = keyword,
                _ => break,
            }
        }
        None
    }

    #[inline(always)]
    fn usual_binary(&mut self, line: &mut Line<'a>, op: Op, head: &Head) -> Option<Value> {
        let left = self.usual_operand(line, head.ty)?;
        line.eat(b",")?;
        let right = self.usual_operand(line, head.ty)?;
        line.is_at_end().then_some(())?;
        let types = &mut self.module.context.types;
        let takes_floats = matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FCmp);
        let scalar = types.scalar(head.ty);
        let is_well_typed = takes_floats & types.is_float(scalar) | !takes_floats & types.is_int(scalar);
        let (ty, imm) = match head.predicate {
            Keyword::Predicate(integer, float) => {
                let imm = if takes_floats { float? as u64 } else { integer? as u64 };
                (types.shaped_like(head.ty, Type::I1), imm)
            }
            _ => (head.ty, 0),
        };
        Some(self.emit_checked(op, ty, &[left, right], imm, head.flags, is_well_typed))
    }

    #[inline(always)]
    fn usual_cast(&mut self, line: &mut Line<'a>, op: Op, head: &Head) -> Option<Value> {
        let operand = self.usual_operand(line, head.ty)?;
        line.eat(b" to ")?;
        let to = self.usual_type(line).filter(|&to| to != head.ty && line.is_at_end() && !self.has_byte_types)?;
        let is_well_typed = verify::is_conversion(&self.module.context.types, op, head.ty, to);
        Some(self.emit_checked(op, to, &[operand], 0, head.flags, is_well_typed))
    }

    #[inline(always)]
    fn usual_access(&mut self, line: &mut Line<'a>, op: Op, head: &Head) -> Option<Value> {
        let stored = if op == Op::Store { Some(self.usual_operand(line, head.ty)?) } else { None };
        line.eat(b", ")?;
        let ty = self.usual_type(line).filter(|&ty| self.module.context.types.is_pointer(ty))?;
        let (base, displacement) = match line.has(b" getelementptr") {
            true => self.usual_displaced_symbol(line, ty).map(|(base, offset, flags)| (base, Some((offset, flags))))?,
            false => (self.usual_operand(line, ty)?, None),
        };
        line.eat(b", align ")?;
        let mut access = Access::aligned(line.number().filter(|align| align.is_power_of_two())?);
        if line.has(b", !amdgpu.noclobber !") {
            access.unclobbered = line.number().is_some();
            access.unclobbered.then_some(())?;
        }
        (line.is_at_end() && head.flags.is_empty()).then_some(())?;
        let pointer = match displacement {
            Some((offset, flags)) => self.step_pointer(base, Type::I8, offset, flags)?,
            None => base,
        };
        let operands = [pointer, stored.unwrap_or(pointer)];
        let (ty, count) = if stored.is_some() { (Type::VOID, 2) } else { (head.ty, 1) };
        Some(self.emit_checked(op, ty, &operands[..count], access.to_imm(), Flags::empty(), true))
    }

    /// One of those around a barrier.
    fn usual_fence(&mut self, line: &mut Line) -> Option<Value> {
        line.eat(b" syncscope(\"workgroup\") ")?;
        let ordering =
            if line.has(b"release") { Ordering::Release } else { line.eat(b"acquire").map(|()| Ordering::Acquire)? };
        let access = Access { ordering, scope: Scope::Workgroup, ..Access::aligned(1) };
        line.is_at_end().then(|| self.emit_checked(Op::Fence, Type::VOID, &[], access.to_imm(), Flags::empty(), true))
    }

    /// The rest of `getelementptr flags (i8, ptr @symbol, i32 4)`: the symbol, the offset and the flags.
    fn usual_displaced_symbol(&mut self, line: &mut Line<'a>, ty: Type) -> Option<(Value, Value, Flags)> {
        let mut flags = Flags::empty();
        while !line.has(b" (i8, ") {
            line.eat(b" ").filter(|()| line.is_within())?;
            let Keyword::Flag(flag) = line.keyword() else { return None };
            flags |= flag;
        }
        self.usual_type(line).filter(|&inner| inner == ty && line.ahead(0) == b" @")?;
        let (symbol, offset) = (self.usual_operand(line, ty)?, self.usual_next_operand(line)?);
        line.eat(b")").filter(|()| self.function[offset].op == Op::Const)?;
        Some((symbol, offset, flags))
    }

    #[inline(always)]
    fn usual_listed(&mut self, line: &mut Line<'a>, op: Op, head: &Head) -> Option<Value> {
        let count = match op {
            Op::FNeg | Op::Freeze => 1,
            Op::ExtractElement => 2,
            Op::InsertElement | Op::Select | Op::Shuffle => 3,
            _ => return None,
        };
        let mut operands = [self.usual_operand(line, head.ty)?; 3];
        for operand in &mut operands[1..count] {
            *operand = self.usual_next_operand(line)?;
        }
        line.is_at_end().then_some(())?;
        let ty = self.result_type(op, &operands[..count]);
        let (types, [first, second, third]) = (&self.module.context.types, operands.map(|it| self.type_of(it)));
        let is_well_typed = match op {
            Op::ExtractElement => types.is_vector(first) && types.is_int(second),
            Op::InsertElement => types.is_vector(first) && types.scalar(first) == second && types.is_int(third),
            Op::Select => first == Type::I1 && second == third,
            _ => false,
        };
        Some(self.emit_checked(op, ty, &operands[..count], 0, head.flags, is_well_typed))
    }

    /// With one index.
    #[inline(always)]
    fn usual_element_pointer(&mut self, line: &mut Line<'a>, head: &Head) -> Option<Value> {
        let (pointer, index) = (self.usual_next_operand(line)?, self.usual_next_operand(line)?);
        line.is_at_end().then_some(())?;
        self.step_pointer(pointer, head.ty, index, head.flags)
    }

    fn step_pointer(&mut self, pointer: Value, element: Type, index: Value, flags: Flags) -> Option<Value> {
        let types = &self.module.context.types;
        let index_type = types.address_space(self.type_of(pointer))?.index_type();
        let stride = types.alloc_size(element);
        (matches!(self.type_of(index), Type::I8 | Type::I16 | Type::I32 | Type::I64) && stride != 0).then_some(())?;
        Some(match self.function.as_signed_constant(types, index) {
            Some(index) => self.add_constant(pointer, (index as u64).wrapping_mul(stride), index_type, flags),
            None => self.add_scaled(pointer, index, stride, index_type, flags),
        })
    }
}
