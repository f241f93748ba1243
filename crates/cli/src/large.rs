//! The flags of `train` for data past one machine's memory, and for runs that may be killed.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use boskage_gbdt_core::{Checkpoint, MemoryLimit};

use crate::ranks;

#[derive(clap::Args)]
#[command(next_help_heading = "Large data")]
pub struct LargeArgs {
    /// Stream the data and keep the process within this much memory, such as 200MB or 8GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory_limit: Option<usize>,
    /// Where binned rows that do not fit the limit go [default: $TMPDIR, else /var/tmp]
    #[arg(long, value_name = "FOLDER", requires = "memory_limit")]
    cache_dir: Option<PathBuf>,
    /// Record each round in this file; the same command then resumes a run that was killed
    #[arg(long, value_name = "FILE", requires = "output")]
    pub checkpoint: Option<PathBuf>,
}

fn parse_size(text: &str) -> Result<usize> {
    let has_unit = text.ends_with(char::is_alphabetic);
    let bytes = parse_size::parse_size(text).ok().filter(|_| has_unit);
    Ok(usize::try_from(bytes.ok_or(anyhow!("write it with a unit, like 200MB or 8GiB"))?)?)
}

/// Left to itself, glibc gives each thread a heap of its own, whose freed memory no other reuses.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn share_freed_memory() {
    // SAFETY: `mallopt` takes plain numbers, and sets this one under the allocator's lock.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

impl LargeArgs {
    /// Whether the features stay in their files.
    pub fn streams(&self) -> bool {
        self.is_limited() || ranks::job().ranks() > 1
    }

    pub fn is_limited(&self) -> bool {
        self.memory_limit.is_some()
    }

    pub fn limit_bytes(&self) -> Option<usize> {
        self.memory_limit
    }

    pub fn limit(&self) -> Option<MemoryLimit> {
        let limit = MemoryLimit::new(self.memory_limit?);
        Some(self.cache_dir.iter().fold(limit, MemoryLimit::cache_in))
    }

    /// The limit on the rest of the run. Call it before other threads start, because it also
    /// readies the allocator.
    pub fn start(&self) -> Result<Option<MemoryLimit>> {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if self.is_limited() {
            share_freed_memory();
        }
        if let Some(folder) = &self.cache_dir {
            ensure!(folder.is_dir(), "there is no folder {} for --cache-dir", folder.display());
        }
        Ok(self.limit())
    }

    pub fn checkpoint(&self) -> Option<Checkpoint> {
        self.checkpoint.as_ref().map(Checkpoint::new)
    }
}
