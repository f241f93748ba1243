//! Finds the bytes that shape a CSV file, 64 at a time.
#![allow(unsafe_code, reason = "vector instructions")]

/// A bit for each byte of a window, the first byte lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Masks {
    pub separators: u64,
    pub line_ends: u64,
    pub quotes: u64,
}

/// SSE2 is part of x86-64, so there is nothing to detect.
#[cfg(target_arch = "x86_64")]
#[inline]
pub fn classify(window: &[u8; 64], separator: u8) -> Masks {
    use std::arch::x86_64::{
        _mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_or_si128, _mm_set1_epi8,
    };
    let mut masks = Masks::default();
    for (index, lane) in window.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 CPU has SSE2, and the unaligned load reads the 16 bytes of `lane`.
        unsafe {
            let bytes = _mm_loadu_si128(lane.as_ptr().cast());
            let equal = |byte: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte as i8));
            let bits = |found| u64::from(_mm_movemask_epi8(found) as u16) << (16 * index);
            masks.separators |= bits(equal(separator));
            masks.line_ends |= bits(_mm_or_si128(equal(b'\n'), equal(b'\r')));
            masks.quotes |= bits(equal(b'"'));
        }
    }
    masks
}

#[cfg(not(target_arch = "x86_64"))]
pub use classify_plain as classify;

/// The portable twin, eight bytes to a word.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline]
pub fn classify_plain(window: &[u8; 64], separator: u8) -> Masks {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    let mut masks = Masks::default();
    for (index, word) in window.as_chunks::<8>().0.iter().enumerate() {
        let bits = |byte: u8| {
            let apart = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
            let equal = !(((apart & LOW_BITS) + LOW_BITS) | apart | LOW_BITS);
            // The product gathers the top bit of each byte into the highest byte.
            ((equal >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * index)
        };
        masks.separators |= bits(separator);
        masks.line_ends |= bits(b'\n') | bits(b'\r');
        masks.quotes |= bits(b'"');
    }
    masks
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
                let masks = classify_plain(&window, b';');
                assert_eq!(classify(&window, b';'), masks);
                assert_eq!(masks.separators >> at & 1 == 1, byte == b';');
            }
        }
    }
}
