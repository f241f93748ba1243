//! Every way of scoring gives the bits of the plainest walk.

use std::collections::HashSet;

use boskage_tensor_core::simd::{Level, Simd};
use boskage_tensor_core::{Schema, Table};
use ndarray::{Array2, Axis, s};

use super::{InputRows, Layout, sliced};
use crate::arbitrary::{Draws, plain_leaf, sparse, with_derived_columns};
use crate::{Features, IntoFeatures, Model};

fn plain_margins(model: &Model, x: &Array2<f32>, rounds: std::ops::Range<usize>) -> Array2<f32> {
    Array2::from_shape_fn((x.nrows(), model.outputs()), |(row, output)| {
        let trees = model.parts().rounds[rounds.clone()].iter().flatten();
        let own = trees.filter(|tree| tree.outputs().contains(&output));
        let leaves = own.map(|tree| {
            tree.values(plain_leaf(model, tree, x.row(row)))[output - tree.output as usize]
        });
        leaves.fold(model.parts().intercepts[output], |sum, leaf| sum + leaf)
    })
}

fn case(seed: u64, rows: usize) -> (Model, Array2<f32>) {
    let mut draws = Draws::new(seed);
    let features = [1, 3, 7, 20][draws.below(4)];
    let leaves = [2, 9, 40, 130, 300, 700][draws.below(6)];
    (draws.model(features, 9, leaves), draws.rows(rows, features))
}

#[test]
fn slices_match_the_plain_walk_on_every_instruction_set() {
    for seed in 0..48 {
        let (model, x) = case(seed, [sliced::BLOCK, 77, 1][seed as usize % 3]);
        let (matrix, expected) = (sparse(&model, &x), plain_margins(&model, &x, 0..model.rounds()));
        for simd in Simd::available() {
            for features in [Features::from(&x), Features::from(&matrix)] {
                let mut margins = model.parts().intercepts.repeat(x.nrows());
                let given = features.into_given().unwrap();
                let scorer = model.scorer();
                let rows = InputRows::new(&scorer, &given).unwrap();
                let block = rows.block(0..x.nrows()).unwrap();
                model.sliced().unwrap().add_margins(
                    simd,
                    0..model.trees().count(),
                    &block,
                    &mut margins,
                );
                assert_eq!(margins, expected.as_slice().unwrap(), "seed {seed}, {simd:?}");
            }
        }
    }
}

#[test]
fn every_form_of_input_and_size_of_batch_gives_the_same_margins() {
    for seed in 100..124 {
        let (model, x) = case(seed, [17, 140, 1100][seed as usize % 3]);
        let columns = model.schema().fields().iter().zip(x.columns()).collect::<Vec<_>>();
        let table = columns.into_iter().rev().fold(Table::builder(), |table, (field, values)| {
            table.column(&field.name, field.kind.clone(), values.to_vec())
        });
        let (table, matrix) = (table.build().unwrap(), sparse(&model, &x));
        let by_column = x.t().as_standard_layout().into_owned();
        let spaced = Array2::from_shape_fn((x.nrows(), 2 * x.ncols()), |(r, c)| x[[r, c / 2]]);
        let forms: [Features<'_>; 5] = [
            (&x).into(),
            (&table).into(),
            (&matrix).into(),
            by_column.t().into(),
            spaced.slice(s![.., ..;2]).into(),
        ];
        for rounds in [0..9, 2..5, 4..4] {
            let expected = plain_margins(&model, &x, rounds.clone());
            for features in forms {
                let margins = model.scorer().rounds(rounds.clone()).margins(features).unwrap();
                assert_eq!(margins, expected, "seed {seed}, rounds {rounds:?}");
            }
        }
    }
}

#[test]
fn single_rows_and_leaf_indices_match_the_plain_walk() {
    for seed in 200..232 {
        let (model, x) = case(seed, 150);
        let expected = plain_margins(&model, &x, 0..model.rounds());
        let leaves = model.scorer().leaves(&x).unwrap();
        let mut margins = vec![0.0; model.outputs()];
        for (at, row) in x.rows().into_iter().enumerate() {
            model.margins_row(row.as_slice().unwrap(), &mut margins).unwrap();
            assert_eq!(margins, expected.row(at).to_vec(), "seed {seed}");
            let plain = model.trees().map(|tree| plain_leaf(&model, tree, row) as u32);
            assert!(plain.eq(leaves.row(at).iter().copied()), "seed {seed}");
        }
    }
}

#[test]
fn every_form_of_walker_matches_the_plain_walk_over_many_groups_of_trees() {
    let mut forms = HashSet::new();
    for seed in 400..460 {
        let mut draws = Draws::new(seed);
        // Two features have no categories, and the finest thresholds need several rankers.
        let features = [2, 2, 5, 10][draws.below(4)];
        let leaves = [1, 6, 60][draws.below(3)];
        let (model, x) = (draws.model(features, 150, leaves), draws.rows(40, features));
        // Further columns make the keys lazy, and then the slots too large for short steps.
        let (model, x) = widened(model, &x, [0, 0, 0, 8000, 40_000][seed as usize % 5]);
        forms.insert(model.walker().form());
        for rounds in [0..150, 3..141, 70..70] {
            let expected = plain_margins(&model, &x, rounds.clone());
            let scorer = model.scorer().rounds(rounds);
            let (trees, rows) =
                (scorer.trees().unwrap(), InputRows::of_features(&scorer, x.view()));
            let block = rows.block(0..x.nrows()).unwrap();
            for simd in Simd::available() {
                let mut margins = model.parts().intercepts.repeat(x.nrows());
                model.walker().add_block(simd, trees.clone(), &block, &mut margins);
                assert_eq!(margins, expected.as_slice().unwrap(), "seed {seed}, {simd:?}");
            }
        }
    }
    assert_eq!(forms.len(), if Simd::detect().level() == Level::Plain { 2 } else { 4 });
}

/// The same model and rows, with further columns that no tree tests.
fn widened(model: Model, x: &Array2<f32>, more: usize) -> (Model, Array2<f32>) {
    let mut parts = model.into_parts();
    parts.schema = Schema::new([parts.schema.fields(), Schema::numbered(more).fields()].concat());
    let x = ndarray::concatenate![Axis(1), *x, Array2::zeros((x.nrows(), more))];
    (Model::new(parts).unwrap(), x.as_standard_layout().into_owned())
}

#[test]
fn derived_features_are_as_documented_by_every_route_and_their_shap_values_add_up() {
    for seed in 300..316 {
        let mut draws = Draws::new(seed);
        let plain = draws.model(5, 6, 30);
        let (model, x) = (draws.deriving(&plain), draws.rows([9, 1100, 40][seed as usize % 3], 3));
        assert_eq!(Model::from_bytes(&model.to_bytes()).unwrap(), model);
        let expected = plain_margins(&model, &with_derived_columns(&model, &x), 0..model.rounds());
        assert_eq!(model.margins(&x).unwrap(), expected, "seed {seed}");
        assert_eq!(model.margins(sparse(&model, &x)).unwrap(), expected, "seed {seed}");
        let mut margins = vec![0.0; model.outputs()];
        model.margins_row(x.row(0).as_slice().unwrap(), &mut margins).unwrap();
        assert_eq!(margins, expected.row(0).to_vec(), "seed {seed}");
        let gaps = model.scorer().shap(&x).unwrap().sum_axis(Axis(2)) - expected;
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-4), "seed {seed}");
    }
}

#[test]
fn trees_that_are_too_large_to_slice_are_walked() {
    let mut draws = Draws::new(3);
    let (model, x) = (draws.model(5, 4, 100_000), draws.rows(140, 5));
    assert!(model.sliced().is_none() && matches!(model.layout_for(x.nrows()), Layout::Walker(_)));
    assert_eq!(model.margins(&x).unwrap(), plain_margins(&model, &x, 0..4));
}
