//! The field of an ideal solenoid.

use std::f64::consts::PI;

use traccc_model::{Error, MagneticField};

/// Of the map, in a radius.
const STEPS: u32 = 48;
/// Of the midpoint rule over half a turn. It converges geometrically, if slowly at the winding.
const ANGLES: u32 = 96;

/// B_r and B_z of a current sheet of unit radius, in μ₀ K/2π: Biot-Savart, integrated along z in closed form.
fn sheet(r: f64, z: f64, half_length: f64) -> [f64; 2] {
    let mut field = [0.0; 2];
    for step in 0..ANGLES {
        let cos = libm::cos((f64::from(step) + 0.5) * PI / f64::from(ANGLES));
        let across = 1.0 + r * r - 2.0 * r * cos;
        for (end, sign) in [(z + half_length, 1.0), (z - half_length, -1.0)] {
            let term = sign * PI / f64::from(ANGLES) / (across + end * end).sqrt();
            field = [field[0] - cos * term, field[1] + (1.0 - r * cos) / across * end * term];
        }
    }
    field
}

/// An r-z map of the inside of a thin coil along z, with no iron, that has `tesla` at its centre. Its
/// `radius` and `length` are in mm. The map reaches half a radius beyond either end.
pub fn solenoid(tesla: f64, radius: f64, length: f64) -> Result<MagneticField, Error> {
    if !(tesla.is_finite() && radius > 0.0 && (0.01..=100.0).contains(&(length / radius))) {
        return Err(Error::Field(
            "a solenoid needs a finite strength, and a length of 0.01 to 100 radii",
        ));
    }
    let (half_length, step) = (0.5 * length / radius, 1.0 / f64::from(STEPS));
    let (scale, last) =
        (tesla / sheet(0.0, 0.0, half_length)[1], ((half_length + 0.5) / step).ceil() as i32);
    let nodes = (0..STEPS)
        .flat_map(|r| (-last..=last).map(move |z| (f64::from(r) * step, f64::from(z) * step)));
    let values = nodes.map(|(r, z)| sheet(r, z, half_length).map(|b| b * scale)).collect();
    let reach = f64::from(last) * step * radius;
    MagneticField::rz_map(
        [0.0, -reach],
        [(1.0 - step) * radius, reach],
        [STEPS, 2 * last as u32 + 1],
        values,
    )
}
