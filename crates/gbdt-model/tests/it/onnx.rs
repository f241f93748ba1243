//! ONNX Runtime beside our own scoring. `onnx_runtime.py` is its side.
//!
//! The trees are random, and their thresholds are the rows' own values, so a feature that is off by
//! one bit sends a row to another leaf.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use boskage_gbdt_model::cell::{Clock, Coding, TextUse, word_code};
use boskage_gbdt_model::{Cell, DatePart, Derived, Format, Link, Model, ModelParts, Objective};
use boskage_gbdt_model::{Field, Kind, Origin, Positions, Rule, Schema, Side, Table, Tree};
use boskage_gbdt_model::{Linear, Lookup, Operation, TargetEncoding, Term};
use ndarray::Array2;
use serde::Deserialize;

use super::{assert_refused, below_three, fixture, folder, fork, leaf, towns, with_field};

const ROWS: usize = 400;
const LEVELS: usize = 90;

struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % end
    }

    /// From -1 to 1.
    fn number(&mut self) -> f64 {
        self.below(2_000_001) as f64 / 1e6 - 1.0
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }
}

/// A cell as the graph takes it: a date is seconds, and a word is its code.
#[derive(Clone)]
enum Given {
    Number(f64),
    Text(String),
}

/// Every kind of column, each with a rule that changes its cells.
fn columns() -> Vec<Field> {
    let number = |name: &str, coding| {
        let mut field = Field::new(name, Kind::Number);
        field.notation.markers.add("-999.1".into());
        field.coding = coding;
        field
    };
    let mut worded = number("rank", Coding::Ranks((0..37).map(|at| 5e9 + f64::from(at)).collect()));
    worded.notation.words = vec!["few".into(), "some".into(), "many".into()];
    let odd = ["Zürich", "true", "7", "Na", " padded", "two words"].map(String::from);
    let cities = (odd.len()..LEVELS).map(|level| format!("city {level}"));
    let mut city = Field::new("_1", Kind::Category(odd.into_iter().chain(cities).collect()));
    city.notation.markers.add("unknown".into());
    vec![
        number("plain", Coding::Plain),
        number("shift", Coding::Shift(1.7e9)),
        worded,
        city,
        Field::new("code", Kind::Code),
        Field::new("day", Kind::Timestamp { origin: 0 }),
        Field::new("moment", Kind::Timestamp { origin: 19_800 }),
    ]
}

fn cell(field: &Field, random: &mut Random) -> Given {
    const SPELLINGS: [&str; 13] = [
        "",
        "NA",
        "nan",
        "NULL",
        "unknown",
        "never seen",
        "TRUE",
        "True",
        "7.0",
        "padded",
        " Na",
        "zürich",
        "Zürich",
    ];
    Given::Number(match (&field.kind, &field.coding, random.below(12)) {
        (Kind::Category(_), _, 0..4) => return Given::Text(random.pick(&SPELLINGS).into()),
        (Kind::Category(levels), ..) => return Given::Text(random.pick(&levels.to_vec())),
        (.., 0) => f64::NAN,
        (Kind::Code, _, 1) => random.pick(&[-0.5, -1.0, 2.5, 3e7]),
        (Kind::Code, ..) => random.below(LEVELS) as f64,
        (Kind::Timestamp { origin: 0 }, ..) => (random.number() * 60_000.0).round() * 86_400.0,
        (Kind::Timestamp { .. }, ..) => (1.71e9 + random.number() * 4e7).round(),
        (.., 1) => random.pick(&[-999.1, f64::from(-999.1_f32), 0.0]),
        (.., 2) if !field.notation.words.is_empty() => word_code(random.below(3)).into(),
        (_, Coding::Plain, 4..7) => random.below(LEVELS) as f64,
        (_, Coding::Plain, _) => random.number() * 3.0,
        (_, Coding::Shift(origin), _) => origin + random.number() * 50.0,
        (_, Coding::Ranks(_), _) => 5e9 + random.below(80) as f64 / 2.0 - 1.0,
    })
}

fn derivations(random: &mut Random) -> Vec<Derived> {
    let mut all = Vec::new();
    for sources in [vec![3], vec![0], vec![3, 4]] {
        let pairs = (0..LEVELS as u64).flat_map(|a| (0..LEVELS as u64).map(move |b| (a << 24) + b));
        let keys = pairs.take(LEVELS.pow(sources.len() as u32)).filter(|_| random.below(5) > 0);
        let keys = Vec::from_iter(keys);
        let values = (0..2 * keys.len()).map(|_| random.number() as f32).collect();
        let default = if sources == [3] { vec![0.25, -0.5] } else { Vec::new() };
        all.push(
            TargetEncoding { sources, table: Lookup { width: 2, keys, values, default } }.into(),
        );
    }
    for source in [5, 6] {
        all.extend(DatePart::ALL.map(|part| Derived::DatePart { source, part }));
    }
    all.extend([0, 1, 2].map(|source| Derived::DatePart { source, part: DatePart::TimeOfDay }));
    all.push(Derived::DateDifference { sources: [6, 5] });
    all.extend(Operation::ALL.map(|operation| Derived::Pair {
        sources: [1, 0],
        operation,
        first_share: 0.5,
    }));
    let terms = [(0, None), (1, None), (2, None), (3, Some(0)), (3, Some(2)), (4, Some(5))];
    let terms = terms.map(|(source, level)| Term { source, level, centre: 0.3, scale: 0.7 });
    let weights = (0..3 * terms.len()).map(|_| random.number() as f32).collect();
    all.push(Derived::Linear(Linear { terms: terms.into(), width: 3, weights }));
    all
}

/// A model, and a column of cells for each of its inputs and for any offset.
#[derive(Clone)]
struct Case {
    parts: ModelParts,
    cells: Vec<Vec<Given>>,
}

impl Case {
    fn new(objective: Objective, outputs: usize, leaf_width: usize) -> Self {
        let (mut random, mut fields) = (Random(outputs as u64), columns());
        let derived = derivations(&mut random);
        let features = derived.iter().map(Derived::width).sum();
        fields.extend((0..features).map(|at| Field::new(format!("derived {at}"), Kind::Number)));
        let intercepts = (0..outputs).map(|_| random.number() as f32).collect();
        let mut parts = ModelParts::new(Schema::new(fields), objective, intercepts);
        parts.derived = derived;
        let mut case = Self::on_random_rows(parts);
        case.grow(&mut random, leaf_width);
        case
    }

    fn on_random_rows(parts: ModelParts) -> Self {
        let mut random = Random(7);
        let fields = &parts.schema.fields()[..parts.inputs()];
        let column = |field| (0..ROWS).map(|_| cell(field, &mut random)).collect();
        Self { cells: fields.iter().map(column).collect(), parts }
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    fn cell(&self, input: usize, row: usize) -> Cell<'_> {
        let field = self.parts.schema.fields()[..self.parts.inputs()].get(input);
        match (&self.cells[input][row], field) {
            (Given::Text(text), _) => Cell::Text(text),
            (Given::Number(seconds), Some(Field { kind: Kind::Timestamp { .. }, .. })) => {
                Cell::Days(seconds / 86_400.0)
            }
            (&Given::Number(number), _) => {
                let word = field.and_then(|field| field.notation.word_of(number));
                word.map_or(Cell::Number(number), Cell::Text)
            }
        }
    }

    /// Each feature's values, as trees see them.
    fn features(&self) -> Vec<Vec<f32>> {
        let inputs = &self.parts.schema.fields()[..self.parts.inputs()];
        let mut table = Table::builder();
        for (input, field) in inputs.iter().enumerate() {
            let cells = self.cells[input].iter();
            let (mut texts, mut numbers) = (Vec::new(), Vec::new());
            cells.for_each(|cell| match cell {
                Given::Text(text) => texts.push(text),
                Given::Number(number) => numbers.push(*number),
            });
            table = match field.kind {
                Kind::Category(_) => table.categories(&field.name, texts),
                Kind::Timestamp { .. } => table
                    .exact(field.clone(), Vec::from_iter(numbers.iter().map(|at| at / 86_400.0))),
                _ => table.exact(field.clone(), numbers),
            };
        }
        let table = table.build().unwrap().align(&Schema::new(inputs.into())).unwrap().table;
        let mut features = Vec::from_iter((0..inputs.len()).map(|at| table.encoded(at).to_vec()));
        for derived in &self.parts.derived {
            let mut values = Array2::zeros((ROWS, derived.width()));
            for (row, mut out) in values.outer_iter_mut().enumerate() {
                derived.evaluate_row(&table, row, out.as_slice_mut().unwrap());
            }
            features.extend(values.columns().into_iter().map(|column| column.to_vec()));
        }
        features
    }

    /// Every feature is the root of some trees. The last trees are single leaves.
    fn grow(&mut self, random: &mut Random, leaf_width: usize) {
        let (features, outputs) = (self.features(), self.parts.intercepts.len());
        let trees = 18 * features.len();
        for tree in 0..trees + 2 {
            let splits = if tree < trees { 7 } else { 0 };
            let mut nodes = Vec::new();
            for at in 0..splits {
                let feature = if at == 0 { tree } else { random.below(trees) } % features.len();
                let is_set = self.parts.schema.fields()[feature].kind.is_categorical();
                let rule = if is_set && random.below(5) > 0 {
                    let (end, chance) = (random.pick(&[8, LEVELS as u32]), random.below(4));
                    Rule::OneOf((0..end).filter(|_| random.below(4) < chance).collect())
                } else {
                    let value = random.pick(&features[feature]);
                    let threshold = random.pick(&[value, value.next_up()]);
                    Rule::Below(if value.is_nan() { f32::INFINITY } else { threshold })
                };
                let missing = random.pick(&[Side::Left, Side::Right]);
                nodes.push(fork(feature as u32, rule, missing, [2 * at + 1, 2 * at + 2], 1.0));
            }
            let mut value = || random.number() as f32 / 8.0;
            nodes.extend((0..=splits).map(|_| leaf(value(), 1.0)));
            let mut tree = Tree::new((tree % outputs) as u32, nodes);
            if leaf_width > 1 && tree.output == 0 {
                let width = |node: &boskage_gbdt_model::Node| {
                    if node.split.is_some() { 0 } else { leaf_width }
                };
                let vector = |node| (0..width(node)).map(|_| value()).collect();
                tree.vectors = tree.nodes.iter().map(vector).collect();
            }
            self.parts.rounds.push(vec![tree]);
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let inputs = self.parts.schema.names().take(self.parts.inputs());
        inputs.chain(self.parts.columns.offset.as_deref())
    }

    /// The graph's inputs, each row after row.
    fn feed(&self, model: &Model) -> BTreeMap<&str, Vec<String>> {
        let spelt = |cell: &Given| match cell {
            Given::Number(number) => number.to_string(),
            Given::Text(text) => text.clone(),
        };
        if model.has_feature_names() {
            let columns = self.cells.iter().map(|cells| cells.iter().map(spelt).collect());
            return self.names().zip(columns).collect();
        }
        let mut array = Array2::from_elem((ROWS, model.width()), "0".to_owned());
        for (name, cells) in self.names().zip(&self.cells) {
            let column = array.column_mut(name.parse().unwrap());
            column.into_iter().zip(cells).for_each(|(place, cell)| *place = spelt(cell));
        }
        BTreeMap::from([("input", array.into_iter().collect())])
    }

    /// Our predictions, with nothing for those of a row that we refuse.
    fn expected(&self, model: &Model, has_both_classes: bool) -> Vec<Option<f64>> {
        let (scorer, mut all) = (model.row_scorer(), Vec::new());
        for row in 0..ROWS {
            let cells = self.names().enumerate().map(|(input, name)| (name, self.cell(input, row)));
            let mut out = vec![0.0_f64; model.outputs()];
            let is_scored = scorer.predict_pairs(cells, &mut out).is_ok();
            if has_both_classes {
                out.insert(0, 1.0 - out[0]);
            }
            all.extend(out.into_iter().map(|score| is_scored.then_some(score)));
        }
        assert!(all.iter().flatten().count() > all.len() / 2);
        all
    }
}

/// An array of numbers and codes, as `f32` holds it.
fn array_case(change: impl FnOnce(&mut Vec<Field>)) -> Case {
    let mut fields = Schema::numbered(4).fields().to_vec();
    fields[1].kind = Kind::Code;
    fields[2].notation.markers.add("-999.1".into());
    change(&mut fields);
    let is_plain = fields.iter().all(Field::only_rounds);
    let parts = ModelParts::new(Schema::new(fields), Objective::SquaredError, vec![0.5]);
    Case::on_random_rows(parts).with(|case| {
        for cell in case.cells.iter_mut().flatten().filter(|_| is_plain) {
            let Given::Number(number) = cell else { continue };
            *number = f64::from(*number as f32);
        }
        case.grow(&mut Random(3), 1);
    })
}

/// Each case with the name, type and width of its output.
fn cases() -> Vec<(&'static str, Case)> {
    const ONE: &str = "prediction float32 1";
    let plain = Case::new(Objective::SquaredError, 1, 1);
    let quantiles = Case::new(Objective::Quantile { alphas: vec![0.1, 0.5, 0.9] }, 3, 1);
    let offset = plain.with(|case| {
        let mut random = Random(1);
        let cell = |row| if row == 9 { f64::NAN } else { random.number() + 0.9 };
        case.cells.push((0..ROWS).map(cell).map(Given::Number).collect());
        case.parts.columns.offset = Some("base".into());
    });
    let added = offset.with(|it| it.parts.adds_intercept_to_offset = true);
    let mut cases = vec![
        ("probabilities float32 2", Case::new(Objective::Logistic, 1, 1)),
        ("probabilities float32 2", Case::new(Objective::Hinge, 1, 1)),
        (ONE, Case::new(Objective::LogitRaw, 1, 1)),
        ("probabilities float32 4", Case::new(Objective::Softmax { classes: 4 }, 4, 1)),
        ("probabilities float32 5", Case::new(Objective::Softmax { classes: 5 }, 5, 5)),
        ("prediction float32 2", Case::new(Objective::SquaredError, 2, 2)),
        ("prediction float32 3", Case::new(Objective::Logistic, 3, 1)),
        ("prediction float64 3", quantiles.with(|it| it.parts.label_origins = vec![1.7e9; 3])),
        ("prediction float32 3", quantiles),
        ("prediction float64 1", added.with(|it| it.parts.label_origins = vec![1.7e9])),
    ];
    let lightgbm = Model::from_bytes(&fixture("version-1-lightgbm.bsk")).unwrap();
    let single_outputs = [
        plain.with(|it| it.parts.rounds.clear()),
        plain.with(|it| it.parts.origin = Origin::Xgboost),
        plain.with(|it| (it.parts.origin, it.parts.zero_is_missing) = (Origin::Lightgbm, vec![0])),
        plain.with(|it| (0..3).for_each(|at| it.cells[at][at] = Given::Number(f64::INFINITY))),
        added,
        offset.with(|it| (it.parts.columns.offset_is_exposure, it.parts.link) = (true, Link::Exp)),
        offset,
        array_case(|_| {}),
        array_case(|fields| fields[3].coding = Coding::Shift(1.7e9)),
        array_case(|fields| fields[3].name = "70".into()).with(|it| {
            it.parts.positions = Some(Positions { columns: vec![0, 1, 2, 70], width: 90 });
        }),
        Case::on_random_rows(lightgbm.into_parts()),
    ];
    cases.extend(single_outputs.map(|case| (ONE, case)));
    let links = [Link::Identity, Link::Exp, Link::ExpMinusOne, Link::Sigmoid, Link::Softplus];
    for link in links.into_iter().chain([Link::ScaledSigmoid(9.0), Link::SignedSquare]) {
        cases.push((ONE, plain.with(|it| it.parts.link = link)));
    }
    cases
}

#[derive(Deserialize)]
struct Scored {
    output: String,
    scores: Vec<Option<f64>>,
    metadata: BTreeMap<String, String>,
}

#[test]
#[ignore = "needs BOSKAGE_PYTHON, with onnx and onnxruntime"]
fn onnx_runtime_predicts_as_we_do() {
    let (scratch, mut cases) = (tempfile::tempdir().unwrap(), cases());
    cases[0].1.parts.threshold = Some(0.2);
    cases[0].1.parts.columns.classes = towns().columns.classes;
    let path = |at: usize, end: &str| scratch.path().join(format!("{at}.{end}"));
    let models = Vec::from_iter(cases.iter().map(|(_, it)| Model::new(it.parts.clone()).unwrap()));
    for (at, ((_, case), model)) in cases.iter().zip(&models).enumerate() {
        fs::write(path(at, "onnx"), model.export(Format::Onnx).unwrap()).unwrap();
        fs::write(path(at, "rows"), serde_json::to_vec(&case.feed(model)).unwrap()).unwrap();
    }
    let mut python = Command::new(std::env::var_os("BOSKAGE_PYTHON").expect("BOSKAGE_PYTHON"));
    let status = python.arg(folder().join("onnx_runtime.py")).arg(scratch.path()).status();
    assert!(status.unwrap().success());

    for (at, ((output, case), model)) in cases.iter().zip(&models).enumerate() {
        let scored: Scored =
            serde_json::from_slice(&fs::read(path(at, "scored")).unwrap()).unwrap();
        assert_eq!(scored.output, *output, "case {at}");
        let expected = case.expected(model, *output == "probabilities float32 2");
        assert_eq!(scored.scores.len(), expected.len(), "case {at}");
        let is_margin = matches!(case.parts.link, Link::Identity | Link::Sorted);
        for (place, pair) in scored.scores.into_iter().zip(expected).enumerate() {
            let agree = match pair {
                (Some(theirs), Some(ours)) if !is_margin => {
                    (theirs - ours).abs() <= 1e-5 * ours.abs().max(1.0)
                }
                (theirs, ours) => theirs == ours,
            };
            assert!(agree, "case {at}, score {place}: {pair:?}");
        }
        if at == 0 {
            assert_eq!(scored.metadata["columns"], r#"["no","yes"]"#);
            assert_eq!(scored.metadata["threshold"], "0.2");
        }
    }
}

#[test]
fn text_is_refused_by_name_if_a_tree_reads_it() {
    let mut remarks = Field::new("remarks", Kind::Category([].into()));
    remarks.notation.text = Some(TextUse::Free);
    let mut parts = below_three();
    let fields = [parts.schema.fields(), &[remarks, Field::new("length", Kind::Number)]].concat();
    parts.schema = Schema::new(fields);
    parts.derived.push(Derived::TextLength { source: 1 });
    let export = |parts: &ModelParts| Model::new(parts.clone()).unwrap().export(Format::Onnx);
    assert_eq!(export(&parts).unwrap(), export(&parts).unwrap());
    parts.rounds[0][0].nodes[0].split.as_mut().unwrap().feature = 2;
    assert_refused(export(&parts), r#"ONNX cannot hold the free text of "remarks""#);
}

#[test]
fn a_column_cannot_have_the_name_of_the_output() {
    let parts = with_field(below_three(), 0, |x| x.name = "prediction".into());
    assert_refused(Format::Onnx.check_schema(&parts.schema), "rename the column");
    assert_refused(Model::new(parts).unwrap().export(Format::Onnx), "rename the column");
}

#[test]
fn the_notes_say_how_to_give_words_and_times() {
    let parts = with_field(below_three(), 0, |x| {
        x.notation.clock = Some(Clock::HoursMinutes);
        x.notation.words = vec!["long".into()];
    });
    let notes = Format::Onnx.notes(&Model::new(parts).unwrap());
    let notes = Vec::from_iter(notes.iter().map(ToString::to_string));
    assert_eq!(notes, [r#"in x, give ONNX times as seconds, 1e37 for "long""#]);
}
