//! Everything that a model holds, before it is checked.

use std::collections::HashSet;

use boskage_tensor_core::{Kind, Levels, MAX_LEVELS, Schema};
use serde::{Deserialize, Serialize};

use crate::{Absent, Objective};
use crate::{Link, ModelError, Statistic, Tree, TreeFault};

/// LightGBM takes every value of at most this magnitude for zero.
pub const LIGHTGBM_ZERO: f32 = 1e-35;

/// The columns of the training table that were not features.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Columns {
    /// The label columns; none if the labels had no names.
    pub labels: Vec<String>,
    /// What the label column held, so that new files are read the same way.
    pub label_kind: Option<Kind>,
    /// The names of the classes by class number; of two, the positive one is second.
    pub classes: Option<Levels>,
    /// The row weights.
    pub weight: Option<String>,
    /// The base margins, which scoring then needs too.
    pub offset: Option<String>,
    /// The query groups.
    pub group: Option<String>,
}

/// Which library trained a model, whose rules for odd categories it keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// An unseen category is missing.
    #[default]
    Boskage,
    /// An unseen category is in no split's set, wherever missing values go.
    Xgboost,
    /// An unseen category is missing, and a code between -1 and 0 is category 0.
    Lightgbm,
}

/// The contents of a [`Model`](super::Model).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ModelParts {
    /// The features that trees test: those that rows have, then those of each statistic in turn.
    pub schema: Schema,
    /// What the model looks up by category before the trees see a row.
    #[serde(skip)]
    pub statistics: Vec<Statistic>,
    /// The loss that training minimised.
    pub objective: Objective,
    /// How margins become predictions: the objective's link, unless the model was imported.
    pub link: Link,
    /// The margin of each output before any tree.
    pub intercepts: Vec<f32>,
    /// The trees of each boosting round.
    #[serde(skip)]
    pub rounds: Vec<Vec<Tree>>,
    /// The columns that were not features.
    pub columns: Columns,
    /// What an entry that a sparse row lacks stands for.
    pub absent: Absent,
    /// Which library trained the model.
    pub origin: Origin,
    /// The features, ascending, whose zeros count as missing (LightGBM's `zero_as_missing`).
    pub zero_is_missing: Vec<u32>,
    /// The thresholds that [`Model::for_decimal_input`](super::Model::for_decimal_input) moves.
    pub(crate) decimal_shifts: Vec<DecimalShift>,
    /// How many rounds did best, in an imported model that stopped early but kept the later ones.
    pub best_rounds: Option<usize>,
}

/// A threshold that lies one `f32` away when values are short decimals, not `f32`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct DecimalShift {
    pub(crate) feature: u32,
    pub(crate) threshold_bits: u32,
    pub(crate) up: bool,
}

impl ModelParts {
    /// A model with no trees yet. The intercepts are margins, one for each output.
    pub fn new(schema: Schema, objective: Objective, intercepts: Vec<f32>) -> Self {
        Self {
            schema,
            statistics: Vec::new(),
            link: objective.link(),
            objective,
            intercepts,
            rounds: Vec::new(),
            columns: Columns::default(),
            absent: Absent::default(),
            origin: Origin::default(),
            zero_is_missing: Vec::new(),
            decimal_shifts: Vec::new(),
            best_rounds: None,
        }
    }

    /// The value that the splits see, which differs from the given one only by LightGBM's rules.
    #[inline]
    pub fn value_seen(&self, feature: usize, value: f32) -> f32 {
        if self.origin != Origin::Lightgbm {
            value
        } else if self.schema.fields()[feature].kind == Kind::Code {
            value.trunc()
        } else if value.abs() <= LIGHTGBM_ZERO && self.is_zero_missing(feature) {
            f32::NAN
        } else {
            value
        }
    }

    /// Whether [`ModelParts::value_seen`] can change a value of this feature.
    pub fn alters(&self, feature: usize) -> bool {
        self.origin == Origin::Lightgbm
            && (self.schema.fields()[feature].kind == Kind::Code || self.is_zero_missing(feature))
    }

    fn is_zero_missing(&self, feature: usize) -> bool {
        self.zero_is_missing.binary_search(&(feature as u32)).is_ok()
    }

    pub(crate) fn check(&self) -> Result<(), ModelError> {
        let fault = self.output_fault().or_else(|| self.feature_fault());
        if let Some(reason) = fault.or_else(|| self.statistics_fault()) {
            return Err(ModelError::Inconsistent { reason });
        }
        let outputs = self.intercepts.len();
        self.rounds.iter().flatten().enumerate().try_for_each(|(index, tree)| {
            let output = tree.output as usize;
            let checked = if output < outputs {
                tree.check(&self.schema)
            } else {
                Err((0, TreeFault::Output { output, outputs }))
            };
            checked.map_err(|(node, fault)| ModelError::Tree { tree: index, node, fault })
        })
    }

    fn output_fault(&self) -> Option<String> {
        let outputs = self.intercepts.len();
        let needed = match &self.objective {
            Objective::Softmax { classes } => *classes,
            Objective::Quantile { alphas } => alphas.len(),
            _ => outputs,
        };
        let classes = self.columns.classes.as_ref().map(|names| names.len());
        if outputs == 0 || outputs != needed {
            Some(format!("{outputs} intercepts do not suit the objective {:?}", self.objective))
        } else if !self.intercepts.iter().all(|intercept| intercept.is_finite()) {
            Some("an intercept is not finite".to_owned())
        } else if classes.is_some_and(|classes| classes != outputs && classes != 2) {
            Some(format!("{} class names do not suit {outputs} outputs", classes?))
        } else {
            let best = self.best_rounds.filter(|&best| best > self.rounds.len())?;
            Some(format!("its best round is {best} of {}", self.rounds.len()))
        }
    }

    fn feature_fault(&self) -> Option<String> {
        let mut names = HashSet::with_capacity(self.schema.len());
        for field in self.schema.fields() {
            if !names.insert(&field.name) {
                return Some(format!("two features are named {:?}", field.name));
            }
            if matches!(&field.kind, Kind::Category(levels) if levels.len() > MAX_LEVELS) {
                return Some(format!("{:?} has over {MAX_LEVELS} categories", field.name));
            }
        }
        let listed = &self.zero_is_missing;
        let sound = (listed.is_empty() || self.origin == Origin::Lightgbm)
            && listed.is_sorted_by(|a, b| a < b)
            && listed.last().is_none_or(|&last| (last as usize) < self.schema.len());
        (!sound).then(|| "zero_is_missing must list a LightGBM model's features in order".into())
    }
}
