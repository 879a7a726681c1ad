//! An expression in C for one scalar.

use std::fmt::{self, Display};

use crate::Cause;
use crate::types::Scalar;

/// An expression in C. That of an operand is a variable or a constant, which needs no parentheses.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub scalar: Scalar,
    pub text: String,
}

impl Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Term {
    pub fn new(scalar: Scalar, text: String) -> Self {
        Self { scalar, text }
    }

    /// Returns the constant with these `bits`. Real numbers are given by their bits too, which is exact.
    pub fn constant(scalar: Scalar, bits: u64) -> Self {
        let text = match scalar {
            Scalar::Pointer => "0".into(),
            Scalar::Float => format!("as_float({bits:#x}u)"),
            Scalar::Double => format!("as_double({bits:#x}ul)"),
            Scalar::Integer(..=16) => format!("({}){bits}", scalar.name()),
            Scalar::Integer(..=32) => format!("{bits}u"),
            Scalar::Integer(_) => format!("{bits}ul"),
        };
        Self { scalar, text }
    }

    /// Returns `text` cut to the width of `scalar`, if assigning it to the variable would not do that.
    pub fn wrapped(scalar: Scalar, text: String) -> Self {
        let mask = u64::MAX >> (64 - scalar.bits());
        Self::new(scalar, if scalar.is_native() { text } else { format!("({text})&{mask:#x}") })
    }

    /// Returns the integer as a signed one.
    pub fn signed(&self) -> String {
        match 64 - self.scalar.bits() {
            _ if self.scalar.is_native() => format!("({}){self}", self.scalar.signed_name()),
            unused => format!("((long)((ulong){self}<<{unused})>>{unused})"),
        }
    }

    /// Returns its bits as an unsigned integer. C would promote a short one to `int`, which can overflow.
    pub fn unsigned(&self) -> String {
        match self.scalar {
            Scalar::Integer(..=16) => format!("(uint){self}"),
            Scalar::Integer(_) => self.text.clone(),
            Scalar::Float => format!("as_uint({self})"),
            Scalar::Double => format!("as_ulong({self})"),
            Scalar::Pointer => format!("(ulong){self}"),
        }
    }
}

/// Reads the bits of `from`, lowest first, as the scalars `to`. It starts at the bit `start`, which may be
/// negative. The bits before and after those of `from` are 0.
pub(super) fn regroup(from: &[Term], to: &[Scalar], mut start: i64) -> Result<Vec<Term>, Cause> {
    let regrouped = to.iter().map(|&scalar| {
        let (bits, mut first, mut parts) = (i64::from(scalar.bits()), 0, Vec::new());
        for term in from {
            match first - start {
                0 => parts.push(term.unsigned()),
                up if (1..bits).contains(&up) => {
                    parts.push(format!("(ulong){}<<{up}", term.unsigned()))
                }
                down if (1..term.scalar.bits().into()).contains(&-down) => {
                    parts.push(format!("{}>>{}", term.unsigned(), -down));
                }
                _ => {}
            }
            first += i64::from(term.scalar.bits());
        }
        start += bits;
        let text = if parts.is_empty() { "0".into() } else { parts.join("|") };
        match scalar {
            Scalar::Integer(_) => Ok(Term::wrapped(scalar, text)),
            Scalar::Float => Ok(Term::new(scalar, format!("as_float((uint)({text}))"))),
            Scalar::Double => Ok(Term::new(scalar, format!("as_double((ulong)({text}))"))),
            Scalar::Pointer => Err("a pointer is made from a number".into()),
        }
    });
    regrouped.collect()
}
