//! Results on standard output, and notes and errors on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use boskage_pipeline::{ErrorKind, Note, Setting};
use boskage_report::Report;
use serde::Serialize;

pub const STDOUT: &str = "/dev/stdout";

/// One of the libraries' options as the command spells it.
pub fn flag(setting: &Setting) -> String {
    flag_with(setting.name, setting.value.as_deref())
}

/// The flag for a library's option, with any value quoted for a shell.
pub fn flag_with(option: &str, value: Option<&str>) -> String {
    let name = if option == "for_format" { "for".to_owned() } else { option.replace('_', "-") };
    match value {
        None => format!("--{name}"),
        Some(value) if option == "objective" => format!("--set objective={value}"),
        Some(value) if value.starts_with('-') => format!("--{name}={}", quoted(value)),
        Some(value) => format!("--{name} {}", quoted(value)),
    }
}

/// A word that a shell passes on as it is.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.,:=@/+%".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// Prints an error with its causes.
pub fn error(error: &anyhow::Error) {
    faults(error).iter().for_each(|fault| print_line(format_args!("error: {fault}")));
}

/// An error's messages, with options spelt as flags. `inspect` has one for each fault in a file.
pub fn faults(error: &anyhow::Error) -> Vec<String> {
    let Some(error) = error.downcast_ref::<boskage_pipeline::Error>() else {
        return vec![format!("{error:#}")];
    };
    let tip = match error.kind() {
        ErrorKind::SeveralArrays => {
            "; extract one with `boskage tensor convert IN OUT.npy --name NAME`"
        }
        _ => "",
    };
    error.worded(&flag).lines().map(|fault| format!("{fault}{tip}")).collect()
}

/// Prints a line on standard error, once for all ranks.
pub fn print_line(line: impl Display) {
    if crate::ranks::is_first() {
        // One write, so that a launcher cannot mix other output in. There is nowhere left to report
        // that standard error is closed.
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }
}

/// Tells the user something that does not stop the command.
pub fn note(message: impl Display) {
    print_line(format_args!("note: {message}"));
}

/// Prints a library's note, with options spelt as flags.
pub fn library_note(message: Note) {
    note(message.worded(&flag));
}

/// Prints a library's reason to doubt a result.
pub fn warn(message: Note) {
    print_line(format_args!("warning: {}", message.worded(&flag)));
}

/// Writes a result as text or JSON.
pub fn report(out: &mut dyn Write, report: &impl Report, as_json: bool) -> Result<()> {
    let text = if as_json { report.json() + "\n" } else { report.text() };
    Ok(out.write_all(text.as_bytes())?)
}

/// As [`report`], but on standard error if one of the `written` files went to standard output.
pub fn report_beside<'p>(
    written: impl IntoIterator<Item = &'p PathBuf>,
    out: &mut dyn Write,
    result: &impl Report,
    as_json: bool,
) -> Result<()> {
    match written.into_iter().any(|file| is_standard_output(file)) {
        true => report(&mut io::stderr(), result, as_json),
        false => report(out, result, as_json),
    }
}

/// Whether a name leads to the pipe or file that standard output goes to.
#[cfg(unix)]
fn is_standard_output(path: &Path) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let identity = |path: &Path| {
        let found = path.metadata().ok().filter(|found| !found.file_type().is_char_device())?;
        Some((found.dev(), found.ino()))
    };
    identity(path).is_some_and(|file| Some(file) == identity(STDOUT.as_ref()))
}

#[cfg(not(unix))]
fn is_standard_output(_: &Path) -> bool {
    false
}

/// Writes a report for `--json`.
pub fn json(out: &mut dyn Write, report: &impl Serialize) -> Result<()> {
    Ok(writeln!(out, "{}", serde_json::to_string(report)?)?)
}
