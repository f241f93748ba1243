//! Uses each packaged crate from outside the checkout.
//!
//! A library's program is the example that opens its README. The command is installed, and then
//! trains and scores on the sample that it ships.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::workspace::{Package, Run, Workspace};

/// Unpacks the packages from `build` into `scratch` and tries them there.
pub fn run(workspace: &Workspace, version: &str, scratch: &Path, build: &Path) -> Result<()> {
    let unpacked = |package: &Package| scratch.join(format!("{}-{version}", package.name));
    let mut patches = String::from("[patch.crates-io]\n");
    for package in workspace.crates() {
        let archive = build.join(format!("package/{}-{version}.crate", package.name));
        workspace.command("tar", "-xzf").arg(archive).current_dir(scratch).run()?;
        writeln!(patches, "{} = {{ path = '{}' }}", package.name, unpacked(package).display())?;
    }
    let config = scratch.join("patches.toml");
    fs::write(&config, patches)?;
    let cargo = |arguments: &str, folder: &Path| {
        let mut cargo = workspace.cargo("--config");
        cargo.arg(&config).args(arguments.split(' ')).current_dir(folder);
        cargo.env("CARGO_TARGET_DIR", build).env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo
    };
    for package in workspace.crates() {
        println!("==> {}", package.name);
        let source = unpacked(package);
        if package.name == "boskage" {
            cargo("install --quiet --debug --path . --root", &source).arg(scratch).run()?;
            for arguments in [
                "train samples/penguins.csv --label species -o penguins.bsk",
                "predict penguins.bsk samples/penguins.csv -o scored.csv",
            ] {
                let mut installed = workspace.command(scratch.join("bin/boskage"), arguments);
                installed.current_dir(&source).run()?;
            }
        } else {
            let program = scratch.join(format!("uses-{}", package.name));
            write_program(package, version, &source, &program)?;
            cargo("test --quiet --doc --all-features", &program).run()?;
        }
    }
    Ok(())
}

fn write_program(package: &Package, version: &str, source: &Path, program: &Path) -> Result<()> {
    let name = &package.name;
    let readme = fs::read_to_string(source.join("README.md"));
    let readme = readme.with_context(|| format!("{name} is packaged without a README"))?;
    let example = (readme.split("```").skip(1).step_by(2).find(|block| block.starts_with("rust")))
        .with_context(|| format!("the README of {name} has no Rust example"))?;

    let mut needed = std::collections::BTreeMap::from([(name, version)]);
    let is_used = |other: &str| example.contains(&format!("{}::", other.replace('-', "_")));
    let others = package.dependencies.iter().filter(|other| is_used(&other.name));
    needed.extend(others.map(|other| (&other.name, other.req.as_str())));
    let mut manifest = format!("[package]\nname = 'uses-{name}'\nedition = '2024'\n");
    manifest += "[dependencies]\n";
    for (name, requirement) in needed {
        writeln!(manifest, "{name} = '{requirement}'")?;
    }
    // An example that hides behind a feature would otherwise compile to nothing.
    let is_tested = |feature: &&String| example.contains(&format!("feature = \"{feature}\""));
    manifest += "[features]\n";
    for feature in package.features.keys().filter(is_tested) {
        writeln!(manifest, "{feature} = ['{name}/{feature}']")?;
    }
    fs::create_dir_all(program.join("src"))?;
    fs::write(program.join("Cargo.toml"), manifest)?;
    fs::write(program.join("example.md"), format!("```{example}```\n"))?;
    Ok(fs::write(program.join("src/lib.rs"), "#![doc = include_str!(\"../example.md\")]\n")?)
}
