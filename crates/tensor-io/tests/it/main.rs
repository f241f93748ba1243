//! The crate as its users call it.

mod atomic;
mod bad_files;
mod convert;
mod npy;
mod peers;
mod reading;
mod samples;
mod shards;
mod single;
