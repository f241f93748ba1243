//! What scoring allocates.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use boskage_gbdt_model::{Cell as Value, Model, Positions};
use boskage_tensor_core::{Csr, Schema};

use super::{below_three, towns};

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
        // SAFETY: the caller keeps `alloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps `dealloc`'s contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The bytes that this thread allocates for the work.
fn allocated(work: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    work();
    ALLOCATED.get().wrapping_sub(before)
}

#[test]
fn only_the_first_single_row_allocates() {
    let model = Model::new(towns()).unwrap();
    let score = || model.predict_row(&[40.0, 1.0], &mut [0.0]).unwrap();
    assert!(allocated(score) > 0);
    assert_eq!(allocated(score), 0);
}

#[test]
fn only_the_first_row_with_text_and_dates_allocates() {
    let scorer = Model::new(super::derived::with_every_kind()).unwrap().row_scorer();
    let score = || scorer.predict_pairs(super::derived::rows()[0], &mut [0.0_f32]).unwrap();
    assert!(allocated(score) > 0);
    let row = super::derived::rows()[0];
    assert_eq!(allocated(|| scorer.predict_pairs(row, &mut [0.0_f32]).unwrap()), 0);
}

#[test]
fn a_wide_sparse_block_is_scored_without_densifying() {
    const COLUMNS: usize = 100_000;
    let mut parts = below_three();
    parts.schema = Schema::numbered(COLUMNS);
    let model = Model::new(parts).unwrap();
    let rows = Csr::new((0..=512).collect(), (0..512).collect(), vec![5.0; 512], COLUMNS).unwrap();
    let bytes = allocated(|| assert_eq!(model.margins(&rows).unwrap().sum(), 1.0 - 511.0));
    assert!(bytes < 10 * COLUMNS * size_of::<f32>(), "{bytes}");
}

#[test]
fn only_the_first_row_of_each_shape_by_name_allocates() {
    #[derive(serde::Serialize)]
    #[serde(rename_all = "UPPERCASE")]
    struct Visitor {
        id: u64,
        city: &'static str,
        age: Option<u8>,
    }
    let scorer = Model::new(towns()).unwrap().row_scorer();
    let json = serde_json::json!({ "age": "40", "city": "Oslo", "basket": [1, 2] });
    let score = |city, age| {
        let out = &mut [0.0_f32];
        scorer.predict(&Visitor { id: 7, city, age }, out).unwrap();
        scorer.predict(&json, out).unwrap();
        scorer.predict_pairs([("city", Value::from(city)), ("age", age.into())], out).unwrap();
        scorer.predict_pairs([("age", Value::from(age)), ("city", city.into())], out).unwrap();
    };
    assert!(allocated(|| score("Lima", Some(40))) > 0);
    assert_eq!(allocated(|| score("Nuuk", None)), 0);
}

#[test]
fn the_width_of_a_hashed_matrix_costs_nothing() {
    const WIDTH: usize = 1 << 24;
    let rows = Csr::new(vec![0, 2, 3], vec![5, 9_000_000, 77], vec![1.0, 5.0, 5.0], WIDTH).unwrap();
    let bytes = allocated(|| {
        let positions = Positions { columns: vec![9_000_000], width: WIDTH };
        let mut parts = below_three();
        parts.schema = positions.schema();
        parts.positions = Some(positions);
        let model = Model::from_bytes(&Model::new(parts).unwrap().to_bytes()).unwrap();
        assert_eq!(model.margins(&rows).unwrap(), ndarray::array![[1.0], [-1.0]]);
    });
    assert!(bytes < 100_000, "{bytes}");
}
