//! What the passes ask of every opcode, gathered from its row and its class.

use amdgpu_isa::{Flags, Isa, MAX_OPERANDS, OpInfo, Opcode, Unit};

use super::code::traits;
use super::footprint::{RegisterFacts, Unnamed, usages};
use super::target::{FinalizeTarget, Indexing};

bitflags::bitflags! {
    /// The passes that have to look closer at an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Concerns: u8 {
        /// It may need other instructions around it, or reach registers that it does not name.
        const ESCORTED = 1;
        /// It can be half of a pair.
        const PAIRS = 1 << 1;
        /// Vector instructions may move across it, as far as their registers allow.
        const PASSABLE = 1 << 2;
        /// It may wait, or be waited for, whatever its registers are.
        const WAITS = 1 << 3;
        /// It may be a wait or a nop.
        const HINT = 1 << 4;
        const REPLAYED = 1 << 5;
        const CLAUSE = 1 << 6;
        /// It is a call or a return, which only nodes can be.
        const LEAVES = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct OpcodeFacts {
    /// The `tag` of each operand's use.
    pub usages: [u16; MAX_OPERANDS],
    /// An index into [`FactTables::unnamed`].
    pub unnamed: u8,
    pub unit: Unit,
    pub class: u8,
    pub(super) concerns: Concerns,
}

impl OpcodeFacts {
    fn new(opcode: Opcode, info: &OpInfo, unnamed: u8, target: &FinalizeTarget) -> Self {
        let class = target.class(opcode);
        let has_steps = !(class.before.is_empty() && class.after.is_empty() && target.before_scratch_base.is_empty());
        let is_odd = class.drains_with_cache.is_some() || class.reads_past_source || class.indexing != Indexing::None;
        let is_arithmetic = (info.unit.is_valu() || info.unit == Unit::Salu) && info.unit != Unit::Matrix;
        let is_hint = info.flags.contains(Flags::HINT) || opcode == target.roles.nop.opcode();
        let is_queued = class.queues | class.waits_for | class.empties != 0 || class.source_queue.is_some();
        let conditions = [
            (Concerns::ESCORTED, has_steps || is_odd),
            (Concerns::PAIRS, target.dual_issue && info.flags.intersects(Flags::DUAL_X | Flags::DUAL_Y)),
            (Concerns::PASSABLE, is_arithmetic && !info.flags.intersects(Flags::SIDE_EFFECTS | Flags::BRANCH)),
            (Concerns::WAITS, is_queued || class.touches_lds || is_hint),
            (Concerns::HINT, is_hint),
            (Concerns::REPLAYED, class.replay_group != 0),
            (Concerns::CLAUSE, class.clause != 0),
        ];
        Self {
            usages: usages(info),
            unnamed,
            unit: info.unit,
            class: target.class_index(opcode),
            concerns: conditions.into_iter().filter(|it| it.1).map(|it| it.0).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FactTables {
    pub opcodes: Vec<OpcodeFacts>,
    pub(super) unnamed: Vec<Unnamed>,
    pub(super) registers: Vec<RegisterFacts>,
    /// A bit for each unit whose instructions may have a rare trait in any form.
    pub units_with_rare_traits: u16,
}

impl FinalizeTarget {
    pub(crate) fn facts(&self, isa: &Isa) -> &FactTables {
        self.facts.get_or_init(|| FactTables::new(self, isa))
    }
}

impl FactTables {
    #[cold]
    fn new(target: &FinalizeTarget, isa: &Isa) -> Self {
        let mut unnamed = Vec::new();
        let facts = |(index, info)| {
            let own = Unnamed::new(info, isa.mask_dwords());
            let number = unnamed.iter().position(|known| *known == own).unwrap_or_else(|| {
                unnamed.push(own);
                unnamed.len() - 1
            });
            OpcodeFacts::new(Opcode(index), info, number as u8, target)
        };
        let opcodes = (0..).zip(isa.rows()).map(facts).collect();
        // Counting sources takes a look at each, which only a rule that asks for the count is worth.
        let counts_sources = target.hazards.mentions(traits::SEVERAL_VGPR_SOURCES);
        let vector_units = [Unit::Valu, Unit::Trans, Unit::Double, Unit::Matrix].into_iter().filter(|_| counts_sources);
        let units_with_rare_traits = vector_units.chain([Unit::Buffer]).fold(0, |set, unit| set | 1 << unit as u8);
        Self { opcodes, unnamed, registers: RegisterFacts::all(isa.limits.sgprs), units_with_rare_traits }
    }
}
