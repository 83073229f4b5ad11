//! Types as rules spell them: `i32`, `v2f16`, `p3`, or a class such as `b64`.

use std::sync::LazyLock;

use amdgpu_ir::{AddressSpace, Type, TypeData, Types};
use serde::Deserialize;

/// The types that have the same number in every module.
static COMMON: LazyLock<Types> = LazyLock::new(Types::default);

#[derive(Clone, Debug)]
enum Class {
    Scalar(TypeData),
    Vector(TypeData, u32),
    /// `{f32,i1}`.
    Struct(Vec<TypeData>),
    /// `b32`: any type of this size.
    Bits(u32),
    AnyInt,
    AnyPointer,
    AnyVector,
    AnyStruct,
}

fn parse_scalar(name: &str) -> Option<TypeData> {
    Some(match name {
        "void" => TypeData::Void,
        "f16" => TypeData::Half,
        "bf16" => TypeData::BFloat,
        "f32" => TypeData::Float,
        "f64" => TypeData::Double,
        _ => match name.split_at_checked(1)? {
            ("i", bits) => TypeData::Int(bits.parse().ok()?),
            ("p", space) => TypeData::Pointer(AddressSpace(space.parse().ok()?)),
            _ => return None,
        },
    })
}

impl Class {
    fn parse(name: &str) -> Result<Class, String> {
        let vector = || {
            let rest = name.strip_prefix('v')?;
            let (count, element) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            Some(Class::Vector(parse_scalar(element)?, count.parse().ok()?))
        };
        let bits = || Some(Class::Bits(name.strip_prefix('b')?.parse().ok()?));
        let fields =
            || -> Option<Vec<_>> { name.strip_prefix('{')?.strip_suffix('}')?.split(',').map(parse_scalar).collect() };
        match name {
            "int" => Some(Class::AnyInt),
            "pointer" => Some(Class::AnyPointer),
            "vector" => Some(Class::AnyVector),
            "struct" => Some(Class::AnyStruct),
            _ => parse_scalar(name)
                .map(Class::Scalar)
                .or_else(vector)
                .or_else(bits)
                .or_else(|| fields().map(Class::Struct)),
        }
        .ok_or_else(|| format!("unknown type '{name}' in a rule"))
    }

    fn contains(&self, types: &Types, ty: Type) -> bool {
        match self {
            Class::Scalar(data) => types.data(ty) == data,
            Class::Vector(element, count) => {
                types.as_vector(ty).is_some_and(|found| found.1 == *count && types.data(found.0) == element)
            }
            Class::Struct(wanted) => {
                matches!(types.data(ty), TypeData::Struct { fields, .. } if fields.iter().map(|&it| types.data(it)).eq(wanted))
            }
            Class::Bits(bits) => types.bits(ty) == *bits && !types.is_aggregate(ty),
            Class::AnyInt => types.is_int(ty),
            Class::AnyPointer => types.is_pointer(ty),
            Class::AnyVector => types.is_vector(ty),
            Class::AnyStruct => types.is_aggregate(ty),
        }
    }

    fn common_members(&self) -> u32 {
        (0..COMMON.count() as u32).filter(|&ty| self.contains(&COMMON, Type(ty))).fold(0, |mask, ty| mask | 1 << ty)
    }
}

/// The types that a pattern accepts. With no names, it accepts all.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct TypeSet {
    common: u32,
    common_count: u32,
    classes: Box<[Class]>,
}

impl TryFrom<Vec<String>> for TypeSet {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<TypeSet, String> {
        if names.is_empty() {
            return Ok(TypeSet::default());
        }
        let classes: Box<[Class]> = names.iter().map(|name| Class::parse(name)).collect::<Result<_, _>>()?;
        let common = classes.iter().fold(0, |mask, class| mask | class.common_members());
        Ok(TypeSet { common, common_count: COMMON.count() as u32, classes })
    }
}

impl TypeSet {
    /// A bit for each of the types with fixed numbers that it does not contain.
    pub(crate) fn refused_common_types(&self) -> u32 {
        !self.common & ((1u64 << self.common_count) - 1) as u32
    }

    /// A bit for each number of a type that it may not contain. The last stands for all higher numbers.
    pub(crate) fn doubted_types(&self) -> u32 {
        if self.classes.is_empty() { 0 } else { !self.common }
    }

    #[inline]
    pub fn contains(&self, types: &Types, ty: Type) -> bool {
        if ty.0 < self.common_count {
            return self.common >> ty.0 & 1 != 0;
        }
        self.classes.is_empty() || self.classes.iter().any(|class| class.contains(types, ty))
    }
}

/// One type, which a replacement makes.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct TypeName {
    common: Option<Type>,
    class: Class,
}

impl TryFrom<String> for TypeName {
    type Error = String;

    fn try_from(name: String) -> Result<TypeName, String> {
        let class = Class::parse(&name)?;
        if !matches!(class, Class::Scalar(_) | Class::Vector(..) | Class::Struct(_)) {
            return Err(format!("'{name}' is not one type"));
        }
        let members = class.common_members();
        Ok(TypeName { common: (members != 0).then(|| Type(members.trailing_zeros())), class })
    }
}

impl TypeName {
    #[inline]
    pub fn intern(&self, types: &mut Types) -> Type {
        self.common.unwrap_or_else(|| match &self.class {
            Class::Scalar(data) => types.intern(data.clone()),
            Class::Vector(element, count) => {
                let element = types.intern(element.clone());
                types.vector(element, *count)
            }
            Class::Struct(fields) => {
                let fields: Vec<Type> = fields.iter().map(|field| types.intern(field.clone())).collect();
                types.structure(&fields)
            }
            _ => unreachable!("it is one type"),
        })
    }
}
