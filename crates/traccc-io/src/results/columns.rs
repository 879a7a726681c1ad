//! A table of results in memory, column by column.

use std::io::Result;

use traccc_model::results::Precision;

use super::writer::{ColumnType, Field, TableWriter, columns};

/// The values of one column of a [`ResultTable`](super::ResultTable).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// Identifiers of modules or tracks.
    Ids(Vec<u64>),
    /// Integers other than identifiers.
    Whole(Vec<i64>),
    /// Real numbers from a reconstruction in single precision.
    Single(Vec<f32>),
    /// Real numbers from a reconstruction in double precision.
    Double(Vec<f64>),
    /// Keywords, such as the status of a fit.
    Words(Vec<&'static str>),
}

impl Column {
    /// Returns the number of values.
    pub fn row_count(&self) -> usize {
        match self {
            Self::Ids(values) => values.len(),
            Self::Whole(values) => values.len(),
            Self::Single(values) => values.len(),
            Self::Double(values) => values.len(),
            Self::Words(values) => values.len(),
        }
    }
}

/// A [`TableWriter`] that collects the rows into named columns.
pub(super) struct ColumnCollector {
    pub precision: Precision,
    pub named: Vec<(String, Column)>,
}

impl TableWriter for ColumnCollector {
    fn header(&mut self, groups: &[(ColumnType, &str)]) -> Result<()> {
        let empty = |kind| match (kind, self.precision) {
            (ColumnType::Id, _) => Column::Ids(vec![]),
            (ColumnType::Integer, _) => Column::Whole(vec![]),
            (ColumnType::Real, Precision::F32) => Column::Single(vec![]),
            (ColumnType::Real, _) => Column::Double(vec![]),
            (ColumnType::Keyword, _) => Column::Words(vec![]),
        };
        self.named = columns(groups).map(|(kind, name)| (name.into(), empty(kind))).collect();
        Ok(())
    }

    fn reserve(&mut self, rows: usize) {
        for (_, column) in &mut self.named {
            match column {
                Column::Ids(values) => values.reserve(rows),
                Column::Whole(values) => values.reserve(rows),
                Column::Single(values) => values.reserve(rows),
                Column::Double(values) => values.reserve(rows),
                Column::Words(values) => values.reserve(rows),
            }
        }
    }

    #[inline(always)]
    fn row(&mut self, fields: &[Field<'_>]) -> Result<()> {
        let mut columns = self.named.iter_mut().map(|column| &mut column.1);
        for field in fields {
            for i in 0..if let Field::Reals(values) = field { values.len() } else { 1 } {
                match (columns.next(), field) {
                    (Some(Column::Ids(column)), Field::Id(id)) => column.push(*id),
                    (Some(Column::Whole(column)), Field::Integer(number)) => column.push(*number),
                    (Some(Column::Single(column)), Field::Reals(values)) => {
                        column.push(values[i] as f32)
                    }
                    (Some(Column::Double(column)), Field::Reals(values)) => column.push(values[i]),
                    (Some(Column::Words(column)), Field::Keyword(word)) => column.push(word),
                    _ => unreachable!("a row has the types of its header"),
                }
            }
        }
        Ok(())
    }
}
