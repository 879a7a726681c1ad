//! The choice of a clustering algorithm, which is both a setting and a kernel's argument.

/// How cells are joined into clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "std",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
#[repr(u32)]
#[non_exhaustive]
pub enum Algorithm {
    /// Exact. A thread a cell: links to earlier neighbours, lock-free unions and pointer jumping.
    #[default]
    Forest,
    /// Exact. A thread a module: SparseCCL (Hennequin et al., DASIP 2019).
    SparseCcl,
    /// Approximate. A thread a module gives each cell the lowest label of its earlier neighbours.
    HoshenKopelman,
    /// Approximate. The same labels from a thread a cell, in rounds until none changes.
    IterativeHoshenKopelman,
    /// Approximate. A thread a cell follows the nearest earlier neighbours to an origin.
    Fconn,
}

impl Algorithm {
    /// Whether it finds the connected components. The others split a cluster that has two tops, as a V.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Forest | Self::SparseCcl)
    }
}
