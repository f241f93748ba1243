//! Our side of `benches/tensor_files.py`.
//!
//! Each line of standard input is `ACTION<tab>INPUT<tab>OUTPUT`, and is answered with the seconds
//! that the action took and this process's peak memory in KiB.

use std::fs;
use std::time::Instant;

use boskage_tensor_io::{
    AtomicFile, Conversion, Format, Result, TensorFile, npy, read_matrix, replace_file, torch,
};

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    let result = work()?;
    let elapsed = start.elapsed();
    drop(result);
    Ok(elapsed.as_secs_f64())
}

fn run(action: &str, input: &str, output: &str) -> Result<f64> {
    let loaded = || TensorFile::open(input)?.read("");
    let convert = |name| {
        let (source, mut file) = (TensorFile::open(input)?, AtomicFile::create(output)?);
        Conversion::new(&source).pick(name).write_to(&mut file, Format::Npy)?;
        Ok(file.commit_unsynced()?)
    };
    match action {
        "read" => seconds(|| TensorFile::open(input)?.read_all()),
        "map" => seconds(|| TensorFile::open(input)?.map("")),
        "matrix" => seconds(|| read_matrix(input)),
        "reorder" => loaded().and_then(|tensor| seconds(|| Ok(tensor.to_c_order()?))),
        "convert" => seconds(|| convert(None)),
        "pick" => seconds(|| convert(Some("layer7"))),
        "write" | "sync" => {
            let tensor = loaded()?;
            let write = |file: &mut AtomicFile| match Format::from_path(output) {
                Some(Format::Torch) => torch::write_to(file, &tensor),
                _ => npy::write_to(file, &tensor),
            };
            let unsynced = || {
                let mut file = AtomicFile::create(output)?;
                write(&mut file)?;
                Ok(file.commit_unsynced()?)
            };
            if action == "sync" {
                seconds(|| replace_file(output, write))
            } else {
                seconds(unsynced)
            }
        }
        _ => panic!("there is no action {action:?}"),
    }
}

fn main() -> Result<()> {
    // `cargo bench` runs every target, and must not leave this one waiting for input.
    if !std::env::args().any(|argument| argument == "--serve") {
        return Ok(());
    }
    for line in std::io::stdin().lines() {
        let line = line?;
        let [action, input, output] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("expected three fields in {line:?}");
        };
        let seconds = run(action, input, output)?;
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        println!("{seconds} {}", peak.unwrap_or("nan").trim());
    }
    Ok(())
}
