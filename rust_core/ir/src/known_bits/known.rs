//! What is known of one integer: its bits and its range, and how arithmetic carries them.

use crate::{Flags, IntPredicate, low_mask, sign_extend};

/// Facts about an integer or pointer of at most 64 bits. The bits and the range each include what the other implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub zeros: u64,
    pub ones: u64,
    /// The least and the greatest value, read as signed.
    pub min: i64,
    pub max: i64,
    pub width: u32,
}

impl Known {
    #[inline]
    pub fn unknown(width: u32) -> Known {
        let max = low_mask(width - 1) as i64;
        Known { zeros: 0, ones: 0, min: -1 - max, max, width }
    }

    #[inline]
    pub fn constant(width: u32, bits: u64) -> Known {
        let (ones, value) = (bits & low_mask(width), sign_extend(bits, width));
        Known { zeros: !ones & low_mask(width), ones, min: value, max: value, width }
    }

    pub fn from_bits(width: u32, zeros: u64, ones: u64) -> Known {
        Known::unknown(width).with_bits(zeros, ones)
    }

    /// A value from zero to `max`.
    pub fn at_most(width: u32, max: u64) -> Known {
        Known::unknown(width).with_unsigned_max(max)
    }

    pub fn with_unsigned_max(self, max: u64) -> Known {
        if max <= low_mask(self.width - 1) { self.with_range(0, max.into()) } else { self }
    }

    pub fn with_bits(self, zeros: u64, ones: u64) -> Known {
        let mask = low_mask(self.width);
        Known { zeros: self.zeros | zeros & mask, ones: self.ones | ones & mask, ..self }.reconciled()
    }

    /// Adds that the signed value lies in a range.
    pub fn with_range(self, min: i128, max: i128) -> Known {
        let (min, max) = (min.max(self.min.into()), max.min(self.max.into()));
        if min > max { self } else { Known { min: min as i64, max: max as i64, ..self }.reconciled() }
    }

    /// Adds the range of an exact result, which holds if it does not wrap.
    fn with_exact_range(self, min: i128, max: i128, flags: Flags) -> Known {
        let greatest = i128::from(low_mask(self.width - 1));
        let fits = min >= -1 - greatest && max <= greatest;
        if fits || flags.contains(Flags::NSW) { self.with_range(min, max) } else { self }
    }

    /// Facts contradict each other only where the value is poison, and then nothing is claimed.
    fn reconciled(mut self) -> Known {
        let (mask, sign) = (low_mask(self.width), self.sign());
        self.min = self.min.max(sign_extend(self.ones | sign & !self.zeros, self.width));
        self.max = self.max.min(sign_extend(!self.zeros & !(sign & !self.ones), self.width));
        let shared = mask & !low_mask(64 - (self.min ^ self.max).leading_zeros());
        self.zeros |= shared & !self.min as u64;
        self.ones |= shared & self.min as u64;
        if self.zeros & self.ones != 0 || self.min > self.max { Known::unknown(self.width) } else { self }
    }

    fn sign(self) -> u64 {
        1 << (self.width - 1)
    }

    #[inline]
    pub fn as_constant(self) -> Option<u64> {
        (self.min == self.max).then_some(self.ones)
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.min >= 0
    }

    pub fn is_non_zero(self) -> bool {
        self.ones != 0 || self.min > 0
    }

    /// The bits that may be set.
    #[inline]
    pub fn possible(self) -> u64 {
        !self.zeros & low_mask(self.width)
    }

    #[inline]
    pub fn unsigned_min(self) -> u64 {
        if (self.min < 0) == (self.max < 0) { self.min as u64 & low_mask(self.width) } else { self.ones }
    }

    #[inline]
    pub fn unsigned_max(self) -> u64 {
        if (self.min < 0) == (self.max < 0) { self.max as u64 & low_mask(self.width) } else { self.possible() }
    }

    /// How many bits hold the value as an unsigned number.
    pub fn unsigned_bits(self) -> u32 {
        64 - self.possible().leading_zeros()
    }

    /// How many bits hold the value as a signed number.
    pub fn signed_bits(self) -> u32 {
        65 - ((self.min ^ self.min >> 63) | (self.max ^ self.max >> 63)).leading_zeros()
    }

    /// How many of the highest bits equal the sign, itself included.
    pub fn sign_bits(self) -> u32 {
        self.width + 1 - self.signed_bits()
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// What holds of a value that is one or the other.
    pub fn either(self, other: Known) -> Known {
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Known { zeros: self.zeros & other.zeros, ones: self.ones & other.ones, min, max, width: self.width }
    }

    /// Whether the exact sum fits the width, as unsigned and as signed numbers.
    pub fn sum_flags(self, other: Known) -> Flags {
        if self.possible() & other.possible() == 0 {
            return Flags::NUW | Flags::NSW;
        }
        let (min, max) = (i128::from(self.min) + i128::from(other.min), i128::from(self.max) + i128::from(other.max));
        self.wrap_flags(self.unsigned_max().checked_add(other.unsigned_max()), min, max)
    }

    /// Whether the exact product fits the width, as unsigned and as signed numbers.
    pub fn product_flags(self, other: Known) -> Flags {
        let (min, max) = self.product_range(other.min.into(), other.max.into());
        self.wrap_flags(self.unsigned_max().checked_mul(other.unsigned_max()), min, max)
    }

    fn wrap_flags(self, unsigned_max: Option<u64>, min: i128, max: i128) -> Flags {
        let mut flags = Flags::empty();
        flags.set(Flags::NUW, unsigned_max.is_some_and(|max| max <= low_mask(self.width)));
        flags.set(Flags::NSW, min >= -i128::from(self.sign()) && max < i128::from(self.sign()));
        flags
    }

    fn product_range(self, low: i128, high: i128) -> (i128, i128) {
        let (min, max) = (i128::from(self.min), i128::from(self.max));
        let (a, b, c, d) = (min * low, min * high, max * low, max * high);
        (a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// A bit of a sum is known where both operands' are, and the least and the greatest sum carry alike into it.
    fn sum_bits(self, other: Known, carry: u64) -> Known {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let greatest = self.possible().wrapping_add(other.possible()).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(least ^ greatest);
        Known::from_bits(self.width, known & !least, known & least)
    }

    pub(super) fn sum(self, other: Known, flags: Flags) -> Known {
        let (min, max) = (i128::from(self.min) + i128::from(other.min), i128::from(self.max) + i128::from(other.max));
        self.sum_bits(other, 0).with_exact_range(min, max, flags)
    }

    pub(super) fn difference(self, other: Known, flags: Flags) -> Known {
        let (min, max) = (i128::from(self.min) - i128::from(other.max), i128::from(self.max) - i128::from(other.min));
        let inverted = Known { zeros: other.ones, ones: other.zeros, ..other };
        let result = self.sum_bits(inverted, 1).with_exact_range(min, max, flags);
        if flags.contains(Flags::NUW) { result.with_unsigned_max(self.unsigned_max()) } else { result }
    }

    pub(super) fn product(self, other: Known, flags: Flags) -> Known {
        let (min, max) = self.product_range(other.min.into(), other.max.into());
        let zeros = low_mask(self.trailing_zeros() + other.trailing_zeros());
        Known::from_bits(self.width, zeros, 0).with_exact_range(min, max, flags)
    }

    /// The least and the greatest count of a shift of `width` bits, which takes it modulo the width.
    fn counts(self, width: u32) -> (u32, u32) {
        if self.unsigned_max() < width.into() {
            (self.unsigned_min() as u32, self.unsigned_max() as u32)
        } else {
            (0, width - 1)
        }
    }

    pub(super) fn shift_left(self, count: Known, flags: Flags) -> Known {
        let (least, most) = count.counts(self.width);
        let bits = match least == most {
            true => Known::from_bits(self.width, self.zeros << least | low_mask(least), self.ones << least),
            false => Known::from_bits(self.width, low_mask(self.trailing_zeros() + least), 0),
        };
        let (min, max) = self.product_range(1 << least, 1 << most);
        bits.with_exact_range(min, max, flags)
    }

    pub(super) fn shift_right(self, count: Known) -> Known {
        let (least, most) = count.counts(self.width);
        let bits = match least == most {
            true => Known::from_bits(self.width, !(self.possible() >> least), self.ones >> least),
            false => Known::unknown(self.width),
        };
        bits.with_unsigned_max(self.unsigned_max() >> least)
    }

    pub(super) fn shift_right_signed(self, count: Known) -> Known {
        let (least, most) = count.counts(self.width);
        let shifted = |bits: u64| if least == most { (sign_extend(bits, self.width) >> least) as u64 } else { 0 };
        let (min, max) = ((self.min >> least).min(self.min >> most), (self.max >> least).max(self.max >> most));
        Known::from_bits(self.width, shifted(self.zeros), shifted(self.ones)).with_range(min.into(), max.into())
    }

    pub fn zero_extended(self, width: u32) -> Known {
        Known::from_bits(width, !self.possible(), self.ones)
            .with_range(self.unsigned_min().into(), self.unsigned_max().into())
    }

    pub fn sign_extended(self, width: u32) -> Known {
        let extend = |bits: u64| sign_extend(bits, self.width) as u64 & low_mask(width);
        Known { zeros: extend(self.zeros), ones: extend(self.ones), width, ..self }
    }

    pub fn truncated(self, width: u32) -> Known {
        Known::from_bits(width, self.zeros, self.ones).with_exact_range(
            self.min.into(),
            self.max.into(),
            Flags::empty(),
        )
    }

    /// The result of a comparison, if it is the same for all values.
    pub fn compare(self, predicate: IntPredicate, other: Known) -> Option<bool> {
        use IntPredicate::*;
        let range = |known: Known| match predicate {
            Ult | Ule | Ugt | Uge => (i128::from(known.unsigned_min()), i128::from(known.unsigned_max())),
            _ => (known.min.into(), known.max.into()),
        };
        let ((min, max), (other_min, other_max)) = (range(self), range(other));
        let decide = |holds: bool, fails: bool| (holds || fails).then_some(holds);
        match predicate {
            Eq | Ne => {
                let bits_differ = self.ones & other.zeros | self.zeros & other.ones != 0;
                let equal =
                    decide(min == other_max && max == other_min, bits_differ || max < other_min || other_max < min);
                equal.map(|equal| equal == (predicate == Eq))
            }
            Ult | Slt => decide(max < other_min, min >= other_max),
            Ule | Sle => decide(max <= other_min, min > other_max),
            Ugt | Sgt => decide(min > other_max, max <= other_min),
            Uge | Sge => decide(min >= other_max, max < other_min),
        }
    }
}
