//! The registers that an instruction touches, in one numbering for all register files.

use amdgpu_isa::{Implicit, Inst, MAX_OPERANDS, OpInfo, Operand, Reg, Role};
use serde::Deserialize;

use super::kernel::Usage;
use super::opcodes::{FactTables, OpcodeFacts};

const SCALARS: u16 = 256;
/// The gap before it keeps the first VGPRs off the [`Marks`] of the first SGPRs.
pub(super) const FIRST_VGPR: u16 = SCALARS + 24;
pub(super) const FIRST_AGPR: u16 = FIRST_VGPR + 1024;
static FIRSTS: [u16; 3] = [0, FIRST_VGPR, FIRST_AGPR];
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

/// A set of registers folded into one word. Sets that share no bit share no register.
pub(super) type Marks = u64;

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
        self.ones().rotate_left(self.start.into())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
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

/// The file of a register, and the class that it is a numbered register of, or else three.
#[derive(Clone, Copy, Debug)]
pub(super) struct RegisterFacts {
    file: u16,
    numbered: u8,
}

impl RegisterFacts {
    /// For each register number. VCCZ and EXECZ are in no file.
    pub fn all(numbered_sgprs: u16) -> Vec<Self> {
        let facts = |number| match number {
            FIRST_AGPR.. => (tag::AGPR, 2),
            FIRST_VGPR.. => (tag::VGPR, 1),
            Reg::VCC..Reg::TTMP0 => (tag::VCC, 3),
            ..Reg::M0 => (tag::SGPR, if number < numbered_sgprs { 0 } else { 3 }),
            Reg::M0 => (tag::M0, 3),
            Reg::EXEC..128 => (tag::EXEC, 3),
            Reg::VCCZ | Reg::EXECZ => (0, 3),
            _ => (tag::SPECIAL, 3),
        };
        (0..REGISTERS_END).map(facts).map(|(file, numbered)| Self { file, numbered }).collect()
    }
}

/// The marks and the tags of some touches: of those that read, and of those that write.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Summary {
    marks: [Marks; 2],
    tags: [u16; 2],
}

impl Summary {
    #[inline(always)]
    fn add(&mut self, touch: Touch, marks: Marks) {
        let side = usize::from(touch.tags & tag::WRITE);
        self.marks[side] |= marks;
        self.tags[side] |= touch.tags;
    }
}

/// The registers that a row touches without naming them. That vector instructions read EXEC is left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Unnamed {
    summary: Summary,
    len: u8,
    touches: [Touch; 7],
}

impl Unnamed {
    pub fn new(info: &OpInfo, mask_dwords: u8) -> Self {
        let mut unnamed = Self::default();
        for (flag, span, file, reading) in [
            (Implicit::SCC, Span::new(Reg::SCC, 1), tag::SPECIAL, tag::OTHER),
            (Implicit::VCC, Span::new(Reg::VCC, mask_dwords.into()), tag::VCC, tag::MASK),
            (Implicit::EXEC, Span::new(Reg::EXEC, mask_dwords.into()), tag::EXEC, tag::OTHER),
            (Implicit::M0, Span::new(Reg::M0, 1), tag::M0, tag::OTHER),
        ] {
            for (flags, usage) in [(info.reads - Implicit::EXEC, reading), (info.writes, tag::WRITE)] {
                if flags.contains(flag) {
                    let touch = Touch { span, tags: usage | file };
                    unnamed.touches[usize::from(unnamed.len)] = touch;
                    unnamed.len += 1;
                    unnamed.summary.add(touch, span.marks());
                }
            }
        }
        unnamed
    }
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

/// The touch of VCCZ or EXECZ. A register that does not exist ends here too, on its way to being refused.
#[cold]
fn zero_flag(number: u16) -> (Touch, Marks) {
    let (index, file) = if number == Reg::VCCZ { (Reg::VCC, tag::VCC) } else { (Reg::EXEC, tag::EXEC) };
    let span = Span::new(index, 2);
    (Touch { span, tags: tag::ZERO_FLAG | file }, span.marks())
}

/// The touches of all the instructions of a function.
#[derive(Clone, Debug, Default)]
pub(super) struct Touches {
    all: Vec<Touch>,
    /// For each value of `RegisterFacts::numbered`, one past the highest register that is touched.
    ends: [u16; 4],
    files: Files,
}

impl Touches {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { all: Vec::with_capacity(capacity), ..Self::default() }
    }

    pub fn usage(&self) -> Usage {
        let [sgprs, vgprs, agprs] = [0, 1, 2].map(|class| self.ends[class].saturating_sub(FIRSTS[class]).into());
        Usage { sgprs, vgprs, agprs, vcc: self.files & files(tag::VCC) != 0 }
    }

    #[inline]
    pub fn of(&self, footprint: &Footprint) -> &[Touch] {
        &self.all[footprint.first as usize..][..footprint.len.into()]
    }

    #[inline(always)]
    pub fn add(&mut self, inst: &Inst, facts: &OpcodeFacts, tables: &FactTables) -> Footprint {
        let (first, unnamed) = (self.all.len(), &tables.unnamed[usize::from(facts.unnamed)]);
        let mut summary = unnamed.summary;
        for (operand, &usage) in inst.operands().iter().zip(&facts.usages) {
            let Operand::Reg(reg) = *operand else { continue };
            let span = Span::new(FIRSTS[reg.class as usize] + reg.index, reg.dwords.into());
            let (touch, marks) = match tables.registers.get(usize::from(span.start)) {
                Some(&RegisterFacts { file, numbered }) if file != 0 => {
                    let end = &mut self.ends[usize::from(numbered % 4)];
                    *end = span.end.max(*end);
                    // No tuple that has an encoding fills the word.
                    let ones = Marks::wrapping_shl(1, reg.dwords.into()) - 1;
                    (Touch { span, tags: usage | file }, ones.rotate_left(span.start.into()))
                }
                _ => zero_flag(span.start),
            };
            self.all.push(touch);
            summary.add(touch, marks);
        }
        // A copy of a fixed size needs no call and no loop.
        let end = self.all.len() + usize::from(unnamed.len);
        self.all.extend_from_slice(&unnamed.touches);
        self.all.truncate(end);
        let ([read_marks, written_marks], [read, written]) = (summary.marks, summary.tags);
        self.files |= files(read | written);
        let (read, written) = (files(read), files(written));
        Footprint { read_marks, written_marks, first: first as u32, len: (end - first) as u8, read, written }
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
