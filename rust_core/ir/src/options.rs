//! The settings of one compile.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub enum OptionValue {
    Flag(bool),
    Number(i64),
    Text(String),
}

/// Python declares each named option with its default, and passes all of them on.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub opt_level: u8,
    /// Run every checker.
    pub verify: bool,
    /// Emit line tables.
    pub debug_lines: bool,
    pub named: BTreeMap<String, OptionValue>,
}

impl Options {
    pub fn flag(&self, name: &str) -> bool {
        self.named.get(name) == Some(&OptionValue::Flag(true))
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        match self.named.get(name)? {
            &OptionValue::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.named.get(name)? {
            OptionValue::Text(text) => Some(text),
            _ => None,
        }
    }
}
