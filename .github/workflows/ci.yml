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
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: bash .ci/run install
      # The `ignored` step is left out: it reads real data that the repository does not hold.
      - run: cargo xtask ci format layers metadata python clippy docs features test examples
        env:
          BOSKAGE_PYTHON: /home/runner/.cache/boskage-ci/peers/bin/python
          VK_DRIVER_FILES: /home/runner/.cache/boskage-ci/lavapipe/share/vulkan/icd.d/lvp_icd.x86_64.json
