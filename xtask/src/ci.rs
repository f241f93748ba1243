//! Every check that a change must pass, cheapest first.
//!
//! `test` is the README's command. The other steps use every feature, and `ignored` runs all tests.

use std::time::Instant;

use anyhow::{Result, bail};

use crate::workspace::{Run, Workspace};
use crate::{layers, packages, python, targets};

type Step = fn(&Workspace) -> Result<()>;

const STEPS: [(&str, Step); 15] = [
    ("format", |workspace| workspace.cargo("fmt --all --check").run()),
    ("layers", layers::check),
    ("metadata", packages::metadata),
    ("python", python::lint),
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
    ("pytest", |workspace| python::pytest(workspace, "crates/python")),
    ("manual", |workspace| {
        targets::build_deployables(workspace)?;
        python::pytest(workspace, "xtask/manual")
    }),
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
