//! Our side of `benches/metrics.py`: given `--serve FOLDER`, reads that script's columns, and for
//! each case named on standard input prints the seconds taken and the value.

use std::error::Error;
use std::time::Instant;

use boskage_metrics::*;

fn main() -> Result<(), Box<dyn Error>> {
    let Some(folder) = std::env::args().skip_while(|word| word != "--serve").nth(1) else {
        println!("run `python benches/metrics.py` for this comparison");
        return Ok(());
    };
    let read = |name: &str| std::fs::read(format!("{folder}/{name}"));
    let floats = |name| read(name).map(|bytes| bytemuck::pod_collect_to_vec::<u8, f64>(&bytes));
    let whole = |name| read(name).map(|bytes| bytemuck::pod_collect_to_vec::<u8, i64>(&bytes));
    let (scores, weights, labels) = (floats("scores")?, floats("weights")?, whole("labels")?);
    let (predicted, actual) = (whole("predicted")?, whole("actual")?);
    let (binary, classes) = (Batch::new(&scores, &labels), Batch::new(&predicted, &actual));

    for case in std::io::stdin().lines() {
        let start = Instant::now();
        let value = match &*case? {
            "auc" => Area::roc_auc().of(&binary)?,
            "weighted auc" => Area::roc_auc().of(&binary.clone().weights(&weights))?,
            "average precision" => Area::average_precision().of(&binary)?,
            "log loss" => Mean::log_loss(Scores::Probabilities).of(&binary)?,
            "rmse" => Mean::rmse().of(&binary)?,
            "r2" => Moments::r2().of(&binary)?,
            "confusion" => ConfusionMatrix::new(Task::multiclass(19))?.of(&classes)?.diag().sum(),
            other => return Err(format!("there is no case {other:?}").into()),
        };
        println!("{} {value}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
