//! The host halves of the three stages.

use own_stage_kernels::{ConePt, FitHelix, Isolate, IsolatedTracks, LeverArm, MeasureLeverArm};
use serde::Deserialize;
use traccc::Error;
use traccc::sequence::{
    AnyField, Batch, Candidates, Const, Constant, Constants, DeviceCode, FiredLines, Launcher,
    Measurements, PerEvent, PerTrack, PrimaryVertices, ResolvedTracks, Stage, SurfacesView,
    TrackTable, Tracks,
};

/// The kernels as the build script has compiled them.
const DEVICE_CODE: &[DeviceCode] = &[
    DeviceCode::new("cuda", include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))),
    DeviceCode::new("opencl", include_str!(concat!(env!("OUT_DIR"), "/kernels.cl"))),
];

/// Writes the table `lever_arm`, from each track's hits and the detector.
pub struct LeverArms;

// SAFETY: each thread writes only the row of its own track. The device code is of the same crate.
unsafe impl Stage<f32> for LeverArms {
    const NAME: &'static str = "lever_arms";
    const DEVICE_CODE: &'static [DeviceCode] = DEVICE_CODE;
    type Inputs = (Const<SurfacesView<f32>>, Batch, Tracks<f32>);
    type Outputs = (TrackTable<LeverArm>,);

    fn launch<L>(&self, inputs: Self::Inputs, outputs: Self::Outputs, launcher: &mut Launcher<'_>) {
        let ((Const(surfaces), batch, tracks), (TrackTable(rows),)) = (inputs, outputs);
        launcher.blocks(MeasureLeverArm { surfaces, batch, tracks, rows });
    }
}

/// The table `[stages.isolation]` of the configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IsolationSettings {
    /// The radius of the cone in η and φ.
    cone_radius: f32,
    /// The name of the line that an isolated track fires.
    line: String,
}

/// The settings as the kernel takes them.
#[derive(Clone)]
pub struct IsolationCuts {
    cone_radius: f32,
    line: u32,
}

impl Constant for IsolationCuts {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let (config, stage) = (constants.config(), Isolation::NAME);
        let IsolationSettings { cone_radius, line } = config.stage_settings(stage)?;
        let missing =
            || Error::Sequence { stage, cause: format!("the selections have no line `{line}`") };
        Ok(Self { cone_radius, line: config.selections.line_index(&line).ok_or_else(missing)? })
    }
}

/// Measures each track's isolation, and fires a line of the selections if a track is isolated.
pub struct Isolation;

// SAFETY: each thread writes the cone of its own track, and one thread the count of its event. The line's
// index comes from the configuration, and the device code is of the same crate.
unsafe impl Stage<f32> for Isolation {
    const NAME: &'static str = "isolation";
    const DEVICE_CODE: &'static [DeviceCode] = DEVICE_CODE;
    type Inputs = (Const<IsolationCuts>, Batch, Tracks<f32>, PrimaryVertices<f32>);
    type Outputs = (PerTrack<ConePt>, PerEvent<IsolatedTracks>, FiredLines);

    fn launch<L>(&self, inputs: Self::Inputs, outputs: Self::Outputs, launcher: &mut Launcher<'_>) {
        let (Const(IsolationCuts { cone_radius, line }), batch, tracks, vertices) = inputs;
        let (PerTrack(cones), PerEvent(isolated), fired) = outputs;
        launcher.blocks(Isolate {
            cone_radius,
            line,
            batch,
            tracks,
            vertices,
            cones,
            isolated,
            fired,
        });
    }
}

/// Takes the place of the Kalman fit.
pub struct HelixFit;

// SAFETY: each thread writes only its own track and that track's hits, whose indices are its candidate's. The
// device code is of the same crate.
unsafe impl Stage<f32> for HelixFit {
    const NAME: &'static str = "helix_fit";
    const DEVICE_CODE: &'static [DeviceCode] = DEVICE_CODE;
    type Inputs = (
        Const<SurfacesView<f32>>,
        Const<AnyField<f32>>,
        Batch,
        Measurements<f32>,
        Candidates<f32>,
        ResolvedTracks,
    );
    type Outputs = (Tracks<f32>,);

    fn launch<L>(
        &self,
        inputs: Self::Inputs,
        (tracks,): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(surfaces), Const(field), batch, measurements, candidates, resolved) = inputs;
        launcher.blocks(FitHelix {
            surfaces,
            field,
            batch,
            measurements,
            candidates,
            resolved,
            tracks,
        });
    }
}
