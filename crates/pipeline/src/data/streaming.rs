//! Rows whose features stay in their files, while the columns that have roles are held.

use std::collections::HashSet;

use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{MemoryLimit, Streamed};
use boskage_tensor_io::npy;

use super::opened::Source;
use super::{Opened, Places, Rows, target_columns};
use crate::outputs::has_extension;
use crate::setting::option;
use crate::{Context, Error, ErrorKind, Result};

impl Opened {
    /// Every row. Files are streamed under a memory limit, and where ranks share them.
    pub fn for_training(
        mut self,
        roles: &Roles,
        limit: Option<(usize, &MemoryLimit)>,
        context: &Context<'_>,
    ) -> Result<(Rows, Places)> {
        let is_shared = context.collective().ranks() > 1;
        match limit {
            Some((bytes, _)) => self.configure(|reader| reader.memory_limit(bytes))?,
            None if is_shared => {}
            None => return self.whole(context),
        }
        let (rows, places, spooler) = match &self.source {
            Source::TableFiles(files) => {
                let stream = files.stream()?;
                context.note_reading(stream.notes());
                let places = Places::of_tables(stream.origin().clone());
                (Streamed::new(stream)?, places, limit.map(|(_, limit)| limit))
            }
            Source::ArrayFile(path) if has_extension(path, "npy") => {
                (Streamed::new(npy::Rows::open(path)?)?, Places::of_array(path), None)
            }
            _ if limit.is_none() => return self.whole(context),
            Source::ArrayFile(path) => return Err(not_streamable(path.display().to_string())),
            Source::Memory(_) => return Err(not_streamable("data in memory".to_owned())),
        };
        let places = self.with_attached_places(places, rows.rows())?;

        let held = self.role_columns(&rows, roles);
        limit.map_or(Ok(()), |(bytes, _)| check_budget(rows.rows(), held.len(), bytes))?;
        let rows = match spooler {
            None => rows.holding(&held)?,
            // A rank reads the roles of all rows, but spools only its share.
            Some(limit) if is_shared => limit.spool(rows.holding(&held)?)?,
            Some(limit) => limit.spool(rows)?.holding(&held)?,
        };
        Ok((self.with_attached(Rows::of_stream(rows))?, places))
    }

    /// Every row at once, to score by group. Tables are streamed if each group's rows are together.
    pub fn for_groups(self, roles: &Roles, context: &Context<'_>) -> Result<(Rows, Places)> {
        let (Source::TableFiles(files), Some(group)) = (&self.source, &roles.group) else {
            return self.whole(context);
        };
        let stream = files.stream()?;
        let notes = stream.notes().to_vec();
        let places = Places::of_tables(stream.origin().clone());
        let rows = Streamed::new(stream)?;
        let places = self.with_attached_places(places, rows.rows())?;
        let rows = rows.clone().holding(&self.role_columns(&rows, roles))?;

        let mut attached = self.attached.iter().map(|other| &other.columns);
        let ids = attached.find(|table| table.position(group).is_ok()).cloned();
        let ids = ids.or_else(|| rows.read(&[group]).ok());
        if !ids.is_some_and(|ids| ids.column(group).is_ok_and(are_together)) {
            return self.whole(context);
        }
        context.note_reading(&notes);
        Ok((self.with_attached(Rows::of_stream(rows))?, places))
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

fn not_streamable(what: String) -> Error {
    Error::advising(ErrorKind::Options, move |spell| {
        let limit = option(spell, "memory_limit");
        format!("{what} cannot be streamed; for {limit} save it as npy or, if sparse, as LIBSVM")
    })
}

fn are_together(ids: &[f32]) -> bool {
    let mut seen = HashSet::new();
    ids.chunk_by(|a, b| a == b).all(|run| seen.insert(run[0].to_bits()))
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
