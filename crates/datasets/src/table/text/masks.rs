//! Finds the bytes that shape a CSV file, 64 at a time.
#![allow(unsafe_code, reason = "vector instructions")]

#[cfg(target_arch = "x86_64")]
use boskage_tensor_core::simd::Level;
use boskage_tensor_core::simd::Simd;

/// A bit for each byte of a window, the first byte lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Masks {
    pub separators: u64,
    pub line_ends: u64,
    pub quotes: u64,
}

/// The masks of a window, found with the widest vectors of an instruction set.
#[inline(always)]
pub fn classify(simd: Simd, window: &[u8; 64], separator: u8) -> Masks {
    Masks {
        separators: equal_bytes(simd, window, separator),
        line_ends: equal_bytes(simd, window, b'\n') | equal_bytes(simd, window, b'\r'),
        quotes: equal_bytes(simd, window, b'"'),
    }
}

/// A bit for each byte of the window that equals `byte`.
#[inline(always)]
fn equal_bytes(simd: Simd, window: &[u8; 64], byte: u8) -> u64 {
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64::*;
    match simd.level() {
        // SAFETY: the token proves AVX-512, and the unaligned load reads the window's 64 bytes.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe {
            let bytes = _mm512_loadu_si512(window.as_ptr().cast());
            _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(byte as i8))
        },
        // SAFETY: the token proves AVX2, and each unaligned load reads one half of the window.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe {
            let wanted = _mm256_set1_epi8(byte as i8);
            let low = _mm256_cmpeq_epi8(_mm256_loadu_si256(window.as_ptr().cast()), wanted);
            let high = _mm256_cmpeq_epi8(_mm256_loadu_si256(window[32..].as_ptr().cast()), wanted);
            u64::from(_mm256_movemask_epi8(low) as u32) | (_mm256_movemask_epi8(high) as u64) << 32
        },
        _ => equal_bytes_plain(window, byte),
    }
}

/// The portable version, eight bytes to a word.
#[inline(always)]
fn equal_bytes_plain(window: &[u8; 64], byte: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    let mut bits = 0;
    for (index, word) in window.as_chunks::<8>().0.iter().enumerate() {
        let apart = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
        let equal = !(((apart & LOW_BITS) + LOW_BITS) | apart | LOW_BITS);
        // The product gathers the top bit of each byte into the highest byte.
        bits |= ((equal >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index);
    }
    bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_and_plain_code_agree_on_every_byte_at_every_position() {
        for byte in 0..=u8::MAX {
            for at in 0..64 {
                let mut window = *b"a;\"\r\n\xff:<".repeat(8).first_chunk().unwrap();
                window[at] = byte;
                let masks =
                    Vec::from_iter(Simd::available().map(|simd| classify(simd, &window, b';')));
                assert!(masks.iter().all(|own| *own == masks[0]));
                assert_eq!(masks[0].separators >> at & 1 == 1, byte == b';');
            }
        }
    }
}
