//! The assembly text of a finished program, in the syntax of LLVM's assembler.

use std::fmt::{Result, Write};

use amdgpu_object::{Binding, R_AMDGPU_ABS64, Relocation, Section, SectionKind, Symbol, Visibility};
use serde_json::Value;

use super::code::Action;
use super::image::symbol_index;
use super::kernel::Declaration;
use super::originals::Originals;
use super::{Finished, KERNEL_ALIGNMENT, Output};

/// A name as the assembler takes it, whatever is in it.
struct Name<'a>(&'a str);

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> Result {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
        if self.0.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && self.0.chars().all(is_plain) {
            return out.write_str(self.0);
        }
        Quoted(self.0).fmt(out)
    }
}

struct Quoted<'a>(&'a str);

impl std::fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> Result {
        write!(out, "\"{}\"", self.0.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    }
}

fn yaml(value: &Value, indent: usize, out: &mut String) -> Result {
    let is_nested =
        |value: &Value| value.is_object() || value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
    match value {
        Value::Object(fields) => fields.iter().enumerate().try_for_each(|(index, (key, field))| {
            write!(out, "{:1$}{key}:", "", if index == 0 { 0 } else { indent })?;
            if is_nested(field) {
                write!(out, "\n{:1$}", "", indent + 2)?
            } else {
                out.push(' ')
            }
            yaml(field, indent + 2, out)
        }),
        Value::Array(items) if is_nested(value) => items.iter().enumerate().try_for_each(|(index, item)| {
            write!(out, "{:1$}- ", "", if index == 0 { 0 } else { indent })?;
            yaml(item, indent + 2, out)
        }),
        // The assembler takes a name such as "n" or "1" for a boolean or a number, even in quotes.
        Value::String(text) if text.len() <= 5 || !text.starts_with(|c: char| c.is_alphabetic()) => {
            writeln!(out, "!str {value}")
        }
        _ => writeln!(out, "{value}"),
    }
}

impl Output {
    /// Defines a symbol here. Code refers to its numbered label, since a name such as `v0` would be a register.
    fn define(&self, index: usize, is_referenced: bool, out: &mut String) -> Result {
        let Symbol { name, is_function, binding, visibility, .. } = &self.image.symbols[index];
        let name = Name(name);
        match binding {
            Binding::Local => {}
            Binding::Global => writeln!(out, "\t.globl {name}")?,
            Binding::Weak => writeln!(out, "\t.weak {name}")?,
        }
        match visibility {
            Visibility::Default => {}
            Visibility::Hidden => writeln!(out, "\t.hidden {name}")?,
            Visibility::Protected => writeln!(out, "\t.protected {name}")?,
        }
        writeln!(out, "\t.type {name},@{}\n{name}:", if *is_function { "function" } else { "object" })?;
        if is_referenced { writeln!(out, ".Lsymbol{index}:") } else { Ok(()) }
    }

    fn function(&self, index: usize, function: &Finished, out: &mut String) -> Result {
        let (isa, code) = (&self.isa, &function.code);
        if !function.fallback.is_empty() {
            for inst in &function.fallback {
                out.push('\t');
                isa.print(inst, None, out);
                out.push('\n');
            }
            writeln!(out, "\t.p2align {}", KERNEL_ALIGNMENT.ilog2())?;
        }
        let mut fixups = function.encoded.fixups.iter();
        let (originals, mut place) = (Originals::new(code, isa), None);
        for (run, is_target) in code.branch_targets().into_iter().enumerate() {
            if is_target {
                writeln!(out, ".LBB{index}_{run}:")?;
            }
            for (_, node) in code.run(run) {
                let here = self.lines.as_ref().and_then(|lines| lines.place(node.location));
                if let Some(new) = here.filter(|_| here != place) {
                    writeln!(out, "\t.loc {} {} {}", new.file + 1, new.line, new.column)?;
                    place = here;
                }
                out.push('\t');
                let symbol = match node.action {
                    Action::Branch => code.runs[run].target.map(|target| format!(".LBB{index}_{target}")),
                    Action::Low(_) | Action::High(_) => fixups.next().map(|fixup| {
                        let symbol = symbol_index(code.references[fixup.reference as usize], self.functions.len());
                        let half = if fixup.is_high { "hi" } else { "lo" };
                        format!(".Lsymbol{symbol}@rel32@{half}+{}", fixup.offset - fixup.anchor)
                    }),
                    _ => None,
                };
                match originals.partner(node) {
                    Some(partner) => isa.print_dual(&originals.inst(node), &partner, out),
                    None => isa.print(&originals.inst(node), symbol.as_deref(), out),
                }
                out.push('\n');
            }
        }
        let symbol = &self.image.symbols[index];
        writeln!(out, "\t.size {}, {}", Name(&symbol.name), symbol.size)
    }

    fn descriptor(&self, name: &str, declaration: &Declaration, out: &mut String) -> Result {
        let descriptor = &declaration.descriptor;
        let mode = &descriptor.float_mode;
        let user_sgprs =
            descriptor.user_sgprs.fields().map(|(name, enabled, _)| (format!("user_sgpr_{name}"), enabled));
        let fields = [
            ("group_segment_fixed_size", descriptor.group_segment_fixed_size),
            ("private_segment_fixed_size", descriptor.private_segment_fixed_size),
            ("kernarg_size", descriptor.kernarg_size),
            ("user_sgpr_count", descriptor.user_sgpr_count),
            ("user_sgpr_kernarg_preload_length", descriptor.preload_length),
            ("wavefront_size32", descriptor.wave32.into()),
            ("uses_dynamic_stack", descriptor.uses_dynamic_stack.into()),
            ("enable_private_segment", descriptor.private_segment.into()),
            ("system_sgpr_private_segment_wavefront_offset", descriptor.private_segment.into()),
            ("system_sgpr_workgroup_id_x", descriptor.workgroup_id[0].into()),
            ("system_sgpr_workgroup_id_y", descriptor.workgroup_id[1].into()),
            ("system_sgpr_workgroup_id_z", descriptor.workgroup_id[2].into()),
            ("system_vgpr_workitem_id", descriptor.workitem_id.into()),
            ("next_free_vgpr", declaration.vgprs),
            ("next_free_sgpr", declaration.numbered_sgprs),
            ("accum_offset", descriptor.accum_offset()),
            ("reserve_vcc", declaration.vcc.into()),
            ("reserve_flat_scratch", declaration.flat_scratch.into()),
            ("float_round_mode_32", mode.round_32.into()),
            ("float_round_mode_16_64", mode.round_16_64.into()),
            ("float_denorm_mode_32", mode.denorm_32.into()),
            ("float_denorm_mode_16_64", mode.denorm_16_64.into()),
            ("dx10_clamp", mode.dx10_clamp.into()),
            ("ieee_mode", mode.ieee.into()),
            ("fp16_overflow", mode.fp16_overflow.into()),
            ("workgroup_processor_mode", descriptor.wgp_mode.into()),
            ("memory_ordered", descriptor.mem_ordered.into()),
            ("forward_progress", descriptor.forward_progress.into()),
            ("inst_pref_size", declaration.prefetch),
        ];
        writeln!(out, "\t.p2align 6\n\t.amdhsa_kernel {}", Name(name))?;
        let enabled = user_sgprs.iter().filter(|field| field.1).map(|field| (field.0.as_str(), 1));
        for (directive, value) in fields.into_iter().chain(enabled) {
            if !self.target.abi.absent_directives.iter().any(|absent| absent == directive) {
                writeln!(out, "\t\t.amdhsa_{directive} {value}")?;
            }
        }
        writeln!(out, "\t.end_amdhsa_kernel")
    }

    /// The contents of a variable, with its pointers, which are sorted.
    fn contents(&self, section: &Section, symbol: &Symbol, pointers: &[&Relocation], out: &mut String) -> Result {
        let bytes = |from: u64, to: u64, out: &mut String| {
            let all = section.bytes.get(from as usize..to as usize).unwrap_or_default();
            let used = all.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            for line in all[..used].chunks(16) {
                writeln!(out, "\t.byte {}", line.iter().map(u8::to_string).collect::<Vec<_>>().join(", "))?;
            }
            if from + (used as u64) < to { writeln!(out, "\t.zero {}", to - from - used as u64) } else { Ok(()) }
        };
        let mut done = symbol.offset;
        for pointer in pointers {
            bytes(done, pointer.offset, out)?;
            writeln!(out, "\t.quad {}{:+}", Name(&self.image.symbols[pointer.symbol].name), pointer.addend)?;
            done = pointer.offset + 8;
        }
        bytes(done, symbol.offset + symbol.size, out)?;
        writeln!(out, "\t.size {}, {}", Name(&symbol.name), symbol.size)
    }

    pub(super) fn write_assembly(&self, out: &mut String) -> Result {
        let (image, abi) = (&self.image, &self.target.abi);
        writeln!(out, "\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version {}", abi.target_id, image.version)?;
        for (index, (directory, name)) in self.lines.iter().flat_map(|lines| &lines.files).enumerate() {
            writeln!(out, "\t.file {} {} {}", index + 1, Quoted(directory), Quoted(name))?;
        }
        let mut is_referenced = vec![false; image.symbols.len()];
        for symbol in self.functions.iter().flat_map(|function| &function.code.references) {
            is_referenced[symbol_index(*symbol, self.functions.len())] = true;
        }
        writeln!(out, "\t.text")?;
        for (index, function) in self.functions.iter().enumerate() {
            writeln!(
                out,
                "\n\t.p2align {}",
                if function.declaration.is_some() { KERNEL_ALIGNMENT.ilog2() } else { 2 }
            )?;
            self.define(index, is_referenced[index], out)?;
            self.function(index, function, out)?;
        }
        if let Some((word, align, count)) = abi.padding {
            writeln!(out, "\t.p2alignl {}, {word:#x}\n\t.fill {count}, 4, {word:#x}", align.ilog2())?;
        }
        writeln!(out, "\n\t.section .rodata,\"a\",@progbits")?;
        for (function, symbol) in self.functions.iter().zip(&image.symbols) {
            function.declaration.iter().try_for_each(|declaration| self.descriptor(&symbol.name, declaration, out))?;
        }
        let mut pointers: Vec<_> = image.relocations.iter().filter(|entry| entry.kind == R_AMDGPU_ABS64).collect();
        pointers.sort_by_key(|pointer| (pointer.section, pointer.offset));
        for (index, align) in (self.functions.len()..).zip(&self.data_alignments) {
            let symbol = &image.symbols[index];
            let Some(number) = symbol.section else { continue };
            let section = &image.sections[number];
            let flags = if section.kind == SectionKind::ReadOnly { "a" } else { "aw" };
            let kind = if section.kind == SectionKind::Zeroed { "nobits" } else { "progbits" };
            writeln!(out, "\n\t.section {},\"{flags}\",@{kind}\n\t.p2align {}", Name(&section.name), align.ilog2())?;
            self.define(index, is_referenced[index], out)?;
            let from =
                |offset| pointers.partition_point(|pointer| (pointer.section, pointer.offset) < (number, offset));
            self.contents(section, symbol, &pointers[from(symbol.offset)..from(symbol.offset + symbol.size)], out)?;
        }
        writeln!(out, "\n\t.amdgpu_metadata\n---")?;
        yaml(&serde_json::to_value(&image.metadata).map_err(|_| std::fmt::Error)?, 0, out)?;
        writeln!(out, "...\n\t.end_amdgpu_metadata")
    }
}
