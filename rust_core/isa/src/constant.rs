//! Inline constants: the values that a source field can hold by itself.

use crate::ValueType;

pub(crate) const ZERO: u16 = 128;
const LAST_POSITIVE: u16 = ZERO + 64;
const LAST_NEGATIVE: u16 = LAST_POSITIVE + 16;
pub(crate) const FIRST_FLOAT: u16 = 240;

// 0.5, 1, 2 and 4, each with both signs, and 1/(2 pi).
const HALVES: [u64; 9] = [0x3800, 0xB800, 0x3C00, 0xBC00, 0x4000, 0xC000, 0x4400, 0xC400, 0x3118];
const LEAST_FLOAT: u64 = HALVES[8];
const FLOATS: [u64; 9] =
    [0x3F000000, 0xBF000000, 0x3F800000, 0xBF800000, 0x40000000, 0xC0000000, 0x40800000, 0xC0800000, 0x3E22F983];
const DOUBLES: [u64; 9] = [
    0x3FE0 << 48,
    0xBFE0 << 48,
    0x3FF0 << 48,
    0xBFF0 << 48,
    0x4000 << 48,
    0xC000 << 48,
    0x4010 << 48,
    0xC010 << 48,
    0x3FC45F306DC9C882,
];

fn floats(ty: ValueType) -> &'static [u64; 9] {
    match ty {
        ValueType::F16 | ValueType::PkF16 => &HALVES,
        ValueType::I64 | ValueType::F64 => &DOUBLES,
        // A bfloat operand gets a float too, so only its high half is of use.
        _ => &FLOATS,
    }
}

pub(crate) fn truncate(bits: u64, ty: ValueType) -> u64 {
    bits & (u64::MAX >> (64 - ty.constant_bits()))
}

pub(crate) fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// The source field that gives `bits`.
#[inline]
pub(crate) fn inline_code(bits: u64, ty: ValueType) -> Option<u16> {
    if bits <= u64::from(LAST_POSITIVE - ZERO) { Some(ZERO + bits as u16) } else { any_inline_code(bits, ty) }
}

fn any_inline_code(bits: u64, ty: ValueType) -> Option<u16> {
    match sign_extend(bits, ty.constant_bits()) {
        value @ 0..=64 => Some(ZERO + value as u16),
        value @ -16..0 => Some(LAST_POSITIVE + -value as u16),
        _ if bits < LEAST_FLOAT => None,
        _ => floats(ty).iter().position(|&float| float == truncate(bits, ty)).map(|index| FIRST_FLOAT + index as u16),
    }
}

/// The bits that a source field gives, if it is a constant.
pub(crate) fn inline_value(code: u16, ty: ValueType) -> Option<u64> {
    let bits = match code {
        ZERO..=LAST_POSITIVE => u64::from(code - ZERO),
        _ if (ZERO..=LAST_NEGATIVE).contains(&code) => u64::from(code - LAST_POSITIVE).wrapping_neg(),
        _ => *floats(ty).get(usize::from(code.checked_sub(FIRST_FLOAT)?))?,
    };
    Some(truncate(bits, ty))
}

/// Bits above [`ValueType::constant_bits`] are ignored.
#[inline]
pub fn is_inline_constant(bits: u64, ty: ValueType) -> bool {
    inline_code(bits, ty).is_some()
}

/// What an operand makes of a 32-bit literal.
pub(crate) fn literal_value(dword: u32, ty: ValueType, signed: bool) -> u64 {
    match ty {
        ValueType::F64 => u64::from(dword) << 32,
        ValueType::I64 if signed => i64::from(dword as i32) as u64,
        _ => truncate(dword.into(), ty),
    }
}

/// The 32-bit literal that gives `bits`.
pub(crate) fn literal_dword(bits: u64, ty: ValueType, signed: bool) -> Option<u32> {
    let bits = truncate(bits, ty);
    let dword = if ty == ValueType::F64 { bits >> 32 } else { bits } as u32;
    (literal_value(dword, ty, signed) == bits).then_some(dword)
}
