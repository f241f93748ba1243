//! What an optimiser sees.

use boskage_mem_arena::{Arena, Error};

#[test]
fn flat_rows_cover_the_used_part() {
    let mut arena = Arena::<f64>::new();
    let (a, b) = (arena.add("a", 1).unwrap(), arena.add("b", 2).unwrap());
    arena.set_weights(&[1.0, 2.0, 3.0]).unwrap();
    arena.view_mut(b.gradient()).fill(1.0);
    let (weights, gradients) = arena.rows_mut();
    weights.iter_mut().zip(gradients).for_each(|(weight, gradient)| *weight -= *gradient);
    assert_eq!((arena.view(a).to_vec(), arena.view(b).to_vec()), (vec![1.0], vec![1.0, 2.0]));
    arena.zero_gradients();
    assert_eq!(arena.gradients(), [0.0; 3]);
    assert!(matches!(arena.set_weights(&[1.0]), Err(Error::Length { expected: 3, found: 1 })));
}

#[test]
fn runs_break_only_at_a_frozen_slot_or_another_group() {
    let mut arena = Arena::<i32>::new();
    let [_, b, c, d] = ["a", "b", "c", "d"].map(|name| arena.add(name, 2).unwrap());
    let runs = |arena: &mut Arena<i32>| -> Vec<String> {
        arena
            .trainable()
            .map(|run| format!("{} {:?}", run.group.unwrap_or("-"), run.span))
            .collect()
    };
    assert_eq!(runs(&mut arena), ["- 0..8"]);
    arena.set_group(c, "head").and(arena.set_group(d, "head")).unwrap();
    assert_eq!(runs(&mut arena), ["- 0..4", "head 4..8"]);
    arena.set_frozen(b, true).unwrap();
    arena.trainable().for_each(|run| run.weights.fill(1));
    assert_eq!(arena.weights(), [1, 1, 0, 0, 1, 1, 1, 1]);
    arena.set_group_frozen("head", true).unwrap();
    assert_eq!(runs(&mut arena), ["- 0..2"]);
    arena.add("e", 1).unwrap();
    assert_eq!(runs(&mut arena), ["- 0..2", "- 8..9"]);
    assert!(matches!(arena.set_group_frozen("haed", false), Err(Error::NoSuchGroup { .. })));
}

#[test]
fn every_slot_can_go_to_its_own_thread() {
    let mut arena = Arena::<u32>::builder().alignment(16).build().unwrap();
    arena.add("a", 3).and(arena.add("b", 1)).unwrap();
    std::thread::scope(|scope| {
        for (slot, mut weights, mut gradient) in arena.iter_mut() {
            scope.spawn(move || (weights.fill(slot.shape()[0] as u32), gradient.fill(9)));
        }
    });
    assert_eq!((arena.weights(), arena.gradients()), (&[3, 3, 3, 0, 1][..], &[9, 9, 9, 0, 9][..]));
}
