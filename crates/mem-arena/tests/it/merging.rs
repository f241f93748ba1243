//! Several arenas made into one.

use boskage_mem_arena::{Arena, Error};
use ndarray::Ix1;

use crate::slots::arena;

/// An arena with one slot, `W`, whose first weight is given.
fn with_w(capacity: i32, len: usize, first: f32) -> Arena {
    let mut arena = arena(capacity);
    let w = arena.add("W", len).unwrap();
    arena.view_mut(w)[0] = first;
    arena
}

fn merged() -> Arena {
    let mut parent = with_w(5, 4, 2.0);
    parent.merge([("child", with_w(5, 3, 5.0))]).unwrap();
    parent
}

#[test]
fn merging_nothing_leaves_an_arena_resizable() {
    let mut arena = arena(10);
    assert!(arena.is_resizable());
    arena.merge(Vec::<(&str, Arena)>::new()).unwrap();
    assert!(arena.is_resizable());
}

#[test]
fn a_parent_grows_to_take_a_child_and_is_then_sealed() {
    let mut parent = with_w(5, 4, 0.0);
    parent.merge([("child", with_w(2, 2, 10.0))]).unwrap();
    let child = parent.member("child").unwrap();
    assert_eq!((parent.used(), child.used(), child.weights()), (6, 2, &[10.0, 0.0][..]));
    assert!(!parent.is_resizable());
    assert!(matches!(parent.add("child.b", 2), Err(Error::Sealed)));
}

#[test]
fn each_keeps_its_own_names() {
    let parent = merged();
    assert_eq!(parent.get("W").unwrap()[0], 2.0);
    assert_eq!(parent.member("child").unwrap().get("W").unwrap()[0], 5.0);
    assert_eq!(parent.get("child.W").unwrap()[0], 5.0);
}

#[test]
fn a_childs_handles_gradients_and_settings_carry_over() {
    let (mut parent, mut child) =
        (with_w(5, 3, 2.0), Arena::builder().alignment(256).build().unwrap());
    let w = child.add("W", 2).unwrap();
    child.view_mut(w.gradient())[1] = 7.0;
    child.name_gradient("slope", w).and(child.set_frozen(w, true)).unwrap();
    parent.merge([("first", with_w(1, 1, 1.0)), ("second", child)]).unwrap();

    parent.view_mut(w)[0] = 9.0;
    let second = parent.member("second").unwrap();
    assert_eq!([second.get("W").unwrap()[0], second.get("d_W").unwrap()[1]], [9.0, 7.0]);
    assert_eq!(second.handle::<Ix1>("slope"), second.handle("d_W"));
    assert_eq!([w, w.gradient()].map(|handle| parent.view(handle).as_ptr().addr() % 256), [0, 0]);
    assert_eq!(parent.trainable().map(|run| run.weights.len()).collect::<Vec<_>>(), [4]);
}

#[test]
fn a_merged_parent_is_neither_merged_again_nor_moved() {
    let refused = arena(5).merge([("parent", merged())]).unwrap_err();
    assert!(matches!(refused.error, Error::Sealed));
    assert!(matches!(
        merged().merge([("late", arena(1))]).map_err(Error::from),
        Err(Error::Sealed)
    ));
    assert!(matches!(merged().set_capacity(100), Err(Error::Sealed)));
}

#[test]
fn a_refused_merge_hands_the_children_back() {
    let mut parent = Arena::builder().byte_limit(32).build().unwrap();
    let refused = parent.merge([("big", with_w(9, 9, 3.0))]).unwrap_err();
    assert!(matches!(refused.error, Error::Limit { .. }));
    assert_eq!(refused.children[0].1.get("W").unwrap()[0], 3.0);

    parent.add("a.W", 1).unwrap();
    for children in [vec![("a", with_w(1, 1, 0.0))], vec![("b", arena(0)), ("b", arena(0))]] {
        assert!(matches!(parent.merge(children).unwrap_err().error, Error::DuplicateName { .. }));
    }
    assert!(parent.is_resizable() && parent.used() == 1);
}

#[test]
fn merged_arenas_nest_with_their_names_members_and_handles() {
    let mut layer = with_w(5, 1, 3.0);
    let bias = layer.add("b", 2).unwrap();
    let mut encoder = with_w(5, 2, 2.0);
    encoder.merge([("layer", layer)]).unwrap();
    let mut model = with_w(5, 1, 1.0);
    let collision = model.nest([("encoder", encoder), ("encoder.layer", arena(0))]).unwrap_err();
    assert!(matches!(collision.error, Error::DuplicateName { .. }));
    model.nest(collision.children.into_iter().take(1)).unwrap();

    model.view_mut(bias).fill(4.0);
    assert_eq!(model.weights(), [1.0, 2.0, 0.0, 3.0, 4.0, 4.0]);
    assert_eq!(model.member("encoder.layer").unwrap().weights(), [3.0, 4.0, 4.0]);
    assert_eq!(model.member("encoder").unwrap().get("layer.W").unwrap()[0], 3.0);
    assert_eq!(model.get("encoder.layer.b").unwrap()[1], 4.0);
}

#[test]
fn a_clone_is_independent_and_shares_only_the_earlier_handles() {
    let mut original = Arena::<f32>::builder().alignment(256).build().unwrap();
    let w = original.add("W", 1).unwrap();
    original.rows_mut().1[0] = 7.0;
    let mut clone = original.clone();
    clone.view_mut(w)[0] = 1.0;
    assert_eq!(
        (original.weights(), clone.weights(), clone.gradients()),
        (&[0.0][..], &[1.0][..], &[7.0][..])
    );

    let (ours, theirs) = (original.add("b", 2).unwrap(), clone.add("c", 3).unwrap());
    assert!(!clone.holds(ours) && !original.holds(theirs));
    assert_eq!(clone.view(theirs).as_ptr().addr() % 256, 0);

    let mut model = arena(0);
    model.merge([("0", original.clone()), ("1", clone), ("2", original.clone())]).unwrap();
    assert!(!model.holds(w) && model.clone().holds(theirs));
    assert_eq!(model.member("1").unwrap().get("W").unwrap()[0], 1.0);
}
