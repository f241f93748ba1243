//! Keeps a process within a memory limit, for training in external memory.
//!
//! What the process holds when a fit starts is measured ([`resident`]), and what the fit will add is
//! estimated ([`needs`]). The [`budget`] divides the rest, and then watches the trees grow.

mod budget;
mod needs;
mod resident;

use std::path::PathBuf;

use crate::{Dataset, Result, Streamed, Trainer};
pub(super) use budget::MemoryBudget;
pub(super) use resident::release_freed;

/// The most memory that the process may hold while it trains on [`Streamed`] rows. Bins that do
/// not fit go to a temporary file. It never changes the model.
///
/// Whatever else the process holds counts too. With glibc, set `MALLOC_ARENA_MAX=1`, or each thread
/// keeps the memory that it has freed. Rows that are in memory are binned in memory.
#[derive(Clone, Debug)]
#[must_use]
pub struct MemoryLimit {
    bytes: usize,
    /// The process's peak before the limit applied.
    earlier_peak: usize,
    folder: Option<PathBuf>,
    spills_all: bool,
}

impl MemoryLimit {
    /// At most this many bytes for each process, from now on.
    pub fn new(bytes: usize) -> Self {
        Self { bytes, earlier_peak: resident::measure().peak, folder: None, spills_all: false }
    }

    /// Puts the temporary files in this folder, which must be on a disk. The default is `$TMPDIR`,
    /// else `/var/tmp`, else [`std::env::temp_dir`].
    pub fn cache_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Puts all bins in the file, even those that fit the limit.
    pub fn spilling_all(self) -> Self {
        Self { spills_all: true, ..self }
    }

    /// Has `rows` keep each batch in a temporary file when it is first read, so that a source that
    /// is slow to read, such as a text file, is read only once. The file takes 4 bytes a value.
    ///
    /// # Errors
    /// When the file cannot be created.
    pub fn spool(&self, rows: Streamed) -> Result<Streamed> {
        rows.spooled(&self.folder())
    }

    /// Refuses a fit that will exceed the limit once the process holds `beside` more bytes.
    pub(crate) fn admit(
        &self,
        trainer: &Trainer<'_>,
        rows: &Dataset<'_>,
        rounds: usize,
        beside: usize,
    ) -> Result<()> {
        MemoryBudget::measured(self, trainer, rows, rounds)?.admitted(beside).map(drop)
    }

    /// Many systems keep `/tmp` in memory, which would defeat the limit.
    fn folder(&self) -> PathBuf {
        let on_disk = PathBuf::from("/var/tmp");
        let is_usual = std::env::var_os("TMPDIR").is_none() && cfg!(unix) && on_disk.is_dir();
        self.folder.clone().or(is_usual.then_some(on_disk)).unwrap_or_else(std::env::temp_dir)
    }

    /// What the process holds, and the most that it has held under this limit, if that is known.
    fn measure(&self) -> resident::Resident {
        let mut resident = resident::measure();
        if resident.peak <= self.earlier_peak {
            resident.peak = 0;
        }
        resident
    }

    /// The limit plus the error allowed to estimates, which stays within the 15% that is promised.
    fn tolerated(&self) -> usize {
        self.bytes.saturating_add(self.bytes / 8)
    }
}
