//! Translates calls of LLVM's intrinsics and of the functions that `simt` declares.

use super::kernel::KernelWriter;
use super::term::Term;
use crate::Cause;
use crate::syntax::Operand;
use crate::types::{Kind, Scalar, Type};

/// The intrinsics that only inform the optimiser.
const HINTS: [&str; 3] = ["assume", "lifetime.", "experimental.noalias."];

/// Returns the name of an intrinsic without its prefix and the types at its end, such as `uadd.sat` for
/// `llvm.uadd.sat.i32`.
fn plain_name(mut name: &str) -> &str {
    while let Some((start, suffix)) = name.rsplit_once('.')
        && suffix.ends_with(|c: char| c.is_ascii_digit())
    {
        name = start;
    }
    name.strip_prefix("llvm.").unwrap_or(name)
}

/// Returns the expression for a function of `simt`.
fn simt_call(function: &str) -> Option<String> {
    Some(match function {
        "simt_thread_index" => "get_local_id(0)".into(),
        "simt_block_index" => "get_group_id(0)".into(),
        "simt_block_size" => "get_local_size(0)".into(),
        "simt_grid_size" => "get_num_groups(0)".into(),
        "simt_shared" => "(local char*)shared".into(),
        "simt_barrier" => "barrier(CLK_LOCAL_MEM_FENCE|CLK_GLOBAL_MEM_FENCE)".into(),
        _ => return None,
    })
}

/// Returns whether `x` is in one of the `classes` of `llvm.is.fpclass`. Their bits stand for signalling and
/// quiet NaN, and then for −∞, normal, subnormal and zero, and the positive ones in the opposite order.
fn is_in_classes(x: &Term, classes: u64) -> Option<String> {
    let subnormal = format!("isfinite({x})&&!isnormal({x})&&{x}!=0");
    let sizes = [format!("isinf({x})"), format!("isnormal({x})"), subnormal, format!("{x}==0")];
    let negative = sizes.iter().map(|size| format!("signbit({x})&&{size}"));
    let positive = sizes.iter().rev().map(|size| format!("!signbit({x})&&{size}"));
    let tests = (1..).zip([format!("isnan({x})")].into_iter().chain(negative).chain(positive));
    let tests =
        tests.filter(|(bit, _)| classes >> bit & 1 == 1).map(|(_, test)| format!("||({test})"));
    // OpenCL cannot tell the two kinds of NaN apart.
    matches!(classes & 3, 0 | 3).then(|| format!("0{}", String::from_iter(tests)))
}

/// Returns the expression for an intrinsic whose result is the scalar `to`. All of these are exact, or
/// correctly rounded.
fn intrinsic(name: &str, to: Scalar, arguments: &[Term]) -> Option<String> {
    let (own, signed, bits) = (to.name(), to.signed_name(), to.bits());
    Some(match (name, arguments) {
        ("umin", [a, b]) => format!("{a}<{b}?{a}:{b}"),
        ("umax", [a, b]) => format!("{a}>{b}?{a}:{b}"),
        ("smin", [a, b]) => format!("{}<{}?{a}:{b}", a.signed(), b.signed()),
        ("smax", [a, b]) => format!("{}>{}?{a}:{b}", a.signed(), b.signed()),
        _ if !to.is_native() => return None,
        ("fma", [a, b, c]) => format!("fma({a},{b},{c})"),
        ("sqrt" | "fabs" | "floor" | "ceil" | "trunc" | "round" | "rint", [x]) => {
            format!("{name}({x})")
        }
        ("roundeven", [x]) => format!("rint({x})"),
        ("copysign", [a, b]) => format!("copysign({a},{b})"),
        // OpenCL only recommends that NaN becomes 0, and NVIDIA's driver gives another number for a `double`.
        ("fptosi.sat", [x]) => format!("{x}=={x}?convert_{signed}_sat({x}):0"),
        ("fptoui.sat", [x]) => format!("{x}=={x}?convert_{own}_sat({x}):0"),
        ("abs", [x, _]) => format!("{}<0?0-{}:{x}", x.signed(), x.unsigned()),
        ("uadd.sat" | "usub.sat", [a, b]) => format!("{}_sat({a},{b})", &name[1..4]),
        ("sadd.sat" | "ssub.sat", [a, b]) => {
            format!("{}_sat({},{})", &name[1..4], a.signed(), b.signed())
        }
        ("ucmp", [a, b]) => format!("({a}>{b})-({a}<{b})"),
        ("scmp", [a, b]) => format!("({0}>{1})-({0}<{1})", a.signed(), b.signed()),
        ("ctpop", [x]) => format!("popcount({x})"),
        ("ctlz", [x, _]) => format!("clz({x})"),
        ("cttz", [x, _]) => format!("popcount(({own})(~{x}&({x}-1)))"),
        // The shift of the second word is in two steps, since a shift by its whole width would do nothing.
        ("fshl", [a, b, by]) => {
            format!("{}<<{by}%{bits}|{b}>>1>>({bits}-1-{by}%{bits})", a.unsigned())
        }
        ("fshr", [a, b, by]) => {
            format!("{b}>>{by}%{bits}|{}<<1<<({bits}-1-{by}%{bits})", a.unsigned())
        }
        _ => return None,
    })
}

/// Returns the wrapped result of an unsigned operation, and whether it overflows.
fn with_overflow(name: &str, a: &Term, b: &Term) -> Option<Vec<Term>> {
    let (operator, overflows) = match name {
        _ if !a.scalar.is_native() => return None,
        "uadd.with.overflow" => ('+', format!("({})~{a}<{b}", a.scalar.name())),
        "usub.with.overflow" => ('-', format!("{a}<{b}")),
        "umul.with.overflow" => ('*', format!("mul_hi({a},{b})!=0")),
        _ => return None,
    };
    let result = Term::new(a.scalar, format!("{}{operator}{b}", a.unsigned()));
    Some(vec![result, Term::new(Scalar::Integer(1), overflows)])
}

impl<'a> KernelWriter<'a, '_> {
    /// Translates a call of `function`, whose result has the type `ty`.
    pub(super) fn call(
        &mut self,
        function: &str,
        ty: &Type,
        arguments: &[(Operand<'a>, u64)],
    ) -> Result<Vec<Term>, Cause> {
        let name = plain_name(function);
        if HINTS.iter().any(|hint| name.starts_with(hint)) {
            return Ok(Vec::new());
        } else if matches!(name, "memcpy" | "memmove" | "memset") {
            return self.copy_or_fill(arguments, name == "memmove").map(|()| Vec::new());
        } else if name == "trap" {
            self.body += "*fault=launch;";
            return Ok(Vec::new());
        }
        let terms = arguments.iter().map(|(argument, _)| self.term(argument));
        let terms: Vec<_> = terms.collect::<Result<_, _>>()?;
        let translated = match (&ty.kind, name, &terms[..]) {
            (&Kind::Scalar(to), "is.fpclass", [x, _]) => (arguments[1].0.as_constant())
                .and_then(|classes| Some(vec![Term::new(to, is_in_classes(x, classes)?)])),
            (&Kind::Scalar(to), ..) => (simt_call(name).or_else(|| intrinsic(name, to, &terms)))
                .map(|text| vec![Term::new(to, text)]),
            (Kind::Struct(_), _, [a, b]) => with_overflow(name, a, b),
            _ => simt_call(name).map(|statement| {
                self.body += &format!("{statement};");
                Vec::new()
            }),
        };
        translated.ok_or_else(|| format!("the function `{function}` is not supported"))
    }
}
