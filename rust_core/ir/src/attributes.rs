//! The attributes of a function.

use std::sync::Arc;

use crate::FunctionFlags;

/// `"key"="value"` attributes. Clang gives a kernel dozens, so all share one string.
#[derive(Clone, Debug, Default)]
pub struct StringAttributes {
    text: String,
    /// Where each key and each value starts and ends.
    spans: Vec<[u32; 4]>,
}

impl StringAttributes {
    /// Attributes that are parts of a text.
    pub(crate) fn within(text: &str, spans: Vec<[u32; 4]>) -> StringAttributes {
        StringAttributes { text: text.into(), spans }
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
        self.spans
            .iter()
            .position(|&[start, end, ..]| (end - start) as usize == key.len() && self.part(start, end) == key)
    }

    pub fn push(&mut self, key: &str, value: &str) {
        let [start, middle] = [0, key.len()].map(|offset| (self.text.len() + offset) as u32);
        self.text.extend([key, value]);
        self.spans.push([start, middle, middle, self.text.len() as u32]);
    }

    pub fn remove(&mut self, key: &str) {
        while let Some(index) = self.position(key) {
            self.spans.remove(index);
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
