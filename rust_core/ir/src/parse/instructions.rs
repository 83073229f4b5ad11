//! Instructions other than calls and memory accesses.

use super::operands::Members;
use super::{Parsed, Parser};
use crate::{Flags, FloatPredicate, IntPredicate, Op, Type, Value};

impl Parser<'_> {
    /// Reads one instruction with its name and metadata. Returns whether it ends the block.
    #[inline]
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
        let first_new = self.function.value_count();
        let value = self.instruction()?;
        if self.type_of(value) != Type::VOID {
            self.define(name, value)?;
        } else if let Some(name) = name {
            return Err(self.fail(format!("'%{name}' names an instruction that has no result")));
        }
        while self.text.eat(b',') {
            self.instruction_attachment(value, first_new)?;
        }
        Ok(self.function[value].op.is_terminator())
    }

    fn instruction(&mut self) -> Parsed<Value> {
        let start = self.text;
        let op = match self.text.word() {
            b"getelementptr" => {
                let flags = self.flags();
                return self.element_pointer(flags);
            }
            b"load" => return self.load(),
            b"store" => return self.store(),
            b"call" => return self.call(),
            b"tail" | b"musttail" | b"notail" => {
                self.text.expect_word("call")?;
                return self.call();
            }
            b"br" => return self.branch(),
            b"phi" => return self.phi(),
            b"ret" => return self.ret(),
            b"switch" => return self.switch(),
            b"unreachable" => return Ok(self.op(Op::Unreachable, Type::VOID, &[])),
            b"alloca" => return self.alloca(),
            b"atomicrmw" => return self.atomic_update(),
            b"cmpxchg" => return self.compare_exchange(),
            b"fence" => return self.fence(),
            b"extractvalue" => return self.extract_value(),
            b"insertvalue" => return self.insert_value(),
            b"extractelement" => return self.listed::<2>(Op::ExtractElement),
            b"insertelement" => return self.listed::<3>(Op::InsertElement),
            b"shufflevector" => return self.listed::<3>(Op::Shuffle),
            b"select" => return self.listed::<3>(Op::Select),
            b"fneg" => return self.listed::<1>(Op::FNeg),
            b"freeze" => return self.listed::<1>(Op::Freeze),
            b"icmp" => Op::ICmp,
            b"fcmp" => Op::FCmp,
            b"add" => Op::Add,
            b"sub" => Op::Sub,
            b"mul" => Op::Mul,
            b"shl" => Op::Shl,
            b"lshr" => Op::LShr,
            b"and" => Op::And,
            b"or" => Op::Or,
            b"xor" => Op::Xor,
            b"fadd" => Op::FAdd,
            b"fmul" => Op::FMul,
            b"zext" => Op::ZExt,
            b"sext" => Op::SExt,
            b"trunc" => Op::Trunc,
            b"bitcast" => Op::Bitcast,
            b"ptrtoaddr" => Op::PtrToInt,
            word => self.rare_opcode(word, start)?,
        };
        let flags = self.flags();
        if op.kind() == crate::OpKind::Cast {
            return self.cast(op, flags);
        }
        let predicate = self.predicate(op)?;
        let ty = self.value_type()?;
        let left = self.operand(ty)?;
        self.text.expect(b',')?;
        let right = self.operand(ty)?;
        let is_comparison = matches!(op, Op::ICmp | Op::FCmp);
        let ty = if is_comparison { self.module.context.types.shaped_like(ty, Type::I1) } else { ty };
        Ok(self.emit(op, ty, &[left, right], predicate, flags))
    }

    fn rare_opcode(&self, word: &[u8], start: super::Cursor) -> Parsed<Op> {
        use crate::OpKind::{Binary, Cast};
        let name = std::str::from_utf8(word).unwrap_or_default();
        match (name, Op::from_name(name)) {
            (_, Some(op)) if matches!(op.kind(), Binary | Cast) => Ok(op),
            ("invoke" | "landingpad" | "resume" | "catchswitch" | "catchpad" | "catchret", _)
            | ("cleanuppad" | "cleanupret", _) => Err(self.unsupported(format!("exception handling ('{name}')"))),
            ("indirectbr" | "callbr" | "va_arg", _) => Err(self.unsupported(format!("'{name}'"))),
            _ if start.peek() == b'}' || { start }.label().is_some() => {
                Err(start.error("the block before this has no terminator, such as 'br' or 'ret'"))
            }
            _ => Err(start.expected("an instruction")),
        }
    }

    #[inline(always)]
    pub(super) fn flags(&mut self) -> Flags {
        match self.text.ahead() {
            [b'i', b'0'..=b'9'] | [b'<' | b'p' | b'[', _] | b"fl" => Flags::empty(),
            _ => self.flag_words(),
        }
    }

    fn flag_words(&mut self) -> Flags {
        let mut flags = Flags::empty();
        loop {
            let word = self.text.peek_word();
            flags |= match word {
                b"nuw" => Flags::NUW,
                b"nsw" | b"nusw" => Flags::NSW,
                b"inbounds" => Flags::IN_BOUNDS | Flags::NSW,
                b"exact" => Flags::EXACT,
                b"disjoint" => Flags::DISJOINT,
                b"nneg" => Flags::NON_NEGATIVE,
                b"samesign" => Flags::empty(),
                b"nnan" => Flags::NO_NANS,
                b"ninf" => Flags::NO_INFS,
                b"nsz" => Flags::NO_SIGNED_ZEROS,
                b"arcp" => Flags::RECIPROCAL,
                b"contract" => Flags::CONTRACT,
                b"afn" => Flags::APPROXIMATE,
                b"reassoc" => Flags::REASSOCIATE,
                b"fast" => Flags::FAST,
                _ => return flags,
            };
            self.text.advance(word.len());
        }
    }

    /// The `imm` of a comparison, and zero for any other operation.
    #[inline(always)]
    pub(super) fn predicate(&mut self, op: Op) -> Parsed<u64> {
        let predicate = match op {
            Op::ICmp => self.text.keyword(IntPredicate::from_name).map(|predicate| predicate as u64),
            Op::FCmp => self.text.keyword(FloatPredicate::from_name).map(|predicate| predicate as u64),
            _ => Some(0),
        };
        predicate.ok_or_else(|| self.text.expected("a predicate"))
    }

    /// An instruction whose operands each have their type before them.
    fn listed<const N: usize>(&mut self, op: Op) -> Parsed<Value> {
        let flags = self.flags();
        let mut operands = [self.typed_operand()?; N];
        for operand in &mut operands[1..] {
            *operand = self.next_operand()?;
        }
        Ok(self.typed_by_operands(op, &operands, 0, flags))
    }

    pub(super) fn cast(&mut self, op: Op, flags: Flags) -> Parsed<Value> {
        let operand = self.typed_operand()?;
        self.text.expect_word("to")?;
        let ty = self.value_type()?;
        // Casts between typed pointers change nothing.
        if ty == self.type_of(operand) && matches!(op, Op::Bitcast | Op::AddrSpaceCast) {
            return Ok(self.same_value(operand));
        }
        Ok(self.emit(op, ty, &[operand], 0, flags))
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
