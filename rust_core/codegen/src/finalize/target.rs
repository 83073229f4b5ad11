//! What finalisation knows of a processor: the result of `amdgpu_cc.targets.finalize.describe`.

use std::sync::OnceLock;

use amdgpu_isa::{Inst, Opcode, Operand, Reg};
use serde::Deserialize;
use smallvec::SmallVec;

use super::banks::Selection;
use super::hazards::HazardRules;
use super::kernel::Abi;
use super::memory_model::MemoryModel;
use super::opcodes::FactTables;
use super::sgpr_hazards::SgprHazard;
use super::waits::{CounterSet, QueueSet, WaitModel};

#[derive(Clone, Debug, Deserialize)]
pub struct FinalizeTarget {
    pub(super) abi: Abi,
    pub(super) roles: Roles,
    /// For each opcode, an index into `classes`.
    class_of: Vec<u8>,
    /// The first has no properties and no opcode.
    pub(super) classes: Vec<Class>,
    pub(super) waits: WaitModel,
    pub(super) hazards: HazardRules,
    pub(super) sgpr_hazard: Option<SgprHazard>,
    pub(super) memory_model: MemoryModel,
    /// Comes before an instruction that reads the base address of scratch memory.
    pub(super) before_scratch_base: Vec<Step>,
    pub(super) dual_issue: bool,
    pub(super) longest_clause: u32,
    pub(super) longest_nop: u32,
    #[serde(skip)]
    pub(super) facts: OnceLock<FactTables>,
}

impl FinalizeTarget {
    pub(super) fn class_index(&self, opcode: Opcode) -> u8 {
        self.class_of[opcode.index()]
    }

    pub(super) fn class(&self, opcode: Opcode) -> &Class {
        &self.classes[usize::from(self.class_index(opcode))]
    }
}

/// The instructions that finalisation makes. Comments name a template's arguments.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Roles {
    /// Wait states less one.
    pub nop: Template,
    pub end_program: Template,
    pub jump: Template,
    /// In the order of `Condition`.
    pub branches: [Template; 6],
    /// Link, target.
    pub call: Template,
    /// Address.
    pub ret: Template,
    /// Pair, high half. The first instruction gives the address of what follows it.
    pub get_pc: Vec<Template>,
    /// Register, addend: the low half, then the high half with the carry.
    pub add_halves: [Template; 2],
    /// By dwords, widest first. Destination, base.
    pub scalar_loads: Vec<(u8, Template)>,
    pub barrier: Vec<Step>,
    /// Brings VCCZ up to date, where writing half of VCC does not.
    pub refresh_vccz: Option<Template>,
    /// Exchanges two VGPRs.
    pub swap: Option<Template>,
    /// Each of these takes its 16-bit field.
    pub clause: Option<Template>,
    pub delay: Option<Template>,
    pub wait_alu: Option<Template>,
    pub set_banks: Option<Template>,
}

/// What a set of opcodes has in common.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Class {
    /// The queues that it stays in until it is complete.
    pub queues: QueueSet,
    /// The queue that it stays in until its sources may be overwritten.
    pub source_queue: Option<u8>,
    /// Queues that must be empty before it issues.
    pub waits_for: QueueSet,
    /// Queues that are empty once it has issued.
    pub empties: QueueSet,
    /// Queues that its results cannot overtake.
    pub stays_behind: QueueSet,
    pub touches_lds: bool,
    /// A copy that only asynchronous marks wait for, however it was tagged.
    pub asynchronous: bool,
    /// Neighbours with the same number, other than zero, may share an `s_clause`.
    pub clause: u8,
    /// Neighbours with the same number, other than zero, are replayed together after a page fault.
    pub replay_group: u8,
    pub indexing: Indexing,
    /// Misreads its first source if that is the last VGPR that the wave owns.
    pub reads_past_source: bool,
    /// Writes the MODE register, and with it the VGPR banks.
    pub resets_banks: bool,
    /// For each operand, on processors with VGPR banks.
    pub banks: Vec<Selection>,
    /// With all of these cache bits, and unless it is atomic, it must wait until these counters are zero.
    pub drains_with_cache: Option<(u8, CounterSet)>,
    pub before: Vec<Step>,
    pub after: Vec<Step>,
}

/// How an instruction reaches VGPRs that it does not name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Indexing {
    #[default]
    None,
    Itself,
    /// Vector instructions are indexed from here until one that `Ends`.
    Begins,
    Ends,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    Inst(Template),
    /// Waits until these counters are zero, unless they are known to be.
    Drain(CounterSet),
    /// Waits for copies from memory into LDS, other than asynchronous ones.
    FinishLdsCopies,
}

/// An instruction, some of whose operands are left open.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "TemplateDescription")]
pub(super) struct Template {
    inst: Inst,
    /// Each as an operand's index and an argument's.
    holes: SmallVec<[(u8, u8); 4]>,
}

impl Template {
    pub fn opcode(&self) -> Opcode {
        self.inst.opcode
    }

    pub fn fill(&self, arguments: &[Operand]) -> Inst {
        let mut inst = self.inst;
        for &(operand, argument) in &self.holes {
            inst.operands_mut()[usize::from(operand)] = arguments[usize::from(argument)];
        }
        inst
    }

    pub fn with_field(&self, field: u32) -> Inst {
        self.fill(&[Operand::Const(field.into())])
    }

    /// The constant that `with_field` would have been given to make `inst`.
    pub fn field_of(&self, inst: &Inst) -> Option<u32> {
        if inst.opcode != self.opcode() {
            return None;
        }
        let &(hole, _) = self.holes.first()?;
        let field = inst.operands()[usize::from(hole)].constant()? as u32;
        (self.with_field(field).operands() == inst.operands()).then_some(field)
    }
}

#[derive(Deserialize)]
struct TemplateDescription {
    opcode: Opcode,
    operands: Vec<OperandDescription>,
    cache: u8,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OperandDescription {
    Off,
    Const(i64),
    Sgpr(u16, u8),
    Vgpr(u16, u8),
    Argument(u8),
}

impl From<TemplateDescription> for Template {
    fn from(description: TemplateDescription) -> Self {
        let mut template = Self { inst: Inst::new(description.opcode, &[]), holes: SmallVec::new() };
        template.inst.mods.cache = description.cache;
        for (index, operand) in description.operands.into_iter().enumerate() {
            template.inst.push(match operand {
                OperandDescription::Off => Operand::Off,
                OperandDescription::Const(value) => Operand::Const(value as u64),
                OperandDescription::Sgpr(first, dwords) => Reg::sgpr(first, dwords).into(),
                OperandDescription::Vgpr(first, dwords) => Reg::vgpr(first, dwords).into(),
                OperandDescription::Argument(argument) => {
                    template.holes.push((index as u8, argument));
                    Operand::Off
                }
            });
        }
        template
    }
}
