//! The names of categories, which XGBoost keeps since 3.1.

use boskage_tensor_core::{Kind, Levels};

use super::damaged;
use super::document::Dictionary;
use super::value::{Value, object};
use crate::ModelError;

/// XGBoost's number for `i64`; from 9 on, the even numbers are the unsigned types.
const TYPE_I64: u8 = 15;

/// The names in a feature's dictionary, if it has any that can be trusted.
pub(super) fn read(
    dictionary: &Dictionary,
    before_3_4: bool,
) -> Result<Option<Levels>, ModelError> {
    let Dictionary { offsets, integer_type, values } = dictionary;
    let Some(offsets) = offsets else {
        // Unsigned values are stored in the signed type of their width.
        let name = |&value: &i64| match integer_type {
            Some(10) => (value as u8).to_string(),
            Some(12) => (value as u16).to_string(),
            Some(14) => (value as u32).to_string(),
            Some(16) => (value as u64).to_string(),
            _ => value.to_string(),
        };
        return Ok((!values.is_empty()).then(|| values.iter().map(name).collect()));
    };
    let bytes: Vec<u8> = values.iter().map(|&byte| byte as u8).collect();
    // Those releases counted characters for bytes, which garbles every later name too.
    if offsets.len() < 2 || (before_3_4 && !bytes.is_ascii()) {
        return Ok(None);
    }
    let name = |ends: &[usize]| str::from_utf8(bytes.get(ends[0]..ends[1])?).ok();
    let names = offsets.windows(2).map(name).collect::<Option<_>>();
    names.map(Some).ok_or_else(|| damaged("a category dictionary is not valid text"))
}

/// The `cats` block.
pub(super) fn write(kinds: &[&Kind]) -> Value {
    let (mut dictionaries, mut segments, mut sorted) = (Vec::new(), Vec::new(), Vec::new());
    if kinds.iter().any(|kind| matches!(kind, Kind::Category(_))) {
        segments.push(0);
        for kind in kinds {
            let names = kind.levels();
            // A data frame holds a column of whole numbers as integers, and must match in type.
            let integer = |name: &str| name.parse().ok().filter(|n: &i64| n.to_string() == name);
            match names.iter().map(integer).collect::<Option<Vec<i64>>>() {
                Some(values) if !values.is_empty() => {
                    sorted.extend(argsort(&values));
                    let kind = Value::Integer(TYPE_I64.into());
                    dictionaries.push(object([("type", kind), ("values", Value::I64s(values))]));
                }
                _ => {
                    // XGBoost's search orders names by their bytes taken as signed.
                    let signed = |name: &str| name.bytes().map(u8::cast_signed).collect();
                    let names: Vec<Vec<i8>> = names.iter().map(signed).collect();
                    sorted.extend(argsort(&names));
                    dictionaries.push(strings(&names));
                }
            }
            segments.push(sorted.len() as i32);
        }
    }
    object([
        ("enc", Value::List(dictionaries)),
        ("feature_segments", Value::I32s(segments)),
        ("sorted_idx", Value::I32s(sorted)),
    ])
}

fn strings(names: &[Vec<i8>]) -> Value {
    let mut offsets = if names.is_empty() { vec![] } else { vec![0] };
    let mut bytes = Vec::new();
    for name in names {
        bytes.extend(name);
        offsets.push(bytes.len() as i32);
    }
    object([("offsets", Value::I32s(offsets)), ("values", Value::I8s(bytes))])
}

fn argsort(values: &[impl Ord]) -> Vec<i32> {
    let mut order: Vec<i32> = (0..values.len() as i32).collect();
    order.sort_by_key(|&at| &values[at as usize]);
    order
}
