//! What names stand for.

use rustc_hash::FxHashMap;

use super::cursor::Name;

/// Numbers past this, which only hand-written text has, go in a hash table.
const DENSE_NUMBERS: u32 = 1 << 18;
/// The most digits after a `v` that count as a number.
pub(super) const DENSE_DIGITS: usize = 5;
const NOTHING: u32 = u32::MAX;

/// Each name stands for an index. A short name is its own key.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// By [`slot`].
    dense: Vec<u32>,
    short: FxHashMap<u64, u32>,
    long: FxHashMap<Name<'a>, u32>,
    /// About how many there will be.
    pub expected: usize,
}

/// Producers mostly number their values, as `%17` or as `%v17`. Neither needs hashing.
#[inline(always)]
pub(super) fn slot(number: usize, has_letter: bool) -> usize {
    2 * number + usize::from(has_letter)
}

enum Key {
    Slot(usize),
    Short(u64),
    Long,
}

fn key(name: Name) -> Key {
    match name {
        Name::Number(number @ ..DENSE_NUMBERS) => Key::Slot(slot(number as usize, false)),
        Name::Text([b'v', digits @ ..])
            if matches!(digits, [_] | [b'1'..=b'9', ..])
                && digits.len() <= DENSE_DIGITS
                && digits.iter().all(u8::is_ascii_digit) =>
        {
            Key::Slot(slot(digits.iter().fold(0, |number, digit| 10 * number + usize::from(digit - b'0')), true))
        }
        Name::Text(text @ [.., 1..=u8::MAX]) if text.len() <= 8 => {
            let placed = |at: usize| u64::from(text[at]) << (8 * at);
            Key::Short(match (text.first_chunk(), text.last_chunk()) {
                (Some(&first), Some(&last)) => {
                    u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (text.len() - 4))
                }
                _ => placed(0) | placed(text.len() / 2) | placed(text.len() - 1),
            })
        }
        _ => Key::Long,
    }
}

impl<'a> Names<'a> {
    pub fn get(&self, name: Name<'a>) -> Option<usize> {
        match key(name) {
            Key::Slot(slot) => self.get_slot(slot),
            Key::Short(key) => self.get_short(key),
            Key::Long => self.long.get(&name).map(|&index| index as usize),
        }
    }

    #[inline(always)]
    pub fn get_slot(&self, slot: usize) -> Option<usize> {
        self.dense.get(slot).filter(|&&index| index != NOTHING).map(|&index| index as usize)
    }

    /// `key` is the bytes of a name.
    #[inline(always)]
    pub fn get_short(&self, key: u64) -> Option<usize> {
        self.short.get(&key).map(|&index| index as usize)
    }

    /// Does nothing, and says so, unless the slot is there and free.
    #[inline(always)]
    pub fn fill_slot(&mut self, slot: usize, index: usize) -> bool {
        self.dense.get_mut(slot).filter(|old| **old == NOTHING).map(|old| *old = index as u32).is_some()
    }

    /// Returns what the name stood for before.
    pub fn insert(&mut self, name: Name<'a>, index: usize) -> Option<usize> {
        let earlier = match key(name) {
            Key::Slot(slot) => {
                if slot >= self.dense.len() {
                    self.dense.resize((slot + 64).max(3 * self.expected), NOTHING);
                }
                Some(std::mem::replace(&mut self.dense[slot], index as u32)).filter(|&old| old != NOTHING)
            }
            Key::Short(key) => {
                // A text that numbers its values has a few named ones too.
                if self.short.len() == self.short.capacity() {
                    self.short.reserve(if self.short.is_empty() { 28 } else { self.expected.max(1) });
                }
                self.short.insert(key, index as u32)
            }
            Key::Long => {
                self.long.reserve(if self.long.is_empty() { 14 } else { 0 });
                self.long.insert(name, index as u32)
            }
        };
        earlier.map(|index| index as usize)
    }

    pub fn clear(&mut self) {
        self.dense.clear();
        self.expected = 0;
        // Clearing takes time in proportion to the room, which one large function must not leave to all after it.
        (self.short, self.long) = <_>::default();
    }
}
