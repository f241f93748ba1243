//! Checkpoints in several files, with an index such as `model.safetensors.index.json`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Component, Path};

use crate::error::in_file;
use crate::index::Index;
use crate::source::InputBytes;
use crate::{Error, Format, Result, format};

/// The limit of a safetensors header, which lists the same names.
const MAX_INDEX_BYTES: usize = 100_000_000;

/// Whether the file is JSON. A safetensors file can start with the byte of a brace too, but its
/// first eight bytes are a length, whose high bytes are zero.
pub(crate) fn is_index(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().starts_with(b"{") && !bytes.iter().take(8).any(|&byte| byte == 0)
}

/// Opens the shards that an index in `folder` names, and lists their contents as one file's.
pub(crate) fn open(json: &[u8], folder: &Path) -> Result<(Format, Vec<InputBytes>, Index)> {
    let shard_of = weight_map(json)?;
    let mut unseen: BTreeSet<&String> = shard_of.keys().collect();
    let (mut sources, mut all) = (Vec::new(), Index::default());
    let (mut first_format, mut value_names) = (None, HashSet::new());
    for (shard, name) in BTreeSet::from_iter(shard_of.values()).into_iter().enumerate() {
        let path = folder.join(name);
        let source = in_file(&path, || InputBytes::open(&path))?;
        let (format, index) = in_file(&path, || format::recognise(&source))?;
        first_format.get_or_insert(format);
        for mut entry in index.entries {
            // Where two shards hold one name, the index says which counts.
            if shard_of.get(&entry.name).is_none_or(|listed| listed == name) {
                unseen.remove(&entry.name);
                entry.shard = shard;
                all.entries.push(entry);
            }
        }
        let values = index.values.into_iter();
        all.values.extend(values.filter(|(name, _)| value_names.insert(name.clone())));
        all.is_nested |= index.is_nested;
        sources.push(source);
    }
    if let Some(&name) = unseen.first() {
        let shard = &shard_of[name];
        return Err(Error::damaged(format_args!(
            "it puts {name:?} in {shard:?}, which has no such tensor; copy all the files again"
        )));
    }
    Ok((first_format.ok_or_else(|| Error::damaged("it lists no tensors"))?, sources, all))
}

/// The shard of each tensor.
fn weight_map(json: &[u8]) -> Result<BTreeMap<String, String>> {
    Error::check_limit("the length of an index of shards in bytes", json.len(), MAX_INDEX_BYTES)?;
    let mut keys: BTreeMap<String, serde_json::Value> = serde_json::from_slice(json)
        .map_err(|error| Error::damaged(format_args!("it is not valid JSON ({error})")))?;
    let map = keys.remove("weight_map").and_then(|map| serde_json::from_value(map).ok());
    let map: BTreeMap<String, String> = map.ok_or_else(|| {
        Error::mismatch(
            "a tensor file or an index of shards",
            "JSON with no \"weight_map\" of names",
        )
    })?;
    let is_below = |shard: &&String| {
        Path::new(shard)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    match map.values().find(|shard| !is_below(shard)) {
        Some(shard) => {
            let what = format_args!("the shard {shard:?}, outside the index's folder,");
            Err(Error::unsupported(what, "put it beside the index"))
        }
        None => Ok(map),
    }
}
