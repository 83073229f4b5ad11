//! The state of one wave, and what the waves of a workgroup share.

use amdgpu_isa::Reg;

use crate::arithmetic::Mode;
use crate::arithmetic::format::low_bits;
use crate::memory::Memory;
use crate::scoreboard::Scoreboard;

pub const MAX_LANES: usize = 64;
/// Numbered and special scalar registers, at the indexes of [`Reg`].
pub const SCALAR_FILE: usize = 256;
/// Scalar indexes that no instruction can name: results for `null` go here.
pub const DISCARD: u16 = 160;
pub const SPARE_ROWS: usize = 8;

/// One vector register.
pub type Row = [u32; MAX_LANES];
/// One operand of up to 64 bits, for every lane.
pub type Column = [u64; MAX_LANES];

/// What stopped an instruction.
#[derive(Debug)]
pub struct Fault {
    pub lane: Option<usize>,
    pub message: String,
}

/// Boxed, so that success is one word.
pub type Outcome<T = ()> = Result<T, Box<Fault>>;

#[cold]
pub fn fault(lane: Option<usize>, message: String) -> Box<Fault> {
    Box::new(Fault { lane, message })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    /// Ready to run, but lets the other waves go first.
    Yielded,
    AtBarrier,
    Ended,
}

pub struct Wave {
    pub lanes: usize,
    /// While an instruction runs, the address of the next.
    pub pc: u64,
    pub status: Status,
    pub scalars: [u32; SCALAR_FILE],
    /// VGPRs, then AGPRs.
    pub vectors: Vec<Row>,
    pub mode: Mode,
    /// What moves the register numbers of vector instructions: see [`Indexing`](crate::instructions::Indexing).
    pub indexing: u32,
    /// The FLAT_SCRATCH register, where it is not among the SGPRs.
    pub flat_scratch: u64,
    /// Each lane's private memory, one after another.
    pub scratch: Vec<u8>,
    /// Where the wave's private memory lies in the address space.
    pub scratch_address: u64,
    /// Which workgroup of its cluster the wave belongs to, if it is in one.
    pub index_in_cluster: Option<u32>,
    pub barrier_signals: u64,
    pub barrier_waits: u64,
    pub scoreboard: Scoreboard,
    /// Room for an instruction's operands and results.
    pub spare_rows: Vec<Row>,
}

pub struct Shared<'a> {
    pub memory: Memory<'a>,
    pub lds: Vec<u8>,
    /// How many barriers some wave has reached.
    pub barriers_begun: u64,
}

/// The lanes of a mask, lowest first.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % MAX_LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Wave {
    pub fn all_lanes(&self) -> u64 {
        low_bits(self.lanes as u32)
    }

    #[inline]
    pub fn scalar(&self, index: u16) -> u32 {
        match index {
            Reg::VCCZ => (self.mask(Reg::VCC) == 0).into(),
            Reg::EXECZ => (self.exec() == 0).into(),
            _ => self.scalars[usize::from(index) % SCALAR_FILE],
        }
    }

    #[inline]
    pub fn set_scalar(&mut self, index: u16, value: u32) {
        self.scalars[usize::from(index) % SCALAR_FILE] = value;
    }

    #[inline]
    pub fn pair(&self, index: u16) -> u64 {
        let dword = |index: u16| u64::from(self.scalars[usize::from(index) % SCALAR_FILE]);
        dword(index) | dword(index + 1) << 32
    }

    #[inline]
    pub fn set_pair(&mut self, index: u16, value: u64) {
        self.set_scalar(index, value as u32);
        self.set_scalar(index + 1, (value >> 32) as u32);
    }

    /// One bit a lane.
    #[inline]
    pub fn mask(&self, index: u16) -> u64 {
        self.pair(index) & self.all_lanes()
    }

    #[inline]
    pub fn set_mask(&mut self, index: u16, value: u64) {
        if self.lanes == MAX_LANES { self.set_pair(index, value) } else { self.set_scalar(index, value as u32) }
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.mask(Reg::EXEC)
    }

    pub fn scc(&self) -> bool {
        self.scalar(Reg::SCC) != 0
    }

    pub fn set_scc(&mut self, value: bool) {
        self.set_scalar(Reg::SCC, value.into());
    }

    pub fn row(&self, index: u16) -> &Row {
        &self.vectors[usize::from(index)]
    }

    pub fn row_mut(&mut self, index: u16) -> &mut Row {
        &mut self.vectors[usize::from(index)]
    }

    pub fn write_row(&mut self, index: u16, values: &Row, mask: u64) {
        let row = self.row_mut(index);
        lanes_of(mask).for_each(|lane| row[lane] = values[lane]);
    }
}
