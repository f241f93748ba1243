//! The opening of the summaries of `train` and `cv`.

use anyhow::Result;
use boskage_gbdt_core::Objective;
use boskage_gbdt_core::task::{Roles, Task};

use crate::figures;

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
        })
    }
}

impl std::fmt::Display for About {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { task, objective, categorical, .. } = self;
        let names = |names: &[String]| {
            let more = if names.len() > 12 {
                format!(", ... ({} in all)", names.len())
            } else {
                String::new()
            };
            figures::printable(&names[..names.len().min(12)].join(", ")) + &more
        };
        let (rows, features) =
            (figures::count(self.rows, "row"), figures::count(self.features, "feature"));
        writeln!(f, "Data        {rows}, {features} ({categorical} categorical)")?;
        writeln!(f, "Task        {task} of {} ({objective})", names(&self.labels))?;
        if let Some(classes) = &self.classes {
            let positive = self
                .positive
                .iter()
                .map(|name| format!("; positive class: {}", figures::printable(name)));
            writeln!(f, "Classes     {}{}", names(classes), positive.collect::<String>())?;
        }
        Ok(())
    }
}
