//! The usual calls of intrinsics.

use super::Line;
use crate::parse::intrinsics::{Callee, has_trailing_flag};
use crate::parse::keywords::Keyword;
use crate::parse::operands::Members;
use crate::parse::{Parser, scan};
use crate::{EntityRef, Flags, Op, Type, Value};

impl Line<'_> {
    /// Steps over an attribute of a result that changes nothing.
    fn result_attribute(&mut self) -> Option<()> {
        if self.has(b"noundef") || self.has(b"align 4") {
            return Some(());
        }
        self.eat(b"range(i32 ")?;
        self.number()?;
        self.eat(b", ")?;
        self.number()?;
        self.eat(b")")
    }

    /// Steps over the number of an attribute group. Other attributes may follow even on the next line.
    fn end_of_call(&mut self) -> Option<()> {
        if self.has(b" #") {
            self.number()?;
        }
        let is_done = !matches!(self.ahead(0), [b'\n', _, _, b'a'..=b'z'])
            || matches!(self.keyword_after(3).0, Keyword::Instruction(_) | Keyword::TailMarker);
        (self.is_at_end() && is_done).then_some(())
    }
}

impl<'a> Parser<'a> {
    pub(super) fn usual_call(&mut self, line: &mut Line<'a>, is_named: bool) -> Option<Value> {
        let (flags, ty) = self.usual_result(line).filter(|&(_, ty)| is_named == (ty != Type::VOID))?;
        line.eat(b" @")?;
        let name = line.run_of(|bytes| !scan::between(bytes, b'(', b'('))?;
        let intrinsics = &self.module.context.intrinsics;
        let (op, imm, is_well_typed) = match intrinsics.known_callees.get(name)? {
            Callee::Op(op) if !has_trailing_flag(op) => (op, 0, false),
            Callee::Table(id) => (Op::Intrinsic, id.index() as u64, intrinsics[id].constant_operands == 0),
            _ => return None,
        };
        line.eat(b"(")?;
        let mut args = Members::new();
        while !line.has(b")") {
            (line.is_within() && (args.is_empty() || line.has(b", "))).then_some(())?;
            let ty = self.usual_type(line)?;
            line.has(b" noundef");
            args.push(self.usual_operand(line, ty)?);
        }
        line.end_of_call()?;
        Some(self.emit_checked(op, ty, &args, imm, flags, is_well_typed))
    }

    fn usual_result(&mut self, line: &mut Line) -> Option<(Flags, Type)> {
        let (mut flags, mut has_attributes) = (Flags::empty(), false);
        while line.is_within() {
            line.eat(b" ")?;
            match self.usual_type_or_keyword(line)? {
                Keyword::Type(ty) => return Some((flags, ty)),
                Keyword::Flag(flag) if !has_attributes => flags |= flag,
                Keyword::Other => has_attributes = line.result_attribute().map(|()| true)?,
                _ => break,
            }
        }
        None
    }
}
