//! Three totals for each class, from which every score of decisions follows.

use serde::{Deserialize, Serialize};

use crate::error::mismatch_unless;
use crate::stored::{checked_serde, require_consistent};
use crate::tally::{Tally, mean_of_defined};
use crate::{Average, Batch, Error, Metric, Task};

/// Accumulates every score of a [`Report`] in one pass. Its memory grows only with the classes.
///
/// ```
/// use boskage_metrics::{Average, Batch, ClassReport, Metric, Task};
///
/// let mut masks = ClassReport::new(Task::multiclass(19).ignoring(255))?;
/// masks.update(&Batch::new(&[2u8, 1, 1, 7], &[2u8, 1, 2, 255]))?;
/// let report = masks.compute();
/// assert_eq!((report.iou(Average::Macro), report.accuracy()), (0.5, 2.0 / 3.0));
/// # Ok::<(), boskage_metrics::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct ClassReport {
    task: Task,
    /// For each label column: every class's true positives, then false negatives, then predictions.
    totals: Tally,
}
checked_serde!(ClassReport);

impl ClassReport {
    /// Empty totals.
    ///
    /// # Errors
    /// When the task's settings are out of range.
    pub fn new(task: Task) -> Result<Self, Error> {
        Ok(Self { task, totals: Tally::new(cells(&task)?) })
    }

    fn checked(self) -> Result<Self, Error> {
        require_consistent(self.totals.has_len(cells(&self.task)?)).map(|()| self)
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        self.task == other.task
    }
}

fn cells(task: &Task) -> Result<usize, Error> {
    task.check().map(|()| task.label_columns() * 3 * task.classes)
}

impl Metric for ClassReport {
    type Input<'a> = Batch<'a>;
    type Output = Report;

    fn fresh(&self) -> Self {
        Self::new(self.task).expect("the task was checked when this report was made")
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(rows) = batch.rows()? else { return Ok(()) };
        let classes = self.task.classes as u32;
        self.task.count(&rows, &mut self.totals, 3 * self.task.classes, move |actual, predicted| {
            [actual + classes * u32::from(actual != predicted), 2 * classes + predicted]
        })
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other)).map(|()| self.totals.merge(&other.totals))
    }

    fn compute(&self) -> Report {
        let Task { classes, scores_negatives, ignored, .. } = self.task;
        let (mut scored, mut pooled) = (Vec::new(), vec![Totals::default(); classes]);
        for column in 0..self.task.label_columns() {
            for (class, pooled) in pooled.iter_mut().enumerate() {
                let cell = |part| self.totals.get((3 * column + part) * classes + class);
                let totals =
                    Totals { hits: cell(0), actual: cell(0) + cell(1), predicted: cell(2) };
                *pooled = pooled.plus(&totals);
                if scores_negatives || class == 1 {
                    let is_ignored = ignored == Some(class as i64);
                    scored.push(if is_ignored { Totals::default() } else { totals });
                }
            }
        }
        Report { scored, pooled, names: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Totals {
    hits: f64,
    actual: f64,
    predicted: f64,
}

impl Totals {
    fn plus(self, other: &Self) -> Self {
        Self {
            hits: self.hits + other.hits,
            actual: self.actual + other.actual,
            predicted: self.predicted + other.predicted,
        }
    }

    fn of_all(classes: &[Self]) -> Self {
        classes.iter().fold(Self::default(), Self::plus)
    }
}

/// The scores of a classifier's decisions. A class whose score is 0/0 is left out of averages.
///
/// It prints as a table, and serialises, with a line for each class and each average.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// What averages run over: the classes, or each label's positive class.
    scored: Vec<Totals>,
    /// Every class, with the labels of a multi-label task added together.
    pooled: Vec<Totals>,
    names: Vec<String>,
}

impl Report {
    /// Names the classes, in order, for printing and serialising. Any others keep their numbers.
    /// A binary task takes both names, or only that of its positive class.
    #[must_use]
    pub fn named(self, names: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { names: names.into_iter().map(|name| name.to_string()).collect(), ..self }
    }

    /// The name of each class that is scored.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        let names = match &self.names[..] {
            [_negative, positive] if self.scored.len() == 1 => std::slice::from_ref(positive),
            all => all,
        };
        (0..self.scored.len()).map(|class| match names.get(class) {
            Some(name) => name.clone(),
            None if self.scored.len() == 1 => "positive".to_owned(),
            None => class.to_string(),
        })
    }

    /// The share of predictions of a class that were right.
    pub fn precision(&self, average: Average) -> f64 {
        self.average(average, |class| class.hits / class.predicted)
    }

    /// The share of a class that was found.
    pub fn recall(&self, average: Average) -> f64 {
        self.average(average, |class| class.hits / class.actual)
    }

    /// The harmonic mean of precision and recall, in which recall counts `beta` times as much.
    pub fn f_beta(&self, beta: f64, average: Average) -> f64 {
        let weight = beta * beta;
        self.average(average, |c| (1.0 + weight) * c.hits / (weight * c.actual + c.predicted))
    }

    /// [`f_beta`](Self::f_beta) at 1.
    pub fn f1(&self, average: Average) -> f64 {
        self.f_beta(1.0, average)
    }

    /// The Dice coefficient, which is segmentation's name for [`f1`](Self::f1).
    pub fn dice(&self, average: Average) -> f64 {
        self.f1(average)
    }

    /// Intersection over union, or the Jaccard index.
    pub fn iou(&self, average: Average) -> f64 {
        self.average(average, |class| class.hits / (class.actual + class.predicted - class.hits))
    }

    /// The share of decisions that were right; for masks, pixel accuracy.
    pub fn accuracy(&self) -> f64 {
        let all = Totals::of_all(&self.pooled);
        all.hits / all.actual
    }

    /// The mean recall of the classes that occur.
    pub fn balanced_accuracy(&self) -> f64 {
        mean_of_defined(self.pooled.iter().map(|class| (class.hits / class.actual, 1.0)))
    }

    /// Matthews' correlation coefficient.
    pub fn mcc(&self) -> f64 {
        let spread = |side: fn(&Totals) -> f64| self.discordant_pairs(side, side).sqrt();
        self.above_chance() / (spread(|class| class.actual) * spread(|class| class.predicted))
    }

    /// Cohen's kappa.
    pub fn kappa(&self) -> f64 {
        self.above_chance() / self.discordant_pairs(|class| class.actual, |class| class.predicted)
    }

    /// The weight of a class, or of a label's positive rows; NaN if there is no such class.
    pub fn support(&self, class: usize) -> f64 {
        self.average(Average::Class(class), |class| class.actual)
    }

    fn average(&self, average: Average, score: impl Fn(&Totals) -> f64) -> f64 {
        let scores = self.scored.iter().map(|class| (score(class), class.actual));
        match average {
            Average::Class(class) => self.scored.get(class).map_or(f64::NAN, &score),
            Average::Micro => score(&Totals::of_all(&self.scored)),
            _ => average.combine(scores),
        }
    }

    /// Accuracy less that of guessing at the same rates, times the squared total weight.
    fn above_chance(&self) -> f64 {
        let total = Totals::of_all(&self.pooled).actual;
        // With one class on either side the terms cancel, and rounding must not turn 0/0 into x/0.
        let varies = |side: fn(&Totals) -> f64| self.discordant_pairs(side, side) > 0.0;
        if !varies(|class| class.actual) || !varies(|class| class.predicted) {
            return 0.0;
        }
        self.pooled.iter().map(|class| class.hits * total - class.actual * class.predicted).sum()
    }

    /// The weight of the pairs, one from each side, whose classes differ.
    fn discordant_pairs(&self, left: fn(&Totals) -> f64, right: fn(&Totals) -> f64) -> f64 {
        let all_right: f64 = self.pooled.iter().map(right).sum();
        self.pooled.iter().map(|class| left(class) * (all_right - right(class))).sum()
    }
}
