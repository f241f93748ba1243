//! The project's checks, benchmarks and releases. `cargo xtask` lists the tasks.

mod bench;
mod ci;
mod fuzz;
mod layers;
mod packages;
mod python;
mod release;
mod targets;
mod workspace;

use anyhow::{Result, bail};

use workspace::Workspace;

const USAGE: &str = "\
cargo xtask ci [STEP...]       run every check, or the named ones
cargo xtask bench [SHAPE...]   time training beside XGBoost, LightGBM and hessboost (see --help)
cargo xtask bench defaults     compare the models of no settings with CatBoost's (see --help)
cargo xtask bench scoring      time scoring and SHAP; `c` times one row through the C library
cargo xtask bench tables       time the reading of tables beside polars
cargo xtask bench cv           time cross-validation beside XGBoost's
cargo xtask fuzz [TARGET...]   fuzz every parser, or the named ones
    --seconds N                for so long each (120)
cargo xtask wasm               build the JavaScript package in target/js
cargo xtask release [VERSION]  set the version, then package and try every crate and the wheel
    --dry-run                  do it all in a copy, and change nothing
    --publish                  also commit, tag and upload";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let workspace = || Workspace::open(concat!(env!("CARGO_MANIFEST_DIR"), "/..").as_ref());
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("ci", steps)) => ci::run(&workspace()?, steps),
        Some(("bench", options)) => bench::run(&workspace()?, options),
        Some(("fuzz", options)) => fuzz::run(&workspace()?, options),
        Some(("wasm", [])) => targets::wasm(&workspace()?),
        Some(("release", options)) => release::run(&workspace()?, options),
        None | Some(("help" | "--help" | "-h", _)) => {
            println!("{USAGE}");
            Ok(())
        }
        Some((other, _)) => bail!("there is no task {other:?}\n\n{USAGE}"),
    }
}
