//! The shape of one row's results, and the names of their columns.

use std::sync::Arc;

#[cfg(feature = "parquet")]
use boskage_datasets::table::ParquetType;
use boskage_gbdt_core::model::Link;
use boskage_gbdt_core::{Model, Objective};
use boskage_tensor_core::DType;

use super::Output;

/// The columns of one reason.
const REASON: [&str; 3] = ["feature", "value", "shap"];

/// What a row of results holds.
pub struct ResultLayout {
    pub(super) model: Model,
    pub(super) output: Output,
    /// The classes, if a table of these results starts with the predicted one.
    pub(super) classes: Option<Arc<[String]>>,
}

impl ResultLayout {
    pub fn new(model: &Model, output: Output) -> Self {
        let classes =
            model.classes().filter(|_| matches!(output, Output::Predictions | Output::Top(_)));
        Self { model: model.clone(), output, classes }
    }

    /// The axes of an array after its first. Those of length 1 are left out, unless they are trees.
    pub(super) fn shape(&self) -> Vec<usize> {
        let outputs = self.model.outputs();
        let terms = self.model.schema().len() + 1;
        let mut shape = match self.output {
            Output::Leaves => return vec![self.model.trees().count()],
            Output::Predictions | Output::Margins | Output::Top(_) => vec![outputs],
            Output::Intervals(_) => vec![outputs + 2],
            Output::Shap => vec![outputs, terms],
            Output::Interactions => vec![outputs, terms, terms],
        };
        shape.retain(|&length| length != 1);
        shape
    }

    /// How many numbers a row has.
    pub fn width(&self) -> usize {
        self.shape().iter().product()
    }

    pub(super) fn dtype(&self) -> DType {
        match self.output {
            Output::Leaves => DType::I32,
            _ if self.needs_f64() => DType::F64,
            _ => DType::F32,
        }
    }

    /// Whether the results are of labels so far from zero that `f32` would lose digits.
    pub fn needs_f64(&self) -> bool {
        self.output != Output::Leaves
            && self.model.parts().label_origins.iter().any(|&origin| origin != 0.0)
    }

    /// The names of the columns. An array needs none, and can have millions.
    pub(super) fn header(&self) -> Vec<String> {
        match self.output {
            Output::Predictions => self.prediction_names(),
            Output::Intervals(_) => {
                [self.prediction_names(), vec!["lower".to_owned(), "upper".to_owned()]].concat()
            }
            Output::Top(_) => [self.prediction_names(), self.reason_names()].concat(),
            Output::Margins => prefixed("margin", &self.model.output_names()),
            Output::Leaves => (0..self.width()).map(|tree| format!("tree_{tree}")).collect(),
            Output::Shap | Output::Interactions => self.term_names(),
        }
    }

    /// Each column's name and type, for Parquet.
    #[cfg(feature = "parquet")]
    pub(super) fn columns(&self) -> Vec<(String, ParquetType)> {
        let number = match self.dtype() {
            DType::I32 => ParquetType::Integer,
            DType::F64 => ParquetType::Double,
            _ => ParquetType::Float,
        };
        let header = self.header();
        let first_reason = header.len() - self.reason_names().len();
        let kind = |at: usize| match at.checked_sub(first_reason) {
            None if at == 0 && self.classes.is_some() => ParquetType::Text,
            None => number,
            Some(at) if at % REASON.len() == REASON.len() - 1 => ParquetType::Float,
            Some(_) => ParquetType::Text,
        };
        header.into_iter().enumerate().map(|(at, name)| (name, kind(at))).collect()
    }

    /// How many reasons a row has for each output that is explained.
    pub(super) fn reasons(&self) -> usize {
        if let Output::Top(most) = self.output { most.min(self.model.schema().len()) } else { 0 }
    }

    /// Of classes only the predicted one is explained, and otherwise each output.
    fn reason_names(&self) -> Vec<String> {
        let ranks = 1..=self.reasons();
        let names =
            Vec::from_iter(ranks.flat_map(|rank| REASON.map(|part| format!("{part}_{rank}"))));
        match self.classes.is_none() && self.model.outputs() > 1 {
            true => product(&self.model.output_names(), ':', &names),
            false => names,
        }
    }

    fn prediction_names(&self) -> Vec<String> {
        let Some(classes) = &self.classes else {
            let what = match self.model.objective() {
                _ if self.model.outputs() == 1 => "prediction",
                Objective::Quantile { .. } => "quantile",
                Objective::Logistic => "probability",
                _ => "prediction",
            };
            return prefixed(what, &self.model.output_names());
        };
        let mut header = vec!["prediction".to_owned()];
        match self.model.parts().link {
            Link::Step => {}
            Link::Identity => header.push("margin".to_owned()),
            _ => header.extend(prefixed("probability", classes)),
        }
        header
    }

    /// `feature`, `class:feature` for several outputs, and `first*second` for pairs.
    fn term_names(&self) -> Vec<String> {
        let mut terms = Vec::from_iter(self.model.schema().names().map(String::from));
        let bias = if terms.iter().any(|name| name == "bias") { "(bias)" } else { "bias" };
        terms.push(bias.to_owned());
        if self.output == Output::Interactions {
            terms = product(&terms, '*', &terms);
        }
        if self.model.outputs() > 1 {
            terms = product(&self.model.output_names(), ':', &terms);
        }
        terms
    }
}

fn product(firsts: &[String], sign: char, seconds: &[String]) -> Vec<String> {
    let with = |first| seconds.iter().map(move |second| format!("{first}{sign}{second}"));
    firsts.iter().flat_map(with).collect()
}

/// `what` alone for a single column, else `what_name` for each.
fn prefixed(what: &str, names: &[String]) -> Vec<String> {
    match names {
        [_] => vec![what.to_owned()],
        _ => names.iter().map(|name| format!("{what}_{name}")).collect(),
    }
}
