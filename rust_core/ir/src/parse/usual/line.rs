//! A window on the text, whose tokens are spaced as LLVM prints them.

use crate::parse::cursor::{Cursor, Name};
use crate::parse::keywords::{self, Keyword};
use crate::parse::{names, scan};

/// The most bytes of a statement, with its metadata left out.
const MAX_LENGTH: usize = 256;

/// Places wrap at [`MAX_LENGTH`], so that no read needs a check of its bounds.
pub struct Line<'a> {
    bytes: &'a [u8; MAX_LENGTH + 32],
    pub at: usize,
}

impl<'a> Line<'a> {
    #[inline(always)]
    pub fn new(text: &Cursor<'a>) -> Line<'a> {
        Line { bytes: text.ahead(), at: 0 }
    }

    /// Whether all that has been read is the text's own.
    #[inline(always)]
    pub fn is_within(&self) -> bool {
        self.at < MAX_LENGTH
    }

    #[inline(always)]
    pub fn ahead<const N: usize>(&self, skipped: usize) -> &'a [u8; N] {
        self.bytes[self.at % MAX_LENGTH + skipped..].first_chunk().expect("the window is padded")
    }

    #[inline(always)]
    pub fn eight(&self, skipped: usize) -> u64 {
        u64::from_le_bytes(*self.ahead(skipped))
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.ahead::<1>(0)[0]
    }

    #[inline(always)]
    pub fn eat<const N: usize>(&mut self, text: &[u8; N]) -> Option<()> {
        (self.ahead(0) == text).then(|| self.at += N)
    }

    #[inline(always)]
    pub fn has<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        self.eat(text).is_some()
    }

    #[inline(always)]
    pub fn keyword_after(&self, skipped: usize) -> (Keyword, usize) {
        keywords::find(scan::until_gap(self.eight(skipped)).0, self.eight(skipped + 8))
    }

    #[inline(always)]
    pub fn keyword(&mut self) -> Keyword {
        let (keyword, length) = self.keyword_after(0);
        self.at += length;
        keyword
    }

    /// At most seven digits.
    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let bytes = self.eight(0);
        let length = scan::run_length(scan::are_digits(bytes));
        self.at += length;
        (1..8).contains(&length).then(|| scan::decimal(bytes, length))
    }

    /// The bytes that pass a test of [`scan`], if there are any.
    #[inline(always)]
    pub fn run_of(&mut self, test: impl Fn(u64) -> u64) -> Option<&'a [u8]> {
        let from = self.at;
        while self.is_within() {
            let length = scan::run_length(test(self.eight(0)));
            self.at += length;
            if length < 8 {
                return self.bytes.get(from..self.at).filter(|run| !run.is_empty() && self.is_within());
            }
        }
        None
    }

    /// The slot of a name such as `17` or `v17`. A `$` in the name is left for the next token to refuse.
    #[inline(always)]
    pub fn numbered_name(&mut self) -> Option<usize> {
        let bytes = self.eight(0);
        let has_letter = bytes as u8 == b'v';
        let bytes = bytes >> (8 * u32::from(has_letter));
        let length = scan::run_length(scan::are_digits(bytes));
        let is_whole = (bytes >> (8 * (length % 8))) as u8 <= b',';
        let is_shortest = (length == 1) | (bytes as u8 != b'0');
        ((1..=names::DENSE_DIGITS).contains(&length) & is_whole & is_shortest).then(|| {
            self.at += usize::from(has_letter) + length;
            names::slot(scan::decimal(bytes, length) as usize, has_letter)
        })
    }

    /// Any name that has no quotes.
    pub fn name(&mut self) -> Option<Name<'a>> {
        let (from, bytes) = (self.at, self.eight(0));
        let name = self.run_of(scan::are_in_name)?;
        match scan::run_length(scan::are_digits(bytes)) {
            0 => Some(Name::Text(name)),
            length @ ..8 if self.at - from == length => Some(Name::Number(scan::decimal(bytes, length) as u32)),
            _ => None,
        }
    }

    /// Whether the statement ends here, but for its metadata.
    #[inline(always)]
    pub fn is_at_end(&self) -> bool {
        let next = self.ahead(0);
        let starts_statement = (next[3] == b'%') | next[3].is_ascii_lowercase();
        let first_three = u32::from_le_bytes(*next) << 8;
        let is = |text: &[u8; 4]| first_three == u32::from_le_bytes(*text);
        self.is_within() & (is(b"\0\n  ") & starts_statement | is(b"\0, !"))
    }
}
