//! libFuzzer's entry. `FUZZ_TARGET` names the target; without it, the targets are listed.

use std::sync::LazyLock;
use std::{env, fs, process};

use crate::{Target, targets};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    targets().find(|target| target.name == name).unwrap_or_else(|| {
        targets().for_each(|target| println!("{}", target.name));
        process::exit(i32::from(!name.is_empty()))
    })
});

fn start() {
    boskage_datasets::table::silence_parquet_panics();
    // Waking other threads would take longer than these small inputs do.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), seed).expect("there is a folder `corpus` here");
    }
}

libfuzzer_sys::fuzz_target!(init: start(), |bytes: &[u8]| {
    (TARGET.run)(bytes);
});
