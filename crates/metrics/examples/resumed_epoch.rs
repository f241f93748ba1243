//! Scores a classifier a batch at a time, saves the state halfway and carries on from the text.

use boskage_metrics::{
    Area, Batch, Collection, ConfusionMatrix, Error, Mean, Metric, Scores, Task,
};

fn main() -> Result<(), Error> {
    let labels: Vec<bool> = (0..1000).map(|row| row % 3 == 0).collect();
    let logit = |(row, &label)| f64::from(label) * 3.0 - 1.5 + 2.0 * f64::from(row).sin();
    let logits: Vec<f64> = (0_u32..).zip(&labels).map(logit).collect();

    let scores = Collection::new()
        .with("auc", Area::roc_auc())?
        .with("log loss", Mean::log_loss(Scores::Logits))?;
    let mut metrics = (scores, ConfusionMatrix::new(Task::binary(0.0))?);

    for (step, (logits, labels)) in logits.chunks(250).zip(labels.chunks(250)).enumerate() {
        let (batch_scores, _) = metrics.forward(&Batch::new(logits, labels))?;
        println!("step {step}: {batch_scores:.4?}");
        if step == 1 {
            metrics = Metric::from_json(&metrics.to_json()?)?;
        }
    }

    let (scores, matrix) = metrics.compute();
    println!("epoch:  {scores:.4?}\n{matrix}");
    // The bits are those of one large batch.
    assert_eq!((scores, matrix), metrics.of(&Batch::new(&logits, &labels))?);
    Ok(())
}
