//! The C interface to `boskage-gbdt-model`, which is also what the WebAssembly module exports.
//!
//! It only translates pointers and JSON: every rule about rows and models is `gbdt-model`'s.
//! `include/boskage.h` is generated from the exported items and their comments.

mod boundary;
mod model;
mod named;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod request;
mod score;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "wasm32")]
mod wasm;
