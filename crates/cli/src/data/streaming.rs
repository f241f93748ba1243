//! Training data that stays in its files.

use anyhow::{Result, bail};
use boskage_gbdt_core::Streamed;
use boskage_gbdt_core::task::Roles;
use boskage_tensor_io::npy;

use super::{Data, Places, Rows, Source, checked};
use crate::large::LargeArgs;
use crate::output;
use crate::sheet::has_extension;

impl Data {
    /// Every row, streamed if `large` asks for that. The columns that have roles are read anyway.
    pub fn for_training(self, roles: &Roles, large: Option<&LargeArgs>) -> Result<(Rows, Places)> {
        let Some(large) = large.filter(|large| large.streams()) else { return self.whole() };
        let (streamed, places) = match &self.source {
            Source::Tables(files) => {
                let stream = files.as_ref().clone().stream()?;
                stream.notes().iter().for_each(output::note);
                let places = Places::of_tables(stream.origin().clone());
                (Streamed::new(stream)?, places)
            }
            Source::Array(path) if has_extension(path, "npy") => {
                (Streamed::new(npy::Rows::open(path)?)?, Places::of_array(path.clone()))
            }
            Source::Array(path) if large.is_limited() => bail!(
                "{} cannot be streamed; for --memory-limit save it as npy or, if sparse, as LIBSVM",
                path.display()
            ),
            Source::Array(_) => return self.whole(),
        };
        let places = checked(places, streamed.rows(), &self.attached)?;

        let others = [&roles.weight, &roles.offset, &roles.group, &roles.time];
        let own = roles.labels.iter().chain(others.into_iter().flatten());
        let own = own.filter(|name| !self.is_attached(name));
        let mut held: Vec<usize> =
            own.filter_map(|name| streamed.schema().position(name)).collect();
        if self.is_libsvm() {
            held = (0..streamed.schema().len()).collect();
        }
        held.sort_unstable();
        held.dedup();
        let held: Vec<String> =
            held.iter().map(|&at| streamed.schema().fields()[at].name.clone()).collect();
        let rows = Rows::of_stream(streamed.holding(&held)?, held.len());
        Ok((rows.with_columns(self.attached.iter().map(|file| &file.columns))?, places))
    }
}
