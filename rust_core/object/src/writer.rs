//! The parts of an ELF file that its linked and relocatable forms share, written in one pass.
//!
//! Every record of a 64-bit little-endian file is a few whole words, so records are arrays of words here.

use object::elf;

use crate::{Binding, ELFOSABI_AMDGPU_HSA, FIRST_CODE_OBJECT_VERSION, Image, Section, SectionKind, Symbol, Visibility};

pub(crate) const FILE_HEADER_SIZE: u64 = 64;
pub(crate) const PROGRAM_HEADER_SIZE: u64 = 56;
const SECTION_HEADER_SIZE: u64 = 64;
pub(crate) const SYMBOL_SIZE: u64 = 24;
pub(crate) const RELOCATION_SIZE: u64 = 24;
pub(crate) const NOTE_ALIGN: u64 = 4;

pub(crate) fn halves(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Header<'a> {
    pub name: &'a str,
    pub kind: u32,
    pub flags: u32,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub align: u64,
    pub entry_size: u64,
}

impl Section {
    pub(crate) fn header(&self, address: u64, offset: u64) -> Header<'_> {
        let flags = match self.kind {
            SectionKind::ReadOnly => elf::SHF_ALLOC,
            SectionKind::Text => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            SectionKind::RelocatedReadOnly | SectionKind::Data | SectionKind::Zeroed => elf::SHF_ALLOC | elf::SHF_WRITE,
            SectionKind::Debug => 0,
        };
        let kind = if self.kind == SectionKind::Zeroed { elf::SHT_NOBITS } else { elf::SHT_PROGBITS };
        Header {
            name: &self.name,
            kind,
            flags,
            address,
            offset,
            size: self.size(),
            align: self.align,
            ..Header::default()
        }
    }
}

impl Symbol {
    /// `name` is an offset in a string table, and `section` is zero if the symbol is in none.
    pub(crate) fn entry(&self, name: u32, section: u32, value: u64, binding: Binding) -> [u64; 3] {
        let kind = match self.section {
            None => elf::STT_NOTYPE,
            Some(_) if self.is_function => elf::STT_FUNC,
            Some(_) => elf::STT_OBJECT,
        };
        let binding = match binding {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let visibility = match self.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        [halves(name, section << 16 | u32::from(visibility) << 8 | u32::from(binding << 4 | kind)), value, self.size]
    }
}

/// A string on its way into a string table.
pub(crate) struct Name<'a> {
    text: &'a [u8],
    /// Its last bytes, the very last highest.
    ending: u64,
    /// Whose it is, in any numbering.
    pub owner: u32,
    pub offset: u32,
}

impl<'a> Name<'a> {
    pub fn new(owner: usize, text: &'a str) -> Self {
        let text = text.as_bytes();
        let ending = match text.last_chunk() {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => text.iter().fold(0, |ending, &byte| ending >> 8 | u64::from(byte) << 56),
        };
        Name { text, ending, owner: owner as u32, offset: 0 }
    }
}

/// Takes the section headers, a symbol and the offset of its name.
type SymbolEntry<'a> = dyn Fn(&[Header], &Symbol, u32) -> [u64; 3] + 'a;

pub(crate) struct Writer<'a> {
    pub bytes: Vec<u8>,
    pub headers: Vec<Header<'a>>,
}

impl<'a> Writer<'a> {
    /// Starts a file with room for its headers, and with the note.
    pub fn new(image: &Image, program_headers: u64) -> Self {
        let contents: usize = image.sections.iter().map(|section| section.bytes.len()).sum();
        let arguments: usize = image.metadata.kernels.iter().map(|kernel| kernel.args.len() + 5).sum();
        let bytes = Vec::with_capacity(contents + 128 * (arguments + 2 * image.symbols.len()) + 2048);
        let mut writer = Writer { bytes, headers: Vec::with_capacity(12 + image.sections.len()) };
        writer.headers.push(Header::default());
        let offset = FILE_HEADER_SIZE + program_headers * PROGRAM_HEADER_SIZE;
        writer.pad_until(offset);
        image.metadata.write_note(&mut writer.bytes);
        writer.loaded_section(".note", elf::SHT_NOTE, offset, NOTE_ALIGN);
        writer
    }

    pub fn end(&self) -> u64 {
        self.bytes.len() as u64
    }

    #[inline(never)]
    pub fn pad_until(&mut self, offset: u64) {
        self.bytes.resize(offset as usize, 0);
    }

    /// Appends `size` zeros at a multiple of `align`, and says where.
    pub fn reserve(&mut self, size: u64, align: u64) -> u64 {
        let offset = self.end().next_multiple_of(align);
        self.pad_until(offset + size);
        offset
    }

    /// Overwrites words, and moves `offset` past them.
    #[inline(never)]
    pub fn put(&mut self, offset: &mut u64, words: &[u64]) {
        let places = self.bytes[*offset as usize..][..8 * words.len()].as_chunks_mut().0;
        places.iter_mut().zip(words).for_each(|(place, word)| *place = word.to_le_bytes());
        *offset += 8 * words.len() as u64;
    }

    /// The 32-bit words from `offset` on.
    pub fn dwords(&mut self, offset: u64) -> &mut [[u8; 4]] {
        self.bytes[offset as usize..].as_chunks_mut().0
    }

    /// Makes a section of all from `offset` on.
    #[inline(never)]
    pub fn section(&mut self, name: &'a str, kind: u32, offset: u64, align: u64) -> &mut Header<'a> {
        let index = self.headers.len();
        self.headers.push(Header { name, kind, offset, size: self.end() - offset, align, ..Header::default() });
        &mut self.headers[index]
    }

    /// The same, in the first segment, where addresses are offsets.
    pub fn loaded_section(&mut self, name: &'a str, kind: u32, offset: u64, align: u64) -> &mut Header<'a> {
        let header = self.section(name, kind, offset, align);
        (header.flags, header.address) = (elf::SHF_ALLOC, offset);
        header
    }

    /// Appends a string table in which a name that ends another shares its bytes. Reorders the names.
    #[inline(never)]
    pub fn strings(&mut self, names: &mut [Name]) -> u64 {
        let backwards = |a: &Name, b: &Name| b.text.iter().rev().cmp(a.text.iter().rev());
        names.sort_unstable_by(|a, b| b.ending.cmp(&a.ending).then_with(|| backwards(a, b)));
        let (start, mut last): (_, &[u8]) = (self.bytes.len(), &[]);
        self.bytes.push(0);
        for name in names {
            if !last.ends_with(name.text) {
                last = name.text;
                self.bytes.extend_from_slice(last);
                self.bytes.push(0);
            }
            name.offset = (self.bytes.len() - start - 1 - name.text.len()) as u32;
        }
        start as u64
    }

    /// Ends the file with its symbols, strings and section headers, and fills in its own header. `order` lists the
    /// symbols, the local ones first.
    pub fn finish(
        &mut self,
        image: &Image,
        kind: u16,
        (order, locals): (&[usize], usize),
        entry: &SymbolEntry,
        program_headers: u64,
    ) {
        let symbols = self.reserve((order.len() as u64 + 1) * SYMBOL_SIZE, 8);
        let section_names = self.headers.len() + 1;
        let header = self.section(".symtab", elf::SHT_SYMTAB, symbols, 8);
        (header.link, header.info, header.entry_size) = (section_names as u32 + 1, locals as u32 + 1, SYMBOL_SIZE);

        let mut names = Vec::with_capacity(order.len().max(section_names + 1));
        let all_names = self.headers[1..].iter().map(|header| header.name).chain([".shstrtab", ".strtab"]);
        (1..).zip(all_names).for_each(|(index, name)| names.push(Name::new(index, name)));
        let offset = self.strings(&mut names);
        self.section(".shstrtab", elf::SHT_STRTAB, offset, 1);
        let mut name_offsets = vec![0; section_names + 2];
        names.drain(..).for_each(|name| name_offsets[name.owner as usize] = name.offset);

        order.iter().enumerate().for_each(|(place, &index)| names.push(Name::new(place, &image.symbols[index].name)));
        let offset = self.strings(&mut names);
        self.section(".strtab", elf::SHT_STRTAB, offset, 1);
        for name in &names {
            let words = entry(&self.headers, &image.symbols[order[name.owner as usize]], name.offset);
            self.put(&mut (symbols + u64::from(name.owner + 1) * SYMBOL_SIZE), &words);
        }

        let count = self.headers.len() as u64;
        let section_headers = self.reserve(count * SECTION_HEADER_SIZE, 8);
        let places = self.bytes[section_headers as usize..].as_chunks_mut::<8>().0.as_chunks_mut::<8>().0;
        for ((place, header), name) in places.iter_mut().zip(&self.headers).zip(name_offsets) {
            let Header { kind, flags, address, offset, size, link, info, align, entry_size, .. } = *header;
            let words =
                [halves(name, kind), flags.into(), address, offset, size, halves(link, info), align, entry_size];
            *place = words.map(u64::to_le_bytes);
        }

        let [m0, m1, m2, m3] = elf::ELFMAG;
        let ident = [m0, m1, m2, m3, elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT, ELFOSABI_AMDGPU_HSA];
        let has_segments = u64::from(program_headers > 0);
        let words = [
            u64::from_le_bytes(ident),
            (image.version - FIRST_CODE_OBJECT_VERSION).into(),
            halves(u32::from(elf::EM_AMDGPU) << 16 | u32::from(kind), elf::EV_CURRENT.into()),
            0,
            has_segments * FILE_HEADER_SIZE,
            section_headers,
            u64::from(image.flags) | FILE_HEADER_SIZE << 32 | (has_segments * PROGRAM_HEADER_SIZE) << 48,
            program_headers | SECTION_HEADER_SIZE << 16 | count << 32 | (section_names as u64) << 48,
        ];
        self.put(&mut 0, &words);
    }
}
