//! What a caller asks of each row, and the model's call that answers it.

use boskage_gbdt_model::cell::Encoder;
use boskage_gbdt_model::ndarray::Array2;
use boskage_gbdt_model::{IntoFeatures, Model};
use serde::Serialize;

use crate::boundary::Result;
use crate::model::BoskageModel;

/// What to compute for each row.
pub type BoskageQuantity = u32;
/// Each output's value or probability.
pub const BOSKAGE_PREDICTIONS: BoskageQuantity = 0;
/// Each output's raw score, before the link.
pub const BOSKAGE_MARGINS: BoskageQuantity = 1;
/// The number of the predicted class, by the model's threshold if it stores one.
pub const BOSKAGE_CLASS: BoskageQuantity = 2;
/// The lower and upper ends of an interval that covers the share `level` of new rows.
pub const BOSKAGE_INTERVAL: BoskageQuantity = 3;
/// For each output, a SHAP value for each input and then the bias. They sum to its margin.
pub const BOSKAGE_SHAP: BoskageQuantity = 4;

/// What the boskage_score calls compute. All zeros, or NULL in its place, asks for predictions.
/// Their `out_length` must be the number of rows times boskage_score_width, and 0 means success.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct BoskageRequest {
    /// BOSKAGE_PREDICTIONS, BOSKAGE_MARGINS, BOSKAGE_CLASS, BOSKAGE_INTERVAL or BOSKAGE_SHAP.
    pub quantity: BoskageQuantity,
    /// For BOSKAGE_INTERVAL, a share such as 0.9.
    pub level: f64,
    /// For an array, each row's value of the boskage_model_offset column; else NULL. Rows by name
    /// hold it under its name.
    pub offsets: *const f64,
}

#[derive(Clone, Copy, Debug)]
pub enum Quantity {
    Predictions,
    Margins,
    Class,
    Interval { level: f64 },
    Shap,
}

impl Quantity {
    pub fn new(model: &Model, quantity: BoskageQuantity, level: f64) -> Result<Self> {
        Ok(match quantity {
            BOSKAGE_PREDICTIONS => Self::Predictions,
            BOSKAGE_MARGINS => Self::Margins,
            BOSKAGE_CLASS if model.classes().is_some() => Self::Class,
            BOSKAGE_CLASS => return Err("the model is not a classifier".into()),
            BOSKAGE_INTERVAL => Self::Interval { level },
            BOSKAGE_SHAP => Self::Shap,
            _ => return Err(format!("there is no quantity {quantity}").into()),
        })
    }

    /// How many values a row has.
    pub fn width(self, model: &Model) -> usize {
        match self {
            Self::Predictions | Self::Margins => model.outputs(),
            Self::Class => 1,
            Self::Interval { .. } => 2,
            Self::Shap => model.outputs() * (model.schema().len() + 1),
        }
    }

    /// The values of a dense or sparse matrix, row after row.
    pub fn of_matrix<'a>(
        self,
        model: &Model,
        rows: impl IntoFeatures<'a>,
        offsets: Option<&[f64]>,
    ) -> Result<Vec<f64>> {
        let base_margins = offsets.map(|offsets| base_margins(model, offsets)).transpose()?;
        let scorer = match &base_margins {
            Some(margins) => model.scorer().base_margins(margins.view()),
            None => model.scorer(),
        };
        Ok(match self {
            Self::Predictions => scorer.predict_f64(rows)?.into_iter().collect(),
            Self::Margins => scorer.margins_f64(rows)?.into_iter().collect(),
            Self::Class => classes(model, &Vec::from_iter(scorer.predict(rows)?)),
            Self::Interval { level } => {
                scorer.predict_with_intervals(rows, level)?.1.into_iter().collect()
            }
            Self::Shap => scorer.shap(rows)?.into_iter().map(f64::from).collect(),
        })
    }

    /// The values of rows by name, row after row.
    pub fn of_named(self, handle: &BoskageModel, rows: &[impl Serialize]) -> Result<Vec<f64>> {
        let BoskageModel { model, predictions, margins, .. } = handle;
        Ok(match self {
            Self::Predictions => predictions.predict_many(rows)?.into_iter().collect(),
            Self::Margins => margins.predict_many(rows)?.into_iter().collect(),
            Self::Class => {
                let all = predictions.predict_many(rows)?.into_iter().map(|own| own as f32);
                classes(model, &Vec::from_iter(all))
            }
            Self::Interval { level } => predictions.intervals(rows, level)?.into_iter().collect(),
            Self::Shap => predictions.shap(rows)?.into_iter().map(f64::from).collect(),
        })
    }
}

fn base_margins(model: &Model, offsets: &[f64]) -> Result<Array2<f32>> {
    let columns = &model.parts().columns;
    let field = columns.offset_field().ok_or("the model has no offset; leave `offsets` null")?;
    let encoder = Encoder::new(field);
    let margin = |(row, _)| columns.base_margin(encoder.encode_number(offsets[row]));
    Ok(Array2::from_shape_fn((offsets.len(), 1), margin))
}

fn classes(model: &Model, predictions: &[f32]) -> Vec<f64> {
    predictions.chunks(model.outputs()).map(|row| model.class_of(row) as f64).collect()
}
