//! Reading new data the way that a model's training data was read.

use boskage_datasets::table::{LABEL, QUERY};
use boskage_gbdt_core::model::{Assumption, Columns};
use boskage_gbdt_core::task::Roles;
use boskage_gbdt_core::{Model, Objective};
use boskage_tensor_core::cell::Notation;
use boskage_tensor_core::table::Names;
use boskage_tensor_core::{Field, Kind, Schema};

use super::array::exceeds_f32;
use super::opened::DataSource;
use super::{Opened, ReadOptions, RoleOptions, target_columns};
use crate::setting::option;
use crate::{Context, Error, ErrorKind, Note, Result};

/// Columns that the user has named, and that have no role.
#[derive(Clone, Copy)]
pub struct Unused<'a> {
    pub drop: &'a [String],
    /// These may be features too.
    pub keep: &'a [String],
}

impl Opened {
    /// The model as it should score these rows: comparing their numbers at the precision that they
    /// have, and with the markers of `options` where no reader applies those.
    pub fn scoring_model(&self, model: &Model, options: &ReadOptions) -> Result<Model> {
        let model = match (&self.source, self.array_shape()) {
            (_, Some((dtype, _))) if exceeds_f32(dtype) => model.for_f64_input().clone(),
            (_, Some(_)) | (DataSource::Rows(None, _), _) => model.clone(),
            (DataSource::TableFiles(files), _) if !files.is_sparse() => {
                return Ok(model.for_f64_input().clone());
            }
            // Sparse files are rounded as they are read.
            _ => model.for_decimal_input(),
        };
        if options.missing.is_empty() {
            return Ok(model);
        }
        let inputs = model.schema().len();
        let mut parts = model.into_parts();
        let mut fields = parts.schema.fields().to_vec();
        fields[..inputs].iter_mut().for_each(|field| options.add_markers(field));
        parts.schema = Schema::new(fields);
        Ok(Model::new(parts)?)
    }

    /// The model as training should continue it on these rows.
    pub fn base_model(&self, model: &Model) -> Model {
        let is_f32 = self.array_shape().is_some_and(|(dtype, _)| !exceeds_f32(dtype));
        if is_f32 { model.clone() } else { model.for_decimal_input() }
    }

    /// Whether the data may have this column. Without a header, that is known only once it is read.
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
        options.check_exposure(model)?;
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
            ("exposure", roles.exposure.as_ref(), None),
            ("group", roles.group.as_ref(), None),
        ] {
            if let Some(name) = name.filter(|name| !self.may_have(name)).cloned() {
                let fixes = Vec::from_iter([role].into_iter().chain(other_fix).map(option));
                return Err(Error::advising(ErrorKind::Data, move |spell| {
                    let fixes = Vec::from_iter(fixes.iter().map(spell)).join(" or ");
                    format!("the data lacks the {role} column {name:?}; add it, or pass {fixes}")
                }));
            }
        }
        self.note_roles_by_position(&roles, context);
        Ok(roles)
    }

    /// Says which columns of a file without a header the reader will take for named roles.
    fn note_roles_by_position(&self, roles: &Roles, context: &Context<'_>) {
        let Some(header) = self.header().filter(|_| self.is_headerless()) else { return };
        let own = self.own(target_columns(roles));
        if own.iter().any(|name| !header.contains(name)) {
            context.note(Note::RolesLast { columns: own.into_iter().cloned().collect() });
        }
    }

    /// Sets the data to yield a model's features and the roles' columns. Those of `unused` are not
    /// features, which matters where the others are matched by position.
    pub fn expect_model(
        &mut self,
        model: &Model,
        roles: &Roles,
        unused: Unused<'_>,
        keeps_new_levels: bool,
        context: &Context<'_>,
    ) -> Result<()> {
        let (schema, assumptions) = match self.header() {
            Some(header) => self.match_header(model, header, roles, unused),
            None => (model.schema().clone(), model.assumptions(&[""; 0])),
        };
        assumptions.into_iter().for_each(|assumed| context.note(Note::Assumed(assumed)));
        if let Some((_, columns)) = self.array_shape() {
            self.array_rule.is_numbered =
                !unused.drop.is_empty() || has_training_layout(model, roles, columns);
            self.dropped = unused.drop.to_vec();
        }
        self.expect_values(&schema, model.parts().origin, model.parts().absent)?;
        self.expect_schema(&schema, &model.parts().columns, roles, keeps_new_levels)
    }

    /// Tells an array that the task will drop these columns, so that the others keep their numbers.
    pub fn expect_dropped(&mut self, drop: &[String]) {
        self.array_rule.is_numbered |= !drop.is_empty();
    }

    /// The model's features as the header names them. The rows get the model's names back.
    fn match_header(
        &mut self,
        model: &Model,
        mut header: Vec<String>,
        roles: &Roles,
        unused: Unused<'_>,
    ) -> (Schema, Vec<Assumption>) {
        let own_roles = self.own(target_columns(roles));
        let names = Names::new(header.iter().map(String::as_str));
        let taken = own_roles.iter().copied().chain(unused.drop);
        let taken =
            Vec::from_iter(taken.filter_map(|name| Some(header[names.find(name)?].clone())));
        header.retain(|name| !taken.contains(name));
        let is_numbered = self.is_headerless() && model.has_feature_names();
        if header.len() > model.width() && (is_numbered || !model.has_feature_names()) {
            header.retain(|name| !unused.keep.contains(name));
        }
        // Columns that have other uses leave gaps in the numbers.
        let has_gaps = is_numbered && model.match_header(&header).columns.contains(&None);
        let numbers = has_gaps.then(|| Vec::from_iter((0..header.len()).map(|at| at.to_string())));
        let matched = numbers.as_ref().filter(|all| all.len() == model.width()).unwrap_or(&header);
        let found = model.match_header(matched);
        let mut fields = model.schema().fields().to_vec();
        for (field, column) in fields.iter_mut().zip(found.columns) {
            column.inspect(|&at| field.name.clone_from(&header[at]));
        }
        let would_clash =
            model.schema().names().any(|name| own_roles.iter().any(|role| *role == name));
        if found.by_position && !would_clash {
            self.feature_names = Some(model.schema().clone());
        }
        (Schema::new(fields), model.assumptions(matched))
    }

    /// Sets a table to yield these features and the roles' columns, read as in training. With
    /// `keeps_new_levels`, a category that the schema lacks keeps its name and does not become missing.
    pub fn expect_schema(
        &mut self,
        schema: &Schema,
        trained: &Columns,
        roles: &Roles,
        keeps_new_levels: bool,
    ) -> Result<()> {
        self.select_in_memory(schema, roles);
        self.array_rule.features = Some(schema.clone());
        let mut fields = schema.fields().to_vec();
        let notations = &trained.notations;
        let of_label = |at: usize| notations.labels.get(at).cloned().unwrap_or_default();
        let labels = roles.labels.iter().enumerate().map(|(at, name)| (name, of_label(at)));
        let labels = Vec::from_iter(labels.filter(|(name, _)| self.is_own(name)));
        let is_number = |notation: &Notation| match labels.len() {
            1 => trained.label_kind == Some(Kind::Number) && trained.classes.is_none(),
            _ => notation.decimal.is_some() || notation.unit.is_some() || notation.clock.is_some(),
        };
        let is_named = |field: &&Field| keeps_new_levels && matches!(field.kind, Kind::Category(_));
        let named = schema.fields().iter().filter(is_named).map(|field| &field.name);
        self.configure(|mut reader| {
            for (name, notation) in labels.iter().cloned() {
                reader = match &trained.label_kind {
                    Some(kind @ Kind::Timestamp { .. }) => {
                        let mut dates = Field::new(name, kind.clone());
                        dates.notation = notation;
                        fields.push(dates);
                        reader
                    }
                    _ if is_number(&notation) => reader.numeric([name]).notation(name, notation),
                    // As text, so that an error can list unknown classes. Numbers parse back from it.
                    _ => reader.categorical([name]).notation(name, notation),
                };
            }
            for (role, notation) in [
                (roles.weight.as_ref(), &notations.weight),
                (roles.offset_column(), &notations.offset),
            ] {
                if let Some(name) = role {
                    reader = reader.notation(name, notation.clone());
                }
            }
            reader.categorical(named).schema(Schema::new(fields))
        })?;
        self.expect_roles(roles)
    }

    /// Leaves a table in memory with the columns that a reader would give. One that lacks a feature
    /// stays whole, so that the model's error can list its columns.
    fn select_in_memory(&mut self, schema: &Schema, roles: &Roles) {
        let others = self.own(target_columns(roles).chain(&roles.time));
        let DataSource::Rows(_, rows) = &mut self.source else { return };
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
fn has_training_layout(model: &Model, roles: &Roles, columns: usize) -> bool {
    let is_number = |name: &String| name.parse::<usize>().is_ok();
    let trained = Roles::from(&model.parts().columns);
    let has_numbered_roles = target_columns(&trained).chain(roles.offset_column()).any(is_number);
    columns > model.width()
        && model.schema().fields().iter().all(|field| is_number(&field.name))
        && (model.has_feature_names() || has_numbered_roles)
}
