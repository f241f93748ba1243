//! `boskage completions`.

use std::io::Write;

use clap::CommandFactory;

/// Print a shell's tab-completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  boskage completions bash > ~/.local/share/bash-completion/completions/boskage
  boskage completions fish > ~/.config/fish/completions/boskage.fish")]
pub struct Args {
    /// The shell to write for
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        // `generate` panics when a write fails, and one to memory cannot.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "boskage", &mut script);
        Ok(out.write_all(&script)?)
    }
}
