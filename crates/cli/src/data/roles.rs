//! The flags that say which columns are not features.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use boskage_datasets::table::LABEL;
use boskage_gbdt_core::task::Roles;

use super::{Data, is_array};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Columns")]
pub struct RoleArgs {
    /// The column to predict; several for several targets, or for a survival time's bounds
    #[arg(long, value_name = "COL", visible_alias = "target")]
    pub label: Vec<String>,
    /// A file of labels, one row for each row of the data
    #[arg(long, value_name = "FILE", conflicts_with = "label")]
    pub labels: Option<PathBuf>,
    /// The row weights: a column, or an array file
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
    /// Count every row alike, although the model was trained with weights
    #[arg(long, conflicts_with = "weight")]
    pub unweighted: bool,
    /// The base margins: a column, or an array file
    #[arg(long, value_name = "COL")]
    pub offset: Option<String>,
    /// Each row's query, or whatever must not span a split: a column, or an array file
    #[arg(long, value_name = "COL")]
    pub group: Option<String>,
    /// Leave out rows that have no label
    #[arg(long)]
    pub drop_missing_labels: bool,
}

impl RoleArgs {
    /// The `known` roles as the flags change them. The files that they name are attached to `data`.
    pub fn apply(&self, mut known: Roles, data: &mut Data) -> Result<Roles> {
        if let Some(path) = &self.labels {
            known.labels = data.attach(LABEL, path)?;
        } else if !self.label.is_empty() {
            known.labels = column_names(&self.label, data);
        } else if data.is_libsvm() {
            known.labels = vec![LABEL.to_owned()];
        }
        for (role, given, name) in [
            ("weight", &self.weight, &mut known.weight),
            ("offset", &self.offset, &mut known.offset),
            ("group", &self.group, &mut known.group),
        ] {
            if let Some(file) = given.as_ref().filter(|given| is_array(given)) {
                let columns = data.attach(role, file.as_ref())?.len();
                ensure!(columns == 1, "{file} has {columns} columns, but --{role} takes one");
                *name = Some(role.to_owned());
            } else if given.is_some() {
                name.clone_from(given);
            }
        }
        Ok(Roles { drop_missing_labels: self.drop_missing_labels, ..known })
    }

    /// As [`apply`](Self::apply), where there must be labels.
    pub fn labelled(&self, known: Roles, data: &mut Data) -> Result<Roles> {
        let roles = self.apply(known, data)?;
        match data.header() {
            _ if !roles.labels.is_empty() => Ok(roles),
            Some(header) => {
                let more = if header.len() > 30 { ", ..." } else { "" };
                let shown = header[..header.len().min(30)].join(", ");
                bail!("name the column to predict with --label; the columns are {shown}{more}")
            }
            None => bail!("give the labels with --labels FILE, or their column with --label N"),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let named = [&self.weight, &self.offset, &self.group].into_iter().flatten();
        named.filter(|given| is_array(given)).map(PathBuf::from).chain(self.labels.clone())
    }
}

/// Splits lists at their commas, except where the whole is the name of a column.
pub fn column_names(lists: &[String], data: &Data) -> Vec<String> {
    let header = data.header().unwrap_or_default();
    let names = lists.iter().flat_map(|list| match header.contains(list) {
        true => vec![list.as_str()],
        false => list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect(),
    });
    names.map(String::from).collect()
}

impl Data {
    /// Has a table give its weight and offset as numbers, and its groups by their names.
    pub fn expect_roles(&mut self, roles: &Roles) -> Result<()> {
        let numbers = self.own([&roles.weight, &roles.offset].into_iter().flatten());
        let names = self.own(&roles.group);
        self.configure(|reader| reader.numeric(numbers).categorical(names))
    }

    /// Those of the columns that the table itself is to give.
    pub(super) fn own<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Vec<&'n String> {
        names.into_iter().filter(|name| !self.is_libsvm() && !self.is_attached(name)).collect()
    }
}
