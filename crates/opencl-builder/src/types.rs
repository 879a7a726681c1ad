//! LLVM's types, and their layout in memory for the target `nvptx64`.
//!
//! The translator splits every value into [`Scalar`]s, each of which becomes one variable in C.

use std::rc::Rc;

use crate::Cause;

/// The most scalars in one value or constant table.
const MAX_SCALARS: u64 = 1 << 16;
/// The greatest size of a type, in bytes.
const MAX_BYTES: u64 = 1 << 40;

/// A type that fits one variable in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    /// An integer of 1 to 64 bits. Its variable is unsigned, and any further bits of that are 0.
    Integer(u32),
    Float,
    Double,
    Pointer,
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Float => 32,
            Self::Double | Self::Pointer => 64,
        }
    }

    /// Returns the size of its variable, in bytes.
    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).next_power_of_two().into()
    }

    /// Returns whether it uses all the bits of its variable.
    pub fn is_native(self) -> bool {
        u64::from(self.bits()) == 8 * self.bytes()
    }

    /// Returns the name of its type in OpenCL C. A pointer's also depends on its address space.
    pub fn name(self) -> &'static str {
        match self {
            Self::Integer(1) => "bool",
            Self::Integer(..=8) => "uchar",
            Self::Integer(..=16) => "ushort",
            Self::Integer(..=32) => "uint",
            Self::Integer(_) => "ulong",
            Self::Float => "float",
            Self::Double => "double",
            Self::Pointer => "char*",
        }
    }

    /// Returns the name of the signed integer type of its size.
    pub fn signed_name(self) -> &'static str {
        ["char", "short", "int", "long"][self.bytes().ilog2() as usize]
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Scalar(Scalar),
    /// An integer of 65 to 128 bits, which is split after the lowest 64.
    Wide(u32),
    Vector(u64, Scalar),
    Array(u64, Rc<Type>),
    /// The fields of a struct, each with its offset in bytes. `void` is a struct without fields.
    Struct(Rc<[(u64, Type)]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Type {
    pub kind: Kind,
    /// The distance between two elements of an array of this type, in bytes.
    pub bytes: u64,
    pub align: u64,
    /// An upper bound on the number of its scalars, and on the work of listing them.
    parts: u64,
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self { kind: Kind::Scalar(scalar), bytes: scalar.bytes(), align: scalar.bytes(), parts: 1 }
    }
}

impl Type {
    fn checked(kind: Kind, bytes: u64, align: u64, parts: u64) -> Result<Self, Cause> {
        let fits = bytes <= MAX_BYTES;
        fits.then(|| Self { kind, bytes, align, parts: parts.max(1) })
            .ok_or("a type is too large".into())
    }

    pub fn integer(bits: u32) -> Result<Self, Cause> {
        match bits {
            1..=64 => Ok(Scalar::Integer(bits).into()),
            65..=128 => Self::checked(Kind::Wide(bits), 16, 16, 2),
            _ => Err(format!("an integer has {bits} bits")),
        }
    }

    pub fn vector(len: u64, element: &Self) -> Result<Self, Cause> {
        match element.kind {
            Kind::Scalar(scalar) if (1..=64).contains(&len) && scalar != Scalar::Pointer => {
                let bytes = (len * scalar.bytes()).next_power_of_two();
                Self::checked(Kind::Vector(len, scalar), bytes, bytes, len)
            }
            _ => Err("a vector must have 1 to 64 numbers".into()),
        }
    }

    pub fn array(len: u64, element: Self) -> Result<Self, Cause> {
        let [bytes, parts] = [element.bytes, element.parts].map(|each| each.saturating_mul(len));
        let align = element.align;
        Self::checked(Kind::Array(len, element.into()), bytes, align, parts)
    }

    /// Returns a struct of `fields`. A packed one has no padding.
    pub fn of_fields(fields: Vec<Self>, is_packed: bool) -> Result<Self, Cause> {
        let (mut placed, mut end, mut align, mut parts) = (Vec::new(), 0u64, 1, 0u64);
        for field in fields {
            let own_align = if is_packed { 1 } else { field.align };
            let offset = end.next_multiple_of(own_align);
            end = (offset + field.bytes).min(MAX_BYTES + 1);
            (align, parts) = (align.max(own_align), parts.saturating_add(field.parts));
            placed.push((offset, field));
        }
        Self::checked(Kind::Struct(placed.into()), end.next_multiple_of(align), align, parts)
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, Kind::Scalar(Scalar::Pointer))
    }

    /// Returns the offset in bytes and the type of the element `index` of a struct, an array or a vector.
    pub fn element(&self, index: u64) -> Result<(u64, Self), Cause> {
        match &self.kind {
            Kind::Vector(len, scalar) if index < *len => {
                Some((index * scalar.bytes(), (*scalar).into()))
            }
            Kind::Array(len, element) if index < *len => {
                Some((index * element.bytes, Self::clone(element)))
            }
            Kind::Struct(fields) => fields.get(index as usize).cloned(),
            _ => None,
        }
        .ok_or_else(|| format!("the type has no element {index}"))
    }

    /// Returns the number of elements of a struct, an array or a vector, and otherwise 0.
    pub fn element_count(&self) -> u64 {
        match &self.kind {
            Kind::Vector(len, _) | Kind::Array(len, _) => *len,
            Kind::Struct(fields) => fields.len() as u64,
            Kind::Scalar(_) | Kind::Wide(_) => 0,
        }
    }

    /// Returns its scalars in order, each with its offset in bytes.
    pub fn placed_scalars(&self) -> Result<Vec<(u64, Scalar)>, Cause> {
        match self.kind {
            _ if self.parts > MAX_SCALARS => Err("a value has too many parts".into()),
            Kind::Scalar(scalar) => Ok(vec![(0, scalar)]),
            Kind::Wide(bits) => Ok(vec![(0, Scalar::Integer(64)), (8, Scalar::Integer(bits - 64))]),
            _ => {
                let mut all = Vec::new();
                for index in 0..self.element_count() {
                    let (start, element) = self.element(index)?;
                    if element.is_pointer() {
                        return Err("a pointer is part of a larger value".into());
                    }
                    let own = element.placed_scalars()?.into_iter();
                    all.extend(own.map(|(offset, scalar)| (start + offset, scalar)));
                }
                Ok(all)
            }
        }
    }

    pub fn scalars(&self) -> Result<Vec<Scalar>, Cause> {
        Ok(self.placed_scalars()?.into_iter().map(|(_, scalar)| scalar).collect())
    }
}
