//! Translates operators, comparisons and conversions. They work on each element of a vector in turn.

use super::term::{Term, regroup};
use crate::Cause;
use crate::syntax::Operand;
use crate::types::{Kind, Scalar, Type};

const BOOL: Scalar = Scalar::Integer(1);

fn is_wide(ty: &Type) -> bool {
    matches!(ty.kind, Kind::Wide(_))
}

fn too_wide<T>(operation: &str) -> Result<T, Cause> {
    Err(format!("`{operation}` is not supported for integers of over 64 bits"))
}

/// Translates the operator `opcode`. `a` and `b` are the scalars of its operands, and `second` is `b` as parsed.
pub(super) fn binary(
    opcode: &str,
    a: &[Term],
    b: &[Term],
    second: &Operand<'_>,
) -> Result<Vec<Term>, Cause> {
    match (opcode, second.as_constant()) {
        _ if !is_wide(&second.ty) => {}
        ("and" | "or" | "xor", _) => {}
        ("lshr", Some(bits @ ..128)) => return regroup(a, &second.ty.scalars()?, bits as i64),
        ("shl", Some(bits @ ..128)) => return regroup(a, &second.ty.scalars()?, -(bits as i64)),
        _ => return too_wide(opcode),
    }
    let operator = match opcode {
        "add" | "fadd" => "+",
        "sub" | "fsub" => "-",
        "mul" | "fmul" => "*",
        "udiv" | "sdiv" | "fdiv" => "/",
        "urem" | "srem" => "%",
        "shl" => "<<",
        "lshr" | "ashr" => ">>",
        "and" => "&",
        "or" => "|",
        _ => "^",
    };
    let each = a.iter().zip(b).map(|(a, b)| match opcode {
        "fadd" | "fsub" | "fmul" | "fdiv" | "and" | "or" | "xor" => {
            Term::new(a.scalar, format!("{a}{operator}{b}"))
        }
        "sdiv" | "srem" => {
            Term::wrapped(a.scalar, format!("{}{operator}{}", a.signed(), b.signed()))
        }
        "ashr" => Term::wrapped(a.scalar, format!("{}>>{b}", a.signed())),
        _ => Term::wrapped(a.scalar, format!("{}{operator}{b}", a.unsigned())),
    });
    Ok(each.collect())
}

/// Returns the operator of C for a predicate such as `lt`, and the one for its opposite.
fn relation(predicate: &str) -> Result<[&'static str; 2], Cause> {
    match predicate {
        "eq" => Ok(["==", "!="]),
        "ne" => Ok(["!=", "=="]),
        "lt" => Ok(["<", ">="]),
        "le" => Ok(["<=", ">"]),
        "gt" => Ok([">", "<="]),
        "ge" => Ok([">=", "<"]),
        _ => Err("the comparison is not known".into()),
    }
}

pub(super) fn compare_integers(
    predicate: &str,
    a: &[Term],
    b: &[Term],
    ty: &Type,
) -> Result<Vec<Term>, Cause> {
    let [operator, _] = relation(predicate.strip_prefix(['s', 'u']).unwrap_or(predicate))?;
    let each = a.iter().zip(b).map(|(a, b)| match predicate.starts_with('s') {
        true => format!("{}{operator}{}", a.signed(), b.signed()),
        false => format!("{a}{operator}{b}"),
    });
    match predicate {
        _ if !is_wide(ty) => Ok(each.map(|text| Term::new(BOOL, text)).collect()),
        "eq" => Ok(vec![Term::new(BOOL, Vec::from_iter(each).join("&&"))]),
        "ne" => Ok(vec![Term::new(BOOL, Vec::from_iter(each).join("||"))]),
        "ult" | "ule" | "ugt" | "uge" => {
            let (strict, (a_high, b_high)) = (&operator[..1], (&a[1], &b[1]));
            let text =
                format!("{a_high}{strict}{b_high}||{a_high}=={b_high}&&{}{operator}{}", a[0], b[0]);
            Ok(vec![Term::new(BOOL, text)])
        }
        _ => too_wide(predicate),
    }
}

/// Translates a comparison of real numbers. If one is NaN, a predicate that starts with `o` is false, and one
/// that starts with `u` is true.
pub(super) fn compare_reals(predicate: &str, a: &Term, b: &Term) -> Result<Term, Cause> {
    let text = match (predicate, predicate.split_at(1)) {
        ("ord", _) => format!("{a}=={a}&&{b}=={b}"),
        ("uno", _) => format!("{a}!={a}||{b}!={b}"),
        ("one", _) => format!("{a}<{b}||{a}>{b}"),
        ("ueq", _) => format!("!({a}<{b}||{a}>{b})"),
        (_, ("o", rest)) => format!("{a}{}{b}", relation(rest)?[0]),
        (_, ("u", rest)) => format!("!({a}{}{b})", relation(rest)?[1]),
        _ => return Err("the comparison is not known".into()),
    };
    Ok(Term::new(BOOL, text))
}

/// Translates the conversion `opcode` of `terms`, whose type is `from`.
pub(super) fn cast(
    opcode: &str,
    terms: &[Term],
    from: &Type,
    to: &Type,
) -> Result<Vec<Term>, Cause> {
    let scalars = to.scalars()?;
    match opcode {
        "bitcast" => return regroup(terms, &scalars, 0),
        _ if to.is_pointer() => return Err("a pointer is made from a number".into()),
        _ if !is_wide(from) && !is_wide(to) => {}
        "trunc" | "zext" => return regroup(terms, &scalars, 0),
        _ => return too_wide(opcode),
    }
    let each = terms.iter().zip(scalars).map(|(term, to)| match opcode {
        "trunc" => Term::wrapped(to, term.text.clone()),
        "sext" => Term::wrapped(to, term.signed()),
        "sitofp" => Term::new(to, format!("({}){}", to.name(), term.signed())),
        "fptosi" => Term::wrapped(to, format!("({}){term}", to.signed_name())),
        "fptoui" if !to.is_native() => Term::wrapped(to, format!("(ulong){term}")),
        "ptrtoint" => Term::wrapped(to, term.unsigned()),
        _ => Term::new(to, format!("({}){term}", to.name())),
    });
    Ok(each.collect())
}
