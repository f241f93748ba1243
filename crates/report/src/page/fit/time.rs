//! Labels and predictions over time.

use boskage_gbdt_core::Model;

use super::Outcomes;
use crate::page::draw::{Axis, Ink, Plot, Point, Size};
use crate::page::html::Card;

const MOST_STEPS: usize = 160;
/// A mean of fewer classes or counts than this is mostly noise.
const ROWS_FOR_A_RATE: usize = 200;

/// One row's time, weight, label and prediction.
type Row = [f64; 4];

impl Outcomes<'_> {
    /// The chart, if the rows have times and the model predicts an amount or one probability.
    /// `earlier` are the rows that it trained on.
    pub fn over_time(&self, earlier: Option<&Outcomes<'_>>, model: &Model) -> Option<Card> {
        let is_probability = model.parts().takes_threshold();
        (is_probability || model.parts().predicts_one_amount()).then_some(())?;
        let timeline = self.tasks.first()?.timeline();
        // Rows that are split by time without a time column are in its order.
        (timeline.is_some() || earlier.is_some()).then_some(())?;
        let later = self.in_order(model);
        let earlier = earlier.map(|rows| rows.in_order(model)).unwrap_or_default();
        let (start, end) = (earlier.first().or(later.first())?[0], later.last()?[0]);
        let is_rate = is_probability || super::has_counts(model);
        let steps = if is_rate { self.rows() / ROWS_FOR_A_RATE } else { MOST_STEPS };
        let span = if is_rate { end - later[0][0] } else { end - start };
        let step =
            (span / steps.clamp(4, MOST_STEPS) as f64).max((end - start) / MOST_STEPS as f64);
        let [before, after] = [&earlier, &later].map(|rows| means(rows, step));

        let (name, ends) = (timeline.map_or("row", |own| &own.column), [start, end]);
        let are_dates = timeline.is_some_and(|own| own.are_dates);
        let x = if are_dates { Axis::dates(name, ends) } else { Axis::numbers(name, ends) };
        let values = before.iter().chain(&after).flatten().map(|point| point.1);
        let mut plot = Plot::new(Size::WHOLE, x, Axis::numbers("mean", values));
        for [actual, predicted] in [before, after] {
            for (ink, points) in [(Ink::FIRST, actual), (Ink::SECOND, predicted)] {
                if points.len() < 12 { plot.knotted(ink, &points) } else { plot.line(ink, points) }
            }
        }
        let mut legend = vec![(Ink::FIRST, "actual"), (Ink::SECOND, "predicted")];
        let mut caption = "Each point is the mean of the rows in a stretch of time.".to_owned();
        if !earlier.is_empty() {
            plot.vertical(later[0][0]);
            legend.push((Ink::Guide, "start of the held-out rows"));
            caption += " The model trained on those left of the dashed line, so only those to the \
                        right show how it forecasts.";
        }
        Some(Card::new("Over time", caption, plot).legend(legend).wide())
    }

    fn in_order(&self, model: &Model) -> Vec<Row> {
        let by_order = || self.input_rows().map(|row| row as f64 + 1.0).collect();
        let times: Option<Vec<_>> = self.tasks.iter().map(|task| task.times()).collect();
        let times: Vec<f64> = times.map_or_else(by_order, |times| times.concat());
        let (predictions, labels) = &self.exact;
        let row = |(at, &time): (usize, &f64)| {
            [time, self.weights[at].into(), labels[[at, 0]], predictions[[at, model.outputs() / 2]]]
        };
        let mut rows = Vec::from_iter(times.iter().enumerate().map(row));
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        rows
    }
}

/// The mean label and the mean prediction in each stretch of this length.
fn means(rows: &[Row], step: f64) -> [Vec<Point>; 2] {
    let stretch = |row: &Row| ((row[0] - rows[0][0]) / step * (1.0 - 1e-9)) as usize;
    let stretches = || rows.chunk_by(|a, b| stretch(a) == stretch(b));
    let mean = |rows: &[Row], of: usize| {
        rows.iter().map(|row| row[1] * row[of]).sum::<f64>()
            / rows.iter().map(|r| r[1]).sum::<f64>()
    };
    [2, 3].map(|of| stretches().map(|rows| (mean(rows, 0), mean(rows, of))).collect())
}
