//! Adding slots, finding them, and growth.

use boskage_mem_arena::{Arena, Error, Row};
use ndarray::{Ix1, Ix2, IxDyn, array};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn arena(capacity: i32) -> Arena {
    Arena::with_capacity(capacity).unwrap()
}

fn record<'a>(arena: &'a Arena, name: &str) -> (usize, Row, &'a [usize]) {
    let slot = arena.slot(name).unwrap();
    (slot.offset(), arena.handle::<IxDyn>(name).unwrap().row(), slot.shape())
}

#[test]
fn a_new_arena_has_exactly_its_capacity_and_uses_none() {
    for capacity in [0, 7, 10, 12, 1000] {
        assert_eq!((arena(capacity).capacity(), arena(capacity).used()), (capacity as usize, 0));
    }
    assert_eq!(Arena::<f32>::new().capacity(), 128);
}

#[test]
fn negative_sizes_are_errors() {
    for size in [-1, -7, -10, -12, -1000] {
        assert!(matches!(Arena::<f32>::with_capacity(size), Err(Error::Size { .. })));
        assert!(matches!(
            Arena::<f32>::builder().byte_limit(size).build(),
            Err(Error::Size { .. })
        ));
        assert!(matches!(arena(1).add_configured("W", &[2, size]), Err(Error::Size { .. })));
    }
}

#[test]
fn slots_follow_each_other_without_padding() {
    let mut arena = arena(128);
    arena.add("W", (5, 10)).unwrap();
    arena.add("b", (5,)).unwrap();
    assert_eq!(record(&arena, "W"), (0, Row::Weights, &[5, 10][..]));
    assert_eq!(record(&arena, "b"), (50, Row::Weights, &[5][..]));
    assert_eq!(record(&arena, "d_b"), (50, Row::Gradients, &[5][..]));
}

#[test]
fn growth_keeps_offsets_values_and_handles() {
    let mut arena = arena(10);
    let b = arena.add("b", 5).unwrap();
    arena.view_mut(b).fill(1.0);
    arena.view_mut(b.gradient()).fill(2.0);
    arena.add("W", (5, 10)).unwrap();
    assert_eq!(record(&arena, "W"), (5, Row::Weights, &[5, 10][..]));
    assert_eq!(record(&arena, "b"), (0, Row::Weights, &[5][..]));
    assert_eq!(
        (arena.capacity(), arena.view(b).sum(), arena.view(b.gradient()).sum()),
        (100, 5.0, 10.0)
    );
}

#[test]
fn an_exact_fit_does_not_grow_and_no_capacity_does() {
    let (mut exact, mut none) = (arena(6), arena(0));
    exact.add("W", (2, 3)).and(none.add("W", (2, 3))).unwrap();
    assert_eq!([exact.capacity(), none.capacity()], [6, 12]);
}

#[test]
fn a_scalar_has_one_element_and_an_empty_axis_none() {
    let mut arena = arena(0);
    let (empty, scalar) = (arena.add("empty", (3, 0)).unwrap(), arena.add("scalar", ()).unwrap());
    let (empty, scalar) = arena.views_mut((empty, scalar)).unwrap();
    assert_eq!((empty.dim(), scalar.len(), arena.used()), ((3, 0), 1, 1));
}

#[test]
fn a_handle_and_a_name_reach_the_same_memory() {
    let mut arena = arena(10);
    let b = arena.add("b", 5).unwrap();
    arena.view_mut(b)[0] = 100.0;
    assert_eq!(arena.get("b").unwrap()[0], 100.0);
    assert_eq!((arena.handle::<Ix1>("b"), arena.handle::<Ix2>("b")), (Some(b), None));
}

#[test]
fn an_unknown_name_gives_nothing() {
    let arena = arena(10);
    assert!(arena.get("b").is_none() && arena.get("d_b").is_none() && !arena.contains("b"));
}

#[test]
fn a_gradient_starts_at_zero_and_keeps_what_is_written() {
    let mut arena = arena(10);
    let b = arena.add("b", 5).unwrap();
    arena.view_mut(b)[0] = 100.0;
    assert_eq!(arena.get("d_b").unwrap()[0], 0.0);
    arena.get_mut("d_b").unwrap()[0] = 20.0;
    assert_eq!([arena.get("d_b").unwrap()[0], arena.view(b)[0]], [20.0, 100.0]);
}

#[test]
fn a_gradient_can_be_given_another_name() {
    let mut arena = arena(10);
    let b = arena.add("b", 5).unwrap();
    arena.name_gradient("slope", b).and(arena.name_gradient("d_b", b)).unwrap();
    assert_eq!(arena.handle("slope"), Some(b.gradient()));
    assert!(!arena.contains("d_slope") && !arena.contains("d_d_b"));
    assert!(matches!(arena.name_gradient("b", b), Err(Error::DuplicateName { .. })));
}

#[test]
fn a_refused_slot_leaves_no_trace() {
    let mut arena = Arena::<u8>::new();
    arena.add("b", 5).unwrap();
    assert!(matches!(arena.add("b", 1), Err(Error::DuplicateName { .. })));
    assert!(matches!(arena.add("d_c", 1), Err(Error::ReservedName { .. })));
    assert!(matches!(arena.add("c", (usize::MAX, 2)), Err(Error::Shape(_))));
    assert!(matches!(arena.add("c", (usize::MAX, 0)), Err(Error::Shape(_))));
    assert!(matches!(arena.add("c", isize::MAX as usize / 16), Err(Error::Allocation { .. })));
    assert!(matches!(arena.set_capacity(usize::MAX), Err(Error::Overflow)));
    assert_eq!((arena.used(), arena.capacity(), arena.slots().len()), (5, 128, 1));
}

#[test]
fn growth_stops_at_the_byte_limit() {
    let mut arena = Arena::<f32>::builder().capacity(4).byte_limit(80).build().unwrap();
    arena.add("a", 7).and(arena.add("b", 3)).unwrap();
    assert_eq!(arena.capacity(), 10);
    assert!(matches!(arena.add("c", 1), Err(Error::Limit { bytes: 88, limit: 80 })));
    assert_eq!(Arena::<f32>::builder().byte_limit(80).build().unwrap().capacity(), 10);
    assert!(matches!(Arena::<f32>::builder().alignment(48).build(), Err(Error::Alignment { .. })));
}

#[test]
fn clearing_keeps_the_buffer_and_retires_the_handles() {
    let mut arena = arena(10);
    let old = arena.add("a", 40).unwrap();
    arena.views_mut([old, old.gradient()]).unwrap().iter_mut().for_each(|view| view.fill(1.0));
    let buffer = arena.weights().as_ptr();
    arena.clear();
    let new = arena.add("a", 2).unwrap();
    assert_eq!((arena.weights(), arena.gradients()), (&[0.0; 2][..], &[0.0; 2][..]));
    assert!(arena.weights().as_ptr() == buffer && arena.holds(new) && !arena.holds(old));
    assert!(matches!(arena.views_mut((old,)), Err(Error::ForeignHandle)));
}

#[test]
#[should_panic = "the handle is from another arena"]
fn a_foreign_handle_never_reads_another_slot() {
    let (mut ours, mut theirs) = (arena(4), arena(4));
    let handle = ours.add("a", 2).and(theirs.add("a", 2)).unwrap();
    ours.view(handle);
}

#[test]
fn several_slots_are_borrowed_at_once_but_none_twice() {
    let mut arena = Arena::<i64>::new();
    let (w, b) = (arena.add("W", (2, 2)).unwrap(), arena.add("b", 2).unwrap());
    let (mut bias, mut weights, mut d_weights) = arena.views_mut((b, w, w.gradient())).unwrap();
    bias.assign(&array![1, 2]);
    weights += &bias;
    d_weights -= &weights.t();
    assert_eq!(
        (arena.weights(), arena.gradients()),
        (&[1, 2, 1, 2, 1, 2][..], &[-1, -1, -2, -2, 0, 0][..])
    );
    assert!(matches!(arena.views_mut((w, b, w)), Err(Error::Overlap)));
    assert!(matches!(arena.views_mut([b, b]), Err(Error::Overlap)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn slots_of_an_odd_sized_type_stay_aligned_and_apart(
        shapes in prop::collection::vec(prop::collection::vec(0..6usize, 0..4), 1..20),
        alignment in (0..10u32).prop_map(|power| 1usize << power),
        capacity in 0..50,
    ) {
        let builder = Arena::<[u16; 3]>::builder().capacity(capacity).alignment(alignment);
        let mut arena = builder.build().unwrap();
        let mut marked = Vec::new();
        for (mark, shape) in (1..).zip(shapes) {
            let slot = arena.add(&mark.to_string(), shape).unwrap();
            for (handle, mark) in [(slot, [mark, 0, 1]), (slot.gradient(), [mark, 1, 0])] {
                prop_assert!(arena.view(handle).iter().all(|&cell| cell == [0; 3]));
                arena.view_mut(handle).fill(mark);
                marked.push((handle, mark));
            }
        }
        for (handle, mark) in marked {
            prop_assert!(arena.view(handle).iter().all(|&cell| cell == mark));
            prop_assert_eq!(arena.view(handle).as_ptr().addr() % alignment, 0);
        }
    }
}
