//! Finds label leakage: a feature that alone almost determines the label.
//!
//! Rows are put in the order of one feature. If it decides the label, rows that stand together have
//! the same one, so the spread of their labels estimates the squared error of the best prediction
//! from that feature alone. Nothing is fitted, so nothing can overfit.

use std::collections::HashSet;

use serde::Serialize;

use super::{Scheme, Task};
use crate::{Error, Model, Objective};

/// A feature that explains this much of the label is a leak whatever the others do. Honest ones
/// come close: a diamond's weight explains 0.88 of its price.
const NEARLY_ALL: f64 = 0.95;
/// So is one that explains this much, if no other explains half as much. Honest measurements of
/// that strength tend to have correlates, while a fact recorded after the event stands alone.
const MOST: f64 = 0.75;

/// A model always exploits a leak, so only a feature with this share of the gain is checked.
const SUSPECT_GAIN: f64 = 0.15;
/// How many of the model's top features a suspect is compared with.
const RIVALS: usize = 12;
const SAMPLE_ROWS: usize = 1 << 14;
/// Among fewer rows, some feature explains the label by chance.
const FEWEST_ROWS: usize = 20;

/// A feature that alone almost determines the label.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Leak {
    /// The feature's name.
    pub feature: String,
    /// The share of a constant's squared error (for classes, its Brier score) that this feature
    /// alone removes.
    pub explained: f64,
}

impl Task<'_> {
    /// The feature, among those that `model` relies on most, that alone explains 95% of the label,
    /// or 75% while no other explains half as much. That is measured on a sample of these rows.
    /// The time column is never reported.
    ///
    /// Such a feature is often recorded after the label or derived from it. Only whoever knows the
    /// data can tell.
    ///
    /// # Errors
    /// As [`Task::sample`].
    pub fn leak(&self, model: &Model) -> Result<Option<Leak>, Error> {
        let top = model.gain_shares();
        if top.first().is_none_or(|(_, share)| *share < SUSPECT_GAIN) {
            return Ok(None);
        }
        let rows = self.sample(SAMPLE_ROWS, 0)?;
        let Some(leak) = self.leak_among(&rows, &top)? else { return Ok(None) };
        // A row stands next to its copies, which have its label whatever the feature is.
        let Some(copies) = rows.copies(Scheme::Random)? else { return Ok(Some(leak)) };
        let mut seen = HashSet::new();
        let originals = (0..rows.rows()).filter(|&row| seen.insert(copies.hashes[row]));
        self.leak_among(&rows.in_memory(&Vec::from_iter(originals))?, &top)
    }

    /// `top` has the features' shares of the gain, largest first.
    fn leak_among(&self, rows: &Task<'_>, top: &[(String, f64)]) -> Result<Option<Leak>, Error> {
        if rows.rows() < FEWEST_ROWS {
            return Ok(None);
        }
        let suspects = top.iter().take_while(|(_, share)| *share >= SUSPECT_GAIN).count();
        let schema = self.dataset.schema()?;
        let labels = Label::all_of(rows);
        let explained = |(name, _): &(String, f64)| {
            let Some(at) = schema.position(name) else { return 0.0 };
            let (values, kind) = (rows.feature(at), &schema.fields()[at].kind);
            let each =
                labels.iter().map(|label| label.explained_by(&values, !kind.is_categorical()));
            each.fold(0.0, f64::max)
        };
        // The time is known when a forecast is made, however well a trend explains the label.
        let time = self.timeline().map(|timeline| &timeline.column);
        let suspects = top[..suspects].iter().enumerate().filter(|(_, own)| Some(&own.0) != time);
        let measured = suspects.map(|(at, suspect)| (at, explained(suspect)));
        let (best, share) = measured.fold((0, 0.0), |a, b| if b.1 > a.1 { b } else { a });
        let mut rivals = top.iter().enumerate().take(RIVALS).filter(|(at, _)| *at != best);
        let is_leak = share >= NEARLY_ALL
            || (share >= MOST
                && schema.len() > 1
                && rivals.all(|(_, rival)| explained(rival) < share / 2.0));
        Ok(is_leak.then(|| Leak { feature: top[best].0.clone(), explained: share }))
    }
}

/// One label column.
struct Label {
    values: Vec<f32>,
    are_classes: bool,
}

impl Label {
    fn all_of(rows: &Task<'_>) -> Vec<Self> {
        let labels = rows.dataset.targets().labels();
        let columns = labels.columns().into_iter().map(|column| column.to_vec());
        let amounts = |values| Self { values: without_outliers(values), are_classes: false };
        match rows.objective {
            Objective::Softmax { .. } => {
                columns.map(|values| Self { values, are_classes: true }).collect()
            }
            // The sign only marks censoring, and an upper bound may be infinite.
            Objective::Cox | Objective::Aft { .. } => columns
                .take(1)
                .map(|times| amounts(times.iter().map(|t| t.abs()).collect()))
                .collect(),
            _ => columns.map(amounts).collect(),
        }
    }

    /// The mean squared distance between the labels of two different rows among these.
    fn spread(&self, rows: &[usize]) -> f64 {
        let mut labels: Vec<f64> = rows.iter().map(|&row| self.values[row].into()).collect();
        let count = labels.len() as f64;
        if self.are_classes {
            labels.sort_unstable_by(f64::total_cmp);
            let alike = labels.chunk_by(|a, b| a == b).map(|class| (class.len() as f64).powi(2));
            return (count * count - alike.sum::<f64>()) / (count * (count - 1.0));
        }
        let mean = labels.iter().sum::<f64>() / count;
        2.0 * labels.iter().map(|label| (label - mean).powi(2)).sum::<f64>() / (count - 1.0)
    }

    fn explained_by(&self, feature: &[f32], is_ordered: bool) -> f64 {
        let mut rows = Vec::from_iter(0..feature.len());
        let all = self.spread(&rows);
        rows.sort_unstable_by(|&a, &b| feature[a].total_cmp(&feature[b]));
        let (mut left, mut at) = (0.0, 0);
        for tied in rows.chunk_by(|&a, &b| feature[a].to_bits() == feature[b].to_bits()) {
            left += match tied.len() {
                1 if is_ordered => self.spread(&rows[at.min(rows.len() - 2)..][..2]),
                // A category that is met once says nothing about another row.
                1 => all,
                count => count as f64 * self.spread(tied),
            };
            at += tied.len();
        }
        if all > 0.0 { 1.0 - left / (rows.len() as f64 * all) } else { 0.0 }
    }
}

/// In a long tail, the gaps between the last few labels would outweigh all the others.
fn without_outliers(mut labels: Vec<f32>) -> Vec<f32> {
    let outliers = (labels.len() / 25).min(4);
    let mut sorted = labels.clone();
    let low = *sorted.select_nth_unstable_by(outliers, f32::total_cmp).1;
    let high = *sorted.select_nth_unstable_by(outliers, |a, b| b.total_cmp(a)).1;
    labels.iter_mut().for_each(|label| *label = label.clamp(low, high));
    labels
}
