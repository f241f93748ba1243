//! Vectors of AVX2 and AVX-512.
//!
//! Both types are private, and only [`run`] hands one to a kernel, after the token has proved its
//! instruction set. That is the reason why each of their methods is safe.

#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ops::{BitAnd, BitOr, BitXor};

use boskage_tensor_core::simd::{Level, Simd};
use bytemuck::{Pod, Zeroable, cast, cast_ref, cast_slice, pod_read_unaligned};

use super::{Kernel, LANES, Plain, Vector, gather_each};

#[inline]
pub(super) fn run<K: Kernel>(simd: Simd, kernel: K) -> K::Output {
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,lzcnt")]
    fn avx2<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<Avx2>()
    }
    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,lzcnt,avx512f,avx512bw,avx512dq,avx512vl")]
    fn avx512<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<Avx512>()
    }
    #[inline(never)]
    fn plain<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<Plain>()
    }
    match simd.level() {
        // SAFETY: the token proves that the processor has this set.
        Level::Avx512 => unsafe { avx512(kernel) },
        // SAFETY: as above.
        Level::Avx2 => unsafe { avx2(kernel) },
        Level::Plain => plain(kernel),
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Avx2([__m256i; 2]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Avx512(__m512i);

/// Methods whose bodies may use the instruction set of their type.
macro_rules! methods {
    ($(fn $name:ident($($parameter:tt)*) -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameter)*) -> $output {
            // SAFETY: a kernel gets this type only on a processor that has its instruction set.
            unsafe { $body }
        }
    )*};
}

/// Applies an expression to each half of two vectors of AVX2.
macro_rules! by_halves {
    ($first:expr, $second:expr, |$a:ident, $b:pat_param| $half:expr) => {{
        let ($a, $b) = ($first.0[0], $second.0[0]);
        let low = cast($half);
        let ($a, $b) = ($first.0[1], $second.0[1]);
        Avx2([low, cast($half)])
    }};
}

macro_rules! operators {
    ($($operator:ident $method:ident $avx2:ident $avx512:ident),*) => {$(
        impl $operator for Avx2 {
            type Output = Self;

            methods!(fn $method(self, other: Self) -> Self {
                by_halves!(self, other, |a, b| $avx2(a, b))
            });
        }

        impl $operator for Avx512 {
            type Output = Self;

            methods!(fn $method(self, other: Self) -> Self { Self($avx512(self.0, other.0)) });
        }
    )*};
}
operators!(
    BitAnd bitand _mm256_and_si256 _mm512_and_si512,
    BitOr bitor _mm256_or_si256 _mm512_or_si512,
    BitXor bitxor _mm256_xor_si256 _mm512_xor_si512
);

impl Vector for Avx2 {
    methods! {
        fn splat(lane: u32) -> Self {
            Self([_mm256_set1_epi32(lane.cast_signed()); 2])
        }

        fn from_quads(quads: [[f32; 4]; 4]) -> Self {
            let [a, b, c, d] = cast(quads);
            Self([_mm256_setr_m128i(a, b), _mm256_setr_m128i(c, d)])
        }

        fn and_not(self, other: Self) -> Self {
            by_halves!(self, other, |a, b| _mm256_andnot_si256(a, b))
        }

        fn shift_left(self, bits: u32) -> Self {
            by_halves!(self, Self::splat(bits), |a, b| _mm256_sllv_epi32(a, b))
        }

        fn shift_right(self, bits: u32) -> Self {
            by_halves!(self, Self::splat(bits), |a, b| _mm256_srlv_epi32(a, b))
        }

        fn wrapping_sub(self, other: Self) -> Self {
            by_halves!(self, other, |a, b| _mm256_sub_epi32(a, b))
        }

        fn add_floats(self, other: Self) -> Self {
            by_halves!(self, other, |a, b| _mm256_add_ps(cast(a), cast(b)))
        }

        fn at_least(self, other: Self) -> Self {
            by_halves!(self, other, |a, b| _mm256_cmp_ps(cast(a), cast(b), _CMP_GE_OQ))
        }

        fn count_at_least(self, other: Self) -> u32 {
            let [low, high] = self.at_least(other).0;
            _mm256_movemask_epi8(_mm256_packs_epi32(low, high)).count_ones() / 2
        }

        fn bytes_above(self, other: Self) -> Self {
            by_halves!(self, other, |a, b| _mm256_cmpgt_epi8(a, b))
        }

        fn interleave(self, other: Self) -> [Self; 2] {
            [
                by_halves!(self, other, |a, b| _mm256_unpacklo_epi32(a, b)),
                by_halves!(self, other, |a, b| _mm256_unpackhi_epi32(a, b)),
            ]
        }

        // A shuffle gives zero for a position from 128 up, where the sum puts all those outside a part.
        fn look_up_bytes(self, table: &[[u8; 16]]) -> Self {
            let (mut positions, mut found) = (self, Self::zeroed());
            for &part in table {
                let part = _mm256_broadcastsi128_si256(cast(part));
                found = found | by_halves!(positions, Self::splat(0x7070_7070), |a, b| {
                    _mm256_shuffle_epi8(part, _mm256_adds_epu8(a, b))
                });
                positions =
                    by_halves!(positions, Self::splat(0x1010_1010), |a, b| _mm256_sub_epi8(a, b));
            }
            found
        }
    }

    #[inline(always)]
    fn gather(&self, table: &[f32]) -> Self {
        gather(*self, table)
    }

    #[inline(always)]
    fn look_up(
        table: &[f32],
        bits: u32,
        positions: &mut [Self],
        receive: impl FnMut(usize, &mut Self, Self),
    ) {
        match bits {
            0..=3 => permute::<Self, 1>(table, positions, receive),
            4 => permute::<Self, 2>(table, positions, receive),
            5 => permute::<Self, 4>(table, positions, receive),
            _ => gather_each(&table[..1 << bits], positions, receive),
        }
    }
}

impl Vector for Avx512 {
    methods! {
        fn splat(lane: u32) -> Self {
            Self(_mm512_set1_epi32(lane.cast_signed()))
        }

        fn from_quads(quads: [[f32; 4]; 4]) -> Self {
            let [low, high] = Avx2::from_quads(quads).0;
            Self(_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1))
        }

        fn and_not(self, other: Self) -> Self {
            Self(_mm512_andnot_si512(self.0, other.0))
        }

        fn shift_left(self, bits: u32) -> Self {
            Self(_mm512_sllv_epi32(self.0, Self::splat(bits).0))
        }

        fn shift_right(self, bits: u32) -> Self {
            Self(_mm512_srlv_epi32(self.0, Self::splat(bits).0))
        }

        fn wrapping_sub(self, other: Self) -> Self {
            Self(_mm512_sub_epi32(self.0, other.0))
        }

        fn add_floats(self, other: Self) -> Self {
            cast(_mm512_add_ps(cast(self), cast(other)))
        }

        fn at_least(self, other: Self) -> Self {
            Self(_mm512_movm_epi32(_mm512_cmp_ps_mask(cast(self), cast(other), _CMP_GE_OQ)))
        }

        fn count_at_least(self, other: Self) -> u32 {
            _mm512_cmp_ps_mask(cast(self), cast(other), _CMP_GE_OQ).count_ones()
        }

        fn or_where_at_least(self, bits: Self, value: Self, threshold: Self) -> Self {
            let holds = _mm512_cmp_ps_mask(cast(value), cast(threshold), _CMP_GE_OQ);
            Self(_mm512_mask_or_epi32(self.0, holds, self.0, bits.0))
        }

        // Left to itself, the compiler regroups nested selects into half as many instructions again.
        fn select(self, yes: Self, no: Self) -> Self {
            Self(_mm512_ternarylogic_epi32(no.0, self.0, yes.0, 0xb8))
        }

        fn bytes_above(self, other: Self) -> Self {
            Self(_mm512_movm_epi8(_mm512_cmpgt_epi8_mask(self.0, other.0)))
        }

        fn interleave(self, other: Self) -> [Self; 2] {
            let (a, b) = (self.0, other.0);
            [Self(_mm512_unpacklo_epi32(a, b)), Self(_mm512_unpackhi_epi32(a, b))]
        }

        // As for AVX2.
        fn look_up_bytes(self, table: &[[u8; 16]]) -> Self {
            let (mut positions, mut found) = (self.0, Self::zeroed());
            for &part in table {
                let within = _mm512_adds_epu8(positions, _mm512_set1_epi8(0x70));
                found = found | Self(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(cast(part)), within));
                positions = _mm512_sub_epi8(positions, _mm512_set1_epi8(0x10));
            }
            found
        }
    }

    #[inline(always)]
    fn gather(&self, table: &[f32]) -> Self {
        gather(*self, table)
    }

    #[inline(always)]
    fn look_up(
        table: &[f32],
        bits: u32,
        positions: &mut [Self],
        receive: impl FnMut(usize, &mut Self, Self),
    ) {
        match bits {
            0..=5 => permute::<Self, 1>(table, positions, receive),
            6 => permute::<Self, 2>(table, positions, receive),
            7 => permute::<Self, 4>(table, positions, receive),
            8 => permute::<Self, 8>(table, positions, receive),
            _ => gather_each(&table[..1 << bits], positions, receive),
        }
    }
}

/// Plain loads, since the gather instruction is slower on many processors.
#[inline(always)]
fn gather<V: Vector>(positions: V, table: &[f32]) -> V {
    let last = table.len().checked_sub(1).expect("a table has an entry");
    let positions = positions & V::splat(last as u32);
    // Lanes are quicker to load from memory than to take out of a register.
    let positions: &[u32; LANES] = cast_ref(std::hint::black_box(&positions));
    let mut entries = [0.0; LANES];
    for (entry, &position) in entries.iter_mut().zip(positions) {
        // SAFETY: the mask leaves no position above `last`.
        *entry = unsafe { *table.get_unchecked(position as usize) };
    }
    V::of(entries)
}

/// A table in registers.
trait Permute: Vector {
    /// The entries that one instruction chooses among.
    type Part: Pod;

    /// The part's entry at the low bits of each lane.
    fn pick(self, part: Self::Part) -> Self;

    /// The lanes of `high` where this has the bit set, and else those of `low`.
    fn choose(self, bit: u32, low: Self, high: Self) -> Self;
}

impl Permute for Avx2 {
    type Part = __m256i;

    methods! {
        fn pick(self, part: __m256i) -> Self {
            by_halves!(self, self, |positions, _| _mm256_permutevar8x32_epi32(part, positions))
        }

        fn choose(self, bit: u32, low: Self, high: Self) -> Self {
            let [signs, low, high]: [[__m256; 2]; 3] = cast([self.shift_left(31 - bit), low, high]);
            let first = _mm256_blendv_ps(low[0], high[0], signs[0]);
            cast([first, _mm256_blendv_ps(low[1], high[1], signs[1])])
        }
    }
}

impl Permute for Avx512 {
    type Part = [__m512i; 2];

    methods! {
        fn pick(self, part: [__m512i; 2]) -> Self {
            Self(_mm512_permutex2var_epi32(part[0], self.0, part[1]))
        }

        fn choose(self, bit: u32, low: Self, high: Self) -> Self {
            let is_high = _mm512_test_epi32_mask(self.0, Self::splat(1 << bit).0);
            Self(_mm512_mask_blend_epi32(is_high, low.0, high.0))
        }
    }
}

/// A permute picks from each part of the table by the low bits of a position. Each further bit then
/// chooses between two parts' picks.
#[inline(always)]
fn permute<V: Permute, const PARTS: usize>(
    table: &[f32],
    positions: &mut [V],
    mut receive: impl FnMut(usize, &mut V, V),
) {
    let entries = size_of::<V::Part>() / size_of::<f32>();
    let parts: [V::Part; PARTS] = pod_read_unaligned(cast_slice(&table[..entries * PARTS]));
    for (index, vector) in positions.iter_mut().enumerate() {
        let mut picks = [*vector; PARTS];
        for part in 0..PARTS {
            picks[part] = vector.pick(parts[part]);
        }
        for bit in 0..PARTS.ilog2() {
            for pair in 0..PARTS >> (bit + 1) {
                let (low, high) = (picks[2 * pair], picks[2 * pair + 1]);
                picks[pair] = vector.choose(entries.ilog2() + bit, low, high);
            }
        }
        receive(index, vector, picks[0]);
    }
}
