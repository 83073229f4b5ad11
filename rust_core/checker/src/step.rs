//! One instruction, and the registers that it touches.

use std::ops::Range;

use amdgpu_emulator::{Indexing, register_half};
use amdgpu_isa::{Decoded, Implicit, Inst, Isa, Kinds, OpInfo, Operand, Reg, RegClass, Role};
use smallvec::SmallVec;

/// Registers of all files in one numbering, which starts with the scalar ones of [`Reg`].
pub type Places = Range<u16>;

pub const HARDWARE_REGISTERS: Places = 256..320;
pub const VGPRS: Places = 512..1568;
pub const AGPRS: Places = 1600..1900;

pub fn overlap(a: &Places, b: &Places) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn places_of(reg: Reg) -> Places {
    let first = match reg.class {
        RegClass::Sgpr => 0,
        RegClass::Vgpr => VGPRS.start,
        RegClass::Agpr => AGPRS.start,
    };
    first + reg.index..first + reg.end()
}

#[derive(Debug, Clone)]
pub struct Touch {
    pub places: Places,
    pub written: bool,
    /// Whether it is the high half of its register, if it is only one.
    pub half: Option<bool>,
    /// Its number among the defs or among the uses, and its role. An implicit register has neither.
    pub operand: Option<(u8, Role)>,
}

pub struct Step {
    pub address: u64,
    pub size: u32,
    /// The first of a dual-issue pair stands for both, whose touches are merged.
    pub inst: Inst,
    pub has_literal: bool,
    pub touches: SmallVec<[Touch; 6]>,
}

impl Step {
    pub fn new(isa: &Isa, address: u64, decoded: &Decoded, banks: u32) -> Self {
        let has_literal = decoded.inst.operands().iter().any(|operand| matches!(operand, Operand::Literal(_)));
        let mut step = Self { address, size: decoded.size, inst: decoded.inst, has_literal, touches: SmallVec::new() };
        for inst in [&decoded.inst].into_iter().chain(&decoded.dual) {
            let info = isa.info(inst.opcode);
            step.add_operands(info, &Indexing::apply(banks, info, inst));
            let implicit =
                [(Implicit::VCC, isa.vcc()), (Implicit::EXEC, isa.exec()), (Implicit::M0, Reg::sgpr(Reg::M0, 1))];
            for (flag, reg) in implicit {
                let accesses =
                    [(info.reads, false), (info.writes, true)].into_iter().filter(|(set, _)| set.contains(flag));
                step.touches.extend(accesses.map(|(_, written)| Touch {
                    places: places_of(reg),
                    written,
                    half: None,
                    operand: None,
                }));
            }
        }
        step
    }

    fn add_operands(&mut self, info: &OpInfo, inst: &Inst) {
        for (index, (operand, about)) in (0..).zip(inst.operands().iter().zip(&info.operands)) {
            let (places, written) = match (*operand, about.role) {
                // What an instruction keeps of its destination, it does not read through an operand port.
                (_, Role::Old) => continue,
                (Operand::Reg(reg), _) => (places_of(reg), index < info.defs),
                (Operand::Const(selector), Role::HardwareRegister) => {
                    let place = HARDWARE_REGISTERS.start + (selector & 63) as u16;
                    (place..place + 1, info.defs == 0)
                }
                _ => continue,
            };
            let number = index.checked_sub(info.defs).unwrap_or(index);
            let half = register_half(info, inst, index.into());
            self.touches.push(Touch { places, written, half, operand: Some((number, about.role)) });
        }
    }

    pub fn end(&self) -> u64 {
        self.address + u64::from(self.size)
    }

    pub fn touched(&self, written: bool) -> impl Iterator<Item = &Places> + Clone {
        self.touches.iter().filter(move |touch| touch.written == written).map(|touch| &touch.places)
    }

    pub fn overwrites_source(&self) -> bool {
        self.touched(true).any(|result| self.touched(false).any(|source| overlap(result, source)))
    }

    /// The 16-bit field of a SOPP or SOPK instruction.
    pub fn immediate(&self, isa: &Isa) -> u16 {
        let operands = self.inst.operands().iter().zip(&isa.info(self.inst.opcode).operands);
        let mut fields = operands.filter(|(_, about)| about.kinds.contains(Kinds::IMMEDIATE));
        fields.next_back().and_then(|(operand, _)| operand.constant()).unwrap_or(0) as u16
    }
}
