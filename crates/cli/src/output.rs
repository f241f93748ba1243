//! Where results and notes go.
//!
//! Invariant: an output file appears whole or not at all, even after Ctrl-C.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use tempfile::TempDir;

/// Prints a line on standard error, once for all ranks.
pub fn say(line: impl Display) {
    if crate::ranks::is_first() {
        // There is nowhere left to report that standard error is closed.
        let _ = writeln!(io::stderr(), "{line}");
    }
}

/// Tells the user something that does not stop the command.
pub fn note(message: impl Display) {
    say(format_args!("note: {message}"));
}

/// Writes a report for `--json`.
pub fn json(out: &mut dyn Write, report: &impl Serialize) -> Result<()> {
    Ok(writeln!(out, "{}", serde_json::to_string(report)?)?)
}

/// The folders that hold unfinished outputs.
fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes Ctrl-C and `kill` remove unfinished outputs before they end the process.
#[cfg(unix)]
pub fn discard_on_interrupt() -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = move || {
        for signal in signals.forever() {
            // The lock is held to the end, so that no other thread starts or commits an output.
            let folders = unfinished();
            folders.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
            say("\ninterrupted");
            // Dying of the signal tells a calling script to stop too.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// An output file that is written in a hidden folder beside its target, then moved into place.
pub struct Staged {
    target: PathBuf,
    path: PathBuf,
    _folder: TempDir,
}

impl Staged {
    /// Prepares to replace `target`.
    pub fn new(target: &Path) -> Result<Self> {
        let Some(name) = target.file_name().filter(|_| !target.is_dir()) else {
            bail!("{} is a folder; name a file to write", target.display());
        };
        // Replace the file that a link points to, not the link.
        let resolved = target.canonicalize().or_else(|_| std::path::absolute(target))?;
        let beside = match resolved.parent() {
            Some(parent) if !is_stream(target) => parent.to_owned(),
            _ => std::env::temp_dir(),
        };
        if !beside.is_dir() {
            bail!("cannot write {}: there is no folder {}", target.display(), beside.display());
        }
        let mut folders = unfinished();
        let folder = tempfile::Builder::new().prefix(".boskage-").tempdir_in(beside);
        let folder = folder.with_context(|| format!("cannot write {}", target.display()))?;
        folders.push(folder.path().to_owned());
        Ok(Self { target: resolved, path: folder.path().join(name), _folder: folder })
    }

    /// Refuses, before any long work, a target that cannot be written or is one of the `inputs`.
    pub fn check<'p>(target: &Path, inputs: impl IntoIterator<Item = &'p PathBuf>) -> Result<()> {
        let resolved = Self::new(target)?.target;
        let mut inputs = inputs.into_iter().filter_map(|input| input.canonicalize().ok());
        if !is_stream(target) && inputs.any(|input| input == resolved) {
            bail!("{} is also an input; choose another file to write", target.display());
        }
        Ok(())
    }

    /// Writes the whole file and moves it into place.
    pub fn write(self, bytes: &[u8]) -> Result<()> {
        fs::write(&self.path, bytes)
            .with_context(|| format!("cannot write {}", self.target.display()))?;
        self.commit()
    }

    /// Where to write. It has the target's file name, extension included.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Moves the finished file into place.
    pub fn commit(self) -> Result<()> {
        self.replace_target().with_context(|| format!("cannot write {}", self.target.display()))
    }

    fn replace_target(&self) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).open(&self.path)?;
        if is_stream(&self.target) {
            return io::copy(&mut file, &mut File::create(&self.target)?).map(drop);
        }
        if let Ok(old) = self.target.metadata() {
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()?;
        drop(file);
        let _uninterrupted = unfinished();
        fs::rename(&self.path, &self.target)
    }
}

/// Refuses outputs, each named by what it holds, of which two are one file.
pub fn check_distinct(outputs: &[(&str, Option<&Path>)]) -> Result<()> {
    // None need exist yet, but their folders do.
    let resolved = |path: &Path| {
        let path = std::path::absolute(path).ok().filter(|path| !is_stream(path))?;
        let unborn = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize().ok().or_else(unborn)
    };
    let mut seen = HashMap::new();
    for (what, path) in outputs.iter().filter_map(|(what, path)| Some((what, resolved((*path)?)?)))
    {
        if let Some(other) = seen.insert(path, what) {
            bail!("the {other} and the {what} must be two files");
        }
    }
    Ok(())
}

/// A device or a pipe, which must be written to and never replaced.
fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file())
}
