# Checks only what a merge request changes.
variables:
  # Replace with the git URL or the path of your copy of pytest-reqmut.
  REQMUT: git+https://git.example.com/pytest-reqmut.git

reqmut:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # the merge base must be in the clone
  script:
    - pip install -e . "$REQMUT"
    - >-
      pytest --reqmut --reqmut-diff="$CI_MERGE_REQUEST_DIFF_BASE_SHA" --reqmut-fail-under=80
      --reqmut-report=junit:reqmut.xml
  artifacts:
    when: always
    reports:
      junit: reqmut.xml
