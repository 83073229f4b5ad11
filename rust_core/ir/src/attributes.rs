//! The attributes of a function.

use std::sync::Arc;

use crate::FunctionFlags;

/// `"key"="value"` attributes. Clang gives a kernel dozens, so all share one string.
#[derive(Clone, Debug, Default)]
pub struct StringAttributes {
    text: String,
    /// Where each key and each value starts and ends.
    spans: Vec<[u32; 4]>,
    /// By [`bucket`]: no span before this one has such a key. It counts from one, and zero says that none has.
    starts: [[u8; 32]; 4],
}

/// Keys mostly differ in their length or their last bytes.
fn bucket(key: &[u8]) -> (usize, usize) {
    let [a, b, c, d] = key.last_chunk().copied().unwrap_or_default();
    let hash = (u32::from_le_bytes([a, b, c, d]) ^ key.len() as u32).wrapping_mul(0x9e37_79b9) as usize >> 25;
    (hash / 32, hash % 32)
}

impl StringAttributes {
    /// Attributes that are parts of a text.
    pub(crate) fn within(text: &str, spans: Vec<[u32; 4]>) -> StringAttributes {
        let mut strings = StringAttributes { text: text.into(), spans, starts: <_>::default() };
        strings.index();
        strings
    }

    fn index(&mut self) {
        for (index, &[start, end, ..]) in self.spans.iter().enumerate().rev() {
            let (row, column) = bucket(&self.text.as_bytes()[start as usize..end as usize]);
            self.starts[row][column] = index.min(254) as u8 + 1;
        }
    }

    fn part(&self, start: u32, end: u32) -> &str {
        &self.text[start as usize..end as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.spans.iter().map(|&[a, b, c, d]| (self.part(a, b), self.part(c, d)))
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    fn position(&self, key: &str) -> Option<usize> {
        let (row, column) = bucket(key.as_bytes());
        let first = usize::from(self.starts[row][column].checked_sub(1)?);
        let is_key = |&[start, end, ..]: &[u32; 4]| (end - start) as usize == key.len() && self.part(start, end) == key;
        self.spans.get(first..)?.iter().position(is_key).map(|distance| first + distance)
    }

    pub fn push(&mut self, key: &str, value: &str) {
        let [start, middle] = [0, key.len()].map(|offset| (self.text.len() + offset) as u32);
        let (row, column) = bucket(key.as_bytes());
        if self.starts[row][column] == 0 {
            self.starts[row][column] = self.spans.len().min(254) as u8 + 1;
        }
        self.text.extend([key, value]);
        self.spans.push([start, middle, middle, self.text.len() as u32]);
    }

    pub fn remove(&mut self, key: &str) {
        while let Some(index) = self.position(key) {
            self.spans.remove(index);
            self.starts = <_>::default();
            self.index();
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub flags: FunctionFlags,
    /// Shared by the functions of one attribute group.
    pub strings: Arc<StringAttributes>,
    pub required_workgroup_size: Option<[u32; 3]>,
}

impl Attributes {
    pub fn get(&self, key: &str) -> Option<&str> {
        let [.., start, end] = self.strings.spans[self.strings.position(key)?];
        Some(self.strings.part(start, end))
    }

    /// An attribute of the form `"1,256"` or `"2"`.
    pub fn bounds(&self, key: &str) -> Option<(u32, Option<u32>)> {
        let mut numbers = self.get(key)?.split(',').map(|number| number.trim().parse().ok());
        Some((numbers.next()??, numbers.next().flatten()))
    }

    /// The most work-items that a workgroup may have.
    pub fn max_workgroup_size(&self) -> u32 {
        let required = self.required_workgroup_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        required.or_else(|| self.bounds("amdgpu-flat-work-group-size")?.1).unwrap_or(1024)
    }
}
