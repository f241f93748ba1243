//! The arena beside separate ndarrays. Target: a step over 10,000 small slots is twice as fast.

use std::hint::black_box;

use boskage_mem_arena::{Arena, Handle, Pool};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use ndarray::{Array2, Ix2};

const SLOTS: usize = 10_000;
const LEARNING_RATE: f32 = 1e-3;

/// From 1 to 64 elements; 20 on average.
fn shape(slot: usize) -> (usize, usize) {
    (1 + slot % 8, 1 + slot / 8 % 8)
}

fn filled(slots: usize) -> (Arena, Vec<Handle<Ix2>>) {
    let mut arena = Arena::new();
    let handles =
        (0..slots).map(|slot| arena.add(&slot.to_string(), shape(slot)).unwrap()).collect();
    (arena, handles)
}

fn descend(weights: &mut [f32], gradients: &[f32]) {
    weights.iter_mut().zip(gradients).for_each(|(w, gradient)| *w -= LEARNING_RATE * gradient);
}

fn step(c: &mut Criterion) {
    let mut group = c.benchmark_group("step");
    let (mut arena, _) = filled(SLOTS);
    arena.rows_mut().1.fill(1.0);
    group.bench_function("arena", |b| {
        b.iter(|| {
            black_box(&mut arena).trainable().for_each(|run| descend(run.weights, run.gradients))
        });
    });
    let pair = |slot| (Array2::zeros(shape(slot)), Array2::ones(shape(slot)));
    let mut arrays: Vec<(Array2<f32>, Array2<f32>)> = (0..SLOTS).map(pair).collect();
    group.bench_function("ndarrays, scaled_add", |b| {
        b.iter(|| {
            black_box(&mut arrays).iter_mut().for_each(|(w, g)| w.scaled_add(-LEARNING_RATE, g))
        });
    });
    group.bench_function("ndarrays, as slices", |b| {
        b.iter(|| {
            for (weights, gradient) in black_box(&mut arrays) {
                descend(weights.as_slice_mut().unwrap(), gradient.as_slice().unwrap());
            }
        });
    });
}

fn slots(c: &mut Criterion) {
    for count in [100, 100_000] {
        let (arena, handles) = filled(count);
        c.bench_function(&format!("view/{count}"), |b| {
            b.iter(|| black_box(&arena).view(black_box(handles[count / 2])));
        });
        c.bench_with_input(BenchmarkId::new("add", count), &count, |b, &n| b.iter(|| filled(n)));
    }
}

fn pool(c: &mut Criterion) {
    let mut pool = Pool::<i64>::new(4096, 64).unwrap();
    c.bench_function("pool/acquire and release", |b| {
        b.iter(|| black_box(&mut pool).acquire().map(|slot| pool.release(slot)));
    });
}

criterion_group!(benches, step, slots, pool);
criterion_main!(benches);
