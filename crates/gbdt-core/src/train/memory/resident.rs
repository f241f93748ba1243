//! The memory that this process really holds.

/// Both are bytes, and 0 where the system does not tell.
#[derive(Clone, Copy)]
pub(super) struct Resident {
    pub(super) now: usize,
    pub(super) peak: usize,
}

#[cfg(target_os = "linux")]
pub(super) fn measure() -> Resident {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let bytes = |name: &str| {
        let line = status.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse::<usize>().ok().map(|kibibytes| kibibytes << 10)
    };
    Resident { now: bytes("VmRSS:").unwrap_or(0), peak: bytes("VmHWM:").unwrap_or(0) }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn measure() -> Resident {
    Resident { now: memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem), peak: 0 }
}

/// Gives freed memory back to the system, which glibc does unasked only at the top of its heap.
#[allow(unsafe_code)]
pub(in crate::train) fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes a plain number, and touches only free memory, under its locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
