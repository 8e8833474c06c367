- id: reqmut-check
  name: reqmut check
  description: Fails on untested new code and on lost kills. It runs in the project's own environment.
  entry: reqmut check
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
