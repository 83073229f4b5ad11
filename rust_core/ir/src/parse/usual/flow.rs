//! The usual branches, returns and phis.

use super::{Head, Line};
use crate::parse::Parser;
use crate::parse::cursor::Name;
use crate::{EntityRef, Flags, Loc, Op, Type, Value};

/// A phi with more operands is left to the general parser.
const MAX_INCOMING: usize = 4;

impl<'a> Parser<'a> {
    /// Reads `name:` if that is what stands here.
    pub(in crate::parse) fn block_label(&mut self) -> Option<Name<'a>> {
        let mut line = Line::new(&self.text);
        match line.name() {
            Some(name) if line.has(b":") => {
                self.text.advance(line.at);
                Some(name)
            }
            _ if self.text.peek() == b'%' => None,
            _ => self.text.label(),
        }
    }

    /// `%name`.
    fn usual_label(&self, line: &mut Line<'a>) -> Option<(Name<'a>, Loc)> {
        let loc = Loc(self.loc.0 + line.at as u32);
        line.eat(b"%")?;
        Some((line.name()?, loc))
    }

    pub(super) fn usual_terminator(&mut self, line: &mut Line<'a>, op: Op) -> Option<Value> {
        if op == Op::Ret {
            line.eat(b" void").filter(|()| line.peek() == b'\n')?;
            return Some(self.emit_checked(op, Type::VOID, &[], 0, Flags::empty(), self.function.result == Type::VOID));
        }
        let (op, condition) = if line.has(b" label ") {
            self.body.label_uses.push(self.usual_label(line)?);
            (Op::Br, None)
        } else {
            line.eat(b" i1")?;
            let condition = self.usual_operand(line, Type::I1)?;
            let mut next_label = || line.eat(b", label ").and_then(|()| self.usual_label(line));
            let labels = [next_label()?, next_label()?];
            self.body.label_uses.extend_from_slice(&labels);
            (Op::CondBr, Some(condition))
        };
        let branch = self.emit_checked(op, Type::VOID, condition.as_slice(), 0, Flags::empty(), true);
        self.claim_labels(branch);
        Some(branch)
    }

    /// The end of the body checks it.
    pub(super) fn usual_phi(&mut self, line: &mut Line<'a>, head: &Head) -> Option<Value> {
        let mut operands = [Value::new(0); MAX_INCOMING];
        let mut labels = [(Name::Number(0), Loc::NONE); MAX_INCOMING];
        for index in 0..MAX_INCOMING {
            line.eat(b" [ ")?;
            operands[index] = if line.peek() == b'%' {
                let (name, loc) = self.usual_label(line)?;
                self.local_named(name, head.ty, loc).ok()?
            } else {
                // A member of a vector may be an expression, which has to be hoisted.
                let is_vector = self.module.context.types.is_vector(head.ty);
                (!is_vector || matches!(line.ahead(0), b"ze" | b"po")).then_some(())?;
                self.usual_constant(line, head.ty)?
            };
            line.eat(b", ")?;
            labels[index] = self.usual_label(line)?;
            line.eat(b" ]")?;
            if line.is_at_end() {
                self.body.label_uses.extend_from_slice(&labels[..=index]);
                let phi = self.emit_checked(Op::Phi, head.ty, &operands[..=index], 0, head.flags, true);
                self.claim_labels(phi);
                return Some(phi);
            }
            line.eat(b",")?;
        }
        None
    }
}
