name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  run:
    name: ${{ matrix.script }} on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
        script: [quickstart.py --test, check_install.py]
    env:
      PIP_NO_CACHE_DIR: "1" # On Linux, PyTorch's CUDA build takes much of a runner's disk.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Set up a screen with OpenGL
        uses: pyvista/setup-headless-display-action@v4
        with:
          qt: true
      - run: python resources/${{ matrix.script }}
