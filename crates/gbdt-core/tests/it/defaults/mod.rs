//! Training with no settings.

mod averages;
mod categories;
mod choices;
mod continuing;
mod dates;
mod honesty;
mod plans;
mod sameness;
mod scale;
mod search;
mod shares;
mod statistics;
mod text;

use boskage_gbdt_core::task::{Input, Plan, Roles, Task, Trained};
use boskage_gbdt_core::{Checkpoint, Cpu, MemoryLimit, Model, Streamed};
use boskage_tensor_core::collective::run_in_process;
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Table, TableBuilder};

use crate::common::{low_effort, ours, rounds, task};

/// Independent draws, each stream of each seed its own.
#[derive(Clone, Copy)]
struct Draws {
    seed: u64,
    rows: usize,
}

impl Draws {
    fn codes(self, stream: u64, levels: u64) -> Vec<u64> {
        let key = Key::new(self.seed).child(stream);
        (0..self.rows as u64).map(|row| key.below(row, levels)).collect()
    }

    /// Even between -1 and 1.
    fn noise(self, stream: u64) -> Vec<f32> {
        self.codes(stream, 2001).into_iter().map(|code| code as f32 / 1000.0 - 1.0).collect()
    }

    fn each(self, value: impl Fn(usize) -> f32) -> Vec<f32> {
        (0..self.rows).map(value).collect()
    }
}

/// What a category adds to the label, between -1 and 1. It is the same for every seed.
fn effect(code: u64) -> f32 {
    2.0 * Key::new(99).unit(code) as f32 - 1.0
}

fn with_names(table: TableBuilder, column: &str, codes: &[u64]) -> TableBuilder {
    let names = Vec::from_iter(codes.iter().map(|code| format!("{column}{code}")));
    table.categories(column, names.iter().map(String::as_str))
}

/// The label is `x`, the effect of one of 300 shops, and noise whose deviation is 0.58.
fn shops(draws: Draws) -> TableBuilder {
    let (x, shop, noise) = (draws.noise(0), draws.codes(1, 300), draws.noise(2));
    let y = draws.each(|row| x[row] + effect(shop[row]) + noise[row]);
    with_names(Table::builder().numbers("x", x), "shop", &shop).numbers("y", y)
}

/// The label is the effect of the pair of one of 40 users and one of 40 items, and a little noise.
fn pairs(draws: Draws) -> Table {
    let (user, item, noise) = (draws.codes(0, 40), draws.codes(1, 40), draws.noise(2));
    let y = draws.each(|row| effect(user[row] * 40 + item[row]) + noise[row] / 4.0);
    let table = with_names(with_names(Table::builder(), "user", &user), "item", &item);
    table.numbers("x", draws.noise(3)).numbers("y", y).build().unwrap()
}

fn train(table: &Table, settings: &str) -> Trained {
    task(table).train(&ours(settings), &low_effort()).unwrap()
}

/// The objective's own metric.
fn loss(model: &Model, table: &Table) -> f64 {
    Task::for_model(model, table, &Roles::label("y")).unwrap().evaluate(model, &[]).unwrap().0[0].1
}

/// The model after some more rounds on these rows.
fn continued(model: &Model, table: &Table, settings: &str, more: usize) -> Model {
    let task = Task::for_model(model, table, &Roles::label("y")).unwrap();
    task.train(&ours(settings), &Plan { continuing: Some(model), ..rounds(more) }).unwrap().model
}

/// Trains on one thread, and expects the same model and scores from several, from a stream in pages
/// on disk, from a checkpoint and from ranks.
fn same_everywhere(table: &Table, settings: &str, plan: Plan<'_>) -> Trained {
    let on = |task: &Task<'_>, threads: usize, plan: Plan<'_>| {
        task.train(&ours(&format!("{settings} threads={threads}")), &plan).unwrap()
    };
    let (in_memory, source) = (task(table), Streamed::new(table.clone()).unwrap());
    let streamed = Task::new(Input::streamed(&source, None), &Roles::label("y"), None).unwrap();
    let expected = on(&in_memory, 1, plan);
    let assert_same = |found: Trained, case: &str| {
        assert!(found.model.to_bytes() == expected.model.to_bytes(), "{case}");
        let [found, expected] =
            [&found, &expected].map(|own| own.validation.as_ref().map(|own| &own.scores));
        assert_eq!(found, expected, "{case}");
    };
    assert_same(on(&in_memory, 3, plan), "threads");

    let cpu = Cpu::new().page_rows(table.rows().div_ceil(4));
    let limit = MemoryLimit::new(8 << 30).spilling_all();
    let paged = Plan { device: Some(&cpu), memory: Some(&limit), ..plan };
    let file = tempfile::NamedTempFile::new().unwrap();
    for (task, plan, is_resumed) in
        [(&streamed, paged, false), (&streamed, paged, true), (&in_memory, plan, true)]
    {
        let checkpoint = Checkpoint::new(file.path());
        assert_same(
            on(task, 1, Plan { checkpoint: Some(&checkpoint), ..plan }),
            "pages and checkpoints",
        );
        assert_eq!(checkpoint.rounds_found() > 0, is_resumed);
    }
    for task in [&in_memory, &streamed] {
        run_in_process(2, |job| {
            assert_same(on(task, 1, Plan { collective: Some(job), ..plan }), "ranks")
        });
    }
    expected
}
