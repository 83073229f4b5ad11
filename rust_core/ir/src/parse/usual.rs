//! A short cut for the usual statements, spaced as LLVM prints them. It reads them in a third of the instructions.
//!
//! At anything else it gives up, and the general parser takes the statement: so errors, and the rest
//! of the grammar, are only there.

use super::cursor::Name;
use super::keywords::{self, Keyword};
use super::{Parsed, Parser, scan, types};
use crate::{Access, EntityRef, Flags, Op, Type, Value};

/// The most bytes of a statement, with its metadata left out.
const MAX_LENGTH: usize = 256;

/// A window on the text. Places wrap at [`MAX_LENGTH`], so that no read needs a check of its bounds.
struct Line<'a> {
    bytes: &'a [u8; MAX_LENGTH + 32],
    at: usize,
    /// Whether each operand so far is known to dominate the statement.
    has_near_operands: bool,
}

impl<'a> Line<'a> {
    #[inline(always)]
    fn ahead<const N: usize>(&self, skipped: usize) -> &'a [u8; N] {
        self.bytes[self.at % MAX_LENGTH + skipped..].first_chunk().expect("the window is padded")
    }

    #[inline(always)]
    fn eight(&self, skipped: usize) -> u64 {
        u64::from_le_bytes(*self.ahead(skipped))
    }

    #[inline(always)]
    fn peek(&self) -> u8 {
        self.ahead::<1>(0)[0]
    }

    #[inline(always)]
    fn eat<const N: usize>(&mut self, text: &[u8; N]) -> Option<()> {
        (self.ahead(0) == text).then(|| self.at += N)
    }

    #[inline(always)]
    fn keyword(&mut self) -> Keyword {
        let (keyword, length) = keywords::find(scan::until_gap(self.eight(0)).0, self.eight(8));
        self.at += length;
        keyword
    }

    /// At most seven digits.
    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        let bytes = self.eight(0);
        let length = scan::run_length(scan::are_digits(bytes));
        self.at += length;
        (1..8).contains(&length).then(|| scan::decimal(bytes, length))
    }

    /// `%name = `, if the name has at most eight bytes.
    #[inline(always)]
    fn result_name(&mut self) -> Option<Name<'a>> {
        self.at += 1;
        let name = if self.peek().is_ascii_digit() {
            Name::Number(self.number()? as u32)
        } else {
            let length = scan::run_length(scan::are_in_name(self.eight(0)));
            self.at += length;
            Name::Text(self.bytes.get(1..1 + length).filter(|name| !name.is_empty())?)
        };
        self.eat(b" = ").map(|()| name)
    }

    /// The name of the result, the opcode and where that stands.
    #[inline(always)]
    fn opening(&mut self) -> Option<(Option<Name<'a>>, Keyword, usize)> {
        let name = if self.peek() == b'%' { Some(self.result_name()?) } else { None };
        let (opcode_at, keyword) = (self.at, self.keyword());
        (self.at > opcode_at && self.peek() == b' ').then_some((name, keyword, opcode_at))
    }

    /// Whether the statement ends here, but for its metadata.
    #[inline(always)]
    fn is_at_end(&self) -> bool {
        self.at < MAX_LENGTH && matches!(self.ahead(0), [b'\n', b' ', b' ', b'%' | b'a'..=b'z'] | [b',', b' ', b'!', _])
    }

    /// `, align N`, as the `imm` of a plain access.
    #[inline(always)]
    fn alignment(&mut self) -> Option<u64> {
        self.eat(b", align ")?;
        self.number().filter(|align| align.is_power_of_two()).map(|align| Access::aligned(align).to_imm())
    }
}

/// All that stands between an opcode and its first operand.
struct Head {
    flags: Flags,
    predicate: Keyword,
    ty: Type,
}

/// An instruction that has been read.
struct Reading {
    op: Op,
    ty: Type,
    operands: [Value; 3],
    count: usize,
    imm: u64,
    /// Whether the types are known to fit, so that the verifier need not look.
    is_well_typed: bool,
}

#[inline(always)]
fn is_integer(ty: Type) -> bool {
    (Type::I1.0..=Type::I64.0).contains(&ty.0)
}

#[inline(always)]
fn is_float(ty: Type) -> bool {
    (Type::F16.0..=Type::F64.0).contains(&ty.0)
}

impl<'a> Parser<'a> {
    /// Reads any statement, and returns whether it ends the block.
    #[inline]
    pub(super) fn usual_statement(&mut self) -> Parsed<bool> {
        let (start, first_new) = (self.text.at, self.function.value_count());
        let bytes = self.text.text[start..].first_chunk().expect("the text is padded");
        let mut line = Line { bytes, at: 0, has_near_operands: true };
        self.loc = self.text.loc();
        let Some((name, keyword, opcode_at)) = line.opening() else { return self.statement() };
        let opcode_length = line.at - opcode_at;
        let Some(value) = self.try_instruction(&mut line, keyword, name.is_some()) else {
            self.text.at = start + opcode_at;
            let value = self.instruction(keyword, opcode_length)?;
            return self.finish_statement(name, value, first_new);
        };
        if name.is_some() {
            self.define(name, value)?;
        }
        self.text.at = start + line.at;
        if line.peek() == b'\n' {
            self.text.at += 3;
        } else {
            self.attachments(value, first_new)?;
        }
        Ok(false)
    }

    #[inline(always)]
    fn try_instruction(&mut self, line: &mut Line<'a>, keyword: Keyword, is_named: bool) -> Option<Value> {
        let (Keyword::Binary(op) | Keyword::Cast(op) | Keyword::Instruction(op)) = keyword else { return None };
        if matches!(op, Op::Call | Op::Phi | Op::Br) || is_named == (op == Op::Store) {
            return None;
        }
        let head = self.usual_head(line, op == Op::PtrAdd)?;
        let is_comparison = matches!(op, Op::ICmp | Op::FCmp);
        if is_comparison == matches!(head.predicate, Keyword::Other) {
            return None;
        }
        let is_load = op == Op::Load;
        let first = if is_load || op == Op::PtrAdd {
            self.usual_next_operand(line)?
        } else {
            self.usual_operand(line, head.ty)?
        };
        let mut reading = Reading { op, ty: head.ty, operands: [first; 3], count: 1, imm: 0, is_well_typed: false };
        match keyword {
            Keyword::Binary(_) => self.finish_binary(line, &head, &mut reading)?,
            Keyword::Cast(_) => self.finish_cast(line, &mut reading)?,
            _ if op == Op::PtrAdd => return self.finish_element_pointer(line, &head, first),
            _ if is_load || op == Op::Store => self.finish_usual_access(line, &head, &mut reading)?,
            _ => self.finish_listed(line, &mut reading)?,
        }
        line.is_at_end().then_some(())?;
        let Reading { op, ty, operands, count, imm, is_well_typed } = reading;
        let value = self.emit(op, ty, &operands[..count], imm, head.flags);
        if is_well_typed & line.has_near_operands {
            self.function.settle_inst(value);
        }
        Some(value)
    }

    #[inline(always)]
    fn usual_head(&self, line: &mut Line, may_be_array: bool) -> Option<Head> {
        let (mut flags, mut predicate) = (Flags::empty(), Keyword::Other);
        while line.at < MAX_LENGTH {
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

    #[inline]
    fn usual_bracketed_type(&self, line: &mut Line) -> Option<Type> {
        let (spelling, length, place) = types::bracketed(line.ahead(0));
        line.at += length;
        self.type_names.recent_type(spelling, place)
    }

    #[inline(always)]
    fn usual_type_or_keyword(&self, line: &mut Line) -> Option<Keyword> {
        const POINTERS: [Type; 6] =
            [Type::FLAT_PTR, Type::GLOBAL_PTR, Type::VOID, Type::LOCAL_PTR, Type::CONSTANT_PTR, Type::PRIVATE_PTR];
        Some(match line.peek() {
            b'<' => Keyword::Type(self.usual_bracketed_type(line)?),
            b'p' if line.eat(b"ptr addrspace(").is_some() => {
                let ty = *POINTERS.get(usize::from(line.peek().wrapping_sub(b'0')))?;
                line.at += 1;
                line.eat(b")").map(|()| Keyword::Type(ty))?
            }
            b'p' => line.eat(b"ptr").map(|()| Keyword::Type(Type::FLAT_PTR))?,
            _ => line.keyword(),
        })
    }

    #[inline(always)]
    fn usual_type(&self, line: &mut Line) -> Option<Type> {
        let Keyword::Type(ty) = self.usual_type_or_keyword(line)? else { return None };
        (ty != Type::VOID).then_some(ty)
    }

    /// A comma, a type and a value of it.
    fn usual_next_operand(&mut self, line: &mut Line) -> Option<Value> {
        line.eat(b", ")?;
        let ty = self.usual_type(line)?;
        self.usual_operand(line, ty)
    }

    /// A space and a value that has been defined.
    #[inline]
    fn usual_operand(&mut self, line: &mut Line, ty: Type) -> Option<Value> {
        if line.eat(b" %").is_none() {
            line.eat(b" ")?;
            return self.usual_constant(line, ty);
        }
        let value = if line.peek().is_ascii_digit() {
            self.body.values.get(Name::Number(line.number()? as u32))?
        } else {
            let (key, length) = scan::until_gap(line.eight(0));
            line.at += length;
            self.body.values.get_short(key)?
        };
        let home = self.function.block_of(value);
        line.has_near_operands &= home.is_none() | (home == self.body.block) | (home == Some(self.function.entry()));
        ((self.function[value].ty == ty) & (self.function[value].op != Op::Erased)).then_some(value)
    }

    fn usual_constant(&mut self, line: &mut Line, ty: Type) -> Option<Value> {
        let from = line.at;
        if (ty == Type::I32 || ty == Type::I64)
            && let Some(number) = line.number()
        {
            return Some(self.scalar(ty, number));
        }
        line.at = from;
        // The general parser may read it a second time, so expressions and symbols are left to it.
        if from >= MAX_LENGTH
            || !matches!(
                line.ahead(0),
                [b'0'..=b'9' | b'-', _, _] | b"poi" | b"zer" | b"tru" | b"fal" | b"spl" | b"<i3"
            )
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

    #[inline(always)]
    fn finish_binary(&mut self, line: &mut Line, head: &Head, reading: &mut Reading) -> Option<()> {
        line.eat(b",")?;
        (reading.operands[1], reading.count) = (self.usual_operand(line, head.ty)?, 2);
        let takes_floats = matches!(reading.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FCmp);
        reading.is_well_typed = if takes_floats { is_float(head.ty) } else { is_integer(head.ty) };
        if let Keyword::Predicate(integer, float) = head.predicate {
            reading.imm = if takes_floats { float? as u64 } else { integer? as u64 };
            reading.ty = self.module.context.types.shaped_like(head.ty, Type::I1);
        }
        Some(())
    }

    #[inline(always)]
    fn finish_cast(&mut self, line: &mut Line, reading: &mut Reading) -> Option<()> {
        line.eat(b" to ")?;
        let (from, to) = (reading.ty, self.usual_type(line)?);
        // The common integer types are numbered from the narrowest.
        let op_fits = if from.0 < to.0 { matches!(reading.op, Op::ZExt | Op::SExt) } else { reading.op == Op::Trunc };
        (reading.ty, reading.is_well_typed) = (to, is_integer(from) & is_integer(to) & op_fits);
        (from != to).then_some(())
    }

    #[inline(always)]
    fn finish_usual_access(&mut self, line: &mut Line, head: &Head, reading: &mut Reading) -> Option<()> {
        if reading.op == Op::Store {
            (reading.operands[0], reading.count, reading.ty) = (self.usual_next_operand(line)?, 2, Type::VOID);
        }
        reading.is_well_typed = self.module.context.types.is_pointer(self.type_of(reading.operands[0]));
        reading.imm = line.alignment()?;
        head.flags.is_empty().then_some(())
    }

    #[inline(always)]
    fn finish_listed(&mut self, line: &mut Line, reading: &mut Reading) -> Option<()> {
        reading.count = match reading.op {
            Op::ExtractElement => 2,
            Op::InsertElement | Op::Select | Op::Shuffle => 3,
            _ => return None,
        };
        for index in 1..reading.count {
            reading.operands[index] = self.usual_next_operand(line)?;
        }
        reading.ty = self.result_type(reading.op, &reading.operands[..reading.count]);
        Some(())
    }

    /// With one index.
    #[inline(always)]
    fn finish_element_pointer(&mut self, line: &mut Line, head: &Head, pointer: Value) -> Option<Value> {
        let index = self.usual_next_operand(line)?;
        let first_new = self.function.value_count();
        (line.is_at_end() && is_integer(self.type_of(index))).then_some(())?;
        let value = self.offset_pointer(head.ty, &[pointer, index], head.flags).ok()?;
        if line.has_near_operands {
            (first_new..self.function.value_count()).for_each(|made| self.function.settle_inst(Value::new(made)));
        }
        Some(value)
    }
}
