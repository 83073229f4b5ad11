//! Interned types, laid out as the AMDGPU data layout says.

use std::fmt::Write;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::AddressSpace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(pub u32);

/// Named structs are the same type as literal ones with the same fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeData {
    Void,
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    Pointer(AddressSpace),
    Vector(Type, u32),
    Array(Type, u64),
    Struct { fields: Box<[Type]>, packed: bool },
}

impl TypeData {
    /// Seldom the same for two types, and quicker to compare.
    fn fingerprint(&self) -> u32 {
        match *self {
            TypeData::Int(bits) => bits << 16,
            TypeData::Pointer(space) => u32::from(space.0) << 16 | 1,
            TypeData::Vector(element, count) => count << 16 | element.0,
            TypeData::Array(element, count) => (count as u32) << 16 | !element.0 & 0xffff,
            TypeData::Struct { ref fields, .. } => fields.len() as u32,
            _ => 0,
        }
    }
}

macro_rules! common_types {
    ($($name:ident = $data:expr,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Common { $($name,)* }
        impl Type {
            $(pub const $name: Type = Type(Common::$name as u32);)*

            /// Whether it has the same number in every module.
            #[inline]
            pub fn is_common(self) -> bool {
                (self.0 as usize) < [$(Type::$name),*].len()
            }
        }
        fn common_types() -> impl IntoIterator<Item = TypeData> { [$($data,)*] }
    };
}

common_types! {
    VOID = TypeData::Void,
    I1 = TypeData::Int(1),
    I8 = TypeData::Int(8),
    I16 = TypeData::Int(16),
    I32 = TypeData::Int(32),
    I64 = TypeData::Int(64),
    I128 = TypeData::Int(128),
    F16 = TypeData::Half,
    BF16 = TypeData::BFloat,
    F32 = TypeData::Float,
    F64 = TypeData::Double,
    V2I16 = TypeData::Vector(Type::I16, 2),
    V2F16 = TypeData::Vector(Type::F16, 2),
    V2BF16 = TypeData::Vector(Type::BF16, 2),
    V2I32 = TypeData::Vector(Type::I32, 2),
    V2F32 = TypeData::Vector(Type::F32, 2),
    V2I64 = TypeData::Vector(Type::I64, 2),
    V2F64 = TypeData::Vector(Type::F64, 2),
    V3I32 = TypeData::Vector(Type::I32, 3),
    V4I32 = TypeData::Vector(Type::I32, 4),
    FLAT_PTR = TypeData::Pointer(AddressSpace::FLAT),
    GLOBAL_PTR = TypeData::Pointer(AddressSpace::GLOBAL),
    LOCAL_PTR = TypeData::Pointer(AddressSpace::LOCAL),
    CONSTANT_PTR = TypeData::Pointer(AddressSpace::CONSTANT),
    PRIVATE_PTR = TypeData::Pointer(AddressSpace::PRIVATE),
    RESOURCE_PTR = TypeData::Pointer(AddressSpace::BUFFER_RESOURCE),
}

/// Most modules have fewer types, and a search of these is quicker than making a hash table.
const SEARCHED_TYPES: usize = 64;

#[derive(Clone, Debug)]
struct Entry {
    data: TypeData,
    fingerprint: u32,
    bits: u64,
    align: u64,
    field_offsets: Box<[u64]>,
}

#[derive(Clone, Debug)]
pub struct Types {
    entries: Vec<Entry>,
    /// Of the types past the first [`SEARCHED_TYPES`].
    index: FxHashMap<TypeData, Type>,
    /// Spares most searches of the index.
    recent_vectors: [Type; 32],
    has_wide_elements: bool,
}

impl Default for Types {
    fn default() -> Types {
        static COMMON: LazyLock<Types> = LazyLock::new(Types::common);
        let mut entries = Vec::with_capacity(48);
        entries.extend_from_slice(&COMMON.entries);
        Types { entries, ..Types::empty() }
    }
}

impl Types {
    fn empty() -> Types {
        Types {
            entries: Vec::new(),
            index: FxHashMap::default(),
            recent_vectors: [Type::VOID; 32],
            has_wide_elements: false,
        }
    }

    fn common() -> Types {
        let mut types = Types::empty();
        for data in common_types() {
            types.entries.push(types.lay_out(data));
        }
        types
    }

    pub fn intern(&mut self, data: TypeData) -> Type {
        let fingerprint = data.fingerprint();
        let is_same = |entry: &Entry| entry.fingerprint == fingerprint && entry.data == data;
        let searched = self.entries.iter().take(SEARCHED_TYPES).position(is_same);
        if let Some(ty) = searched.map(|index| Type(index as u32)).or_else(|| self.index.get(&data).copied()) {
            return ty;
        }
        let ty = Type(self.entries.len() as u32);
        if self.entries.len() >= SEARCHED_TYPES {
            self.index.insert(data.clone(), ty);
        }
        self.has_wide_elements |= matches!(data, TypeData::Vector(element, _) if self.bits(element) > 64);
        self.entries.push(self.lay_out(data));
        ty
    }

    /// Whether any vector has elements of over 64 bits.
    pub fn has_wide_elements(&self) -> bool {
        self.has_wide_elements
    }

    /// Sizes saturate, so that an absurd type is refused by a size limit and not by an overflow.
    fn lay_out(&self, data: TypeData) -> Entry {
        let natural = |bits: u64| bits.div_ceil(8).next_power_of_two();
        let round_up = |size: u64, align: u64| size.div_ceil(align).saturating_mul(align);
        let mut field_offsets = Vec::new();
        let (bits, align) = match &data {
            TypeData::Void => (0, 1),
            &TypeData::Int(bits) => (bits.into(), natural(bits.into()).min(8)),
            TypeData::Half | TypeData::BFloat => (16, 2),
            TypeData::Float => (32, 4),
            TypeData::Double => (64, 8),
            TypeData::Pointer(space) => (space.pointer_bits().into(), natural(space.pointer_bits().into())),
            &TypeData::Vector(element, count) => {
                let bits = self.entry(element).bits.saturating_mul(count.into());
                (bits, natural(bits))
            }
            &TypeData::Array(element, count) => {
                (self.alloc_size(element).saturating_mul(count).saturating_mul(8), self.align(element))
            }
            TypeData::Struct { fields, packed } => {
                let (mut size, mut align) = (0, 1);
                for &field in fields {
                    let field_align = if *packed { 1 } else { self.align(field) };
                    size = round_up(size, field_align);
                    field_offsets.push(size);
                    size = size.saturating_add(self.alloc_size(field));
                    align = align.max(field_align);
                }
                (round_up(size, align).saturating_mul(8), align)
            }
        };
        Entry { fingerprint: data.fingerprint(), data, bits, align, field_offsets: field_offsets.into() }
    }

    #[inline]
    fn entry(&self, ty: Type) -> &Entry {
        &self.entries[ty.0 as usize]
    }

    #[inline]
    pub fn data(&self, ty: Type) -> &TypeData {
        &self.entry(ty).data
    }

    /// How many types there are: the size of a table indexed by type.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn int(&mut self, bits: u32) -> Type {
        match bits {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern(TypeData::Int(bits)),
        }
    }

    pub fn pointer(&mut self, space: AddressSpace) -> Type {
        self.intern(TypeData::Pointer(space))
    }

    pub fn vector(&mut self, element: Type, count: u32) -> Type {
        let slot = (element.0.wrapping_mul(11) ^ count ^ (count >> 5)) as usize % self.recent_vectors.len();
        if self.as_vector(self.recent_vectors[slot]) != Some((element, count)) {
            self.recent_vectors[slot] = self.intern(TypeData::Vector(element, count));
        }
        self.recent_vectors[slot]
    }

    pub fn structure(&mut self, fields: &[Type]) -> Type {
        self.intern(TypeData::Struct { fields: fields.into(), packed: false })
    }

    /// `i32`, or `<N x i32>`.
    pub fn dword_tuple(&mut self, dwords: u32) -> Type {
        if dwords == 1 { Type::I32 } else { self.vector(Type::I32, dwords) }
    }

    /// `element`, or a vector of it as long as `shape`.
    pub fn shaped_like(&mut self, shape: Type, element: Type) -> Type {
        match self.as_vector(shape) {
            Some((_, count)) => self.vector(element, count),
            None => element,
        }
    }

    #[inline]
    pub fn bits(&self, ty: Type) -> u32 {
        self.entry(ty).bits.min(u32::MAX.into()) as u32
    }

    #[inline]
    pub fn dwords(&self, ty: Type) -> u32 {
        self.bits(ty).div_ceil(32)
    }

    /// The bytes that a load or a store touches.
    #[inline]
    pub fn store_size(&self, ty: Type) -> u64 {
        self.entry(ty).bits.div_ceil(8)
    }

    /// The distance between neighbours in an array.
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> u64 {
        let mask = self.align(ty) - 1;
        (self.store_size(ty) + mask) & !mask
    }

    #[inline]
    pub fn align(&self, ty: Type) -> u64 {
        self.entry(ty).align
    }

    /// The number of elements or fields; zero for a scalar.
    #[inline]
    pub fn member_count(&self, ty: Type) -> u64 {
        match self.data(ty) {
            &TypeData::Vector(_, count) => count.into(),
            &TypeData::Array(_, count) => count,
            TypeData::Struct { fields, .. } => fields.len() as u64,
            _ => 0,
        }
    }

    /// The type and byte offset of an element or field.
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        if index >= self.member_count(ty) {
            return None;
        }
        let entry = self.entry(ty);
        match &entry.data {
            &TypeData::Vector(element, _) => Some((element, u64::from(self.bits(element)) * index / 8)),
            &TypeData::Array(element, _) => Some((element, self.alloc_size(element).saturating_mul(index))),
            TypeData::Struct { fields, .. } => Some((fields[index as usize], entry.field_offsets[index as usize])),
            _ => None,
        }
    }

    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<(Type, u32)> {
        match *self.data(ty) {
            TypeData::Vector(element, count) => Some((element, count)),
            _ => None,
        }
    }

    /// A vector's element, or the type itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        self.as_vector(ty).map_or(ty, |(element, _)| element)
    }

    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<AddressSpace> {
        match *self.data(ty) {
            TypeData::Pointer(space) => Some(space),
            _ => None,
        }
    }

    #[inline]
    pub fn is_int(&self, ty: Type) -> bool {
        matches!(self.data(ty), TypeData::Int(_))
    }

    #[inline]
    pub fn is_float(&self, ty: Type) -> bool {
        matches!(ty, Type::F16 | Type::BF16 | Type::F32 | Type::F64)
    }

    #[inline]
    pub fn is_pointer(&self, ty: Type) -> bool {
        self.address_space(ty).is_some()
    }

    #[inline]
    pub fn is_vector(&self, ty: Type) -> bool {
        self.as_vector(ty).is_some()
    }

    /// An array or a struct.
    #[inline]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.data(ty), TypeData::Array(..) | TypeData::Struct { .. })
    }

    /// LLVM's spelling. The parser limits how deeply types nest.
    pub fn name(&self, ty: Type) -> String {
        match self.data(ty) {
            TypeData::Void => "void".into(),
            TypeData::Int(bits) => format!("i{bits}"),
            TypeData::Half => "half".into(),
            TypeData::BFloat => "bfloat".into(),
            TypeData::Float => "float".into(),
            TypeData::Double => "double".into(),
            TypeData::Pointer(AddressSpace::FLAT) => "ptr".into(),
            TypeData::Pointer(space) => format!("ptr addrspace({})", space.0),
            &TypeData::Vector(element, count) => format!("<{count} x {}>", self.name(element)),
            &TypeData::Array(element, count) => format!("[{count} x {}]", self.name(element)),
            TypeData::Struct { fields, packed } => {
                let mut text = String::from(if *packed { "<{" } else { "{" });
                for (index, &field) in fields.iter().enumerate() {
                    let _ = write!(text, "{} {}", if index == 0 { "" } else { "," }, self.name(field));
                }
                text + if *packed { " }>" } else { " }" }
            }
        }
    }
}
