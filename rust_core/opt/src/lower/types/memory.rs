//! Cuts loads and stores into accesses that are one instruction each.

use amdgpu_ir::{Access, AddressSpace, Flags, Op, Ordering, Result, Type, Value};

use super::bits::{Piece, Row};
use super::{Lane, Lanes, Legalizer};

impl Legalizer<'_> {
    fn space_of(&self, pointer: Value) -> AddressSpace {
        self.b.context.types.address_space(self.b.ty(pointer)).expect("an access has a pointer")
    }

    /// The bytes that the first instruction takes of an access.
    fn next_access(&self, inst: Value, offset: u64, remaining: u64) -> Option<u64> {
        let (space, access) =
            (self.space_of(self.b.function.arg(inst, 0)), self.b.function.access(inst).at_offset(offset));
        let is_read_only = access.unclobbered || access.invariant || space == AddressSpace::CONSTANT;
        let may_be_scalar = self.b.function[inst].op == Op::Load && is_read_only && access.is_plain();
        self.target.widest_access(space, access.align(), remaining, may_be_scalar)
    }

    /// Of a load or store with whole types.
    pub(super) fn is_one_access(&self, inst: Value) -> bool {
        let function = &*self.b.function;
        let ty = self.b.ty(if function[inst].op == Op::Load { inst } else { function.arg(inst, 1) });
        let (access, bytes) = (function.access(inst), u64::from(self.bits(ty) / 8));
        access.narrow_bytes != 0 || bytes != 0 && self.next_access(inst, 0, bytes) == Some(bytes)
    }

    /// Each instruction's offset, bytes and access.
    fn plan(&self, inst: Value, ty: Type) -> Result<smallvec::SmallVec<[(u32, u32, Access); 4]>> {
        let (access, total) = (self.b.function.access(inst), self.b.context.types.store_size(ty));
        let (mut plan, mut offset) = (smallvec::SmallVec::new(), 0);
        while offset < total {
            let here = access.at_offset(offset);
            let Some(bytes) = self.next_access(inst, offset, total - offset) else {
                let space = self.space_of(self.b.function.arg(inst, 0)).0;
                return Err(self.error(format!("loads and stores in address space {space} are not supported")));
            };
            plan.push((offset as u32, bytes as u32, here));
            offset += bytes;
        }
        if access.ordering != Ordering::NotAtomic && (plan.len() > 1 || access.align() < total) {
            let message =
                format!("an atomic access of {total} bytes with an alignment of {} is not supported", access.align());
            return Err(self.error(message));
        }
        Ok(plan)
    }

    /// The type and access of one instruction that covers `bytes` of a value of type `ty`.
    fn piece_type(&mut self, ty: Type, bytes: u32, access: Access) -> (Type, Access) {
        let register = self.register_type(ty);
        match bytes {
            2 if self.b.context.types.scalar(ty) == Type::F16 => (Type::F16, access),
            1 | 2 => (Type::I32, Access { narrow_bytes: bytes as u8, ..access }),
            _ if self.bits(register) == 8 * bytes => (register, access),
            _ => (self.b.context.types.dword_tuple(bytes / 4), access),
        }
    }

    fn piece_pointer(&mut self, pointer: Value, offset: u32) -> Value {
        // A pointer that is accessed in all these bytes does not wrap.
        self.b.offset_pointer(pointer, offset.into(), Flags::IN_BOUNDS | Flags::NSW | Flags::NUW)
    }

    pub(super) fn load(&mut self, inst: Value, pointer: Value) -> Result<Lanes> {
        let ty = self.b.ty(inst);
        let mut row = Row::new();
        for (offset, bytes, access) in self.plan(inst, ty)? {
            let address = self.piece_pointer(pointer, offset);
            let lane = self.load_enclosing_dword(address, bytes, access).unwrap_or_else(|| {
                let (piece_type, access) = self.piece_type(ty, bytes, access);
                Lane::of(self.b.load(piece_type, address, access))
            });
            row.push(Piece { lane, start: 8 * offset, bits: 8 * bytes });
        }
        Ok(self.split_row(&row, ty))
    }

    /// The scalar unit loads only dwords. The segments that a kernel is launched with are whole, aligned dwords.
    fn load_enclosing_dword(&mut self, pointer: Value, bytes: u32, access: Access) -> Option<Lane> {
        if bytes >= 4 || !access.is_plain() || self.space_of(pointer) != AddressSpace::CONSTANT {
            return None;
        }
        let (base, offset) = self.b.function.split_constant_offset(self.b.context, pointer);
        let (known, skipped) = (&self.target.intrinsics, offset.rem_euclid(4) as u32);
        let id = self.b.function.intrinsic(base)?;
        if ![known.kernarg_pointer, known.dispatch_pointer].contains(&id) || skipped + bytes > 4 {
            return None;
        }
        let address = self.b.offset_pointer(base, offset - i64::from(skipped), Flags::IN_BOUNDS);
        Some(Lane::of(self.b.load(Type::I32, address, Access { align_log2: 2, ..access })).after(8 * skipped))
    }

    /// Lets a narrow load do the `sext` that is its only use.
    pub(super) fn extend_in_load(&mut self, inst: Value, operand: Value) -> bool {
        let ty = self.b.ty(inst);
        if self.b.function[operand].op != Op::Load || !matches!(self.b.ty(operand), Type::I8 | Type::I16) {
            return false;
        }
        let load = self.lanes(operand)[0].source;
        let is_narrow = self.b.function[load].op == Op::Load
            && 8 * u32::from(self.b.function.access(load).narrow_bytes) == self.bits(self.b.ty(operand));
        if !is_narrow || self.bits(ty) > 64 || self.extended_loads.binary_search(&operand).is_err() {
            return false;
        }
        self.b.function[load].imm = Access { sign_extends: true, ..self.b.function.access(load) }.to_imm();
        let extended = self.in_carrier(load, ty);
        self.define(inst, &[Lane::of(extended)]);
        true
    }

    pub(super) fn store(&mut self, inst: Value, pointer: Value, value: Value) -> Result<()> {
        let ty = self.b.ty(value);
        let row = self.stored_row(value);
        for (offset, bytes, access) in self.plan(inst, ty)? {
            let (piece_type, access) = self.piece_type(ty, bytes, access);
            let piece = self.at_definition(value, |this| this.assemble(&row, 8 * offset, 8 * bytes, piece_type));
            if self.b.function[piece].op != Op::Undef || !access.is_plain() {
                let address = self.piece_pointer(pointer, offset);
                self.b.store(address, piece, access);
            }
        }
        self.b.function.erase(inst);
        Ok(())
    }

    /// A value's bits, with zeros up to the end of each byte that is only partly filled.
    fn stored_row(&mut self, value: Value) -> Row {
        let (pieces, mut row) = (self.row_of(value), Row::new());
        for (index, &piece) in pieces.iter().enumerate() {
            let end = piece.start + piece.bits;
            row.push(piece);
            if end % 8 != 0 && pieces.get(index + 1).is_none_or(|next| next.start != end) {
                row.push(Piece { lane: Lane::of(self.b.i32(0)), start: end, bits: 8 - end % 8 });
            }
        }
        row
    }
}
