//! Plain loops, compiled for the widest vectors that the CPU has.
#![allow(unsafe_code, reason = "calls code compiled for an instruction set found at run time")]

/// Runs `work` with AVX-512 or AVX2 where the CPU has them.
///
/// Mark the closure, and whatever its loop calls, `#[inline(always)]`: only inlined code is
/// compiled again. Rust never fuses or reorders float operations, so results do not depend on
/// which copy runs.
#[inline]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        #[target_feature(enable = "avx2")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
            // SAFETY: the CPU has each feature that the function enables.
            return unsafe { avx512(work) };
        }
        if has!("avx2") {
            // SAFETY: the CPU has AVX2.
            return unsafe { avx2(work) };
        }
    }
    work()
}
