//! The messages of `onnx.proto` that an export writes, with only the fields that it sets.

use prost::Message;

#[derive(Clone, PartialEq, Message)]
pub struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub metadata_props: Vec<Entry>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OperatorSet {
    #[prost(string, required, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, optional, tag = "2")]
    pub f: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    pub i: Option<i64>,
    #[prost(message, optional, tag = "5")]
    pub t: Option<Tensor>,
    #[prost(float, repeated, tag = "7")]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, tag = "8")]
    pub ints: Vec<i64>,
    #[prost(string, repeated, tag = "9")]
    pub strings: Vec<String>,
    /// Which of the fields holds the value, as an `AttributeType`.
    #[prost(int32, tag = "20")]
    pub r#type: i32,
}

#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    pub raw_data: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub r#type: Option<Type>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Type {
    #[prost(message, optional, tag = "1")]
    pub tensor_type: Option<TensorType>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TensorType {
    #[prost(int32, tag = "1")]
    pub elem_type: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<Shape>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Shape {
    #[prost(message, repeated, tag = "1")]
    pub dim: Vec<Dimension>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Dimension {
    #[prost(int64, optional, tag = "1")]
    pub dim_value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    pub dim_param: Option<String>,
}

/// `TensorProto.DataType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataType {
    Float = 1,
    Uint8 = 2,
    Int64 = 7,
    String = 8,
    Bool = 9,
    Double = 11,
}

/// A Rust type that a tensor can hold.
pub trait Element: Copy {
    const TYPE: DataType;

    fn write(self, raw: &mut Vec<u8>);
}

macro_rules! elements {
    ($($number:ty: $type:ident),*) => {$(
        impl Element for $number {
            const TYPE: DataType = DataType::$type;

            fn write(self, raw: &mut Vec<u8>) {
                raw.extend(self.to_le_bytes());
            }
        }
    )*};
}
elements!(f32: Float, f64: Double, i64: Int64, u8: Uint8);

impl Element for bool {
    const TYPE: DataType = DataType::Bool;

    fn write(self, raw: &mut Vec<u8>) {
        raw.push(self.into());
    }
}

impl Tensor {
    pub fn new<T: Element>(shape: &[usize], values: &[T]) -> Self {
        let mut raw_data = Vec::with_capacity(size_of_val(values));
        values.iter().for_each(|value| value.write(&mut raw_data));
        let dims = shape.iter().map(|&length| length as i64).collect();
        Self { dims, data_type: T::TYPE as i32, name: String::new(), raw_data }
    }
}

impl ValueInfo {
    /// A matrix with any number of rows.
    pub fn rows(name: String, elements: DataType, columns: usize) -> Self {
        let rows = Dimension { dim_value: None, dim_param: Some("N".to_owned()) };
        let columns = Dimension { dim_value: Some(columns as i64), dim_param: None };
        let shape = Shape { dim: vec![rows, columns] };
        let tensor = TensorType { elem_type: elements as i32, shape: Some(shape) };
        Self { name, r#type: Some(Type { tensor_type: Some(tensor) }) }
    }
}

impl Attribute {
    fn empty(name: &str, r#type: i32) -> Self {
        Self { name: name.to_owned(), r#type, ..Self::default() }
    }

    pub fn float(name: &str, value: f32) -> Self {
        Self { f: Some(value), ..Self::empty(name, 1) }
    }

    pub fn int(name: &str, value: i64) -> Self {
        Self { i: Some(value), ..Self::empty(name, 2) }
    }

    pub fn vector<T: Element>(name: &str, values: &[T]) -> Self {
        Self { t: Some(Tensor::new(&[values.len()], values)), ..Self::empty(name, 4) }
    }

    pub fn floats(name: &str, floats: Vec<f32>) -> Self {
        Self { floats, ..Self::empty(name, 6) }
    }

    pub fn ints(name: &str, ints: Vec<i64>) -> Self {
        Self { ints, ..Self::empty(name, 7) }
    }

    pub fn strings(name: &str, strings: Vec<String>) -> Self {
        Self { strings, ..Self::empty(name, 8) }
    }
}
