//! Derived features: their values by every route, their credit, their file, and joining models.

use boskage_gbdt_model::cell::{Coding, TextUse};
use boskage_gbdt_model::{
    Cell, Csr, DatePart, Derived, Field, Format, Kind, Linear, Model, ModelParts, Operation, Rule,
    Schema, Side, Table, Term, TextScore, Vocabulary, for_each_ngram,
};
use ndarray::Axis;

use super::{answers, assert_refused, stored};

const INPUTS: [&str; 5] = ["sent", "due", "price", "area", "remark"];

/// A score of 3 for the word "late" and -4 for "好", each alone.
fn text_score() -> TextScore {
    let word = |text| {
        let mut buckets = Vec::new();
        for_each_ngram(text, |bucket| buckets.push(bucket));
        // The whole text comes last, after its only word.
        buckets[buckets.len() - 2]
    };
    let mut terms = [(word("late"), 3.0, 9.0), (word("好"), 4.0, -16.0)];
    terms.sort_by_key(|term| term.0);
    TextScore {
        source: 4,
        width: 1,
        vocabulary: Vocabulary::new(terms.map(|term| term.0).into()),
        sizes: terms.map(|term| term.1).into(),
        weights: terms.map(|term| term.2).into(),
        held_out_error: 0.5,
    }
}

/// One stump for each derived feature, which adds its own bit if that reaches a threshold.
pub fn with_every_kind() -> ModelParts {
    let term = |source, centre| Term { source, level: None, centre, scale: 0.5 };
    let linear =
        Linear { terms: vec![term(2, 10.0), term(3, 0.0)], width: 1, weights: vec![3.0, 1.0] };
    let derived = [
        ("hour(sent)", 13.0, Derived::DatePart { source: 0, part: DatePart::TimeOfDay }),
        ("weekday(sent)", 5.0, Derived::DatePart { source: 0, part: DatePart::Weekday }),
        ("days(due - sent)", 2.0, Derived::DateDifference { sources: [1, 0] }),
        (
            "price / area",
            3.0,
            Derived::Pair { sources: [2, 3], operation: Operation::Ratio, first_share: 0.5 },
        ),
        ("score(2 columns)", 5.0, Derived::Linear(linear)),
        ("score(remark)", -1.5, Derived::TextScore(text_score())),
        ("length(remark)", 5.0, Derived::TextLength { source: 4 }),
    ];
    // Counted from 1970, an `f32` of days cannot tell 12:59:59 from 13:00.
    let date = Kind::Timestamp { origin: 0 };
    let kinds = [date.clone(), date, Kind::Number, Kind::Number, Kind::Category([].into())];
    let mut fields =
        Vec::from_iter(INPUTS.into_iter().zip(kinds).map(|(name, kind)| Field::new(name, kind)));
    fields[4].notation.text = Some(TextUse::Free);
    fields.extend(derived.iter().map(|(name, ..)| Field::new(*name, Kind::Number)));
    let tests = (5..).zip(&derived).map(|(at, own)| (at, Rule::Below(own.1), Side::Left));
    let mut parts = answers(fields, tests.collect());
    parts.derived = derived.map(|(.., own)| own).into();
    parts
}

const CELLS: [[&str; 5]; 4] = [
    ["2024-06-01 13:00:00", "2024-06-03 13:00:00", "12", "4", "LATE, 好"],
    ["2024-05-31 12:59:59", "2024-06-02 12:59:58", "11", "4", " 好 好  "],
    ["2024-06-01T01:00:00+02:00", "", "12", "0", "new"],
    ["", "2024-06-03", "", "12", "N/A"],
];
const BITS: [f32; 4] = [0b111_1111 as f32, 0.0, 0b010_0001 as f32, 0b001_0000 as f32];

pub fn rows() -> [[(&'static str, Cell<'static>); 5]; 4] {
    CELLS.map(|row| std::array::from_fn(|at| (INPUTS[at], Cell::Text(row[at]))))
}

fn table() -> Table {
    let add = |table: boskage_gbdt_model::TableBuilder, at: usize| {
        table.categories(INPUTS[at], CELLS.map(|row| row[at]))
    };
    (0..5).rev().fold(Table::builder(), add).build().unwrap()
}

fn margins(parts: ModelParts) -> Vec<f32> {
    Model::new(parts).unwrap().margins(table()).unwrap().column(0).to_vec()
}

#[test]
fn tables_and_rows_by_name_give_each_kind_its_documented_value() {
    assert_eq!(margins(with_every_kind()), BITS);
    let model = Model::new(with_every_kind()).unwrap();
    let (scorer, mut out) = (model.row_scorer(), [0.0_f32]);
    assert_eq!(
        rows().map(|row| scorer.predict_pairs(row, &mut out).map(|()| out[0]).unwrap()),
        BITS
    );
    let aligned = table().align(model.schema()).unwrap();
    assert!(aligned.unseen.is_empty());
    let many = aligned.table.take(&[3, 2, 1, 0].repeat(400)).slice(1..1600);
    assert_eq!(
        model.margins(&many).unwrap().column(0).to_vec()[1596..],
        [BITS[2], BITS[1], BITS[0]]
    );
}

#[test]
fn an_array_gives_dates_their_parts_but_cannot_give_free_text() {
    let mut parts = with_every_kind();
    let numbers = [[19_875.0 + 13.0 / 24.0, f64::NAN, 0.0, 1.0, 0.0]];
    assert_refused(Model::new(parts.clone()).unwrap().margins(&numbers), "text of \"remark\"");
    parts.rounds.truncate(2);
    assert_eq!(parts.prune(), ["remark"]);
    let (model, wide) =
        (Model::new(parts).unwrap(), [numbers[0].first_chunk::<4>().copied().unwrap()]);
    assert_eq!(model.margins(&wide).unwrap()[[0, 0]], 3.0);
}

#[test]
fn the_hour_of_unix_seconds_is_that_of_the_exact_number_by_every_route() {
    const ONE_PM: f64 = 1_717_246_800.0;
    let mut field = Field::new("at", Kind::Number);
    field.coding = Coding::Shift(1e9);
    field.notation.markers.add("-1".into());
    let mut parts = with_every_kind();
    parts.schema = Schema::new(vec![field, Field::new("hour(at)", Kind::Number)]);
    parts.derived.truncate(1);
    parts.rounds.truncate(1);
    parts.rounds[0][0].nodes[0].split.as_mut().unwrap().feature = 1;
    let model = Model::new(parts).unwrap();
    // As a number, the marker would be a second before midnight.
    let (seconds, expected) = ([ONE_PM, ONE_PM - 1.0, -1.0, 50_000.0], [1.0, 0.0, 0.0, 1.0]);
    let table = Table::builder().numbers("at", seconds).build().unwrap();
    assert_eq!(model.margins(table).unwrap().column(0).to_vec(), expected);
    assert_eq!(model.margins(&seconds.map(|at| [at])).unwrap().column(0).to_vec(), expected);
    let (scorer, mut out) = (model.row_scorer(), [0.0_f32]);
    let by_name = |at: f64| scorer.predict_pairs([("at", at)], &mut out).map(|()| out[0]).unwrap();
    assert_eq!(seconds.map(by_name), expected);
    let sparse = Csr::new(vec![0, 1, 2], vec![0, 0], vec![46_799.0, 46_800.0], 1).unwrap();
    assert_eq!(model.margins(sparse).unwrap().column(0).to_vec(), [0.0, 1.0]);
}

#[test]
fn credit_goes_to_the_columns_that_users_gave() {
    let model = Model::new(with_every_kind()).unwrap();
    let values = model.scorer().shap(table()).unwrap();
    // Each stump's bit is half bias and half credit. The weights 3 and 1 share as 9 to 1.
    let expected = [0.5 + 1.0 + 1.0, 1.0, 2.0 + 7.2, 2.0 + 0.8, 16.0 + 32.0, 63.5];
    assert!(
        values.iter().zip(expected).all(|(own, expected)| (own - expected).abs() < 1e-4),
        "{values}"
    );
    let squares = model.scorer().interactions(table()).unwrap();
    assert!((squares.sum_axis(Axis(3)) - values).iter().all(|gap| gap.abs() < 1e-4));
    assert!(model.importance().iter().map(|of| &of.feature).eq(INPUTS));
    assert!(model.dump_tree(1).unwrap().contains("weekday(sent) < 5?"));
}

/// The stored hashes also show that no release cuts or hashes a text in another way.
#[test]
fn the_file_holds_every_kind_and_keeps_its_bytes() {
    stored("version-2-derived.bsk", with_every_kind());
}

#[test]
fn a_derivation_that_does_not_suit_its_inputs_is_refused() {
    let linear = |source, weights| {
        let terms = vec![Term { source, level: None, centre: 0.0, scale: 1.0 }];
        Derived::Linear(Linear { terms, width: 1, weights })
    };
    let unsound = [
        Derived::DatePart { source: 4, part: DatePart::Weekday },
        Derived::DateDifference { sources: [0, 0] },
        Derived::Pair { sources: [2, 5], operation: Operation::Sum, first_share: 0.5 },
        Derived::TextLength { source: 0 },
        linear(4, vec![1.0]),
        linear(2, vec![]),
        linear(2, vec![f32::MAX]),
        Derived::TextScore(TextScore { sizes: [0.0, 1.0].into(), ..text_score() }),
        Derived::TextScore(TextScore { weights: [1.0].into(), ..text_score() }),
        Derived::TextScore(TextScore {
            vocabulary: Vocabulary::new(vec![1, 1 << 21]),
            ..text_score()
        }),
    ];
    for derived in unsound {
        let mut parts = with_every_kind();
        parts.derived[0] = derived;
        assert_refused(Model::new(parts), "derived feature 0 does not suit");
    }
}

#[test]
fn members_share_their_derived_features_and_an_export_refuses_only_those_in_use() {
    let member = |rounds: std::ops::Range<usize>| {
        let mut parts = with_every_kind();
        parts.rounds = parts.rounds.drain(rounds).collect();
        parts
    };
    let (mut joint, mut other) = (member(4..7), member(0..6));
    assert!(joint.prune().is_empty() && other.prune().is_empty());
    assert_eq!([joint.derived.len(), other.derived.len()], [3, 6]);
    let rounds = joint.adopt(other);
    joint.rounds.extend(rounds.into_iter().take(4));
    assert_eq!((joint.derived.len(), margins(joint)), (7, BITS.to_vec()));

    let export = |rounds| Model::new(member(rounds)).unwrap().export(Format::XgboostJson);
    assert_refused(export(1..7), "weekday(sent), days(due - sent), price / area and 3 more");
    assert!(export(0..0).is_ok());
}

#[test]
fn a_pair_credits_each_number_by_how_far_it_moves_the_result() {
    let spread = |from: f32, step: f32| Vec::from_iter((0..100).map(|at| from + step * at as f32));
    let share = |operation: Operation, both| operation.first_share(both);
    assert!(share(Operation::Sum, [spread(900.0, 1.0), spread(0.0, 0.01)]) > 0.999);
    assert_eq!(share(Operation::Difference, [spread(900.0, 1.0), spread(0.0, 1.0)]), 0.5);
    assert!(share(Operation::Ratio, [spread(900.0, 1.0), spread(1.0, 0.01)]) < 0.05);
    assert_eq!(share(Operation::Product, [spread(1.0, 1.0), spread(-55.0, 1.0)]), 0.5);
    assert_eq!(share(Operation::Sum, [vec![f32::NAN], spread(0.0, 1.0)]), 0.5);
}
