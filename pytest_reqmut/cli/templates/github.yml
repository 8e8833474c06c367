# Fails a pull request on what it makes worse. A push to the default branch checks everything,
# and fills the cache that pull requests start from.
name: requirements
on:
  push:
    branches:
      - %branch
  pull_request:
  merge_group:
permissions:
  contents: read
env:
  # The git URL or the path of your copy of pytest-reqmut.
  REQMUT: %source

jobs:
  reqmut:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the merge base must be in the clone
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Change this to whatever installs your project and its tests' packages.
      - run: %install
      - uses: actions/cache/restore@v5
        with:
          path: %cache
          key: reqmut-${{ github.sha }}
          restore-keys: reqmut-
      - if: github.event_name != 'push'
        run: %gate
      - if: github.event_name == 'push'
        run: %whole
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: %cache
          key: reqmut-${{ github.sha }}-${{ github.run_attempt }}
      # This step fails if pytest ended without a report.
      - if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/reqmut.md" >> "$GITHUB_STEP_SUMMARY"
