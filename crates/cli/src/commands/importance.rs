//! `boskage importance`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use boskage_gbdt_core::Model;
use serde::Serialize;

use crate::scoring::{Scoring, ScoringArgs};
use crate::{figures, output};

/// Rank a model's features by how much it relies on them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage importance delay.bsk
  boskage importance delay.bsk holdout.csv --by shap --top 10")]
pub struct Args {
    /// A Boskage, XGBoost (JSON or UBJSON) or LightGBM (text) model
    model: PathBuf,
    /// Rows over which to take each feature's mean |SHAP|
    #[arg(required_if_eq("by", "shap"))]
    data: Vec<PathBuf>,
    /// What to sort by [default: shap with DATA, else total-gain]
    #[arg(long, value_name = "MEASURE", visible_alias = "type")]
    by: Option<Measure>,
    /// Show the first N features only
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// The base margins of DATA: a column, or an array file [default: as in training]
    #[arg(long, value_name = "COL", requires = "data")]
    offset: Option<String>,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    scoring: ScoringArgs,
}

/// The measures mean what XGBoost's `importance_type` does.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    /// The loss that the feature's splits saved
    #[value(alias = "total_gain")]
    TotalGain,
    /// The same for an average split
    Gain,
    /// The hessian sum that reached its splits
    #[value(alias = "total_cover")]
    TotalCover,
    /// The same for an average split
    Cover,
    /// The number of its splits
    #[value(alias = "weight")]
    Count,
    /// Its mean absolute SHAP value over DATA
    Shap,
}

#[derive(Serialize)]
struct Line {
    feature: String,
    total_gain: f64,
    gain: f64,
    total_cover: f64,
    cover: f64,
    count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    shap: Option<f64>,
}

impl Line {
    fn measure(&self, measure: Measure) -> f64 {
        match measure {
            Measure::TotalGain => self.total_gain,
            Measure::Gain => self.gain,
            Measure::TotalCover => self.total_cover,
            Measure::Cover => self.cover,
            Measure::Count => self.count as f64,
            Measure::Shap => self.shap.unwrap_or(0.0),
        }
    }
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let (model, shap) = if self.data.is_empty() {
            (self.scoring.model(&self.model)?, None)
        } else {
            let scoring = self.scoring.open(&self.model, &self.data)?;
            (scoring.model.clone(), Some(mean_abs_shap(scoring, self.offset)?))
        };
        let mut lines = lines(&model, shap.as_deref());
        let by = self.by.unwrap_or(if shap.is_some() { Measure::Shap } else { Measure::TotalGain });
        lines.sort_by(|a, b| b.measure(by).total_cmp(&a.measure(by)));
        let all_gain = lines.iter().map(|line| line.total_gain).sum::<f64>().max(f64::MIN_POSITIVE);
        lines.truncate(self.top.unwrap_or(usize::MAX));
        if self.json {
            return output::json(out, &lines);
        }
        let heads = ["feature", "share", "total gain", "gain", "cover", "count"].into_iter();
        let mut table: Vec<Vec<String>> =
            vec![heads.chain(shap.map(|_| "mean |SHAP|")).map(String::from).collect()];
        table.extend(lines.into_iter().map(|line| {
            let mut row = vec![line.feature, format!("{:.1}%", 100.0 * line.total_gain / all_gain)];
            row.extend([line.total_gain, line.gain, line.cover].map(figures::number));
            row.extend([line.count.to_string()].into_iter().chain(line.shap.map(figures::number)));
            row
        }));
        Ok(figures::table(out, &table, |column| column > 0)?)
    }
}

fn lines(model: &Model, shap: Option<&[f64]>) -> Vec<Line> {
    let features = model.importance().into_iter().enumerate();
    let lines = features.map(|(at, of)| Line {
        total_gain: of.total_gain,
        gain: of.mean_gain(),
        total_cover: of.total_cover,
        cover: of.mean_cover(),
        count: of.splits,
        shap: shap.map(|shap| shap[at]),
        feature: of.feature,
    });
    lines.collect()
}

fn mean_abs_shap(scoring: Scoring, offset: Option<String>) -> Result<Vec<f64>> {
    let (mut totals, mut count) = (vec![0.0; scoring.model.schema().len()], 0.0);
    let width = totals.len() * scoring.model.outputs();
    let add = |rows: &crate::data::Rows, means: Vec<f64>| {
        totals.iter_mut().zip(means).for_each(|(total, mean)| *total += mean * rows.len() as f64);
        count += rows.len() as f64;
        Ok(())
    };
    scoring.score(offset, &[], width, |scorer, x| scorer.mean_abs_shap(x), add)?;
    anyhow::ensure!(count > 0.0, "the data has no rows to take a mean over");
    Ok(totals.into_iter().map(|total| total / count).collect())
}
