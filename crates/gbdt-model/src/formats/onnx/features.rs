//! The matrix that the trees read: one column for each feature that they test.

use std::collections::{BTreeMap, BTreeSet};

use super::derived;
use super::graph::Value;
use super::inputs::Inputs;
use crate::{Kind, LIGHTGBM_ZERO, ModelError, ModelParts, Rule, Split};

pub struct Matrix {
    pub value: Value,
    columns: BTreeMap<Tested, usize>,
}

/// A feature as a split reads it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Tested {
    feature: u32,
    /// A set of codes ignores a fraction, which a threshold on the same feature does not.
    drops_fraction: bool,
}

impl Tested {
    fn by(parts: &ModelParts, split: &Split) -> Self {
        let is_code = parts.schema.fields()[split.feature as usize].kind == Kind::Code;
        let drops_fraction = is_code && matches!(split.rule, Rule::OneOf(_));
        Self { feature: split.feature, drops_fraction }
    }

    fn whole(feature: u32) -> Self {
        Self { feature, drops_fraction: false }
    }
}

impl Matrix {
    pub fn new(inputs: &mut Inputs<'_>) -> Result<Self, ModelError> {
        let (graph, parts) = (inputs.graph, inputs.model.parts());
        let splits = inputs.model.parts().splits();
        let mut tested = BTreeSet::from_iter(splits.map(|split| Tested::by(parts, split)));
        if tested.is_empty() {
            // The trees still have to learn the number of rows from something.
            tested.insert(Tested::whole(0));
        }
        let first_derived = Tested::whole(parts.inputs() as u32);
        let (plain, others): (Vec<Tested>, Vec<_>) =
            tested.range(..first_derived).partition(|it| {
                inputs.is_plain(it.feature)
                    && !it.drops_fraction
                    && !parts.alters(it.feature as usize)
            });

        let plain_inputs = Vec::from_iter(plain.iter().map(|tested| tested.feature));
        let mut blocks = Vec::from_iter(inputs.plain(&plain_inputs));
        blocks.extend(others.iter().map(|&tested| as_seen(inputs, tested)));
        let mut order = [plain, others].concat();
        let mut texts = BTreeSet::new();
        for (derivation, features) in parts.derived_features() {
            let own = Vec::from_iter(features.map(|feature| Tested::whole(feature as u32)));
            if own.iter().any(|feature| tested.contains(feature)) {
                match derived::features(inputs, derivation) {
                    Some(block) => blocks.push(block),
                    None => texts.extend(derivation.sources()),
                }
                order.extend(own);
            }
        }
        if !texts.is_empty() {
            let name = |input: u32| format!("{:?}", parts.schema.fields()[input as usize].name);
            return Err(ModelError::OnnxText { columns: texts.into_iter().map(name).collect() });
        }
        Ok(Self { value: graph.concat(&blocks), columns: order.into_iter().zip(0..).collect() })
    }

    /// The column that a split reads.
    pub fn column(&self, parts: &ModelParts, split: &Split) -> usize {
        self.columns[&Tested::by(parts, split)]
    }
}

/// What [`ModelParts::value_seen`] gives, as [`Split::side`] reads it.
fn as_seen(inputs: &mut Inputs<'_>, Tested { feature, drops_fraction }: Tested) -> Value {
    let (graph, parts, value) = (inputs.graph, inputs.model.parts(), inputs.encoded(feature));
    let is_code = parts.schema.fields()[feature as usize].kind == Kind::Code;
    match (parts.alters(feature as usize), is_code) {
        (true, true) => {
            let [up, down] = ["Ceil", "Floor"].map(|rounding| graph.op(rounding, &[value]));
            graph.select(graph.by("Less", value, 0.0_f32), up, down)
        }
        (true, false) => {
            graph.select(graph.is_within(value, LIGHTGBM_ZERO), graph.scalar(f32::NAN), value)
        }
        (false, _) if drops_fraction => graph.op("Floor", &[value]),
        (false, _) => value,
    }
}
