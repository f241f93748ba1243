//! A chart's ranges, and the values that are marked along them.

use boskage_tensor_core::calendar::format_timestamp;

use crate::figures::significant;

pub struct Axis {
    pub(super) title: String,
    /// The values at the left or bottom end, and at the other.
    pub(super) ends: (f64, f64),
    pub(super) ticks: Vec<(f64, String)>,
    pub(super) has_names: bool,
}

impl Axis {
    /// An axis that holds all the finite ones of these values.
    pub fn numbers(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        let (marks, step) = round_values(low, high, 0.0);
        let ticks = marks.into_iter().map(|value| (value, tick(value, step, high.max(-low))));
        let margin = 0.03 * (high - low);
        let ends = (if low == 0.0 { 0.0 } else { low - margin }, high + margin);
        Self { title: title.to_owned(), ends, ticks: ticks.collect(), has_names: false }
    }

    /// As [`Axis::numbers`], marked at whole numbers only.
    pub fn counts(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let mut axis = Self::numbers(title, values);
        let (marks, step) = round_values(axis.ends.0, axis.ends.1, 1.0);
        let largest = axis.ends.1.max(-axis.ends.0);
        axis.ticks = marks.into_iter().map(|value| (value, tick(value, step, largest))).collect();
        axis
    }

    /// From 0 to 1.
    pub fn shares(title: &str) -> Self {
        Self { ends: (0.0, 1.0), ..Self::numbers(title, [0.0, 1.0]) }
    }

    /// Shares, each given as its logarithm to the base 10.
    pub fn log_shares(title: &str, logarithms: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(logarithms);
        let ends = (low - 0.15, (high + 0.15).min(0.02));
        let steps: &[f64] = if ends.1 - ends.0 > 2.0 { &[1.0, 3.0] } else { &[1.0, 2.0, 5.0] };
        let shares =
            (-9..=0).flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
        let ticks =
            shares.map(|share| (share.log10(), format!("{}%", significant(100.0 * share, 1))));
        let ticks = ticks.filter(|(at, _)| (ends.0..=ends.1).contains(at)).collect();
        Self { title: title.to_owned(), ends, ticks, has_names: false }
    }

    /// Days since 1970.
    pub fn dates(title: &str, days: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extent(days);
        let in_days = high - low > 3.0;
        let mark = |share: f64| {
            let day = low + share * (high - low);
            let day = if in_days { day.round() } else { (day * 1440.0).round() / 1440.0 };
            (day, format_timestamp(day).chars().take(16).collect())
        };
        let shares: &[f64] = if in_days { &[0.15, 0.5, 0.85] } else { &[0.25, 0.75] };
        Self {
            ticks: shares.iter().copied().map(mark).collect(),
            ..Self::numbers(title, [low, high])
        }
    }

    /// A band for each name, at 0, 1 and so on from the left.
    pub fn names(title: &str, names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> = (0..).map(f64::from).zip(names).collect();
        let ends = (-0.5, ticks.len().max(1) as f64 - 0.5);
        Self { title: title.to_owned(), ends, ticks, has_names: true }
    }

    /// As [`Axis::names`], from the top.
    pub fn rows(title: &str, names: impl IntoIterator<Item = String>) -> Self {
        let axis = Self::names(title, names);
        Self { ends: (axis.ends.1, axis.ends.0), ..axis }
    }

    /// Adds a named place before the low end, and returns the value that stands for it.
    pub fn place_before(&mut self, name: &str) -> f64 {
        let low = self.ends.0;
        let span = self.ends.1 - self.ends.0;
        self.ticks.retain(|(value, _)| *value > low + 0.02 * span);
        self.ticks.push((low - 0.14 * span, name.to_owned()));
        self.ends.0 -= 0.22 * span;
        low - 0.14 * span
    }

    /// Leaves room for labels past the high end.
    pub fn widened(mut self, share: f64) -> Self {
        self.ends.1 += share * (self.ends.1 - self.ends.0);
        self
    }

    /// How far along the axis a value lies, from 0 to 1. One past an end lies on it.
    pub(super) fn share(&self, value: f64) -> f64 {
        ((value - self.ends.0) / (self.ends.1 - self.ends.0)).clamp(0.0, 1.0)
    }
}

/// The value below which this share of the finite ones lies.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().filter(|value| value.is_finite()).collect();
    let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
    *values.select_nth_unstable_by((share * last as f64).round() as usize, f64::total_cmp).1
}

/// The least and greatest finite value, never equal.
fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let (low, high) = finite.fold((f64::MAX, f64::MIN), |(l, h), v| (l.min(v), h.max(v)));
    match high - low {
        _ if high < low => (0.0, 1.0),
        span if span > 1e-9 * high.abs().max(1e-30) => (low, high),
        _ => (low - 0.5f64.max(0.05 * low.abs()), high + 0.5f64.max(0.05 * high.abs())),
    }
}

/// Up to seven multiples of a round step, and that step.
fn round_values(low: f64, high: f64, least_step: f64) -> (Vec<f64>, f64) {
    let rough = ((high - low) / 6.0).max(least_step);
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|times| times * power).into_iter().find(|step| *step >= rough);
    let step = step.unwrap_or(10.0 * power);
    let multiples = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
    (multiples.map(|multiple| multiple as f64 * step).collect(), step)
}

fn tick(value: f64, step: f64, largest: f64) -> String {
    let decimals = |step: f64| (-step.log10() - 1e-9).ceil().max(0.0) as usize;
    let (unit, suffix) = match largest {
        _ if value == 0.0 => return "0".to_owned(),
        1e12.. | ..1e-4 => {
            let digits = decimals(step / 10f64.powf(value.abs().log10().floor()));
            return format!("{value:.digits$e}").replace('-', "−");
        }
        1e9.. if step >= 1e7 => (1e9, "G"),
        1e6.. if step >= 1e4 => (1e6, "M"),
        1e4.. if step >= 1e3 => (1e3, "k"),
        _ => (1.0, ""),
    };
    format!("{:.*}{suffix}", decimals(step / unit), value / unit).replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::Axis;

    #[test]
    fn ticks_are_round_and_differ_at_any_scale() {
        let ticks = |values: &[f64]| {
            let ticks = Axis::numbers("", values.iter().copied()).ticks.into_iter();
            Vec::from_iter(ticks.map(|(_, text)| text)).join(" ")
        };
        assert_eq!(ticks(&[0.0, 1.0]), "0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(ticks(&[-120e3, 260e3, f64::NAN]), "−100k 0 100k 200k");
        assert_eq!(ticks(&[2007.0, 2009.0]), "2007.0 2007.5 2008.0 2008.5 2009.0");
        assert_eq!(ticks(&[1e-7, 3e-7]), "1.0e−7 1.5e−7 2.0e−7 2.5e−7 3.0e−7");
        assert_eq!(Axis::counts("", [0.0, 5e16]).ticks[1].1, "1e16");
        assert_eq!(ticks(&[3.0]), "2.6 2.8 3.0 3.2 3.4");
        assert_eq!(ticks(&[f64::INFINITY]), ticks(&[0.0, 1.0]));
    }
}
