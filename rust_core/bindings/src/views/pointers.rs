//! Follows the address of an object through a function.

use std::collections::hash_map::Entry;
use std::ops::Range;

use amdgpu_ir::{Op, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use rustc_hash::FxHashMap;

use super::instruction::Instruction;
use super::{Outcome, Scope};

/// Each pointer with those that it is made from, their other users, and the pairs of a pointer and a source that is
/// none of the pointers.
pub type PointerUses<'py> = (Bound<'py, PyDict>, Bound<'py, PyDict>, Vec<(Py<PyAny>, Py<PyAny>)>);

/// Views, which can be put in dictionaries once the module is no longer borrowed.
#[derive(Default)]
pub struct FoundUses {
    pointers: Vec<(Py<PyAny>, Vec<Py<PyAny>>)>,
    users: Vec<Py<PyAny>>,
    strangers: Vec<(Py<PyAny>, Py<PyAny>)>,
}

impl FoundUses {
    pub fn into_python(self, py: Python) -> PyResult<PointerUses> {
        let (pointers, users) = (PyDict::new(py), PyDict::new(py));
        self.pointers.into_iter().try_for_each(|(pointer, sources)| pointers.set_item(pointer, sources))?;
        self.users.into_iter().try_for_each(|user| users.set_item(user, py.None()))?;
        Ok((pointers, users, self.strangers))
    }
}

impl Scope<'_> {
    /// Which operands a pointer is made from, if it is made from pointers.
    fn source_range(&self, value: Value) -> Option<Range<usize>> {
        match self.function[value].op {
            _ if !self.context.types.is_pointer(self.function[value].ty) => None,
            Op::PtrAdd | Op::AddrSpaceCast | Op::Bitcast | Op::Freeze => Some(0..1),
            Op::Select => Some(1..3),
            Op::Phi => Some(0..self.function.arg_count(value)),
            _ => None,
        }
    }

    pub fn pointer_uses(&mut self, objects: &Bound<PyTuple>) -> Outcome<FoundUses> {
        // The place of each among the pointers, or none for another user.
        let mut places = FxHashMap::<Value, Option<usize>>::default();
        let (mut pointers, mut found) = (Vec::new(), FoundUses::default());
        places.reserve(28);
        for object in objects {
            let object = self.instruction(object.cast::<Instruction>().map_err(PyErr::from)?)?;
            places.entry(object).or_insert_with(|| {
                pointers.push(object);
                Some(pointers.len() - 1)
            });
        }
        while let Some(&pointer) = pointers.get(found.pointers.len()) {
            found.pointers.push((self.wrap(pointer)?, Vec::new()));
            for user in self.users(pointer) {
                if let Entry::Vacant(unseen) = places.entry(user) {
                    match unseen.insert(self.source_range(user).map(|_| pointers.len())) {
                        Some(_) => pointers.push(user),
                        None => found.users.push(self.wrap(user)?),
                    }
                }
            }
        }
        for (place, &pointer) in pointers.iter().enumerate() {
            for index in self.source_range(pointer).unwrap_or_default() {
                let source = self.operand(pointer, index)?;
                let view = match places.get(&source) {
                    Some(&Some(known)) => found.pointers[known].0.clone_ref(self.py),
                    _ => {
                        let view = self.wrap(source)?;
                        found.strangers.push((found.pointers[place].0.clone_ref(self.py), view.clone_ref(self.py)));
                        view
                    }
                };
                found.pointers[place].1.push(view);
            }
        }
        Ok(found)
    }
}
