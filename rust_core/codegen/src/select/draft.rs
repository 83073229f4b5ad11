//! A real instruction while its operands are gathered and fitted.

use amdgpu_ir::Loc;
use amdgpu_isa::{Form, MAX_OPERANDS, Modifiers, Opcode};
use cranelift_entity::packed_option::PackedOption;

use crate::mir::{Inst, Kind, MemoryId, Operand, Operands};

/// A DPP form may have one more than its row.
const CAPACITY: usize = (MAX_OPERANDS + 1).next_power_of_two();

pub(super) struct Draft {
    pub opcode: Opcode,
    pub form: Form,
    pub mods: Modifiers,
    pub memory: PackedOption<MemoryId>,
    pub def_count: usize,
    count: usize,
    operands: [Operand; CAPACITY],
}

impl Draft {
    #[inline]
    pub fn new(opcode: Opcode, form: Form) -> Draft {
        let (mods, operands) = (Modifiers::NONE, [Operand::Off; CAPACITY]);
        Draft { opcode, form, mods, memory: None.into(), def_count: 0, count: 0, operands }
    }

    /// Defs come before all uses.
    #[inline]
    pub fn add_def(&mut self, def: Operand) {
        self.add_use(def);
        self.def_count = self.count;
    }

    #[inline]
    pub fn add_use(&mut self, operand: Operand) {
        self.operands[self.count] = operand;
        self.count += 1;
    }

    #[inline]
    pub fn operands(&self) -> &[Operand] {
        &self.operands[..self.count]
    }

    #[inline]
    pub fn uses(&mut self) -> &mut [Operand] {
        &mut self.operands[self.def_count..self.count]
    }

    #[inline]
    pub fn finish(&self, loc: Loc) -> Inst {
        let operands = match self.operands.first_chunk() {
            Some(&inline) if self.count <= Operands::new().inline_size() => {
                Operands::from_buf_and_len(inline, self.count)
            }
            _ => Operands::from_slice(self.operands()),
        };
        let Draft { opcode, form, mods, memory, .. } = *self;
        Inst { kind: Kind::Real(opcode), form, def_count: self.def_count as u8, mods, loc, memory, operands }
    }
}
