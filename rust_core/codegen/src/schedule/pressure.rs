//! Counts the live dwords while a block is walked from its end to its start.

use crate::liveness::{Listing, Live, Node, Traits};

/// How many instructions may follow the copies for phis, to make a branch and its masks.
const LONGEST_EXIT: usize = 4;

/// Scalar and vector dwords.
pub(super) type Pressure = [i32; 2];

pub(super) fn highest(a: Pressure, b: Pressure) -> Pressure {
    [a[0].max(b[0]), a[1].max(b[1])]
}

/// A [`Pressure`] in one word, with vectors in the high half, so that either kind of cell is counted without a branch.
#[derive(Clone, Copy, Default)]
pub(super) struct Packed(u64);

impl Packed {
    #[inline]
    pub fn get(self) -> Pressure {
        [self.0 as i32, (self.0 >> 32) as i32]
    }
}

#[derive(Clone, Copy)]
struct Cell {
    /// What it adds to a [`Packed`].
    weight: u64,
    /// The weight while it is dead, and zero while it is live.
    missing: u64,
}

pub(super) struct Gauge<'a> {
    listing: &'a Listing,
    cells: Vec<Cell>,
    pub now: Packed,
    at_exit: Packed,
    scalar_peak: u32,
    /// Its high half is the peak of vectors.
    highest: u64,
}

impl<'a> Gauge<'a> {
    pub fn new(listing: &'a Listing) -> Self {
        let weights = listing.facts.iter().map(|it| u64::from(it.defs > 0) << (32 * u32::from(it.is_vector)));
        let cells = weights.map(|weight| Cell { weight, missing: weight }).collect();
        Gauge { listing, cells, now: Packed(0), at_exit: Packed(0), scalar_peak: 0, highest: 0 }
    }

    pub fn start(&mut self, block: usize) {
        let (listing, cells) = (self.listing, &mut self.cells[..]);
        for &cell in &listing.mentions[listing.blocks[block].mentions.clone()] {
            let cell = &mut cells[cell as usize];
            cell.missing = cell.weight;
        }
        listing.liveness.for_each(block, Live::Kept, |cell| cells[cell].missing = 0);
        let [scalars, vectors] = listing.liveness.exit_pressure(block);
        self.now = Packed(u64::from(vectors) << 32 | u64::from(scalars));
        self.discount_copies(block);
        (self.scalar_peak, self.highest, self.at_exit) = (self.now.0 as u32, self.now.0, self.now);
    }

    /// A value that leaves the block for a phi and under other names too is in one register. So what is copied for a phi
    /// counts as live in its place.
    fn discount_copies(&mut self, block: usize) {
        let (listing, cells) = (self.listing, &mut self.cells[..]);
        let mut others = 0;
        for node in listing.nodes_of(block).iter().rev() {
            others += usize::from(!node.has(Traits::COPY));
            if others > LONGEST_EXIT {
                break;
            }
            for (to, from) in listing.copied_cells(node).filter(|_| node.has(Traits::COPY)) {
                let weight = cells[to].weight;
                if !listing.has_many_defs(to) || cells[to].missing != 0 || cells[from].weight != weight || to == from {
                    continue;
                }
                if std::mem::take(&mut cells[from].missing) == 0 {
                    self.now.0 -= weight;
                }
                cells[to].missing = weight;
            }
        }
    }

    /// The vector pressure at the exit or here, whichever is higher.
    pub fn at_ends(&self) -> i32 {
        self.now.get()[1].max(self.at_exit.get()[1])
    }

    pub fn peak(&self) -> Pressure {
        [self.scalar_peak as i32, Packed(self.highest).get()[1]]
    }

    pub fn has_live_result(&self, node: &Node) -> bool {
        self.listing.writes(node).iter().any(|&cell| self.cells[cell as usize].missing == 0)
    }

    /// How the pressure changes if the node is passed next.
    pub fn change(&self, node: &Node) -> Pressure {
        let (mut gained, mut lost) = (0, 0);
        for &cell in self.listing.writes(node) {
            lost += self.cells[cell as usize].weight - self.cells[cell as usize].missing;
        }
        for &cell in self.listing.reads(node) {
            gained += self.cells[cell as usize].missing;
        }
        let (gained, lost) = (Packed(gained).get(), Packed(lost).get());
        [gained[0] - lost[0], gained[1] - lost[1]]
    }

    #[inline(always)]
    pub fn pass(&mut self, node: &Node) {
        let (cells, mut now) = (&mut self.cells[..], self.now.0);
        for &cell in self.listing.writes(node) {
            let cell = &mut cells[cell as usize];
            now -= cell.weight - std::mem::replace(&mut cell.missing, cell.weight);
        }
        for &cell in self.listing.reads(node) {
            now += std::mem::take(&mut cells[cell as usize].missing);
        }
        self.now = Packed(now);
        (self.scalar_peak, self.highest) = (self.scalar_peak.max(now as u32), self.highest.max(now));
    }
}
