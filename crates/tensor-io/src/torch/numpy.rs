//! NumPy's scalars, which a checkpoint holds wherever a score came from `numpy.mean`.

use boskage_tensor_core::tensor::Bytes;

use super::pickle::{Id, Object, Pickle};
use crate::npy::header::dtype_named;
use crate::{ByteOrder, DType, Layout, Shape, Tensor, Value};

/// A scalar is decoded once for each use, so its length must be bounded. A character takes 4 bytes.
const MAX_BYTES: usize = 4096;

/// The value of `scalar(dtype, bytes)`, if it is a boolean, a real number or text.
pub fn scalar(pickle: &Pickle<'_>, dtype: Id, bytes: Id) -> Option<Value> {
    let (name, byte_order) = describe_dtype(pickle, dtype)?;
    let bytes = pickle.bytes(bytes, MAX_BYTES)?;
    let is_text = name.starts_with('U');
    let dtype = if is_text { DType::U32 } else { dtype_named(name)? };
    let len = if is_text { bytes.len() / dtype.size() } else { 1 };
    let layout = Layout::c_order(dtype, Shape::new([len]).ok()?).with_byte_order(byte_order);
    let tensor = Tensor::new(layout, &Bytes::new(bytes)).ok()?;
    Some(match dtype {
        _ if is_text => {
            let characters = tensor.to_vec().ok()?.into_iter().map(char::from_u32);
            Value::Text(characters.collect::<Option<_>>()?)
        }
        DType::Bool => Value::Bool(tensor.to_vec().ok()?[0]),
        DType::U64 => Value::Int(tensor.to_vec::<u64>().ok()?[0].into()),
        _ if dtype.is_float() => Value::Float(tensor.cast(DType::F64).ok()?.to_vec().ok()?[0]),
        _ => Value::Int(tensor.cast(DType::I64).ok()?.to_vec::<i64>().ok()?[0].into()),
    })
}

/// Reads `numpy.dtype(name, ...)`, whose state is `(version, byte order, ...)`.
fn describe_dtype<'a>(pickle: &Pickle<'a>, dtype: Id) -> Option<(&'a str, ByteOrder)> {
    let Object::Call { callee, arguments, state, .. } = pickle[dtype] else { return None };
    let name = pickle.text(*pickle.sequence(arguments)?.first()?)?;
    let mark = pickle.text(*pickle.sequence(state?)?.get(1)?)?;
    let byte_order = if mark == ">" { ByteOrder::Big } else { ByteOrder::Little };
    (pickle.global(callee)? == ("numpy", "dtype")).then_some((name, byte_order))
}
