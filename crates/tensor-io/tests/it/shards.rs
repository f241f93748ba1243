//! Checkpoints in several files.

use std::fs;
use std::path::Path;

use boskage_tensor_io::{Conversion, Format, Result, TensorFile, safetensors, torch};
use serde_json::{Value, json};

use crate::samples::assert_refused;

fn open_index(folder: &Path, weight_map: Value) -> Result<TensorFile> {
    let path = folder.join("model.index.json");
    let index = json!({"metadata": {"total_size": 3}, "weight_map": weight_map});
    fs::write(&path, serde_json::to_string_pretty(&index).unwrap()).unwrap();
    TensorFile::open(path)
}

#[test]
fn shards_read_and_convert_as_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let metadata = [("format".into(), "pt".into())].into();
    let first = [("a", vec![1u8]), ("b", vec![0])];
    let second = [("b", vec![2u8]), ("unlisted", vec![3])];
    safetensors::write(path("1.st"), first.clone(), &metadata).unwrap();
    safetensors::write(path("2.st"), second.clone(), &metadata).unwrap();
    torch::write_dict(path("1.bin"), first).and(torch::write_dict(path("2.bin"), second)).unwrap();

    for (one, two, values) in [("1.st", "2.st", 1), ("1.bin", "2.bin", 0)] {
        let file = open_index(folder.path(), json!({"a": one, "b": two})).unwrap();
        assert_eq!(Vec::from_iter(file.shards().cloned()), [path(one), path(two)]);
        Conversion::new(&file).write(path("whole"), Format::Safetensors).unwrap();
        let whole = TensorFile::open(path("whole")).unwrap();
        assert_eq!(whole.shards().count(), 0);
        for file in [file, whole] {
            let all = file.read_all().unwrap();
            let found = all.iter().map(|(name, tensor)| (name.as_str(), tensor.bytes()[0]));
            assert_eq!(Vec::from_iter(found), [("a", 1), ("b", 2), ("unlisted", 3)]);
            assert_eq!(file.values().len(), values);
        }
    }
}

#[test]
fn a_bad_index_names_the_shard_or_the_tensor() {
    let folder = tempfile::tempdir().unwrap();
    safetensors::write(folder.path().join("1.st"), [("a", vec![1u8])], &[].into()).unwrap();
    for (weight_map, words) in [
        (json!({"a": "1.st", "b": "2.st"}), "2.st: "),
        (json!({"a": "1.st", "b": "1.st"}), r#"puts "b" in "1.st", which has no such tensor"#),
        (json!({"a": "../1.st"}), "outside the index's folder"),
        (json!({"a": folder.path().join("1.st")}), "outside the index's folder"),
        (json!({"a": "model.index.json"}), "found JSON"),
        (json!({}), "lists no tensors"),
        (json!(null), "no \"weight_map\""),
    ] {
        assert_refused(open_index(folder.path(), weight_map), words);
    }
}
