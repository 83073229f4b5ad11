//! The meanings of the intrinsics' full names, each worked out once for all texts.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

use super::intrinsics::Callee;

const PLACES: usize = 512;
/// A name that finds this many places taken is not kept.
const TRIES: usize = 4;

type Place = OnceLock<(Box<[u8]>, Callee<'static>)>;

#[derive(Clone)]
pub(crate) struct KnownCallees(Box<[Place]>);

impl Default for KnownCallees {
    fn default() -> KnownCallees {
        KnownCallees(vec![OnceLock::new(); PLACES + TRIES].into())
    }
}

impl KnownCallees {
    fn places(&self, name: &[u8]) -> &[Place] {
        &self.0[FxBuildHasher.hash_one(name) as usize % PLACES..][..TRIES]
    }

    pub(super) fn get(&self, name: &[u8]) -> Option<Callee<'static>> {
        let mut taken = self.places(name).iter().map_while(OnceLock::get);
        taken.find(|(known, _)| **known == *name).map(|&(_, callee)| callee)
    }

    /// Keeps only names that need no quotes.
    pub(super) fn add(&self, name: &[u8], callee: Callee<'static>) {
        let is_plain = name.len() < 128 && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte));
        if is_plain && let Some(free) = self.places(name).iter().find(|place| place.get().is_none()) {
            let _ = free.set((name.into(), callee));
        }
    }
}
