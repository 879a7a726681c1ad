//! The files that the `traccc` program carries within it. `README.md` says where they come from.
#![no_std]

/// A file's name, and its bytes.
pub type File = (&'static str, &'static [u8]);

macro_rules! file {
    ($path:literal) => {
        (concat!("built-in ", $path), include_bytes!(concat!("../", $path)))
    };
}

/// The modules of the TrackML detector.
pub static SURFACES: File = file!("trackml/detectors.csv.zst");
/// Their cells.
pub static SEGMENTATION: File = file!("trackml/segmentation.csv.zst");
/// The material of its modules, and of its supports.
pub static MATERIAL: [File; 2] =
    [file!("trackml/material-modules.csv"), file!("trackml/material-passive.csv")];
/// The same material with silicon at its real density, which is a thousand times ACTS's.
pub static REAL_MATERIAL: [File; 2] =
    [file!("trackml/real-material-modules.csv"), file!("trackml/real-material-passive.csv")];
/// A top pair and 200 other collisions in it, at 2 T.
pub static SAMPLE_CELLS: File = file!("ttbar_mu200/event000000000-cells.csv.zst");
