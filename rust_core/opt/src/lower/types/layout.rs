//! The scalars that a type is made of, and the legal types that carry them.

use std::rc::Rc;

use amdgpu_ir::{AddressSpace, Result, Type, TypeData};

use super::Legalizer;

/// No register file holds more, and the limit keeps the walk quick.
const MAX_VALUE_BYTES: u64 = 1 << 16;

/// Its place in a set of types. All rare types share the last.
pub const fn type_bit(ty: Type) -> u64 {
    1 << if ty.0 < 63 { ty.0 } else { 63 }
}

/// The types that stay as they are, but for pointers into rare address spaces.
pub const WHOLE_TYPES: u64 = type_bit(Type::VOID)
    | type_bit(Type::I1)
    | type_bit(Type::I32)
    | type_bit(Type::I64)
    | type_bit(Type::F16)
    | type_bit(Type::F32)
    | type_bit(Type::F64)
    | type_bit(Type::FLAT_PTR)
    | type_bit(Type::GLOBAL_PTR)
    | type_bit(Type::LOCAL_PTR)
    | type_bit(Type::CONSTANT_PTR)
    | type_bit(Type::PRIVATE_PTR);

/// A scalar of at most 64 bits, or one word of a wider one.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub carrier: Type,
    pub bits: u32,
    /// In bits, as the whole value lies in memory.
    pub start: u32,
}

impl Leaf {
    pub fn dword(index: u32) -> Leaf {
        Leaf { carrier: Type::I32, bits: 32, start: 32 * index }
    }
}

impl Legalizer<'_> {
    #[inline]
    pub(super) fn bits(&self, ty: Type) -> u32 {
        self.b.context.types.bits(ty)
    }

    /// Whether values of a type stay as they are.
    #[inline]
    pub(super) fn is_whole(&self, ty: Type) -> bool {
        type_bit(ty) & WHOLE_TYPES != 0 || self.b.context.types.is_pointer(ty) && self.bits(ty) <= 64
    }

    /// Whether a vector's elements share dwords when it is kept in registers.
    pub(super) fn is_packed(&self, ty: Type) -> bool {
        let vector = self.b.context.types.as_vector(ty);
        vector.is_some_and(|(element, count)| count > 1 && matches!(self.bits(element), 8 | 16))
    }

    pub(super) fn carrier(&self, scalar: Type) -> Type {
        match self.bits(scalar) {
            _ if self.is_whole(scalar) => scalar,
            ..=32 => Type::I32,
            _ => Type::I64,
        }
    }

    pub(super) fn whole_leaf(&self, scalar: Type) -> Leaf {
        Leaf { carrier: self.carrier(scalar), bits: self.bits(scalar), start: 0 }
    }

    #[inline]
    pub(super) fn check_size(&mut self, ty: Type) -> Result<()> {
        let is_checked = self.checked_types & type_bit(ty) & !(1 << 63) != 0;
        self.checked_types |= type_bit(ty);
        if is_checked { Ok(()) } else { self.check_new_type(ty) }
    }

    fn check_new_type(&self, ty: Type) -> Result<()> {
        let types = &self.b.context.types;
        if types.store_size(ty).max(types.member_count(ty)) > MAX_VALUE_BYTES {
            return Err(
                self.error(format!("a value of {} is too large: the limit is {MAX_VALUE_BYTES} bytes", types.name(ty)))
            );
        }
        match types.address_space(types.scalar(ty)) {
            Some(space @ (AddressSpace::BUFFER_FAT | AddressSpace::BUFFER_STRIDED)) => {
                Err(self.error(format!("pointers into address space {} are not supported", space.0)))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn layout(&mut self, ty: Type) -> Rc<[Leaf]> {
        let index = ty.0 as usize;
        if let Some(Some(layout)) = self.layouts.get(index) {
            return layout.clone();
        }
        let bits = self.bits(ty);
        let layout: Rc<[Leaf]> = match *self.b.context.types.data(ty) {
            _ if bits == 0 => Rc::new([]),
            TypeData::Vector(element, count) if self.bits(element) <= 64 => {
                let leaf = self.whole_leaf(element);
                (0..count).map(|index| Leaf { start: index * leaf.bits, ..leaf }).collect()
            }
            TypeData::Vector(element, count) => {
                let (inner, stride) = (self.layout(element), self.bits(element));
                (0..count).flat_map(|index| shifted(&inner, index * stride)).collect()
            }
            TypeData::Array(..) | TypeData::Struct { .. } => {
                let mut leaves = Vec::new();
                while let Some((member, offset)) = self.b.context.types.member(ty, leaves.len() as u64) {
                    leaves.push((self.layout(member), 8 * offset as u32));
                }
                leaves.iter().flat_map(|(inner, start)| shifted(inner, *start)).collect()
            }
            _ if bits <= 64 => Rc::new([self.whole_leaf(ty)]),
            _ => (0..bits)
                .step_by(64)
                .map(|start| Leaf { carrier: Type::I64, bits: (bits - start).min(64), start })
                .collect(),
        };
        self.layouts.resize(self.b.context.types.count().min(64).max(self.layouts.len()).max(index + 1), None);
        self.layouts[index] = Some(layout.clone());
        layout
    }

    /// The registers in which a value crosses a phi or a `select`.
    pub(super) fn part_layout(&mut self, ty: Type) -> Rc<[Leaf]> {
        if self.is_packed(ty) {
            (0..self.b.context.types.dwords(ty)).map(Leaf::dword).collect()
        } else {
            self.layout(ty)
        }
    }

    /// Which lanes of an aggregate or vector belong to one member.
    pub(super) fn member_lanes(&mut self, ty: Type, index: u64) -> Option<std::ops::Range<usize>> {
        if let Some((element, count)) = self.b.context.types.as_vector(ty)
            && self.bits(element) <= 64
        {
            return (index < count.into()).then(|| index as usize..index as usize + 1);
        }
        let (member, offset) = self.b.context.types.member(ty, index)?;
        let count = self.layout(member).len();
        let first = match self.b.context.types.data(ty) {
            TypeData::Struct { .. } => self.layout(ty).partition_point(|leaf| u64::from(leaf.start) < 8 * offset),
            _ => index as usize * count,
        };
        Some(first..first + count)
    }

    /// The one legal type in which an intrinsic, a call or inline assembly takes a value.
    pub(super) fn register_type(&mut self, ty: Type) -> Type {
        let (types, bits) = (&self.b.context.types, self.bits(ty));
        match types.as_vector(ty) {
            _ if self.is_whole(ty) || ty == Type::RESOURCE_PTR => ty,
            Some((element, 1)) if self.is_whole(element) && element != Type::I1 => element,
            Some((element, 2..)) if bits % 32 == 0 && matches!(self.bits(element), 8 | 16 | 32 | 64) => ty,
            None if types.is_int(ty) && bits <= 64 => self.carrier(ty),
            _ => self.b.context.types.dword_tuple(bits.div_ceil(32).max(1)),
        }
    }
}

fn shifted(leaves: &[Leaf], by: u32) -> impl Iterator<Item = Leaf> + '_ {
    leaves.iter().map(move |&leaf| Leaf { start: leaf.start + by, ..leaf })
}
