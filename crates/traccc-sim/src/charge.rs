//! The electric charge that a PDG code implies.
//!
//! A code has the digits `n n_r n_L q1 q2 q3 J` of the Monte Carlo particle numbering scheme in the
//! Review of Particle Physics. Codes that the scheme leaves to generators follow Pythia 8.

/// The PDG codes of nuclei, which have the digits 10LZZZAAAI.
pub(crate) const NUCLEI: std::ops::Range<u32> = 1_000_000_000..1_100_000_000;

/// Returns the charge in e, or `None` if the code is not known. Authors of new models number their
/// particles freely, so no charge can be inferred from the digits of an unknown code.
pub(crate) fn charge(pdg: i32) -> Option<f64> {
    let code = pdg.unsigned_abs();
    let thirds = if NUCLEI.contains(&code) {
        let (protons, nucleons) = (code / 10_000 % 1000, code / 10 % 1000);
        (protons <= nucleons && nucleons > 0).then_some(3 * protons as i32)?
    } else if code % 10_000 <= 100 {
        elementary(code / 10_000, code % 10_000)?
    } else {
        composite(code)?
    };
    Some(f64::from(thirds * pdg.signum()) / 3.0)
}

/// Returns the charge of a quark in thirds of e. Flavours 7 and 8 are a fourth generation.
fn quark(flavour: u32) -> Option<i32> {
    (1..=8).contains(&flavour).then_some(if flavour.is_multiple_of(2) { 2 } else { -1 })
}

/// Returns the charge in thirds of e of the elementary particle with the code `family` × 10,000 +
/// `number`. Family 0 includes the Standard Model. In the other families, `number` is mostly the
/// code of the particle's Standard Model partner.
fn elementary(family: u32, number: u32) -> Option<i32> {
    let is_fermion = matches!(number, 1..=6 | 11..=16);
    let is_known = match family {
        0 => matches!(number, 1..=8 | 11..=18 | 21..=25 | 32..=37 | 39..=42 | 45 | 46 | 51..=60),
        // Superpartners.
        100 => is_fermion || matches!(number, 21..=25 | 35 | 37 | 39 | 45),
        // Right-handed sfermions, and excited fermions.
        200 | 400 => is_fermion,
        // The coloron of technicolour.
        310 => number == 21,
        // Hidden-valley particles that also have Standard Model charges, and the valley's bosons.
        490 => is_fermion || matches!(number, 21..=23),
        // Kaluza-Klein excitations.
        500 | 510 | 520 | 610 | 620 => is_fermion || matches!(number, 21..=25 | 39),
        // Left-right symmetry. Its Higgs bosons are doubly charged.
        990 if matches!(number, 41 | 42) => return Some(6),
        990 => matches!(number, 12 | 14 | 16 | 23 | 24),
        _ => false,
    };
    is_known.then_some(match number {
        1..=8 => quark(number)?,
        11 | 13 | 15 | 17 => -3,
        // 56, 57 and 59 are the charged partners of dark matter, and 42 is a leptoquark.
        24 | 34 | 37 | 56 | 57 => 3,
        42 => -1,
        59 => 6,
        _ => 0,
    })
}

/// Returns the charge in thirds of e of a hadron, a diquark or an R-hadron.
fn composite(code: u32) -> Option<i32> {
    let [n, n_r, n_l, q1, q2, q3, j] =
        [6, 5, 4, 3, 2, 1, 0].map(|place| code / 10u32.pow(place) % 10);
    let sum = |flavours: &[u32]| flavours.iter().map(|&flavour| quark(flavour)).sum();
    // Where the heavier quark of a meson is of the down type, as in K⁺ and B⁺, the positive code
    // has it as the antiquark.
    let meson = || Some((quark(q2)? - quark(q3)?) * if q2 % 2 == 1 { -1 } else { 1 });
    let hadron = || match [q1, q2, q3] {
        [0, ..] if q2 >= q3 && j % 2 == 1 => meson(),
        [_, _, 0] if q1 >= q2 && j % 2 == 1 => sum(&[q1, q2]),
        _ if j % 2 == 0 && j > 0 => sum(&[q1, q2, q3]),
        _ => None,
    };
    match [n, n_r, n_l, q1, q2] {
        _ if code >= 10_000_000 => None,
        // The reggeon, K⁰_L, K⁰_S, the pomeron, and the gluinoball.
        _ if matches!(code, 110 | 130 | 310 | 990 | 1_000_993) => Some(0),
        [0, ..] | [9, 0..=8, ..] => hadron(),
        // A squark with an antiquark or with a diquark. The positive code always has the squark.
        [1, 0, 0, 0, _] if j == 2 => Some(quark(q2)? - quark(q3)?),
        [1, 0, 0, 1..=6, _] if j % 2 == 1 => sum(&[q1, q2, q3]),
        // A gluino with a meson or with a baryon.
        [1, 0, 0, 9, _] if q2 >= q3 && j == 3 => meson(),
        [1, 0, 9, ..] if j == 4 => sum(&[q1, q2, q3]),
        // Mesons of technicolour.
        [3, 0..=4, 0, 0, _] => hadron(),
        // The quarks and hadrons of a hidden valley have no electric charge, whatever their digits.
        [4, 9, 0, ..] => Some(0),
        _ => None,
    }
}
