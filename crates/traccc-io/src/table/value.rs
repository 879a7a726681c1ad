//! The types that a field of a table can be read as.

use std::fmt;
use std::io::Write;
use std::str::FromStr;

/// A number as a typed column stores it.
///
/// Each conversion gives the bits that parsing the number's shortest decimal form gives. So a table
/// of results reads the same from Parquet as from CSV, where it is written in that form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// A signed integer.
    Signed(i64),
    /// An unsigned integer, or a boolean as 0 or 1.
    Unsigned(u64),
    /// A number in single or half precision.
    Single(f32),
    /// A number in double precision.
    Double(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signed(number) => write!(f, "{number}"),
            Self::Unsigned(number) => write!(f, "{number}"),
            Self::Single(number) => write!(f, "{number:?}"),
            Self::Double(number) => write!(f, "{number:?}"),
        }
    }
}

/// Converts between the two floating-point types by way of the shortest decimal form of `number`.
fn via_decimal<T: FromStr>(number: impl fmt::LowerExp) -> Option<T> {
    let mut buffer = std::io::Cursor::new([0; 32]);
    write!(buffer, "{number:e}").ok()?;
    str::from_utf8(&buffer.get_ref()[..buffer.position() as usize]).ok()?.parse().ok()
}

impl Number {
    /// Converts to double precision. The `f32` nearest to 0.1 gives 0.1, and not 0.100000001.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Signed(number) => number as f64,
            Self::Unsigned(number) => number as f64,
            Self::Single(number) => via_decimal(number).unwrap_or(number.into()),
            Self::Double(number) => number,
        }
    }

    /// Converts to single precision.
    pub fn to_f32(self) -> f32 {
        match self {
            Self::Signed(number) => number as f32,
            Self::Unsigned(number) => number as f32,
            Self::Single(number) => number,
            // Going through the decimal form differs from a cast only for a number exactly halfway
            // between two `f32`. Such a number has 25 significant bits at most, so the lowest 28 of
            // its 53 are zero.
            Self::Double(number) if number.to_bits().trailing_zeros() >= 28 => {
                via_decimal(number).unwrap_or(number as f32)
            }
            Self::Double(number) => number as f32,
        }
    }

    fn to_integer<T: TryFrom<i64> + TryFrom<u64>>(self) -> Option<T> {
        match self {
            Self::Signed(number) => T::try_from(number).ok(),
            Self::Unsigned(number) => T::try_from(number).ok(),
            _ => T::try_from(lenient_text::integer_from_float(self.to_f64())?).ok(),
        }
    }
}

/// A type that a field of a table can be read as.
pub trait Value: Sized {
    /// The description of the type in an error message, such as "a whole number".
    const KIND: &'static str;

    /// Parses a field of text. Returns `None` if it does not spell a valid value.
    fn parse(text: &str) -> Option<Self>;

    /// Converts a number of a typed column. Returns `None` if it is not a valid value.
    fn from_number(number: Number) -> Option<Self>;
}

#[inline]
fn parse_integer<T: FromStr + TryFrom<i64> + TryFrom<u64>>(text: &str) -> Option<T> {
    let digits = atoi_simd::parse_pos::<u64>(text.as_bytes()).ok();
    (digits.and_then(|value| T::try_from(value).ok()))
        .or_else(|| text.parse().ok())
        .or_else(|| T::try_from(lenient_text::parse_integer_from_float(text)?).ok())
}

macro_rules! integer_value {
    ($type:ty, $kind:literal) => {
        impl Value for $type {
            const KIND: &'static str = $kind;

            #[inline]
            fn parse(text: &str) -> Option<Self> {
                parse_integer(text)
            }

            fn from_number(number: Number) -> Option<Self> {
                number.to_integer()
            }
        }
    };
}

macro_rules! float_value {
    ($type:ty, $convert:ident) => {
        impl Value for $type {
            const KIND: &'static str = "a finite number with a decimal point";

            #[inline]
            fn parse(text: &str) -> Option<Self> {
                text.parse().ok().filter(|value: &Self| value.is_finite())
            }

            fn from_number(number: Number) -> Option<Self> {
                Some(number.$convert()).filter(|value| value.is_finite())
            }
        }
    };
}

integer_value!(u64, "a whole number from 0 to 2^64 - 1, with all its digits");
integer_value!(u32, "a whole number from 0 to 2^32 - 1");
integer_value!(i32, "a whole number");
float_value!(f64, to_f64);
float_value!(f32, to_f32);

#[test]
fn a_number_converts_as_its_decimal_form_parses() {
    fn check<T: Value + fmt::Debug>(number: Number) {
        let [typed, parsed] = [T::from_number(number), T::parse(&number.to_string())];
        assert_eq!(format!("{typed:?}"), format!("{parsed:?}"), "{number:?}");
    }
    let special = [0.0, -0.0, 0.1, 301.0, -1.0, 1234567936.0, 1e10, f32::MAX, 1e-45, f32::NAN];
    let random = (0..20_000u64).map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    for bits in special.map(|x| u64::from(x.to_bits())).into_iter().chain(random) {
        let single = f32::from_bits(bits as u32);
        let halfway = f64::from(single).midpoint(single.next_up().into());
        let doubles = [f64::from_bits(bits), single.into(), halfway, halfway.next_up()];
        let integer = bits.cast_signed() >> (bits % 64);
        let others = [Number::Single(single), Number::Signed(integer), Number::Unsigned(bits)];
        for number in doubles.map(Number::Double).into_iter().chain(others) {
            for check in [check::<u64>, check::<u32>, check::<i32>, check::<f32>, check::<f64>] {
                check(number);
            }
        }
    }
}
