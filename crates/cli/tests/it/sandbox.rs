//! Runs the command in a scratch folder.

use std::path::PathBuf;
use std::process::Command;

use boskage_tensor_core::random::Key;
use boskage_tensor_io::{AsTensor, npy};
use ndarray::ArrayD;
use serde_json::Value;

/// A scratch folder, which is the command's working directory.
pub struct Sandbox(tempfile::TempDir);

/// What a run printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    /// Runs the command, which must exit with this code.
    #[track_caller]
    pub fn by(command: &mut Command, code: i32) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let printed = Self { stdout: text(output.stdout), stderr: text(output.stderr) };
        assert_eq!(output.status.code(), Some(code), "{command:?}\n{}", printed.stderr);
        printed
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stdout)
    }
}

/// A file under the folder that an environment variable names.
pub fn outside(variable: &str, file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}"))).join(file)
}

pub fn csv(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    rows.into_iter().fold(format!("{header}\n"), |text, row| text + &row + "\n")
}

#[cfg(unix)]
pub fn signal(child: &std::process::Child, name: &str) {
    Printed::by(Command::new("sh").args(["-c", &format!("kill -s {name} {}", child.id())]), 0);
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `penguins.csv`, the bundled sample.
    pub fn with_penguins() -> Self {
        let sandbox = Self::new();
        sandbox.write("penguins.csv", include_str!("../../samples/penguins.csv"));
        sandbox
    }

    /// With `loans.csv` and `new.csv`, in which `repaid` mostly follows `income`.
    pub fn with_loans() -> Self {
        let row = |id: u64| {
            let draw = |part, bound| Key::new(id).below(part, bound);
            let (income, town, years) = (draw(0, 100), draw(1, 5), draw(2, 9));
            let repaid = if income + 5 * town + draw(3, 40) > 80 { "YES" } else { "no" };
            let town = ["Bern", "Cairo", "Lima", "Nice", "Oslo"][town as usize];
            format!("{id},{income},{town},{years},{repaid}")
        };
        let sandbox = Self::new();
        for (name, ids) in [("loans.csv", 0..600), ("new.csv", 600..800)] {
            sandbox.write(name, csv("id,income,town,years,repaid", ids.map(row)));
        }
        sandbox
    }

    /// What `predict` with these arguments writes to an array.
    #[track_caller]
    pub fn predictions(&self, arguments: &str) -> ArrayD<f32> {
        self.ok(&format!("predict {arguments} -o p.npy"));
        npy::read(self.path("p.npy")).unwrap().to_array().unwrap()
    }

    /// The file that `train` with these arguments writes, as `m.bsk`.
    #[track_caller]
    pub fn trained(&self, arguments: &str) -> Vec<u8> {
        self.ok(&format!("train {arguments} -o m.bsk"));
        self.bytes("m.bsk")
    }

    /// What `eval` with these arguments gives for a metric.
    #[track_caller]
    pub fn score(&self, arguments: &str, metric: &str) -> f64 {
        self.json(&format!("eval {arguments}"))[metric].as_f64().expect(metric)
    }

    /// The columns of a file that have drifted from those of `m.bsk`.
    #[track_caller]
    pub fn drifted(&self, file: &str) -> Value {
        self.json(&format!("drift m.bsk {file}"))["drifted"].take()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_array(&self, name: &str, array: impl AsTensor) {
        npy::write(self.path(name), array).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in the folder, sorted.
    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command with these space-separated arguments.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_boskage"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command
    }

    /// The command, after some lines of shell.
    #[cfg(unix)]
    pub fn after(&self, script: &str, arguments: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args([
            "-ec",
            &format!("{script}; exec \"$0\" \"$@\""),
            env!("CARGO_BIN_EXE_boskage"),
        ]);
        shell.args(arguments.split_whitespace()).current_dir(&self.0);
        shell
    }

    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> Printed {
        Printed::by(&mut self.command(arguments), code)
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Printed {
        self.exits(0, arguments)
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.ok(&format!("{arguments} --json")).json()
    }

    /// Expects success, and these words on standard output.
    #[track_caller]
    pub fn prints(&self, arguments: &str, words: &str) {
        let Printed { stdout, .. } = self.ok(arguments);
        assert!(stdout.contains(words), "boskage {arguments}\nno {words:?} in: {stdout}");
    }

    /// Expects success, and these words on standard error.
    #[track_caller]
    pub fn notes(&self, arguments: &str, words: &str) {
        let Printed { stderr, .. } = self.ok(arguments);
        assert!(stderr.contains(words), "boskage {arguments}\nno {words:?} in: {stderr}");
    }

    /// The first line of standard output.
    #[track_caller]
    pub fn header(&self, arguments: &str) -> String {
        self.ok(arguments).stdout.lines().next().unwrap().to_owned()
    }

    /// Expects exit code 1, a message that holds each of `words`, and no new file.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let before = self.files();
        let Printed { stderr, .. } = self.exits(1, arguments);
        for word in words {
            assert!(stderr.contains(word), "boskage {arguments}\nno {word:?} in: {stderr}");
        }
        assert_eq!(self.files(), before, "boskage {arguments} left a file");
    }
}

impl Sandbox {
    /// Has training choose its rounds and features for `pairs.csv`, in few small trees.
    pub const CROSSING: &str = "pairs.csv --label y --set max_leaves=4 --set eta=0.8";

    /// With `pairs.csv`, in which `y` follows each user's taste for each item.
    pub fn with_pairs() -> Self {
        let row = |row: u64| {
            let draw = |part, bound| Key::new(row).below(part, bound);
            let (user, item) = (draw(0, 300), draw(1, 4));
            format!("u{user},i{item},{}", Key::new(user).below(item, 10) + draw(2, 3))
        };
        let sandbox = Self::new();
        sandbox.write("pairs.csv", csv("user,item,y", (0..6000).map(row)));
        sandbox
    }

    pub fn assert_crossed(&self, model: &str) {
        let model = boskage_gbdt_core::Model::load(self.path(model)).unwrap();
        assert!(model.parts().derived.iter().any(|statistic| statistic.sources().len() == 2));
    }
}
