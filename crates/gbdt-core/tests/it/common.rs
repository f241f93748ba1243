//! The parameters, plans and tasks that the tests share.

use boskage_gbdt_core::device::conformance::with_settings;
use boskage_gbdt_core::task::{Effort, Plan, Roles, Task};
use boskage_gbdt_core::{Dataset, Model, Params, ParamsBuilder, Table, Trainer};

/// Our defaults, changed by settings like `eta=0.1 max_depth=3`.
pub fn ours(settings: &str) -> Params {
    with_settings(Params::builder(), settings).build().unwrap()
}

/// The same from XGBoost's defaults.
pub fn xgboost(settings: &str) -> Params {
    builder(settings).build().unwrap()
}

pub fn builder(settings: &str) -> ParamsBuilder {
    with_settings(Params::xgboost(), settings)
}

/// A model under XGBoost's defaults and these settings.
pub fn train(settings: &str, rows: &Dataset<'_>, rounds: usize) -> Model {
    Trainer::new(&xgboost(settings)).fit(rows, rounds).unwrap().model
}

/// The plan of tests that are not about averages of models, which take several times as long.
pub fn low_effort() -> Plan<'static> {
    Plan { effort: Effort::Low, ..Plan::default() }
}

pub fn rounds(rounds: usize) -> Plan<'static> {
    Plan { rounds: Some(rounds), ..Plan::default() }
}

/// A table of numeric columns.
pub fn table_of<const N: usize>(columns: [(&str, Vec<f32>); N]) -> Table {
    let named = columns.into_iter();
    named
        .fold(Table::builder(), |table, (name, values)| table.numbers(name, values))
        .build()
        .unwrap()
}

/// Its label is `y`.
pub fn task(table: &Table) -> Task<'_> {
    Task::new(table, &Roles::label("y"), None).unwrap()
}
