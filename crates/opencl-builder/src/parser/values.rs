//! Parses types, constants and operands.

use super::{Parser, unexpected};
use crate::Cause;
use crate::syntax::{Operand, Value};
use crate::tokens::Token::{Global, Local, Number, Symbol, Text, Word};
use crate::types::{Kind, Scalar, Type};

/// The deepest nesting of types and constants. It bounds the parser's recursion.
const MAX_DEPTH: u32 = 40;

/// Returns the bits of a real constant. LLVM writes an `f32` as the `f64` of the same value.
fn real_bits(text: &str, scalar: Scalar) -> Option<u64> {
    let bits = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => text.parse::<f64>().ok()?.to_bits(),
    };
    Some(match (scalar, f64::from_bits(bits)) {
        (Scalar::Double, _) => bits,
        // A cast need not keep the sign and the payload of a NaN.
        (_, value) if value.is_nan() => bits >> 63 << 31 | 0x7f80_0000 | (bits >> 29) & 0x7f_ffff,
        (_, value) => (value as f32).to_bits().into(),
    })
}

/// Returns the bytes of a quoted string, in which a backslash comes before two hexadecimal digits or another
/// backslash.
fn string_bytes(quoted: &str) -> Option<Vec<u64>> {
    let (mut rest, mut bytes) = (quoted.trim_matches('"').bytes(), Vec::new());
    while let Some(byte) = rest.next() {
        let digit = |byte: u8| char::from(byte).to_digit(16);
        bytes.push(match (byte, if byte == b'\\' { rest.next()? } else { b'\\' }) {
            (_, b'\\') => byte.into(),
            (_, high) => (16 * digit(high)? + digit(rest.next()?)?).into(),
        });
    }
    Some(bytes)
}

impl<'a> Parser<'a> {
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Cause>) -> Result<T, Cause> {
        self.depth += 1;
        let parsed =
            if self.depth > MAX_DEPTH { Err("it nests too deeply".into()) } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    pub(super) fn ty(&mut self) -> Result<Type, Cause> {
        self.nested(|parser| match parser.take() {
            Word("void") => Type::of_fields(Vec::new(), false),
            Word("float") => Ok(Scalar::Float.into()),
            Word("double") => Ok(Scalar::Double.into()),
            Word("ptr") => Ok(Scalar::Pointer.into()),
            Word(word) if let Some(Ok(bits)) = word.strip_prefix('i').map(str::parse) => {
                Type::integer(bits)
            }
            Symbol('{') => Type::of_fields(parser.list('}', Self::ty)?, false),
            Symbol('<') if parser.accept(Symbol('{')) => {
                let fields = parser.list('}', Self::ty)?;
                parser.expect(Symbol('>'))?;
                Type::of_fields(fields, true)
            }
            Symbol(open @ ('<' | '[')) => {
                let len = parser.number()?;
                parser.expect(Word("x"))?;
                let element = parser.ty()?;
                parser.expect(Symbol(if open == '<' { '>' } else { ']' }))?;
                if open == '<' { Type::vector(len, &element) } else { Type::array(len, element) }
            }
            Local(name) => parser.named_type(name),
            token => unexpected(token, "a type"),
        })
    }

    fn named_type(&mut self, name: &'a str) -> Result<Type, Cause> {
        if let Some(ty) = self.types.get(name) {
            return Ok(ty.clone());
        }
        let start = *self.definitions.get(name).ok_or_else(|| format!("%{name} is not a type"))?;
        let resume = std::mem::replace(&mut self.next, start);
        let ty = self.ty()?;
        self.next = resume;
        self.types.insert(name, ty.clone());
        Ok(ty)
    }

    /// Parses a type and a value of it.
    pub(super) fn operand(&mut self) -> Result<Operand<'a>, Cause> {
        let ty = self.ty()?;
        self.value(&ty)
    }

    /// Parses a comma and an operand.
    pub(super) fn next_operand(&mut self) -> Result<Operand<'a>, Cause> {
        self.expect(Symbol(','))?;
        self.operand()
    }

    /// Parses a value whose type is known.
    pub(super) fn value(&mut self, ty: &Type) -> Result<Operand<'a>, Cause> {
        let value = self.nested(|parser| match parser.take() {
            Local(name) => Ok(Value::Local(name)),
            Global(name) if ty.is_pointer() => Ok(Value::Table(name, 0)),
            Word("getelementptr") if ty.is_pointer() => parser.table_address(),
            _ => {
                parser.next -= 1;
                parser.constant(ty).map(Value::Bits)
            }
        })?;
        Ok(Operand { ty: ty.clone(), value })
    }

    /// Parses the rest of a constant `getelementptr`, in the form that LLVM reduces all of them to.
    fn table_address(&mut self) -> Result<Value<'a>, Cause> {
        self.attributes()?;
        self.expect(Symbol('('))?;
        self.expect(Word("i8"))?;
        let (base, offset) = (self.next_operand()?, self.next_operand()?);
        self.expect(Symbol(')'))?;
        match (base.value, offset.ty.bytes, offset.as_constant()) {
            (Value::Table(name, 0), 8, Some(offset)) => {
                Ok(Value::Table(name, offset.cast_signed()))
            }
            _ => Err("a constant address is not in a table".into()),
        }
    }

    fn element_bits(&mut self) -> Result<Vec<u64>, Cause> {
        match self.operand()?.value {
            Value::Bits(bits) => Ok(bits),
            _ => Err("a part of a constant is not a number".into()),
        }
    }

    /// Parses a constant, and returns the bits of each of its scalars.
    fn constant(&mut self, ty: &Type) -> Result<Vec<u64>, Cause> {
        let scalars = ty.scalars()?;
        let bits = match (self.take(), &ty.kind) {
            (Word("false" | "null" | "poison" | "undef" | "zeroinitializer"), _) => {
                Some(vec![0; scalars.len()])
            }
            (Word("true"), _) => Some(vec![1]),
            (Number(text), &Kind::Scalar(real @ (Scalar::Float | Scalar::Double))) => {
                real_bits(text, real).map(|bits| vec![bits])
            }
            (Number(text), Kind::Scalar(Scalar::Integer(_)) | Kind::Wide(_)) => {
                (text.parse::<i128>().ok())
                    .map(|value| [value as u64, (value >> 64) as u64][..scalars.len()].to_vec())
            }
            (Word("c"), _) if let Text(quoted) = self.take() => string_bytes(quoted),
            (Word("splat"), Kind::Vector(..)) => {
                self.expect(Symbol('('))?;
                Some(self.list(')', Self::element_bits)?.concat().repeat(scalars.len()))
            }
            (Symbol('['), _) => Some(self.list(']', Self::element_bits)?.concat()),
            (Symbol('{'), _) => Some(self.list('}', Self::element_bits)?.concat()),
            (Symbol('<'), _) if self.accept(Symbol('{')) => {
                let bits = self.list('}', Self::element_bits)?.concat();
                self.expect(Symbol('>'))?;
                Some(bits)
            }
            (Symbol('<'), _) => Some(self.list('>', Self::element_bits)?.concat()),
            (token, _) => return unexpected(token, "a value"),
        };
        let bits = bits.filter(|bits| bits.len() == scalars.len());
        let bits = bits.ok_or("a constant does not fit its type")?.into_iter().zip(scalars);
        Ok(bits.map(|(bits, scalar)| bits & (u64::MAX >> (64 - scalar.bits()))).collect())
    }
}
