//! Labels and predictions over time.

use boskage_gbdt_core::Model;

use super::Outcomes;
use crate::page::draw::{Axis, Colour, Plot, Point, Size};
use crate::page::html::Card;

const MOST_STEPS: usize = 160;
/// A mean of fewer classes or counts than this is mostly noise.
const ROWS_FOR_A_RATE: usize = 200;

struct Row {
    time: f64,
    weight: f64,
    label: f64,
    prediction: f64,
}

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
        let (start, end) = (earlier.first().or(later.first())?.time, later.last()?.time);
        let is_rate = is_probability || super::has_counts(model);
        let steps = if is_rate { self.rows() / ROWS_FOR_A_RATE } else { MOST_STEPS };
        let span = if is_rate { end - later[0].time } else { end - start };
        let step =
            (span / steps.clamp(4, MOST_STEPS) as f64).max((end - start) / MOST_STEPS as f64);
        let [before, after] = [&earlier, &later].map(|rows| means(rows, step));

        let (name, ends) = (timeline.map_or("row", |own| &own.column), [start, end]);
        let are_dates = timeline.is_some_and(|own| own.are_dates);
        let x = if are_dates { Axis::dates(name, ends) } else { Axis::numbers(name, ends) };
        let values = before.iter().chain(&after).flatten().map(|point| point.1);
        let mut plot = Plot::new(Size::WHOLE, x, Axis::numbers("mean", values));
        for [actual, predicted] in [before, after] {
            plot.curve(Colour::FIRST, &actual);
            plot.curve(Colour::SECOND, &predicted);
        }
        let mut legend = vec![(Colour::FIRST, "actual"), (Colour::SECOND, "predicted")];
        let mut caption = "Each point is the mean of the rows in one period.".to_owned();
        if !earlier.is_empty() {
            plot.vertical(later[0].time);
            legend.push((Colour::Guide, "start of the held-out rows"));
            caption += " The model was trained on the rows left of the dashed line, so only those \
                        to the right show how well it forecasts.";
        }
        Some(Card::new("Over time", caption, plot).legend(legend).wide())
    }

    fn in_order(&self, model: &Model) -> Vec<Row> {
        let by_order = || self.input_rows().map(|row| row as f64 + 1.0).collect();
        let times: Option<Vec<_>> = self.tasks.iter().map(|task| task.times()).collect();
        let times: Vec<f64> = times.map_or_else(by_order, |times| times.concat());
        let row = |(at, &time): (usize, &f64)| Row {
            time,
            weight: self.weights[at].into(),
            label: self.exact_labels[[at, 0]],
            prediction: self.exact_predictions[[at, model.outputs() / 2]],
        };
        let mut rows = Vec::from_iter(times.iter().enumerate().map(row));
        rows.sort_by(|a, b| a.time.total_cmp(&b.time));
        rows
    }
}

/// The mean label and the mean prediction in each period of this length.
fn means(rows: &[Row], step: f64) -> [Vec<Point>; 2] {
    let period = |row: &Row| ((row.time - rows[0].time) / step * (1.0 - 1e-9)) as usize;
    let mean = |rows: &[Row], of: fn(&Row) -> f64| {
        let total: f64 = rows.iter().map(|row| row.weight * of(row)).sum();
        total / rows.iter().map(|row| row.weight).sum::<f64>()
    };
    let series = |of: fn(&Row) -> f64| {
        let periods = rows.chunk_by(|a, b| period(a) == period(b));
        periods.map(|rows| (mean(rows, |row| row.time), mean(rows, of))).collect()
    };
    [series(|row| row.label), series(|row| row.prediction)]
}
