//! What finalisation takes besides allocated code: how blocks end, global data, and the facts about each kernel.
//!
//! Finalisation needs no spare register. Far branches hop through islands of short ones, which keeps SCC too.
//! Private memory is reached with `scratch_*` instructions on every processor, from address zero; the entry code
//! that some processors need for that is added here.

use amdgpu_isa::Reg;
pub use amdgpu_object::{Argument, Binding, FloatMode, KernelMetadata, UserSgprs, Visibility};
use rustc_hash::FxHashMap;
use serde::Deserialize;

/// Names a place in the input for errors, and in [`LineTable::places`]. Zero is "unknown".
pub type Location = u32;

/// An index into a module's functions or data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolRef {
    Function(u32),
    Data(u32),
}

/// A global variable in global or constant memory.
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// Not empty, and unique in the program.
    pub name: String,
    pub binding: Binding,
    pub visibility: Visibility,
    /// Only declared: the loader supplies it.
    pub external: bool,
    pub constant: bool,
    /// Where the input names one. Otherwise `constant`, the bytes and the pointers decide.
    pub section: Option<String>,
    pub align: u64,
    pub size: u64,
    /// The start of the contents. The rest, up to `size`, is zero.
    pub bytes: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// Eight bytes of a [`Data`] that hold an address.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub offset: u64,
    pub target: SymbolRef,
    pub addend: i64,
}

/// An index into a function's blocks.
pub type BlockIndex = u32;

/// How a block ends. Nothing falls through by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump(BlockIndex),
    Branch {
        condition: Condition,
        taken: BlockIndex,
        otherwise: BlockIndex,
    },
    /// To the address in this SGPR pair, usually s[30:31].
    Return(Reg),
    EndProgram,
    /// Never reached. The wave ends if it is.
    #[default]
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Scc0,
    Scc1,
    Vccz,
    Vccnz,
    Execz,
    Execnz,
}

impl Condition {
    pub fn inverse(self) -> Self {
        match self {
            Self::Scc0 => Self::Scc1,
            Self::Scc1 => Self::Scc0,
            Self::Vccz => Self::Vccnz,
            Self::Vccnz => Self::Vccz,
            Self::Execz => Self::Execnz,
            Self::Execnz => Self::Execz,
        }
    }
}

/// A compare-and-swap has the stronger of its two orderings, or `AcqRel` for a release with an acquire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ordering {
    /// Not atomic, or `unordered`.
    #[default]
    None,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    SingleThread,
    Wavefront,
    Workgroup,
    Cluster,
    Agent,
    #[default]
    System,
}

/// The memories that a fence orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spaces {
    pub global: bool,
    pub local: bool,
    /// Also orders the one against the other: the scope is not a `-one-as` one.
    pub across: bool,
}

impl Spaces {
    pub const ALL: Spaces = Spaces { global: true, local: true, across: true };
}

/// What the input says of one memory access. Its address space follows from the instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub ordering: Ordering,
    pub scope: Scope,
    /// The scope is a `-one-as` one, and orders only the accessed address space.
    pub one_address_space: bool,
    pub volatile: bool,
    pub nontemporal: bool,
    /// A copy to or from LDS that only `llvm.amdgcn.wait.asyncmark` waits for.
    pub asynchronous: bool,
}

/// What a kernel wants in registers at its start. `FinalizeTarget::inputs` says where each arrives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    pub dispatch_ptr: bool,
    pub queue_ptr: bool,
    pub kernarg_segment_ptr: bool,
    pub dispatch_id: bool,
    pub workgroup_id: [bool; 3],
    pub workitem_id: [bool; 3],
    /// How many dwords, from the start of the arguments, to preload. Fewer may be granted.
    pub preload_dwords: u32,
}

/// Some bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    pub reg: Reg,
    pub shift: u8,
    /// `32 - shift` where the bits above the field are zero, so that no mask is needed.
    pub bits: u8,
}

/// Where [`Inputs`] arrive. It does not depend on whether the kernel turns out to use scratch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputRegisters {
    pub dispatch_ptr: Option<Reg>,
    pub queue_ptr: Option<Reg>,
    pub kernarg_segment_ptr: Option<Reg>,
    pub dispatch_id: Option<Reg>,
    /// The preloaded dwords that were granted, in consecutive SGPRs with no alignment.
    pub preloaded: Option<Reg>,
    /// Numbered SGPRs, or trap temporaries that keep their value for the whole kernel and its callees.
    pub workgroup_id: [Option<BitField>; 3],
    pub workitem_id: [Option<BitField>; 3],
}

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub inputs: Inputs,
    /// One past the highest numbered register that the kernel reaches without naming it, as by indexing. Finalisation
    /// counts the named ones, those of inline assembly and of all that the kernel may call too.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
    pub lds_bytes: u32,
    /// For each lane, with the deepest known chain of calls.
    pub scratch_bytes: u32,
    /// Recursion, an indirect call or a dynamic `alloca` needs more than `scratch_bytes`.
    pub dynamic_stack: bool,
    pub float_mode: FloatMode,
    /// Fill in `args` (the hidden ones too), `kernarg_segment_size`, `kernarg_segment_align`,
    /// `max_flat_workgroup_size` and what attributes give, such as `reqd_workgroup_size`. The rest is set here.
    pub metadata: KernelMetadata,
}

/// Source lines for a debugger or a profiler.
#[derive(Clone, Debug, Default)]
pub struct LineTable {
    /// Each as its directory and name. The first is the compilation unit's.
    pub files: Vec<(String, String)>,
    /// Code at any other location, or on line zero, has no line of its own.
    pub places: FxHashMap<Location, SourcePlace>,
}

impl LineTable {
    pub(super) fn place(&self, location: Location) -> Option<SourcePlace> {
        self.places.get(&location).copied().filter(|place| place.line > 0 && (place.file as usize) < self.files.len())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourcePlace {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}
