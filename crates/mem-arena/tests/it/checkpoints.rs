//! Weights in files.

use boskage_mem_arena::Arena;
use boskage_tensor_io::safetensors;

fn with_slots<T: bytemuck::Pod>(slots: &[(&str, &[usize])]) -> Arena<T> {
    let mut arena = Arena::new();
    slots.iter().for_each(|&(name, shape)| assert!(arena.add(name, shape).is_ok()));
    arena
}

fn trained() -> Arena {
    let mut arena = with_slots(&[("z", &[2, 1]), ("empty", &[0]), ("a", &[])]);
    arena.set_weights(&[1.0, f32::INFINITY, 3.0]).unwrap();
    arena
}

#[test]
fn a_checkpoint_loads_in_order_or_restores_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights.safetensors");
    trained().save(&path, &[("epoch", "7")]).unwrap();

    let loaded = Arena::<f32>::load(&path).unwrap();
    assert_eq!((loaded.weights(), loaded.get("z")), (trained().weights(), trained().get("z")));

    let mut reordered = with_slots::<f32>(&[("a", &[]), ("z", &[2, 1]), ("empty", &[0])]);
    assert_eq!(reordered.restore(&path).unwrap(), [("epoch".into(), "7".into())].into());
    assert_eq!(reordered.weights(), [3.0, 1.0, f32::INFINITY]);
}

#[test]
fn a_checkpoint_that_does_not_fit_is_named_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights.safetensors");
    trained().save(&path, &[]).unwrap();
    let refusal = |last: &[(&str, &[usize])]| {
        let mut arena = with_slots::<f32>(&[&[("z", &[2, 1][..]), ("empty", &[0])], last].concat());
        let message = arena.restore(&path).unwrap_err().to_string();
        assert!(
            message.contains("weights.safetensors") && arena.weights().iter().all(|&w| w == 0.0)
        );
        message
    };
    assert!(refusal(&[]).ends_with(r#"the arena has no slot for its tensor "a""#));
    assert!(refusal(&[("a", &[1])]).ends_with(r#""a": its shape is [], but the slot's is [1]"#));
    assert!(refusal(&[("a", &[]), ("extra", &[1])]).contains(r#""extra""#));
    assert!(Arena::<f64>::load(&path).unwrap_err().to_string().contains("float32"));
}

#[test]
fn other_programs_files_load_but_a_later_format_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights.safetensors");
    safetensors::write(&path, [("b", vec![4i16, 5])], &[].into()).unwrap();
    assert_eq!(Arena::<i16>::load(&path).unwrap().weights(), [4, 5]);
    let later = [("boskage_arena_format".into(), "2".into())].into();
    safetensors::write(&path, [("b", vec![4i16, 5])], &later).unwrap();
    assert!(Arena::<i16>::load(&path).unwrap_err().to_string().contains("format 2"));
}

#[test]
fn a_checkpoint_of_format_1_still_loads() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-1.safetensors");
    let loaded = Arena::<f32>::load(path).unwrap();
    assert!(loaded.slots().iter().map(|slot| slot.name()).eq(["z", "empty", "a"]));
    assert_eq!(loaded.weights(), [1.0, f32::INFINITY, 3.0]);
    assert_eq!(trained().restore(path).unwrap()["epoch"], "7");
}
