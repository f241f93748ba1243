//! Checked pointers on the way in, and errors in place of panics on the way out.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Why the latest failed call on this thread failed, or "" if none has. The text lasts until the
/// next failure on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn boskage_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported call. An error or a panic is recorded, and gives `failed`.
pub fn guard<T>(failed: T, body: impl FnOnce() -> Result<T>) -> T {
    // Models never change, so a panic leaves nothing half done.
    let message = match catch_unwind(AssertUnwindSafe(|| boskage_gbdt_model::serially(body))) {
        Ok(Ok(value)) => return value,
        Ok(Err(error)) => {
            let causes = std::iter::successors(Some(&*error), |&error| error.source());
            Vec::from_iter(causes.map(ToString::to_string)).join(": ")
        }
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let reason = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            format!("a bug in Boskage: {reason}")
        }
    };
    // A thread that is ending has nowhere to keep it.
    _ = LAST_ERROR.try_with(|last| last.replace(c_text(&message)));
    failed
}

/// As [`guard`], for a call that returns 0 or -1.
pub fn status(body: impl FnOnce() -> Result<()>) -> c_int {
    guard(-1, || body().map(|()| 0))
}

/// C's strings cannot hold a zero, so it becomes the replacement character.
pub fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// How many values so many rows of this width have.
pub fn size(count: usize, width: usize) -> Result<usize> {
    Ok(count.checked_mul(width).ok_or_else(|| format!("{count} rows of {width} are too many"))?)
}

fn check<T>(name: &str, start: *const T, length: usize) -> Result<()> {
    if start.is_null() {
        Err(format!("`{name}` is null").into())
    } else if !start.is_aligned() {
        Err(format!("`{name}` is not aligned for its type").into())
    } else if std::alloc::Layout::array::<T>(length).is_err() {
        Err(format!("`{name}` cannot have {length} values").into())
    } else {
        Ok(())
    }
}

/// The values of the argument `name`. With none, it may be null.
///
/// # Safety
/// Unless it is null, `start` leads to `length` values that do not change during `'a`.
pub unsafe fn slice<'a, T>(name: &str, start: *const T, length: usize) -> Result<&'a [T]> {
    if length == 0 {
        return Ok(&[]);
    }
    check(name, start, length)?;
    // SAFETY: `check` has tested the pointer and the length, and the caller promises the rest.
    Ok(unsafe { std::slice::from_raw_parts(start, length) })
}

/// The one value of the argument `name`.
///
/// # Safety
/// As [`slice`].
pub unsafe fn reference<'a, T>(name: &str, start: *const T) -> Result<&'a T> {
    // SAFETY: the caller's promise.
    Ok(&unsafe { slice(name, start, 1) }?[0])
}

/// The text of the argument `name`.
///
/// # Safety
/// Unless it is null, `start` leads to bytes that end in a zero and do not change during `'a`.
pub unsafe fn text<'a>(name: &str, start: *const c_char) -> Result<&'a str> {
    check(name, start, 1)?;
    // SAFETY: it is not null, and the caller promises the rest.
    let text = unsafe { CStr::from_ptr(start) };
    Ok(text.to_str().map_err(|fault| format!("`{name}` is not UTF-8: {fault}"))?)
}

/// Copies a whole result to the caller, so that a failure leaves no part of one there.
///
/// # Safety
/// Unless it is null, `out` has room for `length` values.
pub unsafe fn deliver<T: Copy>(values: &[T], out: *mut T, length: usize) -> Result<()> {
    if values.len() != length {
        let needed = values.len();
        return Err(format!("the result has {needed} values, but `out_length` is {length}").into());
    }
    if length > 0 {
        check("out", out, length)?;
        // SAFETY: `out` is checked and has the room, and `values` is our own memory.
        unsafe { out.copy_from_nonoverlapping(values.as_ptr(), length) };
    }
    Ok(())
}
