//! Float formats of 4 to 64 bits. Every one of them widens to `f64` exactly, NaN payloads included.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Round {
    #[default]
    NearestEven,
    Up,
    Down,
    TowardZero,
}

impl Round {
    /// From a two-bit field of MODE.
    pub fn from_field(field: u32) -> Self {
        [Self::NearestEven, Self::Up, Self::Down, Self::TowardZero][field as usize & 3]
    }
}

/// Which codes are not finite numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Specials {
    Ieee,
    /// The largest magnitude is NaN, and there is no infinity.
    TopIsNan,
    /// Negative zero is NaN, and there is no infinity.
    NegativeZeroIsNan,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u8,
    pub mantissa_bits: u8,
    pub bias: i16,
    specials: Specials,
}

pub const QUIET_BIT: u64 = 1 << 51;

pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

pub fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

impl Format {
    pub const F64: Self = Self::new(11, 52, 1023, Specials::Ieee);
    pub const F32: Self = Self::new(8, 23, 127, Specials::Ieee);
    pub const F16: Self = Self::new(5, 10, 15, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, 127, Specials::Ieee);
    pub const FP8: Self = Self::new(4, 3, 7, Specials::TopIsNan);
    pub const BF8: Self = Self::new(5, 2, 15, Specials::Ieee);
    pub const FP8_FNUZ: Self = Self::new(4, 3, 8, Specials::NegativeZeroIsNan);
    pub const BF8_FNUZ: Self = Self::new(5, 2, 16, Specials::NegativeZeroIsNan);
    pub const FP6: Self = Self::new(2, 3, 1, Specials::None);
    pub const BF6: Self = Self::new(3, 2, 3, Specials::None);
    pub const FP4: Self = Self::new(2, 1, 1, Specials::None);
    /// An unsigned block scale: its sign would be the ninth bit.
    pub const E5M3: Self = Self::new(5, 3, 15, Specials::TopIsNan);

    const fn new(exponent_bits: u8, mantissa_bits: u8, bias: i16, specials: Specials) -> Self {
        Self { exponent_bits, mantissa_bits, bias, specials }
    }

    /// The format that a part of a mnemonic names. `fnuz` selects CDNA3's 8-bit formats.
    pub fn named(name: &str, fnuz: bool) -> Option<Self> {
        Some(match name {
            "f64" => Self::F64,
            "f32" | "xf32" => Self::F32,
            "f16" => Self::F16,
            "bf16" => Self::BF16,
            "fp8" if fnuz => Self::FP8_FNUZ,
            "bf8" if fnuz => Self::BF8_FNUZ,
            "fp8" => Self::FP8,
            "bf8" => Self::BF8,
            "fp6" => Self::FP6,
            "bf6" => Self::BF6,
            "fp4" | "f4" => Self::FP4,
            _ => return None,
        })
    }

    pub fn bits(self) -> u32 {
        u32::from(self.exponent_bits + self.mantissa_bits) + 1
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    fn largest_finite(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign_bit() - (1 << self.mantissa_bits) - 1,
            Specials::TopIsNan => self.sign_bit() - 2,
            Specials::NegativeZeroIsNan | Specials::None => self.sign_bit() - 1,
        }
    }

    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - i32::from(self.bias))
    }

    /// The exponent field that `value` has in this format.
    pub fn exponent_field(self, value: f64) -> i32 {
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023 + i32::from(self.bias);
        exponent.clamp(0, (1 << self.exponent_bits) - 1)
    }

    /// Turns a denormal into a zero of the same sign.
    pub fn flush(self, bits: u64) -> u64 {
        let denormal = (bits & (self.sign_bit() - 1)) >> self.mantissa_bits == 0;
        if denormal { bits & self.sign_bit() } else { bits }
    }

    /// Widens the low bits of `bits`.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self.mantissa_bits {
            52 => f64::from_bits(bits),
            23 if !f32::from_bits(bits as u32).is_nan() => f32::from_bits(bits as u32).into(),
            _ => self.decode_by_fields(bits),
        }
    }

    fn decode_by_fields(self, bits: u64) -> f64 {
        let sign = u64::from(bits & self.sign_bit() != 0) << 63;
        let magnitude = bits & (self.sign_bit() - 1);
        let (exponent, mantissa) = (magnitude >> self.mantissa_bits, bits & low_bits(self.mantissa_bits.into()));
        let fraction = mantissa << (52 - self.mantissa_bits);
        let wide = if magnitude > self.largest_finite() {
            0x7ff << 52 | fraction
        } else if exponent != 0 {
            (exponent + 1023 - self.bias as u64) << 52 | fraction
        } else if self.specials == Specials::NegativeZeroIsNan && mantissa == 0 && sign != 0 {
            f64::NAN.to_bits()
        } else {
            (mantissa as f64 * power_of_two(1 - i32::from(self.bias) - i32::from(self.mantissa_bits))).to_bits()
        };
        f64::from_bits(sign | wide)
    }

    pub fn nearest(self, value: f64) -> u64 {
        self.encode(value, Round::NearestEven, false)
    }

    /// Rounds to this format and quiets a NaN. With `saturate`, a finite value stays finite.
    #[inline]
    pub fn encode(self, value: f64, round: Round, saturate: bool) -> u64 {
        match self.mantissa_bits {
            52 => value.to_bits() | if value.is_nan() { QUIET_BIT } else { 0 },
            23 if round == Round::NearestEven && !saturate && !value.is_nan() => (value as f32).to_bits().into(),
            _ => self.encode_by_fields(value, round, saturate),
        }
    }

    fn encode_by_fields(self, value: f64, round: Round, saturate: bool) -> u64 {
        let negative = value.is_sign_negative();
        let sign = if negative { self.sign_bit() } else { 0 };
        let dropped = u32::from(52 - self.mantissa_bits);
        let fraction = value.to_bits() & low_bits(52);
        let not_finite = |payload: u64| match self.specials {
            Specials::Ieee => sign | (self.largest_finite() + 1) | payload,
            Specials::TopIsNan | Specials::None => sign | (self.sign_bit() - 1),
            Specials::NegativeZeroIsNan => self.sign_bit(),
        };
        if !value.is_finite() {
            return not_finite(if value.is_nan() { (fraction | QUIET_BIT) >> dropped } else { 0 });
        }
        let field = (value.to_bits() >> 52 & 0x7ff) as i32;
        let significand = fraction | u64::from(field != 0) << 52;
        let above_denormal = field - 1023 + i32::from(self.bias) - 1;
        let shift = (dropped + (-above_denormal).max(0) as u32).min(62);
        let (kept, rest) = (significand >> shift, significand & low_bits(shift));
        let away = round == if negative { Round::Down } else { Round::Up };
        let increment = match round {
            Round::NearestEven => rest + (kept & 1) > 1 << (shift - 1),
            _ => away && rest != 0,
        };
        let magnitude = ((above_denormal.max(0) as u64) << self.mantissa_bits) + kept + u64::from(increment);
        if magnitude > self.largest_finite() {
            let overflows = !saturate && (away || round == Round::NearestEven);
            return if overflows { not_finite(0) } else { sign | self.largest_finite() };
        }
        if magnitude == 0 && self.specials == Specials::NegativeZeroIsNan { 0 } else { sign | magnitude }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_number_survives_a_round_trip() {
        for name in ["f16", "bf16", "fp8", "bf8", "fp6", "bf6", "fp4"] {
            for format in [false, true].map(|fnuz| Format::named(name, fnuz).unwrap()) {
                for bits in (0..1 << format.bits()).filter(|&bits| !format.decode(bits).is_nan()) {
                    assert_eq!(format.nearest(format.decode(bits)), bits, "{name}");
                }
            }
        }
    }

    #[test]
    fn rounding_follows_the_mode() {
        let rounded = |value| [0, 1, 2, 3].map(|mode| Format::F16.encode(value, Round::from_field(mode), false));
        assert_eq!(rounded(1.0 + power_of_two(-11)), [0x3c00, 0x3c01, 0x3c00, 0x3c00]);
        assert_eq!(rounded(-1e9), [0xfc00, 0xfbff, 0xfc00, 0xfbff]);
        assert_eq!(rounded(1e-300), [0, 1, 0, 0]);
    }
}
