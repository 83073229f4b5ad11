//! What is known of one integer: its bits and its range, and how arithmetic carries them.

use crate::{Flags, IntPredicate, low_mask, sign_extend};

const ANY_RANGE: (i64, i64) = (i64::MIN, i64::MAX);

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
        let max = i64::MAX >> (64 - width);
        Known { zeros: 0, ones: 0, min: -1 - max, max, width }
    }

    #[inline]
    pub fn constant(width: u32, bits: u64) -> Known {
        let (ones, value) = (bits & low_mask(width), sign_extend(bits, width));
        Known { zeros: !ones & low_mask(width), ones, min: value, max: value, width }
    }

    pub fn from_bits(width: u32, zeros: u64, ones: u64) -> Known {
        Known::new(width, (zeros, ones), ANY_RANGE)
    }

    /// A value from zero to `max`.
    pub fn at_most(width: u32, max: u64) -> Known {
        Known::new(width, (0, 0), Known::range_up_to(width, max))
    }

    pub fn with_unsigned_max(self, max: u64) -> Known {
        if max <= low_mask(self.width - 1) { self.with_range(0, max.into()) } else { self }
    }

    /// Adds that the signed value lies in a range.
    pub fn with_range(self, min: i128, max: i128) -> Known {
        let (min, max) = (min.max(self.min.into()), max.min(self.max.into()));
        if min > max { self } else { Known { min: min as i64, max: max as i64, ..self }.reconciled() }
    }

    /// The bits and the range may reach past the width.
    pub(super) fn new(width: u32, (zeros, ones): (u64, u64), (min, max): (i64, i64)) -> Known {
        let mask = low_mask(width);
        Known { zeros: zeros & mask, ones: ones & mask, min, max, width }.reconciled()
    }

    /// From bits and the range of the exact result, which holds if that does not wrap.
    #[inline]
    fn of_result(width: u32, bits: (u64, u64), (min, max): (i128, i128), flags: Flags) -> Known {
        let all = Known::unknown(width);
        let (low, high) = (min.max(all.min.into()), max.min(all.max.into()));
        let holds = ((low == min) & (high == max) | flags.contains(Flags::NSW)) & (low <= high);
        Known::new(width, bits, if holds { (low as i64, high as i64) } else { ANY_RANGE })
    }

    /// The range of a value from zero to `max`.
    #[inline]
    pub(super) fn range_up_to(width: u32, max: u64) -> (i64, i64) {
        if max <= low_mask(width - 1) { (0, max as i64) } else { ANY_RANGE }
    }

    /// Facts contradict each other only where the value is poison, and then nothing is claimed.
    #[inline]
    fn reconciled(mut self) -> Known {
        let (unused, sign) = (64 - self.width, self.sign());
        let signed = |bits: u64| (bits << unused) as i64 >> unused;
        self.min = self.min.max(signed(self.ones | sign & !self.zeros));
        self.max = self.max.min(signed(!self.zeros & !(sign & !self.ones)));
        let shared = u64::MAX >> unused & !u64::MAX.unbounded_shr((self.min ^ self.max).leading_zeros());
        self.zeros |= shared & !self.min as u64;
        self.ones |= shared & self.min as u64;
        if (self.zeros & self.ones != 0) | (self.min > self.max) { Known::unknown(self.width) } else { self }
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
        let (min, max) = self.product_range(other.min, other.max);
        self.wrap_flags(self.unsigned_max().checked_mul(other.unsigned_max()), min, max)
    }

    fn wrap_flags(self, unsigned_max: Option<u64>, min: i128, max: i128) -> Flags {
        let mut flags = Flags::empty();
        flags.set(Flags::NUW, unsigned_max.is_some_and(|max| max <= low_mask(self.width)));
        flags.set(Flags::NSW, min >= -i128::from(self.sign()) && max < i128::from(self.sign()));
        flags
    }

    fn product_range(self, low: i64, high: i64) -> (i128, i128) {
        let product = |a: i64, b: i64| i128::from(a) * i128::from(b);
        let (a, d) = (product(self.min, low), product(self.max, high));
        if (low == high) | (self.min >= 0) & (low >= 0) {
            return (a.min(d), a.max(d));
        }
        let (b, c) = (product(self.min, high), product(self.max, low));
        (a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// A bit of a sum is known where both operands' are, and the least and the greatest sum carry alike into it.
    #[inline]
    fn sum_bits(self, other: Known, carry: u64) -> (u64, u64) {
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let greatest = (!self.zeros).wrapping_add(!other.zeros).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(least ^ greatest);
        (known & !least, known & least)
    }

    pub(super) fn sum(self, other: Known, flags: Flags) -> Known {
        let range = (i128::from(self.min) + i128::from(other.min), i128::from(self.max) + i128::from(other.max));
        Known::of_result(self.width, self.sum_bits(other, 0), range, flags)
    }

    pub(super) fn difference(self, other: Known, flags: Flags) -> Known {
        let range = (i128::from(self.min) - i128::from(other.max), i128::from(self.max) - i128::from(other.min));
        let inverted = Known { zeros: other.ones, ones: other.zeros, ..other };
        let result = Known::of_result(self.width, self.sum_bits(inverted, 1), range, flags);
        if flags.contains(Flags::NUW) { result.with_unsigned_max(self.unsigned_max()) } else { result }
    }

    pub(super) fn product(self, other: Known, flags: Flags) -> Known {
        let zeros = low_mask(self.trailing_zeros() + other.trailing_zeros());
        Known::of_result(self.width, (zeros, 0), self.product_range(other.min, other.max), flags)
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
            true => (self.zeros << least | low_mask(least), self.ones << least),
            false => (low_mask(self.trailing_zeros() + least), 0),
        };
        let min = i128::from(self.min) << if self.min < 0 { most } else { least };
        let max = i128::from(self.max) << if self.max < 0 { least } else { most };
        Known::of_result(self.width, bits, (min, max), flags)
    }

    pub(super) fn shift_right(self, count: Known) -> Known {
        let (least, most) = count.counts(self.width);
        let bits = if least == most { (!(self.possible() >> least), self.ones >> least) } else { (0, 0) };
        Known::new(self.width, bits, Known::range_up_to(self.width, self.unsigned_max() >> least))
    }

    pub(super) fn shift_right_signed(self, count: Known) -> Known {
        let (least, most) = count.counts(self.width);
        let shifted = |bits: u64| if least == most { (sign_extend(bits, self.width) >> least) as u64 } else { 0 };
        let range = ((self.min >> least).min(self.min >> most), (self.max >> least).max(self.max >> most));
        Known::new(self.width, (shifted(self.zeros), shifted(self.ones)), range)
    }

    pub fn zero_extended(self, width: u32) -> Known {
        let range = (self.unsigned_min().into(), self.unsigned_max().into());
        Known::of_result(width, (!self.possible(), self.ones), range, Flags::empty())
    }

    pub fn sign_extended(self, width: u32) -> Known {
        let extend = |bits: u64| sign_extend(bits, self.width) as u64 & low_mask(width);
        Known { zeros: extend(self.zeros), ones: extend(self.ones), width, ..self }
    }

    pub fn truncated(self, width: u32) -> Known {
        Known::of_result(width, (self.zeros, self.ones), (self.min.into(), self.max.into()), Flags::empty())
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
