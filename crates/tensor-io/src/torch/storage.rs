//! Storages: the flat buffers that torch keeps outside its pickle, and that tensors are views of.

use std::collections::HashMap;

use super::pickle::{Id, Object, Pickle};
use crate::index::Region;
use crate::{ByteOrder, DType, Error, Result};

/// The class of a storage that counts bytes and leaves the type to its tensors.
pub const UNTYPED: (&str, &str) = ("torch.storage", "UntypedStorage");

/// The storages of one file, by key.
pub struct Storages<'a> {
    pub regions: HashMap<&'a str, Region>,
    pub byte_order: ByteOrder,
}

/// A pickle's reference to a storage.
pub struct StorageRef<'a> {
    pub key: &'a str,
    pub class: &'a str,
    /// The length of the whole storage, in elements of its class.
    pub elements: usize,
    /// Where the part that is referred to starts. Only early legacy files have parts.
    pub first: usize,
}

impl<'a> StorageRef<'a> {
    /// Reads the persistent id `("storage", class, key, device, elements[, part])`.
    pub fn parse(pickle: &Pickle<'a>, id: Id) -> Option<Self> {
        let &[tag, class, key, _device, elements, ref part @ ..] = pickle.sequence(id)? else {
            return None;
        };
        let first = match part {
            &[part] if !matches!(pickle[part], Object::None) => {
                pickle.count(*pickle.sequence(part)?.get(1)?)?
            }
            _ => 0,
        };
        let (module, class) = pickle.global(class)?;
        let is_torch = module == "torch" || module.starts_with("torch.");
        let key = pickle.text(key)?;
        let elements = pickle.count(elements)?;
        (is_torch && pickle.text(tag)? == "storage").then_some(Self { key, class, elements, first })
    }

    /// The element type, unless it is one that tensors here cannot hold.
    pub fn dtype(&self) -> Option<DType> {
        let typed = DType::ALL.into_iter().find(|&dtype| class_of(dtype) == Some(self.class));
        typed.or((self.class == UNTYPED.1).then_some(DType::U8))
    }

    /// Known even for types that are refused, so that the storages after them can be found.
    pub fn element_size(&self) -> Result<usize> {
        match (self.dtype(), self.class) {
            (Some(dtype), _) => Ok(dtype.size()),
            (_, "QInt8Storage" | "QUInt8Storage" | "QUInt4x2Storage" | "QUInt2x4Storage") => Ok(1),
            (_, "QInt32Storage") => Ok(4),
            (_, "ComplexFloatStorage") => Ok(8),
            (_, "ComplexDoubleStorage") => Ok(16),
            (_, class) => Err(Error::damaged(format_args!("{class:?} is not a storage class"))),
        }
    }
}

/// The storage class of a type. torch's newer types have none, and use untyped storage.
pub fn class_of(dtype: DType) -> Option<&'static str> {
    Some(match dtype {
        DType::Bool => "BoolStorage",
        DType::I8 => "CharStorage",
        DType::I16 => "ShortStorage",
        DType::I32 => "IntStorage",
        DType::I64 => "LongStorage",
        DType::U8 => "ByteStorage",
        DType::U16 | DType::U32 | DType::U64 | DType::F8E4M3 | DType::F8E5M2 => return None,
        DType::F16 => "HalfStorage",
        DType::BF16 => "BFloat16Storage",
        DType::F32 => "FloatStorage",
        DType::F64 => "DoubleStorage",
    })
}
