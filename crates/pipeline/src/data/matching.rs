//! Reading new data the way that a model's training data was read.

use boskage_datasets::table::{LABEL, QUERY};
use boskage_gbdt_core::model::Columns;
use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{Model, Objective};
use boskage_tensor_core::table::Names;
use boskage_tensor_core::{DType, Field, Kind, Schema};
use boskage_tensor_io::npy;

use super::opened::Source;
use super::{Data, Opened, RoleOptions, is_array, target_columns};
use crate::setting::option;
use crate::{Context, Error, ErrorKind, Result};

impl Data {
    /// The model as it should see these numbers, which only `f32` arrays hold exactly.
    pub(crate) fn adapt(&self, model: &Model) -> Model {
        let is_f32 = |file| npy::layout(file).is_ok_and(|array| array.dtype() == DType::F32);
        let is_exact = match self {
            Self::Files(files) => files.iter().all(|file| is_array(file) && is_f32(file)),
            Self::Array(array) => array.dtype() == DType::F32,
            Self::Sparse(_) => true,
            Self::Table(_) => false,
        };
        if is_exact { model.clone() } else { model.for_decimal_input() }
    }
}

impl Opened {
    /// False if the data surely lacks this column.
    pub fn may_have(&self, name: &str) -> bool {
        let is_named = |header: &[String]| Names::new(header.iter().map(String::as_str)).find(name);
        self.is_attached(name)
            || match self.header() {
                Some(header) => is_named(&header).is_some() || self.is_headerless(),
                None if self.is_libsvm() => name == QUERY || name == LABEL,
                None => name.parse::<usize>().is_ok(),
            }
    }

    /// The roles that `model` remembers, as `options` change them. The data must have their columns.
    pub fn roles_for(
        &mut self,
        model: &Model,
        options: &RoleOptions,
        context: &Context<'_>,
    ) -> Result<Roles> {
        let mut known = Roles::from(&model.parts().columns);
        known.weight.take_if(|_| options.unweighted);
        let is_ranking = matches!(model.objective(), Objective::Rank(_));
        if self.is_libsvm() && (is_ranking || known.group.is_some()) {
            known.group = Some(QUERY.to_owned());
        }
        // Only ranking cannot do without its groups.
        known.group.take_if(|group| !is_ranking && !self.may_have(group));
        let roles = self.assign_labelled_roles(options, known, context)?;
        // The reader has the better message for a label that the user has just misspelt.
        let label =
            roles.labels.iter().find(|label| !options.names_its_labels() && !self.may_have(label));
        for (role, name, other_fix) in [
            ("label", label, Some("labels")),
            ("weight", roles.weight.as_ref(), Some("unweighted")),
            ("offset", roles.offset.as_ref(), None),
            ("group", roles.group.as_ref(), None),
        ] {
            if let Some(name) = name.filter(|name| !self.may_have(name)).cloned() {
                return Err(Error::advising(ErrorKind::Data, move |spell| {
                    let fixes = [role].into_iter().chain(other_fix).map(|fix| option(spell, fix));
                    let fixes = Vec::from_iter(fixes).join(" or ");
                    format!("the data lacks the {role} column {name:?}; add it, or pass {fixes}")
                }));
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
        let others = target_columns(roles).chain(drop);
        header.retain(|name| !others.clone().any(|other| other.eq_ignore_ascii_case(name)));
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
        self.select_in_memory(schema, roles);
        let mut fields = schema.fields().to_vec();
        let labels = self.own(&roles.labels);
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

    /// Leaves a table in memory with the columns that a reader would give. One that lacks a feature
    /// stays whole, so that the model's error can list its columns.
    fn select_in_memory(&mut self, schema: &Schema, roles: &Roles) {
        let others = self.own(target_columns(roles).chain(&roles.time));
        let Source::Memory(rows) = &mut self.source else { return };
        let Some(table) = rows.table() else { return };
        let names = Names::new(table.schema().names());
        let found: Option<Vec<usize>> = names.find_all(schema.names()).into_iter().collect();
        let Some(mut wanted) = found else { return };
        for at in others.into_iter().filter_map(|name| names.find(name)) {
            if !wanted.contains(&at) {
                wanted.push(at);
            }
        }
        let selected = table.select(wanted);
        *rows = rows.with_table(selected);
    }
}

/// Whether an array is laid out as the training array was, with more columns than features.
pub fn needs_numbers(model: &Model, roles: &Roles, columns: usize) -> bool {
    let is_number = |name: &String| name.parse::<usize>().is_ok();
    let trained = Roles::from(&model.parts().columns);
    let has_numbered_roles = target_columns(&trained).chain(&roles.offset).any(is_number);
    columns > model.schema().len()
        && model.schema().fields().iter().all(|field| is_number(&field.name))
        && (model.has_feature_names() || has_numbered_roles)
}
