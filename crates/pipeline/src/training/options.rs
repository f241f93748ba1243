//! The options of training and cross-validation.

use std::path::PathBuf;

use boskage_gbdt_core::model::Format;
use boskage_gbdt_core::task::{Effort, Plan, Scheme, Threshold};
use boskage_gbdt_core::{Absent, MemoryLimit, Model, Params};

use crate::{ColumnSource, Context, Data, Error, ErrorKind, ReadOptions, Result, RoleOptions};

/// How to train. All but the label may be left to be chosen from the data.
///
/// ```
/// use boskage_pipeline::TrainOptions;
///
/// let options = TrainOptions { drop: vec!["id".into()], ..TrainOptions::label("price") };
/// ```
#[derive(Clone, Debug, Default)]
pub struct TrainOptions {
    /// The label, and any weight, offset and group.
    pub roles: RoleOptions,
    /// Columns to leave out.
    pub drop: Vec<String>,
    /// Columns whose numbers name categories. Text columns are categorical anyway.
    pub categorical: Vec<String>,
    /// Columns that are free text, whatever they look like. Default: those that look like it.
    pub text: Vec<String>,
    /// The positive one of two classes. Default: yes or true, else the second in sorted order.
    pub positive: Option<String>,
    /// What orders the rows in time. Later rows are then held out.
    pub time: Option<String>,
    /// What an entry that a sparse row lacks stands for. Default: zero.
    pub absent: Option<Absent>,
    /// How to read the data.
    pub reading: ReadOptions,

    /// The parameters.
    pub params: Params,
    /// How much work goes into tuning the parameters that are not set.
    pub effort: Effort,
    /// Train only a model that can be exported to this format.
    pub format: Format,
    /// Exactly this many rounds or, with `early_stopping`, at most this many.
    pub rounds: Option<usize>,
    /// Stop after this many rounds without improvement on the evaluation data.
    pub early_stopping: Option<usize>,
    /// How rows are held out. Default: by time or by group where there is one, else by the task.
    pub split: Option<Scheme>,
    /// For two classes: the least probability that predicts the positive one, or a rule for choosing
    /// it on held-out rows. The model stores it.
    pub threshold: Option<Threshold>,
    /// Fit the logarithm of the label. The model still predicts the label itself.
    pub log_label: bool,
    /// Evaluation data, which is never trained on.
    pub valid: Option<ValidData>,
    /// A model to add rounds to. It keeps its features and classes.
    pub continue_from: Option<Model>,
    /// Keep a sample of the rows in the result, from which a report draws its charts.
    pub keep_sample: bool,

    /// Stream the files, and keep the process within this many bytes.
    pub memory_limit: Option<usize>,
    /// Where binned rows that do not fit the limit go. Default: `$TMPDIR`, else `/var/tmp`.
    pub cache_dir: Option<PathBuf>,
    /// Record each round in this file, so that the same call resumes a run that was killed.
    pub checkpoint: Option<PathBuf>,
}

/// Evaluation data.
#[derive(Clone, Debug)]
pub enum ValidData {
    /// This share of the training data.
    Share(f64),
    /// Other rows, read as the training data is.
    Rows {
        /// The rows.
        data: Data,
        /// Their roles, where these differ from the training data's or are given apart from the rows.
        roles: Box<RoleOptions>,
    },
}

impl TrainOptions {
    /// The defaults, with this label.
    pub fn label(label: impl Into<ColumnSource>) -> Self {
        let roles = RoleOptions { label: vec![label.into()], ..RoleOptions::default() };
        Self { roles, ..Self::default() }
    }

    /// The files that the options name to be read.
    pub fn files(&self) -> Vec<&PathBuf> {
        let mut files = Vec::from_iter(self.roles.files());
        if let Some(ValidData::Rows { data, roles }) = &self.valid {
            files.extend(data.files().iter().chain(roles.files()));
        }
        files
    }

    /// The parameters, with what the format cannot hold turned off.
    pub(super) fn params_for_format(&self) -> Result<Params> {
        const CROSSES: &str = "max_crosses";
        let given = self.params.given();
        if !self.format.is_xgboost() {
            return Ok(self.params.clone());
        } else if given.iter().any(|(name, value)| *name == CROSSES && value != "0") {
            let message = "XGBoost's format cannot hold crossed columns; leave max_crosses out";
            return Err(Error::new(ErrorKind::Options, message));
        }
        match self.params.get(CROSSES)?.as_deref() {
            Some("0") => Ok(self.params.clone()),
            _ => Ok(self.params.to_builder().set(CROSSES, 0)?.build()?),
        }
    }

    pub(super) fn memory(&self) -> Option<MemoryLimit> {
        let limit = MemoryLimit::new(self.memory_limit?);
        Some(self.cache_dir.iter().fold(limit, MemoryLimit::cache_in))
    }

    /// The part of the plan that training and cross-validation share.
    pub(super) fn plan<'a>(&'a self, context: &Context<'a>) -> Plan<'a> {
        Plan {
            rounds: self.rounds,
            early_stopping: self.early_stopping,
            scheme: self.split,
            effort: self.effort,
            format: Some(self.format),
            threshold: self.threshold.as_ref(),
            log_label: self.log_label,
            device: context.gpu.map(|gpu| gpu as _),
            cancel: context.cancelled,
            on_round: context.on_progress,
            ..Plan::default()
        }
    }
}
