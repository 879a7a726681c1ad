//! Renders the lost particles as a CSV table.

use crate::Report;
use crate::losses::{LostParticle, Progress};
use crate::particle::Kinematics;

const HEADER: &str = "event,particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,\
    particle_id_subpart,particle_type,pt,eta,phi,jet_dr,stage,measurements,merged,missing,seeds,\
    on_candidate,on_track\n";

/// Formats a value that may be unknown. The field is then empty.
fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn row(particle: &LostParticle) -> String {
    let LostParticle { event, barcode, pdg, kinematics, jet_distance, progress, stage } = particle;
    let Progress { measurements, merged, missing, seeds, on_candidate, on_track, .. } = *progress;
    let Kinematics { pt, eta, phi } = kinematics;
    format!(
        "{event},{},{pdg},{pt:.4},{eta:.4},{phi:.4},{},{},{measurements},{merged},{missing},{},{},\
         {on_track}\n",
        barcode.map(|part| part.to_string()).join(","),
        optional(jet_distance.map(|distance| format!("{distance:.5}"))),
        stage.key(),
        optional(seeds),
        optional(on_candidate),
    )
}

impl Report {
    /// Returns a CSV table with a row for each target that the main results have lost, and the
    /// stage that lost it. Returns `None` if they have no tracks.
    pub fn lost_particles(&self) -> Option<String> {
        self.results.section("losses")?;
        Some(HEADER.to_owned() + &String::from_iter(self.results.lost.iter().map(row)))
    }
}
