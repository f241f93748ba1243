//! The checks that run in Python: its lints, the package's tests, and the manual.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result};

use crate::workspace::{Run, Workspace};

pub fn interpreter() -> Result<OsString> {
    std::env::var_os("BOSKAGE_PYTHON").context(
        "set BOSKAGE_PYTHON to a Python with the packages of crates/python/tests/requirements.txt",
    )
}

/// Lints all Python, and checks the types of all but the tests and the scripts that they run.
pub fn lint(workspace: &Workspace) -> Result<()> {
    let python = interpreter()?;
    workspace.command(&python, "-m ruff check .").run()?;
    workspace.command(&python, "-m ruff format --check .").run()?;
    workspace.command(&python, "-m mypy benches crates/python/python").run()
}

/// The command that builds the project in `source`, without optimisation, into the folder `wheels`.
pub fn build_wheel(workspace: &Workspace, source: &Path, wheels: &Path) -> Result<Command> {
    let build = "-m maturin build --profile dev --auditwheel skip --out";
    let mut command = workspace.command(interpreter()?, build);
    command.arg(wheels).current_dir(source);
    Ok(command)
}

/// Installs the wheel of the folder `wheels` beside it, and returns the folder for `PYTHONPATH`.
pub fn install_wheel(workspace: &Workspace, wheels: &Path) -> Result<PathBuf> {
    let installed = wheels.with_file_name("installed");
    let install = "-m pip install --quiet --no-index --no-deps --only-binary :all: boskage";
    let mut pip = workspace.command(interpreter()?, install);
    pip.arg("--find-links").arg(wheels).arg("--target").arg(&installed).run()?;
    Ok(installed)
}

/// Runs the tests of a folder on the installed wheel, which only the first call builds.
pub fn pytest(workspace: &Workspace, tests: &str) -> Result<()> {
    static INSTALLED: OnceLock<PathBuf> = OnceLock::new();
    let installed = match INSTALLED.get() {
        Some(installed) => installed,
        None => {
            let folder = workspace.target.join("pytest");
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            let wheels = folder.join("wheels");
            build_wheel(workspace, &workspace.root.join("crates/python"), &wheels)?
                .arg("--locked")
                .run()?;
            let installed = install_wheel(workspace, &wheels)?;
            INSTALLED.get_or_init(|| installed)
        }
    };
    let mut pytest = workspace.command(interpreter()?, "-m pytest --quiet");
    pytest.arg(tests).env("PYTHONPATH", installed).run()
}
