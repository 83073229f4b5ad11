//! Fetches what later passes look up for each opcode. All at once, the misses overlap; one by one, they do not.

use amdgpu_ir::prefetch;
use amdgpu_isa::Opcode;

use crate::Target;

const PLACES: usize = 64;

/// Most of the opcodes of a function. Of two that share a place, one is forgotten.
pub(super) struct Opcodes([Opcode; PLACES]);

impl Default for Opcodes {
    fn default() -> Opcodes {
        Opcodes([Opcode::default(); PLACES])
    }
}

impl Opcodes {
    #[inline]
    pub fn add(&mut self, opcode: Opcode) {
        self.0[opcode.index() % PLACES] = opcode;
    }

    pub fn prefetch_rows(&self, target: &Target) {
        let (isa, profiles) = (&*target.isa, target.registers.profiles(&target.isa));
        let facts = target.finalize.facts(isa);
        for opcode in self.0 {
            prefetch(&profiles[opcode.index()]);
            prefetch(&facts.opcodes[opcode.index()]);
        }
        for opcode in self.0.into_iter().filter(|&opcode| opcode != Opcode::default()) {
            isa.plans_of(opcode).for_each(prefetch);
        }
    }
}
