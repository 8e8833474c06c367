# Checks only what a pull request changes.
name: changed requirements
on: pull_request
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
      - run: >-
          pytest --reqmut --reqmut-diff="origin/$GITHUB_BASE_REF" --reqmut-fail-under=80
          --reqmut-report=github
          --reqmut-report=markdown:reqmut.md
      - if: ${{ !cancelled() && hashFiles('reqmut.md') != '' }}
        run: cat reqmut.md >> "$GITHUB_STEP_SUMMARY"
