//! The registers that an instruction touches, in one numbering for all register files.

use amdgpu_isa::{Implicit, Inst, MAX_OPERANDS, OpInfo, Operand, Reg, Role};
use serde::Deserialize;

use super::kernel::Usage;
use super::opcodes::OpcodeFacts;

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

/// Register files, without the bits that `tag` has for uses.
pub(super) type Files = u8;
const FILE_SHIFT: u32 = tag::USES.count_ones();
pub(super) const FILE_COMBINATIONS: usize = 1 << (u16::BITS - FILE_SHIFT);

const fn files(tags: u16) -> Files {
    (tags >> FILE_SHIFT) as Files
}

/// The file of each scalar register, and then those of VGPRs and AGPRs. VCCZ and EXECZ are in none.
const FILE_OF: [Files; FIRST_VGPR as usize + 2] = {
    let mut table = [0; FIRST_VGPR as usize + 2];
    let mut index = 0;
    while index < table.len() {
        table[index] = files(match index as u16 {
            Reg::VCC..Reg::TTMP0 => tag::VCC,
            ..Reg::M0 => tag::SGPR,
            Reg::M0 => tag::M0,
            Reg::EXEC..128 => tag::EXEC,
            Reg::VCCZ | Reg::EXECZ => 0,
            FIRST_VGPR => tag::VGPR,
            ..FIRST_VGPR => tag::SPECIAL,
            _ => tag::AGPR,
        });
        index += 1;
    }
    table
};

/// A set of registers folded into one word. Sets that share no bit share no register.
pub(super) type Marks = u64;
/// Keeps the first SGPRs, which most kernels use, off the bits of the first VGPRs.
const SCALAR_ROTATION: u32 = 40;

/// Some uses of some files.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Selector(u16);

impl Selector {
    pub fn takes(self, touch: &Touch) -> bool {
        touch.tags & !self.0 == 0
    }

    pub fn files_if_only_written(self) -> Option<Files> {
        (self.0 & tag::USES == tag::WRITE).then_some(files(self.0))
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
        (self.start < other.end) & (other.start < self.end)
    }

    pub fn len(self) -> u16 {
        self.end - self.start
    }

    /// A bit for each register, or for the first 64.
    #[inline]
    fn ones(self) -> u64 {
        !u64::MAX.unbounded_shl(self.len().into())
    }

    #[inline]
    pub fn marks(self) -> Marks {
        self.ones().rotate_left(u32::from(self.start) + u32::from(self.start < FIRST_VGPR) * SCALAR_ROTATION)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Touch {
    pub span: Span,
    /// One use and one file.
    pub tags: u16,
}

impl Touch {
    #[inline]
    pub fn is(&self, tags: u16) -> bool {
        self.tags & tags != 0
    }
}

pub(super) fn writes(touches: &[Touch]) -> impl Iterator<Item = &Touch> {
    touches.iter().filter(|touch| touch.is(tag::WRITE))
}

pub(super) fn reads(touches: &[Touch]) -> impl Iterator<Item = &Touch> {
    touches.iter().filter(|touch| !touch.is(tag::WRITE))
}

/// The use that a row makes of each operand.
pub(super) fn usages(info: &OpInfo) -> [u16; MAX_OPERANDS] {
    let defs = usize::from(info.defs);
    let is_tied = info.operands.last().is_some_and(|last| last.tied.is_some());
    std::array::from_fn(|index| match info.operands.get(index).map(|about| (about.role, about.tied)) {
        _ if index < defs => tag::WRITE,
        Some((Role::LaneMask, _)) => tag::MASK,
        Some((Role::LaneSelect, _)) => tag::LANE,
        Some((Role::Data, _)) if info.unit.is_memory() => tag::STORED,
        Some((Role::Data | Role::Old, Some(_))) => tag::C,
        Some((Role::Data, _)) if index == defs => tag::A,
        Some((Role::Data, _)) if index == defs + 1 => tag::B,
        Some((Role::Data, _)) if index == defs + 2 && !is_tied => tag::C,
        _ => tag::OTHER,
    })
}

/// Each with its index, whether it is as wide as a lane mask, and the use that a read of it is.
const IMPLICIT: [(Implicit, u16, bool, u16); 4] = [
    (Implicit::SCC, Reg::SCC, false, tag::OTHER),
    (Implicit::VCC, Reg::VCC, true, tag::MASK),
    (Implicit::EXEC, Reg::EXEC, true, tag::OTHER),
    (Implicit::M0, Reg::M0, false, tag::OTHER),
];

/// Two bits for each of [`IMPLICIT`]: the row reads it, and writes it. That vector instructions read EXEC is left out.
pub(super) fn implicit_touches(info: &OpInfo) -> u8 {
    IMPLICIT.iter().rev().fold(0, |bits, &(flag, ..)| {
        bits << 2 | u8::from((info.reads - Implicit::EXEC).contains(flag)) | u8::from(info.writes.contains(flag)) << 1
    })
}

/// The touches of one instruction or pair, with summaries that spare most questions a look at them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Footprint {
    pub read_marks: Marks,
    pub written_marks: Marks,
    /// Its part of [`Touches`].
    first: u32,
    len: u8,
    pub read: Files,
    pub written: Files,
    pub vgpr_sources: u8,
}

impl Footprint {
    #[inline]
    pub fn marks(&self) -> Marks {
        self.read_marks | self.written_marks
    }

    #[inline]
    pub fn writes_any(&self, tags: u16) -> bool {
        self.written & files(tags) != 0
    }

    #[inline]
    pub fn touches_any(&self, tags: u16) -> bool {
        (self.read | self.written) & files(tags) != 0
    }
}

/// The touches of all the instructions of a function.
#[derive(Clone, Debug, Default)]
pub(super) struct Touches {
    all: Vec<Touch>,
    mask_dwords: u8,
    /// For each register class: one past its highest numbered register, and past the highest that is touched.
    limits: [u16; 3],
    ends: [u16; 3],
    files: Files,
}

impl Touches {
    pub fn new(capacity: usize, numbered_sgprs: u16, mask_dwords: u8) -> Self {
        let limits = [numbered_sgprs, u16::MAX, u16::MAX];
        Self { all: Vec::with_capacity(capacity), mask_dwords, limits, ends: [0; 3], files: 0 }
    }

    pub fn usage(&self) -> Usage {
        let [sgprs, vgprs, agprs] = self.ends.map(u32::from);
        Usage { sgprs, vgprs, agprs, vcc: self.files & files(tag::VCC) != 0 }
    }

    #[inline]
    pub fn of(&self, footprint: &Footprint) -> &[Touch] {
        &self.all[footprint.first as usize..][..footprint.len.into()]
    }

    #[inline(always)]
    pub fn add(&mut self, inst: &Inst, facts: &OpcodeFacts) -> Footprint {
        let mut footprint = Footprint { first: self.all.len() as u32, ..Footprint::default() };
        for (operand, &usage) in inst.operands().iter().zip(&facts.usages) {
            if let Operand::Reg(reg) = *operand {
                let (class, end) = (reg.class as usize, reg.end());
                self.ends[class] = self.ends[class].max(if end <= self.limits[class] { end } else { 0 });
                self.push(&mut footprint, reg, usage);
            }
        }
        for bit in members(facts.implicit) {
            let (_, index, is_mask, usage) = IMPLICIT[bit / 2];
            let reg = Reg::sgpr(index, if is_mask { self.mask_dwords } else { 1 });
            self.push(&mut footprint, reg, if bit % 2 == 1 { tag::WRITE } else { usage });
        }
        footprint.len = (self.all.len() - footprint.first as usize) as u8;
        self.files |= footprint.read | footprint.written;
        footprint
    }

    #[inline(always)]
    fn push(&mut self, footprint: &mut Footprint, reg: Reg, mut usage: u16) {
        let start = [0, FIRST_VGPR, FIRST_AGPR][reg.class as usize] + reg.index;
        let mut span = Span::new(start, reg.dwords.into());
        let mut file = FILE_OF[usize::from(start.min(FIRST_VGPR - 1)) + reg.class as usize];
        if file == 0 {
            let (index, tags) = if start == Reg::VCCZ { (Reg::VCC, tag::VCC) } else { (Reg::EXEC, tag::EXEC) };
            (span, file, usage) = (Span::new(index, 2), files(tags), tag::ZERO_FLAG);
        }
        self.all.push(Touch { span, tags: usage | u16::from(file) << FILE_SHIFT });
        // All ones for a write.
        let (marks, writing) = (span.marks(), u64::from(usage & tag::WRITE).wrapping_neg());
        footprint.written_marks |= marks & writing;
        footprint.read_marks |= marks & !writing;
        footprint.written |= file & writing as Files;
        footprint.read |= file & !writing as Files;
        footprint.vgpr_sources += u8::from(file & !writing as Files == files(tag::VGPR));
    }

    /// That of two instructions that issue together.
    pub fn join(&mut self, one: Footprint, other: Footprint) -> Footprint {
        let first = self.all.len() as u32;
        for part in [one, other] {
            self.all.extend_from_within(part.first as usize..part.first as usize + usize::from(part.len));
        }
        Footprint {
            read_marks: one.read_marks | other.read_marks,
            written_marks: one.written_marks | other.written_marks,
            first,
            len: one.len + other.len,
            read: one.read | other.read,
            written: one.written | other.written,
            vgpr_sources: one.vgpr_sources + other.vgpr_sources,
        }
    }

    /// Makes each VGPR operand stand for any VGPR, as it does when it is indexed.
    pub fn widen(&mut self, footprint: &mut Footprint) {
        let touches = &mut self.all[footprint.first as usize..][..footprint.len.into()];
        for touch in touches.iter_mut().filter(|touch| touch.is(tag::VGPR)) {
            touch.span = Span { start: FIRST_VGPR, end: FIRST_AGPR };
            (footprint.read_marks, footprint.written_marks) = (Marks::MAX, Marks::MAX);
        }
    }

    /// Whether `later` touches anything that `earlier` writes.
    #[inline]
    pub fn follows(&self, later: &Footprint, earlier: &Footprint) -> bool {
        later.marks() & earlier.written_marks != 0 && self.meets_writes(later, tag::USES, earlier)
    }

    /// Whether `later` makes one of these uses of anything that `earlier` writes.
    pub fn meets_writes(&self, later: &Footprint, uses: u16, earlier: &Footprint) -> bool {
        let meets = |write: &Touch| {
            self.of(later).iter().fold(false, |meets, touch| meets | touch.is(uses) & touch.span.overlaps(write.span))
        };
        writes(self.of(earlier)).any(meets)
    }
}

/// A set of registers, with room for some numbers past [`REGISTERS_END`].
#[derive(Clone, Debug, Default)]
pub(super) struct SpanSet([u64; 32]);

impl SpanSet {
    /// Takes the part of a span that lies in its first word, and gives that word and its bits.
    #[inline]
    fn take_word(span: &mut Span) -> (usize, u64) {
        let (word, bits) = (span.start / 64, span.ones() << (span.start % 64));
        span.start = (word + 1) * 64;
        (word.into(), bits)
    }

    #[inline]
    pub fn insert(&mut self, mut span: Span) {
        while span.start < span.end {
            let (word, bits) = Self::take_word(&mut span);
            self.0[word] |= bits;
        }
    }

    #[inline]
    pub fn meets(&self, mut span: Span) -> bool {
        let mut met = 0;
        while span.start < span.end {
            let (word, bits) = Self::take_word(&mut span);
            met |= self.0[word] & bits;
        }
        met != 0
    }
}

/// The positions of the bits that are set.
#[inline]
pub(super) fn members(set: impl Into<u128>) -> impl Iterator<Item = usize> {
    let mut left = set.into();
    std::iter::from_fn(move || {
        let member = (left != 0).then(|| left.trailing_zeros() as usize)?;
        left &= left - 1;
        Some(member)
    })
}
