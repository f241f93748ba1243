//! Times one row by name against `predict_row`, after checking that they agree.
//!
//! Usage: `time_rows_by_name MODEL ROWS.csv`. The file has a header, and no quotes.

mod csv_rows;

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use boskage_gbdt_model::{Cell, Model, ModelError};
use serde::ser::{Serialize, SerializeStruct, Serializer};
use serde_json::{Map, Value};

const ROWS: usize = 5000;
const RUNS: usize = 15;

/// Serializes as a derived struct of text fields does.
struct Fields(Vec<(&'static str, &'static str)>);

impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Row", self.0.len())?;
        self.0.iter().try_for_each(|(name, text)| fields.serialize_field(name, text))?;
        fields.end()
    }
}

/// Scores the row of this number.
type Route<'a> = &'a dyn Fn(usize, &mut [f32]) -> Result<(), ModelError>;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [model, rows] = &arguments[..] else {
        return Err("usage: time_rows_by_name MODEL ROWS.csv".into());
    };
    let model = Model::load(model)?;
    let (header, mut rows) = csv_rows::read(rows.as_ref())?;
    rows.truncate(ROWS);
    let encoded = csv_rows::encode(&model, &header, &rows)?;
    let fields = |row: csv_rows::Row| Fields(header.iter().copied().zip(row).collect());
    let rows = Vec::from_iter(rows.into_iter().map(fields));
    let typed = |text: &'static str| text.parse().map_or(Cell::Text(text), Cell::Integer);
    let pairs =
        |row: &Fields| Vec::from_iter(row.0.iter().map(|&(name, text)| (name, typed(text))));
    let pairs = Vec::from_iter(rows.iter().map(pairs));
    let entry =
        |&(name, text): &(&str, &str)| (name.to_owned(), text.parse().unwrap_or(Value::from(text)));
    let json = Vec::from_iter(rows.iter().map(|row| Map::from_iter(row.0.iter().map(entry))));

    // Each route has a scorer of its own, which learns that route's order of names.
    let scorers: [_; 4] = std::array::from_fn(|_| model.row_scorer());
    let routes: [(&str, Route<'_>); 5] = [
        ("predict_row", &|row, out| model.predict_row(&encoded[row], out)),
        ("pairs of text", &|row, out| scorers[0].predict_pairs(&rows[row].0, out)),
        ("pairs with integers", &|row, out| scorers[1].predict_pairs(&pairs[row], out)),
        ("struct of text", &|row, out| scorers[2].predict(&rows[row], out)),
        ("JSON object", &|row, out| scorers[3].predict(&json[row], out)),
    ];
    let mut fastest = [f64::INFINITY; 5];
    let mut results = routes.map(|_| vec![0.0; rows.len() * model.outputs()]);
    for _ in 0..RUNS {
        for (((_, route), fastest), results) in routes.iter().zip(&mut fastest).zip(&mut results) {
            let start = Instant::now();
            for (row, out) in results.chunks_mut(model.outputs()).enumerate() {
                route(black_box(row), out)?;
            }
            *fastest = fastest.min(start.elapsed().as_secs_f64() / rows.len() as f64);
        }
    }
    for (((name, _), seconds), found) in routes.iter().zip(fastest).zip(&results) {
        if *found != results[0] {
            return Err(format!("{name} disagrees with predict_row").into());
        }
        println!("{name:20} {:6.2} µs  {:.2}x", seconds * 1e6, seconds / fastest[0]);
    }
    Ok(())
}
