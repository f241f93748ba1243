//! Continuing from a saved model.
//!
//! Its trees stay as they are and give each row its first margin. Those are the very bits that
//! training had reached, so two trainings on the same rows equal one of their joint length.

use boskage_tensor_core::cell::{Cell, Encoder};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{Kind, Schema};
use ndarray::Array2;

use crate::model::{Columns, ModelParts};
use crate::{Dataset, Error, Features, Model, Objective, Result};

/// The model that training adds to.
pub(super) struct BaseModel {
    /// As the user gave it.
    pub(super) given: Model,
    /// With the names and any new categories of the training rows, and without its label origins.
    pub(super) model: Model,
}

fn refusal(reason: impl Into<String>) -> Error {
    Error::CannotContinue { reason: reason.into() }
}

impl BaseModel {
    pub(super) fn new(given: &Model, rows: &Dataset<'_>, ranks: Ranks<'_>) -> Result<Self> {
        let mut parts = given.parts().clone();
        if !parts.zero_is_missing.is_empty() {
            return Err(refusal("it takes zeros for missing values (LightGBM's zero_as_missing)"));
        }
        if !parts.derived.is_empty() {
            return Err(refusal(
                "it has derived features, such as target encodings, so only a `Task` can continue \
                 it",
            ));
        }
        if parts.link != parts.objective.link() {
            return Err(refusal(format!("no objective here has its link, {:?}", parts.link)));
        }
        rows.widen(&mut parts, ranks)?;
        if parts.positions.is_none() {
            parts.schema = joint_schema(given, rows)?;
        }
        parts.columns = joint_columns(&parts.columns, &rows.columns)?;
        parts.best_rounds = None;
        (parts.held_out, parts.intervals) = (None, None);
        (parts.summaries, parts.recipe) = (Vec::new(), Vec::new());
        parts.label_origins.clear();
        Ok(Self { given: given.clone(), model: Model::new(parts)? })
    }

    /// The first margins of these rows.
    pub(super) fn margins(&self, rows: &Dataset<'_>) -> Result<Array2<f32>> {
        rows.margins(&self.model)
    }

    /// The model's contents, to be trained on under `objective`. `asked` are the intercepts that
    /// the settings would give a new model, which must be the model's own if they were `fixed`.
    pub(super) fn parts(
        &self,
        objective: &Objective,
        asked: &[f32],
        fixed: bool,
    ) -> Result<ModelParts> {
        let mut parts = self.model.parts().clone();
        let (own, outputs) = (parts.objective.name(), parts.intercepts.len());
        if objective.link() != parts.link {
            return Err(refusal(format!("its objective is {own}, not {}", objective.name())));
        }
        if asked.len() != outputs {
            let asked = asked.len();
            return Err(refusal(format!(
                "it has {outputs} outputs, but these labels need {asked}"
            )));
        }
        // An imported model's intercept has been through another library's logarithm.
        let differs = |(a, b): (&f32, &f32)| (a - b).abs() > 1e-5 * b.abs().max(1.0);
        if fixed && asked.iter().zip(&parts.intercepts).any(differs) {
            return Err(refusal("it keeps its own intercept; leave base_score out"));
        }
        parts.objective = objective.clone();
        parts.threshold.take_if(|_| !objective.has_two_classes());
        Ok(parts)
    }
}

/// The model's features, each with its whole rule. Categories that only the rows have follow its own, whose codes stay.
pub(crate) fn joint_schema(model: &Model, rows: &Dataset<'_>) -> Result<Schema> {
    let (given, features) = (rows.schema()?, rows.features());
    let header: Vec<&String> = given.fields().iter().map(|field| &field.name).collect();
    let mut fields = match features {
        Features::Table(_) => model.schema_for(&header).fields().to_vec(),
        _ if given.len() == model.schema().len() => model.schema().fields().to_vec(),
        _ => {
            let (expected, found) = (model.schema().len(), given.len());
            return Err(Error::Width { what: "features", expected, found });
        }
    };
    for (position, field) in fields.iter_mut().enumerate() {
        let name = &field.name;
        let at =
            if let Features::Table(table) = features { table.position(name)? } else { position };
        match (&field.kind, &given.fields()[at].kind) {
            (Kind::Category(known), _) if known.is_empty() && field.is_free_text() => {}
            (Kind::Category(known), Kind::Category(levels)) => {
                // Another spelling of a level, such as `TRUE` for `true`, is that level.
                let encoder = Encoder::new(field.clone());
                let is_new = |level: &&str| encoder.encode(Cell::Text(level)) == Ok(None);
                let joint = known.iter().chain(levels.iter().filter(is_new)).collect();
                field.kind = Kind::Category(joint);
            }
            (Kind::Number, Kind::Code) => {
                return Err(refusal(format!("its feature {name:?} is not categorical")));
            }
            _ => {}
        }
    }
    Ok(Schema::new(fields))
}

/// The rows' own record of their columns, if they have one, with the model's classes.
fn joint_columns(own: &Columns, given: &Columns) -> Result<Columns> {
    if *given == Columns::default() {
        return Ok(own.clone());
    }
    if let Some((own, given)) =
        own.classes.as_ref().zip(given.classes.as_ref()).filter(|(a, b)| a != b)
    {
        return Err(refusal(format!("its classes are {own:?}, not {given:?}")));
    }
    Ok(Columns {
        classes: own.classes.clone().or_else(|| given.classes.clone()),
        offset: given.offset.clone().or_else(|| own.offset.clone()),
        offset_is_exposure: if given.offset.is_some() { given } else { own }.offset_is_exposure,
        ..given.clone()
    })
}
