//! The options that say which columns are not features.

use std::path::PathBuf;

use boskage_datasets::table::LABEL;
use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::{Link, Origin};
use boskage_gbdt_core::task::{Roles, TaskError};

use super::{Data, Opened, ReadOptions, is_array};
use crate::error::advice;
use crate::setting::option;
use crate::{Context, Error, Result};

/// Where the labels, weights, offsets or groups are. Text converts into a column's name.
#[derive(Clone, Debug)]
pub enum ColumnSource {
    /// A column of the data. Labels may be several, with commas between them.
    Name(String),
    /// Values given apart from the data, with one row for each row of the data.
    Values(Data),
}

impl ColumnSource {
    /// The array file of this name if it ends as one does, and otherwise the column.
    pub fn name_or_array_file(text: &str) -> Self {
        if is_array(text) { Self::Values(text.into()) } else { text.into() }
    }

    /// The values, unless this is a name.
    pub fn values(&self) -> Option<&Data> {
        if let Self::Values(data) = self { Some(data) } else { None }
    }
}

impl From<&str> for ColumnSource {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<Data> for ColumnSource {
    fn from(values: Data) -> Self {
        Self::Values(values)
    }
}

/// The columns that are not features. With a model, a role that is not set is as in training.
#[derive(Clone, Debug, Default)]
pub struct RoleOptions {
    /// What to predict: one column, or one for each target, or a survival time's two bounds.
    pub label: Vec<ColumnSource>,
    /// How much each row counts.
    pub weight: Option<ColumnSource>,
    /// Weight all rows equally, ignoring any `.weight` file and the model's weight column.
    pub unweighted: bool,
    /// Each row's base margin.
    pub offset: Option<ColumnSource>,
    /// Each row's exposure, such as years insured, and not its logarithm. It excludes an offset.
    pub exposure: Option<ColumnSource>,
    /// Each row's query for ranking, or any group whose rows must be held out together.
    pub group: Option<ColumnSource>,
    /// Leave out rows that have no label. Otherwise they are an error.
    pub drop_missing_labels: bool,
}

impl RoleOptions {
    /// The files that the roles are read from.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let sources =
            self.label.iter().chain(self.beside_labels().into_iter().flat_map(|own| own.1));
        sources.filter_map(ColumnSource::values).flat_map(Data::files)
    }

    /// Each role but the label, under its option's name.
    pub(crate) fn beside_labels(&self) -> [(&'static str, &Option<ColumnSource>); 4] {
        let Self { weight, offset, exposure, group, .. } = self;
        [("weight", weight), ("offset", offset), ("exposure", exposure), ("group", group)]
    }

    /// Checks the exposure and the offset against a model's own.
    ///
    /// # Errors
    /// When the model was trained with the other of the two, or cannot take an exposure.
    pub fn check_exposure(&self, model: &Model) -> Result<()> {
        let parts = model.parts();
        // An imported model does not say whether it had base margins.
        let may_have_one = parts.columns.offset.is_some() || parts.origin != Origin::Boskage;
        Err(match (&self.exposure, &self.offset) {
            (_, Some(_)) if parts.columns.offset_is_exposure => advice!(
                Options,
                "the model was trained with an exposure; give {exposure}, and not {offset}",
                exposure,
                offset
            ),
            (Some(_), Some(_)) => TaskError::ExposureAndOffset.into(),
            (Some(_), _) if parts.link != Link::Exp || !may_have_one => {
                advice!(
                    Options,
                    "the model was trained with no exposure; leave {exposure} out",
                    exposure
                )
            }
            _ => return Ok(()),
        })
    }

    pub(super) fn names_its_labels(&self) -> bool {
        self.label.iter().any(|source| source.values().is_none())
    }
}

impl Opened {
    /// The `known` roles as the options change them. Values of their own are attached.
    pub fn assign_roles(
        &mut self,
        options: &RoleOptions,
        mut known: Roles,
        context: &Context<'_>,
    ) -> Result<Roles> {
        if !options.label.is_empty() {
            known.labels.clear();
        } else if self.is_libsvm() {
            known.labels = vec![LABEL.to_owned()];
        }
        for source in &options.label {
            known.labels.extend(match source {
                ColumnSource::Name(list) => self.column_names(std::slice::from_ref(list)),
                ColumnSource::Values(data) => self.attach(LABEL, data.clone(), context)?,
            });
        }
        known.offset.take_if(|_| options.exposure.is_some());
        for (role, source, name) in [
            ("weight", &options.weight, &mut known.weight),
            ("offset", &options.offset, &mut known.offset),
            ("exposure", &options.exposure, &mut known.exposure),
            ("group", &options.group, &mut known.group),
        ] {
            match source {
                Some(ColumnSource::Name(given)) => *name = Some(given.clone()),
                Some(ColumnSource::Values(data)) => {
                    *name = Some(self.attach_one(role, data, context)?);
                }
                None => {}
            }
        }
        Ok(Roles { drop_missing_labels: options.drop_missing_labels, ..known })
    }

    fn attach_one(
        &mut self,
        role: &'static str,
        data: &Data,
        context: &Context<'_>,
    ) -> Result<String> {
        let names = self.attach(role, data.clone(), context)?;
        let [name] = <[String; 1]>::try_from(names).map_err(|names| {
            let (source, count) = (data.name_or(role), names.len());
            advice!(Data, "{source} has {count} columns, but {role} takes one", role = option(role))
        })?;
        Ok(name)
    }

    /// As [`assign_roles`](Self::assign_roles), where there must be labels.
    pub fn assign_labelled_roles(
        &mut self,
        options: &RoleOptions,
        known: Roles,
        context: &Context<'_>,
    ) -> Result<Roles> {
        let mut roles = self.assign_roles(options, known, context)?;
        let lacks_weights = roles.weight.as_ref().is_none_or(|name| !self.may_have(name));
        if lacks_weights && options.weight.is_none() && !options.unweighted {
            roles.weight = self.attach_weight_files(context)?.or(roles.weight);
        }
        if roles.labels.is_empty() { Err(self.no_label_error()) } else { Ok(roles) }
    }

    fn no_label_error(&self) -> Error {
        const SHOWN: usize = 30;
        let Some(header) = self.header() else {
            return advice!(
                Options,
                "give the labels with {labels}, or their column's number with {label}",
                labels,
                label
            );
        };
        let more = if header.len() > SHOWN { ", ..." } else { "" };
        let shown = header[..header.len().min(SHOWN)].join(", ");
        advice!(
            Options,
            "name the column to predict with {label}; the columns are {shown}{more}",
            label
        )
    }

    /// Sets a table file to read its weight and offset as numbers and its groups as text, and an
    /// array to keep the roles' columns at full precision.
    pub fn expect_roles(&mut self, roles: &Roles) -> Result<()> {
        let own = self.own(target_columns(roles));
        let mut columns = Vec::from_iter(own.into_iter().filter_map(|name| name.parse().ok()));
        columns.sort_unstable();
        self.array_rule.role_columns = columns;

        let numbers = self.own(roles.weight.iter().chain(roles.offset_column()));
        let names = self.own(&roles.group);
        self.configure(|reader| reader.numeric(numbers).categorical(names))
    }

    /// The missing markers that a task must apply itself, as no reader has.
    pub fn markers_for_roles(&self, reading: &ReadOptions) -> Vec<f64> {
        let is_applied = self.is_table_file() && self.attached.is_empty();
        if is_applied { Vec::new() } else { reading.missing_numbers() }
    }

    /// Those of the columns that come from the table itself, and are not attached.
    pub(super) fn own<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> Vec<&'n String> {
        names.into_iter().filter(|name| self.is_own(name)).collect()
    }

    pub fn is_own(&self, name: &str) -> bool {
        !self.is_libsvm() && !self.is_attached(name)
    }
}

/// The column that ordered a model's training rows in time, if there was one.
pub(crate) fn time_column(model: &Model) -> Option<String> {
    model.parts().recipe.iter().find(|(name, _)| name == "time").map(|(_, column)| column.clone())
}

/// The labels, weight, offset or exposure, and group.
pub(crate) fn target_columns(roles: &Roles) -> impl Iterator<Item = &String> + Clone {
    roles.labels.iter().chain(&roles.weight).chain(roles.offset_column()).chain(&roles.group)
}
