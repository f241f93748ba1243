//! `train --report`: one page of charts that needs no other file, no script and no network.
//!
//! Every chart is drawn from a seeded sample of bounded size, so the page's size and the time that
//! it takes do not grow with the rows.

mod dependence;
mod draw;
mod features;
mod fit;
mod learning;
mod page;
mod shap;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use boskage_gbdt_core::Params;
use boskage_gbdt_core::task::{Task, Trained, Validation};

use crate::figures::{count, significant, tidy};
use crate::summary::Summary;
use fit::Outcomes;
use page::{Across, Page};
use shap::Shap;

/// How many rows the charts of a task are drawn from. Each takes a prediction for every class.
pub fn sample_rows(task: &Task<'_>) -> usize {
    ((1 << 20) / task.classes().map_or(1, |classes| classes.len())).clamp(100, 20_000)
}

/// What a report is about.
pub struct Report<'a> {
    pub files: &'a [PathBuf],
    pub task: &'a Task<'a>,
    pub params: &'a Params,
    /// From a plan that asked for [`sample_rows`].
    pub trained: &'a Trained,
    /// The rounds of the model that was continued, if any.
    pub earlier_rounds: usize,
    pub summary: &'a Summary,
}

impl Report<'_> {
    pub fn save(&self, target: &Path) -> Result<()> {
        let html = self.html().context("cannot draw the report")?;
        Ok(boskage_tensor_io::replace_file(target, |file| file.write_all(html.as_bytes()))?)
    }

    fn html(&self) -> Result<String> {
        let mut page = Page::new(&self.summary.about.labels(), &self.source());
        page.facts(&self.summary.facts());
        self.summary.warning().iter().for_each(|warning| page.warning(warning));
        let rows = self.task.sample(sample_rows(self.task), self.params.seed())?;
        match &self.trained.validation {
            Some(validation) => self.held_out_scores(&mut page, validation)?,
            None => self.training_scores(&mut page, &rows)?,
        }
        self.features(&mut page, &rows)?;
        Ok(page.finish())
    }

    fn source(&self) -> String {
        let name = self.files[0].file_name().unwrap_or_default().to_string_lossy();
        match self.files.len() - 1 {
            0 if name == "-" => "from standard input".to_owned(),
            0 => format!("from {name}"),
            more => format!("from {name} and {}", count(more, "more file")),
        }
    }

    fn held_out_scores(&self, page: &mut Page, validation: &Validation) -> Result<()> {
        let outcomes = Outcomes::new(validation.sample.iter().map(|of| (&of.model, &of.rows)))?;
        let mut remark =
            format!("On {} that the scored model never trained on.", count(validation.rows, "row"));
        if validation.folds > 1 {
            remark += &format!(
                " Scores are the means of {} folds, and charts pool them.",
                validation.folds
            );
        }
        if outcomes.rows() < validation.rows {
            remark += &format!(" Charts of predictions use {} of the rows.", outcomes.rows());
        }
        if validation.retrained {
            let Trained { model, choices, .. } = self.trained;
            let (rounds, rate) = (count(model.rounds(), "round"), choices.learning_rate);
            remark += &format!(
                " The final model was then trained on all rows, for {rounds} at rate {rate}."
            );
        }
        page.heading("How well it predicts", &remark);
        let (pairs, constant) =
            (validation.scores.0.iter().zip(&validation.baseline.0), self.summary.about.baseline());
        page.tiles(pairs.map(|((name, score), (_, baseline))| {
            [
                name.clone(),
                figure(name, *score),
                format!("against {} for {constant}", figure(name, *baseline)),
            ]
        }));
        let mut cards = learning::validated(validation, self.earlier_rounds, self.params)?;
        cards.extend(outcomes.cards(&self.trained.model, self.params)?);
        page.cards(Across::Two, &cards);
        Ok(())
    }

    fn training_scores(&self, page: &mut Page, rows: &Task<'_>) -> Result<()> {
        let model = &self.trained.model;
        let remark = format!("On {} of the rows that it was trained on.", rows.rows());
        page.heading("How well it fits its training rows", &remark);
        page.warning(
            "No rows were held out, so these charts flatter the model and do not say how it will do \
             on new rows. For that, pass --valid 0.2.",
        );
        let mut cards = learning::unvalidated(model, rows, self.params)?;
        cards.extend(Outcomes::new([(model, rows)])?.cards(model, self.params)?);
        page.cards(Across::Two, &cards);
        Ok(())
    }

    fn features(&self, page: &mut Page, rows: &Task<'_>) -> Result<()> {
        let (model, title) = (&self.trained.model, "What it relies on");
        if model.gain_shares().is_empty() {
            page.heading(title, "Nothing: no tree has a split.");
            return Ok(());
        }
        let shap = Shap::new(model, rows, self.params.seed())?;
        let remark = format!(
            "A SHAP value is how far one feature moves one row's {}. These are the final model's, on {}.",
            shap.unit,
            count(shap.rows, "row")
        );
        page.heading(title, &remark);
        page.cards(Across::Two, &[features::importance(&shap), features::summary(&shap)]);
        page.heading(
            "How each feature acts",
            "A dot is a row. Dots that share a value but not a SHAP value show other features at work.",
        );
        page.cards(Across::Three, &dependence::cards(&shap));
        Ok(())
    }
}

fn figure(metric: &str, score: f64) -> String {
    if score.is_nan() { "undefined".to_owned() } else { significant(tidy(metric, score), 4) }
}
