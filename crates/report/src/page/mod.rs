//! The HTML report: one page of charts that needs no other file, no script and no network.
//!
//! Every chart is drawn from a seeded sample of bounded size, so the page's size and the time that
//! it takes do not grow with the rows.

mod dependence;
mod draw;
mod evaluation;
mod features;
mod fit;
mod html;
mod learning;
mod shap;

use std::path::PathBuf;

use boskage_gbdt_core::task::{Scheme, Task, Trained, Validation};
use boskage_pipeline::{Result, Setting, Spell, Training};

use crate::Summary;
use crate::figures::{count, significant, tidy};
pub use evaluation::evaluation_html;
use fit::Outcomes;
use html::{Across, Page};
use shap::Shap;

/// A page of charts on how well a model does and what it relies on. `spell` writes the options that
/// it recommends; `&Setting::to_string` gives their names in the library.
///
/// The charts are drawn from the sample that
/// [`keep_sample`](boskage_pipeline::TrainOptions::keep_sample) asks for. Without one the page has
/// the summary and the scores alone.
///
/// # Errors
/// When the sample cannot be scored or measured.
pub fn html(training: &Training, spell: Spell<'_>) -> Result<String> {
    let summary = Summary::new(training);
    let mut page = Page::new("training", &summary.labels(), &source(&training.files));
    let calibration = training.sample.iter().flat_map(|_| summary.calibration());
    page.facts(&Vec::from_iter(summary.facts().into_iter().chain(calibration)));
    training.warnings().iter().for_each(|warning| page.warning(&warning.worded(spell)));
    match (&training.sample, &training.trained.validation) {
        (Some(_), Some(validation)) => held_out_scores(training, &mut page, validation)?,
        (Some(rows), None) => training_scores(training, &mut page, rows, spell)?,
        (None, _) => page.facts(&summary.results()),
    }
    training.sample.iter().try_for_each(|rows| feature_charts(training, &mut page, rows))?;
    Ok(page.finish())
}

fn source(files: &[PathBuf]) -> String {
    let Some((first, others)) = files.split_first() else { return String::new() };
    let name = first.file_name().unwrap_or_default().to_string_lossy();
    match others.len() {
        0 if name == "-" => "from standard input".to_owned(),
        0 => format!("from {name}"),
        more => format!("from {name} and {}", count(more, "more file")),
    }
}

fn held_out_scores(training: &Training, page: &mut Page, validation: &Validation) -> Result<()> {
    let outcomes = Outcomes::new(validation.sample.iter().map(|of| (&of.model, &of.rows)))?;
    let mut remark = format!(
        "These scores are from {} that the scored model was not trained on.",
        count(validation.rows, "row")
    );
    if validation.folds > 1 {
        remark += &format!(
            " They are the means of {} folds, and the charts pool the folds' rows.",
            validation.folds
        );
    }
    if outcomes.rows() < validation.rows {
        remark += &format!(" Charts of predictions use {} of the rows.", outcomes.rows());
    }
    if validation.retrained {
        let Trained { model, choices, .. } = &training.trained;
        let rounds = count(model.rounds(), "round");
        let how = match choices.members.len() {
            0 | 1 => format!("at rate {}", choices.learning_rate),
            members => format!("as an average of {members} models"),
        };
        remark += &format!(" The final model was then trained on all rows, for {rounds} {how}.");
    }
    page.heading("How well it predicts", &remark);
    let pairs = validation.scores.0.iter().zip(&validation.baseline.0);
    let constant = training.overview.baseline;
    page.tiles(pairs.map(|((name, score), (_, baseline))| {
        let against = format!("against {} for {constant}", figure(name, *baseline));
        let against = if baseline.is_nan() { String::new() } else { against };
        [name.clone(), figure(name, *score), against]
    }));
    let model = &training.trained.model;
    let mut cards = Vec::new();
    if validation.scheme == Some(Scheme::ByTime) {
        let earlier = validation.sample.iter().map(|of| (&of.model, &of.trained_on));
        cards.extend(outcomes.over_time(Some(&Outcomes::new(earlier)?), model));
    }
    cards.extend(learning::validated(
        &training.trained,
        validation,
        training.earlier_rounds,
        &training.params,
    )?);
    cards.extend(outcomes.cards(model, &training.params)?);
    page.cards(Across::Two, &cards);
    outcomes.details(page, model)
}

fn training_scores(
    training: &Training,
    page: &mut Page,
    rows: &Task<'_>,
    spell: Spell<'_>,
) -> Result<()> {
    let model = &training.trained.model;
    let remark = format!("These charts use {} of the training rows.", rows.rows());
    page.heading("How well it fits its training rows", &remark);
    let valid = spell(&Setting { name: "valid", value: Some("0.2".to_owned()) });
    page.warning(&format!(
        "No rows were held out, so these charts are optimistic and do not show how the model \
         will do on new rows. To hold some out, pass {valid}.",
    ));
    let mut cards = learning::unvalidated(model, rows, &training.params)?;
    let outcomes = Outcomes::new([(model, rows)])?;
    cards.extend(outcomes.cards(model, &training.params)?);
    page.cards(Across::Two, &cards);
    outcomes.details(page, model)
}

fn feature_charts(training: &Training, page: &mut Page, rows: &Task<'_>) -> Result<()> {
    let model = &training.trained.model;
    let title = "What it relies on";
    if model.gain_shares().is_empty() {
        page.heading(title, "The model uses no feature, because no tree has a split.");
        return Ok(());
    }
    let shap = Shap::new(model, rows, training.params.seed())?;
    let remark = format!(
        "A SHAP value is one feature's contribution to one row's {}. These are computed with the \
         final model, on {}.",
        shap.unit,
        count(shap.rows, "row")
    );
    page.heading(title, &remark);
    page.cards(Across::Two, &[features::importance(&shap), features::summary(&shap)]);
    let cards = dependence::cards(&shap);
    if !cards.is_empty() {
        let remark = "Each dot is a row. Where the dots for one value are spread out, the \
                      feature interacts with others.";
        page.heading("How each feature acts", remark);
        page.cards(Across::Three, &cards);
    }
    Ok(())
}

fn figure(metric: &str, score: f64) -> String {
    if score.is_nan() { "undefined".to_owned() } else { significant(tidy(metric, score), 4) }
}
