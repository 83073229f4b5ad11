//! The order that memory accesses have to keep.
//!
//! Stores to one memory stay in their order. So a load follows only the last store that may overlap it, and precedes
//! only the first.

use amdgpu_ir::AddressSpace;
use amdgpu_isa::{Flags, OpInfo, Unit};

use crate::finalize::{Access, Ordering};
use crate::mir::Memory;

/// How many accesses one is compared with, before it is taken to overlap the rest.
const REACH: usize = 96;

const GLOBAL: u8 = 1;
const LOCAL: u8 = 2;
const PRIVATE: u8 = 4;
const ALL: u8 = GLOBAL | LOCAL | PRIVATE;

#[derive(Clone, Copy)]
struct Entry<'a> {
    node: u32,
    place: Option<&'a Memory>,
}

#[derive(Default)]
struct Accesses<'a> {
    stores: Vec<Entry<'a>>,
    /// Those that no store follows yet.
    loads: Vec<Entry<'a>>,
}

#[derive(Default)]
pub(super) struct MemoryOrder<'a> {
    memories: [Accesses<'a>; 3],
}

fn may_overlap(a: Option<&Memory>, b: Option<&Memory>) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return true };
    let ends_before = |a: &Memory, b: &Memory| a.bytes > 0 && a.offset.saturating_add(a.bytes.into()) <= b.offset;
    let are_other_objects = a.object != 0 && b.object != 0 && a.object != b.object;
    !(are_other_objects || a.base != 0 && a.base == b.base && (ends_before(a, b) || ends_before(b, a)))
}

impl<'a> MemoryOrder<'a> {
    pub fn clear(&mut self) {
        for accesses in &mut self.memories {
            accesses.stores.clear();
            accesses.loads.clear();
        }
    }

    /// Something that no access may cross.
    pub fn add_barrier(&mut self, node: u32, follow: &mut impl FnMut(u32)) {
        self.add(ALL, Entry { node, place: None }, true, follow);
    }

    pub fn add_instruction(
        &mut self,
        node: u32,
        info: &OpInfo,
        place: Option<&'a Memory>,
        follow: &mut impl FnMut(u32),
    ) {
        let is_ordered =
            |access: Access| access.volatile || !matches!(access.ordering, Ordering::None | Ordering::Monotonic);
        if info.flags.contains(Flags::SIDE_EFFECTS) || place.is_some_and(|it| is_ordered(it.access)) {
            return self.add_barrier(node, follow);
        }
        if info.flags.contains(Flags::LDS_DMA) {
            return self.add(GLOBAL | LOCAL, Entry { node, place: None }, true, follow);
        }
        let is_atomic = place.is_some_and(|it| it.access.ordering != Ordering::None);
        let stores = is_atomic || info.flags.intersects(Flags::STORES | Flags::ATOMIC);
        if !stores && (!info.flags.contains(Flags::LOADS) || place.is_some_and(|it| it.is_invariant)) {
            return;
        }
        let memories = match (info.unit, place.map(|it| it.space)) {
            (Unit::Lds, _) => LOCAL,
            (Unit::Scratch, _) | (_, Some(AddressSpace::PRIVATE)) => PRIVATE,
            (Unit::Flat, _) => ALL,
            _ => GLOBAL,
        };
        self.add(memories, Entry { node, place }, stores, follow);
    }

    fn add(&mut self, memories: u8, entry: Entry<'a>, stores: bool, follow: &mut impl FnMut(u32)) {
        for (_, accesses) in (0..).zip(&mut self.memories).filter(|(index, _)| memories >> index & 1 != 0) {
            if stores {
                accesses.stores.last().into_iter().for_each(|last| follow(last.node));
                let mut unexamined = accesses.loads.len().saturating_sub(REACH);
                accesses.loads.retain(|load| {
                    let precedes = unexamined > 0 || may_overlap(load.place, entry.place);
                    unexamined = unexamined.saturating_sub(1);
                    if precedes {
                        follow(load.node);
                    }
                    !precedes
                });
                accesses.stores.push(entry);
            } else {
                let is_unclobbered = entry.place.is_some_and(|it| it.is_unclobbered);
                let clobbers = |store: &Entry| match store.place {
                    Some(place) if is_unclobbered && place.access.ordering == Ordering::None => false,
                    _ => may_overlap(store.place, entry.place),
                };
                let mut earlier = accesses.stores.iter().rev().enumerate();
                if let Some((_, store)) = earlier.find(|&(distance, store)| distance >= REACH || clobbers(store)) {
                    follow(store.node);
                }
                accesses.loads.push(entry);
            }
        }
    }
}
