//! Finds the source line of an instruction. The parser skips debug information, so this goes back to the text.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Name};
use super::decode;
use crate::{Loc, Source, Sources};

/// A place in the program that the IR was made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub directory: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

pub struct DebugLines<'a> {
    sources: &'a Sources,
    /// The line of text of each node, by the start of its source and its number.
    nodes: FxHashMap<(usize, u32), Cursor<'a>>,
}

/// What follows `key` on the cursor's line.
fn after<'a>(cursor: Cursor<'a>, key: &str) -> Option<Cursor<'a>> {
    let line = cursor.line();
    let mut found = memchr::memmem::find_iter(line, key);
    let at = found.find(|&at| at == 0 || !line[at - 1].is_ascii_alphabetic())?;
    Some(cursor.moved_to(cursor.at + at + key.len()))
}

impl<'a> DebugLines<'a> {
    pub fn new(sources: &'a Sources) -> DebugLines<'a> {
        let mut nodes = FxHashMap::default();
        for source in sources.iter() {
            for newline in memchr::memmem::find_iter(source.text(), b"\n!") {
                let mut cursor = Cursor::at(source, newline + 1);
                if let Ok(Name::Number(number)) = cursor.name() {
                    nodes.insert((source.start, number), cursor);
                }
            }
        }
        DebugLines { sources, nodes }
    }

    fn follow(&self, source: &Source, from: Cursor<'a>, key: &str) -> Option<Cursor<'a>> {
        let Name::Number(number) = after(from, key)?.name_after(b'!').ok()? else { return None };
        self.nodes.get(&(source.start, number)).copied()
    }

    /// Where the `!dbg` of the instruction or function at `loc` points.
    pub fn find(&self, loc: Loc) -> Option<SourceLine> {
        let (source, offset) = self.sources.find(loc)?;
        let node = self.follow(source, Cursor::at(source, offset), "!dbg ")?;
        let number = |key| after(node, key).and_then(|mut field| field.number().ok()).unwrap_or(0) as u32;
        let scopes = std::iter::successors(Some(node), |&inner| self.follow(source, inner, "scope:"));
        let file =
            scopes.take(crate::limits::NESTING as usize).find_map(|scope| self.follow(source, scope, "file:"))?;
        let text = |key| Some(decode(after(file, key)?.string().ok()?));
        let directory = text("directory:").unwrap_or_default();
        Some(SourceLine { directory, file: text("filename:")?, line: number("line:"), column: number("column:") })
    }
}
