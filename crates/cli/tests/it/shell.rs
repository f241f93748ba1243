//! Behaviour as a citizen of the shell.

use crate::sandbox::Sandbox;

#[test]
fn wrong_arguments_exit_2_with_a_suggestion() {
    assert!(Sandbox::new().exits(2, "completion bash").stderr.contains("completions"));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new().command("completions bash").stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_no_file_behind() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let sandbox = Sandbox::with_penguins();
    let endless = "train penguins.csv --label species --rounds 9999999 --set verbosity=2 -o m.bsk";
    let mut child = sandbox.command(endless).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("round 1")));
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert!(lines.any(|line| line == "interrupted"));
    drop(lines);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(sandbox.files(), ["penguins.csv"]);
}

#[test]
fn rows_can_come_through_a_pipe() {
    let sandbox = Sandbox::with_penguins();
    sandbox.ok("train penguins.csv --label species --rounds 2 -o m.bsk");
    let rows = std::fs::File::open(sandbox.path("penguins.csv")).unwrap();
    let piped = sandbox.command("predict m.bsk -").stdin(rows).output().unwrap().stdout;
    assert_eq!(piped, sandbox.ok("predict m.bsk penguins.csv").stdout.into_bytes());
}
