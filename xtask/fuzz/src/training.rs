//! The inputs that control training: parameters as text or JSON, and the checkpoint that it resumes from.

use std::fs;
use std::path::Path;

use boskage_gbdt_core::{Checkpoint, Dataset, Model, Params, Trainer};
use boskage_tensor_core::Table;

use crate::{Target, lines, scratch_file};

pub const TARGETS: &[Target] = &[
    Target { name: "parameters", seeds: || lines(".params"), run: parameters },
    Target { name: "parameters-json", seeds: || lines(".settings"), run: parameters_as_json },
    Target { name: "checkpoint", seeds: || vec![journal()], run: resume },
];

const ROUNDS: usize = 3;

fn fit(params: &Params, checkpoint: Option<&Path>) -> Option<Model> {
    let rows = || 0..24_u8;
    let table = Table::builder()
        .numbers("a", Vec::from_iter(rows().map(f32::from)))
        .numbers("b", Vec::from_iter(rows().map(|row| (f32::from(row % 5) - 1.0).sqrt())))
        .categories("c", rows().map(|row| ["p", "q", "r", "s", "t"][usize::from(row / 2 % 5)]));
    let (table, labels) = (table.build().unwrap(), rows().map(|row| f32::from(row % 7 < 3)));
    let labels: Vec<f32> = labels.collect();
    let rows = Dataset::new(&table, &labels).groups(vec![10, 14]);
    let checkpoint = checkpoint.map(Checkpoint::new);
    let trainer = Trainer::new(params).watch("train", &rows);
    let model = checkpoint.iter().fold(trainer, Trainer::checkpoint).fit(&rows, ROUNDS).ok()?.model;
    Model::from_bytes(&model.to_bytes()).unwrap().predict(&table).unwrap();
    Some(model)
}

/// Takes `name=value` pairs between spaces.
fn parameters(bytes: &[u8]) -> Option<()> {
    let mut params = Params::xgboost();
    for pair in str::from_utf8(bytes).ok()?.split(' ') {
        let (name, value) = pair.split_once('=')?;
        params = params.set(name, value).ok()?;
    }
    train_with(&params.build().ok()?)
}

fn parameters_as_json(bytes: &[u8]) -> Option<()> {
    let params: Params = serde_json::from_slice(bytes).ok()?;
    let saved = serde_json::to_string(&params).unwrap();
    assert!(serde_json::from_str::<Params>(&saved).unwrap() == params, "{saved}");
    train_with(&params)
}

fn train_with(params: &Params) -> Option<()> {
    // Many trees or threads would be slow, which is no finding.
    let params = params.to_builder().threads(1).num_parallel_tree(1).build().ok()?;
    fit(&params, None).map(drop)
}

fn journal_params() -> Params {
    Params::xgboost().max_depth(3).rate_drop(0.5).threads(1).build().unwrap()
}

fn journal() -> Vec<u8> {
    let file = scratch_file(b"");
    fit(&journal_params(), Some(file.path())).unwrap();
    fs::read(file).unwrap()
}

/// Makes each record's checksum right first, so that the damage reaches the trees.
fn resume(bytes: &[u8]) -> Option<()> {
    let mut bytes = bytes.to_vec();
    let first_line = bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let mut rest = &mut bytes[first_line..];
    while let Some((head, later)) = rest.split_first_chunk_mut::<8>() {
        let len = u32::from_le_bytes(*head.first_chunk()?) as usize;
        let Some((payload, later)) = later.split_at_mut_checked(len) else { break };
        head[4..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        rest = later;
    }
    fit(&journal_params(), Some(scratch_file(&bytes).path())).map(drop)
}
