//! Builds a graph from nested expressions. Every value that depends on the rows has them as its
//! first axis.

use std::cell::RefCell;
use std::collections::HashMap;

use super::proto::{self, Attribute, DataType, Element, Tensor, ValueInfo};

/// The domain of `LabelEncoder` and `TreeEnsemble`.
pub const ML_DOMAIN: &str = "ai.onnx.ml";

/// An input, a constant or an operator's result, by its position among the graph's names.
#[derive(Clone, Copy, Debug)]
pub struct Value(usize);

pub struct Graph {
    /// Starts the name of every inner value, and of no input.
    prefix: String,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    names: Vec<String>,
    inputs: Vec<ValueInfo>,
    nodes: Vec<proto::Node>,
    constants: HashMap<Tensor, Value>,
}

impl Graph {
    pub fn new(input_names: &[&str]) -> Self {
        let underscores = |name: &&str| name.len() - name.trim_start_matches('_').len();
        let most = input_names.iter().map(underscores).max().unwrap_or(0);
        Self { prefix: "_".repeat(most + 1), state: RefCell::default() }
    }

    fn named(&self, name: Option<&str>) -> Value {
        let names = &mut self.state.borrow_mut().names;
        names.push(name.map_or_else(|| format!("{}{}", self.prefix, names.len()), String::from));
        Value(names.len() - 1)
    }

    fn name(&self, value: Value) -> String {
        self.state.borrow().names[value.0].clone()
    }

    pub fn input(&self, name: &str, elements: DataType, columns: usize) -> Value {
        let info = ValueInfo::rows(name.to_owned(), elements, columns);
        self.state.borrow_mut().inputs.push(info);
        self.named(Some(name))
    }

    pub fn constant<T: Element>(&self, shape: &[usize], values: &[T]) -> Value {
        let (tensor, value) = (Tensor::new(shape, values), self.named(None));
        *self.state.borrow_mut().constants.entry(tensor).or_insert(value)
    }

    pub fn scalar(&self, value: impl Element) -> Value {
        self.constant(&[], &[value])
    }

    /// A table to look up in, or a value for each column of a matrix.
    pub fn vector<T: Element>(&self, values: impl IntoIterator<Item = T>) -> Value {
        let values = Vec::from_iter(values);
        self.constant(&[values.len()], &values)
    }

    fn push(&self, operator: &str, inputs: &[Value], attribute: Vec<Attribute>, outputs: &[Value]) {
        let names = |values: &[Value]| values.iter().map(|&value| self.name(value)).collect();
        let is_ml = matches!(operator, "LabelEncoder" | "TreeEnsemble");
        let node = proto::Node {
            input: names(inputs),
            output: names(outputs),
            op_type: operator.to_owned(),
            attribute,
            domain: if is_ml { ML_DOMAIN } else { "" }.to_owned(),
        };
        self.state.borrow_mut().nodes.push(node);
    }

    pub fn op_with(&self, operator: &str, inputs: &[Value], attributes: Vec<Attribute>) -> Value {
        let result = self.named(None);
        self.push(operator, inputs, attributes, &[result]);
        result
    }

    pub fn op(&self, operator: &str, inputs: &[Value]) -> Value {
        self.op_with(operator, inputs, Vec::new())
    }

    /// A binary operator with a constant on its right.
    pub fn by(&self, operator: &str, value: Value, constant: impl Element) -> Value {
        self.op(operator, &[value, self.scalar(constant)])
    }

    pub fn cast(&self, value: Value, to: DataType) -> Value {
        self.op_with("Cast", &[value], vec![Attribute::int("to", to as i64)])
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op("Where", &[condition, then, otherwise])
    }

    pub fn clip<T: Element>(&self, value: Value, least: T, greatest: T) -> Value {
        self.op("Clip", &[value, self.scalar(least), self.scalar(greatest)])
    }

    /// Whether each value is at most this far from zero, which NaN is not.
    pub fn is_within(&self, value: Value, limit: impl Element) -> Value {
        self.by("LessOrEqual", self.op("Abs", &[value]), limit)
    }

    /// The matrices side by side.
    pub fn concat(&self, matrices: &[Value]) -> Value {
        match matrices {
            &[only] => only,
            _ => self.op_with("Concat", matrices, vec![Attribute::int("axis", 1)]),
        }
    }

    /// These columns of a matrix.
    pub fn columns(&self, matrix: Value, columns: impl IntoIterator<Item = u32>) -> Value {
        let columns = self.vector(columns.into_iter().map(i64::from));
        self.op_with("Gather", &[matrix, columns], vec![Attribute::int("axis", 1)])
    }

    /// Each row of a matrix of so many columns in ascending order.
    pub fn sort(&self, matrix: Value, columns: usize) -> Value {
        let (sorted, positions) = (self.named(None), self.named(None));
        // With no rows, the `TopK` of ONNX Runtime 1.26 ends the process, so it gets one more.
        let padded = self.op("Pad", &[matrix, self.vector([0_i64, 0, 1, 0])]);
        let inputs = [padded, self.vector([columns as i64])];
        self.push("TopK", &inputs, vec![Attribute::int("largest", 0)], &[sorted, positions]);
        self.op("Slice", &[sorted, self.vector([0_i64]), self.vector([-1_i64])])
    }

    /// How many of the ascending edges each value reaches, by binary search. NaN reaches none.
    pub fn rank<T: Element + From<f32>>(&self, value: Value, edges: &[T]) -> Value {
        // The first entry only puts the edge of each rank at that position.
        let table = self.vector([T::from(0.0)].into_iter().chain(edges.iter().copied()));
        let mut rank = self.scalar(0_i64);
        for power in (0..=edges.len().max(1).ilog2()).rev() {
            let next = self.by("Min", self.by("Add", rank, 1_i64 << power), edges.len() as i64);
            let is_reached = self.op("LessOrEqual", &[self.op("Gather", &[table, next]), value]);
            rank = self.select(is_reached, next, rank);
        }
        rank
    }

    /// The same values, with each row's in this shape.
    pub fn reshape(&self, value: Value, shape: &[usize]) -> Value {
        // The operator takes 0 for the length that the axis has.
        let shape = [0].iter().chain(shape).map(|&length| length as i64);
        self.op("Reshape", &[value, self.vector(shape)])
    }

    /// The graph whose one output is `result`.
    pub fn finish(self, result: Value, output: ValueInfo) -> proto::Graph {
        self.push("Identity", &[result], Vec::new(), &[self.named(Some(&output.name))]);
        let State { names, inputs, nodes, constants } = self.state.into_inner();
        let mut constants = Vec::from_iter(constants);
        constants.sort_unstable_by_key(|(_, value)| value.0);
        let named =
            |(tensor, Value(at)): (Tensor, Value)| Tensor { name: names[at].clone(), ..tensor };
        proto::Graph {
            node: nodes,
            name: "boskage".to_owned(),
            initializer: constants.into_iter().map(named).collect(),
            input: inputs,
            output: vec![output],
        }
    }
}
