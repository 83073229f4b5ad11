//! Coalescing: virtual registers that are copied to each other become one bundle, which gets one tuple.
//!
//! A bundle is named by its root, its widest register. The others lie at offsets inside it, and its cells take over
//! their segments.

use std::cmp::Reverse;

use amdgpu_isa::Limits;
use cranelift_entity::EntityRef;

use super::target::File;
use crate::liveness::{Move, Ranges, Segment, Segments};
use crate::mir::{Function, Part, VReg};

/// A dword of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Member {
    pub root: VReg,
    pub offset: u8,
}

pub(super) struct Bundles {
    /// For each register, where it starts.
    members: Vec<Member>,
}

impl Bundles {
    pub fn coalesce(function: &Function, files: &[File], ranges: &mut Ranges, limits: &Limits) -> Bundles {
        let mut bundles =
            Bundles { members: function.registers.keys().map(|root| Member { root, offset: 0 }).collect() };
        let rank = |(index, it): (usize, &Move)| {
            let (to, from) = (it.to.part()?, it.from.part()?);
            // Copies that only stand for phis and ties go first: a chain of them round a loop must not be broken.
            let is_structural = it.is_tie() || ranges.has_many_defs(it.to) || ranges.has_many_defs(it.from);
            // But before them, second names of a whole register: to join those costs nothing.
            let is_whole = |part: Part| part.dwords == function.registers[part.reg].dwords;
            let is_alias = !is_structural && is_whole(to) && is_whole(from);
            let urgency = u32::from(is_alias) << 17 | u32::from(it.loop_depth) << 9 | u32::from(is_structural) << 8;
            let rank = Reverse(urgency | u32::from(to.dwords));
            (files[to.reg.index()] == files[from.reg.index()]).then_some((rank, index as u32))
        };
        let mut order: Vec<_> = ranges.moves.iter().enumerate().filter_map(rank).collect();
        order.sort_unstable();
        let mut refused = None;
        for (_, index) in order {
            let Move { to, from, .. } = ranges.moves[index as usize];
            let (Some(to), Some(from)) = (to.part(), from.part()) else { continue };
            let (mut outer, mut inner) = (bundles.find(from), bundles.find(to));
            if outer.root == inner.root {
                continue;
            }
            let size = |member: Member| {
                (
                    function.registers[member.root].dwords,
                    ranges.segments[ranges.cells.of_register(member.root).start].len(),
                )
            };
            if size(inner) > size(outer) {
                (outer, inner) = (inner, outer);
            }
            let Some(offset) = outer.offset.checked_sub(inner.offset) else { continue };
            let (width, room) = (size(inner).0, size(outer).0);
            let is_aligned = u32::from(offset).is_multiple_of(files[inner.root.index()].alignment(width, limits));
            let attempt = Some((inner.root, Member { offset, ..outer }));
            if !is_aligned || offset > room - width || attempt == refused {
                continue;
            }
            let (source, dest) = (ranges.cells.of_register(inner.root), ranges.cells.of_register(outer.root));
            let pairs = source.zip(dest.skip(offset.into()));
            if pairs.clone().any(|(a, b)| interfere(&ranges.segments[a], &ranges.segments[b])) {
                refused = attempt;
                continue;
            }
            for (source, dest) in pairs {
                let taken = std::mem::take(&mut ranges.segments[source]);
                unite(&mut ranges.segments[dest], taken);
            }
            bundles.members[inner.root.index()] = Member { offset, ..outer };
        }
        for reg in function.registers.keys() {
            bundles.find(Part { reg, first: 0, dwords: 1 });
        }
        bundles
    }

    /// Shortens the path to the root on its way.
    fn find(&mut self, part: Part) -> Member {
        loop {
            let parent = self.members[part.reg.index()];
            let above = self.members[parent.root.index()];
            if above.root == parent.root {
                return Member { offset: parent.offset + part.first, ..parent };
            }
            let mut reg = part.reg;
            while self.members[reg.index()].root != reg {
                let parent = self.members[reg.index()];
                let above = self.members[parent.root.index()];
                self.members[reg.index()] = Member { root: above.root, offset: parent.offset + above.offset };
                reg = above.root;
            }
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

    pub fn roots(&self) -> impl Iterator<Item = VReg> {
        self.members.iter().enumerate().filter(|(index, member)| member.root.index() == *index).map(|(_, it)| it.root)
    }
}

fn interfere(a: &[Segment], b: &[Segment]) -> bool {
    let (few, mut many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    few.iter().any(|segment| {
        many = &many[many.partition_point(|other| other.end <= segment.start)..];
        many.iter().take_while(|other| other.start < segment.end).any(|other| other.value != segment.value)
    })
}

/// Segments that overlap have one value, and become one.
fn unite(into: &mut Segments, mut added: Segments) {
    if added.len() > into.len() {
        std::mem::swap(into, &mut added);
    }
    for mut segment in added {
        let first = into.partition_point(|other| other.end <= segment.start);
        let count = into[first..].iter().take_while(|other| other.start < segment.end).count();
        if count == 0 {
            into.insert(first, segment);
        } else {
            segment.start = segment.start.min(into[first].start);
            segment.end = segment.end.max(into[first + count - 1].end);
            into[first] = segment;
            into.drain(first + 1..first + count);
        }
    }
}
