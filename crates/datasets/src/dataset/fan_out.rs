//! mmsegmentation's rule for a config whose `img_dir` or `split` is a list.

use serde_json::Value;

use super::config::Args;
use super::{Error, Result};

const KEYS: [&str; 3] = ["img_dir", "ann_dir", "split"];

/// One set of arguments for each folder or split, or `None` if there is no list to fan out.
pub(super) fn fan_out(args: &Args) -> Result<Option<Vec<Args>>> {
    let is_list = |key| args.get(key).is_some_and(Value::is_array);
    if !is_list("img_dir") && !is_list("split") {
        if is_list("ann_dir") {
            let problem = "a list here needs a list of the same length in `img_dir` or `split`";
            return Err(Error::config("ann_dir", problem));
        }
        return Ok(None);
    }
    let values = KEYS.map(|key| match args.get(key) {
        None | Some(Value::Null) => &[],
        Some(Value::Array(values)) => values.as_slice(),
        Some(value) => std::slice::from_ref(value),
    });
    if let Some((key, _)) = KEYS.iter().zip(values).find(|(key, v)| is_list(key) && v.is_empty()) {
        return Err(Error::config(key, "the list is empty"));
    }
    let [images, masks, splits] = values.map(<[Value]>::len);
    if images > 1 {
        for (key, count) in [("ann_dir", masks), ("split", splits)] {
            if count != 0 && count != images {
                let problem = format!("{count} given; give one for each of the {images} `img_dir`");
                return Err(Error::config(key, problem + ", or none"));
            }
        }
    } else if masks > 1 && masks != splits {
        let problem = format!("{masks} given; give one, or one for each of the {splits} `split`");
        return Err(Error::config("ann_dir", problem));
    }
    let member = |position: usize| {
        let mut member = args.clone();
        for (key, values) in KEYS.into_iter().zip(values) {
            if let Some(value) = values.get(position).or(values.first()) {
                member.insert(key.to_owned(), value.clone());
            }
        }
        member
    };
    Ok(Some((0..images.max(splits)).map(member).collect()))
}
