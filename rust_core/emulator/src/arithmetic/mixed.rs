//! Operations whose operands differ in kind: comparisons, conversions, dot products and sums of parts.

use std::cmp::Ordering;

use super::format::{Format, Round};
use super::integer::{self, bit_field};
use super::{BIT, Context, FlagRule, Function, I32, IntegerFunction, Meaning, Type, U32, float};

const F16: Type = Type::Float(Format::F16);
const F32: Type = Type::Float(Format::F32);
const U16: Type = Type::Unsigned(16);
const U64: Type = Type::Unsigned(64);

fn real(bits: i128) -> f64 {
    f64::from_bits(bits as u64)
}

fn boxed(value: f64) -> i128 {
    value.to_bits().into()
}

/// Bits for less, equal, greater and unordered.
fn predicate(name: &str, is_float: bool) -> Option<u8> {
    let names = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
    let name = match name {
        "ne" if !is_float => "lg",
        "tru" => "t",
        _ => name,
    };
    names.iter().position(|&known| known == name).map(|mask| mask as u8)
}

fn holds(order: Option<Ordering>, context: &Context) -> i128 {
    (context.immediate >> order.map_or(3, |order| order as i8 + 1) & 1).into()
}

fn comparison(test: &str, source: Type) -> Option<Meaning> {
    let mut meaning =
        Meaning::new(BIT, [source; 3], Function::Integer(|a, b, _, context| holds(Some(a.cmp(&b)), context)));
    meaning.flag = FlagRule::NonZero;
    if test == "class" {
        // As bits, because a flushed denormal is still classed as one.
        meaning.sources = [Type::Unsigned(source.bits() as u8), U16, U16];
        meaning.function = Function::Integer(|a, mask, _, context| {
            let format = [Format::F16, Format::F32, Format::F64][context.bits as usize / 32];
            mask >> float::class(format.decode(a as u64), format) & 1
        });
        return Some(meaning);
    }
    meaning.immediate = predicate(test, source.format().is_some())?;
    if source.format().is_some() {
        meaning.function = Function::Integer(|a, b, _, context| holds(real(a).partial_cmp(&real(b)), context));
    }
    Some(meaning)
}

/// Saturates to a signed or unsigned integer of `bits`; a NaN is zero.
fn saturated(value: f64, ty: Type) -> i128 {
    let (low, high) = ty.range();
    i128::from(value as i64).clamp(low, high)
}

fn normalised(bits: i128, signed: bool) -> i128 {
    let (low, scale) = if signed { (-1.0, 32767.0) } else { (0.0, 65535.0) };
    i128::from((real(bits).clamp(low, 1.0) * scale).round_ties_even() as i32) & 0xffff
}

fn pair(low: i128, high: i128) -> i128 {
    low & 0xffff | (high & 0xffff) << 16
}

fn narrowed_pair(a: i128, b: i128, format: Format, round: Round) -> i128 {
    pair(format.encode(real(a), round, false).into(), format.encode(real(b), round, false).into())
}

/// Stems that take any types.
pub fn meaning(stem: &str, result: Type, source: Type) -> Option<Meaning> {
    if let Some(test) = ["cmp_", "cmpx_", "cmpk_"].iter().find_map(|prefix| stem.strip_prefix(prefix)) {
        return comparison(test, source);
    }
    let with =
        |result, sources, function: IntegerFunction| Some(Meaning::new(result, sources, Function::Integer(function)));
    let same = |function| with(result, [source; 3], function);
    let packing = |function| with(U32, [source; 3], function);
    let (to_float, from_float) = (result.format().is_some(), source.format().is_some());
    match (stem, result) {
        ("cvt", _) if to_float && from_float => same(|a, _, _, _| a),
        ("cvt", _) if to_float => same(|a, _, _, _| boxed(a as i64 as f64)),
        ("cvt", I32) if from_float => same(|a, _, _, _| saturated(real(a), I32)),
        ("cvt", U32) if from_float => same(|a, _, _, _| saturated(real(a), U32)),
        ("cvt", U16) if from_float => same(|a, _, _, _| saturated(real(a), U16)),
        ("cvt", _) if from_float => same(|a, _, _, _| saturated(real(a), Type::Signed(16))),
        ("cvt_floor", _) => same(|a, _, _, _| saturated(real(a).floor(), I32)),
        ("cvt_nearest", _) => same(|a, _, _, _| saturated((real(a) + 0.5).floor(), I32)),
        ("cvt_norm", U16) => same(|a, _, _, _| normalised(a, false)),
        ("cvt_norm", _) => same(|a, _, _, _| normalised(a, true)),
        ("cvt_pk_norm", U16) => packing(|a, b, _, _| pair(normalised(a, false), normalised(b, false))),
        ("cvt_pk_norm", _) => packing(|a, b, _, _| pair(normalised(a, true), normalised(b, true))),
        ("cvt_pk_rtz", _) => packing(|a, b, _, _| narrowed_pair(a, b, Format::F16, Round::TowardZero)),
        ("cvt_pk", F16) => packing(|a, b, _, _| narrowed_pair(a, b, Format::F16, Round::NearestEven)),
        ("cvt_pk", Type::Float(_)) => packing(|a, b, _, _| narrowed_pair(a, b, Format::BF16, Round::NearestEven)),
        ("cvt_pk", U16) if from_float => packing(|a, b, _, _| pair(saturated(real(a), U16), saturated(real(b), U16))),
        ("cvt_pk", U16) => packing(|a, b, _, _| pair(a.min(0xffff), b.min(0xffff))),
        ("cvt_pk", Type::Signed(16)) if from_float => {
            packing(|a, b, _, _| pair((real(a) as i16).into(), (real(b) as i16).into()))
        }
        ("cvt_pk", Type::Signed(16)) => packing(|a, b, _, _| pair(a.clamp(-0x8000, 0x7fff), b.clamp(-0x8000, 0x7fff))),
        ("frexp_exp", _) => same(|a, _, _, _| float::frexp(real(a)).1.into()),
        ("ldexp", _) => {
            let exponent = Type::Signed(source.bits().min(32) as u8);
            with(result, [source, exponent, exponent], |a, b, _, context| {
                boxed(float::ldexp(real(a), b as i32, context))
            })
        }
        ("trig_preop", _) => {
            with(result, [source, U32, U32], |a, b, _, context| boxed(float::trig_preop(real(a), b as u32, context)))
        }
        ("bfe", I32) => same(|a, b, c, _| bit_field(a, b as u32 & 31, c as u32 & 31, true)),
        ("bfe", _) => same(|a, b, c, _| bit_field(a, b as u32 & 31, c as u32 & 31, false)),
        ("packed_bfe", _) => {
            let field: IntegerFunction = |a, b, _, context| {
                bit_field(
                    a,
                    b as u32 & (context.bits - 1),
                    (b as u32 >> 16 & 127).min(context.bits),
                    context.immediate != 0,
                )
            };
            let immediate = matches!(result, Type::Signed(_)).into();
            Some(Meaning { flag: FlagRule::NonZero, immediate, ..with(result, [source, U32, U32], field)? })
        }
        ("add_min" | "add_max", _) => {
            let function: IntegerFunction = |a, b, c, context| {
                let bits = context.bits as u8;
                let (low, high) =
                    if context.immediate & 1 != 0 { Type::Signed(bits) } else { Type::Unsigned(bits) }.range();
                let sum = (a + b).clamp(low, high);
                if context.immediate & 2 != 0 { sum.max(c) } else { sum.min(c) }
            };
            let immediate = u8::from(matches!(result, Type::Signed(_))) | u8::from(stem == "add_max") << 1;
            Some(Meaning { immediate, ..same(function)? })
        }
        _ => with(U32, [U32; 3], integer::pack(stem)?),
    }
}

/// The fields of a dword, each `width` wide.
fn parts(value: i128, width: u32, signed: bool) -> impl Iterator<Item = i128> {
    (0..32 / width).map(move |index| bit_field(value, index * width, width, signed))
}

/// Bits 0 and 1 of `signs` say which operands are signed.
fn integer_dot(a: i128, b: i128, width: u32, signs: u8) -> i128 {
    parts(a, width, signs & 1 != 0).zip(parts(b, width, signs & 2 != 0)).map(|(a, b)| a * b).sum()
}

fn float_dot(a: i128, b: i128, c: i128, [left, right]: [Format; 2]) -> i128 {
    let pairs = parts(a, left.bits(), false).zip(parts(b, left.bits(), false));
    boxed(pairs.fold(real(c), |sum, (a, b)| sum + left.decode(a as u64) * right.decode(b as u64)))
}

/// With `masked`, parts whose reference `b` is zero do not count.
pub fn differences(a: i128, b: i128, width: u32, masked: bool) -> i128 {
    let pairs = parts(a, width, false).zip(parts(b, width, false));
    pairs.filter(|&(_, b)| !masked || b != 0).map(|(a, b)| (a - b).abs()).sum()
}

fn sliding_differences(a: i128, b: i128, sums: i128, masked: bool) -> i128 {
    (0..4).map(|at| ((differences(a >> (8 * at), b, 8, masked) + (sums >> (16 * at))) & 0xffff) << (16 * at)).sum()
}

/// Names whose suffixes do not give their operands' types.
pub fn irregular(name: &str) -> Option<Meaning> {
    const BF16: Type = Type::Float(Format::BF16);
    let words = [U32; 3];
    let into = |sum| [U32, U32, sum];
    let (result, sources, function): (Type, [Type; 3], IntegerFunction) = match name {
        "cvt_f32_ubyte0" => (F32, words, |a, _, _, _| boxed((a as u8).into())),
        "cvt_f32_ubyte1" => (F32, words, |a, _, _, _| boxed(((a >> 8) as u8).into())),
        "cvt_f32_ubyte2" => (F32, words, |a, _, _, _| boxed(((a >> 16) as u8).into())),
        "cvt_f32_ubyte3" => (F32, words, |a, _, _, _| boxed(((a >> 24) as u8).into())),
        "cvt_off_f32_i4" => (F32, words, |a, _, _, _| boxed(bit_field(a, 0, 4, true) as f64 / 16.0)),
        "cvt_hi_f32_f16" => (F32, words, |a, _, _, _| boxed(Format::F16.decode(a as u64 >> 16))),
        "cvt_pk_u8_f32" | "cvt_pkaccum_u8_f32" => (U32, [F32, U32, U32], |a, b, c, _| {
            c & !(0xff << (8 * (b & 3))) | i128::from(real(a).round_ties_even() as u8) << (8 * (b & 3))
        }),
        "pack_b32_f16" => (U32, [F16; 3], |a, b, _, _| narrowed_pair(a, b, Format::F16, Round::NearestEven)),
        "sat_pk_u8_i16" => (U16, words, |a, _, _, _| {
            parts(a, 16, true).enumerate().map(|(at, half)| half.clamp(0, 255) << (8 * at)).sum()
        }),
        "sat_pk4_i4_i8" => (U16, words, |a, _, _, _| {
            parts(a, 8, true).enumerate().map(|(at, byte)| (byte.clamp(-8, 7) & 15) << (4 * at)).sum()
        }),
        "sat_pk4_u4_u8" => {
            (U16, words, |a, _, _, _| parts(a, 8, false).enumerate().map(|(at, byte)| byte.min(15) << (4 * at)).sum())
        }
        "ashr_pk_i8_i32" => (U16, [I32; 3], |a, b, c, _| {
            (a >> (c & 31)).clamp(-128, 127) & 0xff | (b >> (c & 31)).clamp(-128, 127) << 8
        }),
        "ashr_pk_u8_i32" => {
            (U16, [I32; 3], |a, b, c, _| (a >> (c & 31)).clamp(0, 255) | (b >> (c & 31)).clamp(0, 255) << 8)
        }
        "lerp_u8" => (U32, words, |a, b, c, _| {
            (0..32).step_by(8).map(|at| ((a >> at & 255) + (b >> at & 255) + (c >> at & 1)) >> 1 << at).sum()
        }),
        "sad_u8" => (U32, words, |a, b, c, _| differences(a, b, 8, false) + c),
        "sad_hi_u8" => (U32, words, |a, b, c, _| (differences(a, b, 8, false) << 16) + c),
        "sad_u16" => (U32, words, |a, b, c, _| differences(a, b, 16, false) + c),
        "sad_u32" => (U32, words, |a, b, c, _| (a - b).abs() + c),
        "msad_u8" => (U32, words, |a, b, c, _| differences(a, b, 8, true) + c),
        "qsad_pk_u16_u8" => (U64, [U64, U32, U64], |a, b, c, _| sliding_differences(a, b, c, false)),
        "mqsad_pk_u16_u8" => (U64, [U64, U32, U64], |a, b, c, _| sliding_differences(a, b, c, true)),
        "dot2_f32_f16" | "dot2acc_f32_f16" | "dot2c_f32_f16" => {
            (F32, into(F32), |a, b, c, _| float_dot(a, b, c, [Format::F16; 2]))
        }
        "dot2_f32_bf16" | "dot2acc_f32_bf16" | "dot2c_f32_bf16" => {
            (F32, into(F32), |a, b, c, _| float_dot(a, b, c, [Format::BF16; 2]))
        }
        "dot2_f16_f16" => (F16, into(F16), |a, b, c, _| float_dot(a, b, c, [Format::F16; 2])),
        "dot2_bf16_bf16" => (BF16, into(BF16), |a, b, c, _| float_dot(a, b, c, [Format::BF16; 2])),
        "dot4_f32_fp8_fp8" => (F32, into(F32), |a, b, c, _| float_dot(a, b, c, [Format::FP8; 2])),
        "dot4_f32_fp8_bf8" => (F32, into(F32), |a, b, c, _| float_dot(a, b, c, [Format::FP8, Format::BF8])),
        "dot4_f32_bf8_fp8" => (F32, into(F32), |a, b, c, _| float_dot(a, b, c, [Format::BF8, Format::FP8])),
        "dot4_f32_bf8_bf8" => (F32, into(F32), |a, b, c, _| float_dot(a, b, c, [Format::BF8; 2])),
        "dot2_i32_i16" | "dot2c_i32_i16" => (I32, into(I32), |a, b, c, _| integer_dot(a, b, 16, 3) + c),
        "dot4_i32_i8" | "dot4c_i32_i8" => (I32, into(I32), |a, b, c, _| integer_dot(a, b, 8, 3) + c),
        "dot8_i32_i4" | "dot8c_i32_i4" => (I32, into(I32), |a, b, c, _| integer_dot(a, b, 4, 3) + c),
        "dot2_u32_u16" => (U32, words, |a, b, c, _| integer_dot(a, b, 16, 0) + c),
        "dot4_u32_u8" => (U32, words, |a, b, c, _| integer_dot(a, b, 8, 0) + c),
        "dot8_u32_u4" => (U32, words, |a, b, c, _| integer_dot(a, b, 4, 0) + c),
        "dot4_i32_iu8" => (I32, into(I32), |a, b, c, context| integer_dot(a, b, 8, context.immediate) + c),
        "dot8_i32_iu4" => (I32, into(I32), |a, b, c, context| integer_dot(a, b, 4, context.immediate) + c),
        _ => return None,
    };
    Some(Meaning::new(result, sources, Function::Integer(function)))
}
