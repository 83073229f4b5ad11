//! Which registers of one file are taken at each point.

use std::ops::{BitOr, BitOrAssign};

use crate::liveness::Point;

/// A set of up to `64 * N` registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mask<const N: usize>([u64; N]);

impl<const N: usize> Mask<N> {
    pub const EMPTY: Self = Mask([0; N]);

    /// Registers past the end of the set are left out.
    #[inline]
    pub fn span(first: u32, count: u32) -> Self {
        let below = |end: u32, word: u32| match end.saturating_sub(64 * word) {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        };
        Mask(std::array::from_fn(|word| below(first + count, word as u32) & !below(first, word as u32)))
    }

    #[inline]
    pub fn contains(&self, index: u32) -> bool {
        self.0.get(index as usize / 64).is_none_or(|word| word >> (index % 64) & 1 != 0)
    }

    /// Moves every member down. What comes in from past the end is taken.
    #[inline]
    pub fn lowered(self, by: u32) -> Self {
        let word = |index: usize| self.0.get(index + by as usize / 64).copied().unwrap_or(u64::MAX);
        Mask(std::array::from_fn(|index| {
            ((u128::from(word(index + 1)) << 64 | u128::from(word(index))) >> (by % 64)) as u64
        }))
    }

    /// The lowest multiple of `alignment` that is not in the set.
    #[inline]
    pub fn first_free(&self, alignment: u32) -> Option<u32> {
        let aligned = match alignment {
            1 => u64::MAX,
            2 => 0x5555_5555_5555_5555,
            _ => 0x1111_1111_1111_1111,
        };
        (0..)
            .zip(self.0)
            .find(|(_, word)| !word & aligned != 0)
            .map(|(index, word)| 64 * index + (!word & aligned).trailing_zeros())
    }

    pub fn words(&self) -> &[u64] {
        &self.0
    }
}

impl<const N: usize> BitOr for Mask<N> {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Mask(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl<const N: usize> BitOrAssign for Mask<N> {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

const CHUNK: usize = 16;

#[derive(Clone, Copy)]
struct Chunk<const N: usize> {
    /// Taken at all its points, and not marked at each.
    throughout: Mask<N>,
    /// Taken at any of its points.
    anywhere: Mask<N>,
}

/// The ranges that fit in a file cover at most its size times the number of points, so two levels keep all the work
/// linear.
pub(super) struct Occupancy<const N: usize> {
    points: Vec<Mask<N>>,
    chunks: Vec<Chunk<N>>,
}

impl<const N: usize> Occupancy<N> {
    pub fn new(points: Point) -> Self {
        let chunks = points as usize / CHUNK + 1;
        let empty = Chunk { throughout: Mask::EMPTY, anywhere: Mask::EMPTY };
        Occupancy { points: vec![Mask::EMPTY; chunks * CHUNK], chunks: vec![empty; chunks] }
    }

    #[inline]
    pub fn taken(&self, start: Point, end: Point) -> Mask<N> {
        let (mut at, end, mut taken) = (start as usize, end as usize, Mask::EMPTY);
        while at < end {
            let (chunk, stop) = (&self.chunks[at / CHUNK], end.min((at / CHUNK + 1) * CHUNK));
            taken |= match stop - at {
                CHUNK => chunk.anywhere,
                _ => self.points[at..stop].iter().fold(chunk.throughout, |taken, &point| taken | point),
            };
            at = stop;
        }
        taken
    }

    #[inline]
    pub fn take(&mut self, start: Point, end: Point, registers: Mask<N>) {
        let (mut at, end) = (start as usize, end as usize);
        while at < end {
            let (chunk, stop) = (&mut self.chunks[at / CHUNK], end.min((at / CHUNK + 1) * CHUNK));
            chunk.anywhere |= registers;
            match stop - at {
                CHUNK => chunk.throughout |= registers,
                _ => self.points[at..stop].iter_mut().for_each(|point| *point |= registers),
            }
            at = stop;
        }
    }
}
