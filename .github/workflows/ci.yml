name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: bash .ci/run install
      # The steps `ignored` and `deploy` are left out: they read real data that the repository does not hold.
      - run: cargo xtask ci format layers metadata python clippy docs features wasm systems test examples pytest manual
        env:
          BOSKAGE_PYTHON: /home/runner/.cache/boskage-ci/peers/bin/python
          BOSKAGE_TORCH_PYTHON: /home/runner/.cache/boskage-ci/torch/bin/python
          BOSKAGE_NODE: /home/runner/.cache/boskage-ci/node/bin/node
          BOSKAGE_WASM_CARGO: /home/runner/.cache/boskage-ci/wasm/bin/cargo
          VK_DRIVER_FILES: /home/runner/.cache/boskage-ci/lavapipe/share/vulkan/icd.d/lvp_icd.x86_64.json

  # One wheel for each system serves every Python from 3.10 on. Nothing is published.
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --manifest-path crates/python/Cargo.toml --out dist
          manylinux: "2_28"
          rust-toolchain: "1.95"
      - name: Train and score with the wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          python -c "
          from boskage import BoskageClassifier
          from sklearn.datasets import load_iris
          X, y = load_iris(return_X_y=True)
          assert BoskageClassifier().fit(X, y).score(X, y) > 0.9"
          boskage --version
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 && rustup default 1.95
      - run: pipx run maturin sdist --manifest-path crates/python/Cargo.toml --out dist
      - run: python3 -m venv /tmp/trial && /tmp/trial/bin/pip install dist/*.tar.gz
      - run: /tmp/trial/bin/boskage --version
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
