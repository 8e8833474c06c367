# Splits the mutants over four machines, and gates on the merged result.
name: requirements in shards
on:
  push:
    branches: [main]
  pull_request:
  merge_group:
permissions:
  contents: read
env:
  # Replace with the git URL or the path of your copy of pytest-reqmut.
  REQMUT: git+https://git.example.com/pytest-reqmut.git

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -e . "$REQMUT"
      - uses: actions/cache/restore@v5
        with:
          path: .pytest_cache
          key: reqmut-shard-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: reqmut-shard-${{ matrix.shard }}-
      - run: >-
          pytest --reqmut --reqmut-shard=${{ matrix.shard }}/${{ strategy.job-total }}
          --reqmut-report=json:shard-${{ matrix.shard }}.json
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: .pytest_cache
          key: reqmut-shard-${{ matrix.shard }}-${{ github.sha }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json

  merge:
    needs: shard
    if: ${{ !cancelled() }} # a skipped job would count as a passed check
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$REQMUT"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
      - run: >-
          reqmut merge shard-*.json --reqmut-fail-under=80
          --reqmut-report=github
          --reqmut-report=markdown:reqmut.md
      - if: ${{ !cancelled() && hashFiles('reqmut.md') != '' }}
        run: cat reqmut.md >> "$GITHUB_STEP_SUMMARY"
