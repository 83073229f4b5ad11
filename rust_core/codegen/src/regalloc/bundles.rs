//! Coalescing: virtual registers that are copied to each other become one bundle, which gets one tuple.
//!
//! A bundle is named by its root, its widest register. The others lie at offsets inside it, and its cells take over
//! their segments.

use amdgpu_isa::Limits;
use cranelift_entity::EntityRef;

use super::target::File;
use crate::liveness::{Listing, Move, Point, Ranges};
use crate::mir::{Function, Part, VReg};

/// With more moves, a chain of equally urgent ones is joined in pieces first, and then at the seams between those.
/// Adding to the middle of one long list of segments would take quadratic time. The spacing is prime, so that code
/// which repeats has seams in each of its chains.
const MANY_MOVES: usize = 4096;
const SEAM_SPACING: u64 = 61;

/// A dword of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Member {
    pub root: VReg,
    pub offset: u8,
}

/// A bundle that is live somewhere.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bundle {
    pub root: VReg,
    /// From the first point where some dword of it is live to past the last.
    pub start: Point,
    pub end: Point,
    pub dwords: u8,
}

pub(super) struct Bundles {
    /// For each register, where it starts.
    members: Vec<Member>,
    /// For each file.
    live: [Vec<Bundle>; 5],
}

impl Bundles {
    pub fn coalesce(
        function: &Function,
        listing: &Listing,
        files: &[File],
        ranges: &mut Ranges,
        limits: &Limits,
    ) -> Bundles {
        let members = function.registers.keys().map(|root| Member { root, offset: 0 }).collect();
        let (mut bundles, cells) = (Bundles { members, live: Default::default() }, &listing.cells);
        let width = |reg: VReg| function.registers[reg].dwords;
        let mut order = Vec::with_capacity(ranges.moves.len());
        for (index, it) in (0..).zip(&ranges.moves) {
            let (Some(to), Some(from)) = (it.to.part(), it.from.part()) else { continue };
            // Copies that only stand for phis and ties go first: a chain of them round a loop must not be broken.
            let is_structural = it.is_tie() | listing.is_variable(it.to) | listing.is_variable(it.from);
            // But before them, second names of a whole register: to join those costs nothing.
            let is_alias = !is_structural & (to.dwords == width(to.reg)) & (from.dwords == width(from.reg));
            let urgency = u32::from(is_alias) << 17 | u32::from(it.loop_depth) << 9 | u32::from(is_structural) << 8;
            let is_seam = (ranges.moves.len() > MANY_MOVES) && index % SEAM_SPACING == 0;
            if files[to.reg.index()] == files[from.reg.index()] {
                order.push(u64::from(!(urgency | u32::from(to.dwords))) << 33 | u64::from(is_seam) << 32 | index);
            }
        }
        order.sort_unstable();
        let (segments, mut refused) = (&mut ranges.segments, None);
        for key in order {
            let Move { to, from, .. } = ranges.moves[key as u32 as usize];
            let (Some(to), Some(from)) = (to.part(), from.part()) else { continue };
            let (mut outer, mut inner) = (bundles.find(from), bundles.find(to));
            let size = |it: Member| (width(it.root), segments.of(cells.of_register(it.root).start).len());
            if size(inner) > size(outer) {
                (outer, inner) = (inner, outer);
            }
            let Some(offset) = outer.offset.checked_sub(inner.offset).filter(|_| outer.root != inner.root) else {
                continue;
            };
            let (dwords, room) = (width(inner.root), width(outer.root));
            let is_aligned = u32::from(offset) & (files[inner.root.index()].alignment(dwords, limits) - 1) == 0;
            let attempt = Some((inner.root, Member { offset, ..outer }));
            if !is_aligned || offset > room - dwords || attempt == refused {
                continue;
            }
            let pairs =
                (cells.of_register(outer.root).start + usize::from(offset)..).zip(cells.of_register(inner.root));
            if pairs.clone().any(|(into, from)| segments.interfere(into, from)) {
                refused = attempt;
                continue;
            }
            pairs.for_each(|(into, from)| segments.unite(into, from));
            bundles.members[inner.root.index()] = Member { offset, ..outer };
        }
        bundles.list(listing, files, ranges);
        bundles
    }

    /// Also points each member straight at its root.
    fn list(&mut self, listing: &Listing, files: &[File], ranges: &Ranges) {
        self.live[File::Sgpr as usize].reserve(files.len() / 2);
        self.live[File::Vgpr as usize].reserve(files.len());
        for (root, &file) in (0..).map(VReg::new).zip(files) {
            if self.members[root.index()].root != root {
                self.find(Part { reg: root, first: 0, dwords: 1 });
                continue;
            }
            let (cells, mut start, mut end) = (listing.cells.of_register(root), Point::MAX, 0);
            for lane in cells.clone().map(|cell| ranges.segments.of(cell)) {
                if let (Some(first), Some(last)) = (lane.first(), lane.last()) {
                    (start, end) = (start.min(first.start), end.max(last.end));
                }
            }
            if end > 0 {
                self.live[file as usize].push(Bundle { root, start, end, dwords: cells.len() as u8 });
            }
        }
    }

    #[inline]
    fn find(&mut self, part: Part) -> Member {
        let parent = self.members[part.reg.index()].root;
        if self.members[parent.index()].root != parent {
            self.shorten_path(part.reg);
        }
        self.of(part)
    }

    /// Points all from a register up straight at the root.
    #[inline(never)]
    fn shorten_path(&mut self, mut reg: VReg) {
        let mut top = Member { root: reg, offset: 0 };
        while let above = self.members[top.root.index()]
            && above.root != top.root
        {
            top = Member { root: above.root, offset: top.offset + above.offset };
        }
        while reg != top.root {
            let parent = std::mem::replace(&mut self.members[reg.index()], top);
            (reg, top.offset) = (parent.root, top.offset - parent.offset);
        }
    }

    /// Where a part starts.
    #[inline]
    pub fn of(&self, part: Part) -> Member {
        let member = self.members[part.reg.index()];
        Member { offset: member.offset + part.first, ..member }
    }

    #[inline]
    pub fn root_of(&self, reg: VReg) -> VReg {
        self.members[reg.index()].root
    }

    /// By the order of their roots.
    #[inline]
    pub fn in_file(&self, file: File) -> &[Bundle] {
        &self.live[file as usize]
    }

    /// Of those that are live somewhere.
    pub fn roots(&self) -> impl Iterator<Item = VReg> {
        self.live.iter().flatten().map(|bundle| bundle.root)
    }
}
