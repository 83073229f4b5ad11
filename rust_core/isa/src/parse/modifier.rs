//! Reads what follows the operands, in any order.

use super::Attempt;
use super::cursor::Cursor;
use crate::layout::{ModifierSyntax, Style};
use crate::{Field, Isa, Unit};

impl Attempt<'_> {
    pub(super) fn modifiers(&mut self) -> Option<()> {
        let (isa, layout) = (self.isa, self.layout);
        let is_lds = isa.info(self.inst.opcode).unit == Unit::Lds;
        let mut seen = 0_u32;
        while !self.cursor.rest().is_empty() {
            self.cursor.eat(",");
            let mut unseen = isa.syntax_of(layout).enumerate().filter(|(position, _)| seen >> position & 1 == 0);
            let (position, field, value) = unseen.find_map(|(position, syntax)| {
                let old = self.inst.mods.get(syntax.field);
                let pattern = |cursor: &mut Cursor| swizzle(cursor).filter(|_| is_lds && syntax.field == Field::Offset);
                let value = self
                    .cursor
                    .attempt(|cursor| read(isa, cursor, syntax, old))
                    .or_else(|| self.cursor.attempt(pattern));
                Some((position, syntax.field, value?))
            })?;
            self.inst.mods.set(field, value);
            (self.inst.mods.get(field) == value).then_some(())?;
            seen |= 1 << position;
        }
        // Masks are always printed, but can be left out.
        let is_needed = |syntax: &ModifierSyntax| syntax.required && !matches!(syntax.style, Style::Hexadecimal);
        isa.syntax_of(layout)
            .enumerate()
            .all(|(position, syntax)| !is_needed(syntax) || seen >> position & 1 != 0)
            .then_some(())
    }
}

/// The field's new value, if the text has this modifier next.
fn read(isa: &Isa, cursor: &mut Cursor, syntax: &ModifierSyntax, old: i32) -> Option<i32> {
    let name = cursor.word()?;
    let has_value = cursor.eat(":");
    match &syntax.style {
        Style::Choice(choices) => {
            let text = match has_value {
                true => format!(
                    "{name}:{}",
                    cursor.integer().map(|value| value.to_string()).or_else(|| cursor.word().map(str::to_owned))?
                ),
                false => name.to_owned(),
            };
            choices.iter().find(|choice| choice.0 == text).map(|(_, value, mask)| old & !mask | value)
        }
        Style::DppControl if name != syntax.name => {
            let number = if has_value { Some(u32::try_from(cursor.integer()?).ok()?) } else { None };
            let mut named = isa.tables.dpp_controls.iter().filter(|control| control.0 == name);
            let code = named.find_map(|control| match (control.2, number) {
                (Some((least, most)), Some(number)) if (least..=most).contains(&number) => {
                    Some(control.1 + number - least)
                }
                (None, None) => Some(control.1),
                _ => None,
            });
            code.map(|code| code as i32)
        }
        _ if name != syntax.name || !has_value => None,
        Style::Decimal | Style::Hexadecimal => cursor.integer()?.try_into().ok(),
        Style::DppControl => join(&cursor.list()?, 4, 2),
        Style::DppLanes => join(&cursor.list()?, 8, 3),
        Style::List(bits) => {
            let items =
                cursor.list().filter(|items| items.len() <= 4 && items.iter().all(|item| matches!(item, 0 | 1)))?;
            // A list may go on with zeros, or stop early.
            items.iter().skip(bits.len()).all(|&item| item == 0 || syntax.absent != 0).then_some(())?;
            let cleared = bits.iter().fold(old, |value, bit| value & !(syntax.absent & 1 << bit));
            Some(bits.iter().zip(items).fold(cleared, |value, (bit, item)| value | (item as i32) << bit))
        }
    }
}

/// Exactly `count` items of `width` bits each, the first lowest.
fn join(items: &[i64], count: usize, width: u32) -> Option<i32> {
    let fits = items.len() == count && items.iter().all(|item| item >> width == 0);
    fits.then(|| items.iter().rev().fold(0, |value, &item| value << width | item as i32))
}

/// The offset of `ds_swizzle_b32`, as in `offset:swizzle(SWAP, 4)`.
fn swizzle(cursor: &mut Cursor) -> Option<i32> {
    const QUAD_MODE: i32 = 0x8000;
    let by_masks = |and: i64, or: i64, xor: i64| join(&[and, or, xor], 3, 5);
    (cursor.eat_word("offset") && cursor.eat(":") && cursor.eat_call("swizzle")).then_some(())?;
    let mode = cursor.word()?;
    if mode == "BITMASK_PERM" {
        let letters = (cursor.eat(",") && cursor.eat("\"")).then(|| cursor.word())??;
        let mask = |set: &str| letters.chars().fold(0, |mask, letter| mask << 1 | i64::from(set.contains(letter)));
        let is_valid = letters.len() == 5 && mask("01pi") == 31 && cursor.eat("\"") && cursor.eat(")");
        return is_valid.then(|| by_masks(mask("pi"), mask("1"), mask("i")))?;
    }
    let mut numbers = Vec::new();
    while cursor.eat(",") {
        numbers.push(cursor.integer().filter(|number| (0..=32).contains(number))?);
    }
    cursor.expect(")")?;
    match (mode, numbers.as_slice()) {
        ("QUAD_PERM", lanes) => join(lanes, 4, 2).map(|lanes| QUAD_MODE | lanes),
        (_, &[size, ..]) if size.count_ones() != 1 => None,
        ("SWAP", &[size]) => by_masks(31, 0, size),
        ("REVERSE", &[size]) => by_masks(31, 0, size - 1),
        ("BROADCAST", &[size, lane]) if lane < size => by_masks(32 - size, lane, 0),
        _ => None,
    }
}
