//! Says why a particle was missed.

use crate::{Conditions, Config};
use traccc_validation::{LossStage, MissedParticle};

/// Returns the cut of `config` that puts `particle` outside the acceptance of every pass, if one does.
pub fn failed_cut(
    particle: &MissedParticle,
    config: &Config,
    conditions: &Conditions,
) -> Option<String> {
    let ([d0, z0, phi, theta, qop], [x, y, z]) = (particle.perigee, conditions.beam_spot);
    let passes =
        Vec::from_iter(config.passes.iter().map(|pass| pass.acceptance(&config.acceptance)));
    let stated = config.passes.iter().map(|pass| pass.min_pt.unwrap_or(config.acceptance.min_pt));
    let least_pt = stated.min_by(f64::total_cmp)?;
    if (libm::sin(theta) / qop).abs() < least_pt {
        return Some(format!("its pT is below min_pt, {least_pt} GeV"));
    }
    let values = [
        ("|η|", "max_eta", "", libm::asinh(1.0 / libm::tan(theta))),
        ("|d0|", "max_d0", " mm", d0 + x * libm::sin(phi) - y * libm::cos(phi)),
        ("|z0|", "max_z0", " mm", z0 - z),
    ];
    values.into_iter().enumerate().find_map(|(index, (name, key, unit, value))| {
        let limits = passes.iter().map(|own| [own.max_eta, own.max_d0, own.max_z0][index]);
        let widest = limits.max_by(f64::total_cmp)?;
        (value.abs() > widest).then(|| format!("its {name} is above {key}, {widest}{unit}"))
    })
}

/// Returns the stage that lost `particle`, and what happened there.
pub fn stage(particle: &MissedParticle) -> &'static str {
    match particle.progress.lost_in() {
        Some(LossStage::Clustering) => {
            "clustering: three or more of its clusters are merged or missing"
        }
        Some(LossStage::Seeding) => "seeding: no seed consists of its measurements",
        Some(LossStage::Finding) => {
            "track finding: it has a seed, but no candidate has most of its measurements"
        }
        Some(LossStage::Ambiguity) => "ambiguity resolution: its candidate was not kept",
        Some(LossStage::Fit | LossStage::ShortTrack) => {
            "the fit: too few of its hits are left on its track"
        }
        Some(LossStage::Unknown) | None => {
            "seeding, finding or ambiguity resolution; reco --candidates tells which"
        }
    }
}
