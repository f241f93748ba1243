//! The flags that `train` and `cv` share.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use boskage_pipeline::gbdt::task::{Effort, Scheme, Threshold};
use boskage_pipeline::{Absent, Format, Params, TrainOptions};

use super::threads::start_threads;
use super::{Reading, RoleArgs, Threads, choice};

#[derive(clap::Args)]
pub struct TrainingArgs {
    /// Table files, LIBSVM files or one array file; `-` is standard input
    #[arg(required = true)]
    pub data: Vec<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    roles: RoleArgs,
    /// Columns to leave out
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    drop: Vec<String>,
    /// Treat these numeric columns as categorical; text columns already are
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    categorical: Vec<String>,
    /// Treat these columns as free text [default: those that look like it]
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    text: Vec<String>,
    /// The positive class in binary classification [default: yes or true, else the second in sorted order]
    #[arg(long, value_name = "CLASS", allow_hyphen_values = true, help_heading = "Columns")]
    positive: Option<String>,
    /// The column that orders the rows in time; the latest rows are then held out for validation
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    time: Option<String>,
    /// What an absent entry of sparse data means [default: zero]
    #[arg(long, value_parser = choice::<Absent>(), help_heading = "Columns")]
    absent: Option<Absent>,

    /// How much work goes into tuning parameters and averaging models
    #[arg(long, default_value = "medium", value_parser = choice::<Effort>(), help_heading = "Training")]
    effort: Effort,
    /// Train exactly N rounds [default: the number that scores best on held-out rows]
    #[arg(long, value_name = "N", help_heading = "Training")]
    rounds: Option<usize>,
    /// Stop after N rounds without improvement on the validation data; --rounds is then the maximum
    #[arg(long, value_name = "N", help_heading = "Training")]
    early_stopping: Option<std::num::NonZeroUsize>,
    /// How to choose the held-out rows [default: time with --time, group with --group, stratified
    /// for classification, else random]
    #[arg(long, value_name = "SCHEME", value_parser = choice::<Scheme>(), help_heading = "Training")]
    split: Option<Scheme>,
    /// Predict the positive class at or above this probability. A metric such as f1, or a goal
    /// such as precision@0.8 or recall@0.9, chooses the probability on held-out rows
    #[arg(long, value_name = "T", help_heading = "Training")]
    threshold: Option<Threshold>,
    /// Fit the logarithm of a skewed label; predictions and scores stay on the label's scale
    #[arg(long, help_heading = "Training")]
    log_label: bool,
    /// The set of default parameters to start from
    #[arg(long, default_value = "boskage", help_heading = "Training")]
    preset: Preset,
    /// Train a model that can be exported to this format [default: the format of the model file]
    #[arg(long = "for", value_name = "FORMAT", value_parser = choice::<Format>(), help_heading = "Training")]
    format: Option<Format>,
    /// Set a parameter by its XGBoost name or alias; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting, help_heading = "Training")]
    set: Vec<(String, String)>,
    /// The metrics to report; early stopping watches the last [same as --set eval_metric=...]
    #[arg(long, value_name = "NAMES", help_heading = "Training")]
    metric: Vec<String>,
    /// The device to train on: cpu, gpu, gpu:N or vulkan. The model is the same on each
    #[arg(long, help_heading = "Training")]
    device: Option<String>,

    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Preset {
    Boskage,
    Xgboost,
}

fn parse_setting(text: &str) -> Result<(String, String)> {
    let (name, value) =
        text.split_once('=').ok_or(anyhow!("write it as NAME=VALUE, like eta=0.1"))?;
    Ok((name.to_owned(), value.to_owned()))
}

impl TrainingArgs {
    fn params(&self) -> Result<Params> {
        let preset = match self.preset {
            Preset::Boskage => Params::builder(),
            Preset::Xgboost => Params::xgboost(),
        };
        let metrics = self.metric.iter().map(|names| ("eval_metric", names.clone()));
        let set = self.set.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let device = self.device.iter().map(|device| ("device", device.clone()));
        let threads = self.threads.threads.iter().map(|count| ("threads", count.to_string()));
        let params = preset.set_all(metrics.chain(set).chain(device).chain(threads))?.build()?;
        start_threads(params.thread_limit())?;
        Ok(params)
    }

    /// The options that the flags give. This also starts the threads that they ask for.
    pub fn options(&self) -> Result<TrainOptions> {
        Ok(TrainOptions {
            roles: self.roles.options(),
            drop: self.drop.clone(),
            categorical: self.categorical.clone(),
            text: self.text.clone(),
            positive: self.positive.clone(),
            time: self.time.clone(),
            absent: self.absent,
            reading: self.reading.options(),
            params: self.params()?,
            format: self.format.unwrap_or_default(),
            effort: self.effort,
            rounds: self.rounds,
            early_stopping: self.early_stopping.map(usize::from),
            split: self.split,
            threshold: self.threshold.clone(),
            log_label: self.log_label,
            ..TrainOptions::default()
        })
    }
}
