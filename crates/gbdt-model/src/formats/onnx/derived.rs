//! Derived features as operators: the steps of [`Derived::evaluate`], in the same precisions.

use boskage_tensor_core::MAX_LEVELS;
use boskage_tensor_core::calendar::SECONDS_PER_DAY;

use super::graph::{Graph, Value};
use super::inputs::Inputs;
use super::proto::{Attribute, DataType};
use crate::inputs::derived::dates::{MOST_DAYS, SLACK};
use crate::{DatePart, Derived, Linear, Lookup, Operation, TargetEncoding, Term};

/// The Gregorian calendar repeats after 400 years.
const CALENDAR_DAYS: u32 = 146_097;
const WEEK_DAYS: u32 = 7;

/// A matrix with a column for each of its features; none if it reads text.
pub fn features(inputs: &mut Inputs<'_>, derived: &Derived) -> Option<Value> {
    let graph = inputs.graph;
    Some(match derived {
        Derived::TargetEncoding(encoding) => look_up(inputs, encoding),
        Derived::DatePart { source, part } => date_part(graph, *part, seconds(inputs, *source)),
        Derived::DateDifference { sources } => {
            let difference = graph.op("Sub", &sources.map(|source| seconds(inputs, source)));
            graph.cast(graph.by("Div", difference, SECONDS_PER_DAY), DataType::Float)
        }
        Derived::Pair { sources, operation, .. } => {
            let operator = match operation {
                Operation::Sum => "Add",
                Operation::Difference => "Sub",
                Operation::Product => "Mul",
                Operation::Ratio => "Div",
            };
            let result = graph.op(operator, &sources.map(|source| inputs.encoded(source)));
            graph.select(graph.is_within(result, f32::MAX), result, graph.scalar(f32::NAN))
        }
        Derived::Linear(linear) => weighted_sums(inputs, linear),
        Derived::TextScore(_) | Derived::TextLength { .. } => return None,
    })
}

fn look_up(inputs: &mut Inputs<'_>, encoding: &TargetEncoding) -> Value {
    /// Makes the key negative, whatever the other code of a pair is.
    const NO_CODE: f32 = -(MAX_LEVELS as f32 * MAX_LEVELS as f32);
    let graph = inputs.graph;
    let Lookup { width, keys, values, .. } = &encoding.table;
    let mut key = None;
    for (at, &source) in encoding.sources().iter().enumerate() {
        let value = inputs.encoded(source);
        let bounds = [("GreaterOrEqual", 0.0), ("Less", MAX_LEVELS as f32)];
        let is_code = graph.op("And", &bounds.map(|(test, bound)| graph.by(test, value, bound)));
        let no_code = graph.scalar(if at == 0 { -1.0 } else { NO_CODE });
        let code = graph.cast(graph.select(is_code, value, no_code), DataType::Int64);
        let after = |key| graph.op("Add", &[graph.by("Mul", key, MAX_LEVELS as i64), code]);
        key = Some(key.map_or(code, after));
    }
    // The last row is that of every other key. Naming it -1 keeps the list from being empty.
    let rows = keys.len() + 1;
    let attributes = vec![
        Attribute::ints("keys_int64s", keys.iter().map(|&key| key as i64).chain([-1]).collect()),
        Attribute::ints("values_int64s", (0..rows as i64).collect()),
        Attribute::int("default_int64", keys.len() as i64),
    ];
    let row = graph.op_with("LabelEncoder", key.as_slice(), attributes);
    let table = Vec::from_iter(values.iter().copied().chain(encoding.table.get(None)));
    graph.op("GatherND", &[graph.constant(&[rows, *width], &table), row])
}

/// What [`whole_seconds`](crate::whole_seconds) gives.
fn seconds(inputs: &mut Inputs<'_>, source: u32) -> Value {
    // An infinite date is then refused, as it is when trees see it.
    let (graph, encoded) = (inputs.graph, inputs.encoded(source));
    let is_missing = graph.op("IsNaN", &[encoded]);
    let days = graph.select(is_missing, graph.scalar(f64::NAN), inputs.days(source));
    let seconds = graph.by("Add", graph.by("Mul", days, SECONDS_PER_DAY), SLACK);
    let whole = graph.op("Floor", &[seconds]);
    graph.select(graph.is_within(days, MOST_DAYS), whole, graph.scalar(f64::NAN))
}

fn date_part(graph: &Graph, part: DatePart, seconds: Value) -> Value {
    const SECONDS_PER_HOUR: f64 = 3600.0;
    let quotient = |value, divisor: f64| graph.op("Floor", &[graph.by("Div", value, divisor)]);
    let remainder = |value, divisor: f64| {
        graph.op("Sub", &[value, graph.by("Mul", quotient(value, divisor), divisor)])
    };
    let period = match part {
        DatePart::TimeOfDay => {
            let hours = graph.by("Div", remainder(seconds, SECONDS_PER_DAY), SECONDS_PER_HOUR);
            return graph.cast(hours, DataType::Float);
        }
        DatePart::Weekday => WEEK_DAYS,
        DatePart::DayOfMonth | DatePart::DayOfYear => CALENDAR_DAYS,
    };
    // Such a part rises by one a day, between jumps. The graph lists the jumps of one period, and
    // so holds no calendar of its own.
    let lag = |day: u32| day as f32 - part.of(f64::from(day) * SECONDS_PER_DAY);
    let jumps = Vec::from_iter((1..period).filter(|&day| lag(day) != lag(day - 1)));
    let lags = graph.vector([0].iter().chain(&jumps).map(|&day| lag(day)));
    let day = remainder(quotient(seconds, SECONDS_PER_DAY), period.into());
    let day = graph.cast(day, DataType::Float);
    let run = graph.rank(day, &Vec::from_iter(jumps.iter().map(|&day| day as f32)));
    graph.op("Sub", &[day, graph.op("Gather", &[lags, run])])
}

fn weighted_sums(inputs: &mut Inputs<'_>, Linear { terms, width, weights }: &Linear) -> Value {
    let graph = inputs.graph;
    let given = graph.concat(&Vec::from_iter(terms.iter().map(|term| inputs.encoded(term.source))));
    let levels = graph.vector(terms.iter().map(|term| term.level.unwrap_or(0) as f32));
    let indicators = graph.cast(graph.op("Equal", &[given, levels]), DataType::Float);
    let has_level = graph.vector(terms.iter().map(|term| term.level.is_some()));
    let values = graph.cast(graph.select(has_level, indicators, given), DataType::Double);

    let centres = graph.vector(terms.iter().map(|term| f64::from(term.centre)));
    let scales = graph.vector(terms.iter().map(|term| f64::from(term.scale)));
    let scaled = graph.op("Mul", &[graph.op("Sub", &[values, centres]), scales]);
    let clipped = graph.clip(scaled, -Term::LIMIT, Term::LIMIT);
    let standardised = graph.select(graph.op("IsNaN", &[given]), graph.scalar(0.0_f64), clipped);

    let weights = graph.cast(graph.constant(&[terms.len(), *width], weights), DataType::Double);
    graph.cast(graph.op("MatMul", &[standardised, weights]), DataType::Float)
}
