//! The two containers that `torch.save` has put its pickle and storages in.

use std::collections::HashMap;

use super::pickle::{Object, Pickle, last_global, long_value};
use super::storage::{StorageRef, Storages};
use super::walk::flatten;
use crate::archive::{Member, Packed};
use crate::index::{Index, Region};
use crate::source::InputBytes;
use crate::{Access, ByteOrder, Error, Result};

const MAX_PICKLE_BYTES: usize = 256 << 20;

const LEGACY_MAGIC: i128 = 0x1950_a86a_20f9_469c_fc6c;
const LEGACY_VERSION: usize = 1001;

/// The zip form, since torch 1.6: `folder/data.pkl`, and `folder/data/KEY` for each storage.
pub fn index_zip(source: &InputBytes, members: &[Member], folder: &str) -> Result<Index> {
    let inside = members.iter().filter_map(|Member { name, packed }| {
        let mut packed = packed.clone();
        // torch writes 0 when it is asked to compute no checksums.
        packed.checksum = packed.checksum.filter(|&checksum| checksum != 0);
        packed.is_shared = true;
        Some((name.strip_prefix(folder)?.strip_prefix('/')?, packed))
    });
    let inside: HashMap<&str, Packed> = inside.collect();
    if inside.contains_key("constants.pkl") {
        return Err(Error::unsupported("a TorchScript module", "save its `state_dict()`"));
    }
    let read = |packed: &Packed, most: usize| {
        packed.get(source, 0..packed.len.min(most), Access::InMemory, true)
    };
    let byte_order = match inside.get("byteorder").map(|m| read(m, 8)).transpose()?.as_deref() {
        None | Some(b"little") => ByteOrder::Little,
        Some(b"big") => ByteOrder::Big,
        Some(_) => return Err(Error::damaged("its byte order is neither little nor big")),
    };
    let pickle = &inside["data.pkl"];
    // A compressed pickle is unpacked on opening, before a caller can set a limit of its own.
    let limit = source.bytes().len().saturating_mul(100).clamp(16 << 20, MAX_PICKLE_BYTES);
    Error::check_limit("the length of the pickle in bytes", pickle.len, limit)?;
    let regions = inside.iter().filter_map(|(&name, packed)| {
        Some((name.strip_prefix("data/")?, Region::Member(packed.clone())))
    });
    let storages = Storages { regions: regions.collect(), byte_order };
    flatten(&Pickle::parse(&read(pickle, limit)?)?, &storages)
}

/// The legacy form: five pickles, then each storage after its number of elements.
pub fn index_legacy(source: &InputBytes) -> Result<Index> {
    let bytes = &source.bytes()[..];
    let mut at = 0;
    let mut next = || Pickle::parse(&bytes[at..]).inspect(|pickle| at += pickle.len);
    let first = next()?;
    match first[first.root] {
        Object::LongInt(magic) if long_value(magic) == Some(LEGACY_MAGIC) => {}
        _ => {
            let names = last_global(&first.objects).map(|name| format!(", which names {name},"));
            let what = format!("a plain pickle{}", names.unwrap_or_default());
            return Err(Error::unsupported(what, "save the tensors with `torch.save`"));
        }
    }
    let version = next()?;
    if version.count(version.root) != Some(LEGACY_VERSION) {
        return Err(Error::damaged(format_args!("its version is not {LEGACY_VERSION}")));
    }
    // This one describes the writing machine, but the data is little-endian from any.
    next()?;
    let content = next()?;
    let keys = next()?;

    // Storages that only a refused object uses must be stepped over too.
    let references = content.objects.iter().filter_map(|object| match *object {
        Object::Persistent(id) => StorageRef::parse(&content, id),
        _ => None,
    });
    let references: HashMap<_, _> = references.map(|storage| (storage.key, storage)).collect();
    let bad_list = || Error::damaged("its list of storages does not match its tensors");
    let mut regions = HashMap::new();
    for &key in keys.sequence(keys.root).ok_or_else(bad_list)? {
        let storage = keys.text(key).and_then(|key| references.get(key)).ok_or_else(bad_list)?;
        let start = at + size_of::<u64>();
        if *source.get(at..start, Access::InMemory)? != (storage.elements as u64).to_le_bytes() {
            return Err(bad_list());
        }
        at = start.saturating_add(storage.elements.saturating_mul(storage.element_size()?));
        if at > bytes.len() {
            return Err(Error::cut_short(at, bytes.len()));
        }
        regions.insert(storage.key, Region::Plain(start..at));
    }
    flatten(&content, &Storages { regions, byte_order: ByteOrder::Little })
}
