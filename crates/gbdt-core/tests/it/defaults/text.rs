//! Text is learnt from by its n-grams, without a leak and without being stored.

use boskage_gbdt_core::Model;
use boskage_gbdt_core::task::{Plan, Roles, Task, Valid};
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Kind, Table};

use super::{Draws, continued, effect, loss, same_everywhere};
use crate::common::{ours, rounds, task, xgboost};

/// The first letter of an alphabet, and what stands between its words.
type Script = (char, &'static str);
const LATIN: Script = ('a', " ");

fn word(code: u64, (first, space): Script) -> String {
    let (letters, alphabet) = if space.is_empty() { (2, 500) } else { (6, 26) };
    let letter = |at| char::from_u32(first as u32 + Key::new(code).below(at, alphabet) as u32);
    (0..letters).filter_map(letter).collect()
}

/// Texts of `words` words from `vocabulary`. The label is `signal` times their effects, whose sum
/// has a deviation of 0.58, and noise of that deviation times `noise`.
fn remarks(
    draws: Draws,
    script: Script,
    [words, vocabulary]: [u64; 2],
    [signal, noise]: [f32; 2],
) -> Table {
    let codes = Vec::from_iter((0..words).map(|at| draws.codes(at, vocabulary)));
    let text =
        |row: usize| Vec::from_iter(codes.iter().map(|all| word(all[row], script))).join(script.1);
    let (scale, errors) = (signal / (words as f32).sqrt(), draws.noise(99));
    let y = draws.each(|row| {
        scale * codes.iter().map(|all| effect(all[row])).sum::<f32>() + noise * errors[row]
    });
    Table::builder()
        .categories("remark", (0..draws.rows).map(text))
        .numbers("y", y)
        .build()
        .unwrap()
}

fn sentences(seed: u64, rows: usize) -> Table {
    remarks(Draws { seed, rows }, LATIN, [6, 200], [1.0, 0.5])
}

fn fit(table: &Table, count: usize) -> Model {
    task(table).train(&ours("max_leaves=6 eta=0.2"), &rounds(count)).unwrap().model
}

#[test]
fn words_are_learnt_in_any_script_and_none_is_stored() {
    for script in [LATIN, ('а', " "), ('一', "")] {
        let rows = |seed| remarks(Draws { seed, rows: 800 }, script, [6, 60], [1.0, 0.2]);
        let model = fit(&rows(0), 30);
        // A constant has 0.59, and the noise alone 0.12.
        assert!(loss(&model, &rows(1)) < 0.25, "{script:?}: {}", loss(&model, &rows(1)));
        let bytes = model.to_bytes();
        let is_stored = |word: String| bytes.windows(word.len()).any(|own| own == word.as_bytes());
        assert!(!(0..60).map(|code| word(code, script)).any(is_stored));
    }
}

#[test]
fn a_rows_own_label_never_reaches_its_score() {
    // So many words could fit any labels, and trees would then trust the score.
    let rows = |seed, signal| remarks(Draws { seed, rows: 600 }, LATIN, [8, 1500], [signal, 1.0]);
    for signal in [0.0, 0.6] {
        let constant = loss(&fit(&rows(0, signal), 0), &rows(1, signal));
        assert!(loss(&fit(&rows(0, signal), 10), &rows(1, signal)) < 1.03 * constant);
    }
}

#[test]
fn one_huge_label_or_a_constant_one_does_not_spoil_the_score() {
    let (table, fresh) = (sentences(0, 600), sentences(1, 600));
    let relabelled = |label: &dyn Fn(usize, f32) -> f32| {
        let labels = table.values(1).iter().enumerate().map(|(row, &own)| label(row, own));
        let labels = Table::builder().numbers("y", labels).build().unwrap();
        table.select([0]).beside(&labels).unwrap()
    };
    let spoilt = relabelled(&|row, own| if row == 7 { 300.0 } else { own });
    let params = ours("objective=reg:absoluteerror max_leaves=6 eta=0.2");
    let error = |rows: &Table| {
        let task = Task::new(rows, &Roles::label("y"), params.objective()).unwrap();
        loss(&task.train(&params, &rounds(20)).unwrap().model, &fresh)
    };
    assert!(error(&spoilt) < 1.1 * error(&table), "{} {}", error(&spoilt), error(&table));
    assert!(error(&relabelled(&|_, _| 2.5)).is_finite());
}

#[test]
fn a_dirty_category_stays_one_and_its_unseen_names_score_by_their_words() {
    let titles = |seed| remarks(Draws { seed, rows: 1500 }, LATIN, [2, 25], [1.0, 0.2]);
    let (table, fresh) = (titles(0), titles(1));
    let model = fit(&table, 30);
    assert_eq!(model.schema().fields()[0].kind, table.schema().fields()[0].kind);
    let codes = fresh.align(&table.select([0]).schema().clone()).unwrap().table;
    let unseen = Vec::from_iter((0..fresh.rows()).filter(|&row| codes.values(0)[row].is_nan()));
    assert!(unseen.len() > 50 && loss(&model, &fresh.take(&unseen)) < 0.3);
}

#[test]
fn a_column_is_text_if_it_is_said_to_be_but_is_not_guessed_under_the_preset() {
    let table = remarks(Draws { seed: 0, rows: 300 }, LATIN, [1, 10], [1.0, 0.1]);
    let (preset, text) = (xgboost(""), vec!["remark".to_owned()]);
    let said = Task::new(&table, &Roles { text, ..Roles::label("y") }, None).unwrap();
    let model = said.train(&preset, &rounds(20)).unwrap().model;
    assert!(
        model.schema().fields()[0].kind == Kind::Category([].into()) && loss(&model, &table) < 0.1
    );
    let refusal = said.train(&ours("interaction_constraints=[[remark]]"), &rounds(1)).unwrap_err();
    assert!(refusal.to_string().contains("cannot be read as text under interaction_constraints"));

    assert!(fit(&table, 1).parts().derived.is_empty());
    let guessed = task(&sentences(0, 300)).train(&preset, &rounds(1)).unwrap().model;
    assert!(guessed.parts().derived.is_empty());
}

#[test]
fn threads_pages_and_ranks_give_one_model_and_an_honest_score() {
    // Enough texts for the threads to divide them.
    let (table, fresh) =
        (remarks(Draws { seed: 0, rows: 4500 }, LATIN, [3, 60], [1.0, 0.5]), sentences(1, 300));
    let valid = task(&table).sibling(&fresh, &Roles::label("y")).unwrap();
    let trained =
        same_everywhere(&table, "", Plan { valid: Some(Valid::Rows(&valid)), ..rounds(4) });
    assert_eq!(trained.validation.unwrap().scores["rmse"], loss(&trained.model, &fresh));
}

#[test]
fn a_continued_model_does_not_learn_from_scores_that_saw_their_labels() {
    let (table, fresh) = (sentences(0, 500), sentences(9, 1500));
    let half = fit(&table, 8);
    let continued = |table: &Table, count| continued(&half, table, "max_leaves=6 eta=0.2", count);
    assert!(continued(&table, 8) == fit(&table, 16));
    let whole = loss(&fit(&table, 16), &fresh);
    for rows in [sentences(0, 550), sentences(1, 500)] {
        let model = continued(&rows, 8);
        assert!(model.schema() == half.schema() && model.parts().derived == half.parts().derived);
        assert!(loss(&model, &fresh) < 1.02 * whole, "{} against {whole}", loss(&model, &fresh));
    }
}
