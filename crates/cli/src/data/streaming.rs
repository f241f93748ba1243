//! Rows whose features stay in their files, while the columns that have roles are held.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use boskage_gbdt_core::Streamed;
use boskage_gbdt_core::task::Roles;
use boskage_tensor_io::npy;

use super::{Data, Places, Rows, Source, checked};
use crate::large::LargeArgs;
use crate::targets::has_extension;
use crate::{output, ranks};

impl Data {
    /// Every row, streamed if `large` asks for that. The columns that have roles are read anyway.
    pub fn for_training(
        mut self,
        roles: &Roles,
        large: Option<&LargeArgs>,
    ) -> Result<(Rows, Places)> {
        let Some(large) = large.filter(|large| large.streams()) else { return self.whole() };
        if let Some(bytes) = large.limit_bytes() {
            self.configure(|reader| reader.memory_limit(bytes))?;
        }
        let (rows, places, spooler) = match &self.source {
            Source::Tables(files) => {
                let stream = files.stream()?;
                stream.notes().iter().for_each(output::note);
                let places = Places::of_tables(stream.origin().clone());
                (Streamed::new(stream)?, places, large.limit())
            }
            Source::Array(path) if has_extension(path, "npy") => {
                (Streamed::new(npy::Rows::open(path)?)?, Places::of_array(path.clone()), None)
            }
            Source::Array(path) if large.is_limited() => bail!(
                "{} cannot be streamed; for --memory-limit save it as npy or, if sparse, as LIBSVM",
                path.display()
            ),
            Source::Array(_) => return self.whole(),
        };
        let places = checked(places, rows.rows(), &self.attached)?;

        let held = self.role_columns(&rows, roles);
        large.limit_bytes().map_or(Ok(()), |limit| check_room(rows.rows(), held.len(), limit))?;
        let rows = match spooler {
            None => rows.holding(&held)?,
            // A rank reads the roles of all rows, but spools only its share.
            Some(limit) if ranks::job().ranks() > 1 => limit.spool(rows.holding(&held)?)?,
            Some(limit) => limit.spool(rows)?.holding(&held)?,
        };
        let attached = self.attached.iter().map(|file| &file.columns);
        Ok((Rows::of_stream(rows).with_columns(attached)?, places))
    }

    /// Every row at once, to score by group. Tables are streamed if each group's rows are together.
    pub fn for_groups(self, roles: &Roles) -> Result<(Rows, Places)> {
        let (Source::Tables(files), Some(group)) = (&self.source, &roles.group) else {
            return self.whole();
        };
        let stream = files.stream()?;
        let (notes, places) = (stream.notes().to_vec(), Places::of_tables(stream.origin().clone()));
        let rows = Streamed::new(stream)?;
        let places = checked(places, rows.rows(), &self.attached)?;
        let rows = rows.clone().holding(&self.role_columns(&rows, roles))?;

        let attached = self.attached.iter().map(|file| &file.columns);
        let ids = attached.clone().find(|table| table.position(group).is_ok()).cloned();
        let ids = ids.or_else(|| rows.read(&[group]).ok());
        if !ids.is_some_and(|ids| ids.column(group).is_ok_and(are_together)) {
            return self.whole();
        }
        notes.iter().for_each(output::note);
        Ok((Rows::of_stream(rows).with_columns(attached)?, places))
    }

    /// The stream's own columns that have a role.
    fn role_columns(&self, rows: &Streamed, roles: &Roles) -> Vec<String> {
        let others = [&roles.weight, &roles.offset, &roles.group, &roles.time];
        let named = roles.labels.iter().chain(others.into_iter().flatten());
        let own = named.filter(|name| !self.is_attached(name));
        let own: Vec<usize> = own.filter_map(|name| rows.schema().position(name)).collect();
        let fields = rows.schema().fields().iter().enumerate();
        let held = fields.filter(|(at, _)| self.is_libsvm() || own.contains(at));
        held.map(|(_, field)| field.name.clone()).collect()
    }
}

fn are_together(ids: &[f32]) -> bool {
    let mut seen = HashSet::new();
    ids.chunk_by(|a, b| a == b).all(|run| seen.insert(run[0].to_bits()))
}

/// Training names an exact limit once it has the labels. This refuses rows so many that even to
/// read those could exhaust the machine.
fn check_room(rows: usize, role_columns: usize, limit: usize) -> Result<()> {
    const ALWAYS_READ: usize = 256 << 20;
    // Each is held, and copied twice on its way to a target.
    let reading = rows * role_columns * 3 * size_of::<f32>();
    ensure!(
        reading <= limit.max(ALWAYS_READ),
        "a memory limit of {} MB is too small for these rows; about {} MB would do for one output",
        limit / 1_000_000,
        (reading + 64 * rows).div_ceil(1_000_000)
    );
    Ok(())
}
