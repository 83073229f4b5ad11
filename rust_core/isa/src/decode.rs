//! From bytes to instructions. A bit that no layout explains makes an instruction unknown.

use crate::constant::{inline_value, literal_value};
use crate::description::Encoding;
use crate::encode::TRAP_REGISTERS;
use crate::layout::{Coding, FIRST_VECTOR, HIGH_HALF, LITERAL, LITERAL64, Layout, Slot, extract};
use crate::{Decoded, Inst, Isa, IsaError, Kinds, Modifiers, Opcode, Operand, Reg, RegClass};
use std::cmp::Reverse;
use std::fmt::Write;

/// Candidates are kept by the top bits of their first dword.
const BUCKET_BITS: u8 = 9;

#[derive(Clone, Copy, Debug)]
struct Candidate {
    mask: u128,
    pattern: u128,
    opcode: Opcode,
    layout: u16,
}

#[derive(Clone, Debug)]
pub(crate) struct Decoder(Vec<Vec<Candidate>>);

fn bucket(bits: u128) -> usize {
    extract(bits, 32 - BUCKET_BITS, BUCKET_BITS) as usize
}

impl Decoder {
    fn new(isa: &Isa) -> Decoder {
        let mut buckets = vec![Vec::new(); 1 << BUCKET_BITS];
        for (index, row) in isa.tables.rows.iter().enumerate() {
            for &encoding in &row.3 {
                let candidate = isa.candidate(Opcode(index as u16), encoding);
                // Every setting of the top bits that operands can change.
                let free = bucket(!candidate.mask);
                for setting in std::iter::successors(Some(free), |&bits| bits.checked_sub(1).map(|next| next & free)) {
                    buckets[bucket(candidate.pattern) | setting].push(candidate);
                }
            }
        }
        for candidates in &mut buckets {
            candidates.sort_by_key(|candidate| Reverse(candidate.mask.count_ones()));
        }
        Decoder(buckets)
    }
}

/// An instruction's bytes, as one layout reads them.
struct Reader<'a> {
    bits: u128,
    after: &'a [u8],
    literal_words: u32,
}

impl Reader<'_> {
    fn is_set(&self, bit: Option<u8>) -> Option<bool> {
        bit.map(|bit| self.bits >> bit & 1 != 0)
    }

    fn dword(&mut self) -> Option<u32> {
        self.literal_words = self.literal_words.max(1);
        self.after.first_chunk().copied().map(u32::from_le_bytes)
    }

    fn two_dwords(&mut self) -> Option<u64> {
        self.literal_words = 2;
        self.after.first_chunk().copied().map(u64::from_le_bytes)
    }
}

impl Isa {
    /// The instruction at the start of `bytes`. Literals come back as `Operand::Literal`.
    pub fn decode(&self, bytes: &[u8]) -> Result<Decoded, IsaError> {
        let mut padded = [0; 16];
        let known = bytes.len().min(padded.len());
        padded[..known].copy_from_slice(&bytes[..known]);
        let bits = u128::from_le_bytes(padded);

        let candidates = &self.decoder.get_or_init(|| Decoder::new(self)).0[bucket(bits)];
        let single = candidates.iter().find_map(|candidate| self.read(candidate, bits, bytes));
        let decoded = single.map(|(inst, size)| Decoded { inst, dual: None, size });
        decoded.or_else(|| self.decode_dual(bits, bytes)).ok_or_else(|| {
            let mut message = format!("{} has no instruction that starts with", self.processor);
            for dword in 0..known.div_ceil(4).clamp(1, 3) {
                let _ = write!(message, " {:08x}", extract(bits, 32 * dword as u8, 32));
            }
            IsaError(message)
        })
    }

    fn decode_dual(&self, bits: u128, bytes: &[u8]) -> Option<Decoded> {
        let half = |rows: &[(Opcode, Encoding)]| {
            rows.iter().find_map(|&(opcode, encoding)| self.read(&self.candidate(opcode, encoding), bits, bytes))
        };
        self.tables.duals.iter().find_map(|format| {
            let (x, y) = (half(&format.x)?, half(&format.y)?);
            Some(Decoded { inst: x.0, dual: Some(y.0), size: x.1.max(y.1) })
        })
    }

    fn candidate(&self, opcode: Opcode, (index, number): Encoding) -> Candidate {
        let layout = self.layout(index);
        let mask = layout.identifying_bits();
        Candidate { mask, pattern: layout.pattern(number) & mask, opcode, layout: index }
    }

    /// The instruction and its size.
    #[inline]
    fn read(&self, candidate: &Candidate, bits: u128, bytes: &[u8]) -> Option<(Inst, u32)> {
        if bits & candidate.mask != candidate.pattern {
            return None;
        }
        self.read_as(candidate.opcode, self.layout(candidate.layout), bits, bytes)
    }

    fn read_as(&self, opcode: Opcode, layout: &Layout, bits: u128, bytes: &[u8]) -> Option<(Inst, u32)> {
        let mut reader = Reader { bits, after: bytes.get(4 * usize::from(layout.words)..)?, literal_words: 0 };
        let info = self.info(opcode);
        let mut inst = Inst::new(opcode, &[Operand::Off; crate::MAX_OPERANDS][..info.operands.len()]);
        inst.form = layout.form;
        for place in self.fields_of(layout) {
            inst.mods.set(place.field, place.read(bits, Modifiers::NONE.get(place.field)));
        }
        // Backwards, because the width of an address depends on the base that follows it.
        for index in (0..info.operands.len()).rev() {
            inst.operands_mut()[index] = self.read_operand(&mut inst, index, layout, &mut reader)?;
        }
        self.fill_tied(&mut inst, layout);
        Some((inst, 4 * (u32::from(layout.words) + reader.literal_words)))
    }

    pub(crate) fn fill_tied(&self, inst: &mut Inst, layout: &Layout) {
        for (index, expected) in self.info(inst.opcode).operands.iter().enumerate() {
            if self.slot(layout, index).coding == Coding::Tied {
                inst.operands_mut()[index] = inst.operands()[usize::from(expected.tied.unwrap_or(0))];
            }
        }
    }

    /// The value of an operand that takes no bits. A tied one comes later.
    pub(crate) fn implied_operand(&self, slot: &Slot) -> Option<Operand> {
        match slot.coding {
            Coding::Vcc => Some(self.vcc().into()),
            Coding::Absent | Coding::Tied => Some(Operand::Off),
            Coding::Zero => Some(Operand::Const(0)),
            _ => None,
        }
    }

    fn read_operand(&self, inst: &mut Inst, index: usize, layout: &Layout, reader: &mut Reader) -> Option<Operand> {
        let slot = self.slot(layout, index);
        let ty = self.info(inst.opcode).operands[index].ty;
        let dwords = self.operand_dwords(inst, index);
        let value = extract(reader.bits, slot.first, slot.width) as u16;
        let flag = reader.is_set(slot.flag);
        let takes_off = slot.kinds.contains(Kinds::OFF);
        let code = match slot.coding {
            Coding::Immediate => return Some(Operand::Const(value.into())),
            Coding::Literal if ty.constant_bits() == 64 => return reader.two_dwords().map(Operand::Literal),
            Coding::Literal => LITERAL,
            Coding::SplitSource if flag == Some(false) => FIRST_VECTOR + value,
            Coding::PairedVector => FIRST_VECTOR + 2 * value + u16::from(flag == Some(false)),
            Coding::Vector | Coding::Source if dwords == 0 || flag == Some(false) => return Some(Operand::Off),
            Coding::Vector => FIRST_VECTOR + value,
            Coding::Source | Coding::SplitSource
                if value << slot.shift == slot.off && (takes_off || slot.spells_off) =>
            {
                return takes_off.then_some(Operand::Off);
            }
            Coding::Source | Coding::SplitSource => value << slot.shift,
            _ => return self.implied_operand(slot),
        };
        let takes = |kind| slot.kinds.contains(kind).then_some(());
        if let Some(mut number) = code.checked_sub(FIRST_VECTOR) {
            if let (Some(bit), true) = (slot.half, slot.packs_half) {
                inst.mods.op_sel |= u8::from(number >= HIGH_HALF) << bit;
                number %= HIGH_HALF;
            }
            let is_agpr = reader.is_set(slot.accumulator).unwrap_or(!slot.kinds.contains(Kinds::VGPR));
            let (class, kind) = if is_agpr { (RegClass::Agpr, Kinds::AGPR) } else { (RegClass::Vgpr, Kinds::VGPR) };
            return takes(kind).map(|()| Reg::new(class, number, dwords).into());
        }
        if let Some(bits) = inline_value(code, ty) {
            return takes(Kinds::INLINE).map(|()| Operand::Const(bits));
        }
        match code {
            LITERAL => {
                takes(Kinds::LITERAL)?;
                Some(Operand::Literal(literal_value(reader.dword()?, ty, slot.signed)))
            }
            LITERAL64 if self.limits.literal64 && layout.words == 1 => {
                takes(Kinds::LITERAL)?;
                reader.two_dwords().map(Operand::Literal)
            }
            _ => takes(Kinds::SGPR).and(self.scalar_register(code, dwords)).map(Operand::Reg),
        }
    }

    fn scalar_register(&self, code: u16, dwords: u8) -> Option<Reg> {
        let reg = Reg::sgpr(code, dwords);
        if reg.end() <= self.limits.sgprs || TRAP_REGISTERS.contains(&code) && reg.end() <= TRAP_REGISTERS.end {
            return Some(reg);
        }
        self.tables.named_registers.iter().find(|named| (named.2, named.3) == (dwords, code)).map(|named| named.reg())
    }
}
