//! Joins two LDS loads, or two stores, with one address register into an instruction with two offsets.

use amdgpu_ir::AddressSpace;
use amdgpu_isa::{Flags, Opcode, RegClass};
use rustc_hash::FxHashMap;

use super::selector::Selector;
use super::target::{Family, MemoryOperation};
use crate::finalize::Access;
use crate::mir::{Inst, Kind, Memory, Operand};

/// Each offset is a byte that counts elements, or strides of this many.
const STRIDE: i32 = 64;
const MAX_OFFSET: i32 = 255;
/// How many unpaired accesses are remembered. A load moves up, and a store down, past at most so many.
const WINDOW: usize = 24;

#[derive(Clone, Copy)]
struct Single {
    index: usize,
    address: Operand,
    offset: i32,
    memory: Memory,
    is_store: bool,
}

#[derive(Clone, Copy)]
struct Pair {
    first: Single,
    second: Single,
    /// What must be added to the address first.
    rebase: i32,
    /// The bytes that an offset of one stands for.
    unit: i32,
}

impl Pair {
    fn new(first: Single, second: Single) -> Option<Pair> {
        let size = first.memory.bytes as i32;
        let is_alike = (first.address, first.is_store, first.memory.bytes)
            == (second.address, second.is_store, second.memory.bytes);
        if !is_alike || first.offset == second.offset {
            return None;
        }
        let lowest = first.offset.min(second.offset);
        let rebases = [0, lowest - lowest % (size * (MAX_OFFSET + 1)), lowest % (size * STRIDE)];
        let mut choices = rebases
            .into_iter()
            .flat_map(|rebase| [size, size * STRIDE].map(|unit| Pair { first, second, rebase, unit }));
        choices.find(|pair| {
            [first, second].iter().all(|it| {
                (it.offset - pair.rebase) % pair.unit == 0 && (it.offset - pair.rebase) / pair.unit <= MAX_OFFSET
            })
        })
    }
}

fn may_overlap(a: &Memory, b: &Memory) -> bool {
    let is_apart = a.offset + i64::from(a.bytes) <= b.offset || b.offset + i64::from(b.bytes) <= a.offset;
    !(a.object != b.object && a.object != 0 && b.object != 0 || a.base == b.base && a.base != 0 && is_apart)
}

impl Selector<'_> {
    fn paired_opcode(&self, single: &Single, is_strided: bool) -> Option<Opcode> {
        let operation = if is_strided { MemoryOperation::StridedPair } else { MemoryOperation::Pair };
        self.target.memory.get(&(Family::Lds, operation, single.memory.bytes as u8, !single.is_store)).copied()
    }

    fn as_single(&self, index: usize, memory: Memory) -> Option<Single> {
        let (inst, is_store) = (&self.insts[index], self.insts[index].def_count == 0);
        let key = (
            Family::Lds,
            if is_store { MemoryOperation::Store } else { MemoryOperation::Load },
            memory.bytes as u8,
            !is_store,
        );
        let is_plain = memory.access == Access::default() && self.target.memory.get(&key).copied() == inst.opcode();
        let single =
            is_plain.then(|| Single { index, address: inst.uses()[0], offset: inst.mods.offset, memory, is_store })?;
        (memory.align >= memory.bytes && self.paired_opcode(&single, false).is_some()).then_some(single)
    }

    fn find_pairs(&self) -> Vec<Pair> {
        let (mut pairs, mut open) = (Vec::new(), Vec::<Single>::new());
        for (index, inst) in self.insts.iter().enumerate() {
            let flags = match inst.kind {
                Kind::Real(opcode) => self.isa.info(opcode).flags,
                Kind::Copy | Kind::Concat | Kind::Undef | Kind::Address { .. } => continue,
                _ => Flags::SIDE_EFFECTS,
            };
            let memory = inst.memory.expand().map(|id| self.machine.memory[id]);
            if flags.intersects(Flags::SIDE_EFFECTS | Flags::HINT)
                || memory.is_some_and(|it| it.access != Access::default())
            {
                open.clear();
            }
            let Some(memory) = memory.filter(|memory| memory.space.may_overlap(AddressSpace::LOCAL)) else { continue };
            // Nothing is known yet of the load that would move up past a store, so that ends the wait of all loads.
            match flags.contains(Flags::STORES) {
                true => open.retain(|single| single.is_store && !may_overlap(&single.memory, &memory)),
                false => open.retain(|single| !single.is_store || !may_overlap(&single.memory, &memory)),
            }
            let Some(second) = self.as_single(index, memory) else { continue };
            let candidates =
                open.iter().enumerate().filter_map(|(place, &first)| Some((place, Pair::new(first, second)?)));
            match candidates.min_by_key(|(_, pair)| (pair.rebase != 0, (pair.first.offset - second.offset).abs())) {
                Some((place, pair)) => {
                    open.remove(place);
                    pairs.push(pair);
                }
                None => {
                    open.drain(..usize::from(open.len() == WINDOW));
                    open.push(second);
                }
            }
        }
        // A new address is worth its addition only if several pairs share it.
        let mut shares: FxHashMap<(Operand, i32), u32> = FxHashMap::default();
        pairs
            .iter()
            .filter(|pair| pair.rebase != 0)
            .for_each(|pair| *shares.entry((pair.first.address, pair.rebase)).or_default() += 1);
        pairs.retain(|pair| pair.rebase == 0 || shares[&(pair.first.address, pair.rebase)] > 1);
        pairs
    }

    /// Rewrites the block that has just been selected.
    pub fn pair_lds_accesses(&mut self) {
        let pairs = self.find_pairs();
        if pairs.is_empty() {
            return;
        }
        let mut pair_at = vec![None; self.insts.len()];
        for pair in &pairs {
            (pair_at[pair.first.index], pair_at[pair.second.index]) = (Some(pair), Some(pair));
        }
        let old = std::mem::take(&mut self.insts);
        self.insts.reserve(old.len() + pairs.len());
        self.reuse.forget_block();
        for (index, inst) in old.iter().enumerate() {
            match pair_at[index] {
                None => self.insts.push(inst.clone()),
                Some(pair) if (index == pair.second.index) == pair.first.is_store => self.emit_pair(pair, &old),
                Some(_) => {}
            }
        }
    }

    fn emit_pair(&mut self, &Pair { first, second, rebase, unit }: &Pair, old: &[Inst]) {
        let (size, halves) = (first.memory.bytes, [&old[first.index], &old[second.index]]);
        let opcode = self.paired_opcode(&first, unit != size as i32).expect("both forms exist together");
        let (address, dwords) = (self.add_constant(first.address, rebase.into(), 1), (size / 4) as u8);
        let mut inst = match first.is_store {
            true => {
                Inst::new(Kind::Real(opcode), &[], &[address, halves[0].uses()[1], halves[1].uses()[1]], halves[1].loc)
            }
            false => Inst::new(
                Kind::Real(opcode),
                &[self.machine.add_register(RegClass::Vgpr, 2 * dwords)],
                &[address],
                halves[0].loc,
            ),
        };
        (inst.mods.offset, inst.mods.offset1) =
            ((first.offset - rebase) / unit, ((second.offset - rebase) / unit) as u8);
        let same = |a: u32, b: u32| if a == b { a } else { 0 };
        let (a, b) = (first.memory, second.memory);
        let bytes = (first.offset - second.offset).unsigned_abs() + size;
        let memory = Memory {
            object: same(a.object, b.object),
            base: same(a.base, b.base),
            offset: a.offset.min(b.offset),
            bytes,
            ..a
        };
        inst.memory = self.machine.memory.push(memory).into();
        let result = inst.defs().first().copied();
        self.insts.push(inst);
        for (half, start) in halves.into_iter().zip([0, dwords]) {
            self.insts.extend(result.map(|result| Inst::copy(half.defs()[0], result.slice(start, dwords), half.loc)));
        }
    }
}
