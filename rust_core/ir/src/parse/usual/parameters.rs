//! The usual parameters of a function.

use super::Line;
use crate::parse::Parser;
use crate::parse::cursor::Name;
use crate::{Parameter, ParameterFlags};

impl<'a> Parser<'a> {
    /// A type, attributes and a name.
    pub(in crate::parse) fn usual_parameter(&mut self) -> Option<(Parameter, Name<'a>)> {
        let mut line = Line::new(&self.text);
        let mut parameter = Parameter::new(self.usual_type(&mut line)?);
        line.eat(b" ")?;
        while !line.has(b"%") {
            parameter.flags |= if line.has(b"noalias ") {
                ParameterFlags::NO_ALIAS
            } else if line.has(b"readonly ") {
                ParameterFlags::READ_ONLY
            } else if line.has(b"writeonly ") {
                ParameterFlags::WRITE_ONLY
            } else if line.has(b"captures(none) ") {
                ParameterFlags::NO_CAPTURE
            } else if line.has(b"align ") {
                parameter.align = line.number().filter(|align| align.is_power_of_two())?;
                line.eat(b" ").map(|()| ParameterFlags::empty())?
            } else {
                line.eat(b"noundef ").map(|()| ParameterFlags::empty())?
            };
            line.is_within().then_some(())?;
        }
        let name = line.name()?;
        self.text.advance(line.at);
        Some((parameter, name))
    }
}
