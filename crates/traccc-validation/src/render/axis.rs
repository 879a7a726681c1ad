//! A plot axis that is either linear or logarithmic.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

#[derive(Clone, Copy)]
pub struct Axis {
    pub low: f64,
    pub high: f64,
    pub is_log: bool,
}

impl Axis {
    /// Returns an axis that spans `values`, extended at each end by the fraction `margin` of that
    /// span.
    pub fn around(values: impl Iterator<Item = f64> + Clone, is_log: bool, margin: f64) -> Self {
        let ends = [values.clone().reduce(f64::min), values.reduce(f64::max)];
        let unit = Self { low: 0.0, high: 1.0, is_log };
        let [low, high] = ends.map(|end| unit.scaled(end.unwrap_or(1.0)));
        // If all values are equal, the axis gets a width of one unit, or of one decade.
        let margin = if high - low > 1e-9 { margin * (high - low) } else { 0.5 };
        Self { low: unit.unscaled(low - margin), high: unit.unscaled(high + margin), is_log }
    }

    /// Converts `value` to the coordinate in which the axis is linear. `unscaled` is the inverse.
    fn scaled(&self, value: f64) -> f64 {
        if self.is_log { value.log10() } else { value }
    }

    fn unscaled(&self, value: f64) -> f64 {
        if self.is_log { 10f64.powf(value) } else { value }
    }

    /// Returns the value that is drawn at this `fraction` of the way through a bin.
    pub fn inside(&self, [low, high]: [f64; 2], fraction: f64) -> f64 {
        self.unscaled(self.scaled(low) + fraction * (self.scaled(high) - self.scaled(low)))
    }

    /// Returns at most `most` + 1 evenly spaced ticks. Plotters' own ticks can omit the last one,
    /// which for an efficiency is 100 %.
    fn even_ticks(&self, most: usize) -> Vec<f64> {
        let least = (self.high - self.low) / most as f64;
        let steps = [1.0, 2.0, 5.0, 10.0].map(|step| step * 10f64.powf(least.log10().floor()));
        let step = steps.into_iter().find(|&step| step >= least).unwrap_or(least);
        let ticks = (0..=most).map(|i| ((self.low / step).ceil() + i as f64) * step);
        ticks.filter(|&tick| tick <= self.high).collect()
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let [at, low, high] = [*value, self.low, self.high].map(|value| self.scaled(value));
        from + (((at - low) / (high - low)).clamp(0.0, 1.0) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.max_num_points() == 0 {
            return Vec::new();
        } else if !self.is_log || self.high < 5.0 * self.low {
            return self.even_ticks(hint.max_num_points());
        }
        // An axis of more than three decades has ticks only at the powers of ten.
        let steps: &[f64] = if self.high > 1e3 * self.low { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let ticks =
            (-9..=9).flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
        ticks.filter(|tick| (self.low * 0.999..self.high * 1.001).contains(tick)).collect()
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Axis {
    fn format(value: &f64) -> String {
        // Rounding to nine decimals hides floating-point error, and adding 0 turns −0 into 0.
        ((value * 1e9).round() / 1e9 + 0.0).to_string()
    }
}
