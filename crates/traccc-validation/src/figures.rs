//! Computes efficiencies, rates and resolutions from the matching outcomes, overall and in bins.
//!
//! A *figure* is one number of the report with its error, not a plot. A *target* is a particle that
//! passes the cuts, and so ought to be found.

use crate::binning::Variable;
use crate::matching::Stage;
use crate::outcome::{FitOutcome, Outcomes, Residuals, TargetOutcome, TrackOutcome};
use crate::particle::PARAMETER_COUNT;
use crate::report::{Bin, Figure, Histogram, Section, Unit};
use crate::statistics::Sample;
use crate::{Cuts, Estimate};

/// The JSON key, displayed name and residual unit of each track parameter, in index order.
const PARAMETERS: [(&str, &str, Unit); PARAMETER_COUNT] = [
    ("d0", "d0", Unit::Length),
    ("z0", "z0", Unit::Length),
    ("phi", "φ", Unit::Angle),
    ("theta", "θ", Unit::Angle),
    ("qop_relative", "q/p", Unit::Relative),
];

pub fn figure(
    key: impl Into<String>,
    title: impl Into<String>,
    unit: Unit,
    estimate: Estimate,
) -> Figure {
    Figure { key: key.into(), title: title.into(), unit, estimate }
}

/// Returns the number of `targets` and their efficiency. Except for seeds, it adds the
/// double-majority efficiency and the mean completeness.
pub fn target_figures(targets: &[&TargetOutcome], stage: Stage) -> Vec<Figure> {
    let found = || targets.iter().filter_map(|target| target.completeness);
    let rate = |count| Estimate::rate(count, targets.len());
    let mut figures = vec![
        figure("targets", "targets", Unit::Count, Estimate::count(targets.len())),
        figure("efficiency", "efficiency", Unit::Fraction, rate(found().count())),
    ];
    if stage != Stage::Seeds {
        let double = rate(found().filter(|&fraction| fraction > 0.5).count());
        figures.extend([
            figure("double", "double-majority efficiency", Unit::Fraction, double),
            figure("complete", "completeness", Unit::Fraction, Sample::from_iter(found()).mean()),
        ]);
    }
    figures
}

/// Returns the number of `tracks`, their fake and duplicate rates, and the mean purity of those
/// that are matched.
fn track_figures(tracks: &[&TrackOutcome]) -> Vec<Figure> {
    let matched = || tracks.iter().filter_map(|track| track.matched.as_ref());
    let rate = |count| Estimate::rate(count, tracks.len());
    let duplicates = matched().filter(|m| m.is_duplicate).count();
    vec![
        figure("count", "count", Unit::Count, Estimate::count(tracks.len())),
        figure("fake_rate", "fake rate", Unit::Fraction, rate(tracks.len() - matched().count())),
        figure("duplicate_rate", "duplicate rate", Unit::Fraction, rate(duplicates)),
        figure(
            "purity",
            "purity",
            Unit::Fraction,
            Sample::from_iter(matched().map(|m| m.purity)).mean(),
        ),
    ]
}

/// Returns the numbers of successful and failed `fits`, each parameter's resolution and pulls, and
/// the median χ²/ndf.
fn fit_figures(fits: &[&FitOutcome]) -> Vec<Figure> {
    let fitted: Vec<_> = fits.iter().filter_map(|fit| fit.residuals.as_ref()).collect();
    let unfitted = fits.len() - fitted.len();
    let mut figures = vec![
        figure("tracks", "fitted targets", Unit::Count, Estimate::count(fitted.len())),
        figure("unfitted", "unfitted targets", Unit::Count, Estimate::count(unfitted)),
        figure(
            "unfitted_rate",
            "unfitted rate",
            Unit::Fraction,
            Estimate::rate(unfitted, fits.len()),
        ),
    ];
    if fitted.is_empty() {
        return figures;
    }
    for (i, (key, name, unit)) in PARAMETERS.into_iter().enumerate() {
        let measured = || fitted.iter().filter(|fit| fit.measures(i));
        let residuals: Sample = measured().map(|fit| fit.values[i]).collect();
        let pulls: Sample = measured().map(|fit| fit.pulls[i]).collect();
        let parameter_figures = [
            ("resolution", "resolution", unit, residuals.width()),
            ("pull_median", "pull median", Unit::Near(0.0), pulls.median()),
            ("pull_width", "pull width", Unit::Near(1.0), pulls.width()),
            ("pull_std", "pull standard deviation", Unit::Number, pulls.standard_deviation()),
            ("pull_beyond_3", "pulls beyond 3σ", Unit::Fraction, pulls.share_beyond(3.0)),
            ("pull_beyond_5", "pulls beyond 5σ", Unit::Fraction, pulls.share_beyond(5.0)),
        ];
        figures.extend(parameter_figures.map(|(part, title, unit, estimate)| {
            figure(format!("{key}/{part}"), format!("{name} {title}"), unit, estimate)
        }));
    }
    let chi2_ndf = fitted.iter().filter_map(|fit| fit.chi2_ndf).collect::<Sample>().median();
    if chi2_ndf.entries > 0 {
        figures.push(figure("median_chi2_ndf", "median χ²/ndf", Unit::Near(1.0), chi2_ndf));
    }
    figures
}

/// Pairs the bins of `variable` with their `figures`, and drops the empty ones.
pub fn bins(variable: Variable, figures: impl Iterator<Item = Vec<Figure>>) -> Vec<Bin> {
    (variable.edges().windows(2).zip(figures))
        .filter(|(_, figures)| figures.iter().any(|figure| figure.estimate.entries > 0))
        .map(|(edges, figures)| Bin {
            variable,
            edges: [edges[0], edges[1]],
            figures,
            is_plotted: false,
        })
        .collect()
}

/// Returns the bins of the plots, for items that are `split` over the fixed bins of `variable`.
pub fn plotted_bins<T>(
    variable: Variable,
    split: &[Vec<&T>],
    figures: impl Fn(&[&T]) -> Vec<Figure>,
) -> Vec<Bin> {
    let bins = variable.widened(split).into_iter();
    bins.map(|(edges, items)| Bin { variable, edges, figures: figures(&items), is_plotted: true })
        .collect()
}

/// Returns the report section with the efficiencies, fake rate and duplicate rate of one stage.
pub fn finding(outcomes: &Outcomes, stage: Stage, cuts: &Cuts) -> Section {
    let mut figures = Vec::new();
    for &pt in &cuts.pt {
        let targets: Vec<_> =
            outcomes.targets.iter().filter(|t| t.kinematics.is_above(pt)).collect();
        figures.extend(target_figures(&targets, stage).into_iter().map(|f| {
            figure(
                format!("{}_pt{pt}", f.key),
                format!("{}, pT > {pt} GeV", f.title),
                f.unit,
                f.estimate,
            )
        }));
    }
    let mean = |values: &[f64]| Sample::from_iter(values.iter().copied()).mean();
    figures.push(figure(
        "per_event",
        "count per event",
        Unit::Number,
        mean(&outcomes.tracks_per_event),
    ));
    figures.extend(track_figures(&Vec::from_iter(&outcomes.tracks)));
    let distances =
        outcomes.tracks.iter().filter_map(|track| Some(track.matched.as_ref()?.distance));
    figures.push(figure(
        "distance",
        "hit distance",
        Unit::Length,
        Sample::from_iter(distances).mean(),
    ));
    if stage != Stage::Seeds {
        figures.push(figure(
            "trackml_score",
            "TrackML score",
            Unit::Fraction,
            mean(&outcomes.trackml_scores),
        ));
    }

    let bins = Variable::KINEMATIC.map(|variable| {
        let targets = variable.split(&outcomes.targets, |target| Some(target.kinematics));
        let tracks = variable.split(&outcomes.tracks, |track| track.kinematics);
        let both = targets.iter().zip(&tracks);
        [
            bins(
                variable,
                both.map(|(a, b)| [target_figures(a, stage), track_figures(b)].concat()),
            ),
            plotted_bins(variable, &targets, |targets| target_figures(targets, stage)),
            plotted_bins(variable, &tracks, track_figures),
        ]
        .concat()
    });
    let title = ["Seeds", "Track candidates", "Tracks"][stage as usize];
    Section { key: stage.kind(), title, figures, bins: bins.concat(), pulls: Vec::new() }
}

/// Histograms the pulls of one parameter from −5 to 5, in bins of 0.25.
fn pull_histogram(fitted: &[&Residuals], parameter: usize) -> Histogram {
    let ((key, name, _), fitted) = (
        PARAMETERS[parameter],
        Vec::from_iter(fitted.iter().filter(|fit| fit.measures(parameter))),
    );
    let bins = (-20..20).map(|i| {
        let edges @ [low, high] = [i, i + 1].map(|edge| f64::from(edge) / 4.0);
        let count = fitted.iter().filter(|fit| (low..high).contains(&fit.pulls[parameter])).count();
        (edges, Estimate::rate(count, fitted.len()))
    });
    Histogram { key, title: format!("{name} pull"), bins: bins.collect() }
}

/// Returns the report section with the resolutions and pulls.
pub fn fitting(fits: &[FitOutcome]) -> Section {
    let bins = Variable::KINEMATIC.map(|variable| {
        let split = variable.split(fits, |fit| Some(fit.kinematics));
        [
            bins(variable, split.iter().map(|fits| fit_figures(fits))),
            plotted_bins(variable, &split, fit_figures),
        ]
        .concat()
    });
    let fitted: Vec<_> = fits.iter().filter_map(|fit| fit.residuals.as_ref()).collect();
    Section {
        key: "track_params",
        title: "Track parameters",
        figures: fit_figures(&Vec::from_iter(fits)),
        bins: bins.concat(),
        pulls: (0..PARAMETERS.len()).map(|i| pull_histogram(&fitted, i)).collect(),
    }
}

/// Returns the report section with the efficiency and the fits of electrons alone, if any target is one.
pub fn electrons(outcomes: &Outcomes) -> Option<Section> {
    const ELECTRON: u32 = 11;
    let targets =
        Vec::from_iter(outcomes.targets.iter().filter(|target| target.species == ELECTRON));
    let fits = Vec::from_iter(outcomes.fits.iter().filter(|fit| fit.species == ELECTRON));
    let mut figures = target_figures(&targets, Stage::Tracks);
    let is_shown = |figure: &Figure| {
        ["resolution", "pull_median", "pull_width"].iter().any(|end| figure.key.ends_with(end))
    };
    figures.extend(fit_figures(&fits).into_iter().filter(is_shown));
    (!targets.is_empty()).then_some(Section {
        key: "electrons",
        title: "Electrons",
        figures,
        bins: Vec::new(),
        pulls: Vec::new(),
    })
}
