//! Places functions, descriptors and variables in the sections of a code object.

use amdgpu_object::{
    Binding, Image, KernelDescriptor, R_AMDGPU_ABS64, R_AMDGPU_REL32_HI, R_AMDGPU_REL32_LO, R_AMDGPU_REL64, Relocation,
    Section, SectionKind, Symbol, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kernel::{DESCRIPTOR_SUFFIX, descriptor_name};
use super::{Data, Finished, SymbolRef};

pub(super) const TEXT: usize = 0;
const RODATA: usize = 1;
/// No code object needs more, and an absurd size must not make us allocate it.
const LARGEST_SECTION: u64 = 1 << 28;
const LARGEST_ALIGNMENT: u64 = 1 << 21;

/// Functions are the first symbols, and variables follow them.
pub(super) fn symbol_index(symbol: SymbolRef, functions: usize) -> usize {
    match symbol {
        SymbolRef::Function(index) => index as usize,
        SymbolRef::Data(index) => functions + index as usize,
    }
}

fn section_for(data: &Data) -> (&str, SectionKind) {
    let is_zero = || data.pointers.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
    match (&data.section, data.constant) {
        // Variables of one named section may differ in what they need, so all get what any may need.
        (Some(name), _) if !is_ours(name) => (name, SectionKind::Data),
        (_, true) if data.pointers.is_empty() => (".rodata", SectionKind::ReadOnly),
        (_, true) => (".data.rel.ro", SectionKind::RelocatedReadOnly),
        (_, false) if is_zero() => (".bss", SectionKind::Zeroed),
        (_, false) => (".data", SectionKind::Data),
    }
}

/// Sections whose kind follows from their name.
fn is_ours(name: &str) -> bool {
    [".text", ".rodata", ".data", ".bss", ".note", ".dyn", ".rela", ".debug"].iter().any(|ours| name.starts_with(ours))
}

fn place_data(image: &mut Image, all: &[Data], functions: usize) -> Result<(), String> {
    let mut sections = FxHashMap::default();
    for data in all {
        let mut symbol = Symbol {
            name: data.name.clone(),
            section: None,
            offset: 0,
            size: 0,
            is_function: false,
            binding: data.binding,
            visibility: Visibility::Default,
        };
        if !data.external {
            let (name, kind) = section_for(data);
            let index = *sections.entry(name).or_insert_with(|| {
                if kind == SectionKind::ReadOnly {
                    return RODATA;
                }
                image.sections.push(Section::new(name.to_owned(), kind, 1, Vec::new()));
                image.sections.len() - 1
            });
            let (section, align) = (&mut image.sections[index], data.align.max(1));
            if align > LARGEST_ALIGNMENT {
                return Err(format!("'{}' is aligned to more than {LARGEST_ALIGNMENT} bytes", data.name));
            }
            let offset = section.size().next_multiple_of(align);
            let end = offset.saturating_add(data.size.max(data.bytes.len() as u64));
            let most = if kind == SectionKind::Zeroed { LARGEST_SECTION << 5 } else { LARGEST_SECTION };
            if end > most {
                return Err(format!("'{}' makes the section {name} larger than {most} bytes", data.name));
            }
            section.align = section.align.max(align);
            if kind == SectionKind::Zeroed {
                section.zeros = end;
            } else {
                section.bytes.resize(offset as usize, 0);
                section.bytes.extend(&data.bytes);
                section.bytes.resize(end as usize, 0);
            }
            image.relocations.extend(data.pointers.iter().map(|pointer| Relocation {
                section: index,
                offset: offset + pointer.offset,
                kind: R_AMDGPU_ABS64,
                symbol: symbol_index(pointer.target, functions),
                addend: pointer.addend,
            }));
            symbol = Symbol { section: Some(index), offset, size: data.size, visibility: data.visibility, ..symbol };
        }
        image.symbols.push(symbol);
    }
    Ok(())
}

/// Code reaches symbols by their distance, which a linker only allows for those that nothing can replace.
fn relocate_code(image: &mut Image, functions: &[Finished]) {
    let mut aliases = FxHashMap::default();
    for function in functions {
        for fixup in &function.encoded.fixups {
            let target = function.code.references[fixup.reference as usize];
            let mut symbol = symbol_index(target, functions.len());
            let named = &image.symbols[symbol];
            if named.binding != Binding::Local && named.visibility == Visibility::Default {
                symbol = *aliases.entry(symbol).or_insert_with(|| {
                    let named = &image.symbols[symbol];
                    let alias = Symbol { name: format!("{}$local", named.name), binding: Binding::Local, ..*named };
                    image.symbols.push(alias);
                    image.symbols.len() - 1
                });
            }
            image.relocations.push(Relocation {
                section: TEXT,
                offset: fixup.offset.into(),
                kind: if fixup.is_high { R_AMDGPU_REL32_HI } else { R_AMDGPU_REL32_LO },
                symbol,
                addend: (fixup.offset - fixup.anchor).into(),
            });
        }
    }
}

/// Fills an image that has only its header, its metadata and the symbols of its functions.
pub(super) fn fill(image: &mut Image, text: Vec<u8>, functions: &[Finished], data: &[Data]) -> Result<(), String> {
    let descriptor_size = KernelDescriptor::SIZE as u64;
    image.sections.push(Section::new(".text", SectionKind::Text, super::KERNEL_ALIGNMENT.into(), text));
    image.sections.push(Section::new(".rodata", SectionKind::ReadOnly, descriptor_size, Vec::new()));
    let mut descriptors = Vec::new();
    for (index, function) in functions.iter().enumerate() {
        let Some(declaration) = &function.declaration else { continue };
        let rodata = &mut image.sections[RODATA].bytes;
        let (offset, field) = (rodata.len() as u64, KernelDescriptor::ENTRY_FIELD as u64);
        rodata.extend(declaration.descriptor.to_bytes());
        let (section, kind) = (RODATA, R_AMDGPU_REL64);
        image.relocations.push(Relocation {
            section,
            offset: offset + field,
            kind,
            symbol: index,
            addend: field as i64,
        });
        let kernel = &image.symbols[index];
        let name = descriptor_name(&kernel.name);
        descriptors.push(Symbol {
            name,
            section: Some(RODATA),
            offset,
            size: descriptor_size,
            is_function: false,
            ..*kernel
        });
    }
    if !data.is_empty() {
        place_data(image, data, functions.len())?;
    }
    if image.symbols.iter().any(|symbol| symbol.name.ends_with(DESCRIPTOR_SUFFIX)) {
        let names: FxHashSet<&str> = image.symbols.iter().map(|symbol| symbol.name.as_str()).collect();
        if let Some(clash) = descriptors.iter().find(|symbol| names.contains(symbol.name.as_str())) {
            return Err(format!("'{}' is the name of a kernel's descriptor", clash.name));
        }
    }
    image.symbols.extend(descriptors);
    relocate_code(image, functions);
    Ok(())
}
