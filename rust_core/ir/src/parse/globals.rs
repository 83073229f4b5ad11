//! Symbols: the headers of functions, variables and aliases.

use super::cursor::Name;
use super::{Parsed, Parser};
use crate::{
    AddressSpace, EntityRef, Error, Function, FunctionFlags, Linkage, Symbol, SymbolId, SymbolKind, Type, Value,
    Variable, Visibility,
};

/// The words before a symbol's type.
#[derive(Default)]
struct Prefix {
    linkage: Linkage,
    visibility: Visibility,
    /// A variable with no initialiser.
    is_declaration: bool,
}

impl<'a> Parser<'a> {
    fn prefix(&mut self) -> Parsed<Prefix> {
        let mut prefix = Prefix::default();
        loop {
            let word = self.text.peek_word();
            match word {
                b"private" | b"internal" => prefix.linkage = Linkage::Internal,
                b"linkonce" | b"linkonce_odr" | b"available_externally" => prefix.linkage = Linkage::LinkOnce,
                b"weak" | b"weak_odr" | b"common" => prefix.linkage = Linkage::Weak,
                b"extern_weak" => (prefix.linkage, prefix.is_declaration) = (Linkage::Weak, true),
                b"external" => prefix.is_declaration = true,
                b"hidden" => prefix.visibility = Visibility::Hidden,
                b"protected" => prefix.visibility = Visibility::Protected,
                b"default" | b"appending" | b"dso_local" | b"dso_preemptable" | b"dllimport" | b"dllexport" => {}
                b"unnamed_addr" | b"local_unnamed_addr" => {}
                b"thread_local" => return Err(self.unsupported("a thread-local variable")),
                _ => return Ok(prefix),
            }
            self.text.advance(word.len());
        }
    }

    fn new_symbol(&mut self, name: Name<'a>, address_space: AddressSpace) -> SymbolId {
        let symbol = self.module.context.symbols.push(Symbol {
            name: match name {
                Name::Number(number) => format!("__unnamed_{number}"),
                Name::Text(text) => super::decode(text),
            },
            kind: SymbolKind::Removed,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            address_space,
            is_kept: false,
            loc: self.loc,
        });
        self.symbols.insert(name, symbol.index());
        symbol
    }

    /// `@name`.
    pub(super) fn symbol_address(&mut self, ty: Type) -> Parsed<Value> {
        let start = self.text;
        let name = self.text.name()?;
        let space = self.module.context.types.address_space(ty).unwrap_or(AddressSpace::FLAT);
        let symbol = self.symbols.get(name).map(SymbolId::new).unwrap_or_else(|| {
            let symbol = self.new_symbol(name, space);
            self.module.context.symbols[symbol].loc = start.loc();
            self.awaited_symbols.insert(symbol, name);
            symbol
        });
        let actual = self.module.context.symbols[symbol].address_space;
        if actual != space {
            return Err(start.error(wrong_address_space(name, actual, space)));
        }
        Ok(self.function.global(ty, symbol))
    }

    fn define_symbol(&mut self, name: Name<'a>, prefix: &Prefix, space: AddressSpace) -> Parsed<SymbolId> {
        if matches!(name, Name::Text(text) if text.is_empty() || super::cursor::unescape(text).contains(&0)) {
            return Err(self.fail("the name of a symbol cannot be empty or hold a zero byte"));
        }
        let id = match self.symbols.get(name).map(SymbolId::new) {
            Some(id) if self.awaited_symbols.remove(&id).is_some() => id,
            Some(_) => return Err(self.fail(format!("'@{name}' is defined twice"))),
            None => self.new_symbol(name, space),
        };
        let symbol = &mut self.module.context.symbols[id];
        if symbol.address_space != space {
            return Err(Error::new(symbol.loc, wrong_address_space(name, space, symbol.address_space)).into());
        }
        (symbol.linkage, symbol.visibility, symbol.loc) = (prefix.linkage, prefix.visibility, self.loc);
        Ok(id)
    }

    /// The address of a function that is declared by this call alone.
    pub(super) fn declare_by_use(&mut self, name: Name<'a>, call: &super::calls::Call) -> Value {
        let symbol = self.symbols.get(name).map(SymbolId::new).unwrap_or_else(|| {
            let symbol = self.new_symbol(name, AddressSpace::FLAT);
            let params = call.args.iter().map(|&arg| crate::Parameter::new(self.type_of(arg))).collect();
            self.implied_declarations.push(Function::new(symbol, params, call.ty));
            symbol
        });
        self.function.global(Type::FLAT_PTR, symbol)
    }

    fn add_function(&mut self, function: Function) {
        let symbol = &mut self.module.context.symbols[function.symbol];
        symbol.kind = SymbolKind::Function(self.module.functions.push(function));
    }

    pub(super) fn finish_symbols(&mut self) -> Parsed<()> {
        if self.implied_declarations.is_empty() && self.awaited_symbols.is_empty() && self.aliases.is_empty() {
            return Ok(());
        }
        std::mem::take(&mut self.implied_declarations).into_iter().for_each(|function| self.add_function(function));
        if let Some((&symbol, name)) = self.awaited_symbols.iter().min_by_key(|(symbol, _)| **symbol) {
            let loc = self.module.context.symbols[symbol].loc;
            return Err(Error::new(loc, format!("'@{name}' is neither defined nor declared")).into());
        }
        Ok(crate::link::redirect(self.module, &self.aliases)?)
    }

    pub(super) fn variable(&mut self) -> Parsed<()> {
        let name = self.text.name()?;
        self.text.expect(b'=')?;
        let prefix = self.prefix()?;
        let space = self.address_space()?;
        let is_written_by_host = self.text.eat_word("externally_initialized");
        let start = self.text;
        let is_constant = match self.text.word() {
            b"constant" => !is_written_by_host,
            b"global" => false,
            b"alias" => return self.alias(name, &prefix),
            b"ifunc" => return Err(self.unsupported("'ifunc'")),
            _ => return Err(start.expected("'global' or 'constant'")),
        };
        let ty = self.sized_type()?;
        let align = self.module.context.types.align(ty);
        let mut variable = Variable { ty, align, is_constant, initializer: None };
        if let Name::Text([b'l', b'l', b'v', b'm', b'.', purpose @ ..]) = name {
            self.special_variable(purpose, ty)?;
            return self.variable_suffix(&mut variable);
        }
        if !matches!(space.0, 0 | 1 | 3 | 4 | 6) {
            return Err(self.unsupported(format!("a variable in address space {}", space.0)));
        }
        let symbol = self.define_symbol(name, &prefix, space)?;
        if !prefix.is_declaration {
            variable.initializer = Some(self.initializer(ty)?);
        }
        self.variable_suffix(&mut variable)?;
        self.module.context.symbols[symbol].kind = SymbolKind::Variable(variable);
        Ok(())
    }

    fn variable_suffix(&mut self, variable: &mut Variable) -> Parsed<()> {
        while self.text.eat(b',') {
            if self.text.peek() == b'!' {
                self.attachment()?;
            } else if self.text.eat_word("align") {
                variable.align = self.alignment()?;
            } else if !self.placement()? {
                return Err(self.text.expected("'align', 'section', 'comdat' or metadata"));
            }
        }
        while self.text.eat(b'#') {
            self.text.number()?;
        }
        Ok(())
    }

    /// Steps over a section, a comdat or the like, if one stands here.
    fn placement(&mut self) -> Parsed<bool> {
        let start = self.text;
        match self.text.word() {
            b"section" | b"partition" | b"code_model" => drop(self.text.string()?),
            b"comdat" | b"prefalign" if self.text.peek() == b'(' => self.text.skip_brackets()?,
            b"comdat" | b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"unnamed_addr" | b"local_unnamed_addr" => {
            }
            b"sanitize_address_dyninit" | b"sanitize_memtag" => {}
            _ => {
                self.text = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn alias(&mut self, name: Name<'a>, prefix: &Prefix) -> Parsed<()> {
        self.ty()?;
        if self.text.peek() == b'(' {
            self.text.skip_brackets()?;
        }
        self.text.expect(b',')?;
        // Only these have no type before them.
        let aliasee = match self.text.peek_word() {
            b"getelementptr" | b"bitcast" | b"addrspacecast" | b"inttoptr" => {
                let opcode = self.text.word();
                self.constant_expression(opcode)?
            }
            _ => Some(self.typed_operand()?),
        };
        let target = aliasee.and_then(|aliasee| self.function.as_global(aliasee));
        let target = target.ok_or_else(|| self.unsupported("an alias of a part of a symbol, or of an expression"))?;
        let alias = self.define_symbol(name, prefix, self.module.context.symbols[target].address_space)?;
        self.aliases.push((alias, target));
        Ok(())
    }

    /// What follows `define` or `declare`.
    pub(super) fn function_entity(&mut self, has_body: bool) -> Parsed<()> {
        if !has_body && self.skip_intrinsic_declaration() {
            return Ok(());
        }
        let loc = self.loc;
        while self.text.peek() == b'!' {
            self.attachment()?;
        }
        let (prefix, is_kernel, result) = self.function_prefix()?;
        let name = self.text.name_after(b'@')?;
        if self.function.value_count() > 0 {
            self.take_function();
        }
        (self.function.result, self.function.loc) = (result, loc);
        if has_body {
            self.reserve_body();
        }
        self.function.attributes.flags.set(FunctionFlags::KERNEL, is_kernel);
        self.parameters(has_body)?;
        let is_intrinsic = matches!(name, Name::Text(text) if super::intrinsics::is_reserved(text));
        self.function_suffix(has_body, is_intrinsic)?;
        match is_intrinsic {
            true if has_body => return Err(self.fail(format!("the intrinsic '@{name}' cannot be defined"))),
            true => {
                self.take_function();
                return Ok(());
            }
            false if is_kernel && result != Type::VOID => return Err(self.fail("a kernel must return 'void'")),
            false => {}
        }
        let symbol = self.define_symbol(name, &prefix, AddressSpace::FLAT)?;
        self.function.symbol = symbol;
        if has_body {
            self.function_body()?;
        }
        let function = self.take_function();
        self.add_function(function);
        Ok(())
    }

    /// Leaves an empty one.
    fn take_function(&mut self) -> Function {
        self.reset_body();
        std::mem::replace(&mut self.function, Function::new(SymbolId::new(0), Vec::new(), Type::VOID))
    }

    /// All before a function's name: its linkage, whether it is a kernel, and its result.
    fn function_prefix(&mut self) -> Parsed<(Prefix, bool, Type)> {
        const KERNEL: &[u8; 20] = b"amdgpu_kernel void @";
        let prefix = if self.text.ahead() == KERNEL { Prefix::default() } else { self.prefix()? };
        if self.text.ahead() == KERNEL {
            self.text.at += KERNEL.len() - 1;
            return Ok((prefix, true, Type::VOID));
        }
        let is_kernel = self.calling_convention()?;
        self.attributed(Type::VOID)?;
        let result = self.ty()?;
        self.check_value_size(result)?;
        Ok((prefix, is_kernel, result))
    }

    /// Calls say all that is needed of an intrinsic, so a declaration as LLVM prints it is not read.
    fn skip_intrinsic_declaration(&mut self) -> bool {
        let line = self.text.line();
        let names_intrinsic = memchr::memchr(b'@', line).is_some_and(|at| line[at..].starts_with(b"@llvm."));
        let ends_in_group = line.iter().rfind(|byte| !byte.is_ascii_digit()) == Some(&b'#');
        let is_skipped = names_intrinsic && ends_in_group && memchr::memchr2(b';', b'{', line).is_none();
        if is_skipped {
            self.text.advance(line.len());
        }
        is_skipped
    }

    fn parameters(&mut self, has_body: bool) -> Parsed<()> {
        self.text.expect(b'(')?;
        self.function.params.reserve(8);
        while self.text.has_item(b')', self.function.params.is_empty())? {
            if self.text.ahead() == b"..." {
                if self.function.is_kernel() {
                    return Err(self.fail("a kernel cannot have a variable number of arguments"));
                }
                let name = Some(super::expansions::VARIABLE_ARGUMENTS.into());
                self.function.params.push(crate::Parameter { name, ..crate::Parameter::new(Type::FLAT_PTR) });
                self.text.advance(3);
                return self.text.expect(b')');
            }
            let (mut parameter, name) = match self.usual_parameter() {
                Some((parameter, name)) => (parameter, Some(name)),
                None => self.parameter()?,
            };
            if let Some(Name::Text(text)) = name {
                parameter.name = Some(super::decode(text));
            }
            self.function.params.push(parameter);
            if has_body {
                let value = self.function.param(self.function.params.len() - 1);
                self.define(name, value)?;
            }
        }
        Ok(())
    }

    fn parameter(&mut self) -> Parsed<(crate::Parameter, Option<Name<'a>>)> {
        let ty = self.value_type()?;
        let parameter = self.attributed(ty)?;
        if parameter.pointee.is_some() && !self.module.context.types.is_pointer(ty) {
            return Err(self.fail("'byval' and 'byref' are only for pointers"));
        }
        Ok((parameter, if self.text.peek() == b'%' { Some(self.text.name()?) } else { None }))
    }

    fn function_suffix(&mut self, has_body: bool, is_intrinsic: bool) -> Parsed<()> {
        let id = self.module.functions.next_key();
        let mut attributes = std::mem::take(&mut self.function.attributes);
        self.text.eat_word("local_unnamed_addr");
        while self.text.peek() != b'{' {
            let start = self.text;
            if self.text.eat(b'#') {
                let group = self.text.number()?;
                if !is_intrinsic && has_body {
                    self.group_uses.push((id, group, start.loc()));
                }
            } else if has_body && self.text.peek() == b'!' {
                self.function_attachment()?;
            } else if self.text.eat_word("align") {
                self.alignment()?;
            } else if let b"personality" | b"gc" | b"prefix" | b"prologue" = self.text.peek_word() {
                return Err(start.error(format!("'{}' is not supported", start.peek_word().escape_ascii())));
            } else if !self.placement()? && !self.function_attribute(&mut attributes, false)? {
                self.address_space()?;
                if self.text.at == start.at {
                    break;
                }
            }
        }
        self.function.attributes = attributes;
        Ok(())
    }
}

fn wrong_address_space(name: Name, actual: AddressSpace, used: AddressSpace) -> String {
    format!("'@{name}' is in address space {}, but is used as a pointer to address space {}", actual.0, used.0)
}
