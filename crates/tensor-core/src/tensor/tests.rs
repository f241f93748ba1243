use ndarray::{Ix1, Ix2, array, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The elements of a layout in C order, found one index at a time.
fn plain_copy(layout: &Layout, bytes: &[u8]) -> Vec<u8> {
    let size = layout.dtype().size();
    let mut copy = Vec::new();
    for mut position in 0..layout.shape().elements() {
        let mut at = 0;
        for (len, stride) in layout.shape().iter().zip(layout.strides()).rev() {
            at += position % len * stride;
            position /= len;
        }
        copy.extend(&bytes[at * size..][..size]);
        if layout.byte_order() != ByteOrder::NATIVE {
            let start = copy.len() - size;
            copy[start..].reverse();
        }
    }
    copy
}

fn noise(layout: Layout, misalignment: usize) -> Tensor {
    let len = layout.span() + misalignment;
    let bytes: Vec<u8> =
        (0..len as u32).map(|i| (i.wrapping_mul(0x9e37_79b9) >> 24) as u8).collect();
    Tensor::new(layout, &Bytes::new(bytes).slice(misalignment..len).unwrap()).unwrap()
}

fn streamed(tensor: &impl AsTensor) -> Vec<u8> {
    let mut all = Vec::new();
    let take = |block: &[u8]| {
        all.extend(block);
        Ok::<_, TensorError>(())
    };
    tensor.as_tensor().unwrap().for_each_block(ByteOrder::NATIVE, take).unwrap();
    all
}

fn any_tensor() -> impl Strategy<Value = Tensor> {
    let axis = (prop_oneof![8 => 0..5usize, 1 => 60..70usize], prop_oneof![0..5usize, 0..200usize]);
    let dtype = prop::sample::select(vec![DType::U8, DType::I16, DType::U32, DType::I64]);
    let order = prop::sample::select(vec![ByteOrder::Little, ByteOrder::Big]);
    (prop::collection::vec(axis, 0..5), dtype, order, 0..3usize)
        .prop_map(|(axes, dtype, order, misalignment)| {
            let (lengths, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
            let layout = Layout::strided(dtype, Shape::new(lengths).unwrap(), strides).unwrap();
            noise(layout.with_byte_order(order), misalignment)
        })
        .prop_filter("too slow", |tensor| tensor.shape().elements() < 20_000)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn copies_rows_and_gathers_match_plain_indexing(tensor in any_tensor()) {
        let expected = plain_copy(tensor.layout(), tensor.bytes());
        let copy = tensor.to_c_order().unwrap();
        prop_assert_eq!(copy.bytes(), &expected);
        prop_assert_eq!(&streamed(&tensor), &expected);
        if let Some(&rows @ 1..) = tensor.shape().first() {
            let row = expected.len() / rows;
            prop_assert_eq!(streamed(&tensor.rows(1..rows).unwrap()), &expected[row..]);
            let gathered = tensor.gather(&[rows - 1, 0]).unwrap();
            prop_assert_eq!(gathered.bytes(), [&expected[(rows - 1) * row..], &expected[..row]].concat());
        }
    }
}

#[test]
fn a_transposition_that_spans_blocks_and_threads_is_right() {
    let tensor = noise(Layout::fortran_order(DType::U64, Shape::new([1500, 750]).unwrap()), 0);
    let expected = plain_copy(tensor.layout(), tensor.bytes());
    assert!(tensor.copy().unwrap().bytes() == expected);
    assert!(streamed(&tensor) == expected);
}

#[test]
fn views_follow_strides_and_check_type_and_rank() {
    let bytes = Bytes::from_values(vec![1i32, 2, 3]);
    let layout = Layout::strided(DType::I32, Shape::new([2, 2]).unwrap(), vec![0, 2]).unwrap();
    let tensor = Tensor::new(layout, &bytes).unwrap();
    assert_eq!(tensor.view::<i32, Ix2>().unwrap(), array![[1, 3], [1, 3]]);
    assert!(matches!(tensor.view::<u32, Ix2>(), Err(TensorError::WrongType { .. })));
    assert!(matches!(tensor.view::<i32, Ix1>(), Err(TensorError::WrongRank { .. })));
    assert!(matches!(tensor.rows(1..3), Err(TensorError::NoSuchRow { row: 2, .. })));
    assert!(matches!(tensor.gather(&[0, 5]), Err(TensorError::NoSuchRow { row: 5, .. })));
}

#[test]
fn a_stray_boolean_byte_is_true_and_never_viewed() {
    let layout = Layout::c_order(DType::Bool, Shape::new([3]).unwrap());
    let tensor = Tensor::new(layout, &Bytes::new([0u8, 1, 7])).unwrap();
    assert!(matches!(tensor.view::<bool, Ix1>(), Err(TensorError::NotViewable { .. })));
    assert_eq!(tensor.array::<bool, Ix1>().unwrap(), array![false, true, true]);
    assert_eq!(tensor.to_native().unwrap().bytes(), [0, 1, 1]);
}

#[test]
fn ndarrays_of_any_layout_are_borrowed_in_their_logical_order() {
    let matrix = array![[1u8, 2, 3], [4, 5, 6]];
    assert_eq!(streamed(&matrix.t()), [1, 4, 2, 5, 3, 6]);
    assert_eq!(streamed(&matrix.slice(s![..;-1, ..])), [4, 5, 6, 1, 2, 3]);
    assert_eq!(streamed(&matrix.slice(s![.., ..;2])), [1, 3, 4, 6]);
    assert_eq!(streamed(&matrix.row(0).broadcast((2, 3)).unwrap()), [1, 2, 3, 1, 2, 3]);
}

#[test]
fn casts_never_change_a_value_unasked() {
    fn one<T: Element>(value: T) -> Tensor {
        Tensor::from_vec(&[], vec![value]).unwrap()
    }
    let refused = [
        one(-1i8).cast_rounding(DType::U64),
        one(u64::MAX).cast(DType::F64),
        one(2f64.powi(63)).cast(DType::I64),
        one(16_777_217i32).cast(DType::F32),
        one(0.1f64).cast(DType::F32),
        one(0.5f32).cast_rounding(DType::I32),
        one(f32::NAN).cast_rounding(DType::I32),
        one(f32::INFINITY).cast_rounding(DType::I64),
        one(1e39f64).cast_rounding(DType::F32),
        one(70_000i32).cast_rounding(DType::F16),
        one(2u8).cast(DType::Bool),
    ];
    for (case, result) in refused.iter().enumerate() {
        assert!(matches!(result, Err(TensorError::Cast { .. })), "case {case}");
    }
    assert_eq!(one(0.1f64).cast_rounding(DType::F32).unwrap().to_vec(), Ok(vec![0.1f32]));
    assert_eq!(one(bf16::from_f32(-3.0)).cast(DType::I8).unwrap().to_vec(), Ok(vec![-3i8]));
    assert_eq!(one(true).cast(DType::F16).unwrap().to_vec(), Ok(vec![f16::ONE]));
    assert!(one(f64::NAN).cast(DType::F32).unwrap().to_vec::<f32>().unwrap()[0].is_nan());
}

#[test]
fn rounding_to_f32_agrees_with_the_general_route_for_every_type() {
    for dtype in DType::ALL {
        let tensor = noise(Layout::c_order(dtype, Shape::new([1000]).unwrap()), 1);
        for row in 0..1000 {
            let one = tensor.rows(row..row + 1).unwrap();
            let fast = one.cast_rounding(DType::F32).and_then(|one| one.to_vec::<f32>());
            let wide = one.cast_rounding(DType::F64).unwrap().to_vec::<f64>().unwrap()[0];
            let expected = Some(vec![wide as f32]).filter(|v| v[0].is_finite() == wide.is_finite());
            assert_eq!(format!("{:?}", fast.ok()), format!("{expected:?}"), "{dtype} {wide}");
        }
    }
}

#[test]
fn a_refused_cast_names_the_first_misfit() {
    let mut values = vec![1i32; 600_000];
    (values[550_123], values[590_000]) = (300, 400);
    let error = Tensor::from_vec(&[600, 1000], values).unwrap().cast(DType::U8).unwrap_err();
    assert_eq!(error.to_string(), "the value 300 at index [550, 123] does not fit uint8");
}
