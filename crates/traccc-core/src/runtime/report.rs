//! A printable description of the memory plan.

use std::fmt;

use super::Region;
use super::allocation::{Array, Lifetimes};
use super::plan::Placed;
use super::sequence::Sequence;

/// The data that an arena holds during each stage. It prints as a chart.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MemoryPlan {
    /// The names of the stages, in their order.
    pub stages: Vec<&'static str>,
    /// The data that the stages produce, in the order of the stages.
    pub data: Vec<PlannedData>,
    /// The size of the arena, in bytes.
    pub bytes: usize,
}

/// One kind of data in a [`MemoryPlan`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedData {
    /// The name of the data.
    pub name: &'static str,
    /// The number of bytes that the host reads or writes. That memory is never shared with other data.
    pub fixed_bytes: usize,
    /// The number of bytes that other data may use outside the lifetime of this data.
    pub reused_bytes: usize,
    /// For each stage, whether the data is live during it.
    pub lives: Vec<bool>,
}

impl MemoryPlan {
    pub(super) fn new(
        sequence: &Sequence,
        placed: &[Placed],
        arrays: &[Array],
        lives: &Lifetimes,
        bytes: usize,
    ) -> Self {
        let data = placed.iter().map(|data| {
            let [fixed_bytes, reused_bytes] = [false, true].map(|is_reused| {
                let own = arrays.iter().filter(|array| array.owner == data.id);
                own.filter(|array| (array.region == Region::Device) == is_reused)
                    .map(|array| array.bytes)
                    .sum()
            });
            PlannedData {
                name: data.name,
                fixed_bytes,
                reused_bytes,
                lives: lives[&data.id].clone(),
            }
        });
        Self {
            stages: sequence.stages().iter().map(|stage| stage.name).collect(),
            data: data.collect(),
            bytes,
        }
    }
}

impl fmt::Display for MemoryPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let megabytes = |bytes: usize| bytes as f64 * 1e-6;
        let width = self.data.iter().map(|data| data.name.len()).max().unwrap_or(0);
        for (index, stage) in self.stages.iter().enumerate() {
            let title = if index + 1 == self.stages.len() { "fixed MB  reused MB" } else { "" };
            writeln!(f, "{:width$}{title:>21}  {}{stage}", "", "| ".repeat(index))?;
        }
        for PlannedData { name, fixed_bytes, reused_bytes, lives } in &self.data {
            let (fixed, reused) = (megabytes(*fixed_bytes), megabytes(*reused_bytes));
            let bar: Vec<_> = lives.iter().map(|&lives| if lives { "#" } else { "." }).collect();
            writeln!(f, "{name:width$}{fixed:10.2}{reused:11.2}  {}", bar.join(" "))?;
        }
        let asked = self.data.iter().map(|data| data.fixed_bytes + data.reused_bytes).sum();
        writeln!(f, "an arena of {:.2} MB holds {:.2} MB", megabytes(self.bytes), megabytes(asked))
    }
}
