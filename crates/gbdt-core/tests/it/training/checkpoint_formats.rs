//! A stored checkpoint of each format. Both hold the three rounds that `fit` trains.

use std::fs;

use boskage_gbdt_core::{Checkpoint, Dataset, Error, Model, Params, Trainer};
use ndarray::array;
use tempfile::NamedTempFile;

const FIRST_LINE: usize = "Boskage checkpoint 2\n".len();

/// The model, and how many of its rounds came from the file.
fn fit(file: &NamedTempFile) -> Result<(Model, usize), Error> {
    let (features, labels) = (array![[1.0f32], [2.0], [3.0], [4.0]], vec![0.0f32, 0.0, 1.0, 1.0]);
    let params = Params::xgboost().max_depth(1).build()?;
    let checkpoint = Checkpoint::new(file.path());
    let rows = Dataset::new(&features, &labels);
    let fit = Trainer::new(&params).checkpoint(&checkpoint).fit(&rows, 3)?;
    Ok((fit.model, checkpoint.rounds_found()))
}

/// Each record's fingerprint, and the bytes of its trees.
fn records(file: &[u8]) -> Vec<(u64, &[u8])> {
    let (mut records, mut rest) = (Vec::new(), &file[FIRST_LINE..]);
    while let Some((len, after)) = rest.split_first_chunk() {
        let (payload, next) = after[4..].split_at(u32::from_le_bytes(*len) as usize);
        assert_eq!(after[..4], crc32fast::hash(payload).to_le_bytes());
        records.push(postcard::take_from_bytes(payload).unwrap());
        rest = next;
    }
    records
}

#[test]
fn every_round_of_a_format_2_file_is_replayed() {
    let file = NamedTempFile::new().unwrap();
    let (expected, _) = fit(&file).unwrap();
    // The fingerprint covers the table of parameters, which may change while the format does not.
    let fingerprint = records(&fs::read(&file).unwrap())[0].0;
    let stored = include_bytes!("../fixtures/version-2.rounds");
    let mut updated = stored[..FIRST_LINE].to_vec();
    for (_, trees) in records(stored) {
        let payload = [&postcard::to_allocvec(&fingerprint).unwrap(), trees].concat();
        let head = [payload.len() as u32, crc32fast::hash(&payload)].map(u32::to_le_bytes);
        updated.extend([head.as_flattened(), &payload].concat());
    }
    fs::write(&file, updated).unwrap();
    assert_eq!(fit(&file).unwrap(), (expected, 3));
}

#[test]
fn a_file_of_release_0_1_is_refused_and_left_alone() {
    let (file, stored) =
        (NamedTempFile::new().unwrap(), include_bytes!("../fixtures/version-1.rounds"));
    fs::write(&file, stored).unwrap();
    let error = fit(&file).unwrap_err();
    assert!(
        matches!(&error, Error::Checkpoint { source, .. } if source.to_string().contains("version"))
    );
    assert_eq!(fs::read(&file).unwrap(), stored);
}
