//! Reads only this rank's share of the rows.

use boskage_gbdt_core::task::Roles;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::{BatchSource, batch};

use super::opened::DataSource;
use super::{DataRows, Opened, Places};
use crate::{Context, Result};

impl Opened {
    /// Whether each rank can take a share without reading the others'. Streamed rows cannot move,
    /// as those of a group that straddles two shares must.
    pub(super) fn can_be_shared(
        &self,
        roles: &Roles,
        is_streamed: bool,
        context: &Context<'_>,
    ) -> bool {
        let ranks = context.collective().ranks();
        let is_divisible = match &self.source {
            DataSource::TableFiles(files) => files.can_be_shared(ranks),
            DataSource::Npy(..) => true,
            DataSource::Array(file, _) | DataSource::Rows(file, _) => {
                file.is_none() && context.holds_a_share
            }
        };
        ranks > 1 && is_divisible && !(is_streamed && roles.group.is_some())
    }

    /// This rank's rows at once. Their places count the rows of all ranks.
    pub(super) fn share(self, context: &Context<'_>) -> Result<(DataRows, Places)> {
        let ranks = Ranks(context.collective());
        let mut places = self.source.places();
        let rows = match &self.source {
            DataSource::TableFiles(files) => {
                let loaded = files.read_share(ranks.0)?;
                context.note_reading(&loaded.notes);
                places = Places::of_tables(loaded.origin);
                DataRows::of_reader(loaded.table, loaded.sparse, loaded.kept)
            }
            DataSource::Npy(_, file) => {
                let own = file.tensor(batch::share(file.rows(), ranks.rank(), ranks.ranks()))?;
                self.array_rule.rows(&own, ranks).map_err(|error| places.in_file(error))?
            }
            DataSource::Array(_, matrix) => self.array_rule.rows(matrix, ranks)?,
            DataSource::Rows(_, rows) => rows.clone(),
        };
        // Columns beside a file span all its rows, and those beside a share in memory only its own.
        let is_in_file = matches!(self.source, DataSource::TableFiles(_) | DataSource::Npy(..));
        self.completed(rows, places, if is_in_file { ranks } else { Ranks::default() })
    }

    /// The rows with their part of the attached columns, which span the rows of these `ranks`.
    pub(super) fn completed(
        &self,
        rows: DataRows,
        places: Places,
        ranks: Ranks<'_>,
    ) -> Result<(DataRows, Places)> {
        let span = ranks.span(rows.len())?;
        let places = self.with_attached_places(places, span.total)?;
        Ok((self.complete(rows.at(span.first))?, places))
    }
}
