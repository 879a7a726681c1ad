//! Rules for reading tables of numbers as people and spreadsheets save them.
//!
//! The readers of `traccc-io` and `covfie-rs` accept more than strict CSV. Every guess that they
//! make about the form of a text is in this crate, so that both crates accept the same texts. A
//! guess is made only where the text allows one reading; otherwise the reader fails, and [`hints`]
//! tells the user what to change.
//!
//! | to handle | use |
//! | --- | --- |
//! | title lines and an unknown delimiter, above named columns | [`Header`] |
//! | the same, in a table that may have no header | [`split_fields`], [`is_row_of_numbers`] |
//! | comments, as opposed to a spreadsheet's `#N/A` | [`starts_comment`], [`without_comment`] |
//! | decimal commas | [`DecimalMarks`], [`with_decimal_points`] |
//! | integers that were saved as `301.0` | [`integer_from_float`] |
//!
//! ```
//! use lenient_text::{Header, with_decimal_points};
//!
//! let text = "Run 7, as exported\nID;x\n1;0,25\n";
//! let header = Header::find(text, &["id"]).unwrap();
//! assert_eq!((header.line, header.delimiter), (2, b';'));
//! assert_eq!(with_decimal_points(&text[header.end..]), "1;0.25\n");
//! ```

mod header;
pub mod hints;
mod lines;
mod numbers;

pub use header::{Header, WHITESPACE, is_decorated_name, normalized_name};
pub use lines::{COMMENT_MARKS, is_row_of_numbers, split_fields, starts_comment, without_comment};
pub use numbers::{
    DecimalMarks, integer_from_float, parse_integer_from_float, with_decimal_points,
};
