//! Machine instructions on virtual registers.

use amdgpu_ir::{AddressSpace, Loc};
use amdgpu_isa::{Form, Modifiers, Opcode, Reg};
use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;

use crate::finalize::{Access, Ordering, Scope, Spaces, SymbolRef};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VReg(u32);
entity_impl!(VReg, "%");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MemoryId(u32);
entity_impl!(MemoryId, "memory");

/// Consecutive dwords of a virtual register.
///
/// A part of several dwords that is an operand of a real instruction starts where its register file wants such a tuple
/// to start, provided that the whole register does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub reg: VReg,
    pub first: u8,
    pub dwords: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    /// `off` or `null`. As a source of a copy or a concatenation, one dword of anything.
    #[default]
    Off,
    Virtual(Part),
    /// EXEC, the stack pointer and registers that are never allocated may stand anywhere. Any other is written and
    /// read in one block, or arrives in the entry block.
    Physical(Reg),
    Const(u64),
}

impl Operand {
    #[inline]
    pub fn part(self) -> Option<Part> {
        if let Operand::Virtual(part) = self { Some(part) } else { None }
    }

    #[inline]
    pub fn is_register(self) -> bool {
        matches!(self, Operand::Virtual(_) | Operand::Physical(_))
    }

    /// A constant counts as one dword.
    #[inline]
    pub fn dwords(self) -> u8 {
        match self {
            Operand::Virtual(part) => part.dwords,
            Operand::Physical(reg) => reg.dwords,
            Operand::Off | Operand::Const(_) => 1,
        }
    }

    /// Some of its dwords. A constant is zero past its second.
    #[inline]
    pub fn slice(self, first: u8, dwords: u8) -> Operand {
        match self {
            Operand::Off => Operand::Off,
            Operand::Virtual(part) => Operand::Virtual(Part { first: part.first + first, dwords, ..part }),
            Operand::Physical(reg) => Operand::Physical(reg.part(first, dwords)),
            Operand::Const(bits) => {
                let bits = bits.checked_shr(32 * u32::from(first)).unwrap_or(0);
                Operand::Const(if dwords == 1 { bits & 0xffff_ffff } else { bits })
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Operands as its row lists them. A tied use may differ from its def: allocation makes them one register.
    /// A DPP form may have one more use, tied to its first def, for the lanes that it does not write.
    Real(Opcode),
    /// One def, and one use as wide. Never from a vector register to a scalar one. The def may be a part.
    /// A constant fills the def, zero-extended from 64 bits. It leaves SCC alone, and a vector copy writes active lanes.
    Copy,
    /// A copy whose uses, end to end, make the def. A constant or `Off` is one dword.
    Concat,
    /// Starts the life of its def, with any contents.
    Undef,
    /// Defines an SGPR pair. Clobbers SCC.
    Address {
        symbol: SymbolRef,
    },
    /// Defs: the physical results. Uses: the address in an SGPR pair; the bytes that dynamic allocas hold past the frame,
    /// in an SGPR or `Off`; then the physical arguments. `callee` indexes [`super::Module::functions`].
    Call {
        callee: Option<u32>,
    },
    /// Defs: the physical registers that hold a function's inputs. It is the first instruction.
    Inputs,
    /// Uses: the physical registers that hold the results. It is the last instruction before a return.
    Results,
    /// Defines an SGPR as [`super::Function::frame_bytes`], once spills are counted.
    FrameSize,
    /// Indexes [`super::Function::assemblies`].
    Assembly(u32),
    Fence {
        ordering: Ordering,
        scope: Scope,
        spaces: Spaces,
    },
    Barrier,
    AsyncMark,
    WaitAsyncMark(u32),
    /// Emits nothing. Only the kinds of instruction in the mask, that of `llvm.amdgcn.sched.barrier`, may cross it.
    ScheduleBarrier(u32),
}

const INLINE_OPERANDS: usize = 5;

pub type Operands = SmallVec<[Operand; INLINE_OPERANDS]>;

#[derive(Clone, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub form: Form,
    /// How many of the operands are defs. They come first.
    pub def_count: u8,
    pub mods: Modifiers,
    pub loc: Loc,
    /// Absent from an instruction that accesses memory only if nothing is known of the access.
    pub memory: PackedOption<MemoryId>,
    pub operands: Operands,
}

// A larger one is moved by a call.
const _: () = assert!(size_of::<Inst>() <= 136);

impl Inst {
    #[inline]
    pub fn new(kind: Kind, defs: &[Operand], uses: &[Operand], loc: Loc) -> Inst {
        let (mut inline, count) = ([Operand::Off; INLINE_OPERANDS], defs.len() + uses.len());
        let operands = if count <= INLINE_OPERANDS {
            inline.iter_mut().zip(defs).for_each(|(place, &def)| *place = def);
            inline[defs.len()..].iter_mut().zip(uses).for_each(|(place, &operand)| *place = operand);
            Operands::from_buf_and_len(inline, count)
        } else {
            Operands::from_vec([defs, uses].concat())
        };
        let def_count = defs.len() as u8;
        Inst { kind, form: Form::Full, def_count, mods: Modifiers::NONE, loc, memory: None.into(), operands }
    }

    #[inline]
    pub fn copy(to: Operand, from: Operand, loc: Loc) -> Inst {
        Inst::new(Kind::Copy, &[to], &[from], loc)
    }

    #[inline]
    pub fn opcode(&self) -> Option<Opcode> {
        if let Kind::Real(opcode) = self.kind { Some(opcode) } else { None }
    }

    #[inline]
    pub fn defs(&self) -> &[Operand] {
        &self.operands[..self.def_count as usize]
    }

    #[inline]
    pub fn uses(&self) -> &[Operand] {
        &self.operands[self.def_count as usize..]
    }

    #[inline]
    pub fn uses_mut(&mut self) -> &mut [Operand] {
        &mut self.operands[self.def_count as usize..]
    }
}

/// What is known of a memory access.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub space: AddressSpace,
    pub access: Access,
    /// No store of this function can come before it and change what it reads.
    pub is_unclobbered: bool,
    /// No store at all changes what it reads.
    pub is_invariant: bool,
    /// Accesses with different nonzero objects never overlap.
    pub object: u32,
    /// Accesses of one block with the same nonzero base are `offset` bytes from one address.
    pub base: u32,
    pub offset: i64,
    pub bytes: u32,
    pub align: u32,
}

/// Inline assembly. Operands of its instruction that are physical were asked for by name.
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    pub pieces: Vec<Piece>,
    /// Each as the operand index of a use and of the def that must be the same register.
    pub ties: Vec<(u8, u8)>,
    /// A bit for each def that may overlap no use.
    pub early_clobbers: u64,
    /// It is always taken to clobber SCC too.
    pub clobbers: Vec<Reg>,
    /// It keeps its place among memory accesses and other effects.
    pub has_effects: bool,
}

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// The name of the register that this operand gets.
    Operand(u8),
    /// That of its first dword, as `${N:first}` asks.
    FirstDword(u8),
}
