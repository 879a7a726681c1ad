//! Converts the stored data of a Parquet column to values, according to the column's logical type.

use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, SortOrder};
use parquet::schema::types::ColumnDescriptor;

use crate::table::{Number, TypedField};

/// The longest text or decimal that is kept, in bytes. It is enough to spell any number, and to
/// quote a field in an error message.
const MAX_BYTES: usize = 64;

/// Returns `unscaled` × 10^−`scale`. A whole number keeps all its digits, since it may be an
/// identifier.
fn decimal(unscaled: &BigInt, scale: usize) -> Number {
    let digits = unscaled.to_string();
    let zeros = digits.len() - digits.trim_end_matches('0').len();
    if digits == "0" {
        return Number::Signed(0);
    } else if zeros >= scale {
        let whole = &digits[..digits.len() - scale];
        if let Ok(value) = whole.parse().map(Number::Signed).or(whole.parse().map(Number::Unsigned))
        {
            return value;
        }
    }
    Number::Double(format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN))
}

/// How the stored integers or bytes of a column are to be interpreted.
#[derive(Clone, Copy)]
pub(super) enum Interpretation {
    /// Signed integers, or text.
    Plain,
    Unsigned,
    Decimal {
        scale: usize,
    },
    Float16,
    Unsupported(&'static str),
}

pub(super) const DATE_OR_TIME: &str = "a Parquet date or time";
const OTHER_TYPE: &str = "a Parquet value of no numeric type";

impl Interpretation {
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;
        // Parquet annotates a column with a logical type, or with its predecessor, the converted
        // type. Old files have only the converted type, and recent logical types have no such
        // equivalent.
        match (column.logical_type_ref(), column.converted_type()) {
            (_, Old::DECIMAL) => Self::Decimal { scale: column.type_scale().max(0) as usize },
            (Some(LogicalType::Float16), _) => Self::Float16,
            (Some(LogicalType::Time(_) | LogicalType::Timestamp(_)), _)
            | (_, Old::DATE | Old::INTERVAL | Old::TIME_MILLIS | Old::TIME_MICROS)
            | (_, Old::TIMESTAMP_MILLIS | Old::TIMESTAMP_MICROS) => Self::Unsupported(DATE_OR_TIME),
            (None | Some(LogicalType::Integer(_) | LogicalType::String | LogicalType::Enum), _) => {
                match column.sort_order() {
                    SortOrder::UNSIGNED => Self::Unsigned,
                    _ => Self::Plain,
                }
            }
            _ => Self::Unsupported(OTHER_TYPE),
        }
    }

    /// Converts a stored integer, which is passed both as a `signed` and as an `unsigned` number.
    pub fn integer(self, signed: i64, unsigned: u64) -> TypedField {
        match self {
            Self::Plain | Self::Float16 => TypedField::Number(Number::Signed(signed)),
            Self::Unsigned => TypedField::Number(Number::Unsigned(unsigned)),
            Self::Decimal { scale } => TypedField::Number(decimal(&signed.into(), scale)),
            Self::Unsupported(description) => TypedField::Unsupported(description),
        }
    }

    /// Converts a stored byte array of fixed or variable length.
    pub fn bytes(self, bytes: &[u8]) -> TypedField {
        match (self, bytes) {
            (Self::Unsupported(description), _) => TypedField::Unsupported(description),
            _ if bytes.len() > MAX_BYTES => {
                TypedField::Unsupported("a value of more than 64 bytes")
            }
            (Self::Decimal { scale }, _) => {
                TypedField::Number(decimal(&BigInt::from_signed_bytes_be(bytes), scale))
            }
            (Self::Float16, &[low, high]) => {
                TypedField::Number(Number::Single(half::f16::from_le_bytes([low, high]).into()))
            }
            _ => TypedField::Text(String::from_utf8_lossy(bytes).into()),
        }
    }
}
