//! The errors at each threshold, and the calibration of small probabilities.

use boskage_gbdt_core::Model;
use boskage_metrics::{Batch, Curves, Metric, NamedMetric, Threshold};
use boskage_pipeline::Result;

use super::Outcomes;
use crate::figures::{percent, significant};
use crate::page::draw::{Axis, Colour, Plot, Point, Size};
use crate::page::html::{Card, Table};

const ROUND: [f32; 13] = [0.9, 0.7, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001];

/// The table for two classes, if the rows have both.
pub fn table(outcomes: &Outcomes<'_>, model: &Model) -> Result<Option<Table>> {
    let probabilities = outcomes.predictions.column(0).to_vec();
    let labels = outcomes.labels.column(0).to_vec();
    let batch = Batch::new(&probabilities, &labels).weights(&outcomes.weights);
    let curve = Curves::exact().of(&batch)?.pop().unwrap_or_default();
    let f1 = NamedMetric::FBeta { beta: 1.0, average: None };
    let Some(best) = Threshold::Best(f1.clone()).choose(&curve) else { return Ok(None) };
    let in_use = model.parts().threshold.unwrap_or(0.5);
    let is_informative = |own: &f32| {
        let point = curve.at((*own).into());
        point.flagged() > 0.0 && (*own >= 0.1 || (point.flagged() < 0.6 && point.recall() < 1.0))
    };
    let mut thresholds =
        Vec::from_iter(ROUND.into_iter().filter(is_informative).chain([best, in_use]));
    thresholds.sort_by(|a, b| b.total_cmp(a));
    thresholds.dedup();

    let line = |&threshold: &f32| {
        let point = curve.at(threshold.into());
        let remarks = [(threshold == in_use, " (in use)"), (threshold == best, " (best F1)")];
        let remarks = remarks.iter().filter(|remark| remark.0).map(|remark| remark.1);
        vec![
            threshold.to_string() + &String::from_iter(remarks),
            percent(point.flagged()),
            significant(point.true_positives, 3),
            significant(point.false_negatives, 3),
            significant(point.false_positives, 3),
            percent(point.precision()),
            percent(point.recall()),
            format!("{:.3}", point.score(&f1)),
        ]
    };
    let heads = "threshold,predicted positive,true positives,false negatives,false positives,precision,recall,F1";
    let heads = heads.split(',').map(String::from).collect();
    let positive = model.output_names().remove(0);
    let caption = format!(
        "A row is predicted as {positive} when its probability is at least the threshold. A lower \
         threshold raises recall, at the cost of more false positives."
    );
    let lines = [heads].into_iter().chain(thresholds.iter().map(line));
    Ok(Some(Table::new("Thresholds", caption, lines.collect())))
}

/// The weighted sums over one calibration bin's rows.
#[derive(Clone, Copy, Default)]
struct Bin {
    weight: f64,
    expected: f64,
    positives: f64,
    /// The sum of the probabilities' square roots, which is about equal in all bins.
    mass: f64,
}

/// Calibration of a rare class, on log scales. Bins of equal size would all lie near zero except
/// the last, so they get smaller where positive rows are expected.
pub fn rare_calibration(outcomes: &Outcomes<'_>, pairs: &[Point]) -> Card {
    const BINS: usize = 8;
    const LEAST_EXPECTED: f64 = 5.0;
    let mean_weight =
        outcomes.weights.iter().map(|&own| f64::from(own)).sum::<f64>() / pairs.len() as f64;
    let weighted = pairs.iter().zip(&outcomes.weights);
    let mut rows = Vec::from_iter(weighted.map(|(&(p, y), &w)| (p, y, f64::from(w) / mean_weight)));
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let expected: f64 = rows.iter().map(|row| row.0 * row.2).sum();
    let mass: f64 = rows.iter().map(|row| row.0.sqrt() * row.2).sum();

    let mut bins = vec![Bin::default()];
    let mut left = expected;
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let last = bins[bins.len() - 1];
        if last.mass >= mass / BINS as f64 && last.expected.min(left) >= LEAST_EXPECTED {
            bins.push(Bin::default());
        }
        let bin = bins.last_mut().expect("there is always one");
        for &(probability, label, weight) in tied {
            bin.weight += weight;
            bin.expected += weight * probability;
            bin.positives += weight * label;
            bin.mass += weight * probability.sqrt();
            left -= weight * probability;
        }
    }
    // The square root of a count has a standard error of a half.
    let spread = |bin: &Bin| {
        let counts = [-1.0, 0.0, 1.0].map(|by| (bin.positives.sqrt() + by).max(0.0).powi(2));
        counts.map(|count| (count / bin.weight).min(1.0).log10())
    };
    let predicted = |bin: &Bin| (bin.expected / bin.weight).log10();
    let all = || bins.iter().flat_map(|bin| [predicted(bin), spread(bin)[1], spread(bin)[2]]);
    let (x, y) = (
        Axis::log_shares("predicted probability", all()),
        Axis::log_shares("observed share", all()),
    );
    let mut plot = Plot::new(Size::HALF, x, y);
    plot.diagonal();
    for bin in &bins {
        plot.line(Colour::Muted, [0, 2].map(|end| (predicted(bin), spread(bin)[end])));
    }
    plot.marked_line(
        Colour::FIRST,
        &Vec::from_iter(bins.iter().map(|bin| (predicted(bin), spread(bin)[1]))),
    );
    let caption = "On the diagonal, positive rows are as frequent as predicted. Both scales are \
                   logarithmic, and each grey bar spans two standard errors on either side.";
    Card::new("Calibration", caption, plot)
}
