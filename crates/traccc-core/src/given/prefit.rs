//! Bringing the first estimate of a given track near enough for the fit.

use algebra::{Real, Symmetric};
use detray::geometry::DetectorView;
use detray::{Goal, Propagator, Search, Sense};

use crate::clustering::Measurements;
use crate::finding::{Candidates, Estimate};
use crate::fitting::START_INFLATION;
use crate::kalman::{Filter, Prediction};
use crate::kernel::{ItemKernel, Memory};
use crate::motion::Motion;
use crate::seeding::Seeds;

/// Times that a track is filtered: inwards, outwards, and so on. It is even, so the last ends outside.
const SWEEPS: u32 = 4;

/// Filters each given track to and fro, and leaves the last estimate for the fit to start from.
///
/// A found track has been filtered by the search. A given one starts from three of its hits, which
/// say little if they are of wires or strips, and the fit takes scattering at the momentum that it
/// starts with.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PrefitTracks<S: Real, P: Motion<S>> {
    pub(crate) stepper: P,
    /// GeV.
    pub(crate) mass: S,
    pub(crate) detector: DetectorView<P::Metadata>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) seeds: Seeds,
    pub(crate) candidates: Candidates<S>,
}

impl<S: Real, P: Motion<S>> ItemKernel for PrefitTracks<S, P> {
    type Item = u32;
    const NAME: &'static str = "prefit_tracks";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 32;

    fn capacity(&self) -> u32 {
        self.candidates.candidates.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.seeds.len(memory, 0)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, seed: u32) {
        let first = self.candidates.ends.get(memory.work, seed);
        let mut estimate = first;
        for sweep in 0..SWEEPS {
            let sense = if sweep.is_multiple_of(2) { Sense::Backward } else { Sense::Forward };
            // A track that is lost here keeps its last estimate, and the fit judges it.
            let Some(end) = self.sweep(memory, seed, &estimate, sense) else { return };
            estimate = end;
            for i in 0..5 {
                estimate.variances[i] = end.variances[i].lesser(first.variances[i]);
            }
            if sense == Sense::Forward {
                self.candidates.ends.set(memory.work, seed, estimate);
            }
        }
    }
}

impl<S: Real, P: Motion<S>> PrefitTracks<S, P> {
    #[inline(always)]
    fn sweep(
        &self,
        memory: Memory<'_>,
        seed: u32,
        start: &Estimate<S>,
        sense: Sense,
    ) -> Option<Estimate<S>> {
        let (work, detector) = (memory.work, self.detector.on(memory.constants));
        let hits = self.candidates.candidates.get(work, seed).hits;
        let mut variances = start.variances;
        for i in 0..5 {
            variances[i] *= S::of(START_INFLATION);
        }
        let covariance = Symmetric::from_diagonal(variances);
        let mut filter =
            Filter { covariance, mass: self.mass, reference_qop: Some(start.state.qop) };
        let outset = if sense == Sense::Forward { 0 } else { hits - 1 };
        let outset = self.candidates.hits.get(work, seed, outset);
        let module = self.measurements.clusters.get(work, outset).module;
        let mut track = Propagator::on_module(detector, module, start.state, sense);
        for i in 0..hits {
            let place = if sense == Sense::Forward { i } else { hits - 1 - i };
            let hit = self.candidates.hits.get(work, seed, place);
            let goal = Goal::Module(self.measurements.clusters.get(work, hit).module);
            let search = Search::straight_to(goal);
            let crossing = track.advance(detector, &self.stepper, search, &mut filter).ok()??;
            let field = self.stepper.field(memory.constants, track.state.position);
            let point = self.measurements.points.get(work, hit);
            let prediction = Prediction::new(&track.state, &filter.covariance, &crossing);
            prediction.update(&mut track.state, &mut filter.covariance, &crossing, field, &point);
            if i + 1 < hits {
                track.leave(detector, &crossing, &mut filter);
            }
        }
        let end = Estimate { state: track.state, variances: filter.covariance.diagonal() };
        if end.state.qop.is_finite() { Some(end) } else { None }
    }
}
