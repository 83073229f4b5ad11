//! Types. A typed pointer is read as an opaque one, and a named struct as its fields.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cursor::Name;
use super::keywords::Keyword;
use super::{Parsed, Parser, scan};
use crate::{AddressSpace, Type, TypeData, limits};

#[derive(Clone, Copy)]
enum Definition {
    At(usize),
    BeingRead,
    Read(Type),
}

#[derive(Clone, Copy)]
struct Shape {
    depth: u32,
    parts: u32,
    scalars: u64,
}

#[derive(Default)]
pub(super) struct TypeNames<'a> {
    definitions: FxHashMap<Name<'a>, Definition>,
    is_indexed: bool,
    /// Of arrays and structs, by their number. Named types can nest with no nesting in the text.
    shapes: Vec<Option<Shape>>,
    /// Vectors and arrays of scalars that were read last, by the hash of their spelling.
    recent: [(u128, u32); 16],
}

/// The text up to the first bracket that may close the one that it starts with, its length, and its place among recent
/// types. The length is 17 if there is none.
#[inline]
pub(super) fn bracketed(text: &[u8; 16]) -> (u128, usize, usize) {
    let (bytes, closing) = (u128::from_le_bytes(*text), text[0].wrapping_add(2) & 0x7f);
    let before = |bytes: u64| scan::run_length(!scan::between(bytes, closing, closing));
    let low = before(bytes as u64);
    let length = 1 + if low < 8 { low } else { 8 + before((bytes >> 64) as u64) };
    let spelling = scan::first_bytes(text, length);
    (spelling, length, usize::from(scan::hash(spelling as u64 ^ (spelling >> 61) as u64) >> 4))
}

impl TypeNames<'_> {
    #[inline]
    pub fn recent_type(&self, spelling: u128, place: usize) -> Option<Type> {
        Some(self.recent[place]).filter(|recent| recent.0 == spelling).map(|recent| Type(recent.1))
    }

    pub fn note_recent(&mut self, spelling: u128, place: usize, ty: Type) {
        self.recent[place] = (spelling, ty.0);
    }
}

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let ty = match self.text.peek() {
            b'<' | b'[' => self.vector_or_array()?,
            b'p' if self.text.ahead() == b"ptr addrspace(1)" => self.stepping_over(Type::GLOBAL_PTR, 16),
            b'p' if self.text.ahead() == b"ptr addrspace(3)" => self.stepping_over(Type::LOCAL_PTR, 16),
            _ if self.text.ahead() == b"i32 " => self.stepping_over(Type::I32, 3),
            _ => match self.text.peek_keyword() {
                (Keyword::Type(ty), length) => self.stepping_over(ty, length),
                _ => self.rare_type()?,
            },
        };
        if matches!(self.text.peek(), b'*' | b'a' | b'(') { self.pointer_suffixes(ty) } else { Ok(ty) }
    }

    #[inline(always)]
    fn stepping_over(&mut self, ty: Type, length: usize) -> Type {
        self.text.advance(length);
        ty
    }

    #[inline]
    fn vector_or_array(&mut self) -> Parsed<Type> {
        let start = self.text;
        let (spelling, length, place) = bracketed(start.ahead());
        if let Some(ty) = self.type_names.recent_type(spelling, place) {
            return Ok(self.stepping_over(ty, length));
        }
        let ty = self.nested(Self::compound_type)?;
        let is_struct = start.peek() == b'<' && !self.module.context.types.is_vector(ty);
        if length <= 16 && !is_struct && self.text.at == start.moved_to(start.at + length).at {
            self.type_names.note_recent(spelling, place, ty);
        }
        Ok(ty)
    }

    fn rare_type(&mut self) -> Parsed<Type> {
        let start = self.text;
        match self.text.ahead() {
            [kind @ (b'i' | b'b'), b'0'..=b'9'] => {
                self.has_byte_types |= *kind == b'b';
                self.text.at += 1;
                return match self.text.number()? {
                    bits @ 1..=limits::INTEGER_BITS => Ok(self.module.context.types.int(bits as u32)),
                    _ => Err(start.error(format!("an integer has from 1 to {} bits", limits::INTEGER_BITS))),
                };
            }
            [b'{' | b'%', _] => return self.nested(Self::compound_type),
            _ => {}
        }
        Ok(match self.text.word() {
            b"ptr" => {
                let space = self.address_space()?;
                self.pointer_type(space)
            }
            b"token" | b"opaque" | b"metadata" => self.module.context.types.structure(&[]),
            word @ (b"fp128" | b"x86_fp80" | b"ppc_fp128" | b"x86_amx" | b"x86_mmx" | b"target") => {
                return Err(start.error(format!("the type '{}' is not supported", word.escape_ascii())));
            }
            _ => return Err(start.expected("a type")),
        })
    }

    #[inline]
    pub(super) fn pointer_type(&mut self, space: AddressSpace) -> Type {
        match space {
            AddressSpace::FLAT => Type::FLAT_PTR,
            AddressSpace::GLOBAL => Type::GLOBAL_PTR,
            AddressSpace::LOCAL => Type::LOCAL_PTR,
            AddressSpace::CONSTANT => Type::CONSTANT_PTR,
            AddressSpace::PRIVATE => Type::PRIVATE_PTR,
            AddressSpace::BUFFER_RESOURCE => Type::RESOURCE_PTR,
            _ => self.module.context.types.pointer(space),
        }
    }

    /// `addrspace(N)`, or flat if that is absent.
    #[inline]
    pub(super) fn address_space(&mut self) -> Parsed<AddressSpace> {
        let start = self.text;
        if !self.text.eat_word("addrspace") {
            return Ok(AddressSpace::FLAT);
        }
        let number = match self.text.ahead() {
            [b'(', b'"', symbolic @ (b'A' | b'G' | b'P'), b'"', b')'] => {
                self.text.advance(5);
                [5, 1, 0][usize::from(*symbolic >= b'G') + usize::from(*symbolic == b'P')]
            }
            _ => self.text.number_in_brackets()?,
        };
        match number {
            0..=9 | 13 => Ok(AddressSpace(number as u8)),
            _ => Err(start.error(format!("address space {number} is not supported"))),
        }
    }

    /// Reads `*`, `addrspace(N)*` and a function type's parameters before one of those.
    fn pointer_suffixes(&mut self, mut ty: Type) -> Parsed<Type> {
        loop {
            let before = self.text;
            if self.text.peek() == b'(' {
                self.text.skip_brackets()?;
            }
            let space = self.address_space()?;
            if !self.text.eat(b'*') {
                self.text = before;
                return Ok(ty);
            }
            ty = self.pointer_type(space);
        }
    }

    fn compound_type(&mut self) -> Parsed<Type> {
        let start = self.text;
        let data = if self.text.peek() == b'%' {
            return self.named_type();
        } else if self.text.eat(b'[') {
            let (count, element) = self.count_and_element(b']')?;
            TypeData::Array(element, count)
        } else {
            let packed = self.text.eat(b'<');
            if !self.text.eat(b'{') {
                return self.vector_type();
            }
            let mut fields = SmallVec::<[Type; 8]>::new();
            while self.text.has_item(b'}', fields.is_empty())? {
                fields.push(self.sized_type()?);
            }
            if packed {
                self.text.expect(b'>')?;
            }
            TypeData::Struct { fields: fields[..].into(), packed }
        };
        let ty = self.module.context.types.intern(data);
        self.measure(ty).map_err(|limit| start.error(format!("this type is over the limit of {limit}")))?;
        Ok(ty)
    }

    fn vector_type(&mut self) -> Parsed<Type> {
        let start = self.text;
        if self.text.eat_word("vscale") {
            return Err(start.error("a scalable vector is not supported"));
        }
        let (count, element) = self.count_and_element(b'>')?;
        let types = &mut self.module.context.types;
        if !(1..=limits::VECTOR_ELEMENTS).contains(&count) {
            return Err(start.error(format!("a vector has from 1 to {} elements", limits::VECTOR_ELEMENTS)));
        }
        if types.is_aggregate(element) || types.is_vector(element) {
            return Err(start.error("the elements of a vector are integers, floats or pointers"));
        }
        Ok(types.vector(element, count as u32))
    }

    #[inline]
    fn count_and_element(&mut self, closing: u8) -> Parsed<(u64, Type)> {
        let count = self.text.number()?;
        self.text.expect(b'x')?;
        let element = self.sized_type()?;
        self.text.expect(closing)?;
        Ok((count, element))
    }

    /// Any type but `void`.
    #[inline(always)]
    pub(super) fn sized_type(&mut self) -> Parsed<Type> {
        let start = self.text.at;
        match self.ty()? {
            Type::VOID => Err(self.text.moved_to(start).error("'void' is only for the result of a function")),
            ty => Ok(ty),
        }
    }

    /// The type of something that registers hold.
    #[inline(always)]
    pub(super) fn value_type(&mut self) -> Parsed<Type> {
        let ty = self.sized_type()?;
        self.check_value_size(ty)?;
        Ok(ty)
    }

    #[inline(always)]
    pub(super) fn check_value_size(&self, ty: Type) -> Parsed<()> {
        const { assert!(limits::VECTOR_ELEMENTS <= limits::VALUE_SCALARS) };
        if self.module.context.types.is_aggregate(ty) { self.check_aggregate_size(ty) } else { Ok(()) }
    }

    #[cold]
    fn check_aggregate_size(&self, ty: Type) -> Parsed<()> {
        if self.shape(ty).scalars > limits::VALUE_SCALARS {
            return Err(self.fail(format!("a value is over the limit of {} scalars", limits::VALUE_SCALARS)));
        }
        Ok(())
    }

    fn shape(&self, ty: Type) -> Shape {
        let types = &self.module.context.types;
        let known = self.type_names.shapes.get(ty.0 as usize).copied().flatten();
        known.unwrap_or(Shape { depth: 0, parts: 1, scalars: types.member_count(ty).max(1) })
    }

    /// Records the shape of an array or a struct, or names the limit that it is over.
    fn measure(&mut self, ty: Type) -> Result<(), String> {
        let types = &self.module.context.types;
        let (members, repeats) = match types.data(ty) {
            TypeData::Array(element, count) => (std::slice::from_ref(element), *count),
            TypeData::Struct { fields, .. } => (&fields[..], 1),
            _ => return Ok(()),
        };
        let mut shape = Shape { depth: 1, parts: 1, scalars: 0 };
        for member in members.iter().map(|&member| self.shape(member)) {
            shape.depth = shape.depth.max(member.depth + 1);
            shape.parts = shape.parts.saturating_add(member.parts);
            shape.scalars = shape.scalars.saturating_add(member.scalars.max(1).saturating_mul(repeats));
        }
        if shape.depth > limits::NESTING {
            return Err(format!("{} levels of nesting", limits::NESTING));
        } else if shape.parts > limits::TYPE_PARTS {
            return Err(format!("{} parts", limits::TYPE_PARTS));
        } else if types.store_size(ty) > limits::TYPE_BYTES {
            return Err(format!("{} GiB", limits::TYPE_BYTES >> 30));
        }
        self.type_names.shapes.resize(types.count(), None);
        self.type_names.shapes[ty.0 as usize] = Some(shape);
        Ok(())
    }

    fn named_type(&mut self) -> Parsed<Type> {
        let start = self.text;
        let name = self.text.name()?;
        // A pointer needs no pointee, and is how a struct refers to itself.
        let pointer = self.pointer_suffixes(Type::VOID)?;
        if pointer != Type::VOID {
            return Ok(pointer);
        }
        if !self.type_names.definitions.contains_key(&name) {
            self.index_type_names();
        }
        match self.type_names.definitions.get(&name) {
            None => Err(start.error(format!("the type '%{name}' is not defined"))),
            Some(Definition::BeingRead) => Err(start.error(format!("the type '%{name}' contains itself"))),
            Some(&Definition::Read(ty)) => Ok(ty),
            Some(&Definition::At(at)) => {
                let resume = std::mem::replace(&mut self.text, start.moved_to(at));
                let ty = self.define_type(name)?;
                self.text = resume;
                Ok(ty)
            }
        }
    }

    /// Finds all the definitions, at the first use of a name that is defined further on.
    fn index_type_names(&mut self) {
        if std::mem::replace(&mut self.type_names.is_indexed, true) {
            return;
        }
        let text = self.text.text;
        for keyword in memchr::memmem::find_iter(text, b"= type") {
            let window = keyword.saturating_sub(1 << 14);
            let line = memchr::memrchr(b'\n', &text[window..keyword]).map_or(window, |newline| window + newline);
            let mut cursor = self.text.moved_to(line);
            if cursor.at < keyword
                && let Ok(name) = cursor.name_after(b'%')
                && cursor.at == keyword
            {
                self.type_names.definitions.entry(name).or_insert(Definition::At(keyword + 6));
            }
        }
    }

    fn define_type(&mut self, name: Name<'a>) -> Parsed<Type> {
        self.type_names.definitions.insert(name, Definition::BeingRead);
        let ty = self.sized_type()?;
        self.type_names.definitions.insert(name, Definition::Read(ty));
        Ok(ty)
    }

    pub(super) fn type_definition(&mut self) -> Parsed<()> {
        let name = self.text.name()?;
        self.text.expect(b'=')?;
        self.text.expect_word("type")?;
        let earlier = self.type_names.definitions.get(&name).copied();
        let ty = self.define_type(name)?;
        match earlier {
            Some(Definition::Read(other)) if other != ty => Err(self.fail(format!("'%{name}' is defined twice"))),
            _ => Ok(()),
        }
    }
}
