//! From the trees' sums to the graph's one output.

use super::graph::{Graph, Value};
use super::proto::{DataType, ValueInfo};
use crate::{Link, Model};

/// The output's name for a model that gives each class a probability, and for any other.
pub const PROBABILITIES: &str = "probabilities";
pub const PREDICTION: &str = "prediction";

pub fn name(model: &Model) -> &'static str {
    let has_probabilities = model.classes().is_some() && model.parts().link != Link::Identity;
    if has_probabilities { PROBABILITIES } else { PREDICTION }
}

/// The output and its description. `origins` are added first, and `refusals` last.
pub fn finish(
    graph: &Graph,
    model: &Model,
    mut margins: Value,
    origins: &[f64],
    refusals: Option<Value>,
) -> (Value, ValueInfo) {
    let (link, name, mut columns) = (model.parts().link, name(model), model.outputs());
    // As in `Model::predict_f64`, labels far from zero keep their digits.
    let is_wide = !origins.is_empty() && matches!(link, Link::Identity | Link::Sorted);
    let elements = if is_wide && name == PREDICTION { DataType::Double } else { DataType::Float };
    if !origins.is_empty() {
        let origins = graph.vector(origins.iter().copied());
        let wide = graph.op("Add", &[graph.cast(margins, DataType::Double), origins]);
        margins = graph.cast(wide, elements);
    }
    let mut output = apply(graph, link, margins, columns);
    if name == PROBABILITIES && columns == 1 {
        output = graph.concat(&[graph.op("Sub", &[graph.scalar(1.0_f32), output]), output]);
        columns = 2;
    }
    if let Some(refusals) = refusals {
        output = graph.op("Add", &[output, graph.cast(refusals, elements)]);
    }
    (output, ValueInfo::rows(name.to_owned(), elements, columns))
}

/// What [`Link::apply`] gives.
fn apply(graph: &Graph, link: Link, margins: Value, outputs: usize) -> Value {
    /// Our `exp` goes no further, and so stays finite.
    const MOST: f32 = 80.0;
    let exp = |value| graph.op("Exp", &[graph.clip(value, -MOST, MOST)]);
    let one_plus_exp_of_minus = |value| graph.by("Add", exp(graph.op("Neg", &[value])), 1.0_f32);
    // ONNX Runtime's own `Sigmoid` has few right digits in a small probability.
    let sigmoid = |value| graph.op("Reciprocal", &[one_plus_exp_of_minus(value)]);
    match link {
        Link::Identity => margins,
        Link::Sorted => graph.sort(margins, outputs),
        Link::Sigmoid => sigmoid(margins),
        Link::Softmax => graph.op("Softmax", &[margins]),
        Link::Exp => exp(margins),
        Link::ExpMinusOne => graph.op("Relu", &[graph.by("Sub", exp(margins), 1.0_f32)]),
        Link::Step => graph.cast(graph.by("Greater", margins, 0.0_f32), DataType::Float),
        Link::ScaledSigmoid(scale) => sigmoid(graph.by("Mul", margins, scale)),
        Link::SignedSquare => graph.op("Mul", &[margins, graph.op("Abs", &[margins])]),
        Link::Softplus => {
            let rest = graph.op("Log", &[one_plus_exp_of_minus(graph.op("Abs", &[margins]))]);
            graph.op("Add", &[graph.op("Relu", &[margins]), rest])
        }
    }
}
