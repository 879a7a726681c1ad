//! The settings of seeding, and of the passes of seeding and track finding.

use super::{Acceptance, Finding};
use crate::Error;

/// The most entries that [`Config::passes`](super::Config::passes) may have.
pub const MAX_PASSES: usize = 16;

/// The share of its momentum that a slow particle loses on the layers of its seed, for each unit by which
/// [`Pass::scattering_factor`] exceeds 1.
const MOMENTUM_LOSS: f64 = 0.045;

section! {
    /// The settings of seeding. A seed is a triplet of spacepoints (bottom, middle and top), which a
    /// fourth spacepoint may confirm.
    Seeding {
        /// The angle by which a region of interest is widened on each side, for scattering and errors, in rad.
        region_margin: f64 = 0.02 => 0.0..=1.0,
        /// The greatest χ² in z of the bottom point against the line through the other two, with one degree
        /// of freedom. Raising it keeps more triplets, both true and fake.
        max_triplet_chi2: f64 = 12.0 => 0.1..=1000.0,
        /// The greatest χ² of the fourth point against the triplet's helix, with two degrees of freedom.
        /// Raising it confirms more triplets, both true and fake.
        max_confirmation_chi2: f64 = 16.0 => 0.1..=1000.0,
        /// The least difference in radius between two points of a seed, in mm. Lower it for very forward
        /// tracks, which gain little radius from one disc to the next. Layers that are closer together
        /// than this count as one.
        min_step: f64 = 5.0 => 0.1..=1000.0,
        /// A path of L cells in the sensor may give a cluster of L − ε to L + 2 + ε cells, where ε is
        /// this setting. Raising it allows each spacepoint a wider range of slopes, so more
        /// combinations are tried.
        cluster_length_slack: f64 = 0.5 => 0.0..=1000.0,
        /// The position error of a spacepoint, in mm, where the cell size cannot give it: with no
        /// digitization, or on a module that is not flat. It is also the least error of given measurements.
        /// Raising it widens the searches.
        point_error: f64 = 0.1 => 1e-4..=100.0,
        /// The most spacepoints that one search may try. A middle point or a triplet that needs more is
        /// abandoned, and counted in `run.json`.
        max_points: u32 = 4096 => 1..=32768,
        /// The most top points that one middle point may pair with. A middle point with more is abandoned,
        /// and counted in `run.json`.
        max_doublets: u32 = 1024 => 1..=32768,
        /// The most triplets that one middle point may form. A middle point with more, or with 16 times as
        /// many before their cuts, is abandoned, and counted in `run.json`.
        max_triplets: u32 = 1024 => 1..=1000000,
        /// The factor 1 + 0.038 ln(x/X₀) of Highland's formula, which seeding takes to be the same for all
        /// layers. The default suits about 2 % of a radiation length. Raising it widens the searches.
        scattering_log_factor: f64 = 0.86 => 0.1..=10.0,
        /// The distance from a layer's edge, in mm, within which a track may or may not cross the layer.
        /// Raising it links each layer to more others, so more combinations are tried.
        edge_tolerance: f64 = 2.0 => 0.0..=1000.0,
        /// `edge_tolerance` grows by this fraction of the distance from the seed's point to the
        /// crossing, in z for a barrel and in r for a disc. The greatest slope dz/dr of the acceptance
        /// is widened by the same fraction.
        relative_edge_tolerance: f64 = 0.02 => 0.0..=1.0,
        /// The greatest angle in x-y between a track and the radius, in rad, that the cut on cluster
        /// lengths allows for on a tilted module. Raise it for very soft or displaced tracks.
        cluster_angle_slack: f64 = 0.3 => 0.0..=10.0,
        /// The fraction by which bending may change the slope that a cluster's length implies. Raising it
        /// allows each spacepoint a wider range of slopes, so more combinations are tried.
        cluster_slope_slack: f64 = 0.03 => 0.0..=1.0,
        /// The greatest distance between the two modules of a stereo pair, in mm. Strip modules that are
        /// further apart give no spacepoints.
        max_stereo_gap: f64 = 15.0 => 0.0..=1000.0,
    }
}

section! {
    /// The settings of one pass, which is a round of seeding and track finding.
    Pass {
        /// The first and the last layer along a track, counted from 1, that a seed's middle point may be on.
        /// A wider range recovers tracks that lack a hit, and takes longer.
        middle_layers: [u32; 2] = [2, 4],
        /// The least radius of a seed's middle point, in mm. Raise it in a pass with a large `max_d0`, since
        /// nearly all points near the beam line could be combined.
        min_radius: f64 = 0.0 => 0.0..=100000.0,
        /// The greatest radius of a seed's middle point, in mm.
        max_radius: f64 = 100000.0 => 0.0..=100000.0,
        /// Whether the pass seeds only within about 0.1 rad in φ of a candidate of an earlier pass that has this
        /// pass's least pT. That confines it to the cores of jets.
        near_hard_tracks: bool = false,
        /// The most layers that a seed may skip between its bottom and its middle point.
        skip_below: u32 = 0 => 0..=8,
        /// The most layers that a seed may skip between its middle and its top point.
        skip_above: u32 = 0 => 0..=8,
        /// The most layers that may lie between a seed's top point and its fourth point.
        skip_to_fourth: u32 = 1 => 0..=8,
        /// Whether a seed needs a fourth point. Without one, many more fake seeds are followed.
        needs_confirmation: bool = true,
        /// Whether a cluster's length limits the slope of its track, which saves trying combinations.
        use_cluster_length: bool = true,
        /// The factor on the angle of multiple scattering that the pass allows for. A particle of the
        /// velocity β c needs 1/β. Raising it finds slower protons and nuclei, and widens the searches.
        /// Since they lose momentum, the pass's least pT is divided by 1 + 0.045 (factor − 1), for
        /// factors from 1 to 11.
        scattering_factor: f64 = 1.0 => 0.1..=100.0,
        /// The most points that a seed may share with better triplets of its pass, counting only the
        /// best triplet of each middle point. Raising it keeps more seeds for each particle.
        max_shared_points: u32 = 1 => 0..=3,
        /// The fewest hits that a track candidate needs. A candidate with a hit on every working module that
        /// it crosses needs only three.
        min_hits: u32 = 6 => 3..=256,
        /// The least log odds of a track candidate: the natural logarithm of how much likelier it is that its
        /// hits are from one particle than that they are unrelated. Lowering it keeps more short tracks, both
        /// true and fake.
        min_log_odds: f64 = 5.0 => -1000.0..=1000.0,
        /// The least score that a track candidate needs; see `finding.hit_score`. Unlike the log odds, the
        /// score does not depend on how crowded the modules are.
        min_score: f64 = 0.0 => -10000.0..=10000.0,
        /// Whether a track that ends before it leaves the detector or reaches the beam line is searched
        /// for again, with a kink after its last hit.
        follow_kinks: bool = true,
        /// The most holes between a candidate's first hit and the beam line. Raise it for displaced tracks.
        max_inner_holes: u32 = 2 => 0..=100,
        /// The least transverse momentum in this pass, in GeV. If set, it replaces `acceptance.min_pt`.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_pt: Option<f64> = None => 0.05..=10000.0,
        /// The greatest |η| in this pass. If set, it replaces `acceptance.max_eta`.
        #[serde(skip_serializing_if = "Option::is_none")]
        max_eta: Option<f64> = None => 0.01..=6.0,
        /// The greatest |d0| in this pass, in mm. If set, it replaces `acceptance.max_d0`.
        #[serde(skip_serializing_if = "Option::is_none")]
        max_d0: Option<f64> = None => 0.0..=1000.0,
        /// The greatest |z0| in this pass, in mm. If set, it replaces `acceptance.max_z0`.
        #[serde(skip_serializing_if = "Option::is_none")]
        max_z0: Option<f64> = None => 0.1..=10000.0,
    }
}

impl Pass {
    /// Returns the acceptance of this pass, which is `general` with the pass's own limits applied.
    pub fn acceptance(&self, general: &Acceptance) -> Acceptance {
        let loss = MOMENTUM_LOSS * (self.scattering_factor - 1.0).clamp(0.0, 10.0);
        Acceptance {
            min_pt: self.min_pt.unwrap_or(general.min_pt) / (1.0 + loss),
            max_eta: self.max_eta.unwrap_or(general.max_eta),
            max_d0: self.max_d0.unwrap_or(general.max_d0),
            max_z0: self.max_z0.unwrap_or(general.max_z0),
        }
    }

    /// Returns the pass that given seeds are followed with. It has the loosest cuts of all `passes`,
    /// and a `scattering_factor` of 1.
    pub fn for_given_seeds(passes: &[Self], general: &Acceptance) -> Self {
        let least = |of: &dyn Fn(&Self) -> f64| passes.iter().map(of).min_by(f64::total_cmp);
        let most = |of: &dyn Fn(&Self) -> f64| passes.iter().map(of).max_by(f64::total_cmp);
        Self {
            min_hits: passes.iter().map(|pass| pass.min_hits).min().unwrap_or_default(),
            min_log_odds: least(&|pass| pass.min_log_odds).unwrap_or_default(),
            min_score: least(&|pass| pass.min_score).unwrap_or_default(),
            follow_kinks: passes.iter().any(|pass| pass.follow_kinks),
            max_inner_holes: passes
                .iter()
                .map(|pass| pass.max_inner_holes)
                .max()
                .unwrap_or_default(),
            min_pt: least(&|pass| pass.acceptance(general).min_pt),
            max_d0: most(&|pass| pass.acceptance(general).max_d0),
            max_z0: most(&|pass| pass.acceptance(general).max_z0),
            ..Self::default()
        }
    }

    pub(super) fn check(&self, prefix: &str, finding: &Finding) -> Result<(), Error> {
        let invalid = |key, allowed| Err(Error::Config { key: format!("{prefix}{key}"), allowed });
        self.check_ranges(prefix)?;
        if self.min_hits > finding.max_hits {
            return invalid("min_hits", "at most `finding.max_hits`");
        }
        if self.max_radius < self.min_radius {
            return invalid("max_radius", "at least `min_radius`");
        }
        let [first, last] = self.middle_layers;
        if first < 2 || last < first || last > 100 {
            return invalid("middle_layers", "two numbers from 2 to 100, the lesser first");
        }
        Ok(())
    }
}
