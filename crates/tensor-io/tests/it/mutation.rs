//! Valid files with a few bytes changed give an error or a tensor, and never a panic.

use std::fs;
use std::io::{Cursor, Read};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use zip::{CompressionMethod, ZipArchive};

use crate::exercise::exercise;
use crate::samples::{fixture, zip_file};

/// Where, how many bytes to remove, and what to put there.
type Edit = (Index, usize, Vec<u8>);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let telling = prop::sample::select(&b"\x00\x01\x02\x7f\x80\xff09(),]'thR\x86"[..]);
    let byte = prop_oneof![any::<u8>(), telling];
    // Most edits keep the length, so that the offsets after them still hold.
    let overwrite = prop::collection::vec(byte.clone(), 1..3).prop_map(|new| (new.len(), new));
    let splice = (0..9usize, prop::collection::vec(byte, 0..9));
    let edit = (any::<Index>(), prop_oneof![4 => overwrite, 1 => splice]);
    prop::collection::vec(edit.prop_map(|(at, (removed, new))| (at, removed, new)), 1..3)
}

fn apply(bytes: &mut Vec<u8>, edits: Vec<Edit>) {
    for (at, removed, new) in edits {
        let start = at.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + removed), new);
    }
}

fn mutate_file(names: &[&str], which: Index, edits: Vec<Edit>) {
    let mut bytes = fs::read(fixture(which.get::<&str>(names))).unwrap();
    apply(&mut bytes, edits);
    exercise(bytes);
}

/// Edits one member and packs the archive again, so that its checksums and sizes are right.
fn mutate_member(name: &str, pick: impl FnOnce(usize) -> usize, edits: Vec<Edit>) {
    let mut zip = ZipArchive::new(Cursor::new(fs::read(fixture(name)).unwrap())).unwrap();
    let mut members = Vec::new();
    for position in 0..zip.len() {
        let (mut member, mut bytes) = (zip.by_index(position).unwrap(), Vec::new());
        member.read_to_end(&mut bytes).unwrap();
        members.push((member.name().unwrap().into_owned(), bytes));
    }
    apply(&mut members[pick(zip.len())].1, edits);
    let members: Vec<_> = members.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
    exercise(zip_file(&members, CompressionMethod::Stored));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn npy(which: Index, edits in edits()) {
        mutate_file(&["matrix.npy", "fortran_big.npy"], which, edits);
    }

    #[test]
    fn zip_containers(which: Index, edits in edits()) {
        mutate_file(&["stored.npz", "deflated.npz", "matrix.pt"], which, edits);
    }

    #[test]
    fn sparse_members(which: Index, member: Index, edits in edits()) {
        let name = which.get(&["csc.npz", "coo.npz", "csr_repeats.npz"]);
        mutate_member(name, |members| member.index(members), edits);
    }

    #[test]
    fn pickles(which: Index, edits in edits()) {
        let name = which.get(&["checkpoint.pt", "protocol5.pt", "refused_objects.pt"]);
        mutate_member(name, |_| 0, edits);
    }

    #[test]
    fn legacy_torch(which: Index, edits in edits()) {
        mutate_file(&["legacy.pt"], which, edits);
    }

    #[test]
    fn safetensors(which: Index, edits in edits()) {
        mutate_file(&["weights.safetensors"], which, edits);
    }
}
