//! The usual types and operands.

use super::Line;
use crate::parse::keywords::Keyword;
use crate::parse::operands::Members;
use crate::parse::{Parser, literals, scan, types};
use crate::{EntityRef, Op, SymbolId, Type, Value, limits};

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn usual_bracketed_type(&mut self, line: &mut Line) -> Option<Type> {
        let (spelling, length, place) = types::bracketed(line.ahead(0));
        if let Some(ty) = self.type_names.recent_type(spelling, place) {
            line.at += length;
            return Some(ty);
        }
        let from = line.at;
        let ty = self.unseen_vector_type(line)?;
        if length <= 16 && line.at - from == length {
            self.type_names.note_recent(spelling, place, ty);
        }
        Some(ty)
    }

    fn unseen_vector_type(&mut self, line: &mut Line) -> Option<Type> {
        line.eat(b"<")?;
        let count = line.number().filter(|count| (1..=limits::VECTOR_ELEMENTS).contains(count))?;
        line.eat(b" x ")?;
        let Keyword::Type(element) = line.keyword() else { return None };
        line.eat(b">")?;
        (element != Type::VOID).then(|| self.module.context.types.vector(element, count as u32))
    }

    #[inline(always)]
    pub(super) fn usual_type_or_keyword(&mut self, line: &mut Line) -> Option<Keyword> {
        const POINTERS: [Type; 6] =
            [Type::FLAT_PTR, Type::GLOBAL_PTR, Type::VOID, Type::LOCAL_PTR, Type::CONSTANT_PTR, Type::PRIVATE_PTR];
        Some(match line.peek() {
            b'<' => Keyword::Type(self.usual_bracketed_type(line)?),
            b'p' if line.has(b"ptr addrspace(") => {
                let ty = *POINTERS.get(usize::from(line.peek().wrapping_sub(b'0'))).filter(|&&ty| ty != Type::VOID)?;
                line.at += 1;
                line.eat(b")").map(|()| Keyword::Type(ty))?
            }
            b'p' => line.eat(b"ptr").map(|()| Keyword::Type(Type::FLAT_PTR))?,
            _ => line.keyword(),
        })
    }

    pub(super) fn usual_type(&mut self, line: &mut Line) -> Option<Type> {
        let Keyword::Type(ty) = self.usual_type_or_keyword(line)? else { return None };
        (ty != Type::VOID).then_some(ty)
    }

    /// A comma, a type and a value of it.
    #[inline]
    pub(super) fn usual_next_operand(&mut self, line: &mut Line<'a>) -> Option<Value> {
        line.eat(b", ")?;
        let ty = self.usual_type(line)?;
        self.usual_operand(line, ty)
    }

    /// A space and a value that has been defined.
    pub(super) fn usual_operand(&mut self, line: &mut Line<'a>, ty: Type) -> Option<Value> {
        if !line.has(b" %") {
            line.eat(b" ")?;
            return self.usual_constant(line, ty);
        }
        let value = Value::new(match line.numbered_name() {
            Some(slot) => self.body.values.get_slot(slot)?,
            None => self.named_value(line)?,
        });
        let home = self.function.block_of(value);
        if !(home.is_none() | (home == self.body.block) | (home == Some(self.function.entry()))) {
            self.note_far_use(value);
        }
        ((self.function[value].ty == ty) & (self.function[value].op != Op::Erased)).then_some(value)
    }

    fn named_value(&self, line: &mut Line<'a>) -> Option<usize> {
        match scan::until_gap(line.eight(0)) {
            (key, length @ ..8) if !line.peek().is_ascii_digit() => {
                line.at += length;
                self.body.values.get_short(key)
            }
            _ => self.body.values.get(line.name()?),
        }
    }

    pub(super) fn usual_constant(&mut self, line: &mut Line, ty: Type) -> Option<Value> {
        let from = line.at;
        if let Some(width) = [(Type::I32, 32), (Type::I64, 64), (Type::I16, 16), (Type::I8, 8)]
            .iter()
            .find_map(|&(each, width)| (each == ty).then_some(width))
        {
            let is_negative = line.peek() == b'-';
            line.at += usize::from(is_negative);
            if let Some(number) = line.number() {
                let bits = if is_negative { number.wrapping_neg() } else { number };
                return Some(self.scalar(ty, bits & u64::MAX >> (64 - width)));
            }
            line.at = from;
        } else if self.module.context.types.is_float(ty) {
            if let Some((bits, length)) = literals::printed_float(line.ahead(0), ty) {
                line.at += length;
                return Some(self.scalar(ty, bits));
            }
        } else if line.has(b"zeroinitializer") {
            return Some(self.scalar(ty, 0));
        } else if line.has(b"@") {
            let symbol = self.symbols.get(line.name()?).map(SymbolId::new)?;
            let context = &self.module.context;
            let is_in_space = context.types.address_space(ty) == Some(context.symbols[symbol].address_space);
            return is_in_space.then(|| self.function.global(ty, symbol));
        }
        if line.has(b"poison") {
            return Some(self.function.undef(ty));
        }
        if let Some(mask) = self.usual_mask(line, ty) {
            return Some(mask);
        }
        line.at = from;
        // The general parser may read it a second time, so expressions, which make instructions, are left to it.
        if !line.is_within()
            || !matches!(line.ahead(0), [b'0'..=b'9' | b'-', _, _] | b"zer" | b"tru" | b"fal" | b"spl" | b"<i3")
            || line.ahead(0) == b"trun"
        {
            return None;
        }
        let start = self.text.at;
        self.text.at += from;
        let constant = self.constant(ty);
        line.at = self.text.text[start..self.text.at].trim_ascii_end().len();
        self.text.at = start;
        constant.ok().filter(|&constant| self.function[constant].op.is_constant())
    }

    /// `<i32 1, i32 poison>`.
    fn usual_mask(&mut self, line: &mut Line, ty: Type) -> Option<Value> {
        line.eat(b"<i32 ")?;
        let (Type::I32, count @ ..=16) = self.module.context.types.as_vector(ty)? else { return None };
        let mut members = Members::new();
        for index in 1..=count {
            members.push(match line.has(b"poison") {
                true => self.function.undef(Type::I32),
                false => line.number().map(|number| self.scalar(Type::I32, number))?,
            });
            if index < count { line.eat(b", i32 ")? } else { line.eat(b">")? }
        }
        line.is_within().then(|| self.function.constant_aggregate(&self.module.context.types, ty, &members))
    }
}
