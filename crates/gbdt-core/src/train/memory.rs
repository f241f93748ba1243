//! Divides a memory limit between what every row needs, buffers, and bins that stay in memory.

use std::path::PathBuf;

use super::Trainer;
use crate::data::Held;
use crate::device::Room;
use crate::{Dataset, Error, Objective, Result, Sampling};

/// For the program, the model, and the batches that a file reader has under way.
const PROGRAM_BYTES: usize = 20 << 20;
/// A table reader parses about this much on each thread.
const THREAD_BYTES: usize = 3 << 20;
/// For a feature's cuts, its cells in the histogram being built, and its place in each page.
const FEATURE_BYTES: usize = 1 << 10;
/// Histograms and a step's buffers each get one of this many parts of the limit.
const PARTS: usize = 10;

/// The most memory that training on [`Streamed`](crate::Streamed) rows may take. Bins that do not
/// fit go to a temporary file. It never changes the model.
///
/// It covers the whole process, unless that holds other large things; see [`beside`](Self::beside).
/// With glibc, set `MALLOC_ARENA_MAX=1`, or each thread keeps the memory that it has freed. Rows
/// that are in memory are binned in memory.
#[derive(Clone, Debug)]
#[must_use]
pub struct MemoryLimit {
    bytes: usize,
    /// What the caller holds, which comes out of `bytes`.
    held: usize,
    folder: Option<PathBuf>,
    spills_all: bool,
}

impl MemoryLimit {
    /// At most this many bytes for each process.
    pub fn new(bytes: usize) -> Self {
        Self { bytes, held: 0, folder: None, spills_all: false }
    }

    /// Puts the temporary file in this folder, which must be on a disk. The default is `$TMPDIR`,
    /// else `/var/tmp`, else [`std::env::temp_dir`].
    pub fn cache_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Puts all bins in the file, even those that the limit has room for.
    pub fn spilling_all(self) -> Self {
        Self { spills_all: true, ..self }
    }

    /// Counts this many bytes that the process holds for other ends.
    pub fn beside(self, bytes: usize) -> Self {
        Self { held: self.held + bytes, ..self }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The room for the training rows, or an error that names a limit that would do.
    pub(super) fn divide(&self, trainer: &Trainer<'_>, rows: &Dataset<'_>) -> Result<Room> {
        let outputs = outputs(trainer, rows);
        let watched = trainer.watched.iter().map(|(_, rows)| {
            // Margins, their copy for the metrics, the routing, and what an area sorts.
            rows.targets().bytes() + rows.rows() * (8 * outputs + 5 + 16)
        });
        let features = rows.features().columns() * (FEATURE_BYTES + rows.rows() / 512);
        let program = PROGRAM_BYTES + THREAD_BYTES * rayon::current_num_threads();
        let sets = trainer.watched.iter().map(|(_, rows)| &rows.features).chain([&rows.features]);
        let pass = sets.map(|set| if let Held::Streamed(set) = set { set.pass_bytes() } else { 0 });
        let early =
            program + pass.max().unwrap_or(0) + self.held + rows.targets().bytes() + features;
        let state = rows.rows() * row_bytes(trainer, outputs) + watched.sum::<usize>();

        let part = self.bytes / PARTS;
        let Some(spare) = self.bytes.checked_sub(early + state + 2 * part) else {
            let needed = ((early + state) * PARTS).div_ceil(PARTS - 2).div_ceil(1_000_000);
            return Err(Error::MemoryLimit { limit: self.bytes / 1_000_000, needed });
        };
        // The allocator may keep what binning frees, so not all that is spare can hold bins.
        let binning = (state / 2 + part + spare / 2).min(256 << 20);
        let resident = spare.saturating_sub(binning.min(spare / 2));
        Ok(Room {
            binning,
            resident: if self.spills_all { 0 } else { resident },
            histograms: part,
            step: part,
            folder: self.folder.clone().unwrap_or_else(usual_folder),
            is_for_training: true,
        })
    }
}

/// Many systems keep `/tmp` in memory, which would defeat the limit.
fn usual_folder() -> PathBuf {
    let on_disk = PathBuf::from("/var/tmp");
    let is_chosen = std::env::var_os("TMPDIR").is_some();
    if !is_chosen && cfg!(unix) && on_disk.is_dir() { on_disk } else { std::env::temp_dir() }
}

fn objective<'t>(trainer: &'t Trainer<'_>) -> Option<&'t Objective> {
    trainer.params.objective().or(trainer.earlier.map(|model| model.objective()))
}

fn outputs(trainer: &Trainer<'_>, rows: &Dataset<'_>) -> usize {
    let labels = rows.targets().labels();
    match (trainer.objective, objective(trainer)) {
        (Some(custom), None) => custom.outputs(labels.ncols()),
        (_, Some(Objective::Softmax { classes: 0 })) => {
            usize::from(labels.fold(0, |most, &label| most.max(label as u16))) + 1
        }
        (_, objective) => objective.map_or(labels.ncols(), |known| known.outputs(labels.ncols())),
    }
}

/// What training keeps for each row, beside its targets.
fn row_bytes(trainer: &Trainer<'_>, outputs: usize) -> usize {
    // A pair, its integer units, and the row's place in its page.
    const DEVICE: usize = 8 + 8 + 5;
    let (settings, margins) = (&trainer.params.settings, 4 * outputs);
    // A loss on the host takes a copy of the margins and gives a pair for each.
    let on_host = 3 * margins;
    let loss = match objective(trainer) {
        _ if trainer.objective.is_some() => on_host,
        Some(Objective::Softmax { .. }) => 8,
        Some(Objective::Cox) => on_host + 32,
        Some(Objective::Aft { .. } | Objective::Rank(_)) => on_host + 8,
        Some(Objective::AbsoluteError | Objective::Quantile { .. }) => 2 * margins + 32,
        _ if outputs > 1 && settings.scale_pos_weight != 1.0 => on_host + margins,
        _ if settings.scale_pos_weight != 1.0 => margins,
        _ => 0,
    };
    let sampling = match settings.sampling_method {
        _ if settings.subsample >= 1.0 => 0,
        Sampling::Uniform => 1,
        _ => 9,
    };
    DEVICE + margins * (1 + usize::from(trainer.earlier.is_some())) + loss + sampling
}
