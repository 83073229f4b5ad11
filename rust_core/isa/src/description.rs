//! The compact form in which tables are described and stored. What rows share is pooled.

use crate::layout::{FieldBits, Layout, ModifierSyntax, Notation, Slot};
use crate::{Flags, Form, Implicit, Isa, Limits, NO_ENCODING, OffsetRange, OpInfo, Opcode, OperandInfo, Reg, Unit};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

/// All of an [`OpInfo`] that is not the row's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Shape {
    operands: SmallVec<[u16; 8]>,
    defs: u8,
    reads: Implicit,
    writes: Implicit,
    unit: Unit,
    flags: Flags,
    fields: u64,
    neg_mask: u8,
    abs_mask: u8,
    offsets: OffsetRange,
    access_bytes: u8,
    passes: u8,
    issue: u16,
    latency: u16,
}

/// A layout, and the number in its opcode field.
pub(crate) type Encoding = (u16, u16);

/// The canonical name, this processor's spelling and other spellings, parted by spaces; the shape;
/// the row with swapped sources; the encodings, in the order in which they are tried.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row(pub String, u16, Option<Opcode>, pub SmallVec<[Encoding; 6]>);

impl Row {
    pub fn shape(&self) -> u16 {
        self.1
    }
}

/// Another row that does the same in fewer bytes, if the operands suit it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shortcut {
    pub from: Opcode,
    pub to: Opcode,
    pub form: Form,
    /// For each new operand, the old one.
    pub operands: SmallVec<[u8; 8]>,
    /// An old operand that must be a constant, and its least and greatest value.
    pub constant: Option<(u8, i32, i32)>,
}

/// One way to issue two instructions at once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DualFormat {
    /// Sorted by row.
    pub x: Vec<(Opcode, Encoding)>,
    pub y: Vec<(Opcode, Encoding)>,
    /// A half may also be spelled as its row's name, with the second of these in place of the first at its start.
    pub prefixes: (String, String),
    /// One result must be in an even register and one in an odd.
    pub opposite_results: bool,
    /// For each source, the bits of the register number that choose its bank.
    pub bank_masks: [u16; 3],
    /// Both halves can read the very same register.
    pub shares_sources: bool,
    /// Two of this row have no bank conflict.
    pub conflict_free: Option<Opcode>,
}

/// A name, a scalar register's index and width, and its source code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct NamedRegister(pub String, pub u16, pub u8, pub u16);

impl NamedRegister {
    pub fn reg(&self) -> Reg {
        Reg::sgpr(self.1, self.2)
    }
}

/// DPP controls such as `row_shl:1`: the name, the first code, and the numbers that it takes, if any.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DppControl(pub String, pub u32, pub Option<(u32, u32)>);

impl DppControl {
    pub fn contains(&self, code: u32) -> bool {
        (self.1..=self.1 + self.2.map_or(0, |(least, most)| most - least)).contains(&code)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    pub processor: String,
    pub limits: Limits,
    pub features: Vec<String>,
    /// Sorted by name.
    pub rows: Vec<Row>,
    shapes: Vec<Shape>,
    operands: Vec<OperandInfo>,
    pub layouts: Vec<Layout>,
    pub slots: Vec<Slot>,
    pub fields: Vec<FieldBits>,
    pub syntax: Vec<ModifierSyntax>,
    pub notations: Vec<Notation>,
    /// Sorted by `from`.
    pub shortcuts: Vec<Shortcut>,
    pub duals: Vec<DualFormat>,
    pub named_registers: Vec<NamedRegister>,
    /// Beyond `quad_perm`. Only the last applies to 64-bit operands.
    pub dpp_controls: Vec<DppControl>,
    pub hardware_registers: Vec<(String, u32)>,
}

impl Description {
    fn info(&self, Row(names, shape, swapped, encodings): &Row) -> OpInfo {
        let shape = &self.shapes[usize::from(*shape)];
        let mut names = names.split(' ');
        let name = names.next().unwrap_or_default();
        let form_of = |encoding: &Encoding| self.layouts[usize::from(encoding.0)].form;
        let mut first_encodings = [NO_ENCODING; Form::COUNT];
        for (index, encoding) in encodings.iter().enumerate().rev() {
            first_encodings[form_of(encoding) as usize] = index as u8;
        }
        OpInfo {
            name: name.to_owned(),
            mnemonic: names.next().unwrap_or(name).to_owned(),
            operands: shape.operands.iter().map(|&index| self.operands[usize::from(index)]).collect(),
            defs: shape.defs,
            reads: shape.reads,
            writes: shape.writes,
            unit: shape.unit,
            flags: shape.flags,
            swapped: *swapped,
            fields: shape.fields,
            neg_mask: shape.neg_mask,
            abs_mask: shape.abs_mask,
            offsets: shape.offsets,
            access_bytes: shape.access_bytes,
            passes: shape.passes,
            issue: shape.issue,
            latency: shape.latency,
            encodings: encodings.iter().map(|encoding| (form_of(encoding), *encoding)).collect(),
            first_encodings,
            short: Default::default(),
            shortcuts: 0..0,
        }
    }
}

impl Serialize for Isa {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.tables.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Isa {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Isa, D::Error> {
        let tables = Description::deserialize(deserializer)?;
        let mut rows: Vec<OpInfo> = tables.rows.iter().map(|row| tables.info(row)).collect();
        let mut end = 0;
        for group in tables.shortcuts.chunk_by(|one, other| one.from == other.from) {
            rows[group[0].from.index()].shortcuts = end..end + group.len() as u16;
            end += group.len() as u16;
        }
        let mut isa = Isa {
            processor: tables.processor.clone(),
            limits: tables.limits.clone(),
            rows,
            tables,
            decoder: Default::default(),
            spellings: Default::default(),
            planned: Default::default(),
        };
        isa.make_plans();
        Ok(isa)
    }
}

impl Isa {
    #[inline]
    pub(crate) fn layout(&self, index: u16) -> &Layout {
        &self.tables.layouts[usize::from(index)]
    }

    pub(crate) fn encodings(&self, opcode: Opcode) -> impl Iterator<Item = (&Layout, u16)> {
        self.tables.rows[opcode.index()].3.iter().map(|&(layout, number)| (self.layout(layout), number))
    }

    pub(crate) fn slot(&self, layout: &Layout, operand: usize) -> &Slot {
        &self.tables.slots[usize::from(layout.slots[operand])]
    }

    pub(crate) fn fields_of<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = &'a FieldBits> {
        layout.fields.iter().map(|&index| &self.tables.fields[usize::from(index)])
    }

    pub(crate) fn syntax_of<'a>(&'a self, layout: &'a Layout) -> impl Iterator<Item = &'a ModifierSyntax> {
        layout.syntax.iter().map(|&index| &self.tables.syntax[usize::from(index)])
    }

    pub(crate) fn named_register(&self, reg: Reg) -> Option<&NamedRegister> {
        self.tables.named_registers.iter().find(|named| named.reg() == reg)
    }
}
