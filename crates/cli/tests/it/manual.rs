//! The manual's commands run, and print what it says that they do.
//!
//! After a change that is meant to alter their output, `BOSKAGE_BLESS=1` writes it into the pages.

use std::path::Path;

use crate::sandbox::{Printed, Sandbox};

const SAMPLES: [&str; 2] = ["crates/cli/samples/", "samples/"];

/// The arguments of a line that runs the command, as they are in the sandbox.
fn arguments(line: &str) -> Option<String> {
    let line = line.strip_prefix("$ ").unwrap_or(line).split(" #").next()?;
    let starts = ["boskage ", "cargo run --release -p boskage -- "];
    let arguments = starts.iter().find_map(|start| line.strip_prefix(start))?;
    Some(SAMPLES.iter().fold(arguments.to_owned(), |text, folder| text.replace(folder, "")))
}

/// The text with the time of each training left out.
fn timeless(text: &str) -> Vec<String> {
    let line =
        |line: &str| match line.split_once(" rows in ").filter(|_| line.starts_with("Trained")) {
            Some((before, after)) => before.to_owned() + after.trim_start_matches(|c| c != ' '),
            None => line.to_owned(),
        };
    text.lines().map(line).collect()
}

/// Runs a page's commands in order. What follows one, up to the next, is its whole output.
fn check(page: &str, commands: usize) {
    check_in(&Sandbox::with_penguins(), page, commands);
}

fn check_in(sandbox: &Sandbox, page: &str, commands: usize) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    let text = std::fs::read_to_string(&path).unwrap();
    let (mut lines, mut true_text, mut ran) = (text.lines().peekable(), String::new(), 0);
    while let Some(line) = lines.next() {
        true_text += &format!("{line}\n");
        let Some(arguments) = arguments(line) else { continue };
        let is_output = |next: &&str| line.starts_with("$ ") && !next.starts_with(['$', '`']);
        let quoted = Vec::from_iter(std::iter::from_fn(|| lines.next_if(is_output)));
        let fails = quoted.iter().any(|line| line.starts_with("error: "));
        let Printed { stdout, stderr } = sandbox.exits(fails.into(), &arguments);
        if !quoted.is_empty() {
            true_text += &(stderr + &stdout);
        }
        ran += 1;
    }
    assert!(ran >= commands, "only {ran} commands were found in {page}");
    let mut pairs = timeless(&text).into_iter().zip(timeless(&true_text));
    if let Some((quoted, printed)) = pairs.find(|(quoted, printed)| quoted != printed) {
        let bless = std::env::var_os("BOSKAGE_BLESS").is_some();
        assert!(bless, "{page} has\n{quoted}\nin place of\n{printed}\nBOSKAGE_BLESS=1 rewrites it");
        std::fs::write(path, true_text).unwrap();
    }
}

#[test]
fn the_readmes_are_true() {
    check("../../README.md", 2);
    check("README.md", 3);
}

#[test]
fn the_tutorial_is_true() {
    check("../../docs/tutorial.md", 10);
}

#[test]
fn the_recipes_run() {
    check_in(&Sandbox::with_recipes(), "../../docs/recipes.md", 16);
}

#[test]
fn the_tutorial_shows_the_example_that_is_compiled() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let [tutorial, example] = ["../../docs/tutorial.md", "examples/file_to_predictions.rs"]
        .map(|file| std::fs::read_to_string(root.join(file)).unwrap());
    let is_shown = |line: &&str| !line.starts_with("//!") && !line.contains("let file");
    for line in example.lines().filter(is_shown) {
        assert!(tutorial.contains(line), "{line}");
    }
}
