//! What an ALU instruction computes for one lane, found from its name. Scalar, vector and packed forms share it.

pub mod float;
pub mod format;
mod integer;
mod mixed;

use format::{Format, Round, low_bits, sign_extend};
pub use mixed::differences;

pub type FloatFunction = fn(f64, f64, f64, &mut Context) -> f64;
/// Integers arrive with their true value and may leave the result's range; floats are the bits of an `f64`.
pub type IntegerFunction = fn(i128, i128, i128, &mut Context) -> i128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Unsigned(u8),
    Signed(u8),
    Float(Format),
}

const U32: Type = Type::Unsigned(32);
const I32: Type = Type::Signed(32);
const BIT: Type = Type::Unsigned(1);

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        let bits = name.get(1..)?.parse().ok().filter(|bits| [8, 16, 24, 32, 64].contains(bits));
        match (name.as_bytes()[0], bits) {
            (b'b' | b'u', Some(bits)) => Some(Self::Unsigned(bits)),
            (b'i', Some(bits)) => Some(Self::Signed(bits)),
            _ => Format::named(name, false).filter(|format| format.bits() >= 16).map(Self::Float),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits.into(),
            Self::Float(format) => format.bits(),
        }
    }

    pub fn format(self) -> Option<Format> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }

    fn range(self) -> (i128, i128) {
        match self {
            Self::Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// Turns register bits into what functions take: an extended integer, or an `f64`.
    pub fn widen(self, values: &mut [u64], flush: bool) {
        let values = values.iter_mut();
        match self {
            Self::Unsigned(bits) => values.for_each(|value| *value &= low_bits(bits.into())),
            Self::Signed(bits) => values.for_each(|value| *value = sign_extend(*value, bits.into()) as u64),
            Self::Float(format) if flush => {
                values.for_each(|value| *value = format.decode(format.flush(*value)).to_bits())
            }
            Self::Float(format) => values.for_each(|value| *value = format.decode(*value).to_bits()),
        }
    }
}

/// The MODE register's float controls.
#[derive(Debug, Clone, Copy)]
pub struct Mode(pub u32);

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;

    fn field(self, format: Format, first: u32) -> u32 {
        self.0 >> (first + if format == Format::F32 { 0 } else { 2 }) & 3
    }

    fn round(self, format: Format) -> Round {
        if format == Format::BF16 { Round::NearestEven } else { Round::from_field(self.field(format, 0)) }
    }

    fn flushes_sources(self, format: Format) -> bool {
        format != Format::BF16 && self.field(format, 4) & 1 == 0
    }

    fn flushes_results(self, format: Format) -> bool {
        format != Format::BF16 && self.field(format, 4) & 2 == 0
    }

    /// Whether `f32` arithmetic is the host's: to nearest, with denormals.
    pub fn is_plain_f32(self) -> bool {
        self.0 & 0x33 == 0x30
    }
}

/// What a function may need besides its operands.
#[derive(Debug, Clone, Copy)]
pub struct Context {
    /// Of the result, or else of the first source.
    pub format: Format,
    /// The width of the first source.
    pub bits: u32,
    pub round: Round,
    pub ieee: bool,
    /// The lane's carry or condition, in and out.
    pub flag: bool,
    /// A predicate, truth table or signedness mask.
    pub immediate: u8,
    flush_result: bool,
    saturate: bool,
    nan_clamps_to_zero: bool,
    scale: f64,
}

#[derive(Debug, Clone, Copy)]
enum Function {
    Float(FloatFunction),
    Integer(IntegerFunction),
}

/// What becomes of the carry or condition flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlagRule {
    NonZero,
    Overflow,
    /// Whatever the function leaves.
    Function,
}

#[derive(Debug, Clone, Copy)]
pub struct Meaning {
    pub result: Type,
    pub sources: [Type; 3],
    pub flag: FlagRule,
    pub immediate: u8,
    pub clamp: bool,
    pub omod: u8,
    /// Denormals are zero whatever MODE says.
    always_flushes: bool,
    function: Function,
}

/// Splits `mad_u32_u24` into `mad` and its types.
pub fn split_types(name: &str) -> (&str, Vec<Type>) {
    let (mut stem, mut types) = (name, Vec::new());
    while let Some((rest, ty)) = stem.rsplit_once('_').and_then(|(rest, last)| Some((rest, Type::named(last)?))) {
        types.insert(0, ty);
        stem = rest;
    }
    (stem, types)
}

impl Meaning {
    fn new(result: Type, sources: [Type; 3], function: Function) -> Self {
        let flag = FlagRule::Function;
        Self { result, sources, flag, immediate: 0, clamp: false, omod: 0, always_flushes: false, function }
    }

    /// `name` is a mnemonic without its unit's prefix, such as `add_f32`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.replace("_num_", "_");
        if let Some(meaning) = mixed::irregular(&name) {
            return Some(meaning);
        }
        let (stem, types) = split_types(&name);
        let (&result, &source) = (types.first()?, types.last()?);
        if let Some(meaning) = mixed::meaning(stem, result, source) {
            return Some(meaning);
        }
        let Type::Float(format) = result else {
            return integer::meaning(stem, result, source).filter(|_| source.format().is_none());
        };
        let mut meaning = Self::new(result, [source; 3], Function::Float(float::function(stem)?));
        let approximate = ["rcp", "rsq", "sqrt", "exp", "log"].iter().any(|start| stem.starts_with(start));
        meaning.always_flushes =
            (approximate && format == Format::F32) || stem.starts_with("mad") || stem.starts_with("mac");
        Some(meaning)
    }

    /// The mix instructions compute in `f32`, and round again to 16 bits.
    pub fn narrow_result_to(&mut self, ty: Type) {
        self.result = ty;
        self.function = Function::Float(match self.always_flushes {
            true => |a, b, c, _| (f64::from((a * b) as f32) + c) as f32 as f64,
            false => |a, b, c, _| (a as f32).mul_add(b as f32, c as f32).into(),
        });
    }

    pub fn flushes(&self, ty: Type, mode: Mode) -> bool {
        ty.format().is_some_and(|format| self.always_flushes || mode.flushes_sources(format))
    }

    /// Processors with no IEEE mode also have no way to keep a NaN through a clamp, and always obey `omod`.
    pub fn context(&self, mode: Mode, has_ieee_mode: bool) -> Context {
        let format = self.result.format().or(self.sources[0].format()).unwrap_or(Format::F32);
        let ieee = has_ieee_mode && mode.0 & Mode::IEEE != 0;
        let flush_result = self.always_flushes || mode.flushes_results(format);
        let scales = self.omod != 0 && (!has_ieee_mode || (!ieee && flush_result));
        Context {
            format,
            bits: self.sources[0].bits(),
            round: mode.round(format),
            ieee,
            flag: false,
            immediate: self.immediate,
            flush_result: flush_result || scales,
            saturate: format.bits() == 16 && mode.0 & Mode::FP16_OVERFLOW != 0,
            nan_clamps_to_zero: !has_ieee_mode || mode.0 & Mode::DX10_CLAMP != 0,
            scale: if scales { [1.0, 2.0, 4.0, 0.5][usize::from(self.omod & 3)] } else { 1.0 },
        }
    }

    /// From widened sources to the result's bits.
    #[inline]
    pub fn apply(&self, [a, b, c]: [u64; 3], context: &mut Context) -> u64 {
        let function = match self.function {
            Function::Integer(function) => function,
            Function::Float(function) => {
                let value = function(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c), context);
                return self.round(value, context);
            }
        };
        let exact = |bits: u64, index: usize| match self.sources[index] {
            Type::Signed(_) => i128::from(bits as i64),
            _ => i128::from(bits),
        };
        let value = function(exact(a, 0), exact(b, 1), exact(c, 2), context);
        if let Type::Float(_) = self.result {
            return self.round(f64::from_bits(value as u64), context);
        }
        let mut bits = value as u64 & low_bits(self.result.bits());
        if self.flag == FlagRule::NonZero {
            context.flag = bits != 0;
        }
        if self.clamp || self.flag == FlagRule::Overflow {
            let (low, high) = self.result.range();
            if self.flag == FlagRule::Overflow {
                context.flag = value < low || value > high;
            }
            if self.clamp {
                bits = value.clamp(low, high) as u64 & low_bits(self.result.bits());
            }
        }
        bits
    }

    #[inline]
    fn round(&self, mut value: f64, context: &Context) -> u64 {
        if context.scale != 1.0 {
            value = value * context.scale + 0.0;
        }
        if self.clamp && (context.nan_clamps_to_zero || !value.is_nan()) {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        let bits = context.format.encode(value, context.round, context.saturate);
        if context.flush_result { context.format.flush(bits) } else { bits }
    }
}
