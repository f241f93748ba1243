//! Builds the command and installs its peers; `benches/training/compare.py` does the timing.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workspace::{Run, Workspace};

pub fn run(workspace: &Workspace, options: &[String]) -> Result<()> {
    let folder = workspace.target.join("bench");
    let python = match std::env::var_os("BOSKAGE_PYTHON") {
        Some(python) => python.into(),
        None => install_peers(workspace, &folder.join("python"))?,
    };
    if !options.iter().any(|option| option.starts_with("--binary") || option == "--help") {
        workspace.cargo("build --release --package boskage").run()?;
    }
    // The user's options come last, where they override ours, and keep their working folder.
    let mut compare = std::process::Command::new(python);
    compare.arg(workspace.root.join("benches/training/compare.py"));
    compare.arg("--binary").arg(workspace.target.join("release/boskage"));
    compare.arg("--data").arg(folder).args(options).run()
}

/// A Python with the packages of `benches/requirements.txt`, made once.
fn install_peers(workspace: &Workspace, folder: &Path) -> Result<PathBuf> {
    let python = folder.join("bin/python");
    if !python.exists() {
        make_environment(workspace, folder)?;
    }
    let wanted = fs::read(workspace.root.join("benches/requirements.txt"))?;
    let installed = folder.join("requirements.txt");
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        workspace.command(&python, "-m pip install --quiet -r benches/requirements.txt").run()?;
        fs::write(installed, wanted)?;
    }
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
