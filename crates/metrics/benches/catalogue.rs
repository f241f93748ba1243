//! Each family of metrics on a small batch and a large one.

use boskage_metrics::*;
use boskage_tensor_core::random::Key;
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

fn catalogue(c: &mut Criterion) {
    for rows in [1_000, 1_000_000] {
        let draw = |seed| (0..rows as u64).map(move |row| Key::new(seed).unit(row) as f32);
        let (scores, weights): (Vec<f32>, Vec<f32>) = (draw(0).collect(), draw(1).collect());
        let labels: Vec<bool> =
            draw(2).zip(&scores).map(|(chance, &score)| chance < score).collect();
        let [predicted, actual]: [Vec<u8>; 2] =
            [3, 4].map(|seed| draw(seed).map(|share| (share * 18.99) as u8).collect());
        let queries = vec![50; rows / 50];
        let binary = Batch::new(&scores, &labels);
        let (weighted, classes) =
            (binary.clone().weights(&weights), Batch::new(&predicted, &actual));

        let iou = ClassScore::new(Task::multiclass(19), Score::Iou(Average::Macro)).unwrap();
        let cases: [(&str, AnyMetric, &Batch<'_>); _] = [
            ("rmse", Mean::rmse().into(), &binary),
            ("log loss", Mean::log_loss(Scores::Probabilities).into(), &binary),
            ("log loss, weighted", Mean::log_loss(Scores::Probabilities).into(), &weighted),
            ("r2", Moments::r2().into(), &binary),
            ("auc", Area::roc_auc().into(), &binary),
            ("auc, weighted", Area::roc_auc().into(), &weighted),
            (
                "auc, binned",
                Area::roc_auc().binned(256, Scores::Probabilities).unwrap().into(),
                &binary,
            ),
            ("iou", iou.into(), &classes),
            ("spearman", Ordered::spearman().into(), &binary),
            ("ndcg", Ranking::ndcg_exponential().into(), &binary.clone().groups(&queries)),
        ];
        for (name, metric, batch) in cases {
            let mut group = c.benchmark_group(name);
            group.throughput(Throughput::Elements(rows as u64));
            group.bench_function(BenchmarkId::from_parameter(rows), |b| {
                b.iter(|| metric.of(batch).unwrap())
            });
        }
    }
}

criterion_group!(benches, catalogue);
criterion_main!(benches);
