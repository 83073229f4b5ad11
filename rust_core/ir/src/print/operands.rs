//! Names and constants.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Block, Context, EntityRef, Function, Op, SymbolId, Type, TypeData, Value, ValueData};

pub(super) fn quoted(text: impl AsRef<[u8]>) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => (byte as char).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", text.as_ref().iter().map(escape).collect::<String>())
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-$._".contains(byte)
}

fn is_bare(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(is_name_byte)
}

pub(super) fn identifier(name: &str) -> String {
    if is_bare(name.as_bytes()) { name.into() } else { quoted(name) }
}

pub(super) struct Printer<'a> {
    pub context: &'a Context,
    pub function: &'a Function,
    pub layout: Vec<Block>,
    pub parameter_names: Vec<String>,
    names: FxHashMap<Value, String>,
    /// Of the pseudo-intrinsics that have been printed.
    pub declarations: BTreeSet<String>,
}

impl<'a> Printer<'a> {
    /// A value keeps the name that the input gave it. Of those that one instruction became, the last does.
    pub fn new(context: &'a Context, function: &'a Function) -> Printer<'a> {
        let mut taken: FxHashSet<String> = function.blocks().map(|block| block.to_string()).collect();
        let mut claim = |wanted: Option<&str>, fallback: String| {
            let mut name = wanted.filter(|wanted| !taken.contains(*wanted)).map_or(fallback, String::from);
            while !taken.insert(name.clone()) {
                name += "_";
            }
            identifier(&name)
        };
        // A name would reach the code object's metadata, so none is made up.
        let mut numbers = 0u32..;
        let name = |param: &crate::Parameter| match &param.name {
            Some(name) => claim(None, name.clone()),
            None => numbers.next().unwrap_or_default().to_string(),
        };
        let parameter_names = function.params.iter().map(name).collect();
        let given = |value: Value| {
            let (source, offset) = context.sources.find(function[value].loc)?;
            let rest = source.text()[offset..].strip_prefix(b"%")?;
            let name = &rest[..rest.iter().position(|byte| !is_name_byte(byte))?];
            std::str::from_utf8(name).ok().filter(|_| is_bare(name))
        };
        let values: Vec<Value> = function.all_insts().filter(|&value| function[value].ty != Type::VOID).collect();
        let names = values.into_iter().rev().map(|value| (value, claim(given(value), format!("t{}", value.index()))));
        let (names, layout) = (names.collect(), function.blocks().collect());
        Printer { context, function, layout, parameter_names, names, declarations: BTreeSet::new() }
    }

    pub fn type_name(&self, ty: Type) -> String {
        self.context.types.name(ty)
    }

    pub fn typed(&self, value: Value) -> String {
        format!("{} {}", self.type_name(self.function[value].ty), self.operand(value))
    }

    pub fn operand(&self, value: Value) -> String {
        let ValueData { op, ty, imm, .. } = self.function[value];
        match op {
            Op::Const => self.bits(ty, imm),
            Op::Undef => "undef".into(),
            Op::Global => format!("@{}", identifier(&self.context.symbols[SymbolId::new(imm as usize)].name)),
            Op::Param if imm < self.parameter_names.len() as u64 => format!("%{}", self.parameter_names[imm as usize]),
            Op::ConstAggregate if self.context.types.is_int(ty) => {
                let words = self.function.args(value).rev().map(|word| format!("{:016X}", self.function[word].imm));
                format!("u0x{}", words.collect::<String>())
            }
            Op::ConstAggregate => self.listed(ty, self.function.args(value).map(|member| self.typed(member)).collect()),
            _ => self.names.get(&value).map_or_else(|| format!("%missing{}", value.index()), |name| format!("%{name}")),
        }
    }

    fn listed(&self, ty: Type, members: Vec<String>) -> String {
        let list = members.join(", ");
        match self.context.types.data(ty) {
            TypeData::Vector(..) if members.len() > 1 && members.iter().all(|member| *member == members[0]) => {
                format!("splat ({})", members[0])
            }
            TypeData::Vector(..) => format!("<{list}>"),
            TypeData::Struct { packed: true, .. } => format!("<{{ {list} }}>"),
            TypeData::Struct { .. } => format!("{{ {list} }}"),
            _ => format!("[{list}]"),
        }
    }

    fn bits(&self, ty: Type, bits: u64) -> String {
        let types = &self.context.types;
        match *types.data(ty) {
            TypeData::Int(1) => (bits != 0).to_string(),
            TypeData::Int(width @ ..=64) => ((bits << (64 - width)) as i64 >> (64 - width)).to_string(),
            TypeData::Int(_) => bits.to_string(),
            TypeData::Half => format!("0xH{bits:04X}"),
            TypeData::BFloat => format!("0xR{bits:04X}"),
            // A conversion would change a NaN's payload.
            TypeData::Float if f32::from_bits(bits as u32).is_nan() => {
                double(bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
            }
            TypeData::Float => double(f64::from(f32::from_bits(bits as u32)).to_bits()),
            TypeData::Double => double(bits),
            TypeData::Pointer(_) if bits == 0 => "null".into(),
            TypeData::Pointer(_) => {
                format!("inttoptr (i{} {bits} to {})", types.bits(ty).min(64), self.type_name(ty))
            }
            TypeData::Vector(element, count) if bits != 0 => {
                let width = types.bits(element).min(64);
                let member =
                    |index: u32| self.bits(element, bits.unbounded_shr(index * width) & u64::MAX >> (64 - width));
                self.listed(
                    ty,
                    (0..count).map(|index| format!("{} {}", self.type_name(element), member(index))).collect(),
                )
            }
            _ => "zeroinitializer".into(),
        }
    }
}

/// As LLVM writes it: in decimal if seven digits are exact.
fn double(bits: u64) -> String {
    let decimal = format!("{:.6e}", f64::from_bits(bits));
    match decimal.split_once('e').filter(|_| decimal.parse::<f64>().is_ok_and(|read| read.to_bits() == bits)) {
        Some((digits, exponent)) => format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0)),
        None => format!("0x{bits:016X}"),
    }
}
