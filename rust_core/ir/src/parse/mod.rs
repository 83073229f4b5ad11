//! Reads LLVM's text, in the spellings of LLVM 15 to 24, in one pass with no token list.
//!
//! Attribute groups and metadata stand after their uses, and most are never needed: the pass only notes where each
//! begins, and reads those that matter at the end.

mod attributes;
mod body;
mod calls;
mod cursor;
mod debug_lines;
mod expansions;
mod globals;
mod initializers;
mod instructions;
mod intrinsics;
mod keywords;
mod known_callees;
mod literals;
mod memory;
mod metadata;
mod names;
mod operands;
mod scan;
mod types;
mod usual;

pub use debug_lines::{DebugLines, SourceLine};
pub use intrinsics::undefined_function;
pub(crate) use known_callees::KnownCallees;
use rustc_hash::FxHashMap;

use self::cursor::{Cursor, Name, decode};
use self::names::Names;
use crate::{EntityRef, Error, Function, FunctionId, Loc, Module, Result, SymbolId, Type, limits};

/// The box keeps results small enough for registers.
type Parsed<T> = std::result::Result<T, Box<Error>>;

/// Adds a text to a module, links it with what is there, and checks it.
pub fn parse(module: &mut Module, name: &str, text: &[u8]) -> Result<()> {
    let earlier: usize = module.context.sources.iter().map(|source| source.text().len()).sum();
    if earlier + text.len() > limits::INPUT_BYTES {
        let limit = limits::INPUT_BYTES >> 20;
        return Err(Error::new(Loc::NONE, format!("the input is over the limit of {limit} MiB")));
    }
    keywords::prefetch_table();
    let source = module.context.sources.add(name, text);
    if source.text().trim_ascii_start().is_empty() {
        return Err(Error::new(Loc::at(source.start), "the input is empty"));
    }
    let (first_symbol, first_function) = (module.context.symbols.len(), module.functions.len());
    let is_in_doubt = {
        let mut parser = Parser::new(module, Cursor::at(&source, 0));
        parser.read_module().map_err(|error| *error)?;
        parser.is_in_doubt
    };
    if first_symbol > 0 {
        crate::link::link(module, first_symbol)?;
    }
    if is_in_doubt {
        let mut added = module.functions.values().skip(first_function);
        added.try_for_each(|function| crate::verify::verify_insts(&module.context, function))?;
    }
    crate::link::check_calls(module)
}

struct Parser<'a> {
    text: Cursor<'a>,
    module: &'a mut Module,
    /// The function being read. Outside one, it holds the constant expressions of initialisers.
    function: Function,
    body: body::Body<'a>,
    /// Of the instruction being read.
    loc: Loc,
    /// How deep in types and constants the parser is.
    depth: u32,
    /// Whether the text has had one such as `b32`.
    has_byte_types: bool,
    /// Whether an instruction may be wrong. The verifier then looks at all, and reports the first.
    is_in_doubt: bool,
    type_names: types::TypeNames<'a>,
    symbols: Names<'a>,
    /// Symbols that have been used, and not yet defined or declared.
    awaited_symbols: FxHashMap<SymbolId, Name<'a>>,
    aliases: Vec<(SymbolId, SymbolId)>,
    callees: FxHashMap<&'a [u8], intrinsics::Callee<'a>>,
    /// Of unknown intrinsics. They are added last, since a function's number is known while it is read.
    implied_declarations: Vec<Function>,
    /// The number of each attribute group with where it begins, and the functions that name one.
    attribute_groups: Vec<(u64, usize)>,
    group_uses: Vec<(FunctionId, u64, Loc)>,
    metadata: metadata::Metadata,
}

impl<'a> Parser<'a> {
    fn new(module: &'a mut Module, text: Cursor<'a>) -> Parser<'a> {
        Parser {
            text,
            module,
            function: Function::new(SymbolId::new(0), Vec::new(), Type::VOID),
            body: <_>::default(),
            loc: Loc::NONE,
            depth: 0,
            has_byte_types: false,
            is_in_doubt: false,
            type_names: <_>::default(),
            symbols: <_>::default(),
            awaited_symbols: <_>::default(),
            aliases: Vec::new(),
            callees: <_>::default(),
            implied_declarations: Vec::new(),
            attribute_groups: <_>::default(),
            group_uses: Vec::new(),
            metadata: <_>::default(),
        }
    }

    fn read_module(&mut self) -> Parsed<()> {
        while self.text.at < self.text.end() {
            self.loc = self.text.loc();
            match self.text.peek() {
                b'!' => self.metadata_definition()?,
                b'@' if self.usual_kept_variable().is_some() => {}
                b'@' => self.variable()?,
                b'%' => self.type_definition()?,
                b'$' => self.comdat()?,
                b'^' => self.text = self.text.moved_to(self.text.line_end()),
                _ => self.keyword_entity()?,
            }
        }
        self.apply_attribute_groups()?;
        self.apply_metadata()?;
        self.finish_symbols()
    }

    fn keyword_entity(&mut self) -> Parsed<()> {
        let start = self.text;
        match self.text.word() {
            b"define" => self.function_entity(true),
            b"declare" => self.function_entity(false),
            b"attributes" => self.attribute_group(),
            b"source_filename" => self.assigned_string().map(drop),
            b"target" if self.text.eat_word("triple") => self.triple(),
            b"target" if self.text.eat_word("datalayout") => self.data_layout(),
            b"module" if self.text.eat_word("asm") => match self.text.string()?.trim_ascii() {
                [] => Ok(()),
                _ => Err(self.unsupported("module-level assembly")),
            },
            b"uselistorder" | b"uselistorder_bb" => {
                self.text = self.text.moved_to(self.text.line_end());
                Ok(())
            }
            _ => Err(start.expected("a function, a variable, a type or metadata")),
        }
    }

    fn assigned_string(&mut self) -> Parsed<&'a [u8]> {
        self.text.expect(b'=')?;
        self.text.string()
    }

    fn triple(&mut self) -> Parsed<()> {
        const USUAL: &str = "amdgcn-amd-amdhsa";
        let raw = self.assigned_string()?;
        if raw == USUAL.as_bytes() {
            self.module.context.triple.get_or_insert_with(|| USUAL.into());
        } else if !raw.is_empty() {
            let triple = decode(raw);
            check_triple(&triple).map_err(|message| self.fail(message))?;
            self.module.context.triple.get_or_insert(triple);
        }
        Ok(())
    }

    fn data_layout(&mut self) -> Parsed<()> {
        // The byte order and the first pointers come first.
        let layout = self.assigned_string()?;
        let is_foreign = |part: &[u8]| part == b"E" || part.starts_with(b"p:32") || part.starts_with(b"p270");
        if !layout.starts_with(b"e-m:e-p:64:64-p1:") && layout.split(|&byte| byte == b'-').take(4).any(is_foreign) {
            return Err(self.fail("this data layout is another target's: the IR must be made for amdgcn-amd-amdhsa"));
        }
        Ok(())
    }

    fn comdat(&mut self) -> Parsed<()> {
        self.text.name()?;
        self.text.expect(b'=')?;
        self.text.expect_word("comdat")?;
        self.text.word();
        Ok(())
    }

    /// Reads something that may hold others of its kind.
    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::NESTING {
            return Err(self.text.error(format!("types and constants nest past the limit of {}", limits::NESTING)));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// An error at the start of the instruction or entity.
    #[cold]
    fn fail(&self, message: impl Into<String>) -> Box<Error> {
        Error::new(self.loc, message).into()
    }

    #[cold]
    fn unsupported(&self, what: impl std::fmt::Display) -> Box<Error> {
        self.fail(format!("{what} is not supported"))
    }
}

/// Refuses the triple of another target, or of another runtime than HSA.
pub fn check_triple(triple: &str) -> std::result::Result<(), String> {
    let mut parts = triple.split('-');
    if !parts.next().is_some_and(|machine| machine == "amdgcn" || machine.starts_with("amdgpu")) {
        return Err(format!("the triple '{triple}' is another target's: the IR must be made for amdgcn-amd-amdhsa"));
    }
    match parts.nth(1) {
        None | Some("" | "unknown" | "amdhsa") => Ok(()),
        Some(runtime) => Err(format!("the runtime '{runtime}' of the triple '{triple}' is not supported, only amdhsa")),
    }
}
