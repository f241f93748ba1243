//! Hints that speed up large writes on Linux. Whether or not they are taken, the file is the same.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
pub(super) use self::linux::{reserve, start_writing_back};

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::os::fd::AsRawFd;

    /// Allocates blocks at once, which spares the file system from accounting for each page.
    pub(crate) fn reserve(file: &File, start: u64, len: usize) {
        let (Ok(start), Ok(len)) = (start.try_into(), len.try_into()) else { return };
        // SAFETY: the call takes no pointers, and `file` keeps its descriptor open.
        unsafe { libc::fallocate(file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, start, len) };
    }

    /// Sets the disk to work on written bytes, so that a later sync has less to wait for.
    pub(crate) fn start_writing_back(file: &File, start: u64, len: usize) {
        let (Ok(start), Ok(len)) = (start.try_into(), len.try_into()) else { return };
        // SAFETY: the call takes no pointers, and `file` keeps its descriptor open.
        unsafe { libc::sync_file_range(file.as_raw_fd(), start, len, libc::SYNC_FILE_RANGE_WRITE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn reserve(_: &std::fs::File, _start: u64, _len: usize) {}

#[cfg(not(target_os = "linux"))]
pub(crate) fn start_writing_back(_: &std::fs::File, _start: u64, _len: usize) {}
