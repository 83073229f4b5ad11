//! Float arithmetic on constants. What depends on the denormal mode or on a NaN's payload is left to the hardware.

use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use super::{low_mask, sign_extend};
use crate::{Op, Type};

fn is_denormal(ty: Type, bits: u64) -> bool {
    let (width, fraction) = match ty {
        Type::F16 => (16, 10),
        Type::BF16 => (16, 7),
        Type::F32 => (32, 23),
        _ => (64, 52),
    };
    (1..1 << fraction).contains(&(bits & low_mask(width - 1)))
}

/// The value of a constant that is not denormal.
pub(super) fn decode(ty: Type, bits: u64) -> Option<f64> {
    (!is_denormal(ty, bits)).then(|| match ty {
        Type::F16 => half::f16::from_bits(bits as u16).to_f64(),
        Type::BF16 => half::bf16::from_bits(bits as u16).to_f64(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    })
}

/// Rounding a `double` result again is exact for the basic operations, as it has over twice the others' digits.
fn encode(ty: Type, value: f64) -> Option<u64> {
    let wide = || Double::from_bits(value.to_bits().into());
    let bits = match ty {
        Type::F16 => FloatConvert::<Half>::convert(wide(), &mut false).value.to_bits() as u64,
        Type::BF16 => FloatConvert::<BFloat>::convert(wide(), &mut false).value.to_bits() as u64,
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    (!value.is_nan() && !is_denormal(ty, bits)).then_some(bits)
}

/// `source` and `result` are types with their widths.
pub(super) fn evaluate(op: Op, source: (Type, u32), result: (Type, u32), bits: [u64; 3], imm: u64) -> Option<u64> {
    use Op::*;
    let ((source, from), (ty, to)) = (source, result);
    let sign = 1 << (from - 1);
    let operand = |index: usize| decode(source, bits[index]);
    let value = match op {
        Freeze => return Some(bits[0]),
        FNeg => return Some(bits[0] ^ sign),
        FAbs => return Some(bits[0] & !sign),
        CopySign => return Some(bits[0] & !sign | bits[1] & sign),
        FCmp => {
            let outcome =
                operand(0)?.partial_cmp(&operand(1)?).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            return Some((imm & outcome != 0).into());
        }
        FpToUI | FpToUISat => return Some((operand(0)? as u64).min(low_mask(to))),
        FpToSI | FpToSISat => {
            let greatest = low_mask(to - 1) as i64;
            return Some((operand(0)? as i64).clamp(-1 - greatest, greatest) as u64);
        }
        UIToFp | SIToFp => {
            let exact = if op == UIToFp { i128::from(bits[0]) } else { sign_extend(bits[0], from).into() };
            match ty {
                Type::F32 => (exact as f32).into(),
                _ if ty == Type::F64 || exact.abs() < 1 << 53 => exact as f64,
                _ => return None,
            }
        }
        FpTrunc | FpExt | Canonicalize => operand(0)?,
        FAdd => operand(0)? + operand(1)?,
        FSub => operand(0)? - operand(1)?,
        FMul => operand(0)? * operand(1)?,
        FDiv => operand(0)? / operand(1)?,
        Sqrt => operand(0)?.sqrt(),
        Fma | FMulAdd if ty == Type::F64 => operand(0)?.mul_add(operand(1)?, operand(2)?),
        Fma | FMulAdd if ty == Type::F32 => (operand(0)? as f32).mul_add(operand(1)? as f32, operand(2)? as f32).into(),
        Floor => operand(0)?.floor(),
        Ceil => operand(0)?.ceil(),
        FTrunc => operand(0)?.trunc(),
        Round => operand(0)?.round(),
        RoundEven => operand(0)?.round_ties_even(),
        MinNum | Minimum | MinimumNum | MaxNum | Maximum | MaximumNum => {
            let (a, b) = (operand(0).filter(|a| !a.is_nan())?, operand(1).filter(|b| !b.is_nan())?);
            if a.total_cmp(&b).is_lt() == matches!(op, MinNum | Minimum | MinimumNum) { a } else { b }
        }
        _ => return None,
    };
    encode(ty, value)
}
