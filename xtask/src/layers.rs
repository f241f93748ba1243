//! Dependencies point one way, so that someone who picks one crate builds only what it needs.

use anyhow::{Context, Result, bail};

use crate::workspace::{Dependency, Run, Workspace};

const PREFIX: &str = "boskage-";

/// Which of our crates each library may depend on. The command may depend on all.
const ALLOWED: [(&str, &[&str]); 11] = [
    ("tensor-core", &[]),
    ("metrics", &["tensor-core"]),
    ("tensor-io", &["tensor-core"]),
    ("mem-arena", &["tensor-core", "tensor-io"]),
    ("datasets", &["tensor-core", "tensor-io"]),
    ("gbdt-model", &["tensor-core"]),
    ("gbdt-core", &["tensor-core", "gbdt-model", "metrics", "mem-arena"]),
    ("pipeline", &["tensor-core", "tensor-io", "datasets", "metrics", "gbdt-model", "gbdt-core"]),
    ("report", &["tensor-core", "metrics", "gbdt-model", "gbdt-core", "pipeline"]),
    ("gbdt-gpu", &["tensor-core", "gbdt-core"]),
    ("collective-mpi", &["tensor-core"]),
];

/// The GPU, image, table, MPI and command-line crates, none of which the learner may reach.
const KEPT_FROM_THE_LEARNER: &str = "ash cubecl cudarc wgpu image png zune-jpeg fast_image_resize \
    arrow csv parquet simd-csv mpi mpi-sys clap indicatif plotters";

pub fn check(workspace: &Workspace) -> Result<()> {
    for package in workspace.crates() {
        if let Some(library) = package.name.strip_prefix(PREFIX) {
            check_library(library, &package.dependencies)?;
        }
    }
    let tree = "tree --locked --package boskage-gbdt-core --all-features --edges normal,build \
        --prefix none";
    check_learner(&workspace.cargo(tree).read()?)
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

fn check_learner(tree: &str) -> Result<()> {
    let mut reached = tree.lines().filter_map(|line| line.split(' ').next());
    match reached.find(|&name| KEPT_FROM_THE_LEARNER.split(' ').any(|kept| kept == name)) {
        Some(name) => bail!("gbdt-core must not reach {name}; `cargo tree -i {name}` shows how"),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_may_reach_upwards_in_its_tests_alone() {
        let uses = |kind: Option<&str>| {
            let (name, req) = ("boskage-gbdt-core".into(), "*".into());
            check_library("metrics", &[Dependency { name, req, kind: kind.map(Into::into) }])
        };
        assert!(uses(None).is_err() && uses(Some("build")).is_err());
        assert!(uses(Some("dev")).is_ok());
    }

    #[test]
    fn the_learner_reaches_no_image_crate() {
        assert!(check_learner("boskage-gbdt-core v0.1.0\nrayon v1.0.0\n").is_ok());
        assert!(check_learner("boskage-gbdt-core v0.1.0\npng v0.18.0\n").is_err());
    }
}
