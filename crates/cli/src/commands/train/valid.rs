//! `--valid`: a share of the rows, or a file that is read as the training data was.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use boskage_gbdt_core::task::{Roles, Task};

use super::Args;
use crate::data::{Data, RoleArgs};
use crate::training::Loaded;

#[derive(Clone)]
pub enum ValidArg {
    Share(f64),
    File(PathBuf),
}

impl ValidArg {
    pub fn parse(text: PathBuf) -> Self {
        let share = text.to_str().and_then(|text| match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(|percent: f64| percent / 100.0),
            None => text.parse().ok(),
        });
        share.map_or(Self::File(text), Self::Share)
    }

    pub fn share(&self) -> Option<f64> {
        if let Self::Share(share) = self { Some(*share) } else { None }
    }

    pub fn file(&self) -> Option<&PathBuf> {
        if let Self::File(file) = self { Some(file) } else { None }
    }
}

impl Args {
    pub(super) fn load_valid(
        &self,
        file: &PathBuf,
        training: &Loaded,
        task: &Task<'_>,
    ) -> Result<Loaded> {
        let (schema, reader) = (task.dataset().schema()?, self.training.reading.reader());
        let mut data = Data::open(std::slice::from_ref(file), &reader.schema(schema.clone()))?;
        let given = &self.training.roles;
        if given.labels.is_some() && data.header().is_none() && !data.is_libsvm() {
            ensure!(
                self.valid_labels.is_some(),
                "give the labels of --valid with --valid-labels FILE"
            );
        }
        if let Some(own) = given.files().find(|file| Some(file) != given.labels.as_ref()) {
            bail!(
                "{} has no counterpart for --valid FILE; hold out a share instead",
                own.display()
            );
        }
        let mut known = Roles { time: None, ..training.roles.clone() };
        if data.header().is_some() {
            (known.drop, known.categorical) = Default::default();
        }
        let (labels, drop_missing_labels) = (self.valid_labels.clone(), given.drop_missing_labels);
        let roles = RoleArgs { labels, drop_missing_labels, ..RoleArgs::default() };
        let roles = roles.labelled(known, &mut data)?;
        data.expect_schema(&schema, task.columns(), &roles, self.continue_from.is_some())?;
        let (rows, places) = data.for_training(&roles, Some(&self.large))?;
        Ok(Loaded { rows, places, roles })
    }
}
