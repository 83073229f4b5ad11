//! What selection knows of a processor: the result of `amdgpu_cc.rules.selection.describe`.

use amdgpu_ir::RmwOp;
use amdgpu_isa::{Field, Form, Opcode, RegClass};
use amdgpu_rewrite::{Expr, NodeIndex, RuleSet};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer};
use smallvec::SmallVec;

use crate::control_flow::MaskOpcodes;

#[derive(Clone, Debug, Deserialize)]
pub struct SelectionTarget {
    /// Those for the scalar unit are marked.
    #[serde(deserialize_with = "with_scalars_marked")]
    pub(super) rules: RuleSet<Recipe>,
    /// Rules that leave a uniform condition in SCC.
    pub(super) tests: RuleSet<Recipe>,
    pub(super) masks: MaskOpcodes,
    pub(super) roles: Roles,
    #[serde(deserialize_with = "from_pairs")]
    pub(super) memory: FxHashMap<MemoryKey, Opcode>,
    /// By the number of the intrinsic that reads each.
    #[serde(deserialize_with = "from_pairs")]
    pub(super) inputs: FxHashMap<u32, Input>,
    pub(super) has_scalar_float: bool,
    /// A scratch access may have neither a vector nor a scalar address.
    pub(super) has_absolute_scratch: bool,
    /// A scratch address register may be negative, if the offset makes up for it.
    pub(super) has_signed_scratch: bool,
    /// A lane's index from a scalar base is signed, and can be multiplied by the size of the access.
    pub(super) has_signed_index: bool,
}

fn with_scalars_marked<'de, D: Deserializer<'de>>(deserializer: D) -> Result<RuleSet<Recipe>, D::Error> {
    let mut rules = RuleSet::<Recipe>::deserialize(deserializer)?;
    rules.mark(|recipe| recipe.is_scalar);
    Ok(rules)
}

fn from_pairs<'de, D, K, V>(deserializer: D) -> Result<FxHashMap<K, V>, D::Error>
where
    D: Deserializer<'de>,
    K: Deserialize<'de> + Eq + std::hash::Hash,
    V: Deserialize<'de>,
{
    Ok(Vec::<(K, V)>::deserialize(deserializer)?.into_iter().collect())
}

/// What selection emits of its own accord. Comments name a recipe's arguments.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Roles {
    pub read_first_lane: Opcode,
    /// A lane mask from SCC.
    pub select_mask: Opcode,
    /// Two addends; scalar then vector, of 32 then 64 bits.
    pub add: [[Recipe; 2]; 2],
    /// Source, first bit, number of bits, and both numbers as halves of a dword; scalar then vector.
    pub extract_bits: [Recipe; 2],
    /// Two scalars.
    pub and: Recipe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Input {
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    DispatchId,
    WorkgroupId(usize),
    WorkitemId(usize),
    StackSave,
    StackRestore,
    FileLoad,
    FileStore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Family {
    Scalar,
    Global,
    Flat,
    Scratch,
    Lds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MemoryOperation {
    Load,
    SignedLoad,
    Store,
    /// From the upper half of a dword.
    HighStore,
    /// A load or a store of two elements of this size, each at its own offset.
    Pair,
    /// The same, with offsets that count 64 elements.
    StridedPair,
    CompareAndSwap,
    Atomic(RmwOp),
    AddHalves,
    AddBfloats,
}

/// With its bytes, and whether it has a result.
pub(super) type MemoryKey = (Family, MemoryOperation, u8, bool);

/// Machine instructions, each after those whose results it uses. A short one lies in its rule, to spare cache misses.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Recipe {
    pub steps: SmallVec<[Step; 1]>,
    /// One, none, or the members of a struct.
    pub results: SmallVec<[Source; 1]>,
    /// It computes one value for the whole wave, so it suits only uniform instructions.
    pub is_scalar: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Step {
    pub action: Action,
    /// The class and the dwords of each; absent for one that is discarded. Zero dwords means as many as the root has.
    #[serde(default)]
    pub defs: SmallVec<[Option<(RegClass, u8)>; 4]>,
    #[serde(default)]
    pub uses: SmallVec<[Source; 3]>,
    #[serde(default)]
    pub mods: Box<[(Field, Expr)]>,
    #[serde(default)]
    pub form: Form,
    /// A condition that it reads from SCC.
    #[serde(default)]
    pub test: Option<NodeIndex>,
    /// Special registers that it reads, each as its number and dwords, with what goes there.
    #[serde(default)]
    pub fixed: Box<[(u16, u8, Source)]>,
    #[serde(default)]
    pub volatile: Option<Expr>,
    #[serde(default)]
    pub asynchronous: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Inst(Opcode),
    /// Joins its uses. It has one result, and `defs` is not read.
    Concat,
    /// Moves its use to the class of its def, by the first lane if need be.
    Move,
    Barrier,
    AsyncMark,
    /// These take a constant.
    WaitAsyncMark,
    ScheduleBarrier,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    /// A value that the pattern matched.
    Leaf(NodeIndex),
    /// An argument of a role.
    Argument(u8),
    /// Counts the defs of all the steps so far.
    Def(u8),
    Const(Box<Expr>),
    Off,
    /// A special scalar register, and its dwords.
    Register(u16, u8),
    /// The first dword, and how many.
    Slice(Box<Source>, u8, u8),
}
