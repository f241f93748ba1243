//! Reading new data the way that a model's training data was read.

use std::path::PathBuf;

use anyhow::{Result, bail};
use boskage_datasets::table::{LABEL, QUERY};
use boskage_gbdt_core::model::Columns;
use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{Model, Objective};
use boskage_tensor_core::{DType, Field, Kind, Schema};
use boskage_tensor_io::npy;

use super::{Data, RoleArgs, is_array};

/// The model as it should see these files' numbers, which only `f32` arrays hold exactly.
pub fn for_files(model: Model, files: &[PathBuf]) -> Model {
    let is_f32 = |file: &PathBuf| npy::layout(file).is_ok_and(|array| array.dtype() == DType::F32);
    if files.iter().all(|file| is_array(file) && is_f32(file)) {
        model
    } else {
        model.for_decimal_input()
    }
}

impl Data {
    /// False if the data surely lacks this column.
    pub fn may_have(&self, name: &str) -> bool {
        let is_named = |header: &[String]| {
            header.iter().any(|column| column.to_lowercase() == name.to_lowercase())
        };
        self.is_attached(name)
            || match self.header() {
                Some(header) => is_named(&header) || self.is_headerless(),
                None if self.is_libsvm() => name == QUERY || name == LABEL,
                None => name.parse::<usize>().is_ok(),
            }
    }

    /// The roles that `model` remembers, as `flags` change them. The data must have their columns.
    pub fn roles_for(&mut self, model: &Model, flags: &RoleArgs) -> Result<Roles> {
        let mut known = Roles::from(&model.parts().columns);
        known.weight.take_if(|_| flags.unweighted);
        let is_ranking = matches!(model.objective(), Objective::Rank(_));
        if self.is_libsvm() && (is_ranking || known.group.is_some()) {
            known.group = Some(QUERY.to_owned());
        }
        // Only ranking cannot do without its groups.
        known.group.take_if(|group| !is_ranking && !self.may_have(group));
        let roles = flags.labelled(known, self)?;
        // The reader has the better message for a label that the user has just misspelt.
        let label =
            roles.labels.iter().find(|label| flags.label.is_empty() && !self.may_have(label));
        for (role, name, fix) in [
            ("label", label, "--label COL or --labels FILE"),
            ("weight", roles.weight.as_ref(), "--weight COL or --unweighted"),
            ("offset", roles.offset.as_ref(), "--offset COL"),
            ("group", roles.group.as_ref(), "--group COL"),
        ] {
            if let Some(name) = name.filter(|name| !self.may_have(name)) {
                bail!("the data lacks the {role} column {name:?}; add it, or pass {fix}");
            }
        }
        Ok(roles)
    }

    /// The model's features as this header names them. Columns that have another use are no features.
    pub fn schema_for(
        &self,
        model: &Model,
        roles: &Roles,
        drop: &[String],
        keep: &[String],
    ) -> Schema {
        let mut header = self.header().unwrap_or_default();
        let others = [&roles.weight, &roles.offset, &roles.group].into_iter().flatten();
        let others: Vec<_> = roles.labels.iter().chain(others).chain(drop).collect();
        header.retain(|name| !others.iter().any(|other| other.eq_ignore_ascii_case(name)));
        if !model.has_feature_names() && header.len() > model.schema().len() {
            header.retain(|name| !keep.contains(name));
        }
        model.schema_for(&header)
    }

    /// Has a table give these features and the roles' columns, as training took them. With
    /// `own_levels`, a category that the schema lacks keeps its name and does not become missing.
    pub fn expect_schema(
        &mut self,
        schema: &Schema,
        trained: &Columns,
        roles: &Roles,
        own_levels: bool,
    ) -> Result<()> {
        let (mut fields, labels) = (schema.fields().to_vec(), self.own(&roles.labels));
        let are_amounts = trained.classes.is_none() && labels.len() == 1;
        let is_named = |field: &&Field| own_levels && matches!(field.kind, Kind::Category(_));
        let named = schema.fields().iter().filter(is_named).map(|field| &field.name);
        self.configure(|reader| {
            let reader = match &trained.label_kind {
                Some(kind @ Kind::Timestamp { .. }) => {
                    let dates = |name: &String| Field::new(name.clone(), kind.clone());
                    fields.extend(labels.into_iter().map(dates));
                    reader
                }
                Some(Kind::Number) if are_amounts => reader.numeric(labels),
                // By their own names, so that unknown classes can be listed. Numbers survive this.
                _ => reader.categorical(labels),
            };
            reader.categorical(named).schema(Schema::new(fields))
        })?;
        self.expect_roles(roles)
    }
}

/// Whether an array is laid out as the training array was, with more columns than features.
pub fn needs_numbers(model: &Model, roles: &Roles, columns: usize) -> bool {
    let is_number = |name: &String| name.parse::<usize>().is_ok();
    let trained = &model.parts().columns;
    let others = [&trained.weight, &trained.offset, &trained.group, &roles.offset];
    let mut others = trained.labels.iter().chain(others.into_iter().flatten());
    columns > model.schema().len()
        && model.schema().fields().iter().all(|field| is_number(&field.name))
        && (model.has_feature_names() || others.any(is_number))
}
