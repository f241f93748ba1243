//! Trains a two-layer network to tell the inside of a circle from the outside. Its parameters
//! live in an arena, metrics follow its progress, and its best epoch is kept in a checkpoint.
//!
//! ```text
//! cargo run --release -p boskage-mem-arena --features checkpoint --example network
//! ```

use std::error::Error;
use std::path::Path;

use boskage_mem_arena::{Arena, Handle};
use boskage_metrics::{Area, Batch, Collection, Mean, Metric, Scores};
use boskage_tensor_core::random::Key;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Ix0, Ix1, Ix2};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const HIDDEN: usize = 12;
const BATCH_ROWS: usize = 32;
const EPOCHS: usize = 12;
const LEARNING_RATE: f32 = 0.3;
const MOMENTUM: f32 = 0.9;

struct Network {
    arena: Arena,
    hidden: Handle<Ix2>,
    hidden_bias: Handle<Ix1>,
    output: Handle<Ix1>,
    output_bias: Handle<Ix0>,
}

impl Network {
    fn new() -> Result<Self> {
        let mut arena = Arena::new();
        let hidden = arena.add("hidden.weight", (2, HIDDEN))?;
        let hidden_bias = arena.add("hidden.bias", HIDDEN)?;
        let output = arena.add("output.weight", HIDDEN)?;
        let output_bias = arena.add("output.bias", ())?;
        arena.set_weights(&uniform(0, arena.used()))?;
        Ok(Self { arena, hidden, hidden_bias, output, output_bias })
    }

    /// The hidden layer's activations, and the logits.
    fn forward(&self, points: ArrayView2<f32>) -> (Array2<f32>, Array1<f32>) {
        let Self { arena, .. } = self;
        let inputs = points.dot(&arena.view(self.hidden)) + arena.view(self.hidden_bias);
        let activations = inputs.mapv(f32::tanh);
        let logits = activations.dot(&arena.view(self.output)) + arena.view(self.output_bias);
        (activations, logits)
    }

    /// Writes the gradients of the mean log loss, and returns the logits.
    fn backward(
        &mut self,
        points: ArrayView2<f32>,
        labels: ArrayView1<f32>,
    ) -> Result<Array1<f32>> {
        let (activations, logits) = self.forward(points);
        let d_logits = (logits.mapv(|z| 1.0 / (1.0 + (-z).exp())) - labels) / labels.len() as f32;
        let (output, mut d_output, mut d_output_bias, mut d_hidden, mut d_hidden_bias) =
            self.arena.views_mut((
                self.output,
                self.output.gradient(),
                self.output_bias.gradient(),
                self.hidden.gradient(),
                self.hidden_bias.gradient(),
            ))?;
        d_output.assign(&d_logits.dot(&activations));
        d_output_bias.fill(d_logits.sum());
        let d_inputs = activations.mapv(|a| 1.0 - a * a) * output * d_logits.insert_axis(Axis(1));
        d_hidden.assign(&points.t().dot(&d_inputs));
        d_hidden_bias.assign(&d_inputs.sum_axis(Axis(0)));
        Ok(logits)
    }

    /// One pass over every parameter, whatever its layer.
    fn step(&mut self, velocity: &mut [f32]) {
        for run in self.arena.trainable() {
            let parameters = run.weights.iter_mut().zip(run.gradients);
            for ((weight, gradient), velocity) in parameters.zip(&mut velocity[run.span]) {
                *velocity = MOMENTUM * *velocity + *gradient;
                *weight -= LEARNING_RATE * *velocity;
            }
        }
    }
}

/// Numbers from -1 to 1.
fn uniform(seed: u64, count: usize) -> Vec<f32> {
    (0..count as u64).map(|at| 2.0 * Key::new(seed).unit(at) as f32 - 1.0).collect()
}

fn circle(seed: u64, rows: usize) -> Result<(Array2<f32>, Array1<f32>)> {
    let points = Array2::from_shape_vec((rows, 2), uniform(seed, 2 * rows))?;
    let inside = points.map_axis(Axis(1), |point| f32::from(point.dot(&point) < 0.6));
    Ok((points, inside))
}

/// Returns the held-out AUC of the network that is restored from the checkpoint.
fn train(checkpoint: &Path) -> Result<f64> {
    let ((points, labels), (held_out, held_out_labels)) = (circle(1, 640)?, circle(2, 400)?);
    let validation = Collection::new()
        .with("loss", Mean::log_loss(Scores::Logits))?
        .with("auc", Area::roc_auc())?;
    let validate = |network: &Network| {
        validation.of(&Batch::new(&network.forward(held_out.view()).1, &held_out_labels))
    };

    let mut network = Network::new()?;
    let mut velocity = vec![0.0; network.arena.used()];
    let (mut training_loss, mut best_loss) = (Mean::log_loss(Scores::Logits), f64::INFINITY);
    for epoch in 1..=EPOCHS {
        let batches = points.axis_chunks_iter(Axis(0), BATCH_ROWS);
        for (points, labels) in batches.zip(labels.axis_chunks_iter(Axis(0), BATCH_ROWS)) {
            let logits = network.backward(points, labels)?;
            network.step(&mut velocity);
            training_loss.update(&Batch::new(&logits, labels))?;
        }
        let (loss, scores) = (training_loss.compute_and_reset(), validate(&network)?);
        println!("epoch {epoch:2}: training loss {loss:.4}, held out {scores:.4?}");
        if scores["loss"] < best_loss {
            best_loss = scores["loss"];
            network.arena.save(checkpoint, &[("epoch", &epoch.to_string())])?;
        }
    }

    let mut best = Network::new()?;
    let notes = best.arena.restore(checkpoint)?;
    let scores = validate(&best)?;
    println!("restored epoch {}: held out {scores:.4?}", notes["epoch"]);
    Ok(scores["auc"])
}

fn main() -> Result<()> {
    train(&tempfile::tempdir()?.path().join("best.safetensors")).map(drop)
}

#[test]
fn the_restored_network_has_learnt_the_circle() -> Result<()> {
    assert!(train(&tempfile::tempdir()?.path().join("best.safetensors"))? > 0.95);
    Ok(())
}
