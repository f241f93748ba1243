//! The opening of the summaries of `train` and `cv`.

use anyhow::Result;
use boskage_gbdt_core::Objective;
use boskage_gbdt_core::task::{Roles, Task};

use crate::figures::count;

/// How many labels or classes are named.
const SHOWN: usize = 12;

/// What was read and what is learnt from it.
#[derive(serde::Serialize)]
pub struct About {
    rows: usize,
    features: usize,
    categorical: usize,
    labels: Vec<String>,
    task: &'static str,
    objective: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    classes: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    positive: Option<String>,
    #[serde(skip)]
    baseline: &'static str,
}

impl About {
    pub fn new(task: &Task<'_>, roles: &Roles) -> Result<Self> {
        let (schema, objective) = (task.dataset().schema()?, task.objective());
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
            objective: objective.name(),
            positive: classes.as_ref().filter(|c| c.len() == 2).map(|classes| classes[1].clone()),
            classes,
            baseline: match objective {
                Objective::Rank(_) => "a random order",
                _ if roles.offset.is_some() => "a constant and the offset",
                _ => "a constant",
            },
        })
    }

    pub fn labels(&self) -> String {
        listed(&self.labels, SHOWN)
    }

    /// What the baseline predicts.
    pub fn baseline(&self) -> &'static str {
        self.baseline
    }

    /// Each line under its heading.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let Self { task, objective, categorical, .. } = self;
        let (rows, features) = (count(self.rows, "row"), count(self.features, "feature"));
        let mut lines = vec![
            ("Data", format!("{rows}, {features} ({categorical} categorical)")),
            ("Task", format!("{task} of {} ({objective})", self.labels())),
        ];
        if let Some(classes) = &self.classes {
            let positive = self.positive.as_ref().map(|name| format!("; positive class: {name}"));
            lines.push(("Classes", listed(classes, SHOWN) + &positive.unwrap_or_default()));
        }
        lines
    }
}

/// The first few names.
pub fn listed(names: &[String], most: usize) -> String {
    let more = (names.len() > most).then(|| format!(", ... ({} in all)", names.len()));
    names[..names.len().min(most)].join(", ") + &more.unwrap_or_default()
}
