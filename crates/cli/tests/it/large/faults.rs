//! What becomes of the cache, and of training, when something goes wrong.

use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use super::with_arrays;
use crate::sandbox::{Printed, Sandbox, signal};

/// Held-out rows always go to the cache, and every round reads them.
const TRAIN: &str = "train x.npy --labels y.npy --memory-limit 100MB --cache-dir cache --threads 1 \
                     --rounds 100000 --early-stopping 100000 --valid 0.5 -o m.bsk";

fn with_cache_folder() -> Sandbox {
    let sandbox = with_arrays(2000, 8);
    fs::create_dir(sandbox.path("cache")).unwrap();
    sandbox.write("m.bsk", "the old model");
    sandbox
}

/// A training, and the way to its cache, which has no name.
fn start(sandbox: &Sandbox) -> (Child, PathBuf) {
    let mut child = sandbox.command(TRAIN).stderr(Stdio::piped()).spawn().unwrap();
    let folder = sandbox.path("cache").canonicalize().unwrap();
    let is_cache = |link: &PathBuf| {
        fs::read_link(link).is_ok_and(|file| file.starts_with(&folder))
            && fs::metadata(link).is_ok_and(|file| file.len() > 8000)
    };
    while child.try_wait().unwrap().is_none() {
        let open = fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap();
        if let Some(cache) = open.flatten().map(|entry| entry.path()).find(is_cache) {
            return (child, cache);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    panic!("{:?}", child.wait_with_output());
}

fn assert_nothing_is_left(sandbox: &Sandbox) {
    assert_eq!(fs::read_dir(sandbox.path("cache")).unwrap().count(), 0);
    assert_eq!(sandbox.files(), ["cache", "m.bsk", "rank.libsvm", "x.npy", "y.npy"]);
    assert_eq!(sandbox.read("m.bsk"), "the old model");
}

#[test]
fn the_cache_is_private_and_no_signal_leaves_it_behind() {
    let sandbox = with_cache_folder();
    for name in ["INT", "TERM", "KILL"] {
        let (mut child, cache) = start(&sandbox);
        assert_eq!(fs::metadata(cache).unwrap().mode() & 0o777, 0o600);
        signal(&child, name);
        assert!(!child.wait().unwrap().success());
        assert_nothing_is_left(&sandbox);
    }
}

#[test]
fn a_damaged_cache_is_an_error() {
    let sandbox = with_cache_folder();
    let (child, cache) = start(&sandbox);
    let cache = fs::File::options().write(true).open(cache).unwrap();
    cache.write_all_at(&[0xa5; 8000], 0).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the cache in cache is damaged"));
    assert_nothing_is_left(&sandbox);
}

#[test]
fn a_disk_that_fills_is_an_error() {
    let sandbox = with_cache_folder();
    // Past this size a write fails, as it does on a full disk. Bins meet it, and so do parsed rows.
    for train in [TRAIN.to_owned(), TRAIN.replace("x.npy --labels y.npy", "rank.libsvm")] {
        let errors = Printed::by(&mut sandbox.after("trap '' XFSZ; ulimit -f 4", &train), 1).stderr;
        assert!(errors.contains("cannot write the cache in cache; make room"), "{errors}");
        assert_nothing_is_left(&sandbox);
    }
}
