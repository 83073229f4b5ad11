//! Reads assembly. Each layout that a mnemonic may mean is tried in turn, and the first legal one wins.

mod cursor;
mod modifier;
mod operand;

use crate::description::Encoding;
use crate::encode::Misfit;
use crate::layout::{Layout, OFFSET_OPERAND};
use crate::{Inst, Isa, IsaError, MAX_OPERANDS, Opcode, Operand, Statement};
use cursor::Cursor;
use rustc_hash::FxHashMap;

const SUFFIXES: [&str; 5] = ["_e64_dpp", "_e32", "_e64", "_dpp", "_sdwa"];
/// Of a line that a message quotes.
const QUOTED_CHARACTERS: usize = 120;

/// The rows that each mnemonic may mean.
#[derive(Clone, Debug)]
pub(crate) struct Spellings(FxHashMap<String, Vec<Opcode>>);

impl Spellings {
    fn new(isa: &Isa) -> Spellings {
        let mut rows = FxHashMap::<String, Vec<Opcode>>::default();
        for (index, info) in isa.rows.iter().enumerate() {
            rows.entry(info.mnemonic.clone()).or_default().push(Opcode(index as u16));
        }
        // Another generation's spelling counts only where it means nothing else here.
        let mut aliases = FxHashMap::<String, Vec<Opcode>>::default();
        for (index, row) in isa.tables.rows.iter().enumerate() {
            for alias in row.0.split(' ').filter(|alias| !rows.contains_key(*alias)) {
                aliases.entry(alias.to_owned()).or_default().push(Opcode(index as u16));
            }
        }
        rows.extend(aliases);
        Spellings(rows)
    }
}

/// One try at reading an instruction in one layout.
struct Attempt<'a> {
    isa: &'a Isa,
    layout: &'a Layout,
    cursor: Cursor<'a>,
    inst: Inst,
    label: Option<&'a str>,
}

impl<'a> Attempt<'a> {
    fn new(isa: &'a Isa, opcode: Opcode, layout: &'a Layout, cursor: Cursor<'a>) -> Self {
        let mut inst = Inst::new(opcode, &[Operand::Off; MAX_OPERANDS][..layout.slots.len()]).with_form(layout.form);
        for (index, operand) in inst.operands_mut().iter_mut().enumerate() {
            *operand = isa.implied_operand(isa.slot(layout, index)).unwrap_or_default();
        }
        for syntax in isa.syntax_of(layout) {
            inst.mods.set(syntax.field, syntax.absent);
        }
        Attempt { isa, layout, cursor, inst, label: None }
    }

    /// On failure, the cursor is where the text stopped making sense.
    fn read(&mut self) -> Option<()> {
        for (position, &index) in self.layout.order.iter().enumerate() {
            if position > 0 {
                self.cursor.eat(",");
            }
            let start = self.cursor;
            let read = match index {
                OFFSET_OPERAND => self.cursor.integer().and_then(|value| value.try_into().ok()).map(|offset| {
                    self.inst.mods.offset = offset;
                }),
                _ => self.operand(index.into()),
            };
            if read.is_none() {
                self.cursor = start;
                return None;
            }
        }
        self.isa.fill_tied(&mut self.inst, self.layout);
        self.modifiers()
    }
}

/// Of the failures of one line, the one that got furthest.
struct Failure<'a> {
    unread: &'a str,
    misfit: Option<Misfit>,
}

impl Isa {
    /// Parses lines of assembly. Every instruction that comes back is legal.
    pub fn parse(&self, text: &str) -> Result<Vec<Statement>, IsaError> {
        let mut statements = Vec::new();
        for line in without_comments(text).split(['\n', '\r']) {
            let mut cursor = Cursor::new(line);
            while let Some(label) = cursor.attempt(|cursor| cursor.word().filter(|_| cursor.eat(":"))) {
                statements.push(Statement::Label(label.to_owned()));
            }
            let line = cursor.rest();
            if !line.is_empty() {
                let statement = match line.split_once("::") {
                    Some((x, y)) => self.parse_dual(x, y),
                    None => self.parse_single(cursor),
                };
                statements.push(statement.map_err(|reason| IsaError(format!("in '{}': {reason}", shortened(line))))?);
            }
        }
        Ok(statements)
    }

    fn parse_single(&self, mut cursor: Cursor) -> Result<Statement, String> {
        let mnemonic = cursor.word().ok_or("expected an instruction")?.to_ascii_lowercase();
        if mnemonic.starts_with('.') {
            return Err("assembler directives are not supported".into());
        }
        let split = SUFFIXES.iter().find_map(|&suffix| Some((mnemonic.strip_suffix(suffix)?, suffix)));
        let (stem, suffix) = split.unwrap_or((&mnemonic, ""));
        let unknown = || format!("{} has no instruction '{}'", self.processor, shortened(&mnemonic));
        let rows = self.spellings.get_or_init(|| Spellings::new(self)).0.get(stem).ok_or_else(unknown)?;

        let mut failure: Option<Failure> = None;
        for &opcode in rows {
            for (layout, _) in self.encodings(opcode) {
                // A row with only one size takes the suffix of that size too.
                let own = if layout.words == 1 { "_e32" } else { "_e64" };
                if !(suffix.is_empty() || suffix == layout.suffix || layout.suffix.is_empty() && suffix == own) {
                    continue;
                }
                let mut attempt = Attempt::new(self, opcode, layout, cursor);
                let misfit = match attempt.read().map(|()| self.pack(&attempt.inst).err()) {
                    Some(None) => {
                        let branch = attempt.label.map(|label| Statement::Branch(attempt.inst, label.to_owned()));
                        return Ok(branch.unwrap_or(Statement::Inst(attempt.inst)));
                    }
                    outcome => outcome.flatten(),
                };
                let unread = attempt.cursor.rest();
                let rank = |unread: &str, misfit: Option<Misfit>| (unread.len(), misfit.is_none());
                if failure.as_ref().is_none_or(|best| rank(unread, misfit) <= rank(best.unread, best.misfit)) {
                    failure = Some(Failure { unread, misfit });
                }
            }
        }
        Err(match failure.ok_or_else(unknown)? {
            Failure { misfit: Some(misfit), .. } => format!("on {}, {misfit}", self.processor),
            Failure { unread: "", .. } => "an operand or a modifier is missing".into(),
            Failure { unread, .. } => format!("unexpected '{}'", shortened(unread)),
        })
    }

    fn parse_dual(&self, x: &str, y: &str) -> Result<Statement, String> {
        let half = |rows: &[(Opcode, Encoding)], (alone, paired): &(String, String), text| {
            let mut cursor = Cursor::new(text);
            let mnemonic = cursor.word()?.to_ascii_lowercase();
            rows.iter().find_map(|&(opcode, (layout, _))| {
                let layout = self.layout(layout);
                let stem = self.info(opcode).name.strip_prefix(alone);
                let is_named = layout.mnemonic.as_ref() == Some(&mnemonic)
                    || stem.is_some() && mnemonic.strip_prefix(paired) == stem;
                let mut attempt = is_named.then(|| Attempt::new(self, opcode, layout, cursor))?;
                attempt.read().map(|()| attempt.inst)
            })
        };
        let mut pairs =
            self.tables.duals.iter().filter_map(|format| {
                Some((half(&format.x, &format.prefixes, x)?, half(&format.y, &format.prefixes, y)?))
            });
        let legal = pairs.find(|(x, y)| self.pack_dual(x, y).is_some());
        legal
            .map(|(x, y)| Statement::Dual(x, y))
            .ok_or_else(|| format!("{} cannot issue these as a pair", self.processor))
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

fn without_comments(mut text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    while let Some(start) = text.find([';', '/', '#']) {
        code.push_str(&text[..start]);
        text = &text[start..];
        if let Some(inside) = text.strip_prefix("/*") {
            code.push(' ');
            text = inside.split_once("*/").map_or("", |(_, after)| after);
        } else if text.starts_with([';', '#']) || text.starts_with("//") {
            text = &text[text.find(['\n', '\r']).unwrap_or(text.len())..];
        } else {
            code.push('/');
            text = &text[1..];
        }
    }
    code + text
}
