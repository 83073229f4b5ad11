//! Errors, warnings and remarks, and the places that they point at.

/// A place in the input: a byte offset, turned into a line and a column only when a message is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loc(pub u32);

impl Loc {
    pub const NONE: Loc = Loc(0);

    pub fn at(offset: usize) -> Loc {
        Loc(offset as u32 + 1)
    }

    pub fn offset(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
    }
}

/// Why the input cannot be compiled.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub loc: Loc,
    pub message: String,
}

impl Error {
    #[cold]
    pub fn new(loc: Loc, message: impl Into<String>) -> Error {
        Error { loc, message: message.into() }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Remark,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub pass: String,
    pub loc: Loc,
    pub message: String,
}
