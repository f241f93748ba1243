//! The ignored tests need a GPU, or lavapipe selected by `VK_DRIVER_FILES`.

mod common;
mod memory;
mod opening;
mod same_as_cpu;
mod scoring;
