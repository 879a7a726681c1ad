//! Translates the instructions that compute addresses and access memory.
//!
//! Rust's memory has no types, but C's has. So every access goes through a type that may alias any other.

use super::kernel::KernelWriter;
use super::term::{Term, regroup};
use crate::Cause;
use crate::syntax::{Access, Operand};
use crate::types::{Kind, Scalar, Type};

const BYTE: Scalar = Scalar::Integer(8);
/// The longest copy that is written out, in accesses. A longer one becomes a loop.
const MAX_UNROLLED: u64 = 64;

/// Returns the name of the vector type through which a value of `ty` can be accessed at once, if it has one.
fn vector_name(ty: &Type) -> Option<String> {
    match ty.kind {
        Kind::Vector(len @ (2 | 4 | 8 | 16), scalar) if scalar.is_native() => {
            Some(format!("{}{len}", scalar.name()))
        }
        Kind::Wide(128) => Some("ulong2".into()),
        _ => None,
    }
}

/// Returns the scalars of `ty`, each with its offset. Fails if they cannot be in memory.
fn stored_scalars(ty: &Type) -> Result<Vec<(u64, Scalar)>, Cause> {
    match ty.kind {
        Kind::Scalar(Scalar::Pointer) => Err("a pointer is stored in memory".into()),
        Kind::Vector(_, scalar) if !scalar.is_native() => {
            Err("a vector of bits is in memory".into())
        }
        _ => ty.placed_scalars(),
    }
}

impl<'a> KernelWriter<'a, '_> {
    /// Returns the place at `offset` bytes from the pointer of `access`, as the type `name` of this `size`.
    fn place(
        &mut self,
        access: &Access<'a>,
        offset: u64,
        name: &str,
        size: u64,
    ) -> Result<String, Cause> {
        let align = 1u64 << (access.align | offset | size).trailing_zeros();
        let attributes = format!("__attribute__((may_alias,aligned({align})))");
        self.typedefs.insert(format!("typedef {name} {attributes} {name}_{align};\n"));
        let (space, pointer) = (self.space(&access.pointer)?, self.term(&access.pointer)?);
        let volatile = if access.is_volatile { "volatile " } else { "" };
        let address = if offset == 0 { pointer.text } else { format!("({pointer}+{offset})") };
        Ok(format!("*({volatile}{space} {name}_{align}*){address}"))
    }

    /// Returns the places that hold a `scalar`: one, or one for each byte if C has no type of its width.
    fn places(
        &mut self,
        access: &Access<'a>,
        offset: u64,
        scalar: Scalar,
    ) -> Result<Vec<Term>, Cause> {
        let (part, count) =
            if scalar.is_native() { (scalar, 1) } else { (BYTE, scalar.bits().div_ceil(8)) };
        let place =
            |i| Ok(Term::new(part, self.place(access, offset + i, part.name(), part.bytes())?));
        (0..count.into()).map(place).collect()
    }

    pub(super) fn load(&mut self, ty: &Type, access: &Access<'a>) -> Result<Vec<Term>, Cause> {
        let scalars = stored_scalars(ty)?.into_iter();
        if let Some(name) = vector_name(ty) {
            let (vector, place) = (self.temporary(&name), self.place(access, 0, &name, ty.bytes)?);
            self.body += &format!("{vector}={place};");
            let element = |(i, (_, scalar))| Term::new(scalar, format!("{vector}.s{i:x}"));
            return Ok(scalars.enumerate().map(element).collect());
        }
        let mut terms = Vec::new();
        for (offset, scalar) in scalars {
            let places = self.places(access, offset, scalar)?;
            terms.extend(if scalar.is_native() { places } else { regroup(&places, &[scalar], 0)? });
        }
        Ok(terms)
    }

    pub(super) fn store(&mut self, value: &Operand<'a>, access: &Access<'a>) -> Result<(), Cause> {
        let (scalars, terms) = (stored_scalars(&value.ty)?, self.terms(value)?);
        if let Some(name) = vector_name(&value.ty) {
            let place = self.place(access, 0, &name, value.ty.bytes)?;
            let elements = Vec::from_iter(terms.into_iter().map(|term| term.text)).join(",");
            self.body += &format!("{place}=({name})({elements});");
            return Ok(());
        }
        for ((offset, scalar), term) in scalars.into_iter().zip(terms) {
            let places = self.places(access, offset, scalar)?;
            let parts = if scalar.is_native() {
                vec![term]
            } else {
                regroup(&[term], &vec![BYTE; places.len()], 0)?
            };
            self.body
                .extend(places.iter().zip(parts).map(|(place, part)| format!("{place}={part};")));
        }
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        operator: &str,
        value: &Operand<'a>,
        access: &Access<'a>,
    ) -> Result<Term, Cause> {
        let (value, pointer) = (self.term(value)?, self.term(&access.pointer)?);
        let prefix = match value.scalar {
            Scalar::Integer(32) => "atomic",
            Scalar::Integer(64) => "atom",
            _ => return Err("an atomic must be an integer of 32 or 64 bits".into()),
        };
        let (function, name) = match operator {
            "add" | "sub" | "and" | "or" | "xor" | "xchg" => (operator, value.scalar.name()),
            "umin" | "umax" => (&operator[1..], value.scalar.name()),
            "min" | "max" => (operator, value.scalar.signed_name()),
            _ => return Err(format!("the atomic operation `{operator}` is not supported")),
        };
        let space = self.space(&access.pointer)?;
        let call =
            format!("{prefix}_{function}((volatile {space} {name}*){pointer},({name}){value})");
        Ok(Term::new(value.scalar, call))
    }

    pub(super) fn allocate(&mut self, ty: &Type, align: u64) -> Term {
        let name = self.temporary_name();
        let attribute = format!("__attribute__((aligned({})))", align.max(ty.align));
        self.arrays += &format!("char {name}[{}] {attribute};\n", ty.bytes.max(1));
        Term::new(Scalar::Pointer, name)
    }

    pub(super) fn element_pointer(
        &mut self,
        ty: &Type,
        pointer: &Operand<'a>,
        indices: &[Operand<'a>],
    ) -> Result<Term, Cause> {
        // The first index counts whole values of `ty`, as if they were in an array.
        let (mut text, mut outer) = (self.term(pointer)?.text, Type::array(0, ty.clone())?);
        for index in indices {
            outer = match (&outer.kind, index.as_constant()) {
                (Kind::Array(_, element), _) => {
                    text += &format!("+(long){}*{}", self.term(index)?.signed(), element.bytes);
                    Type::clone(element)
                }
                (_, Some(index)) => {
                    let (offset, field) = outer.element(index)?;
                    text += &format!("+{offset}");
                    field
                }
                _ => return Err("the index of a field is not constant".into()),
            };
        }
        Ok(Term::new(Scalar::Pointer, text))
    }

    /// Translates `memcpy`, `memset` or, with `may_overlap`, `memmove`. Each of the `arguments` has its alignment.
    pub(super) fn copy_or_fill(
        &mut self,
        arguments: &[(Operand<'a>, u64)],
        may_overlap: bool,
    ) -> Result<(), Cause> {
        let [(to, to_align), (from, from_align), (len, _), _] = arguments else {
            return Err("the number of arguments is wrong".into());
        };
        let from_align = if from.ty.is_pointer() { *from_align } else { 0 };
        let unit =
            1u64 << (to_align | from_align | len.as_constant().unwrap_or(1) | 4).trailing_zeros();
        let name = Scalar::Integer(8 * unit as u32).name();
        let mut elements = |pointer: &Operand<'a>| {
            let access = Access { pointer: pointer.clone(), align: unit, is_volatile: false };
            self.place(&access, 0, name, unit).map(|place| format!("(&{place})[i]"))
        };
        let to = elements(to)?;
        let from = if from.ty.is_pointer() {
            elements(from)?
        } else {
            format!("0x01010101u*{}", self.term(from)?)
        };
        // An array that only constants index can be kept in registers.
        let is_short = len.as_constant().is_some_and(|len| len / unit <= MAX_UNROLLED);
        let hint = if is_short { "\n#pragma unroll\n" } else { "" };
        let each = format!("{hint}for(ulong i=0;i<{}/{unit};i++)", self.term(len)?);
        self.body += &if may_overlap {
            let count = len.as_constant().ok_or("the length is no constant")? / unit;
            format!("{{{name} copy[{count}];{each}copy[i]={from};{each}{to}=copy[i];}}")
        } else {
            format!("{each}{to}={from};")
        };
        Ok(())
    }
}
