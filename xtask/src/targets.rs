//! Scoring elsewhere: WebAssembly, Windows and macOS, and the checks of C, Node and ONNX Runtime.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::python::interpreter;
use crate::workspace::{Run, Workspace};

const WASM: &str = "wasm32-unknown-unknown";
const WASM_BYTES_BELOW: u64 = 1_000_000;
const OTHER_SYSTEMS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

/// Cargo for another target. Where rustup cannot add one, `BOSKAGE_WASM_CARGO` names the cargo of a
/// toolchain that has them all.
fn cross(workspace: &Workspace, arguments: &str) -> Command {
    let mut command = workspace.cargo(arguments);
    if let Some(cargo) = std::env::var_os("BOSKAGE_WASM_CARGO").map(PathBuf::from) {
        command = workspace.command(&cargo, arguments);
        command.env("RUSTC", cargo.with_file_name("rustc"));
    }
    // In a shared folder, each compiler would rebuild the other's build scripts and macros.
    command.arg("--target-dir").arg(workspace.target.join("cross"));
    command
}

/// Builds the JavaScript package in `target/js`.
pub fn wasm(workspace: &Workspace) -> Result<()> {
    let build = format!(
        "rustc --locked --package boskage-c-api --crate-type cdylib --profile wasm --target {WASM}"
    );
    // Without this flag, the linker pads every address to five bytes.
    let built = cross(workspace, &build).args(["--", "-Clink-arg=--compress-relocations"]).run();
    built.with_context(|| format!("if the target is missing, run `rustup target add {WASM}`"))?;

    let (source, package) = (workspace.root.join("crates/c-api"), workspace.target.join("js"));
    fs::create_dir_all(&package)?;
    let module = workspace.target.join(format!("cross/{WASM}/wasm/boskage.wasm"));
    let bytes = fs::copy(module, package.join("boskage.wasm"))?;
    for file in ["js/boskage.js", "js/boskage.d.ts", "README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        fs::copy(source.join(file), package.join(file.trim_start_matches("js/")))?;
    }
    let mut manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(source.join("js/package.json"))?)?;
    manifest["version"] = workspace.version()?.into();
    fs::write(package.join("package.json"), format!("{manifest:#}\n"))?;
    println!("{} is ready; boskage.wasm has {bytes} bytes", package.display());
    ensure!(bytes < WASM_BYTES_BELOW, "it must stay under {WASM_BYTES_BELOW}");
    Ok(())
}

/// Type-checks the command and the C library, and so the crates below them, for other systems.
/// Parquet is left out: it has no code that depends on the system, and would double the time.
pub fn systems(workspace: &Workspace) -> Result<()> {
    let packages = "--package boskage --package boskage-c-api --no-default-features";
    let mut check = cross(workspace, &format!("check --locked {packages}"));
    for target in OTHER_SYSTEMS {
        // This stands in for the build script of zstd, which would need that system's C compiler.
        let no_zstd = format!("target.{target}.zstd.rustc-link-lib=[]");
        check.args(["--target", target, "--config", &no_zstd]);
    }
    let hint =
        || format!("if a target is missing, run `rustup target add {}`", OTHER_SYSTEMS.join(" "));
    check.run().with_context(hint)
}

/// Builds the JavaScript package, the C libraries, the command and the examples.
pub fn build_deployables(workspace: &Workspace) -> Result<()> {
    wasm(workspace)?;
    workspace.cargo("build --locked --package boskage-c-api").run()?;
    // With the examples, the features are those of the tests, which have built the command already.
    workspace.cargo("build --locked --workspace --all-features --examples --bin boskage").run()
}

/// Scores real tables through C, Node and ONNX Runtime, and compares the results with the command's.
pub fn deploy(workspace: &Workspace) -> Result<()> {
    build_deployables(workspace)?;
    let mut check = workspace.command(interpreter()?, "crates/c-api/tests/real_tables.py");
    check.arg(workspace.target.join("debug")).arg(workspace.target.join("js")).run()
}
