//! The scores of a cross-validation.

use boskage_gbdt_core::task::Scores;
use boskage_pipeline::{CrossValidated, Overview};
use serde::Serialize;

use crate::summary::overview_lines;
use crate::{Report, figures};

/// Each fold's scores, with their mean and standard deviation.
#[derive(Serialize)]
pub struct FoldScores<'a> {
    #[serde(flatten)]
    overview: &'a Overview,
    split: String,
    mean: Scores,
    std: Scores,
    folds: Vec<Fold<'a>>,
}

#[derive(Serialize)]
struct Fold<'a> {
    rows: usize,
    rounds: usize,
    scores: &'a Scores,
}

impl<'a> FoldScores<'a> {
    /// The scores of a cross-validation.
    pub fn new(done: &'a CrossValidated) -> Self {
        let folds = done.validation.folds.iter().map(|fold| Fold {
            rows: fold.rows.len(),
            rounds: fold.model.rounds(),
            scores: &fold.scores,
        });
        Self {
            overview: &done.overview,
            split: done.validation.scheme.to_string(),
            mean: done.validation.mean(),
            std: done.validation.deviation(),
            folds: folds.collect(),
        }
    }
}

impl Report for FoldScores<'_> {
    fn text(&self) -> String {
        let Self { overview, split, mean, std, folds } = self;
        let mut lines = overview_lines(overview);
        lines.push(("Folds", format!("{}, split {split}", folds.len())));
        let row = |start: [String; 3], scores: &Scores| {
            let scores = scores.0.iter().map(|(_, score)| figures::number(*score));
            Vec::from_iter(start.into_iter().chain(scores))
        };
        let heads = ["fold", "rows", "rounds"].map(String::from).into_iter();
        let mut table = vec![Vec::from_iter(heads.chain(mean.0.iter().map(|of| of.0.clone())))];
        for (fold, number) in folds.iter().zip(1..) {
            table.push(row([number, fold.rows, fold.rounds].map(|n| n.to_string()), fold.scores));
        }
        table.push(row(["mean", "", ""].map(String::from), mean));
        table.push(row(["std", "", ""].map(String::from), std));
        format!("{}\n{}", figures::headed(&lines), figures::table(&table, |column| column > 0))
    }
}
