//! The stages that sum the clusters' charges, measure the tracks' energy loss, and extrapolate the tracks.
#![allow(unsafe_code)]

use algebra::{Real, Scalar, Vector3};
use traccc_model::Error;
use traccc_model::config::Surface;
use traccc_model::records::{ClusterCharge, Counter, EnergyLossRecord, ExtrapolationRecord};
use vecmem::View;

use super::extrapolation::{SurfaceRecord, kind};
use super::{ExtrapolateTracks, Follower, MeasureEnergyLoss};
use crate::ambiguity::ResolvedTracks;
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::clustering::host::{Labels, MEASUREMENTS, ModuleOffsets, SortedCells, cluster_cells};
use crate::clustering::{Measurements, SumCharges};
use crate::electrons::host::radiation_variance;
use crate::fitting::host::crosses_modules;
use crate::fitting::{Paths, ReferenceSurface, Refit, Tracks};
use crate::propagation::{GeneralPropagation, Propagation};
use crate::readout::Readout;
use crate::runtime::{Const, Constant, Constants, Data, Launcher, Placer, Rows, Setup, Stage};
use crate::vertexing::PrimaryVertices;
use crate::vertexing::host::beam_and_field;

/// The charge of each measurement.
#[derive(Clone, Copy)]
pub(crate) struct Charges(View<ClusterCharge>);

impl<S: Real> Data<S> for Charges {
    const NAME: &'static str = "cluster charges";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (len, is_wanted) =
            (placer.capacity(&MEASUREMENTS), placer.setup().options.measurements);
        Self(placer.output(is_wanted, Rows::Counted(Counter::Measurements), len))
    }
}

/// The stage that sums the charge of each cluster.
pub(crate) struct ChargeClusters;

// SAFETY: the offsets give each cluster a charge of its own, and the batch has halted if they do not fit.
unsafe impl<S: Real> Stage<S> for ChargeClusters {
    const NAME: &'static str = "charges";
    type Inputs = (SortedCells, Labels, ModuleOffsets, Measurements<S>);
    type Outputs = (Charges,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (sorted, labels, offsets, _): Self::Inputs,
        (Charges(charges),): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        launcher.blocks(SumCharges { cells: cluster_cells(sorted, labels, offsets), charges });
    }
}

/// The thickness of each module's sensor in mm, or 0 if its charge does not count for dE/dx.
#[derive(Clone, Copy)]
pub(crate) struct Thicknesses<S: Real>(View<S>);

impl<S: Real> Constant for Thicknesses<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let ((designs, of_module), config) = (constants.detector().designs(), constants.config());
        let thicknesses = Vec::from_iter(of_module.iter().map(|&design| {
            let cells = &designs[design as usize];
            let counts = !cells.is_digital
                && cells.pitch().iter().all(|&pitch| pitch <= config.dedx.max_cell_length);
            S::of(if counts { cells.thickness } else { 0.0 })
        }));
        if thicknesses.iter().all(|&thickness| thickness == S::ZERO) {
            return Err(Error::Input(
                "no module measures dE/dx: one must have a known thickness, a readout that is not digital, and cells \
                 no longer than `dedx.max_cell_length`",
            ));
        }
        constants.store(&thicknesses).map(Self)
    }
}

/// The specific energy loss of each track.
#[derive(Clone, Copy)]
pub(crate) struct EnergyLosses(View<EnergyLossRecord>);

impl<S: Real> Data<S> for EnergyLosses {
    const NAME: &'static str = "energy losses";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let rows = placer.track_rows();
        Self(placer.output(true, rows, placer.tracks()))
    }
}

/// The stage that measures the specific energy loss of each track.
pub(crate) struct Dedx;

// SAFETY: an item writes only the record of its own track.
unsafe impl<S: Real> Stage<S> for Dedx {
    const NAME: &'static str = "dedx";
    type Inputs =
        (Const<Propagation<S>>, Const<Thicknesses<S>>, Batch, Measurements<S>, Charges, Tracks<S>);
    type Outputs = (EnergyLosses,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (
            propagation,
            Const(Thicknesses(thicknesses)),
            batch,
            measurements,
            Charges(charges),
            tracks,
        ): Self::Inputs,
        (EnergyLosses(losses),): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        launcher.items(MeasureEnergyLoss {
            paths: Paths::new(launcher.setup(), (propagation, batch, measurements, tracks)),
            truncation: S::of(launcher.config().dedx.truncation),
            thicknesses,
            charges,
            losses,
        });
    }
}

impl<S: Real> Follower<S> {
    pub fn new(setup: &Setup, refit: Refit<S>) -> Self {
        Self {
            refit,
            reference: ReferenceSurface::new(setup),
            kink_momentum: S::of(setup.config.propagation.kink_momentum),
            radiation_variance: S::of(radiation_variance(&setup.config)),
            max_path: S::of(setup.config.extrapolation.max_path),
            crosses_modules: crosses_modules(setup).into(),
        }
    }
}

impl<S: Real> SurfaceRecord<S> {
    fn new(surface: &Surface) -> Self {
        let (mut origin, mut axis, mut normal) = ([0.0; 3], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]);
        let (kind, radius, bounds) = match *surface {
            Surface::Cylinder { radius, z } => (kind::CYLINDER, radius, z),
            Surface::Disc { z, r } => {
                origin[2] = z;
                (kind::PLANE, 0.0, r)
            }
            Surface::Plane { centre, normal: w, axis: u } => {
                (origin, axis, normal) = (centre, u, w);
                (kind::PLANE, 0.0, None)
            }
            Surface::Point { position } => {
                origin = position;
                (kind::POINT, 0.0, None)
            }
            Surface::PrimaryVertex {} => (kind::PRIMARY_VERTEX, 0.0, None),
            _ => (kind::BEAM_LINE, 0.0, None),
        };
        let normal = Vector3::from(normal).normalized();
        Self {
            origin: Vector3::from(origin).cast(),
            axis: normal.cross(axis.into()).cross(normal).normalized().cast(),
            normal: normal.cast(),
            radius: S::of(radius),
            bounds: bounds.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]).map(S::of),
            kind,
            gap: Default::default(),
        }
    }
}

/// The surfaces that tracks are extrapolated to.
#[derive(Clone, Copy)]
pub(crate) struct Targets<S: Real>(View<SurfaceRecord<S>>);

impl<S: Real> Constant for Targets<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let surfaces = constants.config().extrapolation.surfaces.iter();
        constants.store(&Vec::from_iter(surfaces.map(SurfaceRecord::new))).map(Self)
    }
}

/// Each track on each surface.
#[derive(Clone, Copy)]
pub(crate) struct Extrapolations<S: Real>(View<ExtrapolationRecord<S>>);

impl<S: Real> Data<S> for Extrapolations<S> {
    const NAME: &'static str = "extrapolations";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (rows, surfaces) =
            (placer.track_rows(), placer.setup().config.extrapolation.surfaces.len());
        let records = placer.output(true, rows, placer.tracks() * surfaces);
        placer.widen_elements(surfaces);
        Self(records)
    }
}

/// The stage that extrapolates the tracks.
pub(crate) struct Extrapolate;

// SAFETY: an item writes only its own record. A chain with a surface that needs the vertices has them.
unsafe impl<S: Real> Stage<S> for Extrapolate {
    const NAME: &'static str = "extrapolation";
    type Inputs = (
        Const<GeneralPropagation<S>>,
        Const<Readout<S>>,
        Const<Targets<S>>,
        Batch,
        Measurements<S>,
        Candidates<S>,
        ResolvedTracks,
        Tracks<S>,
        Option<PrimaryVertices<S>>,
    );
    type Outputs = (Extrapolations<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        (Extrapolations(records),): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            propagation,
            readout,
            Const(Targets(surfaces)),
            batch,
            measurements,
            candidates,
            resolved,
            tracks,
            primaries,
        ) = inputs;
        let (setup, track_offsets) = (launcher.setup(), tracks.track_offsets);
        let refit =
            Refit::new(setup, (propagation, readout), (measurements, candidates, resolved, tracks));
        let none = PrimaryVertices {
            batch,
            track_offsets,
            vertices: View::default(),
            associations: View::default(),
        };
        launcher.items(ExtrapolateTracks {
            follower: Follower::new(setup, refit),
            mass: S::of(setup.config.propagation.mass),
            beam: beam_and_field(setup).0,
            surfaces,
            primaries: primaries.unwrap_or(none),
            records,
        });
    }
}
