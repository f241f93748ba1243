//! A document to write. XGBoost's UBJSON reader insists on each array's element type.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Serialize)]
#[serde(untagged)]
pub(in crate::formats) enum Value {
    Text(String),
    Integer(i64),
    List(Vec<Value>),
    Object(BTreeMap<Cow<'static, str>, Value>),
    F32s(Vec<f32>),
    I8s(Vec<i8>),
    U8s(Vec<u8>),
    I32s(Vec<i32>),
    I64s(Vec<i64>),
}

pub(super) fn text(value: impl ToString) -> Value {
    Value::Text(value.to_string())
}

pub(super) fn object<K: Into<Cow<'static, str>>>(
    entries: impl IntoIterator<Item = (K, Value)>,
) -> Value {
    Value::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

pub(super) fn integers(values: impl IntoIterator<Item = usize>) -> Value {
    Value::List(values.into_iter().map(|value| Value::Integer(value as i64)).collect())
}

/// Numbers as XGBoost spells a list inside a string.
pub(super) fn number_list(values: &[f32]) -> Value {
    let items: Vec<String> = values.iter().map(|value| format!("{value:E}")).collect();
    text(format!("[{}]", items.join(",")))
}

impl Value {
    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("every key is a string")
    }

    pub fn to_ubjson(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes);
        bytes
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => {
                out.push(b'S');
                write_string(text, out);
            }
            Self::Integer(value) => write_integer(*value, out),
            Self::List(items) => {
                out.extend(b"[#");
                write_integer(items.len() as i64, out);
                items.iter().for_each(|item| item.write(out));
            }
            Self::Object(entries) => {
                out.push(b'{');
                for (key, value) in entries {
                    write_string(key, out);
                    value.write(out);
                }
                out.push(b'}');
            }
            Self::F32s(items) => write_array(b'd', items, f32::to_be_bytes, out),
            Self::I8s(items) => write_array(b'i', items, i8::to_be_bytes, out),
            Self::U8s(items) => write_array(b'U', items, u8::to_be_bytes, out),
            Self::I32s(items) => write_array(b'l', items, i32::to_be_bytes, out),
            Self::I64s(items) => write_array(b'L', items, i64::to_be_bytes, out),
        }
    }
}

fn write_integer(value: i64, out: &mut Vec<u8>) {
    out.push(b'L');
    out.extend(value.to_be_bytes());
}

fn write_string(text: &str, out: &mut Vec<u8>) {
    write_integer(text.len() as i64, out);
    out.extend(text.as_bytes());
}

fn write_array<T: Copy, const N: usize>(
    marker: u8,
    items: &[T],
    bytes: impl Fn(T) -> [u8; N],
    out: &mut Vec<u8>,
) {
    out.extend([b'[', b'$', marker, b'#']);
    write_integer(items.len() as i64, out);
    out.extend(items.iter().copied().flat_map(bytes));
}
