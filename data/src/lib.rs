//! The data files that are built into the `traccc` program. `README.md` says where they come from.
#![no_std]

/// A built-in file: its name for messages, and its contents.
pub type File = (&'static str, &'static [u8]);

macro_rules! file {
    ($path:literal) => {
        (concat!("built-in ", $path), include_bytes!(concat!("../", $path)))
    };
}

/// The modules of the TrackML detector.
pub static SURFACES: File = file!("trackml/detectors.csv.zst");
/// The readout segmentation of the TrackML detector's modules.
pub static SEGMENTATION: File = file!("trackml/segmentation.csv.zst");
/// The material of the TrackML detector's modules and of its passive surfaces, as ACTS defines it.
pub static MATERIAL: [File; 2] =
    [file!("trackml/material-modules.csv"), file!("trackml/material-passive.csv")];
/// The tables of [`MATERIAL`] with silicon at its real density, which is a thousand times ACTS's.
pub static REAL_MATERIAL: [File; 2] =
    [file!("trackml/real-material-modules.csv"), file!("trackml/real-material-passive.csv")];
/// The cells of a tt̄ event at pile-up 200 in the TrackML detector, at 2 T.
pub static SAMPLE_CELLS: File = file!("ttbar_mu200/event000000000-cells.csv.zst");
