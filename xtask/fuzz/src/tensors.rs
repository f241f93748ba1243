//! Tensor files, and the checkpoints of arenas.

use std::io::{Cursor, Read, Write};

use boskage_mem_arena::Arena;
use boskage_tensor_io::{Conversion, Format, TensorFile};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::{Target, files, scratch_file};

pub const TARGETS: &[Target] = &[
    Target { name: "npy", seeds: || fixtures(&[".npy"]), run: exercise },
    Target { name: "zip", seeds: || fixtures(&[".npz", "matrix.pt"]), run: exercise },
    Target { name: "npz-members", seeds: || unpacked(&[".npz"]), run: exercise_members },
    Target { name: "pickle", seeds: || unpacked(TORCH_ZIPS), run: exercise_members },
    Target { name: "legacy-torch", seeds: || fixtures(&["legacy.pt"]), run: exercise },
    Target { name: "safetensors", seeds: || fixtures(&[".safetensors"]), run: exercise },
    Target { name: "shard-index", seeds: || vec![INDEX.into()], run: exercise_index },
    Target { name: "arena", seeds: || files(ARENAS, ".safetensors"), run: exercise_arena },
];

const ARENAS: &str = "crates/mem-arena/tests/fixtures";

const INDEX: &str = r#"{"metadata": {}, "weight_map": {"w": "a", "b": "a", "x": "b", "y": "b"}}"#;

const TORCH_ZIPS: &[&str] =
    &["matrix.pt", "checkpoint.pt", "protocol5.pt", "objects.pt", "scalars.pt"];

/// Stands before each member's name and data in an unpacked archive.
const DIVIDER: &[u8] = b"\xfe\xfd\xfc";

fn fixtures(endings: &[&str]) -> Vec<Vec<u8>> {
    endings.iter().flat_map(|ending| files("crates/tensor-io/tests/fixtures", ending)).collect()
}

fn unpacked(endings: &[&str]) -> Vec<Vec<u8>> {
    let unpack = |archive: Vec<u8>| {
        let (mut zip, mut bytes) = (ZipArchive::new(Cursor::new(archive)).unwrap(), Vec::new());
        for position in 0..zip.len() {
            let mut member = zip.by_index(position).unwrap();
            bytes.extend([DIVIDER, member.name().unwrap().as_bytes(), DIVIDER].concat());
            member.read_to_end(&mut bytes).unwrap();
        }
        bytes
    };
    fixtures(endings).into_iter().map(unpack).collect()
}

/// Packs a sound archive, so that the damage reaches its members.
fn exercise_members(bytes: &[u8]) -> Option<()> {
    let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(DIVIDER));
    let bounds: Vec<usize> = starts.chain([bytes.len()]).collect();
    let pieces: Vec<&[u8]> =
        bounds.windows(2).map(|ends| &bytes[ends[0] + DIVIDER.len()..ends[1]]).collect();
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    for [name, data] in pieces.as_chunks().0 {
        zip.start_file(str::from_utf8(name).ok()?, options).ok()?;
        zip.write_all(data).unwrap();
    }
    exercise(&zip.finish().ok()?.into_inner())
}

fn exercise_index(bytes: &[u8]) -> Option<()> {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = [".safetensors", "stored.npz"].map(|end| fixtures(&[end]).remove(0));
    for (name, bytes) in [("a", &first[..]), ("b", &second), ("index.json", bytes)] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let file = TensorFile::open(folder.path().join("index.json")).ok()?;
    file.read_all().map(drop).ok()
}

/// An arena that was loaded from a file must also restore from it.
fn exercise_arena(bytes: &[u8]) -> Option<()> {
    let file = scratch_file(bytes);
    let mut arena = Arena::<f32>::load(&file).ok()?;
    arena.restore(&file).unwrap();
    let mut moments = arena.weights().to_vec();
    drop(arena.restore_with_state(&file, &mut [("m", &mut moments[..])]));
    Some(())
}

/// Whatever can be read must convert to a file that reads the same.
fn exercise(bytes: &[u8]) -> Option<()> {
    let file = TensorFile::from_bytes(bytes.to_vec()).ok()?.with_expansion_limit(1 << 16);
    for entry in file.entries().iter().take(20) {
        let Ok(tensor) = file.read(entry.name()) else { continue };
        let mut written = Cursor::new(Vec::new());
        Conversion::new(&file).pick(entry.name()).write_to(&mut written, Format::Torch).unwrap();
        let copy = TensorFile::from_bytes(written.into_inner()).and_then(|file| file.read(""));
        let (copy, flat) = (copy.unwrap(), tensor.to_c_order().unwrap());
        assert_eq!((copy.shape(), copy.bytes()), (flat.shape(), flat.bytes()));
    }
    file.sparse_format().map_or(Some(()), |_| file.read_sparse().map(drop).ok())
}
