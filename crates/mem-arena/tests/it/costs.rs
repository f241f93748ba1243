//! Promises about cost, counted and not timed.
#![allow(unsafe_code, reason = "counts allocations")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

use boskage_mem_arena::Arena;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's guarantees are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` got this block from the same allocator.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn views_and_steps_allocate_nothing() {
    let mut arena = Arena::<f32>::new();
    let (w, b) = (arena.add("W", (2, 3, 1, 2, 2)).unwrap(), arena.add("b", vec![2, 3]).unwrap());
    assert_eq!(arena.trainable().count(), 1);
    let before = ALLOCATIONS.get();
    black_box((arena.view(w), arena.view(b), arena.get("d_b")));
    black_box(arena.view_mut(w.gradient()));
    black_box(arena.views_mut((w, b)).unwrap());
    assert_eq!(arena.trainable().count(), 1);
    assert!(before > 0 && ALLOCATIONS.get() == before);
}

#[test]
fn growth_copies_less_than_twice_the_final_size() {
    let (mut arena, mut copied) = (Arena::<f32>::with_capacity(0).unwrap(), 0);
    for slot in 0..10_000 {
        let (capacity, used) = (arena.capacity(), arena.used());
        arena.add(&slot.to_string(), 1 + slot % 7).unwrap();
        copied += if arena.capacity() == capacity { 0 } else { used };
    }
    assert!(copied < 2 * arena.used());
}
