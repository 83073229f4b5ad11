//! Counts the live dwords while a block is walked from its end to its start.

use crate::liveness::{Listing, Live, Node, Traits};

/// How many instructions may follow the copies for phis, to make a branch and its masks.
const LONGEST_EXIT: usize = 4;

/// Scalar and vector dwords.
pub(super) type Pressure = [i32; 2];

pub(super) fn highest(a: Pressure, b: Pressure) -> Pressure {
    [a[0].max(b[0]), a[1].max(b[1])]
}

/// A [`Pressure`] in one word, with vectors in the high part, so that either kind of cell is counted without a branch.
#[derive(Clone, Copy, Default)]
pub(super) struct Packed(u64);

/// As high as the weight of one cell allows.
const VECTOR_SHIFT: u32 = 31;

impl Packed {
    #[inline]
    fn scalars(self) -> u32 {
        self.0 as u32 & ((1 << VECTOR_SHIFT) - 1)
    }

    #[inline]
    pub fn get(self) -> Pressure {
        [self.scalars() as i32, (self.0 >> VECTOR_SHIFT) as i32]
    }
}

#[derive(Clone, Copy)]
struct Cell {
    /// What it adds to a [`Packed`].
    weight: u32,
    /// It is live if this is the present walk, so a new walk has nothing to clear.
    live_in: u32,
}

impl Cell {
    #[inline(always)]
    fn weight_if(self, holds: bool) -> u64 {
        (self.weight & u32::from(holds).wrapping_neg()).into()
    }
}

pub(super) struct Gauge<'a> {
    listing: &'a Listing,
    cells: Vec<Cell>,
    /// Counts from one.
    walk: u32,
    pub now: Packed,
    at_exit: Packed,
    scalar_peak: u32,
    /// Its high part is the peak of vectors.
    highest: u64,
}

impl<'a> Gauge<'a> {
    pub fn new(listing: &'a Listing) -> Self {
        let weights = listing.facts.iter().map(|it| u32::from(it.defs > 0) << (VECTOR_SHIFT * u32::from(it.is_vector)));
        let cells = weights.map(|weight| Cell { weight, live_in: 0 }).collect();
        Gauge { listing, cells, walk: 0, now: Packed(0), at_exit: Packed(0), scalar_peak: 0, highest: 0 }
    }

    pub fn start(&mut self, block: usize) {
        self.walk += 1;
        let (listing, cells, walk) = (self.listing, &mut self.cells[..], self.walk);
        listing.liveness.for_each(block, Live::Kept, |cell| cells[cell].live_in = walk);
        let [scalars, vectors] = listing.liveness.exit_pressure(block);
        self.now = Packed(u64::from(vectors) << VECTOR_SHIFT | u64::from(scalars));
        self.discount_copies(block);
        (self.scalar_peak, self.highest, self.at_exit) = (self.now.scalars(), self.now.0, self.now);
    }

    /// A value that leaves the block for a phi and under other names too is in one register. So what is copied for a phi
    /// counts as live in its place.
    fn discount_copies(&mut self, block: usize) {
        let (listing, cells, walk) = (self.listing, &mut self.cells[..], self.walk);
        let mut others = 0;
        for node in listing.nodes_of(block).iter().rev() {
            others += usize::from(!node.has(Traits::COPY));
            if others > LONGEST_EXIT {
                break;
            }
            if !node.has(Traits::COPY) {
                continue;
            }
            for (to, from) in listing.copied_cells(node) {
                let weight = cells[to].weight;
                if !listing.has_many_defs(to) || cells[to].live_in != walk || cells[from].weight != weight || to == from
                {
                    continue;
                }
                if std::mem::replace(&mut cells[from].live_in, walk) == walk {
                    self.now.0 -= u64::from(weight);
                }
                cells[to].live_in = 0;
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
        self.listing.writes(node).iter().any(|&cell| self.cells[cell as usize].live_in == self.walk)
    }

    /// How the pressure changes if the node is passed next.
    pub fn change(&self, node: &Node) -> Pressure {
        let (mut gained, mut lost) = (0, 0);
        for &cell in self.listing.writes(node) {
            let cell = self.cells[cell as usize];
            lost += cell.weight_if(cell.live_in == self.walk);
        }
        for &cell in self.listing.reads(node) {
            let cell = self.cells[cell as usize];
            gained += cell.weight_if(cell.live_in != self.walk);
        }
        let (gained, lost) = (Packed(gained).get(), Packed(lost).get());
        [gained[0] - lost[0], gained[1] - lost[1]]
    }

    #[inline(always)]
    pub fn pass(&mut self, node: &Node) {
        let (cells, walk, mut now) = (&mut self.cells[..], self.walk, self.now.0);
        for &cell in self.listing.writes(node) {
            let cell = &mut cells[cell as usize];
            now -= cell.weight_if(cell.live_in == walk);
            cell.live_in = 0;
        }
        for &cell in self.listing.reads(node) {
            let cell = &mut cells[cell as usize];
            now += cell.weight_if(cell.live_in != walk);
            cell.live_in = walk;
        }
        self.now = Packed(now);
        (self.scalar_peak, self.highest) = (self.scalar_peak.max(self.now.scalars()), self.highest.max(now));
    }
}
