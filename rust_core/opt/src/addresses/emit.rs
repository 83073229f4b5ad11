//! Builds sums of terms, each instruction outside as many loops as it can be.

use amdgpu_ir::{Builder, Context, ControlFlow, Flags, Function, KnownBits, Op, Type, Value};

use super::linear::{Extension, Factor, Term};

/// How many loops an instruction is moved out of.
const MAX_LEVELS: usize = 4;

pub struct Emitter<'a> {
    pub function: &'a mut Function,
    pub context: &'a mut Context,
    pub known: &'a mut KnownBits,
    pub flow: &'a ControlFlow,
    /// The instruction that needs the result.
    pub anchor: Value,
}

impl Emitter<'_> {
    pub fn op(&mut self, op: Op, ty: Type, args: &[Value], flags: Flags) -> Value {
        let (function, loops) = (&*self.function, &self.flow.loops);
        let block = function.block_of(self.anchor).expect("the anchor stands in a block");
        let is_outside =
            |id| args.iter().all(|&arg| function.block_of(arg).is_none_or(|home| !loops.contains(id, home)));
        let outermost = loops.enclosing(block).take(MAX_LEVELS).take_while(|&id| is_outside(id)).last();
        let anchor = outermost.map_or(self.anchor, |id| function.terminator(self.flow.preheader(function, id)));
        Builder::before(self.function, self.context, anchor).value(op, ty, args, 0, flags)
    }

    fn constant(&mut self, ty: Type, value: i64) -> Value {
        Builder::before(self.function, self.context, self.anchor).int(ty, value)
    }

    pub fn offset(&mut self, pointer: Value, offset: Value) -> Value {
        self.op(Op::PtrAdd, self.function[pointer].ty, &[pointer, offset], Flags::empty())
    }

    pub fn index_type(&self, pointer: Value) -> Type {
        self.context.types.address_space(self.function[pointer].ty).expect("it is a pointer").index_type()
    }

    pub fn offset_by_constant(&mut self, pointer: Value, offset: i64) -> Value {
        if offset == 0 {
            return pointer;
        }
        let offset = self.constant(self.index_type(pointer), offset);
        self.offset(pointer, offset)
    }

    pub fn plus_constant(&mut self, word: Value, constant: i64, flags: Flags) -> Value {
        if constant == 0 {
            return word;
        }
        let constant = self.constant(Type::I32, constant);
        self.op(Op::Add, Type::I32, &[word, constant], flags)
    }

    pub fn offset_by_terms(&mut self, pointer: Value, terms: &[Term]) -> Value {
        if terms.is_empty() {
            return pointer;
        }
        let sum = self.sum(terms, self.index_type(pointer));
        self.offset(pointer, sum)
    }

    fn factor_range(&mut self, factor: Factor) -> (i128, i128) {
        let known = self.known.of(self.function, self.context, factor.value);
        match factor.extension {
            Extension::Unsigned => (known.unsigned_min().into(), known.unsigned_max().into()),
            _ => (known.min.into(), known.max.into()),
        }
    }

    /// The least and the greatest exact sum.
    pub fn range(&mut self, terms: &[Term]) -> (i128, i128) {
        let (mut least, mut greatest) = (0i128, 0i128);
        for term in terms {
            let (mut low, mut high) = self.factor_range(term.index);
            if let Some(stride) = term.stride {
                let (min, max) = self.factor_range(stride);
                let corners = [low, high].map(|end| [min, max].map(|stride| end.saturating_mul(stride)));
                (low, high) = (corners.as_flattened().iter())
                    .fold((i128::MAX, i128::MIN), |(low, high), &corner| (low.min(corner), high.max(corner)));
            }
            // Without a stride the factors have 64 bits each, and the product cannot overflow.
            let scaled = |end: i128| match term.stride {
                None => end * i128::from(term.scale),
                Some(_) => end.saturating_mul(term.scale.into()),
            };
            let (low, high) = (scaled(low), scaled(high));
            (least, greatest) = (least.saturating_add(low.min(high)), greatest.saturating_add(low.max(high)));
        }
        (least, greatest)
    }

    /// A 64-bit sum is made in 32 bits if it fits.
    pub fn sum(&mut self, terms: &[Term], ty: Type) -> Value {
        if ty == Type::I64 {
            let (min, max) = self.range(terms);
            let is_unsigned = min >= 0 && max <= u32::MAX.into();
            if is_unsigned || min >= i32::MIN.into() && max <= i32::MAX.into() {
                let narrow = self.sum(terms, Type::I32);
                return self.op(if is_unsigned { Op::ZExt } else { Op::SExt }, ty, &[narrow], Flags::empty());
            }
        }
        let is_alike = terms.iter().all(|term| term.scale == terms[0].scale);
        let shift = terms.iter().map(|term| term.scale.trailing_zeros()).min().unwrap_or(0).min(32);
        let common = if is_alike {
            terms[0].scale
        } else if ty == Type::I64 {
            1 << shift
        } else {
            1
        };
        let mut total = None;
        for term in terms {
            let mut product = self.resized(term.index, ty);
            if let Some(stride) = term.stride {
                let stride = self.resized(stride, ty);
                product = self.op(Op::Mul, ty, &[product, stride], Flags::empty());
            }
            let scale = if is_alike { 1 } else { term.scale / common };
            let is_subtracted = scale < 0 && total.is_some_and(|total| self.function.as_constant(total).is_none());
            let product = self.scaled(product, if is_subtracted { scale.wrapping_neg() } else { scale });
            let op = if is_subtracted { Op::Sub } else { Op::Add };
            total = Some(total.map_or(product, |total| self.op(op, ty, &[total, product], Flags::empty())));
        }
        self.scaled(total.expect("a sum has a term"), common)
    }

    fn scaled(&mut self, value: Value, scale: i64) -> Value {
        if scale == 1 {
            return value;
        }
        let ty = self.function[value].ty;
        let is_shift = scale > 0 && scale.count_ones() == 1 && scale.trailing_zeros() < self.context.types.bits(ty);
        let operand = self.constant(ty, if is_shift { scale.trailing_zeros().into() } else { scale });
        self.op(if is_shift { Op::Shl } else { Op::Mul }, ty, &[value, operand], Flags::empty())
    }

    fn resized(&mut self, factor: Factor, ty: Type) -> Value {
        let (from, to) = (self.context.types.bits(self.function[factor.value].ty), self.context.types.bits(ty));
        let op = match factor.extension {
            _ if from == to => return factor.value,
            _ if from > to => Op::Trunc,
            Extension::Signed => Op::SExt,
            _ => Op::ZExt,
        };
        self.op(op, ty, &[factor.value], Flags::empty())
    }
}
