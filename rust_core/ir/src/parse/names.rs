//! What names stand for.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::cursor::Name;
use super::scan;

/// Numbers past this, which only hand-written text has, go in a hash table.
const DENSE_NUMBERS: u32 = 1 << 18;
/// The most digits after a `v` that count as a number.
pub(super) const DENSE_DIGITS: usize = 5;
const NOTHING: u32 = u32::MAX;
const HASHED: u64 = u64::MAX;
/// It is odd, so as to reach every place, and passes the neighbours that [`Spelling::hash`] makes.
const PROBE_STEP: usize = 17;

/// Each name stands for an index.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// By [`slot`].
    dense: Vec<u32>,
    /// All other names, in their order: most are used near their definition.
    entries: Vec<Entry<'a>>,
    /// Open addressing, with the numbers of entries.
    places: Vec<u32>,
    /// About how many there will be.
    pub expected: usize,
}

struct Entry<'a> {
    spelling: Spelling<'a>,
    index: u32,
}

/// Names of up to sixteen bytes are told apart without a look at their text.
#[derive(Clone, Copy)]
struct Spelling<'a> {
    /// The first eight bytes, a large number, or the hash of any other name.
    first: u64,
    /// The last eight bytes. It is 0 for a short name, 1 for a number, and [`HASHED`] with a hash.
    last: u64,
    /// Empty for a short name.
    text: &'a [u8],
}

impl Spelling<'_> {
    /// `bytes` are at most seven, and the last is not zero.
    #[inline(always)]
    fn short(bytes: u64) -> Self {
        Spelling { first: bytes, last: 0, text: &[] }
    }

    /// Names that differ in their last digit, as `%loop20` and `%loop21` do, become neighbours in the cache.
    #[inline(always)]
    fn hash(&self) -> usize {
        let (head, tail) = match self.text.len() {
            0 | 8 => (0, self.first),
            _ => (self.first, self.last),
        };
        let shift = (tail | 1).ilog2() & !7;
        let stem = tail & !(0xf << shift) ^ head.wrapping_mul(0x2545_f491_4f6c_dd1d).rotate_left(32);
        ((stem ^ stem >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 38) as usize + (tail >> shift & 0xf) as usize
    }

    #[inline(always)]
    fn is(&self, other: &Spelling) -> bool {
        (self.first == other.first) & (self.last == other.last) & (self.text.len() == other.text.len())
            && (self.last != HASHED || self.text == other.text)
    }
}

/// Producers mostly number their values, as `%17` or as `%v17`. Neither needs hashing.
#[inline(always)]
pub(super) fn slot(number: usize, has_letter: bool) -> usize {
    2 * number + usize::from(has_letter)
}

enum Key<'a> {
    Slot(usize),
    Entry(Spelling<'a>),
}

#[inline(always)]
fn key(name: Name) -> Key {
    match name {
        Name::Number(number @ ..DENSE_NUMBERS) => Key::Slot(slot(number as usize, false)),
        Name::Number(number) => Key::Entry(Spelling { first: number.into(), last: 1, text: &[] }),
        Name::Text(text) => text_key(text),
    }
}

fn text_key(text: &[u8]) -> Key<'_> {
    match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) if text.len() <= 16 => {
            return Key::Entry(Spelling { first: u64::from_le_bytes(first), last: u64::from_le_bytes(last), text });
        }
        (None, _) if matches!(text, [.., 1..=u8::MAX]) => {}
        _ => return Key::Entry(Spelling { first: FxBuildHasher.hash_one(text), last: HASHED, text }),
    }
    let placed = |at: usize| u64::from(text[at]) << (8 * at);
    let bytes = match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (text.len() - 4))
        }
        _ => placed(0) | placed(text.len() / 2) | placed(text.len() - 1),
    };
    let (digits, length) = (bytes >> 8, text.len() - 1);
    let is_number = (scan::run_length(scan::are_digits(digits)) == length) & ((length == 1) | (digits as u8 != b'0'));
    if (text[0] == b'v') & is_number & (1..=DENSE_DIGITS).contains(&length) {
        return Key::Slot(slot(scan::decimal(digits, length) as usize, true));
    }
    Key::Entry(Spelling::short(bytes))
}

impl<'a> Names<'a> {
    pub fn get(&self, name: Name<'a>) -> Option<usize> {
        match key(name) {
            Key::Slot(slot) => self.get_slot(slot),
            Key::Entry(spelling) => self.get_entry(&spelling),
        }
    }

    #[inline(always)]
    pub fn get_slot(&self, slot: usize) -> Option<usize> {
        self.dense.get(slot).filter(|&&index| index != NOTHING).map(|&index| index as usize)
    }

    /// `key` is the bytes of a name of at most seven.
    #[inline(always)]
    pub fn get_short(&self, key: u64) -> Option<usize> {
        self.get_entry(&Spelling::short(key))
    }

    fn get_entry(&self, spelling: &Spelling) -> Option<usize> {
        let number = *self.places.get(self.place(spelling))?;
        self.entries.get(number as usize).map(|entry| entry.index as usize)
    }

    /// Where the name is, or would go.
    fn place(&self, spelling: &Spelling) -> usize {
        let mask = self.places.len().wrapping_sub(1);
        let mut place = spelling.hash() & mask;
        while let Some(entry) = self.places.get(place).and_then(|&number| self.entries.get(number as usize))
            && !entry.spelling.is(spelling)
        {
            place = (place + PROBE_STEP) & mask;
        }
        place
    }

    /// Does nothing, and says so, unless the slot is there and free.
    #[inline(always)]
    pub fn fill_slot(&mut self, slot: usize, index: usize) -> bool {
        self.dense.get_mut(slot).filter(|old| **old == NOTHING).map(|old| *old = index as u32).is_some()
    }

    /// Returns what the name stood for before.
    pub fn insert(&mut self, name: Name<'a>, index: usize) -> Option<usize> {
        let stored = match key(name) {
            Key::Slot(slot) => {
                if slot >= self.dense.len() {
                    self.dense.resize((slot + 128).max(2 * self.expected), NOTHING);
                }
                &mut self.dense[slot]
            }
            Key::Entry(spelling) => {
                if 4 * self.entries.len() >= self.places.len() {
                    self.grow();
                }
                let place = self.place(&spelling);
                if self.places[place] == NOTHING {
                    self.places[place] = self.entries.len() as u32;
                    self.entries.push(Entry { spelling, index: NOTHING });
                }
                &mut self.entries[self.places[place] as usize].index
            }
        };
        Some(std::mem::replace(stored, index as u32)).filter(|&old| old != NOTHING).map(|old| old as usize)
    }

    fn grow(&mut self) {
        // A text that numbers its values has a few named ones too.
        let room = if self.entries.is_empty() { 32 } else { (2 * self.entries.len()).max(self.expected) };
        self.entries.reserve(room - self.entries.len());
        self.places.clear();
        self.places.resize((4 * room).next_power_of_two(), NOTHING);
        for number in 0..self.entries.len() {
            let place = self.place(&self.entries[number].spelling);
            self.places[place] = number as u32;
        }
    }

    pub fn clear(&mut self) {
        self.dense.clear();
        self.entries.clear();
        self.places.clear();
        self.expected = 0;
    }
}
