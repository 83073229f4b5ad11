//! Calls of functions, of intrinsics and of inline assembly.

use smallvec::SmallVec;

use super::cursor::Name;
use super::intrinsics::{Callee, is_reserved, undefined_function};
use super::operands::Members;
use super::{Parsed, Parser, decode};
use crate::{
    Access, AddressSpace, Attributes, EntityRef, Flags, InlineAsm, Linkage, Op, Parameter, ParameterFlags, Type, Value,
};

/// What stands at a call, apart from the callee.
pub(super) struct Call {
    pub ty: Type,
    pub flags: Flags,
    pub args: Members,
    /// Of the arguments that have one, by their index.
    pub alignments: SmallVec<[(usize, u64); 2]>,
    /// The index of each metadata argument, and the place of its node.
    pub nodes: SmallVec<[(usize, usize); 2]>,
    /// The index of the last `byval` or `byref` argument, or zero.
    last_in_memory: usize,
}

impl Call {
    pub fn alignment(&self, index: usize) -> u64 {
        self.alignments.iter().find(|&&(which, _)| which == index).map_or(1, |&(_, align)| align)
    }
}

impl<'a> Parser<'a> {
    pub(super) fn call(&mut self) -> Parsed<Value> {
        let flags = self.flags();
        if self.calling_convention()? {
            return Err(self.fail("a kernel cannot be called"));
        }
        self.attributed(Type::VOID)?;
        let space = self.address_space()?;
        let ty = self.ty()?;
        self.check_value_size(ty)?;
        let fixed_count = if self.text.peek() == b'(' { self.fixed_parameters()? } else { None };
        let mut call = Call {
            ty,
            flags,
            args: Members::new(),
            alignments: <_>::default(),
            nodes: <_>::default(),
            last_in_memory: 0,
        };
        let value = if let Some(callee) = self.intrinsic_callee()? {
            self.intrinsic_call(callee, &mut call)?
        } else if self.text.eat_word("asm") {
            self.inline_assembly(&mut call)?
        } else {
            let pointer = self.pointer_type(space);
            let mut callee = self.operand(pointer)?;
            if pointer != Type::FLAT_PTR {
                callee = self.op(Op::AddrSpaceCast, Type::FLAT_PTR, &[callee]);
            }
            call.args.push(callee);
            self.arguments(&mut call, self.function[callee].op != Op::Global)?;
            if let Some(count) = fixed_count {
                if call.last_in_memory > count {
                    return Err(self.unsupported("'byval' or 'byref' on one of a variable number of arguments"));
                }
                self.gather_arguments(&mut call, 1 + count)?;
            }
            self.op(Op::Call, ty, &call.args)
        };
        self.call_suffix()?;
        Ok(value)
    }

    /// Reads the parameters of a function type, and counts those before `...` if it has that.
    fn fixed_parameters(&mut self) -> Parsed<Option<usize>> {
        self.text.expect(b'(')?;
        let mut count = 0;
        while self.text.has_item(b')', count == 0)? {
            if self.text.ahead() == b"..." {
                self.text.advance(3);
                return self.text.expect(b')').map(|()| Some(count));
            }
            self.ty()?;
            count += 1;
        }
        Ok(None)
    }

    fn intrinsic_callee(&mut self) -> Parsed<Option<Callee<'a>>> {
        let start = self.text;
        if self.text.peek() == b'@'
            && let Name::Text(name) = self.text.name()?
            && is_reserved(name)
        {
            let intrinsics = &self.module.context.intrinsics;
            if let Some(callee) = intrinsics.known_callees.get(name).or_else(|| self.callees.get(name).copied()) {
                return Ok(Some(callee));
            }
            let Some(callee) = Callee::find(name, intrinsics) else {
                return match self.module.context.symbols[self.function.symbol].linkage {
                    Linkage::External => Err(start.error(undefined_function(&decode(name)))),
                    _ => Ok(Some(Callee::Undefined(Name::Text(name)))),
                };
            };
            intrinsics.known_callees.add(name, callee);
            self.callees.insert(name, callee);
            return Ok(Some(callee));
        }
        self.text = start;
        Ok(None)
    }

    pub(super) fn arguments(&mut self, call: &mut Call, is_indirect: bool) -> Parsed<()> {
        self.text.expect(b'(')?;
        let first = call.args.len();
        while self.text.has_item(b')', call.args.len() == first)? {
            let index = call.args.len();
            if self.text.eat_word("metadata") {
                call.nodes.push((index, self.text.at));
                self.text.skip_node()?;
                call.args.push(self.scalar(Type::I32, 0));
                continue;
            }
            let ty = self.value_type()?;
            if !self.text.peek().is_ascii_lowercase() {
                call.args.push(self.operand(ty)?);
                continue;
            }
            let parameter = self.attributed(ty)?;
            let argument = self.operand(ty)?;
            if parameter.align > 1 {
                call.alignments.push((index, parameter.align));
            }
            if parameter.pointee.is_some() {
                call.last_in_memory = index;
            }
            call.args.push(if is_indirect { self.indirect_argument(argument, &parameter)? } else { argument });
        }
        Ok(())
    }

    /// Passes read how an argument is passed from the callee, which an indirect call does not have.
    fn indirect_argument(&mut self, argument: Value, parameter: &Parameter) -> Parsed<Value> {
        if parameter.flags.contains(ParameterFlags::IN_REGISTER) {
            return Err(self.unsupported("'inreg' at an indirect call"));
        }
        let Some(pointee) = parameter.pointee.filter(|_| parameter.flags.contains(ParameterFlags::BY_VALUE)) else {
            return Ok(argument);
        };
        let types = &self.module.context.types;
        let (size, space) = (types.alloc_size(pointee), types.address_space(parameter.ty));
        let (one, size) = (self.scalar(Type::I32, 1), self.scalar(Type::I64, size));
        self.body.is_hoisting = true;
        let copy = self.stack_slot(pointee, one, parameter.align, space.unwrap_or(AddressSpace::PRIVATE))?;
        self.body.is_hoisting = false;
        let access = Access::aligned(parameter.align);
        let access = Access { source_align_log2: access.align_log2, ..access };
        self.op_with(Op::MemCopy, Type::VOID, &[copy, argument, size], access.to_imm(), Flags::empty());
        Ok(copy)
    }

    fn inline_assembly(&mut self, call: &mut Call) -> Parsed<Value> {
        let side_effects = self.text.eat_word("sideeffect");
        while ["alignstack", "inteldialect", "unwind"].iter().any(|word| self.text.eat_word(word)) {}
        let template = decode(self.text.string()?);
        self.text.expect(b',')?;
        let asm = InlineAsm { template, constraints: decode(self.text.string()?), side_effects };
        self.arguments(call, false)?;
        Ok(self.assembly(asm, call.ty, &call.args))
    }

    pub(super) fn assembly(&mut self, asm: InlineAsm, ty: Type, args: &[Value]) -> Value {
        // An unrolled loop repeats a few pieces of assembly many times.
        let asms = &mut self.module.context.asms;
        let known = asms.iter().rev().take(8).find(|(_, other)| **other == asm).map(|(id, _)| id);
        let id = known.unwrap_or_else(|| asms.push(asm));
        self.op_with(Op::InlineAsm, ty, args, id.index() as u64, Flags::empty())
    }

    /// Steps over attributes and operand bundles.
    fn call_suffix(&mut self) -> Parsed<()> {
        let mut ignored = None;
        loop {
            match self.text.ahead() {
                [b'%' | b',', _] => return Ok(()),
                [b'#', b'0'..=b'9'] => drop(self.text.name()?),
                [b'[', _] => self.text.skip_brackets()?,
                [b's', b't'] | [b'b', b'r'] | [b't', _] if self.text.peek_word() != b"strictfp" => return Ok(()),
                _ if self.function_attribute(ignored.get_or_insert_with(Attributes::default), false)? => {}
                _ => return Ok(()),
            }
        }
    }
}
