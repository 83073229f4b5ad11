//! Looks up what an atomic access or a fence needs around it, in the table of `targets/memory_model.py`.

use amdgpu_isa::{Flags, OpInfo, Unit};
use serde::Deserialize;

use super::target::Step;
use super::{Access, Ordering, Scope, Spaces};

#[derive(Clone, Debug, Deserialize)]
pub(super) struct MemoryModel {
    /// Indexes `recipes`; `MemoryModel::recipe` gives the order.
    table: Vec<u16>,
    recipes: Vec<Recipe>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Recipe {
    pub before: Vec<Step>,
    pub cache: u8,
    pub after: Vec<Step>,
}

enum Operation {
    Load,
    Store,
    Atomic,
    ReturningAtomic,
    Fence,
}

enum Space {
    Global,
    Local,
    /// Either of the first two, or the last.
    Flat,
    Private,
}

/// The orderings, and after them volatile, nontemporal, and both, for accesses that are not atomic.
const ORDERINGS: usize = 9;
const SCOPES: usize = 6;
const SPACES: usize = 4;

impl MemoryModel {
    fn recipe(&self, operation: Operation, ordering: usize, scope: Scope, space: Space, across: bool) -> &Recipe {
        let index = ((operation as usize * ORDERINGS + ordering) * SCOPES + scope as usize) * SPACES + space as usize;
        &self.recipes[usize::from(self.table[2 * index + usize::from(across)])]
    }

    pub fn access(&self, info: &OpInfo, access: Access) -> Option<&Recipe> {
        let operation = match info.flags {
            flags if flags.contains(Flags::ATOMIC) && info.defs > 0 => Operation::ReturningAtomic,
            flags if flags.contains(Flags::ATOMIC) => Operation::Atomic,
            flags if flags.contains(Flags::LOADS) => Operation::Load,
            _ => Operation::Store,
        };
        let space = match info.unit {
            Unit::Global | Unit::Buffer => Space::Global,
            Unit::Lds => Space::Local,
            Unit::Flat => Space::Flat,
            Unit::Scratch => Space::Private,
            _ => return None,
        };
        let plain = usize::from(access.volatile) + 2 * usize::from(access.nontemporal);
        let ordering = match access.ordering {
            Ordering::None if plain > 0 => Ordering::SeqCst as usize + plain,
            ordering => ordering as usize,
        };
        Some(self.recipe(operation, ordering, access.scope, space, !access.one_address_space))
    }

    pub fn fence(&self, ordering: Ordering, scope: Scope, spaces: Spaces) -> &Recipe {
        let space = match (spaces.global, spaces.local) {
            (true, true) => Space::Flat,
            (true, false) => Space::Global,
            (false, true) => Space::Local,
            (false, false) => Space::Private,
        };
        self.recipe(Operation::Fence, ordering as usize, scope, space, spaces.across)
    }
}
