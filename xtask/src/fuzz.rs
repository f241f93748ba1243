//! Builds the targets of `xtask/fuzz` for libFuzzer, and runs them one after another.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::workspace::{Run, Workspace};

pub fn run(workspace: &Workspace, options: &[String]) -> Result<()> {
    let mut chosen = Vec::new();
    let mut seconds = 120_u32;
    let mut options = options.iter();
    while let Some(option) = options.next() {
        if option == "--seconds" {
            let given = options.next().and_then(|seconds| seconds.parse().ok());
            seconds = given.context("--seconds takes a number")?;
        } else {
            chosen.push(option.as_str());
        }
    }
    // Naming the command too gives the dependencies its features, so its release build is shared.
    let mut build = workspace.cargo("build --release --package boskage --package fuzz --bin fuzz");
    build.env("RUSTC_WORKSPACE_WRAPPER", workspace.root.join("xtask/fuzz/instrument")).run()?;
    let binary = workspace.target.join("release/fuzz");
    let listed = Command::new(&binary).read()?;
    let all: Vec<&str> = listed.lines().collect();
    for name in &chosen {
        ensure!(all.contains(name), "there is no target {name:?}; choose from {}", all.join(", "));
    }
    for name in if chosen.is_empty() { all } else { chosen } {
        println!("==> {name}");
        let folder = workspace.target.join("fuzz").join(name);
        fs::create_dir_all(folder.join("corpus"))?;
        let mut fuzzer = Command::new(&binary);
        fuzzer.env("FUZZ_TARGET", name).current_dir(&folder);
        fuzzer.args(["corpus", "-rss_limit_mb=4096", "-timeout=60", "-print_final_stats=1"]);
        let outcome = fuzzer.arg(format!("-max_total_time={seconds}")).run();
        outcome.with_context(|| format!("the input that did it is in {}", folder.display()))?;
    }
    Ok(())
}
