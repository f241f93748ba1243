//! The data set keys of mmsegmentation 1.x, as those of [`CustomDatasetConfig`].

use serde::Deserialize;
use serde_json::Value;

use super::transform::Transforms;
use super::{CustomDataset, CustomDatasetConfig};
use crate::dataset::config::{Args, parse};
use crate::dataset::{Dataset, Error, Result};

/// These tune how Python holds or retries the samples.
const UNUSED_KEYS: [&str; 3] = ["lazy_init", "max_refetch", "serialize_data"];

#[derive(Deserialize)]
struct Keys {
    data_prefix: Option<DataPrefix>,
    ann_file: Option<String>,
    metainfo: Option<Metainfo>,
    indices: Option<Indices>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct DataPrefix {
    img_path: Option<String>,
    seg_map_path: Option<String>,
}

#[derive(Default, Deserialize)]
struct Metainfo {
    classes: Option<Value>,
    palette: Option<Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number of samples, or a list of their positions")]
enum Indices {
    /// The first so many or, if negative, the last.
    Count(isize),
    /// Counted from the end if negative.
    List(Vec<isize>),
}

/// Builds a data set from the keys of either version.
pub(super) fn build(mut args: Args, transforms: &Transforms) -> Result<CustomDataset> {
    let is_unset =
        |key: &str, value: &Value| value.is_null() && ["backend_args", "filter_cfg"].contains(&key);
    args.retain(|key, value| !UNUSED_KEYS.contains(&key.as_str()) && !is_unset(key, value));
    let own = ["data_prefix", "ann_file", "metainfo", "indices"];
    let keys: Keys = parse(own.into_iter().filter_map(|key| args.remove_entry(key)).collect())?;
    if keys.data_prefix.is_some() {
        // In 1.x the pipeline alone decides whether masks are loaded.
        args.remove("test_mode");
    }
    let (prefix, metainfo) =
        (keys.data_prefix.unwrap_or_default(), keys.metainfo.unwrap_or_default());
    for (new, old, value) in [
        ("data_prefix.img_path", "img_dir", prefix.img_path.map(Value::from)),
        ("data_prefix.seg_map_path", "ann_dir", prefix.seg_map_path.map(Value::from)),
        ("ann_file", "split", keys.ann_file.filter(|path| !path.is_empty()).map(Value::from)),
        ("metainfo.classes", "classes", metainfo.classes),
        ("metainfo.palette", "palette", metainfo.palette),
    ] {
        let Some(value) = value else { continue };
        if args.insert(old.to_owned(), value).is_some() {
            return Err(Error::config(new, format!("means the same as `{old}`; give only one")));
        }
    }
    let mut dataset = CustomDataset::new(parse::<CustomDatasetConfig>(args)?, transforms)?;
    if let Some(indices) = keys.indices {
        dataset.keep(&indices.among(dataset.len())?);
    }
    Ok(dataset)
}

impl Indices {
    fn among(self, len: usize) -> Result<Vec<usize>> {
        let from_end = |number: isize| len.checked_add_signed(number);
        let kept = match self {
            Self::Count(count @ ..0) => from_end(count).map(|first| (first..len).collect()),
            Self::Count(count) => Some((0..len).take(count as usize).collect()),
            Self::List(all) => {
                let position = |at| if at < 0 { from_end(at) } else { Some(at as usize) };
                all.into_iter().map(|at| position(at).filter(|&at| at < len)).collect()
            }
        };
        let problem = || Error::config("indices", format!("must pick some of the {len} samples"));
        kept.filter(|kept: &Vec<usize>| !kept.is_empty()).ok_or_else(problem)
    }
}
