//! The nodes whose successors are all placed, by their positions in the order that is being improved.

use std::collections::BinaryHeap;

/// How far from its place an instruction may move down to fill a stall.
pub(super) const REACH: usize = 384;

#[derive(Default)]
pub(super) struct Ready {
    /// A bit for each position, but for those of loads.
    words: Vec<u64>,
    /// No word from here on has a bit set.
    end: usize,
    count: usize,
    /// The one that is due first is on top, and of equals the last. The low half of each is its position.
    loads: BinaryHeap<u64>,
}

fn position_of(load: u64) -> usize {
    load as u32 as usize
}

impl Ready {
    pub fn new(positions: usize) -> Ready {
        Ready { words: vec![0; positions.div_ceil(64)], loads: BinaryHeap::with_capacity(32), ..Ready::default() }
    }

    #[inline]
    pub fn add(&mut self, position: usize) {
        self.words[position / 64] |= 1 << (position % 64);
        self.end = self.end.max(position / 64 + 1);
        self.count += 1;
    }

    #[inline(never)]
    pub fn add_load(&mut self, position: usize, due: u32) {
        self.loads.push(u64::from(!due) << 32 | position as u64);
    }

    #[inline]
    pub fn take(&mut self, position: usize) -> usize {
        self.words[position / 64] &= !(1 << (position % 64));
        self.count -= 1;
        self.end = if self.count == 0 { 0 } else { self.end };
        position
    }

    #[inline(never)]
    pub fn take_load(&mut self, position: usize) -> usize {
        if self.first_load() == Some(position) {
            self.loads.pop();
        } else {
            self.loads.retain(|&load| position_of(load) != position);
        }
        position
    }

    #[inline]
    pub fn first_load(&self) -> Option<usize> {
        self.loads.peek().copied().map(position_of)
    }

    /// The first that is `wanted`, of about the first `choices` loads.
    pub fn first_load_that(&self, choices: usize, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        self.loads.iter().take(choices).copied().filter(|&load| wanted(position_of(load))).max().map(position_of)
    }

    #[inline]
    pub fn last(&mut self) -> Option<usize> {
        let word = self.words[..self.end].iter().rposition(|&word| word != 0)?;
        self.end = word + 1;
        Some(64 * word + self.words[word].ilog2() as usize)
    }

    #[inline]
    pub fn has_choice(&self) -> bool {
        self.count > 1
    }

    /// Looks no further than [`REACH`].
    #[inline]
    pub fn before(&self, position: usize) -> Option<usize> {
        let (mut index, floor) = (position / 64, position.saturating_sub(REACH) / 64);
        let mut word = self.words[index] & ((1 << (position % 64)) - 1);
        while word == 0 && index > floor {
            index -= 1;
            word = self.words[index];
        }
        Some(64 * index + word.checked_ilog2()? as usize)
    }
}
