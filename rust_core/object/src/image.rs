//! Sections, symbols and relocations on their way to a file.

use std::borrow::Cow;

use crate::{Metadata, ObjectError};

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

impl Image {
    /// ELF names end at a zero byte, and the format has a limited number of sections.
    pub(crate) fn check_limits(&self) -> Result<(), ObjectError> {
        const MOST_SECTIONS: usize = 30_000;
        if self.sections.len() > MOST_SECTIONS {
            return Err(ObjectError(format!("a code object holds at most {MOST_SECTIONS} sections")));
        }
        let symbols = self.symbols.iter().map(|symbol| symbol.name.as_str());
        let mut names = symbols.chain(self.sections.iter().map(|section| &*section.name));
        match names.find(|name| name.bytes().any(|byte| byte == 0)) {
            Some(name) => Err(ObjectError(format!("the name {name:?} holds a zero byte"))),
            None => Ok(()),
        }
    }

    /// Indexes of the symbols with the local ones first, as ELF wants them, and how many those are.
    pub(crate) fn locals_first(&self, is_local: impl Fn(&Symbol) -> bool) -> (Vec<usize>, usize) {
        let mut order = Vec::with_capacity(self.symbols.len());
        let [locals, _] = [true, false].map(|locals| {
            let wanted = self.symbols.iter().enumerate().filter(|(_, symbol)| is_local(symbol) == locals);
            wanted.for_each(|(index, _)| order.push(index));
            order.len()
        });
        (order, locals)
    }
}
