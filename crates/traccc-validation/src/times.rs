//! Compares the times of tracks and vertices with the true ones.

use crate::Estimate;
use crate::figures::figure;
use crate::outcome::FitOutcome;
use crate::report::{Figure, Section, Unit};
use crate::statistics::Sample;

/// The JSON key, the name and the PDG code of each kind of particle whose times are reported.
const SPECIES: [(&str, &str, u32); 5] = [
    ("pions", "pion", 211),
    ("kaons", "kaon", 321),
    ("protons", "proton", 2212),
    ("muons", "muon", 13),
    ("electrons", "electron", 11),
];

/// Returns the residual and the pull of a time with its variance.
pub fn residual_and_pull([time, variance]: [f64; 2], true_time: f64) -> [f64; 2] {
    [time - true_time, (time - true_time) / variance.sqrt()]
}

/// Returns the figures of some times, each a residual with its pull, or none if there are no times.
pub fn figures(key: &str, name: &str, times: &[[f64; 2]]) -> Vec<Figure> {
    let [residuals, pulls] = [0, 1].map(|i| Sample::from_iter(times.iter().map(|time| time[i])));
    let figures = [
        ("resolution", "resolution", Unit::Time, residuals.width()),
        ("pull_median", "pull median", Unit::Near(0.0), pulls.median()),
        ("pull_width", "pull width", Unit::Near(1.0), pulls.width()),
    ];
    let figures = figures.into_iter().filter(|_| !times.is_empty());
    figures
        .map(|(part, title, unit, value)| {
            figure(format!("{key}/{part}"), format!("{name} {title}"), unit, value)
        })
        .collect()
}

/// Returns the report section with the tracks' times, if any has one.
pub fn section(fits: &[FitOutcome]) -> Option<Section> {
    let timed = fits.iter().filter(|fit| fit.time.is_some()).count();
    let mut all =
        vec![figure("tracks", "primary targets with a time", Unit::Count, Estimate::count(timed))];
    for (key, name, species) in SPECIES {
        let times = fits.iter().filter(|fit| fit.species == species).filter_map(|fit| fit.time);
        all.extend(figures(key, &format!("{name} time"), &Vec::from_iter(times)));
    }
    (timed > 0).then_some(Section {
        key: "times",
        title: "Track times",
        figures: all,
        bins: Vec::new(),
        pulls: Vec::new(),
    })
}
