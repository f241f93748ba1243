//! Reads files into memory as one table, and prints its size.
//!
//! `cargo run --release -p boskage-datasets --example read_table -- flights.csv`

use boskage_datasets::table::TableReader;

fn main() -> anyhow::Result<()> {
    let loaded = TableReader::new().open(std::env::args_os().skip(1))?.read()?;
    for note in &loaded.notes {
        eprintln!("note: {note}");
    }
    println!("{} rows, {} columns", loaded.table.rows(), loaded.table.schema().len());
    Ok(())
}
