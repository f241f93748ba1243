//! Checks that each crate can be used alone: it has its metadata, it builds, and its examples run.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::workspace::{Package, Run, Workspace};

/// The examples that take arguments: a folder to run in, and the arguments there.
const ARGUMENTS: [(&str, &str, &str); 2] = [
    ("read_table", "crates/cli/samples", "penguins.csv"),
    ("mean_iou", "xtask/fuzz/seeds/images", "../train.json ../train.json"),
];

/// The example of the crate whose users write C.
pub const C_EXAMPLE: &str = "examples/score.c";

/// Each crate has what a registry shows and what the licences require.
pub fn metadata(workspace: &Workspace) -> Result<()> {
    for package in workspace.crates() {
        let file = |name| fs::read(package.manifest_path.with_file_name(name)).ok();
        let has_licence = |name| file(name) == fs::read(workspace.root.join(name)).ok();
        for (holds, what) in [
            (package.description.is_some(), "a description"),
            ((1..=5).contains(&package.keywords.len()), "one to five keywords"),
            ((1..=5).contains(&package.categories.len()), "one to five categories"),
            (package.rust_version.is_some(), "a rust-version"),
            (package.license.is_some(), "a license"),
            (has_licence("LICENSE-MIT") && has_licence("LICENSE-APACHE"), "the root's licences"),
            (file("README.md").is_some(), "a README.md"),
            (!examples_of(package)?.is_empty() || file(C_EXAMPLE).is_some(), "an example"),
        ] {
            ensure!(holds, "{} needs {what}", package.name);
        }
    }
    Ok(())
}

/// Each crate compiles alone, with no features and with each one singly.
pub fn features(workspace: &Workspace) -> Result<()> {
    for package in workspace.crates() {
        let singly = package.features.keys().map(String::as_str).filter(|&name| name != "default");
        for feature in std::iter::once("").chain(singly) {
            println!("{} [{feature}]", package.name);
            let mut check = workspace.cargo("check --locked --quiet --no-default-features");
            check.args(["--package", &package.name, "--features", feature]).run()?;
        }
    }
    Ok(())
}

/// Runs every example. Those of the GPU and MPI need a driver and an MPI.
pub fn examples(workspace: &Workspace) -> Result<()> {
    workspace.cargo("build --locked --workspace --all-features --examples").run()?;
    for package in workspace.crates() {
        for name in examples_of(package)? {
            println!("{} {name}", package.name);
            let given = ARGUMENTS.into_iter().find(|given| given.0 == name);
            let (_, folder, arguments) = given.unwrap_or_default();
            let program = workspace.target.join("debug/examples").join(name);
            workspace.command(program, arguments).current_dir(workspace.root.join(folder)).run()?;
        }
    }
    Ok(())
}

/// An example whose first line starts with "Times", or names a script in `benches`, belongs to a
/// benchmark and does not count.
fn examples_of(package: &Package) -> Result<Vec<&str>> {
    let mut names = Vec::new();
    for target in package.targets.iter().filter(|target| target.kind == ["example"]) {
        let source = fs::read_to_string(&target.src_path).context(target.name.clone())?;
        let first = source.lines().next().unwrap_or_default();
        let is_benchmark = first.starts_with("//! Times ") || first.contains("`benches/");
        names.extend((!is_benchmark).then_some(target.name.as_str()));
    }
    Ok(names)
}
