//! The input texts, kept so that a [`Loc`] can be shown as a file, a line and a column.

use std::sync::Arc;

use crate::Loc;

/// Zero bytes after each text, so that the parser can look ahead with no test for the end.
pub(crate) const PADDING: usize = 320;

#[derive(Debug)]
pub struct Source {
    pub name: String,
    /// The offset that locations give its first byte.
    pub(crate) start: usize,
    pub(crate) padded: Vec<u8>,
}

impl Source {
    pub fn text(&self) -> &[u8] {
        &self.padded[..self.padded.len() - PADDING]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<Arc<Source>>);

/// Lines and columns count from one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Sources {
    pub fn add(&mut self, name: &str, text: &[u8]) -> Arc<Source> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let start = self.0.last().map_or(0, |last| last.start + last.padded.len());
        let source = Arc::new(Source { name: name.into(), start, padded: [text, &[0; PADDING]].concat() });
        self.0.push(source.clone());
        source
    }

    pub fn iter(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().map(|source| &**source)
    }

    /// The text that a location lies in, and its offset there.
    pub fn find(&self, loc: Loc) -> Option<(&Source, usize)> {
        let offset = loc.offset()?;
        let source = self.0.iter().rfind(|source| source.start <= offset)?;
        Some((source, (offset - source.start).min(source.text().len())))
    }

    pub fn place(&self, loc: Loc) -> Option<Place> {
        let (source, offset) = self.find(loc)?;
        let before = &source.text()[..offset];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        Some(Place {
            file: source.name.clone(),
            line: memchr::memchr_iter(b'\n', before).count() as u32 + 1,
            column: String::from_utf8_lossy(&before[line_start..]).chars().count() as u32 + 1,
        })
    }
}
