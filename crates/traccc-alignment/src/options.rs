//! The choices that an alignment leaves to its user.

use std::str::FromStr;

use crate::Error;

/// The greatest start error, in mm.
pub(crate) const MAX_START_ERROR: f64 = 5.0;
/// The names of the six degrees of freedom of a rigid body.
const NAMES: [&str; 6] = ["u", "v", "w", "ru", "rv", "rw"];

/// Which of the shifts along the axes u, v and w, and of the rotations about them, are aligned.
///
/// It is parsed from `all`, `none` or a list such as `u,v,rw`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Freedom(pub [bool; 6]);

impl Freedom {
    /// All six degrees of freedom.
    pub const ALL: Self = Self([true; 6]);
    /// The two shifts in a sensor's plane, and the rotation about its normal.
    pub const IN_PLANE: Self = Self([true, true, false, false, false, true]);
    /// Nothing is aligned.
    pub const NONE: Self = Self([false; 6]);
}

impl FromStr for Freedom {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = Vec::from_iter(text.split(',').map(str::trim));
        match names[..] {
            ["all"] => Ok(Self::ALL),
            ["none"] => Ok(Self::NONE),
            _ if names.iter().all(|name| NAMES.contains(name)) => {
                Ok(Self(NAMES.map(|name| names.contains(&name))))
            }
            _ => Err(format!("expected `all`, `none` or a list of {}", NAMES.join(", "))),
        }
    }
}

/// A part of the detector that is held where it is, as a reference for the others.
///
/// It is parsed from a module's `geometry_id`, or from `VOLUME:LAYER`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixed {
    /// The module with this identifier.
    Module(u64),
    /// All modules with this `volume_id` and `layer_id`.
    Layer([u64; 2]),
}

impl FromStr for Fixed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split(':').map(str::parse).collect::<Result<Vec<u64>, _>>().as_deref() {
            Ok(&[module]) => Ok(Self::Module(module)),
            Ok(&[volume, layer]) => Ok(Self::Layer([volume, layer])),
            _ => Err("expected a module's geometry_id, or VOLUME:LAYER".into()),
        }
    }
}

/// The options of [`align`](crate::align()).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// The degrees of freedom of each layer. Its axes are x, y and z, or in a row of planes those of its first module.
    /// The default is all six, or in a row of planes those in the plane.
    pub layers: Option<Freedom>,
    /// The degrees of freedom of each module within its layer, in its own axes. The default is those in its plane.
    pub modules: Freedom,
    /// The references. By default a telescope's first plane is one, and other detectors have none.
    pub fixed: Vec<Fixed>,
    /// The standard deviation by which modules may be out of place at the start, in mm. The default is 0.2.
    pub start_error: f64,
    /// The least pT of the tracks that are used, in GeV, where a solenoid measures it. The default is 0.9.
    pub min_pt: f64,
    /// Whether noisy channels are masked. The default is `true`.
    pub masks_noise: bool,
    /// The most iterations. The default is 20.
    pub max_iterations: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            layers: None,
            modules: Freedom::IN_PLANE,
            fixed: Vec::new(),
            start_error: 0.2,
            min_pt: 0.9,
            masks_noise: true,
            max_iterations: 20,
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if !(1e-3..=MAX_START_ERROR).contains(&self.start_error) {
            return Err(Error::Options("the start error must be from 0.001 to 5 mm".into()));
        }
        check_min_pt(self.min_pt)
    }
}

pub(crate) fn check_min_pt(min_pt: f64) -> Result<(), Error> {
    let is_valid = (0.0..=1e4).contains(&min_pt);
    if is_valid {
        Ok(())
    } else {
        Err(Error::Options("the least pT must be from 0 to 10000 GeV".into()))
    }
}
