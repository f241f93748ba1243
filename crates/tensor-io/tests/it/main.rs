//! The crate as its users call it.

mod atomic;
mod bad_files;
mod convert;
mod exercise;
mod mutation;
mod npy;
mod peers;
mod reading;
mod samples;
mod single;
