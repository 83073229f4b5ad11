//! Writes an [`Image`] as an object file for a linker.

use object::elf;

use crate::writer::{Header, RELOCATION_SIZE, Writer, halves};
use crate::{Binding, Image, ObjectError, Symbol};

impl Image {
    /// The image as an `ET_REL` file.
    pub fn relocatable(&self) -> Result<Vec<u8>, ObjectError> {
        self.check_limits()?;
        let mut relocations = vec![Vec::new(); self.sections.len()];
        for relocation in &self.relocations {
            relocations[relocation.section].push(relocation);
        }
        let rela_names: Vec<String> = self.sections.iter().map(|section| format!(".rela{}", section.name)).collect();
        let (order, locals) = self.locals_first(|symbol| symbol.binding == Binding::Local);
        let mut symbol_indexes = vec![0; order.len()];
        (1..).zip(&order).for_each(|(place, &index)| symbol_indexes[index] = place);

        let mut writer = Writer::new(self, 0);
        writer.headers[1].address = 0;
        let with_relocations = relocations.iter().filter(|entries| !entries.is_empty()).count();
        let symtab = (writer.headers.len() + self.sections.len() + with_relocations) as u32;
        let mut section_indexes = Vec::new();
        for ((section, entries), rela_name) in self.sections.iter().zip(&relocations).zip(&rela_names) {
            let (index, offset) = (writer.headers.len() as u32, writer.reserve(0, 8));
            section_indexes.push(index);
            writer.bytes.extend_from_slice(&section.bytes);
            writer.headers.push(section.header(0, offset));
            if entries.is_empty() {
                continue;
            }
            let mut offset = writer.reserve(entries.len() as u64 * RELOCATION_SIZE, 8);
            let header = writer.section(rela_name, elf::SHT_RELA, offset, 8);
            *header =
                Header { flags: elf::SHF_INFO_LINK, link: symtab, info: index, entry_size: RELOCATION_SIZE, ..*header };
            for entry in entries {
                let kind_and_symbol = halves(entry.kind, symbol_indexes[entry.symbol]);
                writer.put(&mut offset, &[entry.offset, kind_and_symbol, entry.addend as u64]);
            }
        }
        let entry = |_: &[Header], symbol: &Symbol, name| {
            let section = symbol.section.map_or(0, |section| section_indexes[section]);
            symbol.entry(name, section, symbol.offset, symbol.binding)
        };
        writer.finish(self, elf::ET_REL, (&order, locals), &entry, 0);
        Ok(writer.bytes)
    }
}
