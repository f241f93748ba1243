//! The flags that `train` and `cv` share.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use boskage_pipeline::gbdt::task::{Effort, Scheme, Threshold};
use boskage_pipeline::{Absent, Format, Params, TrainOptions};

use super::threads::start_threads;
use super::{Reading, RoleArgs, Threads};

#[derive(clap::Args)]
pub struct TrainingArgs {
    /// The rows: tables, LIBSVM files or one array; `-` is standard input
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
    /// Columns whose numbers name categories; text columns are categorical anyway
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    categorical: Vec<String>,
    /// Columns that are free text [default: those that look like it]
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    text: Vec<String>,
    /// The positive one of two classes [default: yes or true, else the second in sorted order]
    #[arg(long, value_name = "CLASS", allow_hyphen_values = true, help_heading = "Columns")]
    positive: Option<String>,
    /// The column that orders the rows in time; later rows are then held out
    #[arg(long, value_name = "COL", help_heading = "Columns")]
    time: Option<String>,
    /// What an entry that a sparse row lacks stands for [default: zero]
    #[arg(long, help_heading = "Columns")]
    absent: Option<AbsentArg>,

    /// How much work may go into choosing settings and averaging models
    #[arg(long, default_value = "medium", help_heading = "Training")]
    effort: EffortArg,
    /// Train exactly N rounds [default: as many as improve held-out rows]
    #[arg(long, value_name = "N", help_heading = "Training")]
    rounds: Option<usize>,
    /// Stop after N rounds without gain on the evaluation data; --rounds is then a ceiling
    #[arg(long, value_name = "N", help_heading = "Training")]
    early_stopping: Option<std::num::NonZeroUsize>,
    /// How rows are held out [default: time with --time, group with --group, else by the task]
    #[arg(long, value_name = "SCHEME", help_heading = "Training")]
    split: Option<SchemeArg>,
    /// Give the positive class from this probability on; or choose it on held-out rows, by a
    /// metric such as f1 or a goal such as precision@0.8 or recall@0.9
    #[arg(long, value_name = "T", help_heading = "Training")]
    threshold: Option<Threshold>,
    /// Fit the logarithm of a skewed amount; predictions and scores stay on its own scale
    #[arg(long, help_heading = "Training")]
    log_label: bool,
    /// Whose defaults to start from
    #[arg(long, default_value = "boskage", help_heading = "Training")]
    preset: Preset,
    /// Train a model that this format can hold [default: by the name of `train`'s model file]
    #[arg(long = "for", value_name = "FORMAT", help_heading = "Training")]
    format: Option<FormatArg>,
    /// Set a parameter by its XGBoost name or alias; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting, help_heading = "Training")]
    set: Vec<(String, String)>,
    /// The metrics to report; early stopping watches the last [same as --set eval_metric=...]
    #[arg(long, value_name = "NAMES", help_heading = "Training")]
    metric: Vec<String>,
    /// Where to train: cpu, gpu, gpu:N or vulkan; it never changes the model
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum EffortArg {
    Low,
    Medium,
    High,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatArg {
    Xgboost,
    Onnx,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemeArg {
    Random,
    Stratified,
    Group,
    Time,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AbsentArg {
    Zero,
    Missing,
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
            absent: self.absent.map(|absent| match absent {
                AbsentArg::Zero => Absent::Zero,
                AbsentArg::Missing => Absent::Missing,
            }),
            reading: self.reading.options(),
            params: self.params()?,
            format: match self.format {
                None => Format::Boskage,
                Some(FormatArg::Xgboost) => Format::XgboostJson,
                Some(FormatArg::Onnx) => Format::Onnx,
            },
            effort: match self.effort {
                EffortArg::Low => Effort::Low,
                EffortArg::Medium => Effort::Medium,
                EffortArg::High => Effort::High,
            },
            rounds: self.rounds,
            early_stopping: self.early_stopping.map(usize::from),
            split: self.split.map(|scheme| match scheme {
                SchemeArg::Random => Scheme::Random,
                SchemeArg::Stratified => Scheme::Stratified,
                SchemeArg::Group => Scheme::ByGroup,
                SchemeArg::Time => Scheme::ByTime,
            }),
            threshold: self.threshold.clone(),
            log_label: self.log_label,
            ..TrainOptions::default()
        })
    }
}
