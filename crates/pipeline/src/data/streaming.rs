//! Rows whose features stay in their files, while the columns that have roles are held.

use std::collections::HashSet;

use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{MemoryLimit, Streamed};
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{BatchSource, Table, batch};
use boskage_tensor_io::npy;

use super::array::is_wide;
use super::opened::DataSource;
use super::{DataRows, Opened, Places, target_columns};
use crate::setting::option;
use crate::{Context, Error, ErrorKind, Result};

struct StreamedFiles {
    rows: Streamed,
    places: Places,
    notes: Vec<boskage_datasets::table::Note>,
}

impl Opened {
    /// The rows to train on, and whether they are only this rank's share. Files are streamed under
    /// a memory limit, where an array would not fit in memory, and where every rank must read them all.
    pub fn for_training(
        mut self,
        roles: &Roles,
        limit: Option<(usize, &MemoryLimit)>,
        context: &Context<'_>,
    ) -> Result<((DataRows, Places), bool)> {
        let ranks = Ranks(context.collective());
        let bytes = limit.map(|(bytes, _)| bytes);
        let must_stream = bytes.is_some() || ranks.any(self.is_huge_array())?;
        let is_share = self.can_be_shared(roles, must_stream, context);
        match bytes {
            Some(bytes) => self.configure(|reader| reader.memory_limit(bytes))?,
            None if must_stream => {}
            None if is_share => return Ok((self.share(context)?, true)),
            None if ranks.is_alone() => return Ok((self.whole(context)?, false)),
            None => {}
        }
        let sharing = if is_share { ranks } else { Ranks::default() };
        let Some(StreamedFiles { rows, places, notes }) = self.stream(bytes, sharing)? else {
            if limit.is_some() && self.has_values_to_align() {
                return Err(Error::advising(ErrorKind::Options, |spell| {
                    let limit = option(spell, "memory_limit");
                    format!("for {limit}, give these rows as a table, as the model's were given")
                }));
            }
            let name = (!self.has_reader()).then(|| {
                self.source.places().file().unwrap_or_else(|| "data in memory".to_owned())
            });
            return if limit.is_none() {
                Ok((self.whole(context)?, false))
            } else {
                Err(not_streamable(name))
            };
        };
        context.note_reading(&notes);

        let held = self.role_columns(&rows, roles);
        bytes.map_or(Ok(()), |bytes| check_budget(rows.rows(), held.len(), bytes))?;
        // Only text is worth keeping in a parsed form.
        let rows = match limit.filter(|_| self.has_reader()) {
            None => rows.holding(&held)?,
            // A rank reads the roles of all rows, but spools only its share.
            Some((_, limit)) if !is_share && !ranks.is_alone() => {
                limit.spool(rows.holding(&held)?)?
            }
            Some((_, limit)) => limit.spool(rows)?.holding(&held)?,
        };
        Ok((self.completed(DataRows::of_stream(rows), places, sharing)?, is_share))
    }

    /// Every row at once, to score by group. Files are streamed if each group's rows are together.
    pub fn for_groups(self, roles: &Roles, context: &Context<'_>) -> Result<(DataRows, Places)> {
        let streams = self.has_reader() || self.is_huge_array();
        let stream = if streams { self.stream(None, Ranks::default())? } else { None };
        let (Some(StreamedFiles { rows, places, notes }), Some(group)) = (stream, &roles.group)
        else {
            return self.whole(context);
        };
        let rows = rows.clone().holding(&self.role_columns(&rows, roles))?;

        let mut attached = self.attached.iter().map(|other| &other.columns);
        let ids = attached.find(|table| table.position(group).is_ok()).cloned();
        let ids = ids.or_else(|| rows.read(&[group]).ok());
        if !ids.is_some_and(|ids| are_together(&ids, group)) {
            return self.whole(context);
        }
        context.note_reading(&notes);
        self.completed(DataRows::of_stream(rows), places, Ranks::default())
    }

    /// This rank's share of the rows as a stream, if they are in files that allow it.
    fn stream(
        &self,
        memory_limit: Option<usize>,
        ranks: Ranks<'_>,
    ) -> Result<Option<StreamedFiles>> {
        /// The share of a memory limit that the samples of an array's columns may take.
        const SAMPLING_SHARE: usize = 8;
        const SAMPLING_BYTES: usize = 256 << 20;
        let is_renamed =
            self.feature_names.is_some() || !self.dropped.is_empty() || self.first_index > 0;
        if is_renamed || self.has_values_to_align() {
            // These are applied to rows in memory.
            return Ok(None);
        }
        let mut places = self.source.places();
        let mut notes = Vec::new();
        let mut rows = match &self.source {
            DataSource::TableFiles(files) => {
                let stream =
                    if ranks.is_alone() { files.stream()? } else { files.stream_share(ranks.0)? };
                notes = stream.notes().to_vec();
                places = Places::of_tables(stream.origin().clone());
                Streamed::new(stream)?
            }
            DataSource::Npy(_, file) if is_wide(file.dtype()) => {
                let budget = memory_limit.map_or(SAMPLING_BYTES, |limit| limit / SAMPLING_SHARE);
                Streamed::new(self.array_rule.stream(file.clone(), budget)?)?
            }
            DataSource::Npy(_, file) => Streamed::new(file.clone())?,
            _ => return Ok(None),
        };
        if !self.has_reader() && !ranks.is_alone() {
            rows = rows.take(batch::share(rows.rows(), ranks.rank(), ranks.ranks()))?;
        }
        Ok(Some(StreamedFiles { rows, places, notes }))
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

/// `what` is `None` for table files, which are refused only where a model numbers or names them anew.
fn not_streamable(what: Option<String>) -> Error {
    Error::advising(ErrorKind::Options, move |spell| {
        let limit = option(spell, "memory_limit");
        match &what {
            Some(what) => format!(
                "{what} cannot be streamed; for {limit} save it as npy or, if sparse, as LIBSVM"
            ),
            None => format!("for {limit}, the columns must have the model's own names or indices"),
        }
    })
}

fn are_together(table: &Table, group: &str) -> bool {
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

/// Training names an exact limit once it has the labels. This refuses rows so many that even to
/// read those could exhaust the machine.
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
        "a memory limit of {} MB is too small for these rows; about {} MB would do for one output",
        limit / MB,
        (reading + TRAINING_BYTES_PER_ROW * rows).div_ceil(MB)
    );
    Err(Error::new(ErrorKind::Memory, message))
}
