//! Reads tokens straight from the text. Between calls, the cursor stands at the first byte of a token.

use std::borrow::Cow;

use super::{Parsed, scan};
use crate::sources::PADDING;
use crate::{Error, Loc, Source};

const LONG_LINE: usize = 1 << 14;

const WORD: u8 = 1;
const NAME: u8 = 2;
const SPACE: u8 = 4;

const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' | b'\\' => NAME,
            b' ' | b'\t' | b'\r' | b'\n' | b';' | b'/' => SPACE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// What follows `%`, `@` or `!`, or stands before a label's colon. Escapes are still in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Number(u32),
    Text(&'a [u8]),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Name::Number(number) => write!(out, "{number}"),
            Name::Text(text) => out.write_str(&decode(text)),
        }
    }
}

/// A string's bytes, with `\\` and `\XX` replaced.
pub(super) fn unescape(mut raw: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', raw).is_none() {
        return raw.into();
    }
    let digit = |byte: u8| (byte as char).to_digit(16).unwrap_or(0) as u8;
    let mut bytes = Vec::with_capacity(raw.len());
    loop {
        let (byte, rest) = match raw {
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(*high) << 4 | digit(*low), rest)
            }
            [byte, rest @ ..] => (*byte, rest),
            [] => return bytes.into(),
        };
        bytes.push(byte);
        raw = rest;
    }
}

pub(super) fn decode(raw: &[u8]) -> String {
    String::from_utf8(unescape(raw).into_owned()).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// With its padding of zeros.
    pub text: &'a [u8],
    pub at: usize,
    start: usize,
}

impl<'a> Cursor<'a> {
    pub fn at(source: &'a Source, at: usize) -> Cursor<'a> {
        Cursor { text: &source.padded, at, start: source.start }.moved_to(at)
    }

    pub fn moved_to(mut self, at: usize) -> Cursor<'a> {
        self.at = at;
        self.advance(0);
        self
    }

    #[inline]
    pub fn end(&self) -> usize {
        self.text.len() - PADDING
    }

    #[inline]
    pub fn loc(&self) -> Loc {
        Loc::at(self.start + self.at)
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text[self.at]
    }

    #[inline(always)]
    pub fn ahead<const N: usize>(&self) -> &'a [u8; N] {
        self.text[self.at..].first_chunk().expect("the text is padded")
    }

    /// Steps over `count` bytes, and the spaces and comments after them.
    #[inline(always)]
    pub fn advance(&mut self, count: usize) {
        self.at += count;
        let &[first, second] = self.ahead();
        let is_blank = first == b' ';
        self.at += usize::from(is_blank);
        if CLASSES[usize::from(if is_blank { second } else { first })] & SPACE != 0 {
            self.skip_space();
        }
    }

    /// The next eight bytes from a place, the first lowest.
    #[inline(always)]
    pub fn eight_at(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.text[at..].first_chunk().expect("the text is padded"))
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        loop {
            // Mostly a line ends, and the next is indented.
            self.at += usize::from(self.peek() == b'\n');
            self.at += scan::run_length(scan::between(self.eight_at(self.at), b' ', b' '));
            let byte = self.peek();
            if CLASSES[usize::from(byte)] & SPACE == 0 {
                return;
            } else if byte == b';' {
                self.at = self.line_end();
            } else if byte != b'/' {
                self.at += 1;
            } else if let Some(length) = self.block_comment() {
                self.at += length;
            } else {
                return;
            }
        }
    }

    #[cold]
    fn block_comment(&self) -> Option<usize> {
        Some(memchr::memmem::find(self.text[self.at..].strip_prefix(b"/*")?, b"*/")? + 4)
    }

    pub fn line_end(&self) -> usize {
        memchr::memchr2(b'\n', b'\r', &self.text[self.at..]).map_or(self.end(), |length| self.at + length)
    }

    /// The rest of the line. It is empty if that is long, so that a text of one line is not searched again and again.
    pub fn line(&self) -> &'a [u8] {
        let near = &self.text[self.at..(self.at + LONG_LINE).min(self.end() + 1)];
        &near[..memchr::memchr3(b'\n', b'\r', 0, near).unwrap_or(0)]
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[inline(always)]
    fn run_of(&self, from: usize, test: impl Fn(u64) -> u64) -> &'a [u8] {
        let mut end = from;
        loop {
            let length = scan::run_length(test(self.eight_at(end)));
            end += length;
            if length < 8 {
                return &self.text[from..end];
            }
        }
    }

    fn name_at(&self, from: usize) -> &'a [u8] {
        self.run_of(from, scan::are_in_name)
    }

    /// The keyword here, which may be empty, without stepping over it.
    pub fn peek_word(&self) -> &'a [u8] {
        self.run_of(self.at, scan::are_in_word)
    }

    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    /// Reads a keyword if `meaning` knows it.
    #[inline]
    pub fn keyword<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let word = self.peek_word();
        let found = meaning(std::str::from_utf8(word).ok()?)?;
        self.advance(word.len());
        Some(found)
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let rest = &self.text[self.at..];
        let found = rest.starts_with(word.as_bytes()) && CLASSES[usize::from(rest[word.len()])] & WORD == 0;
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("'{word}'"))) }
    }

    /// The decimal number at `from`, which wraps, and its length.
    #[inline(always)]
    pub fn digits(&self, from: usize) -> (u64, usize) {
        let bytes = self.eight_at(from);
        match scan::run_length(scan::are_digits(bytes)) {
            length @ ..8 => (scan::decimal(bytes, length), length),
            _ => self.many_digits(from),
        }
    }

    #[inline(never)]
    fn many_digits(&self, from: usize) -> (u64, usize) {
        let (mut number, mut length) = (0u64, 0);
        for &byte in &self.text[from..] {
            let digit = byte.wrapping_sub(b'0');
            if digit > 9 {
                break;
            }
            (number, length) = (number.wrapping_mul(10).wrapping_add(digit.into()), length + 1);
        }
        (number, length)
    }

    #[inline]
    pub fn number(&mut self) -> Parsed<u64> {
        let (number, length) = self.digits(self.at);
        if !(1..=19).contains(&length) {
            return Err(self.expected("a number of at most 19 digits"));
        }
        self.advance(length);
        Ok(number)
    }

    /// `(number)`.
    #[inline]
    pub fn number_in_brackets(&mut self) -> Parsed<u64> {
        self.expect(b'(')?;
        let number = self.number()?;
        self.expect(b')')?;
        Ok(number)
    }

    /// The text between quotes, with its escapes.
    pub fn string(&mut self) -> Parsed<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let rest = &self.text[self.at + 1..];
        let length = memchr::memchr(b'"', rest).ok_or_else(|| self.error("this string never ends"))?;
        self.advance(length + 2);
        Ok(&rest[..length])
    }

    /// The name after the sigil that the cursor stands at.
    #[inline(always)]
    pub fn name(&mut self) -> Parsed<Name<'a>> {
        self.at += 1;
        self.bare_name()
    }

    #[inline(always)]
    fn bare_name(&mut self) -> Parsed<Name<'a>> {
        if !self.peek().is_ascii_digit() {
            return self.text_name();
        }
        let (number, length) = self.digits(self.at);
        if (1..=9).contains(&length) && CLASSES[usize::from(self.text[self.at + length])] & NAME == 0 {
            self.advance(length);
            return Ok(Name::Number(number as u32));
        }
        self.text_name()
    }

    #[inline]
    fn text_name(&mut self) -> Parsed<Name<'a>> {
        let name = self.name_at(self.at);
        if name.is_empty() {
            return if self.peek() == b'"' { self.string().map(Name::Text) } else { Err(self.expected("a name")) };
        }
        self.advance(name.len());
        Ok(Name::Text(name))
    }

    pub fn name_after(&mut self, sigil: u8) -> Parsed<Name<'a>> {
        if self.peek() == sigil { self.name() } else { Err(self.expected_byte(sigil)) }
    }

    /// Reads `name:` if that is what stands here.
    pub fn label(&mut self) -> Option<Name<'a>> {
        let mut ahead = *self;
        let is_quoted = self.peek() == b'"';
        if !is_quoted && self.text[self.at + self.name_at(self.at).len()] != b':' {
            return None;
        }
        let name = ahead.bare_name().ok().filter(|_| ahead.eat(b':'))?;
        *self = ahead;
        Some(name)
    }

    /// Steps over the opening bracket here, all that it holds and its partner.
    pub fn skip_brackets(&mut self) -> Parsed<()> {
        let (opening, mut depth) = (*self, 0usize);
        loop {
            if depth > 0 {
                let length = scan::run_length(!scan::may_nest(self.eight_at(self.at)));
                self.at += length;
                if length == 8 {
                    continue;
                }
            }
            match self.peek() {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth == 1 => break,
                _ if depth == 0 => return Err(self.expected("an opening bracket")),
                b')' | b']' | b'}' => depth -= 1,
                b'"' => {
                    self.string()?;
                    continue;
                }
                b';' => {
                    self.skip_space();
                    continue;
                }
                0 => return Err(opening.error("this bracket is never closed")),
                _ => {}
            }
            self.at += 1;
        }
        self.advance(1);
        Ok(())
    }

    /// For a loop over a list that ends in `closing`: whether an item follows.
    #[inline(always)]
    pub fn has_item(&mut self, closing: u8, is_first: bool) -> Parsed<bool> {
        if self.eat(closing) {
            return Ok(false);
        }
        if is_first || self.eat(b',') {
            return Ok(true);
        }
        Err(self.expected(&format!("',' or '{}'", closing as char)))
    }

    /// Steps over a comma unless metadata follows it.
    #[inline(always)]
    pub fn eat_operand_comma(&mut self) -> bool {
        if self.peek() != b',' {
            return false;
        }
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            self.at = ahead.at;
        }
        found
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Box<Error> {
        Error::new(self.loc(), message).into()
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Box<Error> {
        self.expected(&format!("'{}'", byte as char))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Error> {
        if self.at >= self.end() {
            return self.error(format!("expected {what}, but the input ends"));
        }
        let rest = &self.text[self.at..];
        let is_name = CLASSES[usize::from(rest[0])] & NAME != 0 || b"%@!#".contains(&rest[0]);
        let shown = if is_name { 1 + self.name_at(self.at + 1).len().min(40) } else { 1 };
        let found: String = String::from_utf8_lossy(&rest[..shown + 3]).chars().take(shown).collect();
        self.error(format!("expected {what}, but found '{}'", found.escape_debug()))
    }
}
