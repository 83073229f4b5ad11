//! Writes IR as LLVM's text, which the parser reads back. An operation that LLVM lacks is a call of `amdgpu_cc.NAME`.

mod instructions;
mod operands;

use std::collections::BTreeSet;
use std::fmt::Write;

use self::operands::{Printer, identifier, quoted};
use crate::{
    Context, Function, FunctionFlags, Initializer, Linkage, Module, Parameter, ParameterFlags, Symbol, SymbolKind,
    Value, Variable, Visibility,
};

pub fn print_module(module: &Module) -> String {
    let context = &module.context;
    let mut text = format!("target triple = {}\n\n", quoted(context.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa")));
    for symbol in context.symbols.values() {
        if let SymbolKind::Variable(variable) = &symbol.kind {
            text += &print_variable(context, symbol, variable);
        }
    }
    let kept = context.symbols.values().filter(|symbol| symbol.is_kept && !matches!(symbol.kind, SymbolKind::Removed));
    let kept: Vec<String> = kept.map(flat_address).collect();
    if !kept.is_empty() {
        let (count, list) = (kept.len(), kept.join(", "));
        let _ = writeln!(text, "@llvm.used = appending global [{count} x ptr] [{list}], section \"llvm.metadata\"");
    }
    let mut declarations = BTreeSet::new();
    for function in module.functions.values() {
        if !matches!(context.symbols[function.symbol].kind, SymbolKind::Removed) {
            let mut printer = Printer::new(context, function);
            text += if text.ends_with("\n\n") { "" } else { "\n" };
            text += &printer.function();
            declarations.append(&mut printer.declarations);
        }
    }
    text.extend(declarations.into_iter().map(|declaration| format!("\n{declaration}\n")));
    if let Some(version) = context.code_object_version {
        let flag = format!("!{{i32 1, !\"amdhsa_code_object_version\", i32 {}}}", version * 100);
        let _ = writeln!(text, "\n!llvm.module.flags = !{{!0}}\n!0 = {flag}");
    }
    if !context.printf_formats.is_empty() {
        let nodes: Vec<String> = (1..=context.printf_formats.len()).map(|number| format!("!{number}")).collect();
        let _ = writeln!(text, "\n!llvm.printf.fmts = !{{{}}}", nodes.join(", "));
        for (node, format) in nodes.iter().zip(&context.printf_formats) {
            let _ = writeln!(text, "{node} = !{{!{}}}", quoted(format));
        }
    }
    text
}

pub fn print_function(context: &Context, function: &Function) -> String {
    Printer::new(context, function).function()
}

/// An instruction as in its function's text, or any other value with its type.
pub fn print_instruction(context: &Context, function: &Function, value: Value) -> String {
    let mut printer = Printer::new(context, function);
    if function.block_of(value).is_some() { printer.instruction(value) } else { printer.typed(value) }
}

fn symbol_prefix(symbol: &Symbol, is_declaration: bool) -> String {
    let linkage = match symbol.linkage {
        Linkage::Weak if is_declaration => "extern_weak ",
        _ if is_declaration => "",
        Linkage::External => "",
        Linkage::Internal => return "internal ".into(),
        Linkage::LinkOnce => "linkonce_odr ",
        Linkage::Weak => "weak ",
    };
    let visibility = match symbol.visibility {
        Visibility::Default => "",
        Visibility::Hidden => "hidden ",
        Visibility::Protected => "protected ",
    };
    format!("{linkage}{visibility}")
}

fn flat_address(symbol: &Symbol) -> String {
    match (symbol.address_space.0, identifier(&symbol.name)) {
        (0, name) => format!("ptr @{name}"),
        (space, name) => format!("ptr addrspacecast (ptr addrspace({space}) @{name} to ptr)"),
    }
}

fn print_variable(context: &Context, symbol: &Symbol, variable: &Variable) -> String {
    let ty = context.types.name(variable.ty);
    let contents = match &variable.initializer {
        None => ty,
        Some(Initializer { is_undefined: true, .. }) => format!("{ty} undef"),
        Some(initializer) if initializer.bytes.is_empty() && initializer.addresses.is_empty() => {
            format!("{ty} zeroinitializer")
        }
        Some(initializer) => print_bytes(context, initializer, context.types.alloc_size(variable.ty)),
    };
    let is_declaration = variable.initializer.is_none();
    format!(
        "@{} = {}{}addrspace({}) {} {contents}, align {}\n",
        identifier(&symbol.name),
        if is_declaration && symbol.linkage != Linkage::Weak { "external " } else { "" },
        symbol_prefix(symbol, is_declaration),
        symbol.address_space.0,
        if variable.is_constant { "constant" } else { "global" },
        variable.align
    )
}

/// A packed struct of strings, addresses and zeros.
fn print_bytes(context: &Context, initializer: &Initializer, size: u64) -> String {
    let mut fields = Vec::<(String, String)>::new();
    let mut addresses = initializer.addresses.clone();
    addresses.sort_by_key(|address| address.offset);
    let mut start = 0;
    for address in addresses.iter().map(Some).chain([None]) {
        let end = address.map_or(size, |address| address.offset);
        let stored = (initializer.bytes.len() as u64).clamp(start, end.max(start));
        if stored > start {
            let bytes = quoted(&initializer.bytes[start as usize..stored as usize]);
            fields.push((format!("[{} x i8]", stored - start), format!("c{bytes}")));
        }
        if end > stored {
            fields.push((format!("[{} x i8]", end - stored), "zeroinitializer".into()));
        }
        if let Some(address) = address {
            let base = flat_address(&context.symbols[address.symbol]);
            fields.push(("ptr".into(), format!("getelementptr (i8, {base}, i64 {})", address.addend)));
        }
        start = end + 8;
    }
    let types: Vec<&str> = fields.iter().map(|(ty, _)| &**ty).collect();
    let values: Vec<String> = fields.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
    format!("<{{ {} }}> <{{ {} }}>", types.join(", "), values.join(", "))
}

impl Printer<'_> {
    fn function(&mut self) -> String {
        let function = self.function;
        let symbol = &self.context.symbols[function.symbol];
        let params = function.params.iter().enumerate();
        let params: Vec<String> = params.map(|(index, param)| self.parameter(index, param)).collect();
        let mut text = format!(
            "{} {}{}{} @{}({})",
            if function.is_declaration() { "declare" } else { "define" },
            symbol_prefix(symbol, function.is_declaration()),
            if function.is_kernel() { "amdgpu_kernel " } else { "" },
            self.type_name(function.result),
            identifier(&symbol.name),
            params.join(", ")
        );
        let flags = [
            (FunctionFlags::ALWAYS_INLINE, " alwaysinline"),
            (FunctionFlags::NO_INLINE, " noinline"),
            (FunctionFlags::OPTIMIZE_NONE, " optnone"),
            (FunctionFlags::CONVERGENT, " convergent"),
            (FunctionFlags::NO_RETURN, " noreturn"),
        ];
        text.extend(flags.iter().filter(|(flag, _)| function.attributes.flags.contains(*flag)).map(|(_, word)| *word));
        for (key, value) in function.attributes.strings.iter() {
            text += &format!(" {}", quoted(key));
            text.extend((!value.is_empty()).then(|| format!("={}", quoted(value))));
        }
        if function.is_declaration() {
            return text + "\n";
        }
        if let Some([x, y, z]) = function.attributes.required_workgroup_size {
            let _ = write!(text, " !reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}");
        }
        text += " {";
        for block in self.layout.clone() {
            let _ = writeln!(text, "\n{block}:");
            for value in function.insts(block) {
                let _ = writeln!(text, "  {}", self.instruction(value));
            }
        }
        text + "}\n"
    }

    fn parameter(&self, index: usize, parameter: &Parameter) -> String {
        let is_untouched = parameter.flags.contains(ParameterFlags::READ_ONLY | ParameterFlags::WRITE_ONLY);
        let pointee =
            |word: &str| parameter.pointee.map_or(String::new(), |ty| format!(" {word}({})", self.type_name(ty)));
        let flags = [
            (ParameterFlags::IN_REGISTER, " inreg"),
            (ParameterFlags::NO_ALIAS, " noalias"),
            (ParameterFlags::NO_CAPTURE, " nocapture"),
            (ParameterFlags::NON_NULL, " nonnull"),
            (ParameterFlags::READ_ONLY, if is_untouched { " readnone" } else { " readonly" }),
            (ParameterFlags::WRITE_ONLY, if is_untouched { "" } else { " writeonly" }),
            (ParameterFlags::SIGN_EXTENDED, " signext"),
            (ParameterFlags::ZERO_EXTENDED, " zeroext"),
            (ParameterFlags::BY_VALUE, &pointee("byval")),
            (ParameterFlags::BY_REFERENCE, &pointee("byref")),
        ];
        let mut text = self.type_name(parameter.ty);
        text.extend(flags.iter().filter(|(flag, _)| parameter.flags.contains(*flag)).map(|(_, word)| *word));
        if parameter.align > 1 || parameter.pointee.is_some() {
            let _ = write!(text, " align {}", parameter.align);
        }
        if parameter.dereferenceable > 0 {
            let _ = write!(text, " dereferenceable({})", parameter.dereferenceable);
        }
        format!("{text} %{}", self.parameter_names[index])
    }
}
