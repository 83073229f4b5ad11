//! The rules, as `amdgpu_cc.checker.notation` describes and explains them.

use amdgpu_isa::{CounterBits, Field, Form, Isa, OpInfo, Reg, Role, Unit};
use serde::Deserialize;

use crate::step::{AGPRS, HARDWARE_REGISTERS, Places, Step, Touch, VGPRS, overlap};

pub const MAX_CLOCKS: usize = 4;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum File {
    Sgpr,
    Vcc,
    Ttmp,
    M0,
    Exec,
    Hardware,
    Vgpr,
    Agpr,
}

impl File {
    fn places(self) -> Places {
        match self {
            Self::Sgpr => 0..Reg::VCC,
            Self::Vcc => Reg::VCC..Reg::VCC + 2,
            Self::Ttmp => Reg::TTMP0..Reg::TTMP0 + 16,
            Self::M0 => Reg::M0..Reg::M0 + 1,
            Self::Exec => Reg::EXEC..Reg::EXEC + 2,
            Self::Hardware => HARDWARE_REGISTERS,
            Self::Vgpr => VGPRS,
            Self::Agpr => AGPRS,
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct Access {
    files: Vec<File>,
    reads: bool,
    writes: bool,
    implicit: bool,
    operands: Vec<u8>,
    roles: Vec<Role>,
    min_dwords: usize,
    pairs: bool,
    halves: bool,
}

/// An empty list allows everything.
fn allows<T: PartialEq>(list: &[T], item: T) -> bool {
    list.is_empty() || list.contains(&item)
}

impl Access {
    fn matches(&self, touch: &Touch) -> bool {
        let named = |(number, role)| allows(&self.operands, number) && allows(&self.roles, role);
        (if touch.written { self.writes } else { self.reads })
            && self.files.iter().any(|file| overlap(&file.places(), &touch.places))
            && touch.operand.map_or(self.implicit, named)
            && touch.places.len() >= self.min_dwords
    }

    /// Counted in halves of registers.
    pub fn places<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = Places> + 'a {
        let odd = u16::from(self.pairs);
        let touches = step.touches.iter().filter(|touch| self.matches(touch));
        touches.map(move |touch| match touch.half.filter(|_| self.halves).map(u16::from) {
            Some(high) => 2 * touch.places.start + high..2 * touch.places.start + high + 1,
            None => 2 * (touch.places.start & !odd)..2 * ((touch.places.end + odd) & !odd),
        })
    }
}

#[derive(Debug, Deserialize)]
pub struct Kind {
    units: Vec<Unit>,
    names: Vec<String>,
    excluding: Vec<String>,
    passes: Vec<u8>,
    forms: Vec<Form>,
    fields: Vec<(Field, i32, i32)>,
    touching: Option<Access>,
    not_touching: Option<Access>,
    overwrites_source: bool,
    has_literal: bool,
}

/// `*` stands for any text.
fn matches_pattern(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(start).is_some_and(|name| (0..=name.len()).any(|at| matches_pattern(rest, &name[at..])))
}

impl Kind {
    pub fn has_row(&self, info: &OpInfo) -> bool {
        let named = |patterns: &[String]| patterns.iter().any(|pattern| matches_pattern(pattern, &info.name));
        allows(&self.units, info.unit)
            && allows(&self.passes, info.passes)
            && (self.names.is_empty() || named(&self.names))
            && !named(&self.excluding)
    }

    /// For a step whose row it has.
    pub fn has_step(&self, step: &Step) -> bool {
        let touches = |access: &Access| access.places(step).next().is_some();
        allows(&self.forms, step.inst.form)
            && self.fields.iter().all(|&(field, low, high)| (low..=high).contains(&step.inst.mods.get(field)))
            && self.touching.as_ref().is_none_or(touches)
            && !self.not_touching.as_ref().is_some_and(touches)
            && (!self.has_literal || step.has_literal)
            && (!self.overwrites_source || step.overwrites_source())
    }
}

/// A set of [`Rules::kinds`].
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(from = "Vec<u8>")]
pub struct KindSet(u128);

impl From<Vec<u8>> for KindSet {
    fn from(indexes: Vec<u8>) -> Self {
        indexes.into_iter().collect()
    }
}

impl FromIterator<u8> for KindSet {
    fn from_iter<T: IntoIterator<Item = u8>>(indexes: T) -> Self {
        Self(indexes.into_iter().fold(0, |set, index| set | 1 << index))
    }
}

impl KindSet {
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Debug, Deserialize)]
pub struct Side {
    pub kinds: KindSet,
    pub access: Option<Access>,
}

#[derive(Debug, Deserialize)]
pub struct Clock {
    pub kinds: KindSet,
    pub limit: u8,
    pub counter: Option<u8>,
    pub counts_nop_states: bool,
    pub by_later: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Overlap,
    Same,
    NotSame,
    OtherOpcode,
}

#[derive(Debug, Deserialize)]
pub struct Danger {
    pub side: Side,
    pub relation: Relation,
    pub once_moved: Option<usize>,
}

#[derive(Debug, Deserialize)]
pub struct Rule {
    pub name: String,
    pub remedy: String,
    pub first: Side,
    pub dangers: Vec<Danger>,
    pub clocks: Vec<Clock>,
    pub after: Option<u16>,
    pub ends_at_overwrite: bool,
    pub in_order: bool,
    pub expert_only: bool,
}

#[derive(Debug, Deserialize)]
pub struct Rules {
    pub kinds: Vec<Kind>,
    pub rules: Vec<Rule>,
    pub counters: Vec<String>,
    /// For each wait instruction, its counters and where their counts are.
    waits: Vec<(String, Vec<(u8, CounterBits)>)>,
    pub partial_forwarding: bool,
}

impl Rules {
    /// Each counter that the step waits for, with its count.
    pub fn waits<'a>(&'a self, isa: &Isa, step: &Step) -> impl Iterator<Item = (u8, u8)> + use<'a> {
        let (info, immediate) = (isa.info(step.inst.opcode), u32::from(step.immediate(isa)));
        let wait = self.waits.iter().find(|(name, _)| *name == info.name);
        let count = move |bits: &CounterBits| {
            bits.iter().rev().fold(0, |count, &(first, width)| count << width | immediate >> first & ((1 << width) - 1))
        };
        wait.into_iter().flat_map(|(_, fields)| fields).map(move |(counter, bits)| (*counter, count(bits) as u8))
    }
}
