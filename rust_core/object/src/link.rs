//! Links an [`Image`] into the shared object that the runtime loads, laid out as `ld.lld -shared` would.

use object::elf;

use crate::writer::{
    FILE_HEADER_SIZE, Header, NOTE_ALIGN, Name, PROGRAM_HEADER_SIZE, RELOCATION_SIZE, SYMBOL_SIZE, Writer, halves,
};
use crate::{
    Binding, Image, ObjectError, R_AMDGPU_ABS32, R_AMDGPU_ABS64, R_AMDGPU_REL32_HI, R_AMDGPU_REL32_LO, R_AMDGPU_REL64,
    R_AMDGPU_RELATIVE64, Relocation, SectionKind, Symbol, Visibility,
};

const PAGE: u64 = 0x1000;
const DYNAMIC_ENTRY_SIZE: u64 = 16;
const BLOOM_SHIFT: u32 = 26;
const WRITABLE: u32 = elf::PF_R | elf::PF_W;

fn is_exported(symbol: &Symbol) -> bool {
    symbol.binding != Binding::Local && symbol.visibility != Visibility::Hidden
}

#[derive(Clone, Copy)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    file_size: u64,
    size: u64,
    align: u64,
}

impl Segment {
    fn new(kind: u32, flags: u32, offset: u64, address: u64, size: u64, align: u64) -> Self {
        Self { kind, flags, offset, address, file_size: size, size, align }
    }

    fn end(&self) -> u64 {
        self.address + self.size
    }
}

/// A symbol that the loader sees.
struct Export {
    symbol: usize,
    gnu_hash: u32,
    /// Counts from one, and is zero for an undefined symbol, which the GNU hash table leaves out at its front.
    bucket: u32,
    /// Its offset in `.dynstr`.
    name: u32,
}

/// Within a segment, file offsets and addresses differ by a whole number of pages.
struct Linker<'a> {
    image: &'a Image,
    writer: Writer<'a>,
    /// The loadable segment that is being filled, and where the next program header goes.
    segment: Segment,
    program_header: u64,
    /// For each section of the image, the index of its header.
    placed: Vec<u32>,
    /// For each kind of section, the largest alignment, or zero if there is none.
    aligns: [u64; SectionKind::Debug as usize + 1],
}

// The sections that every file starts with.
const NOTE: usize = 1;
const DYNSYM: usize = 2;
const GNU_HASH: usize = 3;
const HASH: usize = 4;
const DYNSTR: usize = 5;

impl<'a> Linker<'a> {
    #[inline(never)]
    fn declare(&mut self, segment: &Segment) {
        let Segment { kind, flags, offset, address, file_size, size, align } = *segment;
        let words = [halves(kind, flags), offset, address, address, file_size, size, align];
        self.writer.put(&mut self.program_header, &words);
    }

    /// Ends a loadable segment, and starts another on a fresh page.
    #[inline(never)]
    fn open(&mut self, flags: u32, align: u64) {
        let (last, offset) = (self.segment, self.writer.reserve(0, align.min(PAGE)));
        self.declare(&last);
        let align = align.max(PAGE);
        let address = last.end().next_multiple_of(align) + offset % align;
        self.segment = Segment::new(elf::PT_LOAD, flags, offset, address, 0, align);
    }

    /// Makes room in the segment, and gives the file offset and the address. The file is padded up to there.
    #[inline(never)]
    fn append(&mut self, is_in_file: bool, size: u64, align: u64) -> (u64, u64) {
        let segment = &mut self.segment;
        let address = segment.end().next_multiple_of(align);
        segment.size = address + size - segment.address;
        if is_in_file || size == 0 {
            segment.file_size = segment.size;
            self.writer.pad_until(segment.offset + (address - segment.address));
        }
        (self.writer.end(), address)
    }

    #[inline(never)]
    fn place(&mut self, kind: SectionKind) {
        for (number, section) in self.image.sections.iter().enumerate().filter(|(_, section)| section.kind == kind) {
            let (offset, address) = match kind {
                SectionKind::Debug => (self.writer.end(), 0),
                _ => self.append(!section.bytes.is_empty(), section.size(), section.align),
            };
            self.writer.bytes.extend_from_slice(&section.bytes);
            self.placed[number] = self.writer.headers.len() as u32;
            self.writer.headers.push(section.header(address, offset));
        }
    }

    fn header_of(&self, section: usize) -> &Header<'a> {
        &self.writer.headers[self.placed[section] as usize]
    }

    fn address(&self, symbol: &Symbol) -> u64 {
        symbol.section.map_or(0, |section| self.header_of(section).address + symbol.offset)
    }

    /// Appends `.dynsym`, which is left to be filled, both hash tables and `.dynstr`.
    fn export(&mut self) -> Vec<Export> {
        let (symbols, writer) = (&self.image.symbols, &mut self.writer);
        let (mut exports, mut defined) = (Vec::with_capacity(symbols.len()), 0);
        for (index, symbol) in symbols.iter().enumerate().filter(|(_, symbol)| is_exported(symbol)) {
            let (gnu_hash, bucket) = (elf::gnu_hash(symbol.name.as_bytes()), u32::from(symbol.section.is_some()));
            exports.push(Export { symbol: index, gnu_hash, bucket, name: 0 });
            defined += bucket;
        }
        let (count, buckets) = (exports.len() as u32 + 1, (defined / 4).max(1));
        if buckets > 1 || defined + 1 < count {
            exports.iter_mut().for_each(|export| export.bucket *= export.gnu_hash % buckets + 1);
            exports.sort_by_key(|export| export.bucket);
        }
        let offset = writer.reserve(u64::from(count) * SYMBOL_SIZE, 8);
        let header = writer.loaded_section(".dynsym", elf::SHT_DYNSYM, offset, 8);
        (header.link, header.info, header.entry_size) = (DYNSTR as u32, 1, SYMBOL_SIZE);

        let (first, bloom_words) = (count - defined, (defined * 12 / 64).next_power_of_two());
        let offset = writer.reserve(4 * u64::from(4 + 2 * bloom_words + buckets + defined), 8);
        writer.loaded_section(".gnu.hash", elf::SHT_GNU_HASH, offset, 8).link = DYNSYM as u32;
        let (sizes, rest) = writer.dwords(offset).split_at_mut(4);
        let (bloom, rest) = rest.split_at_mut(2 * bloom_words as usize);
        let (starts, chains) = rest.split_at_mut(buckets as usize);
        sizes.copy_from_slice(&[buckets, first, bloom_words, BLOOM_SHIFT].map(u32::to_le_bytes));
        let mut later_bucket = 0;
        for (index, &Export { gnu_hash, bucket, .. }) in exports[first as usize - 1..].iter().enumerate().rev() {
            let word = &mut bloom.as_flattened_mut()[8 * ((gnu_hash / 64) & (bloom_words - 1)) as usize..];
            for bit in [gnu_hash % 64, (gnu_hash >> BLOOM_SHIFT) % 64] {
                word[bit as usize / 8] |= 1 << (bit % 8);
            }
            starts[bucket as usize - 1] = (first + index as u32).to_le_bytes();
            let ends_chain = std::mem::replace(&mut later_bucket, bucket) != bucket;
            chains[index] = (gnu_hash & !1 | u32::from(ends_chain)).to_le_bytes();
        }

        let offset = writer.reserve(4 * u64::from(2 + 2 * count), 4);
        let header = writer.loaded_section(".hash", elf::SHT_HASH, offset, 4);
        (header.link, header.entry_size) = (DYNSYM as u32, 4);
        let (table, mut names) = (writer.dwords(offset), Vec::with_capacity(exports.len()));
        table[..2].fill(count.to_le_bytes());
        for (index, export) in exports.iter().enumerate() {
            let (name, number) = (&symbols[export.symbol].name, index as u32 + 1);
            let start = &mut table[(2 + elf::hash(name.as_bytes()) % count) as usize];
            table[(2 + count + number) as usize] = std::mem::replace(start, number.to_le_bytes());
            names.push(Name::new(index, name));
        }

        let offset = writer.strings(&mut names);
        writer.loaded_section(".dynstr", elf::SHT_STRTAB, offset, 1);
        names.iter().for_each(|name| exports[name.owner as usize].name = name.offset);
        exports
    }

    /// Fills `.rela.dyn`, with the relative relocations first.
    fn write_dynamic_relocations(&mut self, mut offset: u64, exports: &[Export]) {
        let image = self.image;
        let mut numbers = vec![0; image.symbols.len()];
        (1..).zip(exports).for_each(|(number, export)| numbers[export.symbol] = number);
        for relative in [true, false] {
            let is_wanted = |relocation: &&Relocation| image.is_relative(relocation) == relative;
            for relocation in image.relocations.iter().filter(|it| image.is_dynamic(it)).filter(is_wanted) {
                let address = self.header_of(relocation.section).address + relocation.offset;
                let addend = self.address(&image.symbols[relocation.symbol]).wrapping_add_signed(relocation.addend);
                let kind_and_symbol = match relative {
                    true => halves(R_AMDGPU_RELATIVE64, 0),
                    false => halves(R_AMDGPU_ABS64, numbers[relocation.symbol]),
                };
                self.writer.put(&mut offset, &[address, kind_and_symbol, addend]);
            }
        }
    }

    /// Appends `.dynamic`, and gives its program header. `rela` is the offset and size of `.rela.dyn`.
    fn write_dynamic(&mut self, rela: (u64, u64), relative_count: u64) -> Segment {
        let headers = &self.writer.headers[..=DYNSTR];
        let entries = [
            [elf::DT_RELA.into(), rela.0],
            [elf::DT_RELASZ.into(), rela.1],
            [elf::DT_RELAENT.into(), RELOCATION_SIZE],
            [elf::DT_RELACOUNT.into(), relative_count],
            [elf::DT_SYMTAB.into(), headers[DYNSYM].address],
            [elf::DT_SYMENT.into(), SYMBOL_SIZE],
            [elf::DT_STRTAB.into(), headers[DYNSTR].address],
            [elf::DT_STRSZ.into(), headers[DYNSTR].size],
            [elf::DT_GNU_HASH.into(), headers[GNU_HASH].address],
            [elf::DT_HASH.into(), headers[HASH].address],
            [elf::DT_NULL.into(), 0],
        ];
        let (of_relocations, others) = entries.split_at(4);
        let of_relocations = &of_relocations[..3 * usize::from(rela.1 > 0) + usize::from(relative_count > 0)];
        let size = (of_relocations.len() + others.len()) as u64 * DYNAMIC_ENTRY_SIZE;
        let (offset, address) = self.append(true, size, 8);
        let mut next = self.writer.reserve(size, 1);
        self.writer.put(&mut next, of_relocations.as_flattened());
        self.writer.put(&mut next, others.as_flattened());
        let header = self.writer.section(".dynamic", elf::SHT_DYNAMIC, offset, 8);
        (header.flags, header.address) = (elf::SHF_ALLOC | elf::SHF_WRITE, address);
        (header.link, header.entry_size) = (DYNSTR as u32, DYNAMIC_ENTRY_SIZE);
        Segment::new(elf::PT_DYNAMIC, WRITABLE, offset, address, size, 8)
    }

    fn link(mut self, program_headers: u64) -> Result<Vec<u8>, ObjectError> {
        use SectionKind::{Data, Debug, ReadOnly, RelocatedReadOnly, Text, Zeroed};
        let (image, aligns) = (self.image, self.aligns);
        let size = program_headers * PROGRAM_HEADER_SIZE;
        self.declare(&Segment::new(elf::PT_PHDR, elf::PF_R, FILE_HEADER_SIZE, FILE_HEADER_SIZE, size, 8));
        let exports = self.export();
        let (mut rela, mut relative_count) = ((0, 0), 0);
        for relocation in image.relocations.iter().filter(|relocation| image.is_dynamic(relocation)) {
            rela.1 += RELOCATION_SIZE;
            relative_count += u64::from(image.is_relative(relocation));
        }
        if rela.1 > 0 {
            rela.0 = self.writer.reserve(rela.1, 8);
            let header = self.writer.loaded_section(".rela.dyn", elf::SHT_RELA, rela.0, 8);
            (header.link, header.entry_size) = (DYNSYM as u32, RELOCATION_SIZE);
        }

        (self.segment.file_size, self.segment.size) = (self.writer.end(), self.writer.end());
        self.place(ReadOnly);
        if aligns[Text as usize] > 0 {
            self.open(elf::PF_R | elf::PF_X, aligns[Text as usize]);
            self.place(Text);
        }
        self.open(WRITABLE, aligns[RelocatedReadOnly as usize].max(8));
        self.place(RelocatedReadOnly);
        let dynamic = self.write_dynamic(rela, relative_count);
        self.segment.size = self.segment.end().next_multiple_of(PAGE) - self.segment.address;
        let relro = Segment { kind: elf::PT_GNU_RELRO, flags: elf::PF_R, align: 1, ..self.segment };
        if let align @ 1.. = aligns[Data as usize].max(aligns[Zeroed as usize]) {
            self.open(WRITABLE, align);
            self.place(Data);
            self.place(Zeroed);
        }
        self.place(Debug);
        let Header { offset, size, .. } = self.writer.headers[NOTE];
        let note = Segment::new(elf::PT_NOTE, elf::PF_R, offset, offset, size, NOTE_ALIGN);
        for segment in &[self.segment, dynamic, relro, Segment::new(elf::PT_GNU_STACK, WRITABLE, 0, 0, 0, 0), note] {
            self.declare(segment);
        }

        if rela.1 > 0 {
            self.write_dynamic_relocations(rela.0, &exports);
        }
        for relocation in image.relocations.iter().filter(|relocation| !image.is_dynamic(relocation)) {
            let symbol = &image.symbols[relocation.symbol];
            if symbol.section.is_none() {
                return Err(ObjectError(format!("undefined symbol '{}'", symbol.name)));
            }
            let Header { offset, address, .. } = *self.header_of(relocation.section);
            let target = self.address(symbol).wrapping_add_signed(relocation.addend);
            let field = &mut self.writer.bytes[(offset + relocation.offset) as usize..];
            apply(relocation.kind, field, target, address + relocation.offset)?;
        }

        let (mut writer, placed) = (self.writer, self.placed);
        let entry = |headers: &[Header], symbol: &Symbol, name| {
            let section = symbol.section.map_or(0, |section| placed[section]);
            let address = if section == 0 { 0 } else { headers[section as usize].address + symbol.offset };
            symbol.entry(name, section, address, if is_exported(symbol) { symbol.binding } else { Binding::Local })
        };
        let mut offset = writer.headers[DYNSYM].offset + SYMBOL_SIZE;
        for export in &exports {
            writer.put(&mut offset, &entry(&writer.headers, &image.symbols[export.symbol], export.name));
        }
        let (order, locals) = image.locals_first(|symbol| !is_exported(symbol));
        writer.finish(image, elf::ET_DYN, (&order, locals), &entry, program_headers);
        Ok(writer.bytes)
    }
}

impl Image {
    /// Whether the loader, not the linker, applies this relocation.
    fn is_dynamic(&self, relocation: &Relocation) -> bool {
        relocation.kind == R_AMDGPU_ABS64 && self.sections[relocation.section].kind != SectionKind::Debug
    }

    fn is_relative(&self, relocation: &Relocation) -> bool {
        self.symbols[relocation.symbol].section.is_some()
    }

    /// The image as a loadable `ET_DYN` file.
    pub fn link(&self) -> Result<Vec<u8>, ObjectError> {
        use SectionKind::{Data, Debug, ReadOnly, Text, Zeroed};
        self.check_limits()?;
        let mut aligns = [0; Debug as usize + 1];
        for section in &self.sections {
            aligns[section.kind as usize] = aligns[section.kind as usize].max(section.align);
        }
        let has = |kind: SectionKind| aligns[kind as usize] > 0;
        let program_headers = 7 + u64::from(has(Text)) + u64::from(has(Data) || has(Zeroed));
        let segment = Segment::new(elf::PT_LOAD, elf::PF_R, 0, 0, 0, aligns[ReadOnly as usize].max(PAGE));
        let (writer, placed) = (Writer::new(self, program_headers), vec![0; self.sections.len()]);
        Linker { image: self, writer, segment, program_header: FILE_HEADER_SIZE, placed, aligns }.link(program_headers)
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
