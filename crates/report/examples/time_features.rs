//! Times one job of `benches/features.py` on a table in memory, and prints its seconds.
//!
//! `time_features JOB MODEL TABLE`

use std::hint::black_box;
use std::time::Instant;

use boskage_report::evaluation_html;
use boskage_report::pipeline::gbdt::task::Effort;
use boskage_report::pipeline::table::TableReader;
use boskage_report::pipeline::{
    Context, EvalOptions, Format, Model, ScoreOptions, Scoring, Table, TrainOptions,
    cross_validate, train,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn run(job: &str, model: &Model, table: &Table) -> Result<()> {
    let context = &Context::new();
    let scoring = || Scoring::new(model, table, &ScoreOptions::default(), context);
    let medium = TrainOptions::label("y");
    let low = TrainOptions { effort: Effort::Low, ..medium.clone() };
    let more = TrainOptions { continue_from: Some(model.clone()), rounds: Some(50), ..low.clone() };
    let by_region = EvalOptions { by: Some("region".into()), ..EvalOptions::default() };
    let sampled = EvalOptions { keep_sample: true, ..EvalOptions::default() };
    match job {
        "train-low" => _ = black_box(train(table, &low, context)?),
        "train" => _ = black_box(train(table, &medium, context)?),
        "cv-low" => _ = black_box(cross_validate(table, &low, 3, &[], context)?),
        "continue" => _ = black_box(train(table, &more, context)?),
        "predict" => _ = black_box(scoring()?.predictions()?),
        "intervals" => _ = black_box(scoring()?.intervals(0.9)?),
        "explain" => _ = black_box(scoring()?.shap()?),
        "reasons" => _ = black_box(scoring()?.explanations(3)?),
        "eval" => _ = black_box(scoring()?.evaluate(&[])?),
        "eval-by" => _ = black_box(scoring()?.examine(&by_region)?),
        "report" => _ = black_box(evaluation_html(&scoring()?.examine(&sampled)?)?),
        "drift" => _ = black_box(scoring()?.drift()?),
        "onnx" => _ = black_box(model.export(Format::Onnx)?),
        _ => return Err(format!("there is no job {job}").into()),
    }
    Ok(())
}

fn main() -> Result<()> {
    let [_, job, model, data] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: time_features JOB MODEL TABLE".into());
    };
    let model = Model::load(model)?;
    let table = TableReader::new().open([data])?.read()?.table;
    // As in the script: the best of up to five runs, as far as they fit in half a second.
    let mut times = Vec::new();
    while times.len() < 5 && times.iter().sum::<f64>() < 0.5 {
        let start = Instant::now();
        run(job, &model, &table)?;
        times.push(start.elapsed().as_secs_f64());
    }
    println!("{}", times.into_iter().fold(f64::INFINITY, f64::min));
    Ok(())
}
