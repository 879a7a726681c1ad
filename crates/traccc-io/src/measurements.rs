//! Reads the measurements of an event from a table.

use traccc_model::{Detector, Event};

use crate::table::{Number, Table, Value};
use crate::{Error, Source};

/// ACTS's `local_key`: bit 1 (value 2) is set if local0 is measured, and bit 2 (value 4) if local1
/// is.
struct LocalKey(u32);

impl Value for LocalKey {
    const KIND: &'static str = u32::KIND;

    /// ACTS writes the key as one raw byte, and other programs write it as digits.
    fn parse(text: &str) -> Option<Self> {
        match text.trim().as_bytes() {
            &[byte] if !byte.is_ascii_digit() => Some(Self(byte.into())),
            _ => u32::parse(text).map(Self),
        }
    }

    fn from_number(number: Number) -> Option<Self> {
        u32::from_number(number).map(Self)
    }
}

/// Returns the `local_key` and the variances to write for `variance`, in which a coordinate that is
/// not measured has an infinite variance. That variance is written as 0.
#[doc(hidden)]
#[inline]
pub fn keyed_variance(variance: [f64; 2]) -> (u8, [f64; 2]) {
    let key = 2 * u8::from(variance[0].is_finite()) + 4 * u8::from(variance[1].is_finite());
    (key, variance.map(|v| if v.is_finite() { v } else { 0.0 }))
}

/// Reads a `-measurements.csv` of ACTS or of this tracker. Results number the measurements by their
/// rows, from 0.
///
/// If there is no column `local_key`, both coordinates count as measured. A detector that measures time needs
/// `time` and `var_time` too, and a variance of 0 there stands for no time. Fails if the table is
/// malformed, names an unknown module, or has a position or a variance out of range.
pub fn read_measurements(source: &Source, detector: &Detector) -> Result<Event, Error> {
    let names = ["geometry_id", "local0", "local1", "var_local0", "var_local1"];
    let table = Table::read_one_event(source, &names)?;
    let ([module, local0, local1, var0, var1], local_key) =
        (table.columns(names)?, table.optional("local_key")?);
    let time = detector.has_time().then(|| table.columns(["time", "var_time"])).transpose()?;
    let mut event = Event::of_measurements(detector);
    table.for_each_row(|row| {
        let LocalKey(key) = local_key.map_or(Ok(LocalKey(u32::MAX)), |column| row.get(column))?;
        let (mut local, mut variance) = ([0.0; 2], [f64::INFINITY; 2]);
        for (axis, columns) in [[local0, var0], [local1, var1]].into_iter().enumerate() {
            if key & 2 << axis != 0 {
                [local[axis], variance[axis]] = row.get_all(columns)?;
            }
        }
        let [time, time_variance] = time.map_or(Ok([0.0; 2]), |columns| row.get_all(columns))?;
        let time = [time, if time_variance == 0.0 { f64::INFINITY } else { time_variance }];
        event
            .timed_measurement(row.get(module)?, local, variance, time)
            .map_err(|cause| row.error(cause))
    })?;
    let event = event.try_build().map_err(|cause| Error::in_file(source, cause))?;
    event.check_times(detector).map_err(|cause| Error::in_file(source, cause))?;
    Ok(event)
}
