//! Sets one version, packages every crate and the wheel, and tries each package as its users would.
//!
//! The rehearsal happens in a clone, so the checkout changes only after all of it has passed.

mod trial;

use std::fs;

use anyhow::{Context, Result, bail, ensure};

use crate::python;
use crate::workspace::{Run, Workspace};

const CHANGELOG: &str = "docs/changelog.md";

pub fn run(workspace: &Workspace, options: &[String]) -> Result<()> {
    let current = workspace.version()?;
    let mut version = current;
    let mut dry_run = false;
    let mut publish = false;
    for option in options {
        match option.as_str() {
            "--dry-run" => dry_run = true,
            "--publish" => publish = true,
            _ if is_version(option) => version = option,
            _ => bail!("{option:?} is not --dry-run, --publish or a version such as 1.2.3"),
        }
    }
    ensure!(!(dry_run && publish), "choose one of --dry-run and --publish");
    let changes = workspace.command("git", "status --porcelain").read()?;
    ensure!(changes.is_empty(), "commit or remove these first:\n{changes}");
    let changelog = fs::read_to_string(workspace.root.join(CHANGELOG)).context(CHANGELOG)?;
    ensure!(has_entry(&changelog, version), "{CHANGELOG} needs a section headed `## {version}`");

    // The wheel is built last, so a missing interpreter would otherwise be noticed minutes later.
    python::interpreter()?;

    rehearse(workspace, current, version)?;
    if dry_run {
        println!("{version} is ready; nothing was changed");
        return Ok(());
    }
    set_version(workspace, current, version)?;
    if !publish {
        println!("{version} is set and ready; commit, then run `cargo xtask release --publish`");
        return Ok(());
    }
    if version != current {
        workspace.command("git", "commit --all -m").arg(format!("Release {version}")).run()?;
    }
    workspace.cargo("publish --workspace --locked").run()?;
    workspace.command("git", &format!("tag v{version}")).run()
}

fn rehearse(workspace: &Workspace, current: &str, version: &str) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let clone = scratch.path().join("clone");
    let build = workspace.target.join("release-trial");
    workspace.command("git", "clone --quiet .").arg(&clone).run()?;
    set_version(&Workspace::open(&clone)?, current, version)?;
    let clone = Workspace::open(&clone)?;
    // Cargo orders the crates by their dependencies. The trials below take the place of its check.
    let mut package = clone.cargo("package --allow-dirty --no-verify --target-dir");
    package.arg(&build).args(clone.crates().flat_map(|each| ["--package", &each.name])).run()?;
    trial::crates(&clone, version, scratch.path(), &build)?;
    trial::wheel(&clone, version, scratch.path(), &build)
}

fn set_version(workspace: &Workspace, current: &str, version: &str) -> Result<()> {
    let manifest = workspace.root.join("Cargo.toml");
    fs::write(&manifest, with_version(&fs::read_to_string(&manifest)?, current, version))?;
    workspace.cargo("update --quiet --workspace").run()
}

/// The root manifest states the version once for the packages, and once for each path dependency.
fn with_version(manifest: &str, current: &str, version: &str) -> String {
    let [old, new] = [current, version].map(|number| format!("version = \"{number}\""));
    let is_ours = |line: &str| line.starts_with(&old) || line.starts_with("boskage");
    let lines = manifest.split_inclusive('\n');
    lines.map(|line| if is_ours(line) { line.replace(&old, &new) } else { line.into() }).collect()
}

fn is_version(text: &str) -> bool {
    let numbers = text.split(['-', '+']).next().unwrap_or_default().split('.');
    numbers.map(|number| number.parse::<u64>().is_ok()).eq([true; 3])
}

fn has_entry(changelog: &str, version: &str) -> bool {
    let mut headings = changelog.lines().filter_map(|line| line.strip_prefix("## "));
    headings.any(|heading| heading.split(' ').next() == Some(version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_versions_change() {
        let manifest = |ours| {
            format!(
                "rust-version = \"0.1.0\"\nversion = \"{ours}\"\n\
                 boskage-metrics = {{ version = \"{ours}\" }}\nother = {{ version = \"0.1.0\" }}\n"
            )
        };
        assert_eq!(with_version(&manifest("0.1.0"), "0.1.0", "0.2.0"), manifest("0.2.0"));
    }

    #[test]
    fn versions_and_changelog_entries_match_whole() {
        assert!(is_version("1.2.3-rc.1") && !is_version("1.2") && !is_version("--dry"));
        assert!(has_entry("## 0.1.10 (2027-01-02)", "0.1.10") && !has_entry("## 0.1.10", "0.1.1"));
    }
}
