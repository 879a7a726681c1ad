//! The tables that stages define themselves.

use std::io::Result;

use traccc_model::records::{self, TableLayout};
use traccc_model::results::Reconstruction;

use super::writer::{ColumnType, Field, TableWriter};

/// Writes a row for each track: its `track_id`, and then the columns of `layout`.
pub(super) fn rows(
    writer: &mut impl TableWriter,
    result: &Reconstruction,
    layout: &TableLayout,
) -> Result<()> {
    let is_real = |column: usize| layout.columns[column].1 == records::ColumnType::F32;
    let own = layout.columns.iter().enumerate().map(|(column, &(name, _))| {
        (if is_real(column) { ColumnType::Real } else { ColumnType::Integer }, name)
    });
    writer.header(&Vec::from_iter([(ColumnType::Id, "track_id")].into_iter().chain(own)))?;

    // Each word holds the 32 bits of one field, which is an `f32` or a `u32`.
    let words = result.table_words(layout).unwrap_or_default();
    for (track, words) in result.tracks().zip(words.chunks(layout.columns.len().max(1))) {
        let reals = Vec::from_iter(words.iter().map(|&word| [f64::from(f32::from_bits(word))]));
        let fields = words.iter().zip(&reals).enumerate().map(|(column, (&word, real))| {
            if is_real(column) { Field::Reals(real) } else { Field::Integer(word.into()) }
        });
        writer.row(&Vec::from_iter([Field::Id(track.id)].into_iter().chain(fields)))?;
    }
    Ok(())
}
