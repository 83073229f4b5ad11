//! Links an [`Image`] into the shared object that the runtime loads, laid out as `ld.lld -shared` would.

use object::Endianness;
use object::elf;
use object::write::StringId;
use object::write::elf::{ProgramHeader, Rel, SectionHeader, SectionIndex, Writer};

use crate::image::{
    NOTE_ALIGN, reserve_table_indexes, reserve_tables, section_header, write_table_headers, write_tables,
};
use crate::{
    Binding, Image, ObjectError, R_AMDGPU_ABS32, R_AMDGPU_ABS64, R_AMDGPU_REL32_HI, R_AMDGPU_REL32_LO, R_AMDGPU_REL64,
    R_AMDGPU_RELATIVE64, Relocation, Section, SectionKind, Symbol, Visibility,
};

const PAGE: u64 = 0x1000;
const FILE_HEADER_SIZE: u64 = 64;
const PROGRAM_HEADER_SIZE: u64 = 56;
const SYMBOL_SIZE: u64 = 24;
const RELOCATION_SIZE: u64 = 24;
const DYNAMIC_ENTRY_SIZE: u64 = 16;
const BLOOM_SHIFT: u32 = 26;

fn is_exported(symbol: &Symbol) -> bool {
    symbol.binding != Binding::Local && symbol.visibility != Visibility::Hidden
}

#[derive(Clone, Copy)]
struct Placed {
    name: StringId,
    index: SectionIndex,
    offset: usize,
    address: u64,
}

/// Hands out file offsets and addresses. Within a segment they differ by a whole number of pages.
struct Layout {
    segments: Vec<ProgramHeader>,
    placed: Vec<Option<Placed>>,
    /// The address after all that has been placed.
    end: u64,
}

fn segment(p_type: u32, p_flags: u32, p_offset: u64, address: u64, size: u64, p_align: u64) -> ProgramHeader {
    let (p_vaddr, p_paddr) = (address, address);
    ProgramHeader { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz: size, p_memsz: size, p_align }
}

impl Layout {
    /// Starts a loadable segment on a fresh page.
    fn open(&mut self, writer: &mut Writer, flags: u32, first_align: u64, largest_align: u64) {
        let align = largest_align.max(PAGE);
        let offset = (writer.reserved_len() as u64).next_multiple_of(first_align);
        writer.reserve_until(offset as usize);
        self.end = self.end.next_multiple_of(align) + offset % align;
        self.segments.push(segment(elf::PT_LOAD, flags, offset, self.end, 0, align));
    }

    /// Appends to the last segment, and gives the file offset and the address.
    fn append(&mut self, writer: &mut Writer, file_size: u64, size: u64, align: u64) -> (usize, u64) {
        let segment = self.segments.last_mut().expect("the first segment holds the headers");
        let address = self.end.next_multiple_of(align);
        self.end = address + size;
        segment.p_memsz = self.end - segment.p_vaddr;
        if file_size == 0 && size > 0 {
            return (writer.reserved_len(), address);
        }
        let offset = (segment.p_offset + (address - segment.p_vaddr)) as usize;
        writer.reserve_until(offset + file_size as usize);
        segment.p_filesz = segment.p_memsz;
        (offset, address)
    }

    fn place<'a>(&mut self, writer: &mut Writer<'a>, sections: &'a [Section], kind: SectionKind) {
        for (number, section) in sections.iter().enumerate().filter(|(_, section)| section.kind == kind) {
            let (offset, address) = match kind {
                SectionKind::Debug => (writer.reserve(section.bytes.len(), 1), 0),
                _ => self.append(writer, section.bytes.len() as u64, section.size(), section.align),
            };
            let name = writer.add_section_name(section.name.as_bytes());
            self.placed[number] = Some(Placed { name, index: writer.reserve_section_index(), offset, address });
        }
    }

    /// Opens a segment for the sections of these kinds, if there are any, and places them.
    fn place_segment<'a>(&mut self, writer: &mut Writer<'a>, all: &'a [Section], kinds: &[SectionKind], flags: u32) {
        let aligns = all.iter().filter(|section| kinds.contains(&section.kind)).map(|section| section.align);
        let Some(align) = aligns.max() else { return };
        self.open(writer, flags, align.min(PAGE), align);
        for &kind in kinds {
            self.place(writer, all, kind);
        }
    }
}

impl Image {
    fn has(&self, kinds: &[SectionKind]) -> bool {
        self.sections.iter().any(|section| kinds.contains(&section.kind))
    }

    /// Whether the loader, not the linker, applies this relocation.
    fn is_dynamic(&self, relocation: &Relocation) -> bool {
        relocation.kind == R_AMDGPU_ABS64 && self.sections[relocation.section].kind != SectionKind::Debug
    }

    /// The exported symbols in the order of the GNU hash table, which leaves out the undefined ones at the front.
    fn dynamic_symbols(&self) -> (Vec<(usize, u32)>, usize, u32) {
        let exported = self.symbols.iter().enumerate().filter(|(_, symbol)| is_exported(symbol));
        let mut hashed: Vec<_> =
            exported.map(|(index, symbol)| (index, elf::gnu_hash(symbol.name.as_bytes()))).collect();
        let is_defined = |index: usize| self.symbols[index].section.is_some();
        let undefined = hashed.iter().filter(|entry| !is_defined(entry.0)).count();
        let buckets = ((hashed.len() - undefined) as u32 / 4).max(1);
        hashed.sort_by_key(|&(index, hash)| is_defined(index).then_some(hash % buckets));
        (hashed, undefined, buckets)
    }

    /// The image as a loadable `ET_DYN` file.
    pub fn link(&self) -> Result<Vec<u8>, ObjectError> {
        use SectionKind::{Data, Debug, ReadOnly, RelocatedReadOnly, Text, Zeroed};
        self.check_limits()?;
        let note = self.note()?;
        let (exported, undefined, buckets) = self.dynamic_symbols();
        let defined = (exported.len() - undefined) as u32;
        let bloom_words = (defined * 12 / 64).next_power_of_two();
        let dynamic_count = self.relocations.iter().filter(|relocation| self.is_dynamic(relocation)).count();
        let is_relative = |relocation: &&Relocation| self.symbols[relocation.symbol].section.is_some();
        let relative_count = self.relocations.iter().filter(|r| self.is_dynamic(r)).filter(is_relative).count();
        let dynamic_entries = 7 + 3 * usize::from(dynamic_count > 0) + usize::from(relative_count > 0);
        let header_count = 7 + u32::from(self.has(&[Text])) + u32::from(self.has(&[Data, Zeroed]));

        let mut file = Vec::new();
        let mut writer = Writer::new(Endianness::Little, true, &mut file);
        let writer = &mut writer;
        writer.reserve_file_header();
        writer.reserve_program_headers(header_count);
        writer.reserve_null_section_index();
        let note_name = writer.add_section_name(b".note");
        writer.reserve_section_index();
        let note_offset = writer.reserve(note.len(), NOTE_ALIGN);
        let dynsym_index = writer.reserve_dynsym_section_index();
        writer.reserve_null_dynamic_symbol_index();
        let mut dynamic_indexes = vec![0; self.symbols.len()];
        let mut dynamic_names = Vec::with_capacity(exported.len());
        for &(index, _) in &exported {
            dynamic_indexes[index] = writer.reserve_dynamic_symbol_index().0;
            dynamic_names.push(writer.add_dynamic_string(self.symbols[index].name.as_bytes()));
        }
        let dynsym = writer.reserve_dynsym() as u64;
        writer.reserve_gnu_hash_section_index();
        let gnu_hash = writer.reserve_gnu_hash(bloom_words, buckets, defined) as u64;
        let chains = exported.len() as u32 + 1;
        writer.reserve_hash_section_index();
        let hash = writer.reserve_hash(chains, chains) as u64;
        writer.require_dynstr();
        writer.reserve_dynstr_section_index();
        let dynstr = writer.reserve_dynstr() as u64;
        let rela = (dynamic_count > 0).then(|| {
            writer.reserve_section_index();
            (writer.add_section_name(b".rela.dyn"), writer.reserve_relocations(dynamic_count, true))
        });

        let end = writer.reserved_len() as u64;
        let largest = |kind| self.sections.iter().filter(|s| s.kind == kind).map(|s| s.align).fold(8, u64::max);
        let first = segment(elf::PT_LOAD, elf::PF_R, 0, 0, end, largest(ReadOnly).max(PAGE));
        let mut layout = Layout { segments: vec![first], placed: vec![None; self.sections.len()], end };
        layout.place(writer, &self.sections, ReadOnly);
        layout.place_segment(writer, &self.sections, &[Text], elf::PF_R | elf::PF_X);
        let writable = elf::PF_R | elf::PF_W;
        layout.open(writer, writable, largest(RelocatedReadOnly).min(PAGE), largest(RelocatedReadOnly));
        layout.place(writer, &self.sections, RelocatedReadOnly);
        writer.reserve_dynamic_section_index();
        let dynamic_size = dynamic_entries as u64 * DYNAMIC_ENTRY_SIZE;
        let dynamic_offset = writer.reserve_dynamic(dynamic_entries);
        let (_, dynamic_address) = layout.append(writer, dynamic_size, dynamic_size, 8);
        let padding = layout.end.next_multiple_of(PAGE) - layout.end;
        layout.append(writer, 0, padding, 1);
        let relro = layout.segments[layout.segments.len() - 1].clone();
        layout.place_segment(writer, &self.sections, &[Data, Zeroed], writable);
        layout.place(writer, &self.sections, Debug);
        let placed: Vec<Placed> = layout.placed.into_iter().flatten().collect();

        let address = |symbol: &Symbol| symbol.section.map_or(0, |section| placed[section].address + symbol.offset);
        let entry = |symbol: &Symbol, name, binding| {
            symbol.entry(name, symbol.section.map(|section| placed[section].index), address(symbol), binding)
        };
        reserve_table_indexes(writer);
        writer.reserve_null_symbol_index();
        let (order, locals) = self.locals_first(|symbol| !is_exported(symbol));
        let mut symbols = Vec::with_capacity(order.len());
        for symbol in order.into_iter().map(|index| &self.symbols[index]) {
            let binding = if is_exported(symbol) { symbol.binding } else { Binding::Local };
            symbols.push(entry(symbol, writer.add_string(symbol.name.as_bytes()), binding));
            writer.reserve_symbol_index(None);
        }
        reserve_tables(writer);

        self.write_header(writer, elf::ET_DYN)?;
        let headers_size = u64::from(header_count) * PROGRAM_HEADER_SIZE;
        let (note_address, note_size) = (note_offset as u64, note.len() as u64);
        let after = [
            segment(elf::PT_DYNAMIC, writable, dynamic_offset as u64, dynamic_address, dynamic_size, 8),
            ProgramHeader { p_type: elf::PT_GNU_RELRO, p_flags: elf::PF_R, p_align: 1, ..relro },
            segment(elf::PT_GNU_STACK, writable, 0, 0, 0, 0),
            segment(elf::PT_NOTE, elf::PF_R, note_address, note_address, note_size, NOTE_ALIGN as u64),
        ];
        let headers = segment(elf::PT_PHDR, elf::PF_R, FILE_HEADER_SIZE, FILE_HEADER_SIZE, headers_size, 8);
        for header in [headers].iter().chain(&layout.segments).chain(&after) {
            writer.write_program_header(header);
        }
        writer.write(&note);
        writer.write_null_dynamic_symbol();
        for (&(index, _), name) in exported.iter().zip(dynamic_names) {
            writer.write_dynamic_symbol(&entry(&self.symbols[index], name, self.symbols[index].binding));
        }
        let first_hashed = undefined as u32 + 1;
        writer.write_gnu_hash(first_hashed, BLOOM_SHIFT, bloom_words, buckets, defined, |number| {
            exported[undefined + number as usize].1
        });
        writer.write_hash(chains, chains, |number| {
            let (index, _) = exported[number.checked_sub(1)? as usize];
            Some(elf::hash(self.symbols[index].name.as_bytes()))
        });
        writer.write_dynstr();
        if rela.is_some() {
            writer.write_align_relocation();
        }
        let dynamic = || self.relocations.iter().filter(|relocation| self.is_dynamic(relocation));
        for relocation in dynamic().filter(is_relative).chain(dynamic().filter(|entry| !is_relative(entry))) {
            let r_offset = placed[relocation.section].address + relocation.offset;
            let r_addend = relocation.addend.wrapping_add_unsigned(address(&self.symbols[relocation.symbol]));
            let (r_type, r_sym) = match is_relative(&relocation) {
                true => (R_AMDGPU_RELATIVE64, 0),
                false => (R_AMDGPU_ABS64, dynamic_indexes[relocation.symbol]),
            };
            writer.write_relocation(true, &Rel { r_offset, r_sym, r_type, r_addend });
        }
        let mut in_file_order: Vec<_> = self.sections.iter().zip(&placed).collect();
        in_file_order.sort_by_key(|(_, place)| place.index.0);
        let (before, behind) = in_file_order.split_at(in_file_order.partition_point(|entry| entry.0.kind < Data));
        let write_contents = |writer: &mut Writer, sections: &[(&Section, &Placed)]| {
            for (section, place) in sections {
                writer.pad_until(place.offset);
                writer.write(&section.bytes);
            }
        };
        write_contents(writer, before);
        writer.pad_until(dynamic_offset);
        if let Some((_, offset)) = rela {
            writer.write_dynamic(elf::DT_RELA, offset as u64);
            writer.write_dynamic(elf::DT_RELASZ, dynamic_count as u64 * RELOCATION_SIZE);
            writer.write_dynamic(elf::DT_RELAENT, RELOCATION_SIZE);
        }
        if relative_count > 0 {
            writer.write_dynamic(elf::DT_RELACOUNT, relative_count as u64);
        }
        let dynstr_size = writer.dynstr_len() as u64;
        for (tag, value) in [
            (elf::DT_SYMTAB, dynsym),
            (elf::DT_SYMENT, SYMBOL_SIZE),
            (elf::DT_STRTAB, dynstr),
            (elf::DT_STRSZ, dynstr_size),
            (elf::DT_GNU_HASH, gnu_hash),
            (elf::DT_HASH, hash),
            (elf::DT_NULL, 0),
        ] {
            writer.write_dynamic(tag, value);
        }
        write_contents(writer, behind);
        write_tables(writer, symbols.into_iter());

        let note_header = section_header(note_name, elf::SHT_NOTE, elf::SHF_ALLOC, note_offset, note_size);
        writer.write_section_header(&SectionHeader { sh_addr: note_address, ..note_header });
        writer.write_dynsym_section_header(dynsym, 1);
        writer.write_gnu_hash_section_header(gnu_hash);
        writer.write_hash_section_header(hash);
        writer.write_dynstr_section_header(dynstr);
        if let Some((name, offset)) = rela {
            let size = dynamic_count as u64 * RELOCATION_SIZE;
            writer.write_section_header(&SectionHeader {
                sh_addr: offset as u64,
                sh_link: dynsym_index.0,
                sh_addralign: 8,
                sh_entsize: RELOCATION_SIZE,
                ..section_header(name, elf::SHT_RELA, elf::SHF_ALLOC, offset, size)
            });
        }
        let write_headers = |writer: &mut Writer, sections: &[(&Section, &Placed)]| {
            for (section, place) in sections {
                writer.write_section_header(&section.header(place.name, place.address, place.offset));
            }
        };
        write_headers(writer, before);
        writer.write_dynamic_section_header(dynamic_address);
        write_headers(writer, behind);
        write_table_headers(writer, locals);

        for relocation in self.relocations.iter().filter(|relocation| !self.is_dynamic(relocation)) {
            let (symbol, place) = (&self.symbols[relocation.symbol], placed[relocation.section]);
            if symbol.section.is_none() {
                return Err(ObjectError(format!("undefined symbol '{}'", symbol.name)));
            }
            let target = address(symbol).wrapping_add_signed(relocation.addend);
            let field = &mut file[place.offset + relocation.offset as usize..];
            apply(relocation.kind, field, target, place.address + relocation.offset)?;
        }
        Ok(file)
    }
}

fn apply(kind: u32, field: &mut [u8], target: u64, address: u64) -> Result<(), ObjectError> {
    let distance = target.wrapping_sub(address);
    let (value, size) = match kind {
        R_AMDGPU_ABS64 => (target, 8),
        R_AMDGPU_ABS32 => (target, 4),
        R_AMDGPU_REL64 => (distance, 8),
        R_AMDGPU_REL32_LO => (distance, 4),
        R_AMDGPU_REL32_HI => (distance >> 32, 4),
        _ => return Err(ObjectError(format!("unsupported relocation of type {kind}"))),
    };
    field[..size].copy_from_slice(&value.to_le_bytes()[..size]);
    Ok(())
}
