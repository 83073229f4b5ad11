//! The loader's view of a linked code object.

use object::elf;
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian, read};

use crate::{
    ELFOSABI_AMDGPU_HSA, FIRST_CODE_OBJECT_VERSION, KernelDescriptor, KernelMetadata, Metadata, NOTE_OWNER,
    NT_AMDGPU_METADATA, ObjectError, R_AMDGPU_ABS64, R_AMDGPU_RELATIVE64,
};

const ENDIAN: LittleEndian = LittleEndian;
/// No device holds a larger image, and a damaged header must not make us allocate one.
const LARGEST_IMAGE: u64 = 1 << 34;

impl From<read::Error> for ObjectError {
    fn from(error: read::Error) -> Self {
        Self(format!("not a valid code object: {error}"))
    }
}

/// A range of the loaded image. Memory past `bytes` is zero.
#[derive(Debug, Clone)]
pub struct Segment<'a> {
    pub address: u64,
    pub size: u64,
    pub bytes: &'a [u8],
    pub writable: bool,
    pub executable: bool,
}

/// A defined function or variable.
#[derive(Debug, Clone)]
pub struct LoadedSymbol {
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub is_function: bool,
    /// In the dynamic symbol table, where the runtime can find it.
    pub exported: bool,
}

#[derive(Debug, Clone)]
pub struct DynamicRelocation {
    pub address: u64,
    /// One of the `R_AMDGPU_*` constants.
    pub kind: u32,
    /// Empty for `R_AMDGPU_RELATIVE64`.
    pub symbol: String,
    pub addend: i64,
}

/// A kernel that can be launched. Addresses are relative to the load address.
#[derive(Debug, Clone)]
pub struct LoadedKernel<'a> {
    pub descriptor_address: u64,
    pub entry: u64,
    pub descriptor: KernelDescriptor,
    pub metadata: &'a KernelMetadata,
}

#[derive(Debug, Clone)]
pub struct CodeObject<'a> {
    /// The ELF header's `e_flags`.
    pub flags: u32,
    /// The code object version: 5 or 6 from current compilers.
    pub version: u8,
    pub segments: Vec<Segment<'a>>,
    pub symbols: Vec<LoadedSymbol>,
    pub relocations: Vec<DynamicRelocation>,
    pub metadata: Metadata,
}

impl<'a> CodeObject<'a> {
    pub fn parse(data: &'a [u8]) -> Result<Self, ObjectError> {
        let header = elf::FileHeader64::<LittleEndian>::parse(data)?;
        if header.e_machine(ENDIAN) != elf::EM_AMDGPU || header.e_ident.os_abi != ELFOSABI_AMDGPU_HSA {
            return Err(ObjectError("not an AMDGPU HSA code object".into()));
        }
        if header.e_type(ENDIAN) != elf::ET_DYN {
            return Err(ObjectError("the code object is not linked".into()));
        }
        let mut code = Self {
            flags: header.e_flags(ENDIAN),
            version: header.e_ident.abi_version.saturating_add(FIRST_CODE_OBJECT_VERSION),
            segments: Vec::new(),
            symbols: Vec::new(),
            relocations: Vec::new(),
            metadata: Metadata::default(),
        };
        for segment in header.program_headers(ENDIAN, data)? {
            code.read_segment(segment, data)?;
        }
        let sections = header.sections(ENDIAN, data)?;
        let dynamic = sections.symbols(ENDIAN, data, elf::SHT_DYNSYM)?;
        let all = sections.symbols(ENDIAN, data, elf::SHT_SYMTAB)?;
        for (table, exported) in [(&dynamic, true), (&all, false)] {
            let defined = table.iter().filter(|symbol| !symbol.is_undefined(ENDIAN) && !symbol.is_absolute(ENDIAN));
            for symbol in defined.filter(|symbol| exported || symbol.is_local()) {
                code.symbols.push(LoadedSymbol {
                    name: String::from_utf8_lossy(table.symbol_name(ENDIAN, symbol)?).into_owned(),
                    address: symbol.st_value(ENDIAN),
                    size: symbol.st_size(ENDIAN),
                    is_function: symbol.st_type() == elf::STT_FUNC,
                    exported,
                });
            }
        }
        for section in sections.iter().filter(|section| section.sh_flags(ENDIAN) & u64::from(elf::SHF_ALLOC) != 0) {
            for entry in section.rela(ENDIAN, data)?.map_or(&[][..], |(entries, _)| entries) {
                let name = match entry.symbol(ENDIAN, false) {
                    Some(index) => dynamic.symbol_name(ENDIAN, dynamic.symbol(index)?)?,
                    None => b"",
                };
                code.relocations.push(DynamicRelocation {
                    address: entry.r_offset(ENDIAN),
                    kind: entry.r_type(ENDIAN, false),
                    symbol: String::from_utf8_lossy(name).into_owned(),
                    addend: entry.r_addend(ENDIAN),
                });
            }
        }
        Ok(code)
    }

    fn read_segment(&mut self, header: &elf::ProgramHeader64<LittleEndian>, data: &'a [u8]) -> Result<(), ObjectError> {
        if header.p_type(ENDIAN) == elf::PT_LOAD {
            let (address, size) = (header.p_vaddr(ENDIAN), header.p_memsz(ENDIAN));
            let fits = |bytes: &&[u8]| bytes.len() as u64 <= size && address.saturating_add(size) <= LARGEST_IMAGE;
            let Some(bytes) = header.data(ENDIAN, data).ok().filter(fits) else {
                return Err(ObjectError("not a valid code object: a segment is out of bounds".into()));
            };
            let has = |flag| header.p_flags(ENDIAN) & flag != 0;
            self.segments.push(Segment { address, size, bytes, writable: has(elf::PF_W), executable: has(elf::PF_X) });
        }
        for note in header.notes(ENDIAN, data)?.into_iter().flatten() {
            let note = note?;
            if note.name() == NOTE_OWNER && note.n_type(ENDIAN) == NT_AMDGPU_METADATA {
                let mut metadata: Metadata = rmp_serde::from_slice(note.desc())
                    .map_err(|error| ObjectError(format!("the code object's metadata is not valid: {error}")))?;
                // Linking several objects leaves a note for each.
                metadata.kernels.splice(..0, self.metadata.kernels.drain(..));
                self.metadata = metadata;
            }
        }
        Ok(())
    }

    /// The processor's `EF_AMDGPU_MACH` number.
    pub fn machine(&self) -> u32 {
        self.flags & 0xff
    }

    pub fn symbol(&self, name: &str) -> Option<&LoadedSymbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// The file's bytes for `size` bytes of the image.
    pub fn bytes_at(&self, address: u64, size: u64) -> Option<&'a [u8]> {
        self.segments.iter().find_map(|segment| {
            let start = usize::try_from(address.checked_sub(segment.address)?).ok()?;
            segment.bytes.get(start..)?.get(..usize::try_from(size).ok()?)
        })
    }

    pub fn kernel(&self, name: &str) -> Result<LoadedKernel<'_>, ObjectError> {
        let kernels = &self.metadata.kernels;
        let Some(metadata) = kernels.iter().find(|kernel| kernel.name == name) else {
            let names: Vec<_> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
            return Err(ObjectError(format!("no kernel named '{name}'; the code object has: {}", names.join(", "))));
        };
        let missing = || ObjectError(format!("the descriptor of kernel '{name}' is missing"));
        let address = self.symbol(&metadata.symbol).filter(|symbol| symbol.exported).ok_or_else(missing)?.address;
        let bytes = self.bytes_at(address, KernelDescriptor::SIZE as u64).and_then(|bytes| bytes.first_chunk());
        let descriptor = KernelDescriptor::from_bytes(bytes.ok_or_else(missing)?);
        let entry = address.wrapping_add_signed(descriptor.entry_offset);
        Ok(LoadedKernel { descriptor_address: address, entry, descriptor, metadata })
    }

    /// The whole image as it is in memory when loaded at `base`, with relocations applied.
    pub fn load(&self, base: u64) -> Result<Vec<u8>, ObjectError> {
        let size = self.segments.iter().map(|segment| segment.address + segment.size).max().unwrap_or(0);
        let mut image = vec![0; size as usize];
        for segment in &self.segments {
            image[segment.address as usize..][..segment.bytes.len()].copy_from_slice(segment.bytes);
        }
        for relocation in &self.relocations {
            let target = match relocation.kind {
                R_AMDGPU_RELATIVE64 => 0,
                R_AMDGPU_ABS64 => {
                    let undefined = || ObjectError(format!("undefined symbol '{}'", relocation.symbol));
                    self.symbol(&relocation.symbol).ok_or_else(undefined)?.address
                }
                kind => return Err(ObjectError(format!("unsupported dynamic relocation of type {kind}"))),
            };
            let field = image.get_mut(relocation.address as usize..).and_then(|rest| rest.first_chunk_mut());
            *field.ok_or_else(|| ObjectError("a relocation lies outside the image".into()))? =
                base.wrapping_add(target).wrapping_add_signed(relocation.addend).to_le_bytes();
        }
        Ok(image)
    }
}
