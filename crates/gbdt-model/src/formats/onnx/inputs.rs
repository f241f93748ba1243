//! From the graph's inputs to the values that trees see. Each column's [`Field`] decides, and the
//! spellings of categories are looked up by its own [`Encoder`].

use std::collections::BTreeMap;

use boskage_tensor_core::calendar::SECONDS_PER_DAY;
use boskage_tensor_core::cell::{Cell, Coding, Encoder, word_code};

use super::graph::{Graph, Value};
use super::proto::{Attribute, DataType};
use crate::{Field, Kind, Model, Schema};

/// The one input of a model that was trained on an array.
pub const ARRAY: &str = "input";

/// Whether these inputs are one array, given whether they have names. A file with no header may
/// still hold categories or dates, which an array cannot.
pub fn is_array(schema: &Schema, has_names: bool) -> bool {
    let is_number = |field: &Field| matches!(field.kind, Kind::Number | Kind::Code);
    !has_names && schema.fields().iter().all(is_number)
}

/// A model's inputs in a graph. Each is encoded when first needed.
pub struct Inputs<'a> {
    pub graph: &'a Graph,
    pub model: &'a Model,
    given: Given,
    offset: Option<(Field, Value)>,
    encoded: BTreeMap<u32, Value>,
    /// The values that scoring would refuse if they were infinite.
    numbers: Vec<Value>,
}

enum Given {
    Columns(Vec<Value>),
    Array(Value, DataType),
}

impl<'a> Inputs<'a> {
    pub fn declare(graph: &'a Graph, model: &'a Model) -> Self {
        let fields = model.schema().fields();
        let given = if is_array(model.schema(), model.has_feature_names()) {
            // A coding is there because `f32` would merge the column's values.
            let is_plain = fields.iter().all(|field| field.coding == Coding::Plain);
            let elements = if is_plain { DataType::Float } else { DataType::Double };
            Given::Array(graph.input(ARRAY, elements, model.width()), elements)
        } else {
            let input = |field: &Field| match field.kind {
                Kind::Category(_) => graph.input(&field.name, DataType::String, 1),
                _ => graph.input(&field.name, DataType::Double, 1),
            };
            Given::Columns(fields.iter().map(input).collect())
        };
        let offset = model.parts().columns.offset_field().map(|field| {
            let value = graph.input(&field.name, DataType::Double, 1);
            (field, value)
        });
        Self { graph, model, given, offset, encoded: BTreeMap::new(), numbers: Vec::new() }
    }

    /// An input as the user gave it: text, or numbers as `double`.
    fn raw(&self, input: u32) -> Value {
        match self.given {
            Given::Columns(ref columns) => columns[input as usize],
            Given::Array(array, _) => {
                let column = self.graph.columns(array, [self.model.parts().column_of(input)]);
                self.graph.cast(column, DataType::Double)
            }
        }
    }

    /// An input of Unix seconds as days since 1970.
    pub fn days(&self, input: u32) -> Value {
        self.graph.by("Div", self.raw(input), SECONDS_PER_DAY)
    }

    /// An input as trees see it.
    pub fn encoded(&mut self, input: u32) -> Value {
        if let Some(&known) = self.encoded.get(&input) {
            return known;
        }
        let (graph, inputs) = (self.graph, self.model.inputs());
        let (encoder, raw) = (&inputs.aligner().encoders()[input as usize], self.raw(input));
        let field = encoder.field();
        let value = match field.kind {
            Kind::Category(_) => codes(graph, encoder, inputs.unseen_code, raw),
            Kind::Number | Kind::Code => with_words(graph, field, raw, numbers(graph, field, raw)),
            Kind::Timestamp { origin } => {
                let days = graph.by("Sub", self.days(input), f64::from(origin));
                with_words(graph, field, raw, graph.cast(days, DataType::Float))
            }
        };
        self.numbers.extend((!matches!(field.kind, Kind::Category(_))).then_some(value));
        self.encoded.insert(input, value);
        value
    }

    /// Whether an input is a column of the array that trees see as it is.
    pub fn is_plain(&self, input: u32) -> bool {
        let encoder = &self.model.inputs().aligner().encoders()[input as usize];
        matches!(self.given, Given::Array(..)) && !encoder.alters_numbers()
    }

    /// Several [plain](Self::is_plain) inputs in one step, since an array can have thousands.
    pub fn plain(&mut self, inputs: &[u32]) -> Option<Value> {
        let Given::Array(array, elements) = self.given else { return None };
        let columns = inputs.iter().map(|&input| self.model.parts().column_of(input));
        let mut matrix = (!inputs.is_empty()).then(|| self.graph.columns(array, columns))?;
        if elements != DataType::Float {
            matrix = self.graph.cast(matrix, DataType::Float);
        }
        self.numbers.push(matrix);
        Some(matrix)
    }

    /// Each row's base margin, if the model has an offset or an exposure.
    pub fn base_margins(&self) -> Option<Value> {
        let (field, raw) = self.offset.as_ref()?;
        let cells = numbers(self.graph, field, *raw);
        let is_exposure = self.model.parts().columns.offset_is_exposure;
        Some(if is_exposure { self.graph.op("Log", &[cells]) } else { cells })
    }

    /// A graph cannot refuse a row. This is NaN for one that scoring would refuse, and else 0.
    pub fn refusals(&self, base_margins: Option<Value>) -> Option<Value> {
        let graph = self.graph;
        let of_numbers = (!self.numbers.is_empty()).then(|| {
            let is_infinite = graph.op("IsInf", &[graph.concat(&self.numbers)]);
            graph.select(is_infinite, graph.scalar(f32::NAN), graph.scalar(0.0_f32))
        });
        let of_base = base_margins.map(|base| graph.op("Sub", &[base, base]));
        let all = Vec::from_iter(of_numbers.into_iter().chain(of_base));
        (!all.is_empty())
            .then(|| graph.op("ReduceSum", &[graph.concat(&all), graph.vector([1_i64])]))
    }
}

/// What [`Encoder::encode_number`] gives.
fn numbers(graph: &Graph, field: &Field, mut value: Value) -> Value {
    for marker in field.notation.markers.missing_numbers() {
        value = graph.select(graph.by("Equal", value, marker), graph.scalar(f64::NAN), value);
    }
    let rounded = |value| graph.cast(value, DataType::Float);
    match &field.coding {
        Coding::Plain => rounded(value),
        Coding::Shift(origin) => rounded(graph.by("Sub", value, *origin)),
        Coding::Ranks(edges) => {
            let ranks = rounded(graph.rank(value, edges));
            graph.select(graph.is_within(value, f64::MAX), ranks, rounded(value))
        }
    }
}

/// A `double` cannot hold a word, so each is given as its code, which no coding may change.
fn with_words(graph: &Graph, field: &Field, raw: Value, encoded: Value) -> Value {
    (0..field.notation.words.len()).map(word_code).fold(encoded, |encoded, code| {
        let is_word = graph.by("Equal", graph.cast(raw, DataType::Float), code);
        graph.select(is_word, graph.scalar(code), encoded)
    })
}

/// What [`Encoder::encode`] gives for the levels and their usual spellings. Other text is unseen.
fn codes(graph: &Graph, encoder: &Encoder, unseen_code: f32, text: Value) -> Value {
    let mut codes = BTreeMap::new();
    for spelling in encoder.usual_spellings() {
        let code = encoder.encode(Cell::Text(&spelling)).ok().flatten().unwrap_or(unseen_code);
        // The empty text is always listed, since the operator needs at least one key.
        if spelling.is_empty() || code.to_bits() != unseen_code.to_bits() {
            codes.insert(spelling, code);
        }
    }
    let (spellings, codes) = codes.into_iter().unzip();
    let attributes = vec![
        Attribute::strings("keys_strings", spellings),
        Attribute::floats("values_floats", codes),
        Attribute::float("default_float", unseen_code),
    ];
    graph.op_with("LabelEncoder", &[text], attributes)
}
