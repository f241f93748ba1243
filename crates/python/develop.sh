#!/usr/bin/env bash
# Builds the native module without optimisation, and puts it beside the Python source. The package
# then imports with PYTHONPATH=crates/python/python.
set -euo pipefail
cd "$(dirname "$0")/../.."
cargo build --package boskage-python "$@"
built=${CARGO_TARGET_DIR:-target}/debug/libboskage_native
[[ -f $built.so ]] && built=$built.so || built=$built.dylib
install "$built" crates/python/python/boskage/_native.abi3.so
