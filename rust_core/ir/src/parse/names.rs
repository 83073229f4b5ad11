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
/// Marks the key of a large number.
const NUMBER: u64 = 1 << 56;
/// Marks a key that is only a hash. Any other stands for one name.
const HASHED: u64 = 1 << 63;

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
    key: u64,
    text: &'a [u8],
    index: u32,
}

/// Producers mostly number their values, as `%17` or as `%v17`. Neither needs hashing.
#[inline(always)]
pub(super) fn slot(number: usize, has_letter: bool) -> usize {
    2 * number + usize::from(has_letter)
}

enum Key<'a> {
    Slot(usize),
    /// A short name is its own key. The text is there only if the key is a hash.
    Entry(u64, &'a [u8]),
}

#[inline(always)]
fn key(name: Name) -> Key {
    match name {
        Name::Number(number @ ..DENSE_NUMBERS) => Key::Slot(slot(number as usize, false)),
        Name::Number(number) => Key::Entry(NUMBER | u64::from(number), &[]),
        Name::Text(text) => text_key(text),
    }
}

fn text_key(text: &[u8]) -> Key<'_> {
    if text.len() >= 8 || !matches!(text, [.., 1..=u8::MAX]) {
        return Key::Entry(HASHED | FxBuildHasher.hash_one(text), text);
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
    Key::Entry(bytes, &[])
}

impl<'a> Names<'a> {
    pub fn get(&self, name: Name<'a>) -> Option<usize> {
        match key(name) {
            Key::Slot(slot) => self.get_slot(slot),
            Key::Entry(key, text) => self.get_entry(key, text),
        }
    }

    #[inline(always)]
    pub fn get_slot(&self, slot: usize) -> Option<usize> {
        self.dense.get(slot).filter(|&&index| index != NOTHING).map(|&index| index as usize)
    }

    /// `key` is the bytes of a name of at most seven.
    #[inline(always)]
    pub fn get_short(&self, key: u64) -> Option<usize> {
        self.get_entry(key, &[])
    }

    fn get_entry(&self, key: u64, text: &[u8]) -> Option<usize> {
        let number = *self.places.get(self.place(key, text))?;
        self.entries.get(number as usize).map(|entry| entry.index as usize)
    }

    /// Where the name is, or would go.
    fn place(&self, key: u64, text: &[u8]) -> usize {
        let mask = self.places.len().wrapping_sub(1);
        let mut place = ((key ^ key >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 38) as usize & mask;
        while let Some(entry) = self.places.get(place).and_then(|&number| self.entries.get(number as usize))
            && (entry.key != key || key & HASHED != 0 && entry.text != text)
        {
            place = (place + 1) & mask;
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
            Key::Entry(key, text) => {
                if 4 * self.entries.len() >= self.places.len() {
                    self.grow();
                }
                let place = self.place(key, text);
                if self.places[place] == NOTHING {
                    self.places[place] = self.entries.len() as u32;
                    self.entries.push(Entry { key, text, index: NOTHING });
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
            let place = self.place(self.entries[number].key, self.entries[number].text);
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
