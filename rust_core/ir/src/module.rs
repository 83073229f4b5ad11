//! A module: its functions, and the context that they share.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{AddressSpace, Diagnostic, Function, IntrinsicTable, Loc, Sources, Type, Types};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AsmId(u32);
entity_impl!(AsmId, "asm");

/// A pass over one function borrows it and the context apart.
#[derive(Clone)]
pub struct Module {
    pub context: Context,
    pub functions: PrimaryMap<FunctionId, Function>,
}

#[derive(Clone)]
pub struct Context {
    pub types: Types,
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    pub intrinsics: Arc<IntrinsicTable>,
    pub asms: PrimaryMap<AsmId, InlineAsm>,
    /// Metadata strings that intrinsics take.
    pub strings: Vec<String>,
    /// From `llvm.printf.fmts`, for the runtime.
    pub printf_formats: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    pub triple: Option<String>,
    pub code_object_version: Option<u32>,
}

impl Module {
    pub fn new(intrinsics: Arc<IntrinsicTable>) -> Module {
        let context = Context {
            types: Types::default(),
            symbols: PrimaryMap::new(),
            intrinsics,
            asms: PrimaryMap::new(),
            strings: Vec::new(),
            printf_formats: Vec::new(),
            diagnostics: Vec::new(),
            sources: Sources::default(),
            triple: None,
            code_object_version: None,
        };
        Module { context, functions: PrimaryMap::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub address_space: AddressSpace,
    /// Listed in `llvm.used` or `llvm.compiler.used`.
    pub is_kept: bool,
    pub loc: Loc,
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    /// A function with no blocks is only declared.
    Function(FunctionId),
    Variable(Variable),
    /// Nothing refers to it any more, and it is not emitted.
    Removed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// `internal` or `private`.
    Internal,
    /// `linkonce`, `linkonce_odr` or `available_externally`: may be dropped when unused.
    LinkOnce,
    /// `weak`, `weak_odr`, `common` or `extern_weak`.
    Weak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub ty: Type,
    pub align: u64,
    /// Never written, and not `externally_initialized`.
    pub is_constant: bool,
    /// Absent from a declaration, such as that of dynamic LDS.
    pub initializer: Option<Initializer>,
}

/// The first bytes of a variable. The rest are zero.
#[derive(Clone, Debug, Default)]
pub struct Initializer {
    pub bytes: Vec<u8>,
    pub addresses: Vec<StoredAddress>,
    pub is_undefined: bool,
}

/// A 64-bit pointer inside an initializer.
#[derive(Clone, Copy, Debug)]
pub struct StoredAddress {
    pub offset: u64,
    pub symbol: SymbolId,
    pub addend: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineAsm {
    pub template: String,
    pub constraints: String,
    pub side_effects: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub ty: Type,
    pub name: Option<String>,
    pub flags: ParameterFlags,
    /// The pointee's alignment in bytes; 1 if unknown.
    pub align: u64,
    pub dereferenceable: u64,
    /// The pointee of a `byval` or `byref` parameter.
    pub pointee: Option<Type>,
}

impl Parameter {
    pub fn new(ty: Type) -> Parameter {
        Parameter { ty, name: None, flags: ParameterFlags::empty(), align: 1, dereferenceable: 0, pointee: None }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParameterFlags: u16 {
        const NO_ALIAS = 1 << 0;
        const READ_ONLY = 1 << 1;
        const WRITE_ONLY = 1 << 2;
        /// Preloaded in a kernel; uniform and passed in SGPRs elsewhere.
        const IN_REGISTER = 1 << 3;
        const BY_VALUE = 1 << 4;
        const BY_REFERENCE = 1 << 5;
        const SIGN_EXTENDED = 1 << 6;
        const ZERO_EXTENDED = 1 << 7;
        const NON_NULL = 1 << 8;
        const NO_CAPTURE = 1 << 9;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u16 {
        const KERNEL = 1 << 0;
        const ALWAYS_INLINE = 1 << 1;
        const NO_INLINE = 1 << 2;
        const OPTIMIZE_NONE = 1 << 3;
        const CONVERGENT = 1 << 4;
        const NO_RETURN = 1 << 5;
    }
}
