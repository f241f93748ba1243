//! How rows are loaded for training: into memory, or as a stream (external memory). A stream leaves
//! the features in their files, and holds only the columns that have roles.

use std::collections::HashSet;

use boskage_datasets::table;
use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{MemoryLimit, Streamed};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{BatchSource, Table, batch};
use boskage_tensor_io::npy;

use super::array::exceeds_f32;
use super::opened::DataSource;
use super::{DataRows, Opened, Places, target_columns};
use crate::error::advice;
use crate::{Context, Error, ErrorKind, Result};

/// The rows that one rank trains on.
pub struct LoadedRows {
    pub rows: DataRows,
    pub places: Places,
    /// Whether the rows are only this rank's share, and not all of the data.
    pub is_share: bool,
}

struct Stream {
    rows: Streamed,
    places: Places,
    notes: Vec<table::Note>,
}

impl Opened {
    /// Loads the rows to train on, within a `limit` of so many bytes if there is one.
    ///
    /// Each rank takes only its share, if the data can be divided. Rows are streamed under a limit,
    /// and also when an array would not fit in memory or when every rank must read all the rows.
    pub fn for_training(
        mut self,
        roles: &Roles,
        limit: Option<(usize, &MemoryLimit)>,
        context: &Context<'_>,
    ) -> Result<LoadedRows> {
        let job = Ranks(context.collective());
        let is_large = limit.is_some() || job.any(self.is_huge_array())?;
        // A group that straddles two shares must move to one rank, and streamed rows cannot move.
        let is_share = self.is_divisible(context) && !(is_large && roles.group.is_some());
        let is_read_by_all = !is_share && !job.is_alone();
        let sharing = if is_share { job } else { Ranks::default() };

        let refusal = self.why_not_streamable();
        if limit.is_none() && (refusal.is_some() || !(is_large || is_read_by_all)) {
            let (rows, places) = self.read(sharing, context)?;
            return Ok(LoadedRows { rows, places, is_share });
        }
        refusal.map_or(Ok(()), Err)?;

        let bytes = limit.map(|(bytes, _)| bytes);
        if let Some(bytes) = bytes {
            self.configure(|reader| reader.memory_limit(bytes))?;
        }
        let Stream { rows, places, notes } = self.stream(bytes, sharing)?;
        context.note_reading(&notes);
        let held = self.role_columns(&rows, roles);
        bytes.map_or(Ok(()), |bytes| check_budget(rows.rows(), held.len(), bytes))?;
        // Only text is slow enough to be worth caching in a parsed form.
        let rows = match limit.filter(|_| self.has_reader()) {
            None => rows.holding(&held)?,
            // Such a rank needs the roles of all rows, but caches only the features of its share.
            Some((_, limit)) if is_read_by_all => limit.spool(rows.holding(&held)?)?,
            Some((_, limit)) => limit.spool(rows)?.holding(&held)?,
        };
        let (rows, places) = self.complete_share(DataRows::of_stream(rows), places, sharing)?;
        Ok(LoadedRows { rows, places, is_share })
    }

    /// Loads every row, to score by group. Files are streamed if each group's rows are adjacent.
    pub fn for_groups(self, roles: &Roles, context: &Context<'_>) -> Result<(DataRows, Places)> {
        let streams =
            (self.has_reader() || self.is_huge_array()) && self.why_not_streamable().is_none();
        let Some(group) = roles.group.as_ref().filter(|_| streams) else {
            return self.whole(context);
        };
        let Stream { rows, places, notes } = self.stream(None, Ranks::default())?;
        let held = self.role_columns(&rows, roles);
        let rows = rows.holding(&held)?;

        let mut attached = self.attached.iter().map(|other| &other.columns);
        let ids = attached.find(|table| table.position(group).is_ok()).cloned();
        let ids = ids.or_else(|| rows.read(&[group]).ok());
        if !ids.is_some_and(|ids| are_adjacent(&ids, group)) {
            return self.whole(context);
        }
        context.note_reading(&notes);
        self.complete_share(DataRows::of_stream(rows), places, Ranks::default())
    }

    /// Whether there are several ranks, and each can read its share without reading the others'.
    fn is_divisible(&self, context: &Context<'_>) -> bool {
        let ranks = context.collective().ranks();
        ranks > 1
            && match &self.source {
                DataSource::TableFiles(files) => files.can_be_shared(ranks),
                DataSource::Npy(..) => true,
                DataSource::Array(file, _) | DataSource::Rows(file, _) => {
                    file.is_none() && context.holds_a_share
                }
            }
    }

    /// The error to give under a memory limit, unless the rows can be streamed. Columns can be
    /// renamed, left out or aligned to a model's only in memory.
    fn why_not_streamable(&self) -> Option<Error> {
        let is_renamed =
            self.feature_names.is_some() || !self.dropped.is_empty() || self.first_index > 0;
        Some(match &self.source {
            _ if self.has_values_to_align() => advice!(
                Options,
                "the model was trained on a table, so {memory_limit} needs these rows as a table too",
                memory_limit
            ),
            DataSource::Array(..) | DataSource::Rows(..) => {
                let name = self.source.places().file().unwrap_or_else(|| "data in memory".into());
                advice!(
                    Options,
                    "{name} cannot be streamed; to use {memory_limit}, save it as an npy file or, \
                     if it is sparse, as LIBSVM",
                    memory_limit
                )
            }
            _ if is_renamed => advice!(
                Options,
                "to use {memory_limit}, give the columns the model's own names or indices",
                memory_limit
            ),
            _ => return None,
        })
    }

    /// This rank's share of streamable rows.
    fn stream(&self, memory_limit: Option<usize>, ranks: Ranks<'_>) -> Result<Stream> {
        /// The samples of an array's columns may take one part in so many of a memory limit.
        const SAMPLING_PARTS: usize = 8;
        const SAMPLING_BYTES: usize = 256 << 20;
        let mut rows = match &self.source {
            DataSource::TableFiles(files) => {
                let stream =
                    if ranks.is_alone() { files.stream()? } else { files.stream_share(ranks.0)? };
                let notes = stream.notes().to_vec();
                let places = Places::of_tables(stream.origin().clone());
                return Ok(Stream { rows: Streamed::new(stream)?, places, notes });
            }
            DataSource::Npy(_, file) if exceeds_f32(file.dtype()) => {
                let budget = memory_limit.map_or(SAMPLING_BYTES, |limit| limit / SAMPLING_PARTS);
                Streamed::new(self.array_rule.stream(file.clone(), budget)?)?
            }
            DataSource::Npy(_, file) => Streamed::new(file.clone())?,
            _ => unreachable!("`why_not_streamable` refuses rows in memory"),
        };
        if !ranks.is_alone() {
            rows = rows.take(batch::share(rows.rows(), ranks.rank(), ranks.ranks()))?;
        }
        Ok(Stream { rows, places: self.source.places(), notes: Vec::new() })
    }

    /// Whether the data is an npy file that would take over half of the memory that is free.
    fn is_huge_array(&self) -> bool {
        let size = |file: &npy::Rows| file.rows() * file.schema().len() * file.dtype().size();
        let DataSource::Npy(_, file) = &self.source else { return false };
        free_memory().is_some_and(|free| size(file) > free / 2)
    }

    /// The stream's own columns that have a role.
    fn role_columns(&self, rows: &Streamed, roles: &Roles) -> Vec<String> {
        let own = target_columns(roles).chain(&roles.time).filter(|name| !self.is_attached(name));
        let own: Vec<usize> = own.filter_map(|name| rows.schema().position(name)).collect();
        let fields = rows.schema().fields().iter().enumerate();
        let held = fields.filter(|(at, _)| self.is_libsvm() || own.contains(at));
        held.map(|(_, field)| field.name.clone()).collect()
    }
}

/// Whether each group's rows form one run.
fn are_adjacent(table: &Table, group: &str) -> bool {
    let Ok(at) = table.position(group) else { return false };
    let id = |row: usize| table.exact(at).map_or(table.values(at)[row].into(), |exact| exact[row]);
    let mut starts = (0..table.rows()).filter(|&row| row == 0 || id(row) != id(row - 1));
    let mut seen = HashSet::new();
    starts.all(|row| seen.insert(id(row).to_bits()))
}

/// The bytes that Linux says are available, within the limit of this process's container.
fn free_memory() -> Option<usize> {
    let read = |path| std::fs::read_to_string(path).ok();
    let machine = read("/proc/meminfo")?;
    let available = machine.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    let kibibytes: usize = available.trim().trim_end_matches(" kB").parse().ok()?;
    let container = read("/sys/fs/cgroup/memory.max").and_then(|limit| limit.trim().parse().ok());
    Some(kibibytes.saturating_mul(1024).min(container.unwrap_or(usize::MAX)))
}

/// Refuses so many rows that just reading their role columns could exhaust the machine. Below that,
/// training itself checks the limit, and can say exactly how much it needs.
fn check_budget(rows: usize, role_columns: usize, limit: usize) -> Result<()> {
    const ALWAYS_READ: usize = 256 << 20;
    /// A role's column is held, and copied twice on its way to a target.
    const COPIES: usize = 3;
    const TRAINING_BYTES_PER_ROW: usize = 64;
    const MB: usize = 1_000_000;
    let reading = rows * role_columns * COPIES * size_of::<f32>();
    if reading <= limit.max(ALWAYS_READ) {
        return Ok(());
    }
    let message = format!(
        "a memory limit of {} MB is too small for these rows; a model with one output needs about {} MB",
        limit / MB,
        (reading + TRAINING_BYTES_PER_ROW * rows).div_ceil(MB)
    );
    Err(Error::new(ErrorKind::Memory, message))
}
