//! Builds what a benchmark times and installs its peers; a script in `benches` does the timing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workspace::{Run, Workspace};

const COMMAND: &str = "--release --package boskage";
const SCORING: &[&str] = &[
    COMMAND,
    "--release --package boskage-gbdt-model --example time_scoring --example export_features",
    "--profile level-2 --package boskage-gbdt-model --example time_scoring",
    "--release --manifest-path benches/hessboost/Cargo.toml",
];
const FEATURES: &[&str] = &[
    COMMAND,
    "--release --package boskage-report --example time_features",
    "--release --package boskage-c-api",
];
const TABLES: &[&str] = &[COMMAND, "--release --package boskage-datasets --example read_table"];

pub fn run(workspace: &Workspace, options: &[String]) -> Result<()> {
    let first = options.first().map_or("", String::as_str);
    let (script, builds, options): (_, &[&str], _) = match first {
        "c" => ("one_row.py", &["--release --package boskage-c-api"], &options[1..]),
        "cv" => ("training/cv.py", &[COMMAND], &options[1..]),
        "defaults" => ("defaults/no_settings.py", &[COMMAND], &options[1..]),
        "features" => ("features.py", FEATURES, &options[1..]),
        "scoring" => ("scoring.py", SCORING, &options[1..]),
        "tables" => ("tables.py", TABLES, &options[1..]),
        _ => ("training/compare.py", &[COMMAND], options),
    };
    let requirements = match first {
        "defaults" => "benches/defaults/requirements.txt",
        _ => "benches/requirements.txt",
    };
    let folder = workspace.target.join("bench");
    let python = match std::env::var_os("BOSKAGE_PYTHON") {
        Some(python) => python.into(),
        None => install_peers(workspace, &folder.join("python"), requirements)?,
    };
    let has = |flag| options.iter().any(|option| option.starts_with(flag));
    for &build in
        builds.iter().filter(|&&build| !(has("--help") || build == COMMAND && has("--binary")))
    {
        workspace.cargo(&format!("build {build} --target-dir")).arg(&workspace.target).run()?;
    }
    let wheel = folder.join("wheel");
    if first == "features" {
        let install = "-m pip install --quiet --upgrade --no-deps ./crates/python --target";
        workspace.command(&python, install).arg(&wheel).run()?;
    }
    // The user's options come last, where they override ours, and keep their working folder.
    let mut compare = std::process::Command::new(python);
    compare.arg(workspace.root.join("benches").join(script)).env("PYTHONPATH", wheel);
    if builds.contains(&COMMAND) {
        compare.arg("--binary").arg(workspace.target.join("release/boskage"));
    }
    if builds != [COMMAND] {
        compare.arg("--target").arg(&workspace.target);
    }
    compare.arg("--data").arg(folder).args(options).run()
}

/// A Python with the packages that the file `requirements` lists.
fn install_peers(workspace: &Workspace, folder: &Path, requirements: &str) -> Result<PathBuf> {
    let python = folder.join("bin/python");
    if !python.exists() {
        make_environment(workspace, folder)?;
    }
    workspace.command(&python, &format!("-m pip install --quiet -r {requirements}")).run()?;
    Ok(python)
}

fn make_environment(workspace: &Workspace, folder: &Path) -> Result<()> {
    let is_recent = |python: &&str| {
        let mut probe = workspace.command(python, "-c");
        let probe = probe.arg("import sys; sys.exit(sys.version_info < (3, 12))").output();
        probe.is_ok_and(|probe| probe.status.success())
    };
    let mut create = match ["python3", "python3.13", "python3.12"].into_iter().find(is_recent) {
        Some(python) => workspace.command(python, "-m venv"),
        None => workspace.command("micromamba", "create -qy -c conda-forge python=3.12 pip -p"),
    };
    create.arg(folder).run().context("the peers need Python 3.12 or later, or micromamba to get it")
}
