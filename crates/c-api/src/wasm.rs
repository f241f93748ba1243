//! Memory for the arguments of `js/boskage.js`, which has no `malloc`.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};

/// Any argument can start at such a block, and none is empty.
fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), align_of::<f64>()).ok()
}

/// A block of so many bytes, or null.
#[unsafe(no_mangle)]
pub extern "C" fn boskage_allocate(bytes: usize) -> *mut u8 {
    // SAFETY: the layout is not empty.
    layout(bytes).map_or(std::ptr::null_mut(), |layout| unsafe { alloc::alloc(layout) })
}

/// Frees a block that `boskage_allocate` gave for so many bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn boskage_deallocate(block: *mut u8, bytes: usize) {
    if let Some(layout) = layout(bytes) {
        // SAFETY: the caller got the block with this layout, and frees it once.
        unsafe { alloc::dealloc(block, layout) }
    }
}
