//! Each limit of `docs/limits.md` refuses what passes it, under a cap on memory and time.
#![cfg(target_os = "linux")]

use std::io::{Cursor, Write};

use boskage_tensor_io::{Compression, Csr, npz};
use ndarray::Array2;

use crate::sandbox::{Printed, Sandbox};

/// Processor time, so a busy machine does not matter. It allows for an unoptimised build.
const SECONDS: u32 = 10;

/// Writes the file `f`, and expects the command to refuse it within so many megabytes.
#[track_caller]
fn refuses(megabytes: u32, arguments: &str, file: impl AsRef<[u8]>, words: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("f", file);
    refuses_in(&sandbox, megabytes, arguments, words);
}

#[track_caller]
fn refuses_in(sandbox: &Sandbox, megabytes: u32, arguments: &str, words: &str) {
    let caps = format!("ulimit -d {}; ulimit -t {SECONDS}", megabytes << 10);
    let mut capped = sandbox.after(&caps, arguments);
    // Each thread's stack counts against the cap.
    capped.env("RAYON_NUM_THREADS", "2").env_remove("RUST_BACKTRACE");
    let Printed { stdout, stderr } = Printed::by(&mut capped, 1);
    assert!(stderr.contains(words) || stdout.contains(words), "{stderr}{stdout}");
}

#[test]
fn models() {
    let refuses = |file: &[u8], words| refuses(64, "dump f", file, words);
    let frame = |version: u32, length: u64| {
        [&b"BOSKAGE\0"[..], &version.to_le_bytes(), &length.to_le_bytes(), &[0; 4]].concat()
    };
    refuses(&frame(99, 0), "version 99");
    refuses(&frame(1, 1 << 60), "cut short");
    refuses(&[&b"{U\x01a"[..], &[b'['; 100_000]].concat(), "nests over 32");
    refuses(b"{U\x01a[$d#L\x7f\0\0\0\0\0\0\0", "count");
    let boosters = r#"{"name":"dart","gbtree":"#.repeat(100_000);
    refuses(format!(r#"{{"learner":{{"gradient_booster":{boosters}"#).as_bytes(), "recursion");

    let xgboost = |features: u32, outputs: u32| {
        let booster = r#"{"name":"gbtree","model":
            {"gbtree_model_param":{"num_trees":"0"},"trees":[],"tree_info":[]}}"#;
        format!(
            r#"{{"learner":{{"gradient_booster":{booster},"objective":{{"name":"reg:squarederror"}},
            "learner_model_param":{{"num_feature":"{features}","num_target":"{outputs}"}}}}}}"#
        )
    };
    refuses(xgboost(1, 65_537).as_bytes(), "65537 outputs");

    let lightgbm = "tree\nnum_class=1\nnum_tree_per_iteration=1\nmax_feature_idx=0\n\
        objective=regression\nfeature_names=x\nfeature_infos=[0:1]\n\n\
        Tree=0\nnum_leaves=1\nnum_cat=0\nleaf_value=0\n\nend of trees\n";
    for count in ["num_leaves=", "max_feature_idx=", "num_tree_per_iteration="] {
        refuses(lightgbm.replace(count, &format!("{count}40000000")).as_bytes(), "LightGBM");
    }
}

#[test]
fn tables_and_training() {
    refuses(256, "inspect f", vec![b'a'; (1 << 27) + 1], "limit of 128 MiB");
    refuses(64, "inspect f", "1 16777217:1\n", "2^24");
    let classes = String::from_iter((0..30_003).map(|row| format!("{row},c{}\n", row / 3)));
    refuses(64, "train f --label 1 -o m.bsk", classes, "10001");
    let (train, table) = ("train f --label y -o m.bsk", "x,y\n1,0\n2,1\n3,1\n4,0\n");
    for (setting, words) in [
        ("max_bin=65536", "max_bin"),
        ("objective=multi:softprob --set num_class=65537", "num_class"),
        ("num_parallel_tree=1048577", "num_parallel_tree"),
        ("eval_metric=ece@65537", "65536"),
    ] {
        refuses(64, &format!("{train} --set {setting}"), table, words);
    }
}

const CONVERT: &str = "tensor convert f out.safetensors";

#[test]
fn numpy_and_safetensors_files() {
    let npy = |descr: &str, shape: &str| {
        let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape})}}");
        [b"\x93NUMPY\x02\0", &(header.len() as u32).to_le_bytes()[..], header.as_bytes()].concat()
    };
    refuses(64, CONVERT, npy("'<f4'", &"1,".repeat(65)), "limit of 64");
    refuses(64, CONVERT, npy("'<f4'", &" ".repeat(10_000)), "limit of 10000");
    refuses(64, CONVERT, npy(&"[".repeat(4000), ""), "recursion limit");
    refuses(64, CONVERT, npy("'<f4'", "1000000000000,"), "cut short");
    refuses(64, CONVERT, [&100_000_001_u64.to_le_bytes()[..], b"{}"].concat(), "of 100000000");

    let (sandbox, train) = (Sandbox::new(), "train x.npz --label 0 -o m.bsk");
    for (columns, words) in [(1 << 32, "limit of 4294967295"), (1 << 31, "expansion limit")] {
        let matrix = Csr::new(vec![0, 0], vec![], vec![], columns).unwrap();
        npz::write_sparse(sandbox.path("x.npz"), matrix.view(), Compression::Stored).unwrap();
        refuses_in(&sandbox, 64, train, words);
    }
    let empty = [("x", Array2::<f32>::zeros((0, (1 << 20) + 1)))];
    npz::write(sandbox.path("x.npz"), empty, Compression::Stored).unwrap();
    refuses_in(&sandbox, 64, train, "limit of 1048576");
}

#[test]
fn torch_files() {
    let torch = |pickle: &[u8]| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in [("a/data.pkl", &[pickle, b"."].concat()[..]), ("a/data/0", &[0])] {
            let options = zip::write::SimpleFileOptions::default().compression_level(Some(1));
            zip.start_file(name, options).unwrap();
            zip.write_all(bytes).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    refuses(64, CONVERT, torch(&vec![b'N'; 1 << 24]), "length of the pickle");
    refuses(1024, CONVERT, torch(&vec![b'N'; (1 << 23) + 1]), "limit of 8388608");
    refuses(64, CONVERT, torch(&[&b"N"[..], &[0x85; 100_000]].concat()), "limit of 100");
    refuses(128, CONVERT, torch(&[&b"N"[..], &b"2\x86".repeat(60)].concat()), "once unshared");
    let one_byte_broadcast = b"ctorch._utils\n_rebuild_tensor\n\
        ((U\x07storagectorch\nByteStorage\nU\x010U\x03cpuK\x01tQK\0J\xff\xff\xff\x7f\x85K\0\x85tR";
    refuses(64, CONVERT, torch(one_byte_broadcast), "expansion limit");
}

#[test]
fn images() {
    let (sandbox, mut header) = (Sandbox::new(), Vec::new());
    drop(png::Encoder::new(&mut header, 16_385, 16_384).write_header().unwrap());
    sandbox.write("huge.png", header);
    let folder = r#"{"type": "CustomDataset", "img_dir": ".", "img_suffix": ".png"}"#;
    sandbox.write("f", folder);
    refuses_in(&sandbox, 64, "dataset check f", "2^28 pixels");
    sandbox
        .write("f", format!(r#"{{"type":"RepeatDataset","times":4294967296,"dataset":{folder}}}"#));
    refuses_in(&sandbox, 64, "dataset check f", "2^32 - 1 samples");
    refuses(64, "dataset check f", "[".repeat(100_000), "recursion limit");
}
