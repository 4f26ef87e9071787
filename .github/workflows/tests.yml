name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.system }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      # The test command would ask before it uses sudo, and nobody is there to answer.
      - name: Install the system packages
        if: runner.os == 'Linux'
        working-directory: scripts
        run: |
          sudo apt-get update
          python -c 'import dev; print(*dev.missing_packages(testing=True).values())' |
            xargs sudo apt-get install --yes --no-install-recommends
      - run: python scripts/dev.py test
