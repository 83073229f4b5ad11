//! DWARF 4 line tables, with the compilation unit that tools find them through.

use amdgpu_object::{
    Binding, Image, R_AMDGPU_ABS32, R_AMDGPU_ABS64, Relocation, Section, SectionKind, Symbol, Visibility,
};

use super::{Finished, LineTable, SourcePlace};

const VERSION: [u8; 2] = [4, 0];
const ADDRESS_SIZE: u8 = 8;
/// Addresses advance by whole dwords.
const INSTRUCTION_SIZE: u32 = 4;

// The opcodes of a line program, and how many operands each standard one takes.
const EXTENDED: u8 = 0;
const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];

const UNIT: u8 = 1;
const FUNCTION: u8 = 2;
/// For each kind of entry: its number, its tag, whether it has children, then attributes with their forms.
#[rustfmt::skip]
const ABBREVIATIONS: &[u8] = &[
    // Name, directory, line table, address, size.
    UNIT, 0x11, 1, 0x03, 0x08, 0x1b, 0x08, 0x10, 0x17, 0x11, 0x01, 0x12, 0x06, 0, 0,
    // Name, address, size.
    FUNCTION, 0x2e, 0, 0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0, 0,
    0,
];

/// A section in the making.
struct Writer {
    section: usize,
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

impl Writer {
    /// Starts with room for the unit's length.
    fn new(section: usize) -> Self {
        Self { section, bytes: [&[0; 4][..], &VERSION].concat(), relocations: Vec::new() }
    }

    /// LEB128.
    fn number(&mut self, mut value: i64, signed: bool) {
        loop {
            let low = value as u8 & 0x7f;
            value >>= 7;
            if value == if signed && low & 0x40 != 0 { -1 } else { 0 } {
                return self.bytes.push(low);
            }
            self.bytes.push(low | 0x80);
        }
    }

    fn operation(&mut self, opcode: u8, operand: i64) {
        self.bytes.push(opcode);
        self.number(operand, opcode == ADVANCE_LINE);
    }

    /// An empty string would end the list that it is in.
    fn string(&mut self, text: &str) {
        let text = text.trim_matches('\0');
        self.bytes.extend(if text.is_empty() { "." } else { text }.bytes().filter(|&byte| byte != 0).chain([0]));
    }

    fn reference(&mut self, kind: u32, symbol: usize) {
        let offset = self.bytes.len() as u64;
        self.relocations.push(Relocation { section: self.section, offset, kind, symbol, addend: 0 });
        self.bytes.extend(&[0; 8][..if kind == R_AMDGPU_ABS64 { 8 } else { 4 }]);
    }

    fn range(&mut self, symbol: usize, size: u64) {
        self.reference(R_AMDGPU_ABS64, symbol);
        self.bytes.extend((size as u32).to_le_bytes());
    }

    /// Fills in the length field at `offset` with the size of all that follows it.
    fn close(&mut self, offset: usize) {
        let length = (self.bytes.len() - offset - 4) as u32;
        self.bytes[offset..][..4].copy_from_slice(&length.to_le_bytes());
    }

    fn finish(mut self, name: &'static str, image: &mut Image) {
        self.close(0);
        image.sections.push(Section::new(name, SectionKind::Debug, 1, self.bytes));
        image.relocations.extend(self.relocations);
    }
}

fn line_program(image: &Image, functions: &[Finished], table: &LineTable) -> Writer {
    let mut out = Writer::new(image.sections.len());
    let header = out.bytes.len();
    // One operation an instruction, each a statement. Special opcodes are not used, so their ranges are arbitrary.
    out.bytes.extend([0, 0, 0, 0, INSTRUCTION_SIZE as u8, 1, 1, 0, 1, OPERAND_COUNTS.len() as u8 + 1]);
    out.bytes.extend(OPERAND_COUNTS);
    table.files.iter().for_each(|(directory, _)| out.string(directory));
    out.bytes.push(0);
    for (directory, (_, name)) in (1..).zip(&table.files) {
        out.string(name);
        [directory, 0, 0].into_iter().for_each(|field| out.number(field, false));
    }
    out.bytes.push(0);
    out.close(header);

    for (index, (function, symbol)) in functions.iter().zip(&image.symbols).enumerate() {
        out.bytes.extend([EXTENDED, ADDRESS_SIZE + 1, SET_ADDRESS]);
        out.reference(R_AMDGPU_ABS64, index);
        let (mut address, mut last) = (symbol.offset as u32, None);
        for &(offset, location) in &function.encoded.lines {
            let Some(place) = table.place(location).filter(|&place| Some(place) != last) else { continue };
            // The first row also covers what comes before it in the function.
            let offset = if last.is_some() { offset } else { address };
            let before = last.replace(place).unwrap_or(SourcePlace { file: 0, line: 1, column: 0 });
            out.operation(ADVANCE_PC, ((offset - address) / INSTRUCTION_SIZE).into());
            out.operation(ADVANCE_LINE, i64::from(place.line) - i64::from(before.line));
            out.operation(SET_COLUMN, place.column.into());
            if place.file != before.file {
                out.operation(SET_FILE, i64::from(place.file) + 1);
            }
            out.bytes.push(COPY);
            address = offset;
        }
        out.operation(ADVANCE_PC, (((symbol.offset + symbol.size) as u32 - address) / INSTRUCTION_SIZE).into());
        out.bytes.extend([EXTENDED, 1, END_SEQUENCE]);
    }
    out
}

/// A symbol for the start of the last section, whose place a linker may change.
fn mark_last_section(image: &mut Image) -> usize {
    let section = image.sections.len() - 1;
    image.symbols.push(Symbol {
        name: format!("{}$start", image.sections[section].name),
        section: Some(section),
        offset: 0,
        size: 0,
        is_function: false,
        binding: Binding::Local,
        visibility: Visibility::Default,
    });
    image.symbols.len() - 1
}

pub(super) fn add_line_tables(image: &mut Image, functions: &[Finished], table: &LineTable) {
    let (Some((directory, name)), Some(last)) = (table.files.first(), functions.len().checked_sub(1)) else { return };
    line_program(image, functions, table).finish(".debug_line", image);
    let lines = mark_last_section(image);
    image.sections.push(Section::new(".debug_abbrev", SectionKind::Debug, 1, ABBREVIATIONS.into()));
    let abbreviations = mark_last_section(image);

    let mut out = Writer::new(image.sections.len());
    out.reference(R_AMDGPU_ABS32, abbreviations);
    out.bytes.extend([ADDRESS_SIZE, UNIT]);
    out.string(name);
    out.string(directory);
    out.reference(R_AMDGPU_ABS32, lines);
    out.range(0, image.symbols[last].offset + image.symbols[last].size);
    for (index, symbol) in image.symbols[..=last].iter().enumerate() {
        out.bytes.push(FUNCTION);
        out.string(&symbol.name);
        out.range(index, symbol.size);
    }
    out.bytes.push(0);
    out.finish(".debug_info", image);
}
