//! Machine IR: what selection makes, and scheduling and allocation rewrite.
//!
//! There are no phis. Most virtual registers have one def; those that stand for phis and pending lane masks have
//! several, all copies or scalar mask operations. Every path to a use passes a def, on the graph of its class:
//!
//! - **Wave edges** are the exits of blocks: where the program counter goes. Scalar registers live along them.
//! - **Lane edges** are where one work-item goes. Vector registers live along them, so two of them may share a
//!   register if different lanes need them. A vector register that holds spilled scalars lives along wave edges.
//!
//! EXEC changes only in blocks that have no lanes, and those hold no vector instruction. SCC never lives across
//! blocks: it runs from an instruction whose row writes it to those that read it, or to the block's exit.

mod inst;
mod print;

use amdgpu_ir::{Loc, prefetch};
use amdgpu_isa::RegClass;
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use crate::finalize::{Binding, Data, Kernel, LineTable, Visibility};
pub use crate::finalize::{BlockIndex, Condition, Exit};
pub use inst::*;
pub use print::register_name;

/// The calling convention. Arguments and results are in VGPRs from 0, and `inreg` arguments in SGPRs from 0.
pub mod abi {
    use amdgpu_isa::Reg;

    pub const RETURN_ADDRESS: Reg = Reg::sgpr(30, 2);
    /// In a function, the start of its frame. A kernel's frame starts at zero, and needs no register.
    pub const STACK_POINTER: Reg = Reg::sgpr(32, 1);
    pub const STACK_ALIGNMENT: u32 = 16;
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    /// The code object version; zero for the target's default.
    pub version: u8,
    /// The format strings of `llvm.printf.fmts`.
    pub printf: Vec<String>,
    /// Present when line tables are wanted.
    pub lines: Option<LineTable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register {
    /// Selection says `Agpr` only where the input demands one. Allocation may move a `Vgpr` there, and copies where
    /// an operand takes only one of the two.
    pub class: RegClass,
    pub dwords: u8,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub binding: Binding,
    pub visibility: Visibility,
    pub loc: Loc,
    /// In layout order: every edge goes forward but for those to loop headers, and a loop's blocks are contiguous.
    pub blocks: Vec<Block>,
    pub registers: PrimaryMap<VReg, Register>,
    pub memory: PrimaryMap<MemoryId, Memory>,
    pub assemblies: Vec<Assembly>,
    /// For each lane. Allocas come first; allocation adds spills and saves.
    pub frame_bytes: u32,
    pub has_dynamic_allocas: bool,
    /// What stands for each dword of the objects kept in VGPRs, until `amdgpu-private-object-vgprs`.
    pub file: Vec<Operand>,
    /// It may be reached through a pointer or from outside the module, by a caller that knows only the convention.
    pub is_address_taken: bool,
    pub budget: Budget,
    /// Allocation fills in the spills, the scratch and `dynamic_stack`.
    pub kernel: Option<Box<Kernel>>,
}

/// What a function's attributes ask of allocation. Zero is "not asked".
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    /// All its waves must fit at once, which limits registers.
    pub max_workgroup_size: u32,
    pub lds_bytes: u32,
    /// `amdgpu-waves-per-eu`.
    pub min_waves: u32,
    pub max_waves: u32,
    /// `amdgpu-num-sgpr` and `amdgpu-num-vgpr`.
    pub sgprs: u32,
    pub vgprs: u32,
    /// `amdgpu-agpr-alloc`.
    pub agprs: Option<(u32, Option<u32>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    /// A branch on VCC reads the physical register. Allocation supplies the address of a return.
    pub exit: Exit,
    /// Whether work-items run it. If not, it only moves EXEC and masks, and has no lane edges.
    pub has_lanes: bool,
    pub lane_succs: SmallVec<[BlockIndex; 2]>,
    pub loop_depth: u8,
    pub loc: Loc,
}

impl Block {
    pub fn wave_succs(&self) -> SmallVec<[BlockIndex; 2]> {
        match self.exit {
            Exit::Jump(target) => SmallVec::from_slice(&[target]),
            Exit::Branch { taken, otherwise, .. } => SmallVec::from_buf([taken, otherwise]),
            Exit::Return(_) | Exit::EndProgram | Exit::Unreachable => SmallVec::new(),
        }
    }
}

/// How many blocks a walk looks ahead, and how much of each it asks for. The processor follows a longer one by itself.
const LEAD: usize = 8;
const HEAD: usize = 16;
/// With no more blocks than this, a function stays in the cache.
const CACHED_BLOCKS: usize = 256;

/// A walk calls this at each block. Each has an array of its own, which would keep the walk waiting for memory.
#[inline]
pub fn read_ahead<B: AsRef<[Inst]>>(blocks: &[B], index: usize) {
    if blocks.len() > CACHED_BLOCKS {
        prefetch_block(blocks.get(index + LEAD));
    }
}

/// The same for a walk from the end.
#[inline]
pub fn read_behind<B: AsRef<[Inst]>>(blocks: &[B], index: usize) {
    if blocks.len() > CACHED_BLOCKS {
        prefetch_block(blocks.get(index.wrapping_sub(LEAD)));
    }
}

#[inline(never)]
fn prefetch_block(block: Option<&impl AsRef<[Inst]>>) {
    let insts = block.map_or(&[][..], AsRef::as_ref);
    prefetch(&insts[..insts.len().min(HEAD)]);
}

impl AsRef<[Inst]> for Block {
    fn as_ref(&self) -> &[Inst] {
        &self.insts
    }
}

impl Function {
    /// The whole of a new virtual register.
    #[inline]
    pub fn add_register(&mut self, class: RegClass, dwords: u8) -> Operand {
        Operand::Virtual(Part { reg: self.registers.push(Register { class, dwords }), first: 0, dwords })
    }

    #[inline]
    pub fn class_of(&self, operand: Operand) -> Option<RegClass> {
        match operand {
            Operand::Virtual(part) => Some(self.registers[part.reg].class),
            Operand::Physical(reg) => Some(reg.class),
            Operand::Off | Operand::Const(_) => None,
        }
    }
}
