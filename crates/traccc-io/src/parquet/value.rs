//! One value of a Parquet column, and how the column's logical type turns stored data into it.

use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, SortOrder};
use parquet::schema::types::ColumnDescriptor;

/// The longest text or decimal that is kept, in bytes. It is enough for any number, and for a message.
const MAX_BYTES: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Signed(i64),
    Unsigned(u64),
    Single(f32),
    Double(f64),
    Text(Box<str>),
    /// A value that is no number in our units, such as a date. The text says what it is.
    Unusable(&'static str),
    /// A null, or an empty list.
    Nothing,
}

impl Value {
    pub fn whole(&self) -> Option<u64> {
        match *self {
            Self::Signed(number) => number.try_into().ok(),
            Self::Unsigned(number) => Some(number),
            _ => None,
        }
    }

    pub fn real(&self) -> Option<f64> {
        let number = match *self {
            Self::Signed(number) => Some(number as f64),
            Self::Unsigned(number) => Some(number as f64),
            Self::Single(number) => Some(number.into()),
            Self::Double(number) => Some(number),
            _ => None,
        };
        number.filter(|number| number.is_finite())
    }

    /// Returns `unscaled` × 10^−`scale`. A whole number keeps all its digits, since it may be an identifier.
    fn decimal(unscaled: &BigInt, scale: usize) -> Self {
        let digits = unscaled.to_string();
        let zeros = digits.len() - digits.trim_end_matches('0').len();
        if digits == "0" {
            return Self::Signed(0);
        } else if zeros >= scale {
            let whole = &digits[..digits.len() - scale];
            if let Ok(value) = whole.parse().map(Self::Signed).or(whole.parse().map(Self::Unsigned))
            {
                return value;
            }
        }
        Self::Double(format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN))
    }
}

/// What the stored integers or bytes of a column mean.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// Signed integers, or text.
    Plain,
    Unsigned,
    Decimal {
        scale: usize,
    },
    Float16,
    Unusable(&'static str),
}

pub(super) const DATE_OR_TIME: &str = "a Parquet date or time";
const OTHER_TYPE: &str = "a Parquet value of no numeric type";

impl Meaning {
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;
        // Old files have only the converted type, and newer types have none.
        match (column.logical_type_ref(), column.converted_type()) {
            (_, Old::DECIMAL) => Self::Decimal { scale: column.type_scale().max(0) as usize },
            (Some(LogicalType::Float16), _) => Self::Float16,
            (Some(LogicalType::Time(_) | LogicalType::Timestamp(_)), _)
            | (_, Old::DATE | Old::INTERVAL | Old::TIME_MILLIS | Old::TIME_MICROS)
            | (_, Old::TIMESTAMP_MILLIS | Old::TIMESTAMP_MICROS) => Self::Unusable(DATE_OR_TIME),
            (None | Some(LogicalType::Integer(_) | LogicalType::String | LogicalType::Enum), _) => {
                match column.sort_order() {
                    SortOrder::UNSIGNED => Self::Unsigned,
                    _ => Self::Plain,
                }
            }
            _ => Self::Unusable(OTHER_TYPE),
        }
    }

    /// Converts a stored integer, whose bits are given in both interpretations.
    pub fn integer(self, signed: i64, unsigned: u64) -> Value {
        match self {
            Self::Plain | Self::Float16 => Value::Signed(signed),
            Self::Unsigned => Value::Unsigned(unsigned),
            Self::Decimal { scale } => Value::decimal(&signed.into(), scale),
            Self::Unusable(what) => Value::Unusable(what),
        }
    }

    /// Converts a stored byte array of fixed or variable length.
    pub fn bytes(self, bytes: &[u8]) -> Value {
        match (self, bytes) {
            (Self::Unusable(what), _) => Value::Unusable(what),
            _ if bytes.len() > MAX_BYTES => Value::Unusable("a value of more than 64 bytes"),
            (Self::Decimal { scale }, _) => {
                Value::decimal(&BigInt::from_signed_bytes_be(bytes), scale)
            }
            (Self::Float16, &[low, high]) => {
                Value::Single(half::f16::from_le_bytes([low, high]).into())
            }
            _ => Value::Text(String::from_utf8_lossy(bytes).into()),
        }
    }
}
