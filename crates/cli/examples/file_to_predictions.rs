//! What `boskage train` and `boskage predict` do, through the libraries.

use boskage_datasets::table::TableReader;
use boskage_gbdt_core::Params;
use boskage_gbdt_core::task::{Plan, Roles, Task};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/penguins.csv");
    let table = TableReader::new().read(file)?.table;
    let task = Task::new(&table, &Roles::label("species"), None)?;
    let trained = task.train(&Params::builder().build()?, &Plan::default())?;
    println!("{:?}", trained.validation.map(|held_out| held_out.scores));

    let probabilities = trained.model.predict(&table)?; // columns are matched by name
    println!("{:?}: {}", trained.model.output_names(), probabilities.row(0));
    Ok(())
}
