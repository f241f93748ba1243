//! The size of the data and the kind of task.

use boskage_gbdt_core::Objective;
use boskage_gbdt_core::task::{Roles, Task};

use crate::{Model, Result};

/// The size of the data and the kind of task.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// The number of labelled rows.
    pub rows: usize,
    /// The number of features.
    pub features: usize,
    /// How many of those are categorical.
    pub categorical: usize,
    /// The label columns.
    pub labels: Vec<String>,
    /// The kind of task in words, such as `binary classification`.
    pub task: &'static str,
    /// The column of the exposures, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exposure: Option<String>,
    /// Whether the trees fit the logarithm of the label.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub log_label: bool,
    /// The objective's name.
    pub objective: &'static str,
    /// The classes, if the labels are such.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Vec<String>>,
    /// The positive one of two classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub positive: Option<String>,
    /// What the baseline predicts, in words.
    #[serde(skip)]
    pub baseline: &'static str,
}

impl Overview {
    pub(super) fn new(task: &Task<'_>, roles: &Roles, model: &Model) -> Result<Self> {
        let schema = task.dataset().schema()?;
        let objective = task.objective();
        let classes = task.classes().map(|classes| classes.to_vec());
        Ok(Self {
            rows: task.rows(),
            features: schema.len(),
            categorical: schema.fields().iter().filter(|field| field.kind.is_categorical()).count(),
            labels: roles.labels.clone(),
            task: match objective {
                Objective::Softmax { .. } => "multiclass classification",
                Objective::Rank(_) => "ranking",
                Objective::Cox | Objective::Aft { .. } => "survival analysis",
                _ if !objective.has_two_classes() => "regression",
                _ if roles.labels.len() > 1 => "multi-label classification",
                _ => "binary classification",
            },
            exposure: roles.exposure.clone(),
            log_label: model.parts().has_log_label(),
            objective: objective.name(),
            positive: classes.as_ref().filter(|all| all.len() == 2).map(|all| all[1].clone()),
            classes,
            baseline: match objective {
                Objective::Rank(_) => "a random order",
                _ if roles.exposure.is_some() => "a constant rate",
                _ if roles.offset.is_some() => "a constant and the offset",
                _ => "a constant",
            },
        })
    }
}
