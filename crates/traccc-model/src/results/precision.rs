//! The choice between single and double precision.

use algebra::Float;
use serde::{Deserialize, Serialize};

/// The floating-point precision that reconstruction computes in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Single precision.
    #[default]
    F32,
    /// Double precision.
    F64,
}

/// A floating-point type that reconstruction can compute in: `f32` or `f64`.
pub trait Precise: Float {
    /// The [`Precision`] that stands for this type.
    const PRECISION: Precision;
}

impl Precise for f32 {
    const PRECISION: Precision = Precision::F32;
}

impl Precise for f64 {
    const PRECISION: Precision = Precision::F64;
}

/// Evaluates `$body` with `$scalar` as the floating-point type of `$precision`.
macro_rules! in_precision {
    ($precision:expr, $scalar:ident => $body:expr) => {
        match $precision {
            Precision::F32 => {
                type $scalar = f32;
                $body
            }
            Precision::F64 => {
                type $scalar = f64;
                $body
            }
        }
    };
}
pub(super) use in_precision;
