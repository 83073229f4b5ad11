//! Where values are: constants, parts of tuples, and moves between register classes.

use std::hash::{Hash, Hasher};

use amdgpu_ir::{EntityRef, Op, Result, SecondaryMap, SymbolId, Type, Value};
use amdgpu_isa::RegClass;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::selector::Selector;
use crate::mir::{Inst, Kind, Operand, Part, VReg};

/// The most dwords that one value may have.
pub(super) const MAX_DWORDS: u32 = 128;
/// A copy is made anew if it was last used this many instructions ago, so that it does not hold a register for long.
const REUSE_DISTANCE: usize = 160;
/// The dwords of constants that may be made in front of one nest of loops: scalar, then vector.
const HOISTED_DWORDS: [u8; 2] = [24, 6];

pub(super) type OperandList = SmallVec<[Operand; 8]>;

/// What each concatenation was made from.
pub(super) struct Pieces {
    ranges: SecondaryMap<VReg, (u32, u32)>,
    pool: Vec<Operand>,
}

impl Pieces {
    pub fn new(registers: usize) -> Pieces {
        Pieces { ranges: SecondaryMap::with_capacity(registers), pool: Vec::with_capacity(64) }
    }

    fn of(&self, reg: VReg) -> &[Operand] {
        let (start, end) = self.ranges[reg];
        &self.pool[start as usize..end as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Made {
    /// An operand in a class, with this many dwords.
    Moved(Operand, RegClass, u8),
    Address(SymbolId),
    Sum(Operand, i64),
}

/// One word tells nearly all apart, and takes far less code than hashing each field.
impl Hash for Made {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let word = |operand| match operand {
            Operand::Virtual(part) => part.reg.index() as u64 * 128 + u64::from(part.first),
            Operand::Const(bits) => bits,
            Operand::Physical(_) | Operand::Off => 0,
        };
        state.write_u64(match *self {
            Made::Moved(operand, ..) => word(operand),
            Made::Address(symbol) => symbol.index() as u64,
            Made::Sum(operand, addend) => word(operand).rotate_left(32) ^ addend as u64,
        });
    }
}

/// Registers that selection made for its own needs, and may use again.
#[derive(Default)]
pub(super) struct Reuse {
    /// With the length of the block when each was last used.
    in_block: FxHashMap<Made, (Operand, usize)>,
    hoisted: FxHashMap<Made, Operand>,
    hoisted_dwords: [u8; 2],
    /// The position in front of the outermost loop around the block.
    preheader: Option<u32>,
}

impl Reuse {
    pub fn enter_block(&mut self, position: u32, loop_depth: u8) {
        self.forget_block();
        if loop_depth > 0 {
            self.preheader.get_or_insert_with(|| position - 1);
        } else if self.preheader.take().is_some() {
            self.hoisted.clear();
            self.hoisted_dwords = [0; 2];
        }
    }

    /// Also after a call, across which a register costs more than making its contents again.
    pub fn forget_block(&mut self) {
        if self.in_block.capacity() > 256 {
            self.in_block = FxHashMap::default()
        } else if !self.in_block.is_empty() {
            self.in_block.clear()
        }
    }
}

impl Selector<'_> {
    pub fn dwords(&self, value: Value) -> u8 {
        self.dwords_of(self.function[value].ty)
    }

    pub fn dwords_of(&self, ty: Type) -> u8 {
        if ty == Type::I1 { self.isa.mask_dwords() } else { self.context.types.dwords(ty).min(MAX_DWORDS) as u8 }
    }

    #[inline]
    pub fn is_vector(&self, operand: Operand) -> bool {
        self.machine.class_of(operand).is_some_and(|class| class != RegClass::Sgpr)
    }

    pub fn all_lanes(&self) -> Operand {
        Operand::Const(u64::MAX >> (64 - self.isa.limits.wave_size))
    }

    /// `Off` if it is undefined.
    #[inline]
    pub fn operand(&mut self, value: Value) -> Operand {
        let data = &self.function[value];
        match data.op {
            Op::Const if data.ty == Type::I1 && data.imm != 0 => self.all_lanes(),
            Op::Const => Operand::Const(data.imm),
            Op::ConstAggregate => self.constant_tuple(value),
            Op::Global => self.symbol_address(SymbolId::new(data.imm as usize)),
            Op::PtrAdd if self.knowledge.uses.is_only_an_offset(self.function, value) => self.offset_pointer(value),
            _ => self.operands[value.index()],
        }
    }

    /// Adds an offset that an access could not hold after all.
    #[cold]
    fn offset_pointer(&mut self, pointer: Value) -> Operand {
        let (function, mut base, mut offset) = (self.function, pointer, 0i64);
        while self.knowledge.uses.is_only_an_offset(function, base) {
            offset = offset.wrapping_add(function[function.arg(base, 1)].imm as i64);
            base = function.arg(base, 0);
        }
        let base = self.operand(base);
        self.add_constant(base, offset, self.dwords(pointer))
    }

    fn constant_tuple(&mut self, value: Value) -> Operand {
        let (mut dwords, mut bit) = (OperandList::new(), 0);
        for member in self.function.args(value) {
            let (operand, bits) = (self.operand(member), self.context.types.bits(self.function[member].ty));
            match (dwords.last_mut(), operand) {
                (Some(Operand::Const(word)), Operand::Const(field)) if bit % 32 != 0 => *word |= field << (bit % 32),
                _ if bit % 32 != 0 => {}
                (_, Operand::Off) if bits < 32 => dwords.push(Operand::Const(0)),
                _ => dwords.extend((0..self.dwords(member)).map(|dword| operand.slice(dword, 1))),
            }
            bit += bits;
        }
        self.concat(&dwords)
    }

    fn symbol_address(&mut self, id: SymbolId) -> Operand {
        let Some(symbol) = self.symbols[id].reference else {
            self.unresolved.get_or_insert((id, self.loc));
            return Operand::Off;
        };
        self.invariant(Made::Address(id), RegClass::Sgpr, 2, Kind::Address { symbol }, &[])
    }

    /// Runs `make` unless it ran a short while ago in this block.
    pub fn reused(&mut self, key: Made, make: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let now = self.insts.len();
        if let Some((operand, last_use)) = self.reuse.in_block.get_mut(&key)
            && now - *last_use < REUSE_DISTANCE
        {
            *last_use = now;
            return *operand;
        }
        let operand = make(self);
        self.reuse.in_block.reserve(if self.reuse.in_block.is_empty() { 14 } else { 1 });
        self.reuse.in_block.insert(key, (operand, now));
        operand
    }

    /// The result of an instruction with no register operands, which is made outside loops while there is room.
    fn invariant(&mut self, key: Made, class: RegClass, dwords: u8, kind: Kind, uses: &[Operand]) -> Operand {
        if let Some(preheader) = self.reuse.preheader {
            if let Some(&operand) = self.reuse.hoisted.get(&key) {
                return operand;
            }
            let file = usize::from(class != RegClass::Sgpr);
            if dwords <= 2 && self.reuse.hoisted_dwords[file] + dwords <= HOISTED_DWORDS[file] {
                self.reuse.hoisted_dwords[file] += dwords;
                let result = self.machine.add_register(class, dwords);
                self.bodies[preheader as usize].insts.push(Inst::new(kind, &[result], uses, self.loc));
                self.reuse.hoisted.insert(key, result);
                return result;
            }
        }
        self.reused(key, |this| {
            let result = this.machine.add_register(class, dwords);
            this.push(kind, &[result], uses);
            result
        })
    }

    /// The operand in a register of this class. A vector that goes to a scalar register must be uniform.
    pub fn in_class(&mut self, operand: Operand, class: RegClass, dwords: u8) -> Operand {
        let key = Made::Moved(operand, class, dwords);
        match operand {
            _ if self.machine.class_of(operand) == Some(class) => operand,
            Operand::Const(_) if dwords <= 4 => self.invariant(key, class, dwords, Kind::Copy, &[operand]),
            Operand::Virtual(_) => self.reused(key, |this| this.copied(operand, class, dwords)),
            _ => self.copied(operand, class, dwords),
        }
    }

    /// A new register with the same contents.
    pub fn copied(&mut self, operand: Operand, class: RegClass, dwords: u8) -> Operand {
        let result = self.machine.add_register(class, dwords);
        self.copy(result, operand);
        result
    }

    pub fn copy(&mut self, to: Operand, from: Operand) {
        let (to_vector, from_vector) = (self.is_vector(to), self.is_vector(from));
        let pieces = from.part().filter(|part| self.is_whole(*part)).map_or(&[][..], |part| self.pieces.of(part.reg));
        if from == Operand::Off {
            self.push(Kind::Undef, &[to], &[]);
        } else if from_vector && !to_vector {
            let lanes: OperandList = (0..from.dwords()).map(|dword| self.first_lane(from, dword)).collect();
            self.push(if lanes.len() == 1 { Kind::Copy } else { Kind::Concat }, &[to], &lanes);
        } else if to_vector && !from_vector && !pieces.is_empty() {
            // Straight from the pieces, so that constants do not pass through scalar registers.
            self.insts.push(Inst::new(Kind::Concat, &[to], pieces, self.loc));
        } else {
            self.push(Kind::Copy, &[to], &[from]);
        }
    }

    fn first_lane(&mut self, tuple: Operand, dword: u8) -> Operand {
        let source = self.slice(tuple, dword, 1);
        if !self.is_vector(source) {
            return source;
        }
        let result = self.machine.add_register(RegClass::Sgpr, 1);
        self.push(Kind::Real(self.target.roles.read_first_lane), &[result], &[source]);
        result
    }

    fn is_whole(&self, part: Part) -> bool {
        part.dwords == self.machine.registers[part.reg].dwords
    }

    /// Looks through concatenations, so that a tuple that is only taken apart again is never made.
    pub fn slice(&self, whole: Operand, first: u8, dwords: u8) -> Operand {
        let mut found = whole.slice(first, dwords);
        'search: while let Operand::Virtual(part) = found {
            let mut start = 0;
            for &piece in self.pieces.of(part.reg) {
                if start <= part.first && part.first + dwords <= start + piece.dwords() {
                    found = piece.slice(part.first - start, dwords);
                    continue 'search;
                }
                start += piece.dwords();
            }
            break;
        }
        found
    }

    /// Appends an operand as pieces of a concatenation, in which a constant or `Off` is one dword.
    pub fn add_piece(pieces: &mut OperandList, operand: Operand, dwords: u8) {
        match (pieces.last_mut(), operand) {
            (Some(Operand::Virtual(last)), Operand::Virtual(next))
                if last.reg == next.reg && last.first + last.dwords == next.first =>
            {
                last.dwords += next.dwords;
            }
            _ if operand.is_register() => pieces.push(operand),
            _ => pieces.extend((0..dwords).map(|dword| operand.slice(dword, 1))),
        }
    }

    pub fn concat_values(&mut self, value: Value) -> Result<Operand> {
        if self.context.types.dwords(self.function[value].ty) > MAX_DWORDS {
            return self.error(format!("a value in registers may have at most {MAX_DWORDS} dwords"));
        }
        let mut pieces = OperandList::new();
        for arg in self.function.args(value) {
            Self::add_piece(&mut pieces, self.operand(arg), self.dwords(arg));
        }
        Ok(self.concat(&pieces))
    }

    pub fn concat(&mut self, pieces: &[Operand]) -> Operand {
        match *pieces {
            [only] => return only,
            [Operand::Const(low), Operand::Const(high)] => return Operand::Const(low & 0xffff_ffff | high << 32),
            [first @ (Operand::Off | Operand::Const(0)), ..] if pieces.iter().all(|&piece| piece == first) => {
                return first;
            }
            _ => {}
        }
        let class = if pieces.iter().any(|&piece| self.is_vector(piece)) { RegClass::Vgpr } else { RegClass::Sgpr };
        let result = self.machine.add_register(class, pieces.iter().map(|piece| piece.dwords()).sum());
        self.push(Kind::Concat, &[result], pieces);
        let start = self.pieces.pool.len() as u32;
        self.pieces.pool.extend_from_slice(pieces);
        self.pieces.ranges[result.part().expect("it is virtual").reg] = (start, start + pieces.len() as u32);
        result
    }
}
