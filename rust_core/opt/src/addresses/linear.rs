//! Addresses as a root pointer, a sum of scaled terms and a constant.

use amdgpu_ir::{Context, Flags, Function, KnownBits, Op, Value, sign_extend};
use smallvec::SmallVec;

/// How many instructions one address is taken apart into.
const MAX_STEPS: u32 = 32;

/// How a value becomes as wide as an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Extension {
    None,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Factor {
    pub value: Value,
    pub extension: Extension,
}

/// `index * stride * scale`, where only a loop counter has a stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub index: Factor,
    pub stride: Option<Factor>,
    pub scale: i64,
}

pub type Terms = SmallVec<[Term; 4]>;

/// A stable sort for the few terms that an address has.
pub fn sort_terms(terms: &mut [Term], is_less: &dyn Fn(&Term, &Term) -> bool) {
    for mut index in 1..terms.len() {
        while index > 0 && is_less(&terms[index], &terms[index - 1]) {
            terms.swap(index, index - 1);
            index -= 1;
        }
    }
}

/// The pointer that all offsets are added to, unless that lies far back.
pub fn root_of(function: &Function, mut pointer: Value) -> Option<Value> {
    for _ in 0..MAX_STEPS {
        if function[pointer].op != Op::PtrAdd {
            return Some(pointer);
        }
        pointer = function.arg(pointer, 0);
    }
    None
}

pub struct Linear {
    pub root: Value,
    pub terms: Terms,
    pub constant: i64,
}

/// What the caller knows about the values in an address.
pub trait Classes {
    /// Whether a sum is better kept as it is than taken apart into these terms and a constant.
    fn keeps_whole(&self, function: &Function, sum: Value, terms: &[Term], has_constant: bool) -> bool;
    /// Whether `counter * stride` steps evenly through the loop around the access.
    fn is_strided(&self, function: &Function, counter: Value, stride: Value) -> bool;
}

pub struct Decomposer<'a> {
    pub function: &'a Function,
    pub context: &'a Context,
    pub known: &'a mut KnownBits,
    pub classes: &'a dyn Classes,
}

struct Sum {
    terms: Terms,
    constant: i64,
    steps_left: u32,
}

impl Decomposer<'_> {
    /// The terms come sorted, with equal ones joined.
    pub fn decompose(&mut self, pointer: Value) -> Linear {
        let mut sum = Sum { terms: Terms::new(), constant: 0, steps_left: MAX_STEPS };
        let (mut root, mut width) = (pointer, 64);
        while self.function[root].op == Op::PtrAdd && sum.steps_left > 0 {
            sum.steps_left -= 1;
            let offset = self.function.arg(root, 1);
            width = self.context.types.bits(self.function[offset].ty);
            self.add(&mut sum, Factor { value: offset, extension: Extension::None }, 1);
            root = self.function.arg(root, 0);
        }
        let Sum { mut terms, constant, .. } = sum;
        sort_terms(&mut terms, &Term::lt);
        terms.dedup_by(|term, kept| {
            let is_same = (term.index, term.stride) == (kept.index, kept.stride);
            kept.scale = kept.scale.wrapping_add(if is_same { term.scale } else { 0 });
            is_same
        });
        terms.retain(|term| {
            term.scale = sign_extend(term.scale as u64, width);
            term.scale != 0
        });
        Linear { root, terms, constant: sign_extend(constant as u64, width) }
    }

    fn constant_of(&self, factor: Factor) -> Option<i64> {
        match factor.extension {
            Extension::Unsigned => self.function.as_constant(factor.value).map(|bits| bits as i64),
            _ => self.function.as_signed_constant(&self.context.types, factor.value),
        }
    }

    /// A value that cannot be negative has one spelling.
    fn canonical(&mut self, factor: Factor) -> Factor {
        let is_either = factor.extension == Extension::Signed && self.is_non_negative(factor.value);
        if is_either { Factor { extension: Extension::Unsigned, ..factor } } else { factor }
    }

    fn is_non_negative(&mut self, value: Value) -> bool {
        self.known.of(self.function, self.context, value).is_non_negative()
    }

    fn add(&mut self, sum: &mut Sum, factor: Factor, scale: i64) {
        if let Some(constant) = self.constant_of(factor) {
            sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        let (first, constant) = (sum.terms.len(), sum.constant);
        if sum.steps_left > 0 && self.add_operands(sum, factor, scale).is_some() {
            let parts = &sum.terms[first..];
            if parts.len() < 2
                || !self.classes.keeps_whole(self.function, factor.value, parts, sum.constant != constant)
            {
                return;
            }
            sum.terms.truncate(first);
            sum.constant = constant;
        }
        sum.terms.push(Term { index: self.canonical(factor), stride: None, scale });
    }

    /// Adds nothing if it fails.
    fn add_operands(&mut self, sum: &mut Sum, factor: Factor, scale: i64) -> Option<()> {
        let (function, value) = (self.function, factor.value);
        let op = function[value].op;
        if !matches!(op, Op::Add | Op::Sub | Op::Or | Op::Mul | Op::Shl | Op::SExt | Op::ZExt) {
            return None;
        }
        sum.steps_left -= 1;
        if matches!(op, Op::SExt | Op::ZExt) {
            let source = function.arg(value, 0);
            let is_signed =
                op == Op::SExt || function[value].flags.contains(Flags::NON_NEGATIVE) && self.prefers_signed(source);
            if op == Op::SExt && factor.extension == Extension::Unsigned
                || self.context.types.bits(function[source].ty) < 8
            {
                return None;
            }
            let extension = if is_signed { Extension::Signed } else { Extension::Unsigned };
            self.add(sum, Factor { value: source, extension }, scale);
            return Some(());
        }
        let extension = self.distributed(factor)?;
        let [left, right] = [0, 1].map(|index| Factor { value: function.arg(value, index), extension });
        match (op, self.constant_of(right)) {
            (Op::Mul, Some(constant)) => self.add(sum, left, scale.wrapping_mul(constant)),
            (Op::Mul, None) => {
                return self.add_strided(sum, left, right, scale).or_else(|| self.add_strided(sum, right, left, scale));
            }
            (Op::Shl, count) => {
                let count =
                    count.filter(|&count| (0..self.context.types.bits(function[value].ty).into()).contains(&count))?;
                self.add(sum, left, scale << count);
            }
            _ => {
                self.add(sum, left, scale);
                self.add(sum, right, if op == Op::Sub { scale.wrapping_neg() } else { scale });
            }
        }
        Some(())
    }

    fn prefers_signed(&self, value: Value) -> bool {
        self.function[value].flags & (Flags::NSW | Flags::NUW) == Flags::NSW
    }

    fn add_strided(&mut self, sum: &mut Sum, counter: Factor, stride: Factor, scale: i64) -> Option<()> {
        let mut inner = Sum { terms: Terms::new(), constant: 0, steps_left: sum.steps_left.min(4) };
        self.add(&mut inner, counter, scale);
        let [term @ Term { stride: None, .. }] = inner.terms[..] else { return None };
        if !self.classes.is_strided(self.function, term.index.value, stride.value) {
            return None;
        }
        let stride = self.canonical(stride);
        sum.terms.push(Term { stride: Some(stride), ..term });
        sum.terms.extend((inner.constant != 0).then_some(Term { index: stride, stride: None, scale: inner.constant }));
        Some(())
    }

    /// How the operands of an instruction extend, if extending them first gives the same.
    fn distributed(&mut self, Factor { value, extension }: Factor) -> Option<Extension> {
        let data = self.function[value];
        if data.op == Op::Or {
            return data.flags.contains(Flags::DISJOINT).then_some(extension);
        }
        let needed = if extension == Extension::Signed { Flags::NSW } else { Flags::NUW };
        if extension == Extension::None || data.flags.contains(needed) {
            return Some(extension);
        }
        let flags = data.flags | proven_flags(self.function, self.context, self.known, value);
        if flags.contains(needed) {
            return Some(extension);
        }
        let other = if extension == Extension::Signed { Extension::Unsigned } else { Extension::Signed };
        (flags.intersects(Flags::NSW | Flags::NUW) && self.is_non_negative(value)).then_some(other)
    }
}

/// The `nsw` and `nuw` that follow from the ranges of an instruction's operands.
pub fn proven_flags(function: &Function, context: &Context, known: &mut KnownBits, value: Value) -> Flags {
    let [left, right] = [0, 1].map(|index| known.of(function, context, function.arg(value, index)));
    match (function[value].op, right.as_constant()) {
        (Op::Add, _) => left.sum_flags(right),
        (Op::Mul, _) => left.product_flags(right),
        (Op::Shl, Some(count)) if count + 1 < left.width.into() => {
            left.product_flags(amdgpu_ir::Known::constant(left.width, 1 << count))
        }
        (Op::Sub, _) if left.is_non_negative() && right.is_non_negative() => Flags::NSW,
        _ => Flags::empty(),
    }
}
