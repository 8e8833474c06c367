# Checks every requirement on each push and pull request.
name: requirements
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
  reqmut:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -e . "$REQMUT"
      - uses: actions/cache/restore@v5
        with:
          path: .pytest_cache
          key: reqmut-whole-${{ github.sha }}
          restore-keys: reqmut-whole-
      - run: >-
          pytest --reqmut --reqmut-fail-under=80
          --reqmut-report=github
          --reqmut-report=markdown:reqmut.md
          --reqmut-report=html:reqmut.html
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          path: .pytest_cache
          key: reqmut-whole-${{ github.sha }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && hashFiles('reqmut.md') != '' }}
        run: cat reqmut.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: reqmut
          path: reqmut.html
