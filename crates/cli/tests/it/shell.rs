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
    use std::process::Stdio;

    // A script's background job ignores SIGINT, and so would its children, unless it has a handler.
    let always = std::sync::Arc::new(true.into());
    signal_hook::flag::register_conditional_default(signal_hook::consts::SIGINT, always).unwrap();
    let sandbox = Sandbox::with_penguins();
    sandbox.ok("train penguins.csv --label species --rounds 200 -o m.bsk");
    let penguins = sandbox.read("penguins.csv");
    sandbox.write(
        "penguins.csv",
        penguins.clone() + &penguins.split_once('\n').unwrap().1.repeat(999),
    );
    let slow = "explain m.bsk penguins.csv --interactions --threads 1 -o out.csv";
    let mut child = sandbox.command(slow).stderr(Stdio::null()).spawn().unwrap();
    // The file that only tries the folder is gone again at the next look.
    let (mut before, mut now) = (Vec::new(), Vec::new());
    while now.len() < 3 || now != before {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(20));
        before = std::mem::replace(&mut now, sandbox.files());
    }
    crate::sandbox::signal(&child, "INT");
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
fn a_dash_means_standard_output_where_results_can_go_there() {
    let sandbox = Sandbox::with_penguins();
    sandbox.refuses("train penguins.csv --label species -o -", &["standard output"]);
    sandbox.ok("train penguins.csv --label species --rounds 2 --valid 25% -o m.bsk");
    assert_eq!(sandbox.ok("predict m.bsk penguins.csv -o -").stdout.lines().count(), 345);
    assert_eq!(sandbox.files(), ["m.bsk", "penguins.csv"]);
}

#[test]
fn common_slips_are_told_their_fix() {
    let sandbox = Sandbox::with_penguins();
    let slip = |flag| sandbox.exits(2, &format!("train penguins.csv --label sex {flag} 3")).stderr;
    assert!(slip("--max-depth").contains("--set max_depth=VALUE"));
    assert!(slip("--n-estimators").contains("with --rounds"));
    assert!(slip("--round").contains("'--rounds'"));
    sandbox.notes("train penguins.csv --label year --rounds 1 -o m.bsk", "if they are classes");
    sandbox.refuses("predict penguins.csv m.bsk", &["m.bsk is a model"]);
    sandbox.refuses("train penguins.csv --label year --report r.pdf", &["the report is HTML"]);
}

#[test]
fn every_command_has_examples_whose_flags_exist() {
    let sandbox = Sandbox::new();
    let overview = sandbox.ok("--help").stdout;
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|command| *command != "help") {
        let help = sandbox.ok(&format!("{command} --help")).stdout;
        let examples =
            Vec::from_iter(help.lines().filter_map(|line| line.strip_prefix("  boskage ")));
        assert!(!examples.is_empty(), "{command}");
        for example in examples {
            // The files are not here, so all that can be told is that the arguments are taken.
            let arguments = example.split(['>', '|']).next().unwrap();
            let status = sandbox.command(arguments).output().unwrap().status;
            assert!(matches!(status.code(), Some(0 | 1)), "{example}");
        }
    }
}
