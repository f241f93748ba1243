//! Every check that a change must pass, cheapest first.
//!
//! `test` is the README's command. The other steps use every feature, and `ignored` runs all tests.

use std::ffi::OsString;
use std::time::Instant;

use anyhow::{Context, Result, bail};

use crate::workspace::{Run, Workspace};
use crate::{layers, packages, targets};

type Step = fn(&Workspace) -> Result<()>;

const STEPS: [(&str, Step); 14] = [
    ("format", |workspace| workspace.cargo("fmt --all --check").run()),
    ("layers", layers::check),
    ("metadata", packages::metadata),
    ("python", python),
    ("clippy", |workspace| workspace.cargo(&all("clippy", "--all-targets -- -Dwarnings")).run()),
    ("docs", |workspace| {
        workspace.cargo(&all("doc", "--no-deps")).env("RUSTDOCFLAGS", "-Dwarnings").run()
    }),
    ("features", packages::features),
    ("wasm", targets::wasm),
    ("systems", targets::systems),
    ("test", |workspace| workspace.cargo("test --workspace --locked --no-fail-fast").run()),
    ("ignored", |workspace| {
        workspace.cargo(&all("test", "--no-fail-fast -- --include-ignored")).run()
    }),
    ("examples", packages::examples),
    ("deploy", targets::deploy),
    ("pytest", pytest),
];

fn all(subcommand: &str, rest: &str) -> String {
    format!("{subcommand} --locked --workspace --all-features {rest}")
}

pub fn run(workspace: &Workspace, chosen: &[String]) -> Result<()> {
    let names = STEPS.map(|(name, _)| name);
    if let Some(unknown) = chosen.iter().find(|step| !names.contains(&step.as_str())) {
        bail!("there is no step {unknown:?}; the steps are {}", names.join(", "));
    }
    let mut summary = String::new();
    let mut failed = Vec::new();
    for (name, step) in STEPS {
        if chosen.is_empty() || chosen.iter().any(|step| step == name) {
            println!("==> {name}");
            let start = Instant::now();
            let verdict = step(workspace).map(|()| "ok").unwrap_or_else(|error| {
                eprintln!("error: {error:#}");
                failed.push(name);
                "FAILED"
            });
            let line = format!("{name:<9}{:>5.0} s  {verdict}\n", start.elapsed().as_secs_f32());
            print!("<== {line}");
            summary += &line;
        }
    }
    print!("\n{summary}");
    if !failed.is_empty() {
        bail!("these steps failed: {}", failed.join(", "));
    }
    Ok(())
}

pub fn interpreter() -> Result<OsString> {
    std::env::var_os("BOSKAGE_PYTHON").context(
        "set BOSKAGE_PYTHON to a Python with the packages of crates/python/tests/requirements.txt",
    )
}

/// Lints all Python, and checks the types of all but the tests and the scripts that they run.
fn python(workspace: &Workspace) -> Result<()> {
    let python = interpreter()?;
    workspace.command(&python, "-m ruff check .").run()?;
    workspace.command(&python, "-m ruff format --check .").run()?;
    workspace.command(&python, "-m mypy benches crates/python/python").run()
}

/// Builds the wheel without optimisation, installs it in a folder of its own, and tests that.
fn pytest(workspace: &Workspace) -> Result<()> {
    let python = interpreter()?;
    let folder = workspace.target.join("pytest");
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    let (wheels, installed) = (folder.join("wheels"), folder.join("installed"));
    let build = "-m maturin build --locked --profile dev --auditwheel skip \
        --manifest-path crates/python/Cargo.toml --out";
    workspace.command(&python, build).arg(&wheels).run()?;
    let install = "-m pip install --quiet --no-index --no-deps boskage --find-links";
    workspace.command(&python, install).arg(&wheels).arg("--target").arg(&installed).run()?;
    workspace.command(&python, "-m pytest --quiet crates/python").env("PYTHONPATH", installed).run()
}
