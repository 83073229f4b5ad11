//! The registers that an instruction touches, in one numbering for all register files.

use amdgpu_isa::{Implicit, Inst, OpInfo, Reg, RegClass, Role};
use serde::Deserialize;

pub(super) const FIRST_VGPR: u16 = 256;
pub(super) const FIRST_AGPR: u16 = FIRST_VGPR + 1024;
/// Numbers from here on stand for things other than registers.
pub(super) const REGISTERS_END: u16 = FIRST_AGPR + 256;

/// What an instruction does with a register, and which file that is in. `targets/hazards.py` mirrors the values.
pub(super) mod tag {
    pub const WRITE: u16 = 1;
    /// The first two sources of an ALU instruction; then its addend or accumulator, and any others.
    pub const A: u16 = 1 << 1;
    pub const B: u16 = 1 << 2;
    pub const C: u16 = 1 << 3;
    pub const OTHER: u16 = 1 << 4;
    pub const MASK: u16 = 1 << 5;
    pub const LANE: u16 = 1 << 6;
    /// What a memory instruction stores.
    pub const STORED: u16 = 1 << 7;
    /// VCC or EXEC, read as VCCZ or EXECZ.
    pub const ZERO_FLAG: u16 = 1 << 8;
    pub const USES: u16 = (1 << 9) - 1;

    pub const SGPR: u16 = 1 << 9;
    pub const VCC: u16 = 1 << 10;
    pub const EXEC: u16 = 1 << 11;
    pub const M0: u16 = 1 << 12;
    /// SCC and the read-only sources.
    pub const SPECIAL: u16 = 1 << 13;
    pub const VGPR: u16 = 1 << 14;
    pub const AGPR: u16 = 1 << 15;
}

/// Some uses of some files.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Selector(u16);

impl Selector {
    pub fn takes(self, touch: &Touch) -> bool {
        touch.tags & !self.0 == 0
    }

    pub fn files_if_only_written(self) -> Option<u16> {
        (self.0 & tag::USES == tag::WRITE).then_some(self.0 & !tag::USES)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub start: u16,
    pub end: u16,
}

impl Span {
    pub const fn new(start: u16, length: u16) -> Self {
        Self { start, end: start + length }
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn len(self) -> u16 {
        self.end - self.start
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Touch {
    pub span: Span,
    /// One use and one file.
    pub tags: u16,
}

impl Touch {
    fn new(reg: Reg, usage: u16) -> Self {
        let (first, file) = match (reg.class, reg.index) {
            (RegClass::Vgpr, _) => (FIRST_VGPR, tag::VGPR),
            (RegClass::Agpr, _) => (FIRST_AGPR, tag::AGPR),
            (_, Reg::VCC..Reg::TTMP0) => (0, tag::VCC),
            (_, ..Reg::M0) => (0, tag::SGPR),
            (_, Reg::M0) => (0, tag::M0),
            (_, Reg::EXEC..128) => (0, tag::EXEC),
            (_, Reg::VCCZ) => return Self::new(Reg::sgpr(Reg::VCC, 2), tag::ZERO_FLAG),
            (_, Reg::EXECZ) => return Self::new(Reg::sgpr(Reg::EXEC, 2), tag::ZERO_FLAG),
            _ => (0, tag::SPECIAL),
        };
        Self { span: Span::new(first + reg.index, reg.dwords.into()), tags: usage | file }
    }

    pub fn is(&self, tags: u16) -> bool {
        self.tags & tags != 0
    }
}

/// Two instructions that issue together fit too. That vector instructions read EXEC is left out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Footprint {
    touches: [Touch; 10],
    len: u8,
    /// The files that are written, and those that are read.
    pub written: u16,
    pub read: u16,
    pub vgpr_sources: u8,
}

impl Footprint {
    #[inline]
    pub fn fill(&mut self, inst: &Inst, info: &OpInfo, mask_dwords: u8) {
        let defs = usize::from(info.defs);
        let is_tied = info.operands.last().is_some_and(|last| last.tied.is_some());
        for (index, (operand, about)) in inst.operands().iter().zip(&info.operands).enumerate() {
            let Some(reg) = operand.reg() else { continue };
            let usage = match about.role {
                _ if index < defs => tag::WRITE,
                Role::LaneMask => tag::MASK,
                Role::LaneSelect => tag::LANE,
                Role::Data if info.unit.is_memory() => tag::STORED,
                Role::Data | Role::Old if about.tied.is_some() => tag::C,
                Role::Data if index == defs => tag::A,
                Role::Data if index == defs + 1 => tag::B,
                Role::Data if index == defs + 2 && !is_tied => tag::C,
                _ => tag::OTHER,
            };
            self.push(Touch::new(reg, usage));
        }
        let (reads, writes) = (info.reads - Implicit::EXEC - Implicit::MODE, info.writes);
        if !(reads | writes).is_empty() {
            for (flag, reg, usage) in [
                (Implicit::SCC, Reg::sgpr(Reg::SCC, 1), tag::OTHER),
                (Implicit::VCC, Reg::sgpr(Reg::VCC, mask_dwords), tag::MASK),
                (Implicit::EXEC, Reg::sgpr(Reg::EXEC, mask_dwords), tag::OTHER),
                (Implicit::M0, Reg::sgpr(Reg::M0, 1), tag::OTHER),
            ] {
                if reads.contains(flag) {
                    self.push(Touch::new(reg, usage));
                }
                if writes.contains(flag) {
                    self.push(Touch::new(reg, tag::WRITE));
                }
            }
        }
    }

    pub fn push(&mut self, touch: Touch) {
        self.touches[usize::from(self.len)] = touch;
        self.len += 1;
        let (file, is_write) = (touch.tags & !tag::USES, touch.is(tag::WRITE));
        self.written |= if is_write { file } else { 0 };
        self.read |= if is_write { 0 } else { file };
        self.vgpr_sources += u8::from(!is_write & (file == tag::VGPR));
    }

    /// Makes each VGPR operand stand for any VGPR, as it does when it is indexed.
    pub fn widen(&mut self) {
        for touch in self.touches.iter_mut().filter(|touch| touch.is(tag::VGPR)) {
            touch.span = Span { start: FIRST_VGPR, end: FIRST_AGPR };
        }
    }

    pub fn touches(&self) -> &[Touch] {
        &self.touches[..usize::from(self.len)]
    }

    pub fn writes(&self) -> impl Iterator<Item = &Touch> {
        self.touches().iter().filter(|touch| touch.is(tag::WRITE))
    }

    pub fn reads(&self) -> impl Iterator<Item = &Touch> {
        self.touches().iter().filter(|touch| !touch.is(tag::WRITE))
    }

    /// Whether this touches anything that `earlier` writes.
    pub fn follows(&self, earlier: &Footprint) -> bool {
        earlier.writes().any(|write| self.touches().iter().any(|touch| touch.span.overlaps(write.span)))
    }
}

/// A set of registers, with room for some numbers past [`REGISTERS_END`].
#[derive(Clone, Debug, Default)]
pub(super) struct SpanSet([u64; 32]);

impl SpanSet {
    fn words(span: Span) -> impl Iterator<Item = (usize, u64)> {
        let (first, last) = (span.start / 64, (span.end - 1) / 64);
        (first..last + 1).map(move |word| {
            let low = if word == first { u64::MAX << (span.start % 64) } else { u64::MAX };
            let high = if word == last { u64::MAX >> (63 - (span.end - 1) % 64) } else { u64::MAX };
            (usize::from(word), low & high)
        })
    }

    pub fn insert(&mut self, span: Span) {
        Self::words(span).for_each(|(word, bits)| self.0[word] |= bits);
    }

    pub fn meets(&self, span: Span) -> bool {
        Self::words(span).any(|(word, bits)| self.0[word] & bits != 0)
    }
}

/// The positions of the bits that are set.
pub(super) fn members(set: impl Into<u128>) -> impl Iterator<Item = usize> {
    let mut left = set.into();
    std::iter::from_fn(move || {
        let member = (left != 0).then(|| left.trailing_zeros() as usize)?;
        left &= left - 1;
        Some(member)
    })
}
