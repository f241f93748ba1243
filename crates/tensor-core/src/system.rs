//! The system calls that the standard library lacks.
#![allow(unsafe_code, reason = "system calls")]
#![cfg_attr(not(feature = "atomic-file"), allow(dead_code, unused_imports))]

#[cfg(not(target_os = "linux"))]
pub(crate) use self::elsewhere::*;
#[cfg(target_os = "linux")]
pub(crate) use self::linux::*;

/// Asks Linux for huge pages behind an allocation that is about to be filled from its start, which
/// is given by its address and its size. Faulting in 4 KiB pages costs more than filling them.
pub fn prefer_huge_pages(address: usize, bytes: usize) {
    // A smaller allocation may not span a whole huge page.
    if bytes >= 4 << 20 {
        advise(address, bytes, Advice::HugePages);
    }
}

/// Has Linux fault in these bytes now, so that the thread which writes them later need not wait.
pub fn prefault(address: usize, bytes: usize) {
    advise(address, bytes, Advice::Prefault);
}

enum Advice {
    HugePages,
    Prefault,
}

#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn advise(address: usize, bytes: usize, advice: Advice) {
    // SAFETY: neither advice changes any memory's contents or access, and each fails cleanly on a
    // range that is not mapped. A refusal only loses the gain.
    #[cfg(target_os = "linux")]
    unsafe {
        let advice = match advice {
            Advice::HugePages => libc::MADV_HUGEPAGE,
            Advice::Prefault => libc::MADV_POPULATE_WRITE,
        };
        let in_page = address % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise((address - in_page) as *mut _, in_page + bytes, advice);
    }
}

/// A second handle on one of this process's open files, which shares its position and its mode.
#[cfg(unix)]
pub(crate) fn duplicate(descriptor: i32) -> std::io::Result<std::fs::File> {
    // SAFETY: the borrow lasts for one call, which fails cleanly if the descriptor is not open.
    let borrowed = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) };
    Ok(borrowed.try_clone_to_owned()?.into())
}

#[cfg(not(unix))]
pub(crate) fn duplicate(_: i32) -> std::io::Result<std::fs::File> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
mod linux {
    use std::ffi::CStr;
    use std::fs::File;
    use std::io;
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

    /// Copies the extended attributes. Only the access control list must come across.
    pub(crate) fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
        const ACL: &CStr = c"system.posix_acl_access";
        /// The kernel's limit on a value, and on the list of names.
        const LARGEST: usize = 64 << 10;
        let (from, to) = (from.as_raw_fd(), to.as_raw_fd());
        // The new file may have inherited a list from its folder that the old one did not have.
        // SAFETY: the name ends in a zero.
        unsafe { libc::fremovexattr(to, ACL.as_ptr()) };
        let mut names = vec![0_u8; LARGEST];
        // SAFETY: the call writes at most `names.len()` bytes.
        let len = unsafe { libc::flistxattr(from, names.as_mut_ptr().cast(), names.len()) };
        names.truncate(len.try_into().unwrap_or(0));
        let mut value = vec![0_u8; LARGEST];
        for name in names.split_inclusive(|&byte| byte == 0).flat_map(CStr::from_bytes_with_nul) {
            let buffer = value.as_mut_ptr().cast();
            // SAFETY: the name ends in a zero, and the call writes at most `LARGEST` bytes.
            let len = unsafe { libc::fgetxattr(from, name.as_ptr(), buffer, LARGEST) };
            let is_copied = usize::try_from(len).is_ok_and(|len| {
                // SAFETY: the name ends in a zero, and the buffer holds `len` bytes.
                unsafe { libc::fsetxattr(to, name.as_ptr(), buffer, len, 0) == 0 }
            });
            if !is_copied && name == ACL {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}

#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use std::fs::File;

    pub(crate) fn reserve(_: &File, _start: u64, _len: usize) {}

    pub(crate) fn start_writing_back(_: &File, _start: u64, _len: usize) {}

    pub(crate) fn copy_attributes(_from: &File, _to: &File) -> std::io::Result<()> {
        Ok(())
    }
}
