//! Uses each packaged crate, and the wheel, from outside the checkout.
//!
//! A library's program is the example that opens its README. The command is installed, and then
//! trains and scores on the sample that it ships. The C library is linked into its example.

use std::env::consts::DLL_SUFFIX;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::packages::C_EXAMPLE;
use crate::python;
use crate::workspace::{Package, Run, Workspace};

/// Trains through both of the Python interfaces, and saves a model for the installed command.
const PYTHON_PROGRAM: &str = r#"
import sys
import boskage, boskage.xgboost as xgb, numpy as np
from sklearn.datasets import load_iris

version, installed = sys.argv[1:]
assert boskage.__version__ == version and boskage.__file__.startswith(installed)
x, y = load_iris(return_X_y=True)
for model in [xgb.XGBClassifier(n_estimators=20), boskage.BoskageClassifier(n_estimators=20)]:
    assert model.fit(x, y).score(x, y) > 0.9
model.save_model("iris.bsk")
np.save("iris.npy", x)
"#;

/// Unpacks the packages from `build` into `scratch` and tries them there.
pub fn crates(workspace: &Workspace, version: &str, scratch: &Path, build: &Path) -> Result<()> {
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
        } else if source.join(C_EXAMPLE).exists() {
            cargo("build --quiet", &source).run()?;
            try_from_c(workspace, &source, &build.join("debug"))?;
        } else {
            let program = scratch.join(format!("uses-{}", package.name));
            write_program(package, version, &source, &program)?;
            cargo("test --quiet --doc --all-features", &program).run()?;
        }
    }
    Ok(())
}

/// Builds the wheel from the source distribution, which shows that neither lacks a file. Then
/// installs it, and uses the package and the command that it holds.
pub fn wheel(workspace: &Workspace, version: &str, scratch: &Path, build: &Path) -> Result<()> {
    println!("==> the wheel");
    let [source, wheels] = ["sdist", "wheels"].map(|name| scratch.join(name));
    let pack = "-m maturin sdist --manifest-path crates/python/Cargo.toml --out";
    workspace.command(python::interpreter()?, pack).arg(&source).run()?;
    let archive = fs::read_dir(&source)?.next().context("maturin wrote no archive")??.path();
    workspace
        .command("tar", "--strip-components 1 -xzf")
        .arg(archive)
        .current_dir(&source)
        .run()?;
    python::build_wheel(workspace, &source, &wheels)?.env("CARGO_TARGET_DIR", build).run()?;

    let installed = python::install_wheel(workspace, &wheels)?;
    let mut program = workspace.command(python::interpreter()?, "-c");
    program.args([PYTHON_PROGRAM, version]).arg(&installed);
    let predict = "predict iris.bsk iris.npy -o scored.csv";
    for mut command in [program, workspace.command(installed.join("bin/boskage"), predict)] {
        command.env("PYTHONPATH", &installed).current_dir(&wheels).run()?;
    }
    Ok(())
}

/// Links the example with the static library and with the shared one, and has each score a row.
fn try_from_c(workspace: &Workspace, source: &Path, libraries: &Path) -> Result<()> {
    let model = workspace.root.join("crates/c-api/tests/rooms.lightgbm");
    fs::write(source.join("row.json"), r#"{"rooms": 5, "area": 140}"#)?;
    for library in ["libboskage.a".to_owned(), format!("libboskage{DLL_SUFFIX}")] {
        let mut compile = workspace.command("cc", &format!("{C_EXAMPLE} -Iinclude -o score"));
        compile.arg(libraries.join(&library)).arg("-lm").current_dir(source).run()?;
        let mut score = workspace.command("sh", "-c");
        let printed =
            score.arg("./score \"$0\" < row.json").arg(&model).current_dir(source).read()?;
        ensure!(printed == "400\n", "with {library}, the example printed {printed:?}");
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
    // An example that depends on a feature would otherwise compile to nothing.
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
