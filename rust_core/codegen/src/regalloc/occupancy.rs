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
        let below = |end: u32, word: u32| (u128::MAX << end.saturating_sub(64 * word).min(64)) as u64 ^ u64::MAX;
        Mask(std::array::from_fn(|word| match count {
            1 => u64::from(first as usize / 64 == word) << (first % 64),
            _ => below(first + count, word as u32) & !below(first, word as u32),
        }))
    }

    #[inline]
    pub fn contains(&self, index: u32) -> bool {
        self.0.get(index as usize / 64).is_none_or(|word| word >> (index % 64) & 1 != 0)
    }

    pub fn without(self, other: Self) -> Self {
        Mask(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// Moves every member down. What comes in from past the end is taken.
    #[inline]
    fn lowered(self, by: u32) -> Self {
        let word = |index: usize| self.0.get(index + by as usize / 64).copied().unwrap_or(u64::MAX);
        Mask(std::array::from_fn(|index| {
            ((u128::from(word(index + 1)) << 64 | u128::from(word(index))) >> (by % 64)) as u64
        }))
    }

    /// Where a tuple cannot start, if `count` of its dwords from `first` on must not be in this set.
    #[inline]
    pub fn starts_that_meet(mut self, first: u32, count: u32) -> Self {
        let mut covered = 1;
        while covered < count {
            let step = covered.min(count - covered);
            self |= self.lowered(step);
            covered += step;
        }
        self.lowered(first)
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
/// Most ranges are no longer than this, and are handled without a loop.
const SHORT: usize = 4;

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

    /// It looks no further once all of `usable` are taken.
    #[inline]
    pub fn taken(&self, start: Point, end: Point, usable: Mask<N>) -> Mask<N> {
        let (mut at, end, mut taken) = (start as usize, end as usize, Mask::EMPTY);
        if end.wrapping_sub(at + 1) < SHORT {
            let edges = self.chunks[at / CHUNK].throughout | self.chunks[(end - 1) / CHUNK].throughout;
            return (0..SHORT).fold(edges, |taken, step| taken | self.points[(at + step).min(end - 1)]);
        }
        while at < end && taken | usable != taken {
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
        if end.wrapping_sub(at + 1) < SHORT {
            self.chunks[at / CHUNK].anywhere |= registers;
            self.chunks[(end - 1) / CHUNK].anywhere |= registers;
            return (0..SHORT).for_each(|step| self.points[(at + step).min(end - 1)] |= registers);
        }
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
