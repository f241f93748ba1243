//! What the tests of several modules share.

use std::fmt::Display;
use std::path::PathBuf;
use std::process::Command;

/// A scratch folder.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and makes the folders above it.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, words: &[&str]) {
    let message = message.to_string();
    assert!(words.iter().all(|word| message.contains(word)), "not all of {words:?} in: {message}");
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, impl Display>, words: &[&str]) {
    assert_mentions(outcome.err().expect("it was accepted"), words);
}

/// The path in an environment variable.
pub fn outside(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}")).into()
}

/// What a script among these tests prints.
pub fn python(script: &str, arguments: &[PathBuf]) -> Vec<u8> {
    let script = format!("{}/tests/it/{script}", env!("CARGO_MANIFEST_DIR"));
    let output =
        Command::new(outside("BOSKAGE_PYTHON")).arg(script).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
