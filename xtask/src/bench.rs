//! Builds the command and installs its peers; a script in `benches` does the timing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workspace::{Run, Workspace};

pub fn run(workspace: &Workspace, options: &[String]) -> Result<()> {
    let (script, requirements, options) = match options.split_first() {
        Some((first, rest)) if first == "defaults" => {
            ("benches/defaults/no_settings.py", "benches/defaults/requirements.txt", rest)
        }
        _ => ("benches/training/compare.py", "benches/requirements.txt", options),
    };
    let folder = workspace.target.join("bench");
    let python = match std::env::var_os("BOSKAGE_PYTHON") {
        Some(python) => python.into(),
        None => install_peers(workspace, &folder.join("python"), requirements)?,
    };
    if !options.iter().any(|option| option.starts_with("--binary") || option == "--help") {
        workspace.cargo("build --release --package boskage").run()?;
    }
    // The user's options come last, where they override ours, and keep their working folder.
    let mut compare = std::process::Command::new(python);
    compare.arg(workspace.root.join(script));
    compare.arg("--binary").arg(workspace.target.join("release/boskage"));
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
