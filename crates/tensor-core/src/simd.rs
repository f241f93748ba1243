//! The choice of instruction set, made at run time.
//!
//! Hot loops are plain Rust, compiled once for each set by [`Simd::run`]. Rust never fuses or
//! reorders float operations, so the choice never changes a result.

#![allow(unsafe_code)]

use std::sync::LazyLock;

/// Proof that this processor has an instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Level);

/// The instruction sets that loops are compiled for, each including those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Whatever the build targets.
    Plain,
    /// x86-64-v3, less FMA.
    Avx2,
    /// x86-64-v4.
    Avx512,
}

impl Simd {
    /// The widest set that this processor has, but no wider than the environment variable
    /// `BOSKAGE_SIMD` allows, if that is `avx2` or `plain`.
    #[inline]
    pub fn detect() -> Self {
        static CHOSEN: LazyLock<Level> = LazyLock::new(|| {
            let limit = match std::env::var("BOSKAGE_SIMD").as_deref() {
                Ok("plain") => Level::Plain,
                Ok("avx2") => Level::Avx2,
                _ => Level::Avx512,
            };
            Simd::widest().0.min(limit)
        });
        if cfg!(target_arch = "x86_64") { Self(*CHOSEN) } else { Self(Level::Plain) }
    }

    fn widest() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt") && has!("lzcnt") {
                let v4 =
                    has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return Self(if v4 { Level::Avx512 } else { Level::Avx2 });
            }
        }
        Self(Level::Plain)
    }

    /// Every set that this processor has, from the plain one up.
    pub fn available() -> impl Iterator<Item = Self> {
        let widest = Self::widest().0;
        [Level::Plain, Level::Avx2, Level::Avx512]
            .into_iter()
            .filter(move |&l| l <= widest)
            .map(Self)
    }

    /// The set that this token proves.
    #[inline(always)]
    pub fn level(self) -> Level {
        self.0
    }

    /// Runs `work` compiled for this set. The closure and all that it calls in its hot loops must
    /// be `#[inline(always)]`, or they keep the plain instructions.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        self.run_with(
            #[inline(always)]
            |_| work(),
        )
    }

    /// As [`run`](Self::run), and hands `work` the token as a constant, so that its choices by
    /// [`level`](Self::level) cost nothing.
    #[inline(always)]
    pub fn run_with<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self.0 {
            // SAFETY: a token of this level is made only after the features were detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(work) },
            _ => plain(work),
        }
    }
}

/// [`Simd::run`] with the widest set that this processor has.
#[inline]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    Simd::detect().run(work)
}

#[inline(never)]
fn plain<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Level::Plain))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt,lzcnt")]
fn with_avx2<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Level::Avx2))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt,lzcnt,avx512f,avx512bw,avx512dq,avx512vl")]
fn with_avx512<T>(work: impl FnOnce(Simd) -> T) -> T {
    work(Simd(Level::Avx512))
}
