//! The choice of a clustering algorithm, which is both a setting and a kernel's argument.
//!
//! A module's cells are sorted row by row. The *earlier neighbours* of a cell are the cells that
//! touch it and come before it in that order. A *label* identifies the cluster that a cell is
//! assigned to.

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
    /// An exact union-find with one thread for each cell. It links cells to their earlier
    /// neighbours, merges the trees without locks, and flattens them by pointer jumping.
    #[default]
    Forest,
    /// The exact algorithm SparseCCL (Hennequin et al., DASIP 2019), with one thread for each
    /// module.
    SparseCcl,
    /// An approximate algorithm with one thread for each module, which gives each cell the lowest
    /// label among its earlier neighbours.
    HoshenKopelman,
    /// An approximate algorithm that gives the labels of `HoshenKopelman`. It has one thread for
    /// each cell, and repeats until no label changes.
    IterativeHoshenKopelman,
    /// An approximate algorithm with one thread for each cell, which follows the chain of nearest
    /// earlier neighbours to its first cell.
    Fconn,
}

impl Algorithm {
    /// Returns whether the algorithm finds the connected components exactly. The approximate ones
    /// split a cluster in which two cells have no earlier neighbour, such as one in the shape of a
    /// V.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Forest | Self::SparseCcl)
    }
}
