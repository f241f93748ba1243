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
