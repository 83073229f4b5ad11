//! What is live where, for each dword of each virtual register.
//!
//! Scalar registers live along wave edges and vector registers along lane edges: see [`crate::mir`].

mod blocks;
mod closed_loops;
mod dead_code;
mod listing;
mod ranges;
mod segments;
mod traits;

use std::ops::Range;

use amdgpu_isa::{Isa, Kinds, RegClass, Unit};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::mir::{Function, Inst, Kind, Operand, Part, VReg};
pub use blocks::Live;
pub use listing::{Listing, Node};
pub use ranges::{Fixed, Move, Ranges};
pub use segments::{Point, Segment, Segments};
pub use traits::{OpcodeProfile, Profile, Traits};

/// Ends a linked list, or stands for no index.
pub const NONE: u32 = u32::MAX;

/// Numbers every dword of every virtual register. Such a dword is called a cell.
#[derive(Clone, Debug)]
pub struct Cells {
    starts: Vec<u32>,
}

impl Cells {
    /// Cells of no register, which a copy reads for an undefined dword, and for a constant or a physical one.
    pub const NOTHING: u32 = 0;
    pub const OUTSIDE: u32 = 1;

    pub fn new(function: &Function) -> Cells {
        let mut starts = Vec::with_capacity(function.registers.len() + 1);
        let mut next = Cells::OUTSIDE + 1;
        starts.push(next);
        starts.extend(function.registers.values().map(|register| {
            next += u32::from(register.dwords);
            next
        }));
        Cells { starts }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    #[inline]
    pub fn of_register(&self, reg: VReg) -> Range<usize> {
        self.starts[reg.index()] as usize..self.starts[reg.index() + 1] as usize
    }

    #[inline]
    pub fn of_part(&self, part: Part) -> Range<usize> {
        let first = self.starts[part.reg.index()] as usize + usize::from(part.first);
        first..first + usize::from(part.dwords)
    }

    /// Empty unless the operand is virtual.
    #[inline]
    pub fn of(&self, operand: Operand) -> Range<usize> {
        operand.part().map_or(0..0, |part| self.of_part(part))
    }
}

#[inline]
pub fn is_copy(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Copy | Kind::Concat)
}

/// The pieces of a copy or a concatenation, each as what it writes and what it reads.
#[inline]
pub fn copied_pieces(inst: &Inst) -> impl Iterator<Item = (Operand, Operand)> {
    let (whole, mut first) = (inst.operands[0], 0);
    inst.uses().iter().map(move |&from| {
        let dwords = if inst.kind == Kind::Copy { whole.dwords() } else { from.dwords() };
        first += dwords;
        (whole.slice(first - dwords, dwords), from)
    })
}

/// How the defs of one instruction may share registers with its uses. All indexes are into its operands.
#[derive(Clone, Debug, Default)]
pub struct Constraints {
    /// Each as a use and the def that must be the same register.
    pub ties: SmallVec<[(u8, u8); 2]>,
    /// Some def may overlap no use, other than one that is tied to it and the accumulator.
    pub clobbers_early: bool,
    /// A use that is either the very register of the first def, or apart from it.
    pub accumulator: Option<u8>,
}

impl Constraints {
    pub fn of(inst: &Inst, function: &Function, isa: &Isa) -> Constraints {
        match inst.kind {
            Kind::Real(opcode) => {
                let info = isa.info(opcode);
                let indexed = || (0..).zip(&info.operands).take(inst.operands.len());
                let mut ties: SmallVec<_> = indexed().filter_map(|(index, it)| Some((index, it.tied?))).collect();
                if inst.operands.len() > info.operands.len() {
                    // What the lanes keep that DPP does not write.
                    ties.push((info.operands.len() as u8, 0));
                }
                let clobbers_early = info.def_operands().iter().any(|def| def.early_clobber);
                let accumulates = info.unit == Unit::Matrix && ties.is_empty();
                let accumulator = Some(info.defs + 2).filter(|&index| {
                    let is_as_wide = |it: &Operand| it.part().is_some() && it.dwords() == inst.operands[0].dwords();
                    accumulates && inst.operands.get(usize::from(index)).is_some_and(is_as_wide)
                });
                Constraints { ties, clobbers_early, accumulator }
            }
            Kind::Assembly(index) => {
                let assembly = &function.assemblies[index as usize];
                let clobbers_early = assembly.early_clobbers != 0 || !assembly.clobbers.is_empty();
                Constraints { ties: SmallVec::from_slice(&assembly.ties), clobbers_early, accumulator: None }
            }
            _ => Constraints::default(),
        }
    }
}

/// The register files that a virtual operand of anything but a copy may be in.
pub fn accepted_kinds(inst: &Inst, index: usize, declared: RegClass, isa: &Isa) -> Kinds {
    match (inst.kind, declared) {
        (_, RegClass::Sgpr) => Kinds::SGPR,
        (Kind::Real(opcode), _) => {
            isa.info(opcode).operands.get(index).map_or(Kinds::VGPR, |it| it.kinds & (Kinds::VGPR | Kinds::AGPR))
        }
        (_, RegClass::Vgpr) => Kinds::VGPR,
        (_, RegClass::Agpr) => Kinds::AGPR,
    }
}

/// A list for each of some dense keys, all in one vector.
#[derive(Clone, Debug, Default)]
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Each list keeps the order that its items have.
    pub fn new(keys: usize, unsorted: &[T], key: impl Fn(&T) -> usize) -> Lists<T> {
        let mut starts = vec![0; keys + 2];
        unsorted.iter().for_each(|item| starts[key(item) + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut items = unsorted.to_vec();
        for item in unsorted {
            let next = &mut starts[key(item) + 1];
            items[*next as usize] = *item;
            *next += 1;
        }
        Lists { starts, items }
    }

    pub fn all(&self) -> &[T] {
        &self.items
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[T] {
        match self.starts.get(key..key + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
