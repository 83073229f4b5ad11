//! The initialisers of variables, written straight to bytes.

use super::{Parsed, Parser};
use crate::{AddressSpace, Initializer, Op, StoredAddress, SymbolId, SymbolKind, Type, Value, limits};

impl Parser<'_> {
    pub(super) fn initializer(&mut self, ty: Type) -> Parsed<Initializer> {
        let word = self.text.peek_word();
        let mut initializer =
            Initializer { is_undefined: matches!(word, b"undef" | b"poison"), ..Initializer::default() };
        let is_zero = word == b"zeroinitializer" || word == b"0" && ty == Type::I8;
        if initializer.is_undefined || is_zero {
            self.text.advance(word.len());
            return Ok(initializer);
        }
        self.initialize(&mut initializer, ty, 0)?;
        self.metadata.initialized_bytes += initializer.bytes.len() as u64;
        Ok(initializer)
    }

    /// Reads a constant into the bytes from `offset` on.
    fn initialize(&mut self, out: &mut Initializer, ty: Type, offset: u64) -> Parsed<()> {
        if let Some(bits) = self.scalar_literal(ty)? {
            return self.write(out, offset, &bits.to_le_bytes());
        }
        match self.text.ahead() {
            [b'[' | b'{' | b'<', _] if self.module.context.types.is_aggregate(ty) => self.nested(|parser| {
                parser.each_member(ty, |parser, member, index| {
                    let (_, start) = parser.module.context.types.member(ty, index).unwrap_or((member, 0));
                    parser.initialize(out, member, offset + start)
                })
            }),
            b"c\"" => {
                let bytes = self.byte_string(ty)?;
                self.write(out, offset, &bytes)
            }
            _ => {
                let value = self.constant(ty)?;
                self.write_value(out, value, offset * 8)
            }
        }
    }

    /// Sets bits. Zeros at the end take no memory.
    fn write(&self, out: &mut Initializer, offset: u64, bytes: &[u8]) -> Parsed<()> {
        let Some(last) = bytes.iter().rposition(|&byte| byte != 0) else { return Ok(()) };
        let end = offset + last as u64 + 1;
        if self.metadata.initialized_bytes + end > limits::INITIALIZER_BYTES {
            return Err(
                self.fail(format!("initialisers are over the limit of {} MiB", limits::INITIALIZER_BYTES >> 20))
            );
        }
        out.bytes.resize(out.bytes.len().max(end as usize), 0);
        out.bytes[offset as usize..].iter_mut().zip(bytes).for_each(|(old, new)| *old |= new);
        Ok(())
    }

    /// Counts in bits, since the elements of a vector are packed. It recurses only from a vector to its elements.
    fn write_value(&self, out: &mut Initializer, value: Value, bit: u64) -> Parsed<()> {
        let (types, data) = (&self.module.context.types, &self.function[value]);
        let is_listed = matches!(data.op, Op::ConstAggregate | Op::Build);
        if is_listed && !types.is_aggregate(data.ty) {
            let step = u64::from(types.as_vector(data.ty).map_or(64, |(element, _)| types.bits(element)));
            let mut members = self.function.args(value).zip(0..);
            return members.try_for_each(|(member, index)| self.write_value(out, member, bit + index * step));
        }
        match self.evaluate(value).filter(|(symbol, _)| symbol.is_none() || types.bits(data.ty) == 64) {
            Some((None, bits)) => self.write(out, bit / 8, &(u128::from(bits) << (bit % 8)).to_le_bytes()),
            Some((Some(symbol), addend)) => {
                out.addresses.push(StoredAddress { offset: bit / 8, symbol, addend: addend as i64 });
                Ok(())
            }
            None => Err(self.unsupported("an initialiser that is neither a number nor a 64-bit address in memory")),
        }
    }

    /// A constant expression as a symbol and a number. The parser has limited its depth.
    fn evaluate(&self, value: Value) -> Option<(Option<SymbolId>, u64)> {
        let (types, data) = (&self.module.context.types, &self.function[value]);
        match data.op {
            Op::Const | Op::Undef => return Some((None, data.imm)),
            Op::Global => return Some((self.function.as_global(value), 0)),
            _ => crate::verify::verify_instruction(&self.module.context, &self.function, value).ok()?,
        }
        let mut operands = self.function.args(value);
        let first = operands.next()?;
        let (from, to) = (types.bits(self.type_of(first)), types.bits(data.ty));
        if types.is_vector(data.ty) || !(1..=64).contains(&from) || !(1..=64).contains(&to) {
            return None;
        }
        let second = operands.next().map_or(Some((None, 0)), |second| self.evaluate(second))?;
        let (symbol, number) = match (data.op, self.evaluate(first)?, second) {
            (Op::PtrAdd | Op::Add, (symbol, a), (None, b)) => (symbol, a.wrapping_add(b)),
            (Op::Sub, (symbol, a), (None, b)) => (symbol, a.wrapping_sub(b)),
            (Op::Sub, (left, a), (right, b)) if left == right => (None, a.wrapping_sub(b)),
            (Op::Mul, (None, a), (None, b)) => (None, a.wrapping_mul(b)),
            (Op::Xor, (None, a), (None, b)) => (None, a ^ b),
            (Op::Shl, (None, a), (None, b)) => (None, a.unbounded_shl(b as u32)),
            (Op::AddrSpaceCast, (None, 0), _) if from == 64 => {
                let is_segment = matches!(types.address_space(data.ty)?, AddressSpace::LOCAL | AddressSpace::PRIVATE);
                (None, if is_segment { u64::MAX } else { 0 })
            }
            (Op::AddrSpaceCast | Op::PtrToInt | Op::IntToPtr | Op::Bitcast, operand, _) if from == to => operand,
            (Op::PtrToInt | Op::IntToPtr | Op::Trunc | Op::ZExt, (None, number), _) => (None, number),
            _ => return None,
        };
        Some((symbol, number & u64::MAX >> (64 - to)))
    }

    /// Reads the initialiser of a variable called `llvm.PURPOSE`, which is not emitted.
    pub(super) fn special_variable(&mut self, purpose: &[u8], ty: Type) -> Parsed<()> {
        let mut pending = vec![self.constant(ty)?];
        let mut listed = Vec::new();
        while let Some(value) = pending.pop() {
            listed.extend(self.function.as_global(value));
            pending.extend(self.function.args(value));
        }
        match purpose {
            b"used" | b"compiler.used" => {
                listed.into_iter().for_each(|symbol| self.module.context.symbols[symbol].is_kept = true)
            }
            b"global.annotations" => self.metadata.global_annotations.extend(listed.iter().map(|&id| (id, self.loc))),
            b"global_ctors" | b"global_dtors" if !listed.is_empty() => {
                return Err(self.unsupported("a constructor or destructor of global variables"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether a symbol is the string that `AMDGPU_VGPR` annotates with.
    pub(super) fn is_vgpr_note(&self, symbol: SymbolId) -> bool {
        matches!(&self.module.context.symbols[symbol].kind, SymbolKind::Variable(variable)
            if variable.initializer.as_ref().is_some_and(|text| text.bytes == b"amdgpu_vgpr"))
    }
}
