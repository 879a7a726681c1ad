//! A table of results in memory, column by column.

use std::io::Result;

use traccc_model::results::Precision;

use super::sheet::{Field, Sheet, Type, columns};

/// The values of one column of a [`ResultTable`](super::ResultTable).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Column {
    /// Identifiers.
    Ids(Vec<u64>),
    /// Other whole numbers.
    Whole(Vec<i64>),
    /// Real numbers, of a chain in single precision.
    Single(Vec<f32>),
    /// Those of one in double precision.
    Double(Vec<f64>),
    /// Words.
    Words(Vec<&'static str>),
}

pub(super) struct Columns {
    pub precision: Precision,
    pub named: Vec<(String, Column)>,
}

impl Sheet for Columns {
    fn header(&mut self, groups: &[(Type, &str)]) -> Result<()> {
        let empty = |kind| match (kind, self.precision) {
            (Type::Id, _) => Column::Ids(vec![]),
            (Type::Whole, _) => Column::Whole(vec![]),
            (Type::Real, Precision::F32) => Column::Single(vec![]),
            (Type::Real, _) => Column::Double(vec![]),
            (Type::Word, _) => Column::Words(vec![]),
        };
        self.named = columns(groups).map(|(kind, name)| (name.into(), empty(kind))).collect();
        Ok(())
    }

    fn row(&mut self, fields: &[Field<'_>]) -> Result<()> {
        let mut columns = self.named.iter_mut().map(|column| &mut column.1);
        for field in fields {
            for i in 0..if let Field::Reals(values) = field { values.len() } else { 1 } {
                match (columns.next(), field) {
                    (Some(Column::Ids(all)), Field::Id(id)) => all.push(*id),
                    (Some(Column::Whole(all)), Field::Whole(number)) => all.push(*number),
                    (Some(Column::Single(all)), Field::Reals(own)) => all.push(own[i] as f32),
                    (Some(Column::Double(all)), Field::Reals(own)) => all.push(own[i]),
                    (Some(Column::Words(all)), Field::Word(word)) => all.push(word),
                    _ => unreachable!("a row has the types of its header"),
                }
            }
        }
        Ok(())
    }
}
