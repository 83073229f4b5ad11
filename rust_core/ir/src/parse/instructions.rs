//! Instructions other than calls and memory accesses.

use super::cursor::Name;
use super::keywords::Keyword;
use super::operands::Members;
use super::{Parsed, Parser};
use crate::{Flags, FloatPredicate, IntPredicate, Op, OpKind, Type, Value};

impl<'a> Parser<'a> {
    /// Reads one instruction with its name and metadata. Returns whether it ends the block.
    #[inline(never)]
    pub(super) fn statement(&mut self) -> Parsed<bool> {
        while self.text.peek() == b'#' {
            self.text.name()?;
            self.text.skip_brackets()?;
        }
        self.loc = self.text.loc();
        let name = if self.text.peek() == b'%' { Some(self.text.name()?) } else { None };
        if name.is_some() {
            self.text.expect(b'=')?;
        }
        let (first_new, (keyword, length)) = (self.function.value_count(), self.text.peek_keyword());
        let value = self.instruction(keyword, length)?;
        self.finish_statement(name, value, first_new)
    }

    /// Returns whether it ends the block.
    pub(super) fn finish_statement(&mut self, name: Option<Name<'a>>, value: Value, first_new: usize) -> Parsed<bool> {
        self.check_statement(first_new);
        if self.type_of(value) != Type::VOID {
            self.define(name, value)?;
        } else if let Some(name) = name {
            return Err(self.fail(format!("'%{name}' names an instruction that has no result")));
        }
        self.attachments(value, first_new)?;
        Ok(self.function[value].op.is_terminator())
    }

    #[inline]
    pub(super) fn attachments(&mut self, value: Value, first_new: usize) -> Parsed<()> {
        while self.text.peek() == b',' {
            if !self.text.skip_frequent_attachment() {
                self.text.advance(1);
                self.instruction_attachment(value, first_new)?;
            }
        }
        Ok(())
    }

    /// The cursor stands at a word with this meaning and length.
    pub(super) fn instruction(&mut self, keyword: Keyword, length: usize) -> Parsed<Value> {
        let (keyword, length) = match (keyword, length) {
            (Keyword::Other | Keyword::Flag(_) | Keyword::Type(_) | Keyword::Predicate(..), _) => {
                if self.text.eat_word("va_arg") {
                    return self.next_argument();
                }
                self.rare_opcode()?
            }
            found => found,
        };
        self.text.advance(length);
        let op = match keyword {
            Keyword::Binary(op) => return self.binary(op),
            Keyword::Cast(op) => {
                let flags = self.flags();
                return self.cast(op, flags);
            }
            Keyword::Instruction(op) => op,
            _ => self.text.expect_word("call").map(|()| Op::Call)?,
        };
        match op {
            Op::PtrAdd => {
                let flags = self.flags();
                self.element_pointer(flags)
            }
            Op::Load => self.load(),
            Op::Store => self.store(),
            Op::Call => self.call(),
            Op::Br => self.branch(),
            Op::Phi => self.phi(),
            Op::Ret => self.ret(),
            Op::Switch => self.switch(),
            Op::Unreachable => Ok(self.op(op, Type::VOID, &[])),
            Op::Alloca => self.alloca(),
            Op::AtomicRmw => self.atomic_update(),
            Op::CmpXchg => self.compare_exchange(),
            Op::Fence => self.fence(),
            Op::ExtractValue => self.extract_value(),
            Op::InsertValue => self.insert_value(),
            Op::FNeg | Op::Freeze => self.listed(op, 1),
            _ => self.listed(op, if op == Op::ExtractElement { 2 } else { 3 }),
        }
    }

    #[inline]
    fn binary(&mut self, op: Op) -> Parsed<Value> {
        let flags = self.flags();
        let predicate = self.predicate(op)?;
        let ty = self.value_type()?;
        let left = self.operand(ty)?;
        self.text.expect(b',')?;
        let right = self.operand(ty)?;
        let is_comparison = matches!(op, Op::ICmp | Op::FCmp);
        let ty = if is_comparison { self.module.context.types.shaped_like(ty, Type::I1) } else { ty };
        Ok(self.emit(op, ty, &[left, right], predicate, flags))
    }

    fn rare_opcode(&self) -> Parsed<(Keyword, usize)> {
        let (start, name) = (self.text, std::str::from_utf8(self.text.peek_word()).unwrap_or_default());
        match (name, Op::from_name(name)) {
            (_, Some(op)) if op.kind() == OpKind::Binary => Ok((Keyword::Binary(op), name.len())),
            (_, Some(op)) if op.kind() == OpKind::Cast => Ok((Keyword::Cast(op), name.len())),
            ("invoke" | "landingpad" | "resume" | "catchswitch" | "catchpad" | "catchret", _)
            | ("cleanuppad" | "cleanupret", _) => Err(self.unsupported(format!("exception handling ('{name}')"))),
            ("indirectbr" | "callbr", _) => Err(self.unsupported(format!("'{name}'"))),
            _ if start.peek() == b'}' || { start }.label().is_some() => {
                Err(start.error("the block before this has no terminator, such as 'br' or 'ret'"))
            }
            _ => Err(start.expected("an instruction")),
        }
    }

    #[inline(always)]
    pub(super) fn flags(&mut self) -> Flags {
        if self.may_be_at_flag() { self.flag_words() } else { Flags::empty() }
    }

    /// The first two bytes rule out most types.
    #[inline(always)]
    fn may_be_at_flag(&self) -> bool {
        let &[first, second] = self.text.ahead();
        (first >= b'a') & (first != b'p') & (first != b'h') & (second >= b'a') & (second != b'l')
    }

    fn flag_words(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while let (Keyword::Flag(flag), length) = self.text.peek_keyword() {
            flags |= flag;
            self.text.advance(length);
            if !self.may_be_at_flag() {
                break;
            }
        }
        flags
    }

    /// The `imm` of a comparison, and zero for any other operation.
    #[inline(always)]
    pub(super) fn predicate(&mut self, op: Op) -> Parsed<u64> {
        if matches!(op, Op::ICmp | Op::FCmp) { self.comparison_predicate(op) } else { Ok(0) }
    }

    fn comparison_predicate(&mut self, op: Op) -> Parsed<u64> {
        let (predicate, length) = match (op, self.text.peek_keyword()) {
            (Op::ICmp, (Keyword::Predicate(Some(predicate), _), length)) => (Some(predicate as u64), length),
            (Op::FCmp, (Keyword::Predicate(_, Some(predicate)), length)) => (Some(predicate as u64), length),
            (Op::ICmp, _) => (self.text.keyword(IntPredicate::from_name).map(|predicate| predicate as u64), 0),
            _ => (self.text.keyword(FloatPredicate::from_name).map(|predicate| predicate as u64), 0),
        };
        self.text.advance(length);
        predicate.ok_or_else(|| self.text.expected("a predicate"))
    }

    /// An instruction whose operands each have their type before them.
    fn listed(&mut self, op: Op, count: usize) -> Parsed<Value> {
        let flags = self.flags();
        let mut operands = [self.typed_operand()?; 3];
        for operand in &mut operands[1..count] {
            *operand = self.next_operand()?;
        }
        Ok(self.typed_by_operands(op, &operands[..count], 0, flags))
    }

    pub(super) fn cast(&mut self, op: Op, flags: Flags) -> Parsed<Value> {
        let operand = self.typed_operand()?;
        self.text.expect_word("to")?;
        let ty = self.value_type()?;
        // Casts between typed pointers change nothing.
        if ty == self.type_of(operand) && matches!(op, Op::Bitcast | Op::AddrSpaceCast) {
            return Ok(self.same_value(operand));
        }
        let op = if self.has_byte_types && op == Op::Bitcast { self.cast_of_bytes(operand, ty) } else { op };
        Ok(self.emit(op, ty, &[operand], 0, flags))
    }

    /// Byte types are read as integers, but a `bitcast` can join them to pointers.
    #[cold]
    fn cast_of_bytes(&self, operand: Value, ty: Type) -> Op {
        let types = &self.module.context.types;
        match [self.type_of(operand), ty].map(|side| types.is_pointer(types.scalar(side))) {
            [true, false] => Op::PtrToInt,
            [false, true] => Op::IntToPtr,
            _ => Op::Bitcast,
        }
    }

    /// For an instruction that gives its operand unchanged. A placeholder must not get a second name.
    pub(super) fn same_value(&mut self, value: Value) -> Value {
        if self.function[value].op == Op::Erased { self.op(Op::Freeze, self.type_of(value), &[value]) } else { value }
    }

    fn phi(&mut self) -> Parsed<Value> {
        let flags = self.flags();
        let ty = self.value_type()?;
        let mut operands = Members::new();
        self.body.is_hoisting = true;
        while if operands.is_empty() { self.text.peek() == b'[' } else { self.text.eat_operand_comma() } {
            self.text.expect(b'[')?;
            operands.push(self.operand(ty)?);
            self.text.expect(b',')?;
            self.label_use()?;
            self.text.expect(b']')?;
        }
        self.body.is_hoisting = false;
        let phi = self.emit(Op::Phi, ty, &operands, 0, flags);
        self.claim_labels(phi);
        Ok(phi)
    }

    fn next_label(&mut self) -> Parsed<()> {
        self.text.expect(b',')?;
        self.text.expect_word("label")?;
        self.label_use()
    }

    fn terminator(&mut self, op: Op, operands: &[Value]) -> Parsed<Value> {
        let terminator = self.op(op, Type::VOID, operands);
        self.claim_labels(terminator);
        Ok(terminator)
    }

    fn branch(&mut self) -> Parsed<Value> {
        if self.text.eat_word("label") {
            self.label_use()?;
            return self.terminator(Op::Br, &[]);
        }
        let condition = self.typed_operand()?;
        self.next_label()?;
        self.next_label()?;
        self.terminator(Op::CondBr, &[condition])
    }

    fn switch(&mut self) -> Parsed<Value> {
        let mut operands = Members::from_elem(self.typed_operand()?, 1);
        self.next_label()?;
        self.text.expect(b'[')?;
        while !self.text.eat(b']') {
            operands.push(self.typed_operand()?);
            self.next_label()?;
        }
        self.terminator(Op::Switch, &operands)
    }

    fn ret(&mut self) -> Parsed<Value> {
        let result = if self.text.eat_word("void") { None } else { Some(self.typed_operand()?) };
        Ok(self.op(Op::Ret, Type::VOID, result.as_slice()))
    }

    /// Reads the index of a member of an array or a struct.
    fn member_index(&mut self, whole: Type) -> Parsed<(u64, Type)> {
        let start = self.text;
        let index = self.text.number()?;
        let types = &self.module.context.types;
        match types.member(whole, index).filter(|_| types.is_aggregate(whole)) {
            Some((member, _)) => Ok((index, member)),
            None => Err(start.error(format!("'{}' has no member {index}", self.type_name(whole)))),
        }
    }

    fn member(&mut self, whole: Value, index: u64, ty: Type) -> Value {
        if self.function[whole].op == Op::Build {
            return self.same_value(self.function.arg(whole, index as usize));
        }
        self.op_with(Op::ExtractValue, ty, &[whole], index, Flags::empty())
    }

    fn extract_value(&mut self) -> Parsed<Value> {
        let mut value = self.typed_operand()?;
        self.text.expect(b',')?;
        loop {
            let (index, ty) = self.member_index(self.type_of(value))?;
            value = self.member(value, index, ty);
            if !self.text.eat_operand_comma() {
                return Ok(value);
            }
        }
    }

    fn insert_value(&mut self) -> Parsed<Value> {
        let (mut whole, inserted) = (self.typed_operand()?, self.next_operand()?);
        self.text.expect(b',')?;
        let mut path = Vec::new();
        loop {
            let (index, ty) = self.member_index(self.type_of(whole))?;
            path.push((whole, index));
            if !self.text.eat_operand_comma() {
                break;
            }
            whole = self.member(whole, index, ty);
        }
        Ok(path.into_iter().rfold(inserted, |member, (whole, index)| {
            self.op_with(Op::InsertValue, self.type_of(whole), &[whole, member], index, Flags::empty())
        }))
    }
}
