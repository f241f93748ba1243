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
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    let sandbox = Sandbox::with_penguins();
    sandbox.ok("train penguins.csv --label species --rounds 200 -o m.bsk");
    let penguins = sandbox.read("penguins.csv");
    sandbox.write(
        "penguins.csv",
        penguins.clone() + &penguins.split_once('\n').unwrap().1.repeat(999),
    );
    let slow = "explain m.bsk penguins.csv --interactions --threads 1 -o out.csv";
    let mut child = sandbox.command(slow).stderr(Stdio::null()).spawn().unwrap();
    let is_writing = |name: &String| {
        std::fs::metadata(sandbox.path(name))
            .is_ok_and(|file| name.starts_with(".boskage-") && file.len() > 0)
    };
    while !sandbox.files().iter().any(is_writing) {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    assert_eq!(sandbox.files(), ["m.bsk", "penguins.csv"]);
}

#[test]
fn rows_can_come_through_a_pipe() {
    let sandbox = Sandbox::with_penguins();
    sandbox.ok("train penguins.csv --label species --rounds 2 -o m.bsk");
    let rows = std::fs::File::open(sandbox.path("penguins.csv")).unwrap();
    let piped = sandbox.command("predict m.bsk -").stdin(rows).output().unwrap().stdout;
    assert_eq!(piped, sandbox.ok("predict m.bsk penguins.csv").stdout.into_bytes());
}

#[test]
fn every_command_of_the_tutorial_runs() {
    let tutorial = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/tutorial.md");
    let (tutorial, sandbox) =
        (std::fs::read_to_string(tutorial).unwrap(), Sandbox::with_penguins());
    let mut lines = tutorial.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(arguments) = line.strip_prefix("$ boskage ") else { continue };
        match lines.next_if(|next| next.starts_with("error: ")) {
            Some(message) => sandbox.refuses(arguments, &[message]),
            None => drop(sandbox.ok(arguments)),
        }
    }
    assert!(sandbox.path("scored.npy").exists());
}
