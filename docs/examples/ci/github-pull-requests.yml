# Fails a pull request on what it makes worse. Runs on main fill the cache that it starts from.
name: requirements
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
env:
  # Replace with the git URL or the path of your copy of pytest-reqmut.
  REQMUT: git+https://git.example.com/pytest-reqmut.git

jobs:
  reqmut:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the merge base must be in the clone
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -e . "$REQMUT"
      - uses: actions/cache/restore@v5
        with:
          path: .pytest_cache
          key: reqmut-main-${{ github.event.pull_request.base.sha || github.sha }}
          restore-keys: reqmut-main-
      - if: github.event_name == 'pull_request'
        run: >-
          pytest --reqmut --reqmut-no-worse-than="origin/$GITHUB_BASE_REF"
          --reqmut-report=github
          --reqmut-report=markdown:reqmut.md
      - if: github.event_name == 'push'
        run: pytest --reqmut --reqmut-report=markdown:reqmut.md
      - if: ${{ !cancelled() && github.event_name == 'push' }}
        uses: actions/cache/save@v5
        with:
          path: .pytest_cache
          key: reqmut-main-${{ github.sha }}
      # This step fails if pytest ended without a report.
      - if: ${{ !cancelled() }}
        run: cat reqmut.md >> "$GITHUB_STEP_SUMMARY"
