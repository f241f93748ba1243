//! The rows of a CSV file that has a header and no quotes.

use std::error::Error;
use std::path::Path;

use boskage_gbdt_model::cell::Encoder;
use boskage_gbdt_model::{Cell, Model};

pub type Row = Vec<&'static str>;

/// The header, and the other rows.
pub fn read(path: &Path) -> Result<(Row, Vec<Row>), Box<dyn Error>> {
    let lines = std::fs::read_to_string(path)?.leak().lines();
    let mut rows = lines.map(|line| line.split(',').collect());
    Ok((rows.next().ok_or("the file is empty")?, rows.collect()))
}

/// The rows as `predict_row` takes them, with codes for categories.
pub fn encode(model: &Model, header: &Row, rows: &[Row]) -> Result<Vec<Vec<f32>>, Box<dyn Error>> {
    let mut encoded = vec![Vec::new(); rows.len()];
    for (field, column) in model.schema().fields().iter().zip(model.match_header(header).columns) {
        let column = column.ok_or_else(|| format!("the file lacks {}", field.name))?;
        let encoder = Encoder::new(field.clone());
        for (row, values) in rows.iter().zip(&mut encoded) {
            values.push(encoder.encode(Cell::Text(row[column]))?.unwrap_or(f32::NAN));
        }
    }
    Ok(encoded)
}
