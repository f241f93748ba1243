//! How predictions become decisions.

use boskage_tensor_core::simd::vectorised;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::require;
use crate::input::{Block, Domain, Domains, Rows, Width, argmax, whole};
use crate::stored::require_consistent;
use crate::tally::Tally;

const MAX_CLASSES: usize = 1 << 24;

/// What is being classified. Its settings are checked by the metric that takes it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Task {
    pub(super) classes: usize,
    /// The number of label columns, if the task is multi-label.
    labels: Option<usize>,
    threshold: Option<f64>,
    pub(super) scores_negatives: bool,
    pub(super) ignored: Option<i64>,
}

impl Task {
    /// Labels are 0 or 1, and a score above `threshold` predicts 1: give 0.5 for probabilities
    /// and 0 for logits. Precision, recall, F1 and IoU are those of class 1.
    pub fn binary(threshold: f64) -> Self {
        Self { threshold: Some(threshold), scores_negatives: false, ..Self::multiclass(2) }
    }

    /// Labels are class numbers from 0. Predictions are class numbers of the same shape, such as
    /// segmentation masks, or a score for each class, of which the first greatest wins.
    pub fn multiclass(classes: usize) -> Self {
        Self { classes, labels: None, threshold: None, scores_negatives: true, ignored: None }
    }

    /// Each of `labels` columns is a [`binary`](Self::binary) task.
    pub fn multilabel(labels: usize, threshold: f64) -> Self {
        Self { labels: Some(labels), ..Self::binary(threshold) }
    }

    /// Drops whatever has this label, such as 255 in a mask. If it is one of a multiclass
    /// task's classes, that class is not scored.
    pub fn ignoring(self, label: i64) -> Self {
        Self { ignored: Some(label), ..self }
    }

    /// Scores class 0 of a binary task too, so that averages are over both classes.
    pub fn both_classes(self) -> Self {
        Self { scores_negatives: true, ..self }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let Self { classes, threshold, .. } = *self;
        let labels = self.label_columns();
        let most = MAX_CLASSES;
        require((2..=most).contains(&classes), "the number of classes", classes, "from 2 to 2^24")?;
        require((1..=most).contains(&labels), "the number of labels", labels, "from 1 to 2^24")?;
        let finite = threshold.is_none_or(f64::is_finite);
        require(finite, "the threshold", threshold.unwrap_or_default(), "finite")?;
        require_consistent(if threshold.is_some() { classes == 2 } else { self.labels.is_none() })
    }

    pub(super) fn label_columns(&self) -> usize {
        self.labels.unwrap_or(1)
    }

    fn domains(&self, width: Width) -> Result<Domains, Error> {
        let class = Domain::classes(self.classes).or(self.ignored());
        let classes = self.classes;
        match (self.threshold, self.labels) {
            (_, Some(labels)) => width.require(
                width == Width { predictions: labels, labels },
                format_args!("{labels} of each"),
            ),
            (Some(_), None) => width.require_paired(),
            (None, None) => width.require(
                width.is_paired() || width == Width { predictions: classes, labels: 1 },
                format_args!("a class number for each label, or {classes} scores and one label"),
            ),
        }?;
        let given_as_classes = self.threshold.is_none() && width.is_paired();
        Ok(Domains {
            predictions: if given_as_classes { class } else { Domain::ANY },
            labels: class,
        })
    }

    /// Adds each label's weight to the cells `cells_of(actual, predicted)`, which are counted
    /// from the start of its column's `stride` cells.
    pub(super) fn count<const N: usize>(
        &self,
        rows: &Rows<'_>,
        tally: &mut Tally,
        stride: usize,
        cells_of: impl Fn(u32, u32) -> [u32; N] + Copy + Sync,
    ) -> Result<(), Error> {
        let domains = self.domains(rows.width)?;
        if self.threshold.is_none()
            && let Some(pairs) = rows.count_pairs(self.classes, self.ignored)
        {
            for (actual, predicted, count) in pairs {
                cells_of(actual, predicted)
                    .into_iter()
                    .for_each(|cell| tally.add_count(cell, count));
            }
            return Ok(());
        }
        tally.update(rows, domains, |block, buffer, cells| {
            self.locate(block, buffer, cells, stride, cells_of)
        })
    }

    fn locate<const N: usize>(
        &self,
        block: &Block<'_>,
        buffer: &mut Vec<f64>,
        cells: &mut Vec<u32>,
        stride: usize,
        cells_of: impl Fn(u32, u32) -> [u32; N],
    ) -> Result<(), Error> {
        let predicted = self.decide(block, buffer)?;
        let ignored = self.ignored();
        cells.resize(N * predicted.len(), 0);
        let labels = block.labels;
        let found = cells.as_chunks_mut::<N>().0;
        vectorised(
            #[inline(always)]
            move || {
                for ((out, &label), &predicted) in found.iter_mut().zip(labels).zip(predicted) {
                    let keep = label != ignored;
                    let class = |value| if keep { whole(value) } else { 0 };
                    let dropped = if keep { 0 } else { Tally::NOWHERE };
                    *out = cells_of(class(label), class(predicted));
                    for cell in out {
                        *cell |= dropped;
                    }
                }
            },
        );
        if self.label_columns() > 1 {
            for (cells, column) in cells.chunks_mut(N).zip((0..self.label_columns()).cycle()) {
                let first = (column * stride) as u32;
                cells.iter_mut().for_each(|cell| *cell = cell.saturating_add(first));
            }
        }
        Ok(())
    }

    /// The class predicted for each label.
    fn decide<'a>(&self, block: &Block<'a>, buffer: &'a mut Vec<f64>) -> Result<&'a [f64], Error> {
        let Block { predictions, labels, width, .. } = *block;
        buffer.clear();
        match self.threshold {
            Some(threshold) => buffer.extend(predictions.iter().map(|&p| f64::from(p > threshold))),
            None if width.is_per_class() => {
                buffer.extend(predictions.chunks(self.classes).map(|scores| argmax(scores) as f64));
            }
            None if self.ignored.is_none() => return Ok(predictions),
            None => {
                // The ignored label is not a class, so only ignored rows may predict it.
                let ignored = self.ignored();
                let kept = |(&p, &label)| if label == ignored { 0.0 } else { p };
                buffer.extend(predictions.iter().zip(labels).map(kept));
                block.check("prediction", buffer, Domain::classes(self.classes))?;
            }
        }
        Ok(buffer)
    }

    /// NaN, which equals no label, if nothing is ignored.
    fn ignored(&self) -> f64 {
        self.ignored.map_or(f64::NAN, |label| label as f64)
    }
}
