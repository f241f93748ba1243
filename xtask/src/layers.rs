//! Dependencies point one way, so that someone who picks one crate builds only what it needs.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::workspace::{Dependency, Run, Workspace};

const PREFIX: &str = "boskage-";

/// Which of our crates each library may depend on. The front ends may depend on all.
const ALLOWED: [(&str, &[&str]); 12] = [
    ("tensor-core", &[]),
    ("metrics", &["tensor-core"]),
    ("tensor-io", &["tensor-core"]),
    ("mem-arena", &["tensor-core", "tensor-io"]),
    ("datasets", &["tensor-core", "tensor-io"]),
    ("gbdt-model", &["tensor-core"]),
    ("c-api", &["gbdt-model"]),
    ("gbdt-core", &["tensor-core", "gbdt-model", "metrics", "mem-arena"]),
    ("pipeline", &["tensor-core", "tensor-io", "datasets", "metrics", "gbdt-model", "gbdt-core"]),
    ("report", &["tensor-core", "metrics", "gbdt-model", "gbdt-core", "pipeline"]),
    ("gbdt-gpu", &["tensor-core", "gbdt-core"]),
    ("collective-mpi", &["tensor-core"]),
];

const GPU: &str = "ash cubecl cubecl-core cudarc wgpu";
const MPI: &str = "mpi mpi-sys";
const TERMINAL: &str = "clap clap_builder indicatif";
const FILE_READERS: &str = "image png zune-jpeg fast_image_resize arrow csv parquet simd-csv";
const CHARTS: &str = "plotters";
/// The crates through which a build script compiles C or finds a C library.
const C_BUILDS: &str = "cc cmake bindgen pkg-config vcpkg autotools nasm-rs";

/// What a library may not reach with all its features, even through other crates.
const FORBIDDEN: [(&str, &[&str]); 6] = [
    ("tensor-io", &[C_BUILDS]),
    ("gbdt-model", &[GPU, MPI, TERMINAL, FILE_READERS, CHARTS, C_BUILDS]),
    ("c-api", &[GPU, MPI, TERMINAL, FILE_READERS, CHARTS, C_BUILDS]),
    ("gbdt-core", &[GPU, MPI, TERMINAL, FILE_READERS, CHARTS, C_BUILDS]),
    ("pipeline", &[GPU, MPI, TERMINAL]),
    ("report", &[GPU, MPI, TERMINAL]),
];

/// What a service that only scores has to build, gbdt-model itself included.
const MAX_MODEL_PACKAGES: usize = 35;
/// The command only translates. More than this means that library work has moved into it.
const COMMAND_LINES_BELOW: usize = 3000;

pub fn check(workspace: &Workspace) -> Result<()> {
    for package in workspace.crates() {
        if let Some(library) = package.name.strip_prefix(PREFIX) {
            check_library(library, &package.dependencies)?;
        }
    }
    for (library, forbidden) in FORBIDDEN {
        check_reach(library, &tree(workspace, library, "--all-features")?, forbidden)?;
    }
    let packages = count_packages(&tree(workspace, "gbdt-model", "--no-default-features")?);
    println!("gbdt-model has {packages} packages without default features");
    ensure!(packages <= MAX_MODEL_PACKAGES, "it may have {MAX_MODEL_PACKAGES}");

    let lines = count_lines(&workspace.root.join("crates/cli/src"))?;
    println!("crates/cli/src has {lines} lines");
    ensure!(lines < COMMAND_LINES_BELOW, "it must stay under {COMMAND_LINES_BELOW}");
    Ok(())
}

/// A line for each use of a package in building a library, as its name and version.
fn tree(workspace: &Workspace, library: &str, features: &str) -> Result<String> {
    let options = "--locked --edges normal,build --prefix none";
    workspace.cargo(&format!("tree --package {PREFIX}{library} {features} {options}")).read()
}

fn check_library(library: &str, dependencies: &[Dependency]) -> Result<()> {
    let (_, allowed) = (ALLOWED.iter().find(|(name, _)| *name == library))
        .with_context(|| format!("give {library} its place in {}", file!()))?;
    let shipped = dependencies.iter().filter(|used| used.kind.as_deref() != Some("dev"));
    let mut ours = shipped.filter_map(|used| used.name.strip_prefix(PREFIX));
    match ours.find(|used| !allowed.contains(used)) {
        Some(used) => bail!("{library} must not depend on {used}"),
        None => Ok(()),
    }
}

fn check_reach(library: &str, tree: &str, forbidden: &[&str]) -> Result<()> {
    let is_forbidden =
        |name: &&str| forbidden.iter().flat_map(|names| names.split(' ')).any(|it| it == *name);
    match tree.lines().filter_map(|line| line.split(' ').next()).find(is_forbidden) {
        Some(name) => bail!("{library} must not reach {name}; `cargo tree -i {name}` shows how"),
        None => Ok(()),
    }
}

fn count_packages(tree: &str) -> usize {
    let name_and_version = |line| Vec::from_iter(str::split(line, ' ').take(2));
    tree.lines().map(name_and_version).collect::<BTreeSet<_>>().len()
}

/// The lines of all files under `path`, whatever their language.
fn count_lines(path: &Path) -> Result<usize> {
    if path.is_dir() {
        return fs::read_dir(path)?.map(|entry| count_lines(&entry?.path())).sum();
    }
    Ok(fs::read_to_string(path).with_context(|| path.display().to_string())?.lines().count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_may_reach_upwards_in_its_tests_alone() {
        let uses = |kind: Option<&str>| {
            let name = "boskage-gbdt-core".into();
            let req = "*".into();
            check_library("metrics", &[Dependency { name, req, kind: kind.map(Into::into) }])
        };
        assert!(uses(None).is_err() && uses(Some("build")).is_err());
        assert!(uses(Some("dev")).is_ok());
    }

    #[test]
    fn a_forbidden_crate_is_found_by_its_whole_name() {
        let reaches = |tree| check_reach("gbdt-core", tree, &[FILE_READERS, C_BUILDS]).is_err();
        assert!(!reaches("boskage-gbdt-core v0.1.0\nccl v1.0.0\n"));
        assert!(reaches("boskage-gbdt-core v0.1.0\ncc v1.2.0\n"));
    }

    #[test]
    fn a_package_counts_once_for_each_version() {
        assert_eq!(count_packages("syn v2.0.1\nsyn v2.0.1 (*)\nsyn v3.0.0\nquote v1.0.0\n"), 3);
    }
}
