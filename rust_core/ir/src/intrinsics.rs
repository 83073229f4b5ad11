//! What is known of the intrinsics that are no [`crate::Op`]. Python fills the table, the same for all processors.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct IntrinsicId(u32);
entity_impl!(IntrinsicId, "intrinsic");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Divergence {
    /// Uniform when all its operands are.
    #[default]
    Operands,
    Uniform,
    Divergent,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct IntrinsicInfo {
    /// Without `llvm.` and type suffixes: `amdgcn.workitem.id.x`.
    pub name: String,
    pub divergence: Divergence,
    /// The result depends on which lanes are active.
    pub convergent: bool,
    pub reads_memory: bool,
    pub writes_memory: bool,
    /// Must stay, and stay in order with memory accesses, though it may touch no memory.
    pub side_effects: bool,
    /// Its last operand holds cache bits, the highest of which makes the access volatile.
    pub has_cache_operand: bool,
    /// A bit for each operand that must be a constant.
    pub constant_operands: u32,
    /// A bit for each operand that the hardware takes from an SGPR.
    pub scalar_operands: u32,
}

#[derive(Clone, Default)]
pub struct IntrinsicTable {
    infos: PrimaryMap<IntrinsicId, IntrinsicInfo>,
    by_name: FxHashMap<String, IntrinsicId>,
    pub(crate) known_callees: crate::parse::KnownCallees,
}

impl IntrinsicTable {
    pub fn new(infos: Vec<IntrinsicInfo>) -> IntrinsicTable {
        let infos: PrimaryMap<IntrinsicId, IntrinsicInfo> = infos.into_iter().collect();
        let by_name = infos.iter().map(|(id, info)| (info.name.clone(), id)).collect();
        IntrinsicTable { infos, by_name, known_callees: <_>::default() }
    }

    pub fn find(&self, name: &str) -> Option<IntrinsicId> {
        self.by_name.get(name).copied()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (IntrinsicId, &IntrinsicInfo)> {
        self.infos.iter()
    }
}

impl std::ops::Index<IntrinsicId> for IntrinsicTable {
    type Output = IntrinsicInfo;

    #[inline]
    fn index(&self, id: IntrinsicId) -> &IntrinsicInfo {
        &self.infos[id]
    }
}
