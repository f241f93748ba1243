//! What scoring allocates.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use boskage_gbdt_model::Model;
use boskage_gbdt_model::{Rule, Side};
use boskage_tensor_core::{Csr, Kind, Schema};

use super::{stump, towns};

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
        // SAFETY: the caller keeps `alloc`'s contract.
        unsafe { System.alloc(layout) }
    }

    // The default writes the zeros, which for every training's histogram pool is half a gigabyte.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
        // SAFETY: the caller keeps `alloc_zeroed`'s contract.
        unsafe { System.alloc_zeroed(layout) }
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
fn a_wide_sparse_block_is_scored_without_densifying() {
    const COLUMNS: usize = 100_000;
    let mut parts = stump(Kind::Number, Rule::Below(3.0), Side::Left);
    parts.schema = Schema::numbered(COLUMNS);
    let model = Model::new(parts).unwrap();
    let rows = Csr::new((0..=512).collect(), (0..512).collect(), vec![5.0; 512], COLUMNS).unwrap();
    let bytes = allocated(|| assert_eq!(model.margins(&rows).unwrap().sum(), 1.0 - 511.0));
    assert!(bytes < 10 * COLUMNS * size_of::<f32>(), "{bytes}");
}
