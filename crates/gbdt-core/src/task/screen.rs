//! Leaves out many-valued categories that only fit noise.
//!
//! Among thousands of categories some set always seems to gain, so a column of ids or tail numbers
//! wins splits that do not generalise. Another such column can be the best feature there is, and
//! only held-out rows tell the two apart.

use std::cmp::Reverse;

use boskage_tensor_core::{Kind, Schema};

use super::{TaskError, Trained};
use crate::{FeatureRef, Params};

/// Columns with more categories than this are suspect.
const MANY_LEVELS: usize = 200;
/// Each suspect costs a fit.
const MOST_SUSPECTS: usize = 5;

/// Tries `fit` without the column of most categories, and without the next for as long as the
/// held-out rows score no worse. Returns the best fit and its parameters.
pub(super) fn screen(
    mut best: Trained,
    mut params: Params,
    fit: impl Fn(&Params) -> Result<Option<Trained>, TaskError>,
) -> Result<(Trained, Params), TaskError> {
    for suspect in suspects(best.model.schema()) {
        let ignored = [&best.ignored[..], &[suspect]].concat();
        let features = ignored.iter().map(|name| FeatureRef::from(name.as_str())).collect();
        let trial = params.to_builder().ignored_features(features).build()?;
        match fit(&trial)? {
            Some(without) if loss(&without) <= loss(&best) => {
                (best, params) = (Trained { ignored, ..without }, trial);
            }
            _ => break,
        }
    }
    Ok((best, params))
}

fn suspects(schema: &Schema) -> Vec<String> {
    let many = schema.fields().iter().filter_map(|field| match &field.kind {
        Kind::Category(levels) if levels.len() > MANY_LEVELS => {
            Some((Reverse(levels.len()), &field.name))
        }
        _ => None,
    });
    let mut many: Vec<_> = many.collect();
    many.sort();
    // One feature must stay.
    many.into_iter()
        .take(MOST_SUSPECTS.min(schema.len() - 1))
        .map(|(_, name)| name.clone())
        .collect()
}

/// The best value of the metric that early stopping watched, turned so that lower is better.
fn loss(trained: &Trained) -> f64 {
    let curve = trained.validation.as_ref().and_then(|held_out| held_out.history.last());
    curve.map_or(f64::NAN, |curve| {
        let sign = if curve.higher_is_better { -1.0 } else { 1.0 };
        curve.values.iter().map(|value| sign * value).fold(f64::NAN, f64::min)
    })
}
