//! Weights in files.

use boskage_mem_arena::Arena;
use boskage_tensor_io::{Conversion, Format, Tensor, TensorFile, bf16, safetensors};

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
    assert!(Arena::<i16>::load(&path).unwrap_err().to_string().contains("inf at index [1, 0]"));
}

#[test]
fn other_programs_files_load_but_a_later_format_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights.safetensors");
    safetensors::write(&path, [("b", vec![4i16, 5])], &[].into()).unwrap();
    assert_eq!(Arena::<i16>::load(&path).unwrap().weights(), [4, 5]);
    let later = [("boskage_arena_format".into(), "3".into())].into();
    safetensors::write(&path, [("b", vec![4i16, 5])], &later).unwrap();
    assert!(Arena::<i16>::load(&path).unwrap_err().to_string().contains("format 3"));
}

#[test]
fn a_checkpoint_of_format_1_still_loads() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-1.safetensors");
    let loaded = Arena::<f32>::load(path).unwrap();
    assert!(loaded.slots().iter().map(|slot| slot.name()).eq(["z", "empty", "a"]));
    assert_eq!(loaded.weights(), [1.0, f32::INFINITY, 3.0]);
    assert_eq!(trained().restore(path).unwrap()["epoch"], "7");
}

#[test]
fn short_floats_are_widened_and_integer_buffers_passed_over() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tensors = [
        ("ids", Tensor::from_vec(&[1], vec![7i64]).unwrap()),
        ("w", Tensor::from_vec(&[2], vec![bf16::ONE, bf16::from_f32(-2.5)]).unwrap()),
    ];
    safetensors::write(&file, tensors, &[].into()).unwrap();
    assert_eq!(Arena::<f32>::load(&file).unwrap().weights(), [1.0, -2.5]);
    let mut built = with_slots::<f32>(&[("w", &[2])]);
    built.restore(&file).unwrap();
    assert_eq!(built.weights(), [1.0, -2.5]);
}

#[test]
fn quantised_weights_are_not_passed_over_as_buffers() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let tensors = [
        ("fc.weight", Tensor::from_vec(&[2], vec![-7i8, 9]).unwrap()),
        ("fc.weight_scale", Tensor::from_vec(&[1], vec![0.5f32]).unwrap()),
    ];
    safetensors::write(&file, tensors, &[].into()).unwrap();
    assert_eq!(Arena::<f32>::load(&file).unwrap().weights(), [-7.0, 9.0, 0.5]);
    let refusal = with_slots::<f32>(&[("fc.weight_scale", &[1])]).restore(&file).unwrap_err();
    assert!(refusal.to_string().contains("no slot for its tensor \"fc.weight\""));
}

#[test]
fn a_part_cut_from_a_checkpoint_is_not_shuffled_by_the_order_of_the_whole() {
    let file = tempfile::NamedTempFile::new().unwrap();
    with_slots::<f32>(&[("body.a", &[1]), ("body.b", &[1]), ("adapter", &[1])])
        .save(&file, &[])
        .unwrap();
    let body = TensorFile::open(&file).unwrap().strip_prefix("body.").unwrap();
    Conversion::new(&body).write(&file, Format::Safetensors).unwrap();
    let loaded = Arena::<f32>::load(&file).unwrap();
    assert!(loaded.slots().iter().map(|slot| slot.name()).eq(["a", "b"]));
}

#[test]
fn a_new_head_keeps_its_weights_on_an_old_backbone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    trained().save(&file, &[]).unwrap();
    let mut model = with_slots::<f32>(&[("a", &[2]), ("backbone.z", &[2, 1])]);
    model.set_weights(&[9.0; 4]).unwrap();
    let mut refusal = |source: fn(&str) -> Option<String>| {
        let message = model.restore_part(&file, source).unwrap_err().to_string();
        assert_eq!(model.weights(), [9.0; 4]);
        message
    };
    assert!(refusal(|_| None).contains("no slot was chosen"));
    assert!(refusal(|slot| Some(slot.replace("backbone.", ""))).contains("its shape is []"));
    assert!(refusal(|slot| (slot != "a").then(|| slot.into())).contains("\"backbone.z\""));
    model.restore_part(&file, |slot| slot.strip_prefix("backbone.").map(String::from)).unwrap();
    assert_eq!(model.weights(), [9.0, 9.0, 1.0, f32::INFINITY]);
}

#[test]
fn an_optimisers_state_follows_its_slots_and_format_2_stays_as_it_is() {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-2.safetensors");
    let file = tempfile::NamedTempFile::new().unwrap();
    let state = [("m", &[4.0, 5.0, 6.0f64][..]), ("v", &[7.0, 8.0, 9.0])];
    trained().save_with_state(&file, &[("step", "12")], &state).unwrap();
    assert_eq!(std::fs::read(&file).unwrap(), std::fs::read(stored).unwrap());
    assert_eq!(Arena::<f32>::load(stored).unwrap().weights(), trained().weights());
    assert_eq!(trained().restore(stored).unwrap(), [("step".into(), "12".into())].into());

    let mut reordered = with_slots::<f32>(&[("a", &[]), ("z", &[2, 1]), ("empty", &[0])]);
    let (mut m, mut v) = ([0.0f64; 3], [0.0; 3]);
    let absent = reordered.restore_with_state(stored, &mut [("m", &mut m), ("u", &mut v)]);
    assert!(absent.unwrap_err().to_string().contains("optimizer.u.a"));
    assert_eq!((reordered.weights(), m), (&[0.0; 3][..], [0.0; 3]));
    reordered.restore_with_state(stored, &mut [("m", &mut m), ("v", &mut v)]).unwrap();
    assert_eq!((reordered.weights()[0], m, v), (3.0, [6.0, 4.0, 5.0], [9.0, 7.0, 8.0]));

    assert!(trained().save_with_state(&file, &[], &[("m", &m[..2])]).is_err());
    let ambiguous = with_slots::<f32>(&[("optimizer.w", &[3])]);
    assert!(ambiguous.save_with_state(&file, &[], &state).is_err());
}

#[test]
fn float_state_does_not_make_integer_weights_look_like_buffers() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut counts = with_slots::<i16>(&[("n", &[2])]);
    counts.set_weights(&[3, 4]).unwrap();
    counts.save_with_state(&file, &[], &[("m", &[0.5f32; 2][..])]).unwrap();
    assert_eq!(Arena::<f32>::load(&file).unwrap().weights(), [3.0, 4.0]);
}

/// The file is from `x = torch.arange(1., 6.); torch.save({"a": x[:2], "b": x[3:]}, path)`.
#[test]
fn damage_to_a_storage_that_tensors_share_is_found() {
    let mut bytes = include_bytes!("../fixtures/shared-storage.pt").to_vec();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &bytes).unwrap();
    let mut arena = Arena::<f32>::load(&file).unwrap();

    let at = bytes.windows(4).position(|window| window == 5f32.to_le_bytes()).unwrap();
    bytes[at] ^= 1;
    std::fs::write(&file, &bytes).unwrap();
    for error in [
        Arena::<f32>::load(&file).unwrap_err(),
        arena.restore(&file).unwrap_err(),
        arena.restore_part(&file, |slot| (slot == "b").then(|| slot.into())).unwrap_err(),
    ] {
        assert!(error.to_string().contains("its checksum is wrong"), "{error}");
    }
    assert_eq!(arena.weights(), [1.0, 2.0, 4.0, 5.0]);
}

#[test]
#[ignore = "needs BOSKAGE_DOWNLOADS"]
fn a_published_bert_loads_and_takes_a_new_head() {
    let folder = std::env::var("BOSKAGE_DOWNLOADS").expect("set BOSKAGE_DOWNLOADS");
    let path = folder + "/all-MiniLM-L6-v2.safetensors";
    let bert = Arena::<f32>::load(&path).unwrap();
    assert_eq!((bert.slots().len(), bert.used()), (103, 22_713_216));
    let name = "encoder.layer.3.output.dense.weight";
    let stored = TensorFile::open(&path).unwrap().read(name).unwrap();
    assert_eq!(bert.get(name).unwrap(), stored.view::<f32, ndarray::IxDyn>().unwrap());

    let slots = Vec::from_iter(bert.slots().iter().map(|slot| (slot.name(), slot.shape())));
    let mut model = with_slots::<f32>(&[("head", &[2, 384])]);
    model.merge([("bert", with_slots(&slots))]).unwrap();
    model.restore_part(&path, |slot| slot.strip_prefix("bert.").map(String::from)).unwrap();
    assert!(model.member("bert").unwrap().weights() == bert.weights());
}
