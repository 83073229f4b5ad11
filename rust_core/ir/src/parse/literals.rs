//! Integer and float literals, as bits.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use smallvec::{SmallVec, smallvec};

use super::cursor::Cursor;
use super::{Parsed, scan};
use crate::Type;

pub(super) type Words = SmallVec<[u64; 4]>;

/// A float type's width and the bits of its fraction.
fn float_format(ty: Type) -> (u32, u32) {
    match ty {
        Type::F16 => (16, 10),
        Type::BF16 => (16, 7),
        Type::F32 => (32, 23),
        _ => (64, 52),
    }
}

fn hexadecimal(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

fn round_text<F: Float>(text: &str) -> Option<u64> {
    Some(text.parse::<F>().ok()?.to_bits() as u64)
}

/// A double in a narrower type, if that loses nothing. A NaN keeps its payload.
fn narrow_exactly(bits: u64, ty: Type) -> Option<u64> {
    let (value, (width, fraction)) = (f64::from_bits(bits), float_format(ty));
    if value.is_nan() {
        let payload = (bits & ((1 << 52) - 1)) >> (52 - fraction);
        let exponent = (1 << (width - 1)) - (1 << fraction);
        return (payload != 0).then_some(bits >> 63 << (width - 1) | exponent | payload);
    }
    let (narrow, widened) = match ty {
        Type::F16 => (half::f16::from_f64(value).to_bits().into(), half::f16::from_f64(value).to_f64()),
        Type::BF16 => (half::bf16::from_f64(value).to_bits().into(), half::bf16::from_f64(value).to_f64()),
        Type::F32 => ((value as f32).to_bits().into(), f64::from(value as f32)),
        _ => (bits, value),
    };
    (widened == value).then_some(narrow)
}

fn float_bits(text: &str, ty: Type) -> Option<u64> {
    let (width, fraction) = float_format(ty);
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    let infinity = (u64::from(text.starts_with('-')) << (width - 1)) | ((1 << (width - 1)) - (1 << fraction));
    let quiet = 1 << (fraction - 1);
    let payload = |digits: &str| hexadecimal(digits.strip_suffix(')')?).filter(|&payload| payload < quiet);
    let round = || match ty {
        Type::F16 => round_text::<Half>(text),
        Type::BF16 => round_text::<BFloat>(text),
        Type::F32 => round_text::<Single>(text),
        _ => round_text::<Double>(text),
    };
    match magnitude.as_bytes() {
        [b'f', b'0', b'x', ..] => hexadecimal(&text[3..]).filter(|_| text.len() == 3 + width as usize / 4),
        [b'0', b'x', b'H', ..] => hexadecimal(&text[3..]).filter(|&bits| ty == Type::F16 && bits < 1 << 16),
        [b'0', b'x', b'R', ..] => hexadecimal(&text[3..]).filter(|&bits| ty == Type::BF16 && bits < 1 << 16),
        [b'0', b'x', ..] if text.contains(['p', 'P']) => round(),
        [b'0', b'x', ..] => narrow_exactly(hexadecimal(&text[2..])?, ty),
        b"inf" => Some(infinity),
        b"qnan" | b"nan" => Some(infinity | quiet),
        [b'n', ..] => Some(infinity | quiet | payload(magnitude.strip_prefix("nan(0x")?)?),
        [b's', ..] => Some(infinity | payload(magnitude.strip_prefix("snan(0x")?).filter(|&payload| payload != 0)?),
        [b'0'..=b'9', ..] if ty == Type::F32 => Some(text.parse::<f32>().ok()?.to_bits().into()),
        // Rounding by way of a double would round twice.
        [b'0'..=b'9', ..] => narrow_exactly(text.parse::<f64>().ok()?.to_bits(), ty).or_else(round),
        _ => None,
    }
}

/// A float as LLVM prints it, `1.250000e+01` or a double in hexadecimal, and its length.
pub(super) fn printed_float(text: &[u8; 19], ty: Type) -> Option<(u64, usize)> {
    const POWERS: [f32; 11] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];
    let ends = |byte: u8| matches!(byte, b',' | b' ' | b'\n' | b')' | b'>');
    let word = |at: usize| u64::from_le_bytes(*text[at..].first_chunk().expect("eight bytes follow"));
    if text.starts_with(b"0x") && ends(text[18]) {
        let (high, low) = (scan::hexadecimal(word(2))?, scan::hexadecimal(word(10))?);
        return Some((narrow_exactly(high << 32 | low, ty)?, 18));
    }
    let start = usize::from(text[0] == b'-');
    let [first, b'.', _, _, _, _, _, _, b'e', sign @ (b'+' | b'-'), b'0', last @ b'0'..=b'9', end, ..] = text[start..]
    else {
        return None;
    };
    let digits = word(start + 1) & !0xff | u64::from(first);
    (ty == Type::F32 && ends(end) && scan::run_length(scan::are_digits(digits)) == 7).then_some(())?;
    // Seven digits and these powers are exact, so the one operation rounds rightly.
    let (whole, exponent) = (scan::decimal(digits, 7) as f32, i32::from(last - b'0'));
    let scale = if sign == b'+' { exponent } else { -exponent } - 6;
    let power = POWERS.get(scale.unsigned_abs() as usize)?;
    let magnitude = if scale < 0 { whole / power } else { whole * power };
    Some((u64::from(magnitude.to_bits()) | (start as u64) << 31, start + 12))
}

impl Cursor<'_> {
    /// Reads a literal of a float type, if one stands here.
    pub fn float(&mut self, ty: Type) -> Parsed<Option<u64>> {
        if let Some((bits, length)) = printed_float(self.ahead(), ty) {
            self.advance(length);
            return Ok(Some(bits));
        }
        if !matches!(self.ahead(), [b'0'..=b'9' | b'+' | b'-', _, _] | b"f0x" | b"inf" | b"nan") {
            return Ok(None);
        }
        let rest = &self.text[self.at..];
        let length_of = |text: &[u8]| {
            text.iter().position(|byte| !(byte.is_ascii_alphanumeric() || b"+-.".contains(byte))).unwrap_or(0)
        };
        let mut length = length_of(rest);
        if rest[..length].ends_with(b"nan") && rest[length] == b'(' {
            length += length_of(&rest[length + 1..]) + 2;
        }
        let text = std::str::from_utf8(&rest[..length]).ok().filter(|_| length <= 1100);
        let bits = text.and_then(|text| float_bits(text, ty));
        let bits = bits.ok_or_else(|| self.expected("a constant that this float type can hold"))?;
        self.advance(length);
        Ok(Some(bits))
    }

    /// Reads a decimal literal of at most 64 bits, if one stands here. As in LLVM, it wraps to the width.
    #[inline(always)]
    pub fn small_integer(&mut self, bits: u32) -> Option<u64> {
        let sign = usize::from(self.peek() == b'-');
        let (magnitude, length) = self.digits(self.at + sign);
        if length == 0 {
            return None;
        }
        self.advance(sign + length);
        Some(if sign == 1 { magnitude.wrapping_neg() } else { magnitude } & u64::MAX >> (64 - bits))
    }

    /// Reads a decimal or hexadecimal literal of any width, if one stands here.
    pub fn integer(&mut self, bits: u32) -> Option<Words> {
        let (radix, prefix) = match self.ahead() {
            b"u0x" | b"s0x" => (16, 3),
            [b'-', ..] => (10, 1),
            _ => (10, 0),
        };
        let digits = self.text[self.at + prefix..].iter().map_while(|&byte| (byte as char).to_digit(radix));
        let (mut words, mut length): (Words, usize) = (smallvec![0; bits.div_ceil(64) as usize], 0);
        for digit in digits.take(crate::limits::INTEGER_BITS as usize) {
            words.iter_mut().fold(u128::from(digit), |carry, word| {
                let sum = u128::from(*word) * u128::from(radix) + carry;
                *word = sum as u64;
                sum >> 64
            });
            length += 1;
        }
        if length == 0 {
            return None;
        }
        match self.peek() {
            b'-' => negate(&mut words),
            b's' => extend_highest_bit(&mut words),
            _ => {}
        }
        *words.last_mut()? &= u64::MAX >> (bits.wrapping_neg() % 64);
        self.advance(prefix + length);
        Some(words)
    }
}

fn negate(words: &mut [u64]) {
    let mut carry = true;
    for word in words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
}

/// LLVM takes the highest set bit of an `s0x` literal as its sign.
fn extend_highest_bit(words: &mut [u64]) {
    if let Some(index) = words.iter().rposition(|&word| word != 0) {
        words[index] |= u64::MAX << words[index].ilog2();
        words[index + 1..].fill(u64::MAX);
    }
}
