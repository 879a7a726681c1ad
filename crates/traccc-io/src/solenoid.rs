//! Computes the magnetic field of an ideal solenoid.

use std::f64::consts::PI;

use traccc_model::{Error, MagneticField};

/// The number of grid steps of the map in one coil radius.
const STEPS: u32 = 48;
/// The number of points of the midpoint rule with which [`current_sheet`] integrates over φ from 0
/// to π. The rule converges geometrically, though slowly near the winding.
const ANGLES: u32 = 96;

/// Returns B_r and B_z of a cylindrical current sheet of unit radius, in units of μ₀K/2π, where K
/// is the current per length.
///
/// This is the Biot-Savart law, integrated along z in closed form. With d² = 1 + r² − 2r cos φ and
/// ζ± = z ± `half_length`, and with \[f\] = f(ζ₊) − f(ζ₋):
///
/// B_r = −∫ cos φ \[1/√(d² + ζ²)\] dφ and B_z = ∫ (1 − r cos φ)/d² \[ζ/√(d² + ζ²)\] dφ, for φ from
/// 0 to π.
fn current_sheet(r: f64, z: f64, half_length: f64) -> [f64; 2] {
    let mut field = [0.0; 2];
    for step in 0..ANGLES {
        let cos = libm::cos((f64::from(step) + 0.5) * PI / f64::from(ANGLES));
        let d_squared = 1.0 + r * r - 2.0 * r * cos;
        for (end, sign) in [(z + half_length, 1.0), (z - half_length, -1.0)] {
            let term = sign * PI / f64::from(ANGLES) / (d_squared + end * end).sqrt();
            field = [field[0] - cos * term, field[1] + (1.0 - r * cos) / d_squared * end * term];
        }
    }
    field
}

/// Returns an r-z map of the field inside a thin coil along z with no iron, which has `tesla` at
/// its centre.
///
/// `radius` and `length` are in mm. The map reaches half a radius beyond each end. Fails unless
/// `tesla` is finite, `radius` is positive, and the length is from 0.01 to 100 radii.
pub fn solenoid(tesla: f64, radius: f64, length: f64) -> Result<MagneticField, Error> {
    if !(tesla.is_finite() && radius > 0.0 && (0.01..=100.0).contains(&(length / radius))) {
        return Err(Error::Field(
            "a solenoid needs a finite strength, and a length of 0.01 to 100 radii",
        ));
    }
    // These lengths are in coil radii. `scale` converts the sheet's field to tesla, and the nodes
    // along z are numbered from `-last` to `last`.
    let (half_length, step) = (0.5 * length / radius, 1.0 / f64::from(STEPS));
    let (scale, last) = (
        tesla / current_sheet(0.0, 0.0, half_length)[1],
        ((half_length + 0.5) / step).ceil() as i32,
    );
    let nodes = (0..STEPS)
        .flat_map(|r| (-last..=last).map(move |z| (f64::from(r) * step, f64::from(z) * step)));
    let values = nodes.map(|(r, z)| current_sheet(r, z, half_length).map(|b| b * scale)).collect();
    let reach = f64::from(last) * step * radius;
    MagneticField::rz_map(
        [0.0, -reach],
        [(1.0 - step) * radius, reach],
        [STEPS, 2 * last as u32 + 1],
        values,
    )
}
