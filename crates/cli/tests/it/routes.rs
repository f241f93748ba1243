//! What must not change a prediction: the names and order of the columns, and a cell's route.

use boskage_pipeline::{Context, Data, Model, ScoreOptions, Scoring, Table};
use boskage_tensor_core::random::Key;
use ndarray::{Array1, Array2};

use crate::sandbox::{Sandbox, csv};

const TOWNS: [&str; 4] = [" Bern", "Cairo", "True", "01234"];
const MARKER: f64 = -999.0;

/// Columns that each need a part of the stored rule: a marker, a coding, and exact levels.
struct Visits {
    depth: Vec<f64>,
    stamp: Vec<f64>,
    town: Vec<&'static str>,
    cost: Vec<f64>,
}

impl Visits {
    fn new(rows: std::ops::Range<u64>) -> Self {
        let draws = |part, bound| rows.clone().map(move |row| Key::new(row).below(part, bound));
        let depth = |draw| if draw < 8 { MARKER } else { draw as f64 / 4.0 };
        let cost = draws(0, 40).zip(draws(1, 60)).zip(draws(2, 4));
        Self {
            depth: draws(0, 40).map(depth).collect(),
            stamp: draws(1, 60).map(|second| 1.7e9 + second as f64 + 0.25).collect(),
            town: draws(2, 4).map(|town| TOWNS[town as usize]).collect(),
            cost: cost.map(|((a, b), c)| ((a + 32) % 40 + b + 20 * c) as f64).collect(),
        }
    }

    /// The columns of this header, where any other name is the label.
    fn csv(&self, header: &str) -> String {
        let cell = |name: &str, row: usize| match name.to_lowercase().as_str() {
            "depth" => self.depth[row].to_string(),
            "stamp" => self.stamp[row].to_string(),
            "town" => self.town[row].to_owned(),
            _ => self.cost[row].to_string(),
        };
        let line = |row| Vec::from_iter(header.split(',').map(|name| cell(name, row))).join(",");
        csv(header, (0..self.cost.len()).map(line))
    }

    fn numbers(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.cost.len(), 2), |(row, at)| [&self.depth, &self.stamp][at][row])
    }
}

fn unheaded(csv: &str) -> &str {
    csv.split_once('\n').unwrap().1
}

/// With `m.bsk`, trained on these columns, and `new.csv`.
fn trained_on(header: &str) -> (Sandbox, Visits) {
    let sandbox = Sandbox::new();
    let new = Visits::new(900..1000);
    sandbox.write("old.csv", Visits::new(0..900).csv(header));
    sandbox.write("new.csv", new.csv(header));
    sandbox.ok("train old.csv --label cost --missing -999 --rounds 40 --set eta=0.3 -o m.bsk");
    let fit = sandbox.score("m.bsk new.csv --metric r2", "r2");
    assert!(fit > if header.contains("town") { 0.97 } else { 0.2 }, "{fit}");
    (sandbox, new)
}

#[test]
fn reordering_recasing_or_unheading_columns_changes_nothing() {
    let (sandbox, new) = trained_on("cost,depth,stamp,town");
    let expected = sandbox.predictions("m.bsk new.csv");
    let scores = sandbox.ok("eval m.bsk new.csv").stdout;
    for (csv, flags) in [
        (new.csv("town,extra,stamp,depth").as_str(), ""),
        (&new.csv("STAMP,Town,depth"), ""),
        (unheaded(&new.csv("depth,stamp,town")), ""),
        (unheaded(&new.csv("depth,extra,stamp,town")), "--drop 1"),
    ] {
        sandbox.write("other.csv", csv);
        assert_eq!(sandbox.predictions(&format!("m.bsk other.csv {flags}")), expected, "{csv:.40}");
    }
    for (header, flags) in [("cost,depth,stamp,town", "--label 0"), ("depth,stamp,town,cost", "")] {
        sandbox.write("other.csv", unheaded(&new.csv(header)));
        assert_eq!(sandbox.ok(&format!("eval m.bsk other.csv {flags}")).stdout, scores);
    }
}

#[test]
fn training_under_other_names_or_none_changes_nothing() {
    let (sandbox, _) = trained_on("cost,depth,stamp,town");
    let expected = sandbox.predictions("m.bsk new.csv");
    for (header, label) in [("y,3,z z,1st\n", "y"), ("", "0")] {
        for name in ["old", "new"] {
            let rows = sandbox.read(&format!("{name}.csv"));
            sandbox.write(&format!("{name}2.csv"), format!("{header}{}", unheaded(&rows)));
        }
        let flags = "--missing -999 --rounds 40 --set eta=0.3";
        sandbox.ok(&format!("train old2.csv --label {label} {flags} -o m2.bsk"));
        assert_eq!(sandbox.predictions("m2.bsk new2.csv"), expected, "{header}");
    }
}

fn predictions(sandbox: &Sandbox, data: impl Into<Data>) -> Vec<f64> {
    let model = Model::load(sandbox.path("m.bsk")).unwrap();
    let context = Context::new();
    let scoring = Scoring::new(&model, data, &ScoreOptions::default(), &context).unwrap();
    scoring.predictions().unwrap().into_iter().collect()
}

#[cfg(feature = "parquet")]
fn write_parquet(sandbox: &Sandbox, name: &str, visits: &Visits) {
    use boskage_pipeline::table::{ParquetType, ParquetWriter};

    let columns = [
        ("depth", ParquetType::Double),
        ("stamp", ParquetType::Double),
        ("town", ParquetType::Text),
    ];
    let columns = columns.map(|(name, kind)| (name.to_owned(), kind));
    let mut file = ParquetWriter::new(Vec::new(), &columns).unwrap();
    for (row, town) in visits.town.iter().enumerate() {
        file.number(visits.depth[row]);
        file.number(visits.stamp[row]);
        file.text(town);
        file.end_row().unwrap();
    }
    sandbox.write(name, file.finish().unwrap());
}

#[test]
fn a_cell_means_the_same_in_csv_parquet_a_table_and_one_row() {
    let (sandbox, new) = trained_on("depth,stamp,town,cost");
    let expected = predictions(&sandbox, sandbox.path("new.csv"));
    let table = Table::builder().categories("town", new.town.iter().copied());
    let table = table.numbers("stamp", &new.stamp).numbers("depth", &new.depth);
    assert_eq!(predictions(&sandbox, table.build().unwrap()), expected);
    let scorer = Model::load(sandbox.path("m.bsk")).unwrap().row_scorer();
    for (row, &expected) in expected.iter().enumerate() {
        let (depth, stamp) = (new.depth[row], new.stamp[row].to_string());
        let cells = serde_json::json!({"town": new.town[row], "depth": depth, "stamp": stamp});
        let mut predicted = [0.0_f64];
        scorer.predict(&cells, &mut predicted).unwrap();
        assert_eq!(predicted, [expected], "{cells}");
    }
    #[cfg(feature = "parquet")]
    {
        write_parquet(&sandbox, "new.parquet", &new);
        assert_eq!(predictions(&sandbox, sandbox.path("new.parquet")), expected);
    }
}

#[test]
fn a_number_means_the_same_in_csv_and_in_an_array() {
    let (sandbox, new) = trained_on("depth,stamp,cost");
    let expected = predictions(&sandbox, sandbox.path("new.csv"));
    sandbox.write_array("new.npy", new.numbers());
    assert_eq!(predictions(&sandbox, new.numbers()), expected);
    assert_eq!(predictions(&sandbox, sandbox.path("new.npy")), expected);

    let old = Visits::new(0..900);
    sandbox.write_array("x.npy", old.numbers());
    sandbox.write_array("y.npy", Array1::from(old.cost).mapv(|cost| cost as i64));
    for limit in ["", "--memory-limit 1GB"] {
        let flags = "--missing -999 --rounds 40 --set eta=0.3";
        sandbox.ok(&format!("train x.npy --labels y.npy {flags} {limit} -o m.bsk"));
        assert_eq!(predictions(&sandbox, new.numbers()), expected, "{limit}");
    }
}

/// Rows whose label follows the first and last of three columns, which start at the index `first`.
fn libsvm(first: u64, last: u64) -> String {
    let line = |row: u64| {
        let [a, b, c] = [0, 1, 2].map(|part| 1 + Key::new(row).below(part, 9));
        format!("{} {first}:{a} {}:{b} {last}:{c}\n", 10 * a + c, first + 1)
    };
    (0..300).map(line).collect()
}

#[test]
fn a_one_based_file_scores_as_the_zero_based_one_that_an_imported_model_knew() {
    let sandbox = Sandbox::new();
    sandbox.write("zero.svm", libsvm(0, 2));
    sandbox.write("one.svm", libsvm(1, 3));
    sandbox.ok("train zero.svm --rounds 20 -o m.json");
    for command in ["predict", "eval", "explain"] {
        let run = |data: &str| sandbox.ok(&format!("{command} m.json {data}")).stdout;
        assert_eq!(run("one.svm"), run("zero.svm"), "{command}");
        assert_ne!(run("one.svm --first-index 0"), run("zero.svm"), "{command}");
    }
}

#[test]
fn hashed_columns_score_as_the_same_rows_renumbered_and_are_explained_by_index() {
    let sandbox = Sandbox::new();
    sandbox.write("small.svm", libsvm(0, 2));
    sandbox.write("hashed.svm", libsvm(70_000, 16_000_000));
    let [small, hashed] = ["small", "hashed"].map(|name| {
        sandbox.ok(&format!("train {name}.svm --valid {name}.svm --report r.html -o {name}.bsk"));
        ["predict", "eval"].map(|run| sandbox.ok(&format!("{run} {name}.bsk {name}.svm")).stdout)
    });
    assert_eq!(small, hashed);
    let header = sandbox.header("explain hashed.bsk hashed.svm");
    assert!(header.starts_with("70000,") && header.ends_with(",16000000,bias"), "{header:.80}");
    assert!(sandbox.ok("importance hashed.bsk hashed.svm").stdout.lines().count() <= 4);
}

#[test]
fn a_weight_file_acts_as_the_same_weights_in_an_array() {
    let sandbox = Sandbox::new();
    let weights = Array1::from_shape_fn(300, |row| (1 + row % 4) as f32);
    sandbox.write("t.svm", libsvm(0, 2));
    sandbox.write_array("w.npy", &weights);
    let model = |flags: &str| sandbox.trained(&format!("t.svm --rounds 5 {flags}"));
    let (plain, weighted) = (model(""), model("--weight w.npy"));
    sandbox.write("t.svm.weight", String::from_iter(weights.iter().map(|w| format!("{w}\n"))));
    assert!(plain != weighted && model("") == weighted && model("--unweighted") == plain);
}
