//! Each instruction set gives the bits of the plain loops.

use boskage_tensor_core::random::Key;
use boskage_tensor_core::simd::Simd;
use bytemuck::cast;

use super::{Kernel, Plain, Vector};

struct EveryOperation(Key);

impl Kernel for EveryOperation {
    type Output = Vec<Plain>;

    fn run<V: Vector>(self) -> Vec<Plain> {
        let mut draws = (0..).map(|at| self.0.below(at, 1 << 32) as u32);
        let mut vector = || V::of(Plain(std::array::from_fn(|_| draws.next().unwrap())));
        let (a, b) = (vector(), vector());
        // With no NaN, whose sum has no certain bits.
        let small = V::splat(!(1 << 30));
        let mut all = vec![a & b, a | b, a ^ b, a.and_not(b), a.wrapping_sub(b), a.bytes_above(b)];
        all.extend([a.shift_left(7), a.shift_right(31), V::from_quads(cast(a))]);
        all.extend([(a & small).add_floats(b & small), a.at_least(b), a.at_least(a)]);
        all.extend([V::splat(a.count_at_least(b)), a.at_least(V::splat(f32::NAN.to_bits()))]);
        all.extend([a.select(b, vector()), vector().or_where_at_least(vector(), a, b)]);
        all.extend(a.interleave(b));
        let bytes: [[u8; 16]; 16] = cast([a, b, vector(), vector()]);
        all.push(a.look_up_bytes(&bytes));
        all.push((a & V::splat(0x1f1f_1f1f)).look_up_bytes(&bytes[..3]));
        let table = Vec::from_iter((0..1024).map(|at| at as f32));
        for bits in 0..=10 {
            let mut positions = [a & V::splat((1 << bits) - 1)];
            V::look_up(&table, bits, &mut positions, |_, _, entries| all.push(entries));
        }
        bytemuck::cast_vec(all)
    }
}

#[test]
fn every_operation_matches_the_plain_one() {
    for (simd, seed) in Simd::available().flat_map(|simd| (0..50).map(move |seed| (simd, seed))) {
        let kernel = || EveryOperation(Key::new(seed));
        assert_eq!(kernel().run_on(simd), kernel().run::<Plain>(), "{simd:?}");
    }
}
