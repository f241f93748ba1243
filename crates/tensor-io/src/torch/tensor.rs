//! Recognising the calls by which torch would rebuild a tensor.

use boskage_tensor_core::MAX_RANK;

use super::pickle::{Id, Object, Pickle};
use super::storage::{StorageRef, Storages};
use crate::index::{Stored, Unsupported};
use crate::{DType, Error, Layout, Result, Shape};

/// The most calls that may wrap a tensor. A parameter of a tensor subclass has 2.
const MAX_WRAPPERS: usize = 8;

/// The tensor that an object stands for, or what it is instead.
pub fn recognise(
    pickle: &Pickle<'_>,
    storages: &Storages<'_>,
    object: Id,
) -> Result<Result<Stored, Unsupported>> {
    let Some((mut callee, mut arguments)) = plain_call(pickle, object) else {
        return Ok(Err(unsupported_object(pickle, object)));
    };
    for _ in 0..MAX_WRAPPERS {
        let Some(("torch._utils" | "torch._tensor" | "torch.tensor", function)) =
            pickle.global(callee)
        else {
            break;
        };
        (callee, arguments) = match (function, pickle.sequence(arguments).unwrap_or(&[])) {
            ("_rebuild_parameter" | "_rebuild_parameter_with_state", &[data, ..]) => {
                match plain_call(pickle, data) {
                    Some(call) => call,
                    None => return Ok(Err(unsupported_object(pickle, data))),
                }
            }
            ("_rebuild_from_type" | "_rebuild_from_type_v2", &[inner, _class, arguments, _]) => {
                (inner, arguments)
            }
            ("_rebuild_tensor" | "_rebuild_tensor_v2", all @ [_, _, _, _, ..]) => {
                return view(pickle, storages, all, None, all.get(6).copied());
            }
            ("_rebuild_tensor_v3", all @ &[_, _, _, _, _, _, dtype, ..]) => {
                return view(pickle, storages, all, Some(dtype), all.get(7).copied());
            }
            _ => break,
        };
    }
    Ok(Err(unsupported_object(pickle, callee)))
}

/// The callee and arguments of a call whose result was left as it was.
fn plain_call(pickle: &Pickle<'_>, object: Id) -> Option<(Id, Id)> {
    match &pickle[object] {
        Object::Call { callee, arguments, items, is_altered: false, .. } if items.is_empty() => {
            Some((*callee, *arguments))
        }
        _ => None,
    }
}

fn unsupported_object(pickle: &Pickle<'_>, object: Id) -> Unsupported {
    let name = pickle.describe(object);
    let (kind, fix) = match (&pickle[object], name.strip_prefix("torch._utils._rebuild_")) {
        (_, Some("sparse_tensor")) => ("a sparse tensor", "save its `to_dense()`"),
        (_, Some("qtensor")) => ("a quantised tensor", "save its `dequantize()`"),
        (_, Some("meta_tensor_no_storage")) => ("a meta tensor", "it has no data to read"),
        (_, Some("nested_tensor")) => ("a nested tensor", "save its `unbind()`"),
        (Object::Persistent(_), _) => ("a storage or class outside any tensor", "save a tensor"),
        _ => {
            let fix = "nothing in a file is run, so save only tensors and plain containers, such \
                       as a model's `state_dict()`";
            return Unsupported { what: format!("the Python object {name}"), fix };
        }
    };
    Unsupported { what: format!("{kind} ({name})"), fix }
}

/// Reads the arguments `(storage, offset, shape, strides, ...)`.
fn view(
    pickle: &Pickle<'_>,
    storages: &Storages<'_>,
    arguments: &[Id],
    dtype: Option<Id>,
    flags: Option<Id>,
) -> Result<Result<Stored, Unsupported>> {
    let malformed = || Error::damaged("the tensor's storage, offset, shape or strides are invalid");
    let counts = |id| -> Option<Vec<usize>> {
        let items = pickle.sequence(id).filter(|items| items.len() <= MAX_RANK)?;
        items.iter().map(|&item| pickle.count(item)).collect()
    };
    let Object::Persistent(storage) = pickle[arguments[0]] else {
        return Ok(Err(unsupported_object(pickle, arguments[0])));
    };
    let storage = StorageRef::parse(pickle, storage).ok_or_else(malformed)?;
    let named =
        |id| DType::ALL.into_iter().find(|d| pickle.global(id) == Some(("torch", d.name())));
    let Some(dtype) = dtype.map_or(storage.dtype(), named) else {
        let name = dtype.map_or(storage.class.escape_debug().to_string(), |id| pickle.describe(id));
        return Ok(Err(Unsupported::of_type(format!("the type {name}"))));
    };
    // torch lists a flag only when it is set, and a real tensor can have just this one.
    if flags.is_some_and(|id| matches!(&pickle[id], Object::Dict(items) if !items.is_empty())) {
        let what = "a tensor that is marked as negated".to_owned();
        return Ok(Err(Unsupported { what, fix: "save its `resolve_neg()`" }));
    }
    let shape = Shape::new(counts(arguments[2]).ok_or_else(malformed)?)?;
    let layout = Layout::strided(dtype, shape, counts(arguments[3]).ok_or_else(malformed)?)?;
    let first = pickle.count(arguments[1]).ok_or_else(malformed)?.saturating_add(storage.first);
    // An empty slice may start past the end of its storage.
    let offset = if layout.span() == 0 { 0 } else { first.saturating_mul(dtype.size()) };

    let key = storage.key;
    let missing = || Error::damaged(format_args!("the storage {key:?} is missing"));
    let region = storages.regions.get(key).ok_or_else(missing)?.clone();
    let claimed = storage.elements.saturating_mul(storage.element_size()?);
    let needed = offset.saturating_add(layout.span()).max(claimed);
    if needed > region.len() {
        let problem =
            format!("the storage {key:?} should have {needed} bytes, not {}", region.len());
        return Err(Error::damaged(problem));
    }
    Ok(Ok(Stored { layout: layout.with_byte_order(storages.byte_order), region, offset }))
}
