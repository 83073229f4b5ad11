//! Sections, symbols and relocations on their way to a file, and the relocatable form of that file.

use std::borrow::Cow;

use object::Endianness;
use object::elf;
use object::write::StringId;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};

use crate::{ELFOSABI_AMDGPU_HSA, FIRST_CODE_OBJECT_VERSION, Metadata, NOTE_OWNER, NT_AMDGPU_METADATA, ObjectError};

/// What a section holds, in the order in which a linked file lays them out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SectionKind {
    ReadOnly,
    Text,
    /// Constant once the loader has applied its relocations.
    RelocatedReadOnly,
    Data,
    Zeroed,
    /// Not loaded.
    Debug,
}

#[derive(Debug, Clone)]
pub struct Section {
    pub name: Cow<'static, str>,
    pub kind: SectionKind,
    pub align: u64,
    pub bytes: Vec<u8>,
    /// The size of a [`SectionKind::Zeroed`] section, which has no bytes.
    pub zeros: u64,
}

impl Section {
    pub fn new(name: impl Into<Cow<'static, str>>, kind: SectionKind, align: u64, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), kind, align, bytes, zeros: 0 }
    }

    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeros
    }

    pub(crate) fn header(&self, name: StringId, address: u64, offset: usize) -> SectionHeader {
        let flags = match self.kind {
            SectionKind::ReadOnly => elf::SHF_ALLOC,
            SectionKind::Text => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            SectionKind::RelocatedReadOnly | SectionKind::Data | SectionKind::Zeroed => elf::SHF_ALLOC | elf::SHF_WRITE,
            SectionKind::Debug => 0,
        };
        let kind = if self.kind == SectionKind::Zeroed { elf::SHT_NOBITS } else { elf::SHT_PROGBITS };
        SectionHeader {
            sh_addr: address,
            sh_addralign: self.align,
            ..section_header(name, kind, flags, offset, self.size())
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Binding {
    Local,
    #[default]
    Global,
    Weak,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Debug, Clone)]
pub struct Symbol {
    pub name: String,
    /// An index into [`Image::sections`]; `None` for a symbol that something else defines.
    pub section: Option<usize>,
    pub offset: u64,
    pub size: u64,
    pub is_function: bool,
    pub binding: Binding,
    pub visibility: Visibility,
}

impl Symbol {
    pub(crate) fn entry(&self, name: StringId, section: Option<SectionIndex>, value: u64, binding: Binding) -> Sym {
        let kind = match section {
            None => elf::STT_NOTYPE,
            Some(_) if self.is_function => elf::STT_FUNC,
            Some(_) => elf::STT_OBJECT,
        };
        let binding = match binding {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let st_other = match self.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let st_info = binding << 4 | kind;
        Sym { name: Some(name), section, st_info, st_other, st_shndx: 0, st_value: value, st_size: self.size }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Relocation {
    pub section: usize,
    pub offset: u64,
    /// One of the `R_AMDGPU_*` constants.
    pub kind: u32,
    /// An index into [`Image::symbols`].
    pub symbol: usize,
    pub addend: i64,
}

/// One compiled module.
#[derive(Debug, Clone, Default)]
pub struct Image {
    /// The ELF header's `e_flags`.
    pub flags: u32,
    /// The code object version.
    pub version: u8,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub relocations: Vec<Relocation>,
    pub metadata: Metadata,
}

pub(crate) const NOTE_ALIGN: usize = 4;

pub(crate) fn section_header(name: StringId, kind: u32, flags: u32, offset: usize, size: u64) -> SectionHeader {
    SectionHeader {
        name: Some(name),
        sh_type: kind,
        sh_flags: flags.into(),
        sh_addr: 0,
        sh_offset: offset as u64,
        sh_size: size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: NOTE_ALIGN as u64,
        sh_entsize: 0,
    }
}

/// Finishes a file's contents with its symbol and string tables, which `Writer` must have reserved in this order.
pub(crate) fn write_tables(writer: &mut Writer, symbols: impl Iterator<Item = Sym>) {
    writer.write_null_symbol();
    for symbol in symbols {
        writer.write_symbol(&symbol);
    }
    writer.write_shstrtab();
    writer.write_strtab();
    writer.write_null_section_header();
}

pub(crate) fn reserve_table_indexes(writer: &mut Writer) {
    writer.reserve_symtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_strtab_section_index();
}

pub(crate) fn reserve_tables(writer: &mut Writer) {
    writer.require_strtab();
    writer.reserve_symtab();
    writer.reserve_shstrtab();
    writer.reserve_strtab();
    writer.reserve_section_headers();
}

pub(crate) fn write_table_headers(writer: &mut Writer, local_symbols: usize) {
    writer.write_symtab_section_header(local_symbols as u32 + 1);
    writer.write_shstrtab_section_header();
    writer.write_strtab_section_header();
}

impl Image {
    pub(crate) fn write_header(&self, writer: &mut Writer, kind: u16) -> Result<(), ObjectError> {
        let header = FileHeader {
            os_abi: ELFOSABI_AMDGPU_HSA,
            abi_version: self.version - FIRST_CODE_OBJECT_VERSION,
            e_type: kind,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: self.flags,
        };
        writer.write_file_header(&header).map_err(|error| ObjectError(error.to_string()))
    }

    /// The contents of the `.note` section.
    pub(crate) fn note(&self) -> Result<Vec<u8>, ObjectError> {
        let mut note = Vec::with_capacity(2048);
        for word in [NOTE_OWNER.len() as u32 + 1, 0, NT_AMDGPU_METADATA] {
            note.extend(word.to_le_bytes());
        }
        note.extend(NOTE_OWNER);
        note.resize((note.len() + 1).next_multiple_of(NOTE_ALIGN), 0);
        let start = note.len();
        rmp_serde::encode::write_named(&mut note, &self.metadata).map_err(|error| ObjectError(error.to_string()))?;
        let size = (note.len() - start) as u32;
        note[4..8].copy_from_slice(&size.to_le_bytes());
        note.resize(note.len().next_multiple_of(NOTE_ALIGN), 0);
        Ok(note)
    }

    /// ELF names end at a zero byte, and the format has a limited number of sections.
    pub(crate) fn check_limits(&self) -> Result<(), ObjectError> {
        const MOST_SECTIONS: usize = 30_000;
        if self.sections.len() > MOST_SECTIONS {
            return Err(ObjectError(format!("a code object holds at most {MOST_SECTIONS} sections")));
        }
        let symbols = self.symbols.iter().map(|symbol| symbol.name.as_str());
        let mut names = symbols.chain(self.sections.iter().map(|section| &*section.name));
        match names.find(|name| name.contains('\0')) {
            Some(name) => Err(ObjectError(format!("the name {name:?} holds a zero byte"))),
            None => Ok(()),
        }
    }

    /// Indexes of the symbols with the local ones first, as ELF wants them, and how many those are.
    pub(crate) fn locals_first(&self, is_local: impl Fn(&Symbol) -> bool) -> (Vec<usize>, usize) {
        let mut order: Vec<usize> = (0..self.symbols.len()).collect();
        order.sort_by_key(|&index| !is_local(&self.symbols[index]));
        let locals = order.partition_point(|&index| is_local(&self.symbols[index]));
        (order, locals)
    }

    /// The image as an `ET_REL` file, for a linker.
    pub fn relocatable(&self) -> Result<Vec<u8>, ObjectError> {
        self.check_limits()?;
        let note = self.note()?;
        let mut relocations = vec![Vec::new(); self.sections.len()];
        for relocation in &self.relocations {
            relocations[relocation.section].push(relocation);
        }
        let rela_names: Vec<String> = self.sections.iter().map(|section| format!(".rela{}", section.name)).collect();
        let (order, locals) = self.locals_first(|symbol| symbol.binding == Binding::Local);

        let mut file = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut file);
        writer.reserve_file_header();
        writer.reserve_null_section_index();
        let note_name = writer.add_section_name(b".note");
        writer.reserve_section_index();
        let note_offset = writer.reserve(note.len(), NOTE_ALIGN);
        let mut placed = Vec::new();
        for ((section, entries), rela_name) in self.sections.iter().zip(&relocations).zip(&rela_names) {
            let name = writer.add_section_name(section.name.as_bytes());
            let index = writer.reserve_section_index();
            let offset = writer.reserve(section.bytes.len(), 8);
            let rela = (!entries.is_empty()).then(|| {
                writer.reserve_section_index();
                (writer.add_section_name(rela_name.as_bytes()), writer.reserve_relocations(entries.len(), true))
            });
            placed.push((index, section.header(name, 0, offset), rela));
        }
        reserve_table_indexes(&mut writer);
        writer.reserve_null_symbol_index();
        let mut symbol_indexes = vec![0; self.symbols.len()];
        let mut symbols = Vec::new();
        for index in order {
            let symbol = &self.symbols[index];
            let section = symbol.section.map(|section| placed[section].0);
            symbol_indexes[index] = writer.reserve_symbol_index(section).0;
            let name = writer.add_string(symbol.name.as_bytes());
            symbols.push(symbol.entry(name, section, symbol.offset, symbol.binding));
        }
        reserve_tables(&mut writer);

        self.write_header(&mut writer, elf::ET_REL)?;
        writer.write(&note);
        for (section, entries) in self.sections.iter().zip(&relocations) {
            writer.write_align(8);
            writer.write(&section.bytes);
            if !entries.is_empty() {
                writer.write_align_relocation();
            }
            for entry in entries {
                let (r_sym, r_type) = (symbol_indexes[entry.symbol], entry.kind);
                writer.write_relocation(true, &Rel { r_offset: entry.offset, r_sym, r_type, r_addend: entry.addend });
            }
        }
        write_tables(&mut writer, symbols.into_iter());
        let note_size = note.len() as u64;
        writer.write_section_header(&section_header(note_name, elf::SHT_NOTE, elf::SHF_ALLOC, note_offset, note_size));
        let symtab = writer.symtab_index();
        for ((index, header, rela), entries) in placed.iter().zip(&relocations) {
            writer.write_section_header(header);
            if let &Some((name, offset)) = rela {
                writer.write_relocation_section_header(name, *index, symtab, offset, entries.len(), true);
            }
        }
        write_table_headers(&mut writer, locals);
        Ok(file)
    }
}
