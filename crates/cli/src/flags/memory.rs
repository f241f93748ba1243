//! The flags of `train` for data that is larger than memory, and for runs that may be killed.

use std::path::PathBuf;

use anyhow::{Result, anyhow};

#[derive(clap::Args)]
#[command(next_help_heading = "Large data")]
pub struct MemoryArgs {
    /// Stream the data and keep the process within this much memory, such as 200MB or 8GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory_limit: Option<usize>,
    /// The folder for binned rows that do not fit the limit [default: $TMPDIR, else /var/tmp]
    #[arg(long, value_name = "FOLDER", requires = "memory_limit")]
    pub cache_dir: Option<PathBuf>,
    /// Record each round in this file, so that the same command resumes a run that was killed
    #[arg(long, value_name = "FILE", requires = "output")]
    pub checkpoint: Option<PathBuf>,
}

fn parse_size(text: &str) -> Result<usize> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let bytes = parse_size::parse_size(text).ok().filter(|_| has_unit);
    Ok(usize::try_from(bytes.ok_or(anyhow!("write it with a unit, like 200MB or 8GiB"))?)?)
}

impl MemoryArgs {
    /// Prepares the allocator for a limit. By default, glibc gives each thread a heap of its own,
    /// whose freed memory no other reuses. Call it before other threads start.
    #[allow(unsafe_code)]
    pub fn share_freed_memory(&self) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if self.memory_limit.is_some() {
            // SAFETY: `mallopt` takes plain numbers, and sets this one under the allocator's lock.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
        }
    }
}
